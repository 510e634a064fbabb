/* WHERE and HAVING. A range of rowids is found by binary search, and the rest by the kernels. */
#include "ext/execute/expression/constraint.h"
#include "ext/execute/expression/predicate.h"
#include "ext/execute/operators/operator.h"

bool operator_filter(struct execution *execution, const struct node *node,
                     const struct relation *inputs, struct relation *out) {
  const struct expr **rest =
      execution_allocate(execution, (size_t)node->condition_count, sizeof *rest);
  if (!rest)
    return false;
  int rest_count = 0;
  uint32_t first = 0, end = inputs->count;
  for (int i = 0; i < node->condition_count; i++)
    if (!constraint_narrow(execution, inputs, node->conditions[i], &first, &end))
      rest[rest_count++] = node->conditions[i];
  struct relation range;
  if (!relation_slice(execution, inputs, first, end - first, &range) ||
      !predicate_select(execution, &range, rest, rest_count, out))
    return false;
  relation_release(execution, &range);
  return true;
}
