#include "ext/route/route.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "ext/route/kernel_cost.h"
#include "ext/route/pilot.h"
#include "ext/route/router.h"
#include "ext/route/skim.h"

/* Tables grow and shrink, so an examination is good for this long. */
static const double EXAMINATION_MS = 500;

/* Binding and a first load take about this long even for few rows. */
static const double FIRST_RUN_MS = 1;

/* Binding may show that the statement should stay after all. So it waits until this run and the
 * earlier ones together take SQLite long enough to hide it. */
static const double BINDING_EARNED_MS = 4;

/* Even a short pilot run is much to add to a run of under FIRST_RUN_MS. So a statement has no more
 * after this many such runs in a row, unless the sampler finds that its values are of another kind.
 */
enum { MOST_QUICK_PILOTS = 3 };

/* The least that an instruction of SQLite's takes. */
static const double STEP_MS = 5e-6;

struct route *route_create(struct connection *connection, const char *sql, size_t length,
                           bool is_part) {
  struct route *route = calloc(1, sizeof *route + length + 1);
  if (!route)
    return NULL;
  route->references = 1;
  route->connection = connection;
  route->is_part = is_part;
  memcpy(route->sql, sql, length);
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
  kept_queries_clear(&route->queries);
  sqlite3_finalize(route->value_reader);
  sqlite3_free(route->replacement);
  binding_clear(&route->binding);
  arena_clear(&route->examination.arena);
  connection_release(route->connection);
  free(route);
}

bool route_decline(struct route *route, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(route->reason, sizeof route->reason, format, arguments);
  va_end(arguments);
  return false;
}

/* A refusal goes on to advise the user of a gpusort table, after a semicolon. */
bool route_excuse(struct route *route, struct status *status) {
  if (status_is_final(status) || status->code == STATUS_OK)
    return false;
  const char *reason =
      status->quotes_data ? "a function fails on one of its values" : status->message;
  route_decline(route, "%.*s", (int)strcspn(reason, ";"), reason);
  status->code = STATUS_OK;
  sqlite_clear_error(route->connection->db);
  return false;
}

static int setting_of(const struct route *route) {
  return route->connection->engine.settings.route;
}

static bool has_large_table(const struct outline *outline) {
  for (int i = 0; i < outline->count; i++)
    if (table_ref_is_large(&outline->refs[i]))
      return true;
  return false;
}

/* SQLite counts a table-valued function as main's, and begins a transaction there. */
static bool may_lock_main(sqlite3 *db, const struct outline *outline) {
  const char *file = sqlite3_db_filename(db, "main");
  bool may = !file || !*file;
  for (int i = 0; i < outline->count; i++)
    may |= sqlite3_stricmp(outline->refs[i].size.database, "main") == 0;
  return may;
}

static bool examine(struct route *route, const struct values *values, struct status *status) {
  struct examination *found = &route->examination;
  sqlite3 *db = route->connection->db;
  bool weighs = found->setting == ROUTE_AUTO;
  const char *objection =
      skim_statement(route->sql, weighs && route->for_columns ? ROUTE_ALWAYS : found->setting);
  if (objection || !route->connection->router)
    return route_decline(route, "%s",
                         objection ? objection : "gpusort's modules have been dropped");
  if (!outline_make(db, &found->arena, router_sizes(route->connection), route->sql, &found->outline,
                    status)) {
    found->unsupported = status->code == STATUS_ERROR;
    return route_excuse(route, status);
  }
  found->outline.fetched_columns = route->for_columns ? route->consumer->column_count : 0;
  if (found->outline.count == 0)
    return route_decline(route, "it reads no table");
  if (!may_lock_main(db, &found->outline))
    return route_decline(route, "it reads no table of main, which routing would lock");
  if (weighs && !has_large_table(&found->outline))
    return route_decline(route, "its tables are small");
  if (!sqlite_plan_read(db, &found->arena, route->sql, &found->outline, values, &found->plan,
                        status))
    return route_excuse(route, status);
  objection = weighs ? sqlite_cost_objection(&found->plan, &found->outline, route->is_part) : NULL;
  return !objection || route_decline(route, "%s", objection);
}

bool route_examine(struct route *route, const struct values *values, bool afresh,
                   struct status *status) {
  struct examination *found = &route->examination;
  double now = control_now_ms();
  if (afresh || !found->at_ms || now > found->at_ms + EXAMINATION_MS ||
      found->setting != setting_of(route) ||
      (found->plan.follows_values && found->values != values->hash)) {
    arena_clear(&found->arena);
    kept_queries_clear(&route->queries);
    *found =
        (struct examination){.at_ms = now, .setting = setting_of(route), .values = values->hash};
    found->stays = !examine(route, values, status);
    found->at_ms = status_is_final(status) ? 0 : now;
  }
  return !found->stays;
}

double route_sqlite_ms(const struct route *route, const struct values *values) {
  const struct experience *past = &route->experience;
  return MAXIMUM(route->examination.cost.ms,
                 past->sqlite_values == values->hash ? past->sqlite_ms : 0);
}

static bool estimate_sqlite(struct route *route, const struct values *values,
                            struct status *status) {
  struct examination *found = &route->examination;
  struct arena scratch = {0};
  if (found->costed_values == values->hash)
    return true;
  found->cost = sqlite_cost_estimate(
      &(struct sampler){route->connection->db, &scratch, &found->outline, values, status,
                        router_may_keep_statements(route->connection, &(struct status){0})
                            ? &route->queries
                            : NULL},
      &found->plan, route->is_part);
  arena_clear(&scratch);
  sqlite_clear_error(route->connection->db);
  found->pilot_fell_short = false;
  found->costed_values = status_is_final(status) ? 0 : values->hash;
  return found->costed_values;
}

bool route_sqlite_takes(struct route *route, const struct values *values, double ms,
                        struct status *status) {
  struct examination *found = &route->examination;
  const struct experience *past = &route->experience;
  struct arena scratch = {0};
  if (route_sqlite_ms(route, values) >= ms)
    return true;
  if (found->pilot_fell_short || past->sqlite_values == values->hash ||
      (past->quick_runs >= MOST_QUICK_PILOTS && found->cost.ms < FIRST_RUN_MS))
    return false;
  double found_ms = pilot_run(
      &(struct sampler){route->connection->db, &scratch, &found->outline, values, status, NULL},
      &found->plan, route->is_part, found->cost.ms, ms);
  arena_clear(&scratch);
  sqlite_clear_error(route->connection->db);
  found->cost.ms = MAXIMUM(found->cost.ms, found_ms);
  found->pilot_fell_short = found_ms < ms && !status_is_final(status);
  return found_ms >= ms;
}

bool route_is_promising(struct route *route, const struct values *values, struct status *status) {
  const struct experience *past = &route->experience;
  if (sqlite3_txn_state(route->connection->db, "main") == SQLITE_TXN_WRITE)
    return route_decline(route, "a write transaction is open");
  if (setting_of(route) == ROUTE_ALWAYS)
    return true;
  if (!estimate_sqlite(route, values, status))
    return false;
  double floor_ms = route->binding.vtab
                        ? KERNEL_FLOOR_MS
                        : MAXIMUM(FIRST_RUN_MS, BINDING_EARNED_MS - past->credit_ms);
  bool slow = route_sqlite_takes(route, values, MAXIMUM(floor_ms, past->least_ms / 2), status);
  double sqlite_ms = route_sqlite_ms(route, values);
  if (!slow)
    return route_decline(route, sqlite_ms < floor_ms ? "an index answers it, or it has little to do"
                                                     : "SQLite is expected to be about as quick");
  /* The reason is still that of the last failure. */
  return !past->failures || past->credit_ms >= sqlite_ms * (4 << MINIMUM(past->failures, 10));
}

/* A statement that returns rows as it goes has done little by its first. */
void route_passed_through(struct route *route, uint64_t values, double first_row_ms, int steps,
                          int64_t rows) {
  struct experience *past = &route->experience;
  past->sqlite_values = values;
  past->sqlite_ms = MAXIMUM(first_row_ms, steps * STEP_MS);
  past->quick_runs =
      past->sqlite_ms < FIRST_RUN_MS ? MINIMUM(past->quick_runs + 1, MOST_QUICK_PILOTS) : 0;
  past->credit_ms += past->sqlite_ms >= FIRST_RUN_MS ? past->sqlite_ms : 0;
  history_add(&route->connection->history,
              &(struct record){.name = route->sql,
                               .reason = {route->reason},
                               .rows_out = rows,
                               .is_statement = true,
                               .in_sqlite = true,
                               .report = &(struct report){.backend = "sqlite",
                                                          .run_ms = first_row_ms,
                                                          .reading.reason = "it ran in SQLite"}});
}
