/* group_concat, of groups or of window frames. The backend orders the rows, and the host's threads
 * join their text, since that is where it has to end up. */
#ifndef GPUSORT_AGGREGATE_CONCAT_H
#define GPUSORT_AGGREGATE_CONCAT_H

#include "ext/execute/expression/key_exprs.h"
#include "kernels/common/frames.h"

/* The keys are those of the groups. */
bool concat_of_groups(struct execution *execution, const struct function *function,
                      const struct keys *keys, struct array *result);

bool concat_of_frames(struct execution *execution, const struct function *function,
                      const struct relation *rows, const struct frames *frames,
                      struct array *result);

#endif
