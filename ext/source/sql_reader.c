/* Reads a table through SELECT on the user's connection: one thread, and always right. */
#include "ext/plan/builder.h"
#include "ext/source/reader.h"

enum { FIRST_CAPACITY = 256, ROWS_BETWEEN_POLLS = 1024 };

/* "SELECT columns FROM table ". */
static sqlite3_str *begin_select(const struct reading *reading) {
  const struct schema *schema = &reading->table->schema;
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendall(text, reading->count ? "SELECT " : "SELECT 1");
  for (int i = 0; i < reading->count; i++)
    sqlite3_str_appendf(text, "%s\"%w\".\"%w\"", i ? ", " : "", schema->table,
                        schema->columns[reading->columns[i]].name);
  sqlite3_str_appendf(text, " FROM \"%w\".\"%w\" ", schema->database, schema->table);
  return text;
}

/* A result that is no longer a column has no declared type, and is named by its whole text, quotes
 * and all. */
bool sql_reader_authorize(const struct reading *reading, bool *allowed, struct status *status) {
  const struct schema *schema = &reading->table->schema;
  sqlite3_stmt *statement = sqlite_prepare_text(reading->db, status, begin_select(reading));
  for (int i = 0; statement && i < reading->count; i++) {
    int column = reading->columns[i];
    const char *name = sqlite3_column_name(statement, i);
    size_t quoted =
        strlen(schema->table) + strlen(schema->columns[column].name) + strlen("\"\".\"\"");
    allowed[column] = sqlite3_column_decltype(statement, i) || (name && strlen(name) < quoted);
  }
  sqlite3_finalize(statement);
  return statement;
}

/* Whether PRAGMA reverse_unordered_selects is off, found in a way that no authorizer forbids. */
static bool scans_run_forwards(sqlite3 *db, bool *forwards, struct status *status) {
  sqlite3_stmt *program = sqlite_prepare(db, status, "EXPLAIN SELECT 1 FROM sqlite_master");
  bool ok = program;
  for (*forwards = false; ok && !*forwards && sqlite_next(program, &ok, status);) {
    const char *opcode = sqlite_text(program, 1, status);
    ok = opcode;
    *forwards = ok && strcmp(opcode, "Rewind") == 0;
  }
  sqlite3_finalize(program);
  return ok;
}

/* NOT INDEXED does not keep a WITHOUT ROWID table off a covering index, so its own is named. Any
 * ORDER BY turns a reversed scan round, at the price of a sort, which a LIMIT makes stable. */
static sqlite3_stmt *prepare_scan(const struct reading *reading, struct status *status) {
  bool forwards;
  if (!scans_run_forwards(reading->db, &forwards, status))
    return NULL;
  sqlite3_str *text = begin_select(reading);
  if (reading->table->key_index)
    sqlite3_str_appendf(text, "INDEXED BY \"%w\"", reading->table->key_index);
  else
    sqlite3_str_appendall(text, "NOT INDEXED");
  if (!forwards)
    sqlite3_str_appendall(text, " ORDER BY NULL LIMIT -1");
  return sqlite_prepare_text(reading->db, status, text);
}

static sqlite3_stmt *prepare_lookup(const struct reading *reading, struct status *status) {
  const struct schema *schema = &reading->table->schema;
  sqlite3_str *text = begin_select(reading);
  sqlite3_str_appendf(text, "WHERE \"%w\".\"%w\" = ?1", schema->table,
                      schema->columns[schema->rowid].name);
  return sqlite_prepare_text(reading->db, status, text);
}

/* With no statement, the row is all NULL. */
static bool copy_row(const struct reading *reading, sqlite3_stmt *statement,
                     struct builder *builder, uint64_t row) {
  if (!builder_extend(builder, row + 1))
    return false;
  for (int i = 0; i < reading->count; i++) {
    struct datum datum = {.value = value_null()};
    if (statement && !sqlite_read_value(sqlite3_column_value(statement, i),
                                        reading->table->schema.encoding, &datum))
      return status_no_memory(&reading->control->status);
    if (!builder_set(builder, i, (uint32_t)row, &datum))
      return false;
  }
  return (row + 1) % ROWS_BETWEEN_POLLS != 0 || control_continue(reading->control);
}

static struct builder *open_builder(const struct reading *reading, uint64_t rows) {
  return builder_open(reading->control, reading->count, 1, rows, reading->table->schema.encoding);
}

bool sql_reader_load(const struct reading *reading, struct column **out, uint32_t *rows) {
  struct status *status = &reading->control->status;
  sqlite3_stmt *statement = prepare_scan(reading, status);
  struct builder *builder = statement ? open_builder(reading, FIRST_CAPACITY) : NULL;
  uint64_t row = 0;
  bool ok = builder;
  while (ok && sqlite_next(statement, &ok, status))
    ok = copy_row(reading, statement, builder, row++);
  ok = ok && builder_finish(builder, row, out);
  *rows = (uint32_t)row;
  builder_close(builder);
  sqlite3_finalize(statement);
  return ok;
}

bool sql_reader_fetch(const struct reading *reading, const int64_t *rowids, uint32_t rows,
                      struct column **out) {
  struct status *status = &reading->control->status;
  sqlite3_stmt *statement = prepare_lookup(reading, status);
  struct builder *builder = statement ? open_builder(reading, rows) : NULL;
  bool ok = builder;
  for (uint32_t row = 0; ok && row < rows; row++) {
    sqlite3_bind_int64(statement, 1, rowids[row]);
    bool found = sqlite_next(statement, &ok, status);
    ok = ok && copy_row(reading, found ? statement : NULL, builder, row);
    sqlite3_reset(statement);
  }
  ok = ok && builder_finish(builder, rows, out);
  builder_close(builder);
  sqlite3_finalize(statement);
  return ok;
}
