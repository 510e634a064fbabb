/* Turns runs of matches into pairs. */
#include "kernels/cuda/join.cuh"

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

enum { PIECE_PAIRS = 8 * TILE_ITEMS, SCAN_THREADS = 1024, SCAN_ITEMS = 4 };

static __global__ void find_runs(const uint32_t *ids, uint32_t count, struct join_run *runs) {
  wait_for_predecessor();
  size_t i = map_index();
  if (i >= count)
    return;
  if (i == 0 || ids[i - 1] != ids[i])
    runs[ids[i]].start = (uint32_t)i;
  if (i + 1 == count || ids[i + 1] != ids[i])
    runs[ids[i]].end = (uint32_t)i + 1;
}

bool cuda_join_find_runs(struct job *job, const uint32_t *ids, uint32_t count, uint32_t run_count,
                         struct join_run *runs) {
  return cuda_join_fill(job, runs, 0, 2 * (size_t)run_count) &&
         cuda_launch(job, "finding runs", map_shape(count), find_runs, ids, count, runs);
}

static __global__ void pick_first(struct join_matches matches, uint32_t *out) {
  wait_for_predecessor();
  size_t i = map_index();
  if (i < matches.count)
    out[i] = join_first_match(&matches, i);
}

bool cuda_join_pick_first(struct job *job, const struct join_matches *matches, uint32_t *out) {
  return cuda_launch(job, "picking first matches", map_shape(matches->count), pick_first, *matches,
                     out);
}

/* ---- Counting ---- */

/* The runs of a thread's consecutive entries of a tile, and the pairs that each makes. Returns
 * whether any has no match. */
static __device__ __forceinline__ bool load_runs(const struct join_expansion &expansion,
                                                 uint32_t tile,
                                                 struct join_run (&runs)[THREAD_ITEMS],
                                                 uint64_t (&pairs)[THREAD_ITEMS]) {
  uint32_t first = tile * TILE_ITEMS + threadIdx.x * THREAD_ITEMS, count = expansion.matches.count;
  bool unmatched = false;
  for (int j = 0; j < THREAD_ITEMS; j++)
    runs[j] = join_run_of(&expansion.matches, min(first + j, count - 1));
  for (int j = 0; j < THREAD_ITEMS; j++) {
    uint32_t matches = runs[j].end - runs[j].start;
    pairs[j] = first + j < count ? max(matches, (uint32_t)expansion.or_none) : 0;
    unmatched |= matches == 0;
  }
  return unmatched;
}

/* Leaves each tile's count in tile_starts, with SIGN_BIT if it has an entry with no match. */
static __global__ void __launch_bounds__(TILE_THREADS)
    count_tiles(struct join_expansion expansion) {
  using Reduce = cub::BlockReduce<uint64_t, TILE_THREADS>;
  __shared__ Reduce::TempStorage reduce;
  struct join_run runs[THREAD_ITEMS];
  uint64_t pairs[THREAD_ITEMS];
  wait_for_predecessor();
  bool unmatched = __syncthreads_or(load_runs(expansion, blockIdx.x, runs, pairs));
  uint64_t total = Reduce(reduce).Sum(pairs);
  if (threadIdx.x == 0)
    expansion.tile_starts[blockIdx.x] = total | (unmatched ? SIGN_BIT : 0);
}

struct tally {
  uint64_t total;
  bool unmatched;
};

/* One block is enough, with a thousandth as many tiles as entries. */
static __global__ void __launch_bounds__(SCAN_THREADS)
    add_up_tiles(uint64_t *starts, uint32_t count, struct tally *tally) {
  using Scan = cub::BlockScan<uint64_t, SCAN_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scan;
  uint64_t before = 0;
  bool unmatched = false;
  wait_for_predecessor();
  for (uint32_t done = 0; done < count; done += SCAN_THREADS * SCAN_ITEMS) {
    uint32_t first = done + threadIdx.x * SCAN_ITEMS;
    uint64_t pairs[SCAN_ITEMS], total, flags = 0;
    for (int j = 0; j < SCAN_ITEMS; j++) {
      flags |= pairs[j] = first + j < count ? starts[first + j] : 0;
      pairs[j] &= ~SIGN_BIT;
    }
    unmatched |= __syncthreads_or(flags >> 63);
    Scan(scan).ExclusiveSum(pairs, pairs, total);
    for (int j = 0; j < SCAN_ITEMS; j++)
      if (first + j < count)
        starts[first + j] = before + pairs[j];
    before += total;
  }
  if (threadIdx.x == 0) {
    starts[count] = before;
    *tally = {before, unmatched};
  }
}

bool cuda_join_count_pairs(struct job *job, struct join_expansion *expansion, bool *unmatched) {
  uint32_t tiles = expansion->tile_count =
      (uint32_t)divide_up(expansion->matches.count, TILE_ITEMS);
  struct tally *tally = (struct tally *)cuda_of(job)->mailbox;
  if (!(expansion->tile_starts = (uint64_t *)job_allocate(job, tiles + 1, sizeof(uint64_t))) ||
      !cuda_launch(job, "counting pairs", {tiles, TILE_THREADS}, count_tiles, *expansion) ||
      !cuda_launch(job, "counting pairs", {1, SCAN_THREADS}, add_up_tiles, expansion->tile_starts,
                   tiles, tally) ||
      !cuda_wait(job))
    return false;
  expansion->pairs.total = tally->total;
  *unmatched = tally->unmatched;
  return true;
}

/* ---- Writing ---- */

/* A block takes one piece. It works out where each entry of the tile starts within the piece, and
 * then each thread bisects those for its pairs, so that the writes are coalesced. */
static __global__ void __launch_bounds__(TILE_THREADS)
    write_pairs(struct join_expansion expansion) {
  using Scan = cub::BlockScan<uint64_t, TILE_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scan;
  __shared__ uint16_t starts[TILE_ITEMS];
  __shared__ uint32_t places[TILE_ITEMS]; /* of the match at that start, or ROW_NONE */
  const struct join_matches &matches = expansion.matches;
  wait_for_predecessor();
  const struct join_piece piece = join_piece_at(&expansion, PIECE_PAIRS, blockIdx.x);
  if (piece.first >= piece.end)
    return;

  struct join_run runs[THREAD_ITEMS];
  uint64_t before[THREAD_ITEMS], skipped = piece.first - expansion.tile_starts[piece.tile];
  load_runs(expansion, piece.tile, runs, before);
  Scan(scan).ExclusiveSum(before, before);
  for (int j = 0; j < THREAD_ITEMS; j++) {
    uint64_t start = MAXIMUM(before[j], skipped);
    unsigned entry = threadIdx.x * THREAD_ITEMS + j;
    starts[entry] = (uint16_t)MINIMUM(start - skipped, (uint64_t)PIECE_PAIRS);
    places[entry] =
        runs[j].start == runs[j].end ? ROW_NONE : runs[j].start + (uint32_t)(start - before[j]);
  }
  __syncthreads();

  uint32_t count = (uint32_t)(piece.end - piece.first);
  size_t at = piece.first - expansion.first;
  for (uint32_t first = threadIdx.x; first < count; first += TILE_ITEMS) {
    uint32_t lefts[THREAD_ITEMS], rights[THREAD_ITEMS];
#pragma unroll
    for (int j = 0; j < THREAD_ITEMS; j++) {
      uint32_t pair = min(first + j * TILE_THREADS, count - 1), entry = 0;
#pragma unroll
      for (int step = TILE_ITEMS / 2; step; step /= 2)
        entry += starts[entry + step] <= pair ? step : 0;
      lefts[j] = piece.tile * TILE_ITEMS + entry;
      rights[j] = places[entry] == ROW_NONE ? ROW_NONE : places[entry] + (pair - starts[entry]);
      if (matches.lefts)
        lefts[j] = matches.lefts[lefts[j]];
      if (matches.rights && rights[j] != ROW_NONE)
        rights[j] = matches.rights[rights[j]];
    }
#pragma unroll
    for (int j = 0; j < THREAD_ITEMS; j++) {
      uint32_t pair = first + j * TILE_THREADS;
      if (pair < count && expansion.pairs.left)
        expansion.pairs.left[at + pair] = lefts[j];
      if (pair < count)
        expansion.pairs.right[at + pair] = rights[j];
    }
  }
}

bool cuda_join_write_pairs(struct job *job, const struct join_expansion *expansion) {
  return cuda_launch(job, "writing pairs", {join_piece_count(expansion, PIECE_PAIRS), TILE_THREADS},
                     write_pairs, *expansion);
}
