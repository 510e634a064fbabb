/* Numbers from text and as text.
 *
 * SQLite's conversions are not correctly rounded, and have been rewritten several times. These give
 * an answer only where every version's error is too small to change it. */
#ifndef GPUSORT_SCALAR_DECIMAL_H
#define GPUSORT_SCALAR_DECIMAL_H

#include <math.h>

#include "kernels/common/wide.h"
#include "kernels/scalar/scalar.h"

/* The number with which a text starts: digits * 10^exponent. */
struct decimal {
  uint64_t digits;
  int exponent;
  bool negative;
  bool found; /* if not, the number is 0 */
  bool real;  /* it has a point or an exponent */
  bool whole; /* there is nothing else but spaces */
  bool odd;
};

/* SQLite ignores some digits after the 18th. Returns how many there were. */
HOST_DEVICE int decimal_read_digits(struct reader *reader, struct decimal *decimal) {
  const uint8_t *start = reader->at;
  for (; byte_is_digit(reader_peek(reader)); reader->at++) {
    decimal->odd |= decimal->digits >= 100000000000000000;
    decimal->digits = decimal->digits * 10 + (*reader->at - '0');
  }
  return (int)(reader->at - start);
}

HOST_DEVICE bool decimal_read_sign(struct reader *reader) {
  return !reader_accept(reader, '+') && reader_accept(reader, '-');
}

/* Spaces, a sign and digits. */
HOST_DEVICE struct decimal decimal_read_integer(struct reader *reader) {
  struct decimal decimal = {0, 0, false, false, false, false, false};
  reader_skip_spaces(reader);
  decimal.negative = decimal_read_sign(reader);
  decimal.found = decimal_read_digits(reader, &decimal) > 0;
  return decimal;
}

HOST_DEVICE_CALL struct decimal decimal_read(struct scalar text) {
  struct reader reader = reader_of(text);
  struct decimal decimal = decimal_read_integer(&reader);
  if ((decimal.real = reader_accept(&reader, '.'))) {
    decimal.exponent = -decimal_read_digits(&reader, &decimal);
    decimal.found |= decimal.exponent < 0;
    decimal.odd |= !decimal.found;
  }
  if (decimal.found && reader_accept_word(&reader, "e")) {
    struct decimal power = {0, 0, decimal_read_sign(&reader), false, false, false, false};
    int length = decimal_read_digits(&reader, &power);
    decimal.odd |= length < 1 || length > 3;
    decimal.exponent += (power.negative ? -1 : 1) * (int)(power.digits % 1000);
    decimal.real = true;
  }
  reader_skip_spaces(&reader);
  decimal.whole = decimal.found && reader.at == reader.end;
  /* Whether a NUL ends the text depends on the version, and where -0 stays so on the operator. */
  decimal.odd |= (reader.at < reader.end && !*reader.at) || (decimal.negative && !decimal.digits);
  return decimal;
}

HOST_DEVICE int64_t decimal_integer(struct decimal decimal) {
  return decimal.negative ? -(int64_t)decimal.digits : (int64_t)decimal.digits;
}

/* digits / 10^places, or 0 if that lies too near the middle between two doubles. A quotient of 64
 * bits has 11 to spare. From 3.43 to 3.46, SQLite rounds to 64 bits once for each place. */
HOST_DEVICE_CALL double decimal_quotient(uint64_t digits, int places, int version) {
  uint64_t fives = 1;
  for (int i = 0; i < places; i++)
    fives *= 5;
  int exponent = bit_width(digits) - bit_width(fives) - places - 63;
  unsigned __int128 dividend = (unsigned __int128)(digits << (64 - bit_width(digits))) << 63;
  uint64_t quotient = (uint64_t)(dividend / (fives << (64 - bit_width(fives))));
  int beyond_middle = (int)((quotient >> 63 ? quotient : quotient << 1) & 0x7ff) - 0x400;
  int error = version >= 3043000 && version < 3047000 ? 4 + 2 * places : 4;
  return beyond_middle >= -error && beyond_middle <= error
             ? 0
             : (double)quotient * power_of_two(exponent);
}

HOST_DEVICE struct scalar decimal_real(struct decimal decimal, int version) {
  const uint64_t exact = (uint64_t)1 << 53;
  uint64_t digits = decimal.digits;
  int places = -decimal.exponent;
  if (decimal.odd || !digits)
    return decimal.odd ? scalar_odd() : scalar_real(0);
  for (; places > 0 && digits % 10 == 0; places--)
    digits /= 10;
  for (; places < 0 && digits < exact / 10; places++)
    digits *= 10;
  if (places < 0 || places > 27) /* 5^27 is the last to fit 64 bits */
    return scalar_odd();
  /* Hundredths are never that near the middle. */
  double real = digits < exact && places <= 2 ? (double)digits / (places == 2   ? 100
                                                                  : places == 1 ? 10
                                                                                : 1)
                                              : decimal_quotient(digits, places, version);
  return real == 0 ? scalar_odd() : scalar_real(decimal.negative ? -real : real);
}

/* At least `width` digits. Returns their end. */
HOST_DEVICE uint8_t *digits_write(uint8_t *out, uint64_t number, int width) {
  int count = 1;
  for (uint64_t power = 10; count < 19 && number >= power; power *= 10)
    count++;
  count = MAXIMUM(count, width);
  for (int i = count; i-- > 0; number /= 10)
    out[i] = (uint8_t)('0' + number % 10);
  return out + count;
}

HOST_DEVICE uint8_t *integer_write(uint8_t *out, int64_t integer) {
  *out = '-';
  return digits_write(out + (integer < 0), integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer,
                      1);
}

/* SQLite prints 15 digits, or from 3.52 up to 17. A real that 12 spell comes out the same in both.
 * NULL for any other, and for those that it prints with an exponent. The exception is a real just
 * above a power of two that starts with 8 or 9, whose error can reach the 16th digit. */
HOST_DEVICE uint8_t *real_write(uint8_t *out, double real, bool long_form) {
  double size = fabs(real);
  if (real_to_bits(real) != 0 && !(size >= 1e-4 && size < 1e15))
    return NULL;
  uint64_t unit = 1;
  int places = 0;
  for (; rint(size * (double)unit) / (double)unit != size; unit *= 10, places++)
    if (size * (double)unit >= 1e11)
      return NULL;
  uint64_t digits = (uint64_t)rint(size * (double)unit);
  uint64_t leading = 1;
  while (leading * 10 <= digits)
    leading *= 10;
  double power = real_from_bits(real_to_bits(size) >> 52 << 52);
  if (long_form && places && power * (double)unit > 8.1 * (double)leading)
    return NULL;
  *out = '-';
  out = digits_write(out + (real < 0), digits / unit, 1);
  *out = '.';
  return digits_write(out + 1, digits % unit, places);
}

HOST_DEVICE_CALL struct scalar number_as_text(struct scalar_context *context,
                                              struct scalar number) {
  int digits = context->environment->dialect.real_digits;
  if (!room_holds(context, 24))
    return scalar_odd();
  if (number.type == SCALAR_INTEGER)
    return room_take(context, integer_write(context->room, (int64_t)number.bits));
  uint8_t *end = digits == 0 || digits == 15 || digits == 17
                     ? real_write(context->room, real_from_bits(number.bits), digits == 17)
                     : NULL;
  return end ? room_take(context, end) : scalar_odd();
}

#endif
