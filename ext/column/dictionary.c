#include "ext/column/dictionary.h"

#include "kernels/common/atomic.h"
#include "kernels/common/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SMALLEST_CHUNK = 512, LARGEST_CHUNK = 4 << 20, PARALLEL_ENTRIES = 1 << 16 };
enum { PREFETCH_BYTES = 2048 };

static bool add_chunk(struct pool *pool, size_t size, size_t wanted) {
  size_t usual = MINIMUM(MAXIMUM(wanted, SMALLEST_CHUNK), LARGEST_CHUNK);
  size_t bytes = MAXIMUM(usual, sizeof(struct chunk) + size);
  struct chunk *chunk = memory_allocate(bytes);
  if (!chunk)
    return false;
  *chunk = (struct chunk){pool->chunk, 0, bytes - sizeof *chunk, pool->count, 0};
  pool->chunk = chunk;
  pool->bytes += bytes;
  return true;
}

bool pool_grow(struct pool *pool, size_t size) {
  return add_chunk(pool, size, pool->bytes);
}

void *pool_add_block(struct pool *pool, size_t bytes, uint32_t count) {
  if (!pool_grow(pool, bytes))
    return NULL;
  pool->chunk->used = bytes;
  pool->chunk->count = count;
  pool->count += count;
  return pool->chunk->bytes;
}

void pool_clear(struct pool *pool) {
  for (struct chunk *chunk = pool->chunk, *previous; chunk; chunk = previous) {
    previous = chunk->previous;
    memory_release(chunk);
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

static struct dictionary *create(struct string_heap *heap, uint32_t count, enum encoding encoding,
                                 struct status *status) {
  struct dictionary *dictionary = malloc(sizeof *dictionary);
  const struct entry **entries = memory_allocate(count * sizeof *entries);
  if (!heap || !dictionary || !entries) {
    free(dictionary);
    memory_release(entries);
    status_no_memory(status);
    return NULL;
  }
  heap->references++;
  *dictionary =
      (struct dictionary){1, count, encoding, COLLATION_OTHER, .heap = heap, .entries = entries};
  return dictionary;
}

struct dictionary *dictionary_derive(const struct dictionary *other, uint32_t count,
                                     struct status *status) {
  struct dictionary *dictionary = create(other->heap, count, other->encoding, status);
  if (dictionary) {
    dictionary->contents = other->contents;
    dictionary->longest = other->longest;
    dictionary->extent = other->extent;
    dictionary->waste = other->waste;
  }
  return dictionary;
}

static struct heap_extent extent_of(const struct pool *pool) {
  return (struct heap_extent){pool->chunk, pool->chunk ? pool->chunk->used : 0, pool->bytes};
}

/* A heap that is complete grows by small chunks, since few strings may ever come. */
bool dictionary_append(const struct dictionary *dictionary, const struct entry **entries,
                       uint32_t count, struct heap_extent *extent) {
  struct pool *pool = &dictionary->heap->pool;
  bool ok = true;
  pthread_mutex_lock(&dictionary->heap->mutex);
  for (uint32_t i = 0; ok && i < count; i++) {
    struct string string = entry_string(entries[i]);
    size_t size = entry_size(string.length);
    ok = ((pool->chunk && size <= pool->chunk->capacity - pool->chunk->used) ||
          add_chunk(pool, size, pool->bytes / 16)) &&
         (entries[i] = pool_add(pool, string));
  }
  *extent = extent_of(pool);
  pthread_mutex_unlock(&dictionary->heap->mutex);
  return ok;
}

struct listing {
  const struct dictionary *dictionary;
  const struct chunk **chunks;
  atomic_uint contents;
  uint64_t longest;
};

/* Need not find what is `known`. Most strings are ruled out by their first byte or their length. */
static unsigned contents_of(struct string string, enum encoding encoding, unsigned known) {
  unsigned contents = string.blob ? STRINGS_BLOB : STRINGS_TEXT;
  if (!string.length)
    return contents;
  bool narrow = encoding == ENCODING_UTF8, lettered = narrow && string.bytes[0] > '9';
  if (!(known & STRINGS_MAY_BE_NUMBERS) && !lettered && string_may_be_number(string, encoding))
    contents |= STRINGS_MAY_BE_NUMBERS;
  bool ends_early = string.length <= 9 || !string.bytes[3] || !string.bytes[6] || !string.bytes[9];
  if ((!narrow || (lettered && ends_early)) && string_may_tell_time(string, encoding))
    contents |= STRINGS_MAY_TELL_TIME;
  return contents;
}

static void list_chunks(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct listing *listing = context;
  unsigned contents = listing->contents;
  uint32_t longest = 0;
  for (size_t i = first; i < end; i++) {
    const struct chunk *chunk = listing->chunks[i];
    const struct entry **entries = listing->dictionary->entries + chunk->first_code;
    for (size_t at = 0; at < chunk->used;) {
      __builtin_prefetch(chunk->bytes + MINIMUM(at + PREFETCH_BYTES, chunk->used));
      struct string string = entry_string(*entries++ = (const struct entry *)(chunk->bytes + at));
      at += entry_size(string.length);
      contents |= contents_of(string, listing->dictionary->encoding, contents);
      longest = MAXIMUM(longest, string.length);
    }
  }
  listing->contents |= contents;
  shared_raise(&listing->longest, longest);
}

static bool list_entries(struct control *control, struct dictionary *dictionary) {
  const struct chunk *last = dictionary->heap->pool.chunk;
  size_t count = 0;
  for (const struct chunk *chunk = last; chunk; chunk = chunk->previous)
    count++;
  struct listing listing = {dictionary, malloc((count + 1) * sizeof *listing.chunks), 0, 0};
  if (!listing.chunks)
    return status_no_memory(&control->status);
  for (size_t i = count; i-- > 0; last = last->previous)
    listing.chunks[i] = last;
  size_t grain = dictionary->count < PARALLEL_ENTRIES ? count + 1 : 1;
  struct memory_block entries = {dictionary->entries,
                                 dictionary->count * sizeof *dictionary->entries};
  bool ok = memory_touch(control, &entries, 1) &&
            control_ranges(control, count, grain, list_chunks, &listing);
  dictionary->contents = listing.contents;
  dictionary->longest = (uint32_t)listing.longest;
  free(listing.chunks);
  return ok;
}

struct dictionary *dictionary_from_pool(struct control *control, struct pool *pool,
                                        enum encoding encoding) {
  struct string_heap *heap = calloc(1, sizeof *heap);
  struct dictionary *dictionary = create(heap, pool->count, encoding, &control->status);
  if (!dictionary) {
    free(heap);
    return NULL;
  }
  pthread_mutex_init(&heap->mutex, NULL);
  pool_merge(&heap->pool, pool);
  dictionary->extent = extent_of(&heap->pool);
  if (list_entries(control, dictionary))
    return dictionary;
  dictionary_release(dictionary);
  return NULL; // NOLINT(clang-analyzer-unix.Malloc): that was its one reference
}

void dictionary_release(struct dictionary *dictionary) {
  if (!dictionary || --dictionary->references > 0)
    return;
  if (--dictionary->heap->references == 0) {
    pool_clear(&dictionary->heap->pool);
    pthread_mutex_destroy(&dictionary->heap->mutex);
    free(dictionary->heap);
  }
  memory_release(dictionary->entries);
  free(dictionary);
}

size_t dictionary_bytes(const struct dictionary *dictionary) {
  return dictionary->extent.bytes + dictionary->count * sizeof *dictionary->entries;
}

uint32_t dictionary_count(const struct dictionary *dictionary) {
  return dictionary->count;
}

struct string dictionary_at(const struct dictionary *dictionary, uint64_t code) {
  return entry_string(dictionary->entries[code]);
}

struct string dictionary_at_ahead(const struct dictionary *dictionary, const struct vector *codes,
                                  size_t item, size_t count) {
  enum { LEAST_STRINGS = 1 << 15, NEAR = 8, FAR = 16 };
  if (dictionary->count >= LEAST_STRINGS && !codes->rows && item + FAR < count) {
    struct value near = vector_at(codes, item + NEAR), far = vector_at(codes, item + FAR);
    if (far.tag == TAG_CODE)
      __builtin_prefetch(&dictionary->entries[far.bits]);
    if (near.tag == TAG_CODE)
      __builtin_prefetch(dictionary->entries[near.bits]);
  }
  return dictionary_at(dictionary, vector_at(codes, item).bits);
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

unsigned dictionary_contents(const struct dictionary *dictionary) {
  return dictionary->contents;
}
