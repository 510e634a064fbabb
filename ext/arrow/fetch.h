/* Runs one SELECT of the application's, and collects all of its rows as columns.
 *
 * The router decides whether the kernels run it. If so, the columns are gathered from their result.
 * If not, SQLite steps through it; but where those rows only come from a gpusort table, they too
 * are gathered from the kernels' result. */
#ifndef GPUSORT_ARROW_FETCH_H
#define GPUSORT_ARROW_FETCH_H

#include "ext/arrow/arrow_result.h"
#include "ext/source/bound_values.h"
#include "ext/vtab/connection.h"

/* From inside a call of a SQL function, to which it reports any failure. The statement only reads,
 * and is left reset. `known` has the values that are bound to it, or is NULL if they are not at
 * hand. NULL on failure. */
struct gpusort_result *fetch_columns(struct connection *connection, sqlite3_stmt *statement,
                                     const struct values *known, sqlite3_context *context);

/* Makes the function fail with SQLite's error, after a call of SQLite's has returned `code`. */
void fetch_pass_on_error(sqlite3_context *context, int code);

#endif
