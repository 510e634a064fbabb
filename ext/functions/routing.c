/* gpu_route and gpu_explain. */
#include <math.h>

#include "ext/door/python.h"
#include "ext/door/rewrite.h"
#include "ext/door/routed_statement.h"
#include "ext/functions/functions.h"
#include "ext/plan/explain.h"
#include "ext/route/router.h"
#include "ext/route/skim.h"
#include "ext/route/weigh.h"
#include "ext/vtab/eponymous.h"

static void fail_as_sqlite(sqlite3_context *context, const struct status *status) {
  sqlite3_result_error(context, status->message, -1);
  sqlite3_result_error_code(context, status->code == STATUS_INTERRUPTED ? SQLITE_INTERRUPT
                                                                        : status->host_code);
}

/* The launcher's requests come as pointers. */
static bool serve_launcher(sqlite3_context *context, sqlite3_value *argument) {
  struct router_api *api = sqlite3_value_pointer(argument, ROUTER_API_POINTER);
  const struct status *failure = sqlite3_value_pointer(argument, FAILURE_POINTER);
  if (api)
    router_api_open(api, connection_of(context));
  if (failure)
    fail_as_sqlite(context, failure);
  return api || failure;
}

static void route_statement(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  struct connection *connection = connection_of(context);
  struct status status = {0};
  if (serve_launcher(context, arguments[0]))
    return;
  const char *sql = text_argument(context, arguments[0], "a statement", &status);
  if (!sql) {
    error_to_result(&status, context);
    return;
  }
  bool whole = strlen(sql) == (size_t)sqlite3_value_bytes(arguments[0]);
  char *text = whole ? rewrite_text(connection, sql, false, &status) : NULL;
  if (text)
    sqlite3_result_text(context, text, -1, sqlite3_free);
  else if (status_is_final(&status))
    fail_as_sqlite(context, &status);
  else
    sqlite3_result_value(context, arguments[0]);
}

static void serve_python(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  struct status status = {0};
  python_serve_errand(connection_of(context), &status);
  if (status_is_final(&status))
    fail_as_sqlite(context, &status);
}

/* How long SQLite would be given: 0 if the kernels would start, and INFINITY if it stays there. */
static double weigh(struct route *route, sqlite3_stmt *original, struct status *status) {
  struct relay relay;
  relay_begin(&relay, route->connection, original, route, &NO_VALUES, USED_BY_ROWS);
  weigh_run(&relay, false);
  *status = relay.status;
  relay_end(&relay, (char[REASON_BYTES]){0});
  return relay.watch.allowed_ms;
}

/* Adds nothing if the next run would be the kernels'. `refusal` is the binder's, if it has refused.
 * The original is NULL unless it is a SELECT. */
static void append_verdict(struct route *route, sqlite3_stmt *original, struct status *refusal,
                           sqlite3_str *text, struct status *status) {
  const struct connection *connection = route->connection;
  const struct examination *found = &route->examination;
  bool examined = route_examine(route, &NO_VALUES, true, status);
  /* The launcher needs no replacement for a whole statement. */
  bool offered = connection->launcher && examined && route_bind(route, &NO_VALUES, status);
  offered = offered || (!status_is_final(status) &&
                        rewrite_statement(route, &NO_VALUES, connection->watcher, status));
  bool in_parts = offered && found->stays;
  double allowed_ms = offered && !in_parts && original ? weigh(route, original, status) : INFINITY;
  const char *newline = sqlite3_str_length(text) ? "\n" : "";
  if (refusal->code != STATUS_OK && !skim_statement(route->sql, ROUTE_ALWAYS))
    route_excuse(route, refusal);
  if (in_parts)
    sqlite3_str_appendf(text, "%sonly parts of it are routed: %s", newline, route->reason);
  else if (allowed_ms == INFINITY)
    sqlite3_str_appendf(text, "%sstays in SQLite: %s", newline, route->reason);
  else if (allowed_ms > QUICK_MS && connection->watcher)
    sqlite3_str_appendf(text, "%sstarts in SQLite: the kernels take over within %.0f ms", newline,
                        allowed_ms + 0.5);
  else if (allowed_ms > QUICK_MS)
    sqlite3_str_appendf(text, "%sstarts in SQLite: it is routed once its runs there prove slow",
                        newline);
  else if (allowed_ms > 0 && found->cost.ms < QUICK_MS)
    sqlite3_str_appendf(text, "%sstarts in SQLite: the kernels take over after a millisecond",
                        newline);
}

/* What is neither SQLite's nor gpusort's to run is an error, in gpusort's words. */
static void explain(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  struct connection *connection = connection_of(context);
  struct status status = {0}, refusal = {0};
  eponymous_follow_main(connection);
  const char *sql = text_argument(context, arguments[0], "a SELECT", &status);
  struct route *route = sql ? router_find(connection, sql, statement_length(sql), false) : NULL;
  if (!route) {
    if (sql)
      status_no_memory(&status);
    error_to_result(&status, context);
    return;
  }
  struct prepared *prepared = binding_explain(route, &refusal);
  const char *tree = prepared ? plan_explain(&prepared->arena, prepared->plan, &refusal) : NULL;
  /* Preparing a PRAGMA may carry it out. */
  bool is_select = !skim_statement(route->sql, ROUTE_ALWAYS);
  sqlite3_stmt *original =
      is_select ? sqlite_prepare_any(connection->db, &status, "%s", route->sql) : NULL;
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendall(text, tree ? tree : "");
  if (original || !is_select)
    append_verdict(route, original, &refusal, text, &status);
  if (status_is_final(&status) || (is_select && !original && !tree))
    error_to_result(status_is_final(&status) ? &status : &refusal, context);
  else if (sqlite3_str_errcode(text) == SQLITE_OK)
    sqlite3_result_text(context, sqlite3_str_value(text), -1, SQLITE_TRANSIENT);
  else
    sqlite3_result_error_nomem(context);
  sqlite3_free(sqlite3_str_finish(text));
  sqlite3_finalize(original);
  prepared_release(prepared);
  route_release(route);
}

int routing_register(struct connection *connection) {
  static const struct sql_function functions[] = {
      {.name = "gpu_route",
       .argument_count = 1,
       .flags = SQLITE_DIRECTONLY,
       .call = route_statement},
      {.name = "gpu_route", .argument_count = 0, .flags = SQLITE_DIRECTONLY, .call = serve_python},
      {.name = "gpu_explain", .argument_count = 1, .flags = SQLITE_DIRECTONLY, .call = explain}};
  int code = router_register(connection);
  return code == SQLITE_OK ? connection_add_functions(connection, functions, LENGTH_OF(functions))
                           : code;
}
