/* Lists a plan's nodes and varying constants in an order in which they can be computed. */
#include "ext/plan/planner.h"

struct indexer {
  struct plan *plan;
  struct workspace *work;
  bool *listed; /* by an expression's id */
  size_t size;
  int depth;
  /* The varying constants of the node being indexed, which wait until its expressions have been
   * walked: a subquery's tree must not be entered from deep inside one. */
  int found_count;
  const struct expr **found;
};

static void index_node(struct indexer *indexer, const struct node *node);

static void note_variable(void *context, const struct expr *expr) {
  struct indexer *indexer = context;
  APPEND(indexer->work, indexer->found, indexer->found_count, expr);
}

static void note_leaf(void *context, const struct expr *leaf) {
  if (!leaf->constant || !leaf->varies)
    return;
  expr_visit_inputs(leaf, note_variable, context);
  note_variable(context, leaf);
}

static void list_variables(struct indexer *indexer) {
  struct plan *plan = indexer->plan;
  const struct expr **found = indexer->found;
  int count = indexer->found_count;
  indexer->found_count = 0;
  for (int i = 0; i < count; i++) {
    if (indexer->listed[found[i]->id])
      continue;
    indexer->listed[found[i]->id] = true;
    for (int k = 0; found[i]->kind == EXPR_SUBQUERY && k < plan->subquery_count; k++)
      if (plan->subqueries[k]->id == found[i]->node)
        index_node(indexer, plan->subqueries[k]);
    APPEND(indexer->work, plan->variables, plan->variable_count, found[i]);
  }
}

static size_t size_of(const struct expr *expr) {
  return expr ? (size_t)expr->size : 0;
}

/* A function's arguments count where it is read. */
OUT_OF_LINE static void add_size(struct indexer *indexer, const struct node *node) {
  indexer->size += size_of(node->limit) + size_of(node->offset);
  for (int i = 0; i < node->condition_count; i++)
    indexer->size += size_of(node->conditions[i]);
  for (int i = 0; i < node->key_count; i++)
    indexer->size += size_of(node->keys[i].expr);
  for (int i = 0; i < node->function_count; i++)
    for (int k = 0; k < node->functions[i].order_count; k++)
      indexer->size += size_of(node->functions[i].order[k].expr);
  for (int i = 0; i < node_output_count(node); i++)
    indexer->size += size_of(node->outputs[i]);
  workspace_limit(indexer->work, indexer->size, LIMIT_PLAN_SIZE,
                  "terms once its names are substituted");
}

static void index_node(struct indexer *indexer, const struct node *node) {
  struct plan *plan = indexer->plan;
  if (plan->by_id[node->id])
    return;
  plan->by_id[node->id] = node;
  /* Neither the scan at the bottom nor the numbering on top is a step. */
  workspace_limit(indexer->work, MAXIMUM(indexer->depth, 1) - 1, LIMIT_HEIGHT,
                  "steps, one after another");
  indexer->depth++;
  for (int i = 0; i < node->input_count; i++)
    index_node(indexer, node->inputs[i]);
  add_size(indexer, node);
  node_visit_leaves(node, NULL, note_leaf, indexer);
  list_variables(indexer);
  indexer->depth--;
  plan->nodes[plan->node_count++] = node;
}

void plan_index(struct plan *plan) {
  struct planner *planner = plan->planner;
  struct workspace *work = planner->work;
  struct indexer indexer = {plan, work,
                            .listed = workspace_allocate(work, planner->expr_count, sizeof(bool))};
  plan->id_count = planner->id_count;
  plan->expr_count = planner->expr_count;
  plan->node_count = plan->variable_count = 0;
  plan->by_id = workspace_allocate(work, plan->id_count, sizeof *plan->by_id);
  plan->nodes = workspace_allocate(work, plan->id_count, sizeof *plan->nodes);
  for (int i = 0; i < plan->column_count; i++)
    indexer.size += size_of(plan->columns[i].expr);
  add_size(&indexer, &(struct node){0});
  for (int i = 0; i < plan->column_count; i++)
    expr_visit_leaves(plan->columns[i].expr, note_leaf, &indexer);
  list_variables(&indexer);
  index_node(&indexer, plan->root);
}
