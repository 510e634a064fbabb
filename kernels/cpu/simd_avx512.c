/* The AVX-512 level: eight words to a register. */
#include "kernels/cpu/simd.h"

#ifdef __x86_64__
#include <immintrin.h>

#define SIMD_TARGET __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,bmi2")))
#include "kernels/cpu/simd_loops.h"

#define LANES 8
#define VECTOR __m512i

SIMD_INLINED __m512i load(const uint64_t *from) {
  return _mm512_loadu_si512(from);
}

SIMD_INLINED __m512i load_part(const uint64_t *from, int count) {
  return _mm512_mask_loadu_epi64(_mm512_set1_epi64(-1), (__mmask8)((1 << count) - 1), from);
}

SIMD_INLINED void store(uint64_t *to, __m512i words) {
  _mm512_storeu_si512(to, words);
}

SIMD_INLINED void store_part(uint64_t *to, int count, __m512i words) {
  __m512i lanes = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7) + count;
  __mmask8 last_lanes = (__mmask8)(0xff00 >> count);
  _mm512_mask_storeu_epi64(to + count - LANES, last_lanes, _mm512_permutexvar_epi64(lanes, words));
}

SIMD_INLINED void exchange(__m512i *low, __m512i *high) {
  __m512i lesser = _mm512_min_epu64(*low, *high);
  *high = _mm512_max_epu64(*low, *high);
  *low = lesser;
}

SIMD_INLINED __m512i permute(__m512i words, int pattern) {
  if (pattern == 1)
    return _mm512_shuffle_epi32(words, _MM_PERM_BADC);
  if (pattern == 2)
    return _mm512_permutex_epi64(words, 0x4e);
  if (pattern == 3)
    return _mm512_permutex_epi64(words, 0x1b);
  return _mm512_permutexvar_epi64(_mm512_setr_epi64(7, 6, 5, 4, 3, 2, 1, 0), words);
}

SIMD_INLINED __m512i keep(__m512i a, __m512i b, int bit) {
  __mmask8 upper = bit == 1 ? 0xaa : bit == 2 ? 0xcc : 0xf0;
  return _mm512_mask_max_epu64(_mm512_min_epu64(a, b), upper, a, b);
}

SIMD_INLINED void zip(__m512i a, __m512i b, __m512i *low, __m512i *high) {
  *low = _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11), b);
  *high = _mm512_permutex2var_epi64(a, _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15), b);
}

#include "kernels/cpu/simd_network.h"

const struct simd simd_avx512 = {.name = "avx512",
                                 .network_limit = REGISTERS * LANES,
                                 .network_mean = 24,
                                 .sort = sort,
                                 SIMD_LOOPS};
#endif
