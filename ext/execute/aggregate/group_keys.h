/* The keys of a GROUP BY, without those that are functions of the others, as x - 1 is of x. */
#ifndef GPUSORT_AGGREGATE_GROUP_KEYS_H
#define GPUSORT_AGGREGATE_GROUP_KEYS_H

#include "ext/execute/expression/key_exprs.h"

/* *in_order says whether the groups of these keys are in the order of all the node's keys. */
bool group_keys_begin(struct execution *execution, const struct node *group,
                      const struct relation *rows, struct keys *keys, bool *in_order);

#endif
