/* Brings a table's columns from the cache, or into it. */
#ifndef GPUSORT_LOAD_LOAD_H
#define GPUSORT_LOAD_LOAD_H

#include "ext/execute/relation/execution.h"

/* Holds these columns in execution->table_columns, reading the changed pages for those that are
 * stale, and the whole table in one pass for the rest. With none, it still counts the rows. */
bool load_columns(struct execution *execution, int table, const int *columns, int count);

/* A column that the query was not expected to read, if it is not there yet. NULL on failure. */
struct cached_column *load_on_demand(struct execution *execution, int table, int column);

#endif
