/* One round of sorting packed words, as the kernels before and after the sort see it.
 *
 * The first round takes all the task's items. A later one usually takes the long runs that the
 * round before left tied, laid end to end. Within a run that ties, items are always ascending. */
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

/* Where a round finds its items. Only the task's have no round before them. */
enum round_source { FROM_TASK, FROM_ALL_WORDS, FROM_RUNS };

struct sort_round {
  struct word_format format;
  struct run_tally size;
  struct run_list taken; /* by this round, if it is FROM_RUNS; then by the next */
  struct run_list found; /* long runs after the sort, mixed or not */
  enum round_source source;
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
  if (round.source != FROM_RUNS)
    return index;
  const struct tie_run *run =
      &round.taken.runs[word >> round.format.item_bits >> round.format.key_bits];
  return run->place + (index - run->offset);
}

/* The last of `choices` runs, from `run` on, that starts at or before an index. */
static __device__ __forceinline__ uint32_t search_runs(const struct tie_run *runs, uint32_t run,
                                                       uint32_t choices, uint32_t index) {
  for (; choices > 1; choices -= choices / 2)
    if (runs[run + choices / 2].offset <= index)
      run += choices / 2;
  return run;
}

/* The run that holds each index, when a list's runs are laid end to end. The indexes ascend, and
 * lie so close that few runs can come between. */
template <int COUNT>
static __device__ __forceinline__ void runs_holding(const struct tie_run *runs, uint32_t run_count,
                                                    const uint32_t (&indexes)[COUNT],
                                                    uint32_t (&found)[COUNT]) {
  found[0] = search_runs(runs, 0, run_count, indexes[0]);
#pragma unroll
  for (int i = 1; i < COUNT; i++) {
    uint32_t choices = (indexes[i] - indexes[i - 1]) / SHORT_RUN + 2;
    found[i] = search_runs(runs, found[i - 1], min(choices, run_count - found[i - 1]), indexes[i]);
  }
}

#endif
