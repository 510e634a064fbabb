#include "ext/execute/expression/subprogram.h"

#include <stdlib.h>

struct subprogram *subprogram_allocate(struct execution *execution, int count) {
  struct subprogram *subprograms = malloc((size_t)count * sizeof *subprograms);
  if (!subprograms)
    status_no_memory(execution->status);
  return subprograms;
}

static void begin(struct subprogram *subprogram, enum operation operation, unsigned tags,
                  struct dictionary *dictionary) {
  struct program *program = &subprogram->program;
  program->length = subprogram->depth = 1;
  program->input_count = program->test_count = 0;
  program->code[0] = (struct instruction){.operation = (uint8_t)operation, .tags = (uint8_t)tags};
  subprogram->tags = tags;
  subprogram->lost_sign = false;
  subprogram->dictionary = tags & HAS_CODE ? dictionary : NULL;
}

void subprogram_constant(struct subprogram *subprogram, uint32_t count, struct value value,
                         struct dictionary *dictionary) {
  begin(subprogram, OP_CONSTANT, 1U << value.tag, dictionary);
  subprogram->count = count;
  subprogram->program.code[0].bits = value.bits;
  subprogram->program.code[0].tag = value.tag;
}

void subprogram_input(struct subprogram *subprogram, const struct array *array) {
  /* An array of no rows has no tags, but an instruction yields something. */
  begin(subprogram, OP_INPUT, array->tags ? array->tags : HAS_NULL, array->dictionary);
  subprogram->count = array->count;
  subprogram->lost_sign = array->lost_sign;
  subprogram->inputs[subprogram->program.input_count++] = *array;
}

void subprogram_row_numbers(struct subprogram *subprogram, const uint32_t *rows, uint32_t count) {
  subprogram_input(subprogram, &(struct array){count, .vector.rows = rows,
                                               .tags = HAS_INTEGER | (rows ? HAS_NULL : 0)});
  subprogram->program.code[0].operation = OP_ROW;
}

bool subprogram_has_row(struct execution *execution, struct subprogram *subprogram,
                        const uint32_t *rows, uint32_t count) {
  subprogram_row_numbers(subprogram, rows, count);
  return subprogram_apply(execution, OP_IS_NULL, &subprogram, 1) &&
         subprogram_apply(execution, OP_NOT, &subprogram, 1);
}

void subprogram_is_real(struct subprogram *subprogram, const struct array *array) {
  const struct test_range none = {1, .high = 0}, all = {0, .high = UINT64_MAX};
  subprogram_input(subprogram, array);
  subprogram->tags = HAS_INTEGER;
  subprogram->dictionary = NULL;
  subprogram->program.code[0] = (struct instruction){.operation = OP_TEST, .tags = HAS_INTEGER};
  subprogram->program.tests[subprogram->program.test_count++] =
      (struct test){{none, all, none}, 0, TRUTH_TRUE, TRUTH_FALSE, TRUTH_FALSE};
}

static unsigned arithmetic_tags(enum operation operation, unsigned left, unsigned right) {
  unsigned tags = (left | right) & HAS_REAL ? HAS_REAL | HAS_NULL : 0; /* Inf - Inf is NULL */
  if (left & right & HAS_INTEGER)
    tags |= operation == OP_REMAINDER ? HAS_INTEGER : HAS_NUMBER;
  return operation >= OP_DIVIDE ? tags | HAS_NULL : tags;
}

static unsigned result_tags(enum operation operation, struct subprogram *const *operands,
                            int count) {
  unsigned first = operands[0]->tags, last = operands[count - 1]->tags;
  unsigned errors = (first | operands[count / 2]->tags | last) & HAS_ERROR;
  unsigned passed_on = errors | ((first | last) & HAS_NULL);
  switch (operation) {
  case OP_CHOOSE:
    return errors | first | last;
  case OP_COALESCE:
    return first & HAS_NULL ? (first & ~HAS_NULL) | last : first;
  case OP_NULLIF:
    return errors | first | HAS_NULL;
  case OP_LEAST:
  case OP_GREATEST:
    return first | last;
  case OP_ABS:
    return first & HAS_INTEGER ? first | HAS_ERROR : first;
  case OP_TO_REAL:
    return passed_on | HAS_REAL;
  case OP_IS_NULL:
  case OP_IS:
  case OP_IS_NOT:
    return errors | HAS_INTEGER;
  default:
    if (operation >= OP_ADD && operation <= OP_REMAINDER)
      return passed_on | arithmetic_tags(operation, first, last);
    return passed_on | HAS_INTEGER;
  }
}

static uint8_t add_input(struct subprogram *subprogram, const struct array *input) {
  int index = 0;
  for (; index < subprogram->program.input_count; index++) {
    const struct array *other = &subprogram->inputs[index];
    if (other->cached == input->cached && other->vector.bits == input->vector.bits &&
        other->vector.rows == input->vector.rows)
      return (uint8_t)index;
  }
  subprogram->inputs[subprogram->program.input_count++] = *input;
  return (uint8_t)index;
}

/* `below` values are on the stack when `next` starts. */
static void append(struct subprogram *subprogram, const struct subprogram *next, int below) {
  struct program *program = &subprogram->program;
  for (int i = 0; i < next->program.length; i++) {
    struct instruction instruction = next->program.code[i];
    if (instruction.operation == OP_TEST) {
      struct test *test = &program->tests[program->test_count];
      *test = next->program.tests[instruction.index];
      test->input = add_input(subprogram, &next->inputs[test->input]);
      instruction.index = (uint8_t)program->test_count++;
    } else if (instruction.operation == OP_INPUT || instruction.operation == OP_ROW) {
      instruction.index = add_input(subprogram, &next->inputs[instruction.index]);
    }
    program->code[program->length++] = instruction;
  }
  subprogram->depth = MAXIMUM(subprogram->depth, below + next->depth);
}

/* The operand to compute first, or NULL if they fit one program with one more instruction. */
static struct subprogram *overflowing(struct subprogram *const *operands, int count) {
  int length = 1, inputs = 0, tests = 0;
  struct subprogram *longest = operands[0];
  for (int i = 0; i < count; i++) {
    if (i + operands[i]->depth > PROGRAM_DEPTH)
      return operands[i];
    length += operands[i]->program.length;
    inputs += operands[i]->program.input_count;
    tests += operands[i]->program.test_count;
    if (operands[i]->program.length > longest->program.length)
      longest = operands[i];
  }
  return length > PROGRAM_LENGTH || inputs > PROGRAM_INPUTS || tests > PROGRAM_TESTS ? longest
                                                                                     : NULL;
}

bool subprogram_apply(struct execution *execution, enum operation operation,
                      struct subprogram *const *operands, int count) {
  for (struct subprogram *large; (large = overflowing(operands, count));) {
    struct array array;
    if (!subprogram_evaluate(execution, large, &array))
      return false;
    subprogram_input(large, &array);
  }
  struct subprogram *result = operands[0];
  unsigned tags = result_tags(operation, operands, count);
  for (int i = 1; i < count; i++)
    append(result, operands[i], i);
  result->program.code[result->program.length++] =
      (struct instruction){.operation = (uint8_t)operation, .tags = (uint8_t)tags};
  result->tags = tags;
  result->lost_sign = (operation == OP_CHOOSE || operation == OP_COALESCE) &&
                      (result->lost_sign || operands[count - 1]->lost_sign);
  if (!result->dictionary)
    result->dictionary = operands[count - 1]->dictionary;
  if (!(tags & HAS_CODE))
    result->dictionary = NULL;
  return true;
}

/* SQLite stops such an AND at a NULL as at a false, and so never meets an error on the right. */
bool subprogram_and(struct execution *execution, struct subprogram *left, struct subprogram *right,
                    struct subprogram *spare) {
  subprogram_constant(spare, left->count, value_integer(0), NULL);
  return (!(right->tags & HAS_ERROR) ||
          subprogram_apply(execution, OP_COALESCE, (struct subprogram *[]){left, spare}, 2)) &&
         subprogram_apply(execution, OP_AND, (struct subprogram *[]){left, right}, 2);
}

static bool resolve_inputs(struct execution *execution, struct subprogram *subprogram) {
  for (int i = 0; i < subprogram->program.input_count; i++)
    if (!array_vector(execution, &subprogram->inputs[i], &subprogram->program.inputs[i]))
      return false;
  return true;
}

bool subprogram_evaluate(struct execution *execution, struct subprogram *subprogram,
                         struct array *array) {
  if (subprogram_is_input(subprogram)) {
    *array = subprogram->inputs[0];
    array->lost_sign = subprogram->lost_sign;
    return true;
  }
  struct output out;
  if (!resolve_inputs(execution, subprogram) ||
      !array_allocate(execution, subprogram->count, subprogram->tags, false, array, &out))
    return false;
  array->dictionary = subprogram->dictionary;
  array->lost_sign = subprogram->lost_sign;
  return execution->kernels->evaluate(&execution->job, &subprogram->program, subprogram->count,
                                      out);
}

bool subprogram_filter(struct execution *execution, struct subprogram *subprogram, uint32_t **items,
                       uint32_t *kept) {
  if (subprogram->tags & HAS_ERROR) {
    struct array outcome;
    if (!subprogram_evaluate(execution, subprogram, &outcome) ||
        !array_summarize(execution, &outcome, 0))
      return false;
    subprogram_input(subprogram, &outcome);
  }
  if (!resolve_inputs(execution, subprogram) ||
      !execution->kernels->filter(&execution->job, &subprogram->program, subprogram->count, items,
                                  kept))
    return false;
  *items = *kept < subprogram->count ? *items : NULL;
  return true;
}
