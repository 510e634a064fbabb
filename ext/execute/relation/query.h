/* What the executor is asked: a plan, the outer query's nodes on top, and the way to the data. */
#ifndef GPUSORT_RELATION_QUERY_H
#define GPUSORT_RELATION_QUERY_H

#include "ext/cache/snapshot.h"
#include "ext/plan/print.h"
#include "ext/plan/usage.h"

/* What came of reading a table. */
struct load_report {
  bool declined; /* it cannot read just the gaps, and has read nothing */
  uint32_t rows;
  enum provenance provenance;
  bool own; /* another connection might have read other values */
};

/* The executor's way to SQLite. A table is an index into the plan's, and its columns are indexes
 * into its schema. Failures are left in the query's control. The first two need the snapshot's
 * turn, and fail once the table has changed. */
struct query_host {
  /* Whole columns of the snapshot, or with spans only their gaps. */
  bool (*load)(void *context, int table, const int *columns, int count, const struct spans *spans,
               struct column **out, struct load_report *report);
  /* Gives the snapshot its map, and finds the rows that are as in an older one. The spans are NULL
   * if it cannot tell. */
  bool (*compare)(void *context, int table, const struct page_map *old, struct spans **spans,
                  bool *listed_by_log);
  bool (*fetch)(void *context, int table, const int *columns, int count, const int64_t *rowids,
                uint32_t rows, struct column **out);
  /* Whether a column that query_find_usage did not list may be read after all. */
  bool (*admit)(void *context, int table, int column);
  struct column *(*evaluate)(void *context, const struct expr_sql *sql,
                             struct column *const *inputs, uint32_t count);
  struct column *(*convert)(void *context, const struct column *column, enum conversion conversion);
  /* The Julian day in milliseconds. It stays the same for as long as the statement runs. */
  int64_t (*now)(void *context);
};

struct query {
  const struct plan *plan;
  const struct node *root;         /* the plan's, or an outer node above it */
  const struct column *constants;  /* from constants_fold */
  const struct column *parameters; /* a row for each of the plan's */
  struct snapshot **snapshots;     /* one for each of the plan's tables */
  struct control *control;
  const struct query_host *host;
  void *context;
  struct scalar_dialect dialect;
  /* No function may run anywhere but on the connection itself: its text is UTF-16, an authorizer
   * has a say, or its SQLite was built to give other answers. */
  bool host_only;

  /* Hints: the first row whose values will be read, and the number of rows that will be stepped
   * through, or 0 if that is unknown. */
  uint32_t first_read, limit;

  bool reads_all; /* every output of every row, in order */

  int output_count;
  const struct expr **outputs; /* NULL for those that will not be read */
  /* For each output: it is probably not read, so it is not loaded until it is. May be NULL. */
  bool *on_demand;
};

bool query_find_usage(const struct query *query, struct arena *arena, struct usage *usage);

#endif
