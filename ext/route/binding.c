#include "ext/route/binding.h"

#include "ext/column/hash.h"
#include "ext/route/route.h"
#include "ext/route/router.h"
#include "ext/route/tie_rules.h"

const char *declared_type(sqlite3_stmt *statement, int column) {
  const char *type =
      sqlite3_api->column_decltype ? sqlite3_column_decltype(statement, column) : NULL;
  return type ? type : "";
}

static uint64_t add_text(uint64_t hash, const char *text) {
  text = text ? text : "";
  return hash_mix(hash + hash_string(string_of_text(text)));
}

uint64_t signature_of(sqlite3_stmt *statement) {
  uint64_t hash = 1;
  for (int i = 0; i < sqlite3_column_count(statement); i++)
    hash = add_text(add_text(hash, sqlite3_column_name(statement, i)), declared_type(statement, i));
  return hash;
}

/* The sentinel names all that the statement does, and stops before reading any of it. */
static bool count_preparations(struct route *route, int *count, struct status *status) {
  bool ok = route->binding.sentinel ||
            (route->binding.sentinel = sqlite_prepare_any(
                 route->connection->db, status, "SELECT EXISTS (%s\n) LIMIT 0", route->sql));
  if (ok) {
    sqlite_next(route->binding.sentinel, &ok, status);
    sqlite3_reset(route->binding.sentinel);
    *count = 1 + sqlite3_stmt_status(route->binding.sentinel, SQLITE_STMTSTATUS_REPREPARE, 0);
  }
  return ok;
}

/* The old plan goes last, so that the cache keeps the columns of its tables. */
static bool bind_again(struct route *route, struct status *status) {
  struct connection *connection = route->connection;
  sqlite3_stmt *original = sqlite_prepare_any(connection->db, status, "%s", route->sql);
  struct vtab *vtab = original ? vtab_open_routed(connection, route->sql, status) : NULL;
  const struct plan *plan = vtab ? vtab->prepared->plan : NULL;
  struct examination *found = &route->examination;
  char reversed[PRAGMA_WORD_BYTES];
  bool allowed = false;
  bool ok = plan &&
            function_list_allows(&connection->functions, plan->calls, plan->call_count, &allowed,
                                 status) &&
            ((allowed && sqlite3_column_count(original) == plan->column_count) ||
             status_fail(status, STATUS_ERROR, "the authorizer hides a part of it")) &&
            sqlite_pragma(connection->db, "main", "reverse_unordered_selects", reversed, status);
  found->plan.in_table_order &= ok && reversed[0] == '0';
  const uint8_t *checks =
      ok ? tie_rules_apply(&found->arena, plan, &found->plan, route->is_part, status) : NULL;
  for (int i = 0; checks && i < plan->node_count; i++)
    ((struct node *)plan->nodes[i])->checks = checks[plan->nodes[i]->id];
  route->binding.signature = original ? signature_of(original) : 0;
  sqlite3_finalize(original);
  vtab_close_routed(route->binding.vtab);
  route->binding.vtab = checks ? vtab : NULL;
  vtab_close_routed(checks ? NULL : vtab);
  return checks;
}

bool route_bind(struct route *route, const struct values *values, struct status *status) {
  int preparations;
  bool had_plan = route->binding.preparations;
  if (!router_may_keep_statements(route->connection, status) ||
      !count_preparations(route, &preparations, status))
    return route_excuse(route, status);
  if (preparations != route->binding.preparations || !route->binding.vtab) {
    if (route->binding.open_runs)
      return route_decline(route, "the schema has changed while another run of it is half read");
    if (had_plan && !route_examine(route, values, true, status))
      return false;
    route->binding.preparations = bind_again(route, status) ? preparations : 0;
  }
  if (route->binding.vtab)
    return true;
  route->examination.stays = route->examination.unsupported = status->code == STATUS_ERROR;
  return route_excuse(route, status);
}

struct prepared *binding_explain(struct route *route, struct status *status) {
  return prepared_create(route->connection, &(struct location){"temp", NULL, true, true},
                         route->sql, status);
}

void binding_clear(struct binding *binding) {
  sqlite3_finalize(binding->sentinel);
  vtab_close_routed(binding->vtab);
}
