/* Reads chains of overflow pages, each of which starts with a link to the next.
 *
 * A chain usually lies in neighbouring pages. Reading them in one call is quicker than a call for
 * each, even if only the links are wanted, above all when many threads share the file's handle. So
 * a reader reads as many pages ahead as it has just seen link to their neighbours. */
#ifndef GPUSORT_SOURCE_OVERFLOW_H
#define GPUSORT_SOURCE_OVERFLOW_H

#include "ext/source/page.h"

enum { LINK_BYTES = 4 };

/* For one thread and one state of a file. Zeroed, it is ready. Free pages.bytes afterwards. */
struct overflow_reader {
  struct buffer pages;
  uint32_t first, count; /* the whole pages that it holds */
  uint32_t streak;       /* the links in a row that led to the next page of the file */
};

/* The page, or unless `whole` at least its link, until the next call. The caller means to follow
 * the chain for at least `wanted` pages, this one included. NULL on failure. */
const uint8_t *overflow_read(struct overflow_reader *reader, const struct btree_file *file,
                             uint32_t page, bool whole, uint32_t wanted, struct status *status);

#endif
