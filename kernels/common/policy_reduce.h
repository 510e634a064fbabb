/* Tuning values of the sum kernels. */
#ifndef GPUSORT_COMMON_POLICY_REDUCE_H
#define GPUSORT_COMMON_POLICY_REDUCE_H

#include "kernels/common/portable.h"

BEGIN_C

struct reduce_policy {
  int threads_per_block;
};

struct reduce_policy reduce_policy_default(int compute_capability);

END_C

#endif
