/* A routed statement gives its rows in the order of SQLite's plan, or stays in SQLite. */
#include "tests/support/routing.h"

enum { SMALL = 300 };

static sqlite3 *open_routed(void **state, int rows, const char *route) {
  sqlite3 *db = sql_open(state, routing_create(rows));
  sql_run(db, sql_format("SELECT gpu_config('route', %Q), gpu_config('threads', 2)", route));
  return db;
}

/* `where` is a part of what last_run says. */
static void assert_runs(sqlite3 *db, const char *sql, const char *parameters, const char *where) {
  const char *replacement = routed(db, sql);
  if (strcmp(replacement, sql) == 0)
    fail_msg("%s\n%s", sql, sql_text(db, sql_format("SELECT gpu_explain(%Q)", sql)));
  assert_same_interface(sql_prepare(db, replacement), sql_prepare(db, sql));
  assert_same_answers(answer_of(db, replacement, parameters), answer_of(db, sql, parameters));
  assert_contains(last_run(db), where);
}

static void assert_stays(sqlite3 *db, const char *sql, const char *reason) {
  assert_string_equal(routed(db, sql), sql);
  const char *explained = sql_text(db, sql_format("SELECT gpu_explain(%Q)", sql));
  assert_contains(explained, "stays in SQLite: ");
  assert_contains(explained, reason);
}

static void ties_fall_as_in_sqlites_plan(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  assert_runs(db, "SELECT id FROM t ORDER BY k DESC LIMIT 7 OFFSET ?", "7", "kernels");
  assert_runs(db, "SELECT k, group_concat(id), name, max(x) FROM t GROUP BY k", NULL, "kernels");
  sql_run(db, "CREATE INDEX t_k ON t(k, day DESC, ts DESC)");
  const char *page = "SELECT id FROM t ORDER BY k DESC LIMIT ? OFFSET ?";
  assert_runs(db, page, "7, 0", "sqlite: ties decide which rows LIMIT keeps");
  assert_runs(db, page, "23, 7", "sqlite: ties decide which rows LIMIT keeps");
  assert_runs(db, "SELECT k + 0 FROM t ORDER BY k DESC LIMIT 30 OFFSET 30", NULL, "kernels");
  assert_runs(db, "SELECT id FROM t ORDER BY k DESC, id LIMIT 7 OFFSET 7", NULL, "kernels");
  assert_runs(db, "SELECT id FROM t WHERE k > 8 LIMIT 3", NULL, "sqlite: ties decide");
  assert_runs(db, "SELECT id, lag(id) OVER (ORDER BY k) FROM t ORDER BY id", NULL,
              "sqlite: ties decide a window");
  assert_runs(db, "SELECT id, rank() OVER (ORDER BY k) FROM t ORDER BY id", NULL, "kernels");
  assert_runs(db, "SELECT id, lag(id) OVER (PARTITION BY k ORDER BY x) FROM t ORDER BY id", NULL,
              "kernels");
  assert_runs(db, "SELECT k, id FROM t GROUP BY k", NULL,
              "sqlite: ties decide which row of a group");
  assert_runs(db, "SELECT k, id, max(x) FROM t GROUP BY k", NULL, "kernels");
  assert_runs(db, "SELECT k, id, max(x % 2) FROM t GROUP BY k", NULL,
              "sqlite: ties decide which row of a group");
  sql_run(db, "CREATE TABLE u AS SELECT k, id, iif(id < 99, 1, 1.0) AS one FROM t;"
              "CREATE INDEX u_k ON u(k, id DESC)");
  assert_runs(db, "SELECT k, one FROM u GROUP BY k", NULL,
              "sqlite: ties decide which row of a group");
  assert_runs(db, "SELECT a.id, a.day, count(*) FROM t a JOIN t b ON b.k = a.id GROUP BY a.ts",
              NULL, "kernels");
  assert_runs(db, "SELECT (SELECT id FROM t WHERE k = a.id) FROM t a", NULL,
              "sqlite: ties decide which row a subquery");
  assert_runs(db, "SELECT (SELECT k FROM t WHERE ts = a.x) FROM t a ORDER BY id", NULL, "kernels");
  assert_stays(db, "SELECT k, group_concat(id) FROM t GROUP BY k", "group_concat");
  sql_run(db, "DROP INDEX t_k; PRAGMA reverse_unordered_selects = ON");
  assert_runs(db, "SELECT id FROM t LIMIT 3", NULL, "sqlite: ties decide");
}

static void a_sorted_part_that_sqlite_may_read_backwards_keeps_its_ties(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  const char *sql = "WITH s AS MATERIALIZED (SELECT id, k FROM t ORDER BY k LIMIT 99) SELECT "
                    "json_array(id) FROM s ORDER BY k DESC LIMIT 1";
  assert_same_answers(answer_of(db, routed(db, sql), NULL), answer_of(db, sql, NULL));
  assert_int_equal(kernel_runs(db), sqlite3_libversion_number() < 3047000);
}

static void equal_keys_that_differ_are_left_to_sqlite(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  sql_run(db, "CREATE TABLE m AS SELECT id, iif(id % 2, k, k + 0.5) AS apart, iif(id < 99, k, k * "
              "1.0) AS alike FROM t");
  assert_runs(db, "SELECT apart, max(id) FROM m GROUP BY apart", NULL, "kernels");
  assert_runs(db, "SELECT alike / 2, max(id) FROM m GROUP BY alike", NULL, "kernels");
  sql_run(db, "CREATE INDEX m_alike ON m(alike, id DESC)");
  assert_runs(db, "SELECT DISTINCT alike FROM m", NULL, "sqlite: ties decide which of two");
  assert_runs(db, "SELECT name FROM t UNION SELECT name FROM t", NULL, "");
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(ties_fall_as_in_sqlites_plan),
      SQL_ON_CPU(a_sorted_part_that_sqlite_may_read_backwards_keeps_its_ties),
      SQL_ON_BOTH_BACKENDS(equal_keys_that_differ_are_left_to_sqlite)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
