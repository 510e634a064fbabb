/* An open-addressed hash table. Callers do their own probing, since only they know what is equal:
 *
 *   for (slot = hash_first(table, hash); slot->hash; slot = hash_next(table, slot)) ...
 */
#ifndef GPUSORT_COLUMN_HASH_H
#define GPUSORT_COLUMN_HASH_H

#include "ext/column/datum.h"

struct hash_slot {
  union {
    uint64_t bits;
    const void *pointer;
  };
  uint32_t hash; /* 0 in an empty slot, and never otherwise */
  uint32_t index;
};

/* Users stop at this many entries, which take 32 MiB: more would be slow to search and to grow. */
enum { HASH_LIMIT = 1 << 20 };

/* Zeroed, it is empty, and has no room. */
struct hash_table {
  struct hash_slot *slots;
  size_t capacity, count; /* the caller counts what it adds */
};

/* A table that fits the cache is kept sparse, so that the first probe is predictably the last. */
static inline bool hash_is_full(const struct hash_table *table) {
  return table->count * (table->capacity < 16384 ? 8 : 2) >= table->capacity;
}

/* False if out of memory. */
bool hash_grow(struct hash_table *table);
void hash_clear(struct hash_table *table);

static inline struct hash_slot *hash_first(const struct hash_table *table, uint32_t hash) {
  return &table->slots[hash & (table->capacity - 1)];
}

static inline struct hash_slot *hash_next(const struct hash_table *table, struct hash_slot *slot) {
  return slot + 1 == table->slots + table->capacity ? table->slots : slot + 1;
}

static inline uint64_t hash_mix(uint64_t word) {
  unsigned __int128 product = (unsigned __int128)word * 0x9e3779b97f4a7c15;
  return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline uint32_t hash_word(uint64_t word) {
  uint64_t mixed = hash_mix(word);
  return (uint32_t)(mixed ^ mixed >> 32) | 1U << 31;
}

/* A table may be a map from words to indexes. The slot for a word that it lacks is all zeroes. */
static inline struct hash_slot *hash_find_word(const struct hash_table *table, uint64_t word) {
  struct hash_slot *slot = hash_first(table, hash_word(word));
  while (slot->hash && slot->bits != word)
    slot = hash_next(table, slot);
  return slot;
}

/* False if out of memory. */
bool hash_put_word(struct hash_table *table, uint64_t word, uint32_t index);

static inline uint32_t hash_string(struct string string) {
  const uint8_t *bytes = string.bytes, *end = bytes + string.length;
  uint64_t state = (uint64_t)string.length * 0xbf58476d1ce4e5b9, word = 0;
  if (string.length >= 8) {
    for (; end - bytes > 8; bytes += 8) {
      memcpy(&word, bytes, 8);
      state = hash_mix(state ^ word);
    }
    memcpy(&word, end - 8, 8);
  } else if (string.length >= 4) {
    memcpy(&word, bytes, 4);
    memcpy((char *)&word + 4, end - 4, 4);
  } else if (string.length) {
    word = (uint64_t)bytes[0] << 16 | (uint64_t)bytes[string.length / 2] << 8 | end[-1];
  }
  return hash_word(state ^ word);
}

#endif
