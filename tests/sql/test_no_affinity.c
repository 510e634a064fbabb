/* A gpusort table's result with no affinity, beside a TEXT column of the outer query. */
#include "tests/support/sql.h"

static sqlite3 *open_tables(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, x, w TEXT);"
              "INSERT INTO t VALUES (1, 3, '4'), (2, 1, 'A'), (3, 9, '10');"
              "CREATE TABLE plain(i INT, next AS (i + 1), u, s TEXT, spelled TEXT AS (i));"
              "INSERT INTO plain VALUES (4, 4, '4'), (2, '2', '2'), (7, 'a', 'a');"
              "CREATE TABLE indexed_(u, s VARCHAR(9), i INT); CREATE INDEX by_s ON indexed_(s);"
              "CREATE INDEX by_u ON indexed_(u); CREATE INDEX by_i ON indexed_(i, s);"
              "CREATE TABLE keyed(u, i INT, s TEXT PRIMARY KEY) WITHOUT ROWID;"
              "INSERT INTO indexed_ SELECT u, s, i FROM plain;"
              "INSERT INTO keyed SELECT u, i, s FROM plain");
  sql_mirror(db, "indexed_");
  sql_define(db, "v", "SELECT id, x + 1 AS y, lower(w) AS name, w FROM t");
  return db;
}

static const char *const OTHERS[] = {"plain",
                                     "indexed_",
                                     "keyed",
                                     "@indexed_",
                                     "(SELECT * FROM plain ORDER BY u LIMIT 9)",
                                     "(SELECT DISTINCT * FROM keyed)"};

static const char *const OURS[] = {
    "@v",
    "(SELECT * FROM @v LIMIT 9)",
    "(SELECT * FROM @v ORDER BY y LIMIT 9)",
    "(SELECT * FROM @v UNION SELECT * FROM @v)",
    "(SELECT *, rank() OVER (ORDER BY id) FROM @v)",
    "(WITH RECURSIVE c AS (SELECT * FROM @v UNION SELECT * FROM c) SELECT * FROM c)"};

/* They read ours as `a` and the other as `b`, and compare $ of the first with # of the second. */
static const char *const QUERIES[] = {
    "SELECT id, i FROM a JOIN b ON $ = #",
    "SELECT id, i FROM b LEFT JOIN a ON # < $",
    "SELECT id, i FROM a, b WHERE i = id OR # = $",
    "SELECT id, i, CASE $ WHEN # THEN 1 END FROM a, b",
    "SELECT id, i FROM a, b GROUP BY id, i HAVING $ BETWEEN # AND #",
    "SELECT id FROM a WHERE $ IN (SELECT # FROM b)",
    "SELECT i FROM b WHERE # NOT IN (SELECT $ FROM a)",
    "SELECT i FROM b WHERE (i + 0, #) IN (SELECT id + 3, $ FROM a)",
    "SELECT i FROM b WHERE # = (SELECT $ FROM a WHERE id = 1)"};

enum { FORMS = COUNT_OF(OTHERS) * COUNT_OF(OURS) * COUNT_OF(QUERIES) };

static const char *form(sqlite3 *db, size_t number, const char *ours, const char *other) {
  return sql_text(
      db,
      sql_format("SELECT 'WITH a AS (SELECT * FROM ' || %Q || '), b AS (SELECT * FROM ' || %Q "
                 "|| ') ' || replace(replace(%Q, '$', %Q), '#', %Q)",
                 OURS[number % COUNT_OF(OURS)], OTHERS[number / COUNT_OF(OURS) % COUNT_OF(OTHERS)],
                 QUERIES[number / COUNT_OF(OURS) / COUNT_OF(OTHERS)], ours, other));
}

static void a_number_beside_a_text_column_is_refused_and_the_advice_works(void **state) {
  sqlite3 *db = open_tables(state);
  for (size_t i = 0; i < FORMS; i++) {
    assert_refused(db, sql_for_gpusort(form(db, i, "y", "s")), "write +\"y\"");
    assert_true(sql_answers_agree(db, sql_for_gpusort(form(db, i, "+y", "s")),
                                  sql_for_stock(form(db, i, "y", "s")), true));
  }
}

static void every_other_comparison_has_a_views_answer(void **state) {
  static const char *const pairs[][2] = {
      {"y", "u"}, {"y", "i"}, {"y", "lower(s)"}, {"name", "s"}, {"y + 0", "s"}};
  sqlite3 *db = open_tables(state);
  for (size_t i = 0; i < FORMS; i++)
    for (size_t k = 0; k < COUNT_OF(pairs); k++)
      assert_like_stock_in_any_order(db, form(db, i, pairs[k][0], pairs[k][1]));
  assert_like_stock(db, "SELECT i FROM plain CROSS JOIN @v ON name = s WHERE name = lower('A')");
  sql_run(db, "CREATE TABLE untyped(w, y); INSERT INTO untyped VALUES ('4', 4), ('A', 3)");
  assert_like_stock(db, "SELECT id FROM @v JOIN untyped USING (w, y)");
  assert_like_stock(db, "SELECT id FROM untyped u CROSS JOIN @v v USING (w) WHERE v.y <> u.y");
  assert_like_stock(db, "SELECT i FROM indexed_ CROSS JOIN @v WHERE y = 4 AND s = 4");
  sql_run(db, "CREATE TABLE forecast AS SELECT i FROM plain; CREATE INDEX e ON forecast(abs(i))");
  assert_like_stock(db, "SELECT i FROM @v CROSS JOIN forecast WHERE y = abs(i)");
  assert_like_stock(db, "SELECT id FROM @v WHERE y IN (SELECT value FROM json_each('[4, \"2\"]'))");
  assert_like_stock_in_any_order(
      db, "SELECT DISTINCT * FROM (SELECT y FROM @v UNION ALL SELECT s FROM plain)");
}

static void text_affinity_is_found_wherever_it_comes_from(void **state) {
  static const char *const statements[] = {
      "SELECT id FROM gpu_v WHERE y = w",
      "SELECT id FROM gpu_v WHERE y = CAST(4 AS TEXT)",
      "SELECT id FROM gpu_v JOIN plain ON y = spelled",
      "SELECT id FROM gpu_v JOIN far.notes ON y = note",
      "SELECT id FROM gpu_v JOIN (SELECT s AS y FROM plain) USING (y)",
      "SELECT i FROM plain WHERE s IN (SELECT y FROM gpu_v UNION SELECT y FROM gpu_w)",
      "SELECT i FROM plain WHERE s IN (SELECT s FROM keyed WHERE i > 9 UNION SELECT y FROM gpu_v)",
      "SELECT i FROM plain CROSS JOIN gpu_v ON y = s WHERE y = 4",
      "SELECT i FROM indexed_ CROSS JOIN gpu_v ON y > s WHERE y IN (1 + 3)",
      "SELECT i FROM plain CROSS JOIN gpu_given(1) ON y = s WHERE y = 4",
      "INSERT INTO keyed(s) VALUES ('10') RETURNING s IN (SELECT y FROM gpu_v)",
      "INSERT INTO strict_ VALUES ('10') RETURNING s IN (SELECT y FROM gpu_v)",
      "SELECT id FROM sqlite_master m JOIN gpu_v ON y = m.name",
      "SELECT * FROM matches",
      "INSERT INTO events VALUES (1)",
      "DELETE FROM plain WHERE s IN (SELECT y FROM gpu_v)"};
  sqlite3 *db = open_tables(state);
  sql_define(db, "w", "SELECT x * 2 AS y FROM t");
  sql_run(db, "CREATE VIRTUAL TABLE temp.gpu_given USING gpusort(SELECT x + ? AS y FROM t);"
              "CREATE TABLE strict_(s TEXT) STRICT");
  sql_run(db, "ATTACH '' AS far; CREATE TABLE far.notes(note TEXT); INSERT INTO notes VALUES (4);"
              "CREATE TEMP VIEW matches AS SELECT id FROM gpu_v JOIN plain ON y = s;"
              "CREATE TABLE events(a); CREATE TEMP TRIGGER r AFTER INSERT ON events BEGIN "
              "SELECT count(*) FROM matches; END");
  for (size_t i = 0; i < COUNT_OF(statements); i++)
    assert_refused(db, statements[i], "\"y\" may be a number and is compared with a TEXT column");
}

/* From `u = y AND s = y`, SQLite looks `s` up in the index on `u`, and may find nothing there. */
static void a_comparison_that_sqlite_passes_on_to_an_index_is_refused(void **state) {
  static const char *const conditions[] = {"u = $ AND s = $", "$ = u AND $ = s",
                                           "u IS $ AND s IS $", "u = $ AND $ >= s",
                                           "u = $ AND $ IN (SELECT s FROM texts)"};
  static const char *const forms[] = {
      "SELECT count(*) FROM texts CROSS JOIN untyped CROSS JOIN @v WHERE %s",
      "SELECT count(*) FROM texts CROSS JOIN (SELECT value AS u FROM json_each('[4]')) CROSS JOIN "
      "@v WHERE %s",
      "SELECT (SELECT count(*) FROM untyped CROSS JOIN @v WHERE %s) FROM texts",
      "SELECT (SELECT count(*) FROM @v CROSS JOIN (SELECT 1), untyped WHERE %s) FROM texts"};
  sqlite3 *db = open_tables(state);
  sql_run(db, "CREATE TABLE texts(s TEXT); INSERT INTO texts VALUES ('4');"
              "CREATE TABLE untyped(u UNIQUE); INSERT INTO untyped VALUES (4), (7)");
  for (size_t i = 0; i < COUNT_OF(conditions) * COUNT_OF(forms); i++) {
    const char *sql = sql_format(forms[i % COUNT_OF(forms)], conditions[i / COUNT_OF(forms)]);
    const char *bare = sql_text(db, sql_format("SELECT replace(%Q, '$', 'y')", sql));
    const char *advised = sql_text(db, sql_format("SELECT replace(%Q, '$', '+y')", sql));
    assert_string_equal(sql_text(db, sql_for_stock(bare)), "1");
    assert_refused(db, sql_for_gpusort(bare), "write +\"y\"");
    assert_string_equal(sql_text(db, sql_for_gpusort(advised)), "1");
  }
}

static void an_equality_of_two_results_passes_a_comparison_on(void **state) {
  sqlite3 *db = open_tables(state);
  sql_define(db, "twins", "SELECT x + 1 AS y, 1 + x AS z FROM t");
  sql_run(db, "CREATE TABLE untyped(u UNIQUE); INSERT INTO untyped VALUES (4)");
  const char *sql = "SELECT count(*) FROM plain CROSS JOIN untyped x CROSS JOIN @twins "
                    "WHERE 4 = x.u AND y = z AND s IS z AND x.u = y";
  assert_string_equal(sql_text(db, sql_for_stock(sql)), "1");
  assert_refused(db, sql_for_gpusort(sql), "may be a number");
}

static void a_kept_statement_is_refused_once_its_column_holds_a_number(void **state) {
  sqlite3 *db = open_tables(state);
  sql_define(db, "loose", "SELECT +x AS y FROM t");
  sql_run(db, "UPDATE t SET x = w");
  sqlite3_stmt *kept = sql_prepare(db, "SELECT i FROM gpu_loose JOIN plain ON y = s");
  assert_string_equal(sql_rest(kept), "4");
  sql_run(db, "UPDATE t SET x = 2 WHERE id = 3");
  assert_int_equal(sqlite3_step(kept), SQLITE_ERROR);
  assert_contains(sqlite3_errmsg(db), "may be a number");
}

static void statements_that_take_turns_are_each_examined(void **state) {
  sqlite3 *db = open_tables(state);
  sqlite3_stmt *harmless = sql_prepare(db, "SELECT (SELECT y FROM gpu_v WHERE id < i) FROM plain");
  sqlite3_stmt *doubtful =
      sql_prepare(db, "SELECT iif(i = 2, (SELECT id FROM gpu_v WHERE y = s), 0) FROM plain");
  assert_int_equal(sqlite3_step(harmless), SQLITE_ROW);
  assert_int_equal(sqlite3_step(doubtful), SQLITE_ROW);
  assert_int_equal(sqlite3_step(harmless), SQLITE_ROW);
  assert_int_equal(sqlite3_step(doubtful), SQLITE_ERROR);
  assert_contains(sqlite3_errmsg(db), "may be a number");
  assert_int_equal(sqlite3_step(harmless), SQLITE_ROW);
}

static void a_statement_that_a_function_steps_is_examined_too(void **state) {
  static const struct {
    const char *inner, *calls;
  } cases[] = {
      {"SELECT id FROM plain CROSS JOIN gpu_v ON y = s AND y = 4", "step_0()"},
      {"SELECT 0 UNION ALL SELECT id FROM gpu_v JOIN plain ON y = s", "0 * step_1() + step_1()"}};
  sqlite3 *db = open_tables(state);
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    sql_define_stepper(db, sql_format("step_%d", (int)i), cases[i].inner);
    assert_string_equal(
        sql_text(db, sql_format("SELECT %s FROM gpu_v WHERE y = 4", cases[i].calls)),
        sql_format("%d", SQLITE_ERROR));
  }
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_number_beside_a_text_column_is_refused_and_the_advice_works),
      SQL_ON_CPU(every_other_comparison_has_a_views_answer),
      SQL_ON_CPU(text_affinity_is_found_wherever_it_comes_from),
      SQL_ON_CPU(a_comparison_that_sqlite_passes_on_to_an_index_is_refused),
      SQL_ON_CPU(statements_that_take_turns_are_each_examined),
      SQL_ON_CPU(a_statement_that_a_function_steps_is_examined_too),
      SQL_ON_CPU(an_equality_of_two_results_passes_a_comparison_on),
      SQL_ON_BOTH_BACKENDS(a_kept_statement_is_refused_once_its_column_holds_a_number)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
