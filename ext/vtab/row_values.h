/* `(a, b) IN (SELECT ...)` on a gpusort table.
 *
 * SQLite offers each field of the row value as an equality. If the table takes one, SQLite scans it
 * for each row of the subquery, and compares under the column's affinity and collation alone. That
 * is another comparison if the subquery brings its own. But xBestIndex cannot tell such a field
 * from a join's equality, which it must take; only the finished program shows which it is.
 *
 * So a scan that finds itself in such a loop has SQLite prepare the statement again, and this time
 * the table declines those equalities. If it is too late for that, the scan fails on a value that
 * could compare differently. */
#ifndef GPUSORT_VTAB_ROW_VALUES_H
#define GPUSORT_VTAB_ROW_VALUES_H

#include "ext/vtab/pushdown.h"

/* What one loop knows of its tests. Zeroed, it has not looked yet. */
struct row_fields {
  bool known, may_collate;
  uint32_t tests; /* a bit for each that is, or may be, such a field */
};

/* For xBestIndex, before the constraints. */
void row_values_begin_plan(struct vtab *vtab, struct pushdown *pushdown);

/* For xBestIndex: notes the constraint, and returns whether it may be taken. */
bool row_values_allow(struct vtab *vtab, const struct sqlite3_index_constraint *constraint);

/* For each xFilter, whose `arguments` start with the tests'. Fails with SQLITE_SCHEMA to have the
 * statement prepared again. */
bool row_values_check(struct vtab *vtab, const char *plan_text, const struct pushdown *pushdown,
                      sqlite3_value **arguments, struct row_fields *fields, struct status *status);

#endif
