/* Times a run in SQLite, and stops it once its budget is spent.
 *
 * The clock is read by a progress handler, which then calls the application's. Only the launcher
 * and gpusort.connect can see that one, so only they install ours. It may not prepare or step. */
#ifndef GPUSORT_ROUTE_WATCH_H
#define GPUSORT_ROUTE_WATCH_H

#include "ext/route/experience.h"
#include "ext/source/wal_watch.h"
#include "ext/vtab/connection.h"

/* How a statement's rows are used. Each has its own experience. */
enum use { USED_BY_ROWS, USED_AS_PART, USED_AS_COLUMNS };

struct watch {
  struct connection *connection;
  sqlite3_stmt *statement;
  enum use use;
  int64_t rows; /* that it has given */
  /* SQLite's own time since it last started, less what handing over rows would take anyone. */
  double spent_ms;
  double first_row_ms;
  double allowed_ms; /* for `spent_ms`; INFINITY if the kernels will not take over */
  double lost_ms;    /* in runs that were given up */
  double reached_ms; /* the longest of those in SQLite */
  /* With `scan_rows`, the share of its first scan that it has done projects its time. */
  double scan_rows;
  struct haste haste;
  unsigned scanned; /* the rows of whole scans that it had read when it was last looked at */

  bool ticking;   /* SQLite is stepping it */
  bool unguarded; /* nobody would start it again */
  bool recalled;  /* `allowed_ms` comes from experience, or from weighing it */
  bool vetted;    /* it is bound, and so reads no virtual table */
  bool pinned;    /* its snapshot will outlast it, so it may be stopped even after a row */
  bool stopped;   /* by the handler, and not yet started again */
  bool diverted;  /* its trace no longer shows one plain run */

  bool ticked, had_effects;
  double charged_at_ms;
  int64_t rows_charged;
  int scan_steps, steps;            /* SQLite's counters, when it last started or was charged */
  int handler_calls, calls_to_skip; /* of the application's handler */
  uint64_t effects, interrupts;     /* the counts when it began */
  int64_t kernel_runs;              /* likewise */
  uint64_t data;                    /* what the connection had written by its first row */
};

/* A connection's progress handler. */
struct watcher {
  int (*handler)(void *context); /* the application's, or NULL */
  void *context;
  int period, calls_per_tick, countdown;
  bool muted;            /* the statements that run are the router's own */
  bool has_foreign_vtab; /* whose reading may have effects that nothing counts */
  struct wal_watch log;  /* of main, from before SQLite last began a transaction */
  /* For gpusort.connect, whose statements are stepped by Python. */
  struct python_door *door;
  struct watch *(*door_watch)(struct python_door *door);
  void (*door_ticked)(struct python_door *door);
  void (*door_close)(struct python_door *door);
  const volatile uint64_t *door_effects;
};

/* Installs the handler, or does so again with another of the application's. False if this SQLite
 * has no progress handlers, or if out of memory. */
bool watcher_install(struct connection *connection, int period, int (*handler)(void *context),
                     void *context);

/* Around statements of the router's own, which the application's handler is not to see. */
static inline void watcher_mute(const struct connection *connection, bool muted) {
  if (connection->watcher)
    connection->watcher->muted = muted;
}

/* SQLite forgets an interrupt while no statement runs, as between a stop and what follows it. So
 * whoever sees the application's tells this. Safe in a signal handler. */
void watcher_note_interrupt(sqlite3 *db);

void watch_begin(struct watch *watch, struct connection *connection, sqlite3_stmt *statement,
                 enum use use);

/* Just before its first step, each time that it starts. */
void watch_start(struct watch *watch);

/* Once it has been stopped. */
void watch_rewind(struct watch *watch);

/* The place of the one that this thread's handler serves. Whoever steps a statement sets it, and
 * then puts back what was there. */
struct watch **watch_of_thread(void);

/* After its first step, whether that gave a row or not. */
void watch_first_step(struct watch *watch);

/* Before each later step of one that is pinned. */
void watch_resume(struct watch *watch);

/* After any later step, if there is no handler to do it. */
void watch_charge_steps(struct watch *watch);

/* Whether a run that has taken this long, for `scanned` rows, has spent its shorter budget. */
bool watch_is_hopeless(const struct watch *watch, double spent_ms);

bool watch_is_overdue(struct watch *watch);

/* For a run that has ended: whether it should have been stopped, had that been possible. */
bool watch_has_eluded(const struct watch *watch);

/* Whether the application has called sqlite3_interrupt since it began. */
bool watch_is_interrupted(const struct watch *watch);

/* Whether starting it again under a pin would give the rows that it has given. */
bool watch_is_undisturbed(const struct watch *watch);

static inline void watch_disturb(struct watch *watch) {
  watch->data = UINT64_MAX;
}

/* Why a slow run has not been stopped, or NULL if nothing stood in the way. */
const char *watch_obstacle(const struct watch *watch);

/* Adds a run that has ended to experience and to gpu_stats. With no reason, it gives the one that
 * it has found, in `found`. */
void watch_record(const struct watch *watch, const char *reason, char found[REASON_BYTES]);

#endif
