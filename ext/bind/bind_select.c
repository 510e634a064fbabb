/* Binding a SELECT: its result columns and their names, and its clauses as nodes. */
#include "ext/bind/ambiguity.h"
#include "ext/bind/binder.h"

/* A view names a column reference as it was declared, and a nested SELECT as it was written. */
static const char *result_name(struct scope *scope, const struct syntax_result *result,
                               bool nested) {
  if (result->alias)
    return result->alias;
  const struct syntax *core = syntax_without_collate(result->expr);
  for (const struct builtin *called; !nested && core->kind == SYNTAX_CALL &&
                                     (called = builtin_find(core->text, core->count)) &&
                                     called->form == BUILTIN_HINT;)
    core = syntax_without_collate(core->operands[0]);
  if (core->kind == SYNTAX_NAME) {
    const struct scope_column *input = scope_find_input(scope, core, REFUSE_AMBIGUOUS).column;
    if (nested || input)
      return nested ? core->text : input->name;
  }
  const char *end = result->end;
  while (strchr(" \t\n\v\f\r", end[-1]))
    end--;
  return workspace_copy(scope->work, result->start, end - result->start);
}

static void expand_star(struct scope *scope, const char *table, struct scope_columns *results) {
  bool found = false;
  refuse_unsure_star(scope, table);
  for (int number = 0; number < scope->source_count; number++) {
    struct scope_source *source = &scope->sources[number];
    if (!source_is_named(source, NULL, table))
      continue;
    found = true;
    for (int i = 0; i < source->rows.columns.count; i++) {
      struct scope_input input = {source, .column = &source->rows.columns.items[i]};
      const char *name = input.column->name;
      if (!table && input.column->omitted)
        continue;
      /* SQLite expands such a column to its bare name, before 3.54 even under `table.*`. */
      bool bare = !table || scope->binder->catalog->dialect->version < 3054000;
      input.merged = bare && input.column->merged;
      if (bare && source->before_right_join && input.column->used_later)
        input = scope_find_input(scope, &(struct syntax){.kind = SYNTAX_NAME, .text = name},
                                 REFUSE_AMBIGUOUS);
      scope_add_result(scope->work, results,
                       (struct scope_column){name, name,
                                             .term = scope_read_input(scope, input, !input.merged),
                                             .starred = input});
    }
  }
  if (!found)
    WORKSPACE_FAIL(scope->work,
                   table ? "no table \"%.100s\" in FROM" : "* needs a table in FROM%.0s",
                   table ? table : "");
}

static void bind_result(struct scope *scope, struct scope_column *column) {
  int own_reads = scope->own_reads, outer_reads = scope->outer_reads;
  column->term = bind_term(scope, column->syntax);
  column->reads_own = scope->own_reads > own_reads;
  column->reads_outer = scope->outer_reads > outer_reads;
}

OUT_OF_LINE static void bind_results(struct scope *scope, bool nested) {
  struct scope_columns results = {0};
  for (int i = 0; i < scope->select->result_count; i++) {
    const struct syntax_result *result = &scope->select->results[i];
    if (!result->expr) {
      expand_star(scope, result->star_table, &results);
      continue;
    }
    struct scope_column *column = workspace_allocate(scope->work, 1, sizeof *column);
    column->syntax = result->expr;
    bind_result(scope, column);
    column->name = result_name(scope, result, nested);
    column->alias = result->alias;
    scope_add_result(scope->work, &results, *column);
  }
  scope->results = results;
}

static struct term bind_key_term(struct scope *scope, const struct syntax *syntax, bool ordering) {
  const struct syntax *core = syntax_without_collate(syntax);
  const struct scope_column *result = scope_find_result(scope, core, ordering);
  if (!result)
    return bind_term(scope, syntax);
  struct term term = result->term;
  if (core != syntax)
    term.collation = syntax->text;
  return term;
}

static struct sort_key *bind_keys(struct scope *scope, const struct syntax_keys *list,
                                  bool ordering) {
  struct sort_key *keys = workspace_allocate(scope->work, list->count, sizeof *keys);
  for (int i = 0; i < list->count; i++) {
    const struct syntax_key *key = &list->items[i];
    struct term term = bind_key_term(scope, key->expr, ordering);
    keys[i] = scope_key(scope, term, key);
    scope->sorts_by_window |= ordering && term.stage == STAGE_WINDOWS;
    if (ordering)
      continue;
    scope_require_before(scope, term, STAGE_GROUPS, "GROUP BY");
    scope->computed_keys += term.shape < SHAPE_COLUMN;
  }
  return keys;
}

static void join_subqueries(void *scope, const struct expr *leaf) {
  subqueries_join(scope, leaf);
}

void bind_on_top(struct scope *scope, struct node *node) {
  if (scope->subquery_count)
    node_visit_leaves(node, NULL, join_subqueries, scope);
  node_add_input(scope->planner, node, scope->top);
  scope->top = node;
}

/* NULL if there is no such clause. */
static struct node *bind_filter(struct scope *scope, const struct syntax *condition,
                                enum stage stage, const char *clause) {
  if (!condition)
    return NULL;
  struct node *filter = make_node(scope->planner, NODE_FILTER, NULL);
  struct term term = bind_before(scope, condition, stage, clause);
  node_add_condition(scope->planner, filter,
                     stage == STAGE_GROUPS ? term_as_condition(term) : term.expr);
  return filter;
}

/* If the next sort has as many keys, SQLite gives the groups its directions, whatever its keys are.
 * That shows in how the sort's ties fall. */
static void add_group(struct scope *scope, const struct node *next_sort) {
  int count = scope->select->group.count;
  struct sort_key *keys = bind_keys(scope, &scope->select->group, false);
  for (int i = 0; count == next_sort->key_count && i < count; i++)
    keys[i].descending = keys[i].nulls_last = next_sort->keys[i].descending;
  scope->group->keys = keys;
  scope->group->key_count = count;
  bind_on_top(scope, scope->group);
}

static void add_windows(struct scope *scope, const struct window_pass *passes, int count) {
  for (int i = count - 1; i >= 0; i--) {
    struct node *window = passes[i].node;
    window->may_be_repeated =
        scope->sorts_by_window || nesting_may_sort_arm(scope->environment.nesting);
    window->is_first_window |= i == count - 1;
    window->is_last_window |= i == 0;
    if (i == 0 || window != passes[i - 1].node)
      bind_on_top(scope, window);
  }
}

OUT_OF_LINE static void add_distinct(struct scope *scope) {
  struct node *distinct = make_node(scope->planner, NODE_DISTINCT, NULL);
  for (int i = 0; i < scope->results.count; i++)
    APPEND(scope->work, distinct->keys, distinct->key_count,
           scope_key(scope, scope->results.items[i].term, &(struct syntax_key){0}));
  bind_on_top(scope, distinct);
}

static const struct expr *bind_constant(struct scope *scope, const struct syntax *syntax) {
  const struct expr *expr = syntax ? bind_term(scope, syntax).expr : NULL;
  if (expr && !expr->constant)
    WORKSPACE_FAIL(scope->work, "LIMIT and OFFSET must be constants");
  return expr;
}

/* Where only the first row counts, a limit of at least one means the same as 1, and as none. A
 * correlated subquery does without, since its join takes the first match. */
void bind_limit(struct scope *scope, enum purpose purpose) {
  struct scope_columns results = scope->results;
  scope->results.count = 0; /* LIMIT sees no alias */
  const struct expr *limit = bind_constant(scope, scope->select->limit);
  const struct expr *offset = bind_constant(scope, scope->select->offset);
  scope->results = results;
  if (purpose >= AS_FIRST_ROW && (!limit || (limit->kind == EXPR_VALUE && limit->value.bits)))
    limit =
        scope->environment.subquery->crossings && !offset ? NULL : make_integer(scope->planner, 1);
  if (!limit)
    return;
  struct node *node = make_node(scope->planner, NODE_LIMIT, NULL);
  node->limit = limit;
  node->offset = offset;
  bind_on_top(scope, node);
}

static void bind_clauses(struct scope *scope, struct join_plan *joins, enum purpose purpose) {
  const struct syntax_select *select = scope->select;
  bool aggregates = select->group.count || scope->group->function_count;
  struct node *sort = make_node(scope->planner, NODE_SORT, NULL);
  sort->keys = bind_keys(scope, &select->order, true);
  sort->key_count = select->order.count;
  nesting_mark_sort(scope->environment.nesting, sort);
  if (!aggregates && (select->having || scope->group->function_count))
    WORKSPACE_FAIL(scope->work, "%s needs GROUP BY, or an aggregate among the result columns",
                   select->having ? "HAVING" : "an aggregate in ORDER BY");
  scope->above_windows = false;
  const struct window_pass *passes = scope->passes;
  int pass_count = scope->pass_count;
  scope->above_one_group = false;
  bind_joins(scope, joins);
  struct node *where = bind_filter(scope, select->where, STAGE_GROUPS, "WHERE");
  scope->above_one_group = scope->one_group;
  int before_having = scope->extreme_count;
  struct node *having = bind_filter(scope, select->having, STAGE_WINDOWS, "HAVING");
  extremes_rank(scope, before_having, RANK_IN_HAVING);
  /* For EXISTS, and for IN, only a limit makes the order matter. */
  bool all_rows = !select->limit && (purpose == AS_SET || purpose == AS_EXISTENCE);
  if (where)
    bind_on_top(scope, where);
  if (aggregates)
    add_group(scope, pass_count ? passes[pass_count - 1].node : sort);
  if (having)
    bind_on_top(scope, having);
  add_windows(scope, passes, pass_count);
  if (select->distinct && purpose != AS_EXISTENCE) /* SQLite drops it there, even before OFFSET */
    add_distinct(scope);
  if (sort->key_count && !all_rows)
    bind_on_top(scope, sort);
  if (aggregates)
    bind_group_row(scope);
}

/* Such a result may become a whole term of a WHERE around it, if SQLite flattens the SELECT or
 * moves that term into it. */
OUT_OF_LINE static void require_one_meaning(struct scope *scope) {
  struct node *assertion =
      make_assertion(scope->planner, NULL,
                     "a nested SELECT's result compares a row value with a subquery, whose "
                     "collations SQLite drops if its plan makes that a term of WHERE; put the "
                     "COLLATE in the row value");
  for (int i = 0; i < scope->results.count; i++) {
    const struct term *result = &scope->results.items[i].term;
    if (result->as_condition)
      node_add_condition(scope->planner, assertion,
                         make_binary(scope->planner, OP_IS, result->expr, result->as_condition));
  }
  bind_on_top(scope, assertion);
}

static bool has_result_with_two_meanings(const struct scope *scope) {
  for (int i = 0; i < scope->results.count; i++)
    if (scope->results.items[i].term.as_condition)
      return true;
  return false;
}

void bind_simple_select(struct scope *scope, enum purpose purpose) {
  workspace_limit(scope->work, ++scope->binder->select_count, LIMIT_SELECTS, "SELECTs");
  nesting_merge(scope, purpose == AS_EXISTENCE);
  struct join_plan *joins = bind_from(scope);
  scope->group = make_node(scope->planner, NODE_GROUP, NULL);
  scope->above_windows = scope->select->windowed;
  scope->above_one_group = scope->one_group =
      !scope->select->group.count && select_aggregates(scope->select);
  if (scope->select->values) {
    bind_values(scope, purpose);
  } else {
    bind_results(scope, purpose != AS_VIEW);
    bind_clauses(scope, joins, purpose);
  }
  bind_limit(scope, purpose);
  for (int i = 0; purpose != AS_EXISTENCE && i < scope->results.count; i++)
    subqueries_join(scope, scope->results.items[i].term.expr);
  const struct nesting *nesting = scope->environment.nesting;
  if (nesting && nesting->is_filtered && has_result_with_two_meanings(scope))
    require_one_meaning(scope);
}

/* The tables of one WITH can all see each other. */
OUT_OF_LINE static void add_common_tables(struct scope *scope) {
  const struct syntax_select *select = scope->select;
  for (int i = 0; i < select->common_table_count; i++) {
    struct common_table *table = workspace_allocate(scope->work, 1, sizeof *table);
    *table = (struct common_table){&select->common_tables[i], &scope->environment,
                                   .earlier = scope->environment.common_tables,
                                   .repeats = scope->binder->repeats};
    scope->environment.common_tables = table;
  }
}

/* The parser counts a table's name even where it means another table, or is in one that is not
 * used. Before 3.41, a table that is named twice is materialized, so the count must be right.
 * Returns whether it has corrected one. */
OUT_OF_LINE static bool correct_uses(const struct scope *scope) {
  struct common_table *table = scope->environment.common_tables;
  bool corrected = false;
  for (int i = scope->select->common_table_count; i-- > 0; table = table->earlier)
    if (table->syntax->named_twice && table->uses == 1 &&
        scope->binder->catalog->dialect->version < 3041000) {
      scope->select->common_tables[i].named_twice = false;
      corrected = true;
    }
  return corrected;
}

struct bound_rows bind_select(struct binder *binder, const struct syntax_select *select,
                              struct environment environment, enum purpose purpose) {
  struct scope *scope;
  workspace_limit(binder->plan->planner->work, ++binder->nesting, LIMIT_NESTING, "nested SELECTs");
  do {
    scope = scope_open(binder, select, environment);
    add_common_tables(scope);
    (select->arm_count ? bind_compound : bind_simple_select)(scope, purpose);
  } while (correct_uses(scope));
  binder->nesting--;
  return (struct bound_rows){scope->top, scope->results};
}
