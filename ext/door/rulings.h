/* What the authorizer made of a ticket's SELECT when the replacement was prepared.
 *
 * SQLite would have kept those rulings in the statement, but a replacement prepares the SELECT when
 * it runs. What is ignored shows in the program, so the two programs are compared. */
#ifndef GPUSORT_DOOR_RULINGS_H
#define GPUSORT_DOOR_RULINGS_H

#include "ext/source/bound_values.h"
#include "ext/vtab/connection.h"

/* For xBestIndex. `enclosing` are the names of the tables of WITH that the SELECT is inside. The
 * record is from sqlite3_malloc, and NULL on failure. */
char *rulings_record(const struct connection *connection, const char *select,
                     const struct values *enclosing, struct status *status);

/* Fails with STATUS_ERROR if they are now others. */
bool rulings_check(const struct connection *connection, const char *select, const char *record,
                   struct status *status);

/* Fails if it has other rules for the SELECT inside one of those tables than outside it. */
bool rulings_check_enclosing(sqlite3 *db, const char *select, const struct values *enclosing,
                             struct status *status);

#endif
