/* SQLite copies a term of WHERE into the SELECTs of FROM that it reads, and moves one of HAVING
 * into WHERE, so that it is tested sooner. That can change the answer in two ways.
 *
 * Inside, the term may mean something else: it compares under an arm's affinity, or reads a value
 * that has not been converted yet. Then it must not drop a row that it keeps outside.
 *
 * And it may tell apart rows that a DISTINCT, a compound, a GROUP BY or a PARTITION BY takes as
 * equal. It becomes one of that node's watches.
 *
 * This follows each condition as far as SQLite might move it. The checks that it leaves run on the
 * data, and so refuse only a query that has such rows. */
#ifndef GPUSORT_BIND_MOVED_CONDITIONS_H
#define GPUSORT_BIND_MOVED_CONDITIONS_H

#include "ext/bind/scope.h"

/* The first version that moves a term with a subquery in it, if that is not correlated. */
enum { MOVES_SUBQUERIES = 3046000 };

/* An EXPR_VARIANTS that changes below the assertion, to which the check will be added. */
const struct expr *make_variants(struct planner *planner, const struct node *assertion,
                                 const struct expr *outside, const struct expr *inside);

/* The last step of binding. It indexes the plan, and leaves no EXPR_VARIANTS in it. */
void check_moved_conditions(struct binder *binder);

#endif
