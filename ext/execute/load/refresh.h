/* Brings a stale column up to date, on the host and on the GPU. */
#ifndef GPUSORT_LOAD_REFRESH_H
#define GPUSORT_LOAD_REFRESH_H

#include "ext/execute/relation/execution.h"

/* A column that a snapshot has inherited, held. Zeroed, it is none. */
struct stale_column {
  struct cached_column *cached;
  struct spans *spans;
};

/* False if there is none. */
bool stale_find(const struct execution *execution, int table, const char *name, bool derived,
                struct stale_column *stale);
void stale_release(struct stale_column *stale);

/* The numbers of the rows that it lacks, in the execution's host job. NULL on failure. */
const uint32_t *stale_list_gaps(struct execution *execution, const struct stale_column *stale);

/* Given the values of those rows, releases it, and lists and holds what it becomes. *refreshed is
 * NULL, with no failure, if the column had better be made anew. */
bool stale_refresh(struct execution *execution, int table, struct stale_column *stale,
                   const struct column *patch, struct cached_column **refreshed);

#endif
