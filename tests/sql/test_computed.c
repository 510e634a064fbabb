/* Which rows an expression is computed for, by whom, and how long its values are kept. */
#include <time.h>

#include "tests/support/sql.h"

/* Enough rows and distinct strings for threads, and for ranks to wait. */
static void fill(sqlite3 *db) {
  sql_run(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, k, s, few, at);"
              "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 40000) "
              "INSERT INTO t SELECT i, i % 100, 'Name ' || (i * 7919 % 40009), nullif('v' || (i % "
              "7), 'v3'), "
              "datetime(1700000000 + i * 600, 'unixepoch') FROM c");
}

static sqlite3 *open_filled(void **state) {
  sqlite3 *db = sql_db(state);
  fill(db);
  return db;
}

static const char *computed_columns(sqlite3 *db) {
  return sql_rows(db, "SELECT \"column\" FROM gpu_cache WHERE \"column\" GLOB '*[( ]*' ORDER BY 1");
}

static void an_expression_is_cached_once_it_comes_back(void **state) {
  sqlite3 *db = open_filled(state);
  sql_define(db, "v", "SELECT sum(length(upper(trim(s)))) FROM t WHERE k < 40");
  for (int run = 0; run < 3; run++) {
    assert_like_stock(db, "SELECT * FROM @v");
    assert_string_equal(computed_columns(db), "");
  }
  assert_like_stock(db, "SELECT * FROM @v");
  assert_string_equal(computed_columns(db), "'length(upper(trim(s)))'");
  assert_like_stock(db, "SELECT * FROM @v");
  assert_null(
      strstr(sql_text(db, "SELECT plan FROM gpu_stats ORDER BY id DESC"), "scalar functions"));

  sql_run(db, "SELECT gpu_evict(); SELECT gpu_config('cache_expressions', 'off')");
  for (int run = 0; run < 5; run++)
    assert_like_stock(db, "SELECT * FROM @v");
  assert_string_equal(computed_columns(db), "");
}

static void every_road_gives_the_same_answer(void **state) {
  static const char *const selects[] = {
      "SELECT id FROM t WHERE s = 'Name 77' OR s IN ('Name 5', 'x')",
      "SELECT count(*) FROM t WHERE s > 'name 3' COLLATE NOCASE",
      "SELECT k, min(s), max(s COLLATE NOCASE) FROM t WHERE k < 3 GROUP BY k",
      "SELECT upper(few), count(*), max('k' || k) FROM t GROUP BY 1",
      ("SELECT coalesce(lower(u.few), 'none'), count(*) FROM t LEFT JOIN t u ON u.id = t.id * 2 "
       "GROUP BY 1"),
      "SELECT count(*) FROM t JOIN t u ON lower(u.s) = 'name ' || t.id WHERE t.id < 20",
      "SELECT hex(few), sum(length(printf('%5d%s', id, s))) FROM t GROUP BY 1",
      "SELECT date(at) AS day, count(DISTINCT substr(s, 6, 2)) FROM t GROUP BY day",
      ("SELECT count(*) FROM t WHERE few || (SELECT max(k) FROM t) NOT IN (SELECT few FROM t WHERE "
       "id < 3)"),
      "SELECT count(*), max(date(at, (SELECT '+1 day')) IN (SELECT few FROM t)) FROM t",
      "SELECT coalesce(few, hex(k)), count(*) FROM t GROUP BY 1",
      "SELECT group_concat(k, json(iif(k, k, '['))) FILTER (WHERE k AND id < 300) FROM t",
      "SELECT s || few FROM t ORDER BY 1 DESC LIMIT 3"};
  for (int wide = 0; wide < 2; wide++) {
    sqlite3 *db = sql_db(state);
    sql_run(db, wide ? "PRAGMA encoding = 'UTF-16le'" : "");
    fill(db);
    for (size_t i = 0; i < COUNT_OF(selects); i++) {
      sql_define(db, "v", selects[i]);
      const char *expected = sql_rows(db, "SELECT * FROM v");
      for (int run = 0; run < 3; run++)
        assert_rows(db, "SELECT * FROM gpu_v", expected);
    }
  }
}

/* Until the column has earned its ranks, a few of its rows are ranked by themselves. */
static void a_few_rows_of_one_column_compare_with_each_other(void **state) {
  static const char *const conditions[] = {"a.s = b.s",
                                           "a.s = b.s COLLATE NOCASE",
                                           "a.s < b.s",
                                           "a.s BETWEEN b.s AND b.s",
                                           "b.id = a.id + 60 AND a.s >= b.s",
                                           "a.id < 0 OR a.s IS b.s"};
  sqlite3 *db = open_filled(state);
  for (size_t i = 0; i < COUNT_OF(conditions); i++) {
    sql_run(db, "SELECT gpu_evict()");
    assert_select_like_stock(db, sql_format("SELECT count(*), sum(a.id * b.id) FROM t a, t b WHERE "
                                            "a.id < 100 AND b.id BETWEEN 50 AND 900 AND (%s)",
                                            conditions[i]));
  }
}

static void a_join_sizes_up_rows_that_have_none_of_their_columns_strings(void **state) {
  assert_select_like_stock(open_filled(state),
                           "WITH none AS MATERIALIZED (SELECT id, s FROM t WHERE k < 0) SELECT "
                           "count(*) FROM none a, none b, t WHERE a.s = b.s AND t.id = b.id");
}

static int calls;

static void counting_hex(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  calls++;
  sqlite3_result_value(context, arguments[0]);
}

static int add_counting_hex(sqlite3 *db, char **message, const void *routines) {
  (void)message, (void)routines;
  return sqlite3_create_function(db, "hex", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                                 counting_hex, NULL, NULL);
}

static void only_rows_that_pass_the_filters_are_computed(void **state) {
  static const struct {
    const char *select;
    int calls;
  } cases[] = {{"SELECT max(hex(s)) FROM t WHERE k = 5", 400},
               {"SELECT count(*) FROM t WHERE hex(s) > 'Name 2' AND k = 5 AND at LIKE '%'", 400},
               {"SELECT max(hex(few)) FROM t WHERE id % 7 < 2", 2},
               {"SELECT max(hex(k)) FROM t WHERE k % 10 = 0", 10},
               {"SELECT max(coalesce(nullif(k, 0), hex(s))) FROM t", 400}};
  sqlite3 *db = open_filled(state);
  assert_int_equal(add_counting_hex(db, NULL, NULL), SQLITE_OK);
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    sql_define(db, "v", cases[i].select);
    const char *expected = sql_rows(db, "SELECT * FROM v");
    calls = 0;
    assert_rows(db, "SELECT * FROM gpu_v", expected);
    assert_int_equal(calls, cases[i].calls);
  }
}

static void rows_that_are_not_needed_cannot_fail_a_query(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(id, n); WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM "
              "c WHERE i < 300) "
              "INSERT INTO t SELECT i, iif(i < 6, 3000000 + i, 5) FROM c; SELECT "
              "gpu_config('host_memory_limit', '10MiB')");
  static const char *const selects[] = {"SELECT count(DISTINCT zeroblob(n)) FROM t WHERE id > 99",
                                        "SELECT sum(iif(n < 9, length(zeroblob(n)), 0)) FROM t"};
  for (size_t i = 0; i < COUNT_OF(selects); i++) {
    sql_define(db, "v", selects[i]);
    for (int run = 0; run < 5; run++)
      assert_like_stock(db, "SELECT * FROM @v");
  }
}

static void a_lookup_converts_text_that_reads_an_argument(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(s TEXT); INSERT INTO t VALUES ('1'), ('2'); CREATE TABLE o(n INT); "
              "INSERT INTO o VALUES (11), (21), (5), (12);"
              "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT s || ?1 AS z FROM t)");
  for (int run = 0; run < 4; run++)
    assert_rows(db,
                sql_format("SELECT count(*) FROM o CROSS JOIN g('%d') g ON g.z = o.n", 1 + run % 2),
                run % 2 ? "1" : "2");
}

static int connections;

static int count_connection(sqlite3 *db, char **message, const void *routines) {
  (void)db, (void)message, (void)routines;
  connections++;
  return SQLITE_OK;
}

static void built_in_functions_get_a_connection_for_each_thread(void **state) {
  sqlite3 *db = open_filled(state);
  sql_run(db, "SELECT gpu_config('threads', 4); SELECT gpu_config('cache_expressions', 0)");
  sql_define(
      db, "v",
      "SELECT hex(s), iif(id = 30000, NULL, json(iif(id = 30000, '[', id))) FROM t ORDER BY 1, 2");
  connections = calls = 0;
  sqlite3_auto_extension((void (*)(void))count_connection);
  const char *expected = sql_rows(db, "SELECT * FROM v");
  const char *shared = sql_rows(db, "SELECT * FROM gpu_v");
  int opened = connections;
  /* New connections now have a function that this one lacks. */
  sqlite3_auto_extension((void (*)(void))add_counting_hex);
  const char *alone = sql_rows(db, "SELECT * FROM gpu_v");
  sqlite3_reset_auto_extension();
  assert_true(opened >= 3);
  assert_string_equal(shared, expected);
  assert_string_equal(alone, expected);
  assert_int_equal(calls, 0);
  assert_select_like_stock(db, "SELECT max(json(iif(id = 30000, '[', id))) FROM t");
}

static int judge_upper(void *verdict, int action, const char *unused, const char *name,
                       const char *database, const char *trigger) {
  (void)unused, (void)database, (void)trigger;
  return action == SQLITE_FUNCTION && strcmp(name, "upper") == 0 ? *(int *)verdict : SQLITE_OK;
}

static void an_authorizer_has_its_say_on_a_function(void **state) {
  static int verdict;
  sqlite3 *db = open_filled(state);
  sql_define(db, "v", "SELECT count(upper(s)) FROM t");
  for (int run = 0; run < 3; run++)
    assert_rows(db, "SELECT * FROM gpu_v", "40000");
  verdict = SQLITE_IGNORE;
  sqlite3_set_authorizer(db, judge_upper, &verdict);
  assert_rows(db, "SELECT * FROM gpu_v", "0");
  verdict = SQLITE_DENY;
  sqlite3_set_authorizer(db, judge_upper, &verdict);
  assert_refused(db, "SELECT * FROM gpu_v", "not authorized to use function: upper");
}

static int64_t clock_ms, clock_step;

static int read_clock(sqlite3_vfs *vfs, sqlite3_int64 *ms) {
  (void)vfs;
  *ms = clock_ms += clock_step;
  return SQLITE_OK;
}

/* Its clock stands at 2024-03-10 06:59:59.250, and moves on by clock_step whenever it is read. */
static sqlite3 *open_with_clock(void **state) {
  static sqlite3_vfs vfs;
  sqlite3_vfs *usual = sqlite3_vfs_find(NULL);
  vfs = *usual;
  vfs.zName = "clock";
  vfs.xCurrentTimeInt64 = read_clock;
  sqlite3_vfs_register(&vfs, 1);
  sqlite3 *db = sql_db(state);
  sqlite3_vfs_register(usual, 1);
  sqlite3_vfs_unregister(&vfs);
  clock_ms = 210866760000000 + 1710053999250;
  clock_step = 0;
  fill(db);
  sql_run(db, "UPDATE t SET at = iif(id = 1, 'NOW', NULL) WHERE id < 3");
  return db;
}

static void set_zone(const char *zone) {
  setenv("TZ", zone, 1);
  tzset();
}

static void the_clock_and_the_zone_are_read_in_every_run(void **state) {
  static const char *const results[] = {
      "date(), time('now'), strftime('%f'), julianday('NOW', '-1 day'), unixepoch('subsec')",
      ("CURRENT_DATE, CURRENT_TIME, CURRENT_TIMESTAMP, datetime('now', 'localtime'), "
       "datetime('now', 'utc')"),
      "sum(at < datetime('now', '-1 month')), max(julianday('now') - julianday(at))",
      "max(datetime(at))",
      "max(datetime(id, 'unixepoch', 'local' || 'time'))",
      "max(julianday(x'6e6f77') + id)",
      "max(date(replace(few, few, 'now')))",
      "max(printf('%s', datetime(coalesce(nullif(at, 'NOW'), 'now'), '+1 year')))",
      "min(datetime(1700000000 + id, 'unixepoch', 'localtime'))",
      "min(time(k, iif(k, 'utc', '+1 hour')))"};
  for (size_t i = 0; i < COUNT_OF(results); i++) {
    sqlite3 *db = open_with_clock(state);
    sql_define(db, "v", sql_format("SELECT %s FROM t LIMIT 1", results[i]));
    for (int run = 0; run < 4; run++, clock_ms += (int64_t)86400000 * 400 + 1234) {
      set_zone(run % 2 ? "EST5EDT,M3.2.0,M11.1.0" : "CET-1");
      assert_like_stock(db, "SELECT * FROM @v");
    }
    sql_close(db);
  }
  unsetenv("TZ");
  tzset();
}

static void now_is_one_moment_throughout_a_run(void **state) {
  sqlite3 *db = open_with_clock(state);
  sql_run(
      db,
      "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT count(DISTINCT moment) FROM ("
      "SELECT julianday(at) AS moment FROM t WHERE id = 1 UNION ALL SELECT julianday() UNION ALL "
      "SELECT julianday(?1) UNION ALL SELECT julianday('now', (k - k) || ' days') FROM t UNION ALL "
      "SELECT CAST(printf('%.17g', julianday(iif(k < 0, at, 'now'))) AS REAL) * 0 + "
      "julianday('now') FROM t))");
  clock_step = 1000;
  assert_rows(db, "SELECT * FROM g('now')", "1");
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(an_expression_is_cached_once_it_comes_back),
      SQL_ON_BOTH_BACKENDS(every_road_gives_the_same_answer),
      SQL_ON_BOTH_BACKENDS(a_few_rows_of_one_column_compare_with_each_other),
      SQL_ON_BOTH_BACKENDS(a_join_sizes_up_rows_that_have_none_of_their_columns_strings),
      SQL_ON_BOTH_BACKENDS(only_rows_that_pass_the_filters_are_computed),
      SQL_ON_BOTH_BACKENDS(rows_that_are_not_needed_cannot_fail_a_query),
      SQL_ON_BOTH_BACKENDS(a_lookup_converts_text_that_reads_an_argument),
      SQL_ON_CPU(built_in_functions_get_a_connection_for_each_thread),
      SQL_ON_CPU(an_authorizer_has_its_say_on_a_function),
      SQL_ON_BOTH_BACKENDS(the_clock_and_the_zone_are_read_in_every_run),
      SQL_ON_BOTH_BACKENDS(now_is_one_moment_throughout_a_run)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
