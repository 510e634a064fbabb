#include "ext/route/watch.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "ext/protocol/router_api.h"

enum { TICK_INSTRUCTIONS = 1000 };

/* By now, looking up a statement's shape adds a hundredth to its time. */
static const double RECALL_MS = 0.1;

/* Columns come and go, so a shape is weighed again once that would add about a twentieth. */
static const double REWEIGH_MS = 30;

/* Time between two ticks with a row among them may be the application's, so no more than this
 * counts for an instruction. And the kernels' rows would take this long to hand over too. */
static const double INSTRUCTION_MS = 40e-6, VALUE_MS = 45e-6;

static _Thread_local struct watch *current;

static sqlite3 *_Atomic last_interrupted;
static _Atomic uint64_t interrupts;

void watcher_note_interrupt(sqlite3 *db) {
  last_interrupted = db;
  interrupts++;
}

static const char *sql_of(const struct watch *watch) {
  const char *sql = sqlite3_sql(watch->statement);
  return !sql ? "" : is_own_sql(sql) ? sql + strlen(OWN_SQL) : sql;
}

static uint64_t count_effects(const struct connection *connection) {
  const struct watcher *watcher = connection->watcher;
  return connection->control_calls + (uint64_t)connection->history.kernel_runs +
         (connection->launcher ? connection->launcher->count_effects() : 0) +
         (watcher && watcher->door ? *watcher->door_effects : 0);
}

static uint64_t count_writes(sqlite3 *db) {
  unsigned version = 0;
  sqlite3_file_control(db, NULL, SQLITE_FCNTL_DATA_VERSION, &version);
  return (uint64_t)sqlite3_total_changes64(db) + version;
}

static bool is_writing(sqlite3 *db) {
  return sqlite3_txn_state(db, NULL) == SQLITE_TXN_WRITE;
}

static void charge(struct watch *watch, int instructions) {
  double now = control_now_ms(), ms = now - watch->charged_at_ms;
  int64_t rows = watch->rows - watch->rows_charged;
  if (rows && watch->use != USED_AS_COLUMNS)
    ms = MINIMUM(ms, instructions * INSTRUCTION_MS) -
         (double)rows * (sqlite3_column_count(watch->statement) + 1) * VALUE_MS;
  watch->spent_ms += MAXIMUM(ms, 0);
  watch->charged_at_ms = now;
  watch->rows_charged = watch->rows;
}

void watch_begin(struct watch *watch, struct connection *connection, sqlite3_stmt *statement,
                 enum use use) {
  *watch =
      (struct watch){connection, statement, use, .allowed_ms = RECALL_MS, .interrupts = interrupts};
}

/* The kernels may have to find the place of the transaction that this run begins. */
static void note_log(const struct connection *connection) {
  struct database_file file;
  if (!connection->watcher || sqlite3_txn_state(connection->db, NULL) != SQLITE_TXN_NONE)
    return;
  database_file_find(&file, connection->db, "main");
  wal_watch_look(&connection->watcher->log, &file);
}

void watch_start(struct watch *watch) {
  note_log(watch->connection);
  watch->stopped = watch->ticked = false;
  watch->kernel_runs = watch->connection->history.kernel_runs;
  watch->effects = count_effects(watch->connection);
  watch->scan_steps = sqlite3_stmt_status(watch->statement, SQLITE_STMTSTATUS_FULLSCAN_STEP, 0);
  watch->steps = sqlite3_stmt_status(watch->statement, SQLITE_STMTSTATUS_VM_STEP, 0);
  watch->rows_charged = watch->rows;
  watch->charged_at_ms = control_now_ms();
}

/* A handler that keeps a deadline must not be left uncalled for long. */
void watch_rewind(struct watch *watch) {
  watch->calls_to_skip = watch->allowed_ms <= QUICK_MS ? watch->handler_calls : 0;
  watch->handler_calls = 0;
  watch->diverted = true;
  watch->lost_ms += watch->spent_ms;
  watch->reached_ms = MAXIMUM(watch->reached_ms, watch->spent_ms);
  watch->spent_ms = watch->first_row_ms = 0;
}

struct watch **watch_of_thread(void) {
  return &current;
}

/* Even a deterministic function may run a statement, whose ticks look like the watched one's. */
static bool has_had_effects(const struct watch *watch) {
  return (watch->connection->open_scans && !watch->vetted) ||
         watch->effects != count_effects(watch->connection);
}

void watch_resume(struct watch *watch) {
  watch->effects = count_effects(watch->connection);
}

/* What comes before the first row, such as a sort, is done, so it is no reason to take over. */
void watch_first_step(struct watch *watch) {
  sqlite3 *db = watch->connection->db;
  charge(watch, 0);
  watch->first_row_ms = watch->spent_ms;
  watch->had_effects = watch->spent_ms >= RECALL_MS && has_had_effects(watch);
  watch->data = is_writing(db) ? UINT64_MAX : count_writes(db);
}

void watch_charge_steps(struct watch *watch) {
  int steps = sqlite3_stmt_status(watch->statement, SQLITE_STMTSTATUS_VM_STEP, 0);
  charge(watch, (int)(((unsigned)steps - (unsigned)watch->steps) & INT32_MAX));
  watch->steps = steps;
}

static double recall_patience(const struct watch *watch) {
  struct experience past =
      experience_read(experience_shape(watch->connection->db, sql_of(watch), (int)watch->use));
  if (!past.run_ms || past.unweighed_ms + experience_sqlite_ms(&past) >= REWEIGH_MS)
    return QUICK_MS;
  return experience_patience(&past, &(struct evidence){.sure_ms = past.load_ms ? 0 : past.plan_ms,
                                                       .head_start_ms = QUICK_MS});
}

bool watch_is_hopeless(const struct watch *watch, double spent_ms) {
  return watch->scan_rows && watch->allowed_ms != INFINITY && spent_ms >= watch->haste.allowed_ms &&
         spent_ms * (watch->scan_rows / (watch->scanned + 1.0) - 1) >= watch->haste.slow_ms;
}

bool watch_is_overdue(struct watch *watch) {
  double ms = watch->spent_ms - watch->first_row_ms;
  watch->scanned =
      (unsigned)sqlite3_stmt_status(watch->statement, SQLITE_STMTSTATUS_FULLSCAN_STEP, 0) -
      (unsigned)watch->scan_steps;
  if (ms >= watch->allowed_ms && !watch->recalled) {
    watch->recalled = true;
    watch->allowed_ms = recall_patience(watch);
  }
  if (watch_is_hopeless(watch, ms))
    watch->allowed_ms = MINIMUM(watch->allowed_ms, ms);
  return ms >= watch->allowed_ms;
}

bool watch_has_eluded(const struct watch *watch) {
  struct watch whole = *watch;
  whole.first_row_ms = 0;
  return whole.spent_ms >= QUICK_MS && watch_is_overdue(&whole);
}

bool watch_is_interrupted(const struct watch *watch) {
  return watch->interrupts != interrupts && last_interrupted == watch->connection->db;
}

/* A change of schema or of a setting that SQLite's plan follows expires the statement. */
bool watch_is_undisturbed(const struct watch *watch) {
  sqlite3 *db = watch->connection->db;
  return sqlite3_api->expired && !sqlite3_expired(watch->statement) && !is_writing(db) &&
         watch->data == count_writes(db);
}

/* Stopping a write would roll back its transaction, and a virtual table may make one. */
const char *watch_obstacle(const struct watch *watch) {
  const struct connection *connection = watch->connection;
  if (!sqlite3_stmt_readonly(watch->statement))
    return "it is not a SELECT";
  if (is_writing(connection->db))
    return "a write transaction is open; commit it first";
  if (watch->rows && !watch->pinned ? watch->had_effects : has_had_effects(watch))
    return "it has called a function or read a virtual table that may have effects, so it was not "
           "stopped";
  return NULL;
}

/* A wait for a lock comes before the first tick. */
static bool must_stop(struct watch *watch, int instructions) {
  if (!watch->ticked)
    watch->charged_at_ms = MAXIMUM(watch->charged_at_ms, control_now_ms() - RECALL_MS);
  watch->ticked = true;
  charge(watch, instructions);
  if (!watch_is_overdue(watch) || watch->unguarded || (watch->rows && !watch->pinned) ||
      watch_obstacle(watch))
    return false;
  return watch->stopped = watch->diverted = true;
}

static bool call_application(const struct watcher *watcher, struct watch *watch) {
  if (!watcher->handler || watcher->muted)
    return false;
  return (!watch || watch->handler_calls++ >= watch->calls_to_skip) &&
         watcher->handler(watcher->context);
}

static int tick(void *context) {
  struct connection *connection = context;
  struct watcher *watcher = connection->watcher;
  bool entered = current && current->connection == connection;
  struct watch *watch = entered         ? current
                        : watcher->door ? watcher->door_watch(watcher->door)
                                        : NULL;
  if (watch && (watch->diverted || !watch->ticking) && watch_is_interrupted(watch))
    return 1;
  watch = watch && watch->ticking ? watch : NULL;
  if (call_application(watcher, watch))
    return 1;
  /* The handler may have run statements of its own. */
  if (!watch || !watch->statement || --watcher->countdown > 0)
    return 0;
  watcher->countdown = watcher->calls_per_tick;
  bool stops = watch->stopped || must_stop(watch, watcher->period * watcher->calls_per_tick);
  if (!entered)
    watcher->door_ticked(watcher->door);
  return stops;
}

static void close_watcher(struct watcher *watcher) {
  if (watcher->door)
    watcher->door_close(watcher->door);
  free(watcher);
}

/* The application's period is kept, since SQLite counts it for each statement apart. */
bool watcher_install(struct connection *connection, int period, int (*handler)(void *context),
                     void *context) {
  if (!sqlite3_api->progress_handler ||
      !(connection->watcher || (connection->watcher = calloc(1, sizeof *connection->watcher))))
    return false;
  struct watcher *watcher = connection->watcher;
  connection->close_watcher = close_watcher;
  watcher->handler = period > 0 ? handler : NULL;
  watcher->context = context;
  watcher->period = watcher->handler ? period : TICK_INSTRUCTIONS;
  watcher->countdown = watcher->calls_per_tick = MAXIMUM(TICK_INSTRUCTIONS / watcher->period, 1);
  sqlite3_progress_handler(connection->db, watcher->period, tick, connection);
  return true;
}

static void find_reason(const struct watch *watch, const struct experience *past,
                        char found[REASON_BYTES]) {
  const struct connection *connection = watch->connection;
  bool writes = is_writing(connection->db), slow = watch->spent_ms >= QUICK_MS;
  const char *reason = *past->reason && !writes ? past->reason : NULL;
  if (!reason && !writes && slow && past->run_ms && past->run_ms != INFINITY &&
      (watch->pinned || !watch_has_eluded(watch))) {
    experience_explain_patience(past, watch->spent_ms, found);
    return;
  }
  if (!reason && !(reason = watch_obstacle(watch)))
    reason = !slow ? QUICK_REASON
             : !connection->watcher
                 ? "its plan did not prove it slow; its next run is weighed first"
                 : "it could not be stopped; its next run is weighed first";
  snprintf(found, REASON_BYTES, "%s", reason);
}

void watch_record(const struct watch *watch, const char *reason, char found[REASON_BYTES]) {
  struct connection *connection = watch->connection;
  struct experience past =
      experience_read(experience_shape(connection->db, sql_of(watch), (int)watch->use));
  if (reason && *reason)
    snprintf(found, REASON_BYTES, "%s", reason);
  else
    find_reason(watch, &past, found);
  experience_add_sqlite_run(&past, watch->spent_ms);
  experience_write(&past);
  /* The scan of a gpusort table has its own row. */
  if (connection->open_scans || connection->history.kernel_runs != watch->kernel_runs)
    return;
  history_add(&connection->history,
              &(struct record){.name = sql_of(watch),
                               .reason = {found},
                               .rows_out = watch->rows,
                               .is_statement = true,
                               .in_sqlite = true,
                               .report = &(struct report){.backend = "sqlite",
                                                          .run_ms = watch->spent_ms,
                                                          .reading.reason = "it ran in SQLite"}});
}
