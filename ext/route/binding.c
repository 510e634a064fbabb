#include "ext/route/binding.h"

#include "ext/column/hash.h"
#include "ext/parse/parse.h"
#include "ext/route/order/row_order.h"
#include "ext/route/route.h"
#include "ext/route/router.h"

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

struct order_hook {
  struct plan_hook base;
  struct arena arena;
  struct loop_nest nest;
  bool is_part;
};

static bool follow_order(const struct plan_hook *base, struct arena *arena, struct plan *plan,
                         struct status *status) {
  const struct order_hook *hook = (const struct order_hook *)base;
  return row_order_follow(arena, plan, &hook->nest, hook->is_part, status);
}

/* The caller clears the hook's arena, even after a failure. */
static bool read_plan(struct route *route, const struct values *values, struct order_hook *hook,
                      struct status *status) {
  *hook = (struct order_hook){{follow_order},
                              .nest = {route->connection->db, route->sql, .values = values},
                              .is_part = route->is_part};
  return loop_nest_read(&hook->nest, &hook->arena, status);
}

bool binding_may_call(const struct route *route, const struct plan *plan, struct status *status) {
  bool allowed;
  return function_list_allows(&route->connection->functions, plan->calls, plan->call_count,
                              &allowed, status) &&
         (allowed || status_fail(status, STATUS_ERROR, "the authorizer hides a call in it"));
}

/* The old plan goes last, so that the cache keeps the columns of its tables. */
static bool bind_again(struct route *route, const struct plan_hook *hook, struct status *status) {
  struct connection *connection = route->connection;
  struct binding *binding = &route->binding;
  sqlite3_stmt *original = sqlite_prepare_any(connection->db, status, "%s", route->sql);
  struct vtab *vtab = original ? vtab_open_routed(connection, route->sql, hook, status) : NULL;
  const struct plan *plan = vtab ? vtab->prepared->plan : NULL;
  bool ok = plan && binding_may_call(route, plan, status) &&
            (sqlite3_column_count(original) == plan->column_count ||
             status_fail(status, STATUS_ERROR, "the authorizer hides a part of it"));
  binding->signature = original ? signature_of(original) : 0;
  sqlite3_finalize(original);
  if (!ok) {
    vtab_close_routed(vtab);
    vtab = NULL;
  }
  vtab_close_routed(binding->vtab);
  binding->vtab = vtab;
  return ok;
}

/* Binds again unless only the values are new, and SQLite's plan for them is the same. That plan
 * is read for all new values, since one set does not show whether another would change it. */
static bool follow_plan(struct route *route, const struct values *values, bool outdated,
                        struct status *status) {
  struct binding *binding = &route->binding;
  struct order_hook hook;
  bool ok = read_plan(route, values, &hook, status);
  if (ok && (outdated || hook.nest.top->hash != binding->plan_hash)) {
    ok =
        binding->open_runs
            ? route_decline(route, "SQLite's plan has changed while another run of it is half read")
            : bind_again(route, &hook.base, status);
  }
  if (ok) {
    binding->plan_hash = hook.nest.top->hash;
    binding->values = values->hash;
  }
  arena_clear(&hook.arena);
  return ok;
}

bool route_bind(struct route *route, const struct values *values, struct status *status) {
  struct binding *binding = &route->binding;
  int preparations, workers = sqlite3_limit(route->connection->db, SQLITE_LIMIT_WORKER_THREADS, -1);
  if (!router_may_keep_statements(route->connection, status) ||
      !count_preparations(route, &preparations, status))
    return route_excuse(route, status);
  bool outdated = preparations != binding->preparations || workers != binding->workers ||
                  !binding->vtab || !binding->vtab->prepared->hooked;
  if (!outdated && binding->values == values->hash)
    return true;
  if (outdated && binding->vtab && !binding->open_runs &&
      !route_examine(route, values, true, status))
    return false;
  if (follow_plan(route, values, outdated, status)) {
    binding->preparations = preparations;
    binding->workers = workers;
    return true;
  }
  route->examination.stays = route->examination.unsupported = status->code == STATUS_ERROR;
  return route_excuse(route, status);
}

/* A text that SQLite cannot plan is bound all the same, so that the binder may say what is wrong.
 */
struct prepared *binding_explain(struct route *route, struct status *status) {
  struct order_hook hook = {0};
  bool planned =
      text_resembles_select(route->sql) && read_plan(route, &NO_VALUES, &hook, &(struct status){0});
  sqlite_clear_error(route->connection->db);
  struct prepared *prepared = prepared_create(
      route->connection, &(struct location){"temp", NULL, true, true, planned ? &hook.base : NULL},
      route->sql, status);
  arena_clear(&hook.arena);
  return prepared;
}

void binding_clear(struct binding *binding) {
  sqlite3_finalize(binding->sentinel);
  vtab_close_routed(binding->vtab);
}
