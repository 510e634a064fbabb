/* Checks that nothing which depends on SQLite's plan decides the answer. Each fails with
 * STATUS_ERROR if it does.
 *
 * Most are that the order of a node's input decides nothing, for the nodes of a routed statement
 * that are in query->checks_ties; ext/route/tie_rules.h says which those are. */
#ifndef GPUSORT_AGGREGATE_GROUP_TIES_H
#define GPUSORT_AGGREGATE_GROUP_TIES_H

#include "ext/execute/aggregate/aggregate.h"

enum {
  CHECK_ORDER = 1,
  CHECK_VALUES = 2 /* which of two equal values is shown, and whether a sum overflows */
};

static inline bool ties_are_checked(const struct execution *execution, const struct node *node,
                                    int check) {
  return execution->query->checks_ties && node->id < execution->query->plan->id_count &&
         execution->query->checks_ties[node->id] & check;
}

/* Whether two rows of a group may differ in their keys. `keys` is made of the node's first keys:
 * all of a group's or a DISTINCT's, or those that partition a window. */
bool ties_may_differ(struct execution *execution, const struct node *node, const struct keys *keys,
                     bool *differ);

/* The checks of those keys, which make `group_count` groups: CHECK_VALUES, SHOWS_EITHER_ROW, and
 * the node's watches. */
bool ties_check_keys(struct execution *execution, const struct node *node, const struct keys *keys,
                     uint32_t group_count);

/* The watches of an INTERSECT's or EXCEPT's join. */
bool ties_check_set_operation(struct execution *execution, const struct node *join,
                              const struct relation *inputs);

/* No group may have twins among the function's arguments. */
bool ties_check_argument(struct execution *execution, const struct function *function,
                         const struct aggregation *over);

/* Whether a check reads columns that otherwise only the output would. */
bool ties_need_outputs(const struct query *query);

/* Fails, saying what the ties would decide. */
bool ties_decide(struct execution *execution, const char *what);

/* Places first to first + wanted - 1 of a sort, provided that no row outside them ties with one
 * inside. */
bool ties_cut_page(struct execution *execution, const struct node *sort,
                   const struct relation *input, uint32_t first, uint32_t wanted,
                   struct relation *out);

/* A group's bare columns must come from the one row that holds its min or max, or be the same in
 * all its rows. `picked` has the row that stands for each group. */
bool ties_check_bare_columns(struct execution *execution, const struct node *group,
                             const struct aggregation *over, const uint32_t *picked);

#endif
