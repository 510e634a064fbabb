/* The steps that frames.c puts together. In each, every index can be worked out by itself, so a
 * backend only has to call frame_step for all of them. */
#ifndef GPUSORT_COMMON_FRAME_STEPS_H
#define GPUSORT_COMMON_FRAME_STEPS_H

#include "kernels/common/atomic.h"
#include "kernels/common/frame_bounds.h"
#include "kernels/common/frame_indexes.h"

/* X(step, the items that one index stands for) */
#define FRAME_STEPS(X)                                                                             \
  X(bound_frame, 1)                                                                                \
  X(pick_item, 1)                                                                                  \
  X(shift_item, 1)                                                                                 \
  X(tile_item, 1)                                                                                  \
  X(share_item, 1)                                                                                 \
  X(scan_terms, FRAME_BLOCK)                                                                       \
  X(scan_sums, FRAME_BLOCK)                                                                        \
  X(add_block_sum, 1)                                                                              \
  X(sum_frame, 1)                                                                                  \
  X(mask_block, FRAME_BLOCK)                                                                       \
  X(double_spans, 1)                                                                               \
  X(find_extreme, 1)                                                                               \
  X(collect_bits, FRAME_BLOCK)                                                                     \
  X(count_zeros, 1)                                                                                \
  X(split_by_bit, 1)                                                                               \
  X(find_percentile, FRAME_BLOCK)

#define AS_ENUMERATOR(step, items) FRAME_##step,
enum frame_step_kind { FRAME_STEPS(AS_ENUMERATOR) };
#undef AS_ENUMERATOR

/* A positive whole number, or else 0. */
HOST_DEVICE uint64_t positive_whole(struct value value) {
  value = value_whole(value);
  return value.tag == TAG_INTEGER && (int64_t)value.bits > 0 ? value.bits : 0;
}

HOST_DEVICE void pick_item(const struct frame_pass *pass, uint32_t item) {
  struct frame_pieces pieces = frame_pieces_of(&pass->frames, item);
  uint64_t place = pass->values.bits ? positive_whole(vector_at(&pass->values, item)) : 0;
  uint32_t picked = ROW_NONE;
  if (pass->values.bits && !place)
    shared_set_bits(pass->invalid, 1);
  for (int i = 0; i < FRAME_PIECES; i++) {
    uint32_t size = pieces.end[i] - pieces.first[i];
    if (!pass->values.bits && size)
      picked = pieces.end[i] - 1;
    else if (place && place <= size)
      picked = pieces.first[i] + (uint32_t)place - 1;
    place -= MINIMUM(place, (uint64_t)size);
  }
  pass->items[item] = picked;
}

HOST_DEVICE void shift_item(const struct frame_pass *pass, uint32_t item) {
  struct value offset = vector_at(&pass->values, item);
  double rows = pass->backwards ? -value_as_real(offset) : value_as_real(offset);
  bool reaches = offset.tag != TAG_NULL && rows > -0x1p32 && rows < (pass->backwards ? 2 : 0x1p32);
  pass->items[item] =
      reaches && rows == (double)(int64_t)rows
          ? position_shifted(&pass->frames.partitions, item, (int64_t)rows, pass->frames.count)
          : ROW_NONE;
}

/* The first tiles have one item more than the rest. */
HOST_DEVICE void tile_item(const struct frame_pass *pass, uint32_t item) {
  const struct segments *partitions = &pass->frames.partitions;
  uint32_t first = position_first(partitions, item), place = item - first;
  uint32_t size = position_last(partitions, item, pass->frames.count) + 1 - first;
  uint64_t wanted = positive_whole(vector_at(&pass->values, first));
  if (!wanted)
    shared_set_bits(pass->invalid, 1);
  uint32_t tiles = (uint32_t)MINIMUM(MAXIMUM(wanted, 1), (uint64_t)size);
  uint32_t small = size / tiles, in_large = size % tiles * (small + 1);
  pass->out.bits[item] =
      1 + (place < in_large ? place / (small + 1) : size % tiles + (place - in_large) / small);
}

HOST_DEVICE void share_item(const struct frame_pass *pass, uint32_t item) {
  const struct frames *frames = &pass->frames;
  uint32_t first = position_first(&frames->partitions, item);
  uint32_t last = position_last(&frames->partitions, item, frames->count);
  double share = pass->cumulative
                     ? (position_last(&frames->peers, item, frames->count) - first + 1.0) /
                           (last - first + 1.0)
                     : (position_first(&frames->peers, item) - first) / MAXIMUM(last - first, 1.0);
  pass->out.bits[item] = real_to_bits(share);
}

/* `step` is the pass's own, apart so that a loop can make it a constant. */
HOST_DEVICE void frame_step(const struct frame_pass *pass, int step, uint32_t index) {
#define AS_CASE(step, items)                                                                       \
  case FRAME_##step:                                                                               \
    step(pass, index);                                                                             \
    return;
  switch (step) {
    FRAME_STEPS(AS_CASE)
  default:
    return;
  }
#undef AS_CASE
}

#endif
