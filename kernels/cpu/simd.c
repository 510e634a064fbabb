/* The portable level, whose networks are scalar, and the choice among levels. */
#include "kernels/common/serial_sort.h"
#include "kernels/cpu/simd_loops.h"
#include "kernels/kernels.h"

static void sort(const uint64_t *from, uint64_t *to, uint32_t count) {
  if (to != from)
    memcpy(to, from, count * sizeof *to);
  serial64_sort_fixed(to, count);
}

static const struct simd portable = {.name = "portable",
                                     .network_limit = NETWORK_LIMIT,
                                     .network_mean = 8,
                                     .sort = sort,
                                     SIMD_LOOPS};

const struct simd *simd_level(int rank) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("bmi2") && rank-- == 0)
    return &simd_avx512;
  if (__builtin_cpu_supports("avx2") && rank-- == 0)
    return &simd_avx2;
#endif
  return rank == 0 ? &portable : NULL;
}

const char *cpu_vector_level(void) {
  return simd_level(0)->name;
}
