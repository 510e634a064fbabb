/* What 'now' means to a scan.
 *
 * SQLite reads the clock once for each step of a statement, and does not tell a virtual table what
 * it read. So the scans of one step share a reading, and a statement that would see that and
 * SQLite's too is refused. */
#ifndef GPUSORT_VTAB_CLOCK_H
#define GPUSORT_VTAB_CLOCK_H

#include "ext/vtab/read_set.h"

/* The Julian day in milliseconds. It stays the same until clock_release. */
int64_t clock_read(struct read_set *set);
void clock_release(struct read_set *set);

/* Fails if the query asks for the time, and so does the statement around it. */
bool clock_check(struct read_set *set, const struct query *query);

/* Whether a statement calls a date function, even through a view. Any may meet 'now' in the data.
 */
bool clock_may_be_read_by(sqlite3 *db, const char *sql);

#endif
