/* Checks gpusort_query against the rows that stock SQLite steps through. */
#ifndef GPUSORT_TESTS_COLUMNS_H
#define GPUSORT_TESTS_COLUMNS_H

#include "include/gpusort.h"
#include "tests/support/sql.h"

/* Reads a result's one batch, and releases the stream. The caller releases both. */
void columns_read(struct ArrowArrayStream *stream, struct ArrowSchema *schema,
                  struct ArrowArray *batch);

/* How the stream differs from the statement's rows, in values, order or types; or NULL if it does
 * not. Releases the stream. */
const char *columns_difference(struct ArrowArrayStream *stream, sqlite3_stmt *stock);

/* Words that the error must have if the statement's rows cannot be columns, or if it fails. NULL if
 * they can. */
const char *columns_expected_error(sqlite3_stmt *stock);

#endif
