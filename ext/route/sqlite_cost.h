/* The least time that SQLite will take over a statement. What cannot be shown to be work counts as
 * none, so that an error leaves a statement in SQLite, where its real time is then measured. */
#ifndef GPUSORT_ROUTE_SQLITE_COST_H
#define GPUSORT_ROUTE_SQLITE_COST_H

#include "ext/route/sampler.h"

struct sqlite_cost {
  double ms;
  double matches; /* the rows that are known to pass the filters */
};

/* Why no values could make the statement worth routing, or NULL. */
const char *sqlite_cost_objection(const struct sqlite_plan *plan, const struct outline *outline,
                                  bool may_stop);

/* Whether SQLite reads all of a large table whatever the values are. */
bool sqlite_cost_has_large_scan(const struct sqlite_plan *plan, const struct outline *outline,
                                bool may_stop);

/* What a loop that SQLite may never reach will take if it does: the building of its index, or one
 * scan of its table, in a subquery or an inner loop. Otherwise 0. */
double sqlite_cost_once_reached(const struct sampler *sampler, const struct sqlite_plan *plan,
                                const struct sqlite_loop *loop, bool may_stop);

/* Whether the loop builds an index, and reading its table is at most a fifth of that. */
bool sqlite_cost_is_mostly_building(const struct sqlite_loop *loop);

/* The sampler's status says if it was cut short. */
struct sqlite_cost sqlite_cost_estimate(const struct sampler *sampler,
                                        const struct sqlite_plan *plan, bool may_stop);

#endif
