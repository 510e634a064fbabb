/* What SQLite's sum, total and avg keep from adding row by row, other than rounding.
 *
 * The kernels' sums are exact, and depend only on the rows that are summed. SQLite has one running
 * total. It stays infinite once it has overflown. Under a sliding frame it also stays REAL after
 * the last REAL has left, and turns NULL when an infinity leaves. The values' summary shows whether
 * any of that can happen, so other data costs nothing here. */
#ifndef GPUSORT_AGGREGATE_RUNNING_TOTAL_H
#define GPUSORT_AGGREGATE_RUNNING_TOTAL_H

#include "ext/execute/aggregate/aggregate.h"

/* Whether some of the finite values of a summarized array might add up to an infinity. */
bool running_total_may_overflow(const struct array *addends);

/* Before an exact sum: makes a REAL of each integer that SQLite would add to a total which has
 * become one for good. The addends are summarized, before and after. */
bool running_total_keep_type(struct execution *execution, const struct function *function,
                             const struct aggregation *over, struct array *addends);

/* Whether that would round some integer. If so, the second puts the exact totals of the addends as
 * they were in the place of the sums that are REAL. */
bool running_total_rounds_integers(const struct function *function, const struct array *addends);
bool running_total_keep_digits(struct execution *execution, const struct array *totals,
                               struct array *result);

/* After the sum: replaces each result for which SQLite's total is no longer finite. Fails if that
 * depends on an order of additions which is not known. */
bool running_total_keep_infinities(struct execution *execution, const struct function *function,
                                   const struct aggregation *over, const struct array *addends,
                                   struct array *result);

#endif
