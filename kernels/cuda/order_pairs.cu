/* Kernels that compare every pair of a few thousand keys. That is far more work than a sort, but it
 * spreads over the whole GPU and takes one launch, and launches are what small inputs cost.
 *
 * A block owns 32 of the keys, one for each lane. Each warp compares them with its share of all. */
#include "kernels/cuda/order.cuh"

enum { WARPS = 32, THREADS = WARPS * WARP, OTHERS = SURVEY_SAMPLES / THREADS };

/* Past one launch's worth, only the pairs within a tile are compared. */
enum { TILE = 512, MERGE_THREADS = 256, MERGE_WARPS = MERGE_THREADS / WARP };

/* Subtracts 1 if entry a comes before entry b: the borrow of a 96-bit subtraction. */
static __device__ __forceinline__ uint32_t subtract_if_before(uint32_t sum, uint4 a, uint4 b) {
  asm("{ .reg .u32 unused;\n"
      "  sub.cc.u32 unused, %1, %4;\n"
      "  subc.cc.u32 unused, %2, %5;\n"
      "  subc.cc.u32 unused, %3, %6;\n"
      "  subc.u32 %0, %0, 0; }"
      : "+r"(sum)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(b.x), "r"(b.y), "r"(b.z));
  return sum;
}

static __device__ __forceinline__ uint4 entry_of(uint64_t key, uint32_t item) {
  return make_uint4(item, (uint32_t)key, (uint32_t)(key >> 32), 0);
}

/* The place of the lane's entry, which is *own, among the LENGTH * BLOCK_THREADS items from `base`
 * on: the number of them that come before it. */
template <int BLOCK_THREADS, int LENGTH>
static __device__ __forceinline__ uint32_t count_before(const struct key_layout &keys,
                                                        const order_task &task, uint32_t base,
                                                        uint4 *own) {
  __shared__ uint4 staged[BLOCK_THREADS / WARP][WARP];
  __shared__ uint32_t places[WARP];
  unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  if (warp == 0)
    places[lane] = 0;
  __syncthreads();
  wait_for_predecessor();

  uint32_t position = blockIdx.x * WARP + lane, items[LENGTH + 1], negated = 0;
  uint64_t windows[LENGTH + 1];
#pragma unroll
  for (int i = 0; i <= LENGTH; i++)
    items[i] = task_item(
        task, min(i < LENGTH ? base + i * BLOCK_THREADS + threadIdx.x : position, task.count - 1));
  key_windows(keys, items, 0, keys.width, windows);
  *own = entry_of(windows[LENGTH], items[LENGTH]);
#pragma unroll
  for (int i = 0; i < LENGTH && base + i * BLOCK_THREADS + warp * WARP < task.count; i++) {
    bool present = base + i * BLOCK_THREADS + threadIdx.x < task.count;
    staged[warp][lane] = present ? entry_of(windows[i], items[i]) : entry_of(UINT64_MAX, ROW_NONE);
    __syncwarp();
#pragma unroll 8
    for (int other = 0; other < WARP; other++)
      negated = subtract_if_before(negated, staged[warp][other], *own);
    __syncwarp();
  }
  atomicSub(&places[lane], negated);
  __syncthreads();
  return places[lane];
}

static __global__ void __launch_bounds__(THREADS)
    rank_items(const __grid_constant__ struct key_layout keys, order_task task) {
  uint4 own;
  uint32_t place = count_before<THREADS, OTHERS>(keys, task, 0, &own);
  if (threadIdx.x < WARP && blockIdx.x * WARP + threadIdx.x < task.count)
    task_place(task, place, own.x);
}

/* Sorts each tile, and fills the last with entries that come after all. */
static __global__ void __launch_bounds__(TILE)
    rank_tiles(const __grid_constant__ struct key_layout keys, order_task task, uint4 *entries) {
  uint32_t base = blockIdx.x * WARP / TILE * TILE, position = blockIdx.x * WARP + threadIdx.x;
  uint4 own;
  uint32_t place = count_before<TILE, 1>(keys, task, base, &own);
  if (threadIdx.x < WARP && position < task.count)
    entries[base + place] = own;
  else if (threadIdx.x < WARP)
    entries[position] = entry_of(UINT64_MAX, ROW_NONE);
}

/* Counts by a binary search of every sorted tile. The lanes' entries are neighbours, so they mostly
 * read the same ones, and a warp has several searches in flight. */
template <int SEARCHES>
static __global__ void __launch_bounds__(MERGE_THREADS)
    rank_across_tiles(const uint4 *entries, order_task task) {
  __shared__ uint32_t places[WARP];
  unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  if (warp == 0)
    places[lane] = 0;
  __syncthreads();
  wait_for_predecessor();

  uint32_t position = blockIdx.x * WARP + lane, tiles = (task.count + TILE - 1) / TILE, before = 0;
  uint4 own = entries[position];
  uint32_t at[SEARCHES];
#pragma unroll
  for (int i = 0; i < SEARCHES; i++)
    at[i] = min(i * MERGE_WARPS + warp, tiles - 1) * TILE;
#pragma unroll
  for (int step = TILE / 2; step > 0; step /= 2)
#pragma unroll
    for (int i = 0; i < SEARCHES; i++)
      at[i] += step & subtract_if_before(0, entries[at[i] + step - 1], own);
#pragma unroll
  for (int i = 0; i < SEARCHES; i++)
    if (i * MERGE_WARPS + warp < tiles)
      before += at[i] % TILE - subtract_if_before(0, entries[at[i]], own);
  atomicAdd(&places[lane], before);
  __syncthreads();
  if (warp == 0 && position < task.count)
    task_place(task, places[lane], own.x);
}

bool order_by_ranking(struct job *job, const struct key_layout *keys, order_task task) {
  job_note(job, "rank sort");
  size_t blocks = divide_up(task.count, WARP), padded = divide_up(task.count, TILE) * TILE;
  if (task.count <= OTHERS * THREADS)
    return cuda_launch(job, "rank_items", {blocks, THREADS}, rank_items, *keys, task);
  static_assert(RANK_SORT_MAX_COUNT == 6 * MERGE_WARPS * TILE);
  auto *const across_tiles =
      task.count <= 4 * MERGE_WARPS * TILE ? rank_across_tiles<4> : rank_across_tiles<6>;
  uint4 *entries = (uint4 *)job_allocate(job, padded, sizeof *entries);
  if (!entries ||
      !cuda_launch(job, "rank_tiles", {padded / WARP, TILE}, rank_tiles, *keys, task, entries) ||
      !cuda_launch(job, "rank_across_tiles", {blocks, MERGE_THREADS}, across_tiles, entries, task))
    return false;
  job_release(job, entries);
  return true;
}

/* For each sampled key, the most leading bits that it shares with an unequal one. Evenly spread
 * samples would hide how close the keys of sorted input are. */
static __global__ void __launch_bounds__(THREADS)
    survey_keys(const __grid_constant__ struct key_layout keys, uint32_t count,
                uint8_t *shared_bits) {
  __shared__ uint64_t sampled[SURVEY_SAMPLES];
  __shared__ int most[WARP];
  unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  uint32_t items[OTHERS];
  uint64_t windows[OTHERS];
#pragma unroll
  for (int i = 0; i < OTHERS; i++)
    items[i] = random_position(i * THREADS + threadIdx.x, count);
  wait_for_predecessor();
  int width = MINIMUM(keys.width, 64);
  key_windows(keys, items, 0, width, windows);
#pragma unroll
  for (int i = 0; i < OTHERS; i++)
    sampled[i * THREADS + threadIdx.x] = windows[i] << (64 - width);
  if (warp == 0)
    most[lane] = 0;
  __syncthreads();

  /* Subtracting one turns the difference of equal keys into the greatest. */
  uint64_t own = sampled[blockIdx.x * WARP + lane], least = UINT64_MAX;
#pragma unroll 8
  for (int i = 0; i < OTHERS * WARP; i++)
    least = min(least, (own ^ sampled[warp * OTHERS * WARP + i]) - 1);
  if (least != UINT64_MAX)
    atomicMax(&most[lane], 64 - bit_width(least + 1));
  __syncthreads();
  if (warp == 0)
    shared_bits[blockIdx.x * WARP + lane] = (uint8_t)most[lane];
}

const uint8_t *order_survey(struct job *job, const struct key_layout *keys, uint32_t count) {
  uint8_t *shared_bits = (uint8_t *)cuda_of(job)->mailbox;
  bool launched = cuda_launch(job, "survey_keys", {SURVEY_SAMPLES / WARP, THREADS}, survey_keys,
                              *keys, count, shared_bits);
  return launched && cuda_wait(job) ? shared_bits : NULL;
}
