/* Finds the items that something marks, for filters and segments.
 *
 * One kernel writes a bit for each item and a count for each block. The host adds the counts, to
 * allocate the list, and a second kernel fills it. Both give each block one span of tiles, so no
 * block waits for another and nothing needs clearing first. */
#ifndef GPUSORT_CUDA_MARKS_CUH
#define GPUSORT_CUDA_MARKS_CUH

#include "kernels/cuda/tile.cuh"

struct marks {
  uint32_t count;
  uint32_t blocks, block_tiles;
  uint32_t *words;
  uint32_t *block_counts, *host_counts; /* the same numbers */
};

bool marks_begin(struct job *job, uint32_t count, struct marks *marks);

/* The body of a kernel of marks.blocks blocks of TILE_THREADS. `marker(strip)`, which whole warps
 * call, returns a bit for each of the thread's items. */
template <typename Marker>
static __device__ __forceinline__ void marks_make(const struct marks &marks, Marker marker) {
  __shared__ uint32_t warp_counts[TILE_WARPS];
  unsigned lane = threadIdx.x % WARP;
  uint32_t marked = 0;
  wait_for_predecessor();
  uint32_t tile = blockIdx.x * marks.block_tiles;
  uint32_t end = min(tile + marks.block_tiles, (uint32_t)divide_up(marks.count, TILE_ITEMS));
  for (; tile < end; tile++) {
    struct strip strip = strip_of_tile(tile, marks.count);
    if (strip.first - lane >= marks.count)
      break;
    unsigned bits = marker(strip), own_word = 0;
    for (int j = 0; j < THREAD_ITEMS; j++) {
      unsigned word = __ballot_sync(FULL_WARP, (bits >> j & 1) && strip.holds(j));
      marked += __popc(word);
      own_word = lane == j ? word : own_word;
    }
    if (lane < THREAD_ITEMS)
      marks.words[strip.first / WARP + lane] = own_word;
  }
  if (lane == 0)
    warp_counts[threadIdx.x / WARP] = marked;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < TILE_WARPS; warp++)
      marked += warp_counts[warp];
    marks.block_counts[blockIdx.x] = marks.host_counts[blockIdx.x] = marked;
  }
}

/* The two halves of marks_finish, for a caller that may not need the list. The first waits, and
 * sets found->count. The second makes found->starts, and fills any ids. */
bool marks_count(struct job *job, const struct marks *marks, struct segments *found);
bool marks_list(struct job *job, const struct marks *marks, struct segments *found);

/* Fills `found` from the job's memory, as if each marked item began a segment. Its ids are made
 * only if asked for, and then the first item must be marked. */
bool marks_finish(struct job *job, const struct marks *marks, bool with_ids,
                  struct segments *found);

#endif
