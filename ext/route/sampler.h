/* Small queries that tell how many rows a statement will meet with the values that are bound. They
 * are put together from its own FROM and WHERE, and each takes a bounded time.
 *
 * A query that cannot be made, or that fails, finds nothing. Only failures that the statement would
 * meet too, such as an interrupt, are left in the status. */
#ifndef GPUSORT_ROUTE_SAMPLER_H
#define GPUSORT_ROUTE_SAMPLER_H

#include "ext/route/sqlite_plan.h"

/* A statement that an index answers is sampled at every run, which preparing would slow tenfold. */
struct kept_queries {
  sqlite3_stmt *statements[4];
};

void kept_queries_clear(struct kept_queries *kept);

struct sampler {
  sqlite3 *db;
  struct arena *arena;
  const struct outline *outline;
  const struct values *values;
  struct status *status;
  struct kept_queries *kept; /* may be NULL */
};

/* Whether a failure is one that SQLite's own run of the statement must not be tried after. */
bool status_is_final(const struct status *status);

/* Forgets a failure, unless it is final. */
void sampler_give_up(const struct sampler *sampler);

/* Whether a LIMIT of 0, or a WHERE that is false whatever the row, lets SQLite skip the table. */
bool sampler_is_skipped(const struct sampler *sampler, const struct table_ref *ref);

/* Whether the loop's index has a WHERE, and so perhaps few of the rows. */
bool sampler_index_is_partial(const struct sampler *sampler, const struct sqlite_loop *loop);

/* The rows in a loop's range, or 0 if they are few. */
double sampler_range(const struct sampler *sampler, const struct sqlite_loop *loop);

/* The rows that a SELECT's FROM and WHERE give, from a sample of its largest table; or 0 if they
 * are few. `thorough` takes a larger sample. */
double sampler_matches(const struct sampler *sampler, const struct syntax_select *select,
                       bool thorough);

/* The rows of a small table that pass those of its SELECT's terms that read no other; or 0 if a
 * term has a subquery. */
double sampler_own_matches(const struct sampler *sampler, const struct table_ref *ref);

#endif
