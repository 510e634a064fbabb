/* The slab pipeline: a bitonic merge sort that keeps words in registers, after the published design
 * of Google's HotSort.
 *
 * Until the transpose, lane l's row r lies at r * WARP + l of its slab in memory, so that loads
 * coalesce. Mirroring a slab is the same in that arrangement as in the slab's own order, so the
 * merges know of neither. */
#include "kernels/cuda/slab_block.cuh"

enum { THREADS = 128 /* in the kernels that are not block stages */ };
static_assert((int)SLAB_STREAMS <= CUDA_STREAMS && (int)SLAB_STREAMS <= CUDA_EVENTS);

template <typename Word>
struct slab_arrays {
  const Word *in;
  Word *out;
  uint32_t count;
  bool early_trigger;
};

/* The first word of the calling warp's slab. */
static __device__ __forceinline__ size_t slab_start(const slab_step &step) {
  return (step.first + ((size_t)blockIdx.x * blockDim.x + threadIdx.x) / WARP) * SLAB_WORDS;
}

template <typename Word>
static __device__ __forceinline__ void load_slab(Word (&rows)[SLAB_ROWS], const Word *words,
                                                 size_t start, size_t end) {
#pragma unroll
  for (int row = 0; row < SLAB_ROWS; row++) {
    size_t index = start + row * WARP + threadIdx.x % WARP;
    rows[row] = index < end ? words[index] : GREATEST<Word>;
  }
}

template <typename Word>
static __device__ __forceinline__ void store_slab(const Word (&rows)[SLAB_ROWS], Word *slab,
                                                  bool transposes) {
  struct alignas(16) lane_words {
    Word rows[SLAB_ROWS];
  } own;
#pragma unroll
  for (int row = 0; row < SLAB_ROWS; row++) {
    own.rows[row] = rows[row];
    if (!transposes)
      slab[row * WARP + threadIdx.x % WARP] = rows[row];
  }
  if (transposes) {
    __syncwarp();
    ((lane_words *)slab)[threadIdx.x % WARP] = own;
  }
}

template <typename Word>
static __global__ void pad(slab_arrays<Word> arrays, slab_step step) {
  slab_begin(arrays.early_trigger);
  Word rows[SLAB_ROWS];
  size_t start = slab_start(step);
  load_slab(rows, arrays.in, start, arrays.count);
  store_slab(rows, arrays.out + start, false);
}

template <typename Word>
static __global__ void __launch_bounds__(BLOCK_THREAD_LIMIT)
    block_sort(slab_arrays<Word> arrays, slab_step step) {
  __shared__ Word exchange[SLAB_ROWS][BLOCK_THREAD_LIMIT];
  slab_begin(arrays.early_trigger);
  Word rows[SLAB_ROWS];
  size_t start = slab_start(step), end = (size_t)step.end * SLAB_WORDS;
  if (step.pads || start + SLAB_WORDS <= arrays.count)
    load_slab(rows, arrays.in, start, arrays.count);
  else
    load_slab(rows, arrays.out, start, end);
  sort_block(rows, blockDim.x, exchange);
  if (start < end)
    store_slab(rows, arrays.out + start, step.transposes);
}

/* A thread takes one column of a span cut into 2^LEVELS rows. A flip mirrors the upper half as it
 * loads. The rows of that half then stand in reverse, which changes no later level's pairs. */
template <typename Word, int LEVELS>
static __global__ void __launch_bounds__(THREADS) merge(slab_arrays<Word> arrays, slab_step step) {
  enum { COUNT = 1 << LEVELS };
  slab_begin(arrays.early_trigger);
  size_t stride = (size_t)step.span * SLAB_WORDS / COUNT, end = (size_t)step.end * SLAB_WORDS;
  size_t thread = (size_t)blockIdx.x * THREADS + threadIdx.x, column = thread & (stride - 1);
  size_t start = (size_t)step.first * SLAB_WORDS + (thread - column) * COUNT;
  bool flips = step.stage == SLAB_FLIP_MERGE;
  auto index_of = [&](int row) {
    return start + row * stride + (flips && row >= COUNT / 2 ? stride - 1 - column : column);
  };
  Word rows[COUNT];
#pragma unroll
  for (int row = 0; row < COUNT; row++) {
    size_t index = index_of(flips && row >= COUNT / 2 ? COUNT + COUNT / 2 - 1 - row : row);
    rows[row] = index < end ? arrays.out[index] : GREATEST<Word>;
  }
  merge_rows(rows);
#pragma unroll
  for (int row = 0; row < COUNT; row++)
    if (index_of(row) < end)
      arrays.out[index_of(row)] = rows[row];
}

template <typename Word>
static __global__ void __launch_bounds__(BLOCK_THREAD_LIMIT)
    block_clean(slab_arrays<Word> arrays, slab_step step) {
  __shared__ Word exchange[SLAB_ROWS][BLOCK_THREAD_LIMIT];
  slab_begin(arrays.early_trigger);
  Word rows[SLAB_ROWS];
  size_t start = slab_start(step), end = (size_t)step.end * SLAB_WORDS;
  load_slab(rows, arrays.out, start, end);
  clean_threads(rows, blockDim.x, blockDim.x, exchange);
  if (start < end)
    store_slab(rows, arrays.out + start, step.transposes);
}

template <typename Word>
static __global__ void transpose(slab_arrays<Word> arrays, slab_step step) {
  slab_begin(arrays.early_trigger);
  Word rows[SLAB_ROWS];
  size_t start = slab_start(step), end = (size_t)step.end * SLAB_WORDS;
  load_slab(rows, arrays.out, start, end);
  if (start < end)
    store_slab(rows, arrays.out + start, true);
}

template <typename Word>
struct slab_launcher {
  struct job *job;
  slab_arrays<Word> arrays;
};

/* Makes a stream wait for what is queued so far on each of the awaited ones. */
static cudaError_t join_streams(const struct cuda_backend *cuda, int stream, unsigned awaited) {
  cudaError_t error = cudaSuccess;
  for (int other = 0; other < SLAB_STREAMS && !error; other++)
    if (awaited >> other & 1 &&
        !(error = cudaEventRecord(cuda->events[other], cuda->streams[other])))
      error = cudaStreamWaitEvent(cuda->streams[stream], cuda->events[other]);
  return error;
}

/* What must happen before what, for 7.3 blocks' worth of words, on three streams with unfused ends.
 * Arrows between streams are events. Where spans exceed 32 blocks, half merges follow each flip.
 *
 *             full (stream 0)             fractional (stream 1)          pad (stream 2)
 *             earlier work ------------------------------------------------> pad
 *                  |                                                          |
 *   span 1    block sort 0-6                 block sort 7 <-------------------+
 *                  |-----------------------------> |
 *   span 2    flip merge 0-5                 flip merge 6-7
 *             block clean 0-5                block clean 6-7
 *                  |-----------------------------> |
 *   span 4    flip merge 0-3                 flip merge 4-7
 *             block clean 0-3                block clean 4-7
 *                  | <-----------------------------+
 *   span 8    flip merge 0-7
 *             block clean 0-7
 *             transpose 0-7
 *
 * On one stream, a full launch takes in the fractional one beside it. */
template <typename Word>
static bool launch_step(void *context, const struct slab_step *step) {
  const auto &[job, arrays] = *(slab_launcher<Word> *)context;
  void (*const merges[SLAB_MERGE_LEVELS])(slab_arrays<Word>, slab_step) = {
      merge<Word, 1>, merge<Word, 2>, merge<Word, 3>, merge<Word, 4>, merge<Word, 5>};
  size_t slabs = step->end - step->first, spans = divide_up(slabs, step->span);
  auto kernel = transpose<Word>;
  launch_shape shape = {divide_up(slabs * WARP, THREADS), THREADS};
  if (step->stage == SLAB_PAD) {
    kernel = pad<Word>;
    shape = {1, WARP};
  } else if (step->stage == SLAB_BLOCK_SORT || step->stage == SLAB_BLOCK_CLEAN) {
    kernel = step->stage == SLAB_BLOCK_SORT ? block_sort<Word> : block_clean<Word>;
    shape = {spans, (int)step->span * WARP};
  } else if (step->stage != SLAB_TRANSPOSE) {
    kernel = merges[step->levels - 1];
    shape = {(spans * step->span * SLAB_WORDS >> step->levels) / THREADS, THREADS};
  }
  shape.stream = step->stream;
  return cuda_check(job, join_streams(cuda_of(job), step->stream, step->awaited),
                    "the slab sort") &&
         cuda_launch(job, "the slab sort", shape, kernel, arrays, *step);
}

template <typename Word>
bool slab_sort(struct job *job, const Word *in, Word *out, uint32_t count) {
  const struct sort_policy *policy = &job->policies->sort;
  slab_launcher<Word> launcher = {job, {in, out, count, policy->early_trigger != 0}};
  job_note(job, "slab sort");
  if (slab_schedule(count, policy, launch_step<Word>, &launcher))
    return true;
  join_streams(cuda_of(job), SLAB_STREAM_FULL,
               1U << SLAB_STREAM_FRACTIONAL | 1U << SLAB_STREAM_PAD);
  return false;
}

template bool slab_sort(struct job *, const uint32_t *, uint32_t *, uint32_t);
template bool slab_sort(struct job *, const uint64_t *, uint64_t *, uint32_t);
