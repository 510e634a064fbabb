#include "ext/execute/aggregate/aggregate.h"

#include "ext/engine/reduction.h"
#include "ext/execute/aggregate/concat.h"
#include "ext/execute/aggregate/extreme.h"
#include "ext/execute/aggregate/group_ties.h"
#include "ext/execute/aggregate/percentile.h"
#include "ext/execute/aggregate/running_total.h"

static bool integers_may_overflow(const struct summary *summary, uint32_t count) {
  __int128 least = (int64_t)(summary->low[TAG_INTEGER] ^ SIGN_BIT);
  __int128 most = (int64_t)(summary->high[TAG_INTEGER] ^ SIGN_BIT);
  return least * count < INT64_MIN || most * count > INT64_MAX;
}

static unsigned sum_tags(enum sum_function function, const struct summary *summary,
                         uint32_t count) {
  if (function == SUM_COUNT)
    return HAS_INTEGER;
  if (function != SUM_SUM)
    return HAS_REAL | HAS_NULL;
  bool overflows = summary->tags & HAS_INTEGER && integers_may_overflow(summary, count);
  return (summary->tags & HAS_NUMBER) | HAS_NULL | (overflows ? HAS_ERROR : 0);
}

static bool sum_exactly(struct execution *execution, const struct aggregation *over,
                        const struct sum_request *request, struct output out) {
  uint32_t count = over->rows->count;
  if (over->groups)
    return execution->kernels->group_sum(&execution->job, over->groups, request, count, out);
  if (over->frames)
    return frames_sum(&execution->job, over->frames, request, out);
  return execution->kernels->running_sum(&execution->job, over->partitions, request,
                                         over->preceding, count, out);
}

/* The argument is summarized, or zeroed for count(*). */
static bool sum_array(struct execution *execution, enum sum_function function,
                      const struct aggregation *over, struct array *argument,
                      struct array *result) {
  struct vector vector;
  struct sum_request request = {function,
                                function != SUM_COUNT || argument->tags & HAS_NULL ? &vector : NULL,
                                &argument->summary};
  unsigned tags = sum_tags(function, &argument->summary, over->rows->count);
  struct output out;
  return (!request.values || array_vector(execution, argument, &vector)) &&
         array_allocate(execution, aggregation_results(over), tags, true, result, &out) &&
         sum_exactly(execution, over, &request, out);
}

static bool sum(struct execution *execution, const struct function *function,
                const struct aggregation *over, struct array *result) {
  enum sum_function kind = function_as_sum(function->kind);
  struct array argument = {0}, totals;
  if (function->argument &&
      !(evaluate_expr(execution, over->rows, function->argument,
                      kind == SUM_COUNT ? TRANSFORM_NONE : TRANSFORM_ADDEND, &argument) &&
        array_summarize(execution, &argument, 0)))
    return false;
  bool rounds = running_total_rounds_integers(function, &argument);
  return (!rounds || sum_array(execution, SUM_TOTAL, over, &argument, &totals)) &&
         running_total_keep_type(execution, function, over, &argument) &&
         sum_array(execution, kind, over, &argument, result) &&
         (!rounds || running_total_keep_digits(execution, &totals, result)) &&
         running_total_keep_infinities(execution, function, over, &argument, result);
}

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
    return sum(execution, function, over, result);
  }
}
