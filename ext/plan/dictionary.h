/* The inside of a dictionary, for the code that builds and ranks one.
 *
 * Strings are written once, end to end in chunks, and never move. A dictionary is an array of
 * pointers to them, so ranking shares the strings and copies none. */
#ifndef GPUSORT_PLAN_DICTIONARY_H
#define GPUSORT_PLAN_DICTIONARY_H

#include "ext/plan/column.h"

struct entry {
  uint32_t header; /* twice the length, plus one for a blob */
  uint8_t bytes[];
};

struct chunk {
  struct chunk *previous;
  size_t used, capacity;      /* bytes */
  uint32_t first_code, count; /* of the entries in it */
  _Alignas(struct entry) uint8_t bytes[];
};

/* Strings that one thread appends to. Zeroed, it is empty. */
struct pool {
  struct chunk *chunk;
  size_t bytes;
  uint32_t count;
};

struct store {
  int references;
  struct pool pool;
};

struct dictionary {
  int references;
  uint32_t count;
  enum encoding encoding;
  enum collation ranked; /* COLLATION_OTHER if it is not */
  unsigned contents;
  struct store *store;
  const struct entry **entries;
};

static inline uint32_t entry_header(struct string string) {
  return string.length * 2 + string.blob;
}

static inline struct string entry_string(const struct entry *entry) {
  return (struct string){entry->bytes, entry->header / 2, entry->header & 1};
}

static inline size_t entry_size(size_t length) {
  return sizeof(struct entry) + divide_up(length, _Alignof(struct entry)) * _Alignof(struct entry);
}

/* Starts a chunk that has at least `size` bytes. False if out of memory. */
bool pool_grow(struct pool *pool, size_t size);
void pool_clear(struct pool *pool);

/* Where to write the next entry, of up to `length` bytes. NULL if out of memory. */
static inline struct entry *pool_reserve(struct pool *pool, size_t length) {
  size_t size = entry_size(length);
  if ((!pool->chunk || size > pool->chunk->capacity - pool->chunk->used) && !pool_grow(pool, size))
    return NULL;
  return (struct entry *)(pool->chunk->bytes + pool->chunk->used);
}

/* Keeps the entry just written, and returns its number. */
static inline uint32_t pool_commit(struct pool *pool, const struct entry *entry) {
  pool->chunk->used += entry_size(entry->header / 2);
  pool->chunk->count++;
  return pool->count++;
}

/* Moves a pool's strings to the end of another, renumbered. */
void pool_merge(struct pool *into, struct pool *from);

/* A dictionary that takes over the pool, with its numbers as codes. NULL on failure. */
struct dictionary *dictionary_from_pool(struct control *control, struct pool *pool,
                                        enum encoding encoding);

/* A dictionary for the caller to fill with `count` of another's entries. NULL on failure. */
struct dictionary *dictionary_derive(const struct dictionary *other, uint32_t count,
                                     struct status *status);

void dictionary_release(struct dictionary *dictionary); /* NULL is allowed */
size_t dictionary_bytes(const struct dictionary *dictionary);

/* Sets items[i] to the number of the string at place i in BINARY order, and starts[i] to whether
 * it differs from the one before. `grain` strings make one task for a thread. */
bool entries_sort(struct control *control, const struct entry *const *entries, uint32_t count,
                  uint32_t grain, uint32_t *items, bool *starts);

#endif
