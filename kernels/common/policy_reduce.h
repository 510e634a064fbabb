/* Tuning values of the sum kernels. */
#ifndef GPUSORT_COMMON_POLICY_REDUCE_H
#define GPUSORT_COMMON_POLICY_REDUCE_H

#include "kernels/common/portable.h"

BEGIN_C

struct reduce_policy {
  int threads_per_block;
  int items_per_thread;
  int items_per_vector_load;
  int early_trigger;
  int gpu_min_rows; /* for plans that only scan and reduce */
};

struct reduce_policy reduce_policy_default(int compute_capability);

END_C

#endif
