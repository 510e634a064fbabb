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

/* Sets allowed[c] for each of the columns: false if the authorizer would replace it by NULL. Fails
 * if it denies one. */
bool sql_reader_authorize(const struct reading *reading, bool *allowed, struct status *status);

bool sql_reader_load(const struct reading *reading, struct column **out, uint32_t *rows);
bool sql_reader_fetch(const struct reading *reading, const int64_t *rowids, uint32_t rows,
                      struct column **out);

/* Either fills `out` and report->rows, or sets report->reason to why SQL must be used. */
bool page_reader_load(const struct reading *reading, struct column **out,
                      struct source_report *report);

#endif
