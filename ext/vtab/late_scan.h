/* Whether a statement can write a row before it first scans a gpusort table. A scan is the first
 * moment at which gpusort can read the table, or refuse. */
#ifndef GPUSORT_VTAB_LATE_SCAN_H
#define GPUSORT_VTAB_LATE_SCAN_H

#include "ext/source/bytecode.h"
#include "ext/vtab/base_table.h"

/* Each reads the whole of the code, from its start. */

bool late_scan_may_follow_any_write(struct bytecode *code, const sqlite3_vtab *scanned);

/* Whether the scan is in the SELECT of an INSERT into the base table, here or in a trigger, and may
 * follow one of that INSERT's rows. If `first_serves_all`, a scan that follows another does not
 * count. */
bool late_scan_may_see_inserted_rows(struct bytecode *code, const sqlite3_vtab *scanned,
                                     const struct base_table *base, bool first_serves_all);

#endif
