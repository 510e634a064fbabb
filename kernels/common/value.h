/* The one form in which kernels see data: 64 bits and a tag.
 *
 * Text and blobs are codes in a dictionary, whose strings only kernels/scalar reads. Wherever a
 * kernel compares codes, the dictionary is ranked, so that they compare as the strings do. */
#ifndef GPUSORT_COMMON_VALUE_H
#define GPUSORT_COMMON_VALUE_H

#include "kernels/common/portable.h"

/* Row numbers are 32 bits, and this one is no row. */
#define ROW_NONE UINT32_MAX

#define SIGN_BIT ((uint64_t)1 << 63)

enum tag {
  TAG_NULL,    /* bits are 0 */
  TAG_INTEGER, /* an int64_t */
  TAG_REAL,    /* a double, never NaN */
  TAG_CODE,    /* text or a blob */
  /* Computing this value failed. Errors are values so that a row which is filtered out, or a CASE
   * branch which is not taken, fails nothing. Bits are 0 for "integer overflow", or else the
   * address of a message on the host. */
  TAG_ERROR,
  TAG_COUNT
};

/* Sets of tags. */
enum {
  HAS_NULL = 1 << TAG_NULL,
  HAS_INTEGER = 1 << TAG_INTEGER,
  HAS_REAL = 1 << TAG_REAL,
  HAS_CODE = 1 << TAG_CODE,
  HAS_ERROR = 1 << TAG_ERROR,
  HAS_NUMBER = HAS_INTEGER | HAS_REAL
};

struct value {
  uint64_t bits;
  uint8_t tag;
};

/* A read-only sequence of values in one backend's memory. Its length travels beside it. */
struct vector {
  const uint64_t *bits;
  const uint8_t *tags;  /* NULL when every value has `tag` */
  const uint32_t *rows; /* if not NULL, item i is at index rows[i] of bits and tags */
  uint8_t tag;
};

/* Where a kernel writes values. Where a kernel allows it, `tags` is NULL if the caller knows them.
 */
struct output {
  uint64_t *bits;
  uint8_t *tags;
};

HOST_DEVICE double real_from_bits(uint64_t bits) {
  double real;
  memcpy(&real, &bits, sizeof real);
  return real;
}

HOST_DEVICE uint64_t real_to_bits(double real) {
  uint64_t bits;
  memcpy(&bits, &real, sizeof bits);
  return bits;
}

HOST_DEVICE struct value value_make(enum tag tag, uint64_t bits) {
  struct value value = {bits, (uint8_t)tag};
  return value;
}

HOST_DEVICE struct value value_null(void) {
  return value_make(TAG_NULL, 0);
}

HOST_DEVICE struct value value_integer(int64_t integer) {
  return value_make(TAG_INTEGER, (uint64_t)integer);
}

/* NaN becomes NULL, as in SQLite. */
HOST_DEVICE struct value value_real(double real) {
  uint64_t bits = real_to_bits(real);
  return (bits & ~SIGN_BIT) > (uint64_t)0x7ff << 52 ? value_null() : value_make(TAG_REAL, bits);
}

HOST_DEVICE struct value value_overflow(void) {
  return value_make(TAG_ERROR, 0);
}

/* A number as a double. */
HOST_DEVICE double value_as_real(struct value value) {
  return value.tag == TAG_REAL ? real_from_bits(value.bits) : (double)(int64_t)value.bits;
}

HOST_DEVICE struct value vector_at(const struct vector *vector, size_t item) {
  size_t index = vector->rows ? vector->rows[item] : item;
  struct value value = {vector->bits[index], vector->tags ? vector->tags[index] : vector->tag};
  return value;
}

HOST_DEVICE void output_set(struct output output, size_t item, struct value value) {
  output.bits[item] = value.bits;
  if (output.tags)
    output.tags[item] = value.tag;
}

/* Ordinals are unsigned numbers that order the values of one tag. 0.0 and -0.0 share one. */
HOST_DEVICE uint64_t real_ordinal(uint64_t bits) {
  return bits & SIGN_BIT ? 0 - bits : bits | SIGN_BIT;
}

HOST_DEVICE double real_from_ordinal(uint64_t ordinal) {
  return real_from_bits(ordinal & SIGN_BIT ? ordinal ^ SIGN_BIT : 0 - ordinal);
}

HOST_DEVICE uint64_t value_ordinal(struct value value) {
  if (value.tag == TAG_REAL)
    return real_ordinal(value.bits);
  return value.tag == TAG_INTEGER ? value.bits ^ SIGN_BIT : value.bits;
}

/* An integer less the double nearest to it: -512 to 512, and 0 up to 2^53. */
HOST_DEVICE int64_t integer_rounding_error(int64_t integer) {
  double nearest = (double)integer;
  uint64_t whole = nearest >= 9223372036854775808.0 ? SIGN_BIT : (uint64_t)(int64_t)nearest;
  return (int64_t)((uint64_t)integer - whole);
}

/* SQLite's order: NULL, numbers compared exactly, then codes. Negative, zero or positive. */
HOST_DEVICE int value_compare(struct value a, struct value b) {
  if (a.tag == b.tag) {
    uint64_t left = value_ordinal(a), right = value_ordinal(b);
    return (left > right) - (left < right);
  }
  if (((1 << a.tag) | (1 << b.tag)) != HAS_NUMBER)
    return a.tag - b.tag;
  double left = value_as_real(a), right = value_as_real(b);
  if (left != right)
    return left < right ? -1 : 1;
  return (int)(a.tag == TAG_INTEGER ? integer_rounding_error((int64_t)a.bits)
                                    : -integer_rounding_error((int64_t)b.bits));
}

#endif
