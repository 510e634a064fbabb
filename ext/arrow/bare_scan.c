#include "ext/arrow/bare_scan.h"

#include "ext/source/bytecode.h"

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
  struct bytecode code;
  bool has_tests, has_limit;
};

/* The plan that EXPLAIN has made must be the one that is running. */
static bool read_to_filter(struct program_reader *reader, const struct scan *scan) {
  int tables = 0;
  while (bytecode_next(&reader->code) && !bytecode_is(&reader->code, "ResultRow")) {
    tables += bytecode_is(&reader->code, "VOpen");
    if (bytecode_is(&reader->code, "VFilter"))
      return tables == 1 && strcmp(reader->code.p4, scan->plan_text) == 0;
  }
  return false;
}

/* The last `count` instructions before ResultRow must fill its registers in turn. IfPos skips the
 * rows of an OFFSET. */
static bool read_to_result(struct program_reader *reader, int count, int *outputs) {
  int run = 0, next_register = 0, instructions = 0;
  for (; bytecode_next(&reader->code) && !bytecode_is(&reader->code, "IfPos"); instructions++) {
    if (bytecode_is(&reader->code, "ResultRow")) {
      reader->has_tests = instructions > count;
      return run == count && reader->code.p2 == count && reader->code.p1 + count == next_register;
    }
    if (!bytecode_is(&reader->code, "VColumn") || reader->code.p3 != next_register)
      run = 0;
    if (!bytecode_is(&reader->code, "VColumn"))
      continue;
    if (run == count)
      return false;
    outputs[run++] = reader->code.p2;
    next_register = reader->code.p3 + 1;
  }
  return false;
}

static bool read_to_halt(struct program_reader *reader, int filter_address) {
  if (!bytecode_next(&reader->code))
    return false;
  reader->has_limit = bytecode_is(&reader->code, "DecrJumpZero");
  return (!reader->has_limit || bytecode_next(&reader->code)) &&
         bytecode_is(&reader->code, "VNext") && reader->code.p2 == filter_address + 1 &&
         bytecode_next(&reader->code) && bytecode_is(&reader->code, "Halt");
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
  struct status ignored;
  struct program_reader reader = {.code = bytecode_open(db, sql, &ignored)};
  bool bare = read_to_filter(&reader, scan);
  int filter_address = bare ? reader.code.address : 0;
  bare = bare && read_to_result(&reader, count, outputs) && read_to_halt(&reader, filter_address);
  bytecode_close(&reader.code);
  sqlite_clear_error(db);
  for (int i = 0; bare && i < count; i++)
    bare = outputs[i] >= 0 && outputs[i] < query->plan->column_count && query->outputs[outputs[i]];
  return bare && reader.has_limit == (query->limit != 0) &&
         (!reader.has_tests || tests_are_redundant(sql, scan));
}
