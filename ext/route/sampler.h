/* How many rows of a table pass its SELECT's WHERE with the values that are bound, from a few of
 * them. No plan tells how long a range is, or how much a sort will be given. */
#ifndef GPUSORT_ROUTE_SAMPLER_H
#define GPUSORT_ROUTE_SAMPLER_H

#include "ext/route/outline.h"
#include "ext/source/bound_values.h"

/* The statement has been bound, so nothing in it has effects. 0 if the rows are few or cannot be
 * told, or on failure. Terms that read other tables are taken to pass. */
double sampler_matches(sqlite3 *db, const struct outline *outline, const struct table_ref *ref,
                       const struct values *values, struct status *status);

#endif
