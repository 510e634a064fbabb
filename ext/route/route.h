/* One SELECT of the application's that has proved slow, or that was given to gpu_route: what the
 * connection knows of it. It is examined from its syntax and SQLite's plan, and then bound.
 *
 * These functions fail only as status_is_final says. Anything else leaves the run to SQLite, with a
 * reason. */
#ifndef GPUSORT_ROUTE_ROUTE_H
#define GPUSORT_ROUTE_ROUTE_H

#include "ext/route/binding.h"
#include "ext/route/sqlite_cost.h"
#include "ext/route/watch.h"

/* It is made again when it is old, or when the schema or the values may have changed SQLite's plan.
 */
struct examination {
  struct arena arena;
  double at_ms;     /* 0 if there is none */
  int setting;      /* of `route`, at the time */
  uint64_t values;  /* their hash */
  bool stays;       /* in SQLite, whatever the values */
  bool unsupported; /* as a whole, which is why it stays */
  struct outline outline;
  struct sqlite_plan plan;
  struct sqlite_cost cost;
};

/* In place of a hash, if the values of a slow run were not seen. The next are taken to be the same.
 */
enum { ANY_VALUES = 0 };

struct route {
  int references;
  struct connection *connection;
  /* Of a larger statement, which may read only some of its rows, and in their order. */
  bool is_part;
  bool for_columns; /* its result is wanted as whole columns */
  uint64_t shape;
  struct examination examination;
  struct binding binding;
  char reason[REASON_BYTES]; /* why the last run that was weighed stayed in SQLite */

  /* SQLite needs at least `slow_ms` for these values, under this plan. */
  uint64_t slow_values, slow_plan;
  double slow_ms;
  bool slow_start; /* even its first row takes SQLite longer than the kernels take */
  bool eluded;     /* its last slow run in SQLite could not have been stopped */
  bool slow_last;  /* and no quick one has followed */

  sqlite3_stmt *idle_original;      /* for the next run that passes through; may be NULL */
  uint64_t original_prepared_after; /* so many replacements */
  sqlite3_stmt *value_reader;       /* may be NULL */
  char *replacement;                /* see rewrite.h; from sqlite3_malloc, or NULL */
  uint64_t replaced_signature;
  uint64_t expired_signature; /* SQLite retries a statement that has expired, many times */
  bool has_parts;             /* which are all that the replacement routes */
  double searched_ms;         /* when parts were last looked for */
  char sql[];
};

/* NULL if out of memory. */
struct route *route_create(struct connection *connection, const char *sql, size_t length,
                           enum use use);
struct route *route_retain(struct route *route);
void route_release(struct route *route); /* NULL is allowed */

/* Whether a failure is one that SQLite's own run of the statement must not be tried after. */
bool status_is_final(const struct status *status);

/* Sets the reason, and returns false. */
bool route_decline(struct route *route, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* After a step has failed: unless that is final, makes it the reason and clears it. Returns false.
 */
bool route_excuse(struct route *route, struct status *status);

/* Each of these is false if the run stays in SQLite, or if it has failed. */

/* Examines it if need be, or in any case if `afresh`. */
bool route_examine(struct route *route, const struct values *values, bool afresh,
                   struct status *status);

/* Adds copies of the values that are bound to its statement to `items`, which has MOST_VALUES
 * places. The caller frees *count of them in any case. */
bool route_copy_values(struct route *route, sqlite3_stmt *statement, sqlite3_value **items,
                       int *count, struct status *status);

/* Whether a replacement would take a lock on main that the statement does not need. */
bool route_would_lock_main(struct route *route);

#endif
