/* Sorts for one thread, on host and device. None recurses or allocates.
 *
 *   x_sort_fixed(values, count)            up to NETWORK_LIMIT values, by a network
 *   x_sort(values, count)                  O(n log n)
 *   x_stable_sort(values, count)           O(n log n) comparisons, O(n log^2 n) moves
 *   x_nth_element(values, count, nth)      O(n) on average, O(n log n) at worst
 *   x_inplace_merge(values, middle, count) stable; O(n) comparisons, O(n log n) moves
 *
 * where x is one of:
 *
 *   serial32, serial64   uint32_t or uint64_t words
 *   serial_items         item numbers in the order of their keys, given a last argument of
 *                        `const struct key_layout *`; only the stable two keep ties in place
 *
 * With a constant count, x_sort_fixed is straight-line code: the values stay in registers, and a
 * warp whose threads each sort their own does not diverge. With a variable count it holds every
 * network, some 60 KB. serial_sort_template.h says how to add another type or order. */
#ifndef GPUSORT_COMMON_SERIAL_SORT_H
#define GPUSORT_COMMON_SERIAL_SORT_H

#include "kernels/common/key.h"
#include "kernels/common/networks.h"

#ifdef __CUDACC__
#define SERIAL_INLINED HOST_DEVICE
#define SERIAL_CALLED static __host__ __device__ __noinline__ __attribute__((unused))
#else
#define SERIAL_INLINED static inline __attribute__((always_inline))
#define SERIAL_CALLED static __attribute__((noinline, unused))
#endif

enum {
  SERIAL_LEAF = 8,  /* the longest range that the general sorts finish without dividing it */
  SERIAL_DEPTH = 32 /* pending ranges: the smaller side goes first, so each halves a 32-bit count */
};

#define SERIAL(name) serial32_##name
#define SERIAL_TYPE uint32_t
#define SERIAL_LESS(a, b) ((a) < (b))
#include "kernels/common/serial_sort_template.h"

#define SERIAL(name) serial64_##name
#define SERIAL_TYPE uint64_t
#define SERIAL_LESS(a, b) ((a) < (b))
#include "kernels/common/serial_sort_template.h"

/* Too long to repeat at every comparison. */
SERIAL_CALLED bool serial_key_less(const struct key_layout *keys, uint32_t a, uint32_t b) {
  return key_compare(keys, a, b) < 0;
}

#define SERIAL(name) serial_items_##name
#define SERIAL_TYPE uint32_t
#define SERIAL_CONTEXT const struct key_layout *
#define SERIAL_LESS(a, b) serial_key_less(context, a, b)
#include "kernels/common/serial_sort_template.h"

#endif
