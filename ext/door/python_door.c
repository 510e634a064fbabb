#include "ext/door/python_door.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "ext/door/rewrite.h"
#include "ext/route/router.h"
#include "ext/route/skim.h"
#include "ext/route/weigh.h"

struct traced_run {
  struct watch watch; /* with no statement, there is no run */
  uint64_t serial;
  pthread_t thread;
  bool weighed, handed_over, eluded, unsettled;
};

struct python_door {
  volatile uint64_t words[DOOR_WORDS]; /* first, so that Python finds them */
  _Atomic int references;
  sqlite3 *db;
  struct connection *connection;
  uint64_t key;
  door_progress *progress;
  door_trace *trace;
  /* A tick does not say whose it is. It is taken for the latest run's, and once that has ended for
   * the one that was half read when it began. */
  struct traced_run latest, outer;
  char *news;
  double news_ms;
  bool news_of_slow_start;
};

static _Thread_local struct {
  enum { EMPTY, STOPPED, IN_HAND } state;
  struct watch watch;
  struct noted_row noted;
  struct run *result; /* or NULL */
} hand;

static bool is_prepared(const struct python_door *door, const sqlite3_stmt *statement) {
  sqlite3_stmt *each = sqlite3_next_stmt(door->db, NULL);
  while (each && each != statement)
    each = sqlite3_next_stmt(door->db, each);
  return each;
}

/* The application may have put its own trace in place of ours, and finalized the statement unseen.
 */
static struct watch *watch_of_tick(struct python_door *door) {
  struct watch *watch = &door->latest.watch;
  if (watch->statement && !is_prepared(door, watch->statement))
    watch->statement = NULL;
  pthread_t self = pthread_self();
  watch->unguarded = door->words[DOOR_ARMED] != (uint64_t)self;
  return watch->statement && pthread_equal(door->latest.thread, self) ? watch : NULL;
}

static void after_tick(struct python_door *door) {
  struct watch *watch = &door->latest.watch;
  if (watch->stopped) {
    hand.state = STOPPED;
    hand.watch = *watch;
  } else if (watch->rows && watch_is_overdue(watch)) {
    door->words[DOOR_OVERDUE] = door->latest.serial;
  }
}

static void show(const struct python_door *door, sqlite3_stmt *statement) {
  char *expanded = door->trace ? sqlite3_expanded_sql(statement) : NULL;
  if (door->trace)
    door->trace(door->key, expanded ? expanded : sqlite3_sql(statement));
  sqlite3_free(expanded);
}

/* A trigger, or a statement inside another, has other text than the statement's own. */
static void begin_run(struct python_door *door, sqlite3_stmt *statement, const char *text) {
  const char *sql = sqlite3_sql(statement);
  if (is_own_sql(sql))
    return;
  bool resumes = text == sql && hand.state == IN_HAND && !hand.watch.rows &&
                 hand.watch.connection == door->connection;
  if (!resumes || !hand.watch.diverted)
    show(door, statement);
  if (text != sql) {
    door->words[DOOR_EFFECTS]++;
    return;
  }
  struct traced_run *run = &door->latest;
  if (run->watch.statement && run->watch.rows)
    door->outer = *run;
  run->serial = ++door->words[DOOR_SERIAL];
  run->thread = pthread_self();
  run->weighed = resumes;
  run->unsettled = door->words[DOOR_ARMED] == UNSETTLED;
  run->handed_over = run->eluded = false;
  if (resumes) {
    run->watch = hand.watch;
    run->watch.statement = statement;
    hand.state = EMPTY;
  } else {
    watch_begin(&run->watch, door->connection, statement, USED_BY_ROWS);
  }
  if (!sql || !skim_is_select(sql) || door->connection->engine.settings.route == ROUTE_OFF) {
    run->watch.statement = NULL;
    return;
  }
  run->watch.ticking = true;
  watch_start(&run->watch);
}

static struct traced_run *run_of(struct python_door *door, const sqlite3_stmt *statement) {
  return door->latest.watch.statement == statement  ? &door->latest
         : door->outer.watch.statement == statement ? &door->outer
                                                    : NULL;
}

static void record(struct python_door *door, struct traced_run *run) {
  char reason[REASON_BYTES];
  struct watch *watch = &run->watch;
  if (!watch->rows)
    watch_first_step(watch);
  if (watch->spent_ms < QUICK_MS && !run->weighed)
    return;
  watch_record(watch,
               run->unsettled ? "a parameter is an object that may change; pass a tuple or dict of "
                                "numbers, strings, bytes and dates"
                              : NULL,
               reason);
  if (run->unsettled || (!run->eluded && !watch_has_eluded(watch)))
    return;
  door->news_ms = watch->spent_ms;
  door->news_of_slow_start = watch->first_row_ms > watch->spent_ms / 2;
  sqlite3_free(door->news);
  door->news = sqlite3_mprintf("%s", sqlite3_sql(watch->statement));
  door->words[DOOR_NEWS] = door->news != NULL;
}

/* A run that finds a new schema ends once, and starts again with no trace. */
static void end_run(struct python_door *door, struct traced_run *run) {
  struct watch *watch = &run->watch;
  if (!watch->rows && !watch->stopped && sqlite3_api->expired && sqlite3_expired(watch->statement))
    return;
  if (!watch->stopped && !run->handed_over)
    record(door, run);
  watch->statement = NULL;
}

static int take_event(unsigned event, void *context, void *statement, void *detail) {
  struct python_door *door = context;
  struct traced_run *run = run_of(door, statement);
  if (event == SQLITE_TRACE_ROW) {
    if (run && !run->watch.rows)
      watch_first_step(&run->watch);
    if (run)
      run->watch.rows++;
  } else if (event == SQLITE_TRACE_STMT) {
    begin_run(door, statement, detail);
  } else if (run) {
    end_run(door, run);
  }
  if (event == SQLITE_TRACE_PROFILE && !door->latest.watch.statement &&
      door->outer.watch.statement) {
    door->latest = door->outer;
    door->outer.watch.statement = NULL;
  }
  door->words[DOOR_FORCED] = door->connection->engine.settings.route == ROUTE_ALWAYS;
  return 0;
}

static int call_progress(void *context) {
  const struct python_door *door = context;
  return door->progress(door->key);
}

void python_door_set_callbacks(struct python_door *door, uint64_t key, door_progress *progress,
                               int period, door_trace *trace) {
  sqlite_lock(door->db);
  door->key = key;
  door->progress = progress;
  door->trace = trace;
  watcher_install(door->connection, period, progress ? call_progress : NULL, door);
  sqlite3_trace_v2(door->db, SQLITE_TRACE_STMT | SQLITE_TRACE_ROW | SQLITE_TRACE_PROFILE,
                   take_event, door);
  sqlite_unlock(door->db);
}

void python_door_release(struct python_door *door) {
  if (--door->references)
    return;
  sqlite3_free(door->news);
  free(door);
}

struct python_door *python_door_open(struct connection *connection) {
  struct python_door *door =
      sqlite3_api->trace_v2 && !connection->watcher ? calloc(1, sizeof *door) : NULL;
  if (!door || !watcher_install(connection, 0, NULL, NULL)) {
    free(door);
    return NULL;
  }
  door->references = 2;
  door->db = connection->db;
  door->connection = connection;
  door->words[DOOR_FORCED] = connection->engine.settings.route == ROUTE_ALWAYS;
  struct watcher *watcher = connection->watcher;
  watcher->door = door;
  watcher->door_watch = watch_of_tick;
  watcher->door_ticked = after_tick;
  watcher->door_close = python_door_release;
  watcher->door_effects = &door->words[DOOR_EFFECTS];
  python_door_set_callbacks(door, 0, NULL, 0, NULL);
  return door;
}

void python_door_note_interrupt(const struct python_door *door) {
  watcher_note_interrupt(door->db);
}

void python_door_note_ignored(const struct python_door *door, int action, const char *first,
                              const char *second) {
  ignored_add(&door->connection->ignored, action, first, second);
}

char *python_door_take_news(struct python_door *door) {
  char *sql = door->news;
  struct route *route =
      sql ? router_find(door->connection, sql, statement_length(sql), false) : NULL;
  if (route) {
    route->eluded = true;
    route->slow_values = ANY_VALUES;
    route->slow_ms = door->news_ms;
    route->slow_start = door->news_of_slow_start;
  }
  route_release(route);
  door->news = NULL;
  door->words[DOOR_NEWS] = false;
  return sql;
}

bool python_door_was_stopped(void) {
  if (hand.state != STOPPED)
    return false;
  watch_rewind(&hand.watch);
  hand.state = IN_HAND;
  return true;
}

bool python_door_take_over(struct python_door *door, struct status *status) {
  struct traced_run *run = &door->latest;
  struct relay relay;
  bool current = watch_of_tick(door) && door->words[DOOR_OVERDUE] == run->serial;
  door->words[DOOR_OVERDUE] = 0;
  if (!current)
    return false;
  relay_begin(&relay, door->connection, run->watch.statement, NULL, NULL, USED_BY_ROWS);
  relay.watch = run->watch;
  relay.watch.ticking = run->watch.ticking = false;
  relay.watch.unguarded = false;
  relay.started = relay.restarts = true;
  bool spent = weigh_half_read_run(&relay);
  run->watch.allowed_ms = spent ? INFINITY : relay.watch.allowed_ms;
  run->watch.ticking = run->weighed = true;
  run->eluded = relay.watch.unguarded;
  if (spent) {
    hand.state = IN_HAND;
    hand.watch = relay.watch;
    hand.noted = relay.noted;
    watch_rewind(&hand.watch);
  }
  *status = relay.status;
  relay_end(&relay, (char[REASON_BYTES]){0});
  return spent;
}

bool python_door_has_result(void) {
  return hand.result;
}

void python_door_refuse(struct connection *connection, const char *sql) {
  struct route *route = router_peek(connection, sql, statement_length(sql), USED_BY_ROWS);
  struct experience past = experience_read(experience_shape(connection->db, sql, USED_BY_ROWS));
  const char *reason = route ? route->reason : skim_statement(sql, ROUTE_AUTO);
  past.run_ms = hand.watch.allowed_ms = INFINITY;
  past.unweighed_ms = 0;
  hand.watch.recalled = true;
  snprintf(past.reason, sizeof past.reason, "%s", reason ? reason : "out of memory");
  experience_write(&past);
  route_release(route);
}

void python_door_drop_run(void) {
  struct run *result = hand.result;
  hand.state = EMPTY;
  hand.result = NULL;
  if (!result)
    return;
  sqlite3 *db = result->route->connection->db;
  sqlite_lock(db);
  run_close(result, -1);
  sqlite_unlock(db);
}

/* Python has stepped to the row after the last that it gave out. */
static void claim_result(struct relay *relay) {
  relay->run = hand.result;
  relay->watch.rows = hand.watch.rows - 1;
  hand.result = NULL;
  hand.state = EMPTY;
}

static void leave_result(struct relay *relay, const sqlite3_stmt *original) {
  struct traced_run *run = run_of(relay->watch.connection->watcher->door, original);
  if (run)
    run->handed_over = true;
  hand.result = relay->run;
  relay->run = NULL;
}

/* The replacement has its own copy of the statement, which has not been stepped. Another thread may
 * have written since the run was taken in hand. */
void python_door_weigh(struct relay *relay) {
  struct watch *watch = &relay->watch;
  bool in_hand = hand.state == IN_HAND && hand.watch.connection == watch->connection;
  const sqlite3_stmt *original = hand.watch.statement;
  if (in_hand && hand.result) {
    claim_result(relay);
    return;
  }
  if (in_hand && hand.watch.rows && !watch_is_undisturbed(&hand.watch))
    return;
  if (in_hand) {
    hand.watch.statement = watch->statement;
    *watch = hand.watch;
    watch->ticking = watch->stopped = watch->pinned = false;
    relay->noted = hand.noted;
    relay->restarts = true;
  }
  struct watch **served = watch_of_thread(), *outer = *served;
  *served = watch;
  weigh_run(relay, true);
  *served = outer;
  if (relay->run && watch->rows)
    leave_result(relay, original);
  hand.state = relay->run ? EMPTY : IN_HAND;
  hand.watch = *watch;
}
