/* Expressions that need more of a string than its rank, or that call a function.
 *
 * One is computed for just the rows at hand, or once for each value of its one column if those are
 * fewer. One that keeps coming back is computed for its whole table, and cached. */
#ifndef GPUSORT_EXPRESSION_COMPUTED_H
#define GPUSORT_EXPRESSION_COMPUTED_H

#include "ext/execute/expression/expr_inputs.h"
#include "ext/execute/expression/transform.h"

/* The expression's values, and then `conversion` of them, which may be TRANSFORM_NONE. */
bool computed_evaluate(struct execution *execution, const struct expr_inputs *inputs,
                       const struct expr *expr, enum transform conversion, struct array *array);

#endif
