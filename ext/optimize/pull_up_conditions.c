/* Makes EXISTS or IN an ordinary join if its subquery reads the outer row only in WHERE or HAVING:
 * those terms become the join's conditions. */
#include "ext/optimize/optimize.h"
#include "ext/optimize/outer_columns.h"

static const struct node *pull_up(struct plan *plan, struct node *join, void *context) {
  (void)context;
  if (join->kind != NODE_JOIN || join->join != JOIN_MARK || join->inputs[1]->kind != NODE_FILTER)
    return join;
  const struct node *filter = join->inputs[1];
  struct outer_columns outer = outer_columns_find(plan->planner, filter->inputs[0]);
  for (int i = 0; i < join->member_count; i++)
    outer_columns_add(&outer, join->conditions[i]->operands[1]);
  if (outer.count)
    return join;
  struct node *kept = copy_node(plan->planner, filter);
  kept->condition_count = 0;
  for (int i = 0; i < filter->condition_count; i++)
    node_add_condition(plan->planner,
                       outer_columns_add(&outer, filter->conditions[i]) ? join : kept,
                       filter->conditions[i]);
  join->inputs[1] = kept->condition_count ? kept : filter->inputs[0];
  return join;
}

void pull_up_conditions(struct plan *plan) {
  rewrite_nodes(plan, pull_up, NULL);
}
