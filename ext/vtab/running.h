/* Which of the application's statements a cursor is working for. SQLite does not say. */
#ifndef GPUSORT_VTAB_RUNNING_H
#define GPUSORT_VTAB_RUNNING_H

#include "ext/vtab/connection.h"

/* The running statement after this one, or with NULL the first. Our pins do not count. */
sqlite3_stmt *running_next(const struct connection *connection, sqlite3_stmt *statement);

/* The one statement that is running, apart from our own; NULL if there are several. */
sqlite3_stmt *running_statement(const struct connection *connection);

/* The same, but passing over half-read statements if that leaves one. A statement does all its
 * writing before its first row, so one that is half read does none. */
sqlite3_stmt *running_writer(const struct connection *connection);

/* Whether the text of any running statement could be reading a column of that name. */
bool running_sql_mentions(const struct connection *connection, const char *column);

#endif
