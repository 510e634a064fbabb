#include "ext/engine/fragment.h"

#include <stdlib.h>

struct fragment *fragment_allocate(struct run *run, int count) {
  struct fragment *fragments = malloc((size_t)count * sizeof *fragments);
  if (!fragments)
    status_no_memory(run->status);
  return fragments;
}

static void begin(struct fragment *fragment, enum operation operation, unsigned tags,
                  struct dictionary *dictionary) {
  struct program *program = &fragment->program;
  program->length = fragment->depth = 1;
  program->input_count = program->test_count = 0;
  program->code[0] = (struct instruction){.operation = (uint8_t)operation, .tags = (uint8_t)tags};
  fragment->tags = tags;
  fragment->dictionary = tags & HAS_CODE ? dictionary : NULL;
}

void fragment_constant(struct fragment *fragment, struct value value,
                       struct dictionary *dictionary) {
  begin(fragment, OP_CONSTANT, 1U << value.tag, dictionary);
  fragment->program.code[0].bits = value.bits;
  fragment->program.code[0].tag = value.tag;
}

void fragment_input(struct fragment *fragment, const struct series *series) {
  /* A series of no rows has no tags, but an instruction yields something. */
  begin(fragment, OP_INPUT, series->tags ? series->tags : HAS_NULL, series->dictionary);
  fragment->inputs[fragment->program.input_count++] = *series;
}

static unsigned arithmetic_tags(enum operation operation, unsigned left, unsigned right) {
  unsigned tags = (left | right) & HAS_REAL ? HAS_REAL | HAS_NULL : 0; /* Inf - Inf is NULL */
  if (left & right & HAS_INTEGER)
    tags |= operation == OP_REMAINDER ? HAS_INTEGER : HAS_NUMBER;
  return operation >= OP_DIVIDE ? tags | HAS_NULL : tags;
}

static unsigned result_tags(enum operation operation, struct fragment *const *operands, int count) {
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

static uint8_t add_input(struct fragment *fragment, const struct series *input) {
  int index = 0;
  for (; index < fragment->program.input_count; index++) {
    const struct series *other = &fragment->inputs[index];
    if (other->cached == input->cached && other->vector.bits == input->vector.bits &&
        other->vector.rows == input->vector.rows)
      return (uint8_t)index;
  }
  fragment->inputs[fragment->program.input_count++] = *input;
  return (uint8_t)index;
}

/* `below` values are on the stack when `next` starts. */
static void append(struct fragment *fragment, const struct fragment *next, int below) {
  struct program *program = &fragment->program;
  for (int i = 0; i < next->program.length; i++) {
    struct instruction instruction = next->program.code[i];
    if (instruction.operation == OP_TEST) {
      struct test *test = &program->tests[program->test_count];
      *test = next->program.tests[instruction.index];
      test->input = add_input(fragment, &next->inputs[test->input]);
      instruction.index = (uint8_t)program->test_count++;
    } else if (instruction.operation == OP_INPUT || instruction.operation == OP_ROW) {
      instruction.index = add_input(fragment, &next->inputs[instruction.index]);
    }
    program->code[program->length++] = instruction;
  }
  fragment->depth = MAXIMUM(fragment->depth, below + next->depth);
}

/* The operand to compute first, or NULL if they fit one program with one more instruction. */
static struct fragment *overflowing(struct fragment *const *operands, int count) {
  int length = 1, inputs = 0, tests = 0;
  struct fragment *longest = operands[0];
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

bool fragment_apply(struct run *run, enum operation operation, struct fragment *const *operands,
                    int count) {
  for (struct fragment *large; (large = overflowing(operands, count));) {
    struct series series;
    if (!fragment_series(run, large, &series))
      return false;
    fragment_input(large, &series);
  }
  struct fragment *result = operands[0];
  unsigned tags = result_tags(operation, operands, count);
  for (int i = 1; i < count; i++)
    append(result, operands[i], i);
  result->program.code[result->program.length++] =
      (struct instruction){.operation = (uint8_t)operation, .tags = (uint8_t)tags};
  result->tags = tags;
  if (!result->dictionary)
    result->dictionary = operands[count - 1]->dictionary;
  if (!(tags & HAS_CODE))
    result->dictionary = NULL;
  return true;
}

static bool resolve_inputs(struct run *run, struct fragment *fragment) {
  for (int i = 0; i < fragment->program.input_count; i++)
    if (!series_vector(run, &fragment->inputs[i], &fragment->program.inputs[i]))
      return false;
  return true;
}

bool fragment_series(struct run *run, struct fragment *fragment, struct series *series) {
  if (fragment->program.length == 1 && fragment->program.code[0].operation == OP_INPUT) {
    *series = fragment->inputs[0];
    return true;
  }
  struct output out;
  if (!resolve_inputs(run, fragment) ||
      !run_allocate_series(run, run_count(run), fragment->tags, false, series, &out))
    return false;
  series->dictionary = fragment->dictionary;
  return run->kernels->evaluate(&run->job, &fragment->program, run_count(run), out);
}

bool fragment_filter(struct run *run, struct fragment *fragment) {
  if (fragment->tags & HAS_ERROR) {
    struct series outcome;
    if (!fragment_series(run, fragment, &outcome) || !series_summarize(run, &outcome, 0))
      return false;
    fragment_input(fragment, &outcome);
  }
  uint32_t *items, kept;
  if (!resolve_inputs(run, fragment) ||
      !run->kernels->filter(&run->job, &fragment->program, run_count(run), &items, &kept))
    return false;
  run_push(run, kept < run_count(run) ? items : NULL, kept);
  return true;
}

bool fragment_number_rows(struct run *run, const uint32_t *rows, int64_t base,
                          struct series *series) {
  struct fragment *parts = fragment_allocate(run, 2);
  if (!parts)
    return false;
  fragment_input(parts, &(struct series){.vector = {.rows = rows}, .tags = HAS_INTEGER});
  parts->program.code[0].operation = OP_ROW;
  fragment_constant(parts + 1, value_integer(base), NULL);
  bool ok = base == 0 || fragment_apply(run, OP_ADD, (struct fragment *[]){parts, parts + 1}, 2);
  parts->tags = HAS_INTEGER;
  ok = ok && fragment_series(run, parts, series);
  free(parts);
  return ok;
}
