/* One run of a statement. SQLite starts it, unless there is evidence that the kernels are quicker,
 * and they take over once its budget is spent. They have a budget too, and SQLite starts again if
 * they fail. docs/internals/router.md has the rules. */
#ifndef GPUSORT_ROUTE_RELAY_H
#define GPUSORT_ROUTE_RELAY_H

#include "ext/route/run.h"

/* What relay_step returns besides SQLite's own codes. */
enum {
  RELAY_FAILED = -1, /* as `status` says, which is final */
  RELAY_PARTS = -2   /* before any row: the caller may route parts of it, or else step again */
};

/* One of the last rows that went out, which the kernels' result must have in the same place. */
struct noted_row {
  int64_t index;
  uint64_t hash;
};

struct relay {
  struct watch watch;
  struct route *route;       /* retained; NULL until the run is weighed */
  struct consumer *consumer; /* or NULL */
  bool offers_parts;
  /* Or NULL. A place for a copy of the statement, which may come to be `watch.statement`. */
  sqlite3_stmt **understudy;
  bool started, restarts; /* SQLite has been stepped; its next step starts it again */
  bool weighed;
  struct run *run;       /* once the kernels have taken over. Its row is watch.rows - 1 */
  int64_t skipped;       /* the rows that SQLite had given by then */
  struct prepared *pins; /* whose tables it has pinned, or NULL */
  struct noted_row noted;
  bool has_values;
  struct values values;
  sqlite3_value *copies[MOST_VALUES]; /* if they were read from the statement */
  int copy_count;
  struct status status;
};

/* The route may be NULL. So may the values, which are then read from the statement if need be, and
 * otherwise must last until the end. */
void relay_begin(struct relay *relay, struct connection *connection, sqlite3_stmt *statement,
                 struct route *route, const struct values *values, enum use use);

/* The row is the statement's, unless there is a `run`. It takes the connection's mutex if need be.
 */
int relay_step(struct relay *relay);

/* Gives a run that the kernels have just taken over back to SQLite, for the reason in `status`, and
 * steps again. */
int relay_withdraw(struct relay *relay);

/* Lets go of the rows and the snapshot before the end. That clears the connection's error. */
void relay_let_go(struct relay *relay);

/* The caller resets the statement afterwards. Gives why SQLite had a slow run, and otherwise "". */
void relay_end(struct relay *relay, char reason[REASON_BYTES]);

static inline bool relay_is_forced(const struct relay *relay) {
  return relay->watch.connection->engine.settings.route == ROUTE_ALWAYS;
}

#endif
