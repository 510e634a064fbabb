/* An UPDATE that sets a column which it also reads through a gpusort table.
 *
 * SQLite runs a subquery of SET when a row first needs it, and a correlated one again for each row.
 * Whether that sees the rows which have been updated by then depends on SQLite's plan. */
#ifndef GPUSORT_VTAB_SELF_UPDATE_H
#define GPUSORT_VTAB_SELF_UPDATE_H

#include "ext/vtab/read_set.h"

/* Finds whether the statement is an UPDATE of one of the table's columns that `usage` marks. Fails
 * if it, an upsert or a trigger sets such a column, and may read the gpusort table for each row. */
bool self_update_check(struct read_set *set, int table, const uint8_t *usage,
                       sqlite3_stmt *statement, bool *updates);

#endif
