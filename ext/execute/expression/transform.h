/* Changes that matter only to some values: ranking strings, and converting them. */
#ifndef GPUSORT_EXPRESSION_TRANSFORM_H
#define GPUSORT_EXPRESSION_TRANSFORM_H

#include "ext/execute/relation/array.h"

/* The first four are enum conversion's. */
enum transform {
  TRANSFORM_NUMERIC_AFFINITY = CONVERT_NUMERIC_AFFINITY,
  TRANSFORM_TEXT_AFFINITY = CONVERT_TEXT_AFFINITY,
  TRANSFORM_OPERAND = CONVERT_OPERAND,
  TRANSFORM_ADDEND = CONVERT_ADDEND,
  TRANSFORM_TRUTH, /* an operand of which it matters only whether it is true */
  TRANSFORM_NONE,
  TRANSFORM_RANK /* plus a collation */
};

static inline enum transform transform_rank(enum collation collation) {
  return (enum transform)(TRANSFORM_RANK + collation);
}

/* The conversion that it stands for, or else TRANSFORM_NONE. */
static inline enum transform transform_conversion(enum transform transform) {
  return transform == TRANSFORM_TRUTH ? TRANSFORM_OPERAND : MINIMUM(transform, TRANSFORM_NONE);
}

bool transform_matters(enum transform transform, unsigned tags,
                       const struct dictionary *dictionary);

bool transform_array(struct execution *execution, struct array *array, enum transform transform);

/* Replaces the value, and the dictionary behind its code. */
bool transform_value(struct execution *execution, struct value *value,
                     struct dictionary **dictionary, enum transform transform);

/* A constant expression's value under numeric affinity. A code means that it is no number. */
bool constant_as_number(struct execution *execution, const struct expr *expr, struct value *value);

#endif
