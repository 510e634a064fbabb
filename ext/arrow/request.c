#include "ext/arrow/request.h"

#include <stdlib.h>
#include <unistd.h>

#include "ext/arrow/fetch.h"
#include "ext/parse/token.h"
#include "ext/vtab/eponymous.h"
#include "include/gpusort.h"

#define CALL_SQL FETCHING_SQL "WHERE gpu_query()"

static _Thread_local struct arrow_request *posted;

void arrow_request_post(struct arrow_request *request) {
  request->outer = posted;
  posted = request;
}

void arrow_request_withdraw(struct arrow_request *request) {
  posted = request->outer;
  for (int i = 0; i < request->value_count; i++)
    sqlite3_value_free(request->values[i]);
  free((void *)request->values);
  if (request->binding)
    sqlite3_free(request->binding);
}

static bool refuse(sqlite3_context *context, const char *message) {
  struct status status;
  status_fail(&status, STATUS_ERROR, "%s", message);
  error_to_result(&status, context);
  return false;
}

static const char NOT_A_SELECT[] =
    "only a SELECT can be read as columns; execute this statement on the connection instead";

static bool starts_as_select(const char *sql) {
  struct token first = token_read(sql);
  return token_is(first, "SELECT") || token_is(first, "WITH") || token_is(first, "VALUES");
}

/* WITH may also start a statement that writes. */
static bool check_select(sqlite3_stmt *statement, sqlite3_context *context) {
  const char *sql = sqlite3_sql(statement);
  return (sqlite3_stmt_readonly(statement) && (!sql || starts_as_select(sql))) ||
         refuse(context, NOT_A_SELECT);
}

static bool is_only_semicolons(const char *sql) {
  struct token token = token_read(sql);
  while (token_is(token, ";"))
    token = token_after(token);
  return token.kind == TOKEN_END;
}

/* Even preparing a PRAGMA has effects, so the first word is checked before that. NULL on failure.
 */
static sqlite3_stmt *prepare_select(const char *sql, sqlite3_context *context) {
  sqlite3_stmt *statement = NULL;
  const char *tail;
  if (!starts_as_select(sql)) {
    refuse(context, NOT_A_SELECT);
    return NULL;
  }
  int code = sqlite3_prepare_v2(sqlite3_context_db_handle(context), sql, -1, &statement, &tail);
  if (code != SQLITE_OK)
    fetch_pass_on_error(context, code);
  else if (check_select(statement, context) &&
           (is_only_semicolons(tail) ||
            refuse(context, "only one statement at a time can be read as columns")))
    return statement;
  sqlite3_finalize(statement);
  return NULL;
}

/* Naming the parameters in the order of their numbers gives each the number that it had. A function
 * takes few arguments, but VALUES any number of rows. Each thread has a text of its own, since
 * Python gives threads that run the same text on one connection the same statement to bind. */
static void write_binding(struct arrow_request *request, sqlite3_context *context) {
  sqlite3_stmt *statement = prepare_select(request->sql, context);
  if (!statement)
    return;
  int count = sqlite3_bind_parameter_count(statement);
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendf(text, FETCHING_SQL "/* %d */ ", (int)gettid());
  for (int i = 1; i <= count; i++) {
    const char *name = sqlite3_bind_parameter_name(statement, i);
    sqlite3_str_appendf(text, "%s(%d, %s)", i > 1 ? ", " : "FROM (VALUES ", i, name ? name : "?");
  }
  sqlite3_str_appendall(text, count ? ") WHERE gpu_query(column1, column2)" : "WHERE 0");
  sqlite3_finalize(statement);
  request->binding = sqlite3_str_finish(text);
  request->values = calloc((size_t)count + 1, sizeof *request->values);
  if (request->binding && request->values)
    request->value_count = count;
  else
    sqlite3_result_error_nomem(context);
}

/* NULL on failure. While a request is being served, its SQL cannot reach it. */
static struct arrow_request *find_request(sqlite3_context *context) {
  sqlite3 *db = sqlite3_context_db_handle(context);
  if (posted && !posted->served &&
      (!posted->statement || sqlite3_db_handle(posted->statement) == db))
    return posted;
  refuse(context, "gpu_query is not for SQL to call; use gpusort.query or gpusort_query");
  return NULL;
}

static void keep_value(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  struct arrow_request *request = find_request(context);
  int number = sqlite3_value_int(arguments[0]);
  if (!request || number < 1 || number > request->value_count || request->values[number - 1])
    return;
  if (!(request->values[number - 1] = sqlite3_value_dup(arguments[1])))
    sqlite3_result_error_nomem(context);
}

static void run_text(struct arrow_request *request, struct connection *connection,
                     sqlite3_context *context) {
  struct status status;
  for (int i = 0; i < request->value_count; i++)
    if (!request->values[i]) {
      refuse(context, "the authorizer has kept the parameters from gpu_query");
      return;
    }
  struct values values = values_of(request->value_count, request->values);
  sqlite3_stmt *statement = prepare_select(request->sql, context);
  if (statement && values_bind(&values, statement, &status))
    request->result = fetch_columns(connection, statement, &values, context);
  else if (statement)
    error_to_result(&status, context);
  sqlite3_finalize(statement);
}

/* The statement that is calling gpu_query. SQLite lists the newest first. */
static const sqlite3_stmt *find_caller(sqlite3 *db) {
  sqlite3_stmt *statement = NULL;
  while ((statement = sqlite3_next_stmt(db, statement)))
    if (sqlite3_stmt_busy(statement) && sqlite3_sql(statement) &&
        strcmp(sqlite3_sql(statement), CALL_SQL) == 0)
      break;
  return statement;
}

static void serve(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  struct connection *connection =
      ((const struct registered_function *)sqlite3_user_data(context))->connection;
  struct arrow_request *request = find_request(context);
  if (!request)
    return;
  request->reached = true;
  if (!request->statement && !request->binding) {
    write_binding(request, context);
    return;
  }
  eponymous_follow_main(connection);
  const sqlite3_stmt *outer = connection->caller;
  connection->caller = find_caller(connection->db);
  request->served = true;
  if (!request->statement)
    run_text(request, connection, context);
  else if (check_select(request->statement, context))
    request->result = fetch_columns(connection, request->statement, NULL, context);
  connection->caller = outer;
}

int arrow_request_register(struct connection *connection) {
  static const struct sql_function functions[] = {
      {.name = "gpu_query", .argument_count = 0, .flags = SQLITE_DIRECTONLY, .call = serve},
      {.name = "gpu_query", .argument_count = 2, .flags = SQLITE_DIRECTONLY, .call = keep_value}};
  return connection_add_functions(connection, functions, LENGTH_OF(functions));
}

/* Finalizing the call leaves its error on the connection. With no result and no error, an
 * authorizer has had the call ignored. */
int gpusort_query(sqlite3_stmt *statement, gpusort_result **result) {
  if (result)
    *result = NULL;
  if (!sqlite3_api || !statement || !result || sqlite3_stmt_busy(statement))
    return SQLITE_MISUSE;
  sqlite3_stmt *call = NULL;
  int code = sqlite3_prepare_v2(sqlite3_db_handle(statement), CALL_SQL, -1, &call, NULL);
  if (code != SQLITE_OK)
    return code;
  struct arrow_request request = {.statement = statement};
  arrow_request_post(&request);
  sqlite3_step(call);
  arrow_request_withdraw(&request);
  code = sqlite3_finalize(call);
  if (code != SQLITE_OK) {
    arrow_result_release(request.result);
    return code;
  }
  return (*result = request.result) ? SQLITE_OK : SQLITE_AUTH;
}
