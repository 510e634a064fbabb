/* Binding UNION, INTERSECT and EXCEPT.
 *
 * Rows are compared as they are, with no affinity, and NULL equals NULL. They are compared under
 * the first collation that an arm gives the column. Without ALL the rows come out in order, as
 * SQLite's do. */
#include "ext/bind/arms.h"
#include "ext/bind/binder.h"
#include "ext/bind/compound_order.h"
#include "ext/bind/nested_rows.h"

struct compound {
  struct scope *scope;
  int arm_count;
  struct scope **arms;
  struct bound_rows *rows; /* of each arm: its results, and then any hidden columns of arms.h */
  const char **collations; /* under which each column is sorted */
  enum shown_row shown_row;
};

/* What the arms so far give: the inputs of a union that has not been made yet, or one node. */
struct pending {
  int count;
  struct bound_rows *items;
};

static int width_of(const struct compound *compound) {
  return compound->arms[0]->results.count;
}

/* A result has no collation of its own, but is given BINARY when SQLite rewrites an arm that has
 * windows. */
static bool gains_its_collation(const struct term *term) {
  return (term->stage != STAGE_ROWS || term->is_windowed_rowid) && term->collation &&
         !term->collates;
}

/* SQLite chooses the collations of a merge before it rewrites the arms, and those of an index
 * afterwards. */
static const char *collation_in_arm(const struct compound *compound, int arm, int column) {
  const struct term *term = &compound->arms[arm]->results.items[column].term;
  bool merges =
      compound->shown_row != SHOWS_LAST_ROW || select_is_union_all(compound->scope->select);
  return merges && gains_its_collation(term) ? NULL : term->collation;
}

/* From 3.52, SQLite does not look for it in the UNION ALLs at the end, unless it must sort them
 * too. */
static const char *compared_under(const struct compound *compound, int column) {
  const struct syntax_select *select = compound->scope->select;
  int last = compound->arm_count - 1;
  if (compound->scope->binder->catalog->dialect->version >= 3052000 && select->order.count == 0)
    while (last > 0 && select->arms[last].op == COMPOUND_UNION_ALL)
      last--;
  for (int i = 0; i <= last; i++)
    if (collation_in_arm(compound, i, column))
      return compound->collations[column];
  return NULL;
}

static struct bound_rows unite(struct scope *scope, struct pending pending) {
  if (pending.count == 1)
    return pending.items[0];
  struct node *node = make_node(scope->planner, NODE_UNION, NULL);
  struct scope_columns columns = pending.items[0].columns;
  columns.items =
      workspace_copy_list(scope->work, columns.items, columns.count, sizeof *columns.items);
  node->column_count = columns.count;
  node->row_count = pending.count;
  node->outputs =
      workspace_allocate(scope->work, (size_t)pending.count * columns.count, sizeof *node->outputs);
  node->output_names = workspace_allocate(scope->work, columns.count, sizeof *node->output_names);
  for (int i = 0; i < pending.count; i++)
    node_add_input(scope->planner, node, pending.items[i].top);
  for (int column = 0; column < columns.count; column++) {
    unsigned may = 0;
    for (int i = 0; i < pending.count; i++)
      may |= (node->outputs[i * columns.count + column] =
                  pending.items[i].columns.items[column].term.expr)
                 ->may;
    node->output_names[column] = columns.items[column].name;
    columns.items[column].term.expr = make_column(scope->planner, node, column, may, NULL, NULL);
  }
  return (struct bound_rows){node, columns};
}

static struct bound_rows make_distinct(const struct compound *compound, struct bound_rows rows) {
  struct scope *scope = compound->scope;
  struct node *group = make_node(scope->planner, NODE_GROUP, rows.top);
  group->is_set_operation = true;
  group->shown_row = compound->shown_row;
  for (int i = 0; i < width_of(compound); i++) {
    struct term key = {rows.columns.items[i].term.expr, .collation = compared_under(compound, i)};
    APPEND(scope->work, group->keys, group->key_count,
           scope_key(scope, key, &(struct syntax_key){0}));
  }
  return (struct bound_rows){group, rows.columns};
}

static struct bound_rows keep_matched(const struct compound *compound, enum join_kind kind,
                                      struct bound_rows left, struct bound_rows right) {
  struct scope *scope = compound->scope;
  left = bind_projection(scope, left, NULL, false);
  right = bind_projection(scope, right, NULL, false);
  struct node *join = make_node(scope->planner, NODE_JOIN, left.top);
  node_add_input(scope->planner, join, right.top);
  join->join = kind;
  join->is_set_operation = true;
  for (int i = 0; i < width_of(compound); i++) {
    struct term ours = {left.columns.items[i].term.expr, .collation = compared_under(compound, i)};
    struct term theirs = {.expr = right.columns.items[i].term.expr};
    node_add_condition(scope->planner, join, bind_comparison(scope, OP_IS, &ours, &theirs));
  }
  return (struct bound_rows){join, left.columns};
}

/* A run of UNIONs is one union, made distinct after its last that is not ALL. */
static bool distinct_comes_later(const struct syntax_select *select, int arm) {
  while (++arm < select->arm_count && select->arms[arm].op <= COMPOUND_UNION)
    if (select->arms[arm].op == COMPOUND_UNION)
      return true;
  return false;
}

OUT_OF_LINE static struct bound_rows combine(const struct compound *compound) {
  struct scope *scope = compound->scope;
  struct pending pending = {
      .items = workspace_allocate(scope->work, compound->arm_count, sizeof *pending.items)};
  for (int i = 0; i < compound->arm_count; i++) {
    enum compound_operator op = scope->select->arms[i].op;
    struct bound_rows rows = compound->rows[i];
    if (op <= COMPOUND_UNION)
      pending.items[pending.count++] = rows;
    /* A UNION that merges sorted arms keeps the right arm's first row of those that tie. */
    if (op == COMPOUND_UNION && compound->shown_row == SHOWS_FIRST_ROW) {
      memmove(pending.items + 1, pending.items, (pending.count - 1) * sizeof rows);
      pending.items[0] = rows;
    }
    if (op == COMPOUND_UNION_ALL ||
        (op == COMPOUND_UNION && distinct_comes_later(scope->select, i)))
      continue;
    struct bound_rows left = unite(scope, pending);
    if (op != COMPOUND_UNION)
      left = keep_matched(compound, op == COMPOUND_EXCEPT ? JOIN_ANTI : JOIN_SEMI, left, rows);
    pending.items[0] = make_distinct(compound, left);
    pending.count = 1;
  }
  return unite(scope, pending);
}

static struct sort_key bind_key(const struct compound *compound, const struct syntax_key *key,
                                int number) {
  struct scope *scope = compound->scope;
  const struct syntax *core = syntax_without_collate(key->expr);
  int64_t ordinal;
  int column = syntax_ordinal(core, &ordinal)
                   ? (int)(scope_find_result(scope, core, true) - scope->results.items)
                   : compound_find_result(compound->arms, compound->arm_count, core);
  if (column < 0)
    WORKSPACE_FAIL(scope->work,
                   "term %d of a compound SELECT's ORDER BY is not one of its result columns",
                   number);
  struct term term = scope->results.items[column].term;
  if (core != key->expr)
    term.collation = key->expr->text;
  else if (!select_is_sorted_outside(scope->select))
    term.collation = compound->collations[column];
  return scope_key(scope, term, key);
}

/* Before 3.52, SQLite merges sorted arms only for an ORDER BY that it keeps and that has no
 * COLLATE. Otherwise it puts the rows in an index, where each replaces any that is equal. */
static enum shown_row row_that_is_kept(const struct scope *scope) {
  const struct nesting *nesting = scope->environment.nesting;
  if (scope->binder->catalog->dialect->version >= 3052000)
    return SHOWS_FIRST_ROW;
  if (!scope->select->order.count || select_sorts_under_collate(scope->select) ||
      (nesting && !nesting->may_keep_order))
    return SHOWS_LAST_ROW;
  return nesting && nesting->may_drop_order ? SHOWS_EITHER_ROW : SHOWS_FIRST_ROW;
}

/* Before 3.52, a rowid is without a collation again once SQLite has flattened the SELECT that it
 * comes from. A later arm's then counts. */
static void require_binary(const struct compound *compound, const char *later) {
  const struct scope *scope = compound->scope;
  if (later && !names_equal(later, "BINARY") &&
      scope->binder->catalog->dialect->version < 3052000 && !select_is_union_all(scope->select))
    WORKSPACE_FAIL(
        scope->work,
        "a compound compares a nested SELECT's rowid with text under %.100s, and SQLite's plan "
        "decides which collation counts; put a COLLATE on the first arm's result",
        later);
}

/* Where it is not known whether SQLite merges the arms, both ways must give one collation. */
static void require_one_collation(const struct compound *compound, const char *later) {
  const struct scope *scope = compound->scope;
  if (later && !names_equal(later, "BINARY") && compound->shown_row == SHOWS_EITHER_ROW &&
      !select_is_union_all(scope->select))
    WORKSPACE_FAIL(
        scope->work,
        "a compound compares a result of a SELECT that has windows with text under %.100s, and "
        "SQLite's plan decides which collation counts; put a COLLATE on the first arm's result",
        later);
}

/* SQLite may then merge the earlier arms under one collation, and drop repeats under another. */
static void refuse_collation_from_last_arms(const struct compound *compound, int column) {
  const struct scope *scope = compound->scope;
  const char *collation = compound->collations[column];
  int last = compound->arm_count - 1;
  while (last > 0 && scope->select->arms[last].op == COMPOUND_UNION_ALL)
    last--;
  if (!last || !scope->select->order.count || !collation || names_equal(collation, "BINARY"))
    return;
  for (int i = 0; i <= last; i++)
    if (collation_in_arm(compound, i, column))
      return;
  WORKSPACE_FAIL(scope->work,
                 "a sorted compound takes the collation %.100s from a UNION ALL at its end, which "
                 "SQLite applies only in part (put a COLLATE on the first arm's result)",
                 collation);
}

static bool reads_nested_select(const struct scope *arm) {
  for (int i = 0; i < arm->source_count; i++)
    if (!arm->sources[i].schema || arm->sources[i].schema->view)
      return true;
  return false;
}

/* Where SQLite puts the rows in an index, flattening a UNION ALL into a later arm can give that
 * index the arm's own collations. */
static void refuse_collation_from_flattening(const struct compound *compound, int column) {
  const struct scope *scope = compound->scope;
  const char *collation = compound->collations[column];
  if (compound->shown_row == SHOWS_FIRST_ROW || select_is_union_all(scope->select))
    return;
  for (int i = 1; i < compound->arm_count; i++) {
    const char *own = collation_in_arm(compound, i, column);
    if (reads_nested_select(compound->arms[i]) &&
        !names_equal(own ? own : "BINARY", collation ? collation : "BINARY"))
      WORKSPACE_FAIL(scope->work,
                     "a compound's arms have different collations, and SQLite's plan decides which "
                     "counts (put the same COLLATE on each arm's result)");
  }
}

/* Each arm's results, with nothing but their expressions. */
static void begin_rows(struct compound *compound) {
  struct workspace *work = compound->scope->work;
  compound->rows = workspace_allocate(work, compound->arm_count, sizeof *compound->rows);
  compound->collations = workspace_allocate(work, width_of(compound), sizeof *compound->collations);
  for (int arm = compound->arm_count; arm-- > 0;) {
    struct scope_columns *columns = &compound->rows[arm].columns;
    compound->rows[arm].top = compound->arms[arm]->top;
    for (int i = 0; i < width_of(compound); i++) {
      const struct scope_column *result = &compound->arms[arm]->results.items[i];
      APPEND(work, columns->items, columns->count,
             (struct scope_column){result->name, .term.expr = result->term.expr});
      if (result->term.is_nested_rowid && !result->term.collates)
        require_binary(compound, compound->collations[i]);
      if (gains_its_collation(&result->term))
        require_one_collation(compound, compound->collations[i]);
      const char *own = collation_in_arm(compound, arm, i);
      compound->collations[i] = own ? own : compound->collations[i];
    }
  }
}

/* Gives a result its affinity and its collation. Returns its arms, if it has a hidden column. In an
 * expression, SQLite takes both from the last arm. */
static struct column_arms *merge_column(struct compound *compound, int column, enum purpose purpose,
                                        struct term *result) {
  struct scope *scope = compound->scope;
  struct term *terms = workspace_allocate(scope->work, compound->arm_count, sizeof *terms);
  const struct expr **kinds = workspace_allocate(scope->work, compound->arm_count, sizeof *kinds);
  struct nesting *nesting = scope->environment.nesting;
  for (int i = 0; i < compound->arm_count; i++) {
    terms[i] = compound->arms[i]->results.items[column].term;
    if (nesting && terms[i].affinity != terms->affinity)
      nesting->runs = nesting->runs_if_mixed;
  }
  if (purpose >= AS_SET && !select_is_sorted_outside(scope->select)) {
    *result = arms_take_last(terms, compound->arm_count);
    return NULL;
  }
  struct column_arms *arms = arms_merge(scope, terms, compound->arm_count, result, kinds);
  for (int i = 0; arms && i < compound->arm_count; i++)
    APPEND(scope->work, compound->rows[i].columns.items, compound->rows[i].columns.count,
           (struct scope_column){"arm", .term.expr = kinds[i]});
  return arms;
}

/* SQLite 3.40 applies no affinity to the rows that it merges, as if they were not materialized. */
static void note_merging(const struct scope *scope) {
  struct nesting *nesting = scope->environment.nesting;
  if (!nesting || !nesting->may_keep_order || !(nesting->runs & RUNS_MATERIALIZED) ||
      select_is_sorted_outside(scope->select))
    return;
  nesting->runs |= RUNS_AS_COROUTINE;
  nesting->runs -= nesting->may_drop_order ? 0 : RUNS_MATERIALIZED;
}

/* A condition can reach the arms only from a query that has the compound in its FROM. */
static void leave_subquery(struct scope *scope, enum purpose purpose) {
  for (int i = 0; i < scope->results.count; i++) {
    struct term *term = &scope->results.items[i].term;
    term->expr = nested_value(scope, term, RUNS_AS_COROUTINE);
    term->arms = purpose >= AS_SET ? NULL : term->arms;
  }
}

OUT_OF_LINE static void finish_compound(struct compound *compound, enum purpose purpose) {
  struct scope *scope = compound->scope;
  const struct syntax_keys *order = &scope->select->order;
  struct column_arms **arms = workspace_allocate(scope->work, width_of(compound), sizeof *arms);
  const struct syntax_select *last = scope->select->arms[compound->arm_count - 1].select;
  if (scope->binder->catalog->trusted && select_is_sorted_outside(scope->select) &&
      (last->group.count || last->having))
    WORKSPACE_FAIL(scope->work,
                   "under an ORDER BY with COLLATE, SQLite applies the last arm's GROUP BY or "
                   "HAVING to the whole compound (nest that arm in a SELECT)");
  compound->shown_row = row_that_is_kept(scope);
  begin_rows(compound);
  for (int i = 0; i < width_of(compound); i++) {
    if (scope->binder->catalog->trusted) {
      refuse_collation_from_last_arms(compound, i);
      refuse_collation_from_flattening(compound, i);
    }
    APPEND(scope->work, scope->results.items, scope->results.count,
           (struct scope_column){.name = compound->arms[0]->results.items[i].name});
    arms[i] = merge_column(compound, i, purpose, &scope->results.items[i].term);
  }
  note_merging(scope);
  struct bound_rows rows = combine(compound);
  scope->top = rows.top;
  for (int i = 0, hidden = width_of(compound); i < width_of(compound); i++) {
    scope->results.items[i].term.expr = rows.columns.items[i].term.expr;
    scope->results.items[i].term.arms = arms[i];
    if (arms[i])
      arms[i]->kind = rows.columns.items[hidden++].term.expr;
  }
  if (select_is_sorted_outside(scope->select)) {
    leave_subquery(scope, purpose);
    nesting_mark(scope->work, scope->top, (struct nested_select){.may_stand_apart = true});
  }
  struct node *sort = make_node(scope->planner, NODE_SORT, NULL);
  for (int i = 0; i < order->count; i++)
    APPEND(scope->work, sort->keys, sort->key_count, bind_key(compound, &order->items[i], i + 1));
  nesting_mark_sort(scope->environment.nesting, sort);
  if (sort->key_count)
    bind_on_top(scope, sort);
  bind_limit(scope, purpose);
}

/* SQLite drops the DISTINCT of each arm whose rows go into an index, and under EXISTS of each whose
 * rows go straight to the OFFSET. */
OUT_OF_LINE static const struct syntax_select *arm_as_run(struct scope *scope, int arm,
                                                          enum purpose purpose) {
  const struct syntax_select *select = scope->select, *written = select->arms[arm].select;
  bool deduplicated = false;
  for (int i = arm; written->distinct && i < select->arm_count; i++)
    deduplicated |= select->arms[i].op != COMPOUND_UNION_ALL;
  if (!written->distinct ||
      (deduplicated ? row_that_is_kept(scope) == SHOWS_FIRST_ROW : purpose != AS_EXISTENCE))
    return written;
  struct syntax_select *all = workspace_copy_list(scope->work, written, 1, sizeof *all);
  all->distinct = false;
  return all;
}

/* Whether SQLite's parser may have made a number of it, as it does of `1 IS NOT NULL`. */
static bool may_be_folded(const struct syntax *syntax) {
  while (syntax->kind == SYNTAX_PLUS || syntax->kind == SYNTAX_MINUS)
    syntax = syntax->operands[0];
  return syntax->kind == SYNTAX_OPERATION &&
         (syntax->operation == OP_IS || syntax->operation == OP_IS_NOT);
}

/* SQLite gives a subquery that has no LIMIT one of 1. It makes a comparison of any other, unless
 * that is a number with no sign. */
static bool has_plain_limit_of_one(const struct scope *scope, enum purpose purpose) {
  const struct syntax *limit = scope->select->limit;
  int64_t rows;
  if (!limit)
    return purpose >= AS_FIRST_ROW;
  if (may_be_folded(limit))
    WORKSPACE_FAIL(scope->work, "a UNION's LIMIT is a condition, and how SQLite reads that decides "
                                "which row it keeps; write the number instead");
  return syntax_ordinal(limit, &rows) && rows == 1 &&
         (purpose < AS_FIRST_ROW || limit->kind == SYNTAX_NUMBER);
}

/* From 3.54, SQLite runs the UNIONs at the end as UNION ALL if it wants one row in no order. That
 * row is then the first that it meets, and not the least. */
OUT_OF_LINE static const struct syntax_select *compound_as_run(struct scope *scope,
                                                               enum purpose purpose) {
  const struct syntax_select *written = scope->select;
  if (scope->binder->catalog->dialect->version < 3054000 || written->offset ||
      written->order.count || select_is_union_all(written) ||
      !has_plain_limit_of_one(scope, purpose))
    return written;
  struct syntax_select *select = workspace_copy_list(scope->work, written, 1, sizeof *select);
  select->arms =
      workspace_copy_list(scope->work, written->arms, written->arm_count, sizeof *select->arms);
  for (int i = select->arm_count - 1; i > 0 && select->arms[i].op <= COMPOUND_UNION; i--)
    select->arms[i].op = COMPOUND_UNION_ALL;
  return select;
}

void bind_compound(struct scope *scope, enum purpose purpose) {
  const struct syntax_select *select = scope->select = compound_as_run(scope, purpose);
  struct compound compound = {
      scope, select->arm_count,
      .arms = workspace_allocate(scope->work, select->arm_count, sizeof *compound.arms)};
  struct environment environment = scope->environment;
  environment.nesting = nesting_of_arms(scope);
  for (int i = 0; i < select->arm_count; i++) {
    struct scope *arm = compound.arms[i] =
        scope_open(scope->binder, arm_as_run(scope, i, purpose), environment);
    bind_simple_select(arm, purpose == AS_VIEW ? AS_VIEW : AS_NESTED);
    nesting_mark(scope->work, arm->top,
                 (struct nested_select){.arm = i, .arm_count = select->arm_count});
    if (arm->results.count != width_of(&compound))
      WORKSPACE_FAIL(
          scope->work,
          "the SELECTs of a compound have %d and %d columns, and must have the same number",
          width_of(&compound), arm->results.count);
  }
  finish_compound(&compound, purpose);
}
