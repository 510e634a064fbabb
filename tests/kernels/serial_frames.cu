/* Compiled but never run: `make check-serial-frames` reads what the compiler makes of each fixed
 * size. */
#include "kernels/common/serial_sort.h"

template <typename Word, int Count>
__global__ void sort_in_registers(Word *words) {
  Word held[Count];
#pragma unroll
  for (int i = 0; i < Count; i++)
    held[i] = words[i * 32 + threadIdx.x];
  if constexpr (sizeof(Word) == 4)
    serial32_sort_fixed(held, Count);
  else
    serial64_sort_fixed(held, Count);
#pragma unroll
  for (int i = 0; i < Count; i++)
    words[i * 32 + threadIdx.x] = held[i];
}

#define INSTANTIATE(count)                                                                         \
  template __global__ void sort_in_registers<uint32_t, count>(uint32_t *);                         \
  template __global__ void sort_in_registers<uint64_t, count>(uint64_t *);
NETWORK_SIZES(INSTANTIATE)
