/* A statement that changes a table which it also reads through a gpusort table.
 *
 * SQLite runs a subquery of SET or RETURNING when a row first needs it, and a correlated one again
 * for each row. Whether that sees the rows which have been changed by then depends on SQLite's
 * plan. The statement's bytecode shows where it scans, and has the views and triggers that it uses.
 */
#ifndef GPUSORT_VTAB_SELF_UPDATE_H
#define GPUSORT_VTAB_SELF_UPDATE_H

#include "ext/vtab/read_set.h"

/* Notes in the table's hold whether a scan may start after the statement has changed its rows, or
 * the columns that `usage` marks, and so must see that. Fails if one may start again for each row,
 * other than in RETURNING. */
bool self_update_check(struct read_set *set, int table, const uint8_t *usage,
                       sqlite3_stmt *statement);

#endif
