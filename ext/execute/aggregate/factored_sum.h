/* sum(x + n), as sum(x) + n * count(x), so that many such sums read x only once.
 *
 * The two are equal if x holds only integers, and they are too small for anything to overflow. */
#ifndef GPUSORT_AGGREGATE_FACTORED_SUM_H
#define GPUSORT_AGGREGATE_FACTORED_SUM_H

#include "ext/execute/aggregate/aggregate.h"

/* The sum and count of the last column, which it keeps from being collected. Start with zeroes. */
struct sum_factors {
  const struct expr *column;
  struct array sum, count;
};

/* Sets *done, and the result, if the function is such a sum. */
bool factored_sum(struct execution *execution, const struct function *function,
                  const struct aggregation *over, struct sum_factors *factors, struct array *result,
                  bool *done);

void sum_factors_release(struct execution *execution, struct sum_factors *factors);

#endif
