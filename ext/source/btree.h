/* Reads columns straight from the pages of a rowid table, on all threads.
 *
 * It knows SQLite's file format but not SQLite, and trusts no byte: on any input, time and memory
 * are bounded by the size of the file and by control->room. */
#ifndef GPUSORT_SOURCE_BTREE_H
#define GPUSORT_SOURCE_BTREE_H

#include "ext/plan/column.h"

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

struct btree_field {
  int position; /* in a record; negative for the rowid */
  bool real;    /* integers stand for REALs */
  bool default_known;
  struct datum default_value; /* for records that end before the field */
};

struct btree_request {
  struct btree_file file;
  uint32_t root_page;
  enum encoding encoding;
  const struct btree_field *fields;
  int count;
};

struct btree_result {
  uint32_t rows;
  /* If set, nothing was loaded: this row needs a default that is not known. */
  bool needs_defaults;
  int64_t short_rowid;
  int short_length; /* the fields that its record has */
};

/* One column for each field, in rowid order. Damage gives STATUS_CORRUPT. */
bool btree_load(struct control *control, const struct btree_request *request, struct column **out,
                struct btree_result *result);

#endif
