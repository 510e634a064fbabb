/* The host's SQLite, reached through the table of routines that it hands to an extension. */
#ifndef GPUSORT_SOURCE_SQLITE_H
#define GPUSORT_SOURCE_SQLITE_H

#include <sqlite3ext.h>

#include "ext/plan/datum.h"
#include "kernels/common/status.h"

SQLITE_EXTENSION_INIT3

/* Records the connection's error, after a call returned `code`, and returns false. */
bool sqlite_fail(struct status *status, sqlite3 *db, int code);

/* Prepares SQL formatted by sqlite3_mprintf's rules. NULL on failure. */
sqlite3_stmt *sqlite_prepare(sqlite3 *db, struct status *status, const char *format, ...);

/* The datum borrows its string from the value. False if out of memory. */
bool sqlite_read_value(sqlite3_value *value, enum encoding encoding, struct datum *datum);

/* Returns a datum, which is not TAG_ERROR, to SQL. Its string is copied. */
void sqlite_result(sqlite3_context *context, const struct datum *datum, enum encoding encoding);

#endif
