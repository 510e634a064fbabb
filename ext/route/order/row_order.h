/* Rewrites a bound plan so that its rows come in the order of SQLite's plan, and so that it makes
 * SQLite's choice wherever that order decides a value. docs/internals/order.md has the method.
 *
 * Where the order is not known, the plan gets a check that fails a run in which it would show. */
#ifndef GPUSORT_ORDER_ROW_ORDER_H
#define GPUSORT_ORDER_ROW_ORDER_H

#include "ext/plan/plan.h"
#include "ext/route/order/loop_nest.h"

/* The plan has not been optimized, and lives in the arena. A part of a larger statement may be
 * planned otherwise there, so only a lone table's own order is trusted. STATUS_ERROR says why the
 * statement stays in SQLite. */
bool row_order_follow(struct arena *arena, struct plan *plan, const struct loop_nest *nest,
                      bool is_part, struct status *status);

#endif
