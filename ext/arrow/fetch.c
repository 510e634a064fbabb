#include "ext/arrow/fetch.h"

#include <stdlib.h>

#include "ext/arrow/bare_scan.h"
#include "ext/column/builder.h"
#include "ext/door/rewrite.h"
#include "ext/route/relay.h"
#include "ext/route/router.h"
#include "ext/route/skim.h"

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
  struct relay relay;
  sqlite3_stmt *parts; /* which has the rows, if it is not NULL */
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

/* Values that Arrow cannot hold are no failure of the kernels'. */
static bool take(struct consumer *consumer, struct result *result, struct control *control) {
  struct fetch *fetch = (struct fetch *)consumer;
  bool unfit = false;
  fetch->result = arrow_result_of_engine(fetch->statement, result, NULL, control, &unfit);
  if (unfit) {
    fetch->status = control->status;
    control->status.code = STATUS_OK;
  }
  return fetch->result || unfit;
}

static int step(struct fetch *fetch) {
  return fetch->parts ? sqlite3_step(fetch->parts) : relay_step(&fetch->relay);
}

static bool is_in_sqlite(const struct fetch *fetch, int code) {
  return code != RELAY_FAILED && !fetch->relay.run;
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

/* The source has been stepped once, and *code is the last step's. The kernels may take over on the
 * way. */
static void take_row_by_row(struct fetch *fetch, sqlite3_stmt *source, enum encoding encoding,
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
  while (ok && *code == SQLITE_ROW && !fetch->relay.run &&
         (ok = add_row(builder, source, count, rows++, encoding, &control->status)))
    *code = step(fetch);
  if (is_in_sqlite(fetch, *code) && *code != SQLITE_ROW && *code != SQLITE_DONE)
    fetch_pass_on_error(fetch->context, *code);
  else if (is_in_sqlite(fetch, *code) &&
           (!ok || !builder_finish(builder, rows, columns) ||
            !(fetch->result = arrow_result_of_columns(source, columns, control))))
    fetch->status = control->status;
  builder_close(builder);
  for (int i = 0; columns && i < count; i++)
    column_release(columns[i]);
  free((void *)columns);
  watched_control_end(&watched);
}

/* A statement that the kernels cannot run whole may have parts that they can. */
static int start(struct fetch *fetch) {
  struct relay *relay = &fetch->relay;
  int code = step(fetch);
  if (code != RELAY_PARTS)
    return code;
  const char *sql = relay->route->sql;
  struct route *route = router_find(fetch->connection, sql, strlen(sql), false);
  fetch->parts = route ? rewrite_parts(route, &relay->values, &relay->status) : NULL;
  route_release(route);
  if (fetch->parts && values_bind(&relay->values, fetch->parts, &(struct status){0}) &&
      (code = step(fetch)) != SQLITE_SCHEMA)
    return code;
  sqlite3_finalize(fetch->parts);
  fetch->parts = NULL;
  return step(fetch);
}

static void run(struct fetch *fetch, enum encoding encoding) {
  fetch->connection->last_started = NULL;
  int code = start(fetch);
  sqlite3_stmt *source = fetch->parts ? fetch->parts : fetch->statement;
  if (is_in_sqlite(fetch, code) && code != SQLITE_ROW && code != SQLITE_DONE)
    fetch_pass_on_error(fetch->context, code);
  else if (is_in_sqlite(fetch, code) && (code == SQLITE_DONE || !take_from_scan(fetch, source)))
    take_row_by_row(fetch, source, encoding, &code);
  if (code == RELAY_FAILED)
    fetch->status = fetch->relay.status;
  if (fetch->relay.run)
    fetch->relay.watch.rows = fetch->relay.run->result->count;
}

/* Short of memory, the run goes unreported. */
static void note_fetched(const struct fetch *fetch, const char *reason) {
  struct fetched *last = &fetch->connection->fetched;
  sqlite3_free(last->sql);
  sqlite3_free(last->reason);
  last->sql = sqlite3_mprintf("%s", sqlite3_sql(fetch->statement));
  last->reason = sqlite3_mprintf("%s", *reason ? reason : QUICK_REASON);
  last->is_new = last->sql && last->reason;
}

struct gpusort_result *fetch_columns(struct connection *connection, sqlite3_stmt *statement,
                                     const struct values *known, sqlite3_context *context) {
  struct fetch fetch = {{take}, connection, context, .statement = statement};
  const char *sql = sqlite3_sql(statement);
  struct route *route =
      sql ? router_find_for_columns(connection, sql, statement_length(sql)) : NULL;
  char reason[REASON_BYTES];
  enum encoding encoding;
  relay_begin(&fetch.relay, connection, statement, route, known, USED_AS_COLUMNS);
  route_release(route);
  fetch.relay.consumer = &fetch.consumer;
  fetch.relay.offers_parts = true;
  /* Nothing tells whether a foreign table or function has been called, until it is bound. */
  fetch.relay.watch.unguarded = true;
  if (source_encoding(connection->db, &encoding, &fetch.status))
    run(&fetch, encoding);
  relay_end(&fetch.relay, reason);
  sqlite3_reset(statement);
  sqlite3_finalize(fetch.parts);
  if (fetch.status.code != STATUS_OK) {
    report(&fetch.status, context);
    arrow_result_release(fetch.result);
    fetch.result = NULL;
  }
  if (fetch.result)
    arrow_result_limit_kept_pages(fetch.result, connection->engine.cpu->limit / KEPT_SHARE);
  note_fetched(&fetch, reason);
  return fetch.result;
}
