#include "ext/door/rewrite.h"

#include "ext/door/parts.h"
#include "ext/route/router.h"
#include "ext/route/run.h"
#include "ext/route/skim.h"
#include "ext/source/table.h"
#include "ext/vtab/eponymous.h"

/* A statement with no parts to route is searched for them again after this long. */
static const double PARTS_MS = 2000;

static const struct plan_column *column_of_part(const struct route *route, int column) {
  return route->is_part ? &route->binding.vtab->prepared->plan->columns[column] : NULL;
}

/* A part's column has the affinity of its declared type. A CAST has one but no type, so it is given
 * one. */
static const char *type_of(const struct route *route, sqlite3_stmt *original, int column) {
  static const char *const types[] = {"", "", "TEXT", "NUMERIC", "INTEGER", "REAL"};
  const struct plan_column *part = column_of_part(route, column);
  const char *type = declared_type(original, column);
  return !part || (*type && affinity_of_type(type, false) == part->affinity)
             ? type
             : types[part->affinity];
}

/* A replacement prepares the original when it runs, by when the authorizer may have been lifted. So
 * what it hides now stays in SQLite. With a watcher, its rulings on the original have been seen. */
static bool hides_nothing(struct route *route, struct status *status) {
  const struct connection *connection = route->connection;
  if (connection->watcher && !ignored_has_any(&connection->ignored))
    return true;
  /* The first look may only find that a function or a view has changed. */
  return route_bind(route, &NO_VALUES, status) &&
         (run_is_authorized(route, status) ||
          (route->binding.preparations < 0 && route_bind(route, &NO_VALUES, status) &&
           run_is_authorized(route, status)));
}

static bool create_table(struct route *route, sqlite3_stmt *original, char name[ROUTED_NAME_BYTES],
                         struct status *status) {
  int count = sqlite3_column_count(original);
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (int i = 0; i < count; i++) {
    const char *type = type_of(route, original, i);
    sqlite3_str_appendf(text, *type ? "%sc%d %Q" : "%sc%d", i ? ", " : "", i + 1, type);
    if (route->is_part)
      sqlite3_str_appendf(text, " COLLATE \"%w\"",
                          column_of_part(route, i)->declared.collation_name);
  }
  char *columns = sqlite3_str_finish(text);
  bool ok = (columns || status_no_memory(status)) &&
            routed_table_create(route->connection, columns, count, name, status);
  sqlite3_free(columns);
  return ok && hides_nothing(route, status);
}

/* Naming the parameters in the order of their numbers gives each the number that it had. */
bool rewrite_append_select(struct route *route, sqlite3_stmt *original, sqlite3_str *text,
                           char name[ROUTED_NAME_BYTES], struct status *status) {
  if (sqlite3_bind_parameter_count(original) > MOST_VALUES)
    return status_fail(status, STATUS_ERROR, "it has more than %d parameters", MOST_VALUES);
  if (!sqlite3_column_count(original))
    return status_fail(status, STATUS_ERROR, "the authorizer hides it");
  if (!create_table(route, original, name, status))
    return false;
  for (int i = 0; i < sqlite3_column_count(original); i++) {
    const struct plan_column *part = column_of_part(route, i);
    sqlite3_str_appendf(text, "%s%sc%d AS \"%w\"", i ? ", " : "SELECT ",
                        part && part->affinity == AFFINITY_NONE ? "+" : "", i + 1,
                        part ? part->declared.name : sqlite3_column_name(original, i));
  }
  sqlite3_str_appendf(text, " FROM %s(", name);
  route->expired_signature = 0;
  routed_table_append_ticket(text, route, signature_of(original));
  for (int i = 1; i <= sqlite3_bind_parameter_count(original); i++) {
    const char *parameter = sqlite3_bind_parameter_name(original, i);
    sqlite3_str_appendf(text, ", %s", parameter ? parameter : "?");
  }
  sqlite3_str_appendall(text, ")");
  return true;
}

static bool have_same_parameters(sqlite3_stmt *a, sqlite3_stmt *b) {
  bool same = sqlite3_bind_parameter_count(a) == sqlite3_bind_parameter_count(b);
  for (int i = 1; same && i <= sqlite3_bind_parameter_count(a); i++) {
    const char *first = sqlite3_bind_parameter_name(a, i),
               *second = sqlite3_bind_parameter_name(b, i);
    same = first && second ? strcmp(first, second) == 0 : first == second;
  }
  return same;
}

/* Takes over the text. */
static bool adopt(struct route *route, sqlite3_stmt *original, sqlite3_str *text,
                  struct status *status) {
  char *sql = sqlite3_str_finish(text);
  sqlite3_stmt *replacement = sql || status_no_memory(status)
                                  ? sqlite_prepare_any(route->connection->db, status, "%s", sql)
                                  : NULL;
  bool ok = replacement && ((signature_of(replacement) == signature_of(original) &&
                             have_same_parameters(replacement, original)) ||
                            status_fail(status, STATUS_ERROR,
                                        "its column names or declared types cannot be reproduced"));
  sqlite3_finalize(replacement);
  route->replacement = ok ? sql : NULL;
  route->replaced_signature = signature_of(original);
  sqlite3_free(ok ? NULL : sql);
  return ok;
}

/* Unless it has proved slow, binding waits for a run that deserves it or is sure to come. */
static bool is_routed_whole(struct route *route, const struct values *values, bool slow,
                            struct status *status) {
  const struct examination *found = &route->examination;
  if (!route_examine(route, values, found->stays, status) || route_would_lock_main(route))
    return false;
  if (slow || found->setting != ROUTE_AUTO || found->cost.ms >= QUICK_MS)
    return route_bind(route, values, status);
  const char *objection = sqlite_cost_objection(&found->plan, &found->outline);
  return !objection || route_decline(route, "%s", objection);
}

bool rewrite_statement(struct route *route, const struct values *values, bool slow,
                       struct status *status) {
  char name[ROUTED_NAME_BYTES];
  bool whole = is_routed_whole(route, values, slow, status);
  if (!whole && (status_is_final(status) || !route->examination.unsupported))
    return false;
  sqlite3_stmt *original = sqlite_prepare_any(route->connection->db, status, "%s", route->sql);
  bool ok =
      original && (sqlite3_stmt_readonly(original) || route_decline(route, "it is not a SELECT"));
  if (ok && whole && route->replacement && !route->has_parts &&
      route->replaced_signature == signature_of(original)) {
    route->expired_signature = 0;
    ok = create_table(route, original, name, status); /* which asks the authorizer again */
  } else if (ok) {
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_free(route->replacement);
    route->replacement = NULL;
    ok = whole ? rewrite_append_select(route, original, text, name, status)
               : parts_replace(route, text, status);
    if (!ok)
      sqlite3_free(sqlite3_str_finish(text));
    ok = ok && adopt(route, original, text, status);
    route->has_parts = ok && !whole;
  }
  sqlite3_finalize(original);
  return ok || route_excuse(route, status);
}

sqlite3_stmt *rewrite_parts(struct route *route, const struct values *values,
                            struct status *status) {
  double now = control_now_ms();
  if (!values_are_copies(values) ||
      (!route->has_parts && route->searched_ms && now < route->searched_ms + PARTS_MS))
    return NULL;
  route->searched_ms = now;
  sqlite3_stmt *replacement =
      rewrite_statement(route, values, true, status) && route->has_parts
          ? sqlite_prepare_any(route->connection->db, status, "%s", route->replacement)
          : NULL;
  route_excuse(route, status);
  return replacement;
}

char *rewrite_text(struct connection *connection, const char *sql, bool slow,
                   struct status *status) {
  if (skim_statement(sql, connection->engine.settings.route))
    return NULL;
  eponymous_follow_main(connection);
  size_t length = statement_length(sql);
  struct route *route = router_find(connection, sql, length, false);
  /* A replacement could not hand a pointer on to the original. */
  char *text = route && rewrite_statement(route, &NO_VALUES, slow, status) &&
                       !route->examination.outline.may_pass_pointer
                   ? sqlite3_mprintf("%s%s", route->replacement, sql + length)
                   : NULL;
  route_release(route);
  return text;
}
