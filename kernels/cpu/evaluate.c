/* Runs programs on the CPU, each instruction over a block of items. */
#include "kernels/cpu/marks.h"

/* A table that outgrows the second cache is no faster than searching the members. */
enum { TEST_RANGES = 3, LARGEST_TABLE = 1 << 19 };

struct evaluation {
  const struct program *program;
  struct test_table tables[PROGRAM_TESTS][TEST_RANGES];
  struct output out;
};

/* Each place of the stack has a buffer. A result is made in the spare one, which then changes
 * places with its first operand's. */
struct machine {
  struct block stack[PROGRAM_DEPTH];
  struct block_buffer *buffers[PROGRAM_DEPTH], *spare;
  struct block_buffer memory[PROGRAM_DEPTH + 1];
};

static void machine_start(struct machine *machine) {
  for (int i = 0; i < PROGRAM_DEPTH; i++)
    machine->buffers[i] = &machine->memory[i];
  machine->spare = &machine->memory[PROGRAM_DEPTH];
}

static struct block push(const struct evaluation *evaluation, const struct instruction *instruction,
                         size_t first, size_t end, struct block_buffer *scratch,
                         struct block_buffer *buffer) {
  const struct program *program = evaluation->program;
  size_t count = block_size(first, end);
  switch (instruction->operation) {
  case OP_CONSTANT:
    return block_constant(value_make(instruction->tag, instruction->bits), count, buffer);
  case OP_INPUT:
    return block_read(&program->inputs[instruction->index], first, end, buffer);
  case OP_ROW:
    return block_rows(&program->inputs[instruction->index], first, count, buffer);
  default: {
    const struct test *test = &program->tests[instruction->index];
    struct block input = block_read(&program->inputs[test->input], first, end, scratch);
    return block_test(test, evaluation->tables[instruction->index], input, count, buffer);
  }
  }
}

static struct block apply(struct machine *machine, int operation, int place, size_t count) {
  struct block *operands = &machine->stack[place];
  int arity = operation_arity(operation);
  bool logic = (operation == OP_NOT || operation == OP_AND || operation == OP_OR) &&
               !((operands[0].present | operands[arity - 1].present) & (HAS_ERROR | HAS_CODE));
  for (int i = 0; i < arity; i++)
    operands[i] =
        (logic ? block_truths : block_values)(operands[i], count, machine->buffers[place + i]);
  if (logic)
    return block_logic(operation, operands[0], operands[arity - 1], count, machine->spare);
  if (arity == 1)
    return block_unary(operation, operands[0], count, machine->spare);
  if (arity == 2)
    return block_binary(operation, operands[0], operands[1], count, machine->spare);
  return block_choose(operands[0], operands[1], operands[2], count, machine->spare);
}

/* Leaves the result for the block at `first` at the bottom of the stack. */
static void run(const struct evaluation *evaluation, struct machine *machine, size_t first,
                size_t end) {
  const struct program *program = evaluation->program;
  int depth = 0;
  for (int i = 0; i < program->length; i++, depth++) {
    const struct instruction *instruction = &program->code[i];
    int arity = operation_arity(instruction->operation);
    depth -= arity;
    struct block_buffer *own = machine->buffers[depth], *result = machine->spare;
    machine->stack[depth] =
        arity ? apply(machine, instruction->operation, depth, block_size(first, end))
              : push(evaluation, instruction, first, end, own, result);
    machine->buffers[depth] = result;
    machine->spare = own;
  }
}

/* Turns an IN list into a table, if there are enough items to pay for filling it. */
static bool make_table(struct job *job, const struct test *test, const struct test_range *range,
                       uint32_t count, struct test_table *table) {
  table->truths = NULL;
  if (!range->members || !range->member_count || count < BLOCK_ITEMS)
    return true;
  uint64_t low = MAXIMUM(range->low, range->members[0]);
  uint64_t high = MINIMUM(range->high, range->members[range->member_count - 1]);
  if (low > high || high - low >= MINIMUM((uint64_t)count * 8, (uint64_t)LARGEST_TABLE))
    return true;
  uint8_t *truths = job_allocate(job, high - low + 2, 1);
  if (!truths)
    return false;
  memset(truths, test->outside, high - low + 2);
  for (uint32_t i = 0; i < range->member_count; i++)
    if (range->members[i] - low <= high - low)
      truths[range->members[i] - low] = test->inside;
  *table = (struct test_table){truths, low, high - low + 1};
  return true;
}

static bool prepare(struct job *job, const struct program *program, uint32_t count,
                    struct evaluation *evaluation) {
  evaluation->program = program;
  for (int i = 0; i < program->test_count; i++)
    for (int j = 0; j < TEST_RANGES; j++)
      if (!make_table(job, &program->tests[i], &program->tests[i].ranges[j], count,
                      &evaluation->tables[i][j]))
        return false;
  return true;
}

static void release_tables(struct job *job, const struct evaluation *evaluation) {
  for (int i = 0; i < evaluation->program->test_count; i++)
    for (int j = 0; j < TEST_RANGES; j++)
      if (evaluation->tables[i][j].truths)
        job_release(job, evaluation->tables[i][j].truths);
}

static void evaluate_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct evaluation *evaluation = context;
  struct machine machine;
  machine_start(&machine);
  for (; first < end; first += BLOCK_ITEMS) {
    size_t count = block_size(first, end);
    run(evaluation, &machine, first, end);
    block_write(block_values(machine.stack[0], count, machine.spare), count, evaluation->out,
                first);
  }
}

bool cpu_evaluate(struct job *job, const struct program *program, uint32_t count,
                  struct output out) {
  struct evaluation evaluation;
  evaluation.out = out;
  job_note(job, "evaluate");
  if (!prepare(job, program, count, &evaluation) ||
      !control_ranges(job->control, count, BLOCK_GRAIN, evaluate_range, &evaluation))
    return false;
  release_tables(job, &evaluation);
  return true;
}

static void mark_true(const void *context, size_t first, size_t end, struct marks *marks) {
  struct machine machine;
  machine_start(&machine);
  for (; first < end; first += BLOCK_ITEMS) {
    size_t count = block_size(first, end);
    run(context, &machine, first, end);
    marks_append(marks, block_truths(machine.stack[0], count, machine.spare).tags, count);
  }
}

bool cpu_filter(struct job *job, const struct program *program, uint32_t count, uint32_t **items,
                uint32_t *kept) {
  struct evaluation evaluation;
  struct segments found;
  job_note(job, "filter");
  if (!prepare(job, program, count, &evaluation) ||
      !marks_find(job, mark_true, &evaluation, count, false, &found))
    return false;
  release_tables(job, &evaluation);
  *items = found.starts;
  *kept = found.count;
  return true;
}
