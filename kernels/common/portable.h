/* What lets one header serve C, and CUDA on host and device. */
#ifndef GPUSORT_COMMON_PORTABLE_H
#define GPUSORT_COMMON_PORTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define HOST_DEVICE static __host__ __device__ __forceinline__
#else
#define HOST_DEVICE static inline
#endif

#ifdef __cplusplus
#define BEGIN_C extern "C" {
#define END_C }
#else
#define BEGIN_C
#define END_C
#endif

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

#endif
