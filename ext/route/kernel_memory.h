/* Whether a query will fit in memory, found before any of it is loaded.
 *
 * The estimate is meant to be low. A query that is let through and proves too large fails on the
 * way, and SQLite then runs it too. */
#ifndef GPUSORT_ROUTE_KERNEL_MEMORY_H
#define GPUSORT_ROUTE_KERNEL_MEMORY_H

#include "ext/route/sqlite_cost.h"
#include "ext/vtab/read_set.h"

/* The query has its snapshots. Fails with STATUS_LIMIT if it will not fit. */
bool kernel_memory_suffices(struct read_set *reads, const struct query *query,
                            const struct outline *outline, const struct sqlite_cost *sqlite);

#endif
