/* CUB's stable sorts of keys with 32-bit items, which order.cu measures against. */
#ifndef GPUSORT_BENCH_KERNELS_ORDER_PEERS_CUH
#define GPUSORT_BENCH_KERNELS_ORDER_PEERS_CUH

#include "bench/kernels/harness.cuh"

enum peer_sort { PEER_RADIX, PEER_MERGE };

/* Times one of them, with its items numbered and its scratch allocated beforehand. A key is the low
 * `width` bits of its word. The radix sort gets it in the narrowest type that holds it, and sorts
 * only those bits. */
double time_peer_sort(struct bench *bench, enum peer_sort peer, const uint64_t *keys, int width,
                      uint32_t count, uint32_t *order);

#endif
