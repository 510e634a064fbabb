/* Expressions that the host's SQLite computes: those with a function that the kernels lack, and the
 * rows that the kernels find odd. */
#ifndef GPUSORT_EXPRESSION_HOST_EXPR_H
#define GPUSORT_EXPRESSION_HOST_EXPR_H

#include "ext/execute/expression/expr_inputs.h"
#include "ext/execute/expression/transform.h"

/* The expression's values, and then any conversion of them, as a nameless column. NULL on failure.
 */
struct cached_column *host_expr_evaluate(struct execution *execution,
                                         const struct expr_inputs *inputs, const struct expr *expr,
                                         enum transform conversion);

/* A nameless column with the column's values converted. NULL on failure. */
struct cached_column *host_convert(struct execution *execution, const struct column *column,
                                   enum transform conversion);

#endif
