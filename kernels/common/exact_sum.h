/* A sum of any doubles and integers that loses nothing, so that their order cannot show.
 *
 * Integers alone give an INTEGER, or value_overflow() if the true total does not fit. With any REAL
 * the result is the exact sum of all, rounded once to nearest even; zero is +0.0, and Inf with -Inf
 * is NULL. avg is that REAL divided by the count. */
#ifndef GPUSORT_COMMON_EXACT_SUM_H
#define GPUSORT_COMMON_EXACT_SUM_H

#include "kernels/common/wide.h"
#include "kernels/kernels.h"

/* Digit d counts units of 2^(64 * (d - EXACT_SUM_ONES)). */
enum { EXACT_SUM_ONES = 17, EXACT_SUM_DIGITS = 35 };

/* Plain data: all zero bytes are the empty sum. Each digit has 64 spare bits, so that adding never
 * carries from one to the next. */
struct exact_sum {
  uint64_t count, real_count; /* values other than NULL, and the REALs among them */
  uint64_t infinities[2];     /* positive, negative */
  uint64_t used_digits;       /* a bit for each digit that may not be zero */
  struct wide digits[EXACT_SUM_DIGITS];
};

/* A number's magnitude is mantissa * 2^exponent. */
struct number_parts {
  uint64_t mantissa; /* 0 for NULL and the infinities too */
  int exponent;
  bool negative, infinite;
};

HOST_DEVICE struct number_parts number_parts_of(struct value value) {
  bool negative = value.bits >> 63;
  struct number_parts parts = {negative ? 0 - value.bits : value.bits, 0, negative, false};
  if (value.tag == TAG_REAL) {
    const uint64_t hidden = (uint64_t)1 << 52;
    int biased = (int)(value.bits >> 52) & 0x7ff;
    parts.infinite = biased == 0x7ff;
    parts.mantissa = parts.infinite ? 0 : (value.bits & (hidden - 1)) | (biased ? hidden : 0);
    parts.exponent = MAXIMUM(biased, 1) - 1075;
  }
  return parts;
}

/* Adds word * 2^exponent, counting no value. The word is below 2^64 in magnitude, and the exponent
 * from -1088 to 1087. */
HOST_DEVICE void exact_sum_add_word(struct exact_sum *sum, __int128 word, int exponent) {
  if (word == 0)
    return;
  unsigned place = (unsigned)(exponent + 64 * EXACT_SUM_ONES);
  __int128 shifted = wide_shift_left(word, (int)(place % 64));
  wide_add(&sum->digits[place / 64], (uint64_t)shifted);
  wide_add(&sum->digits[place / 64 + 1], shifted >> 64);
  sum->used_digits |= (uint64_t)3 << place / 64;
}

HOST_DEVICE void exact_sum_change(struct exact_sum *sum, struct value value, int64_t times) {
  struct number_parts parts = number_parts_of(value);
  sum->count += value.tag != TAG_NULL ? times : 0;
  sum->real_count += value.tag == TAG_REAL ? times : 0;
  if (parts.infinite)
    sum->infinities[parts.negative] += times;
  int64_t sign = times * (1 - 2 * parts.negative);
  exact_sum_add_word(sum, (__int128)parts.mantissa * sign, parts.exponent);
}

/* Takes a number or NULL. */
HOST_DEVICE void exact_sum_add(struct exact_sum *sum, struct value value) {
  exact_sum_change(sum, value, 1);
}

/* Undoes the addition of this value, also its effect on the result's type. */
HOST_DEVICE void exact_sum_remove(struct exact_sum *sum, struct value value) {
  exact_sum_change(sum, value, -1);
}

HOST_DEVICE void exact_sum_merge(struct exact_sum *into, const struct exact_sum *other) {
  into->count += other->count;
  into->real_count += other->real_count;
  into->infinities[0] += other->infinities[0];
  into->infinities[1] += other->infinities[1];
  into->used_digits |= other->used_digits;
  for (int digit = 0; digit < EXACT_SUM_DIGITS; digit++)
    wide_add(&into->digits[digit], wide_number(other->digits[digit]));
}

/* The sum of values among which is at least one infinity. */
HOST_DEVICE struct value sum_of_infinities(bool positive, bool negative) {
  uint64_t infinity = (uint64_t)0x7ff << 52 | (negative ? SIGN_BIT : 0);
  return positive && negative ? value_null() : value_make(TAG_REAL, infinity);
}

/* Any function but count, of `count` numbers whose REAL total is known. */
HOST_DEVICE struct value sum_from_total(enum sum_function function, double total, uint64_t count) {
  if (count == 0 && function != SUM_TOTAL)
    return value_null();
  return value_real(function == SUM_AVG ? total / (double)count : total);
}

HOST_DEVICE double exact_sum_round(const struct exact_sum *sum) {
  struct rounder rounder = {{0, 0}, 0};
  uint64_t used = sum->used_digits;
  int last = bit_width(used) - 1;
  for (int digit = bit_width(used & (0 - used)) - 1; used && digit <= last; digit++)
    rounder_push(&rounder, wide_number(sum->digits[digit]), 64 * (digit - EXACT_SUM_ONES),
                 digit < last ? 64 : 0);
  return leading_bits_round(rounder.leading);
}

/* The sum, when it is whole and below 2^127. Digits under the ones may still hold carries. */
HOST_DEVICE __int128 exact_sum_whole(const struct exact_sum *sum) {
  __int128 carry = 0;
  uint64_t used = sum->used_digits | (uint64_t)1 << EXACT_SUM_ONES;
  for (int digit = bit_width(used & (0 - used)) - 1; digit < EXACT_SUM_ONES; digit++)
    carry = (carry + wide_number(sum->digits[digit])) >> 64;
  struct wide whole = wide_make(carry + wide_number(sum->digits[EXACT_SUM_ONES]));
  whole.high += sum->digits[EXACT_SUM_ONES + 1].low;
  return wide_number(whole);
}

HOST_DEVICE struct value exact_sum_result(const struct exact_sum *sum, enum sum_function function) {
  if (function == SUM_COUNT)
    return value_integer((int64_t)sum->count);
  if (sum->infinities[0] || sum->infinities[1])
    return sum_of_infinities(sum->infinities[0] != 0, sum->infinities[1] != 0);
  if (function == SUM_SUM && sum->count && !sum->real_count)
    return wide_to_integer(exact_sum_whole(sum));
  return sum_from_total(function, exact_sum_round(sum), sum->count);
}

#endif
