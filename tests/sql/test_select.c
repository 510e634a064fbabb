/* gpusort(SELECT ...) by example: how its text is read, what it computes, and what it refuses. */
#include "tests/support/sql.h"

static sqlite3 *open_readings(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db,
          "CREATE TABLE t(id INTEGER PRIMARY KEY, k, start INTEGER, end INTEGER, x, s TEXT);"
          "INSERT INTO t(k, start, end, x, s) VALUES (1, 10, 15, 4, 'b'), (NULL, 5, 6, 2.5, 'A'),"
          " (1.0, 10, 12, NULL, 'a'), (2, 7, 9, '5x', NULL), (NULL, 1, 2, 'NA', 'a,b'),"
          " (1, 3, 8, -1, 'b'), (2, NULL, 1, 0, ''), (1, 20, 21, 4.0, 'c')");
  return db;
}

static void assert_like_view(sqlite3 *db, const char *select) {
  sql_define(db, "v", select);
  assert_like_stock_in_any_order(db, "SELECT * FROM @v");
}

static void result_columns_are_named_as_in_a_view(void **state) {
  sqlite3 *db = open_readings(state);
  static const char *const selects[] = {"SELECT * FROM t", "SELECT q.*, ID FROM main.t AS q",
                                        ("SELECT t.x, main.t.K, \"start\", [end], `s`, x + 1, (x), "
                                         "x, x AS 'a b', s \"it\"\"s\" FROM t"),
                                        "SELECT count(*), sum( x ), max(start) - min(start) FROM t",
                                        "SELECT * FROM (SELECT k, k, -x FROM t)"};
  for (size_t i = 0; i < COUNT_OF(selects); i++) {
    assert_like_view(db, selects[i]);
    assert_like_stock(db, "SELECT name FROM pragma_table_info('@v')");
  }
}

static void names_resolve_as_in_sqlite(void **state) {
  sqlite3 *db = open_readings(state);
  assert_like_view(db, "SELECT end - start AS span FROM t WHERE span > 1");
  assert_like_view(db, "SELECT -start AS start FROM t WHERE start > 4 ORDER BY start LIMIT 2");
  assert_like_view(db, "SELECT -start AS start FROM t ORDER BY start + 0 DESC, id LIMIT 2");
  assert_like_view(db, "SELECT start % 2 AS odd, count(*) AS n FROM t GROUP BY odd HAVING n > 1");
  assert_like_view(db, "SELECT s, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1, 2");
  assert_like_view(db, "SELECT rowid, oid, CASE WHEN end > 8 THEN end END end FROM t");
  assert_like_view(db, "select /* a, comment */ S, 'x,  y' -- another,\n from T where s <> 'a,b'");
  sql_run(db, "CREATE TABLE r(rowid TEXT); INSERT INTO r VALUES ('mine')");
  assert_like_view(db, "SELECT rowid AS a, _rowid_ AS b FROM r");
}

static void differences_follow_ties_and_null_partitions(void **state) {
  sqlite3 *db = open_readings(state);
  sql_define(db, "v",
             "SELECT id, start - lag(end) OVER (PARTITION BY k ORDER BY start) AS idle FROM t");
  assert_rows(db, "SELECT idle FROM gpu_v ORDER BY id", "2; 3; -5; 6; NULL; NULL; NULL; 8");
  assert_rows(db, "SELECT id FROM gpu_v WHERE idle > 2 ORDER BY idle DESC LIMIT 2", "8; 4");
  assert_like_view(db, "SELECT id, x - lag(x) OVER w, lead(x, 2, s) OVER w - x, rank() OVER w,"
                       " sum(end) OVER w FROM t WINDOW w AS (PARTITION BY k ORDER BY start DESC)");
}

static void inner_where_precedes_a_window_and_outer_where_follows(void **state) {
  sqlite3 *db = open_readings(state);
  sql_define(db, "v", "SELECT id, lag(id) OVER (ORDER BY id) AS before FROM t WHERE id != 2");
  assert_rows(db, "SELECT * FROM gpu_v WHERE id > 2 ORDER BY id LIMIT 2", "3, 1; 4, 3");
  sql_define(db, "v", "SELECT id FROM t ORDER BY id DESC LIMIT 3");
  assert_rows(db, "SELECT * FROM gpu_v WHERE id < 8 ORDER BY id", "6; 7");
}

static void a_rowid_is_the_position_before_outer_clauses(void **state) {
  sqlite3 *db = open_readings(state);
  sql_define(db, "v", "SELECT id FROM t WHERE id > 4 ORDER BY id DESC");
  int64_t first = sql_integer(db, "SELECT rowid FROM gpu_v LIMIT 1");
  assert_rows(db, sql_format("SELECT rowid - %lld, id FROM gpu_v WHERE id < 8 ORDER BY id", first),
              "3, 5; 2, 6; 1, 7");
  assert_rows(db, sql_format("SELECT id FROM gpu_v WHERE rowid = %lld", first + 2), "6");
}

static void arithmetic_overflows_to_real_and_divides_to_null(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db,
          "CREATE TABLE n(x); INSERT INTO n VALUES (9223372036854775807), (-9223372036854775808),"
          " (-1), (0), (0.0), (0.5), (9e999), (-9e999), ('5x'), ('NA'), (x'3132'), (NULL);"
          "CREATE TABLE t AS SELECT a.x AS a, b.x AS b FROM n AS a, n AS b");
  assert_like_view(db, "SELECT a, b, a + b, a - b, a * b, a / b, a % b, -a, a < b, a AND b,"
                       " CAST(a AS INTEGER), b - lag(a, 12) OVER () FROM t");
  sql_define(db, "v", "SELECT abs(x) AS size FROM n");
  assert_refused(db, "SELECT size FROM gpu_v", "integer overflow");
  assert_like_view(db, "SELECT CASE WHEN x > -5 THEN abs(x) END FROM n");
  assert_like_view(db, "SELECT abs(x) FROM n WHERE x > -5");
}

/* Longer, deeper and with more inputs than one kernel program holds. */
static void large_expressions_give_stock_answers(void **state) {
  sqlite3 *db = open_readings(state);
  const char *deep = "x", *chain = "id", *arms = "", *tests = "1", *columns = "id", *wide = "id";
  for (int i = 1; i <= 70; i++) {
    deep = i <= 12 ? sql_format("(start %c coalesce(%s, %d))", "+-*"[i % 3], deep, i) : deep;
    chain = sql_format("%s %c %s", chain, "+-*/%"[i % 5], i % 2 ? "end" : "id");
    arms = sql_format("%s WHEN end * id = %d THEN %s", arms, 71 - i, i % 3 ? "x" : "s");
    tests = sql_format("%s %s id != %d", tests, i % 30 ? "AND" : "AND x OR end > 9 AND", 3 * i);
    columns = sql_format("%s, lag(end, %d, x) OVER (ORDER BY id) AS c%d", columns, i % 9, i);
    wide = sql_format("%s + (c%d > %d)", wide, i, i % 9);
  }
  assert_like_view(
      db, sql_format("SELECT %s AS a, %s AS b, CASE %s END AS c FROM t", deep, chain, arms));
  assert_like_view(db, sql_format("SELECT id FROM t WHERE %s", tests));
  assert_like_view(db, sql_format("SELECT %s AS a FROM (SELECT %s FROM t)", wide, columns));
}

static void empty_input_gives_one_row_only_without_group_by(void **state) {
  sqlite3 *db = open_readings(state);
  sql_run(db, "CREATE TABLE none AS SELECT * FROM t WHERE 0");
  static const char *const inputs[] = {"none", "t WHERE id < 0", "(SELECT * FROM t LIMIT 0)"};
  for (size_t i = 0; i < COUNT_OF(inputs); i++) {
    sql_define(db, "v",
               sql_format("SELECT count(*), sum(x), total(x), avg(x), min(s), 'z' || count(x),"
                          " count(DISTINCT k) FROM %s",
                          inputs[i]));
    assert_rows(db, "SELECT * FROM gpu_v", "0, NULL, 0.0, NULL, NULL, 'z0', 0");
    assert_like_view(db, sql_format("SELECT k, sum(x) FROM %s GROUP BY k", inputs[i]));
    assert_like_view(db, sql_format("SELECT DISTINCT x - lag(x) OVER () FROM %s", inputs[i]));
  }
}

/* t(k, x, s) has three rows, and e(k) has none. */
static void assert_each_like_stock(void **state, const char *const *selects, size_t count) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE e(k); CREATE TABLE t(k INTEGER, x, s TEXT);"
              "INSERT INTO t VALUES (1, 30, 'a'), (1, 10, 'A'), (3, -20, 'b')");
  for (size_t i = 0; i < count; i++)
    assert_select_like_stock(db, selects[i]);
}

static void a_test_of_a_label_drops_the_row_of_an_aggregate(void **state) {
  static const char *const selects[] = {
      "SELECT * FROM (SELECT 'all' AS label, count(*) FROM t UNION ALL SELECT 'none', count(*) "
      "FROM e) WHERE label = 'none'",
      "SELECT * FROM (SELECT 1 AS a, sum(x) FROM t UNION SELECT 2, 6) WHERE a = 2",
      "SELECT * FROM t LEFT JOIN (SELECT 1 AS a, count(*) FROM t) ON a = 2",
      "SELECT * FROM t LEFT JOIN (SELECT 1 AS a, count(*) FROM t) WHERE a = 2"};
  assert_each_like_stock(state, selects, COUNT_OF(selects));
}

static void an_aggregate_of_no_rows_has_null_in_the_columns_of_from(void **state) {
  static const char *const selects[] = {
      "WITH p AS (SELECT 5 AS least) SELECT least, count(*) FROM t, p WHERE k > least",
      "WITH p AS (SELECT 2 AS least) SELECT least AS a, sum(least) FROM t, p WHERE k > a",
      "SELECT *, count(*) FROM (SELECT coalesce(sum(k), 0) FROM e GROUP BY k)",
      "SELECT a, count(*) FROM (SELECT * FROM (SELECT DISTINCT 1 AS a FROM e))",
      "SELECT count(*), (SELECT max(x) FROM t WHERE k = a) FROM (SELECT 1 AS a FROM e LIMIT 2)",
      "SELECT a, count(*) FROM (SELECT 1 AS a FROM e)", /* flattened, so it stays 1 */
      "SELECT a, count(*) FROM (SELECT 1 AS a FROM e ORDER BY k)",
      "SELECT a, count(*) FROM (SELECT 1 AS a FROM e ORDER BY k) ORDER BY 1",
      "WITH p AS MATERIALIZED (SELECT 1 AS a FROM e) SELECT a, count(*) FROM p",
      "WITH p AS (SELECT k + 1 AS a FROM e) SELECT p.a, count(*) FROM p, p q",
      "SELECT a, count(*) FROM (SELECT b + 1 AS a FROM (SELECT DISTINCT 1 AS b FROM e))",
      "SELECT a, count(*) FROM (SELECT k * rate AS a FROM e, (SELECT 2 AS rate))",
      "SELECT count(*), 1 IN (SELECT k FROM t) AS found FROM e WHERE found",
      "SELECT count(*), 1 IN (SELECT k FROM t) AS found FROM e ORDER BY sum(found)",
      "SELECT a, count(*) FROM e RIGHT JOIN (SELECT 1 AS a FROM e)"};
  /* The last needs SQLite 3.39. */
  assert_each_like_stock(state, selects, COUNT_OF(selects) - !stock_has_syntax_of_3_39());
}

static void a_compound_is_ordered_by_the_column_that_is_named(void **state) {
  static const char *const selects[] = {
      "SELECT a, b FROM (SELECT 0 AS a, 0 AS b) UNION ALL SELECT k, x FROM t ORDER BY b",
      "SELECT * FROM (SELECT 0 AS a, 0 AS b) z UNION ALL SELECT k, x FROM t ORDER BY z.b",
      "SELECT +x, x FROM t UNION ALL SELECT -x, x + 1 FROM t ORDER BY x",
      "SELECT a.x, b.x FROM t a JOIN t b USING (s) UNION SELECT k, x FROM t ORDER BY x, 1",
      "SELECT -a.x, -b.x FROM t a JOIN t b USING (s) UNION SELECT k, -x FROM t ORDER BY -x, 1"};
  assert_each_like_stock(state, selects, COUNT_OF(selects));
}

static void a_compounds_integers_become_real_as_in_stock(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(price REAL); INSERT INTO t VALUES (2.5)");
  assert_select_like_stock(db, "SELECT * FROM (SELECT 0 UNION ALL SELECT price FROM t)");
  assert_select_like_stock(db, "SELECT * FROM (SELECT count(*) FROM t UNION ALL SELECT * FROM t)");
  assert_select_like_stock(db, "SELECT * FROM (SELECT * FROM t UNION ALL SELECT count(*) FROM t)");
}

static void a_constant_is_sought_in_a_select_of_constants(void **state) {
  static const char *const selects[] = {
      "SELECT 'a' IN (SELECT 'b' FROM t), 'a' IN (SELECT 'a' FROM t), 1.5 NOT IN (SELECT 1 + 1)",
      "SELECT k FROM t WHERE 'x' NOT IN (SELECT 'y' FROM t b WHERE b.k = t.k)",
      "SELECT (k, 'a') IN (SELECT 1, 'b'), (SELECT 1) + 1 IN (SELECT (SELECT 2) + 1) FROM t"};
  assert_each_like_stock(state, selects, COUNT_OF(selects));
}

static void in_and_exists_have_sqlites_quirks(void **state) {
  static const char *const selects[] = {
      "SELECT s IN ('A' COLLATE NOCASE), s IN ((SELECT 'A') COLLATE NOCASE) FROM t",
      "SELECT s IN (upper('a') COLLATE NOCASE), s IN (a COLLATE NOCASE) FROM t, (SELECT 'A' a)",
      "SELECT s IN (VALUES ('a' COLLATE NOCASE), ('z')) FROM t",
      "SELECT s IN (VALUES ('a'), ('z' COLLATE NOCASE)) FROM t",
      "SELECT EXISTS (SELECT DISTINCT k FROM t LIMIT 1 OFFSET 2)",
      "SELECT EXISTS (SELECT DISTINCT k FROM t UNION ALL SELECT 1 LIMIT 1 OFFSET 3)",
      "SELECT EXISTS (SELECT 1 UNION SELECT 1 UNION ALL SELECT DISTINCT k FROM t LIMIT 3, 1)",
      "SELECT EXISTS (SELECT DISTINCT k FROM t UNION SELECT 1 LIMIT 1 OFFSET 2)"};
  assert_each_like_stock(state, selects, COUNT_OF(selects));
}

static void odd_spellings_mean_what_they_do_to_stock(void **state) {
  static const char *const selects[] = {
      ("SELECT CAST(x || '.5' AS \"a\" \"int\"), CAST(x AS [text] int), CAST(x AS text [int]) "
       "FROM t"),
      "SELECT CAST(x || '.5' AS a /* int */ b), CAST(x || '.5' AS a /* int */) FROM t",
      "SELECT - +9223372036854775808, -(+ +9223372036854775808), - +x FROM t",
      "SELECT json_extract(s), json_extract() FROM t",
      "SELECT json_valid('{' || s || ':1}', k) FROM t"};
  /* The last needs SQLite 3.45. */
  assert_each_like_stock(state, selects,
                         COUNT_OF(selects) - (sqlite3_libversion_number() < 3045000));
}

static void an_aggregate_of_an_alias_that_reads_its_own_from_is_the_subquerys(void **state) {
  static const char *const selects[] = {
      "SELECT (SELECT t.k + b.k AS z FROM t b GROUP BY b.k HAVING sum(z) > 4) FROM t",
      "SELECT (SELECT 1 AS z FROM t b GROUP BY b.k HAVING sum(z) > t.k) FROM t",
      "SELECT (SELECT sum(z) FROM (SELECT t.k AS z FROM t b)) FROM t"};
  assert_each_like_stock(state, selects, COUNT_OF(selects));
}

static void an_imported_table_of_text_gives_stock_answers(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db,
          "CREATE TABLE t(carrier TEXT, delay TEXT);"
          "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 600) INSERT INTO t"
          " SELECT char(65 + i % 5), iif(i % 9, i * 37 % 211 - 30, iif(i % 2, 'NA', '')) FROM n");
  sql_mirror(db, "t");
  assert_like_stock(db, "SELECT * FROM @t WHERE delay > 50 ORDER BY delay DESC LIMIT 90");
  assert_like_stock(db, "SELECT carrier, @sum(delay), @avg(delay), @max(delay) FROM @t GROUP BY 1");
  assert_like_view(db,
                   "SELECT delay - lag(delay) OVER (PARTITION BY carrier ORDER BY delay) FROM t");
  assert_like_view(db, "SELECT carrier, sum(d), max(d), count(d) FROM (SELECT carrier,"
                       " CAST(NULLIF(delay, 'NA') AS INTEGER) AS d FROM t) WHERE d > 9 GROUP BY 1");
}

static void what_is_outside_the_subset_fails_at_create(void **state) {
  sqlite3 *db = open_readings(state);
  static const char *const cases[][2] = {
      {"random()", "random is not supported, since its value changes between runs"},
      {"json_group_array(s)", "the function json_group_array() is not supported"},
      {"misspelled(s)", "the function misspelled() is not supported"},
      {"json_array(s)", "the function json_array() is not supported; store its results in a column "
                        "of the source, or if the SELECT returns few rows, call it on those"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    const char *create =
        sql_format("CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT %s FROM t)", cases[i][0]);
    assert_int_equal(sqlite3_exec(db, create, NULL, NULL, NULL), SQLITE_ERROR);
    assert_string_equal(sqlite3_errmsg(db), sql_format("gpusort: %s", cases[i][1]));
  }
}

static void a_quoted_select_is_run_unless_a_table_has_that_name(void **state) {
  const char *path = sql_file("quoted.db");
  sqlite3 *db = sql_open(state, path);
  sql_run(db, "CREATE TABLE t(x); INSERT INTO t VALUES (2), (1);"
              "CREATE TABLE \"SELECT x FROM t\" AS SELECT 'the table' AS x;"
              "CREATE VIRTUAL TABLE a USING gpusort('SELECT x, ''one'' FROM t WHERE x > ?;');"
              "CREATE VIRTUAL TABLE b USING gpusort(\"WITH c AS (SELECT \"\"x\"\" FROM t)"
              " SELECT sum(x) FROM c\");"
              "CREATE VIRTUAL TABLE c USING gpusort('SELECT x FROM t')");
  sql_close(db);
  db = sql_open(state, path);
  assert_rows(db, "SELECT * FROM a(1), b, c", "2, 'one', 3, 'the table'");
  assert_refused(db, "CREATE VIRTUAL TABLE d USING gpusort('SELECT y FROM t')", "no column \"y\"");
  assert_refused(db, "CREATE VIRTUAL TABLE d USING gpusort('with tax')", "no such table");
}

/* By gpusort, or before it by SQLite's own parser. */
static void an_enormous_select_is_refused(void **state) {
  sqlite3 *db = open_readings(state);
  static const char *const nests[][3] = {{"(", "x", ")"},
                                         {"- ", "x", ""},
                                         {"", "x", "+ 1"},
                                         {"abs(", "x", ")"},
                                         {"CASE WHEN ", "x", " THEN 1 END"},
                                         {"* FROM (SELECT ", "x", " FROM t)"}};
  for (size_t i = 0; i < COUNT_OF(nests); i++) {
    const char *select =
        sql_text(db, sql_format("SELECT replace(z, '00', %Q) || %Q || replace(z, '00', %Q)"
                                " FROM (SELECT hex(zeroblob(20000)) AS z)",
                                nests[i][0], nests[i][1], nests[i][2]));
    assert_refused(
        db, sql_format("CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT %s FROM t)", select), "");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(result_columns_are_named_as_in_a_view),
      SQL_ON_BOTH_BACKENDS(names_resolve_as_in_sqlite),
      SQL_ON_BOTH_BACKENDS(differences_follow_ties_and_null_partitions),
      SQL_ON_BOTH_BACKENDS(inner_where_precedes_a_window_and_outer_where_follows),
      SQL_ON_BOTH_BACKENDS(a_rowid_is_the_position_before_outer_clauses),
      SQL_ON_BOTH_BACKENDS(arithmetic_overflows_to_real_and_divides_to_null),
      SQL_ON_BOTH_BACKENDS(large_expressions_give_stock_answers),
      SQL_ON_BOTH_BACKENDS(empty_input_gives_one_row_only_without_group_by),
      SQL_ON_BOTH_BACKENDS(a_test_of_a_label_drops_the_row_of_an_aggregate),
      SQL_ON_BOTH_BACKENDS(an_aggregate_of_no_rows_has_null_in_the_columns_of_from),
      SQL_ON_BOTH_BACKENDS(a_compound_is_ordered_by_the_column_that_is_named),
      SQL_ON_BOTH_BACKENDS(a_constant_is_sought_in_a_select_of_constants),
      SQL_ON_BOTH_BACKENDS(a_compounds_integers_become_real_as_in_stock),
      SQL_ON_BOTH_BACKENDS(in_and_exists_have_sqlites_quirks),
      SQL_ON_BOTH_BACKENDS(odd_spellings_mean_what_they_do_to_stock),
      SQL_ON_BOTH_BACKENDS(an_aggregate_of_an_alias_that_reads_its_own_from_is_the_subquerys),
      SQL_ON_BOTH_BACKENDS(an_imported_table_of_text_gives_stock_answers),
      SQL_ON_BOTH_BACKENDS(what_is_outside_the_subset_fails_at_create),
      SQL_ON_BOTH_BACKENDS(a_quoted_select_is_run_unless_a_table_has_that_name),
      SQL_ON_BOTH_BACKENDS(an_enormous_select_is_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
