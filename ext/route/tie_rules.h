/* Where ties could make gpusort's answer differ from that of SQLite's plan.
 *
 * The order in which rows arrive decides values under LIMIT, in windows, in group_concat and in
 * bare columns. A statement may run in SQLite one time and in the kernels the next, and must not
 * change its mind. So each such node needs rows that provably come in SQLite's order, or else a
 * check at run time that the data has no ties there. Where neither is possible, the statement stays
 * in SQLite. */
#ifndef GPUSORT_ROUTE_TIE_RULES_H
#define GPUSORT_ROUTE_TIE_RULES_H

#include "ext/plan/plan.h"
#include "ext/route/sqlite_plan.h"

/* Each node's checks, by its id, in the arena. A part of a larger statement must also give its rows
 * in SQLite's order, and be none the worse for a condition that SQLite would move into it. NULL on
 * failure, and STATUS_ERROR then says why the statement stays in SQLite. */
const uint8_t *tie_rules_apply(struct arena *arena, const struct plan *plan,
                               const struct sqlite_plan *sqlite, bool is_part,
                               struct status *status);

#endif
