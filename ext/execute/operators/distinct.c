/* DISTINCT: the groups' first rows, put back in the order that they came. */
#include "ext/execute/keys.h"
#include "ext/execute/operator.h"
#include "ext/execute/ties.h"

bool operator_distinct(struct execution *execution, const struct node *node,
                       const struct relation *inputs, struct relation *out) {
  struct keys keys;
  struct groups groups;
  keys_begin(&keys, inputs);
  if (!keys_add(execution, &keys, node->keys, node->key_count) ||
      !keys_group(execution, &keys, NULL, inputs->count, &groups) ||
      !ties_check_key_types(execution, node, &keys, &groups))
    return false;
  if (keys.count == 0)
    return relation_slice(execution, inputs, 0, MINIMUM(inputs->count, 1), out);
  const uint32_t *rows = groups.first_items;
  return rows_sort(execution, &rows, groups.count) &&
         relation_select(execution, inputs, rows, groups.count, true, out);
}
