/* Runs a scalar program for one item. Both backends call scalar_run_item, and do nothing else. */
#ifndef GPUSORT_SCALAR_INTERPRET_H
#define GPUSORT_SCALAR_INTERPRET_H

#include "kernels/scalar/date.h"
#include "kernels/scalar/intern.h"
#include "kernels/scalar/json.h"
#include "kernels/scalar/number.h"
#include "kernels/scalar/pattern.h"

/* Of two strings: negative, zero or positive. NOCASE stops at a NUL that both have. */
HOST_DEVICE_CALL int strings_compare(struct scalar a, struct scalar b, int collation) {
  if (a.type != b.type)
    return a.type == SCALAR_TEXT ? -1 : 1;
  const uint8_t *left = scalar_bytes(a), *right = scalar_bytes(b);
  bool folds = a.type == SCALAR_TEXT && collation == COMPARE_WITHOUT_CASE;
  if (a.type == SCALAR_TEXT && collation == COMPARE_WITHOUT_END_SPACES) {
    while (a.length && left[a.length - 1] == ' ')
      a.length--;
    while (b.length && right[b.length - 1] == ' ')
      b.length--;
  }
  for (uint32_t i = 0; i < MINIMUM(a.length, b.length); i++) {
    int order =
        folds ? (int)letter_lower(left[i]) - (int)letter_lower(right[i]) : left[i] - right[i];
    if (order)
      return order;
    if (folds && !left[i])
      break;
  }
  return (a.length > b.length) - (a.length < b.length);
}

/* An operation that compares, of which some operand is a string. Codes stand in for the strings. */
HOST_DEVICE struct scalar compare_with_strings(int operation, struct scalar a, struct scalar b,
                                               int collation) {
  int order = scalar_is_string(a) && scalar_is_string(b) ? strings_compare(a, b, collation) : 0;
  struct value left = scalar_is_string(a) ? value_make(TAG_CODE, order > 0) : scalar_value(a);
  struct value right = scalar_is_string(b) ? value_make(TAG_CODE, order < 0) : scalar_value(b);
  struct value result = operation_binary(operation, left, right);
  if (result.tag != TAG_CODE)
    return scalar_of_value(result);
  bool is_left = left.tag == TAG_CODE && result.bits == left.bits &&
                 !(operation == OP_LEAST && right.tag == TAG_CODE && order == 0);
  return is_left ? a : b;
}

/* What an operation that wants a number makes of a string. */
HOST_DEVICE_CALL struct scalar operand_for(struct scalar_context *context, int operation,
                                           struct scalar operand) {
  if (!scalar_is_string(operand))
    return operand;
  if (operation == OP_BIT_NOT || operation == OP_TO_INTEGER ||
      (operation >= OP_BIT_AND && operation <= OP_SHIFT_RIGHT))
    return as_integer(operand);
  if (operation == OP_ABS || operation == OP_TO_REAL)
    return as_real(context, operand);
  struct scalar number = as_number(context, operand, LEFTOVER_IGNORED);
  /* % reads the text a second time, as an integer. */
  return operation == OP_REMAINDER && number.type == SCALAR_REAL ? scalar_odd() : number;
}

HOST_DEVICE struct scalar apply_unary(struct scalar_context *context, int operation,
                                      struct scalar a) {
  if (operation == OP_IS_NULL)
    return scalar_integer(a.type == SCALAR_NULL);
  return scalar_of_value(
      operation_unary(operation, scalar_value(operand_for(context, operation, a))));
}

HOST_DEVICE_CALL struct scalar apply_binary(struct scalar_context *context, int operation,
                                            struct scalar a, struct scalar b, int collation) {
  if (scalar_is_string(a) || scalar_is_string(b)) {
    if (operation >= OP_EQUAL && operation != OP_AND && operation != OP_OR)
      return compare_with_strings(operation, a, b, collation);
    a = operand_for(context, operation, a);
    b = operand_for(context, operation, b);
  }
  return scalar_of_value(operation_binary(operation, scalar_value(a), scalar_value(b)));
}

HOST_DEVICE struct scalar apply_call(struct scalar_context *context, int which,
                                     const struct scalar *arguments, int count) {
#define AS_CASE(function, ...)                                                                     \
  case CALL_##function:                                                                            \
    return scalar_##function(context, arguments, count);
  switch (which) {
    SCALAR_FUNCTIONS(AS_CASE)
  default:
    return scalar_odd();
  }
#undef AS_CASE
}

HOST_DEVICE struct scalar input_at(const struct scalar_input *input, size_t item) {
  struct value value = vector_at(&input->values, item);
  if (value.tag != TAG_CODE)
    return scalar_of_value(value);
  const struct entry *entry = input->strings[value.bits];
  return scalar_make(entry->header & 1 ? SCALAR_BLOB : SCALAR_TEXT, (uintptr_t)entry->bytes,
                     entry->header / 2);
}

/* `stack` has SCALAR_DEPTH places. */
HOST_DEVICE struct scalar interpret(const struct scalar_program *program,
                                    struct scalar_context *context, size_t item,
                                    struct scalar *stack) {
  struct scalar *end = stack;
  for (uint32_t next = 0; next < program->length;) {
    const struct scalar_step *step = &program->steps[next++];
    struct scalar result;
    switch (step->kind) {
    case STEP_CONSTANT:
      result = step->constant;
      result.bits += scalar_is_string(result) ? (uintptr_t)program->bytes : 0;
      break;
    case STEP_INPUT:
      result = input_at(&program->inputs[step->which], item);
      break;
    case STEP_OPERATION:
      end -= step->count;
      result = step->count == 1
                   ? apply_unary(context, step->which, end[0])
                   : apply_binary(context, step->which, end[0], end[1], step->collation);
      break;
    case STEP_CALL:
      end -= step->count;
      result = apply_call(context, step->which, end, step->count);
      break;
    case STEP_JUMP:
      next = step->target;
      continue;
    case STEP_JUMP_UNLESS:
      result = operand_for(context, OP_NOT, *--end);
      if (result.type == SCALAR_ODD)
        return result;
      next = value_is_true(scalar_value(result)) ? next : step->target;
      continue;
    case STEP_JUMP_WITH_VALUE:
      if (end[-1].type == SCALAR_NULL)
        end--;
      else
        next = step->target;
      continue;
    case STEP_MEMBER:
      end -= 2;
      result = apply_binary(context, OP_EQUAL, end[-1], end[1], step->collation);
      result = apply_binary(context, OP_OR, end[0], result, COMPARE_BYTES);
      break;
    default:
      end -= 2;
      result = end[1];
    }
    if (result.type == SCALAR_ODD)
      return result;
    *end++ = result;
  }
  return stack[0];
}

/* Writes the item's result, with `room` as scratch. Returns the HAS_ bit of its tag, or 0 if the
 * pass has overflown. */
HOST_DEVICE unsigned scalar_run_item(const struct scalar_pass *pass, size_t item, uint8_t *room,
                                     size_t room_bytes, struct scalar *stack) {
  struct scalar_context context = {&pass->program.environment, room, room + room_bytes, 0};
  struct scalar result = interpret(&pass->program, &context, item, stack);
  struct value value = scalar_value(result);
  if (scalar_is_string(result)) {
    value.tag = TAG_CODE;
    if (!string_intern(pass, result, &value.bits))
      return 0;
  } else if (result.type == SCALAR_ODD) {
    value = value_null();
    if (context.missing_day) {
      shared_raise(&pass->tally->last_missing_day, (uint64_t)context.missing_day);
      shared_raise(&pass->tally->first_missing_day, ~(uint64_t)context.missing_day);
    } else {
      pass->odd_items[shared_add(&pass->tally->odd_count, 1)] = (uint32_t)item;
    }
  }
  output_set(pass->out, item, value);
  return 1U << value.tag;
}

#endif
