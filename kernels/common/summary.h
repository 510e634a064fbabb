/* Bounds on the values of a vector. They size sort keys and sum accumulators, and stay true for any
 * subset of the rows, so a cached column is summarized once. */
#ifndef GPUSORT_COMMON_SUMMARY_H
#define GPUSORT_COMMON_SUMMARY_H

#include "kernels/common/value.h"

struct summary {
  uint64_t low[TAG_COUNT], high[TAG_COUNT]; /* ordinals, for each tag in `tags` */
  /* Every finite REAL is a multiple of 2^lowest_bit and below 2^highest_bit in magnitude. With no
   * such value other than zero, lowest_bit is above highest_bit. */
  int lowest_bit, highest_bit;
  unsigned tags; /* the HAS_ bits of the tags that may occur */
};

HOST_DEVICE struct summary summary_empty(void) {
  struct summary summary;
  for (int tag = 0; tag < TAG_COUNT; tag++) {
    summary.low[tag] = UINT64_MAX;
    summary.high[tag] = 0;
  }
  summary.lowest_bit = 1024;
  summary.highest_bit = -1074;
  summary.tags = 0;
  return summary;
}

HOST_DEVICE void summary_add_exponents(struct summary *summary, uint64_t real_bits) {
  int exponent = (int)(real_bits >> 52) & 0x7ff;
  uint64_t mantissa = (real_bits & (((uint64_t)1 << 52) - 1)) | (uint64_t)(exponent != 0) << 52;
  if (exponent == 0x7ff || mantissa == 0)
    return;
  int unit = MAXIMUM(exponent, 1) - 1075;
  int lowest = unit + bit_width(mantissa & (0 - mantissa)) - 1;
  summary->lowest_bit = MINIMUM(summary->lowest_bit, lowest);
  summary->highest_bit = MAXIMUM(summary->highest_bit, unit + 53);
}

HOST_DEVICE void summary_add(struct summary *summary, struct value value) {
  uint64_t ordinal = value_ordinal(value);
  summary->tags |= 1U << value.tag;
  summary->low[value.tag] = MINIMUM(summary->low[value.tag], ordinal);
  summary->high[value.tag] = MAXIMUM(summary->high[value.tag], ordinal);
  if (value.tag == TAG_REAL)
    summary_add_exponents(summary, value.bits);
}

HOST_DEVICE void summary_merge(struct summary *into, const struct summary *other) {
  for (int tag = 0; tag < TAG_COUNT; tag++) {
    into->low[tag] = MINIMUM(into->low[tag], other->low[tag]);
    into->high[tag] = MAXIMUM(into->high[tag], other->high[tag]);
  }
  into->lowest_bit = MINIMUM(into->lowest_bit, other->lowest_bit);
  into->highest_bit = MAXIMUM(into->highest_bit, other->highest_bit);
  into->tags |= other->tags;
}

#endif
