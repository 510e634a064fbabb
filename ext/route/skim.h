/* The first look at a statement, by its words alone. */
#ifndef GPUSORT_ROUTE_SKIM_H
#define GPUSORT_ROUTE_SKIM_H

#include "kernels/common/portable.h"

/* The start of the name of every table that a replacement reads. */
#define ROUTED_TABLE "gpu_rows"

/* The length of the first statement in the text, without its semicolon. */
size_t statement_length(const char *sql);

/* Or a write that starts with WITH. Every statement is asked this, in some nanoseconds. */
bool skim_is_select(const char *sql);

/* Why the statement stays in SQLite, or NULL if it deserves a closer look. `route` is the setting.
 */
const char *skim_statement(const char *sql, int route);

#endif
