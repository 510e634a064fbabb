/* A pass spreads a group's own range of keys evenly over its digits. Passes are stable, so a group
 * whose keys are equal is finished. Keys that thin out exponentially would shed only a few words in
 * each pass, so what is left after MOST_PASSES goes to a comparison sort. */
#include "kernels/cpu/word_sort.h"

#include "kernels/common/serial_sort.h"

enum { FEWEST_DIGITS = 8, MOST_DIGITS = 2048, MOST_PASSES = 4 };

struct group {
  uint32_t first, count, passes;
};

/* A key's digit is (key - low) * scale / 2^64, or just key - low if the scale is 0. */
struct digits {
  uint64_t low, scale;
  uint32_t count;
  int settled_bits;
};

static inline size_t digit_of(struct digits digits, uint64_t word) {
  uint64_t offset = (word >> digits.settled_bits) - digits.low;
  return digits.scale ? (size_t)((unsigned __int128)offset * digits.scale >> 64) : offset;
}

static struct digits choose_digits(const struct simd *simd, const uint64_t *words, uint32_t count,
                                   int settled_bits) {
  struct word_range range = simd->range(words, count);
  uint64_t low = range.low >> settled_bits, spread = (range.high >> settled_bits) - low;
  if (spread < MINIMUM(count, MOST_DIGITS))
    return (struct digits){low, 0, (uint32_t)spread + 1, settled_bits};
  uint32_t digits = MINIMUM(MAXIMUM(count / simd->network_mean, FEWEST_DIGITS), MOST_DIGITS);
  uint64_t scale = UINT64_MAX / (spread / digits + 1);
  return (struct digits){low, scale, digits, settled_bits};
}

/* Leaves ends[d] just past the words of digit d. Inlined once for each kind of digit. */
static inline __attribute__((always_inline)) void distribute(struct digits digits,
                                                             const uint64_t *from, uint64_t *to,
                                                             uint32_t count, uint32_t *ends) {
  memset(ends, 0, digits.count * sizeof *ends);
#pragma GCC unroll 4
  for (uint32_t i = 0; i < count; i++)
    ends[digit_of(digits, from[i])]++;
  for (uint32_t digit = 0, total = 0; digit < digits.count; digit++) {
    uint32_t size = ends[digit];
    ends[digit] = total;
    total += size;
  }
#pragma GCC unroll 4
  for (uint32_t i = 0; i < count; i++)
    to[ends[digit_of(digits, from[i])]++] = from[i];
}

void word_sort(const struct simd *simd, uint64_t *words, uint64_t *spare, uint32_t count,
               int settled_bits) {
  if (count <= simd->network_limit) {
    simd->sort(words, words, count);
    return;
  }
  /* Pending groups do not overlap, and each is too large for a network. */
  struct group pending[WORD_SORT_LIMIT / NETWORK_LIMIT];
  uint32_t ends[MOST_DIGITS];
  pending[0] = (struct group){0, count, 0};
  for (size_t waiting = 1; waiting;) {
    struct group group = pending[--waiting];
    uint64_t *home = words + group.first;
    struct digits digits = choose_digits(simd, home, group.count, settled_bits);
    if (digits.count == 1)
      continue;
    if (!digits.scale) {
      distribute(digits, home, spare, group.count, ends);
      memcpy(home, spare, group.count * sizeof *home);
      continue;
    }
    if (group.passes == MOST_PASSES) {
      serial64_sort(home, group.count);
      continue;
    }
    distribute(digits, home, spare, group.count, ends);
    for (uint32_t digit = 0, first = 0; digit < digits.count; first = ends[digit++]) {
      uint32_t size = ends[digit] - first;
      if (size > simd->network_limit) {
        memcpy(home + first, spare + first, size * sizeof *home);
        pending[waiting++] = (struct group){group.first + first, size, group.passes + 1};
      } else if (size) {
        simd->sort(spare + first, home + first, size);
      }
    }
  }
}
