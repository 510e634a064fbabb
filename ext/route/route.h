/* One SELECT of the application's: what is known of it, and whether a run should go to the kernels.
 *
 * It is examined from its syntax and SQLite's plan, and is bound only once a run seems worth it.
 * Its runs in SQLite are timed, and pay towards loading its columns. docs/routing.md has the rules.
 *
 * These functions fail only as status_is_final says. Anything else leaves the run to SQLite, with a
 * reason. */
#ifndef GPUSORT_ROUTE_ROUTE_H
#define GPUSORT_ROUTE_ROUTE_H

#include "ext/execute/result.h"
#include "ext/route/binding.h"
#include "ext/route/sqlite_cost.h"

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
  uint64_t costed_values;
  struct sqlite_cost cost;
  bool pilot_fell_short; /* with those values, so another would find no more */
};

/* What its runs have taken. */
struct experience {
  uint64_t sqlite_values; /* of the last in SQLite */
  double sqlite_ms;
  double kernel_ms; /* of the last in the kernels, apart from loading; 0 before the first */
  double least_ms;  /* that a run there was last expected to take, with nothing to load */
  double credit_ms; /* spent in SQLite where the kernels might have been quicker */
  int quick_runs;   /* in SQLite, since the last there that was not */
  int failures;     /* since the kernels last gave an answer */
};

/* Takes a run's result as whole columns, in place of an application that steps through rows. */
struct consumer {
  bool (*take)(struct consumer *consumer, struct result *result, struct control *control);
  int column_count;
};

struct route {
  int references;
  struct connection *connection;
  bool
      is_part; /* of a larger statement, which may read only some of its rows, and in their order */
  bool for_columns;          /* it has a consumer whenever it is examined or run */
  struct consumer *consumer; /* or NULL */
  struct examination examination;
  struct experience experience;
  struct binding binding;
  char reason[300]; /* why the last run stayed in SQLite */

  struct kept_queries queries;
  sqlite3_stmt *idle_original;      /* for the next run that passes through; may be NULL */
  uint64_t original_prepared_after; /* so many replacements */
  sqlite3_stmt *value_reader;       /* for the launcher; may be NULL */
  char *replacement;                /* see rewrite.h; from sqlite3_malloc, or NULL */
  uint64_t replaced_signature;
  uint64_t expired_signature; /* SQLite retries a statement that has expired, many times */
  bool has_parts;             /* which are all that the replacement routes */
  double searched_ms;         /* when the launcher last looked for parts */
  char sql[];
};

/* NULL if out of memory. */
struct route *route_create(struct connection *connection, const char *sql, size_t length,
                           bool is_part);
struct route *route_retain(struct route *route);
void route_release(struct route *route); /* NULL is allowed */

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

/* After that: whether SQLite may take long enough with these values for the kernels to be
 * considered. */
bool route_is_promising(struct route *route, const struct values *values, struct status *status);

/* What SQLite is expected to take, for a promising route. */
double route_sqlite_ms(const struct route *route, const struct values *values);

/* Whether SQLite is expected to take at least this long. If that is in doubt, a pilot run decides.
 */
bool route_sqlite_takes(struct route *route, const struct values *values, double ms,
                        struct status *status);

/* Records a run in SQLite, here and in gpu_stats. `steps` are those of its virtual machine. */
void route_passed_through(struct route *route, uint64_t values, double first_row_ms, int steps,
                          int64_t rows);

#endif
