/* One run of a route in the kernels.
 *
 * Every value is computed before the first is handed over. So nothing can fail after the first row,
 * and whatever fails before it leaves the run to SQLite. */
#ifndef GPUSORT_ROUTE_RUN_H
#define GPUSORT_ROUTE_RUN_H

#include "ext/execute/result.h"
#include "ext/route/kernel_cost.h"
#include "ext/route/route.h"

/* Takes a run's result as whole columns, in place of an application that steps through rows. */
struct consumer {
  bool (*take)(struct consumer *consumer, struct result *result, struct control *control);
};

struct run {
  struct route *route;
  struct prepared *prepared;
  struct read_set reads;
  struct arena arena;
  struct column *parameters;
  struct query query;
  struct kernel_cost cost;
  struct result *result;
  double run_ms; /* that it has taken, apart from loading */
};

/* These three fail as a route's functions do. */

/* Whether the authorizer now hides nothing of a route that has just been bound. */
bool run_is_authorized(struct route *route, struct status *status);

/* Takes the snapshots of a route that has just been bound, and estimates the cost. */
struct run *run_open(struct route *route, const struct values *values, struct status *status);

/* Loading does not count against the budget: its time is foreseen, and its columns stay. The
 * consumer may be NULL. */
bool run_execute(struct run *run, double budget_ms, struct consumer *consumer,
                 struct status *status);

/* Records the run in gpu_stats, unless `rows_out` is negative. NULL is allowed. */
void run_close(struct run *run, int64_t rows_out);

#endif
