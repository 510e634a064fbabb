/* The slab sort without its merges: splitters from a sample cut the words into buckets that each
 * fit a block, and one block sort finishes them. That is three launches, where the pipeline takes
 * two for every doubling. Words are unique, so no distribution of keys unbalances the buckets.
 *
 * Each tile of words is grouped by bucket where it lies, and a bucket's block collects its piece of
 * every tile. So no block waits on another, and no bucket needs room to spare. */
#include "kernels/cuda/slab_block.cuh"

#include <cub/block/block_scan.cuh>

enum { THREADS = BLOCK_THREAD_LIMIT, ITEMS = 4, TILE = THREADS * ITEMS };
static_assert(PARTITION_MAX_COUNT / TILE <= THREADS, "a thread for each tile");
static_assert(PARTITION_MAX_COUNT / PARTITION_MEAN_LIMIT <= THREADS, "a thread for each bucket");

template <typename Word>
struct partition {
  Word *words, *out;
  Word *splitters;  /* the least word of each bucket but the first */
  uint16_t *starts; /* for each tile, where in it each bucket's piece starts */
  uint32_t count;
  int bucket_bits;
  bool early_trigger;
};

/* A block ranks 32 sampled words, one for each lane, and each warp compares them with its share. */
template <typename Word>
static __global__ void __launch_bounds__(THREADS) choose_splitters(partition<Word> partition) {
  __shared__ Word sampled[THREADS << PARTITION_OVERSAMPLING_BITS];
  __shared__ uint32_t ranks[WARP];
  int sample_bits = partition.bucket_bits + PARTITION_OVERSAMPLING_BITS;
  unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, samples = 1U << sample_bits;
  if (warp == 0)
    ranks[lane] = 0;
  slab_begin(partition.early_trigger);
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < samples; i += THREADS)
    sampled[i] = partition.words[sample_position(i, sample_bits, partition.count)];
  __syncthreads();

  Word own = sampled[blockIdx.x * WARP + lane];
  unsigned share = samples / (THREADS / WARP), before = 0;
#pragma unroll 8
  for (unsigned i = 0; i < share; i++)
    before += sampled[warp * share + i] < own;
  atomicAdd(&ranks[lane], before);
  __syncthreads();
  if (warp == 0 && ranks[lane] % (1 << PARTITION_OVERSAMPLING_BITS) == 0)
    partition.splitters[ranks[lane] >> PARTITION_OVERSAMPLING_BITS] = own;
}

/* For each value, the last of 2^bits ascending bounds that is at most it, or else the first. */
template <typename Value, int COUNT>
static __device__ __forceinline__ void
search(const Value *bounds, int bits, const Value (&values)[COUNT], unsigned (&found)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; i++)
    found[i] = 0;
  for (unsigned step = 1U << bits >> 1; step; step /= 2)
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      found[i] += bounds[found[i] + step] <= values[i] ? step : 0;
}

template <typename Word>
static __global__ void __launch_bounds__(THREADS) group_tiles(partition<Word> partition) {
  using block_scan = cub::BlockScan<uint32_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename block_scan::TempStorage scan_storage;
  __shared__ Word splitters[THREADS];
  __shared__ uint32_t sizes[THREADS], starts[THREADS];
  unsigned buckets = 1U << partition.bucket_bits;
  unsigned present = MINIMUM(partition.count - blockIdx.x * TILE, TILE);
  Word *tile = partition.words + blockIdx.x * TILE, words[ITEMS];
  sizes[threadIdx.x] = 0;
  slab_begin(partition.early_trigger);
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    words[i] = tile[min(i * THREADS + threadIdx.x, present - 1)];
  if (threadIdx.x < buckets)
    splitters[threadIdx.x] = partition.splitters[threadIdx.x];
  __syncthreads();

  unsigned bucket[ITEMS], slot[ITEMS];
  search(splitters, partition.bucket_bits, words, bucket);
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    if (i * THREADS + threadIdx.x < present)
      slot[i] = atomicAdd(&sizes[bucket[i]], 1);
  __syncthreads();
  block_scan(scan_storage).ExclusiveSum(sizes[threadIdx.x], starts[threadIdx.x]);
  __syncthreads();
  if (threadIdx.x < buckets)
    partition.starts[blockIdx.x * buckets + threadIdx.x] = (uint16_t)starts[threadIdx.x];
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    if (i * THREADS + threadIdx.x < present)
      tile[starts[bucket[i]] + slot[i]] = words[i];
}

/* A block's bucket, with its pieces laid end to end. */
struct pieces {
  uint32_t offsets[THREADS];
  uint32_t shifts[THREADS]; /* from an index in the bucket to one in the words */
};

/* Returns the bucket's place in the order, which is what all tiles hold before their pieces. */
template <typename Word>
static __device__ __forceinline__ uint32_t find_pieces(const partition<Word> &partition,
                                                       struct pieces *pieces, uint32_t *size) {
  using block_scan = cub::BlockScan<uint64_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename block_scan::TempStorage scan_storage;
  uint32_t tile = threadIdx.x * TILE, begin = 0, end = 0;
  if (tile < partition.count) {
    const uint16_t *start = &partition.starts[threadIdx.x * gridDim.x + blockIdx.x];
    begin = start[0];
    end = blockIdx.x + 1 < gridDim.x ? start[1] : MINIMUM(partition.count - tile, TILE);
  }
  uint64_t earlier, total; /* two sums in one */
  block_scan(scan_storage).ExclusiveSum((uint64_t)begin << 32 | (end - begin), earlier, total);
  pieces->offsets[threadIdx.x] = (uint32_t)earlier;
  pieces->shifts[threadIdx.x] = tile + begin - (uint32_t)earlier;
  __syncthreads();
  *size = (uint32_t)total;
  return (uint32_t)(total >> 32);
}

/* The bucket's words, a slab for each warp. */
template <typename Word>
static __device__ __forceinline__ void load_bucket(const partition<Word> &partition,
                                                   const struct pieces *pieces, uint32_t size,
                                                   Word (&rows)[SLAB_ROWS]) {
  uint32_t indexes[SLAB_ROWS], piece[SLAB_ROWS];
#pragma unroll
  for (int row = 0; row < SLAB_ROWS; row++)
    indexes[row] = threadIdx.x / WARP * SLAB_WORDS + row * WARP + threadIdx.x % WARP;
  search(pieces->offsets, bit_width((partition.count - 1) / TILE), indexes, piece);
#pragma unroll
  for (int row = 0; row < SLAB_ROWS; row++)
    rows[row] = indexes[row] < size ? partition.words[indexes[row] + pieces->shifts[piece[row]]]
                                    : GREATEST<Word>;
}

/* The same network in global memory, for a bucket that outgrows the block. Chance does that less
 * than once in ten thousand sorts. */
template <typename Word>
static __device__ __forceinline__ void sort_large_bucket(const partition<Word> &partition,
                                                         const struct pieces *pieces, uint32_t size,
                                                         Word *out) {
  for (uint32_t i = threadIdx.x; i < size; i += THREADS) {
    uint32_t index[1] = {i}, piece[1];
    search(pieces->offsets, bit_width(THREADS - 1), index, piece);
    out[i] = partition.words[i + pieces->shifts[piece[0]]];
  }
  for (uint32_t span = 2; span / 2 < size; span *= 2)
    for (uint32_t part = span; part > 1; part /= 2) {
      __syncthreads();
      for (uint32_t low = threadIdx.x; low < size; low += THREADS) {
        uint32_t high = low ^ (part == span ? part - 1 : part / 2);
        if (low < high && high < size && out[high] < out[low]) {
          Word greater = out[low];
          out[low] = out[high];
          out[high] = greater;
        }
      }
    }
}

template <typename Word>
static __global__ void __launch_bounds__(THREADS) sort_buckets(partition<Word> partition) {
  __shared__ Word exchange[SLAB_ROWS][THREADS];
  __shared__ struct pieces pieces;
  slab_begin(partition.early_trigger);
  uint32_t size;
  Word *out = partition.out + find_pieces(partition, &pieces, &size);
  if (size > THREADS * SLAB_ROWS)
    return sort_large_bucket(partition, &pieces, size, out);
  unsigned threads = (unsigned)divide_up(size, SLAB_WORDS) * WARP;
  if (threadIdx.x >= threads)
    return;
  Word rows[SLAB_ROWS];
  load_bucket(partition, &pieces, size, rows);
  sort_block(rows, threads, exchange);
#pragma unroll
  for (int row = 0; row < SLAB_ROWS; row++)
    if (threadIdx.x * SLAB_ROWS + row < size)
      out[threadIdx.x * SLAB_ROWS + row] = rows[row];
}

template <typename Word>
bool slab_partition_sort(struct job *job, Word *words, Word *out, uint32_t count) {
  int bucket_bits = partition_bucket_bits(count);
  size_t buckets = (size_t)1 << bucket_bits, tiles = divide_up(count, TILE);
  Word *splitters = (Word *)job_allocate(job, buckets, sizeof(Word) + tiles * sizeof(uint16_t));
  partition<Word> partition = {
      words, out, splitters, NULL, count, bucket_bits, job->policies->sort.early_trigger != 0};
  if (!splitters)
    return false;
  partition.starts = (uint16_t *)(splitters + buckets);
  job_note(job, "sample partition");
  job_note(job, "slab sort");
  size_t samples = buckets << PARTITION_OVERSAMPLING_BITS;
  bool succeeded =
      cuda_launch(job, "choose_splitters", {samples / WARP, THREADS}, choose_splitters<Word>,
                  partition) &&
      cuda_launch(job, "group_tiles", {tiles, THREADS}, group_tiles<Word>, partition) &&
      cuda_launch(job, "sort_buckets", {buckets, THREADS}, sort_buckets<Word>, partition);
  job_release(job, splitters);
  return succeeded;
}

template bool slab_partition_sort(struct job *, uint32_t *, uint32_t *, uint32_t);
template bool slab_partition_sort(struct job *, uint64_t *, uint64_t *, uint32_t);
