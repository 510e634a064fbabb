/* Summarizes a vector in one launch: each block posts a summary to the host, which merges them. */
#include "kernels/cuda/kernels.cuh"
#include "kernels/cuda/tile.cuh"

enum {
  THREADS = 512,
  BLOCKS_PER_MULTIPROCESSOR = 2,
  BLOCK_LIMIT = CUDA_MAILBOX_BYTES / sizeof(struct summary)
};

/* summary_add for a value with one of these tags. It indexes the summary by constants alone, which
 * keeps it in registers. */
template <unsigned TAGS>
static __device__ __forceinline__ void add(struct summary *summary, struct value value) {
  if (TAGS == HAS_INTEGER || TAGS == HAS_REAL)
    value.tag = TAGS == HAS_INTEGER ? TAG_INTEGER : TAG_REAL;
  uint64_t ordinal = value_ordinal(value);
#pragma unroll
  for (int tag = 0; tag < TAG_COUNT; tag++)
    if (TAGS >> tag & 1) {
      summary->low[tag] = min(summary->low[tag], value.tag == tag ? ordinal : UINT64_MAX);
      summary->high[tag] = max(summary->high[tag], value.tag == tag ? ordinal : 0);
    }
  summary->tags |= 1U << value.tag;
  if (value.tag == TAG_REAL)
    summary_add_exponents(summary, value.bits);
}

/* Leaves the warp's summary in every lane. */
template <unsigned TAGS>
static __device__ __forceinline__ void merge_warp(struct summary *summary) {
  for (int distance = WARP / 2; distance; distance /= 2) {
    struct summary other = summary_empty();
#pragma unroll
    for (int tag = 0; tag < TAG_COUNT; tag++)
      if (TAGS >> tag & 1) {
        other.low[tag] = __shfl_xor_sync(FULL_WARP, summary->low[tag], distance);
        other.high[tag] = __shfl_xor_sync(FULL_WARP, summary->high[tag], distance);
      }
    other.lowest_bit = __shfl_xor_sync(FULL_WARP, summary->lowest_bit, distance);
    other.highest_bit = __shfl_xor_sync(FULL_WARP, summary->highest_bit, distance);
    other.tags = __shfl_xor_sync(FULL_WARP, summary->tags, distance);
    summary_merge(summary, &other);
  }
}

template <unsigned TAGS>
static __global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    summarize(struct vector vector, uint32_t count, struct summary *of_block) {
  __shared__ struct summary of_warp[THREADS / WARP];
  struct summary summary = summary_empty();
  wait_for_predecessor();
  for (size_t tile = blockIdx.x; tile * THREADS * THREAD_ITEMS < count; tile += gridDim.x) {
    struct value values[THREAD_ITEMS];
    strip_load(strip_of_tile((uint32_t)tile, count), vector, values);
#pragma unroll
    for (int j = 0; j < THREAD_ITEMS; j++)
      add<TAGS>(&summary, values[j]);
  }
  merge_warp<TAGS>(&summary);
  if (threadIdx.x % WARP == 0)
    of_warp[threadIdx.x / WARP] = summary;
  __syncthreads();
  if (threadIdx.x >= WARP)
    return;
  summary = of_warp[threadIdx.x % LENGTH_OF(of_warp)];
  merge_warp<TAGS>(&summary);
  /* Written a word to a lane, the summary crosses the bus in one piece. */
  __syncwarp();
  if (threadIdx.x == 0)
    of_warp[0] = summary;
  __syncwarp();
  static_assert(sizeof summary <= WARP * sizeof(uint32_t));
  if (threadIdx.x < sizeof summary / sizeof(uint32_t))
    ((uint32_t *)&of_block[blockIdx.x])[threadIdx.x] = ((volatile uint32_t *)of_warp)[threadIdx.x];
}

bool cuda_summarize(struct job *job, const struct vector *values, uint32_t count,
                    struct summary *summary) {
  auto kernel = summarize<(1U << TAG_COUNT) - 1>;
  if (!values->tags && values->tag == TAG_INTEGER)
    kernel = summarize<HAS_INTEGER>;
  else if (!values->tags && values->tag == TAG_REAL)
    kernel = summarize<HAS_REAL>;
  size_t resident = MINIMUM(cuda_of(job)->multiprocessors * BLOCKS_PER_MULTIPROCESSOR, BLOCK_LIMIT);
  size_t blocks = MINIMUM(divide_up(count, THREADS * THREAD_ITEMS), resident);
  struct summary *of_block = (struct summary *)cuda_of(job)->mailbox;
  if (!cuda_launch(job, "summarize", {blocks, THREADS}, kernel, *values, count, of_block) ||
      !cuda_wait(job))
    return false;
  *summary = summary_empty();
  for (size_t block = 0; block < blocks; block++)
    summary_merge(summary, &of_block[block]);
  return true;
}
