/* A sum is a long number in base 2^32 whose unit is 2^-1152, and strtod rounds it. A percentile
 * sorts all its values whenever it is asked. */
#include "tests/support/oracle.h"

#include <math.h>
#include <stdio.h>

#include "tests/support/sql.h"

enum { DIGITS = 72, UNIT_EXPONENT = -1152 };

struct total {
  int64_t digits[DIGITS];
  __int128 integers __attribute__((packed)); /* SQLite aligns its memory to 8 bytes only */
  int64_t count, reals, plus_infinities, minus_infinities;
  double running; /* as SQLite adds and subtracts */
  bool had_real;
};

static void add_scaled(struct total *total, __int128 number, int exponent) {
  int position = exponent - UNIT_EXPONENT;
  number *= (__int128)1 << position % 32;
  for (int i = position / 32; number; i++, number /= (__int128)1 << 32)
    total->digits[i] += (int64_t)(number % ((__int128)1 << 32));
}

static void total_change(sqlite3_context *context, sqlite3_value *value, int sign) {
  struct total *total = sqlite3_aggregate_context(context, sizeof *total);
  int type = sqlite3_value_numeric_type(value), exponent;
  if (type == SQLITE_NULL)
    return;
  total->count += sign;
  total->running += sqlite3_value_double(value) * sign;
  total->had_real |= type != SQLITE_INTEGER;
  if (type == SQLITE_INTEGER) {
    total->integers += (__int128)sqlite3_value_int64(value) * sign;
    add_scaled(total, (__int128)sqlite3_value_int64(value) * sign, 0);
    return;
  }
  double real = sqlite3_value_double(value);
  total->reals += sign;
  if (isinf(real)) {
    *(real > 0 ? &total->plus_infinities : &total->minus_infinities) += sign;
    return;
  }
  int64_t mantissa = (int64_t)ldexp(frexp(real, &exponent), 53);
  add_scaled(total, (__int128)mantissa * sign, exponent - 53);
}

static void total_add(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  total_change(context, arguments[0], 1);
}

static void total_remove(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  total_change(context, arguments[0], -1);
}

/* The digits of sign times the total. False if that is negative. */
static bool carry_digits(const struct total *total, int sign, uint32_t *digits) {
  int64_t carry = 0;
  for (int i = 0; i < DIGITS; i++) {
    carry += total->digits[i] * sign;
    digits[i] = (uint32_t)carry;
    carry >>= 32;
  }
  return carry == 0;
}

/* NaN, which SQLite makes NULL, for infinities of both signs. */
static double rounded(const struct total *total) {
  if (total->plus_infinities || total->minus_infinities)
    return !total->minus_infinities ? INFINITY : !total->plus_infinities ? -INFINITY : NAN;
  uint32_t digits[DIGITS];
  bool negative = !carry_digits(total, 1, digits);
  if (negative)
    carry_digits(total, -1, digits);
  int low = 0, high = DIGITS - 1;
  while (high > 0 && !digits[high])
    high--;
  while (low < high && !digits[low])
    low++;
  char text[8 * DIGITS + 16], *end = stpcpy(text, negative ? "-0x" : "0x");
  for (int i = high; i >= low; i--)
    end += snprintf(end, 9, "%08x", digits[i]);
  snprintf(end, 8, "p%d", 32 * low + UNIT_EXPONENT);
  return strtod(text, NULL);
}

static void sum_result(sqlite3_context *context) {
  const struct total *total = sqlite3_aggregate_context(context, sizeof *total);
  if (total->reals)
    sqlite3_result_double(context, rounded(total));
  else if (total->integers != (int64_t)total->integers)
    sqlite3_result_error(context, "integer overflow", -1);
  else if (total->count)
    sqlite3_result_int64(context, (int64_t)total->integers);
}

static void total_result(sqlite3_context *context) {
  sqlite3_result_double(context, rounded(sqlite3_aggregate_context(context, sizeof(struct total))));
}

static void avg_result(sqlite3_context *context) {
  const struct total *total = sqlite3_aggregate_context(context, sizeof *total);
  if (total->count)
    sqlite3_result_double(context, rounded(total) / (double)total->count);
}

/* SQLite's own sums, but for their rounding. */
static void running_result(sqlite3_context *context, bool needs_a_value,
                           void (*exact)(sqlite3_context *)) {
  const struct total *total = sqlite3_aggregate_context(context, sizeof *total);
  if (isfinite(total->running))
    exact(context);
  else if (total->count || !needs_a_value)
    sqlite3_result_double(context, total->running);
}

static void running_sum_result(sqlite3_context *context) {
  const struct total *total = sqlite3_aggregate_context(context, sizeof *total);
  running_result(context, true, total->had_real && total->count ? total_result : sum_result);
}

static void running_total_result(sqlite3_context *context) {
  running_result(context, false, total_result);
}

static void running_avg_result(sqlite3_context *context) {
  running_result(context, true, avg_result);
}

struct sample {
  double *values, percent;
  size_t count, capacity;
};

static void sample_add(sqlite3_context *context, int count, sqlite3_value **arguments) {
  struct sample *sample = sqlite3_aggregate_context(context, sizeof *sample);
  if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
    return;
  if (sample->count == sample->capacity) {
    sample->capacity = 2 * sample->capacity + 8;
    sample->values = sqlite3_realloc64(sample->values, sample->capacity * sizeof(double));
  }
  sample->values[sample->count++] = sqlite3_value_double(arguments[0]);
  sample->percent = count > 1 ? sqlite3_value_double(arguments[1]) : 50;
}

static void sample_remove(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  struct sample *sample = sqlite3_aggregate_context(context, sizeof *sample);
  if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
    return;
  size_t i = 0;
  while (sample->values[i] != sqlite3_value_double(arguments[0]))
    i++;
  sample->values[i] = sample->values[--sample->count];
}

static int compare_doubles(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static void percentile_result(sqlite3_context *context) {
  struct sample *sample = sqlite3_aggregate_context(context, sizeof *sample);
  if (!sample->count)
    return;
  qsort(sample->values, sample->count, sizeof(double), compare_doubles);
  double position = sample->percent / 100 * (double)(sample->count - 1);
  double below = sample->values[(size_t)position], above = sample->values[(size_t)ceil(position)];
  sqlite3_result_double(context, below + (above - below) * (position - floor(position)));
}

static void percentile_final(sqlite3_context *context) {
  percentile_result(context);
  struct sample *sample = sqlite3_aggregate_context(context, sizeof *sample);
  sqlite3_free(sample->values);
}

void oracle_register(sqlite3 *db) {
  static const struct {
    const char *name;
    int argument_count;
    void (*add)(sqlite3_context *, int, sqlite3_value **);
    void (*remove)(sqlite3_context *, int, sqlite3_value **);
    void (*result)(sqlite3_context *), (*final)(sqlite3_context *);
  } functions[] = {
      {"oracle_sum", 1, total_add, total_remove, sum_result, sum_result},
      {"oracle_total", 1, total_add, total_remove, total_result, total_result},
      {"oracle_avg", 1, total_add, total_remove, avg_result, avg_result},
      {"running_sum", 1, total_add, total_remove, running_sum_result, running_sum_result},
      {"running_total", 1, total_add, total_remove, running_total_result, running_total_result},
      {"running_avg", 1, total_add, total_remove, running_avg_result, running_avg_result},
      {"oracle_median", 1, sample_add, sample_remove, percentile_result, percentile_final},
      {"oracle_percentile", 2, sample_add, sample_remove, percentile_result, percentile_final}};
  for (size_t i = 0; i < COUNT_OF(functions); i++)
    assert_int_equal(sqlite3_create_window_function(db, functions[i].name,
                                                    functions[i].argument_count, SQLITE_UTF8, NULL,
                                                    functions[i].add, functions[i].final,
                                                    functions[i].result, functions[i].remove, NULL),
                     SQLITE_OK);
}
