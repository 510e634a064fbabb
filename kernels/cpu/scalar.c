/* Runs scalar programs on the CPU. */
#include "kernels/cpu/kernels.h"
#include "kernels/scalar/interpret.h"

/* A task has fewer items if their strings are long. */
enum { TASK_ITEMS = 8192, LEAST_TASK_ITEMS = 256, PREFETCH_DISTANCE = 12 };

struct interpretation {
  const struct scalar_pass *pass;
  uint8_t *rooms; /* one for each worker */
  size_t room;
};

/* Ranked or filtered strings lie scattered. Each takes two dependent loads. GCC drops a call to a
 * function that only prefetches. */
__attribute__((always_inline)) static inline void prefetch_strings(const struct scalar_input *input,
                                                                   size_t item) {
  struct value far = vector_at(&input->values, item + 2 * PREFETCH_DISTANCE);
  struct value near = vector_at(&input->values, item + PREFETCH_DISTANCE);
  if (far.tag == TAG_CODE)
    __builtin_prefetch(input->strings + far.bits);
  if (near.tag == TAG_CODE) {
    __builtin_prefetch(input->strings[near.bits]);
    __builtin_prefetch((const char *)input->strings[near.bits] + 48);
  }
}

static void interpret_range(void *context, size_t first, size_t end, int worker) {
  const struct interpretation *interpretation = context;
  const struct scalar_pass *pass = interpretation->pass;
  uint8_t *room = interpretation->rooms + (size_t)worker * interpretation->room;
  const struct scalar_input *strings[SCALAR_INPUTS];
  int string_count = 0;
  for (int i = 0; i < SCALAR_INPUTS; i++)
    if (pass->program.inputs[i].strings)
      strings[string_count++] = &pass->program.inputs[i];
  struct scalar stack[SCALAR_DEPTH] = {0};
  unsigned tags = 0, tag = !shared_load(&pass->tally->overflown);
  for (size_t item = first; tag && item < end; item++) {
    for (int i = 0; i < string_count && item + 2 * PREFETCH_DISTANCE < end; i++)
      prefetch_strings(strings[i], item);
    tags |= tag = scalar_run_item(pass, item, room, interpretation->room, stack);
  }
  shared_set_bits(&pass->tally->tags, tags);
}

bool cpu_interpret(struct job *job, const struct scalar_pass *pass, uint32_t count) {
  size_t grain = MAXIMUM(TASK_ITEMS * LEAST_ROOM / pass->program.room, LEAST_TASK_ITEMS);
  size_t workers = count > grain ? (size_t)job->control->threads : 1;
  struct interpretation interpretation = {pass, .room = (size_t)pass->program.room * 4};
  if (!(interpretation.rooms = job_allocate(job, workers, interpretation.room)) ||
      !control_ranges(job->control, count, grain, interpret_range, &interpretation))
    return false;
  job_release(job, interpretation.rooms);
  return true;
}
