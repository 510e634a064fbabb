/* gpusort(SELECT ...) computes what the connection's own functions and settings would. */
#include "tests/support/sql.h"

static void label(sqlite3_context *context, int count, sqlite3_value **arguments) {
  sqlite3_result_text(context,
                      sqlite3_mprintf("%s", count ? sqlite3_value_text(arguments[0]) : NULL), -1,
                      sqlite3_free);
  if (count && sqlite3_value_type(arguments[0]) == SQLITE_TEXT)
    sqlite3_result_text(context, "own", -1, SQLITE_STATIC);
}

static void count_step(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  ++*(int *)sqlite3_aggregate_context(context, sizeof(int));
}

static void count_final(sqlite3_context *context) {
  sqlite3_result_int(context, *(int *)sqlite3_aggregate_context(context, sizeof(int)));
}

static void add_scalar(sqlite3 *db, const char *name, int count, int flags) {
  assert_int_equal(sqlite3_create_function(db, name, count, flags, NULL, label, NULL, NULL), 0);
}

static void add_aggregate(sqlite3 *db, const char *name, int count) {
  assert_int_equal(
      sqlite3_create_function(db, name, count, SQLITE_UTF8, NULL, NULL, count_step, count_final),
      SQLITE_OK);
}

static sqlite3 *open_with(void **state, const char *results) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x, s TEXT); INSERT INTO t VALUES (-1, 'a'), (2, 'b'), (NULL, NULL)");
  sql_define(db, "v", sql_format("SELECT %s FROM t", results));
  return db;
}

static void a_replaced_scalar_is_used_whenever_it_was_registered(void **state) {
  static const struct {
    const char *name, *results;
    int count;
  } cases[] = {{"abs", "abs(x), abs(-3)", 1},
               {"nullif", "nullif(x, 2)", 2},
               {"ifnull", "ifnull(x, 7)", 2},
               {"coalesce", "coalesce(x, 7), hex(ifnull(x, 7))", 2},
               {"iif", "iif(x, 1, 2)", 3},
               {"likely", "likely(x)", 1},
               {"max", "max(x, 1)", 2},
               {"UPPER", "upper(s), upper('c')", 1},
               {"length", "length(x), length(x) = CAST(x AS INT)", 1}};
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    for (int way = 0; way < 4; way++) {
      sqlite3 *db = open_with(state, cases[i].results);
      const char *before = sql_rows(db, way ? "SELECT * FROM gpu_v" : "SELECT * FROM v");
      add_scalar(db, cases[i].name, way == 2 ? -1 : cases[i].count,
                 SQLITE_DETERMINISTIC | (way == 3 ? SQLITE_UTF16 : SQLITE_UTF8));
      assert_like_stock(db, "SELECT * FROM @v");
      assert_string_not_equal(sql_rows(db, "SELECT * FROM gpu_v"), before);
      assert_int_equal(sqlite3_create_function(db, cases[i].name, cases[i].count + 5, SQLITE_UTF8,
                                               NULL, label, NULL, NULL),
                       SQLITE_OK);
      assert_like_stock(db, "SELECT * FROM @v");
      sql_close(db);
    }
}

static void a_replaced_aggregate_is_refused_by_name(void **state) {
  static const char *const cases[][2] = {{"sum", "sum(x)"},
                                         {"count", "count(x) OVER ()"},
                                         {"max", "max(x)"},
                                         {"lag", "lag(x) OVER ()"},
                                         {"hex", "hex(x)"}};
  for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
    sqlite3 *db = open_with(state, cases[i / 2][1]);
    assert_like_stock(db, "SELECT * FROM @v");
    add_aggregate(db, cases[i / 2][0], i % 2 ? -1 : 1);
    assert_refused(db, "SELECT * FROM gpu_v", sql_format("replaced %s()", cases[i / 2][0]));
    sql_run(db, "CREATE VIRTUAL TABLE temp.own USING gpusort(SELECT gpu_sum(x) FROM t)");
    assert_rows(db, "SELECT * FROM own", "1");
    sql_close(db);
  }
}

static void only_sqlites_percentile_extension_may_stand_for_median(void **state) {
  sqlite3 *db = open_with(state, "x");
  sql_run(db, "CREATE VIRTUAL TABLE temp.m USING gpusort(SELECT median(x) FROM t)");
  add_aggregate(db, "median", 1);
  assert_refused(db, "SELECT * FROM m", "replaced median()");
  add_aggregate(db, "percentile_cont", 2);
  add_aggregate(db, "percentile_disc", 2);
  assert_rows(db, "SELECT * FROM m", "0.5");
}

static int deny_pragmas(void *unused, int action, const char *a, const char *b, const char *c,
                        const char *d) {
  (void)unused, (void)a, (void)b, (void)c, (void)d;
  return action == SQLITE_PRAGMA ? SQLITE_DENY : SQLITE_OK;
}

static void aggregates_run_where_the_functions_cannot_be_listed(void **state) {
  sqlite3 *db = open_with(state, "sum(x), count(*)");
  sqlite3_set_authorizer(db, deny_pragmas, NULL);
  assert_like_stock(db, "SELECT * FROM @v");
}

static void computed_text_follows_the_digits_of_a_real(void **state) {
  enum { CONFIG_REAL_DIGITS = 1023 };
  sqlite3 *db = open_with(state, "CAST(x / 3.0 AS TEXT), (1 / 3.0) || ''");
  const char *before = sql_rows(db, "SELECT * FROM gpu_v");
  if (sqlite3_db_config(db, CONFIG_REAL_DIGITS, 6, NULL) != SQLITE_OK)
    skip();
  assert_like_stock(db, "SELECT * FROM @v");
  assert_string_not_equal(sql_rows(db, "SELECT * FROM gpu_v"), before);
}

static void an_error_goes_with_the_limit_that_caused_it(void **state) {
  sqlite3 *db = open_with(state, "s LIKE 'a%%%%%'");
  sqlite3_limit(db, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 2);
  assert_refused(db, "SELECT * FROM gpu_v", "too complex");
  sqlite3_limit(db, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 100);
  assert_like_stock(db, "SELECT * FROM @v");
}

static void is_tests_truth_wherever_sqlite_sees_true_or_false(void **state) {
  static const char *const selects[] = {
      "SELECT x IS (x NOT IN ()), x IS NOT (x NOT IN ()), s IS (x IN ()) FROM t",
      "SELECT x IS (abs(x) NOT IN ()), x IS ((x || 1) NOT IN ()), x IS (NOT x IN ()) FROM t",
      "SELECT x IS ((x NOT IN ()) COLLATE NOCASE), x IS +(x NOT IN ()), x IS likely(TRUE) FROM t",
      "SELECT x, TRUE AS y FROM t WHERE x IS y",
      "SELECT x, x NOT IN () AS y FROM t WHERE x IS y",
      "SELECT x IS y FROM (SELECT x, TRUE AS y FROM t LIMIT 9)"};
  sqlite3 *db = open_with(state, "x");
  for (size_t i = 0; i < COUNT_OF(selects); i++) {
    sql_define(db, "v", selects[i]);
    assert_like_stock(db, "SELECT * FROM @v");
  }
}

static void a_sliding_frame_removes_the_value_that_it_added(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, k); CREATE TABLE r(k, rate);"
              "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 1), (5, 4), (6, 2), (7, 3);"
              "INSERT INTO r VALUES (1, 1), (2, 100), (3, 10000)");
  const char *over = "((SELECT rate FROM r WHERE r.k = t.k)) OVER (ORDER BY id ROWS 1 PRECEDING)";
  assert_rows(db, sql_format("SELECT gpu_sum%s FROM t LIMIT 4", over), "1; 101; 10100; 10001");
  static const char *const names[] = {"sum", "total", "avg", "count", "min", "max"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    assert_like_stock(db, sql_format("SELECT @%s%s FROM t", names[i], over));
  assert_rows(
      db,
      sql_format("SELECT count(*) FROM (SELECT gpu_median%s a, avg%s b FROM t) WHERE a IS b", over,
                 over),
      "7");
  assert_rows(db,
              "SELECT count(*) FROM (SELECT gpu_sum(random() % 1000000) OVER w AS a FROM t, t, t "
              "WINDOW w AS (ROWS CURRENT ROW)) WHERE abs(a) >= 1000000",
              "0");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_replaced_scalar_is_used_whenever_it_was_registered),
      SQL_ON_CPU(a_replaced_aggregate_is_refused_by_name),
      SQL_ON_CPU(only_sqlites_percentile_extension_may_stand_for_median),
      SQL_ON_CPU(aggregates_run_where_the_functions_cannot_be_listed),
      SQL_ON_CPU(computed_text_follows_the_digits_of_a_real),
      SQL_ON_CPU(an_error_goes_with_the_limit_that_caused_it),
      SQL_ON_BOTH_BACKENDS(is_tests_truth_wherever_sqlite_sees_true_or_false),
      SQL_ON_BOTH_BACKENDS(a_sliding_frame_removes_the_value_that_it_added)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
