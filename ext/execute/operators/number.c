/* Numbers the rows, at no cost until the numbers are read. */
#include "ext/execute/operators/operator.h"

bool operator_number(struct execution *execution, const struct node *node,
                     const struct relation *inputs, struct relation *out) {
  return relation_select(execution, inputs, NULL, inputs->count, true, out) &&
         relation_add_numbers(execution, out, node->id, 1);
}
