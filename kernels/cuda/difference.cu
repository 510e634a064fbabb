/* Adjacent difference.
 *
 * A warp takes a tile, and each of its threads a run of neighbouring items. In the usual case, a
 * column less its own lag or lead, every value is read once: the neighbour is in the thread's own
 * registers, or one shuffle away. The few tiles that reach past either end check each item.
 *
 * Only the tile's size and the operands' type are compiled in. The other policy values choose among
 * branches that all threads take alike. */
#include "kernels/common/operations.h"
#include "kernels/common/positions.h"
#include "kernels/cuda/kernels.cuh"

/* For the TAG of a kernel: operands with any tags, and rows. Otherwise both are plain arrays. */
static constexpr enum tag ANY_TAG = TAG_COUNT;

struct difference {
  struct vector left, right;
  int64_t offset;
  bool swapped;
  bool own_neighbour; /* the operands are one vector, and the offset 1 or -1 */
  struct segments partitions;
  uint32_t count;
  struct output out;
  struct difference_policy policy;
};

template <enum tag TAG>
static __device__ __forceinline__ struct value operand_at(const struct vector &vector,
                                                          size_t item) {
  return TAG == ANY_TAG ? vector_at(&vector, item) : value_make(TAG, vector.bits[item]);
}

template <typename Word, int WORDS>
static __device__ __forceinline__ void load_words(const Word *from, int stride, int modifier,
                                                  Word (&words)[WORDS]) {
  if (modifier == LOAD_CACHE_ALL)
    for (int j = 0; j < WORDS; j++)
      words[j] = __ldca(from + j * stride);
  else if (modifier == LOAD_CACHE_GLOBAL)
    for (int j = 0; j < WORDS; j++)
      words[j] = __ldcg(from + j * stride);
  else if (modifier == LOAD_STREAMING)
    for (int j = 0; j < WORDS; j++)
      words[j] = __ldcs(from + j * stride);
  else
    for (int j = 0; j < WORDS; j++)
      words[j] = from[j * stride];
}

/* Where an item of the warp's tile waits to be transposed. A gap after each thread's run spreads
 * the runs over the banks. */
template <int ITEMS>
static __device__ __forceinline__ uint64_t &staged(unsigned item) {
  extern __shared__ uint64_t staging[];
  return staging[threadIdx.x / WARP * WARP * (ITEMS + 1) + item + item / ITEMS];
}

/* Vector accesses need an alignment that an offset may not leave; direct ones then stand in. */
static __device__ __forceinline__ bool aligned(const void *address, size_t bytes) {
  return (uintptr_t)address % bytes == 0;
}

template <int ITEMS>
static __device__ __forceinline__ void
load_bits(const uint64_t *tile, const struct difference_policy &policy, uint64_t (&bits)[ITEMS]) {
  unsigned lane = threadIdx.x % WARP;
  if (policy.load_algorithm == ACCESS_VECTORIZED && aligned(tile, sizeof(ulonglong2))) {
    ulonglong2 pairs[ITEMS / 2];
    load_words((const ulonglong2 *)(tile + lane * ITEMS), 1, policy.load_modifier, pairs);
    for (int j = 0; j < ITEMS; j++)
      bits[j] = j % 2 ? pairs[j / 2].y : pairs[j / 2].x;
  } else if (policy.load_algorithm == ACCESS_TRANSPOSED) {
    load_words(tile + lane, WARP, policy.load_modifier, bits);
    for (int j = 0; j < ITEMS; j++)
      staged<ITEMS>(j * WARP + lane) = bits[j];
    __syncwarp();
    for (int j = 0; j < ITEMS; j++)
      bits[j] = staged<ITEMS>(lane * ITEMS + j);
    __syncwarp();
  } else {
    load_words(tile + lane * ITEMS, 1, policy.load_modifier, bits);
  }
}

template <int ITEMS, enum tag TAG>
static __device__ __forceinline__ void load_run(const struct vector &vector, uint32_t tile,
                                                const struct difference_policy &policy,
                                                struct value (&values)[ITEMS]) {
  uint32_t first = tile + threadIdx.x % WARP * ITEMS, rows[ITEMS];
  uint64_t bits[ITEMS];
  bool indirect = TAG == ANY_TAG && vector.rows;
  for (int j = 0; j < ITEMS; j++)
    rows[j] = indirect ? vector.rows[first + j] : first + j;
  for (int j = 0; j < ITEMS; j++)
    values[j].tag = TAG != ANY_TAG ? TAG : vector.tags ? vector.tags[rows[j]] : vector.tag;
  if (indirect)
    for (int j = 0; j < ITEMS; j++)
      bits[j] = vector.bits[rows[j]];
  else
    load_bits(vector.bits + tile, policy, bits);
  for (int j = 0; j < ITEMS; j++)
    values[j].bits = bits[j];
}

/* Loads the left operand, and makes the right one by moving it along by one item. */
template <int ITEMS, enum tag TAG>
static __device__ __forceinline__ void
load_with_neighbours(const struct difference &work, uint32_t tile, struct value (&left)[ITEMS],
                     struct value (&right)[ITEMS]) {
  bool lag = work.offset < 0;
  int source = (int)(threadIdx.x % WARP) + (lag ? -1 : 1);
  bool at_edge = (unsigned)source >= WARP;
  uint32_t outside = lag ? tile - 1 : tile + WARP * ITEMS;
  struct value beyond = {0, TAG};
  if (at_edge)
    beyond = operand_at<TAG>(work.left, outside);
  load_run<ITEMS, TAG>(work.left, tile, work.policy, left);

  struct value passed = lag ? left[ITEMS - 1] : left[0];
  passed.bits = __shfl_sync(FULL_WARP, passed.bits, source);
  if (TAG == ANY_TAG)
    passed.tag = (uint8_t)__shfl_sync(FULL_WARP, (int)passed.tag, source);
  if (at_edge)
    passed = beyond;
#pragma unroll
  for (int j = 0; j < ITEMS; j++) {
    struct value before = j ? left[(j + ITEMS - 1) % ITEMS] : passed;
    struct value after = j + 1 < ITEMS ? left[(j + 1) % ITEMS] : passed;
    right[j] = lag ? before : after;
  }
}

template <int ITEMS>
static __device__ __forceinline__ void store_bits(uint64_t *tile, int algorithm,
                                                  const struct value (&values)[ITEMS]) {
  unsigned lane = threadIdx.x % WARP;
  if (algorithm == ACCESS_VECTORIZED && aligned(tile, sizeof(ulonglong2))) {
    for (int j = 0; j < ITEMS; j += 2)
      __stwb((ulonglong2 *)(tile + lane * ITEMS + j), {values[j].bits, values[j + 1].bits});
  } else if (algorithm == ACCESS_TRANSPOSED) {
    for (int j = 0; j < ITEMS; j++)
      staged<ITEMS>(lane * ITEMS + j) = values[j].bits;
    __syncwarp();
    for (int j = 0; j < ITEMS; j++)
      tile[j * WARP + lane] = staged<ITEMS>(j * WARP + lane);
  } else {
    for (int j = 0; j < ITEMS; j++)
      tile[lane * ITEMS + j] = values[j].bits;
  }
}

/* A run's tags make one word, so they are coalesced as they stand. */
template <int ITEMS>
static __device__ __forceinline__ void store_tags(uint8_t *run,
                                                  const struct value (&values)[ITEMS]) {
  struct alignas(ITEMS) word {
    uint8_t tags[ITEMS];
  } word;
  for (int j = 0; j < ITEMS; j++)
    word.tags[j] = values[j].tag;
  if (aligned(run, ITEMS))
    *(struct word *)run = word;
  else
    for (int j = 0; j < ITEMS; j++)
      run[j] = values[j].tag;
}

static __device__ __forceinline__ struct value subtract(bool swapped, bool paired,
                                                        struct value left, struct value right) {
  if (!paired)
    return operation_binary(OP_SUBTRACT, left, value_null());
  return operation_binary(OP_SUBTRACT, swapped ? right : left, swapped ? left : right);
}

/* A tile whose items, and those at the offset from them, all exist. */
template <int ITEMS, enum tag TAG>
static __device__ __forceinline__ void inner_tile(const struct difference &work, uint32_t tile) {
  uint32_t first = tile + threadIdx.x % WARP * ITEMS, offset = (uint32_t)work.offset;
  uint32_t apart[ITEMS] = {};
  if (const uint32_t *ids = work.partitions.ids)
    for (int j = 0; j < ITEMS; j++)
      apart[j] = (ids + first)[j] ^ (ids + (first + offset))[j];

  struct value left[ITEMS], right[ITEMS];
  if (work.own_neighbour) {
    load_with_neighbours<ITEMS, TAG>(work, tile, left, right);
  } else {
    load_run<ITEMS, TAG>(work.left, tile, work.policy, left);
    load_run<ITEMS, TAG>(work.right, tile + offset, work.policy, right);
  }
#pragma unroll
  for (int j = 0; j < ITEMS; j++)
    left[j] = subtract(work.swapped, !apart[j], left[j], right[j]);
  store_bits(work.out.bits + tile, work.policy.store_algorithm, left);
  if (work.out.tags)
    store_tags(work.out.tags + first, left);
}

/* Any other tile. Its loads all come first, since it is the whole of a small input. */
template <int ITEMS, enum tag TAG>
static __device__ __forceinline__ void outer_tile(const struct difference &work, size_t tile) {
  size_t first = tile + threadIdx.x % WARP;
  struct value results[ITEMS];
#pragma unroll
  for (int j = 0; j < ITEMS; j++) {
    uint32_t item = (uint32_t)MINIMUM(first + j * WARP, work.count - 1);
    uint32_t other = position_shifted(&work.partitions, item, work.offset, work.count);
    struct value left = operand_at<TAG>(work.left, item);
    struct value right = operand_at<TAG>(work.right, other == ROW_NONE ? item : other);
    results[j] = subtract(work.swapped, other != ROW_NONE, left, right);
  }
  for (int j = 0; j < ITEMS; j++)
    if (first + j * WARP < work.count)
      output_set(work.out, first + j * WARP, results[j]);
}

template <int ITEMS, enum tag TAG>
static __global__ void __launch_bounds__(DIFFERENCE_THREAD_LIMIT)
    adjacent_difference(const struct difference work) {
  int64_t tile = ((int64_t)blockIdx.x * blockDim.x + threadIdx.x / WARP * WARP) * ITEMS;
  int64_t end = tile + WARP * ITEMS;
  if (work.policy.early_trigger)
    trigger_successor();
  wait_for_predecessor();
  if (tile + work.offset >= 0 && end + MAXIMUM(work.offset, 0) <= work.count)
    inner_tile<ITEMS, TAG>(work, (uint32_t)tile);
  else if (tile < work.count)
    outer_tile<ITEMS, TAG>(work, (size_t)tile);
}

template <enum tag TAG>
static auto kernel_for(int items) {
  return items == 2   ? adjacent_difference<2, TAG>
         : items == 4 ? adjacent_difference<4, TAG>
                      : adjacent_difference<8, TAG>;
}

static bool is_plain(const struct vector &vector, enum tag tag) {
  return !vector.rows && !vector.tags && vector.tag == tag;
}

bool cuda_adjacent_difference(struct job *job, const struct difference_request *request,
                              uint32_t count, struct output out) {
  const struct difference_policy &policy = job->policies->adjacent_difference;
  const struct vector &left = request->left, &right = request->right;
  bool same = left.bits == right.bits && left.rows == right.rows && left.tags == right.tags &&
              (left.tags || left.tag == right.tag);
  bool own_neighbour = same && (request->offset == 1 || request->offset == -1);
  struct difference work = {left,
                            right,
                            request->offset,
                            request->swapped,
                            own_neighbour,
                            segments_or_whole(request->partitions),
                            count,
                            out,
                            policy};

  int threads = policy.threads_per_block, items = policy.items_per_thread;
  auto kernel = kernel_for<ANY_TAG>(items);
  if (is_plain(left, TAG_INTEGER) && is_plain(right, TAG_INTEGER))
    kernel = kernel_for<TAG_INTEGER>(items);
  else if (is_plain(left, TAG_REAL) && is_plain(right, TAG_REAL))
    kernel = kernel_for<TAG_REAL>(items);
  bool transposes =
      policy.load_algorithm == ACCESS_TRANSPOSED || policy.store_algorithm == ACCESS_TRANSPOSED;
  size_t staging_bytes = transposes ? threads * (items + 1) * sizeof(uint64_t) : 0;
  job_note(job, "adjacent difference");
  return cuda_launch(job, "adjacent difference",
                     {divide_up(count, threads * items), threads, staging_bytes}, kernel, work);
}
