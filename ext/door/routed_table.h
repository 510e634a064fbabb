/* The table-valued functions that replacements read.
 *
 * There is one for each shape of result: its declared types and collations. Its first argument is a
 * ticket, which holds the SELECT, and the others are that SELECT's parameters. So a replacement
 * needs nothing to be kept for it. Each run is a relay, which gives the kernels' rows or
 * passes SQLite's own through. */
#ifndef GPUSORT_DOOR_ROUTED_TABLE_H
#define GPUSORT_DOOR_ROUTED_TABLE_H

#include "ext/route/route.h"

enum { ROUTED_NAME_BYTES = 32 };

/* Its columns are c1, c2 and so on, declared as in `columns`. Registers it unless that has been
 * done. */
bool routed_table_create(struct connection *connection, const char *columns, int count,
                         char name[ROUTED_NAME_BYTES], struct status *status);

/* Fails unless the authorizer lets all its columns be read. */
bool routed_table_check_access(sqlite3 *db, const char *name, int count, struct status *status);

/* Appends the ticket, as a literal. It is good for as long as the SELECT has this signature. */
void routed_table_append_ticket(sqlite3_str *text, const struct route *route, uint64_t signature);

/* SQLite answers SQLITE_SCHEMA by starting the statement again, even if rows have gone out, and a
 * part may first be read after some have. So a statement with parts runs a guard for each before
 * its first row. That is a condition which is false, and which fails if the part's ticket has
 * expired. A part's comparisons depend on more than its signature, so it expires with any change of
 * schema. It also does once the authorizer has ignored anything, or rules otherwise inside one of
 * the `enclosing` tables of WITH. Those are literals with a comma before each, or NULL. */
int64_t routed_table_schema_stamp(const struct connection *connection);
void routed_table_append_guard(sqlite3_str *text, const char *name, const struct route *part,
                               uint64_t signature, int64_t stamp, const char *enclosing);

#endif
