/* The checks of ties.h for rows that are grouped: by GROUP BY, DISTINCT or PARTITION BY. */
#ifndef GPUSORT_AGGREGATE_GROUP_TIES_H
#define GPUSORT_AGGREGATE_GROUP_TIES_H

#include "ext/execute/aggregate/aggregate.h"
#include "ext/execute/relation/ties.h"

/* Whether two rows of a group may differ in their keys. `keys` is made of the node's first keys:
 * all of a group's or a DISTINCT's, or those that partition a window. */
bool ties_may_differ(struct execution *execution, const struct node *node, const struct keys *keys,
                     bool *differ);

/* The checks of those keys, which make `group_count` groups: CHECK_VALUES, SHOWS_EITHER_ROW, and
 * the node's watches. */
bool ties_check_keys(struct execution *execution, const struct node *node, const struct keys *keys,
                     uint32_t group_count);

/* The check of a NODE_TIES. */
bool ties_check_rows(struct execution *execution, const struct node *node,
                     const struct relation *rows);

/* No group may have twins among the function's arguments. */
bool ties_check_argument(struct execution *execution, const struct function *function,
                         const struct aggregation *over);

/* A group's bare columns must come from the one row that holds its min or max, or be the same in
 * all its rows. `picked` has the row that stands for each group. */
bool ties_check_bare_columns(struct execution *execution, const struct node *group,
                             const struct aggregation *over, const uint32_t *picked);

#endif
