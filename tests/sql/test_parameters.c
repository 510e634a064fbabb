/* A definition's parameters are the table's arguments. */
#include "tests/support/sql.h"

static sqlite3 *open_with(void **state, const char *select) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x INTEGER, s TEXT);"
              "INSERT INTO t VALUES (1, 'a'), (2, '2'), (3, 'c'), (NULL, 'd')");
  sql_run(db, sql_format("CREATE VIRTUAL TABLE temp.g USING gpusort(%s)", select));
  return db;
}

static void arguments_are_numbered_as_in_sqlite(void **state) {
  sqlite3 *db = open_with(state, "SELECT :a AS p, ? AS q, :a AS r, ?4 AS s, @b AS t, $c AS u");
  assert_rows(db, "SELECT * FROM g(1, 'two', 'unused', 4.5, x'05', NULL)",
              "1, 'two', 1, 4.5, x'05', NULL");
  assert_rows(
      db, "SELECT \":a\", \"?4\", q FROM g(1, 2) WHERE \"?4\" = 'x' AND \"@b\" = 5 AND \"$c\" = 6",
      "1, 'x', 2");
}

static void an_argument_compares_like_a_bound_value(void **state) {
  static const char *const values[] = {"2", "'2'", "2.0", "'c'", "NULL", "x'32'", "2"};
  const char *select = "SELECT x, x = ?1, s = ?1, s || ?1, upper(?1), x IN (?1, 3), "
                       "(SELECT count(*) FROM t u WHERE u.s >= ?1 AND u.x >= t.x) FROM t";
  sqlite3 *db = open_with(state, select);
  for (size_t i = 0; i < COUNT_OF(values); i++) {
    struct answer ours = answer_of(db, "SELECT * FROM g(?)", values[i]);
    struct answer stock = answer_of(db, select, values[i]);
    assert_int_equal(ours.row_count, 4);
    assert_int_equal(answer_difference(&ours, &stock), -1);
    answer_free(&ours);
    answer_free(&stock);
  }
}

static void arguments_may_change_within_a_statement(void **state) {
  sqlite3 *db = open_with(state, "SELECT x FROM t WHERE s > :after ORDER BY x DESC LIMIT :most");
  assert_rows(db, "SELECT t.s, g.x FROM g(t.s, 2), t ORDER BY 1, 2",
              "'2', 1; '2', 3; 'a', NULL; 'a', 3; 'c', NULL");
  assert_rows(db, "SELECT (SELECT count(*) FROM g('', t.x)) FROM t WHERE x", "1; 2; 3");
  assert_rows(db, "SELECT count(*) FROM t CROSS JOIN g('', 9) ON g.x = t.x", "3");
  assert_rows(db, "SELECT \":most\", x FROM g('') WHERE \":most\" IN (1, 2) ORDER BY 1 DESC, 2",
              "2, 2; 2, 3; 1, 3");
  assert_rows(db, "SELECT gpu_sum(x) FROM g WHERE \":after\" = '' AND \":most\" IN (1, 2)", "8");
  assert_rows(db, "SELECT x FROM g('', 9) WHERE x = 1 OR rowid = 1 ORDER BY 1", "1; 3");
  sql_run(db, "INSERT INTO t SELECT g.x, 'z' FROM (VALUES (8), (9)), g('', column1)");
  assert_rows(db, "SELECT count(*) FROM t", "12");
}

static void a_missing_argument_is_named(void **state) {
  sqlite3 *db = open_with(state, "SELECT x FROM t WHERE x BETWEEN :low AND :high");
  assert_refused(db, "SELECT * FROM g", "g needs a value for :low");
  assert_refused(db, "SELECT * FROM g(1)", "g needs a value for :high, as argument 2");
  assert_refused(db, "SELECT * FROM g(1) WHERE \":high\" = 2 AND x = 1 OR \":high\" = 3 AND x = 2",
                 "g needs a value for :high");
  assert_refused(db,
                 "SELECT * FROM t, g WHERE \":low\" = 0 AND \":high\" = t.x AND g.rowid = 1 OR "
                 "\":low\" = 2 AND \":high\" = 3 AND g.rowid = 1",
                 "g needs a value for :low");
  assert_refused(db, "SELECT * FROM g(1, 2, 3)", "too many arguments");
  assert_rows(db, "SELECT gpu_preload('g')", "4");
  assert_rows(db, "SELECT * FROM g(2, 9)", "2; 3");
}

static void a_hidden_name_gives_way_to_a_result(void **state) {
  sqlite3 *db = open_with(state, "SELECT :a, :a + 1 AS \":a:1\"");
  assert_rows(db, "SELECT name, hidden FROM pragma_table_xinfo('g')",
              "':a', 0; ':a:1', 0; ':a:2', 1");
  assert_rows(db, "SELECT * FROM g(5)", "5, 6");
}

static void sixteen_parameters_may_all_be_null(void **state) {
  const char *marks = "?", *nulls = "NULL";
  for (int i = 1; i < 16; i++) {
    marks = sql_format("%s, ?", marks);
    nulls = sql_format("%s, NULL", nulls);
  }
  sqlite3 *db = open_with(state, sql_format("SELECT coalesce(%s, 'none') AS c", marks));
  assert_rows(db, sql_format("SELECT * FROM g(%s)", nulls), "'none'");
  assert_refused(db, sql_format("SELECT * FROM g(%s) WHERE c > 0", nulls),
                 "cannot pass NULL for ?16");
  assert_rows(db, sql_format("SELECT * FROM g(%s, 7) WHERE c > 0", nulls + strlen("NULL, ")), "7");
  assert_refused(
      db, sql_format("CREATE VIRTUAL TABLE temp.more USING gpusort(SELECT %s, :last)", marks),
      ":last");
}

static void nothing_that_read_an_argument_is_cached(void **state) {
  sqlite3 *db = open_with(state, "SELECT substr(s || :tail, 2) FROM t WHERE x = 1");
  assert_rows(db, "SELECT * FROM g('b')", "'b'");
  assert_rows(db, "SELECT * FROM g('c')", "'c'");
  assert_rows(db, "SELECT * FROM g WHERE \":tail\" IN ('01', '2.0')", "'01'; '2.0'");
  sql_run(db, "CREATE VIRTUAL TABLE temp.day USING gpusort(SELECT date(:at))");
  assert_rows(db, "SELECT * FROM day('2020-01-02 03:04')", "'2020-01-02'");
  assert_rows(db, "SELECT * FROM day('2021-01-02 03:04')", "'2021-01-02'");
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {SQL_ON_BOTH_BACKENDS(arguments_are_numbered_as_in_sqlite),
                                     SQL_ON_BOTH_BACKENDS(an_argument_compares_like_a_bound_value),
                                     SQL_ON_BOTH_BACKENDS(arguments_may_change_within_a_statement),
                                     SQL_ON_CPU(a_missing_argument_is_named),
                                     SQL_ON_CPU(a_hidden_name_gives_way_to_a_result),
                                     SQL_ON_CPU(sixteen_parameters_may_all_be_null),
                                     SQL_ON_BOTH_BACKENDS(nothing_that_read_an_argument_is_cached)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
