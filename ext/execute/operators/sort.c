/* ORDER BY. With a limit, the kernels select just those rows. */
#include "ext/execute/keys.h"
#include "ext/execute/operator.h"
#include "ext/execute/row_limit.h"
#include "ext/execute/ties.h"

bool operator_sort(struct execution *execution, const struct node *node,
                   const struct relation *inputs, struct relation *out) {
  uint32_t first, wanted, *order;
  if (!row_limit_read(execution, node, inputs->count, &first, &wanted))
    return false;
  if (ties_are_checked(execution, node, CHECK_ORDER) && wanted && wanted < inputs->count)
    return ties_cut_page(execution, node, inputs, first, wanted, out);
  return (order = order_rows(execution, inputs, node->keys, node->key_count, first, wanted)) &&
         relation_select(execution, inputs, order, wanted, false, out);
}
