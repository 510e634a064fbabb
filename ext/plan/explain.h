/* Plans in words. */
#ifndef GPUSORT_PLAN_EXPLAIN_H
#define GPUSORT_PLAN_EXPLAIN_H

#include "ext/plan/plan.h"

/* On one line, in the order that it runs: "scan t; filter x > 5; group by k: sum(x)". NULL on
 * failure. */
const char *plan_describe(struct arena *arena, const struct plan *plan, struct status *status);

/* A line for each node, with its inputs indented below it. The subqueries that run once,
 * beforehand, follow as trees of their own. NULL on failure. */
const char *plan_explain(struct arena *arena, const struct plan *plan, struct status *status);

#endif
