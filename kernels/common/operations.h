/* SQLite's arithmetic, comparisons and logic on single values: the meaning of every operation of a
 * program, for both backends. Faster loops elsewhere must give these same bits. */
#ifndef GPUSORT_COMMON_OPERATIONS_H
#define GPUSORT_COMMON_OPERATIONS_H

#include "kernels/common/program.h"

/* How many values an operation takes from the stack. Each pushes one. */
HOST_DEVICE int operation_arity(int operation) {
  return (operation >= OP_NOT) + (operation >= OP_ADD) + (operation >= OP_CHOOSE);
}

/* Whether the value is a number other than zero. */
HOST_DEVICE bool value_is_true(struct value value) {
  return value.tag == TAG_REAL ? value.bits << 1 != 0 : value.tag == TAG_INTEGER && value.bits != 0;
}

HOST_DEVICE bool value_is_false(struct value value) {
  return value.tag == TAG_REAL ? value.bits << 1 == 0 : value.tag == TAG_INTEGER && value.bits == 0;
}

HOST_DEVICE struct value value_of_truth(int truth) {
  return value_make(truth == TRUTH_UNKNOWN ? TAG_NULL : TAG_INTEGER, truth == TRUTH_TRUE);
}

/* A number as CAST makes it an integer: towards zero, and saturating. */
HOST_DEVICE int64_t value_as_integer(struct value value) {
  if (value.tag != TAG_REAL)
    return (int64_t)value.bits;
  double real = real_from_bits(value.bits);
  if (real >= 9223372036854775808.0)
    return INT64_MAX;
  return real <= -9223372036854775808.0 ? INT64_MIN : (int64_t)real;
}

/* A real that is a whole number, as an integer; any other value as it is. */
HOST_DEVICE struct value value_whole(struct value value) {
  double real = real_from_bits(value.bits);
  return value.tag == TAG_REAL && real > -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real
             ? value_integer((int64_t)real)
             : value;
}

/* The sign bit of these says whether the wrapped result is wrong. */
HOST_DEVICE uint64_t addition_overflow(uint64_t a, uint64_t b) {
  return (a ^ (a + b)) & (b ^ (a + b));
}

HOST_DEVICE uint64_t subtraction_overflow(uint64_t a, uint64_t b) {
  return (a ^ b) & (a ^ (a - b));
}

HOST_DEVICE bool multiplication_overflows(int64_t a, int64_t b) {
#ifdef __CUDACC__
  __int128 product = (__int128)a * b;
  return product != (int64_t)product;
#else
  int64_t product;
  return __builtin_mul_overflow(a, b, &product);
#endif
}

/* + - * / of two numbers. What does not fit an integer is done again in doubles. */
HOST_DEVICE struct value number_arithmetic(int operation, struct value a, struct value b) {
  if (operation == OP_DIVIDE && value_is_false(b))
    return value_null();
  if (a.tag == TAG_INTEGER && b.tag == TAG_INTEGER) {
    if (operation == OP_ADD && !(addition_overflow(a.bits, b.bits) & SIGN_BIT))
      return value_make(TAG_INTEGER, a.bits + b.bits);
    if (operation == OP_SUBTRACT && !(subtraction_overflow(a.bits, b.bits) & SIGN_BIT))
      return value_make(TAG_INTEGER, a.bits - b.bits);
    if (operation == OP_MULTIPLY && !multiplication_overflows((int64_t)a.bits, (int64_t)b.bits))
      return value_make(TAG_INTEGER, a.bits * b.bits);
    if (operation == OP_DIVIDE && !(a.bits == SIGN_BIT && b.bits == UINT64_MAX))
      return value_integer((int64_t)a.bits / (int64_t)b.bits);
  }
  double left = value_as_real(a), right = value_as_real(b);
  if (operation == OP_ADD || operation == OP_SUBTRACT)
    return value_real(operation == OP_ADD ? left + right : left - right);
  return value_real(operation == OP_MULTIPLY ? left * right : left / right);
}

/* Of the operands cast to integers, but a REAL if either was. */
HOST_DEVICE struct value number_remainder(struct value a, struct value b) {
  int64_t divisor = value_as_integer(b);
  if (divisor == 0)
    return value_null();
  int64_t rest = divisor == -1 ? 0 : value_as_integer(a) % divisor;
  return a.tag == TAG_REAL || b.tag == TAG_REAL ? value_real((double)rest) : value_integer(rest);
}

/* A negative distance shifts the other way. Shifts to the right keep the sign. */
HOST_DEVICE int64_t integer_shift(int64_t integer, int64_t distance, bool left) {
  uint64_t places = distance < 0 ? 0 - (uint64_t)distance : (uint64_t)distance;
  if (left == (distance < 0))
    return integer >> MINIMUM(places, 63);
  return places < 64 ? (int64_t)((uint64_t)integer << places) : 0;
}

/* Whether a comparison holds of two values in this order: negative, zero or positive. */
HOST_DEVICE bool comparison_holds(int operation, int order) {
  switch (operation) {
  case OP_LESS:
    return order < 0;
  case OP_LESS_EQUAL:
    return order <= 0;
  case OP_GREATER:
    return order > 0;
  case OP_GREATER_EQUAL:
    return order >= 0;
  default:
    return (order == 0) == (operation == OP_EQUAL || operation == OP_IS);
  }
}

HOST_DEVICE struct value operation_unary(int operation, struct value a) {
  if (operation == OP_IS_NULL && a.tag != TAG_ERROR)
    return value_integer(a.tag == TAG_NULL);
  if (a.tag == TAG_ERROR || a.tag == TAG_NULL)
    return a;
  switch (operation) {
  case OP_NOT:
    return value_integer(!value_is_true(a));
  case OP_ABS:
    if (a.tag == TAG_REAL) /* SQLite leaves -0.0 as it is */
      return value_make(TAG_REAL, a.bits > SIGN_BIT ? a.bits ^ SIGN_BIT : a.bits);
    if (a.bits == SIGN_BIT)
      return value_overflow();
    return value_make(TAG_INTEGER, a.bits & SIGN_BIT ? 0 - a.bits : a.bits);
  case OP_BIT_NOT:
    return value_integer(~value_as_integer(a));
  case OP_TO_INTEGER:
    return value_integer(value_as_integer(a));
  default:
    return value_make(TAG_REAL, real_to_bits(value_as_real(a)));
  }
}

/* Of operands that are neither NULL nor errors, and that do not decide an AND or OR. */
HOST_DEVICE struct value operation_strict(int operation, struct value a, struct value b) {
  switch (operation) {
  case OP_ADD:
  case OP_SUBTRACT:
  case OP_MULTIPLY:
  case OP_DIVIDE:
    return number_arithmetic(operation, a, b);
  case OP_REMAINDER:
    return number_remainder(a, b);
  case OP_BIT_AND:
    return value_integer(value_as_integer(a) & value_as_integer(b));
  case OP_BIT_OR:
    return value_integer(value_as_integer(a) | value_as_integer(b));
  case OP_SHIFT_LEFT:
  case OP_SHIFT_RIGHT:
    return value_integer(
        integer_shift(value_as_integer(a), value_as_integer(b), operation == OP_SHIFT_LEFT));
  case OP_AND:
  case OP_OR:
    return value_integer(operation == OP_AND);
  case OP_LEAST:
  case OP_GREATEST:
    return (value_compare(a, b) >= 0) == (operation == OP_LEAST) ? b : a;
  default:
    return value_integer(comparison_holds(operation, value_compare(a, b)));
  }
}

HOST_DEVICE struct value operation_binary(int operation, struct value a, struct value b) {
  if (operation == OP_COALESCE)
    return a.tag == TAG_NULL ? b : a;
  if (operation == OP_AND && (value_is_false(a) || value_is_false(b)))
    return value_integer(0);
  if (operation == OP_OR && (value_is_true(a) || value_is_true(b)))
    return value_integer(1);
  if (a.tag == TAG_ERROR || b.tag == TAG_ERROR)
    return a.tag == TAG_ERROR ? a : b;
  if (operation == OP_NULLIF)
    return value_compare(a, b) == 0 ? value_null() : a;
  if ((a.tag == TAG_NULL || b.tag == TAG_NULL) && operation != OP_IS && operation != OP_IS_NOT)
    return value_null();
  return operation_strict(operation, a, b);
}

HOST_DEVICE struct value operation_choose(struct value otherwise, struct value condition,
                                          struct value then) {
  if (condition.tag == TAG_ERROR)
    return condition;
  return value_is_true(condition) ? then : otherwise;
}

HOST_DEVICE struct value operation_row(const struct vector *input, size_t item) {
  uint32_t row = input->rows ? input->rows[item] : (uint32_t)item;
  return row == ROW_NONE ? value_null() : value_integer(row);
}

HOST_DEVICE bool test_range_holds(const struct test_range *range, uint64_t ordinal) {
  bool within = ordinal >= range->low && ordinal <= range->high;
  if (!within || !range->members)
    return within;
  const uint64_t *member = range->members;
  for (uint32_t left = range->member_count; left > 1; left -= left / 2)
    member += member[left / 2] <= ordinal ? left / 2 : 0;
  return range->member_count && *member == ordinal;
}

HOST_DEVICE struct value operation_test(const struct test *test, struct value value) {
  if (value.tag == TAG_ERROR)
    return value;
  if (value.tag == TAG_NULL)
    return value_of_truth(test->if_null);
  bool inside = test_range_holds(&test->ranges[value.tag - TAG_INTEGER], value_ordinal(value));
  return value_of_truth(inside ? test->inside : test->outside);
}

#endif
