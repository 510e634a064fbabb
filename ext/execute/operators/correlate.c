/* The two ends of a correlated subquery's domain. A row's number is that of the first row whose
 * keys are identical to its own, and the domain is those first rows. */
#include <stdlib.h>

#include "ext/execute/expression/key_exprs.h"
#include "ext/execute/operators/operator.h"

/* 1 and 1.0 are equal keys, but a subquery can tell them apart. */
static bool find_firsts(struct execution *execution, const struct node *node,
                        const struct relation *input, uint32_t **firsts) {
  struct keys keys;
  struct key_layout layout;
  struct join_pairs pairs;
  keys_begin(&keys, input);
  keys.exact = true;
  if (!keys_add(execution, &keys, node->keys, node->key_count) ||
      !keys_layout(execution, &keys, NULL, input->count, &layout))
    return false;
  struct join_request request = {MATCH_FIRST, input->count, input->count, &layout,
                                 .right = &layout};
  if (!execution->kernels->join(&execution->job, &request, &pairs))
    return false;
  *firsts = pairs.right;
  return true;
}

static bool find_own_firsts(struct execution *execution, const struct array *numbers,
                            uint32_t **items, uint32_t *kept) {
  struct subprogram *parts = subprogram_allocate(execution, 2);
  if (!parts)
    return false;
  subprogram_input(parts, numbers);
  subprogram_row_numbers(parts + 1, NULL, numbers->count);
  bool ok = subprogram_apply(execution, OP_EQUAL, (struct subprogram *[]){parts, parts + 1}, 2) &&
            subprogram_filter(execution, parts, items, kept);
  free(parts);
  return ok;
}

static bool keep_domain(struct execution *execution, const struct node *node,
                        const struct relation *numbered, const struct array *numbers) {
  struct relation rows, *domain = &execution->kept[node->id];
  uint32_t *items, count;
  if (!find_own_firsts(execution, numbers, &items, &count) ||
      !relation_select(execution, numbered, items, count, true, &rows))
    return false;
  *domain = (struct relation){count, .in_order_of = NO_NODE};
  struct column_set *set = relation_add_columns(execution, domain, node->id, 1 + node->key_count);
  for (int i = 0; set && i <= node->key_count; i++) {
    struct array column;
    if (i == 0 ? !relation_column(execution, &rows, node->id, 0, &column)
               : !evaluate_expr(execution, &rows, node->keys[i - 1].expr, TRANSFORM_NONE, &column))
      return false;
    column_set_put(execution, set, i, &column);
  }
  relation_release(execution, &rows);
  return set;
}

bool operator_correlate(struct execution *execution, const struct node *node,
                        const struct relation *inputs, struct relation *out) {
  uint32_t *firsts;
  struct array numbers;
  struct column_set *set;
  if (!find_firsts(execution, node, inputs, &firsts) ||
      !array_of_row_numbers(execution, firsts, false, inputs->count, 0, &numbers) ||
      !relation_select(execution, inputs, NULL, inputs->count, true, out) ||
      !(set = relation_add_columns(execution, out, node->id, 1)))
    return false;
  array_bound_integers(&numbers, 0, inputs->count);
  column_set_put(execution, set, 0, &numbers);
  return keep_domain(execution, node, out, &numbers);
}

bool operator_domain(struct execution *execution, const struct node *node,
                     const struct relation *inputs, struct relation *out) {
  (void)inputs;
  const struct relation *domain = &execution->kept[node->correlation];
  if (!relation_select(execution, domain, NULL, execution->skipping ? 0 : domain->count, true, out))
    return false;
  out->parts->node = node->id;
  return true;
}
