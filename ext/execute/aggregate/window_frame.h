/* The window functions that need more than one pass along the sorted rows. */
#ifndef GPUSORT_AGGREGATE_WINDOW_FRAME_H
#define GPUSORT_AGGREGATE_WINDOW_FRAME_H

#include "ext/execute/relation/relation.h"
#include "kernels/common/frames.h"

/* A function with FRAME_BOUNDED. The rows are in the window's order, and `edges` has their count,
 * partitions and peers. */
bool window_frame_compute(struct execution *execution, const struct node *window,
                          const struct function *function, const struct relation *rows,
                          const struct frames *edges, struct array *result);

#endif
