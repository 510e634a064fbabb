/* After a sort on leading bits: orders the short runs that tie, and lists the long ones.
 *
 * In a short run, each item counts those that come before it, so that a warp stays busy however the
 * runs fall. A long run is often one key many times over, which is in order as it stands. */
#include "kernels/cuda/kernels.cuh"
#include "kernels/cuda/order_round.cuh"

/* A block sees WINDOW words, and owns the runs that start in the first OWNED. */
enum { THREADS = 256, ITEMS = 4, WINDOW = THREADS * ITEMS, OWNED = WINDOW - SHORT_RUN };
static_assert(OWNED / SHORT_RUN <= WARP, "one warp lists a block's long runs");

/* Appends each lane's run, unless its length is 0. The whole warp calls this. True in the lane
 * that gave the list its first run. */
static __device__ bool append_runs(struct run_list list, uint32_t length, uint32_t source,
                                   uint32_t place) {
  unsigned lane = threadIdx.x % WARP;
  unsigned long long own = length ? (1ULL << 32) + length : 0, through = own, start = 0;
  for (unsigned distance = 1; distance < WARP; distance *= 2) {
    unsigned long long earlier = __shfl_up_sync(FULL_WARP, through, distance);
    through += lane >= distance ? earlier : 0;
  }
  if (lane == WARP - 1 && through)
    start = atomicAdd((unsigned long long *)list.tally, through);
  start = __shfl_sync(FULL_WARP, start, WARP - 1) + through - own;
  if (length)
    list.runs[start >> 32] = {(uint32_t)start, source, place, false};
  return length && start == 0;
}

/* The length of the long run that starts at an index: doubling steps, and then halving ones. */
static __device__ uint32_t long_run_length(const uint64_t *words, size_t count, size_t start,
                                           int loose_bits) {
  auto in_run = [&](size_t i) { return i < count && (words[i] ^ words[start]) >> loose_bits == 0; };
  size_t last = start + SHORT_RUN, step = SHORT_RUN;
  for (; in_run(last + step); step *= 2)
    last += step;
  while (step /= 2)
    if (in_run(last + step))
      last += step;
  return (uint32_t)(last + 1 - start);
}

struct window {
  uint64_t values[WINDOW];           /* the key bits being compared */
  uint32_t heads[WINDOW / WARP + 2]; /* a bit where each run starts, between two empty masks */
  uint32_t long_starts[WARP], long_count;
};

/* An item of a short run. Bit j of `tied` is the run's jth item, if not yet told from this one. */
struct member {
  int start, before;
  uint32_t tied;
};

/* Finds the short run around a position, if the block owns one. Notes a long one starting there. */
static __device__ __forceinline__ bool join_run(struct window *window, int position,
                                                struct member *member) {
  const uint32_t *heads = &window->heads[position / WARP];
  int lane = position % WARP;
  uint32_t through = __funnelshift_rc(heads[0], heads[1], lane + 1);
  uint32_t after = __funnelshift_rc(heads[1], heads[2], lane + 1);
  int behind = __clz(through), length = behind + __ffs(after);
  *member = {position - behind, 0, 0};
  if (member->start >= OWNED)
    return false;
  if (behind == 0 && after == 0)
    window->long_starts[atomicAdd(&window->long_count, 1)] = position;
  if (after == 0 || length > SHORT_RUN)
    return false;
  member->tied = (UINT32_MAX >> (WARP - length)) ^ 1U << behind;
  return true;
}

static __device__ __forceinline__ void compare_with_tied(const struct window *window, int position,
                                                         struct member *member) {
  if (!member->tied)
    return;
  uint64_t own = window->values[position];
  for (uint32_t left = member->tied; left;) {
    int j = 31 - __clz(left);
    uint64_t other = window->values[member->start + j];
    left ^= 1U << j;
    member->before += other < own;
    member->tied ^= other != own ? 1U << j : 0;
  }
}

/* Compares the key bits in the words, and then the rest of the keys while any still tie. */
static __device__ __forceinline__ void rank_members(const struct key_layout &keys,
                                                    const struct word_format &format,
                                                    const uint64_t (&words)[ITEMS],
                                                    struct window *window,
                                                    struct member (&members)[ITEMS]) {
  for (int start = format.start + format.key_bits;; start += 64) {
    bool any_tied = false;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
      if (format.unsorted_bits || start > format.start + format.key_bits)
        compare_with_tied(window, i * THREADS + threadIdx.x, &members[i]);
      any_tied |= members[i].tied != 0;
    }
    if (!__syncthreads_or(any_tied && start < keys.width))
      return;
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      if (members[i].tied)
        window->values[i * THREADS + threadIdx.x] =
            key_window(&keys, word_item(format, words[i]), start, MINIMUM(keys.width - start, 64));
    __syncthreads();
  }
}

/* Lists the block's long runs that reach into the wanted places. One warp calls this. */
static __device__ void list_long_runs(const order_task &task, const struct sort_round &round,
                                      const uint64_t *sorted, const struct window *window,
                                      bool *found_any) {
  uint32_t length = 0, source = 0, place = 0;
  if (threadIdx.x < window->long_count) {
    source = blockIdx.x * OWNED + window->long_starts[threadIdx.x];
    place = word_place(round, sorted[source], source);
    length = long_run_length(sorted, round.size.items, source,
                             round.format.item_bits + round.format.unsorted_bits);
    if (place + length <= task.first || place >= task.first + task.wanted)
      length = 0;
  }
  if (append_runs(round.found, length, source, place))
    *found_any = true;
}

static __global__ void __launch_bounds__(THREADS, 4)
    mend_short_runs(const __grid_constant__ struct key_layout keys, order_task task,
                    struct sort_round round, const uint64_t *sorted, bool *found_any) {
  __shared__ struct window window;
  const struct word_format &format = round.format;
  uint32_t base = blockIdx.x * OWNED;
  int present = (int)MINIMUM(round.size.items - base, WINDOW);
  if (threadIdx.x == 0)
    window.heads[0] = window.heads[WINDOW / WARP + 1] = window.long_count = 0;
  wait_for_predecessor();

  uint64_t words[ITEMS], previous[ITEMS];
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    int position = i * THREADS + threadIdx.x;
    const uint64_t *word = sorted + base + position;
    /* Each position past the end is a run of its own. */
    words[i] = position < present ? word[0] : 0;
    previous[i] = position < present && word != sorted ? word[-1] : ~words[i];
  }
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    int position = i * THREADS + threadIdx.x;
    bool is_head = (words[i] ^ previous[i]) >> (format.item_bits + format.unsorted_bits);
    uint32_t heads = __ballot_sync(FULL_WARP, is_head);
    if (position % WARP == 0)
      window.heads[position / WARP + 1] = heads;
    window.values[position] = words[i] >> format.item_bits;
  }
  __syncthreads();

  struct member members[ITEMS];
  bool owned[ITEMS];
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    int position = i * THREADS + threadIdx.x;
    owned[i] = join_run(&window, position, &members[i]) && position < present;
  }
  rank_members(keys, format, words, &window, members);
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    const struct member &member = members[i];
    if (!owned[i])
      continue;
    uint32_t earlier = (1U << (i * THREADS + threadIdx.x - member.start)) - 1;
    uint32_t index = base + member.start + member.before + __popc(member.tied & earlier);
    task_place(task, word_place(round, words[i], index), word_item(format, words[i]));
  }
  if (threadIdx.x < WARP && window.long_count)
    list_long_runs(task, round, sorted, &window, found_any);
}

/* A bit for each word whose key is not that of its run's first word. */
static __device__ __forceinline__ unsigned find_differing(const struct key_layout &keys,
                                                          const struct word_format &format,
                                                          const uint64_t (&words)[ITEMS],
                                                          const uint64_t (&firsts)[ITEMS]) {
  uint32_t items[ITEMS], first_items[ITEMS];
  unsigned differing = 0;
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    items[i] = word_item(format, words[i]);
    first_items[i] = word_item(format, firsts[i]);
    differing |= ((words[i] ^ firsts[i]) >> format.item_bits != 0) << i;
  }
  for (int start = format.start + format.key_bits; start < keys.width; start += 64) {
    uint64_t own[ITEMS], first[ITEMS];
    key_windows(keys, items, start, MINIMUM(keys.width - start, 64), own);
    key_windows(keys, first_items, start, MINIMUM(keys.width - start, 64), first);
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      differing |= (own[i] != first[i]) << i;
  }
  return differing;
}

/* Places the items of long runs as they stand, and marks the runs in which that is wrong. A mark
 * that is not yet seen costs only the work that it would have spared. */
static __global__ void __launch_bounds__(THREADS)
    check_long_runs(const __grid_constant__ struct key_layout keys, order_task task,
                    struct sort_round round, const uint64_t *sorted) {
  wait_for_predecessor();
  struct run_tally found = *round.found.tally;
  uint32_t base = blockIdx.x * WINDOW, indexes[ITEMS], runs[ITEMS], places[ITEMS];
  if (base >= found.items)
    return;
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    indexes[i] = base + min(i * THREADS + threadIdx.x, found.items - base - 1);
  runs_holding(round.found.runs, found.runs, indexes, runs);
  bool all_marked = true;
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    all_marked &= __ldcg(&round.found.runs[runs[i]].mixed);
  if (__all_sync(FULL_WARP, all_marked))
    return;

  uint64_t words[ITEMS], firsts[ITEMS];
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    const struct tie_run *run = &round.found.runs[runs[i]];
    words[i] = sorted[run->source + (indexes[i] - run->offset)];
    firsts[i] = sorted[run->source];
    places[i] = run->place + (indexes[i] - run->offset);
  }
  unsigned differing = find_differing(keys, round.format, words, firsts);
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    task_place(task, places[i], word_item(round.format, words[i]));
    /* Stores to one address queue up, so neighbours leave theirs to the first. */
    uint32_t marked = differing >> i & 1 ? runs[i] : UINT32_MAX;
    bool repeated = __shfl_up_sync(FULL_WARP, marked, 1) == marked && threadIdx.x % WARP;
    if (marked != UINT32_MAX && !repeated && !__ldcg(&round.found.runs[marked].mixed))
      round.found.runs[marked].mixed = true;
  }
}

static __global__ void list_mixed_runs(struct sort_round round) {
  wait_for_predecessor();
  struct run_tally found = *round.found.tally;
  uint32_t index = blockIdx.x * THREADS + threadIdx.x;
  struct tie_run run = index < found.runs ? round.found.runs[index] : tie_run{};
  uint32_t end = index + 1 < found.runs ? round.found.runs[index + 1].offset : found.items;
  append_runs(round.taken, run.mixed ? end - run.offset : 0, run.source, run.place);
}

bool order_mend(struct job *job, const struct key_layout *keys, const order_task &task,
                const struct sort_round *round, const uint64_t *words, struct run_tally *left) {
  uint32_t count = round->size.items;
  bool *found_any = (bool *)cuda_of(job)->mailbox;
  *found_any = false;
  *left = {};
  if (!cuda_launch(job, "mend_short_runs", {divide_up(count, OWNED), THREADS}, mend_short_runs,
                   *keys, task, *round, words, found_any) ||
      !cuda_wait(job))
    return false;
  return !*found_any ||
         (cuda_launch(job, "check_long_runs", {divide_up(count, WINDOW), THREADS}, check_long_runs,
                      *keys, task, *round, words) &&
          cuda_launch(job, "list_mixed_runs", {divide_up(count / SHORT_RUN, THREADS), THREADS},
                      list_mixed_runs, *round) &&
          cuda_download(job, left, round->taken.tally, sizeof *left));
}
