/* Answers one query again and again with other values in its conditions, as the inner loop of a
 * join needs.
 *
 * The rows are sorted once by the columns tested, and each probe is a binary search on the host. */
#ifndef GPUSORT_ENGINE_LOOKUP_H
#define GPUSORT_ENGINE_LOOKUP_H

#include "ext/engine/result.h"

struct lookup;

/* Keeps the query, less its conditions and hints; what that points to outlives the lookup. The last
 * output is the rowid, and any outer step is a sort. NULL on failure. */
struct lookup *lookup_open(struct engine *engine, const struct query *query);
void lookup_close(struct lookup *lookup, struct report *report); /* NULL is allowed */

/* Rows of a result, in the query's order: first to end - 1, or if there is a list, those entries of
 * it. */
struct matches {
  struct result *result;
  uint32_t first, end;
  const uint32_t *list;
};

/* Finds at least the rows that meet the conditions, which test the same outputs as the query's did.
 * The matches last until the next probe. */
bool lookup_probe(struct lookup *lookup, const struct condition *conditions,
                  struct matches *matches);

#endif
