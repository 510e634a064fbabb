/* The tests of one column that an outer query can push down. */
#ifndef GPUSORT_PLAN_COMPARISON_H
#define GPUSORT_PLAN_COMPARISON_H

#include "kernels/common/program.h"

enum comparison {
  COMPARE_EQUAL,
  COMPARE_NOT_EQUAL,
  COMPARE_LESS,
  COMPARE_LESS_EQUAL,
  COMPARE_GREATER,
  COMPARE_GREATER_EQUAL,
  COMPARE_IS,
  COMPARE_IS_NOT,
  COMPARE_IS_NULL,
  COMPARE_IS_NOT_NULL,
  COMPARE_IN
};

/* For OP_EQUAL to OP_IS_NOT; `mirrored` if the constant is on the left. */
static inline enum comparison comparison_of(enum operation operation, bool mirrored) {
  switch (operation) {
  case OP_LESS:
    return mirrored ? COMPARE_GREATER : COMPARE_LESS;
  case OP_LESS_EQUAL:
    return mirrored ? COMPARE_GREATER_EQUAL : COMPARE_LESS_EQUAL;
  case OP_GREATER:
    return mirrored ? COMPARE_LESS : COMPARE_GREATER;
  case OP_GREATER_EQUAL:
    return mirrored ? COMPARE_LESS_EQUAL : COMPARE_GREATER_EQUAL;
  case OP_NOT_EQUAL:
    return COMPARE_NOT_EQUAL;
  case OP_IS:
    return COMPARE_IS;
  case OP_IS_NOT:
    return COMPARE_IS_NOT;
  default:
    return COMPARE_EQUAL;
  }
}

static inline bool comparison_is_range(enum comparison comparison) {
  return comparison >= COMPARE_LESS && comparison <= COMPARE_GREATER_EQUAL;
}

static inline bool comparison_is_equality(enum comparison comparison) {
  return comparison == COMPARE_EQUAL || comparison == COMPARE_IS;
}

#endif
