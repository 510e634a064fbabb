/* Checks that the order of a node's input decides nothing, for the nodes in query->checks_ties.
 * Each fails with STATUS_ERROR if it does. ext/route/tie_rules.h says which nodes need it. */
#ifndef GPUSORT_EXECUTE_TIES_H
#define GPUSORT_EXECUTE_TIES_H

#include "ext/execute/aggregate.h"

enum {
  CHECK_ORDER = 1,
  CHECK_KEY_TYPES = 2 /* which of 1 and 1.0 stands for a group */
};

static inline bool ties_are_checked(const struct execution *execution, const struct node *node,
                                    int check) {
  return execution->query->checks_ties && node->id < execution->query->plan->id_count &&
         execution->query->checks_ties[node->id] & check;
}

/* No group may have both an integer and the real that equals it as a key. */
bool ties_check_key_types(struct execution *execution, const struct node *node,
                          const struct keys *keys, const struct groups *groups);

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
