/* median and percentile, of groups or of window frames. */
#ifndef GPUSORT_AGGREGATE_PERCENTILE_H
#define GPUSORT_AGGREGATE_PERCENTILE_H

#include "ext/execute/expression/key_exprs.h"
#include "kernels/common/frames.h"

/* The keys are those of the groups. */
bool percentile_of_groups(struct execution *execution, const struct function *function,
                          const struct keys *keys, struct array *result);

bool percentile_of_frames(struct execution *execution, const struct function *function,
                          const struct relation *rows, const struct frames *frames,
                          struct array *result);

#endif
