/* The arguments of one step over frames. A step reads only the members that concern it. */
#ifndef GPUSORT_COMMON_FRAME_PASS_H
#define GPUSORT_COMMON_FRAME_PASS_H

#include "kernels/common/frames.h"
#include "kernels/common/sum_pass.h"

/* The indexes cut the items into blocks of as many as a word has bits. */
enum { FRAME_BLOCK = 32 };

struct frame_pass {
  int step; /* an enum frame_step_kind */
  struct frames frames;
  struct vector values;
  struct output out;
  uint32_t *items;
  uint64_t *invalid;
  bool backwards, cumulative, greatest, latest;

  struct frame_request request;
  uint32_t *ends; /* while `items` takes the firsts */

  struct sum_pass sum;
  struct partial_sum *sums, *block_sums;
  uint32_t sum_count;

  /* A table has a row of block_count entries for each level. */
  uint32_t block_count;
  int level, level_count;
  uint32_t *masks, *spans;
  uint64_t *cells;
  const uint32_t *order, *ranks;
  const uint64_t *number_counts;
  double percent;
};

#endif
