#include "ext/vtab/running.h"

#include "ext/parse/mention.h"
#include "ext/vtab/base_table.h"

static bool is_our_pin(const struct connection *connection, const sqlite3_stmt *statement) {
  for (const struct base_table *table = connection->base_tables; table; table = table->next)
    if (source_holds(table->source, statement))
      return true;
  return false;
}

sqlite3_stmt *running_next(const struct connection *connection, sqlite3_stmt *statement) {
  do
    statement = sqlite3_next_stmt(connection->db, statement);
  while (statement && (!sqlite3_stmt_busy(statement) || statement == connection->caller ||
                       is_our_pin(connection, statement)));
  return statement;
}

static sqlite3_stmt *only_busy(const struct connection *connection, bool also_on_a_row) {
  sqlite3_stmt *found = NULL;
  for (sqlite3_stmt *statement = NULL; (statement = running_next(connection, statement));) {
    if (!also_on_a_row && sqlite3_data_count(statement))
      continue;
    if (found)
      return NULL;
    found = statement;
  }
  return found;
}

sqlite3_stmt *running_statement(const struct connection *connection) {
  return only_busy(connection, true);
}

sqlite3_stmt *running_writer(const struct connection *connection) {
  sqlite3_stmt *running = running_statement(connection);
  return running ? running : only_busy(connection, false);
}

bool running_sql_mentions(const struct connection *connection, const char *column) {
  for (sqlite3_stmt *statement = NULL; (statement = running_next(connection, statement));)
    if (sqlite3_sql(statement) && sql_mentions(sqlite3_sql(statement), column))
      return true;
  return false;
}
