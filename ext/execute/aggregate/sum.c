#include "ext/execute/aggregate/sum.h"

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

bool sum_of_rows(struct execution *execution, const struct function *function,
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
