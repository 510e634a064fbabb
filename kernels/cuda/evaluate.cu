/* Runs programs on the GPU. All threads are at the same instruction, so choosing it diverges
 * nothing, and is paid once for several items.
 *
 * Registers cannot be indexed: the top of the stack is in them, and the rest in shared memory. */
#include "kernels/common/operations.h"
#include "kernels/cuda/kernels.cuh"
#include "kernels/cuda/marks.cuh"

/* One place of every thread's stack. */
struct stack_place {
  uint64_t bits[THREAD_ITEMS][TILE_THREADS];
  uint32_t tags[TILE_THREADS]; /* a byte for each item */
};
static_assert(THREAD_ITEMS <= 4 && (PROGRAM_DEPTH - 1) * sizeof(struct stack_place) < 47 << 10);

static size_t stack_bytes(const struct program *program) {
  int depth = 0, deepest = 1;
  for (int i = 0; i < program->length; i++) {
    depth += 1 - operation_arity(program->code[i].operation);
    deepest = MAXIMUM(deepest, depth);
  }
  return (size_t)(deepest - 1) * sizeof(struct stack_place);
}

static __device__ __forceinline__ void save(struct stack_place *place,
                                            const struct value (&values)[THREAD_ITEMS]) {
  uint32_t tags = 0;
  for (int j = 0; j < THREAD_ITEMS; j++) {
    place->bits[j][threadIdx.x] = values[j].bits;
    tags |= (uint32_t)values[j].tag << 8 * j;
  }
  place->tags[threadIdx.x] = tags;
}

static __device__ __forceinline__ struct value saved(const struct stack_place *place, int j) {
  return {place->bits[j][threadIdx.x], (uint8_t)(place->tags[threadIdx.x] >> 8 * j)};
}

/* Sets of a thread's items are a bit for each. */
enum { ALL_ITEMS = (1 << THREAD_ITEMS) - 1 };

static __device__ __forceinline__ unsigned with_tag(const struct vector &input, enum tag tag,
                                                    const struct value (&values)[THREAD_ITEMS]) {
  if (!input.tags)
    return input.tag == tag ? ALL_ITEMS : 0;
  unsigned items = 0;
  for (int j = 0; j < THREAD_ITEMS; j++)
    items |= (values[j].tag == tag) << j;
  return items;
}

/* Those of `items`, which have this tag, that its range holds. Their searches go in step. */
static __device__ __forceinline__ unsigned in_range(const struct test &test, enum tag tag,
                                                    unsigned items,
                                                    const struct value (&values)[THREAD_ITEMS]) {
  const struct test_range &range = test.ranges[tag - TAG_INTEGER];
  if (!items)
    return 0;
  uint64_t ordinals[THREAD_ITEMS];
  unsigned within = 0;
  for (int j = 0; j < THREAD_ITEMS; j++) {
    ordinals[j] = value_ordinal(value_make(tag, values[j].bits));
    within |= (ordinals[j] >= range.low && ordinals[j] <= range.high) << j;
  }
  items &= within;
  if (!range.members || !items)
    return items;
  uint32_t found[THREAD_ITEMS] = {};
#pragma unroll 1
  for (uint32_t left = range.member_count; left > 1; left -= left / 2)
    for (int j = 0; j < THREAD_ITEMS; j++)
      found[j] += range.members[found[j] + left / 2] <= ordinals[j] ? left / 2 : 0;
  unsigned members = 0;
  for (int j = 0; j < THREAD_ITEMS; j++)
    members |= (range.member_count && range.members[found[j]] == ordinals[j]) << j;
  return items & members;
}

static __device__ __forceinline__ unsigned inside_test(const struct test &test,
                                                       const struct vector &input,
                                                       const struct value (&values)[THREAD_ITEMS]) {
  return in_range(test, TAG_INTEGER, with_tag(input, TAG_INTEGER, values), values) |
         in_range(test, TAG_REAL, with_tag(input, TAG_REAL, values), values) |
         in_range(test, TAG_CODE, with_tag(input, TAG_CODE, values), values);
}

/* Inlined with a constant operation, it loses the branches for the others. */
static __device__ __forceinline__ void combine_all(int operation, const struct stack_place *left,
                                                   struct value (&top)[THREAD_ITEMS]) {
#pragma unroll
  for (int j = 0; j < THREAD_ITEMS; j++)
    top[j] = operation_binary(operation, saved(left, j), top[j]);
}

static __device__ __forceinline__ void combine(int operation, const struct stack_place *left,
                                               struct value (&top)[THREAD_ITEMS]) {
  if (operation == OP_ADD)
    combine_all(OP_ADD, left, top);
  else if (operation == OP_SUBTRACT)
    combine_all(OP_SUBTRACT, left, top);
  else if (operation == OP_MULTIPLY)
    combine_all(OP_MULTIPLY, left, top);
  else if (operation == OP_AND)
    combine_all(OP_AND, left, top);
  else
    combine_all(operation, left, top);
}

static __device__ __forceinline__ void push(const struct program &program,
                                            const struct instruction &instruction,
                                            struct strip strip, struct value (&top)[THREAD_ITEMS]) {
  if (instruction.operation == OP_CONSTANT) {
    for (int j = 0; j < THREAD_ITEMS; j++)
      top[j] = {instruction.bits, instruction.tag};
  } else if (instruction.operation == OP_ROW) {
    for (int j = 0; j < THREAD_ITEMS; j++)
      top[j] = operation_row(&program.inputs[instruction.index], strip.item(j));
  } else if (instruction.operation == OP_INPUT) {
    strip_load(strip, program.inputs[instruction.index], top);
  } else {
    const struct test &test = program.tests[instruction.index];
    const struct vector &input = program.inputs[test.input];
    strip_load(strip, input, top);
    unsigned inside = inside_test(test, input, top);
    for (int j = 0; j < THREAD_ITEMS; j++) {
      int truth = top[j].tag == TAG_NULL ? test.if_null
                  : inside >> j & 1      ? test.inside
                                         : test.outside;
      top[j] = top[j].tag == TAG_ERROR ? top[j] : value_of_truth(truth);
    }
  }
}

static __device__ __forceinline__ void run(const struct program &program, struct strip strip,
                                           struct value (&top)[THREAD_ITEMS]) {
  extern __shared__ struct stack_place stack[];
  struct stack_place *unused = stack;
  for (int i = 0; i < program.length; i++) {
    int operation = program.code[i].operation;
    if (operation < OP_NOT) {
      if (i)
        save(unused++, top);
      push(program, program.code[i], strip, top);
    } else if (operation < OP_ADD) {
#pragma unroll
      for (int j = 0; j < THREAD_ITEMS; j++)
        top[j] = operation_unary(operation, top[j]);
    } else if (operation == OP_CHOOSE) {
      unused -= 2;
      for (int j = 0; j < THREAD_ITEMS; j++)
        top[j] = operation_choose(saved(unused, j), saved(unused + 1, j), top[j]);
    } else {
      combine(operation, --unused, top);
    }
  }
}

static __global__ void __launch_bounds__(TILE_THREADS, 4)
    evaluate(const __grid_constant__ struct program program, uint32_t count, struct output out) {
  struct strip strip = strip_of_tile(blockIdx.x, count);
  struct value results[THREAD_ITEMS] = {};
  wait_for_predecessor();
  run(program, strip, results);
  for (int j = 0; j < THREAD_ITEMS; j++)
    if (strip.holds(j))
      output_set(out, strip.item(j), results[j]);
}

bool cuda_evaluate(struct job *job, const struct program *program, uint32_t count,
                   struct output out) {
  job_note(job, "evaluate");
  return cuda_launch(job, "evaluate",
                     {divide_up(count, TILE_ITEMS), TILE_THREADS, stack_bytes(program)}, evaluate,
                     *program, count, out);
}

static __global__ void __launch_bounds__(TILE_THREADS, 4)
    mark_true(const __grid_constant__ struct program program, struct marks marks) {
  marks_make(marks, [&](struct strip strip) {
    struct value results[THREAD_ITEMS] = {};
    run(program, strip, results);
    unsigned kept = 0;
    for (int j = 0; j < THREAD_ITEMS; j++)
      kept |= value_is_true(results[j]) << j;
    return kept;
  });
}

/* The usual WHERE clause: tests joined by AND. It needs no stack, and a thread stops reading once
 * it has no items left. */
static bool is_conjunction(const struct program *program) {
  for (int i = 0; i < program->length; i++)
    if (program->code[i].operation != OP_TEST && program->code[i].operation != OP_AND)
      return false;
  return true;
}

static __global__ void __launch_bounds__(TILE_THREADS)
    mark_conjunction(const __grid_constant__ struct program program, struct marks marks) {
  marks_make(marks, [&](struct strip strip) {
    unsigned kept = ALL_ITEMS;
    for (int i = 0; i < program.length; i++) {
      if (program.code[i].operation == OP_AND || !kept)
        continue;
      const struct test &test = program.tests[program.code[i].index];
      const struct vector &input = program.inputs[test.input];
      struct value values[THREAD_ITEMS];
      strip_load(strip, input, values);
      unsigned inside = inside_test(test, input, values), nulls = with_tag(input, TAG_NULL, values);
      kept &= (test.inside == TRUTH_TRUE ? inside : 0) | (test.if_null == TRUTH_TRUE ? nulls : 0) |
              (test.outside == TRUTH_TRUE ? ~(inside | nulls) : 0);
    }
    return kept;
  });
}

bool cuda_filter(struct job *job, const struct program *program, uint32_t count, uint32_t **items,
                 uint32_t *kept) {
  job_note(job, "filter");
  struct marks marks;
  struct segments found;
  bool conjunction = is_conjunction(program);
  if (!marks_begin(job, count, &marks) ||
      !cuda_launch(job, "filter",
                   {marks.blocks, TILE_THREADS, conjunction ? 0 : stack_bytes(program)},
                   conjunction ? mark_conjunction : mark_true, *program, marks) ||
      !marks_finish(job, &marks, false, &found))
    return false;
  *items = found.starts;
  *kept = found.count;
  return true;
}
