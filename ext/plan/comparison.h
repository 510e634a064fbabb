/* The tests of one column that an outer query can push down. */
#ifndef GPUSORT_PLAN_COMPARISON_H
#define GPUSORT_PLAN_COMPARISON_H

#include <stdbool.h>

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

static inline bool comparison_is_range(enum comparison comparison) {
  return comparison >= COMPARE_LESS && comparison <= COMPARE_GREATER_EQUAL;
}

static inline bool comparison_is_equality(enum comparison comparison) {
  return comparison == COMPARE_EQUAL || comparison == COMPARE_IS;
}

#endif
