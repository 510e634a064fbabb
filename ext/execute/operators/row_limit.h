/* What LIMIT and OFFSET ask for. */
#ifndef GPUSORT_OPERATORS_ROW_LIMIT_H
#define GPUSORT_OPERATORS_ROW_LIMIT_H

#include "ext/execute/relation/execution.h"

/* Of `count` rows, the node keeps first to first + wanted - 1: all, if it has no limit. */
bool row_limit_read(struct execution *execution, const struct node *node, uint32_t count,
                    uint32_t *first, uint32_t *wanted);

#endif
