/* Refuses a run in which an order that is not known would show. */
#include "ext/execute/aggregate/group_ties.h"
#include "ext/execute/operators/operator.h"

bool operator_ties(struct execution *execution, const struct node *node,
                   const struct relation *inputs, struct relation *out) {
  return ties_check_rows(execution, node, inputs) &&
         relation_select(execution, inputs, NULL, inputs->count, true, out);
}
