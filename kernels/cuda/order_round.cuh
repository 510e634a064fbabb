/* One round of sorting packed words, as the kernels before and after the sort see it.
 *
 * The first round takes all the task's items. Each later one takes the long runs that the round
 * before left tied, laid end to end. Within a run that ties, items are always ascending. */
#ifndef GPUSORT_CUDA_ORDER_ROUND_CUH
#define GPUSORT_CUDA_ORDER_ROUND_CUH

#include "kernels/cuda/order.cuh"

enum { SHORT_RUN = 32 /* the longest that is mended without another round */ };

struct tie_run {
  uint32_t offset; /* the lengths of the runs before it in its list */
  uint32_t source; /* where it starts in the words that it was found in */
  uint32_t place;  /* where it starts in the whole order */
  uint32_t mixed;  /* whether its keys are known to differ */
};

/* Both counts change in one 64-bit atomic, so that offsets ascend along a list. */
struct alignas(8) run_tally {
  uint32_t items, runs;
};

struct run_list {
  struct tie_run *runs;
  struct run_tally *tally;
};

struct sort_round {
  struct word_format format;
  struct run_tally size;
  struct run_list taken; /* by this round, unless it is the first; then by the next */
  struct run_list found; /* long runs after the sort, mixed or not */
  bool is_first;
};

/* order_mend.cu: gives sorted words their places, except those of long runs with unequal keys. It
 * lists these in round->taken, and counts them in `left`. It waits for the GPU. */
bool order_mend(struct job *job, const struct key_layout *keys, const order_task &task,
                const struct sort_round *round, const uint64_t *words, struct run_tally *left);

static __device__ __forceinline__ uint32_t word_item(const struct word_format &format,
                                                     uint64_t word) {
  return (uint32_t)(word & (((uint64_t)1 << format.item_bits) - 1));
}

/* The place in the whole order of the word at an index. */
static __device__ __forceinline__ uint32_t word_place(const struct sort_round &round, uint64_t word,
                                                      uint32_t index) {
  if (round.is_first)
    return index;
  const struct tie_run *run =
      &round.taken.runs[word >> round.format.item_bits >> round.format.key_bits];
  return run->place + (index - run->offset);
}

/* The run that holds an index, when a list's runs are laid end to end. */
static __device__ __forceinline__ uint32_t run_holding(const struct tie_run *runs,
                                                       uint32_t run_count, uint32_t index) {
  uint32_t run = 0;
  for (uint32_t left = run_count; left > 1; left -= left / 2)
    if (runs[run + left / 2].offset <= index)
      run += left / 2;
  return run;
}

#endif
