/* Window frames of every kind, and the functions over them, against stock SQLite. */
#include "tests/support/random_table.h"

static uint64_t seed;

#define PICK(...)                                                                                  \
  (((const char *[]){                                                                              \
      __VA_ARGS__})[random_below(&seed, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))])

/* Reals are sums of powers of two, so that stock's sliding sums are exact as well. */
static sqlite3 *open_with_rows(void **state, int rows) {
  sqlite3 *db = sql_db(state);
  const char *chosen = getenv("GPUSORT_SEED");
  seed = chosen ? strtoull(chosen, NULL, 10) : 1;
  random_functions_register(db, &seed);
  sql_run(db,
          sql_format(
              "CREATE TABLE t(id INTEGER PRIMARY KEY, p, k, r, odd, n, x, tie, s COLLATE NOCASE);"
              "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < %d) "
              "INSERT INTO t SELECT i, pick(1, 1, 1, 1, 2, NULL, 3 + draw(40)), "
              "iif(draw(20), draw(90), NULL), draw(300) / 10.0, "
              "pick(draw(20), draw(40) / 2.0, NULL, 'a', 'b', x'00', 4503599627370490 + draw(9)), "
              "iif(draw(6), draw(1000) - 300, NULL), iif(draw(6), draw(4000) / 8.0, NULL), "
              "pick(1, 1.0, 2, 2.0, NULL), pick('a', 'A', 'b', 'B', 'é' || draw(9), NULL) FROM c",
              rows));
  return db;
}

static const char *draw_offset(bool ranges) {
  return ranges ? PICK("0", "1", "3", "0.1", "0.3", "2.5", "40", "1 + 1", "'2'")
                : PICK("0", "1", "2", "5", "31", "33", "70", "400", "2.0", "5000");
}

/* Of the five bounds in order, the end is never before the start. */
static const char *draw_window(void) {
  const char *unit = PICK("ROWS", "RANGE", "GROUPS");
  bool ranges = unit[1] == 'A';
  int start = (int)random_below(&seed, 4), least = start ? start : 1;
  int ends[] = {start, least + (int)random_below(&seed, 5 - (uint64_t)least)};
  const char *bounds[2];
  for (int i = 0; i < 2; i++)
    bounds[i] = ends[i] == 2 ? "CURRENT ROW"
                             : sql_format("%s %s", ends[i] % 2 ? draw_offset(ranges) : "UNBOUNDED",
                                          ends[i] < 2 ? "PRECEDING" : "FOLLOWING");
  return sql_format("%s ORDER BY %s %s %s BETWEEN %s AND %s %s", PICK("", "PARTITION BY p"),
                    PICK("k", "k", "r", "odd", "s", "id"),
                    PICK("", "", "DESC", "NULLS LAST", "DESC NULLS FIRST"), unit, bounds[0],
                    bounds[1],
                    PICK("", "", "", "", "EXCLUDE NO OTHERS", "EXCLUDE CURRENT ROW",
                         "EXCLUDE GROUP", "EXCLUDE TIES"));
}

static void every_frame_matches(void **state) {
  sqlite3 *db = open_with_rows(state, 300);
  /* Older versions ignore the FILTER of a sliding min. */
  const char *filtered =
      sqlite3_libversion_number() >= 3050004 ? "min(x) FILTER (WHERE id % 9 = 0)" : "min(x)";
  for (int i = 0; i < 400; i++)
    assert_select_like_stock(
        db,
        sql_format(
            "SELECT id, count(*) OVER w, %s OVER w, %s OVER w, %s OVER w FROM t WINDOW w AS (%s) "
            "ORDER BY id",
            PICK("sum(n)", "sum(x)", "total(n)", "avg(x)", "count(s)",
                 "sum(n) FILTER (WHERE k > 30)"),
            PICK("min(n)", "max(x)", "min(s)", "max(s)", "min(tie)", "max(tie)", "max(odd)",
                 filtered),
            PICK("first_value(s)", "last_value(id)", "nth_value(id, 3)", "nth_value(x, 40)",
                 "group_concat(s)", "group_concat(n, '; ') FILTER (WHERE id % 5 = 0)"),
            draw_window()));
}

/* Subqueries are the oracle, since SQLite 3.40 gets some sliding maxima of this size wrong. */
static void wide_frames_cross_blocks_and_threads(void **state) {
  sqlite3 *db = open_with_rows(state, 70000);
  sql_run(
      db,
      "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT id, sum(n) OVER w, min(n + id / 9) OVER w, "
      "max(x - id / 50) OVER w FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN 40000 PRECEDING AND "
      "1500 FOLLOWING))");
  assert_rows(
      db, "SELECT * FROM g WHERE id % 1999 = 2",
      sql_rows(
          db,
          "SELECT o.id, sum(t.n), min(t.n + t.id / 9), max(t.x - t.id / 50) FROM t o CROSS JOIN t "
          "ON t.id BETWEEN o.id - 40000 AND o.id + 1500 WHERE o.id % 1999 = 2 GROUP BY o.id"));
}

/* The oracle reads each frame's values from group_concat, since most builds have no percentile. */
static void a_frame_has_a_median(void **state) {
  sqlite3 *db = open_with_rows(state, 150);
  for (int i = 0; i < 40; i++) {
    const char *window = draw_window();
    sql_run(db, sql_format("DROP TABLE IF EXISTS temp.g; CREATE VIRTUAL TABLE temp.g USING gpusort("
                           "SELECT id, median(x) OVER (%s) AS m FROM t)",
                           window));
    const char *expected = sql_rows(
        db, sql_format(
                "SELECT id, (SELECT avg(value) FROM (SELECT value, row_number() OVER (ORDER BY "
                "value) AS i, count(*) OVER () AS n FROM json_each('[' || list || ']')) WHERE i IN "
                "((n + 1) / 2, (n + 2) / 2)) FROM (SELECT id, group_concat(x) OVER (%s) AS list "
                "FROM t) ORDER BY id",
                window));
    assert_rows(db, sql_format("SELECT * FROM g ORDER BY id -- %s", window), expected);
  }
  sql_run(
      db,
      "CREATE VIRTUAL TABLE temp.whole USING gpusort(SELECT DISTINCT p, percentile(x, 30) OVER "
      "(PARTITION BY p) AS a, percentile(x, 30) OVER (PARTITION BY p ROWS BETWEEN 999 PRECEDING "
      "AND 999 FOLLOWING) AS b FROM t ORDER BY p);"
      "CREATE VIRTUAL TABLE temp.grouped USING gpusort(SELECT p, percentile(x, 30) AS a, "
      "percentile(x, 30) AS b FROM t GROUP BY p)");
  assert_rows(db, "SELECT * FROM whole", sql_rows(db, "SELECT * FROM grouped"));
}

static void rankings_and_offsets_match(void **state) {
  static const char *const calls[] = {"ntile(1)",
                                      "ntile(7)",
                                      "ntile(1000)",
                                      "ntile('3')",
                                      "ntile(2.9)",
                                      "ntile(1 + id % 5)",
                                      "ntile(0)",
                                      "ntile(NULL)",
                                      "percent_rank()",
                                      "cume_dist()",
                                      "lag(s, id % 4)",
                                      "lead(n, k, 'none')",
                                      "lag(id, -1)",
                                      "lag(id, -2, 0)",
                                      "lead(id, -3)",
                                      "lag(x, odd, -1)",
                                      "lead(x, '2')",
                                      "lead(id, 1.5)",
                                      "id - lag(id, 1 + 1)",
                                      "nth_value(id, 1 + id % 3)",
                                      "nth_value(id, '2')",
                                      "nth_value(id, 0)",
                                      "nth_value(id, 1.5)",
                                      "first_value(x)",
                                      "last_value(x)",
                                      "group_concat(id, s)"};
  sqlite3 *db = open_with_rows(state, 400);
  for (size_t i = 0; i < COUNT_OF(calls); i++)
    for (int k = 0; k < 3; k++)
      assert_select_like_stock(db,
                               sql_format("SELECT id, %s OVER (%s) FROM t ORDER BY id", calls[i],
                                          k == 0   ? "PARTITION BY p ORDER BY k DESC"
                                          : k == 1 ? "ORDER BY s"
                                                   : "PARTITION BY s"));
  assert_select_like_stock(
      db, "SELECT id, cume_dist() OVER (), group_concat(k) OVER (), ntile(0) OVER (), "
          "sum(n) OVER (ROWS -1 PRECEDING), min(n) OVER (ROWS 2 PRECEDING) FROM t WHERE id < 0");
}

static void a_bad_frame_is_named(void **state) {
  static const char *const cases[][2] = {
      {"ROWS -1 PRECEDING", "frame starting offset must be a non-negative integer"},
      {"ROWS BETWEEN 1 PRECEDING AND 1.5 FOLLOWING",
       "frame ending offset must be a non-negative integer"},
      {"ORDER BY k RANGE 'far' PRECEDING", "frame starting offset must be a non-negative number"},
      {"ORDER BY k GROUPS NULL PRECEDING", "frame starting offset must be a non-negative integer"},
      {"ORDER BY k, r RANGE 1 PRECEDING", "needs exactly one ORDER BY term"},
      {"ROWS k PRECEDING", "must be a constant"},
      {"ROWS BETWEEN CURRENT ROW AND 1 PRECEDING", "cannot end before it starts"}};
  sqlite3 *db = open_with_rows(state, 5);
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_refused(
        db,
        sql_format("CREATE VIRTUAL TABLE temp.g%d USING gpusort(SELECT sum(n) OVER (%s) FROM t);"
                   "SELECT * FROM g%d",
                   (int)i, cases[i][0], (int)i),
        cases[i][1]);
}

static void an_offset_may_be_a_parameter(void **state) {
  sqlite3 *db = open_with_rows(state, 200);
  sql_run(db, "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT max(x) OVER (ORDER BY k RANGE ?1 "
              "PRECEDING), lag(id, ?1) OVER (ORDER BY k) FROM t ORDER BY id)");
  for (int offset = 1; offset < 30; offset += 9)
    assert_rows(
        db, sql_format("SELECT * FROM g(%d)", offset),
        sql_rows(db, sql_format("SELECT max(x) OVER (ORDER BY k RANGE %d PRECEDING), lag(id, %d) "
                                "OVER (ORDER BY k) FROM t ORDER BY id",
                                offset, offset)));
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {SQL_ON_BOTH_BACKENDS(every_frame_matches),
                                     SQL_ON_BOTH_BACKENDS(wide_frames_cross_blocks_and_threads),
                                     SQL_ON_BOTH_BACKENDS(a_frame_has_a_median),
                                     SQL_ON_BOTH_BACKENDS(rankings_and_offsets_match),
                                     SQL_ON_CPU(a_bad_frame_is_named),
                                     SQL_ON_BOTH_BACKENDS(an_offset_may_be_a_parameter)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
