/* How the row kernels share out items: a warp takes a strip of them, and each of its threads every
 * 32nd, so that a thread has several coalesced loads in flight. */
#ifndef GPUSORT_CUDA_TILE_CUH
#define GPUSORT_CUDA_TILE_CUH

#include "kernels/cuda/launch.cuh"

enum {
  TILE_THREADS = 256,
  TILE_WARPS = TILE_THREADS / WARP,
  THREAD_ITEMS = 4,
  STRIP_ITEMS = WARP * THREAD_ITEMS,
  TILE_ITEMS = TILE_THREADS * THREAD_ITEMS
};

/* One thread's part of a strip. Past the end it repeats the last item, so loads need no checks. */
struct strip {
  uint32_t first; /* this thread's */
  uint32_t count;

  __device__ bool holds(int j) const {
    return first + j * WARP < count;
  }
  __device__ uint32_t item(int j) const {
    return min(first + j * WARP, count - 1);
  }
};

/* The tile starts before `count`, and its size is a power of two, so all of it is below 2^32. */
static __device__ __forceinline__ struct strip strip_of_tile(uint32_t tile, uint32_t count) {
  return {(tile * (blockDim.x / WARP) + threadIdx.x / WARP) * STRIP_ITEMS + threadIdx.x % WARP,
          count};
}

/* vector_at for each item, arranged so that no load waits for another item's. */
static __device__ __forceinline__ void strip_load(struct strip strip, const struct vector &vector,
                                                  struct value (&values)[THREAD_ITEMS]) {
  uint32_t rows[THREAD_ITEMS];
  for (int j = 0; j < THREAD_ITEMS; j++)
    rows[j] = strip.item(j);
  if (vector.rows)
    for (int j = 0; j < THREAD_ITEMS; j++)
      rows[j] = vector.rows[rows[j]];
  for (int j = 0; j < THREAD_ITEMS; j++)
    values[j] = {vector.bits[rows[j]], vector.tag};
  if (vector.tags)
    for (int j = 0; j < THREAD_ITEMS; j++)
      values[j].tag = vector.tags[rows[j]];
}

#endif
