/* Reads a table through SELECT on the user's connection: one thread, and always right. */
#include "ext/column/builder.h"
#include "ext/source/bytecode.h"
#include "ext/source/reader.h"

enum { FIRST_CAPACITY = 256, ROWS_BETWEEN_POLLS = 1024 };

/* "SELECT columns FROM table ". */
static sqlite3_str *begin_select(const struct read_request *request) {
  const struct schema *schema = &request->table->schema;
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendall(text, request->count ? "SELECT " : "SELECT 1");
  for (int i = 0; i < request->count; i++)
    sqlite3_str_appendf(text, "%s\"%w\".\"%w\"", i ? ", " : "", schema->table,
                        schema->columns[request->columns[i]].name);
  sqlite3_str_appendf(text, " FROM \"%w\".\"%w\" ", schema->database, schema->table);
  return text;
}

/* Whether selecting the column looks at the row. IfNullRow begins a virtual generated column. If
 * SQLite renames these opcodes, the column passes for hidden, which is slow but safe. */
static bool select_reads_row(const struct read_request *request, int column, bool *reads,
                             struct status *status) {
  static const char *const opcodes[] = {"Column", "Rowid", "IfNullRow", NULL};
  const struct schema *schema = &request->table->schema;
  sqlite3_stmt *program = sqlite_prepare(
      request->db, status, "EXPLAIN SELECT \"%w\".\"%w\" FROM \"%w\".\"%w\" NOT INDEXED",
      schema->table, schema->columns[column].name, schema->database, schema->table);
  return bytecode_find((struct bytecode){program, .status = status}, opcodes, reads);
}

/* Where a result's name does not prove consent, the statement's program decides. */
bool sql_reader_authorize(const struct read_request *request, bool *allowed,
                          struct status *status) {
  const struct schema *schema = &request->table->schema;
  sqlite3_stmt *statement = sqlite_prepare_text(request->db, status, begin_select(request));
  bool ok = statement;
  for (int i = 0; ok && i < request->count; i++) {
    int column = request->columns[i];
    allowed[column] =
        sqlite_result_is_column(statement, i, schema->table, schema->columns[column].name);
    ok = allowed[column] || select_reads_row(request, column, &allowed[column], status);
  }
  sqlite3_finalize(statement);
  return ok;
}

/* Whether PRAGMA reverse_unordered_selects is off, found in a way that no authorizer forbids. */
static bool scans_run_forwards(sqlite3 *db, bool *forwards, struct status *status) {
  static const char *const opcodes[] = {"Rewind", NULL};
  sqlite3_stmt *program = sqlite_prepare(db, status, "EXPLAIN SELECT 1 FROM sqlite_master");
  return bytecode_find((struct bytecode){program, .status = status}, opcodes, forwards);
}

/* NOT INDEXED does not keep a WITHOUT ROWID table off a covering index, so its own is named. Any
 * ORDER BY turns a reversed scan round, at the price of a sort, which a LIMIT makes stable. */
static sqlite3_stmt *prepare_scan(const struct read_request *request, struct status *status) {
  bool forwards;
  if (!scans_run_forwards(request->db, &forwards, status))
    return NULL;
  sqlite3_str *text = begin_select(request);
  if (request->table->key_index)
    sqlite3_str_appendf(text, "INDEXED BY \"%w\"", request->table->key_index);
  else
    sqlite3_str_appendall(text, "NOT INDEXED");
  if (!forwards)
    sqlite3_str_appendall(text, " ORDER BY NULL LIMIT -1");
  return sqlite_prepare_text(request->db, status, text);
}

static sqlite3_stmt *prepare_lookup(const struct read_request *request, struct status *status) {
  const struct schema *schema = &request->table->schema;
  sqlite3_str *text = begin_select(request);
  sqlite3_str_appendf(text, "WHERE \"%w\".\"%w\" = ?1", schema->table,
                      schema->columns[schema->rowid].name);
  return sqlite_prepare_text(request->db, status, text);
}

/* With no statement, the row is all NULL. */
static bool copy_row(const struct read_request *request, sqlite3_stmt *statement,
                     struct builder *builder, uint64_t row) {
  if (!builder_extend(builder, row + 1))
    return false;
  for (int i = 0; i < request->count; i++) {
    struct datum datum = {.value = value_null()};
    if (statement && !sqlite_read_value(sqlite3_column_value(statement, i),
                                        request->table->schema.encoding, &datum))
      return status_no_memory(&request->control->status);
    /* Like a record, a sorter holds a whole REAL as an integer, and SQLite may leave it so. */
    if (datum.value.tag == TAG_INTEGER &&
        request->table->schema.columns[request->columns[i]].affinity == AFFINITY_REAL)
      datum.value = value_real((double)(int64_t)datum.value.bits);
    if (!builder_set(builder, i, (uint32_t)row, &datum))
      return false;
  }
  return (row + 1) % ROWS_BETWEEN_POLLS != 0 || control_continue(request->control);
}

static struct builder *open_builder(const struct read_request *request, uint64_t rows) {
  return builder_open(request->control, request->count, 1, rows, request->table->schema.encoding);
}

bool sql_reader_load(const struct read_request *request, struct column **out, uint32_t *rows) {
  struct status *status = &request->control->status;
  sqlite3_stmt *statement = prepare_scan(request, status);
  struct builder *builder = statement ? open_builder(request, FIRST_CAPACITY) : NULL;
  uint64_t row = 0;
  bool ok = builder;
  while (ok && sqlite_next(statement, &ok, status))
    ok = copy_row(request, statement, builder, row++);
  ok = ok && builder_finish(builder, row, out);
  *rows = (uint32_t)row;
  builder_close(builder);
  sqlite3_finalize(statement);
  return ok;
}

bool sql_reader_fetch(const struct read_request *request, const int64_t *rowids, uint32_t rows,
                      struct column **out) {
  struct status *status = &request->control->status;
  sqlite3_stmt *statement = prepare_lookup(request, status);
  struct builder *builder = statement ? open_builder(request, rows) : NULL;
  bool ok = builder;
  for (uint32_t row = 0; ok && row < rows; row++) {
    sqlite3_bind_int64(statement, 1, rowids[row]);
    bool found = sqlite_next(statement, &ok, status);
    ok = ok && copy_row(request, found ? statement : NULL, builder, row);
    sqlite3_reset(statement);
  }
  ok = ok && builder_finish(builder, rows, out);
  builder_close(builder);
  sqlite3_finalize(statement);
  return ok;
}
