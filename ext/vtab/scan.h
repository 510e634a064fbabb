/* What one loop of a statement has computed from a table, through all its restarts.
 *
 * Its first start runs the query with the constraints in it. A second means that this is an inner
 * loop, so that one and the rest probe a lookup, for as long as the table's arguments stay the
 * same. */
#ifndef GPUSORT_VTAB_SCAN_H
#define GPUSORT_VTAB_SCAN_H

#include "ext/vtab/lookup.h"
#include "ext/vtab/one_step.h"
#include "ext/vtab/read_set.h"
#include "ext/vtab/row_values.h"

struct scan {
  struct read_set reads;
  /* SQLite's own copy of xBestIndex's text. Its address identifies the loop. */
  const char *plan_text;
  const struct pushdown *pushdown;
  struct row_fields row_fields;
  struct column *parameters; /* NULL if the plan has none */

  struct arena pushdown_arena, arena, probe_arena;
  struct query query;
  struct result *result;
  struct lookup *lookup;
  struct one_step one_step; /* in use while it has groups */

  struct report report;
  const char *declined;
  bool took_one_step;
  int64_t rows_out;
};

struct scan *scan_create(struct vtab *vtab);

/* Records the run in gpu_stats. */
void scan_destroy(struct scan *scan); /* NULL is allowed */

static inline struct status *scan_status(struct scan *scan) {
  return &scan->reads.watched.control.status;
}

/* Finds the rows, or in one step the groups. */
bool scan_start(struct scan *scan, int words_length, const char *plan_text,
                sqlite3_value **arguments, struct matches *matches);

/* Gives up the one-step road, and finds the rows after the current group's first. */
bool scan_go_row_by_row(struct scan *scan, struct matches *matches);

#endif
