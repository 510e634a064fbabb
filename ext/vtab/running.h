/* Which of the application's statements a cursor is working for. SQLite does not say. */
#ifndef GPUSORT_VTAB_RUNNING_H
#define GPUSORT_VTAB_RUNNING_H

#include "ext/vtab/vtab.h"

/* The running statement after this one, or with NULL the first. Our pins do not count, nor do open
 * blobs, which have no text. */
sqlite3_stmt *running_next(const struct connection *connection, sqlite3_stmt *statement);

/* The one statement that is running, apart from our own; NULL if there are several. */
sqlite3_stmt *running_statement(const struct connection *connection);

/* The one running statement that may be scanning the table, passing over half-read ones if that
 * leaves one; or else NULL. A statement does all its writing before its first row. */
sqlite3_stmt *running_scanner(const struct vtab *vtab);

/* The same, but NULL if it calls functions, which could be stepping a half-read statement. In newer
 * versions of SQLite, that one then still seems to be on its last row. */
sqlite3_stmt *running_sure_scanner(const struct vtab *vtab);

/* After this one, or with NULL the first: `only`, which one of those gave, or else each
 * statement that it might be. */
sqlite3_stmt *running_next_scanner(const struct vtab *vtab, sqlite3_stmt *only,
                                   sqlite3_stmt *statement);

/* Whether an error from a virtual table is sure to undo what the statement has written. */
bool running_is_undone_by_failure(const struct connection *connection,
                                  const sqlite3_stmt *statement);

/* Whether the text of any running statement could be reading a column of that name. */
bool running_sql_may_read(const struct connection *connection, const char *column);

#endif
