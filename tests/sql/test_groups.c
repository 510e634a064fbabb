/* What a group can give besides sums: its text, its distinct values, and one of its rows. */
#include "tests/support/random_table.h"

static sqlite3 *open_with_rows(void **state, int rows) {
  static uint64_t seed;
  sqlite3 *db = sql_db(state);
  seed = 1;
  random_functions_register(db, &seed);
  sql_run(db,
          sql_format(
              "CREATE TABLE t(id INTEGER PRIMARY KEY, k, wide, n, x, tie, s COLLATE NOCASE, sep);"
              "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < %d) "
              "INSERT INTO t SELECT i, iif(draw(9), draw(12), NULL), draw(%d / 3 + 1) * 1000003, "
              "iif(draw(2), draw(30) - 9, NULL), (1 + draw(80)) / 4.0, "
              "pick(1, 1.0, '1', 0, 0.0, -0.0, 2.5, 'NA', NULL), "
              "pick('a', 'A', 'b', 'B', 'é' || draw(9), NULL), pick('-', ', ', '', NULL, 7) FROM c",
              rows, rows));
  return db;
}

/* Over few groups, many groups, one group, and one of no rows. */
static void assert_results_match(void **state, const char *const *results, size_t count) {
  static const char *const groupings[] = {"GROUP BY k",
                                          "GROUP BY wide",
                                          "",
                                          "WHERE id < 0",
                                          "WHERE coalesce(n, 99) = 99",
                                          "WHERE id < 0 GROUP BY k"};
  sqlite3 *db = open_with_rows(state, 3000);
  for (size_t i = 0; i < count; i++)
    for (size_t k = 0; k < COUNT_OF(groupings); k++)
      assert_select_like_stock(db, sql_format("SELECT %s FROM t %s", results[i], groupings[k]));
}

static void group_concat_joins_in_the_order_of_the_rows(void **state) {
  static const char *const results[] = {"group_concat(s)",
                                        "group_concat(n, sep)",
                                        "group_concat(tie, ' and ')",
                                        "group_concat(x / 3) FILTER (WHERE n > 5)",
                                        "length(group_concat(CAST(s AS BLOB), NULL))",
                                        "group_concat(s || n) LIKE '%a1,%'"};
  assert_results_match(state, results, COUNT_OF(results));
}

static void group_concat_reads_a_blob_as_utf16_text(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t(s, sep);"
              "INSERT INTO t VALUES (x'610062', '-'), ('c', x'41'), (2.5, x'2b00')");
  assert_select_like_stock(db, "SELECT group_concat(s, sep) FROM t");
}

static void group_concat_takes_an_order(void **state) {
  sqlite3 *db = open_with_rows(state, 500);
  sql_run(
      db,
      "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT string_agg(id, '/' ORDER BY s DESC, x), "
      "group_concat(DISTINCT n ORDER BY n), sum(n ORDER BY x) FROM t GROUP BY k)");
  assert_rows(
      db, "SELECT * FROM g",
      sql_rows(db, "SELECT (SELECT group_concat(id, '/') FROM (SELECT id FROM t WHERE k IS o.k "
                   "ORDER BY s DESC, x)), (SELECT group_concat(n) FROM (SELECT DISTINCT n FROM t "
                   "WHERE k IS o.k ORDER BY n)), sum(n) FROM t o GROUP BY k"));
  sqlite3_limit(db, SQLITE_LIMIT_LENGTH, 1000);
  assert_select_like_stock(db, "SELECT group_concat(id) FROM t");
}

static void any_aggregate_takes_distinct(void **state) {
  static const char *const results[] = {
      "sum(DISTINCT n), total(DISTINCT x), avg(DISTINCT n), count(*)",
      "sum(DISTINCT tie)",
      "count(DISTINCT s), count(DISTINCT x), count(DISTINCT lower(s))",
      "group_concat(DISTINCT s)",
      "group_concat(DISTINCT tie)",
      "sum(DISTINCT n + 1) FILTER (WHERE x > 9), max(DISTINCT x)"};
  assert_results_match(state, results, COUNT_OF(results));
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT median(DISTINCT column1) FROM "
              "(VALUES (1), (1), (1), (1), (4), (9)))");
  assert_rows(db, "SELECT * FROM g", "4.0");
}

static void a_bare_column_comes_from_the_row_that_sqlite_picks(void **state) {
  static const char *const results[] = {
      "id, s, count(*)",
      "id, max(x)",
      "id, min(n), sum(x)",
      "id, tie, max(tie)",
      "id, min(s)",
      "id, max(x), min(n)",
      "id, min(n), max(x), min(n)",
      "id + max(n), upper(s), coalesce(sep, 'none')",
      "id, count(*) FILTER (WHERE x > 19)",
      "rowid, (SELECT count(*) FROM t u WHERE u.id < t.id / 99), max(x)"};
  assert_results_match(state, results, COUNT_OF(results));
  static const char *const selects[] = {
      "SELECT id, max(n) FILTER (WHERE x > 15) FROM t GROUP BY wide",
      "SELECT id FROM (SELECT id, max(x) FROM t GROUP BY k)",
      "SELECT id FROM t GROUP BY k ORDER BY max(x), id",
      "SELECT id FROM t GROUP BY wide HAVING min(x) < 3 AND s = 'a'",
      "SELECT s, max(x) FROM t GROUP BY s",
      "SELECT * FROM (SELECT id, s, min(x) FROM t GROUP BY wide) WHERE s = 'b' ORDER BY id",
      "SELECT id, max(x), rank() OVER (ORDER BY id) FROM t GROUP BY k",
      "SELECT id, (SELECT s || max(x) FROM t u WHERE u.wide = t.wide AND u.id < t.id) FROM t WHERE "
      "id % 9 = 0",
      "SELECT id, (SELECT coalesce(s, 'no') || count(*) FROM t u WHERE u.id = t.n) FROM t WHERE id "
      "< 99"};
  sqlite3 *db = open_with_rows(state, 900);
  for (size_t i = 0; i < COUNT_OF(selects); i++)
    assert_select_like_stock(db, selects[i]);
}

static void shortcuts_give_the_same_answers(void **state) {
  static const char *const results[] = {
      "sum(n + 1), sum(2 + n), sum(n - 3), sum(wide + 4), sum(n + 5)",
      "sum(x + 1), sum(tie + 1)",
      "sum(k + 9223372036854775000)",
      "sum(id + 4000000000000000)",
      "avg(x), sum(x), avg(id), sum(id), avg(n), sum(n), count(*)",
      "avg(tie), sum(tie), count(tie), avg(DISTINCT n), avg(n), sum(DISTINCT n), count(n)",
      "min(n), max(x), max(sep), min(k)",
      "min(tie), max(tie), min(s), max(s COLLATE BINARY)"};
  assert_results_match(state, results, COUNT_OF(results));
  static const char *const keys[] = {"n, n - 1, n * 2",
                                     "-n, n",
                                     "n % 3, k, n",
                                     "x, round(x), x || ''",
                                     "tie, typeof(tie)",
                                     "s, hex(s)",
                                     "k + n, (k + n) / 2, 'one'"};
  sqlite3 *db = open_with_rows(state, 900);
  for (size_t i = 0; i < COUNT_OF(keys); i++)
    assert_select_like_stock(
        db, sql_format("SELECT %s, count(*) FROM t GROUP BY %s", keys[i], keys[i]));
  assert_select_like_stock(
      db, "SELECT avg(u.x), sum(u.x), count(*) FROM t LEFT JOIN t u ON u.id = t.n");
  sql_run(db, "CREATE TABLE large(v); INSERT INTO large VALUES (1 << 62), (1 << 62);"
              "CREATE VIRTUAL TABLE temp.mean USING gpusort(SELECT avg(v), iif(count(*) > 2, "
              "sum(v), 0) FROM large)");
  assert_rows(db, "SELECT * FROM mean", sql_rows(db, "SELECT avg(v), 0 FROM large"));
  sql_run(db, "CREATE TABLE ties(a, b, c); INSERT INTO ties VALUES (1.0, -0.0, 1), (1, 0.0, 1.0)");
  assert_select_like_stock(db, "SELECT min(a), max(a), min(b), max(b), min(c), max(c) FROM ties");
}

static void an_order_may_repeat_the_keys_of_the_groups(void **state) {
  static const char *const orders[] = {"k, s",
                                       "k, s, 3",
                                       "s, k",
                                       "k DESC, s",
                                       "k NULLS LAST, s",
                                       "k, s COLLATE BINARY",
                                       "3 DESC, k, s",
                                       "count(*) % 2, k, s DESC",
                                       "count(*) % 2, k, s LIMIT 9 OFFSET 5"};
  sqlite3 *db = open_with_rows(state, 900);
  for (size_t i = 0; i < COUNT_OF(orders); i++)
    assert_select_like_stock(
        db, sql_format("SELECT k, s, count(*) FROM t GROUP BY k, s ORDER BY %s", orders[i]));
  assert_select_like_stock(db, "SELECT -n, n FROM t GROUP BY -n, n ORDER BY count(*) % 2, -n, n");
  assert_select_like_stock(db, "SELECT k, rank() OVER (PARTITION BY count(*) % 2 ORDER BY k) FROM "
                               "t GROUP BY k ORDER BY k");
  assert_select_like_stock(db, "SELECT g.k, u.id FROM (SELECT k FROM t GROUP BY k) g LEFT JOIN t u "
                               "ON u.n = g.k ORDER BY g.k, u.id DESC");
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(group_concat_joins_in_the_order_of_the_rows),
      SQL_ON_BOTH_BACKENDS(group_concat_reads_a_blob_as_utf16_text),
      SQL_ON_BOTH_BACKENDS(group_concat_takes_an_order),
      SQL_ON_BOTH_BACKENDS(any_aggregate_takes_distinct),
      SQL_ON_BOTH_BACKENDS(a_bare_column_comes_from_the_row_that_sqlite_picks),
      SQL_ON_BOTH_BACKENDS(an_order_may_repeat_the_keys_of_the_groups),
      SQL_ON_BOTH_BACKENDS(shortcuts_give_the_same_answers)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
