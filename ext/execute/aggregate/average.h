/* A group's avg(x), as its sum(x) over its count, where the query asks for those too. An exact sum
 * is rounded once, so the quotient has the bits that avg would. */
#ifndef GPUSORT_AGGREGATE_AVERAGE_H
#define GPUSORT_AGGREGATE_AVERAGE_H

#include "ext/execute/relation/relation.h"

/* `groups` has the results of the node's sums and counts, over `rows`. Sets *done, and the result,
 * if the function is such an avg. */
bool average_from_sum(struct execution *execution, const struct node *node,
                      const struct function *function, const struct relation *rows,
                      const struct relation *groups, struct array *result, bool *done);

#endif
