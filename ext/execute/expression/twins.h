/* Twins are numbers that are equal but not the same: 1 and 1.0, or 0.0 and -0.0. Where one stands
 * for both, it matters which. Most data has none, as its summary or one pass shows. */
#ifndef GPUSORT_EXPRESSION_TWINS_H
#define GPUSORT_EXPRESSION_TWINS_H

#include "ext/execute/expression/keys.h"
#include "ext/execute/expression/subprogram.h"

/* By the summaries alone. */
bool keys_may_have_twins(const struct keys *keys);

/* These look at the values if need be. *found may still be set where there are none. The array is
 * summarized. */
bool array_find_twins(struct execution *execution, const struct array *array, bool *found);
bool keys_find_twins(struct execution *execution, const struct keys *keys, bool *found);

/* Makes a subprogram that is 1 for -0.0 and the least integer, whose bits are the same, and
 * otherwise 0. `parts` is two subprograms, of which the second is scratch. */
bool subprogram_is_negative_zero(struct execution *execution, struct subprogram *parts,
                                 const struct array *values);

#endif
