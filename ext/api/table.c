/* The module: creating, connecting and dropping gpusort tables. */
#include "ext/api/table.h"

#include <stdlib.h>

#include "ext/api/cursor.h"
#include "ext/api/shape.h"
#include "ext/parse/parse.h"

/* A table's columns as last declared. ALTER TABLE makes SQLite connect every table again; if the
 * source has gone by then, these let a query get as far as the error that says so. */
struct declaration {
  struct declaration *next;
  char *key, *sql; /* from sqlite3_malloc */
};

static char *declaration_key(const struct table *table) {
  return sqlite3_mprintf("%Q %Q %s", table->database, table->name, table->definition);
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

void table_forget_declarations(struct connection *connection) {
  while (connection->declarations)
    forget_declaration(&connection->declarations);
}

/* Keeps the table's declaration, or gives it the kept one if it has none. */
static bool exchange_declaration(struct table *table, struct status *status) {
  char *key = declaration_key(table);
  if (!key)
    return status_no_memory(status);
  struct declaration **link = find_declaration(table->connection, key);
  if (!table->declaration) {
    const char *sql = *link ? (*link)->sql : "CREATE TABLE x(missing_source)";
    sqlite3_free(key);
    return (table->declaration = arena_copy(&table->arena, sql, strlen(sql), status));
  }
  forget_declaration(link);
  struct declaration *kept = malloc(sizeof *kept);
  if (!kept) {
    sqlite3_free(key);
    return status_no_memory(status);
  }
  *kept = (struct declaration){*link, key, sqlite3_mprintf("%s", table->declaration)};
  *link = kept;
  if (kept->sql)
    return true;
  forget_declaration(link);
  return status_no_memory(status);
}

const char *table_keep_text(struct table *table, sqlite3_str *builder, struct status *status) {
  const char *text = NULL;
  if (sqlite3_str_errcode(builder) != SQLITE_OK)
    status_no_memory(status);
  else
    text = arena_copy(&table->arena, sqlite3_str_length(builder) ? sqlite3_str_value(builder) : "",
                      (size_t)sqlite3_str_length(builder), status);
  sqlite3_free(sqlite3_str_finish(builder));
  return text;
}

/* The source's own type names are not copied: ANY and HIDDEN would mean something else here. */
static const char *write_declaration(struct table *table, const struct plan *plan,
                                     struct status *status) {
  static const char *const types[] = {[AFFINITY_NONE] = "",
                                      [AFFINITY_BLOB] = "",
                                      [AFFINITY_TEXT] = " TEXT",
                                      [AFFINITY_NUMERIC] = " NUMERIC",
                                      [AFFINITY_INTEGER] = " INTEGER",
                                      [AFFINITY_REAL] = " REAL"};
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < plan->column_count; i++) {
    const struct schema_column *column = &plan->columns[i].declared;
    sqlite3_str_appendf(sql, "%s\"%w\"%s", i ? ", " : "CREATE TABLE x(", column->name,
                        types[column->affinity]);
    /* Only then does SQLite ask for the order that answers min() at once. */
    if (plan->columns[i].expr == plan->rowid)
      sqlite3_str_appendall(sql, " NOT NULL");
    if (column->collation != COLLATION_BINARY)
      sqlite3_str_appendf(sql, " COLLATE \"%w\"", column->collation_name);
  }
  sqlite3_str_appendall(sql, ")");
  return table_keep_text(table, sql, status);
}

/* A stored table reads its own file only. That file may have had another schema name when the table
 * was created, so on connecting, a name that can mean nothing else means it. */
static bool choose_database(const struct table *table, bool creating, const char **database,
                            struct status *status) {
  if (sqlite3_stricmp(table->database, "temp") == 0)
    return true;
  const char *named = *database;
  *database = table->database;
  if (!named || sqlite3_stricmp(named, table->database) == 0 ||
      (!creating && (sqlite3_stricmp(named, "main") == 0 ||
                     sqlite3_txn_state(table->connection->db, named) < 0)))
    return true;
  return status_fail(status, STATUS_ERROR,
                     "a table stored in %s cannot read from %s; create it in temp instead",
                     table->database, named);
}

static struct origin *share_origin(struct connection *connection, const struct schema *schema,
                                   struct status *status) {
  for (struct table *other = connection->tables; other; other = other->next)
    if (other->plan && sqlite3_stricmp(other->plan->schema->database, schema->database) == 0 &&
        sqlite3_stricmp(other->plan->schema->table, schema->table) == 0) {
      other->origin->references++;
      return other->origin;
    }
  struct origin *origin = calloc(1, sizeof *origin);
  if (!origin) {
    status_no_memory(status);
    return NULL;
  }
  origin->references = 1;
  if ((origin->source = source_open(connection->db, schema->database, schema->table, status)))
    return origin;
  free(origin);
  return NULL;
}

static const struct expr *rowid_of(struct table *table, const struct plan *plan,
                                   struct status *status) {
  if (plan->rowid)
    return plan->rowid;
  struct expr *position = arena_allocate(&table->arena, 1, sizeof *position, status);
  if (position)
    *position = (struct expr){
        .kind = EXPR_SLOT, .level = plan->step_count, .slot = query_position_slot(plan)};
  return position;
}

static bool bind_table(struct table *table, bool creating, struct status *status) {
  struct connection *connection = table->connection;
  struct arena *arena = &table->arena;
  struct definition definition;
  if (!parse_definition(arena, table->definition, &definition, status) ||
      !choose_database(table, creating, &definition.database, status))
    return false;
  const struct schema *schema = source_describe(connection->db, arena, definition.database,
                                                definition.table, table->name, status);
  const struct plan *plan = schema ? bind_definition(arena, &definition, schema, status) : NULL;
  const char *declaration = plan ? write_declaration(table, plan, status) : NULL;
  if (!declaration || (creating && !evaluator_check(connection->evaluator, plan, status)))
    return false;
  if (table->declaration && strcmp(table->declaration, declaration) != 0)
    return status_fail(status, STATUS_ERROR,
                       "the columns of %s.%s have changed; create %s again, or reopen the database",
                       schema->database, schema->table, table->name);
  if (!(table->plan_text = plan_describe(arena, plan, status)) ||
      !(table->rowid = rowid_of(table, plan, status)) ||
      !(table->origin = share_origin(connection, schema, status)))
    return false;
  table->declaration = declaration;
  table->plan = plan;
  return true;
}

bool table_revive(struct table *table, struct status *status) {
  return table->plan || bind_table(table, false, status);
}

static int disconnect(sqlite3_vtab *base) {
  struct table *table = (struct table *)base;
  struct table **link = &table->connection->tables;
  while (*link != table)
    link = &(*link)->next;
  *link = table->next;
  if (table->origin && --table->origin->references == 0) {
    snapshot_release(table->origin->snapshot);
    source_close(table->origin->source);
    free(table->origin);
  }
  sqlite3_finalize(table->echo);
  column_release(table->constants);
  free(table->shapes);
  arena_clear(&table->arena);
  sqlite3_free(base->zErrMsg);
  connection_release(table->connection);
  free(table);
  return SQLITE_OK;
}

static int destroy(sqlite3_vtab *base) {
  struct table *table = (struct table *)base;
  char *key = declaration_key(table);
  if (key)
    forget_declaration(find_declaration(table->connection, key));
  sqlite3_free(key);
  return disconnect(base);
}

/* SQLite has split the definition at its commas. */
static bool read_arguments(struct table *table, int count, const char *const *arguments,
                           struct status *status) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (int i = 3; i < count; i++)
    sqlite3_str_appendf(text, "%s%s", i > 3 ? ", " : "", arguments[i]);
  return (table->definition = table_keep_text(table, text, status)) &&
         (table->database =
              arena_copy(&table->arena, arguments[1], strlen(arguments[1]), status)) &&
         (table->name = arena_copy(&table->arena, arguments[2], strlen(arguments[2]), status));
}

static bool declare(struct table *table, struct status *status) {
  sqlite3 *db = table->connection->db;
  int code = sqlite3_declare_vtab(db, table->declaration);
  if (code == SQLITE_OK)
    code = sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
  return code == SQLITE_OK || sqlite_fail(status, db, code);
}

static int open_table(struct connection *connection, int count, const char *const *arguments,
                      sqlite3_vtab **out, char **message, bool creating) {
  struct table *table = calloc(1, sizeof *table);
  if (!table)
    return SQLITE_NOMEM;
  table->connection = connection;
  table->next = connection->tables;
  connection->tables = table;
  connection->references++;

  struct status status;
  if (!read_arguments(table, count, arguments, &status) ||
      !(bind_table(table, creating, &status) || (!creating && status.code == STATUS_ERROR)) ||
      !exchange_declaration(table, &status) || !declare(table, &status)) {
    disconnect(&table->base);
    return error_to_sqlite(&status, message);
  }
  *out = &table->base;
  return SQLITE_OK;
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
                                      .xBestIndex = shape_best_index,
                                      .xDisconnect = disconnect,
                                      .xDestroy = destroy,
                                      .xOpen = cursor_open,
                                      .xClose = cursor_close,
                                      .xFilter = cursor_filter,
                                      .xNext = cursor_next,
                                      .xEof = cursor_at_end,
                                      .xColumn = cursor_column,
                                      .xRowid = cursor_rowid};

int table_module_register(struct connection *connection) {
  return connection_add_module(connection, "gpusort", &module);
}

/* Preparing a query has SQLite resolve the name, connect the table, and ask it for a plan. */
static struct table *resolve(struct connection *connection, const char *database,
                             int database_length, const char *name) {
  char *schema = database ? sqlite3_mprintf("%.*s", database_length, database) : NULL;
  char *sql = database ? sqlite3_mprintf("SELECT 1 FROM \"%w\".\"%w\"", schema, name)
                       : sqlite3_mprintf("SELECT 1 FROM \"%w\"", name);
  sqlite3_stmt *statement = NULL;
  connection->last_planned = NULL;
  if (sql && (schema || !database))
    sqlite3_prepare_v2(connection->db, sql, -1, &statement, NULL);
  struct table *table = connection->last_planned;
  sqlite3_finalize(statement);
  sqlite3_free(sql);
  sqlite3_free(schema);
  return table && sqlite3_stricmp(table->name, name) == 0 ? table : NULL;
}

struct table *table_find(struct connection *connection, const char *name, struct status *status) {
  const char *dot = strchr(name, '.');
  struct table *table = resolve(connection, NULL, 0, name);
  if (!table && dot)
    table = resolve(connection, name, (int)(dot - name), dot + 1);
  if (!table)
    status_fail(status, STATUS_ERROR, "no gpusort table \"%s\"", name);
  return table && table_revive(table, status) ? table : NULL;
}
