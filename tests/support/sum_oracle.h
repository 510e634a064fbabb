/* Awkward numbers, and a slow, plain way to sum them exactly. */
#ifndef GPUSORT_TESTS_SUM_ORACLE_H
#define GPUSORT_TESTS_SUM_ORACLE_H

#include "tests/support/samples.h"

enum flavour {
  FLAVOUR_SMALL_INTEGERS,
  FLAVOUR_PRICES,
  FLAVOUR_PRICES_AND_NULLS,
  FLAVOUR_HUGE_INTEGERS,
  FLAVOUR_MIXED,
  FLAVOUR_TWO_WINDOWS,
  FLAVOUR_INFINITIES,
  FLAVOUR_MIXED_HUGE_INTEGERS,
  FLAVOUR_MIXED_WIDE,
  FLAVOUR_HALFWAY,
  FLAVOUR_ANY_EXPONENT,
  FLAVOUR_SUBNORMAL,
  FLAVOUR_NEAR_OVERFLOW,
  FLAVOUR_FULL_WINDOW,
  FLAVOUR_ZEROS,
  FLAVOUR_NULLS,
  FLAVOUR_COUNT
};

/* The caller frees them. Some values cancel an earlier one. */
struct value *flavour_values(enum flavour flavour, size_t count, uint64_t seed);

/* Segments of these places, which start wherever `starts_here` is set, and at 0. */
struct segments segments_from_marks(struct job *job, const bool *starts_here, uint32_t count);

/* Zero it to start. Place p counts units of 2^(8 * p - ORACLE_POINT). */
enum { ORACLE_PLACES = 280, ORACLE_POINT = 1136 };
struct oracle_sum {
  int64_t places[ORACLE_PLACES];
  __int128 integers;
  int64_t numbers, reals, positive_infinities, negative_infinities;
};

/* Adds a value so many times, or takes it away if that is negative. */
void oracle_change(struct oracle_sum *sum, struct value value, int times);
struct value oracle_result(const struct oracle_sum *sum, enum sum_function function);

/* The earlier of two items, unless the later has a better value; ROW_NONE for none. */
uint32_t oracle_better(const struct value *values, uint32_t earlier, uint32_t later, bool greatest);

/* The same tag and the same bits. */
#define assert_same_value(actual, expected, place)                                                 \
  check_same_value((actual), (expected), (place), __FILE__, __LINE__)
void check_same_value(struct value actual, struct value expected, size_t place, const char *file,
                      int line);

#endif
