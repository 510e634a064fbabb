/* Decodes the cells of a table's leaf pages, and follows their overflow chains. */
#ifndef GPUSORT_SOURCE_LEAF_H
#define GPUSORT_SOURCE_LEAF_H

#include "ext/column/builder.h"
#include "ext/source/btree.h"

#include <stdatomic.h>

/* Every buffer has this many readable bytes to spare, so that bounds can be checked after a varint
 * or a number has been loaded. */
enum { PAGE_PADDING = 32 };

enum { PAGE_INDEX_INTERIOR = 2, PAGE_INTERIOR = 5, PAGE_INDEX_LEAF = 10, PAGE_LEAF = 13 };
enum { INTERIOR_HEADER = 12, LEAF_HEADER = 8 };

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

/* Reads an overflow page into the buffer, whole or just its link, and gives the digest of that. */
bool overflow_read(const struct btree_file *file, uint32_t page, bool whole, struct buffer *buffer,
                   struct digest *digest, struct status *status);

/* The bytes that an index b-tree's cell has in its page, from the size of its record on. */
uint32_t index_cell_bytes(const uint8_t *cell, uint32_t page_size);

/* What all workers share. */
struct leaf_scan {
  struct control *control;
  const struct btree_request *request;
  const int *order; /* the request's fields by position */
  struct builder *builder;
  atomic_bool stopped;
  atomic_size_t overflow_pages; /* visited so far */
};

/* One worker's state. Zeroed but for the first two members, it is ready. */
struct leaf_reader {
  _Alignas(64) struct leaf_scan *scan;
  int worker;
  /* After a failure: its cause, or a row that needs defaults. With neither, ask the builder. */
  struct status status;
  struct btree_result result;

  /* The rows of the present batch, one column after another and then the rowids. */
  size_t rows, capacity;
  struct output staged;
  int64_t *rowids;
  struct buffer pages, cells, strings, staging, overflow_page, header, value, interior;
  uint32_t leaf, interior_page;   /* the one being decoded, and the one in `interior` */
  struct overflow_list overflows; /* all that it has read */
  struct value *defaults;         /* by column, so that a string gets its code once; may be NULL */
};

/* Starts a batch of this many rows. */
bool leaf_reader_begin(struct leaf_reader *reader, size_t rows);

/* Adds the rows of a leaf whose cell count is within the limit. */
bool leaf_reader_decode(struct leaf_reader *reader, const uint8_t *page, uint32_t number);

/* Adds the row that follows that leaf. */
bool leaf_reader_decode_separator(struct leaf_reader *reader,
                                  const struct mapped_separator *separator);

struct output leaf_reader_column(const struct leaf_reader *reader, int column);
void leaf_reader_close(struct leaf_reader *reader);

/* The rowid of one of such a leaf's cells. Damage gives some number. */
int64_t leaf_rowid(const uint8_t *page, uint32_t page_size, uint32_t cell);

#endif
