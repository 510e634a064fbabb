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
 * the columns that `usage` marks, and so must see that.
 *
 * Fails if an INSERT's SELECT might see the rows that it has added. Also fails if one may start
 * again for each row and SQLite's plan could matter. Otherwise the table is read for each row. That
 * is slow, so it is done only in RETURNING, and where failing would leave rows changed: inside a
 * transaction, SQLite does not undo a statement for a virtual table's error.
 */
bool self_update_check(struct read_set *set, int table, const uint8_t *usage,
                       sqlite3_stmt *statement);

#endif
