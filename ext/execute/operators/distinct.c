/* DISTINCT: the groups' first rows, put back in the order that they came. */
#include "ext/execute/aggregate/group_ties.h"
#include "ext/execute/expression/key_exprs.h"
#include "ext/execute/expression/predicate.h"
#include "ext/execute/operators/operator.h"

static bool keep_first_rows(struct execution *execution, const struct node *node,
                            const struct keys *keys, struct relation *out) {
  const struct relation *input = keys->relation;
  struct groups groups;
  if (!keys_group(execution, keys, NULL, input->count, &groups) ||
      !ties_check_keys(execution, node, keys, groups.count))
    return false;
  if (keys->count == 0)
    return relation_slice(execution, input, 0, MINIMUM(input->count, 1), out);
  const uint32_t *rows = groups.first_items;
  return rows_sort(execution, &rows, groups.count) &&
         relation_select(execution, input, rows, groups.count, true, out);
}

bool operator_distinct(struct execution *execution, const struct node *node,
                       const struct relation *inputs, struct relation *out) {
  struct keys keys;
  struct relation passed = {0};
  uint32_t *items, count;
  bool filters = false;
  keys_begin(&keys, inputs);
  if (!keys_add(execution, &keys, node->keys, node->key_count) ||
      (node->applies_watches && !ties_may_differ(execution, node, &keys, &filters)) ||
      (filters &&
       !(predicate_find_rows(execution, inputs, node->watches, node->watch_count, &items, &count) &&
         relation_select(execution, inputs, items, count, true, &passed) &&
         keys_take(execution, &keys, items, &passed))) ||
      !keep_first_rows(execution, node, &keys, out))
    return false;
  relation_release(execution, &passed);
  return true;
}
