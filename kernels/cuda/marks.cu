/* Turns marks into lists, and splits items into segments by marking where their keys change. */
#include "kernels/cuda/marks.cuh"

#include "kernels/cuda/kernels.cuh"

#include <cub/block/block_scan.cuh>

/* Enough blocks to even out the last wave, and few enough for each to add up those before it. */
enum { BLOCK_LIMIT = 2048, TILE_WORDS = TILE_ITEMS / WARP };
static_assert(BLOCK_LIMIT * sizeof(uint32_t) <= CUDA_MAILBOX_BYTES / 2,
              "callers have the other half");

bool marks_begin(struct job *job, uint32_t count, struct marks *marks) {
  size_t tiles = divide_up(count, TILE_ITEMS);
  marks->count = count;
  marks->block_tiles = (uint32_t)MAXIMUM(divide_up(tiles, BLOCK_LIMIT), 1);
  marks->blocks = (uint32_t)divide_up(tiles, marks->block_tiles);
  marks->words =
      (uint32_t *)job_allocate(job, tiles * TILE_WORDS + marks->blocks, sizeof(uint32_t));
  if (!marks->words)
    return false;
  marks->block_counts = marks->words + tiles * TILE_WORDS;
  marks->host_counts = (uint32_t *)cuda_of(job)->mailbox;
  return true;
}

/* Each thread scans one word, and then each warp takes words in turn, a lane to a bit, so that its
 * writes are coalesced. */
static __global__ void __launch_bounds__(TILE_THREADS)
    list_marks(struct marks marks, struct segments found) {
  using Scan = cub::BlockScan<uint32_t, TILE_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scan;
  __shared__ uint32_t words[TILE_THREADS], places[TILE_THREADS];
  unsigned lane = threadIdx.x % WARP;
  wait_for_predecessor();
  if (blockIdx.x == 0 && threadIdx.x == 0)
    found.starts[found.count] = marks.count;

  uint32_t share = 0, before;
  for (unsigned block = threadIdx.x; block < blockIdx.x; block += TILE_THREADS)
    share += marks.block_counts[block];
  Scan(scan).ExclusiveSum(share, share, before);

  uint32_t span = marks.block_tiles * TILE_WORDS, first = blockIdx.x * span;
  uint32_t end = min(first + span, (uint32_t)divide_up(marks.count, WARP));
  for (; first < end; first += TILE_THREADS) {
    uint32_t own = first + threadIdx.x < end ? marks.words[first + threadIdx.x] : 0, place, marked;
    __syncthreads();
    Scan(scan).ExclusiveSum((uint32_t)__popc(own), place, marked);
    words[threadIdx.x] = own;
    places[threadIdx.x] = before + place;
    before += marked;
    __syncthreads();
    for (unsigned i = threadIdx.x / WARP; i < min(end - first, TILE_THREADS); i += TILE_WARPS) {
      uint32_t item = (first + i) * WARP + lane;
      uint32_t id = places[i] + __popc(words[i] << (WARP - 1 - lane)) - 1;
      if (words[i] >> lane & 1)
        found.starts[id] = item;
      if (found.ids && item < marks.count)
        found.ids[item] = id;
    }
  }
}

bool marks_count(struct job *job, const struct marks *marks, struct segments *found) {
  if (!cuda_wait(job))
    return false;
  found->count = 0;
  for (uint32_t block = 0; block < marks->blocks; block++)
    found->count += marks->host_counts[block];
  return true;
}

bool marks_list(struct job *job, const struct marks *marks, struct segments *found) {
  found->starts = (uint32_t *)job_allocate(job, (size_t)found->count + 1, sizeof(uint32_t));
  if (!found->starts ||
      !cuda_launch(job, "listing items", {MAXIMUM(marks->blocks, 1), TILE_THREADS}, list_marks,
                   *marks, *found))
    return false;
  job_release(job, marks->words);
  return true;
}

bool marks_finish(struct job *job, const struct marks *marks, bool with_ids,
                  struct segments *found) {
  *found = {};
  if (with_ids && !(found->ids = (uint32_t *)job_allocate(job, marks->count, sizeof(uint32_t))))
    return false;
  return marks_count(job, marks, found) && marks_list(job, marks, found);
}

/* Each key is read once, but for the one before a strip, and passed to the next lane. */
static __device__ __forceinline__ unsigned field_changes(const struct key_field &field,
                                                         struct strip strip) {
  unsigned lane = threadIdx.x % WARP, changes = 0;
  struct value before =
      lane == 0 && strip.first ? vector_at(&field.vector, strip.first - 1) : value_null();
  struct value values[THREAD_ITEMS];
  strip_load(strip, field.vector, values);
  uint64_t carried = key_field_encode(&field, before);
  for (int j = 0; j < THREAD_ITEMS; j++) {
    uint64_t key = key_field_encode(&field, values[j]);
    uint64_t rotated = __shfl_sync(FULL_WARP, key, (lane + WARP - 1) % WARP);
    changes |= (key != (lane ? rotated : carried)) << j;
    carried = rotated;
  }
  return changes;
}

static __global__ void __launch_bounds__(TILE_THREADS)
    mark_changes(const __grid_constant__ struct key_layout keys, struct marks marks) {
  marks_make(marks, [&](struct strip strip) {
    unsigned changes = strip.first == 0;
    for (int i = 0; i < keys.field_count; i++)
      changes |= field_changes(keys.fields[i], strip);
    return changes;
  });
}

bool cuda_split(struct job *job, const struct key_layout *keys, uint32_t count,
                struct segments *segments) {
  struct marks marks;
  return marks_begin(job, count, &marks) &&
         cuda_launch(job, "split", {marks.blocks, TILE_THREADS}, mark_changes, *keys, marks) &&
         marks_finish(job, &marks, true, segments);
}
