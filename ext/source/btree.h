/* Reads columns straight from the pages of a table, on all threads, and finds the rows that have
 * changed since an earlier read.
 *
 * It knows SQLite's file format but not SQLite, and trusts no byte: on any input, time and memory
 * are bounded by the size of the file and by control->room. */
#ifndef GPUSORT_SOURCE_BTREE_H
#define GPUSORT_SOURCE_BTREE_H

#include "ext/cache/page_map.h"
#include "ext/column/column.h"
#include "ext/column/spans.h"

/* The most that SQLite's unix files accept in one read. */
enum { BTREE_READ_LIMIT = 0x1ffff };

/* A file that does not change, whose pages have no reserved bytes. */
struct btree_file {
  /* Called from several threads at once, each with its own status. */
  bool (*read)(void *context, void *to, size_t bytes, uint64_t offset, struct status *status);
  void *context;
  uint32_t page_size; /* a power of two, 512 to 65536 */
  uint32_t page_count;
};

struct btree {
  struct btree_file file;
  uint32_t root_page;
  bool without_rowid; /* so it is an index b-tree */
};

struct btree_field {
  int position; /* in a record; negative for the rowid */
  bool real;    /* integers stand for REALs */
  bool default_known;
  struct datum default_value; /* for records that end before the field */
};

struct btree_request {
  struct btree tree;
  enum encoding encoding;
  const struct btree_field *fields;
  int count;
  /* The map of this state of the table. A load makes it if it is NULL, and adds the overflow pages
   * that it reads. */
  struct page_map **map;
  const struct spans *spans; /* if not NULL, only the gaps of these are read, and there is a map */
};

struct btree_result {
  uint32_t rows;
  bool read_overflow;
  /* If set, nothing was loaded: this row needs a default that is not known. */
  bool needs_defaults;
  int64_t short_rowid;
  int short_length; /* the fields that its record has */
};

/* One column for each field, in the order of the tree. Damage gives STATUS_CORRUPT. */
bool btree_load(struct control *control, const struct btree_request *request, struct column **out,
                struct btree_result *result);

/* A set of pages, as one bit for each page of a file and one for page 0. Free it with free. */
uint8_t *page_set_create(uint32_t page_count);

static inline void page_set_add(uint8_t *set, uint32_t page) {
  set[page / 8] |= (uint8_t)(1U << page % 8);
}

static inline bool page_set_has(const uint8_t *set, uint32_t page) {
  return set[page / 8] >> page % 8 & 1;
}

/* Makes the table's map, and the spans of the rows that are as in `old`, whose page size is the
 * same. Only the pages in `written` can differ; if that is NULL, every page is read. */
bool btree_compare(struct control *control, const struct btree *tree, const struct page_map *old,
                   const uint8_t *written, struct page_map **map, struct spans **spans);

#endif
