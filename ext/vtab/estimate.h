/* The cost and the number of rows that xBestIndex reports, by which SQLite orders a join.
 *
 * They are on the scale of SQLite's own figures for a table with no statistics, so that it orders
 * gpusort tables as it would plain ones. */
#ifndef GPUSORT_VTAB_ESTIMATE_H
#define GPUSORT_VTAB_ESTIMATE_H

#include "ext/source/sqlite.h"

struct vtab;
struct pushdown;

/* A table's latest calls of xBestIndex that may all be for one loop. Zeroed, there were none. */
struct estimate_series {
  uintptr_t statement; /* being prepared */
  int64_t last_run;
  uint64_t columns_used;
  uint64_t form; /* a hash of the last call's constraints */
  double highest_cost, least_allowed;
};

void estimate_scan(struct vtab *vtab, const struct pushdown *pushdown, sqlite3_index_info *info);

#endif
