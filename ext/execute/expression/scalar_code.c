#include "ext/execute/expression/scalar_code.h"

#include "ext/execute/expression/constants.h"
#include "kernels/scalar/modifier.h"

enum { ANY_TAG = HAS_NULL | HAS_NUMBER | HAS_CODE };

#define AS_FACTS(id, name, least, most, tags, place) [CALL_##id] = {(tags) | HAS_NULL, place},
static const struct {
  unsigned tags;
  int time_place;
} functions[] = {{ANY_TAG, NOT_A_DATE}, SCALAR_FUNCTIONS(AS_FACTS)};

/* The expression is walked twice: to measure, with no steps or bytes to write to, and to write. */
struct writer {
  struct execution *execution;
  const struct expr_inputs *inputs;
  struct scalar_code *code;
  struct scalar_step *steps;
  uint8_t *bytes;
  int depth;
};

static enum scalar_function function_of_conversion(enum conversion conversion) {
  static const enum scalar_function by_conversion[] = {[CONVERT_NUMERIC_AFFINITY] =
                                                           CALL_numeric_affinity,
                                                       [CONVERT_TEXT_AFFINITY] = CALL_text_affinity,
                                                       [CONVERT_OPERAND] = CALL_operand,
                                                       [CONVERT_ADDEND] = CALL_addend};
  return by_conversion[conversion];
}

static enum scalar_function function_of(const struct expr *expr) {
  if (expr->kind == EXPR_CAST)
    return expr->affinity == AFFINITY_TEXT   ? CALL_cast_text
           : expr->affinity == AFFINITY_BLOB ? CALL_cast_blob
                                             : CALL_cast_numeric;
  return expr->kind == EXPR_CONVERT ? function_of_conversion(expr->conversion) : expr->function;
}

unsigned scalar_call_tags(const struct expr *expr) {
  return functions[function_of(expr)].tags;
}

/* `change` is what the step does to the depth of the stack. Returns the step's number. */
OUT_OF_LINE static uint32_t add_step(struct writer *writer, enum step_kind kind, int which,
                                     int count, int change) {
  uint32_t number = writer->code->program.length++;
  if (writer->steps)
    writer->steps[number] =
        (struct scalar_step){.kind = kind, .which = (uint8_t)which, .count = (uint8_t)count};
  writer->depth += change;
  writer->code->fits &= writer->depth <= SCALAR_DEPTH;
  return number;
}

static void land_jump(struct writer *writer, uint32_t jump) {
  if (writer->steps)
    writer->steps[jump].target = writer->code->program.length;
}

static void set_collation(struct writer *writer, uint32_t step, enum collation collation) {
  if (writer->steps)
    writer->steps[step].collation = collation == COLLATION_NOCASE  ? COMPARE_WITHOUT_CASE
                                    : collation == COLLATION_RTRIM ? COMPARE_WITHOUT_END_SPACES
                                                                   : COMPARE_BYTES;
}

static void push_scalar(struct writer *writer, struct scalar constant) {
  uint32_t step = add_step(writer, STEP_CONSTANT, 0, 0, 1);
  uint32_t *byte_count = &writer->code->program.byte_count;
  if (scalar_is_string(constant)) {
    if (writer->steps)
      memcpy(writer->bytes + *byte_count, scalar_bytes(constant), constant.length);
    constant.bits = *byte_count;
    writer->code->fits &= !__builtin_add_overflow(*byte_count, constant.length, byte_count);
  }
  if (writer->steps)
    writer->steps[step].constant = constant;
}

OUT_OF_LINE static unsigned write_constant(struct writer *writer, const struct expr *expr,
                                           bool is_modifier) {
  struct datum datum = constant_datum(writer->execution, expr);
  struct scalar constant = scalar_of_value(datum.value);
  if (datum.value.tag == TAG_CODE)
    constant = scalar_make(datum.string.blob ? SCALAR_BLOB : SCALAR_TEXT,
                           (uintptr_t)datum.string.bytes, datum.string.length);
  push_scalar(writer, is_modifier
                          ? modifier_read(constant, writer->execution->query->dialect.version)
                          : constant);
  return 1U << datum.value.tag;
}

OUT_OF_LINE static unsigned write_input(struct writer *writer, const struct expr *expr) {
  struct scalar_code *code = writer->code;
  const struct array *array = expr_inputs_find(writer->inputs, expr);
  int place = 0;
  while (place < code->input_count && code->inputs[place] != array)
    place++;
  if (place == SCALAR_INPUTS)
    code->fits = false;
  else if (place == code->input_count)
    code->inputs[code->input_count++] = array;
  add_step(writer, STEP_INPUT, place, 0, 1);
  return array->tags;
}

static unsigned write_expr(struct writer *writer, const struct expr *expr);

static unsigned write_call(struct writer *writer, const struct expr *call) {
  enum scalar_function function = function_of(call);
  int time_place = functions[function].time_place, count = call->operand_count;
  for (int i = 0; i < count; i++)
    if (call->operands[i]->constant)
      write_constant(writer, call->operands[i], time_place != NOT_A_DATE && i > time_place);
    else
      write_expr(writer, call->operands[i]);
  add_step(writer, STEP_CALL, function, count, 1 - count);
  return functions[function].tags;
}

static unsigned write_choice(struct writer *writer, const struct expr *choice) {
  write_expr(writer, choice->operands[1]);
  uint32_t to_otherwise = add_step(writer, STEP_JUMP_UNLESS, 0, 0, -1);
  unsigned tags = write_expr(writer, choice->operands[2]);
  uint32_t to_end = add_step(writer, STEP_JUMP, 0, 0, -1);
  land_jump(writer, to_otherwise);
  tags |= write_expr(writer, choice->operands[0]);
  land_jump(writer, to_end);
  return tags;
}

static unsigned write_coalesce(struct writer *writer, const struct expr *coalesce) {
  unsigned tags = write_expr(writer, coalesce->operands[0]);
  uint32_t to_end = add_step(writer, STEP_JUMP_WITH_VALUE, 0, 0, -1);
  tags |= write_expr(writer, coalesce->operands[1]);
  land_jump(writer, to_end);
  return tags;
}

static unsigned write_in(struct writer *writer, const struct expr *in) {
  write_expr(writer, in->operands[0]);
  push_scalar(writer, scalar_integer(0));
  for (int i = 1; i < in->operand_count; i++) {
    write_expr(writer, in->operands[i]);
    set_collation(writer, add_step(writer, STEP_MEMBER, 0, 0, -1), in->collation);
  }
  add_step(writer, STEP_DROP_SECOND, 0, 0, -1);
  return HAS_INTEGER | HAS_NULL;
}

static unsigned write_operation(struct writer *writer, const struct expr *expr) {
  unsigned tags = 0;
  int arity = MINIMUM(expr->operand_count, 2);
  for (int i = 0; i < expr->operand_count; i++) {
    tags |= write_expr(writer, expr->operands[i]);
    if (i + 1 >= arity)
      set_collation(writer, add_step(writer, STEP_OPERATION, expr->operation, arity, 1 - arity),
                    expr->collation);
  }
  return HAS_NULL | (expr->operation >= OP_NULLIF ? tags : HAS_NUMBER);
}

/* Returns the tags that it may give. */
static unsigned write_expr(struct writer *writer, const struct expr *expr) {
  if (expr->constant)
    return write_constant(writer, expr, false);
  if (expr->kind == EXPR_COLUMN)
    return write_input(writer, expr);
  if (expr_is_host_call(expr)) {
    push_scalar(writer, scalar_odd());
    return 0;
  }
  if (expr->kind == EXPR_IN)
    return write_in(writer, expr);
  if (!expr->operation)
    return write_call(writer, expr);
  return (expr->operation == OP_CHOOSE     ? write_choice
          : expr->operation == OP_COALESCE ? write_coalesce
                                           : write_operation)(writer, expr);
}

static void write_program(struct writer *writer, const struct expr *expr,
                          enum transform conversion) {
  writer->code->program = (struct scalar_program){.steps = writer->steps, .bytes = writer->bytes};
  writer->depth = 0;
  unsigned tags = write_expr(writer, expr);
  if (conversion != TRANSFORM_NONE) {
    enum scalar_function function = function_of_conversion((enum conversion)conversion);
    add_step(writer, STEP_CALL, function, 1, 0);
    tags = functions[function].tags;
  }
  writer->code->program.gives_strings = tags & HAS_CODE;
}

struct scalar_code *scalar_code_make(struct execution *execution, const struct expr_inputs *inputs,
                                     const struct expr *expr, enum transform conversion) {
  struct arena *arena = inputs->arena;
  struct scalar_code *code = arena_allocate(arena, 1, sizeof *code, execution->status);
  if (!code)
    return NULL;
  struct writer writer = {execution, inputs, .code = code};
  code->fits = true;
  write_program(&writer, expr, conversion);
  if (!code->fits)
    return code;
  if (!(writer.bytes = arena_allocate(arena, code->program.byte_count, 1, execution->status)) ||
      !(writer.steps =
            arena_allocate(arena, code->program.length, sizeof *writer.steps, execution->status)))
    return NULL;
  write_program(&writer, expr, conversion);
  return code;
}
