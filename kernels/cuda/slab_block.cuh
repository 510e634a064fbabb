/* The bitonic network within one block of threads.
 *
 * A warp holds a slab. Thread t's row r is word t * SLAB_ROWS + r of the block's order, so the
 * nearest comparisons stay within a thread, the next take a shuffle, and only the farthest go
 * through shared memory. The first `threads` take part, in whole warps; the rest have left. */
#ifndef GPUSORT_CUDA_SLAB_BLOCK_CUH
#define GPUSORT_CUDA_SLAB_BLOCK_CUH

#include "kernels/common/serial_sort.h"
#include "kernels/common/slab_schedule.h"
#include "kernels/cuda/order.cuh"

enum { BLOCK_THREAD_LIMIT = 512 };

template <typename Word>
static constexpr Word GREATEST = ~(Word)0;

static __device__ __forceinline__ void slab_begin(bool early_trigger) {
  if (early_trigger)
    trigger_successor();
  wait_for_predecessor();
}

/* All the levels among one thread's words. */
template <typename Word, int COUNT>
static __device__ __forceinline__ void merge_rows(Word (&rows)[COUNT]) {
#pragma unroll
  for (int half = COUNT / 2; half > 0; half /= 2)
#pragma unroll
    for (int low = 0; low < COUNT; low++)
      if (!(low & half)) {
        Word a = rows[low], b = rows[low + half];
        rows[low] = b < a ? b : a;
        rows[low + half] = b < a ? a : b;
      }
}

/* This thread's side of a comparison with another's word. */
template <typename Word>
static __device__ __forceinline__ Word keep(Word own, Word other, bool greater) {
  return (other < own) != greater ? other : own;
}

/* One level over spans of lanes. */
template <bool FLIP, typename Word>
static __device__ __forceinline__ void merge_lanes(Word (&rows)[SLAB_ROWS], unsigned span) {
  Word others[SLAB_ROWS];
#pragma unroll
  for (int row = 0; row < SLAB_ROWS; row++)
    others[row] = __shfl_xor_sync(FULL_WARP, rows[FLIP ? SLAB_ROWS - 1 - row : row],
                                  FLIP ? span - 1 : span / 2);
#pragma unroll
  for (int row = 0; row < SLAB_ROWS; row++)
    rows[row] = keep(rows[row], others[row], threadIdx.x & span / 2);
}

/* One level over spans of threads that are wider than a warp. */
template <bool FLIP, typename Word>
static __device__ __forceinline__ void merge_warps(Word (&rows)[SLAB_ROWS], unsigned span,
                                                   unsigned threads,
                                                   Word (*exchange)[BLOCK_THREAD_LIMIT]) {
#pragma unroll
  for (int row = 0; row < SLAB_ROWS; row++)
    exchange[FLIP ? SLAB_ROWS - 1 - row : row][threadIdx.x] = rows[row];
  __syncthreads();
  unsigned partner = threadIdx.x ^ (FLIP ? span - 1 : span / 2);
  if (partner < threads) {
#pragma unroll
    for (int row = 0; row < SLAB_ROWS; row++)
      rows[row] = keep(rows[row], exchange[row][partner], threadIdx.x & span / 2);
  }
  __syncthreads();
}

/* All the levels from spans of this many threads down. */
template <typename Word>
static __device__ __forceinline__ void clean_threads(Word (&rows)[SLAB_ROWS], unsigned span,
                                                     unsigned threads,
                                                     Word (*exchange)[BLOCK_THREAD_LIMIT]) {
#pragma unroll 1
  for (; span > WARP; span /= 2)
    merge_warps<false>(rows, span, threads, exchange);
#pragma unroll 1
  for (; span > 1; span /= 2)
    merge_lanes<false>(rows, span);
  merge_rows(rows);
}

template <typename Word>
static __device__ __forceinline__ void sort_block(Word (&rows)[SLAB_ROWS], unsigned threads,
                                                  Word (*exchange)[BLOCK_THREAD_LIMIT]) {
  if constexpr (sizeof(Word) == sizeof(uint32_t))
    serial32_sort_fixed(rows, SLAB_ROWS);
  else
    serial64_sort_fixed(rows, SLAB_ROWS);
#pragma unroll 1
  for (unsigned span = 2; span / 2 < threads; span *= 2) {
    if (span <= WARP)
      merge_lanes<true>(rows, span);
    else
      merge_warps<true>(rows, span, threads, exchange);
    clean_threads(rows, span / 2, threads, exchange);
  }
}

#endif
