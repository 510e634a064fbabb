/* The first look at a statement, which every statement gets. It takes some tens of nanoseconds,
 * and errs towards a closer look. */
#ifndef GPUSORT_ROUTE_SKIM_H
#define GPUSORT_ROUTE_SKIM_H

#include "kernels/common/portable.h"

/* The start of the name of every table that a replacement reads. */
#define ROUTED_TABLE "gpu_rows"

/* Why the statement stays in SQLite, or NULL if it deserves a closer look. `route` is the setting.
 */
const char *skim_statement(const char *sql, int route);

#endif
