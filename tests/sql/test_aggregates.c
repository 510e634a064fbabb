/* The gpu_ aggregates: their answers on any table, and when they may take one step per group. */
#include "tests/support/oracle.h"
#include "tests/support/random_table.h"

/* The call's value over these values, by each road: on an ordinary table, on a gpusort table in one
 * step and row by row, as a window function, and inside a SELECT as a group and as a window. */
static void assert_aggregate(sqlite3 *db, const char *call, const char *values,
                             const char *expected) {
  sql_run(db, sql_format("DELETE FROM t; INSERT INTO t VALUES %s", values));
  sql_define(db, "grouped", sql_format("SELECT %s FROM t", call));
  const char *queries[] = {sql_format("SELECT %s FROM t", call),
                           sql_format("SELECT %s FROM gpu_t", call),
                           sql_format("SELECT %s FROM gpu_t, (SELECT 1)", call),
                           sql_format("SELECT %s OVER () FROM t LIMIT 1", call),
                           "SELECT * FROM gpu_grouped",
                           "SELECT * FROM gpu_windowed LIMIT 1"};
  sql_define(db, "windowed", sql_format("SELECT %s OVER () FROM t", call));
  for (size_t i = 0; i < COUNT_OF(queries); i++)
    if (*expected == '!')
      assert_refused(db, queries[i], expected + 1);
    else
      assert_rows(db, queries[i], expected);
}

/* Each example is a call, its values, and the result, or "!" and part of the error. */
static void assert_examples(void **state, const char *const (*examples)[3], size_t count) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x)");
  sql_mirror(db, "t");
  for (size_t i = 0; i < count; i++)
    assert_aggregate(db, examples[i][0], examples[i][1], examples[i][2]);
}

static void a_real_sum_is_rounded_once(void **state) {
  static const char *const examples[][3] = {
      {"gpu_sum(x)", "(1e308), (1e308), (-1e308)", "1e+308"},
      {"gpu_sum(x)", "(1e100), (1), (-1e100)", "1.0"},
      {"gpu_sum(x)", "(1e308), (5e-324), (-1e308)", "4.94065645841247e-324"},
      {"gpu_sum(x)", "(9007199254740992.0), (1.0)", "9007199254740992.0"},
      {"gpu_sum(x)", "(9007199254740992.0), (1.0), (1e-300)", "9007199254740994.0"},
      {"gpu_sum(x)", "(9007199254740993), (-9007199254740992.0)", "1.0"},
      {"gpu_sum(x)", "(1e308), (1e308)", "9e999"},
      {"gpu_sum(x)", "(-9e999), (1)", "-9e999"},
      {"gpu_sum(x)", "(9e999), (-9e999)", "NULL"},
      {"gpu_sum(x)", "(-0.0)", "0.0"},
      {"gpu_avg(x)", "(1e100), (6), (-1e100), (NULL)", "2.0"}};
  assert_examples(state, examples, COUNT_OF(examples));
}

static void an_integer_sum_fails_only_if_the_total_does_not_fit(void **state) {
  static const char *const examples[][3] = {
      {"gpu_sum(x)", "(9223372036854775807), (1), (-1)", "9223372036854775807"},
      {"gpu_sum(x)", "(-9223372036854775807), (-1)", "-9223372036854775808"},
      {"gpu_sum(x)", "(9223372036854775807), (1)", "!integer overflow"},
      {"gpu_sum(x)", "(-9223372036854775808), (-1)", "!integer overflow"},
      {"gpu_sum(x)", "(9223372036854775807), (1), (0.5)", "9.223372036854776e+18"},
      {"gpu_total(x)", "(9223372036854775807), (1)", "9.223372036854776e+18"},
      {"gpu_avg(x)", "(9223372036854775807), (1)", "4.611686018427388e+18"}};
  assert_examples(state, examples, COUNT_OF(examples));
}

static void nulls_and_strings_count_as_in_stock(void **state) {
  static const char *const examples[][3] = {{"gpu_sum(x)", "(NULL)", "NULL"},
                                            {"gpu_avg(x)", "(NULL)", "NULL"},
                                            {"gpu_total(x)", "(NULL)", "0.0"},
                                            {"gpu_min(x)", "(NULL)", "NULL"},
                                            {"gpu_count(x)", "(NULL), (''), (0)", "2"},
                                            {"gpu_sum(x)", "(' 4 '), (1)", "5"},
                                            {"gpu_sum(x)", "('12abc'), ('abc'), (x'3132')", "24.0"},
                                            {"gpu_avg(x)", "('NA'), (3)", "1.5"},
                                            {"gpu_min(x)", "('a'), (1.0), (1), (NULL)", "1.0"},
                                            {"gpu_max(x)", "(1), (1.0), (0)", "1"},
                                            {"gpu_max(x)", "('a'), (x'00'), (9e999)", "x'00'"}};
  assert_examples(state, examples, COUNT_OF(examples));
}

static void percentiles_interpolate(void **state) {
  static const char *const examples[][3] = {{"gpu_median(x)", "(9), (1), (NULL), (4)", "4.0"},
                                            {"gpu_median(x)", "(9), (1), (2.5), (4)", "3.25"},
                                            {"gpu_median(x)", "(NULL)", "NULL"},
                                            {"gpu_percentile(x, 0)", "(30), (10), (20)", "10.0"},
                                            {"gpu_percentile(x, 12.5)", "(30), (10), (20)", "12.5"},
                                            {"gpu_percentile(x, 100)", "(30), (10), (20)", "30.0"},
                                            {"gpu_median(x)", "(1), ('NA')", "!percentile"},
                                            {"gpu_median(x)", "(1), (9e999)", "!percentile"}};
  assert_examples(state, examples, COUNT_OF(examples));
}

static void a_percentage_is_one_number_from_0_to_100(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x); INSERT INTO t VALUES (1), (2)");
  sql_mirror(db, "t");
  static const char *const percentages[] = {"-1", "100.5", "NULL", "'half'", "x"};
  for (size_t i = 0; i < 2 * COUNT_OF(percentages); i++)
    assert_refused(db,
                   sql_format("SELECT gpu_percentile(x, %s) FROM %s", percentages[i / 2],
                              i % 2 ? "t" : "gpu_t"),
                   "percent");
}

static void min_and_max_compare_as_binary(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(s TEXT COLLATE NOCASE); INSERT INTO t VALUES ('a'), ('B')");
  sql_mirror(db, "t");
  assert_rows(db, "SELECT gpu_min(s), gpu_max(s), min(s) FROM t", "'B', 'a', 'a'");
  assert_rows(db, "SELECT gpu_min(s), gpu_max(s) FROM gpu_t", "'B', 'a'");
}

static sqlite3 *open_random_values(void **state, uint64_t *seed, int rows) {
  sqlite3 *db = sql_db(state);
  oracle_register(db);
  random_functions_register(db, seed);
  sql_run(db,
          sql_format(
              "CREATE TABLE t AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d)"
              " SELECT i AS id, draw(3) AS k, pick(NULL, draw(99), draw(99) - 50) AS whole,"
              " pick(NULL, draw(0) / 3.0 * pick(1e-200, 1e-18, 1, 1e200), draw(0) / 1024) AS wide,"
              " pick(NULL, draw(9), draw(9), draw(9), '7', 0.1, 'NA', iif(draw(9), 2, 9e999)) AS "
              "mixed FROM n",
              rows));
  return db;
}

static void large_groups_on_an_ordinary_table_are_exact(void **state) {
  uint64_t seed = 1;
  sqlite3 *db = open_random_values(state, &seed, 70000);
  const char *calls =
      "@sum(whole), @avg(whole), {oracle_}@sum(wide), {oracle_}@avg(wide), @min(wide),"
      " @max(mixed), @count(mixed), {oracle_}@total(mixed), {oracle_}@median(wide),"
      " {oracle_}@percentile(whole, 99.9)";
  assert_like_stock(db, sql_format("SELECT %s FROM t", calls));
  assert_like_stock(db, sql_format("SELECT %s FROM t GROUP BY iif(id < 900, id / 3, k)", calls));
  assert_like_stock(db, "SELECT @sum(DISTINCT whole), @count(whole) FILTER (WHERE k = 1) FROM t");
}

static void window_functions_follow_any_frame(void **state) {
  uint64_t seed = 2;
  sqlite3 *db = open_random_values(state, &seed, 400);
  static const char *const frames[] = {
      "ORDER BY whole",
      "ORDER BY id ROWS 2 PRECEDING",
      "ORDER BY id ROWS BETWEEN 40 PRECEDING AND 7 FOLLOWING",
      "ORDER BY id ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING",
      "ORDER BY whole RANGE BETWEEN 5 PRECEDING AND 1 PRECEDING",
      "ORDER BY whole GROUPS 1 PRECEDING EXCLUDE CURRENT ROW"};
  for (size_t i = 0; i < COUNT_OF(frames); i++)
    assert_like_stock(
        db,
        sql_format("SELECT id, @sum(whole) OVER w, @avg(whole) OVER w, @count(mixed) OVER w, "
                   "@min(wide) OVER w,"
                   " @max(mixed) OVER w, {oracle_}@sum(wide) OVER w, {oracle_}@sum(mixed) OVER w,"
                   " {oracle_}@total(mixed) OVER w, {oracle_}@median(wide) OVER w,"
                   " {oracle_}@percentile(whole, 30) OVER w FROM t WINDOW w AS (PARTITION BY k %s) "
                   "ORDER BY id",
                   frames[i]));
}

static void a_sliding_sum_forgets_what_has_left(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x); INSERT INTO t VALUES (9e999), (1e100), (0.5), (1), (2)");
  const char *select = "SELECT gpu_sum(x) OVER (ROWS 1 PRECEDING) FROM t";
  sql_define(db, "v", select);
  assert_rows(db, select, "9e999; 9e999; 1e+100; 1.5; 3");
  assert_rows(db, "SELECT * FROM gpu_v", "9e999; 9e999; 1e+100; 1.5; 3");
}

enum { SALES = 3000 };

static sqlite3 *open_sales(void **state) {
  sqlite3 *db = sql_db(state);
  oracle_register(db);
  sql_run(db, sql_format(
                  "CREATE TABLE t(k, s TEXT COLLATE NOCASE, x INTEGER, y INTEGER);"
                  "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) INSERT INTO t"
                  " SELECT iif(i %% 7 = 1, i %% 3 + 0.0, i %% 3), char(65 + i %% 5 + i %% 2 * 32),"
                  " nullif(i * 13 %% 101, 4), i %% 11 FROM n",
                  SALES));
  sql_mirror(db, "t");
  return db;
}

static const char *last_run(sqlite3 *db, const char *column) {
  return sql_text(db, sql_format("SELECT %s FROM gpu_stats ORDER BY id DESC LIMIT 1", column));
}

static void plain_statements_take_one_step_per_group(void **state) {
  sqlite3 *db = open_sales(state);
  static const char *const patterns[] = {
      "SELECT @sum(x) FROM @t",
      "SELECT @sum(x), @total(y), @avg(x), @count(x), @min(x), @max(s{ COLLATE BINARY}) FROM @t",
      "SELECT {oracle_}@median(x), {oracle_}@percentile(y, 90) FROM @t",
      "SELECT @sum(x) * 2 + @sum(x) FROM {main.}@t AS g WHERE g.y > 3 AND x BETWEEN 5 AND 90",
      "SELECT @sum(x) FROM @t WHERE s = 'a' AND y IN (1, 2) AND x IS NOT NULL",
      "SELECT k, @sum(x) FROM @t GROUP BY k",
      "SELECT s, k, @avg(x) FROM @t WHERE y != 2 GROUP BY s, k",
      "SELECT y, @sum(x) FROM @t GROUP BY y HAVING @count(x) > 270 AND y > 1",
      "SELECT y, @sum(x) FROM @t GROUP BY y ORDER BY 2 DESC LIMIT 3"};
  for (size_t i = 0; i < COUNT_OF(patterns); i++) {
    assert_like_stock(db, patterns[i]);
    assert_contains(
        sql_format("%s: %s %s", patterns[i], last_run(db, "plan"), last_run(db, "reason")),
        "one step");
    sqlite3_stmt *statement = sql_prepare(db, sql_for_gpusort(patterns[i]));
    sql_rest(statement);
    assert_in_range(sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 0), 1, SALES / 2);
  }
}

static void one_step_follows_each_new_binding(void **state) {
  sqlite3 *db = open_sales(state);
  sqlite3_stmt *statement =
      sql_prepare(db, "SELECT k, gpu_sum(x) FROM gpu_t WHERE y > ? GROUP BY k");
  for (int bound = 10; bound > 6; bound--) {
    sqlite3_bind_int(statement, 1, bound);
    assert_string_equal(
        sql_rest(statement),
        sql_rows(db, sql_format("SELECT k, sum(x) FROM t WHERE y > %d GROUP BY k", bound)));
  }
  assert_contains(last_run(db, "plan"), "one step");
}

static void other_statements_go_row_by_row_and_say_why(void **state) {
  sqlite3 *db = open_sales(state);
  sql_run(db, "CREATE TABLE pair AS SELECT 1 AS n UNION ALL SELECT 2");
  static const char *const patterns[] = {
      "SELECT @sum(x), sum(x), count(*) FROM @t",
      "SELECT @sum(x), @count(rowid) FROM @t",
      "SELECT @sum(x) FROM @t GROUP BY k HAVING count(*) > 5",
      "SELECT @sum(x) FROM @t GROUP BY k ORDER BY sum(y)",
      "SELECT @sum(x) FILTER (WHERE y > 5) FROM @t",
      "SELECT @sum(DISTINCT x) FROM @t",
      "SELECT @sum(x), @sum(x + 1) FROM @t",
      "SELECT @sum(x) FROM @t, pair",
      "SELECT @sum(x) FROM (SELECT x FROM @t LIMIT 9)",
      "SELECT (SELECT @sum(x) FROM @t WHERE y > n) FROM pair",
      "SELECT @sum(x) FROM @t WHERE x = 50 OR y = 5",
      "SELECT @sum(x) FROM @t WHERE x % 2 = 0",
      "SELECT @sum(x) FROM @t WHERE (y, x) > (5, 50)",
      "SELECT k, @sum(x) FROM @t WHERE x > y GROUP BY k HAVING k > 0",
      "SELECT k, @sum(x) FROM @t GROUP BY k HAVING typeof(k) = 'integer'",
      "SELECT @sum(x) FROM @t GROUP BY y / 2",
      "SELECT @sum(x) FROM @t GROUP BY s COLLATE BINARY"};
  for (size_t i = 0; i < COUNT_OF(patterns); i++) {
    assert_like_stock(db, patterns[i]);
    assert_null(strstr(last_run(db, "plan"), "one step"));
    assert_contains(sql_format("%s: %s", patterns[i], last_run(db, "reason")), "row by row: ");
  }
}

static void near_misses_are_right_by_either_road(void **state) {
  sqlite3 *db = open_sales(state);
  static const char *const patterns[] = {
      "SELECT @sum(x) OVER () FROM @t LIMIT 2",
      "SELECT k, sum(@sum(x)) OVER (ORDER BY k) FROM @t GROUP BY k",
      "SELECT x, y, @sum(x) FROM @t GROUP BY k",
      "SELECT x, @sum(x) FROM @t GROUP BY x",
      "SELECT DISTINCT @count(y) FROM @t GROUP BY y",
      "SELECT @sum(x) FROM @t WHERE x = NULL",
      "SELECT @sum(x) FROM @t WHERE x > 5 AND x > y",
      "SELECT @sum(x) FROM @t WHERE s != 'a' COLLATE BINARY",
      "SELECT @sum(x) FROM @t WHERE y NOT IN (1, 2) AND y IN (2, 3, NULL)",
      "SELECT @sum(x), y + 1 AS z FROM @t WHERE z = 4",
      "SELECT @sum(x) FROM @t WHERE k = 1 GROUP BY k, y",
      "SELECT @sum(x) FROM @t GROUP BY k HAVING k = '1'",
      "SELECT @sum(x) FROM @t GROUP BY k HAVING y > 1",
      "SELECT @sum(x) FROM @t UNION ALL SELECT sum(x) FROM @t",
      "SELECT @sum(x) /* , */ FROM @t WHERE y > 1 -- \n AND x + 0 > 9"};
  for (size_t i = 0; i < COUNT_OF(patterns); i++)
    assert_like_stock(db, patterns[i]);
}

static void any_number_of_calls_is_right(void **state) {
  sqlite3 *db = open_sales(state);
  const char *calls = "@sum(x)";
  for (int i = 1; i <= 40; i++) {
    calls = sql_format("%s, {oracle_}@percentile(x, %d)", calls, i);
    if (i == 31 || i == 32 || i == 40)
      assert_like_stock(db, sql_format("SELECT %s FROM @t GROUP BY k", calls));
  }
}

static void a_view_that_shadows_the_name_is_not_the_table(void **state) {
  sqlite3 *db = open_sales(state);
  sql_run(db, "CREATE VIRTUAL TABLE main.g USING gpusort(t);"
              "CREATE TEMP VIEW g AS SELECT * FROM main.g WHERE x > y");
  const char *expected = sql_rows(db, "SELECT sum(x) FROM t WHERE x > y");
  assert_rows(db, "SELECT gpu_sum(x) FROM g", expected);
  assert_contains(last_run(db, "reason"), "row by row: ");
  assert_rows(db,
              "WITH gpu_t AS (SELECT * FROM temp.gpu_t WHERE x > y) SELECT gpu_sum(x) FROM gpu_t",
              expected);
}

static void a_trigger_is_not_the_running_statement(void **state) {
  sqlite3 *db = open_sales(state);
  sql_run(db, "CREATE TEMP TABLE log(a, b); CREATE TEMP TABLE totals(a, b);"
              "CREATE TEMP TRIGGER add_up AFTER INSERT ON log BEGIN"
              " INSERT INTO totals SELECT gpu_sum(x), count(*) FROM gpu_t WHERE x > y; END;"
              "INSERT INTO log SELECT gpu_sum(x), 0 FROM gpu_t");
  assert_rows(db, "SELECT a FROM log", sql_rows(db, "SELECT sum(x) FROM t"));
  assert_rows(db, "SELECT * FROM totals",
              sql_rows(db, "SELECT sum(x), count(*) FROM t WHERE x > y"));
}

static void a_half_read_statement_is_not_mistaken_for_the_running_one(void **state) {
  sqlite3 *db = open_sales(state);
  sqlite3_stmt *groups = sql_prepare(db, "SELECT k, gpu_sum(x) FROM gpu_t GROUP BY k");
  assert_int_equal(sqlite3_step(groups), SQLITE_ROW);
  assert_like_stock(db, "SELECT k, @sum(x), count(*) FROM @t WHERE x > y GROUP BY k");
  assert_like_stock(db, "SELECT k, @sum(x) FROM @t GROUP BY k");
  assert_contains(last_run(db, "reason"), "row by row: ");
  assert_string_equal(sql_rest(groups),
                      sql_rows(db, "SELECT k, sum(x) FROM t GROUP BY k LIMIT 9 OFFSET 1"));
}

static void count_step(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  ++*(int *)sqlite3_aggregate_context(context, sizeof(int));
}

static void count_final(sqlite3_context *context) {
  sqlite3_result_int(context, *(int *)sqlite3_aggregate_context(context, sizeof(int)));
}

static void an_applications_aggregate_sees_every_row(void **state) {
  sqlite3 *db = open_sales(state);
  static const char *const names[] = {"tally", "abs"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    sqlite3_create_function(db, names[i], 1, SQLITE_UTF8, NULL, NULL, count_step, count_final);
    assert_like_stock(db, sql_format("SELECT @sum(x), %s(y) FROM @t", names[i]));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_real_sum_is_rounded_once),
      SQL_ON_BOTH_BACKENDS(an_integer_sum_fails_only_if_the_total_does_not_fit),
      SQL_ON_BOTH_BACKENDS(nulls_and_strings_count_as_in_stock),
      SQL_ON_BOTH_BACKENDS(percentiles_interpolate),
      SQL_ON_BOTH_BACKENDS(a_percentage_is_one_number_from_0_to_100),
      SQL_ON_BOTH_BACKENDS(min_and_max_compare_as_binary),
      SQL_ON_BOTH_BACKENDS(large_groups_on_an_ordinary_table_are_exact),
      SQL_ON_BOTH_BACKENDS(window_functions_follow_any_frame),
      SQL_ON_BOTH_BACKENDS(a_sliding_sum_forgets_what_has_left),
      SQL_ON_BOTH_BACKENDS(plain_statements_take_one_step_per_group),
      SQL_ON_BOTH_BACKENDS(one_step_follows_each_new_binding),
      SQL_ON_BOTH_BACKENDS(other_statements_go_row_by_row_and_say_why),
      SQL_ON_BOTH_BACKENDS(near_misses_are_right_by_either_road),
      SQL_ON_BOTH_BACKENDS(any_number_of_calls_is_right),
      SQL_ON_BOTH_BACKENDS(a_view_that_shadows_the_name_is_not_the_table),
      SQL_ON_BOTH_BACKENDS(a_trigger_is_not_the_running_statement),
      SQL_ON_BOTH_BACKENDS(a_half_read_statement_is_not_mistaken_for_the_running_one),
      SQL_ON_BOTH_BACKENDS(an_applications_aggregate_sees_every_row)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
