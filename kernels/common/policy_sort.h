/* Tuning values of the sort kernels. */
#ifndef GPUSORT_COMMON_POLICY_SORT_H
#define GPUSORT_COMMON_POLICY_SORT_H

#include "kernels/common/portable.h"

BEGIN_C

enum sort_algorithm { SORT_AUTO, SORT_SLAB, SORT_RADIX };

struct sort_policy {
  int algorithm;     /* an enum sort_algorithm */
  int gpu_min_rows;  /* the engine keeps smaller inputs on the CPU */
  int slab_max_rows; /* SORT_AUTO gives larger inputs to the radix sort */
  /* The slab sort's. */
  int partition; /* up to PARTITION_MAX_COUNT rows, buckets take the place of the merges */
  int threads_per_block;
  int streams;
  int fused_ends; /* the first kernel pads and the last transposes, which saves two launches */
  int early_trigger;
};

struct sort_policy sort_policy_default(int compute_capability);

END_C

#endif
