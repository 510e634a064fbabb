/* The inside of a dictionary, for the code that builds and ranks one.
 *
 * Strings are written once, end to end in chunks, and never move. A dictionary is an array of
 * pointers to them, so ranking shares the strings and copies none. */
#ifndef GPUSORT_COLUMN_DICTIONARY_H
#define GPUSORT_COLUMN_DICTIONARY_H

#include <pthread.h>

#include "ext/column/column.h"
#include "kernels/common/entry.h"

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

/* The strings of one or more dictionaries. Later ones append to it. */
struct string_heap {
  atomic_int references;
  pthread_mutex_t mutex; /* for appending */
  struct pool pool;
};

/* As much of a heap as there was when a dictionary was made. That part never changes. */
struct heap_extent {
  const struct chunk *last;
  size_t last_used, bytes;
};

struct dictionary {
  atomic_int references;
  uint32_t count;
  enum encoding encoding;
  enum collation ranked; /* COLLATION_OTHER if it is not */
  unsigned contents;
  uint32_t longest; /* in bytes */
  struct string_heap *heap;
  const struct entry **entries;
  struct heap_extent extent;
  size_t spare_entries; /* that `entries` has room for */
  atomic_size_t waste;  /* at most this many of its bytes are ones that a new load would not need */
};

static inline size_t extent_used(const struct heap_extent *extent, const struct chunk *chunk) {
  return chunk == extent->last ? extent->last_used : chunk->used;
}

static inline uint32_t entry_header(struct string string) {
  return string.length * 2 + string.blob;
}

static inline struct string entry_string(const struct entry *entry) {
  return (struct string){entry->bytes, entry->header / 2, entry->header & 1};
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

/* Adds a copy of the string. NULL if out of memory. */
static inline const struct entry *pool_add(struct pool *pool, struct string string) {
  struct entry *entry = pool_reserve(pool, string.length);
  if (!entry)
    return NULL;
  entry->header = entry_header(string);
  memcpy(entry->bytes, string.bytes, string.length);
  pool_commit(pool, entry);
  return entry;
}

/* Where to write `count` entries of `bytes` in all, which are kept. NULL if out of memory. */
void *pool_add_block(struct pool *pool, size_t bytes, uint32_t count);

/* Moves a pool's strings to the end of another, renumbered. */
void pool_merge(struct pool *into, struct pool *from);

/* A dictionary that takes over the pool, with its numbers as codes. NULL on failure. */
struct dictionary *dictionary_from_pool(struct control *control, struct pool *pool,
                                        enum encoding encoding);

/* A dictionary for the caller to fill with `count` of another's entries. NULL on failure. */
struct dictionary *dictionary_derive(const struct dictionary *other, uint32_t count,
                                     struct status *status);

/* A ranked dictionary of the same strings, and in *ranks each old code's new one, for the caller to
 * free. NULL on failure. */
struct dictionary *dictionary_rank(struct control *control, const struct dictionary *dictionary,
                                   enum collation collation, uint32_t **ranks);

/* Puts copies of the entries in the dictionary's heap, and their addresses in their place. Sets
 * *extent to one that covers them. False if out of memory. */
bool dictionary_append(const struct dictionary *dictionary, const struct entry **entries,
                       uint32_t count, struct heap_extent *extent);

void dictionary_release(struct dictionary *dictionary); /* NULL is allowed */
size_t dictionary_bytes(const struct dictionary *dictionary);

/* Sets items[i] to the number of the string at place i in BINARY order, and starts[i] to whether
 * it differs from the one before. `grain` strings make one task for a thread. */
bool entries_sort(struct control *control, const struct entry *const *entries, uint32_t count,
                  uint32_t grain, uint32_t *items, bool *starts);

#endif
