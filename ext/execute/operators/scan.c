/* A table's rows. Its columns were loaded before the execution began. */
#include "ext/execute/operators/operator.h"

bool operator_scan(struct execution *execution, const struct node *node,
                   const struct relation *inputs, struct relation *out) {
  (void)inputs;
  uint32_t rows = execution->query->snapshots[node->table]->rows;
  return relation_of_scan(execution, node, execution->skipping ? 0 : rows, out);
}
