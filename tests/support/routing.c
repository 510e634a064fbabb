#include "tests/support/routing.h"

#include "tests/support/processor_clock.h"

const char *routing_create(int rows) {
  const char *path = sql_file("routed.db");
  sqlite3 *db = sql_open_stock(path);
  sql_run(db, sql_format("PRAGMA synchronous = OFF;"
                         "CREATE TABLE t(id INTEGER PRIMARY KEY, k INT, ts BIGINT, x \"my money\", "
                         "name VARCHAR(9) COLLATE NOCASE, day DATE);"
                         "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT %d) "
                         "INSERT INTO t SELECT i, i %% 10, i, i * 7919 %% 1009, char(65 + i %% 3 + "
                         "i %% 2 * 32), date(i * 99, 'unixepoch') FROM c;"
                         "CREATE INDEX t_ts ON t(ts)",
                         rows));
  sql_close(db);
  return path;
}

const char *routed(sqlite3 *db, const char *sql) {
  return sql_text(db, sql_format("SELECT gpu_route(%Q)", sql));
}

int64_t kernel_runs(sqlite3 *db) {
  return sql_integer(db, "SELECT count(*) FROM gpu_stats WHERE backend != 'sqlite'");
}

const char *last_run(sqlite3 *db) {
  return sql_text(db, "SELECT ifnull((SELECT iif(backend = 'sqlite', 'sqlite: ' || reason, "
                      "'kernels') FROM gpu_stats ORDER BY id DESC), 'no run')");
}

void assert_same_answers(struct answer ours, struct answer stock) {
  bool same = ours.code == stock.code && (!ours.error || strcmp(ours.error, stock.error) == 0) &&
              answer_difference(&ours, &stock) < 0;
  if (!same)
    sql_show_difference(&ours, &stock);
  answer_free(&ours);
  answer_free(&stock);
  assert_true(same);
}

void assert_same_interface(sqlite3_stmt *ours, sqlite3_stmt *stock) {
  assert_int_equal(sqlite3_column_count(ours), sqlite3_column_count(stock));
  for (int i = 0; i < sqlite3_column_count(stock); i++)
    assert_string_equal(
        sql_format("%Q %Q", sqlite3_column_name(ours, i), sqlite3_column_decltype(ours, i)),
        sql_format("%Q %Q", sqlite3_column_name(stock, i), sqlite3_column_decltype(stock, i)));
  assert_int_equal(sqlite3_bind_parameter_count(ours), sqlite3_bind_parameter_count(stock));
  for (int i = 1; i <= sqlite3_bind_parameter_count(stock); i++)
    assert_string_equal(sql_format("%Q", sqlite3_bind_parameter_name(ours, i)),
                        sql_format("%Q", sqlite3_bind_parameter_name(stock, i)));
}

sqlite3 *open_routed(void **state, int rows, const char *route) {
  sqlite3 *db = sql_open(state, routing_create(rows));
  sql_run(db, sql_format("SELECT gpu_config('route', %Q), gpu_config('threads', 2)", route));
  return db;
}

void assert_runs(sqlite3 *db, const char *sql, const char *parameters, const char *where) {
  const char *replacement = routed(db, sql);
  if (strcmp(replacement, sql) == 0)
    fail_msg("%s\n%s", sql, sql_text(db, sql_format("SELECT gpu_explain(%Q)", sql)));
  assert_same_interface(sql_prepare(db, replacement), sql_prepare(db, sql));
  processor_clock_stop(true);
  struct answer ours = answer_of(db, replacement, parameters);
  processor_clock_stop(false);
  assert_same_answers(ours, answer_of(db, sql, parameters));
  if (strcmp(where, "kernels") == 0)
    assert_string_equal(last_run(db), where);
  assert_contains(last_run(db), where);
}

void assert_stays(sqlite3 *db, const char *sql, const char *reason) {
  assert_string_equal(routed(db, sql), sql);
  const char *explained = sql_text(db, sql_format("SELECT gpu_explain(%Q)", sql));
  assert_contains(explained, "stays in SQLite: ");
  assert_contains(explained, reason);
}
