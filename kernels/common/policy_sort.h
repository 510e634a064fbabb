/* Tuning values of the sort kernels. */
#ifndef GPUSORT_COMMON_POLICY_SORT_H
#define GPUSORT_COMMON_POLICY_SORT_H

#include "kernels/common/portable.h"

BEGIN_C

struct sort_policy {
  int threads_per_block;
};

struct sort_policy sort_policy_default(int compute_capability);

END_C

#endif
