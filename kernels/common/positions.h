/* Where an item stands in its window, for both backends. NULL segments are one segment of all the
 * items. */
#ifndef GPUSORT_COMMON_POSITIONS_H
#define GPUSORT_COMMON_POSITIONS_H

#include "kernels/kernels.h"

/* The same by value, as a kernel argument: one segment has no ids. */
static inline struct segments segments_or_whole(const struct segments *segments) {
  struct segments whole = {1, NULL, NULL};
  return segments ? *segments : whole;
}

HOST_DEVICE uint32_t position_first(const struct segments *segments, size_t item) {
  return segments->ids ? segments->starts[segments->ids[item]] : 0;
}

HOST_DEVICE uint32_t position_last(const struct segments *segments, size_t item, uint32_t count) {
  return (segments->ids ? segments->starts[segments->ids[item] + 1] : count) - 1;
}

HOST_DEVICE uint32_t position_shifted(const struct segments *partitions, size_t item,
                                      int64_t offset, uint32_t count) {
  uint64_t other = item + (uint64_t)offset;
  if (other >= count || (partitions->ids && partitions->ids[other] != partitions->ids[item]))
    return ROW_NONE;
  return (uint32_t)other;
}

HOST_DEVICE uint64_t position_rank(enum rank_function function, const struct segments *partitions,
                                   const struct segments *peers, size_t item) {
  uint32_t first = position_first(partitions, item);
  if (function == RANK_ROW_NUMBER)
    return item - first + 1;
  if (!peers->ids)
    return 1;
  if (function == RANK_RANK)
    return position_first(peers, item) - first + 1;
  return peers->ids[item] - peers->ids[first] + 1;
}

#endif
