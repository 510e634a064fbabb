/* Runs an expression as a scalar program, and has the host's SQLite fill in the rows that it found
 * odd. If no program can hold the expression, SQLite computes every row. */
#ifndef GPUSORT_EXPRESSION_SCALAR_RUN_H
#define GPUSORT_EXPRESSION_SCALAR_RUN_H

#include "ext/execute/expression/expr_inputs.h"
#include "ext/execute/expression/transform.h"

/* The expression's values, and then any conversion of them. Nothing is cached. */
bool scalar_run(struct execution *execution, const struct expr_inputs *inputs,
                const struct expr *expr, enum transform conversion, struct array *array);

#endif
