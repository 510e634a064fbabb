/* The two ways to read a pinned table. Columns are indexes into its present schema. */
#ifndef GPUSORT_SOURCE_READER_H
#define GPUSORT_SOURCE_READER_H

#include "ext/source/table.h"

struct reading {
  sqlite3 *db;
  struct control *control;
  const struct table *table;
  const int *columns;
  int count;
};

/* "SELECT columns FROM table", in scan order, or with `by_rowid` of the row whose rowid is ?1. NULL
 * on failure. */
sqlite3_stmt *sql_reader_prepare(const struct reading *reading, bool by_rowid,
                                 struct status *status);

/* Whether the authorizer replaced a column of that statement by NULL. */
bool sql_reader_hides(const struct reading *reading, sqlite3_stmt *statement, int column);

bool sql_reader_load(const struct reading *reading, struct column **out, uint32_t *rows);
bool sql_reader_fetch(const struct reading *reading, const int64_t *rowids, uint32_t rows,
                      struct column **out);

/* Either fills `out` and report->rows, or sets report->reason to why SQL must be used. */
bool page_reader_load(const struct reading *reading, struct column **out,
                      struct source_report *report);

#endif
