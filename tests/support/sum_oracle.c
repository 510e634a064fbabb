/* The oracle adds in base 256, writes the total in hexadecimal, and lets strtod round it. */
#include "tests/support/sum_oracle.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static int between(uint64_t *seed, int least, int greatest) {
  return least + (int)random_below(seed, (uint64_t)greatest - (uint64_t)least + 1);
}

static bool one_in(uint64_t *seed, uint64_t odds) {
  return random_below(seed, odds) == 0;
}

/* Of either sign, with up to `bits` bits, of which the lowest is worth 2^exponent. */
static struct value random_real(uint64_t *seed, int bits, int exponent) {
  double magnitude = ldexp((double)(random_next(seed) >> (64 - bits)), exponent);
  return value_real(one_in(seed, 2) ? -magnitude : magnitude);
}

static struct value huge_integer(uint64_t *seed) {
  const int64_t edges[] = {INT64_MAX, INT64_MIN, 1, -1, ((int64_t)1 << 53) + 1};
  return value_integer(one_in(seed, 2) ? edges[random_below(seed, LENGTH_OF(edges))]
                                       : (int64_t)random_next(seed));
}

static struct value flavour_value(enum flavour flavour, size_t count, uint64_t *seed) {
  struct value price = value_real(between(seed, -100000, 9999999) / 100.0);
  struct value small = value_integer(between(seed, -20, 20));
  switch (flavour) {
  case FLAVOUR_SMALL_INTEGERS:
    return small;
  case FLAVOUR_PRICES:
    return price;
  case FLAVOUR_PRICES_AND_NULLS:
    return one_in(seed, 3) ? value_null() : price;
  case FLAVOUR_HUGE_INTEGERS:
    return one_in(seed, 9) ? value_null() : huge_integer(seed);
  case FLAVOUR_MIXED:
    return one_in(seed, 5) ? value_real(between(seed, -40, 40) / 2.0) : small;
  case FLAVOUR_TWO_WINDOWS:
    return random_real(seed, 53, between(seed, -130, 0));
  case FLAVOUR_INFINITIES:
    if (one_in(seed, count / 6 + 2))
      return value_real(one_in(seed, 2) ? INFINITY : -INFINITY);
    return one_in(seed, 9) ? price : small;
  case FLAVOUR_MIXED_HUGE_INTEGERS:
    return one_in(seed, 9) ? random_real(seed, 8, -1) : huge_integer(seed);
  case FLAVOUR_MIXED_WIDE:
    if (one_in(seed, 40))
      return one_in(seed, 9) ? value_real(INFINITY) : value_real(1e-40);
    return huge_integer(seed);
  case FLAVOUR_HALFWAY:
    return random_real(seed, between(seed, 1, 2), -53 * between(seed, 0, 5));
  case FLAVOUR_ANY_EXPONENT:
    if (one_in(seed, 4))
      return value_real(one_in(seed, 2) ? 1e308 : 5e-324);
    return random_real(seed, 53, between(seed, -1074, 971));
  case FLAVOUR_SUBNORMAL:
    return random_real(seed, between(seed, 1, 53), -1074);
  case FLAVOUR_NEAR_OVERFLOW:
    return random_real(seed, 53, between(seed, 969, 971));
  case FLAVOUR_FULL_WINDOW:
    return value_real(one_in(seed, 50) ? 1 : 0x1.fffffffffffffp99);
  case FLAVOUR_ZEROS:
    return value_real(one_in(seed, 4) ? 0.0 : -0.0);
  default:
    return value_null();
  }
}

static struct value negated(struct value value) {
  if (value.tag == TAG_REAL)
    return value_real(-real_from_bits(value.bits));
  return value_make(value.tag, 0 - value.bits);
}

struct value *flavour_values(enum flavour flavour, size_t count, uint64_t seed) {
  struct value *values = calloc(count + 1, sizeof *values);
  assert_non_null(values);
  for (size_t i = 0; i < count; i++)
    values[i] = i >= 3 && one_in(&seed, 3) ? negated(values[i - 1 - random_below(&seed, 3)])
                                           : flavour_value(flavour, count, &seed);
  return values;
}

struct segments segments_from_marks(struct job *job, const bool *starts_here, uint32_t count) {
  uint32_t *ids = calloc(2 * (size_t)count + 1, sizeof *ids), segment_count = 0;
  assert_ran(job, ids);
  uint32_t *starts = ids + count;
  for (uint32_t i = 0; i < count; i++) {
    if (i == 0 || starts_here[i])
      starts[segment_count++] = i;
    ids[i] = segment_count - 1;
  }
  starts[segment_count] = count;
  struct segments segments = {segment_count, rig_upload(job, ids, count, sizeof *ids),
                              rig_upload(job, starts, segment_count + 1, sizeof *starts)};
  free(ids);
  return segments;
}

void oracle_change(struct oracle_sum *sum, struct value value, int times) {
  __int128 whole = (int64_t)value.bits;
  int exponent = 0;
  sum->numbers += value.tag == TAG_NULL ? 0 : times;
  if (value.tag == TAG_REAL) {
    double real = real_from_bits(value.bits);
    sum->reals += times;
    sum->positive_infinities += real == INFINITY ? times : 0;
    sum->negative_infinities += real == -INFINITY ? times : 0;
    whole = isinf(real) ? 0 : (int64_t)ldexp(frexp(real, &exponent), 53);
    exponent -= 53;
  } else {
    sum->integers += whole * times;
  }
  int bit = exponent + ORACLE_POINT, sign = whole < 0 ? -times : times;
  __int128 magnitude = (whole < 0 ? -whole : whole) << bit % 8;
  for (int place = bit / 8; magnitude; place++, magnitude >>= 8)
    sum->places[place] += sign * (int64_t)(magnitude & 255);
}

/* Writes sign * sum from the right. False if that is negative. */
static bool write_digits(const struct oracle_sum *sum, int sign, char *end) {
  int64_t carry = 0;
  for (int place = 0; place < ORACLE_PLACES; place++, carry >>= 8) {
    carry += sign * sum->places[place];
    *--end = "0123456789abcdef"[carry & 15];
    *--end = "0123456789abcdef"[carry >> 4 & 15];
  }
  return carry == 0;
}

static double oracle_total(const struct oracle_sum *sum) {
  if (sum->positive_infinities || sum->negative_infinities)
    return (sum->positive_infinities ? INFINITY : 0) + (sum->negative_infinities ? -INFINITY : 0);
  char text[2 * ORACLE_PLACES + 16] = "+0x", *end = text + 3 + 2 * ORACLE_PLACES;
  if (!write_digits(sum, 1, end)) {
    text[0] = '-';
    write_digits(sum, -1, end);
  }
  snprintf(end, 8, "p-%d", ORACLE_POINT);
  return strtod(text, NULL);
}

struct value oracle_result(const struct oracle_sum *sum, enum sum_function function) {
  if (function == SUM_COUNT)
    return value_integer(sum->numbers);
  if (function == SUM_TOTAL)
    return value_real(oracle_total(sum));
  if (sum->numbers == 0)
    return value_null();
  if (function == SUM_AVG)
    return value_real(oracle_total(sum) / (double)sum->numbers);
  if (sum->reals)
    return value_real(oracle_total(sum));
  bool fits = sum->integers >= INT64_MIN && sum->integers <= INT64_MAX;
  return fits ? value_integer((int64_t)sum->integers) : value_overflow();
}

/* A long double holds every integer and every double. */
static long double as_long_double(struct value value) {
  return value.tag == TAG_REAL ? (long double)real_from_bits(value.bits)
                               : (long double)(int64_t)value.bits;
}

uint32_t oracle_better(const struct value *values, uint32_t earlier, uint32_t later,
                       bool greatest) {
  if (values[later].tag == TAG_NULL)
    return earlier;
  if (earlier == ROW_NONE)
    return later;
  struct value old = values[earlier], new = values[later];
  if ((old.tag == TAG_CODE) != (new.tag == TAG_CODE))
    return (new.tag == TAG_CODE) == greatest ? later : earlier;
  if (as_long_double(new) == as_long_double(old))
    return earlier;
  return (as_long_double(new) > as_long_double(old)) == greatest ? later : earlier;
}

void check_same_value(struct value actual, struct value expected, size_t place, const char *file,
                      int line) {
  if (actual.tag == expected.tag && actual.bits == expected.bits)
    return;
  print_error("at %zu: tag %d, bits %016" PRIx64 "; expected tag %d, bits %016" PRIx64 "\n", place,
              actual.tag, actual.bits, expected.tag, expected.bits);
  _fail(file, line);
}
