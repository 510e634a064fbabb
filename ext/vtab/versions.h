/* Chooses the state of each database that a read set's cached tables are read at.
 *
 * That is the connection's own snapshot, if its place in the write-ahead log is known or there is
 * no log. If not, a statement that reads only through gpusort may be given the newest commit: any
 * that was made by the time of its first step is a right answer. Otherwise SQL must do the reading.
 */
#ifndef GPUSORT_VTAB_VERSIONS_H
#define GPUSORT_VTAB_VERSIONS_H

#include "ext/vtab/read_set.h"

/* Sets `last` in the pinned tables. `by_rowid` says that the caller would rather fetch one row
 * through SQL than load any. */
bool versions_choose(struct read_set *set, bool by_rowid);

#endif
