/* A first run is routed if a pilot run shows much work in SQLite's inner loops, and only then. The
 * slow statements here would take SQLite hundreds of times what the router asks for. */
#include "tests/support/routing.h"

static sqlite3 *open_tables(void **state) {
  sqlite3 *db = sql_open(state, routing_create(200000));
  sql_run(db,
          "SELECT gpu_config('route', 'auto'), gpu_config('threads', 2);"
          "CREATE INDEX t_k ON t(k);"
          "CREATE TABLE few AS SELECT id AS a, k AS b FROM t ORDER BY id LIMIT 3000;"
          "CREATE TABLE keyed(a, b, PRIMARY KEY (b, a)) WITHOUT ROWID;"
          "INSERT INTO keyed SELECT * FROM few;"
          "CREATE VIEW totals(n, total) AS SELECT a, (SELECT sum(x) FROM t WHERE k = b) FROM few;"
          "CREATE VIEW again AS SELECT * FROM totals -- a comment");
  return db;
}

static const char *verdict(sqlite3 *db, const char *sql) {
  const char *stays = strstr(sql_text(db, sql_format("SELECT gpu_explain(%Q)", sql)), "stays in");
  return stays ? stays : "kernels";
}

static void work_in_inner_loops_and_subqueries_is_found(void **state) {
  static const char *const slow[] = {
      "SELECT sum((SELECT sum(x) FROM t WHERE k = b)) FROM few",
      "SELECT count(*) FROM few WHERE a < (SELECT avg(x) FROM t WHERE k = b) -- a comment",
      "SELECT count(*) FROM few WHERE a < 0 OR NOT EXISTS (SELECT 1 FROM t WHERE +k = b + 10)",
      "SELECT count(*) FROM few CROSS JOIN t ON k = b AND x < 0",
      "SELECT count(x) FROM few LEFT JOIN t ON k = b AND x < 0 GROUP BY b",
      "SELECT sum((SELECT sum(x) FROM t WHERE k = b)) FROM keyed",
      "SELECT max(total + n) FROM again",
      "SELECT count(*) FROM few WHERE EXISTS (SELECT 1 FROM t WHERE k = b AND x + a < 0)",
      "SELECT a, (SELECT sum(x) FROM t WHERE k = b) AS s FROM few ORDER BY s, a LIMIT 1",
      ("SELECT sum(x) FROM few CROSS JOIN t ON k = b UNION ALL "
       "SELECT sum(x) FROM keyed CROSS JOIN t ON k = b"),
      "WITH c AS (SELECT * FROM totals) SELECT sum(total) FROM c;"};
  sqlite3 *db = open_tables(state);
  for (size_t i = 0; i < COUNT_OF(slow); i++)
    assert_string_equal(sql_format("%s: %s", slow[i], verdict(db, slow[i])),
                        sql_format("%s: kernels", slow[i]));
}

static void the_values_of_a_run_are_those_of_its_pilot(void **state) {
  sqlite3 *db = open_tables(state);
  const char *sql =
      routed(db, "SELECT sum((SELECT count(x) + ? FROM t WHERE k = b + ?)) FROM few WHERE a > ?");
  assert_same_answers(answer_of(db, sql, "1, 10, 0"), answer_of(db, "SELECT 3000", NULL));
  assert_contains(last_run(db), "sqlite");
  assert_same_answers(answer_of(db, sql, "1, 0, 10"), answer_of(db, "SELECT 2990 * 20001", NULL));
  assert_string_equal(last_run(db), "kernels");
}

static void work_that_sqlite_would_not_do_is_not_found(void **state) {
  static const char *const quick[] = {
      "SELECT sum((SELECT sum(x) FROM t WHERE k = b)) FROM few WHERE a < 0",
      "SELECT sum((SELECT sum(x) FROM t WHERE ts = -a)) FROM few WHERE a < 300",
      ("SELECT sum(x) FROM few LEFT JOIN few AS f ON f.a = few.a "
       "CROSS JOIN t ON k = few.b WHERE f.a IS NULL"),
      "SELECT DISTINCT x FROM few CROSS JOIN t ON k = b LIMIT 3",
      "SELECT sum(n) FROM totals",
      "SELECT count(*) FROM few WHERE a < 0 AND b IN (SELECT x + few.a FROM t)"};
  sqlite3 *db = open_tables(state);
  for (size_t i = 0; i < COUNT_OF(quick); i++)
    assert_contains(sql_format("%s: %s", quick[i], verdict(db, quick[i])), "stays in SQLite");
}

static int count_pilot(unsigned event, void *pilots, void *statement, void *unused) {
  (void)event, (void)unused;
  const char *sql = sqlite3_sql(statement);
  *(int *)pilots += strstr(sql, "gpu_gate") && !strstr(sql, "EXPLAIN");
  return 0;
}

static int pilots_of(sqlite3 *db, const char *sql) {
  int pilots = 0;
  sqlite3_trace_v2(db, SQLITE_TRACE_STMT, count_pilot, &pilots);
  answer_free((struct answer[]){answer_of(db, routed(db, sql), NULL)});
  sqlite3_trace_v2(db, 0, NULL, NULL);
  return pilots;
}

static void there_is_no_pilot_where_no_gate_could_stop_it(void **state) {
  static const char *const heads[] = {
      "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 9)",
      "WITH c AS (SELECT 1 FROM pragma_compile_options)",
      "WITH d AS MATERIALIZED (SELECT DISTINCT b FROM few), c AS (SELECT 1 FROM d, d AS e)"};
  const char *select = "SELECT count(*), (SELECT count(*) FROM c) FROM few CROSS JOIN t ON ts = a";
  sqlite3 *db = open_tables(state);
  assert_true(pilots_of(db, sql_format("WITH c AS (SELECT 1) %s", select)) > 0);
  for (size_t i = 0; i < COUNT_OF(heads); i++)
    assert_int_equal(pilots_of(db, sql_format("%s %s", heads[i], select)), 0);
}

/* Only a run that is held up for a millisecond brings the pilots back. */
static void a_statement_that_is_always_quick_soon_has_no_pilots(void **state) {
  sqlite3 *db = open_tables(state);
  int pilots = 0;
  sql_run(db, "DELETE FROM few WHERE a > 1500; VACUUM");
  sqlite3_stmt *statement =
      sql_prepare(db, routed(db, "SELECT count(*) FROM few CROSS JOIN t ON ts = a WHERE a = ?"));
  sqlite3_trace_v2(db, SQLITE_TRACE_STMT, count_pilot, &pilots);
  for (int i = 0; i < 300; i++) {
    sqlite3_bind_int(statement, 1, i);
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    sqlite3_reset(statement);
  }
  sqlite3_trace_v2(db, 0, NULL, NULL);
  assert_in_range(pilots, 1, 250);
}

static void a_scan_counts_once_for_each_row_of_a_small_table_that_reaches_it(void **state) {
  sqlite3 *db = open_tables(state);
  sql_run(db, "CREATE TEMP TABLE phases AS SELECT a AS low, a + 5 AS high FROM few LIMIT 200");
  static const char *const shapes[] = {
      "SELECT low, count(*) FROM phases p CROSS JOIN t ON x >= low AND x < p.high AND %s GROUP BY "
      "1",
      "SELECT low, (SELECT count(*) FROM t WHERE x > low) FROM phases WHERE %s ORDER BY high"};
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    assert_string_equal(verdict(db, sql_format(shapes[i], "low > 0")), "kernels");
    assert_contains(verdict(db, sql_format(shapes[i], "low < 0")), "stays in SQLite");
  }
}

static void count_call(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  sqlite3_result_int(context, ++*(int *)sqlite3_user_data(context));
}

static void a_pilot_calls_none_of_the_applications_functions(void **state) {
  sqlite3 *db = open_tables(state);
  int calls = 0;
  sqlite3_create_function(db, "tally", 0, SQLITE_UTF8, &calls, count_call, NULL, NULL);
  verdict(db, "SELECT count(*) FROM few CROSS JOIN t ON k = b WHERE tally()");
  verdict(db, "SELECT count(*) FILTER (WHERE tally()) FROM few CROSS JOIN t ON k = b AND x < 5");
  verdict(db, "SELECT rank() OVER (ORDER BY tally()) FROM few CROSS JOIN t ON k = b AND x < 5");
  assert_int_equal(calls, 0);
}

static void a_pilot_leaves_no_error_and_its_gate_is_of_no_use_outside(void **state) {
  sqlite3 *db = open_tables(state);
  const char *sql = "SELECT sum((SELECT count(*) FROM t WHERE k = b)) FROM few";
  sqlite3_stmt *half_read = sql_prepare(db, "SELECT a FROM few LIMIT 2");
  assert_int_equal(sqlite3_step(half_read), SQLITE_ROW);
  assert_int_equal(sql_integer(db, routed(db, sql)), 3000 * 20000);
  assert_string_equal(last_run(db), "kernels");
  assert_string_equal(sql_rest(half_read), "2");
  assert_refused(db, "SELECT gpu_gate(0, 1)", "the router's own use");
  assert_refused(db, "SELECT gpu_gate()", "the router's own use");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(work_in_inner_loops_and_subqueries_is_found),
      SQL_ON_BOTH_BACKENDS(the_values_of_a_run_are_those_of_its_pilot),
      SQL_ON_CPU(work_that_sqlite_would_not_do_is_not_found),
      SQL_ON_CPU(there_is_no_pilot_where_no_gate_could_stop_it),
      SQL_ON_CPU(a_statement_that_is_always_quick_soon_has_no_pilots),
      SQL_ON_CPU(a_scan_counts_once_for_each_row_of_a_small_table_that_reaches_it),
      SQL_ON_CPU(a_pilot_calls_none_of_the_applications_functions),
      SQL_ON_CPU(a_pilot_leaves_no_error_and_its_gate_is_of_no_use_outside)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
