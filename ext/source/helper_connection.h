/* Empty databases of gpusort's own, on which other threads can call SQLite's built-in functions. */
#ifndef GPUSORT_SOURCE_HELPER_CONNECTION_H
#define GPUSORT_SOURCE_HELPER_CONNECTION_H

#include "ext/source/sqlite.h"

/* Prepares the SELECT, which reads no table, on up to `wanted` new connections that compute as `db`
 * does. Returns how many there are: none if this SQLite cannot be used from several threads, or if
 * an automatic extension gives new connections a function of its own that the SELECT may call. */
int helpers_prepare(sqlite3 *db, const char *select, int wanted, sqlite3_stmt **statements);

/* Finalizes one of those, and closes its connection. */
void helper_close(sqlite3_stmt *statement);

#endif
