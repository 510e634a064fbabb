/* Which row a group shows in the columns that are neither grouped nor aggregated. */
#include "ext/bind/binder.h"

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
  if (expr->kind == EXPR_VARIANTS) {
    find_bare_columns(scope, expr->operands[0]);
    return;
  }
  const struct subquery *subquery = expr->kind == EXPR_COLUMN ? subquery_of(scope, expr) : NULL;
  /* The sources' nodes were made just before the group. */
  if (expr->kind == EXPR_COLUMN && !subquery && expr->node >= scope->first_id &&
      expr->node < group->id)
    note_bare_column(scope, expr);
  for (int i = 0; i < (subquery ? subquery->read_count : expr->operand_count); i++)
    find_bare_columns(scope, subquery ? subquery->reads[i] : expr->operands[i]);
}

void extremes_rank(struct scope *scope, int first, int rank) {
  for (int i = first; i < scope->extreme_count; i++)
    scope->extremes[i].rank = scope->extremes[i].rank ? scope->extremes[i].rank : rank;
}

/* What binding drops, though SQLite takes two calls that differ by it for two aggregates. */
static int count_ornaments(const struct syntax *syntax) {
  const struct builtin *builtin =
      syntax->kind == SYNTAX_CALL ? builtin_find(syntax->text, syntax->count) : NULL;
  int count = syntax->kind == SYNTAX_PLUS || syntax->kind == SYNTAX_COLLATE ||
              (builtin && builtin->form == BUILTIN_HINT);
  for (int i = 0; i < syntax->count; i++)
    count += count_ornaments(syntax->operands[i]);
  return count;
}

static bool are_one_aggregate(const struct extreme_call *a, const struct extreme_call *b) {
  return a->position == b->position && a->call->distinct == b->call->distinct &&
         count_ornaments(a->call) == count_ornaments(b->call);
}

/* Sorts the calls, and drops those that repeat an earlier one. Returns how many are left. */
static int list_as_sqlite_does(struct scope *scope) {
  struct extreme_call *calls = scope->extremes;
  int count = 0;
  for (int i = 1; i < scope->extreme_count; i++)
    for (int k = i; k > 0 && calls[k - 1].rank > calls[k].rank; k--) {
      struct extreme_call later = calls[k - 1];
      workspace_spend(scope->work, 1);
      calls[k - 1] = calls[k];
      calls[k] = later;
    }
  for (int i = 0; i < scope->extreme_count; i++) {
    int earlier = 0;
    workspace_spend(scope->work, count);
    while (earlier < count && !are_one_aggregate(&calls[earlier], &calls[i]))
      earlier++;
    if (earlier == count)
      calls[count++] = calls[i];
  }
  return count;
}

/* The pickers are the calls from the last one on that answers for every row. A FILTER resets the
 * answer, unless the SELECT has no GROUP BY and some call has no FILTER. */
static void add_pickers(struct scope *scope) {
  struct node *group = scope->group;
  const struct extreme_call *calls = scope->extremes;
  int count = list_as_sqlite_does(scope), first = count - 1;
  bool resets = true;
  for (int i = 0; i < count; i++)
    resets &= group->key_count || calls[i].call->filter;
  while (first > 0 && (calls[first].call->filter ? !resets : calls[first].call->distinct))
    first--;
  for (int i = first; i < count; i++) {
    group->functions[calls[i].position].picks_row = true;
    APPEND(scope->work, group->pickers, group->picker_count,
           (struct picker){calls[i].position, calls[i].call->distinct,
                           resets && calls[i].call->filter});
  }
}

/* Even a key comes from the picked row, which shows if its group has both 1 and 1.0. */
static bool row_may_show(const struct node *group) {
  for (int i = 0; i < group->key_count; i++)
    if (group->keys[i].expr->may & MAY_BE_NUMBER)
      return true;
  return group->bare_count;
}

static bool is_key(const struct node *group, const struct expr *expr) {
  for (int i = 0; i < group->key_count; i++)
    if (group->keys[i].expr == expr)
      return true;
  return false;
}

struct row_reads {
  const struct scope *scope;
  bool found;
};

static void note_row_read(void *context, const struct expr *leaf) {
  struct row_reads *reads = context;
  reads->found |= leaf->kind == EXPR_COLUMN && leaf->node != reads->scope->group->id;
}

static void note_computed_key(void *context, const struct expr *expr) {
  struct row_reads *reads = context;
  reads->found |= expr->kind != EXPR_COLUMN && is_key(reads->scope->group, expr);
}

/* Below a window, the results of the grouping are the columns and the window functions' arguments.
 */
static bool window_reads_computed_key(const struct scope *scope) {
  struct row_reads reads = {scope, false};
  for (const struct node *node = scope->top; node != scope->group; node = node->inputs[0])
    for (int i = 0; i < node->function_count; i++)
      function_visit(&node->functions[i], note_computed_key, &reads);
  return reads.found;
}

/* Whether SQLite needs no sort for the node, since it has the group's keys. */
static bool keeps_order_of_groups(const struct node *node, const struct node *group) {
  bool same = node->key_count == group->key_count;
  for (int i = 0; same && i < node->key_count; i++)
    same = node->keys[i].expr == group->keys[i].expr &&
           node->keys[i].collation == group->keys[i].collation &&
           node->keys[i].nulls_last == group->keys[i].nulls_last;
  return same;
}

/* From 3.47, a result that is a whole key and no column has its value from the group's first row,
 * whichever row is picked. So no row need be picked if nothing else reads one. Otherwise one row
 * must serve for both. A sort computes its keys from the picked row. */
static enum shown_row row_of_computed_keys(const struct scope *scope, bool *picks) {
  const struct node *group = scope->group;
  if (scope->binder->catalog->dialect->version < 3047000)
    return SHOWS_FIRST_ROW;
  if (scope->select->windowed)
    return window_reads_computed_key(scope) ? SHOWS_EITHER_ROW : SHOWS_FIRST_ROW;
  struct row_reads reads = {scope, nesting_may_sort_arm(scope->environment.nesting)};
  int computed = 0;
  for (int i = 0; i < scope->results.count; i++) {
    const struct term *result = &scope->results.items[i].term;
    if (result->shape != SHAPE_COLUMN && is_key(group, result->expr))
      computed++;
    else
      expr_visit_leaves(result->expr, note_row_read, &reads);
  }
  if (!computed)
    return SHOWS_FIRST_ROW;
  for (const struct node *node = scope->top; node != group; node = node->inputs[0]) {
    for (int i = 0; i < node->condition_count; i++)
      expr_visit_leaves(node->conditions[i], note_row_read, &reads);
    for (int i = 0; i < node->key_count; i++)
      if (node->kind == NODE_SORT ? !keeps_order_of_groups(node, group)
                                  : !is_key(group, node->keys[i].expr))
        expr_visit_leaves(node->keys[i].expr, note_row_read, &reads);
  }
  for (int i = 0; i < group->key_count; i++) /* only one of two like keys is taken so */
    for (int k = 0; k < i; k++)
      reads.found |= group->keys[i].expr == group->keys[k].expr;
  *picks = reads.found || computed != group->key_count || computed != scope->computed_keys;
  return *picks ? SHOWS_EITHER_ROW : SHOWS_FIRST_ROW;
}

/* `above` is the node that reads the group, or NULL. */
static void require_a_row(struct scope *scope, struct node *above) {
  struct node *assertion = make_assertion(
      scope->planner, scope->group,
      "an aggregate has no rows, and beside it is a computed column of a nested SELECT, whose "
      "value then depends on SQLite's plan; put that column in an aggregate, such as max()");
  node_add_condition(
      scope->planner, assertion,
      scope_add_function(scope, scope->group, (struct function){.kind = FUNCTION_COUNT}));
  if (above)
    above->inputs[0] = assertion;
  else
    scope->top = assertion;
}

OUT_OF_LINE void bind_group_row(struct scope *scope) {
  struct node *group = scope->group, *above = NULL;
  for (int i = 0; i < scope->results.count; i++)
    find_bare_columns(scope, scope->results.items[i].term.expr);
  for (const struct node *node = scope->top; node != group; node = node->inputs[0]) {
    above = (struct node *)node;
    for (int i = 0; node->kind == NODE_FILTER && i < node->condition_count; i++)
      find_bare_columns(scope, node->conditions[i]);
    for (int i = 0; i < node->key_count; i++)
      find_bare_columns(scope, node->keys[i].expr);
    for (int i = 0; i < node->function_count; i++)
      function_visit(&node->functions[i], find_bare_columns, scope);
  }
  group->shows_bare_columns = group->bare_count;
  bool picks = scope->extreme_count && row_may_show(group);
  if (picks)
    group->shown_row = row_of_computed_keys(scope, &picks);
  if (picks)
    add_pickers(scope);
  bool unsure = false;
  for (int i = 0; !group->key_count && i < group->bare_count; i++)
    unsure |= node_list_has(scope->work, &scope->binder->unsure_over_no_rows, group->bare[i]->node);
  if (unsure)
    require_a_row(scope, above);
}
