/* Drops the computed columns that nothing reads, the join of a subquery whose result nothing reads,
 * an assertion of nothing, and a numbering that nothing reads. A window that is left with no
 * function stays, because it orders the rows. */
#include "ext/optimize/optimize.h"
#include "ext/plan/usage.h"

static const struct node *prune(struct plan *plan, struct node *node, void *context) {
  const struct usage *usage = context;
  const uint8_t *used = usage->of_node[node->id];
  if (usage_skips_join(usage, node) || (node->kind == NODE_ASSERT && !node->condition_count) ||
      (node->kind == NODE_NUMBER && node->id != plan->root->id && !used[0]))
    return node->inputs[0];
  for (int i = 0; i < node_output_count(node); i++)
    node->outputs[i] = used[i % node->column_count] ? node->outputs[i] : NULL;
  int kept = 0;
  for (int i = 0; i < node->function_count; i++)
    if (used[node->functions[i].position] || node->functions[i].picks_row)
      node->functions[kept++] = node->functions[i];
  node->function_count = kept;
  return node;
}

void prune_columns(struct plan *plan) {
  struct workspace *work = plan->planner->work;
  struct usage usage;
  if (!usage_begin(&usage, work->arena, plan, plan->root, work->status))
    longjmp(work->escape, 1);
  for (int i = 0; i < plan->column_count; i++)
    usage_add_output(&usage, plan->columns[i].expr);
  usage_add_nodes(&usage, plan, plan->root);
  rewrite_nodes(plan, prune, &usage);
}
