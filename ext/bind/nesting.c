#include "ext/bind/nesting.h"

#include "ext/bind/binder.h"

/* The form of a merged query, as seen from the FROM of one SELECT in it. */
enum {
  AGGREGATES = 1 << 0,
  SHOWS_BARE_COLUMNS = 1 << 1, /* and has no GROUP BY */
  NEEDS_ORDER = 1 << 2,        /* of its rows, as group_concat does */
  IS_DISTINCT = 1 << 3,
  HAS_WINDOWS = 1 << 4,
  JOINS = 1 << 5,
  FILTERS = 1 << 6,
  SORTS = 1 << 7,
  SORTS_BY_OTHERS = 1 << 8, /* perhaps, than its results */
  IS_NULLABLE = 1 << 9,     /* this FROM is on the right of a LEFT JOIN */
  IS_LATER = 1 << 10,       /* other sources come before this FROM */
  IS_RIGHT_JOINED = 1 << 11,
  IS_FOLLOWED = 1 << 12 /* by a source that SQLite may loop over first */
};

static void add_form(struct workspace *work, struct merged_queries *queries, unsigned form) {
  workspace_spend(work, queries->count);
  for (int i = 0; i < queries->count; i++)
    if (queries->forms[i] == form)
      return;
  APPEND(work, queries->forms, queries->count, form);
}

static unsigned form_of_expression(const struct syntax *syntax, bool aggregated) {
  const struct builtin *builtin = syntax->kind == SYNTAX_CALL && !syntax->window
                                      ? builtin_find(syntax->text, syntax->count)
                                      : NULL;
  bool aggregates = builtin && builtin->form == BUILTIN_AGGREGATE;
  unsigned form = aggregates ? AGGREGATES : 0;
  if (aggregates && builtin->kind != FUNCTION_COUNT && !function_is_extreme(builtin->kind))
    form |= NEEDS_ORDER;
  if (!aggregated && (syntax->kind == SYNTAX_NAME || syntax->select || syntax->window))
    form |= SHOWS_BARE_COLUMNS;
  for (int i = 0; i < syntax->count; i++)
    form |= form_of_expression(syntax->operands[i], aggregated || aggregates);
  return form;
}

static unsigned form_of_aggregates(const struct syntax_select *select) {
  unsigned form = select->group.count ? AGGREGATES : 0;
  for (int i = 0; i < select->result_count; i++)
    form |= select->results[i].expr ? form_of_expression(select->results[i].expr, false)
                                    : SHOWS_BARE_COLUMNS;
  if (!(form & AGGREGATES))
    return 0;
  form |= select->having ? form_of_expression(select->having, false) : 0;
  for (int i = 0; i < select->order.count; i++)
    form |= form_of_expression(select->order.items[i].expr, true);
  return select->group.count ? form & ~SHOWS_BARE_COLUMNS : form;
}

bool select_aggregates(const struct syntax_select *select) {
  return form_of_aggregates(select);
}

static bool same_name(void *context, const struct syntax *a, const struct syntax *b) {
  (void)context;
  return !a->table == !b->table && (!a->table || names_equal(a->table, b->table)) &&
         names_equal(a->text, b->text);
}

static bool is_surely_a_result(const struct syntax_select *select, const struct syntax *key) {
  int64_t ordinal;
  bool found = syntax_ordinal(syntax_without_collate(key), &ordinal);
  for (const struct syntax_result *result = select->results;
       !found && result < select->results + select->result_count; result++)
    found = !result->expr ? !result->star_table && key->kind == SYNTAX_NAME
                          : syntax_equal(result->expr, key, same_name, NULL) ||
                                (result->alias && syntax_is_bare_name(key) &&
                                 names_equal(result->alias, key->text));
  return found;
}

static unsigned form_of_order(struct workspace *work, const struct syntax_select *select) {
  unsigned form = select->order.count ? SORTS : 0;
  workspace_spend(work, (size_t)select->order.count * select->result_count);
  for (int i = 0; !select->arm_count && i < select->order.count; i++)
    form |= is_surely_a_result(select, select->order.items[i].expr) ? 0 : SORTS_BY_OTHERS;
  return form;
}

/* The forms that a SELECT has if it is not flattened, with and without its ORDER BY. */
static void add_own_forms(const struct scope *scope, unsigned form, bool sorts,
                          struct merged_queries *queries) {
  const struct nesting *nesting = scope->environment.nesting;
  unsigned order = sorts ? form_of_order(scope->work, scope->select) : 0;
  if (!nesting || !order || nesting->may_keep_order)
    add_form(scope->work, queries, form | order);
  if (nesting && order && nesting->may_drop_order)
    add_form(scope->work, queries, form);
}

/* A SELECT with windows reads its FROM in a subquery of SQLite's making, which keeps any order. */
void nesting_merge(struct scope *scope, bool only_exists) {
  const struct syntax_select *select = scope->select;
  const struct nesting *nesting = scope->environment.nesting;
  unsigned form =
      (select->from.count > 1 ? JOINS : 0) |
      (select->where || select->from.count > 2 || (nesting && nesting->is_filtered) ? FILTERS : 0);
  unsigned own = form | form_of_aggregates(select);
  if (select->windowed)
    add_form(scope->work, &scope->merged, own | HAS_WINDOWS | NEEDS_ORDER);
  else if (!nesting || nesting->runs != RUNS_FLATTENED)
    add_own_forms(scope, own | (select->distinct && !only_exists ? IS_DISTINCT : 0), !only_exists,
                  &scope->merged);
  if (select->windowed || !nesting)
    return;
  for (int i = 0; i < nesting->flattened_into.count; i++)
    add_form(scope->work, &scope->merged,
             nesting->flattened_into.forms[i] | own | (select->distinct ? IS_DISTINCT : 0) |
                 (nesting->may_keep_order ? form_of_order(scope->work, select) : 0));
}

static bool has_plain_rows(const struct syntax_select *select) {
  return select->from.count && !select->distinct && !select->windowed && !select_aggregates(select);
}

static bool shape_can_be_flattened(const struct syntax_select *select) {
  for (int i = 0; i < select->arm_count; i++)
    if (!has_plain_rows(select->arms[i].select))
      return false;
  return !select->offset &&
         (select->arm_count ? select_is_union_all(select) : has_plain_rows(select));
}

static bool has_right_join_inside(const struct syntax_select *select) {
  bool found = from_has_right_join(&select->from);
  for (int i = 0; i < select->arm_count; i++)
    found |= from_has_right_join(&select->arms[i].select->from);
  return found;
}

struct question {
  struct workspace *work;
  const struct syntax_select *select;
  int version;
  bool can_be_flattened, must_be_materialized, may_lose_order;
  struct nesting *nesting;
};

static bool may_flatten(const struct question *question, unsigned form, bool sorted) {
  const struct syntax_select *select = question->select;
  bool compound = select->arm_count;
  if (!question->can_be_flattened || form & IS_RIGHT_JOINED ||
      (select->limit && form & (JOINS | AGGREGATES)) ||
      (sorted && (compound || form & (AGGREGATES | SORTS))) ||
      (compound && form & (AGGREGATES | IS_DISTINCT)) ||
      (form & IS_LATER && has_right_join_inside(select)))
    return false;
  return !(form & IS_NULLABLE) || !(compound || select->from.count > 1 || form & IS_DISTINCT);
}

/* Adds what SQLite may do with the SELECT in a query of that form. */
static void add_outcomes(const struct question *question, unsigned form) {
  const struct syntax_select *select = question->select;
  struct nesting *nesting = question->nesting;
  bool drops = question->may_lose_order && form & (SORTS | JOINS) && !(form & NEEDS_ORDER);
  bool sorted = select->order.count && !drops;
  unsigned apart = question->must_be_materialized || form & (IS_LATER | IS_FOLLOWED)
                       ? RUNS_MATERIALIZED
                       : RUNS_AS_COROUTINE;
  nesting->may_keep_order |= sorted;
  nesting->may_drop_order |= drops;
  nesting->may_meet_no_rows |= form & SHOWS_BARE_COLUMNS && !(form & IS_NULLABLE);
  nesting->is_filtered |= (form & (FILTERS | JOINS)) != 0;
  nesting->runs_if_mixed |= apart;
  if (!may_flatten(question, form, sorted)) {
    nesting->runs |= apart;
    return;
  }
  bool doubtful = sorted || select->limit ||
                  (select->arm_count && form & (SORTS_BY_OTHERS | HAS_WINDOWS)) ||
                  (form & IS_NULLABLE && form & AGGREGATES && question->version < 3040000);
  nesting->runs |= RUNS_FLATTENED | (doubtful ? apart : 0);
  add_form(question->work, &nesting->flattened_into, form);
}

/* With `inner`, a condition has made inner joins of the outer ones. */
static unsigned form_at(struct nested_place place, unsigned form, bool inner) {
  const struct syntax_from *from = &place.scope->select->from;
  int index = 0;
  while (index < from->count && place.source != &from->items[index])
    index++;
  if (index + 1 < from->count) {
    const struct syntax_join *next = &from->items[index + 1].join;
    bool stays_inside = next->cross || (next->keeps_left && !inner);
    form = (form & ~IS_FOLLOWED) | (stays_inside && !from_has_right_join(from) ? 0 : IS_FOLLOWED);
  }
  form |= (index ? IS_LATER : 0) | (place.nullable ? IS_NULLABLE : 0) |
          (place.source->join.keeps_right ? IS_RIGHT_JOINED : 0);
  return inner ? form & ~(IS_NULLABLE | IS_RIGHT_JOINED) : form;
}

static void add_outcomes_at(const struct question *question, struct nested_place place) {
  static const unsigned anywhere[] = {0, JOINS | IS_LATER | AGGREGATES | SHOWS_BARE_COLUMNS,
                                      JOINS | IS_LATER};
  if (!place.scope || !place.scope->select) {
    for (size_t i = 0; i < (place.scope ? 1 : LENGTH_OF(anywhere)); i++)
      add_outcomes(question, anywhere[i]);
    return;
  }
  for (int i = 0; i < place.scope->merged.count; i++) {
    unsigned form = place.scope->merged.forms[i];
    add_outcomes(question, form_at(place, form, false));
    if (form & FILTERS)
      add_outcomes(question, form_at(place, form, true));
    /* An outer join in parentheses may become a subquery with loops of its own. */
    if (place.nullable && place.scope->select->from.count && !place.source->join.keeps_left)
      add_outcomes(question, JOINS | (form & SHOWS_BARE_COLUMNS));
  }
}

/* SQLite 3.38 flattens even a table that is marked MATERIALIZED. From 3.41 it also flattens one
 * that is named twice. Before 3.43 it may drop the ORDER BY of either. */
struct nesting *nesting_at(struct binder *binder, struct nested_place place,
                           const struct syntax_select *select) {
  struct workspace *work = binder->plan->planner->work;
  int version = binder->catalog->dialect->version;
  bool kept =
      place.table && (place.table->materialized ||
                      (place.repeated && !place.table->not_materialized && version < 3041000));
  const struct syntax_select *last =
      select->arm_count ? select->arms[select->arm_count - 1].select : select;
  struct question question = {
      work,
      select,
      version,
      .can_be_flattened = shape_can_be_flattened(select) && !(kept && version >= 3039000),
      .must_be_materialized = kept,
      .may_lose_order = select->order.count && !select->limit && !select_aggregates(last) &&
                        !(kept && version >= 3043000),
      .nesting = workspace_allocate(work, 1, sizeof *question.nesting)};
  add_outcomes_at(&question, place);
  struct nesting *nesting = question.nesting;
  if (version < 3040000)
    nesting->runs_if_mixed = nesting->runs;
  nesting->takes_conditions =
      !select->limit && (nesting->runs & RUNS_FLATTENED || !(kept || place.repeated)) &&
      (select_is_union_all(select) || version < 3040000 || version >= 3042000);
  return nesting;
}

/* Whether the arms are flattened with the compound is known only once they have been bound. A
 * compound that is merged from sorted arms gives each an ORDER BY. */
struct nesting *nesting_of_arms(const struct scope *compound) {
  const struct nesting *outer = compound->environment.nesting;
  struct workspace *work = compound->work;
  struct nesting *arms = workspace_allocate(work, 1, sizeof *arms);
  *arms = (struct nesting){RUNS_FLATTENED, .is_filtered = outer && outer->is_filtered};
  for (int i = 0; outer && i < outer->flattened_into.count; i++)
    add_form(work, &arms->flattened_into, outer->flattened_into.forms[i]);
  if (outer && (outer->runs | outer->runs_if_mixed) == RUNS_FLATTENED)
    return arms;
  add_own_forms(compound, 0, !select_is_sorted_outside(compound->select), &arms->flattened_into);
  if (!select_is_union_all(compound->select) &&
      compound->binder->catalog->dialect->version >= 3052000)
    add_form(work, &arms->flattened_into, SORTS);
  return arms;
}

bool nesting_may_sort_arm(const struct nesting *nesting) {
  for (int i = 0; nesting && i < nesting->flattened_into.count; i++)
    if (nesting->flattened_into.forms[i] & SORTS)
      return true;
  return false;
}

void nesting_mark(struct workspace *work, const struct node *top, struct nested_select nested) {
  nested.inner = top->nested;
  ((struct node *)top)->nested = workspace_copy_list(work, &nested, 1, sizeof nested);
}

void nesting_mark_source(const struct nesting *nesting, struct nested_place place,
                         const struct node *top) {
  const char *alias = syntax_source_name(place.source);
  nesting_mark(place.scope->work, top,
               (struct nested_select){place.source->table ? place.source->table : alias, alias,
                                      .may_be_flattened = nesting->runs & RUNS_FLATTENED,
                                      .may_stand_apart = nesting->runs != RUNS_FLATTENED,
                                      .may_keep_order = nesting->may_keep_order});
}

void nesting_mark_sort(const struct nesting *nesting, struct node *sort) {
  sort->may_be_dropped = nesting && nesting->may_drop_order;
  sort->may_be_kept = !nesting || nesting->may_keep_order;
}
