/* Finds the items that something marks, in two passes: one bit for each item first, and then, once
 * their number is known, the list. Filters and segments are both made so. */
#ifndef GPUSORT_CPU_MARKS_H
#define GPUSORT_CPU_MARKS_H

#include "kernels/cpu/block.h"
#include "kernels/cpu/kernels.h"

/* One range of items, as a marker sees it. */
struct marks {
  uint64_t *next_word;
  uint32_t count;
};

/* Appends a block, marked where its byte is odd. Only a range's last block may be short. */
void marks_append(struct marks *marks, const uint8_t *bytes, size_t count);

/* Appends the blocks of items first to end - 1. It is called on many threads at once. */
typedef void marks_marker(const void *context, size_t first, size_t end, struct marks *marks);

/* Fills `found` from the job's memory, as if each marked item began a segment. Its ids are made
 * only if asked for, and then the first item must be marked. */
bool marks_find(struct job *job, marks_marker *marker, const void *context, uint32_t count,
                bool with_ids, struct segments *found);

#endif
