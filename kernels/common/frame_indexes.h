/* The three indexes that answer for any range of items: how each is built, and how it is asked. */
#ifndef GPUSORT_COMMON_FRAME_INDEXES_H
#define GPUSORT_COMMON_FRAME_INDEXES_H

#include "kernels/common/frame_pass.h"
#include "kernels/common/percentile.h"

/* Where a block ends, of `count` items. */
HOST_DEVICE size_t block_end(uint32_t block, size_t count) {
  return MINIMUM(((size_t)block + 1) * FRAME_BLOCK, count);
}

/* Sums: the difference of two prefix sums, which is exact because the terms are integers. Each item
 * has the sum of those before it in its block, and each block that of the blocks before it. */

HOST_DEVICE void scan_terms(const struct frame_pass *pass, uint32_t block) {
  const struct vector *values = &pass->sum.values;
  struct partial_sum total = {{0, 0}, 0};
  for (size_t i = (size_t)block * FRAME_BLOCK; i < block_end(block, pass->sum_count); i++) {
    pass->sums[i] = total;
    if (i == pass->frames.count)
      break;
    size_t row = values->rows ? values->rows[i] : i;
    struct value value = {values->bits ? values->bits[row] : 0,
                          values->tags ? values->tags[row] : values->tag};
    partial_sum_add(&total, sum_term(&pass->sum, pass->sum.kind, value));
  }
  pass->block_sums[block] = total;
}

HOST_DEVICE void scan_sums(const struct frame_pass *pass, uint32_t block) {
  struct partial_sum total = {{0, 0}, 0};
  for (size_t i = (size_t)block * FRAME_BLOCK; i < block_end(block, pass->sum_count); i++) {
    struct partial_sum term = pass->sums[i];
    pass->sums[i] = total;
    partial_sum_add(&total, term);
  }
  pass->block_sums[block] = total;
}

HOST_DEVICE void add_block_sum(const struct frame_pass *pass, uint32_t index) {
  partial_sum_add(&pass->sums[index], pass->block_sums[index / FRAME_BLOCK]);
}

HOST_DEVICE void sum_frame(const struct frame_pass *pass, uint32_t item) {
  struct frame_pieces pieces = frame_pieces_of(&pass->frames, item);
  struct partial_sum total = {{0, 0}, 0};
  for (int i = 0; i < FRAME_PIECES; i++) {
    if (pieces.first[i] == pieces.end[i])
      continue;
    partial_sum_add(&total, pass->sums[pieces.end[i]]);
    partial_sum_add(&total, pass->block_sums[pieces.end[i] / FRAME_BLOCK]);
    partial_sum_subtract(&total, pass->sums[pieces.first[i]]);
    partial_sum_subtract(&total, pass->block_sums[pieces.first[i] / FRAME_BLOCK]);
  }
  sum_write(&pass->sum, pass->sum.kind, item, total);
}

/* Extremes. An item's mask has a bit for each item of its block, up to itself, that no item since
 * has beaten. The best from any place on is then the first bit from there. For whole blocks, level
 * k of `spans` has the best of each 2^k in a row, and two such spans cover any run. */

enum { LONG_RANGE_BLOCKS = 8 };

HOST_DEVICE bool later_value_wins(const struct frame_pass *pass, struct value earlier,
                                  struct value later) {
  if (!pass->values.tags) {
    uint64_t before = value_ordinal(earlier), after = value_ordinal(later);
    return after == before ? pass->latest : (after > before) == pass->greatest;
  }
  if (earlier.tag == TAG_NULL || later.tag == TAG_NULL)
    return earlier.tag == TAG_NULL;
  int order = value_compare(later, earlier);
  return order ? (order > 0) == pass->greatest : pass->latest;
}

HOST_DEVICE uint32_t better_item(const struct frame_pass *pass, uint32_t earlier, uint32_t later) {
  return earlier == ROW_NONE || later_value_wins(pass, vector_at(&pass->values, earlier),
                                                 vector_at(&pass->values, later))
             ? later
             : earlier;
}

/* Of items `first` to `last`, which are in one block. */
HOST_DEVICE uint32_t best_in_block(const struct frame_pass *pass, uint32_t first, uint32_t last) {
  uint32_t mask = pass->masks[last] >> first % FRAME_BLOCK;
  return first + (uint32_t)bit_width(mask & (0 - mask)) - 1;
}

HOST_DEVICE void mask_block(const struct frame_pass *pass, uint32_t block) {
  uint32_t first = block * FRAME_BLOCK, end = (uint32_t)block_end(block, pass->frames.count);
  uint32_t mask = 0;
  for (uint32_t item = first; item < end; item++) {
    struct value value = vector_at(&pass->values, item);
    for (int top; (top = bit_width(mask) - 1) >= 0 &&
                  later_value_wins(pass, vector_at(&pass->values, first + (uint32_t)top), value);)
      mask ^= 1U << top;
    pass->masks[item] = mask |= 1U << (item - first);
  }
  pass->spans[block] = best_in_block(pass, first, end - 1);
}

HOST_DEVICE void double_spans(const struct frame_pass *pass, uint32_t block) {
  uint32_t *spans = pass->spans + (size_t)pass->level * pass->block_count + block;
  const uint32_t *halves = spans - pass->block_count;
  *spans = better_item(pass, halves[0], halves[(size_t)1 << (pass->level - 1)]);
}

/* Of blocks `first` to end - 1. */
HOST_DEVICE uint32_t best_in_blocks(const struct frame_pass *pass, uint32_t first, uint32_t end) {
  int level = bit_width((end - first) >> 1);
  const uint32_t *spans = pass->spans + (size_t)level * pass->block_count;
  return better_item(pass, spans[first], spans[end - (1U << level)]);
}

/* The best of all the blocks that a long range touches is usually within the range, and then its
 * two ends need no search of their own. */
HOST_DEVICE uint32_t best_in_range(const struct frame_pass *pass, uint32_t first, uint32_t last) {
  uint32_t low = first / FRAME_BLOCK + 1, high = last / FRAME_BLOCK;
  if (low > high)
    return best_in_block(pass, first, last);
  if (high - low >= LONG_RANGE_BLOCKS) {
    uint32_t around = best_in_blocks(pass, low - 1, high + 1);
    if (first <= around && around <= last)
      return around;
  }
  uint32_t best = best_in_block(pass, first, low * FRAME_BLOCK - 1);
  if (low < high)
    best = better_item(pass, best, best_in_blocks(pass, low, high));
  return better_item(pass, best, best_in_block(pass, high * FRAME_BLOCK, last));
}

HOST_DEVICE void find_extreme(const struct frame_pass *pass, uint32_t item) {
  struct frame_pieces pieces = frame_pieces_of(&pass->frames, item);
  uint32_t best = ROW_NONE;
  for (int i = 0; i < FRAME_PIECES; i++)
    if (pieces.first[i] < pieces.end[i])
      best = better_item(pass, best, best_in_range(pass, pieces.first[i], pieces.end[i] - 1));
  pass->items[item] = best;
}

/* Percentiles: a wavelet matrix of the values' ranks. Each level, from the highest bit down, moves
 * the ranks that have 0 there ahead of those that have 1, and keeps their order otherwise. A range
 * of one level is then two ranges of the next. A level's cell has a bit for each 0 among a block of
 * ranks, and above those the number of 0s in the blocks before. */

HOST_DEVICE uint32_t zeros_before(const struct frame_pass *pass, int level, uint32_t place) {
  uint64_t cell = pass->cells[(size_t)level * pass->block_count + place / FRAME_BLOCK];
  return (uint32_t)(cell >> 32) + bit_count((uint32_t)cell & ((1U << place % FRAME_BLOCK) - 1));
}

HOST_DEVICE void collect_bits(const struct frame_pass *pass, uint32_t block) {
  uint32_t zeros = 0;
  for (size_t i = (size_t)block * FRAME_BLOCK; i < block_end(block, pass->frames.count); i++)
    zeros |= (~pass->ranks[i] >> pass->level & 1) << i % FRAME_BLOCK;
  struct partial_sum count = {{0, 0}, bit_count(zeros)};
  pass->cells[(size_t)pass->level * pass->block_count + block] = zeros;
  pass->sums[block] = count;
}

HOST_DEVICE void count_zeros(const struct frame_pass *pass, uint32_t block) {
  pass->cells[(size_t)pass->level * pass->block_count + block] |= pass->sums[block].counts << 32;
}

HOST_DEVICE void split_by_bit(const struct frame_pass *pass, uint32_t place) {
  uint32_t rank = pass->ranks[place], zeros = zeros_before(pass, pass->level, place);
  uint32_t as_one = zeros_before(pass, pass->level, pass->frames.count) + place - zeros;
  pass->items[rank >> pass->level & 1 ? as_one : zeros] = rank;
}

/* The value at a place, from 0, among a frame's values in ascending order. */
HOST_DEVICE double value_in_order(const struct frame_pass *pass, struct frame_pieces pieces,
                                  uint32_t place) {
  uint32_t rank = 0;
  for (int level = pass->level_count; level-- > 0;) {
    struct frame_pieces zeros = {{0, 0, 0}, {0, 0, 0}};
    uint32_t found = 0;
    for (int i = 0; i < FRAME_PIECES; i++)
      if (pieces.first[i] < pieces.end[i]) {
        zeros.first[i] = zeros_before(pass, level, pieces.first[i]);
        zeros.end[i] = zeros_before(pass, level, pieces.end[i]);
        found += zeros.end[i] - zeros.first[i];
      }
    bool one = place >= found;
    uint32_t all = zeros_before(pass, level, pass->frames.count);
    for (int i = 0; i < FRAME_PIECES; i++) {
      pieces.first[i] = one ? all + pieces.first[i] - zeros.first[i] : zeros.first[i];
      pieces.end[i] = one ? all + pieces.end[i] - zeros.end[i] : zeros.end[i];
    }
    place -= one ? found : 0;
    rank = rank * 2 + one;
  }
  return value_as_real(vector_at(&pass->values, pass->order[rank]));
}

HOST_DEVICE void find_percentile(const struct frame_pass *pass, uint32_t item) {
  struct frame_pieces pieces = frame_pieces_of(&pass->frames, item);
  uint32_t numbers = (uint32_t)pass->number_counts[item], nulls = 0 - numbers;
  for (int i = 0; i < FRAME_PIECES; i++)
    nulls += pieces.end[i] - pieces.first[i];
  struct value result = value_null();
  if (numbers) {
    struct percentile_places places = percentile_locate(pass->percent, numbers);
    double lower = value_in_order(pass, pieces, nulls + (uint32_t)places.lower);
    double upper = places.upper > places.lower
                       ? value_in_order(pass, pieces, nulls + (uint32_t)places.upper)
                       : lower;
    result = percentile_interpolate(lower, upper, places.fraction);
  }
  output_set(pass->out, item, result);
}

#endif
