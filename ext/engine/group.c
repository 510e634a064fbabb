/* GROUP BY and DISTINCT. */
#include <math.h>

#include "ext/engine/fragment.h"
#include "kernels/common/percentile.h"

/* Groups the listed items, or all rows with NULL. No keys give one group. */
static bool group_by(struct run *run, const struct keys *keys, const uint32_t *items,
                     uint32_t count, struct groups *groups) {
  struct key_layout layout;
  *groups = (struct groups){.form = GROUPS_SINGLE, .count = 1};
  return keys->count == 0 || (keys_layout(run, keys, items, count, &layout) &&
                              run->kernels->group(&run->job, &layout, count, groups));
}

static bool add_argument(struct run *run, const struct function *function, struct keys *keys) {
  struct sort_key argument = {.expr = function->argument, .collation = function->collation};
  return keys_add(run, keys, &argument, 1);
}

/* Keeps one row for each value in each group, and counts those. */
static bool count_distinct(struct run *run, const struct function *function,
                           const struct keys *keys, struct series *result) {
  struct keys with_value = *keys;
  struct groups pairs, groups;
  if (!add_argument(run, function, &with_value) ||
      !group_by(run, &with_value, NULL, run_count(run), &pairs))
    return false;
  struct series values = with_value.items[with_value.count - 1].series;
  struct vector vector;
  struct output out;
  struct sum_request request = {SUM_COUNT, &vector, &values.summary};
  return group_by(run, keys, pairs.first_items, pairs.count, &groups) &&
         series_select(run, &values, pairs.first_items, pairs.count) &&
         series_vector(run, &values, &vector) &&
         run_allocate_series(run, groups.count, HAS_INTEGER, true, result, &out) &&
         run->kernels->group_sum(&run->job, &groups, &request, pairs.count, out);
}

static bool read_percent(struct run *run, const struct expr *expr, double *percent) {
  struct series series;
  struct vector host;
  run_push(run, NULL, 1);
  bool ok =
      expr->kind == EXPR_VALUE || (series_of_expr(run, expr, TRANSFORM_NUMERIC_AFFINITY, &series) &&
                                   series_to_host(run, &series, 1, &host));
  run_pop(run);
  return ok && percent_from_value(expr->kind == EXPR_VALUE ? expr->value : vector_at(&host, 0),
                                  percent, run->status);
}

static bool has_infinity(const struct summary *summary) {
  return summary->tags & HAS_REAL && (isinf(real_from_ordinal(summary->low[TAG_REAL])) ||
                                      isinf(real_from_ordinal(summary->high[TAG_REAL])));
}

static bool check_finite_numbers(struct run *run, struct series *values) {
  if (!series_summarize(run, values, HAS_CODE | (has_infinity(&values->summary) ? HAS_REAL : 0)))
    return false;
  bool strings = values->tags & HAS_CODE;
  return (!strings && !has_infinity(&values->summary)) || percentile_refuse(strings, run->status);
}

static bool count_numbers(struct run *run, const struct function *function,
                          const struct series *values, uint32_t *numbers) {
  *numbers = run_count(run);
  if (!(values->tags & HAS_NULL))
    return true;
  struct function count = {.kind = FUNCTION_COUNT, .argument = function->argument};
  struct groups all = {.form = GROUPS_SINGLE, .count = 1};
  struct series result;
  struct vector host;
  if (!run_aggregate(run, &count, &(struct aggregation){.groups = &all}, &result) ||
      !series_to_host(run, &result, 1, &host))
    return false;
  *numbers = (uint32_t)host.bits[0];
  return true;
}

/* Of all rows: a selection of the two values around it, with no sort. */
static bool single_percentile(struct run *run, const struct function *function,
                              const struct keys *keys, double percent, struct series *result) {
  struct series values = keys->items[0].series;
  struct value value = value_null();
  uint32_t numbers;
  if (!count_numbers(run, function, &values, &numbers))
    return false;
  if (numbers) {
    struct percentile_places places = percentile_locate(percent, numbers);
    uint32_t wanted = (uint32_t)(places.upper - places.lower) + 1;
    uint32_t *items =
        keys_order(run, keys, run_count(run) - numbers + (uint32_t)places.lower, wanted);
    struct vector host;
    if (!items || !series_select(run, &values, items, wanted) ||
        !series_to_host(run, &values, wanted, &host))
      return false;
    value = percentile_interpolate(value_as_real(vector_at(&host, 0)),
                                   value_as_real(vector_at(&host, wanted - 1)), places.fraction);
  }
  struct output out;
  return run_allocate_series(run, 1, 1U << value.tag, false, result, &out) &&
         run->kernels->upload(&run->job, out.bits, &value.bits, sizeof value.bits);
}

static bool percentile(struct run *run, const struct function *function, const struct keys *keys,
                       struct series *result) {
  double percent = 0;
  struct keys with_value = *keys;
  if ((run_count(run) && !read_percent(run, function->other, &percent)) ||
      !add_argument(run, function, &with_value))
    return false;
  struct series *values = &with_value.items[with_value.count - 1].series;
  if (!check_finite_numbers(run, values))
    return false;
  if (keys->count == 0)
    return single_percentile(run, function, &with_value, percent, result);

  uint32_t *order = keys_order(run, &with_value, 0, run_count(run));
  struct segments groups;
  struct vector sorted;
  struct output out;
  return order && keys_split(run, keys, order, &groups) &&
         series_select(run, values, order, run_count(run)) && series_vector(run, values, &sorted) &&
         run_allocate_series(run, groups.count, HAS_REAL | HAS_NULL, true, result, &out) &&
         run->kernels->percentile(&run->job, &sorted, &groups, percent, out);
}

static bool compute(struct run *run, const struct function *function, const struct keys *keys,
                    const struct groups *groups, struct series *result) {
  if (function->kind == FUNCTION_COUNT_DISTINCT)
    return count_distinct(run, function, keys, result);
  if (function->kind == FUNCTION_PERCENTILE)
    return percentile(run, function, keys, result);
  return run_aggregate(run, function, &(struct aggregation){.groups = groups}, result);
}

static bool group_rows(struct run *run, const struct step *step, struct keys *keys,
                       struct groups *groups) {
  keys->count = 0;
  return keys_add(run, keys, step->keys, step->key_count) &&
         group_by(run, keys, NULL, run_count(run), groups);
}

bool run_group(struct run *run, const struct step *step) {
  struct keys keys;
  struct groups groups;
  if (!group_rows(run, step, &keys, &groups))
    return false;
  size_t floor = run->job.block_count;
  for (int i = 0; i < step->function_count; i++) {
    struct slot *slot = &run->slots[step->functions[i].slot];
    if (!run->needs[step->functions[i].slot])
      continue;
    if (!compute(run, &step->functions[i], &keys, &groups, &slot->series))
      return false;
    slot->ready = true;
    slot->level = run->top + 1;
    run_sweep(run, floor);
  }
  run_push(run, groups.first_items, groups.count);
  run->in_source_order = false;
  return true;
}

bool run_distinct(struct run *run, const struct step *step) {
  struct keys keys;
  struct groups groups;
  if (!group_rows(run, step, &keys, &groups))
    return false;
  if (keys.count == 0) {
    run_push(run, NULL, MINIMUM(run_count(run), 1));
    return true;
  }

  /* The groups' first rows, put back in the order that they came. */
  run_push(run, groups.first_items, groups.count);
  struct series *firsts = &keys.items[0].series;
  keys.items[0].descending = false;
  keys.count = 1;
  uint32_t *order, *rows;
  if (!fragment_number_rows(run, groups.first_items, 0, firsts) ||
      !series_summarize(run, firsts, 0) || !(order = keys_order(run, &keys, 0, groups.count)) ||
      !(rows = run_allocate_rows(run, groups.count)) ||
      !run->kernels->compose(&run->job, groups.first_items, order, groups.count, rows))
    return false;
  run_pop(run);
  run_push(run, rows, groups.count);
  return true;
}
