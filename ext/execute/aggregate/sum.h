/* count, sum, total and avg, of groups or of window frames. */
#ifndef GPUSORT_AGGREGATE_SUM_H
#define GPUSORT_AGGREGATE_SUM_H

#include "ext/execute/aggregate/aggregate.h"

static inline enum sum_function function_as_sum(enum function_kind kind) {
  return kind == FUNCTION_SUM     ? SUM_SUM
         : kind == FUNCTION_TOTAL ? SUM_TOTAL
         : kind == FUNCTION_AVG   ? SUM_AVG
                                  : SUM_COUNT;
}

bool sum_of_rows(struct execution *execution, const struct function *function,
                 const struct aggregation *over, struct array *result);

#endif
