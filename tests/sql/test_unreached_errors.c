/* A value that fails in a row which SQLite never reaches. */
#include "tests/support/interfaces.h"

/* Row 700 of t has malformed JSON, and so does no other. u names the ids up to 50. */
static sqlite3 *open_tables(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, ok, j);"
              "WITH c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 5000) "
              "INSERT INTO t SELECT i, i != 700, iif(i = 700, '{', json_array(i % 10)) FROM c;"
              "CREATE TABLE u AS SELECT id, id % 7 AS k FROM t WHERE id <= 50;"
              "CREATE TABLE many AS SELECT id AS k FROM t; CREATE TABLE e(k)");
  return db;
}

static void assert_all_match(sqlite3 *db, const char *const *selects, size_t count) {
  for (size_t i = 0; i < count; i++)
    assert_table_matches(db, selects[i]);
}

static void a_limit_stops_before_the_row_that_fails(void **state) {
  static const char *const selects[] = {
      "SELECT id FROM t WHERE j ->> 0 = 3 LIMIT 5",
      "SELECT id FROM t WHERE j ->> 0 = 9 LIMIT 1 OFFSET 69",
      "SELECT DISTINCT j ->> 0 FROM t LIMIT 10",
      "SELECT (SELECT id FROM t WHERE j ->> 0 = 3)",
      "SELECT EXISTS (SELECT 1 FROM t WHERE j ->> 0 = 3)",
      "SELECT id FROM t WHERE j ->> 0 IN (SELECT k FROM u) LIMIT 9",
      "SELECT id FROM t WHERE (SELECT count(*) FROM u WHERE k = j ->> 0) LIMIT 9"};
  sqlite3 *db = open_tables(state);
  assert_all_match(db, selects, COUNT_OF(selects));
  assert_select_like_stock(db, "SELECT id FROM t WHERE j ->> 0 = 9 LIMIT 71");
  assert_refused(db, "SELECT * FROM compared", "malformed JSON");
}

static void a_subquery_fails_only_for_the_rows_that_reach_it(void **state) {
  static const char *const selects[] = {
      "SELECT id, CASE WHEN ok THEN (SELECT count(*) FROM u WHERE k = j ->> 0) END FROM t",
      "SELECT id, CASE ok WHEN 0 THEN -1 ELSE j ->> 0 IN (SELECT k FROM u) END FROM t",
      "SELECT id, iif(NOT ok, 0, EXISTS (SELECT 1 FROM u WHERE k > j ->> 0)) FROM t",
      "SELECT id, coalesce(nullif(ok, 1), (SELECT max(k + (j ->> 0)) FROM u)) FROM t",
      "SELECT count(*) FROM t WHERE NOT ok OR EXISTS (SELECT 1 FROM u WHERE k = j ->> 0)",
      "SELECT count(*) FROM t WHERE json_valid(j) AND j ->> 0 IN (SELECT k FROM u)",
      "SELECT count(*) FROM t WHERE EXISTS (SELECT 1 FROM u WHERE k = j ->> 0) AND json_valid(j)"};
  assert_all_match(open_tables(state), selects, COUNT_OF(selects));
}

static void a_joins_key_fails_only_for_the_pairs_that_other_conditions_leave(void **state) {
  static const char *const selects[] = {
      "SELECT count(*) FROM u JOIN t ON t.id = u.id AND j ->> 0 = k",
      "SELECT count(t.id) FROM u LEFT JOIN t ON t.id = u.id AND j ->> 0 > k",
      "SELECT count(*) FROM e CROSS JOIN t ON j ->> 0 = k",
      "SELECT count(*) FROM t JOIN u ON json_valid(j) AND j ->> 0 = k",
      ("SELECT count(*) FROM many CROSS JOIN t ON t.id = many.k * 100 + 1 CROSS JOIN u ON j ->> 0 "
       "= "
       "u.k AND u.id = 3")};
  assert_all_match(open_tables(state), selects, COUNT_OF(selects));
}

/* SQLite stops at each row's first match. */
static void any_other_such_error_says_what_to_write(void **state) {
  sqlite3 *db = open_tables(state);
  static const char select[] =
      "SELECT count(*) FROM many m WHERE k < 10 AND EXISTS (SELECT 1 FROM t WHERE %s = m.k)";
  sql_run(db, "UPDATE many SET k = k % 10");
  assert_declined(db, sql_format(select, "j ->> 0"), "keep such a row from it with CASE");
  assert_kernels_match(db, sql_format(select, "CASE WHEN json_valid(j) THEN j ->> 0 END"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_limit_stops_before_the_row_that_fails),
      SQL_ON_BOTH_BACKENDS(a_subquery_fails_only_for_the_rows_that_reach_it),
      SQL_ON_BOTH_BACKENDS(a_joins_key_fails_only_for_the_pairs_that_other_conditions_leave),
      SQL_ON_BOTH_BACKENDS(any_other_such_error_says_what_to_write)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
