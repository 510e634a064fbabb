/* Rewrites a bound plan into one that gives the same rows sooner.
 *
 * Each pass is one file, and takes the plan to another. None looks at the data. */
#ifndef GPUSORT_OPTIMIZE_OPTIMIZE_H
#define GPUSORT_OPTIMIZE_OPTIMIZE_H

#include "ext/plan/planner.h"

/* Runs every pass, in the arena that holds the plan. */
bool optimize_plan(struct arena *arena, struct plan *plan, struct status *status);

/* The passes. They fail through the planner's workspace. */
typedef void optimizer_pass(struct plan *plan);
optimizer_pass prune_columns, factor_conditions, pull_up_conditions, semi_joins, push_filters,
    push_semi_joins, decorrelate, limit_sorts;

/* Runs some of them, in order. */
bool optimize_with(struct arena *arena, struct plan *plan, optimizer_pass *const *passes, int count,
                   struct status *status);

#endif
