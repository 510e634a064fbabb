#include "ext/arrow/bare_scan.h"

/* The columns of EXPLAIN. */
enum { ADDRESS, OPCODE, P1, P2, P3, P4 };

/* The program that is looked for, in order:
 *
 *   ...            VOpen, once, and the table's arguments
 *   VFilter
 *   ...            perhaps tests of WHERE
 *   VColumn ...    one for each result
 *   ResultRow
 *   DecrJumpZero   for a LIMIT
 *   VNext
 *   Halt */
struct program_reader {
  sqlite3_stmt *program;
  bool has_tests, has_limit;
};

static bool advance(struct program_reader *reader) {
  return sqlite3_step(reader->program) == SQLITE_ROW;
}

static bool text_is(const struct program_reader *reader, int column, const char *text) {
  const char *found = (const char *)sqlite3_column_text(reader->program, column);
  return found && strcmp(found, text) == 0;
}

static bool is_at(const struct program_reader *reader, const char *opcode) {
  return text_is(reader, OPCODE, opcode);
}

static int operand(const struct program_reader *reader, int column) {
  return sqlite3_column_int(reader->program, column);
}

/* The plan that EXPLAIN has made must be the one that is running. */
static bool read_to_filter(struct program_reader *reader, const struct scan *scan) {
  int tables = 0;
  while (advance(reader) && !is_at(reader, "ResultRow")) {
    tables += is_at(reader, "VOpen");
    if (is_at(reader, "VFilter"))
      return tables == 1 && text_is(reader, P4, scan->plan_text);
  }
  return false;
}

/* The last `count` instructions before ResultRow must fill its registers in turn. IfPos skips the
 * rows of an OFFSET. */
static bool read_to_result(struct program_reader *reader, int count, int *outputs) {
  int run = 0, next_register = 0, instructions = 0;
  for (; advance(reader) && !is_at(reader, "IfPos"); instructions++) {
    if (is_at(reader, "ResultRow")) {
      reader->has_tests = instructions > count;
      return run == count && operand(reader, P2) == count &&
             operand(reader, P1) + count == next_register;
    }
    if (!is_at(reader, "VColumn") || operand(reader, P3) != next_register)
      run = 0;
    if (!is_at(reader, "VColumn"))
      continue;
    if (run == count)
      return false;
    outputs[run++] = operand(reader, P2);
    next_register = operand(reader, P3) + 1;
  }
  return false;
}

static bool read_to_halt(struct program_reader *reader, int filter_address) {
  if (!advance(reader))
    return false;
  reader->has_limit = is_at(reader, "DecrJumpZero");
  return (!reader->has_limit || advance(reader)) && is_at(reader, "VNext") &&
         operand(reader, P2) == filter_address + 1 && advance(reader) && is_at(reader, "Halt");
}

/* Whether every row of the scan will pass SQLite's tests, because the kernels have made the same. A
 * view could have tests that the statement does not show, so FROM must name the table itself. */
static bool tests_are_redundant(const char *sql, struct scan *scan) {
  const struct vtab *vtab = scan->reads.vtab;
  struct arena arena = {0};
  struct status ignored;
  struct statement statement;
  bool same_table = false;
  bool redundant =
      scan->result->exact && !vtab->prepared->plan->parameter_count &&
      statement_examine(&arena, sql, &vtab->prepared->declared, &statement, &ignored) &&
      statement.plain && statement_names_table(vtab, &statement, &same_table, &ignored) &&
      same_table && constraints_cover_statement(scan->pushdown, &statement);
  arena_clear(&arena);
  return redundant;
}

bool bare_scan_match(sqlite3_stmt *statement, struct scan *scan, int *outputs) {
  const char *sql = sqlite3_sql(statement);
  const struct query *query = &scan->query;
  sqlite3 *db = sqlite3_db_handle(statement);
  int count = sqlite3_column_count(statement);
  if (!sql || !scan->result || scan->one_step.groups || query->first_read)
    return false;
  struct program_reader reader = {
      .program = sqlite_prepare_any(db, &(struct status){0}, "EXPLAIN %s", sql)};
  bool bare = reader.program && read_to_filter(&reader, scan);
  int filter_address = bare ? operand(&reader, ADDRESS) : 0;
  bare = bare && read_to_result(&reader, count, outputs) && read_to_halt(&reader, filter_address);
  sqlite3_finalize(reader.program);
  sqlite_clear_error(db);
  for (int i = 0; bare && i < count; i++)
    bare = outputs[i] >= 0 && outputs[i] < query->plan->column_count && query->outputs[outputs[i]];
  return bare && reader.has_limit == (query->limit != 0) &&
         (!reader.has_tests || tests_are_redundant(sql, scan));
}
