/* What lets one header serve C, and CUDA on host and device. */
#ifndef GPUSORT_COMMON_PORTABLE_H
#define GPUSORT_COMMON_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The second is for a function that is too large to copy into each of its callers on the GPU. */
#ifdef __CUDACC__
#define HOST_DEVICE static __host__ __device__ __forceinline__
#define HOST_DEVICE_CALL static __host__ __device__ __noinline__ UNUSED
#else
#define HOST_DEVICE static inline
#define HOST_DEVICE_CALL static inline
#endif

#define UNUSED __attribute__((unused))

#ifdef __cplusplus
#define BEGIN_C extern "C" {
#define END_C }
#else
#define BEGIN_C
#define END_C
#endif

/* For what a recursion calls between its levels, so that each level's frame stays small. */
#define OUT_OF_LINE __attribute__((noinline))

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))

HOST_DEVICE size_t divide_up(size_t count, size_t unit) {
  return (count + unit - 1) / unit;
}

/* The bits needed to write `number`: 0 for 0. */
HOST_DEVICE int bit_width(uint64_t number) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll((long long)number);
#else
  return number ? 64 - __builtin_clzll(number) : 0;
#endif
}

/* By up to 3%, so that memory for something that grows slowly can be used again. */
HOST_DEVICE size_t round_up_a_little(size_t count) {
  size_t step = (size_t)1 << MAXIMUM(bit_width(count) - 6, 0);
  return divide_up(count, step) * step;
}

HOST_DEVICE uint32_t bit_count(uint32_t word) {
#ifdef __CUDA_ARCH__
  return (uint32_t)__popc(word);
#else
  return (uint32_t)__builtin_popcount(word);
#endif
}

#endif
