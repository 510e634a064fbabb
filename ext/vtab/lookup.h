/* Answers one query again and again with other values in its constraints, as the inner loop of a
 * join needs.
 *
 * The rows are sorted once by the columns tested, and each probe is a binary search on the host.
 * Equalities, and a range on the query's own order, give a span of rows that is in that order. An
 * IN or another range narrows the span further, but its matches must then be sorted, which is
 * wasted if SQLite stops at the first, as it does for EXISTS or LIMIT 1. SQLite does not say
 * whether it will. So a probe may do only as much work as it would have saved the probe before. */
#ifndef GPUSORT_VTAB_LOOKUP_H
#define GPUSORT_VTAB_LOOKUP_H

#include "ext/execute/result.h"

struct lookup;

/* Keeps the query, less its hints; what that points to outlives the lookup. The last output is the
 * rowid, and the only outer node, if any, is a sort. The loop has run once, and SQLite read
 * `rows_read` of the `rows_found`. NULL on failure. */
struct lookup *lookup_open(struct engine *engine, const struct query *query, int constraint_count,
                           int64_t rows_read, uint32_t rows_found);
void lookup_close(struct lookup *lookup, struct report *report); /* NULL is allowed */

/* Call it before each probe, with the rows that SQLite has read in all the loop's runs. Returns how
 * many values of an IN are worth reading for the probe. */
int lookup_observe(struct lookup *lookup, int64_t rows_read);

/* Rows of a result, in the query's order: first to end - 1, or if there is a list, those entries of
 * it. */
struct matches {
  struct result *result;
  uint32_t first, end;
  const uint32_t *list;
};

/* Finds at least the rows that meet the constraints, which test the same outputs in every probe
 * and are as constraint_judge_probe needs them. The matches last until the next probe. */
bool lookup_probe(struct lookup *lookup, const struct constraint *constraints,
                  struct matches *matches);

#endif
