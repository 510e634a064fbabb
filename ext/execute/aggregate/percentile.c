#include "ext/execute/aggregate/percentile.h"

#include <math.h>

#include "ext/execute/aggregate/sum.h"
#include "ext/execute/relation/row_error.h"
#include "kernels/common/percentile.h"

static bool read_percent(struct execution *execution, const struct expr *expr, double *percent) {
  struct value value;
  return constant_as_number(execution, expr, &value) &&
         percent_from_value(value, percent, execution->status);
}

static bool has_infinity(const struct summary *summary) {
  return summary->tags & HAS_REAL && (isinf(real_from_ordinal(summary->low[TAG_REAL])) ||
                                      isinf(real_from_ordinal(summary->high[TAG_REAL])));
}

static bool check_finite_numbers(struct execution *execution, struct array *values) {
  if (!array_summarize(execution, values,
                       HAS_CODE | (has_infinity(&values->summary) ? HAS_REAL : 0)))
    return false;
  bool strings = values->tags & HAS_CODE;
  return (!strings && !has_infinity(&values->summary)) ||
         percentile_refuse(strings, execution->status);
}

static bool count_numbers(struct execution *execution, const struct function *function,
                          const struct keys *keys, const struct array *values, uint32_t *numbers) {
  *numbers = keys->relation->count;
  if (!(values->tags & HAS_NULL))
    return true;
  struct function count = {.kind = FUNCTION_COUNT, .argument = function->argument};
  struct groups all = {.form = GROUPS_SINGLE, .count = 1};
  struct array result;
  struct vector host;
  if (!sum_of_rows(execution, &count, &(struct aggregation){keys->relation, .groups = &all},
                   &result) ||
      !array_to_host(execution, &result, &host))
    return false;
  *numbers = (uint32_t)host.bits[0];
  return true;
}

/* Of all rows: a selection of the two values around it, with no sort. */
static bool single_percentile(struct execution *execution, const struct function *function,
                              const struct keys *keys, double percent, struct array *result) {
  struct array values = keys->items[0].array;
  struct value value = value_null();
  uint32_t numbers;
  if (!count_numbers(execution, function, keys, &values, &numbers))
    return false;
  if (numbers) {
    struct percentile_places places = percentile_locate(percent, numbers);
    uint32_t wanted = (uint32_t)(places.upper - places.lower) + 1;
    uint32_t *items = keys_order(execution, keys,
                                 keys->relation->count - numbers + (uint32_t)places.lower, wanted);
    struct vector host;
    if (!items || !array_take(execution, &values, items, wanted) ||
        !array_to_host(execution, &values, &host))
      return false;
    value = percentile_interpolate(value_as_real(vector_at(&host, 0)),
                                   value_as_real(vector_at(&host, wanted - 1)), places.fraction);
  }
  struct output out;
  return array_allocate(execution, 1, 1U << value.tag, false, result, &out) &&
         execution->kernels->upload(&execution->job, out.bits, &value.bits, sizeof value.bits);
}

bool percentile_of_groups(struct execution *execution, const struct function *function,
                          const struct keys *keys, struct array *result) {
  double percent = 0;
  struct keys with_value = *keys;
  if ((keys->relation->count && !read_percent(execution, function->other, &percent)) ||
      !keys_add_argument(execution, &with_value, function))
    return false;
  struct array *values = &with_value.items[with_value.count - 1].array;
  if (!check_finite_numbers(execution, values))
    return false;
  if (keys->count == 0)
    return single_percentile(execution, function, &with_value, percent, result);

  uint32_t *order = keys_order(execution, &with_value, 0, keys->relation->count);
  struct segments groups;
  struct vector sorted;
  struct output out;
  return order && keys_split(execution, keys, order, &groups) &&
         array_take(execution, values, order, keys->relation->count) &&
         array_vector(execution, values, &sorted) &&
         array_allocate(execution, groups.count, HAS_REAL | HAS_NULL, true, result, &out) &&
         execution->kernels->percentile(&execution->job, &sorted, &groups, percent, out);
}

bool percentile_of_frames(struct execution *execution, const struct function *function,
                          const struct relation *rows, const struct frames *frames,
                          struct array *result) {
  double percent = 0;
  struct keys by_value;
  keys_begin(&by_value, rows);
  struct array *values = &by_value.items[0].array;
  struct vector vector;
  struct output out;
  uint32_t *order;
  return (!rows->count || read_percent(execution, function->other, &percent)) &&
         keys_add_argument(execution, &by_value, function) &&
         check_finite_numbers(execution, values) &&
         (order = keys_order(execution, &by_value, 0, rows->count)) &&
         array_vector(execution, values, &vector) &&
         array_allocate(execution, rows->count, HAS_REAL | HAS_NULL, true, result, &out) &&
         frames_percentile(&execution->job, frames, &vector, order, percent, out);
}
