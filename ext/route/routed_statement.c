#include "ext/route/routed_statement.h"

#include <stdlib.h>

#include "ext/parse/redact.h"
#include "ext/route/notices.h"
#include "ext/route/rewrite.h"
#include "ext/route/routed_table.h"
#include "ext/route/router.h"
#include "ext/route/skim.h"

/* A statement with no parts to route is searched for them again after this long. */
static const double PARTS_MS = 2000;

struct routed_statement {
  struct route *route;
  sqlite3_stmt *original;
  sqlite3_stmt *substitute, *failure; /* each NULL until it is needed */
  uint64_t signature;                 /* of the substitute */
  bool substitutes_parts;
  bool in_kernels, is_weighed; /* the last run */
  uint64_t values;
  int steps_before;
  struct status status;
};

static const char *skim(const struct connection *connection, const char *sql) {
  return skim_statement(sql, connection->engine.settings.route);
}

static struct routed_statement *open_statement(struct connection *connection,
                                               sqlite3_stmt *original) {
  const char *sql = sqlite3_sql(original);
  struct routed_statement *routed = sql ? malloc(sizeof *routed) : NULL;
  struct route *route = routed ? router_find(connection, sql, statement_length(sql), false) : NULL;
  if (!route) {
    free(routed);
    return NULL;
  }
  *routed = (struct routed_statement){route, .original = original};
  return routed;
}

static void close_statement(struct routed_statement *routed) {
  sqlite3_finalize(routed->substitute);
  sqlite3_finalize(routed->failure);
  route_release(routed->route);
  free(routed);
}

/* SQLite shows a statement's values only by moving them to another, which selects them. */
bool routed_copy_values(struct route *route, sqlite3_stmt *original, sqlite3_value **items,
                        struct status *status) {
  int count = sqlite3_bind_parameter_count(original);
  if (count == 0)
    return true;
  if (count > MOST_VALUES)
    return route_decline(route, "it has more than %d parameters", MOST_VALUES);
  if (!sqlite3_api->transfer_bindings)
    return route_decline(route, "this SQLite cannot show the values of parameters");
  if (!route->value_reader &&
      !(router_may_keep_statements(route->connection, status) &&
        (route->value_reader = sqlite_prepare(route->connection->db, status, "SELECT %.*s",
                                              2 * count - 1, "?,?,?,?,?,?,?,?,?,?,?,?,?,?,?"))))
    return route_excuse(route, status);
  bool ok = sqlite3_transfer_bindings(original, route->value_reader) == SQLITE_OK;
  ok = ok && sqlite_next(route->value_reader, &ok, status);
  for (int i = 0; ok && i < count; i++)
    ok = (items[i] = sqlite3_value_dup(sqlite3_column_value(route->value_reader, i)));
  sqlite3_reset(route->value_reader);
  sqlite3_transfer_bindings(route->value_reader, original);
  return ok || route_excuse(route, status);
}

/* A pointer looks like NULL, and a copy of it is one. */
static bool may_have_parts(struct route *route, const struct values *values) {
  double now = control_now_ms();
  for (int i = 0; i < values->count; i++)
    if (sqlite3_value_type(values->items[i]) == SQLITE_NULL)
      return false;
  if (!route->examination.unsupported ||
      (!(route->has_parts && route->replacement) && route->searched_ms &&
       now < route->searched_ms + PARTS_MS))
    return false;
  route->searched_ms = now;
  return true;
}

static void drop_substitute(struct routed_statement *routed) {
  sqlite3_finalize(routed->substitute);
  routed->substitute = NULL;
}

/* The original learns of a new schema only by running, so until then their signatures differ. */
static bool prepare_substitute(struct routed_statement *routed, const struct values *values) {
  struct route *route = routed->route;
  uint64_t signature = signature_of(routed->original);
  if (routed->substitute && routed->signature == signature &&
      routed->substitutes_parts == route->examination.stays)
    return true;
  drop_substitute(routed);
  if (!rewrite_statement(route, values, &routed->status))
    return false;
  if (route->replaced_signature != signature)
    return route_decline(route, "the schema has just changed");
  routed->signature = signature;
  routed->substitutes_parts = route->has_parts;
  return (routed->substitute = sqlite_prepare_any(route->connection->db, &routed->status, "%s",
                                                  route->replacement)) ||
         route_excuse(route, &routed->status);
}

static bool step_substitute(struct routed_statement *routed, const struct values *values,
                            int *code) {
  struct route *route = routed->route;
  struct connection *connection = route->connection;
  struct substitution substitution = {route, false}, *outer = connection->substitution;
  if (!values_bind(values, routed->substitute, &routed->status))
    return route_excuse(route, &routed->status);
  if (route->binding.vtab)
    prepared_forget_access(
        route->binding.vtab->prepared); /* which notes the log, before the transaction begins */
  connection->substitution = &substitution;
  *code = sqlite3_step(routed->substitute);
  connection->substitution = outer;
  /* A statement that has run replaces the connection's error when it is reset, so that must not
   * wait until the original has left one. */
  if (*code == SQLITE_DONE && substitution.declined)
    sqlite3_reset(routed->substitute);
  if (*code == SQLITE_ROW || *code == SQLITE_DONE)
    return !substitution.declined;
  sqlite_fail(&routed->status, connection->db, *code);
  /* What is around the parts has begun to run, so its error stands. */
  if (status_is_final(&routed->status) || (routed->substitutes_parts && *code != SQLITE_SCHEMA &&
                                           !strstr(routed->status.message, ROUTED_TABLE)))
    return true;
  drop_substitute(routed);
  return route_excuse(route, &routed->status);
}

static bool choose(struct routed_statement *routed, const struct values *values, int *code) {
  struct route *route = routed->route;
  routed->values = values->hash;
  routed->is_weighed = route_examine(route, values, false, &routed->status);
  return (routed->is_weighed
              ? route_is_promising(route, values, &routed->status)
              : !status_is_final(&routed->status) && may_have_parts(route, values)) &&
         prepare_substitute(routed, values) && step_substitute(routed, values, code);
}

/* An interrupt or a lock that the router has met is the statement's own error. */
static sqlite3_stmt *raise_failure(struct routed_statement *routed, int *code) {
  if (!routed->failure &&
      !(routed->failure = sqlite_prepare(routed->route->connection->db, &(struct status){0},
                                         "SELECT gpu_route(?)")))
    return NULL;
  sqlite3_bind_pointer(routed->failure, 1, &routed->status, FAILURE_POINTER, NULL);
  *code = sqlite3_step(routed->failure);
  return routed->failure;
}

static sqlite3_stmt *begin(struct routed_statement *routed, int *code) {
  sqlite3_value *items[MOST_VALUES] = {NULL};
  int count = sqlite3_bind_parameter_count(routed->original);
  struct values values = values_of(0, NULL);
  routed->status.code = STATUS_OK;
  routed->in_kernels = routed->is_weighed = false;
  /* Most statements stay in SQLite whatever their values are. */
  struct route *route = routed->route;
  if (route->examination.plan.follows_values ||
      route_examine(route, &values, false, &routed->status) ||
      route->examination.plan.follows_values || route->examination.unsupported) {
    if (routed_copy_values(route, routed->original, items, &routed->status)) {
      values = values_of(count, items);
      routed->in_kernels = choose(routed, &values, code);
    }
    for (int i = 0; i < MOST_VALUES; i++)
      sqlite3_value_free(items[i]);
  }
  if (routed->in_kernels)
    return routed->substitute;
  routed->steps_before = sqlite3_stmt_status(routed->original, SQLITE_STMTSTATUS_VM_STEP, 0);
  return status_is_final(&routed->status) ? raise_failure(routed, code) : NULL;
}

static void passed(struct routed_statement *routed, double first_row_ms, long long rows) {
  unsigned steps = (unsigned)sqlite3_stmt_status(routed->original, SQLITE_STMTSTATUS_VM_STEP, 0) -
                   (unsigned)routed->steps_before;
  if (routed->is_weighed)
    route_passed_through(routed->route, routed->values, first_row_ms,
                         steps > INT32_MAX ? 0 : (int)steps, rows);
}

static const char *reason(const struct routed_statement *routed) {
  return routed->in_kernels ? NULL : routed->route->reason;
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

static char *redact(const char *sql) {
  return redact_sql(sql, false);
}

void router_api_open(struct router_api *api, struct connection *connection) {
  connection->restricted = api->restricted;
  connection->launcher = api;
  *api = (struct router_api){.restricted = api->restricted,
                             .closed = api->closed,
                             .connection = connection,
                             .is_notable = notice_is_due,
                             .redact = redact,
                             .skim = skim,
                             .notice = notice_take,
                             .open = open_statement,
                             .close = close_statement,
                             .begin = begin,
                             .passed = passed,
                             .kernel_runs = kernel_runs,
                             .reason = reason,
                             .take_fetched = take_fetched};
}
