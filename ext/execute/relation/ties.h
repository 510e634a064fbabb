/* The operators check that nothing which depends on SQLite's plan decides the answer, and fail with
 * STATUS_ERROR if it does.
 *
 * Most checks are that the order of a node's input decides nothing, for the nodes of a routed
 * statement that have `checks`. */
#ifndef GPUSORT_RELATION_TIES_H
#define GPUSORT_RELATION_TIES_H

#include "ext/execute/relation/execution.h"

/* Fails, saying what the ties would decide. */
static inline bool ties_decide(struct execution *execution, const char *what) {
  return status_fail(execution->status, STATUS_ERROR,
                     "ties decide %s, and SQLite's plan may break them another way (add a unique "
                     "column to ORDER BY)",
                     what);
}

/* Fails because one of the node's watches tells apart rows that tie. */
static inline bool ties_refuse_watched(struct execution *execution, const struct node *node) {
  return status_fail(
      execution->status, STATUS_ERROR,
      "a condition tells apart rows that are equal to %s, such as 1 and 1.0, and SQLite may test "
      "it before or after that; move it into the WHERE of the SELECT that reads the table",
      node->is_set_operation        ? "a UNION, INTERSECT or EXCEPT"
      : node->kind == NODE_DISTINCT ? "a DISTINCT"
      : node->kind == NODE_GROUP    ? "a GROUP BY"
                                    : "a PARTITION BY");
}

#endif
