/* Binding a SELECT: its result columns and their names, and its clauses as nodes. */
#include "ext/bind/binder.h"
#include "ext/bind/doubts.h"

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
    const struct scope_column *input = scope_find_input(scope, core).column;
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
  refuse_doubtful_star(scope, table);
  for (int number = 0; number < scope->source_count; number++) {
    struct scope_source *source = &scope->sources[number];
    if (!source_is_named(source, NULL, table))
      continue;
    found = true;
    for (int i = 0; i < source->rows.columns.count; i++) {
      struct scope_input input = {source, &source->rows.columns.items[i]};
      const char *name = input.column->name;
      if (!table && input.column->omitted)
        continue;
      /* SQLite expands such a column to its bare name, before 3.54 even under `table.*`. */
      if (source->before_right_join && input.column->used_later &&
          (!table || scope->binder->catalog->dialect->version < 3054000))
        input = scope_find_input(scope, &(struct syntax){.kind = SYNTAX_NAME, .text = name});
      scope_add_result(scope->work, results,
                       (struct scope_column){name, name,
                                             .term = scope_read_input(scope, input, false),
                                             .starred = input.column});
    }
  }
  if (!found)
    WORKSPACE_FAIL(scope->work,
                   table ? "no table \"%.100s\" in FROM" : "* needs a table in FROM%.0s",
                   table ? table : "");
}

/* Over no rows, SQLite computes a flattened result from NULLs: it runs the result's subqueries, and
 * has NULL for each column of a SELECT that was not flattened. gpusort keeps no trace of either. */
static enum flattening flattening_of(const struct scope *scope, struct term result, bool joins) {
  if (joins || scope->flattening_read == FLATTENING_UNKNOWN)
    return FLATTENING_UNKNOWN;
  if (result.flattening || !scope->flattening_read || is_null_over_no_rows(result.expr))
    return result.flattening;
  return result.expr->constant ? scope->flattening_read : FLATTENING_UNKNOWN;
}

static void bind_result(struct scope *scope, struct scope_column *column) {
  int own_reads = scope->own_reads, outer_reads = scope->outer_reads;
  int subquery_count = scope->subquery_count;
  scope->flattening_read = FLATTENED;
  column->term = bind_term(scope, column->syntax);
  column->term.flattening =
      flattening_of(scope, column->term, scope->subquery_count > subquery_count);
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
    if (!ordering)
      scope_require_before(scope, term, STAGE_GROUPS, "GROUP BY");
  }
  return keys;
}

static void note_bare_column(struct scope *scope, const struct expr *column) {
  struct node *group = scope->group;
  workspace_spend(scope->work, group->bare_count);
  for (int i = 0; i < group->bare_count; i++)
    if (group->bare[i] == column)
      return;
  APPEND(scope->work, group->bare, group->bare_count, column);
}

/* Lists the columns that are neither grouped nor aggregated. */
static void find_bare_columns(void *context, const struct expr *expr) {
  struct scope *scope = context;
  const struct node *group = scope->group;
  if (expr->constant)
    return;
  workspace_spend(scope->work, 1 + group->key_count);
  /* Keys that tie under another collation still differ. */
  for (int i = 0; i < group->key_count; i++)
    if (group->keys[i].expr == expr && group->keys[i].collation == COLLATION_BINARY)
      return;
  const struct subquery *subquery = expr->kind == EXPR_COLUMN ? subquery_of(scope, expr) : NULL;
  /* The sources' nodes were made just before the group. */
  if (expr->kind == EXPR_COLUMN && !subquery && expr->node >= scope->first_id &&
      expr->node < group->id)
    note_bare_column(scope, expr);
  for (int i = 0; i < (subquery ? subquery->read_count : expr->operand_count); i++)
    find_bare_columns(scope, subquery ? subquery->reads[i] : expr->operands[i]);
}

/* If the results or the nodes above the group read such a column, it matters which row they get. */
OUT_OF_LINE static void choose_group_row(struct scope *scope) {
  for (int i = 0; i < scope->results.count; i++)
    find_bare_columns(scope, scope->results.items[i].term.expr);
  for (const struct node *node = scope->top; node != scope->group; node = node->inputs[0]) {
    for (int i = 0; node->kind == NODE_FILTER && i < node->condition_count; i++)
      find_bare_columns(scope, node->conditions[i]);
    for (int i = 0; i < node->key_count; i++)
      find_bare_columns(scope, node->keys[i].expr);
    for (int i = 0; i < node->function_count; i++)
      function_visit(&node->functions[i], find_bare_columns, scope);
  }
  scope->group->shows_bare_columns = scope->group->bare_count;
  if (scope->last_extreme)
    scope->group->functions[scope->last_extreme->position].picks_row = scope->group->bare_count;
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
  struct node *filter = condition ? make_node(scope->planner, NODE_FILTER, NULL) : NULL;
  if (filter)
    node_add_condition(scope->planner, filter, bind_before(scope, condition, stage, clause).expr);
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
  struct node *having = bind_filter(scope, select->having, STAGE_WINDOWS, "HAVING");
  /* For EXISTS, and for IN, only a limit makes the order matter. */
  bool all_rows = !select->limit && (purpose == AS_SET || purpose == AS_EXISTENCE);
  if (where)
    bind_on_top(scope, where);
  if (aggregates)
    add_group(scope, pass_count ? passes[pass_count - 1].node : sort);
  if (having)
    bind_on_top(scope, having);
  for (int i = pass_count - 1; i >= 0; i--)
    if (i == 0 || passes[i].node != passes[i - 1].node)
      bind_on_top(scope, passes[i].node);
  if (select->distinct && purpose != AS_EXISTENCE) /* SQLite drops it there, even before OFFSET */
    add_distinct(scope);
  if (sort->key_count && !all_rows)
    bind_on_top(scope, sort);
  if (aggregates)
    choose_group_row(scope);
}

static bool calls_aggregate(const struct syntax *syntax) {
  const struct builtin *builtin = syntax->kind == SYNTAX_CALL && !syntax->window
                                      ? builtin_find(syntax->text, syntax->count)
                                      : NULL;
  bool found = builtin && builtin->form == BUILTIN_AGGREGATE;
  for (int i = 0; !found && i < syntax->count; i++)
    found = calls_aggregate(syntax->operands[i]);
  return found;
}

static bool has_one_group(const struct syntax_select *select) {
  for (int i = 0; select->group.count == 0 && i < select->result_count; i++)
    if (select->results[i].expr && calls_aggregate(select->results[i].expr))
      return true;
  return false;
}

/* Whether SQLite would merge it into an aggregate SELECT that has it in FROM. */
static bool can_be_flattened(const struct scope *scope) {
  const struct syntax_select *select = scope->select;
  return select->from.count && !select->distinct && !select->limit && !select->windowed &&
         !select->group.count && !scope->one_group;
}

void bind_simple_select(struct scope *scope, enum purpose purpose) {
  workspace_limit(scope->work, ++scope->binder->select_count, LIMIT_SELECTS, "SELECTs");
  struct join_plan *joins = bind_from(scope);
  scope->group = make_node(scope->planner, NODE_GROUP, NULL);
  scope->above_windows = scope->select->windowed;
  scope->above_one_group = scope->one_group = has_one_group(scope->select);
  if (scope->select->values) {
    bind_values(scope, purpose);
  } else {
    bind_results(scope, purpose != AS_VIEW);
    bind_clauses(scope, joins, purpose);
  }
  bind_limit(scope, purpose);
  for (int i = 0; purpose != AS_EXISTENCE && i < scope->results.count; i++)
    subqueries_join(scope, scope->results.items[i].term.expr);
}

/* The tables of one WITH can all see each other. */
OUT_OF_LINE static void add_common_tables(struct scope *scope) {
  const struct syntax_select *select = scope->select;
  for (int i = 0; i < select->common_table_count; i++) {
    struct common_table *table = workspace_allocate(scope->work, 1, sizeof *table);
    *table = (struct common_table){&select->common_tables[i], &scope->environment,
                                   .earlier = scope->environment.common_tables};
    scope->environment.common_tables = table;
  }
}

struct bound_rows bind_select(struct binder *binder, const struct syntax_select *select,
                              struct environment environment, enum purpose purpose) {
  struct scope *scope = scope_open(binder, select, environment);
  workspace_limit(scope->work, ++binder->nesting, LIMIT_NESTING, "nested SELECTs");
  add_common_tables(scope);
  (select->arm_count ? bind_compound : bind_simple_select)(scope, purpose);
  for (int i = 0; i < scope->results.count; i++) {
    struct term *result = &scope->results.items[i].term;
    if (!can_be_flattened(scope))
      result->flattening = NOT_FLATTENED;
    else if (select->order.count && !result->flattening)
      result->flattening = FLATTENED_IF_UNSORTED;
  }
  binder->nesting--;
  return (struct bound_rows){scope->top, scope->results};
}
