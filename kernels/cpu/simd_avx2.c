/* The AVX2 level: four words to a register. It compares only signed words, so they are held with
 * the top bit flipped. */
#include "kernels/cpu/simd.h"

#ifdef __x86_64__
#include <immintrin.h>

#define SIMD_TARGET __attribute__((target("avx2")))
#include "kernels/cpu/simd_loops.h"

#define LANES 4
#define VECTOR __m256i

SIMD_INLINED __m256i load(const uint64_t *from) {
  return _mm256_loadu_si256((const __m256i *)from) ^ INT64_MIN;
}

SIMD_INLINED __m256i load_part(const uint64_t *from, int count) {
  __m256i first_lanes = _mm256_setr_epi64x(0, 1, 2, 3) < count;
  return (_mm256_maskload_epi64((const long long *)from, first_lanes) | ~first_lanes) ^ INT64_MIN;
}

SIMD_INLINED void store(uint64_t *to, __m256i words) {
  _mm256_storeu_si256((__m256i *)to, words ^ INT64_MIN);
}

SIMD_INLINED void store_part(uint64_t *to, int count, __m256i words) {
  __m256i halves =
      _mm256_add_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(2 * count));
  __m256i last_lanes = _mm256_setr_epi64x(3, 2, 1, 0) < count;
  _mm256_maskstore_epi64((long long *)to + count - LANES, last_lanes,
                         _mm256_permutevar8x32_epi32(words ^ INT64_MIN, halves));
}

SIMD_INLINED void exchange(__m256i *low, __m256i *high) {
  __m256i change = (*low ^ *high) & _mm256_cmpgt_epi64(*low, *high);
  *low ^= change;
  *high ^= change;
}

SIMD_INLINED __m256i permute(__m256i words, int pattern) {
  return pattern == 1 ? _mm256_shuffle_epi32(words, 0x4e) : _mm256_permute4x64_epi64(words, 0x1b);
}

SIMD_INLINED __m256i keep(__m256i a, __m256i b, int bit) {
  __m256i upper = bit == 1 ? _mm256_setr_epi64x(0, -1, 0, -1) : _mm256_setr_epi64x(0, 0, -1, -1);
  __m256d crossed = (__m256d)(_mm256_cmpgt_epi64(a, b) ^ upper);
  return (__m256i)_mm256_blendv_pd((__m256d)a, (__m256d)b, crossed);
}

SIMD_INLINED void zip(__m256i a, __m256i b, __m256i *low, __m256i *high) {
  __m256i even = _mm256_unpacklo_epi64(a, b), odd = _mm256_unpackhi_epi64(a, b);
  *low = _mm256_permute2x128_si256(even, odd, 0x20);
  *high = _mm256_permute2x128_si256(even, odd, 0x31);
}

#include "kernels/cpu/simd_network.h"

const struct simd simd_avx2 = {.name = "avx2",
                               .network_limit = REGISTERS * LANES,
                               .network_mean = 11,
                               .sort = sort,
                               SIMD_LOOPS};
#endif
