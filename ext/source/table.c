/* Finds out what a table is without touching it. A view or virtual table is never compiled or
 * connected, and pragmas run as statements, which a table of the same name cannot stand in for. */
#include "ext/source/table.h"

#include "ext/source/bytecode.h"

struct inquiry {
  sqlite3 *db;
  struct arena *arena;
  struct status *status;
  struct table *table;
  bool views_too;
  bool strict, without_rowid;
};

static const char *copy_name(const struct inquiry *inquiry, const char *text) {
  return text ? arena_copy(inquiry->arena, text, strlen(text), inquiry->status) : NULL;
}

static const char *copy_column(const struct inquiry *inquiry, sqlite3_stmt *statement, int column) {
  return copy_name(inquiry, sqlite_text(statement, column, inquiry->status));
}

static bool refuse(const struct inquiry *inquiry, const char *kind) {
  const struct schema *schema = &inquiry->table->schema;
  return status_fail(
      inquiry->status, STATUS_ERROR,
      "%s.%s is a %s; gpusort reads only ordinary tables here, so copy its rows to one",
      schema->database, schema->table, kind);
}

static bool fail_hidden(const struct inquiry *inquiry) {
  const struct schema *schema = &inquiry->table->schema;
  return status_fail(inquiry->status, STATUS_ERROR, "the authorizer hides the definition of %s.%s",
                     schema->database, schema->table);
}

/* Sets table->sql if the database has a table or view of this name. */
static bool look_up(const struct inquiry *inquiry, const char *database, const char *name) {
  struct table *table = inquiry->table;
  sqlite3_stmt *statement =
      sqlite_prepare(inquiry->db, inquiry->status,
                     "SELECT name, sql, rootpage, type = 'view' FROM \"%w\".sqlite_master "
                     "WHERE name = %Q COLLATE NOCASE AND type IN ('table', 'view')",
                     database, name);
  bool ok = statement;
  while (ok && sqlite_next(statement, &ok, inquiry->status)) {
    if (table->sql) {
      ok = status_fail(inquiry->status, STATUS_CORRUPT, "%s.%s is defined twice", database, name);
      break;
    }
    table->root_page = (uint32_t)sqlite3_column_int64(statement, 2);
    ok = (table->schema.database = copy_name(inquiry, database)) &&
         (table->schema.table = copy_column(inquiry, statement, 0)) &&
         (table->sql = copy_column(inquiry, statement, 1)) &&
         (*table->sql || fail_hidden(inquiry)) &&
         (!sqlite3_column_int(statement, 3) ||
          (inquiry->views_too && (table->schema.view = table->sql)) || refuse(inquiry, "view")) &&
         (sqlite3_strnicmp(table->sql, "CREATE VIRTUAL", 14) || refuse(inquiry, "virtual table"));
  }
  sqlite3_finalize(statement);
  return ok;
}

/* Asks the schema in memory too, since a crafted file can mislabel its entries. */
static bool check_ordinary(const struct inquiry *inquiry) {
  const struct schema *schema = &inquiry->table->schema;
  int code = sqlite3_table_column_metadata(inquiry->db, schema->database, schema->table, NULL, NULL,
                                           NULL, NULL, NULL, NULL);
  if (code != SQLITE_OK)
    return code == SQLITE_ERROR ? refuse(inquiry, "view")
                                : sqlite_fail(inquiry->status, inquiry->db, code);
  sqlite3_stmt *statement = sqlite_prepare(
      inquiry->db, inquiry->status, "SELECT 1 FROM \"%w\".\"%w\"", schema->database, schema->table);
  sqlite3_finalize(statement);
  return statement;
}

bool source_encoding(sqlite3 *db, enum encoding *encoding, struct status *status) {
  sqlite3_stmt *statement =
      sqlite_prepare(db, status,
                     "SELECT CASE CAST('a' AS BLOB) WHEN x'6100' THEN %d WHEN x'0061' THEN %d "
                     "ELSE %d END",
                     ENCODING_UTF16LE, ENCODING_UTF16BE, ENCODING_UTF8);
  bool ok = statement;
  if (ok && sqlite_next(statement, &ok, status))
    *encoding = (enum encoding)sqlite3_column_int(statement, 0);
  sqlite3_finalize(statement);
  return ok;
}

/* The options follow the last parenthesis. PRAGMA table_list has them too, but it connects every
 * virtual table. */
static void read_options(struct inquiry *inquiry) {
  for (const char *at = inquiry->table->sql; *at && *at != ';'; at = sqlite_skip(at)) {
    if (*at == ')')
      inquiry->strict = inquiry->without_rowid = false;
    inquiry->strict |= sqlite3_strnicmp(at, "strict", 6) == 0;
    inquiry->without_rowid |= sqlite3_strnicmp(at, "without", 7) == 0;
  }
}

enum affinity affinity_of_type(const char *type, bool strict) {
  static const struct {
    const char *pattern;
    enum affinity affinity;
  } rules[] = {{"%INT%", AFFINITY_INTEGER}, {"%CHAR%", AFFINITY_TEXT}, {"%CLOB%", AFFINITY_TEXT},
               {"%TEXT%", AFFINITY_TEXT},   {"%BLOB%", AFFINITY_BLOB}, {"", AFFINITY_BLOB},
               {"%REAL%", AFFINITY_REAL},   {"%FLOA%", AFFINITY_REAL}, {"%DOUB%", AFFINITY_REAL}};
  for (size_t i = 0; i < LENGTH_OF(rules); i++)
    if (sqlite3_strlike(rules[i].pattern, type, 0) == 0)
      return rules[i].affinity;
  return strict ? AFFINITY_BLOB : AFFINITY_NUMERIC; /* the one other strict type is ANY */
}

static bool read_column(const struct inquiry *inquiry, sqlite3_stmt *info,
                        struct schema_column *column) {
  const struct schema *schema = &inquiry->table->schema;
  const char *type = sqlite_text(info, INFO_TYPE, inquiry->status), *collation = NULL;
  if (!type || !(column->name = copy_column(inquiry, info, INFO_NAME)))
    return false;
  column->affinity = affinity_of_type(type, inquiry->strict);
  int code = sqlite3_table_column_metadata(inquiry->db, schema->database, schema->table,
                                           column->name, NULL, &collation, NULL, NULL, NULL);
  if (code != SQLITE_OK)
    return sqlite_fail(inquiry->status, inquiry->db, code);
  column->collation = collation_named(collation);
  return (column->collation_name = copy_name(inquiry, collation));
}

/* The index behind the primary key, or NULL. */
static bool find_key_index(const struct inquiry *inquiry, const char **index) {
  const struct schema *schema = &inquiry->table->schema;
  sqlite3_stmt *list = sqlite_prepare(inquiry->db, inquiry->status, "PRAGMA \"%w\".index_list(%Q)",
                                      schema->database, schema->table);
  bool ok = list && (sqlite3_column_count(list) > 0 || fail_hidden(inquiry));
  while (ok && sqlite_next(list, &ok, inquiry->status)) {
    const char *origin = sqlite_text(list, 3, inquiry->status);
    ok = origin && (strcmp(origin, "pk") != 0 || (*index = copy_column(inquiry, list, 1)));
  }
  sqlite3_finalize(list);
  return ok;
}

/* The records of a WITHOUT ROWID table have the key's columns first, some perhaps twice. */
static bool place_key_first(const struct inquiry *inquiry, struct column_storage *storage) {
  const struct schema *schema = &inquiry->table->schema;
  sqlite3_stmt *list = sqlite_prepare(inquiry->db, inquiry->status, "PRAGMA \"%w\".index_xinfo(%Q)",
                                      schema->database, inquiry->table->key_index);
  bool ok = list;
  for (int i = 0; i < schema->column_count; i++)
    storage[i].field = FIELD_COMPUTED;
  for (int field = 0; ok && sqlite_next(list, &ok, inquiry->status); field++) {
    int column = sqlite3_column_int(list, 1);
    if (column >= 0 && column < schema->column_count && storage[column].field == FIELD_COMPUTED)
      storage[column].field = field;
  }
  sqlite3_finalize(list);
  return ok;
}

static const char *free_rowid_name(const struct schema *schema) {
  for (size_t i = 0; i < LENGTH_OF(ROWID_NAMES); i++) {
    int column = 0;
    while (column < schema->column_count &&
           sqlite3_stricmp(schema->columns[column].name, ROWID_NAMES[i]))
      column++;
    if (column == schema->column_count)
      return ROWID_NAMES[i];
  }
  return NULL;
}

/* A primary key that needs no index is the rowid. `key` is one of its columns, or -1. */
static bool find_rowid(const struct inquiry *inquiry, int key, struct schema_column *columns,
                       struct column_storage *storage) {
  struct schema *schema = &inquiry->table->schema;
  const char *index = NULL, *name = free_rowid_name(schema);
  if (key >= 0 && !find_key_index(inquiry, &index))
    return false;
  schema->rowid = -1;
  if (inquiry->without_rowid) {
    inquiry->table->key_index = index;
    return place_key_first(inquiry, storage);
  }
  if (key >= 0 && !index) {
    schema->rowid = key;
  } else if (name) {
    schema->rowid = schema->column_count;
    columns[schema->rowid] =
        (struct schema_column){name, AFFINITY_INTEGER, COLLATION_BINARY, "BINARY"};
  }
  if (schema->rowid >= 0)
    storage[schema->rowid].field = FIELD_ROWID;
  return true;
}

static bool read_columns(const struct inquiry *inquiry, sqlite3_stmt *info) {
  struct schema *schema = &inquiry->table->schema;
  size_t count = 0;
  bool ok = true;
  while (sqlite_next(info, &ok, inquiry->status))
    count++;
  if (!ok || (count == 0 && !fail_hidden(inquiry)))
    return false;
  struct schema_column *columns =
      arena_allocate(inquiry->arena, count + 1, sizeof *columns, inquiry->status);
  struct column_storage *storage =
      arena_allocate(inquiry->arena, count + 1, sizeof *storage, inquiry->status);
  schema->columns = columns;
  inquiry->table->storage = storage;
  int key = -1, fields = 0;
  for (ok = columns && storage; ok && count-- && sqlite_next(info, &ok, inquiry->status);) {
    int i = schema->column_count++;
    bool stored = sqlite3_column_int(info, INFO_HIDDEN) != HIDDEN_VIRTUAL;
    storage[i].field = stored ? fields++ : FIELD_COMPUTED;
    storage[i].generated = sqlite3_column_int(info, INFO_HIDDEN) >= HIDDEN_VIRTUAL;
    storage[i].has_default = sqlite3_column_type(info, INFO_DEFAULT) != SQLITE_NULL;
    key = sqlite3_column_int(info, INFO_KEY) ? i : key;
    ok = read_column(inquiry, info, &columns[i]);
  }
  return ok && find_rowid(inquiry, key, columns, storage);
}

static bool read_definition(struct inquiry *inquiry, const struct table *earlier) {
  struct table *table = inquiry->table;
  if (table->schema.view) {
    table->schema.rowid = -1;
    return true;
  }
  if (!check_ordinary(inquiry) ||
      !source_encoding(inquiry->db, &table->schema.encoding, inquiry->status))
    return false;
  if (earlier && strcmp(earlier->sql, table->sql) == 0 &&
      earlier->schema.encoding == table->schema.encoding) {
    uint32_t root_page = table->root_page;
    *table = *earlier;
    table->root_page = root_page;
    return true;
  }
  read_options(inquiry);
  sqlite3_stmt *info = sqlite_prepare(inquiry->db, inquiry->status, "PRAGMA \"%w\".table_xinfo(%Q)",
                                      table->schema.database, table->schema.table);
  bool ok = info && read_columns(inquiry, info);
  sqlite3_finalize(info);
  return ok;
}

static bool fail_missing(struct status *status, const char *database, const char *name) {
  return status_fail(status, STATUS_ERROR, "no such table: %s%s%s", database ? database : "",
                     database ? "." : "", name);
}

bool table_describe(sqlite3 *db, struct arena *arena, const char *database, const char *name,
                    const struct table *earlier, struct table *table, struct status *status) {
  struct inquiry inquiry = {db, arena, status, .table = table};
  *table = (struct table){0};
  if (sqlite3_txn_state(db, database) >= 0 && !look_up(&inquiry, database, name))
    return false;
  return table->sql ? read_definition(&inquiry, earlier) : fail_missing(status, database, name);
}

/* The pragma's program begins a transaction on the database that has the name, and on no other. */
bool source_locate(sqlite3 *db, const char *name, int *number, struct status *status) {
  struct bytecode code = {sqlite_prepare(db, status, "EXPLAIN PRAGMA index_list(%Q)", name),
                          .status = status};
  for (*number = -1; bytecode_next(&code);)
    *number = bytecode_is(&code, "Transaction") ? code.p1 : *number;
  return bytecode_close(&code) || sqlite_was_refused(db, status);
}

/* Looks in the databases other than temp, in order from number `first`, or in the one named. */
static bool search(const struct inquiry *inquiry, const char *database, const char *name,
                   int first) {
  struct database_list list = {0};
  bool ok = true;
  while (!inquiry->table->sql && sqlite_next_database(inquiry->db, &list, &ok, inquiry->status))
    if (database ? sqlite3_stricmp(list.name, database) == 0
                 : list.number != TEMP_DATABASE && list.number >= first)
      ok = look_up(inquiry, list.name, name);
  sqlite3_finalize(list.statement);
  return ok;
}

/* Looking in a database locks it, so those before the one where SQLite knows the name come last. */
static bool resolve(const struct inquiry *inquiry, const char *database, const char *name,
                    const char *self) {
  int known = -1;
  bool bare = !database && !(self && sqlite3_stricmp(self, name) == 0);
  return (!bare || !sqlite_has_temp(inquiry->db) || look_up(inquiry, "temp", name)) &&
         (!bare || inquiry->table->sql ||
          source_locate(inquiry->db, name, &known, inquiry->status)) &&
         (known <= TEMP_DATABASE || search(inquiry, NULL, name, known)) &&
         (inquiry->table->sql || search(inquiry, database, name, 0));
}

const struct schema *source_describe(sqlite3 *db, struct arena *arena, const char *database,
                                     const char *table, const char *self, struct status *status) {
  struct inquiry inquiry = {db, arena, status,
                            .table = arena_allocate(arena, 1, sizeof(struct table), status),
                            .views_too = true};
  bool ok = inquiry.table && resolve(&inquiry, database, table, self) &&
            (inquiry.table->sql ? read_definition(&inquiry, NULL)
                                : fail_missing(status, database, table));
  return ok ? &inquiry.table->schema : NULL;
}

bool source_has_table(sqlite3 *db, const char *database, const char *name) {
  return sqlite3_table_column_metadata(db, database, name, NULL, NULL, NULL, NULL, NULL, NULL) ==
         SQLITE_OK;
}

/* Looking it up would lock the databases that come first, which the statement may not read. But
 * SQLite compiles a column's full name only if the FROM clause reads that database's table, and it
 * asks the authorizer after that. */
bool source_is_found_first(sqlite3 *db, const struct schema *source, const char *column,
                           bool *first, struct status *status) {
  sqlite3_stmt *statement = sqlite_prepare(db, status, "SELECT \"%w\".\"%w\".\"%w\" FROM \"%w\"",
                                           source->database, source->table, column, source->table);
  *first = statement || sqlite_was_refused(db, status);
  if (!*first && sqlite_was_declined(db, status))
    statement = sqlite_prepare_any(db, status, "SELECT 1 FROM \"%w\"", source->table);
  sqlite3_finalize(statement);
  return *first || statement;
}
