/* The application's statements that may be routed, or that --report times, and their runs. Any
 * other costs one look at an empty bucket. */
#ifndef GPUSORT_LAUNCHER_TRACKED_H
#define GPUSORT_LAUNCHER_TRACKED_H

#include "launcher/session.h"

struct tracked {
  sqlite3_stmt *original;
  struct tracked *next;
  struct session *session;
  struct routed_statement *routed; /* NULL if it always stays in SQLite */
  bool asked;                      /* the router has the present run */
  bool holds;                      /* its session, until it is reset */
  bool shown;                      /* a trace has been told of the run's start */
  const char *reason;              /* why the last run was SQLite's, or NULL */
  bool notable;                    /* gpusort is told of each run */
  bool running;
  bool in_sqlite; /* which resets a statement from inside sqlite3_step, to prepare it again */
  sqlite3_stmt *substitute; /* that has the present run's rows, or the last one's error; or NULL */
  long long kernel_runs;    /* of the connection, when the run began */
  double ms;
};

enum { TRACKED_BUCKETS = 1 << 14 };
extern struct tracked_bucket {
  struct tracked *_Atomic first;
  _Atomic int substitutes; /* how many of its statements have one */
} tracked_buckets[TRACKED_BUCKETS];

static inline struct tracked_bucket *tracked_bucket(const sqlite3_stmt *statement) {
  return &tracked_buckets[(uintptr_t)statement * 0x9e3779b97f4a7c15 >> 50];
}

struct tracked *tracked_search(const sqlite3_stmt *statement);

static inline struct tracked *tracked_find(const sqlite3_stmt *statement) {
  return tracked_bucket(statement)->first ? tracked_search(statement) : NULL;
}

/* Begins to track a statement that has just been prepared, if there is a need. With `may_route`
 * false, it stays in SQLite. */
void tracked_add(sqlite3 *db, sqlite3_stmt *statement, bool may_route);

/* In place of SQLite's routines. */
int tracked_step(struct tracked *tracked);
int tracked_reset(struct tracked *tracked);
int tracked_finalize(struct tracked *tracked);

/* Whether SQLite's own trace of the statement that is being stepped must not be shown. */
bool tracked_is_diverted(const struct tracked *tracked);

double now_ms(void);

#endif
