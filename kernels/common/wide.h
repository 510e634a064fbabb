/* 128-bit integers, and the one way in which a longer integer is rounded to a double. */
#ifndef GPUSORT_COMMON_WIDE_H
#define GPUSORT_COMMON_WIDE_H

#include "kernels/common/value.h"

/* Two's complement. Unlike __int128 it needs only the 8-byte alignment that SQLite's allocator
 * gives, and its halves can be added atomically. */
struct wide {
  uint64_t low, high;
};

HOST_DEVICE struct wide wide_make(__int128 number) {
  struct wide wide = {(uint64_t)number, (uint64_t)(number >> 64)};
  return wide;
}

HOST_DEVICE __int128 wide_number(struct wide wide) {
  return (__int128)((unsigned __int128)wide.high << 64 | wide.low);
}

/* Wraps around. */
HOST_DEVICE void wide_add(struct wide *wide, __int128 number) {
  *wide = wide_make((__int128)((unsigned __int128)wide_number(*wide) + number));
}

/* number * 2^shift, of either sign. */
HOST_DEVICE __int128 wide_shift_left(__int128 number, int shift) {
  return (__int128)((unsigned __int128)number << shift);
}

/* number / 2^shift, made odd if that is inexact. Rounding this again, to at least two bits fewer,
 * gives what rounding the exact quotient would. */
HOST_DEVICE __int128 wide_shift_to_odd(__int128 number, int shift) {
  __int128 quotient = number >> shift;
  return quotient | (wide_shift_left(quotient, shift) != number);
}

/* The bits needed to write `number`, apart from its sign. */
HOST_DEVICE int wide_width(__int128 number) {
  struct wide plain = wide_make(number ^ number >> 127);
  return plain.high ? 64 + bit_width(plain.high) : bit_width(plain.low);
}

HOST_DEVICE struct value wide_to_integer(__int128 number) {
  return number == (int64_t)number ? value_integer((int64_t)number) : value_overflow();
}

/* For exponents from -1022 to 1023. */
HOST_DEVICE double power_of_two(int exponent) {
  return real_from_bits((uint64_t)(exponent + 1023) << 52);
}

/* mantissa * 2^exponent: the leading 63 bits of a number, odd if more were cut off. */
struct leading_bits {
  int64_t mantissa;
  int exponent;
};

/* For a number within 2^126 of zero. Vector code has no 128-bit shifts. */
HOST_DEVICE struct leading_bits leading_bits_of(struct wide number, int exponent) {
  uint64_t sign = 0 - (number.high >> 63);
  uint64_t shift = (uint64_t)bit_width((number.high << 1 | number.low >> 63) ^ sign);
  uint64_t kept = number.low >> shift | number.high << 1 << (63 - shift);
  uint64_t cut = number.low << 1 << (63 - shift);
  struct leading_bits leading = {(int64_t)(kept | (cut != 0)), exponent + (int)shift};
  return leading;
}

/* The nearest double. Only the conversion rounds: a sum of doubles that is small enough to be
 * subnormal is exact. Two factors reach exponents that one cannot. */
HOST_DEVICE double leading_bits_round(struct leading_bits leading) {
  int half = leading.exponent >> 1;
  return (double)leading.mantissa * power_of_two(half) * power_of_two(leading.exponent - half);
}

/* Rounds a number of any length in constant space, given its digits from the least significant up.
 * Zero it to start. */
struct rounder {
  struct leading_bits leading;
  int64_t carry;
};

/* Takes digit * 2^exponent, where the digit is below 2^124 in magnitude. The next digit's exponent
 * is `step` higher, and this digit is below 2^(step + 62); step is 0 for the last.
 *
 * What is kept of a digit lies within half a step of zero. So all the lower digits together cannot
 * cancel more than one bit of it, and their leading bits stand for them. */
HOST_DEVICE void rounder_push(struct rounder *rounder, __int128 digit, int exponent, int step) {
  digit += rounder->carry;
  if (step) {
    rounder->carry = (int64_t)(((digit >> (step - 1)) + 1) >> 1);
    digit -= wide_shift_left(rounder->carry, step);
  }
  if (digit == 0)
    return;
  int room = 125 - wide_width(digit);
  __int128 lower = rounder->leading.mantissa;
  if (lower) {
    int gap = exponent - room - rounder->leading.exponent;
    lower = gap > 0 ? wide_shift_to_odd(lower, MINIMUM(gap, 64)) : wide_shift_left(lower, -gap);
  }
  rounder->leading =
      leading_bits_of(wide_make(wide_shift_left(digit, room) + lower), exponent - room);
}

#endif
