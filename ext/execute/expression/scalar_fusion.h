/* Decides which expressions run whole as one scalar program.
 *
 * Text that a function builds would otherwise be stored, with a code for each distinct string, only
 * for the operation above it to read it again. */
#ifndef GPUSORT_EXPRESSION_SCALAR_FUSION_H
#define GPUSORT_EXPRESSION_SCALAR_FUSION_H

#include "ext/execute/relation/relation.h"

/* Whether the expression, which is not constant, is a call, or takes text that is built for each
 * row, or chooses among the strings of different dictionaries, or tests strings whose ranks can
 * wait. */
bool expr_runs_as_scalar(const struct execution *execution, const struct relation *relation,
                         const struct expr *expr);

#endif
