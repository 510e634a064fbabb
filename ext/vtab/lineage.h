/* Follows values through a statement's program, from the columns that they are read from to the
 * comparisons that they end in. The program has the statement's views and triggers in it. */
#ifndef GPUSORT_VTAB_LINEAGE_H
#define GPUSORT_VTAB_LINEAGE_H

#include "ext/vtab/pushdown.h"

/* Adds the results that the statement compares. */
bool lineage_find_compared(const struct vtab *vtab, const char *sql,
                           struct compared_results *results, struct status *status);

#endif
