/* A result with no affinity, such as `a + b`, that the outer query compares with a TEXT column.
 *
 * SQLite would turn a view's number into text for that. But it gives every column of a virtual
 * table an affinity, and so leaves the number as it is. The scan fails if there is such a number.
 */
#ifndef GPUSORT_VTAB_NO_AFFINITY_H
#define GPUSORT_VTAB_NO_AFFINITY_H

#include "ext/vtab/pushdown.h"
#include "ext/vtab/read_set.h"

/* For xOpen. Given `n = x AND n = text`, where x is a constant or a column with no type,
 * SQLite may test `x = text` and never start a scan. */
bool no_affinity_check_equated(struct vtab *vtab, const struct cursor *cursor,
                               struct status *status);

/* For xClose. */
void no_affinity_close(struct vtab *vtab, const struct cursor *cursor);

/* For a scan's first start, while the query's snapshots are new. */
bool no_affinity_check(struct read_set *set, const struct query *query,
                       const struct pushdown *pushdown);

#endif
