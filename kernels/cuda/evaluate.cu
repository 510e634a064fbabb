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

/* Inlined with a constant tag or operation, these lose their other branches. */
static __device__ __forceinline__ void test_all(const struct test &test, enum tag tag,
                                                struct value (&top)[THREAD_ITEMS]) {
#pragma unroll
  for (int j = 0; j < THREAD_ITEMS; j++)
    top[j] = operation_test(&test, tag == TAG_COUNT ? top[j] : value_make(tag, top[j].bits));
}

static __device__ __forceinline__ void combine_all(int operation, const struct stack_place *left,
                                                   struct value (&top)[THREAD_ITEMS]) {
#pragma unroll
  for (int j = 0; j < THREAD_ITEMS; j++)
    top[j] = operation_binary(operation, saved(left, j), top[j]);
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
    if (!input.tags && input.tag == TAG_INTEGER)
      test_all(test, TAG_INTEGER, top);
    else if (!input.tags && input.tag == TAG_REAL)
      test_all(test, TAG_REAL, top);
    else
      test_all(test, TAG_COUNT, top);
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
    } else if (operation == OP_AND) {
      combine_all(OP_AND, --unused, top);
    } else {
      combine_all(operation, --unused, top);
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

bool cuda_filter(struct job *job, const struct program *program, uint32_t count, uint32_t **items,
                 uint32_t *kept) {
  job_note(job, "filter");
  struct marks marks;
  struct segments found;
  if (!marks_begin(job, count, &marks) ||
      !cuda_launch(job, "filter", {marks.blocks, TILE_THREADS, stack_bytes(program)}, mark_true,
                   *program, marks) ||
      !marks_finish(job, &marks, false, &found))
    return false;
  *items = found.starts;
  *kept = found.count;
  return true;
}
