/* Turns expressions into programs for the kernels, with the data in hand.
 *
 * What a column really holds decides how. Work on numbers, and tests of strings against
 * constants, become one program. Whatever needs more of a string than its rank is computed first,
 * and is an input of that program. */
#ifndef GPUSORT_EXPRESSION_COMPILE_H
#define GPUSORT_EXPRESSION_COMPILE_H

#include "ext/execute/expression/subprogram.h"
#include "ext/execute/expression/transform.h"
#include "ext/execute/relation/relation.h"

bool compile_expr(struct execution *execution, const struct relation *relation,
                  const struct expr *expr, enum transform transform, struct subprogram *out);

/* Compiles it and runs it. */
bool evaluate_expr(struct execution *execution, const struct relation *relation,
                   const struct expr *expr, enum transform transform, struct array *array);

/* An operation on two arrays that have not been converted, a row at a time. */
bool evaluate_on_strings(struct execution *execution, enum operation operation,
                         struct array operands[2], struct array *result);

#endif
