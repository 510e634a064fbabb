#include "ext/execute/aggregate/aggregate.h"

#include "ext/execute/aggregate/concat.h"
#include "ext/execute/aggregate/extreme.h"
#include "ext/execute/aggregate/group_ties.h"
#include "ext/execute/aggregate/percentile.h"
#include "ext/execute/aggregate/running_total.h"
#include "ext/execute/aggregate/sum.h"

/* Text may spell any number. */
static bool order_may_show(const struct function *function, const struct array *values) {
  return function->kind == FUNCTION_CONCAT ||
         (function->has_running_total &&
          (values->tags & HAS_CODE || running_total_may_overflow(values)));
}

/* Keeps the first row with each value in each group, and aggregates those. Every group keeps one.
 */
static bool over_distinct_values(struct execution *execution, const struct function *function,
                                 const struct aggregation *over, struct array *result) {
  const struct keys *keys = over->keys;
  struct keys kept = *keys;
  struct groups groups;
  if (!keys_add_argument(execution, &kept, function) ||
      !keys_group(execution, &kept, NULL, keys->relation->count, &groups))
    return false;
  const struct array *values = &kept.items[kept.count - 1].array;
  struct function plain = *function;
  plain.distinct = false;
  if (plain.kind == FUNCTION_COUNT && !(values->tags & HAS_NULL))
    plain.argument = NULL;
  const uint32_t *items = groups.first_items;
  struct relation rows;
  if (order_may_show(function, values) && !rows_sort(execution, &items, groups.count))
    return false;
  kept = *keys;
  struct aggregation firsts = {&rows, &groups, &kept, .out_of_order = over->out_of_order};
  if (!relation_select(execution, keys->relation, items, groups.count, false, &rows) ||
      !keys_take(execution, &kept, items, &rows) ||
      !keys_group(execution, &kept, NULL, rows.count, &groups) ||
      !aggregate_rows(execution, &plain, &firsts, result))
    return false;
  relation_release(execution, &rows);
  return true;
}

bool aggregate_rows(struct execution *execution, const struct function *function,
                    const struct aggregation *over, struct array *result) {
  bool shows_twins =
      function->kind == FUNCTION_CONCAT || (function->kind == FUNCTION_SUM && function->distinct);
  if (shows_twins && over->out_of_order && over->groups &&
      !ties_check_argument(execution, function, over))
    return false;
  if (function->distinct)
    return over_distinct_values(execution, function, over, result);
  switch (function->kind) {
  case FUNCTION_MIN:
  case FUNCTION_MAX:
    return extreme_of_rows(execution, function, over, result);
  case FUNCTION_PERCENTILE:
    return over->frames
               ? percentile_of_frames(execution, function, over->rows, over->frames, result)
               : percentile_of_groups(execution, function, over->keys, result);
  case FUNCTION_CONCAT:
    return over->frames ? concat_of_frames(execution, function, over->rows, over->frames, result)
                        : concat_of_groups(execution, function, over->keys, result);
  default:
    return sum_of_rows(execution, function, over, result);
  }
}
