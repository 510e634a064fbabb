/* count, sum, total, avg, min and max, over groups or over window frames. */
#include "ext/engine/buffer.h"
#include "ext/engine/run.h"

static bool extreme(struct run *run, const struct function *function,
                    const struct aggregation *over, uint32_t results, struct series *result) {
  struct series key;
  struct vector vector;
  bool greatest = function->kind == FUNCTION_MAX;
  uint32_t count = run_count(run), *items = run_allocate_rows(run, results);
  if (!items ||
      !series_of_expr(run, function->argument, transform_rank(function->collation), &key) ||
      !series_summarize(run, &key, 0) || !series_vector(run, &key, &vector))
    return false;
  if (over->groups ? !run->kernels->group_extreme(&run->job, over->groups, &vector, &key.summary,
                                                  greatest, count, items)
                   : !run->kernels->running_extreme(&run->job, over->partitions, &vector, greatest,
                                                    count, items))
    return false;
  /* Ranks under another collation have lost the difference between strings that tie. */
  *result = key;
  if (key.tags & HAS_CODE && function->collation != COLLATION_BINARY &&
      !series_of_expr(run, function->argument, TRANSFORM_NONE, result))
    return false;
  return series_pick(run, result, items, results);
}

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

static bool sum(struct run *run, const struct function *function, const struct aggregation *over,
                uint32_t results, struct series *result) {
  struct series argument = {0};
  struct vector vector;
  struct sum_request request = {function_as_sum(function->kind), NULL, &argument.summary};
  bool counts = request.function == SUM_COUNT;
  if (function->argument) {
    if (!series_of_expr(run, function->argument, counts ? TRANSFORM_NONE : TRANSFORM_ADDEND,
                        &argument) ||
        !series_summarize(run, &argument, 0))
      return false;
    request.values = !counts || argument.tags & HAS_NULL ? &vector : NULL;
  }
  uint32_t count = run_count(run);
  struct output out;
  if ((request.values && !series_vector(run, &argument, &vector)) ||
      !run_allocate_series(run, results, sum_tags(request.function, &argument.summary, count), true,
                           result, &out))
    return false;
  if (over->groups)
    return run->kernels->group_sum(&run->job, over->groups, &request, count, out);
  return run->kernels->running_sum(&run->job, over->partitions, &request, over->preceding, count,
                                   out);
}

bool run_aggregate(struct run *run, const struct function *function, const struct aggregation *over,
                   struct series *result) {
  uint32_t results = over->groups ? over->groups->count : run_count(run);
  if (function->kind == FUNCTION_MIN || function->kind == FUNCTION_MAX)
    return extreme(run, function, over, results, result);
  return sum(run, function, over, results, result);
}
