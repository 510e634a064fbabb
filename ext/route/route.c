#include "ext/route/route.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "ext/route/router.h"
#include "ext/route/skim.h"

/* Tables grow and shrink, so an examination is good for this long. */
static const double EXAMINATION_MS = 500;

struct route *route_create(struct connection *connection, const char *sql, size_t length,
                           enum use use) {
  struct route *route = calloc(1, sizeof *route + length + 1);
  if (!route)
    return NULL;
  route->references = 1;
  route->connection = connection;
  route->is_part = use == USED_AS_PART;
  route->for_columns = use == USED_AS_COLUMNS;
  memcpy(route->sql, sql, length);
  route->shape = experience_shape(connection->db, route->sql, (int)use);
  connection->references++;
  return route;
}

struct route *route_retain(struct route *route) {
  route->references++;
  return route;
}

void route_release(struct route *route) {
  if (!route || --route->references)
    return;
  sqlite3_finalize(route->idle_original);
  sqlite3_finalize(route->value_reader);
  sqlite3_free(route->replacement);
  binding_clear(&route->binding);
  arena_clear(&route->examination.arena);
  connection_release(route->connection);
  free(route);
}

bool status_is_final(const struct status *status) {
  return status->code == STATUS_INTERRUPTED ||
         (status->code == STATUS_HOST && (status->host_code & 0xff) == SQLITE_BUSY);
}

bool route_decline(struct route *route, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(route->reason, sizeof route->reason, format, arguments);
  va_end(arguments);
  return false;
}

static bool pragmas_are_withheld(sqlite3 *db) {
  char word[PRAGMA_WORD_BYTES];
  return sqlite_pragma(db, "main", "short_column_names", word, &(struct status){0}) && !*word;
}

/* A refusal goes on to advise the user of a gpusort table, after a semicolon. */
bool route_excuse(struct route *route, struct status *status) {
  if (status_is_final(status) || status->code == STATUS_OK)
    return false;
  const char *reason =
      status->quotes_data ? "a function fails on one of its values" : status->message;
  if (status->code != STATUS_LIMIT && pragmas_are_withheld(route->connection->db))
    reason = "the authorizer refuses the pragmas by which gpusort learns of a table";
  route_decline(route, "%.*s", (int)strcspn(reason, ";"), reason);
  status->code = STATUS_OK;
  sqlite_clear_error(route->connection->db);
  return false;
}

static int setting_of(const struct route *route) {
  return route->connection->engine.settings.route;
}

/* SQLite counts a table-valued function as main's, and begins a transaction there. In WAL mode that
 * keeps nobody waiting. */
bool route_would_lock_main(struct route *route) {
  sqlite3 *db = route->connection->db;
  const struct outline *outline = &route->examination.outline;
  const char *file = sqlite3_db_filename(db, "main");
  char mode[PRAGMA_WORD_BYTES] = "";
  bool harmless = !file || !*file;
  for (int i = 0; i < outline->count; i++)
    harmless |= sqlite3_stricmp(outline->refs[i].size.database, "main") == 0;
  if (!harmless && !sqlite_pragma(db, "main", "journal_mode", mode, &(struct status){0}))
    sqlite_clear_error(db);
  return !harmless && strcmp(mode, "wal") != 0 &&
         !route_decline(route,
                        "it reads no table of main, which its replacement would lock; open "
                        "main in WAL mode or in memory%s",
                        route->is_part ? "" : ", or use the gpusort command");
}

static bool examine(struct route *route, const struct values *values, struct status *status) {
  struct examination *found = &route->examination;
  sqlite3 *db = route->connection->db;
  const char *objection = skim_statement(route->sql, found->setting);
  if (objection || !route->connection->router)
    return route_decline(route, "%s",
                         objection ? objection : "gpusort's modules have been dropped");
  if (!outline_make(db, &found->arena, router_sizes(route->connection), route->sql, &found->outline,
                    status)) {
    found->unsupported = status->code == STATUS_ERROR;
    return route_excuse(route, status);
  }
  if (found->outline.count == 0)
    return route_decline(route, "it reads no ordinary table that gpusort can see");
  if (route->is_part && route_would_lock_main(route))
    return false;
  if (!sqlite_plan_read(db, &found->arena, route->sql, &found->outline, values, &found->plan,
                        status))
    return route_excuse(route, status);
  found->cost = sqlite_cost_estimate(&found->plan, &found->outline, route->for_columns);
  return true;
}

bool route_examine(struct route *route, const struct values *values, bool afresh,
                   struct status *status) {
  struct examination *found = &route->examination;
  double now = control_now_ms();
  if (afresh || !found->at_ms || now > found->at_ms + EXAMINATION_MS ||
      found->setting != setting_of(route) ||
      (found->plan.follows_values && found->values != values->hash)) {
    arena_clear(&found->arena);
    *found =
        (struct examination){.at_ms = now, .setting = setting_of(route), .values = values->hash};
    found->stays = !examine(route, values, status);
    found->at_ms = status_is_final(status) ? 0 : now;
  }
  return !found->stays;
}

/* SQLite shows a statement's values only by moving them to another, which selects them. */
bool route_copy_values(struct route *route, sqlite3_stmt *statement, sqlite3_value **items,
                       int *count, struct status *status) {
  int wanted = sqlite3_bind_parameter_count(statement);
  if (wanted == *count)
    return true;
  if (wanted > MOST_VALUES)
    return route_decline(route, "it has more than %d parameters", MOST_VALUES);
  if (!sqlite3_api->transfer_bindings)
    return route_decline(route, "this SQLite cannot show the values of parameters");
  if (!route->value_reader &&
      !(router_may_keep_statements(route->connection, status) &&
        (route->value_reader = sqlite_prepare(route->connection->db, status, "SELECT %.*s",
                                              2 * wanted - 1, "?,?,?,?,?,?,?,?,?,?,?,?,?,?,?"))))
    return route_excuse(route, status);
  bool ok = sqlite3_transfer_bindings(statement, route->value_reader) == SQLITE_OK;
  ok = ok && sqlite_next(route->value_reader, &ok, status);
  for (; ok && *count < wanted; *count += ok)
    ok = (items[*count] = sqlite3_value_dup(sqlite3_column_value(route->value_reader, *count)));
  sqlite3_reset(route->value_reader);
  sqlite3_transfer_bindings(route->value_reader, statement);
  return ok || route_excuse(route, status);
}
