/* The layout of a b-tree's pages, and the buffers that they are read into. */
#ifndef GPUSORT_SOURCE_PAGE_H
#define GPUSORT_SOURCE_PAGE_H

#include "ext/source/btree.h"

/* Every buffer has this many readable bytes to spare, so that bounds can be checked after a varint
 * or a number has been loaded. */
enum { PAGE_PADDING = 32 };

enum { PAGE_INDEX_INTERIOR = 2, PAGE_INTERIOR = 5, PAGE_INDEX_LEAF = 10, PAGE_LEAF = 13 };
enum { INTERIOR_HEADER = 12, LEAF_HEADER = 8 };
enum { DEPTH_LIMIT = 20 }; /* of a tree, as in SQLite */

static inline uint32_t load_16(const uint8_t *bytes) {
  return (uint32_t)bytes[0] << 8 | bytes[1];
}

static inline uint32_t load_32(const uint8_t *bytes) {
  return load_16(bytes) << 16 | load_16(bytes + 2);
}

static inline uint32_t page_cell_count(const uint8_t *page) {
  return load_16(page + 3);
}

/* A cell takes at least four bytes, and two more point to it. */
static inline uint32_t page_cell_limit(uint32_t page_size) {
  return (page_size - LEAF_HEADER) / 6;
}

static inline bool page_is_damaged(struct status *status, uint32_t page, const char *fault) {
  status_fail(status, STATUS_CORRUPT, "database disk image is malformed: page %u %s", page, fault);
  return false;
}

/* Reads the start of a page that is not the first, or several pages. */
bool page_read(const struct btree_file *file, uint32_t page, void *to, size_t bytes,
               struct status *status);

/* Memory that is reused, and grows. Zeroed, it is empty. */
struct buffer {
  uint8_t *bytes;
  size_t capacity;
};

/* The contents are lost if it grows. */
bool buffer_reserve(struct buffer *buffer, size_t bytes, struct status *status);

#endif
