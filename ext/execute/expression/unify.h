/* Gives the strings of several arrays codes in one dictionary, so that the kernels can compare
 * them, or choose between them. For cached columns, the result is cached too. */
#ifndef GPUSORT_EXPRESSION_UNIFY_H
#define GPUSORT_EXPRESSION_UNIFY_H

#include "ext/execute/relation/array.h"

/* The dictionary has all their strings, and is ranked under the collation. Under BINARY the arrays
 * keep their values. */
bool unify_arrays(struct execution *execution, struct array *const *arrays, int count,
                  enum collation collation);

/* Cheaper, for a join's keys: only the smaller column changes, and its strings that the other lacks
 * all get one code past the dictionary's end. Codes are then good for testing equality alone. */
bool unify_for_equality(struct execution *execution, struct array *a, struct array *b,
                        enum collation collation);

#endif
