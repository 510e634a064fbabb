/* Tuning values of the adjacent difference kernels. */
#ifndef GPUSORT_COMMON_POLICY_DIFFERENCE_H
#define GPUSORT_COMMON_POLICY_DIFFERENCE_H

#include "kernels/common/portable.h"

BEGIN_C

struct difference_policy {
  int threads_per_block;
};

struct difference_policy difference_policy_default(int compute_capability);

END_C

#endif
