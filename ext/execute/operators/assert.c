/* Refuses a query whose rows would make its answer depend on how SQLite plans it. */
#include "ext/execute/expression/predicate.h"
#include "ext/execute/operators/operator.h"

bool operator_assert(struct execution *execution, const struct node *node,
                     const struct relation *inputs, struct relation *out) {
  uint32_t *items, kept;
  return predicate_find_rows(execution, inputs, node->conditions, node->condition_count, &items,
                             &kept) &&
         (kept == inputs->count ||
          status_fail(execution->status, STATUS_ERROR, "%s", node->refusal)) &&
         relation_select(execution, inputs, NULL, inputs->count, true, out);
}
