/* The inner loops of sorting, once for each level of vector instructions. Every level gives the
 * same results. */
#ifndef GPUSORT_CPU_SIMD_H
#define GPUSORT_CPU_SIMD_H

#include "kernels/common/key.h"

BEGIN_C

/* A field's share of a window on a key: `taken` bits, after `skipped` of the field's own. */
struct field_part {
  const struct key_field *field;
  int skipped, taken;
  bool leading; /* the window starts here, and holds nothing yet */
};

/* The words from low to high, both included. */
struct word_range {
  uint64_t low, high;
};

/* Whether any word is followed by a greater one, by an equal one, and by a lesser one. */
enum { STEP_UP = 1, STEP_LEVEL = 2, STEP_DOWN = 4 };

struct simd {
  const char *name;
  uint32_t network_limit; /* the most words that `sort` takes; at least 32 */
  uint32_t network_mean;  /* the mean size of random groups that it sorts most cheaply */

  /* `to` may be `from`. */
  void (*sort)(const uint64_t *from, uint64_t *to, uint32_t count);
  /* Shifts each value's part into the low end of its window. Tags are NULL if the field has none.
   */
  void (*append)(const struct field_part *part, const uint64_t *bits, const uint8_t *tags,
                 size_t count, uint64_t *windows);
  /* words[i] = words[i] << shift | items[i], or | first + i if there are no items. */
  void (*pack)(uint64_t *words, size_t count, int shift, const uint32_t *items, uint32_t first);
  /* items[i] = words[i] & mask. */
  void (*unpack)(const uint64_t *words, size_t count, uint32_t mask, uint32_t *items);
  struct word_range (*range)(const uint64_t *words, size_t count);
  unsigned (*steps)(const uint64_t *words, size_t count);
  /* Lists first + i for each word in the range, and returns how many. Adds the number of words
   * less than range.low to *below. */
  size_t (*within)(const uint64_t *words, size_t count, struct word_range range, uint32_t first,
                   uint32_t *items, uint32_t *below);
};

/* The levels that this processor runs, from the best at rank 0; NULL past the last. */
const struct simd *simd_level(int rank);

#ifdef __x86_64__
extern const struct simd simd_avx2, simd_avx512;
#endif

END_C

#endif
