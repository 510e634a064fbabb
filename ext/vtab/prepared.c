#include "ext/vtab/prepared.h"

#include <stdlib.h>

#include "ext/bind/bind.h"
#include "ext/optimize/optimize.h"
#include "ext/parse/token.h"
#include "ext/plan/explain.h"
#include "ext/plan/planner.h"
#include "ext/source/collations.h"
#include "ext/source/view.h"
#include "ext/vtab/stack.h"
#include "ext/vtab/vtab.h"

struct finder {
  sqlite3 *db;
  const struct location *location;
  struct bare_name *bare_names;
};

/* A stored table reads its own file only. That file may have had another schema name when the table
 * was created, so on connecting, a name that can mean nothing else means it. */
static bool choose_database(const struct finder *finder, const char **database,
                            struct status *status) {
  const struct location *location = finder->location;
  if (sqlite3_stricmp(location->database, "temp") == 0)
    return true;
  const char *named = *database;
  *database = location->database;
  if (!named || sqlite3_stricmp(named, location->database) == 0 ||
      (!location->creating &&
       (sqlite3_stricmp(named, "main") == 0 || sqlite3_txn_state(finder->db, named) < 0)))
    return true;
  return status_fail(status, STATUS_ERROR,
                     "a table stored in %s cannot read from %s; create it in temp instead",
                     location->database, named);
}

static bool note_bare_name(struct finder *finder, struct arena *arena, const struct schema *found,
                           struct status *status) {
  struct bare_name *name = arena_allocate(arena, 1, sizeof *name, status);
  if (name) {
    *name = (struct bare_name){found, finder->bare_names};
    finder->bare_names = name;
  }
  return name;
}

/* A view outside temp reads its own file only. SQLite has checked that on reading the schema. */
static const struct schema *find(void *context, struct arena *arena, const char *home,
                                 const char *database, const char *name, struct status *status) {
  struct finder *finder = context;
  const char *self = home ? NULL : finder->location->name;
  if (home)
    database = sqlite3_stricmp(home, "temp") == 0 ? database : home;
  else if (!choose_database(finder, &database, status))
    return NULL;
  const struct schema *found = source_describe(finder->db, arena, database, name, self, status);
  /* A route binds again when SQLite prepares its statement again. */
  bool may_move = !database && !finder->location->routed && !(self && names_equal(self, name));
  return found && (!may_move || note_bare_name(finder, arena, found, status)) ? found : NULL;
}

static bool authorize(void *context, const struct schema *view, struct view_column *columns,
                      int count, struct status *status) {
  return view_authorize(((const struct finder *)context)->db, view, columns, count, status);
}

static bool declare_columns(struct prepared *prepared, const struct location *location,
                            struct status *status) {
  const struct plan *plan = prepared->plan;
  int count = plan->column_count;
  struct schema_column *columns =
      arena_allocate(&prepared->arena, (size_t)count + 1, sizeof *columns, status);
  if (!columns)
    return false;
  for (int i = 0; i < count; i++)
    columns[i] = plan->columns[i].declared;
  columns[count] = (struct schema_column){"rowid", AFFINITY_INTEGER, COLLATION_BINARY, "BINARY"};
  prepared->declared = (struct schema){
      location->database, location->name, plan->encoding, count, count, columns, NULL};
  return true;
}

static bool acquire_tables(struct prepared *prepared, struct status *status) {
  const struct plan *plan = prepared->plan;
  prepared->tables =
      arena_allocate(&prepared->arena, (size_t)plan->table_count, sizeof *prepared->tables, status);
  for (int i = 0; prepared->tables && i < plan->table_count; i++)
    if (!(prepared->tables[i].base =
              base_table_acquire(prepared->connection, plan->tables[i], status)))
      return false;
  return prepared->tables;
}

static bool prepare(struct prepared *prepared, const struct location *location,
                    const char *definition, struct status *status) {
  struct function_list *functions = &prepared->connection->functions;
  struct arena *arena = &prepared->arena;
  struct finder finder = {functions->db, .location = location};
  struct catalog catalog = {.dialect = &functions->dialect,
                            .find = find,
                            .authorize = authorize,
                            .context = &finder,
                            .trusted = location->routed};
  struct plan *plan = source_encoding(functions->db, &catalog.encoding, status) &&
                              function_list_refresh(functions, true, status)
                          ? bind_text(arena, definition, &catalog, status)
                          : NULL;
  prepared->plan = plan;
  prepared->hooked = location->hook;
  prepared->bare_names = finder.bare_names;
  /* SQLite plans the outer query before the table first runs. */
  return plan && (!location->hook || location->hook->run(location->hook, arena, plan, status)) &&
         optimize_plan(arena, plan, status) &&
         (location->routed ||
          collations_find_redefined(functions->db, &functions->redefined_collations, status)) &&
         (!location->creating ||
          function_list_check(functions, plan->calls, plan->call_count, status)) &&
         (prepared->plan_text = plan_describe(arena, plan, status)) &&
         declare_columns(prepared, location, status) && acquire_tables(prepared, status);
}

struct prepared *prepared_create(struct connection *connection, const struct location *location,
                                 const char *definition, struct status *status) {
  struct prepared *prepared = malloc(sizeof *prepared);
  if (!prepared) {
    status_no_memory(status);
    return NULL;
  }
  *prepared = (struct prepared){1, .connection = connection, .preparations = -1};
  if (stack_check(location->routed, status) && prepare(prepared, location, definition, status))
    return prepared;
  prepared_release(prepared);
  return NULL;
}

struct prepared *prepared_retain(struct prepared *prepared) {
  prepared->references++;
  return prepared;
}

void prepared_release(struct prepared *prepared) {
  if (!prepared || --prepared->references)
    return;
  for (int i = 0; prepared->tables && i < prepared->plan->table_count; i++)
    base_table_release(prepared->connection, prepared->tables[i].base);
  sqlite3_finalize(prepared->sentinel);
  column_release(prepared->constants);
  arena_clear(&prepared->arena);
  free(prepared);
}

void prepared_forget_access(struct prepared *prepared) {
  prepared->views_checked = false;
  for (int i = 0; i < prepared->plan->table_count; i++)
    source_forget_access(prepared->tables[i].base->source);
}

/* It reads no rows, but has SQLite lock each view's database and verify its schema. */
static sqlite3_stmt *prepare_sentinel(const struct prepared *prepared, struct status *status) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendall(text, "SELECT 1");
  for (int i = 0; i < prepared->plan->view_count; i++)
    sqlite3_str_appendf(text, ", CASE WHEN ?1 THEN (SELECT 1 FROM \"%w\".sqlite_master) END",
                        prepared->plan->views[i].schema->database);
  return sqlite_prepare_text(prepared->connection->db, status, text);
}

static bool count_preparations(struct prepared *prepared, int *count, struct status *status) {
  if (!prepared->sentinel && !(prepared->sentinel = prepare_sentinel(prepared, status)))
    return false;
  bool ok = true;
  sqlite_next(prepared->sentinel, &ok, status);
  sqlite3_reset(prepared->sentinel);
  *count = sqlite3_stmt_status(prepared->sentinel, SQLITE_STMTSTATUS_REPREPARE, 0);
  return ok;
}

static bool calls_have_changed(const struct prepared *prepared) {
  const struct plan *plan = prepared->plan;
  for (int i = 0; i < plan->call_count; i++)
    if (dialect_replaces(&prepared->connection->functions.dialect, &plan->calls[i]) !=
        plan->calls[i].replaced)
      return true;
  return false;
}

static bool check_collations(const struct prepared *prepared, struct status *status) {
  unsigned redefined =
      prepared->plan->planner->collations & prepared->connection->functions.redefined_collations;
  return !redefined ||
         status_fail(status, STATUS_ERROR,
                     "the application has redefined %s, which the SELECT compares text under; "
                     "compare in the outer query instead",
                     collation_names[__builtin_ctz(redefined)]);
}

/* As after temp.t USING gpusort(main.t), the name may now mean a table with the very same rows. */
static bool is_hidden_by_its_mirror(struct connection *connection, const struct schema *found) {
  const struct vtab *vtab = source_has_table(connection->db, "temp", found->table)
                                ? vtab_find(connection, found->table, &(struct status){0})
                                : NULL;
  const struct schema *mirrored = vtab ? vtab->prepared->plan->mirrored : NULL;
  return mirrored && schema_is_same_table(mirrored, found);
}

static const char *first_column(const struct plan *plan, const struct schema *source) {
  return source->view ? plan_find_view(plan, source)->first_column : source->columns[0].name;
}

/* A change to temp's schema, or to a view's, has the sentinel prepared again. Others do not: a
 * table may go at any time, and an attached one may be hidden from the next statement to be
 * prepared. */
static bool find_moved_name(const struct prepared *prepared, bool expired, bool *moved,
                            struct status *status) {
  struct connection *connection = prepared->connection;
  for (const struct bare_name *name = prepared->bare_names; name && !*moved; name = name->next) {
    const struct schema *found = name->found;
    bool is_attached =
        !names_equal(found->database, "temp") && !names_equal(found->database, "main");
    bool gone = !found->view && !source_has_table(connection->db, found->database, found->table);
    bool first = true;
    if ((gone || ((expired || (is_attached && !prepared->views_checked)) &&
                  !is_hidden_by_its_mirror(connection, found))) &&
        !source_is_found_first(connection->db, found, first_column(prepared->plan, found), &first,
                               status))
      return false;
    *moved = gone || !first;
  }
  return true;
}

bool prepared_check(struct prepared *prepared, bool *outdated, struct status *status) {
  struct function_list *functions = &prepared->connection->functions;
  const struct plan *plan = prepared->plan;
  int preparations;
  if (!count_preparations(prepared, &preparations, status)) /* as after a view's DETACH */
    return *outdated = prepared->bare_names && sqlite_was_declined(functions->db, status);
  if ((preparations != prepared->preparations &&
       !collations_find_redefined(functions->db, &functions->redefined_collations, status)) ||
      !check_collations(prepared, status))
    return false;
  uint64_t forms = function_list_fingerprint(functions->db, plan->calls, plan->call_count);
  bool moved = preparations != prepared->preparations || forms != prepared->function_forms;
  if (!function_list_refresh(functions, moved && plan->call_count, status))
    return false;
  *outdated = moved && calls_have_changed(prepared);
  if (!find_moved_name(prepared, moved, outdated, status))
    return false;
  for (int i = 0; !*outdated && (moved || !prepared->views_checked) && i < plan->view_count; i++) {
    bool unchanged;
    if (!view_is_unchanged(functions->db, &plan->views[i], &unchanged, status))
      return false;
    *outdated = !unchanged;
  }
  for (int i = 0; !*outdated && (moved || !prepared->views_checked) && i < plan->inner_count; i++)
    if (!view_check_uses(functions->db, &plan->inner_uses[i], status))
      return false;
  if (!*outdated) {
    prepared->views_checked = true;
    prepared->preparations = preparations;
    prepared->function_forms = forms;
  }
  return true;
}
