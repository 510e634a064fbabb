/* One run of a route in the kernels.
 *
 * Every value is computed before the first is handed over. So nothing can fail after the first row,
 * and whatever fails before it leaves the whole run to SQLite. */
#ifndef GPUSORT_ROUTE_RUN_H
#define GPUSORT_ROUTE_RUN_H

#include "ext/execute/result.h"
#include "ext/route/route.h"
#include "ext/vtab/read_set.h"

struct run {
  struct route *route;
  struct prepared *prepared;
  struct read_set reads;
  struct arena arena;
  struct column *parameters;
  struct query query;
  struct result *result;
};

/* From inside a running statement. NULL if the run stays in SQLite, or has failed as
 * status_is_final says. With `only_weigh` it stops short of running, and has no result. */
struct run *run_open(struct route *route, const struct values *values, bool only_weigh,
                     struct status *status);

/* Records the run in gpu_stats. */
void run_close(struct run *run, int64_t rows_out); /* NULL is allowed */

#endif
