/* Loading ahead of a query. */
#ifndef GPUSORT_EXECUTE_PRELOAD_H
#define GPUSORT_EXECUTE_PRELOAD_H

#include "ext/engine/report.h"
#include "ext/execute/relation/query.h"

/* Loads the tables' columns that the query uses. To `warm` them is also to rank their strings, and
 * to upload them if the settings allow a GPU and there is one. Adds what it has read to the report.
 */
bool preload_query(struct engine *engine, const struct query *query, bool warm,
                   struct report *report);

#endif
