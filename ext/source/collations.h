/* Finds out whether the application has redefined BINARY, NOCASE or RTRIM, as many do to fold the
 * case of letters beyond ASCII.
 *
 * SQLite does not say. The launcher and gpusort.connect see the application do it. For any other
 * way, this has SQLite compare texts that tell the built-in collations from those that people
 * write. */
#ifndef GPUSORT_SOURCE_COLLATIONS_H
#define GPUSORT_SOURCE_COLLATIONS_H

#include "ext/source/sqlite.h"

/* Adds to a set that has the bit 1 << collation for each. */
bool collations_find_redefined(sqlite3 *db, unsigned *redefined, struct status *status);

#endif
