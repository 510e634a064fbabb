/* Turns an expression into the steps of a scalar program. */
#ifndef GPUSORT_EXPRESSION_SCALAR_CODE_H
#define GPUSORT_EXPRESSION_SCALAR_CODE_H

#include "ext/execute/expression/expr_inputs.h"
#include "ext/execute/expression/transform.h"

struct scalar_code {
  struct scalar_program program; /* but for its inputs, room and environment */
  bool fits; /* if not, it is too deep or has too many inputs, and must not run */
  int input_count;
  const struct array *inputs[SCALAR_INPUTS];
};

/* The code computes the expression, and then any conversion of it. A row that reaches a call which
 * only the host can make is marked odd, for the host to compute. The code lives in the inputs'
 * arena. NULL on failure. */
struct scalar_code *scalar_code_make(struct execution *execution, const struct expr_inputs *inputs,
                                     const struct expr *expr, enum transform conversion);

/* The tags that a call or a CAST may give, or all of them for any other expression. */
unsigned scalar_call_tags(const struct expr *expr);

#endif
