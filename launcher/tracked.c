#include "launcher/tracked.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "ext/protocol/own_sql.h"

struct tracked_bucket tracked_buckets[TRACKED_BUCKETS];

/* A thread remembers the statement that it last found, for as long as none has gone. */
static _Atomic uint64_t removals = 1;
static _Thread_local struct {
  uint64_t removals;
  const sqlite3_stmt *statement;
  struct tracked *tracked;
} last __attribute__((tls_model("initial-exec")));

double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

struct tracked *tracked_search(const sqlite3_stmt *statement) {
  if (last.statement == statement && last.removals == removals && last.tracked)
    return last.tracked;
  launcher_lock();
  last.removals = removals;
  last.statement = statement;
  for (last.tracked = tracked_bucket(statement)->first;
       last.tracked && last.tracked->original != statement;)
    last.tracked = last.tracked->next;
  launcher_unlock();
  return last.tracked;
}

static void unlink_tracked(struct tracked *tracked) {
  launcher_lock();
  struct tracked *_Atomic *bucket = &tracked_bucket(tracked->original)->first, *before = *bucket;
  if (before == tracked)
    *bucket = tracked->next;
  for (; before; before = before->next)
    before->next = before->next == tracked ? tracked->next : before->next;
  removals++;
  launcher_unlock();
}

void tracked_add(sqlite3 *db, sqlite3_stmt *statement, bool may_route) {
  struct session *session = statement ? session_find(db) : NULL;
  const char *sql = session ? session->library->sql(statement) : NULL;
  if (!sql)
    return;
  const struct router_api *router = &session->router;
  const char *reason = may_route
                           ? router->skim(router->connection, sql)
                           : "it was prepared by the legacy interface, or with no virtual tables";
  bool notable = router->is_notable(sql);
  struct tracked *tracked = !reason || notable || tally ? malloc(sizeof *tracked) : NULL;
  if (!tracked)
    return;
  *tracked = (struct tracked){statement, .session = session,
                              .reason = reason ? reason : "out of memory", .notable = notable};
  tracked->routed = reason ? NULL : router->open(router->connection, statement);
  launcher_lock();
  tracked->next = tracked_bucket(statement)->first;
  tracked_bucket(statement)->first = tracked;
  last.removals = removals;
  last.statement = statement;
  last.tracked = tracked;
  launcher_unlock();
}

/* Only --report asks. */
static long long kernel_runs(const struct session *session) {
  if (!tally)
    return 0;
  session_enter(session);
  long long runs = session->router.kernel_runs(session->router.connection);
  session_leave(session);
  return runs;
}

/* gpusort.query reaches its SELECT through calls of gpu_query, which are reported as that SELECT. A
 * statement that SQLite ran may still have read one of gpusort's tables. */
static void report_run(const struct tracked *tracked) {
  const struct session *session = tracked->session;
  const struct router_api *router = &session->router;
  const char *sql = session->library->sql(tracked->original);
  const char *reason = tracked->reason;
  if (strncmp(sql, FETCHING_SQL, strlen(FETCHING_SQL)) == 0 &&
      !(sql = router->take_fetched(router->connection, &reason)))
    return;
  bool in_kernels = kernel_runs(session) > tracked->kernel_runs;
  session_report(session, sql, tracked->ms, in_kernels ? NULL : reason);
}

bool tracked_is_diverted(const struct tracked *tracked) {
  return tracked->asked && tracked->session->router.course(tracked->routed) != COURSE_PLAIN;
}

static void set_substitute(struct tracked *tracked, sqlite3_stmt *substitute) {
  if (!substitute != !tracked->substitute)
    tracked_bucket(tracked->original)->substitutes += substitute ? 1 : -1;
  tracked->substitute = substitute;
}

static void end_run(struct tracked *tracked) {
  const struct session *session = tracked->session;
  if (!tracked->running)
    return;
  tracked->running = false;
  if (session->traces.events && tracked_is_diverted(tracked))
    trace_end(session, tracked->original, tracked->ms);
  if (tracked->asked) {
    tracked->in_sqlite = true;
    this_thread.depth++;
    tracked->reason = session->router.end(tracked->routed);
    this_thread.depth--;
    tracked->in_sqlite = false;
  }
  if (tally) {
    session_enter(session);
    report_run(tracked);
    session_leave(session);
  }
}

static int step(struct tracked *tracked) {
  const struct session *session = tracked->session;
  struct tracked *outer = this_thread.stepping;
  sqlite3_stmt *substitute = tracked->substitute;
  this_thread.depth++;
  this_thread.stepping = tracked;
  tracked->in_sqlite = true;
  int code = tracked->asked ? session->router.step(tracked->routed, &substitute)
                            : session->library->step(tracked->original);
  tracked->in_sqlite = false;
  this_thread.stepping = outer;
  this_thread.depth--;
  set_substitute(tracked, substitute);
  return code;
}

/* Why this run of a statement that may be routed is not even offered to the router, or NULL. */
static const char *objection_to_run(const struct tracked *tracked) {
  if (library_doubt)
    return library_doubt;
  if (this_thread.depth)
    return "it was started inside a callback";
  if (tracked->session->closing)
    return "its connection has been closed";
  return tracked->session->library->stmt_busy(tracked->original) ? "a lock had held it up" : NULL;
}

static void begin_run(struct tracked *tracked) {
  struct session *session = tracked->session;
  if (tracked->substitute) /* which has come to its end, and is reset by this step */
    tracked_reset(tracked);
  tracked->running = true;
  tracked->shown = false;
  tracked->ms = 0;
  tracked->kernel_runs = kernel_runs(session);
  if (tracked->notable)
    session_notice(session, NOTICE_SQL, session->library->sql(tracked->original));
  if (tracked->routed)
    tracked->reason = objection_to_run(tracked);
  tracked->asked = tracked->routed && !tracked->reason;
  if (tracked->asked && !tracked->holds) {
    tracked->holds = true;
    session->holds++;
  }
}

/* The calls that SQLite would have made. */
static void trace_step(struct tracked *tracked, int code) {
  const struct session *session = tracked->session;
  if (!tracked_is_diverted(tracked))
    return;
  if (!tracked->shown && session->router.course(tracked->routed) == COURSE_REPLACED)
    trace_start(session, tracked->original);
  tracked->shown = true;
  if (code == SQLITE_ROW)
    trace_row(session, tracked->original);
}

int tracked_step(struct tracked *tracked) {
  bool timed = tally || tracked->session->traces.events;
  double start = timed ? now_ms() : 0;
  if (!tracked->running)
    begin_run(tracked);
  int code = step(tracked);
  if (timed) {
    tracked->ms += now_ms() - start;
    trace_step(tracked, code);
  }
  if (code != SQLITE_ROW)
    end_run(tracked);
  return code;
}

/* The substitute comes last, so that its error is the connection's. */
int tracked_reset(struct tracked *tracked) {
  struct session *session = tracked->session;
  struct tracked *outer = this_thread.stepping;
  end_run(tracked);
  this_thread.stepping = tracked;
  int code = INSIDE_SQLITE(session->library->reset(tracked->original));
  this_thread.stepping = outer;
  tracked->asked = false;
  if (tracked->substitute) {
    session_enter(session);
    code = session->library->reset(tracked->substitute);
    session_leave(session);
    set_substitute(tracked, NULL);
  }
  if (tracked->holds) {
    tracked->holds = false;
    session_release(session);
  }
  return code;
}

/* Finalizing the original may be what closes the connection, so it comes last. */
int tracked_finalize(struct tracked *tracked) {
  struct session *session = tracked->session;
  int code = tracked_reset(tracked);
  unlink_tracked(tracked);
  this_thread.depth++;
  if (tracked->routed)
    session->router.close(tracked->routed);
  session->library->finalize(tracked->original);
  this_thread.depth--;
  free(tracked);
  return code;
}
