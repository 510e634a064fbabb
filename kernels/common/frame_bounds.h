/* Where each item's frame starts and ends. */
#ifndef GPUSORT_COMMON_FRAME_BOUNDS_H
#define GPUSORT_COMMON_FRAME_BOUNDS_H

#include "kernels/common/frame_pass.h"
#include "kernels/common/operations.h"
#include "kernels/common/positions.h"

/* Negative, zero or positive as key a comes before, with or after key b in the window. */
HOST_DEVICE int window_order(const struct frame_request *request, struct value a, struct value b) {
  if ((a.tag == TAG_NULL) != (b.tag == TAG_NULL))
    return (a.tag == TAG_NULL) == request->nulls_last ? 1 : -1;
  return request->descending ? value_compare(b, a) : value_compare(a, b);
}

/* The key that lies `offset` further on. Only numbers move. Rounding a large integer can move it
 * back, which SQLite prevents only at a bound that `widens` the frame. */
HOST_DEVICE struct value key_further_on(const struct frame_request *request, struct value key,
                                        struct value offset, bool widens) {
  if (key.tag != TAG_INTEGER && key.tag != TAG_REAL)
    return key;
  struct value moved = number_arithmetic(request->descending ? OP_SUBTRACT : OP_ADD, key, offset);
  return moved.tag == TAG_NULL ||
                 (widens && moved.tag != key.tag && window_order(request, moved, key) < 0)
             ? key
             : moved;
}

/* The first of items `low` to high - 1 that is not before a RANGE's bound, or with `is_end` that is
 * after it. SQLite adds the offset to the earlier of two keys, which decides how reals round. */
HOST_DEVICE uint32_t range_search(const struct frame_request *request, uint32_t item, bool is_end,
                                  uint32_t low, uint32_t high) {
  bool preceding = (is_end ? request->end : request->start) == BOUND_PRECEDING;
  struct value offset = is_end ? request->end_offset : request->start_offset;
  struct value own = vector_at(&request->key, item);
  own = preceding ? own : key_further_on(request, own, offset, is_end);
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    struct value other = vector_at(&request->key, middle);
    other = preceding ? key_further_on(request, other, offset, !is_end) : other;
    bool before = window_order(request, other, own) < (int)is_end;
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  return low;
}

/* A frame's first item, or the one after its last, within the partition `first` to end - 1. */
HOST_DEVICE uint32_t frame_edge(const struct frame_pass *pass, uint32_t item, bool is_end,
                                uint32_t first, uint32_t end) {
  const struct frame_request *request = &pass->request;
  enum frame_bound bound = is_end ? request->end : request->start;
  if (bound == BOUND_UNBOUNDED)
    return is_end ? end : first;
  if (request->unit == UNIT_RANGE && bound != BOUND_CURRENT)
    return range_search(request, item, is_end, first, end);
  uint64_t offset = is_end ? request->end_offset.bits : request->start_offset.bits;
  int64_t steps = bound == BOUND_CURRENT ? 0 : (int64_t)MINIMUM(offset, (uint64_t)1 << 32);
  steps = (bound == BOUND_PRECEDING ? -steps : steps) + is_end;
  int64_t edge = item + steps;
  if (request->unit != UNIT_ROWS) {
    const struct segments *peers = &pass->frames.peers;
    int64_t group = peers->ids[item] + steps;
    edge = peers->starts[MINIMUM(MAXIMUM(group, 0), (int64_t)peers->count)];
  }
  return (uint32_t)MINIMUM(MAXIMUM(edge, (int64_t)first), (int64_t)end);
}

HOST_DEVICE void bound_frame(const struct frame_pass *pass, uint32_t item) {
  uint32_t first = position_first(&pass->frames.partitions, item);
  uint32_t end = position_last(&pass->frames.partitions, item, pass->frames.count) + 1;
  uint32_t frame_first = frame_edge(pass, item, false, first, end);
  uint32_t frame_end = frame_edge(pass, item, true, first, end);
  pass->items[item] = frame_first;
  pass->ends[item] = MAXIMUM(frame_first, frame_end);
}

#endif
