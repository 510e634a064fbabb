/* Which of the application's statements a cursor is working for. SQLite does not say. */
#ifndef GPUSORT_VTAB_RUNNING_H
#define GPUSORT_VTAB_RUNNING_H

#include "ext/vtab/vtab.h"

/* The running statement after this one, or with NULL the first. Our pins do not count, nor do open
 * blobs, which have no text. */
sqlite3_stmt *running_next(const struct connection *connection, sqlite3_stmt *statement);

/* The one statement that is running, apart from our own; NULL if there are several. */
sqlite3_stmt *running_statement(const struct connection *connection);

/* Whether a running statement's program has a cursor on the table, or cannot be read. */
bool running_may_scan(sqlite3_stmt *statement, const struct vtab *vtab);

/* The one running statement that may be scanning the table, passing over half-read ones if that
 * leaves one; or else NULL. A statement does all its writing before its first row. */
sqlite3_stmt *running_scanner(const struct vtab *vtab);

/* Whether the text of any running statement could be reading a column of that name. */
bool running_sql_mentions(const struct connection *connection, const char *column);

#endif
