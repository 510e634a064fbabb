/* From a comparison with constants to the ranges of ordinals that pass it. */
#ifndef GPUSORT_EXPRESSION_CONSTANT_TEST_H
#define GPUSORT_EXPRESSION_CONSTANT_TEST_H

#include "ext/execute/expression/subprogram.h"

/* An array against constants, under SQLite's rules; several make it an IN. If both sides hold
 * strings, the array is ranked under the collation first. */
bool subprogram_test(struct execution *execution, struct subprogram *subprogram,
                     struct array *subject, enum operation operation, enum collation collation,
                     const struct datum *values, int value_count);

#endif
