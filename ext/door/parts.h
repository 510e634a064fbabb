/* Routes the parts of a statement that gpusort cannot run as a whole: a nested SELECT in FROM, a
 * table of WITH, or an arm of the outermost compound. They are found by their tokens, since the
 * rest may not parse.
 *
 * A part must read all of a large table whatever is around it, and give its rows in SQLite's order.
 * A run of it may be left to SQLite, which then runs it alone, so that too must give the same rows.
 * What is left must have no join, whose order could change with the part's. */
#ifndef GPUSORT_DOOR_PARTS_H
#define GPUSORT_DOOR_PARTS_H

#include "ext/route/route.h"

/* Appends the statement with its parts replaced. False if it has none, or on failure. */
bool parts_replace(struct route *route, sqlite3_str *text, struct status *status);

#endif
