#include "ext/source/helper_connection.h"

static void copy_settings(sqlite3 *from, sqlite3 *to) {
  for (int limit = 0; limit <= SQLITE_LIMIT_WORKER_THREADS; limit++)
    sqlite3_limit(to, limit, sqlite3_limit(from, limit, -1));
  int digits = 0;
  sqlite3_db_config(from, CONFIG_REAL_DIGITS, 0, &digits);
  sqlite3_db_config(to, CONFIG_REAL_DIGITS, digits, &digits);
}

static bool has_only_built_ins(sqlite3 *helper, const char *select) {
  sqlite3_stmt *list = NULL;
  int code = sqlite3_prepare_v2(helper, "PRAGMA function_list", -1, &list, NULL);
  bool plain = code == SQLITE_OK && sqlite3_column_count(list) > 1;
  while (plain && (code = sqlite3_step(list)) == SQLITE_ROW) {
    const char *name = (const char *)sqlite3_column_text(list, 0);
    plain = sqlite3_column_int(list, 1) || (name && !strcasestr(select, name));
  }
  sqlite3_finalize(list);
  return plain && code == SQLITE_DONE;
}

/* A connection that asks for a mutex goes without one only if SQLite has none at all. */
int helpers_prepare(sqlite3 *db, const char *select, int wanted, sqlite3_stmt **statements) {
  int count = 0;
  for (; count < wanted; count++) {
    sqlite3 *helper = NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_FULLMUTEX | SQLITE_OPEN_PRIVATECACHE;
    bool usable = sqlite3_open_v2(":memory:", &helper, flags, NULL) == SQLITE_OK &&
                  sqlite3_db_mutex(helper) && (count || has_only_built_ins(helper, select));
    if (usable)
      copy_settings(db, helper);
    if (!usable || sqlite3_prepare_v2(helper, select, -1, &statements[count], NULL) != SQLITE_OK) {
      sqlite3_close(helper);
      break;
    }
  }
  return count;
}

void helper_close(sqlite3_stmt *statement) {
  sqlite3 *helper = sqlite3_db_handle(statement);
  sqlite3_finalize(statement);
  sqlite3_close(helper);
}
