/* One thread's sort of words that fit its cache: counting passes, down to the networks. */
#ifndef GPUSORT_CPU_WORD_SORT_H
#define GPUSORT_CPU_WORD_SORT_H

#include "kernels/cpu/simd.h"

BEGIN_C

enum { WORD_SORT_LIMIT = 128 << 10 };

/* Sorts up to WORD_SORT_LIMIT words, with as many spare. Words that differ only in their low
 * `settled_bits`, which are fewer than 64, must be in order already. */
void word_sort(const struct simd *simd, uint64_t *words, uint64_t *spare, uint32_t count,
               int settled_bits);

END_C

#endif
