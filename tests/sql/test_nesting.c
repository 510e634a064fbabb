/* Values that depend on how SQLite runs a nested SELECT: affinities, collations, and no rows. */
#include "tests/support/interfaces.h"

static sqlite3 *open_tables(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db,
          "CREATE TABLE i(k INT); INSERT INTO i VALUES (1), (0), (1), (10);"
          "CREATE TABLE r(k REAL); INSERT INTO r VALUES (1), (2.5);"
          "CREATE TABLE s(k TEXT); INSERT INTO s VALUES ('1'), ('10'), ('a');"
          "CREATE TABLE u(k); INSERT INTO u VALUES (1), ('1'), (3.0);"
          "CREATE TABLE e(k);"
          "CREATE TABLE t(n TEXT, k INT, u); INSERT INTO t VALUES ('ANN', 2, '05'), ('05', 3, 5), "
          "('5', 3, '5'), ('ann', 2, 1);"
          "CREATE TABLE w(a, b INT); INSERT INTO w VALUES ('ann', 2), (5, 3)");
  return db;
}

static void a_unions_column_has_the_hosts_affinity(void **state) {
  static const char *const arms[] = {
      "k FROM i",     "k FROM r",      "k FROM u", "k FROM e",
      "k + 0 FROM i", "abs(k) FROM i", "NULL",     "CAST(k AS REAL) FROM u"};
  sqlite3 *db = open_tables(state);
  if (sqlite3_libversion_number() < 3041000) /* whose automatic index on a UNION can lose rows */
    sql_run(db, "PRAGMA automatic_index = OFF");
  for (size_t i = 0; i < COUNT_OF(arms) * COUNT_OF(arms); i++) {
    const char *both = sql_format("WITH v(k) AS (SELECT %s UNION ALL SELECT %s)",
                                  arms[i / COUNT_OF(arms)], arms[i % COUNT_OF(arms)]);
    assert_table_matches(
        db, sql_format("%s SELECT k, k = '1', k IN ('1', '10') FROM v ORDER BY 2", both));
    assert_table_matches(
        db,
        sql_format("%s SELECT v.k, count(*) FROM s JOIN v ON v.k = s.k GROUP BY quote(v.k)", both));
  }
  assert_kernels_match(
      db, "SELECT count(*) FROM (SELECT k FROM i UNION ALL SELECT k FROM e) WHERE k = '1'");
}

/* Whatever affinity the column has, '10' passes the test outside, and fails it in its arm. */
static void a_condition_that_an_arm_would_fail_is_declined(void **state) {
  sqlite3 *db = open_tables(state);
  static const char select[] =
      "SELECT count(*) FROM (SELECT k FROM i UNION ALL SELECT k FROM s %s) WHERE k > 5";
  assert_declined(db, sql_format(select, ""), "CAST it to one type in every arm");
  assert_kernels_match(db, sql_format(select, "LIMIT 99"));
}

/* From 3.46, SQLite also tests the IN in the first arm, where '1' is no number. */
static void a_member_that_an_arm_would_not_convert_is_declined(void **state) {
  sqlite3 *db = open_tables(state);
  static const char select[] = "SELECT count(*) FROM (SELECT DISTINCT k + 0 AS k FROM i UNION ALL "
                               "SELECT k FROM i) WHERE k IN (SELECT +k FROM %s)";
  assert_table_matches(db, sql_format(select, "r"));
  if (sqlite3_libversion_number() < 3046000)
    assert_table_matches(db, sql_format(select, "s"));
  else
    assert_declined(db, sql_format(select, "s"), "CAST it to one type in every arm");
}

static void a_gpusort_tables_column_has_the_affinity_of_a_views(void **state) {
  static const char *const selects[] = {"SELECT k FROM i UNION ALL SELECT k FROM u LIMIT 99",
                                        "SELECT k FROM s UNION ALL SELECT k FROM i LIMIT 99",
                                        "SELECT CAST(k AS INTEGER) AS k FROM u",
                                        "SELECT CAST(k AS TEXT) AS k FROM i",
                                        "SELECT (SELECT max(k) FROM i) + 0 AS k",
                                        "SELECT (SELECT k FROM i) AS k"};
  static const char *const tests[] = {"k = '1'", "k = 1",          "k > 5",
                                      "k < '2'", "k IN (1, '10')", "k != 1"};
  sqlite3 *db = open_tables(state);
  for (size_t i = 0; i < COUNT_OF(selects) * COUNT_OF(tests); i++) {
    sql_define(db, "v", selects[i / COUNT_OF(tests)]);
    assert_like_stock(db, sql_format("SELECT k FROM @v WHERE %s", tests[i % COUNT_OF(tests)]));
  }
}

static void materializing_converts_as_the_host_does(void **state) {
  static const char *const nested[] = {
      "SELECT CAST(sum(k) * 1.0 AS NUMERIC) AS v FROM i GROUP BY k",
      "SELECT CAST(k * -1.0 AS REAL) AS v FROM i",
      "SELECT k AS v FROM i UNION ALL SELECT k FROM u",
      "SELECT k AS v FROM s UNION SELECT k FROM r",
      "SELECT k AS v FROM r UNION ALL SELECT k FROM u ORDER BY 1 LIMIT 9",
      "SELECT (SELECT 3.0 UNION ALL SELECT k FROM i) AS v FROM i"};
  static const char *const around[] = {
      "WITH m AS MATERIALIZED (%s) SELECT v FROM m",
      "WITH m AS (%s) SELECT v FROM m",
      "WITH m AS (%s) SELECT a.v, b.v FROM m a, m b",
      "WITH m AS (%s), unused AS (SELECT * FROM m) SELECT v FROM m",
      "WITH m AS (%s), twice AS (SELECT * FROM m) SELECT a.v, b.v FROM twice a, twice b",
      "SELECT v FROM r, (%s)",
      "SELECT v FROM (%s), r",
      "SELECT v FROM (%s) CROSS JOIN r",
      "SELECT v FROM r LEFT JOIN (%s)",
      "SELECT v FROM r, (SELECT * FROM (%s))"};
  sqlite3 *db = open_tables(state);
  for (size_t i = 0; i < COUNT_OF(nested) * COUNT_OF(around); i++) {
    const char *select = sql_format(around[i % COUNT_OF(around)], nested[i / COUNT_OF(around)]);
    /* 3.38 flattens a table that is named twice, but in each place as that allows. */
    assert_int_not_equal(
        outcome_in_table(db, select,
                         sqlite3_libversion_number() < 3039000 ? "SQLite's plan" : NULL),
        OUTCOME_WRONG);
    assert_int_not_equal(outcome_routed(db, sql_format("%s ORDER BY 1", select)), OUTCOME_WRONG);
  }
}

/* If the WHERE makes an inner join of it, the nested SELECT is materialized. */
static void a_conversion_that_the_plan_decides_is_declined(void **state) {
  sqlite3 *db = open_tables(state);
  static const char select[] =
      "SELECT v FROM (SELECT CAST(sum(k) * %s AS NUMERIC) AS v FROM i) LEFT JOIN r WHERE k > 1";
  assert_kernels_match(db, sql_format(select, "1.1"));
  if (sqlite3_libversion_number() / 1000 == 3040)
    assert_declined(db, sql_format(select, "1.0"), "its affinity would change");
  else
    assert_kernels_match(db, sql_format(select, "1.0"));
}

static void an_aggregate_of_no_rows_computes_what_sqlite_flattens(void **state) {
  static const char *const selects[] = {
      "SELECT b, count(*) FROM (SELECT coalesce(a, 7) AS b FROM (SELECT DISTINCT 1 AS a FROM e))",
      "SELECT b, count(*) FROM (SELECT a + 1 AS b FROM (SELECT DISTINCT k IS NULL AS a FROM e))",
      "SELECT a, count(*) FROM (SELECT 1 AS a FROM e ORDER BY k) ORDER BY 1",
      "SELECT a, sum(k) FROM (SELECT 1 AS a, k FROM e ORDER BY k) ORDER BY 1",
      "SELECT a, count(*) FROM i, (SELECT 1 AS a FROM e ORDER BY k)",
      "SELECT a, total(k) FROM i, (SELECT 1 AS a FROM e ORDER BY k)",
      "SELECT a, count(*) FROM e LEFT JOIN (SELECT 1 AS a FROM i)",
      "SELECT a, count(*), rank() OVER () FROM (SELECT 1 AS a FROM e ORDER BY k) ORDER BY 1"};
  sqlite3 *db = open_tables(state);
  for (size_t i = 0; i < COUNT_OF(selects); i++)
    assert_table_matches(db, selects[i]);
  assert_kernels_match(db, selects[0]);
}

static void a_value_over_no_rows_that_is_not_known_is_declined(void **state) {
  static const char *const selects[] = {"SELECT a, count(*) FROM (SELECT NOT EXISTS (SELECT 1 FROM "
                                        "r WHERE r.k = x.k) AS a FROM %s x)",
                                        "SELECT a, count(*) FROM %s LEFT JOIN (SELECT coalesce(k, "
                                        "7) AS a, k AS c FROM r) ON c = k WHERE c = 1"};
  sqlite3 *db = open_tables(state);
  for (size_t i = 0; i < COUNT_OF(selects); i++) {
    assert_table_matches(db, sql_format(selects[i], "i"));
    assert_declined(db, sql_format(selects[i], "e"), "put that column in an aggregate");
  }
}

static void a_row_value_takes_a_subquerys_collation_unless_it_is_a_term_of_where(void **state) {
  static const char *const tests[] = {
      "(n, k) = (SELECT 'ann' COLLATE NOCASE, 2)",
      "(SELECT 'ann' COLLATE NOCASE, 2) IS (n, k)",
      "(n, k) != (SELECT 'ann' COLLATE NOCASE, 2)",
      "(n, k) >= (SELECT 'ann' COLLATE NOCASE, 2)",
      "(SELECT n, k) = (SELECT 'ann' COLLATE NOCASE, 2)",
      "(n, k) = ('ann' COLLATE NOCASE, 2)",
      "(n, k) IN (SELECT a COLLATE NOCASE, b FROM w)",
      "(SELECT 'ann' COLLATE NOCASE, 2) IN (SELECT n, k)",
      "(n || '', k) = (SELECT c, 2 FROM folded)",
      "(n, k) IN (VALUES ('ann' COLLATE NOCASE, 2), ('x', 1))",
      "(n, k) IN (VALUES ('x', 1), ('ann' COLLATE NOCASE, 2))",
      "(n, k) BETWEEN (SELECT 'ann' COLLATE NOCASE, 2) AND ('b', 0)",
      "CASE (n, k) WHEN (SELECT 'ann' COLLATE NOCASE, 2) THEN 1 END"};
  static const char *const places[] = {"SELECT count(*) FROM t WHERE %s",
                                       "SELECT count(*) FROM t WHERE k > 0 AND likely(%s)",
                                       "SELECT count(*) FROM t WHERE k < 0 OR %s",
                                       "SELECT count(*) FILTER (WHERE %s) FROM t",
                                       "SELECT n, %s AS same FROM t WHERE same ORDER BY 1",
                                       "SELECT n FROM t GROUP BY n, k HAVING %s",
                                       "SELECT count(n) FROM w LEFT JOIN t ON %s"};
  sqlite3 *db = open_tables(state);
  sql_run(db, "CREATE TABLE folded(c TEXT COLLATE NOCASE); INSERT INTO folded VALUES ('ann')");
  for (size_t i = 0; i < COUNT_OF(tests) * COUNT_OF(places); i++)
    assert_table_matches(db, sql_format(places[i % COUNT_OF(places)], tests[i / COUNT_OF(places)]));
  assert_kernels_match(db, sql_format(places[0], tests[0]));
  const char *nested =
      sql_format("SELECT count(*) FROM (SELECT %s AS same FROM t) WHERE same", tests[0]);
  if (sqlite3_libversion_number() < 3054000)
    assert_declined(db, nested, "put the COLLATE in the row value");
  else
    assert_kernels_match(db, nested);
}

static void a_row_value_in_on_a_gpusort_table_compares_as_on_its_source(void **state) {
  static const char *const tests[] = {"(n, k) IN (SELECT a COLLATE NOCASE, b FROM w)",
                                      "(k, n) IN (SELECT b, CAST(a AS INT) FROM w)",
                                      "(u, k) IN (SELECT CAST(a AS INT), b FROM w)",
                                      "(n, k) IN (SELECT a, b FROM w)",
                                      "(n, 2) IN (SELECT * FROM folded)",
                                      "(k, u) IN (SELECT b, rowid + 3 FROM w) AND n = '0' || 5"};
  sqlite3 *db = open_tables(state);
  sql_run(db, "CREATE VIEW folded AS SELECT a COLLATE NOCASE, b FROM w");
  sql_mirror(db, "t");
  for (size_t i = 0; i < COUNT_OF(tests); i++) {
    assert_like_stock_in_any_order(db, sql_format("SELECT n FROM @t WHERE %s", tests[i]));
    sql_run(db, sql_format("DROP VIEW IF EXISTS renamed; CREATE TEMP VIEW renamed AS SELECT n AS m "
                           "FROM gpu_t WHERE %s",
                           tests[i]));
    assert_true(sql_answers_agree(db, "SELECT m FROM renamed",
                                  sql_format("SELECT n FROM t WHERE %s", tests[i]), true));
  }
  sql_run(db, sql_format("CREATE TEMP TABLE copy AS SELECT n FROM gpu_t WHERE %s", tests[0]));
  assert_rows(db, "SELECT * FROM copy", "'ANN'; 'ann'");
}

static void a_row_value_in_compares_alike_after_the_schema_changes(void **state) {
  sqlite3 *db = open_tables(state);
  sql_mirror(db, "t");
  sqlite3_stmt *statement = sql_prepare(
      db, "SELECT count(*) FROM gpu_t WHERE (n, k) IN (SELECT a COLLATE NOCASE, b FROM w)");
  for (int i = 0; i < 3; i++) {
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    assert_int_equal(
        sqlite3_column_int(statement, 0),
        sql_integer(db,
                    "SELECT count(*) FROM t WHERE (n, k) IN (SELECT a COLLATE NOCASE, b FROM w)"));
    sqlite3_reset(statement);
    sql_run(db, sql_format("CREATE TABLE more_%d(a); CREATE INDEX by_%d ON more_%d(a)", i, i, i));
  }
}

static void a_join_beside_a_row_value_in_still_looks_its_rows_up(void **state) {
  sqlite3 *db = open_tables(state);
  sql_mirror(db, "t");
  assert_like_stock_in_any_order(db, "SELECT g.k FROM w LEFT JOIN @t g ON g.n = w.a WHERE (a, b) "
                                     "IN (SELECT a COLLATE NOCASE, b FROM w)");
  assert_contains(sql_text(db, "SELECT plan FROM gpu_stats ORDER BY id DESC"), "filter n = ?");
}

static void a_row_value_in_that_is_reached_too_late_is_refused(void **state) {
  sqlite3 *db = open_tables(state);
  sql_mirror(db, "t");
  static const char late[] = "SELECT 'first' UNION ALL SELECT n FROM @t WHERE (%s, k) IN (SELECT a "
                             "COLLATE NOCASE, b FROM w)";
  assert_refused(db, sql_for_gpusort(sql_format(late, "n")), "write (+a, +b)");
  assert_like_stock_in_any_order(db, sql_format(late, "+n"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_unions_column_has_the_hosts_affinity),
      SQL_ON_BOTH_BACKENDS(a_condition_that_an_arm_would_fail_is_declined),
      SQL_ON_BOTH_BACKENDS(a_member_that_an_arm_would_not_convert_is_declined),
      SQL_ON_BOTH_BACKENDS(a_gpusort_tables_column_has_the_affinity_of_a_views),
      SQL_ON_BOTH_BACKENDS(materializing_converts_as_the_host_does),
      SQL_ON_BOTH_BACKENDS(a_conversion_that_the_plan_decides_is_declined),
      SQL_ON_BOTH_BACKENDS(an_aggregate_of_no_rows_computes_what_sqlite_flattens),
      SQL_ON_BOTH_BACKENDS(a_value_over_no_rows_that_is_not_known_is_declined),
      SQL_ON_BOTH_BACKENDS(a_row_value_takes_a_subquerys_collation_unless_it_is_a_term_of_where),
      SQL_ON_BOTH_BACKENDS(a_row_value_in_on_a_gpusort_table_compares_as_on_its_source),
      SQL_ON_BOTH_BACKENDS(a_row_value_in_compares_alike_after_the_schema_changes),
      SQL_ON_BOTH_BACKENDS(a_join_beside_a_row_value_in_still_looks_its_rows_up),
      SQL_ON_BOTH_BACKENDS(a_row_value_in_that_is_reached_too_late_is_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
