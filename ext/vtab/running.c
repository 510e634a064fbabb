#include "ext/vtab/running.h"

#include "ext/parse/name_search.h"
#include "ext/vtab/base_table.h"

static bool is_our_pin(const struct connection *connection, const sqlite3_stmt *statement) {
  const struct base_table *table;
  SLIST_FOREACH (table, &connection->base_tables, link)
    if (source_holds(table->source, statement))
      return true;
  return false;
}

sqlite3_stmt *running_next(const struct connection *connection, sqlite3_stmt *statement) {
  do
    statement = sqlite3_next_stmt(connection->db, statement);
  while (statement && (!sqlite3_stmt_busy(statement) || !sqlite3_sql(statement) ||
                       statement == connection->caller || is_our_pin(connection, statement)));
  return statement;
}

sqlite3_stmt *running_statement(const struct connection *connection) {
  sqlite3_stmt *first = running_next(connection, NULL);
  return first && !running_next(connection, first) ? first : NULL;
}

/* Whether its program has a cursor on the table, or cannot be read. A pragma would act again if it
 * were prepared. */
static bool may_scan(sqlite3_stmt *statement, const struct vtab *vtab) {
  if (token_is(token_read(sqlite3_sql(statement)), "PRAGMA"))
    return false;
  struct status ignored;
  struct bytecode code = bytecode_open(vtab->connection->db, sqlite3_sql(statement), &ignored);
  bool scans = false;
  while (!scans && bytecode_next(&code))
    scans = bytecode_opens_vtab(&code, &vtab->base);
  bool known = bytecode_close(&code);
  sqlite_clear_error(vtab->connection->db);
  return scans || !known;
}

sqlite3_stmt *running_scanner(const struct vtab *vtab) {
  sqlite3_stmt *only = running_statement(vtab->connection), *found[2] = {0};
  int count[2] = {0}; /* of those that are on no row, and on one */
  for (sqlite3_stmt *each = NULL; !only && (each = running_next(vtab->connection, each));)
    if (may_scan(each, vtab)) {
      bool on_a_row = sqlite3_data_count(each);
      found[on_a_row] = each;
      count[on_a_row]++;
    }
  return only ? only : count[0] == 1 ? found[0] : count[0] + count[1] == 1 ? found[1] : NULL;
}

static bool may_call_functions(sqlite3_stmt *statement) {
  static const char *const calls[] = {"AggStep", "Function", NULL};
  struct status ignored;
  sqlite3 *db = sqlite3_db_handle(statement);
  bool found;
  bool known = bytecode_find(bytecode_open(db, sqlite3_sql(statement), &ignored), calls, &found);
  sqlite_clear_error(db);
  return found || !known;
}

sqlite3_stmt *running_sure_scanner(const struct vtab *vtab) {
  sqlite3_stmt *only = running_statement(vtab->connection);
  sqlite3_stmt *likely = only ? NULL : running_scanner(vtab);
  return likely && !may_call_functions(likely) ? likely : only;
}

sqlite3_stmt *running_next_scanner(const struct vtab *vtab, sqlite3_stmt *only,
                                   sqlite3_stmt *statement) {
  if (only)
    return statement ? NULL : only;
  do
    statement = running_next(vtab->connection, statement);
  while (statement && !may_scan(statement, vtab));
  return statement;
}

bool running_is_undone_by_failure(const struct connection *connection,
                                  const sqlite3_stmt *statement) {
  for (sqlite3_stmt *other = NULL; (other = running_next(connection, other));)
    if (other != statement && !sqlite3_stmt_readonly(other))
      return false;
  return sqlite3_get_autocommit(connection->db);
}

bool running_sql_may_read(const struct connection *connection, const char *column) {
  for (sqlite3_stmt *statement = NULL; (statement = running_next(connection, statement));)
    if (sql_may_read(sqlite3_sql(statement), column))
      return true;
  return false;
}
