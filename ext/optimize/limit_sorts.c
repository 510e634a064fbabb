/* Moves a LIMIT into the sort below it, which then selects just those rows. */
#include "ext/optimize/optimize.h"

static const struct node *merge(struct plan *plan, struct node *node, void *context) {
  (void)context;
  if (node->kind != NODE_LIMIT || node->inputs[0]->kind != NODE_SORT || node->inputs[0]->limit ||
      node_checks(node, CHECK_AS_UNSORTED))
    return node;
  struct node *sort = copy_node(plan->planner, node->inputs[0]);
  sort->limit = node->limit;
  sort->offset = node->offset;
  sort->checks = node->checks;
  return sort;
}

void limit_sorts(struct plan *plan) {
  rewrite_nodes(plan, merge, NULL);
}
