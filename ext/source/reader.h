/* The two ways to read a pinned table. Columns are indexes into its present schema. */
#ifndef GPUSORT_SOURCE_READER_H
#define GPUSORT_SOURCE_READER_H

#include "ext/source/table.h"

struct read_request {
  sqlite3 *db;
  struct control *control;
  const struct table *table;
  const int *columns;
  int count;
  const struct source_pages *pages; /* for the page reader */
};

/* Sets allowed[c] for each of the columns: false if the authorizer would replace it by NULL. Fails
 * if it denies one. */
bool sql_reader_authorize(const struct read_request *request, bool *allowed, struct status *status);

bool sql_reader_load(const struct read_request *request, struct column **out, uint32_t *rows);
bool sql_reader_fetch(const struct read_request *request, const int64_t *rowids, uint32_t rows,
                      struct column **out);

/* Either fills `out` and report->rows, or sets report->reason to why SQL must be used. */
bool page_reader_load(const struct read_request *request, struct column **out,
                      struct source_report *report);

/* See source_compare. The request has no columns. */
bool page_reader_compare(const struct read_request *request, const struct page_map *old,
                         struct spans **spans, bool *listed);

/* Whether it could turn out to need SQL for these columns, whatever the file. */
bool page_reader_may_decline(const struct read_request *request);

#endif
