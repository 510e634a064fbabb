/* ORDER BY. With a limit, the kernels select just those rows. */
#include "ext/execute/aggregate/group_ties.h"
#include "ext/execute/expression/keys.h"
#include "ext/execute/expression/twins.h"
#include "ext/execute/operators/operator.h"
#include "ext/execute/operators/row_limit.h"

static bool select_page(struct execution *execution, const struct node *node,
                        const struct relation *input, uint32_t first, uint32_t wanted,
                        struct relation *out) {
  bool cuts = wanted && wanted < input->count;
  if (cuts && ties_are_checked(execution, node, CHECK_ORDER))
    return ties_cut_page(execution, node, input, first, wanted, out);
  struct keys keys;
  bool twins = false;
  keys_begin(&keys, input);
  if (!keys_add(execution, &keys, node->keys,
                keys_that_matter(execution, input, node->keys, node->key_count)) ||
      (cuts && ties_are_checked(execution, node, CHECK_VALUES) &&
       !keys_find_twins(execution, &keys, &twins)))
    return false;
  if (twins)
    return ties_cut_page(execution, node, input, first, wanted, out);
  uint32_t *order = keys_order(execution, &keys, first, wanted);
  return order && relation_select(execution, input, order, wanted, false, out);
}

bool operator_sort(struct execution *execution, const struct node *node,
                   const struct relation *inputs, struct relation *out) {
  uint32_t first, wanted;
  return row_limit_read(execution, node, inputs->count, &first, &wanted) &&
         select_page(execution, node, inputs, first, wanted, out);
}
