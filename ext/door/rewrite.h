/* Writes the SQL that is prepared in place of a statement. */
#ifndef GPUSORT_DOOR_REWRITE_H
#define GPUSORT_DOOR_REWRITE_H

#include "ext/door/routed_table.h"

/* Gives the route its replacement, which reads a routed table in place of the whole statement or of
 * parts of it. It has the same column names, declared types and parameters. False if the statement
 * stays in SQLite, or if that has failed as status_is_final says. Unless it has proved `slow`, it
 * stays if its plan shows that the kernels have nothing to gain. */
bool rewrite_statement(struct route *route, const struct values *values, bool slow,
                       struct status *status);

/* The replacement of a route that the kernels cannot run whole, prepared; or NULL. */
sqlite3_stmt *rewrite_parts(struct route *route, const struct values *values,
                            struct status *status);

/* The same for any text: the replacement of its first statement, and then the rest. It is from
 * sqlite3_malloc. NULL where that is false. */
char *rewrite_text(struct connection *connection, const char *sql, bool slow,
                   struct status *status);

/* Appends a SELECT from the routed table that stands for the route. For a part, it also compares as
 * the route's own SELECT would. Gives the table's name. */
bool rewrite_append_select(struct route *route, sqlite3_stmt *original, sqlite3_str *text,
                           char name[ROUTED_NAME_BYTES], struct status *status);

#endif
