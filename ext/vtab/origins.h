/* Follows values through a statement's program, from the columns that they are read from to the
 * comparisons that they end in. The program has the statement's views and triggers in it. */
#ifndef GPUSORT_VTAB_ORIGINS_H
#define GPUSORT_VTAB_ORIGINS_H

#include "ext/vtab/pushdown.h"

/* Adds to *columns, as bits of colUsed, the table's results with no affinity that the statement
 * compares, unconverted, with something of TEXT affinity. */
bool origins_find_compared_with_text(const struct vtab *vtab, const char *sql, uint64_t *columns,
                                     struct status *status);

#endif
