/* Moves x IN (SELECT ...) below an inner join, to the input that has x. Such a list is usually
 * short, so it is a filter like any other. A correlated test stays above, where there are fewer
 * rows. */
#include "ext/optimize/optimize.h"
#include "ext/optimize/outer_columns.h"

static bool has_members(struct workspace *work, const struct node *input, const struct node *semi) {
  for (int i = 0; i < semi->member_count; i++)
    if (!node_provides_all(work, input, semi->conditions[i]->operands[0]))
      return false;
  return true;
}

static const struct node *push(struct plan *plan, struct node *semi, void *context) {
  (void)context;
  if (semi->kind != NODE_JOIN || semi->join != JOIN_SEMI || semi->member_count == 0 ||
      semi->condition_count > semi->member_count || semi->inputs[0]->kind != NODE_JOIN ||
      semi->inputs[0]->join != JOIN_INNER)
    return semi;
  struct outer_columns outer = outer_columns_find(plan->planner, semi->inputs[1]);
  for (int i = 0; i < semi->member_count; i++)
    if (outer_columns_add(&outer, semi->conditions[i]->operands[1]) ||
        semi->conditions[i]->may_fail)
      return semi;
  struct node *inner = copy_node(plan->planner, semi->inputs[0]);
  for (int i = 0; outer.count == 0 && i < inner->input_count; i++)
    if (has_members(plan->planner->work, inner->inputs[i], semi)) {
      semi->inputs[0] = inner->inputs[i];
      inner->inputs[i] = semi;
      return inner;
    }
  return semi;
}

void push_semi_joins(struct plan *plan) {
  rewrite_nodes(plan, push, NULL);
}
