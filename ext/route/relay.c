#include "ext/route/relay.h"

#include <math.h>

#include "ext/protocol/router_api.h"
#include "ext/route/takeover.h"
#include "ext/route/weigh.h"

/* With no handler, the clock is read at each of the first so many rows, and then this often. */
enum { TIMED_ROWS = 64 };

void relay_begin(struct relay *relay, struct connection *connection, sqlite3_stmt *statement,
                 struct route *route, const struct values *values, enum use use) {
  memset(relay, 0, offsetof(struct relay, copies));
  watch_begin(&relay->watch, connection, statement, use);
  relay->route = route ? route_retain(route) : NULL;
  relay->has_values = values;
  relay->values = values ? *values : NO_VALUES;
  if ((relay->watch.recalled = connection->engine.settings.route == ROUTE_OFF))
    relay->watch.allowed_ms = INFINITY;
  relay->copy_count = 0;
  relay->status.code = STATUS_OK;
}

static inline int step_statement(struct watch *watch) {
  const struct router_api *launcher = watch->connection->launcher;
  if (watch->pinned)
    watch_resume(watch);
  watch->ticking = true;
  int code = launcher ? launcher->step_original(watch->statement) : sqlite3_step(watch->statement);
  watch->ticking = false;
  return code;
}

static inline int count_row(struct relay *relay, int code) {
  struct watch *watch = &relay->watch;
  if (watch->stopped)
    return code;
  watch->rows += code == SQLITE_ROW;
  if (!watch->connection->watcher &&
      (watch->rows <= TIMED_ROWS || watch->rows % TIMED_ROWS == 0 || code != SQLITE_ROW))
    watch_charge_steps(watch);
  /* Noting a row can cost as much as making it, so it is done only where the clock was read. */
  if (watch->pinned && code == SQLITE_ROW && watch->rows - watch->rows_charged <= 1)
    takeover_note_row(relay);
  return code;
}

/* Reading its values may have expired the statement. Preparing it again would free the names of its
 * columns, which the application may hold until its next run. */
static void avoid_preparing_again(struct relay *relay) {
  struct watch *watch = &relay->watch;
  if (!relay->understudy || !watch->rows || !sqlite3_expired(watch->statement))
    return;
  struct status status;
  sqlite3_finalize(*relay->understudy);
  *relay->understudy = sqlite_prepare_any(watch->connection->db, &status, "%s", relay->route->sql);
  if (*relay->understudy && values_bind(&relay->values, *relay->understudy, &status))
    watch->statement = *relay->understudy;
}

/* It is not stopped again while it passes over the rows that have gone out. */
static int start_sqlite(struct relay *relay) {
  struct watch *watch = &relay->watch;
  bool pinned = watch->pinned;
  int code = SQLITE_ROW;
  relay->started = true;
  relay->restarts = watch->pinned = false;
  avoid_preparing_again(relay);
  watch_start(watch);
  for (int64_t row = 0; row < watch->rows && code == SQLITE_ROW; row++)
    code = step_statement(watch);
  watch->pinned = pinned;
  if (code == SQLITE_ROW)
    code = step_statement(watch);
  if (!watch->rows && !watch->stopped)
    watch_first_step(watch);
  return count_row(relay, code);
}

static int step_run(struct relay *relay) {
  if (relay->watch.rows >= relay->run->result->count)
    return SQLITE_DONE;
  relay->watch.rows++;
  return SQLITE_ROW;
}

static int take_turns(struct relay *relay) {
  struct watch *watch = &relay->watch;
  bool weighs = !relay->started && !relay->weighed && weigh_is_due(relay);
  if (relay->started && !relay->restarts && !watch->stopped) {
    bool due = relay_is_forced(relay) || watch_is_overdue(watch);
    watch->stopped = due && weigh_half_read_run(relay);
    if (!watch->stopped && !status_is_final(&relay->status)) {
      int code = count_row(relay, step_statement(watch));
      if (!watch->stopped)
        return code;
    }
  }
  for (;; weighs = false) {
    if (watch->stopped) {
      watch_rewind(watch);
      sqlite3_reset(watch->statement);
      watch->stopped = false;
      relay->restarts = weighs = true;
    }
    if (weighs && !status_is_final(&relay->status))
      weigh_run(relay, true);
    if (status_is_final(&relay->status))
      return RELAY_FAILED;
    if (relay->run)
      return step_run(relay);
    if (weighs && relay->offers_parts && !watch->rows && relay->has_values && relay->route &&
        relay->route->examination.unsupported)
      return RELAY_PARTS;
    int code = start_sqlite(relay);
    if (!watch->stopped)
      return code;
  }
}

static inline bool needs_attention(const struct relay *relay) {
  const struct watch *watch = &relay->watch;
  return !relay->started || relay->restarts ||
         watch->spent_ms - watch->first_row_ms >= watch->allowed_ms ||
         (relay_is_forced(relay) && watch->allowed_ms != INFINITY);
}

int relay_step(struct relay *relay) {
  struct watch *watch = &relay->watch;
  if (relay->run)
    return step_run(relay);
  struct watch **served = watch_of_thread(), *outer = *served;
  *served = watch;
  int code = SQLITE_OK;
  if (watch->pinned && !watch_is_undisturbed(watch)) {
    watch->pinned = false;
    watch->allowed_ms = 0;
  }
  if (needs_attention(relay) || (code = count_row(relay, step_statement(watch)), watch->stopped)) {
    sqlite_lock(watch->connection->db);
    code = take_turns(relay);
    sqlite_unlock(watch->connection->db);
  }
  *served = outer;
  return code;
}

int relay_withdraw(struct relay *relay) {
  run_close(relay->run, -1);
  relay->run = NULL;
  relay->watch.rows = relay->skipped;
  relay->watch.allowed_ms = INFINITY;
  route_excuse(relay->route, &relay->status);
  return relay_step(relay);
}

void relay_let_go(struct relay *relay) {
  relay->started &= !relay->run;
  if (relay->run && relay->watch.rows < relay->run->result->count)
    weigh_record_unread_rows(relay);
  run_close(relay->run, relay->watch.rows);
  relay->run = NULL;
  takeover_unpin(relay);
}

void relay_end(struct relay *relay, char reason[REASON_BYTES]) {
  *reason = '\0';
  if (!relay->run && relay->started && !relay->restarts &&
      relay->watch.connection->engine.settings.route != ROUTE_OFF)
    weigh_record_run(relay, reason);
  relay_let_go(relay);
  while (relay->copy_count)
    sqlite3_value_free(relay->copies[--relay->copy_count]);
  route_release(relay->route);
  relay->route = NULL;
  relay->started = false;
}
