/* Brings a column up to date, given the values of the rows that may have changed.
 *
 * A dictionary that was ranked stays ranked. Its new strings are put in their places, and the codes
 * after them move up. Strings that no row holds any more stay in it. */
#ifndef GPUSORT_COLUMN_SPLICE_H
#define GPUSORT_COLUMN_SPLICE_H

#include "ext/column/dictionary.h"
#include "ext/column/spans.h"
#include "kernels/common/splice.h"

/* The differences, in a form that serves the GPU's copy of the column too. */
struct splice {
  enum {
    SPLICE_SAME,     /* every value is as it was */
    SPLICE_WASTEFUL, /* the dictionary would hold too much that is not needed: load it anew */
    SPLICE_READY
  } outcome;
  uint32_t rows;
  struct splice_request values;
  /* Of the dictionary's entries, as a vector of addresses. There are no pieces if none is new. */
  struct splice_request entries;
  uint32_t old_entry_count, new_entry_count;

  struct column *fresh;
  struct summary dropped;
  struct heap_extent extent;
  size_t waste;
};

/* `patch` has the values of the gaps, in order, and may have a list of rows. The old column stays
 * as it is. Clear the splice even after a failure. */
bool splice_plan(struct control *control, const struct column *old, const struct spans *spans,
                 const struct column *patch, struct splice *splice);

/* The new column, or NULL on failure. With `reuse`, the caller has the only reference to the old
 * one, which is good for nothing but column_release afterwards. */
struct column *splice_apply(struct control *control, const struct splice *splice,
                            struct column *old, bool reuse);

void splice_clear(struct splice *splice);

#endif
