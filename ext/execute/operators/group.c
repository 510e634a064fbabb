/* GROUP BY, and aggregates over all the rows. */
#include "ext/execute/aggregate/average.h"
#include "ext/execute/aggregate/factored_sum.h"
#include "ext/execute/aggregate/group_keys.h"
#include "ext/execute/aggregate/group_row.h"
#include "ext/execute/aggregate/group_ties.h"
#include "ext/execute/operators/operator.h"

/* The one group of no rows has NULL in every column. */
static bool select_no_row(struct execution *execution, const struct relation *input,
                          struct relation *out) {
  const uint32_t none = ROW_NONE;
  const uint32_t *rows = execution_upload(execution, &none, sizeof none);
  return rows &&
         relation_join(execution, input, &(struct relation){.count = 1, .in_order_of = NO_NODE},
                       &(struct row_pairs){1, .left = rows, .left_gaps = true}, out);
}

/* A row of the input for each group, with room for the results. NULL on failure. */
static struct column_set *select_rows(struct execution *execution, const struct node *node,
                                      const struct aggregation *over, const struct group_rows *rows,
                                      struct relation *out) {
  bool empty = node->shows_bare_columns && over->groups->count > over->rows->count;
  if ((node_checks(node, CHECK_ORDER) &&
       !ties_check_bare_columns(execution, node, over, rows->items)) ||
      !(empty
            ? select_no_row(execution, over->rows, out)
            : relation_select(execution, over->rows, rows->items, over->groups->count, false, out)))
    return NULL;
  struct column_set *results = relation_add_columns(execution, out, node->id, node->column_count);
  if (results && rows->computed)
    column_set_put(execution, results, rows->computed->position, &rows->result);
  return results;
}

/* Either the averages or all the rest, which come first since an average may be made of them. */
static bool compute_functions(struct execution *execution, const struct node *node,
                              const struct aggregation *over, const struct function *computed,
                              bool averages, const struct relation *groups,
                              struct column_set *results) {
  size_t floor = execution->job.block_count;
  struct sum_factors factors = {0};
  for (int i = 0; i < node->function_count; i++) {
    const struct function *function = &node->functions[i];
    struct array result;
    bool done;
    if ((function->kind == FUNCTION_AVG) != averages || function == computed ||
        !column_is_used(execution, node, function->position))
      continue;
    if (!factored_sum(execution, function, over, &factors, &result, &done) ||
        (!done &&
         !average_from_sum(execution, node, function, over->rows, groups, &result, &done)) ||
        (!done && !aggregate_rows(execution, function, over, &result)))
      return false;
    column_set_put(execution, results, function->position, &result);
    execution_collect(execution, floor);
  }
  sum_factors_release(execution, &factors);
  return true;
}

static bool sort_groups(struct execution *execution, const struct node *node,
                        struct relation *groups) {
  struct relation unsorted = *groups;
  uint32_t *order = order_rows(execution, groups, node->keys, node->key_count, 0, groups->count);
  if (!order || !relation_select(execution, &unsorted, order, unsorted.count, false, groups))
    return false;
  relation_release(execution, &unsorted);
  return true;
}

static bool make_groups(struct execution *execution, const struct node *node,
                        const struct relation *inputs, struct relation *out) {
  struct keys keys;
  struct groups groups;
  struct aggregation over = {inputs, &groups, &keys,
                             .out_of_order = node_checks(node, CHECK_VALUES)};
  struct group_rows rows;
  struct column_set *results;
  bool in_order;
  if (node->needs_a_row && inputs->count == 0)
    return relation_slice(execution, inputs, 0, 0, out);
  bool ok = group_keys_begin(execution, node, inputs, &keys, &in_order) &&
            keys_group(execution, &keys, NULL, inputs->count, &groups) &&
            ties_check_keys(execution, node, &keys, groups.count) &&
            group_rows_choose(execution, node, &over, &rows) &&
            (results = select_rows(execution, node, &over, &rows, out)) &&
            compute_functions(execution, node, &over, rows.computed, false, out, results) &&
            compute_functions(execution, node, &over, rows.computed, true, out, results) &&
            (in_order || sort_groups(execution, node, out));
  out->in_order_of = node->id;
  return ok;
}

bool operator_group(struct execution *execution, const struct node *node,
                    const struct relation *inputs, struct relation *out) {
  if (make_groups(execution, node, inputs, out))
    return true;
  if (!node->fallback_count || execution->status->code != STATUS_ERROR)
    return false;
  *execution->status = (struct status){0};
  struct node unchecked = *node;
  struct relation sorted;
  unchecked.checks = 0;
  uint32_t *order =
      order_rows(execution, inputs, node->fallback_keys, node->fallback_count, 0, inputs->count);
  if (!order || !relation_select(execution, inputs, order, inputs->count, false, &sorted) ||
      !make_groups(execution, &unchecked, &sorted, out))
    return false;
  relation_release(execution, &sorted);
  return true;
}
