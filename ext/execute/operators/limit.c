/* LIMIT and OFFSET with no sort just below. */
#include "ext/execute/operators/operator.h"
#include "ext/execute/operators/row_limit.h"
#include "ext/execute/relation/ties.h"

bool operator_limit(struct execution *execution, const struct node *node,
                    const struct relation *inputs, struct relation *out) {
  uint32_t first, wanted;
  return row_limit_read(execution, node, inputs->count, &first, &wanted) &&
         (!node_checks(node, CHECK_ORDER) || !wanted || wanted == inputs->count ||
          ties_decide(execution, "which rows LIMIT keeps")) &&
         relation_slice(execution, inputs, first, wanted, out);
}
