/* Decodes the cells of a table's leaf pages, and follows their overflow chains. */
#ifndef GPUSORT_SOURCE_LEAF_H
#define GPUSORT_SOURCE_LEAF_H

#include "ext/column/builder.h"
#include "ext/source/overflow.h"

#include <stdatomic.h>

/* The bytes that an index b-tree's cell has in its page, from the size of its record on. */
uint32_t index_cell_bytes(const uint8_t *cell, uint32_t page_size);

/* What all workers share. */
struct leaf_scan {
  struct control *control;
  const struct btree_request *request;
  const int *order; /* the request's fields by position */
  struct builder *builder;
  atomic_bool stopped;
  atomic_size_t overflow_pages; /* visited so far, less the last few of each worker */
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
  struct buffer pages, cells, strings, staging, header, value, interior;
  uint32_t leaf, interior_page; /* the one being decoded, and the one in `interior` */
  struct overflow_reader chains;
  size_t overflow_pages;          /* visited so far */
  struct overflow_list overflows; /* those of the batch, for the caller to take */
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
