/* What building a join's table and probing it share on the CPU. */
#ifndef GPUSORT_CPU_JOIN_TABLE_H
#define GPUSORT_CPU_JOIN_TABLE_H

#include "kernels/cpu/join.h"
#include "kernels/cpu/key_block.h"

/* The keys of a block of items. One that is wider than 64 bits is folded into as many. */
static inline void read_keys(const struct key_layout *layout, size_t first, size_t count,
                             uint64_t *keys) {
  key_block_read(layout, first, first + count, 0, MINIMUM(layout->width, 64), keys);
  for (int start = 64; start < layout->width; start += 64) {
    uint64_t more[BLOCK_ITEMS];
    key_block_read(layout, first, first + count, start, MINIMUM(layout->width - start, 64), more);
    for (size_t i = 0; i < count; i++)
      keys[i] = join_hash(keys[i]) + more[i];
  }
}

/* A word of a ranked table's filter stands for 32 keys. Its low half has a bit for each, and its
 * high half counts the bits of all earlier words. So a rank costs one load. */
enum { RANKED_KEYS = 32 };

/* 1 if the table has the key, and else 0. */
static inline uint32_t is_ranked(const uint64_t *filter, uint64_t key) {
  return (uint32_t)filter[key / RANKED_KEYS] >> key % RANKED_KEYS & 1;
}

/* The number of lesser keys that it has. */
static inline uint32_t rank_of(const uint64_t *filter, uint64_t key) {
  uint64_t word = filter[key / RANKED_KEYS];
  uint32_t earlier = (uint32_t)word & ((1U << key % RANKED_KEYS) - 1);
  return (uint32_t)(word >> 32) + (uint32_t)__builtin_popcount(earlier);
}

/* A hashed table's filter is a Bloom filter with two bits for each key, both in one word. Its size
 * is a power of two. */
static inline size_t bloom_word(const struct join_table *table, uint64_t hash) {
  return hash >> 32 & (table->filter_words - 1);
}

static inline uint64_t bloom_bits(uint64_t hash) {
  return (uint64_t)1 << (hash >> 58) | (uint64_t)1 << (hash >> 52 & 63);
}

#endif
