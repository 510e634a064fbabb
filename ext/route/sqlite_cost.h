/* The least time that SQLite will take over a statement. What cannot be shown to be work counts as
 * none, so that an error leaves a statement in SQLite, where its real time is then measured. */
#ifndef GPUSORT_ROUTE_STOCK_COST_H
#define GPUSORT_ROUTE_STOCK_COST_H

#include "ext/route/sampler.h"

struct stock_cost {
  double ms;
  double matches; /* the rows that are known to pass the filters */
};

/* Why no values could make the statement worth routing, or NULL. */
const char *stock_cost_objection(const struct stock_plan *plan, const struct outline *outline,
                                 bool may_stop);

/* Whether SQLite reads all of a large table whatever the values are. */
bool stock_cost_has_large_scan(const struct stock_plan *plan, const struct outline *outline,
                               bool may_stop);

/* What a loop that SQLite may never reach will take if it does: the building of its index, or one
 * scan of its table, in a subquery or an inner loop. Otherwise 0. */
double stock_cost_once_reached(const struct prober *prober, const struct stock_plan *plan,
                               const struct stock_loop *loop, bool may_stop);

/* Whether the loop builds an index, and reading its table is at most a fifth of that. */
bool stock_cost_is_mostly_building(const struct stock_loop *loop);

/* The prober's status says if it was cut short. */
struct stock_cost stock_cost_estimate(const struct prober *prober, const struct stock_plan *plan,
                                      bool may_stop);

#endif
