#include "ext/arrow/fetch.h"

#include <stdlib.h>

#include "ext/arrow/bare_scan.h"
#include "ext/column/builder.h"
#include "ext/route/rewrite.h"
#include "ext/route/routed_statement.h"
#include "ext/route/router.h"
#include "ext/route/run.h"

enum {
  /* Fewer rows than this are read sooner than the statement's program is. */
  BARE_SCAN_MIN_ROWS = 256,
  FIRST_ROWS = 1024,
  /* A freed result's pages are kept if they are at most this fraction of host_memory_limit. */
  KEPT_SHARE = 8
};

struct fetch {
  struct consumer consumer;
  struct connection *connection;
  sqlite3_context *context;
  sqlite3_stmt *statement;
  struct route *route; /* NULL if the router has not been asked */
  struct gpusort_result *result;
  struct status status; /* of a failure that stands, whoever runs the statement */
};

void fetch_pass_on_error(sqlite3_context *context, int code) {
  sqlite3 *db = sqlite3_context_db_handle(context);
  if ((code & 0xff) == SQLITE_NOMEM) {
    sqlite3_result_error_nomem(context);
    return;
  }
  bool recorded = (sqlite3_errcode(db) & 0xff) == (code & 0xff);
  sqlite3_result_error(context, recorded ? sqlite3_errmsg(db) : sqlite3_errstr(code), -1);
  sqlite3_result_error_code(context, recorded ? sqlite3_extended_errcode(db) : code);
}

/* SQLite's own errors keep their words. */
static void report(const struct status *status, sqlite3_context *context) {
  if (status->code != STATUS_HOST) {
    error_to_result(status, context);
    return;
  }
  sqlite3_result_error(context, status->message, -1);
  sqlite3_result_error_code(context, status->host_code);
}

/* A statement learns of a new schema only by running, so until then it may have other columns than
 * the route. That is no failure of the kernels', and neither are values that Arrow cannot hold. */
static bool take(struct consumer *consumer, struct result *result, struct control *control) {
  struct fetch *fetch = (struct fetch *)consumer;
  bool unfit = false;
  if (fetch->route->binding.signature != signature_of(fetch->statement))
    return !route_decline(fetch->route, "the schema has just changed");
  fetch->result = arrow_result_of_engine(fetch->statement, result, NULL, control, &unfit);
  if (unfit) {
    fetch->status = control->status;
    control->status.code = STATUS_OK;
  }
  return fetch->result || unfit;
}

static void run_in_kernels(struct fetch *fetch, const struct values *values) {
  struct consumer *outer = fetch->route->consumer;
  struct status status = {0};
  fetch->route->consumer = &fetch->consumer;
  struct run *run = run_open(fetch->route, values, false, &status);
  fetch->route->consumer = outer;
  run_close(run, run && fetch->result ? run->result->count : 0);
  if (!run) {
    arrow_result_release(fetch->result);
    fetch->result = NULL;
    fetch->status = status;
  }
}

/* False if the statement's rows are not just those of a gpusort table's scan. */
static bool take_from_scan(struct fetch *fetch, sqlite3_stmt *source) {
  struct scan *scan = fetch->connection->last_started;
  if (!scan || !scan->result || scan->result->count < BARE_SCAN_MIN_ROWS)
    return false;
  int *outputs = calloc((size_t)sqlite3_column_count(source), sizeof *outputs);
  bool bare = outputs && bare_scan_match(source, scan, outputs);
  if (bare) {
    result_make_whole(scan->result);
    fetch->result = arrow_result_of_engine(source, scan->result, outputs,
                                           &scan->reads.watched.control, &(bool){false});
    if (fetch->result)
      scan->rows_out += scan->result->count - 1;
    else
      fetch->status = *scan_status(scan);
  }
  free(outputs);
  return bare;
}

static bool add_row(struct builder *builder, sqlite3_stmt *source, int count, uint64_t row,
                    enum encoding encoding, struct status *status) {
  if (!builder_extend(builder, row + 1))
    return false;
  for (int i = 0; i < count; i++) {
    struct datum datum;
    if (!sqlite_read_value(sqlite3_column_value(source, i), encoding, &datum))
      return status_no_memory(status);
    if (!builder_set(builder, i, (uint32_t)row, &datum))
      return false;
  }
  return true;
}

/* The source has been stepped once, and *code is the last step's. Returns the number of rows. */
static uint64_t take_row_by_row(struct fetch *fetch, sqlite3_stmt *source, enum encoding encoding,
                                int *code) {
  struct watched_control watched;
  struct control *control = &watched.control;
  int count = sqlite3_column_count(source);
  uint64_t rows = 0;
  watched_control_begin(&watched, fetch->connection);
  struct column **columns = calloc((size_t)count + 1, sizeof *columns);
  struct builder *builder = columns || status_no_memory(&control->status)
                                ? builder_open(control, count, 1, FIRST_ROWS, encoding)
                                : NULL;
  bool ok = builder;
  while (ok && *code == SQLITE_ROW &&
         (ok = add_row(builder, source, count, rows++, encoding, &control->status)))
    *code = sqlite3_step(source);
  if (*code != SQLITE_ROW && *code != SQLITE_DONE)
    fetch_pass_on_error(fetch->context, *code);
  else if (!ok || !builder_finish(builder, rows, columns) ||
           !(fetch->result = arrow_result_of_columns(source, columns, control)))
    fetch->status = control->status;
  builder_close(builder);
  for (int i = 0; columns && i < count; i++)
    column_release(columns[i]);
  free((void *)columns);
  watched_control_end(&watched);
  return rows;
}

/* A statement that the kernels cannot run whole may have parts that they can. Its replacement is
 * bound to copies of the values, so none may be a pointer, which looks like NULL. */
static sqlite3_stmt *prepare_parts(struct fetch *fetch, const struct values *values) {
  const char *sql = sqlite3_sql(fetch->statement);
  struct status status = {0};
  for (int i = 0; i < values->count; i++)
    if (sqlite3_value_type(values->items[i]) == SQLITE_NULL)
      return NULL;
  struct route *route = router_find(fetch->connection, sql, statement_length(sql), false);
  sqlite3_stmt *replacement =
      route && rewrite_statement(route, values, &status) && route->has_parts
          ? sqlite_prepare_any(fetch->connection->db, &status, "%s", route->replacement)
          : NULL;
  route_release(route);
  if (replacement && values_bind(values, replacement, &status))
    return replacement;
  sqlite3_finalize(replacement);
  if (status_is_final(&status))
    fetch->status = status;
  return NULL;
}

/* `values` is NULL if the router has not weighed the run. */
static void run_in_sqlite(struct fetch *fetch, const struct values *values) {
  struct connection *connection = fetch->connection;
  const struct examination *found = values ? &fetch->route->examination : NULL;
  sqlite3_stmt *parts = found && found->unsupported ? prepare_parts(fetch, values) : NULL;
  sqlite3_stmt *source = parts ? parts : fetch->statement;
  enum encoding encoding;
  if (fetch->status.code != STATUS_OK ||
      !source_encoding(connection->db, &encoding, &fetch->status)) {
    sqlite3_finalize(parts);
    return;
  }
  double start = control_now_ms();
  connection->last_started = NULL;
  int code = sqlite3_step(source);
  if (parts && code == SQLITE_SCHEMA)
    code = sqlite3_step(source = fetch->statement);
  if (code != SQLITE_ROW && code != SQLITE_DONE) {
    fetch_pass_on_error(fetch->context, code);
  } else if (code == SQLITE_DONE || !take_from_scan(fetch, source)) {
    uint64_t rows = take_row_by_row(fetch, source, encoding, &code);
    if (found && !found->stays)
      route_passed_through(fetch->route, values->hash, control_now_ms() - start, 0, (int64_t)rows);
  }
  sqlite3_reset(source);
  sqlite3_finalize(parts);
}

/* Whether the router can be asked. If so, the values are all there. */
static bool find_route(struct fetch *fetch, const struct values *known, sqlite3_value **copies,
                       struct values *values) {
  const char *sql = sqlite3_sql(fetch->statement);
  int count = sqlite3_bind_parameter_count(fetch->statement);
  if (!sql || count > MOST_VALUES ||
      !(fetch->route = router_find_for_columns(fetch->connection, sql, statement_length(sql))) ||
      !(known || routed_copy_values(fetch->route, fetch->statement, copies, &fetch->status)))
    return false;
  *values = known ? *known : values_of(count, copies);
  return true;
}

/* Short of memory, the run goes unreported. */
static void note_fetched(const struct fetch *fetch) {
  struct fetched *last = &fetch->connection->fetched;
  sqlite3_free(last->sql);
  sqlite3_free(last->reason);
  last->sql = sqlite3_mprintf("%s", sqlite3_sql(fetch->statement));
  last->reason =
      sqlite3_mprintf("%s", fetch->route ? fetch->route->reason : "it has too many parameters");
  last->is_new = last->sql && last->reason;
}

struct gpusort_result *fetch_columns(struct connection *connection, sqlite3_stmt *statement,
                                     const struct values *known, sqlite3_context *context) {
  struct fetch fetch = {
      {take, sqlite3_column_count(statement)}, connection, context, .statement = statement};
  sqlite3_value *copies[MOST_VALUES] = {NULL};
  struct values values;
  bool routed = find_route(&fetch, known, copies, &values);
  if (routed)
    run_in_kernels(&fetch, &values);
  if (!fetch.result && fetch.status.code == STATUS_OK)
    run_in_sqlite(&fetch, routed ? &values : NULL);
  if (fetch.status.code != STATUS_OK)
    report(&fetch.status, context);
  if (fetch.result)
    arrow_result_limit_kept_pages(fetch.result, connection->engine.cpu->limit / KEPT_SHARE);
  for (int i = 0; i < MOST_VALUES; i++)
    sqlite3_value_free(copies[i]);
  note_fetched(&fetch);
  route_release(fetch.route);
  return fetch.result;
}
