/* The time that gpusort will take over a query, with the cache as it is now. */
#ifndef GPUSORT_ROUTE_KERNEL_COST_H
#define GPUSORT_ROUTE_KERNEL_COST_H

#include "ext/route/outline.h"
#include "ext/vtab/read_set.h"

struct kernel_cost {
  double load_ms, run_ms;
};

/* The query has its snapshots. */
bool kernel_cost_estimate(struct read_set *reads, const struct query *query,
                          const struct outline *outline, struct kernel_cost *cost);

/* A column's texts and blobs, by its first rows. */
struct column_sample {
  double strings, distinct; /* in the whole column */
  double length;            /* their mean */
};

/* The table has `rows`, of which it reads at most `wanted`. */
bool column_sample(sqlite3 *db, const struct schema *schema, int column, double rows, int wanted,
                   struct column_sample *found, struct status *status);

/* Whether the query loads a column that it uses in this way. With a LIMIT, what only the output
 * reads is fetched for the few rows that come out. */
static inline bool kernel_cost_is_loaded(const struct plan *plan, uint8_t usage) {
  return usage && !(usage == USED_AS_OUTPUT && plan->root->inputs[0]->limit);
}

/* What a run takes however little it does. */
#define KERNEL_FLOOR_MS 0.1

#endif
