/* Which rows two states of a table have in common. The rows of the later state that lie between the
 * spans are its gaps: they are new, or may have changed. */
#ifndef GPUSORT_COLUMN_SPANS_H
#define GPUSORT_COLUMN_SPANS_H

#include <stdatomic.h>

#include "kernels/common/portable.h"

struct span {
  uint32_t old_first, first, count;
};

/* Constant once it is complete. */
struct spans {
  atomic_int references;
  uint32_t old_rows, rows, common_rows;
  size_t count;
  struct span items[]; /* ascending in both states */
};

/* With room for `capacity` spans. NULL if out of memory. */
struct spans *spans_create(uint32_t old_rows, uint32_t rows, size_t capacity);
struct spans *spans_retain(struct spans *spans); /* NULL is allowed */
void spans_release(struct spans *spans);         /* likewise */

/* Joins it to the last span if it can. */
void spans_add(struct spans *spans, struct span span);

/* The rows that come through one change and then the next. NULL if out of memory. */
struct spans *spans_compose(const struct spans *first, const struct spans *second);

static inline uint32_t spans_gap_rows(const struct spans *spans) {
  return spans->rows - spans->common_rows;
}

static inline bool spans_change_nothing(const struct spans *spans) {
  return spans->common_rows == spans->rows && spans->common_rows == spans->old_rows;
}

static inline bool spans_match(const struct spans *a, const struct spans *b) {
  return a->rows == b->rows && a->count == b->count &&
         memcmp(a->items, b->items, a->count * sizeof *a->items) == 0;
}

/* Writes the numbers of the rows in the gaps. */
void spans_list_gaps(const struct spans *spans, uint32_t *rows);

#endif
