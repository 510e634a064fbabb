/* What the sums and extremes share on the GPU. A thread takes a batch of items at a time, and
 * starts all its loads before it uses any. */
#ifndef GPUSORT_CUDA_REDUCE_CUH
#define GPUSORT_CUDA_REDUCE_CUH

#include "kernels/common/groups.h"
#include "kernels/cuda/kernels.cuh"

enum { BATCH = 4 };

#define FOR_BATCH(i) _Pragma("unroll") for (int i = 0; i < BATCH; i++)

/* A kernel argument that is read in place, also through a pointer, and not copied to each thread.
 */
#define IN_PLACE const __grid_constant__

/* out[i] = table[indexes[i]], or indexes[i] if there is no table. */
static __device__ __forceinline__ void batch_look_up(const uint32_t *table, const uint32_t *indexes,
                                                     uint32_t *out) {
  FOR_BATCH(i) {
    out[i] = table ? table[indexes[i]] : indexes[i];
  }
}

/* A vector without bits gives zeros. */
static __device__ __forceinline__ void batch_load(const struct vector &vector,
                                                  const uint32_t *items, struct value *values) {
  uint32_t rows[BATCH];
  batch_look_up(vector.rows, items, rows);
  FOR_BATCH(i) {
    values[i].bits = vector.bits ? vector.bits[rows[i]] : 0;
    values[i].tag = vector.tags ? vector.tags[rows[i]] : vector.tag;
  }
}

/* Every stride-th place from `first`, which is before `end`. Those past the end repeat the last, so
 * that loads need no guard. Returns end - first. */
static __device__ __forceinline__ uint32_t batch_places(size_t first, uint32_t stride, size_t end,
                                                        uint32_t *places) {
  uint32_t remaining = (uint32_t)(end - first);
  FOR_BATCH(i) {
    places[i] = (uint32_t)first + min(i * stride, remaining - 1);
  }
  return remaining;
}

/* Cuts items into at most `most_chunks` chunks of whole tiles, and returns their size. */
static inline size_t chunk_size_for(size_t count, size_t tile, size_t most_chunks) {
  return MAXIMUM(divide_up(count, tile * most_chunks), 1) * tile;
}

/* CUDA's atomics take this type, which is not uint64_t. */
static __device__ __forceinline__ unsigned long long *atomic_word(uint64_t *word) {
  return (unsigned long long *)word;
}

/* The sum of all the items, for GROUPS_SINGLE. */
bool cuda_single_sum(struct job *job, const struct sum_request *request, uint32_t count,
                     struct output out);

#endif
