/* A sorting network over up to 16 vector registers, for any level that first defines:
 *
 *   LANES, VECTOR          the words in a register, and its type
 *   load(from), store(to, v)
 *   load_part(from, count) 0 to LANES words; the other lanes hold the greatest word
 *   store_part(to, count, v)  the first words, by a masked store that ends where they do: one that
 *                          reached past them would hold up a load of the next group
 *   exchange(&a, &b)       leaves the lesser of each lane in a
 *   permute(v, pattern)    lane i takes lane i ^ pattern
 *   keep(a, b, bit)        the greater of each lane whose number has `bit`, and else the lesser
 *   zip(a, b, &low, &high) a0 b0 a1 b1 ...
 *
 * Sorted order runs down the registers first, and then across the lanes. So a generated network
 * sorts every lane at once, and most steps of the bitonic merges that follow need no shuffle. One
 * transposition at the end gives memory order. */
#if defined(LANES) && !defined(GPUSORT_CPU_SIMD_NETWORK_H)
#define GPUSORT_CPU_SIMD_NETWORK_H

#include "kernels/common/networks.h"

enum { REGISTERS = 16 };

/* Every loop must vanish, or the registers become an array in memory. */
#define UNROLLED _Pragma("GCC unroll 16")

SIMD_INLINED void sort_lanes(VECTOR *rows, int count) {
#define EXCHANGE(low, high) exchange(rows + (low), rows + (high));
  if (count == 2) {
    NETWORK_2(EXCHANGE)
  } else if (count == 4) {
    NETWORK_4(EXCHANGE)
  } else if (count == 8) {
    NETWORK_8(EXCHANGE)
  } else if (count == 16) {
    NETWORK_16(EXCHANGE)
  }
#undef EXCHANGE
}

/* Merges sorted runs of `lanes` lanes in pairs. */
SIMD_INLINED void merge_lanes(VECTOR *rows, int levels, int lanes) {
  int count = 1 << levels;
  UNROLLED for (int i = 0; i < (count + 1) / 2; i++) {
    VECTOR top = rows[i], bottom = rows[count - 1 - i];
    rows[i] = keep(top, permute(bottom, 2 * lanes - 1), lanes);
    rows[count - 1 - i] = keep(bottom, permute(top, 2 * lanes - 1), lanes);
  }
  UNROLLED for (int i = 0; i < count; i++) {
    if (lanes > 2)
      rows[i] = keep(rows[i], permute(rows[i], 2), 2);
    if (lanes > 1)
      rows[i] = keep(rows[i], permute(rows[i], 1), 1);
  }
  UNROLLED for (int level = 1; level <= levels; level++) {
    UNROLLED for (int i = 0; i < count; i++) {
      if (!(i & count >> level))
        exchange(rows + i, rows + i + (count >> level));
    }
  }
}

SIMD_INLINED void transpose(VECTOR *rows, int levels) {
  int count = 1 << levels;
  UNROLLED for (int level = 0; level < levels; level++) {
    VECTOR zipped[REGISTERS];
    UNROLLED for (int i = 0; i < count / 2; i++) {
      zip(rows[i], rows[i + count / 2], zipped + 2 * i, zipped + 2 * i + 1);
    }
    UNROLLED for (int i = 0; i < count; i++) {
      rows[i] = zipped[i];
    }
  }
}

/* The words fill more than half of 2^levels registers. */
SIMD_INLINED void sort_registers(const uint64_t *from, uint64_t *to, int words, int levels) {
  int count = 1 << levels;
  VECTOR rows[REGISTERS];
  UNROLLED for (int i = 0; i < count; i++) {
    int start = MINIMUM(i * LANES, words);
    rows[i] = i < count / 2 ? load(from + i * LANES)
                            : load_part(from + start, MINIMUM(words - start, LANES));
  }
  sort_lanes(rows, count);
  merge_lanes(rows, levels, 1);
  merge_lanes(rows, levels, 2);
  if (LANES == 8)
    merge_lanes(rows, levels, 4);
  transpose(rows, levels);
  UNROLLED for (int i = 0; i < count; i++) {
    int start = MINIMUM(i * LANES, words);
    if (i < count / 2)
      store(to + i * LANES, rows[i]);
    else
      store_part(to + start, MINIMUM(words - start, LANES), rows[i]);
  }
}

static SIMD_TARGET void sort(const uint64_t *from, uint64_t *to, uint32_t count) {
  if (count <= LANES)
    sort_registers(from, to, (int)count, 0);
  else if (count <= 2 * LANES)
    sort_registers(from, to, (int)count, 1);
  else if (count <= 4 * LANES)
    sort_registers(from, to, (int)count, 2);
  else if (count <= 8 * LANES)
    sort_registers(from, to, (int)count, 3);
  else
    sort_registers(from, to, (int)count, 4);
}

#endif
