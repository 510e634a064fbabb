/* Runs a scalar program, and has the host's SQLite fill in the rows that it found odd. */
#ifndef GPUSORT_EXPRESSION_SCALAR_RUN_H
#define GPUSORT_EXPRESSION_SCALAR_RUN_H

#include "ext/execute/expression/scalar_code.h"

/* The code is that of the expression and the conversion. */
bool scalar_run(struct execution *execution, const struct bindings *bindings,
                const struct expr *expr, enum transform conversion, struct scalar_code *code,
                struct array *array);

#endif
