#include "ext/optimize/outer_columns.h"

int outer_columns_index(const struct outer_columns *columns, const struct expr *column) {
  workspace_spend(columns->work, columns->count);
  for (int i = 0; i < columns->count; i++)
    if (columns->items[i] == column)
      return i;
  return -1;
}

struct search {
  struct outer_columns *columns;
  bool found;
};

static void note(void *context, const struct expr *leaf) {
  struct search *search = context;
  struct outer_columns *columns = search->columns;
  workspace_spend(columns->work, 1);
  if (leaf->kind != EXPR_COLUMN || columns->inside[leaf->node])
    return;
  search->found = true;
  if (outer_columns_index(columns, leaf) < 0)
    APPEND(columns->work, columns->items, columns->count, leaf);
}

bool outer_columns_add(struct outer_columns *columns, const struct expr *expr) {
  struct search search = {columns, false};
  expr_visit_leaves(expr, note, &search);
  return search.found;
}

/* Inputs are walked in order, so a column's node has been met before any that reads it. A shared
 * input reads nothing outside itself. */
static void walk(struct search *search, const struct node *node) {
  for (int i = 0; !node->shares_input && i < node->input_count; i++)
    walk(search, node->inputs[i]);
  if (!node->shares_input)
    node_visit_leaves(node, NULL, note, search);
  search->columns->inside[node->id] = true;
}

struct outer_columns outer_columns_find(struct planner *planner, const struct node *tree) {
  struct outer_columns columns = {
      planner->work, .inside = workspace_allocate(planner->work, planner->id_count, sizeof(bool))};
  workspace_spend(planner->work, planner->id_count);
  walk(&(struct search){&columns, false}, tree);
  return columns;
}
