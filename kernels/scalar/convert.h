/* CAST, affinities, and what operators and functions make of an argument of another type.
 *
 * Each passes on NULL, and an odd value. */
#ifndef GPUSORT_SCALAR_CONVERT_H
#define GPUSORT_SCALAR_CONVERT_H

#include "kernels/common/operations.h"
#include "kernels/scalar/decimal.h"

/* Blobs are odd wherever SQLite would read them as text. */
HOST_DEVICE struct scalar unless_blob(struct scalar scalar) {
  return scalar.type == SCALAR_BLOB ? scalar_odd() : scalar;
}

HOST_DEVICE struct scalar as_text(struct scalar_context *context, struct scalar scalar) {
  return scalar_is_number(scalar) ? number_as_text(context, scalar) : unless_blob(scalar);
}

HOST_DEVICE_CALL struct scalar as_integer(struct scalar scalar) {
  if (scalar.type != SCALAR_TEXT)
    return scalar.type == SCALAR_REAL ? scalar_integer(value_as_integer(scalar_value(scalar)))
                                      : unless_blob(scalar);
  struct reader reader = reader_of(scalar);
  struct decimal decimal = decimal_read_integer(&reader);
  return decimal.odd ? scalar_odd() : scalar_integer(decimal_integer(decimal));
}

HOST_DEVICE_CALL struct scalar as_real(const struct scalar_context *context, struct scalar scalar) {
  if (scalar.type == SCALAR_TEXT)
    return decimal_real(decimal_read(scalar), context->environment->dialect.version);
  return scalar.type == SCALAR_INTEGER ? scalar_real((double)(int64_t)scalar.bits)
                                       : unless_blob(scalar);
}

/* What becomes of a text that is more than a number. */
enum leftover {
  LEFTOVER_IGNORED,   /* as in arithmetic */
  LEFTOVER_IS_TEXT,   /* as under numeric affinity */
  LEFTOVER_MAKES_REAL /* as in a sum */
};

HOST_DEVICE_CALL struct scalar as_number(const struct scalar_context *context, struct scalar scalar,
                                         enum leftover leftover) {
  if (scalar.type != SCALAR_TEXT)
    return leftover == LEFTOVER_IS_TEXT ? scalar : unless_blob(scalar);
  struct decimal decimal = decimal_read(scalar);
  if (!decimal.odd && !decimal.whole && leftover == LEFTOVER_IS_TEXT)
    return scalar;
  if (decimal.odd || decimal.real || (!decimal.whole && leftover == LEFTOVER_MAKES_REAL))
    return decimal_real(decimal, context->environment->dialect.version);
  return scalar_integer(decimal_integer(decimal));
}

#define SCALAR_FUNCTION(name)                                                                      \
  HOST_DEVICE_CALL struct scalar scalar_##name(struct scalar_context *context UNUSED,              \
                                               const struct scalar *arguments, int count UNUSED)

SCALAR_FUNCTION(numeric_affinity) {
  return as_number(context, arguments[0], LEFTOVER_IS_TEXT);
}

SCALAR_FUNCTION(text_affinity) {
  return scalar_is_number(arguments[0]) ? number_as_text(context, arguments[0]) : arguments[0];
}

SCALAR_FUNCTION(operand) {
  return as_number(context, arguments[0], LEFTOVER_IGNORED);
}

SCALAR_FUNCTION(addend) {
  return as_number(context, arguments[0], LEFTOVER_MAKES_REAL);
}

SCALAR_FUNCTION(cast_text) {
  struct scalar value = arguments[0];
  return value.type == SCALAR_BLOB ? scalar_make(SCALAR_TEXT, value.bits, value.length)
                                   : as_text(context, value);
}

SCALAR_FUNCTION(cast_blob) {
  struct scalar text = scalar_cast_text(context, arguments, count);
  return text.type == SCALAR_TEXT ? scalar_make(SCALAR_BLOB, text.bits, text.length) : text;
}

/* Text that spells a whole real becomes an integer, up to a size that depends on the version. */
SCALAR_FUNCTION(cast_numeric) {
  struct scalar number = as_number(context, arguments[0], LEFTOVER_IGNORED);
  double real = real_from_bits(number.bits);
  if (arguments[0].type != SCALAR_TEXT || number.type != SCALAR_REAL || real != floor(real))
    return number;
  return fabs(real) < 1e15 ? scalar_integer((int64_t)real) : scalar_odd();
}

#endif
