#include "ext/column/hash.h"

#include "kernels/common/memory.h"

bool hash_grow(struct hash_table *table) {
  struct hash_table grown = {NULL, MAXIMUM(table->capacity * 2, 64), table->count};
  grown.slots = memory_allocate(grown.capacity * sizeof *grown.slots);
  if (!grown.slots)
    return false;
  memset(grown.slots, 0, grown.capacity * sizeof *grown.slots);
  for (size_t i = 0; i < table->capacity; i++) {
    if (!table->slots[i].hash)
      continue;
    struct hash_slot *slot = hash_first(&grown, table->slots[i].hash);
    while (slot->hash)
      slot = hash_next(&grown, slot);
    *slot = table->slots[i];
  }
  memory_release(table->slots);
  *table = grown;
  return true;
}

void hash_clear(struct hash_table *table) {
  memory_release(table->slots);
  *table = (struct hash_table){0};
}

bool hash_put_word(struct hash_table *table, uint64_t word, uint32_t index) {
  if (hash_is_full(table) && !hash_grow(table))
    return false;
  struct hash_slot *slot = hash_find_word(table, word);
  table->count += !slot->hash;
  *slot = (struct hash_slot){.bits = word, .hash = hash_word(word), .index = index};
  return true;
}
