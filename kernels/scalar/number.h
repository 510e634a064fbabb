/* The functions of numbers whose results are exact, and so the same on every backend. */
#ifndef GPUSORT_SCALAR_NUMBER_H
#define GPUSORT_SCALAR_NUMBER_H

#include "kernels/scalar/convert.h"

/* What is no number, even under numeric affinity, becomes NULL. */
HOST_DEVICE struct scalar number_or_null(const struct scalar_context *context,
                                         struct scalar scalar) {
  struct scalar number = as_number(context, scalar, LEFTOVER_IS_TEXT);
  return scalar_is_string(number) ? scalar_null() : number;
}

SCALAR_FUNCTION(floor) {
  struct scalar number = number_or_null(context, arguments[0]);
  return number.type == SCALAR_REAL ? scalar_real(floor(real_from_bits(number.bits))) : number;
}

SCALAR_FUNCTION(ceil) {
  struct scalar number = number_or_null(context, arguments[0]);
  return number.type == SCALAR_REAL ? scalar_real(ceil(real_from_bits(number.bits))) : number;
}

SCALAR_FUNCTION(trunc) {
  struct scalar number = number_or_null(context, arguments[0]);
  return number.type == SCALAR_REAL ? scalar_real(trunc(real_from_bits(number.bits))) : number;
}

SCALAR_FUNCTION(sqrt) {
  struct scalar number = number_or_null(context, arguments[0]);
  return scalar_is_number(number) ? scalar_real(sqrt(value_as_real(scalar_value(number)))) : number;
}

SCALAR_FUNCTION(sign) {
  struct scalar number = number_or_null(context, arguments[0]);
  double real = value_as_real(scalar_value(number));
  return scalar_is_number(number) ? scalar_integer((real > 0) - (real < 0)) : number;
}

/* SQLite prints the places and reads them back. Its versions part ways within rounding error of a
 * half, and over the sign of zero. */
HOST_DEVICE struct scalar round_to_places(double real, int64_t places, int version) {
  double scaled = fabs(real);
  if (places > 15)
    return scalar_odd();
  double unit = 1;
  for (int i = 0; i < places; i++)
    unit *= 10;
  scaled *= unit;
  if (scaled >= 1e13 || fabs(scaled - floor(scaled) - 0.5) <= scaled * 1e-14)
    return scalar_odd();
  bool negative = real_to_bits(real) & SIGN_BIT;
  struct decimal decimal = {(uint64_t)rint(scaled),  -(int)places, negative, true, true, true,
                            negative && scaled < 0.5};
  return decimal_real(decimal, version);
}

SCALAR_FUNCTION(round) {
  struct scalar places = count == 2 ? as_integer(arguments[1]) : scalar_integer(0);
  if (places.type != SCALAR_INTEGER)
    return places;
  struct scalar number = as_real(context, arguments[0]);
  double real = real_from_bits(number.bits);
  if (number.type != SCALAR_REAL || fabs(real) > 0x1p52)
    return number;
  if ((int64_t)places.bits > 0)
    return round_to_places(real, (int64_t)places.bits, context->environment->dialect.version);
  if ((int64_t)places.bits < INT32_MIN) /* older versions keep the low 32 bits */
    return scalar_odd();
  return scalar_real((double)(int64_t)(real + (real < 0 ? -0.5 : 0.5)));
}

SCALAR_FUNCTION(typeof) {
  switch (arguments[0].type) {
  case SCALAR_NULL:
    return scalar_text((const uint8_t *)"null", 4);
  case SCALAR_INTEGER:
    return scalar_text((const uint8_t *)"integer", 7);
  case SCALAR_REAL:
    return scalar_text((const uint8_t *)"real", 4);
  default:
    return scalar_text((const uint8_t *)(arguments[0].type == SCALAR_TEXT ? "text" : "blob"), 4);
  }
}

#endif
