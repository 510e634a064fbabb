/* What SQLite's plan proves about its time. What cannot be shown to be work counts as none, so that
 * an error leaves a statement to start in SQLite, where its real time is then measured. */
#ifndef GPUSORT_ROUTE_SQLITE_COST_H
#define GPUSORT_ROUTE_SQLITE_COST_H

#include "ext/route/sqlite_plan.h"

struct sqlite_cost {
  double ms;              /* the least before its first row, or for all rows if those are wanted */
  double matches;         /* the rows that are known to pass the filters */
  double first_scan_rows; /* if it begins with a scan that no LIMIT cuts short; otherwise 0 */
  /* The table of its first loop, if a sample could prove more: `match_ms` for each row that passes
   * its filters. Otherwise NULL. */
  const struct table_ref *filtered;
  double match_ms;
};

/* With `for_columns`, every row is wanted, and only SQLite would hand over each value by itself. */
struct sqlite_cost sqlite_cost_estimate(const struct sqlite_plan *plan,
                                        const struct outline *outline, bool for_columns);

/* Why no values could make it slow enough to gain from the kernels, or NULL. */
const char *sqlite_cost_objection(const struct sqlite_plan *plan, const struct outline *outline);

/* Whether SQLite reads all of a large table whatever the values are. With `may_stop`, the reader
 * may want only the first rows. */
bool sqlite_cost_has_large_scan(const struct sqlite_plan *plan, const struct outline *outline,
                                bool may_stop);

#endif
