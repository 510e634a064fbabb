#include "ext/vtab/running.h"

#include "ext/parse/mention.h"
#include "ext/vtab/base_table.h"

static bool is_our_pin(const struct connection *connection, const sqlite3_stmt *statement) {
  for (const struct base_table *table = connection->base_tables; table; table = table->next)
    if (source_holds(table->source, statement))
      return true;
  return false;
}

static sqlite3_stmt *next_busy(const struct connection *connection, sqlite3_stmt *statement) {
  do
    statement = sqlite3_next_stmt(connection->db, statement);
  while (statement && (!sqlite3_stmt_busy(statement) || statement == connection->caller ||
                       is_our_pin(connection, statement)));
  return statement;
}

static sqlite3_stmt *only_busy(const struct connection *connection, bool also_on_a_row) {
  sqlite3_stmt *found = NULL;
  for (sqlite3_stmt *statement = NULL; (statement = next_busy(connection, statement));) {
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
  for (sqlite3_stmt *statement = NULL; (statement = next_busy(connection, statement));)
    if (sqlite3_sql(statement) && sql_mentions(sqlite3_sql(statement), column))
      return true;
  return false;
}

bool running_reads_only_us(const struct connection *connection, sqlite3_stmt *statement) {
  if (!statement || statement != running_statement(connection) ||
      !sqlite3_get_autocommit(connection->db) || !sqlite3_stmt_readonly(statement) ||
      !sqlite3_sql(statement))
    return false;
  char *sql = sqlite3_mprintf("EXPLAIN %s", sqlite3_sql(statement));
  sqlite3_stmt *program = NULL;
  int code = sql ? sqlite3_prepare_v2(connection->db, sql, -1, &program, NULL) : SQLITE_NOMEM;
  int virtual_tables = 0, others = 0;
  while (program && (code = sqlite3_step(program)) == SQLITE_ROW) {
    const char *opcode = (const char *)sqlite3_column_text(program, 1);
    virtual_tables += opcode && strcmp(opcode, "VOpen") == 0;
    others += !opcode || strcmp(opcode, "OpenRead") == 0 || strcmp(opcode, "ReopenIdx") == 0;
  }
  sqlite3_finalize(program);
  sqlite3_free(sql);
  sqlite_clear_error(connection->db);
  return code == SQLITE_DONE && virtual_tables == 1 && others == 0;
}
