/* The module: creating, connecting and dropping gpusort tables. */
#include "ext/vtab/vtab.h"

#include <stdlib.h>

#include "ext/vtab/cursor.h"
#include "ext/vtab/pushdown.h"

/* A table's columns as last declared. ALTER TABLE makes SQLite connect every table again; if the
 * source has gone by then, these let a query get as far as the error that says so. */
struct declaration {
  struct declaration *next;
  char *key, *sql; /* from sqlite3_malloc */
};

static char *declaration_key(const struct vtab *vtab) {
  return sqlite3_mprintf("%Q %Q %s", vtab->database, vtab->name, vtab->definition);
}

static struct declaration **find_declaration(struct connection *connection, const char *key) {
  struct declaration **link = &connection->declarations;
  while (*link && strcmp((*link)->key, key) != 0)
    link = &(*link)->next;
  return link;
}

static void forget_declaration(struct declaration **link) {
  struct declaration *declaration = *link;
  if (!declaration)
    return;
  *link = declaration->next;
  sqlite3_free(declaration->key);
  sqlite3_free(declaration->sql);
  free(declaration);
}

void vtab_forget_declarations(struct connection *connection) {
  while (connection->declarations)
    forget_declaration(&connection->declarations);
}

/* Keeps the table's declaration, or gives it the kept one if it has none. */
static bool exchange_declaration(struct vtab *vtab, struct status *status) {
  char *key = declaration_key(vtab);
  if (!key)
    return status_no_memory(status);
  struct declaration **link = find_declaration(vtab->connection, key);
  if (!vtab->declaration) {
    const char *sql = *link ? (*link)->sql : OWN_TABLE "missing_source)";
    sqlite3_free(key);
    return (vtab->declaration = arena_copy(&vtab->arena, sql, strlen(sql), status));
  }
  forget_declaration(link);
  struct declaration *kept = malloc(sizeof *kept);
  if (!kept) {
    sqlite3_free(key);
    return status_no_memory(status);
  }
  *kept = (struct declaration){*link, key, sqlite3_mprintf("%s", vtab->declaration)};
  *link = kept;
  if (kept->sql)
    return true;
  forget_declaration(link);
  return status_no_memory(status);
}

/* Finishes a string, and moves it into the arena. NULL on failure. */
static const char *keep_text(struct arena *arena, sqlite3_str *builder, struct status *status) {
  const char *text = NULL;
  if (sqlite3_str_errcode(builder) != SQLITE_OK)
    status_no_memory(status);
  else
    text = arena_copy(arena, sqlite3_str_length(builder) ? sqlite3_str_value(builder) : "",
                      (size_t)sqlite3_str_length(builder), status);
  sqlite3_free(sqlite3_str_finish(builder));
  return text;
}

/* The source's own type names are not copied: ANY and HIDDEN would mean something else here. */
static const char *write_declaration(struct prepared *prepared, struct status *status) {
  const struct plan *plan = prepared->plan;
  static const char *const types[] = {[AFFINITY_NONE] = "",
                                      [AFFINITY_BLOB] = "",
                                      [AFFINITY_TEXT] = " TEXT",
                                      [AFFINITY_NUMERIC] = " NUMERIC",
                                      [AFFINITY_INTEGER] = " INTEGER",
                                      [AFFINITY_REAL] = " REAL"};
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < plan->column_count; i++) {
    const struct schema_column *column = &plan->columns[i].declared;
    sqlite3_str_appendf(sql, "%s\"%w\"%s", i ? ", " : OWN_TABLE, column->name,
                        types[column->affinity]);
    /* Only then does SQLite ask for the order that answers min() at once. */
    if (plan->columns[i].expr == plan->rowid)
      sqlite3_str_appendall(sql, " NOT NULL");
    if (column->collation != COLLATION_BINARY)
      sqlite3_str_appendf(sql, " COLLATE \"%w\"", column->collation_name);
  }
  for (int i = 0; i < plan->parameter_count; i++)
    sqlite3_str_appendf(sql, ", \"%w\" BLOB HIDDEN", plan->parameters[i].column_name);
  sqlite3_str_appendall(sql, ")");
  return keep_text(&prepared->arena, sql, status);
}

static bool bind(struct vtab *vtab, bool creating, const struct plan_hook *hook,
                 struct status *status) {
  struct location location = {vtab->database, vtab->routed ? NULL : vtab->name, creating,
                              vtab->routed, hook};
  struct prepared *prepared =
      prepared_create(vtab->connection, &location, vtab->definition, status);
  const char *declaration = prepared ? write_declaration(prepared, status) : NULL;
  bool ok = declaration &&
            (vtab->declaration || (vtab->declaration = arena_copy(&vtab->arena, declaration,
                                                                  strlen(declaration), status))) &&
            (strcmp(vtab->declaration, declaration) == 0 ||
             status_fail(
                 status, STATUS_ERROR,
                 "the columns that %s reads have changed; create it again, or reopen the database",
                 vtab->name));
  prepared_release(ok ? vtab->prepared : prepared);
  vtab->prepared = ok ? prepared : vtab->prepared;
  return ok;
}

bool vtab_bind_again(struct vtab *vtab, struct status *status) {
  return bind(vtab, false, NULL, status);
}

bool vtab_revive(struct vtab *vtab, struct status *status) {
  return vtab->prepared || bind(vtab, false, NULL, status);
}

static int disconnect(sqlite3_vtab *base) {
  struct vtab *vtab = (struct vtab *)base;
  prepared_release(vtab->prepared);
  sqlite3_finalize(vtab->echo);
  arena_clear(&vtab->arena);
  sqlite3_free(base->zErrMsg);
  connection_release(vtab->connection);
  free(vtab);
  return SQLITE_OK;
}

static int destroy(sqlite3_vtab *base) {
  struct vtab *vtab = (struct vtab *)base;
  char *key = declaration_key(vtab);
  if (key)
    forget_declaration(find_declaration(vtab->connection, key));
  sqlite3_free(key);
  vtab->connection->dropping = true;
  prepared_release(vtab->prepared);
  vtab->prepared = NULL;
  vtab->connection->dropping = false;
  return disconnect(base);
}

/* SQLite has split the definition at its commas. */
static bool read_arguments(struct vtab *vtab, int count, const char *const *arguments,
                           struct status *status) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (int i = 3; i < count; i++)
    sqlite3_str_appendf(text, "%s%s", i > 3 ? ", " : "", arguments[i]);
  return (vtab->definition = keep_text(&vtab->arena, text, status)) &&
         (vtab->database = arena_copy(&vtab->arena, arguments[1], strlen(arguments[1]), status)) &&
         (vtab->name = arena_copy(&vtab->arena, arguments[2], strlen(arguments[2]), status));
}

static bool declare(struct vtab *vtab, struct status *status) {
  sqlite3 *db = vtab->connection->db;
  int code = sqlite3_declare_vtab(db, vtab->declaration);
  if (code == SQLITE_OK)
    code = sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
  return code == SQLITE_OK || sqlite_fail(status, db, code);
}

/* If another connection has changed a schema, reading it makes SQLite throw away the schema of
 * `temp` too, with the table that is being created, and then crash on our success. A statement
 * prepared beforehand tells. SQLITE_SCHEMA has SQLite run the CREATE again. */
static bool bind_new_table(struct vtab *vtab, struct status *status) {
  sqlite3 *db = vtab->connection->db;
  sqlite3_stmt *sentinel =
      sqlite_prepare(db, status, "SELECT 1 FROM \"%w\".sqlite_master LIMIT 0", vtab->database);
  bool ok = (sentinel || sqlite_was_refused(db, status)) && bind(vtab, true, NULL, status);
  if (ok && sentinel)
    sqlite_next(sentinel, &ok, status);
  if (ok && sentinel && sqlite3_stmt_status(sentinel, SQLITE_STMTSTATUS_REPREPARE, 0)) {
    status->host_code = SQLITE_SCHEMA;
    ok = status_fail(status, STATUS_HOST, "%s", sqlite3_errstr(SQLITE_SCHEMA));
  }
  sqlite3_finalize(sentinel);
  return ok;
}

static int open_table(struct connection *connection, int count, const char *const *arguments,
                      sqlite3_vtab **out, char **message, bool creating) {
  struct vtab *vtab = calloc(1, sizeof *vtab);
  if (!vtab)
    return SQLITE_NOMEM;
  vtab->connection = connection;
  connection->references++;

  struct status status;
  if (!read_arguments(vtab, count, arguments, &status) ||
      !(creating ? bind_new_table(vtab, &status)
                 : bind(vtab, false, NULL, &status) || status.code == STATUS_ERROR) ||
      !exchange_declaration(vtab, &status) || !declare(vtab, &status)) {
    disconnect(&vtab->base);
    return error_to_sqlite(&status, message);
  }
  *out = &vtab->base;
  return SQLITE_OK;
}

struct vtab *vtab_open_routed(struct connection *connection, const char *select,
                              const struct plan_hook *hook, struct status *status) {
  struct vtab *vtab = malloc(sizeof *vtab);
  if (!vtab) {
    status_no_memory(status);
    return NULL;
  }
  *vtab = (struct vtab){.connection = connection,
                        .database = "temp",
                        .name = "the statement",
                        .definition = select,
                        .routed = true};
  connection->references++;
  if (bind(vtab, true, hook, status))
    return vtab;
  disconnect(&vtab->base);
  return NULL;
}

void vtab_close_routed(struct vtab *vtab) {
  if (vtab)
    disconnect(&vtab->base);
}

static int create(sqlite3 *db, void *connection, int count, const char *const *arguments,
                  sqlite3_vtab **out, char **message) {
  (void)db;
  return open_table(connection, count, arguments, out, message, true);
}

static int connect(sqlite3 *db, void *connection, int count, const char *const *arguments,
                   sqlite3_vtab **out, char **message) {
  (void)db;
  return open_table(connection, count, arguments, out, message, false);
}

static const sqlite3_module module = {.xCreate = create,
                                      .xConnect = connect,
                                      .xBestIndex = pushdown_best_index,
                                      .xDisconnect = disconnect,
                                      .xDestroy = destroy,
                                      .xOpen = cursor_open,
                                      .xClose = cursor_close,
                                      .xFilter = cursor_filter,
                                      .xNext = cursor_next,
                                      .xEof = cursor_at_end,
                                      .xColumn = cursor_column,
                                      .xRowid = cursor_rowid};

int vtab_module_register(struct connection *connection) {
  return connection_add_module(connection, "gpusort", &module);
}

/* Preparing a query has SQLite resolve the name, connect the table, and ask it for a plan. */
static struct vtab *resolve(struct connection *connection, const char *database,
                            int database_length, const char *name) {
  char *schema = database ? sqlite3_mprintf("%.*s", database_length, database) : NULL;
  char *sql = database ? sqlite3_mprintf("SELECT 1 FROM \"%w\".\"%w\"", schema, name)
                       : sqlite3_mprintf("SELECT 1 FROM \"%w\"", name);
  sqlite3_stmt *statement = NULL;
  connection->last_planned = NULL;
  if (sql && (schema || !database))
    sqlite3_prepare_v2(connection->db, sql, -1, &statement, NULL);
  struct vtab *vtab = connection->last_planned;
  sqlite3_finalize(statement);
  sqlite3_free(sql);
  sqlite3_free(schema);
  return vtab && sqlite3_stricmp(vtab->name, name) == 0 ? vtab : NULL;
}

struct vtab *vtab_find(struct connection *connection, const char *name, struct status *status) {
  const char *dot = strchr(name, '.');
  struct vtab *vtab = resolve(connection, NULL, 0, name);
  if (!vtab && dot)
    vtab = resolve(connection, name, (int)(dot - name), dot + 1);
  if (!vtab)
    status_fail(status, STATUS_ERROR, "no gpusort table \"%s\"", name);
  return vtab && vtab_revive(vtab, status) ? vtab : NULL;
}
