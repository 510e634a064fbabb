#include "ext/door/routed_statement.h"

#include <stdlib.h>

#include "ext/door/notices.h"
#include "ext/door/rewrite.h"
#include "ext/parse/redact.h"
#include "ext/route/relay.h"
#include "ext/route/router.h"
#include "ext/route/skim.h"
#include "ext/source/bytecode.h"

struct routed_statement {
  struct connection *connection;
  sqlite3_stmt *original;
  struct route *route; /* retained; NULL until the text has proved slow */
  /* The substitutes, each NULL until it is needed. The first selects its parameters, which are
   * given the values of one of the kernels' rows. */
  sqlite3_stmt *row, *parts, *understudy, *failure;
  sqlite3_stmt *substitute; /* of the present run, or NULL */
  bool running, sought, in_kernels;
  int vtabs_sought; /* 1 more than the original's preparations at that time */
  bool reads_vtab;
  struct relay relay;
  char reason[REASON_BYTES];
};

static const char *skim(const struct connection *connection, const char *sql) {
  return skim_is_select(sql) ? NULL : skim_statement(sql, connection->engine.settings.route);
}

static struct routed_statement *open_statement(struct connection *connection,
                                               sqlite3_stmt *original) {
  struct routed_statement *routed = malloc(sizeof *routed);
  if (routed) {
    memset(routed, 0, offsetof(struct routed_statement, relay));
    routed->connection = connection;
    routed->original = original;
  }
  return routed;
}

static void close_statement(struct routed_statement *routed) {
  sqlite3 *db = routed->connection->db;
  if (routed->route || routed->failure) {
    sqlite_lock(db);
    sqlite3_finalize(routed->row);
    sqlite3_finalize(routed->parts);
    sqlite3_finalize(routed->understudy);
    sqlite3_finalize(routed->failure);
    route_release(routed->route);
    sqlite_unlock(db);
  }
  free(routed);
}

static bool reads_vtab(struct routed_statement *routed) {
  static const char *const opens[] = {"VOpen", NULL};
  struct status status;
  int preparations = 1 + sqlite3_stmt_status(routed->original, SQLITE_STMTSTATUS_REPREPARE, 0);
  if (routed->vtabs_sought == preparations)
    return routed->reads_vtab;
  routed->vtabs_sought = preparations;
  watcher_mute(routed->connection, true);
  if (!bytecode_find(bytecode_open(routed->connection->db, sqlite3_sql(routed->original), &status),
                     opens, &routed->reads_vtab))
    routed->reads_vtab = true;
  watcher_mute(routed->connection, false);
  return routed->reads_vtab;
}

static void begin(struct routed_statement *routed) {
  struct connection *connection = routed->connection;
  struct relay *relay = &routed->relay;
  if (!routed->sought && router_has_routes(connection)) {
    const char *sql = sqlite3_sql(routed->original);
    routed->route = router_peek(connection, sql, statement_length(sql), USED_BY_ROWS);
  }
  routed->sought = routed->running = true;
  routed->substitute = NULL;
  routed->in_kernels = false;
  relay_begin(relay, connection, routed->original, routed->route, NULL, USED_BY_ROWS);
  relay->offers_parts = true;
  relay->understudy = &routed->understudy;
  relay->watch.unguarded =
      connection->watcher && connection->watcher->has_foreign_vtab && reads_vtab(routed);
}

static void let_go(struct routed_statement *routed) {
  sqlite_lock(routed->connection->db);
  routed->in_kernels |= routed->relay.run != NULL;
  relay_let_go(&routed->relay);
  sqlite_unlock(routed->connection->db);
}

static int step_failure(struct routed_statement *routed) {
  struct status *status = &routed->relay.status;
  if (!routed->failure &&
      !(routed->failure =
            sqlite_prepare(routed->connection->db, &(struct status){0}, "SELECT gpu_route(?)")))
    return status->code == STATUS_HOST ? status->host_code : SQLITE_INTERRUPT;
  sqlite3_reset(routed->substitute);
  sqlite3_bind_pointer(routed->failure, 1, status, FAILURE_POINTER, NULL);
  return sqlite3_step(routed->substitute = routed->failure);
}

/* An interrupt or a lock that the router has met is the statement's own error. So is one that would
 * be cleared by letting go. */
static int raise_failure(struct routed_statement *routed) {
  sqlite_lock(routed->connection->db);
  let_go(routed);
  watcher_mute(routed->connection, true);
  int code = step_failure(routed);
  watcher_mute(routed->connection, false);
  sqlite_unlock(routed->connection->db);
  return code;
}

static bool prepare_row(struct routed_statement *routed, int count) {
  if (routed->row && sqlite3_column_count(routed->row) == count)
    return true;
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (int i = 0; i < count; i++)
    sqlite3_str_appendall(text, i ? ", ?" : "SELECT ?");
  sqlite3_finalize(routed->row);
  return (routed->row = sqlite_prepare_text(routed->connection->db, &routed->relay.status, text));
}

/* Like the original, it ends by being stepped past its row. */
static int show_row(struct routed_statement *routed, int code) {
  struct relay *relay = &routed->relay;
  struct run *run = relay->run;
  int (*step)(sqlite3_stmt *) = routed->connection->launcher->step_original;
  routed->substitute = routed->row;
  if (code == SQLITE_DONE) {
    let_go(routed);
    if (!sqlite3_stmt_busy(routed->row)) {
      sqlite3_clear_bindings(routed->row);
      code = step(routed->row);
    }
    return code == SQLITE_DONE || code == SQLITE_ROW ? step(routed->row) : code;
  }
  sqlite3_reset(routed->row);
  for (int i = 0; i < run->query.output_count; i++) {
    struct datum datum;
    if (!result_read(run->result, i, (uint32_t)(relay->watch.rows - 1), &datum) ||
        !sqlite_bind(routed->row, i + 1, &datum, run->query.plan->encoding, &relay->status))
      return raise_failure(routed);
  }
  return step(routed->row);
}

/* The original learns of a new schema only by running, so until then their signatures differ. */
static bool prepare_parts(struct routed_statement *routed) {
  struct relay *relay = &routed->relay;
  watcher_mute(routed->connection, true);
  if (!routed->parts)
    routed->parts = rewrite_parts(relay->route, &relay->values, &relay->status);
  watcher_mute(routed->connection, false);
  return routed->parts && values_are_copies(&relay->values) &&
         signature_of(routed->parts) == signature_of(routed->original) &&
         values_bind(&relay->values, routed->parts, &relay->status);
}

/* False if the original is to run. Once the guards have let it begin, an error stands. So does one
 * that the original would meet too. */
static bool start_parts(struct routed_statement *routed, int *code) {
  struct relay *relay = &routed->relay;
  if (prepare_parts(routed)) {
    uint64_t guards = routed->connection->guards_passed;
    *code = sqlite3_step(routed->parts);
    if (*code == SQLITE_ROW || *code == SQLITE_DONE || *code == SQLITE_INTERRUPT ||
        (*code & 0xff) == SQLITE_BUSY ||
        (*code != SQLITE_SCHEMA && routed->connection->guards_passed != guards)) {
      routed->substitute = routed->parts;
      return true;
    }
  }
  sqlite3_finalize(routed->parts);
  routed->parts = NULL;
  return route_excuse(relay->route, &relay->status);
}

static int go_on(struct routed_statement *routed, int code) {
  struct relay *relay = &routed->relay;
  if (code == RELAY_PARTS) {
    if (start_parts(routed, &code))
      return code;
    code = relay_step(relay);
  }
  if (relay->run && !prepare_row(routed, relay->run->query.output_count))
    code = relay_withdraw(relay);
  return code == RELAY_FAILED ? raise_failure(routed) : relay->run ? show_row(routed, code) : code;
}

static int step(struct routed_statement *routed, sqlite3_stmt **substitute) {
  sqlite3 *db = routed->connection->db;
  bool first = !routed->running;
  if (!first && routed->substitute && routed->substitute == routed->parts)
    return sqlite3_step(routed->parts);
  if (first) {
    sqlite_lock(db);
    begin(routed);
  }
  int code = relay_step(&routed->relay);
  if (routed->substitute && routed->substitute == routed->row) {
    code = show_row(routed, code);
  } else if (code < 0 || routed->relay.run) {
    sqlite_lock(db);
    code = go_on(routed, code);
    sqlite_unlock(db);
  }
  if (!routed->substitute && routed->relay.watch.statement != routed->original)
    routed->substitute = routed->understudy;
  if (code != SQLITE_ROW && code != SQLITE_DONE && (routed->relay.pins || routed->relay.run)) {
    sqlite_fail(&routed->relay.status, db, code);
    code = raise_failure(routed);
  }
  /* Letting go would clear SQLITE_DONE from the connection too. */
  if (code == SQLITE_DONE && routed->relay.pins &&
      prepare_row(routed, sqlite3_column_count(routed->original)))
    code = show_row(routed, code);
  if (first)
    sqlite_unlock(db);
  *substitute = routed->substitute;
  return code;
}

static void note_new_values(struct routed_statement *routed) {
  watch_disturb(&routed->relay.watch);
}

static enum course course(const struct routed_statement *routed) {
  const struct relay *relay = &routed->relay;
  return relay->watch.diverted                   ? COURSE_DIVERTED
         : routed->substitute && !relay->started ? COURSE_REPLACED
                                                 : COURSE_PLAIN;
}

static const char *end(struct routed_statement *routed) {
  struct relay *relay = &routed->relay;
  struct connection *connection = routed->connection;
  bool in_kernels = routed->in_kernels || relay->run,
       in_parts = routed->parts && routed->substitute == routed->parts;
  sqlite_lock(connection->db);
  if (!routed->route && relay->route)
    routed->route = route_retain(relay->route);
  relay_end(relay, routed->reason);
  sqlite_unlock(connection->db);
  routed->sought = routed->route || !*routed->reason;
  routed->running = false;
  return in_kernels                                       ? NULL
         : in_parts                                       ? routed->route->reason
         : connection->engine.settings.route == ROUTE_OFF ? "route is off"
         : *routed->reason                                ? routed->reason
         : routed->substitute                             ? "it was interrupted, or met a lock"
                                                          : QUICK_REASON;
}

static long long kernel_runs(const struct connection *connection) {
  return connection->history.kernel_runs;
}

static const char *take_fetched(struct connection *connection, const char **why) {
  struct fetched *last = &connection->fetched;
  const char *sql = last->is_new ? last->sql : NULL;
  last->is_new = false;
  *why = last->reason;
  return sql;
}

static void note_ignored(struct connection *connection, int action, const char *first,
                         const char *second) {
  ignored_add(&connection->ignored, action, first, second);
}

static char *redact(const char *sql) {
  return redact_sql(sql, false);
}

void router_api_open(struct router_api *api, struct connection *connection) {
  connection->restricted = api->restricted;
  connection->launcher = api;
  api->connection = connection;
  api->is_notable = notice_is_due;
  api->redact = redact;
  api->skim = skim;
  api->note_interrupt = watcher_note_interrupt;
  api->open = open_statement;
  api->step = step;
  api->course = course;
  api->note_new_values = note_new_values;
  api->end = end;
  api->close = close_statement;
  api->notice = notice_take;
  api->note_ignored = note_ignored;
  api->set_progress_handler = watcher_install;
  api->kernel_runs = kernel_runs;
  api->take_fetched = take_fetched;
}
