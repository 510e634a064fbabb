/* The time and the memory that gpusort will need for a query, with the cache as it is now. */
#ifndef GPUSORT_ROUTE_KERNEL_COST_H
#define GPUSORT_ROUTE_KERNEL_COST_H

#include "ext/route/outline.h"
#include "ext/vtab/read_set.h"

/* What a run takes however little it does. */
#define KERNEL_FLOOR_MS 0.1

struct kernel_cost {
  double load_ms, run_ms;
  /* Its only loads are of columns that the output alone reads. A run that gives few rows fetches
   * those instead, so they may stay uncached for good. */
  bool may_only_fetch;
};

/* The query has its snapshots, and at least `matches` rows pass its filters.
 *
 * Fails with STATUS_LIMIT if it will not fit in memory. That estimate is meant to be low: a query
 * that is let through and proves too large fails on the way, and SQLite then runs it too. */
bool kernel_cost_estimate(struct read_set *reads, const struct query *query,
                          const struct outline *outline, double matches, struct kernel_cost *cost);

#endif
