/* Values that are equal but not the same: which of them is shown, and what tells them apart. */
#include "tests/support/interfaces.h"
#include "tests/support/random_table.h"

/* In t, x has integers beside the REALs that equal them, z has both zeros, and s has both cases. */
static sqlite3 *open_twins(void **state) {
  static uint64_t seed;
  seed = 7;
  sqlite3 *db = sql_db(state);
  random_functions_register(db, &seed);
  sql_run(db,
          "CREATE TABLE t(id INTEGER PRIMARY KEY, g INT, n INT, x, z, s TEXT COLLATE NOCASE);"
          "WITH c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 300) "
          "INSERT INTO t SELECT i, draw(7), iif(draw(9), draw(12), NULL), draw(20) * pick(1, 1.0), "
          "pick(0.0, -0.0, -1.5), char(pick(65, 97) + draw(9)) FROM c");
  return db;
}

static void a_compound_keeps_the_row_that_sqlite_keeps(void **state) {
  static const char *const columns[] = {"x", "z", "s"};
  static const char *const operators[] = {"UNION", "INTERSECT", "EXCEPT"};
  static const char *const endings[] = {"", "ORDER BY 1 DESC", "ORDER BY 1 COLLATE NOCASE"};
  sqlite3 *db = open_twins(state);
  for (size_t i = 0; i < COUNT_OF(columns) * COUNT_OF(operators) * COUNT_OF(endings) * 2; i++) {
    const char *column = columns[i % 3];
    assert_table_matches(
        db, sql_format("SELECT %s %s FROM t WHERE g > 1 %s SELECT %s FROM t WHERE id < 6 %s",
                       i < 27 ? "" : "DISTINCT", column, operators[i / 3 % 3], column,
                       endings[i / 9 % 3]));
  }
  assert_table_matches(db,
                       "SELECT * FROM (SELECT x FROM t UNION SELECT 3 ORDER BY 1) ORDER BY 1 DESC");
}

static void a_key_comes_from_the_row_of_the_min_or_max(void **state) {
  static const char *const selects[] = {
      "SELECT x, max(n) FROM t GROUP BY x",
      "SELECT z, min(id % 17) FROM t GROUP BY z",
      "SELECT x / 2, g, min(n) FROM t GROUP BY x, g",
      "SELECT x, max(n) FROM t GROUP BY x, g, g + 1, g + 2, g + 3, g + 4, g + 5, g + 6, g + 7",
      "SELECT x + 0, max(n) FROM t GROUP BY 1",
      "SELECT s || '' COLLATE NOCASE AS k, max(n) FROM t GROUP BY k ORDER BY k",
      "SELECT x + 0, max(n), rank() OVER (ORDER BY x + 0) FROM t GROUP BY 1",
      "SELECT x FROM t GROUP BY x HAVING max(n) > 3",
      "SELECT k, max(n) FROM (SELECT DISTINCT x + 0 AS k, n, id FROM t) GROUP BY k"};
  sqlite3 *db = open_twins(state);
  for (size_t i = 0; i < COUNT_OF(selects); i++)
    assert_kernels_match(db, selects[i]);
  static const char *const of_both_rows[] = {
      "SELECT x + 0, id, max(n) FROM t GROUP BY 1",
      "SELECT x + 0, max(n) FROM t GROUP BY 1 ORDER BY 2, 1",
      "SELECT x + 0, max(n) FROM t GROUP BY 1 EXCEPT SELECT 1, 2 ORDER BY 2",
      "SELECT max(n), lag(x + 0) OVER (ORDER BY x + 0) FROM t GROUP BY x + 0"};
  for (size_t i = 0; i < COUNT_OF(of_both_rows); i++)
    if (sqlite3_libversion_number() < 3047000)
      assert_table_matches(db, of_both_rows[i]);
    else
      assert_declined(db, of_both_rows[i], "takes a computed key from another row");
}

static void a_bare_column_follows_every_min_and_max(void **state) {
  static const char *const calls[] = {"max(n)",
                                      "min(n)",
                                      "min(+n)",
                                      "min(DISTINCT n)",
                                      "max(x) FILTER (WHERE id < 0)",
                                      "min(x) FILTER (WHERE id % 3 = 0)",
                                      "max(DISTINCT n) FILTER (WHERE id > 40)"};
  sqlite3 *db = open_twins(state);
  for (size_t i = 0; i < COUNT_OF(calls) * COUNT_OF(calls); i++) {
    const char *first = calls[i / COUNT_OF(calls)], *second = calls[i % COUNT_OF(calls)];
    assert_kernels_match(db, sql_format("SELECT id, %s, %s FROM t", first, second));
    assert_kernels_match(db,
                         sql_format("SELECT id, min(n), %s, %s FROM t GROUP BY g", first, second));
    assert_kernels_match(
        db,
        sql_format("SELECT id FROM t GROUP BY id %% 100 HAVING coalesce(%s, 1) >= 0 ORDER BY %s",
                   first, second));
    assert_table_matches(
        db,
        sql_format("SELECT id, rank() OVER (ORDER BY %s), %s FROM t GROUP BY g", first, second));
    assert_table_matches(
        db,
        sql_format("SELECT id, count(%s) OVER w, count(%s) OVER w FROM t GROUP BY g WINDOW w AS ()",
                   first, second));
  }
}

static void a_where_outside_a_distinct_tests_the_rows_that_go_in(void **state) {
  static const char *const selects[] = {
      "SELECT * FROM (SELECT DISTINCT s FROM t) WHERE s GLOB '[A-E]'",
      "SELECT count(*) FROM (SELECT DISTINCT x FROM t) WHERE typeof(x) = 'real'",
      "SELECT * FROM (SELECT * FROM (SELECT DISTINCT x FROM t) WHERE x > 2) WHERE x / 2 * 2 != x",
      "SELECT * FROM (SELECT DISTINCT x FROM t LIMIT 99) WHERE typeof(x) = 'real'",
      "WITH d AS MATERIALIZED (SELECT DISTINCT s FROM t) SELECT * FROM d WHERE s GLOB '[A-E]'"};
  sqlite3 *db = open_twins(state);
  for (size_t i = 0; i < COUNT_OF(selects); i++)
    assert_kernels_match(db, selects[i]);
}

static void a_condition_that_sqlite_may_move_must_not_split_a_group(void **state) {
  static const char *const selects[] = {
      "SELECT x, count(*) FROM t GROUP BY x HAVING %s",
      "SELECT * FROM (SELECT x, count(*) FROM t GROUP BY x) WHERE %s",
      "SELECT * FROM (SELECT x, count(*) OVER (PARTITION BY x) FROM t) WHERE %s",
      "SELECT count(*) FROM (SELECT DISTINCT x FROM t) JOIN (SELECT id FROM t) ON id = x WHERE %s"};
  sqlite3 *db = open_twins(state);
  for (size_t i = 0; i < COUNT_OF(selects); i++) {
    assert_declined(db, sql_format(selects[i], "typeof(x) = 'real'"),
                    "tells apart rows that are equal");
    assert_table_matches(db, sql_format(selects[i], "x * 2 > 9"));
  }
  static const char except[] =
      "SELECT * FROM (SELECT id FROM t EXCEPT SELECT x * 1.0 FROM t) WHERE typeof(id) = 'integer'";
  if (sqlite3_libversion_number() / 2000 == 3040 / 2) /* 3.40 and 3.41 move nothing into it */
    assert_table_matches(db, except);
  else
    assert_declined(db, except, "tells apart rows that are equal");
}

/* The index has the rows that tie in the other order. */
static void a_routed_statement_makes_sqlites_choice_of_twins_or_none(void **state) {
  static const char *const selects[] = {"SELECT max(%s) FROM t WHERE n > 0",
                                        "SELECT g, max(%s) FROM t WHERE n > 0 GROUP BY +g",
                                        "SELECT %s FROM t WHERE n > 0 ORDER BY 1 DESC LIMIT 2",
                                        "SELECT DISTINCT %s FROM t WHERE n > 0",
                                        "SELECT sum(DISTINCT %s) FROM t WHERE n > 0",
                                        "SELECT max(%s) OVER (PARTITION BY g) FROM t WHERE n > 0"};
  sqlite3 *db = open_twins(state);
  sql_run(db, "CREATE INDEX backwards ON t(n DESC, g, x, z)");
  for (size_t i = 0; i < COUNT_OF(selects); i++) {
    /* Rows are put in the index's order for a sort or a DISTINCT, but not for an aggregate. */
    int outcome = i == 2 || i == 3 || i == 5 ? OUTCOME_KERNELS : OUTCOME_DECLINED;
    assert_int_equal(outcome_routed(db, sql_format(selects[i], "x")), outcome);
    assert_int_equal(outcome_routed(db, sql_format(selects[i], "z")), outcome);
    assert_int_equal(outcome_routed(db, sql_format(selects[i], "iif(g % 2, n, n - 5.5)")),
                     OUTCOME_KERNELS);
  }
}

static void a_routed_statement_allows_for_a_nested_select_read_backwards(void **state) {
  static const char *const selects[] = {"SELECT id FROM m ORDER BY g DESC LIMIT 3",
                                        "SELECT id, max(g) FROM m",
                                        "SELECT id, lag(id) OVER (ORDER BY g DESC) FROM m"};
  sqlite3 *db = open_twins(state);
  for (size_t i = 0; i < COUNT_OF(selects); i++)
    assert_int_not_equal(
        outcome_routed(
            db, sql_format("WITH m AS MATERIALIZED (SELECT id, g FROM t ORDER BY 2 LIMIT 999) %s",
                           selects[i])),
        OUTCOME_WRONG);
}

static void negative_zero_as_text_keeps_its_sign_beside_a_real(void **state) {
  static const char *const results[] = {"x * 1.5",
                                        "1.5 * x",
                                        "x * y",
                                        "x / y",
                                        "x - y",
                                        "y - x",
                                        "x + y",
                                        "-x",
                                        "x * 2",
                                        "'-0' * y",
                                        "coalesce(x, y) * 1.5",
                                        "iif(id % 2, x, 1) * y",
                                        "lower(x) * y",
                                        "printf('%s', x) * y",
                                        "coalesce(printf('%s', x), 1) * y",
                                        "x - lag(y) OVER (ORDER BY id)",
                                        "lead(x) OVER (ORDER BY id) - y"};
  static const char *const encodings[] = {"UTF-8", "UTF-16be"};
  for (size_t e = 0; e < COUNT_OF(encodings); e++) {
    sqlite3 *db = sql_db(state);
    sql_run(db, sql_format("PRAGMA encoding = %Q; CREATE TABLE t(id INTEGER PRIMARY KEY, x, y);"
                           "INSERT INTO t(x, y) SELECT a.column1, b.column1 FROM (VALUES ('-0'), "
                           "('-'), (' -00x'), ('-.'), "
                           "('-0.0'), ('0'), ('NA'), ('-3'), (CAST('-0' AS BLOB)), (NULL), (2)) a, "
                           "(VALUES (0.0), (-0.0), (2.5), (3), ('0.0'), ('-0'), (0.0)) b",
                           encodings[e]));
    for (size_t i = 0; i < COUNT_OF(results); i++)
      assert_kernels_match(db, sql_format("SELECT id, %s FROM t ORDER BY -id", results[i]));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_compound_keeps_the_row_that_sqlite_keeps),
      SQL_ON_BOTH_BACKENDS(a_key_comes_from_the_row_of_the_min_or_max),
      SQL_ON_BOTH_BACKENDS(a_bare_column_follows_every_min_and_max),
      SQL_ON_BOTH_BACKENDS(a_where_outside_a_distinct_tests_the_rows_that_go_in),
      SQL_ON_BOTH_BACKENDS(a_condition_that_sqlite_may_move_must_not_split_a_group),
      SQL_ON_BOTH_BACKENDS(a_routed_statement_makes_sqlites_choice_of_twins_or_none),
      SQL_ON_BOTH_BACKENDS(a_routed_statement_allows_for_a_nested_select_read_backwards),
      SQL_ON_BOTH_BACKENDS(negative_zero_as_text_keeps_its_sign_beside_a_real)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
