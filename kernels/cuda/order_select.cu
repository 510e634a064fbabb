/* Selection, after Floyd and Rivest: two items of a sorted sample bound the wanted places, and one
 * pass counts the items below the pivots and keeps those between.
 *
 * Items compare by key and then by number, so no two tie, and the share that is kept does not
 * depend on how the keys are distributed. */
#include "kernels/cuda/order.cuh"

enum { THREADS = 256, ITEMS = 8, TILE = THREADS * ITEMS, BLOCKS_PER_MULTIPROCESSOR = 3 };

struct tally {
  uint32_t below, kept;
  uint32_t finished_blocks;
};

struct selection {
  struct selection_plan plan;
  uint32_t *sample;
  uint32_t *pivots; /* places plan.low to plan.high of the sorted sample */
  uint32_t *candidates;
  struct tally *tally, *tally_on_host;
};

static __global__ void draw_sample(order_task task, struct selection selection) {
  wait_for_predecessor();
  uint32_t i = blockIdx.x * THREADS + threadIdx.x;
  selection.sample[i] = task_item(task, sample_position(i, selection.plan.sample_bits, task.count));
  if (i == 0)
    *selection.tally = {};
}

/* Whether item a comes before item b, given the first 64 bits of their keys. */
template <bool WIDE>
static __device__ __forceinline__ bool precedes(const struct key_layout &keys, uint64_t a_window,
                                                uint32_t a, uint64_t b_window, uint32_t b) {
  if (WIDE && a_window == b_window)
    if (int comparison = key_compare(&keys, a, b))
      return comparison < 0;
  return a_window < b_window || (a_window == b_window && a < b);
}

/* The thread's items of a tile, and the first 64 bits of their keys. Reading a key in general takes
 * more instructions than the memory takes time, so one plain column has a road of its own. */
static __device__ __forceinline__ void load_tile(const struct key_layout &keys,
                                                 const order_task &task, uint32_t tile,
                                                 uint32_t last, uint32_t (&items)[ITEMS],
                                                 uint64_t (&windows)[ITEMS]) {
  const struct key_field *field = &keys.fields[0];
  if (keys.field_count == 1 && field->source == KEY_ORDINAL && !field->vector.tags &&
      !field->vector.rows && !task.list && last == TILE - 1) {
    const uint64_t *bits = field->vector.bits + tile + threadIdx.x;
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      windows[i] = bits[i * THREADS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
      items[i] = tile + i * THREADS + threadIdx.x;
      windows[i] = key_field_encode(field, {windows[i], field->vector.tag});
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    items[i] = task_item(task, tile + min(i * THREADS + threadIdx.x, last));
  key_windows(keys, items, 0, MINIMUM(keys.width, 64), windows);
}

/* Appends the items whose bits are set, with one global atomic for the block. */
static __device__ __forceinline__ void keep(const struct selection &selection,
                                            const uint32_t (&items)[ITEMS], unsigned chosen) {
  __shared__ uint32_t in_block, block_start;
  if (threadIdx.x == 0)
    in_block = 0;
  if (!__syncthreads_or(chosen))
    return;
  uint32_t slot = chosen ? atomicAdd(&in_block, __popc(chosen)) : 0;
  __syncthreads();
  if (threadIdx.x == 0)
    block_start = atomicAdd(&selection.tally->kept, in_block);
  __syncthreads();
  slot += block_start;
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    if (chosen >> i & 1 && slot < selection.plan.capacity)
      selection.candidates[slot++] = items[i];
}

/* Adds the block's count to the tally. The last block to do so hands the tally to the host. */
static __device__ __forceinline__ void report(const struct selection &selection, uint32_t below) {
  struct tally *tally = selection.tally;
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    below += __shfl_xor_sync(FULL_WARP, below, distance);
  if (threadIdx.x % WARP == 0 && below)
    atomicAdd(&tally->below, below);
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0 && atomicAdd(&tally->finished_blocks, 1) == gridDim.x - 1) {
    __threadfence();
    *selection.tally_on_host = {atomicAdd(&tally->below, 0), atomicAdd(&tally->kept, 0), 0};
  }
}

template <bool WIDE>
static __global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    keep_between_pivots(const __grid_constant__ struct key_layout keys, order_task task,
                        struct selection selection) {
  wait_for_predecessor();
  const struct selection_plan &plan = selection.plan;
  const uint32_t pivots[2] = {selection.pivots[0], selection.pivots[plan.high - plan.low]};
  uint64_t pivot_windows[2];
  key_windows(keys, pivots, 0, MINIMUM(keys.width, 64), pivot_windows);

  uint32_t below = 0;
  for (size_t tile = (size_t)blockIdx.x * TILE; tile < task.count;
       tile += (size_t)gridDim.x * TILE) {
    uint32_t last = (uint32_t)MINIMUM(task.count - tile, TILE) - 1, items[ITEMS];
    uint64_t windows[ITEMS];
    load_tile(keys, task, (uint32_t)tile, last, items, windows);
    bool all_above = plan.bounded_above; /* the usual case for a top N */
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      all_above &= windows[i] > pivot_windows[1];
    unsigned chosen = 0;
#pragma unroll
    for (int i = 0; i < ITEMS && !all_above; i++) {
      if (i * THREADS + threadIdx.x > last ||
          (plan.bounded_above &&
           precedes<WIDE>(keys, pivot_windows[1], pivots[1], windows[i], items[i])))
        continue;
      if (plan.bounded_below &&
          precedes<WIDE>(keys, windows[i], items[i], pivot_windows[0], pivots[0]))
        below++;
      else
        chosen |= 1U << i;
    }
    keep(selection, items, chosen);
  }
  report(selection, below);
}

static bool find_candidates(struct job *job, const struct key_layout *keys, const order_task &task,
                            const struct selection &selection) {
  const struct selection_plan &plan = selection.plan;
  uint32_t samples = 1U << plan.sample_bits;
  order_task sample = {selection.sample,         samples,         task.item_bits, plan.low,
                       plan.high - plan.low + 1, selection.pivots};
  size_t blocks = MINIMUM(divide_up(task.count, TILE),
                          (size_t)cuda_of(job)->multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
  return cuda_launch(job, "draw_sample", {samples / THREADS, THREADS}, draw_sample, task,
                     selection) &&
         order_by_sorting(job, keys, sample) &&
         cuda_launch(job, "keep_between_pivots", {blocks, THREADS},
                     keys->width > 64 ? keep_between_pivots<true> : keep_between_pivots<false>,
                     *keys, task, selection) &&
         cuda_wait(job);
}

bool order_narrow(struct job *job, const struct key_layout *keys, order_task *task) {
  struct selection selection;
  if (!selection_plan_make(task->count, task->first, task->wanted, &selection.plan))
    return true;
  job_note(job, "top-N selection");
  size_t samples = (size_t)1 << selection.plan.sample_bits;
  size_t bytes = sizeof(struct tally) + (2 * samples + selection.plan.capacity) * sizeof(uint32_t);
  selection.tally = (struct tally *)job_allocate(job, bytes, 1);
  if (!selection.tally)
    return false;
  selection.tally_on_host = (struct tally *)cuda_of(job)->mailbox;
  selection.sample = (uint32_t *)(selection.tally + 1);
  selection.pivots = selection.sample + samples;
  selection.candidates = selection.pivots + samples;
  if (!find_candidates(job, keys, *task, selection))
    return false;

  struct tally tally = *selection.tally_on_host;
  if (tally.kept <= selection.plan.capacity && tally.below <= task->first &&
      task->first + task->wanted <= tally.below + tally.kept) {
    task->list = selection.candidates;
    task->count = tally.kept;
    task->first -= tally.below;
  } else {
    job_release(job, selection.tally);
  }
  return control_continue(job->control);
}
