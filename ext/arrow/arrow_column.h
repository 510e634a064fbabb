/* One column of a result, in Arrow's layout.
 *
 * It is built in two steps: its values are written in the engine's form, and are then converted in
 * place, on all threads. After that it never changes, and is counted by reference from any thread.
 *
 * Its memory comes from a CPU backend of its own. So it belongs to no connection, and counts
 * against no limit, but a freed column's pages can serve the next query without being cleared
 * again. */
#ifndef GPUSORT_ARROW_ARROW_COLUMN_H
#define GPUSORT_ARROW_ARROW_COLUMN_H

#include <stdatomic.h>

#include "ext/column/column.h"
#include "kernels/common/job.h"

enum arrow_type { ARROW_NULL, ARROW_INT64, ARROW_FLOAT64, ARROW_TEXT, ARROW_BLOB };

/* In Arrow's order. For text and blobs, the words are 64-bit offsets into the bytes. */
enum arrow_buffer { ARROW_VALIDITY, ARROW_WORDS, ARROW_BYTES, ARROW_BUFFERS };

struct arrow_column {
  atomic_int references;
  enum arrow_type type;
  uint32_t count, null_count;
  void *buffers[ARROW_BUFFERS]; /* no validity if nothing is NULL */
  size_t sizes[ARROW_BUFFERS];
  struct backend *memory;
  bool keeps_pages; /* for later queries, once it is freed */
};

/* Has room for the values' bits in its words. If it has no value but NULL, it will be of the
 * `usual` type. NULL on failure. */
struct arrow_column *arrow_column_create(struct control *control, uint32_t count,
                                         enum arrow_type usual);

/* Converts the values, whose bits are the column's words. Fails with STATUS_ERROR, and the name in
 * the message, if no one Arrow type holds them all unchanged. */
bool arrow_column_convert(struct arrow_column *column, struct control *control,
                          const struct vector *values, const struct dictionary *dictionary,
                          const char *name);

struct arrow_column *arrow_column_retain(struct arrow_column *column);
void arrow_column_release(struct arrow_column *column); /* NULL is allowed */

/* For arrow_strings.c. */

/* Gives the column that buffer, with its pages in place. NULL on failure. */
void *arrow_column_allocate(struct arrow_column *column, struct control *control,
                            enum arrow_buffer buffer, size_t bytes);

/* Fails as a column of these two kinds of value must. */
bool arrow_refuse_mixture(struct status *status, const char *name, const char *kinds,
                          const char *first_type, const char *second_type);

#endif
