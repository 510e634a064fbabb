#include "ext/plan/dictionary.h"

#include "kernels/common/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SMALLEST_CHUNK = 512, LARGEST_CHUNK = 4 << 20, PARALLEL_ENTRIES = 1 << 16 };

bool pool_grow(struct pool *pool, size_t size) {
  size_t usual = MINIMUM(MAXIMUM(pool->bytes, SMALLEST_CHUNK), LARGEST_CHUNK);
  size_t bytes = MAXIMUM(usual, sizeof(struct chunk) + size);
  struct chunk *chunk = memory_allocate(bytes);
  if (!chunk)
    return false;
  *chunk = (struct chunk){pool->chunk, 0, bytes - sizeof *chunk, pool->count, 0};
  pool->chunk = chunk;
  pool->bytes += bytes;
  return true;
}

void pool_clear(struct pool *pool) {
  for (struct chunk *chunk = pool->chunk, *previous; chunk; chunk = previous) {
    previous = chunk->previous;
    free(chunk);
  }
  *pool = (struct pool){0};
}

void pool_merge(struct pool *into, struct pool *from) {
  struct chunk **link = &from->chunk;
  for (; *link; link = &(*link)->previous)
    (*link)->first_code += into->count;
  *link = into->chunk;
  *into = (struct pool){from->chunk, into->bytes + from->bytes, into->count + from->count};
  *from = (struct pool){0};
}

static struct dictionary *create(struct store *store, uint32_t count, enum encoding encoding,
                                 struct status *status) {
  struct dictionary *dictionary = malloc(sizeof *dictionary);
  const struct entry **entries = memory_allocate(count * sizeof *entries);
  if (!store || !dictionary || !entries) {
    free(dictionary);
    free(entries);
    status_no_memory(status);
    return NULL;
  }
  store->references++;
  *dictionary = (struct dictionary){1, count, encoding, COLLATION_OTHER, 0, store, entries};
  return dictionary;
}

struct dictionary *dictionary_derive(const struct dictionary *other, uint32_t count,
                                     struct status *status) {
  struct dictionary *dictionary = create(other->store, count, other->encoding, status);
  if (dictionary)
    dictionary->contents = other->contents;
  return dictionary;
}

struct listing {
  const struct dictionary *dictionary;
  const struct chunk **chunks;
  atomic_uint contents;
};

static void list_chunks(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct listing *listing = context;
  unsigned contents = listing->contents;
  for (size_t i = first; i < end; i++) {
    const struct chunk *chunk = listing->chunks[i];
    const struct entry **entries = listing->dictionary->entries + chunk->first_code;
    for (size_t at = 0; at < chunk->used;) {
      struct string string = entry_string(*entries++ = (const struct entry *)(chunk->bytes + at));
      at += entry_size(string.length);
      contents |= string.blob ? STRINGS_BLOB : STRINGS_TEXT;
      if (!(contents & STRINGS_MAY_BE_NUMBERS) &&
          string_may_be_number(string, listing->dictionary->encoding))
        contents |= STRINGS_MAY_BE_NUMBERS;
    }
  }
  listing->contents |= contents;
}

static bool list_entries(struct control *control, struct dictionary *dictionary) {
  const struct chunk *last = dictionary->store->pool.chunk;
  size_t count = 0;
  for (const struct chunk *chunk = last; chunk; chunk = chunk->previous)
    count++;
  struct listing listing = {dictionary, malloc((count + 1) * sizeof *listing.chunks), 0};
  if (!listing.chunks)
    return status_no_memory(&control->status);
  for (size_t i = count; i-- > 0; last = last->previous)
    listing.chunks[i] = last;
  size_t grain = dictionary->count < PARALLEL_ENTRIES ? count + 1 : 1;
  bool ok = control_ranges(control, count, grain, list_chunks, &listing);
  dictionary->contents = listing.contents;
  free(listing.chunks);
  return ok;
}

struct dictionary *dictionary_from_pool(struct control *control, struct pool *pool,
                                        enum encoding encoding) {
  struct store *store = calloc(1, sizeof *store);
  struct dictionary *dictionary = create(store, pool->count, encoding, &control->status);
  if (!dictionary) {
    free(store);
    return NULL;
  }
  pool_merge(&store->pool, pool);
  if (list_entries(control, dictionary))
    return dictionary;
  dictionary_release(dictionary);
  return NULL;
}

void dictionary_release(struct dictionary *dictionary) {
  if (!dictionary || --dictionary->references > 0)
    return;
  if (--dictionary->store->references == 0) {
    pool_clear(&dictionary->store->pool);
    free(dictionary->store);
  }
  free(dictionary->entries);
  free(dictionary);
}

size_t dictionary_bytes(const struct dictionary *dictionary) {
  return dictionary->store->pool.bytes + dictionary->count * sizeof *dictionary->entries;
}

uint32_t dictionary_count(const struct dictionary *dictionary) {
  return dictionary->count;
}

struct string dictionary_at(const struct dictionary *dictionary, uint64_t code) {
  return entry_string(dictionary->entries[code]);
}

bool dictionary_is_ranked(const struct dictionary *dictionary, enum collation collation) {
  return collation != COLLATION_OTHER && dictionary->ranked == collation;
}

uint32_t dictionary_search(const struct dictionary *dictionary, struct string string, bool *found) {
  uint32_t low = 0, high = dictionary->count;
  *found = false;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    int order = string_compare(dictionary_at(dictionary, middle), string, dictionary->ranked,
                               dictionary->encoding);
    *found |= order == 0;
    if (order < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

unsigned dictionary_contents(struct dictionary *dictionary) {
  return dictionary->contents;
}
