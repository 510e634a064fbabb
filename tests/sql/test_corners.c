/* Where SQLite tells a virtual table too little: rare statements, overrides, and join plans. */
#include "tests/support/sql.h"

static void a_row_values_in_compares_each_field_under_its_own_collation(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(
      db,
      "CREATE TABLE t(a TEXT, b TEXT COLLATE NOCASE, c TEXT COLLATE RTRIM);"
      "INSERT INTO t VALUES ('x', 'Y', 'z '), ('x', 'y', 'z'), ('X', 'y', 'Z'), ('p', 'Q', 'r ');"
      "CREATE TABLE o(a, b, c); INSERT INTO o VALUES ('x', 'y', 'z'), ('p', 'q', 'r')");
  sql_mirror(db, "t");
  static const char *const fields[] = {"a, b", "b, a", "b, c", "c, b", "1, b", "a, b, c"};
  for (size_t i = 0; i < COUNT_OF(fields); i++)
    assert_like_stock_in_any_order(
        db, sql_format("SELECT * FROM @t WHERE (%s) IN (SELECT %s FROM o)", fields[i], fields[i]));
}

static int by_last_byte(void *unused, int left_bytes, const void *left, int right_bytes,
                        const void *right) {
  (void)unused;
  return ((const char *)left)[left_bytes - 1] - ((const char *)right)[right_bytes - 1];
}

static void a_number_meets_text_under_the_applications_collation(void **state) {
  sqlite3 *db = sql_db(state);
  sqlite3_create_collation(db, "last", SQLITE_UTF8, NULL, by_last_byte);
  sql_run(db, "CREATE TABLE t(s TEXT COLLATE last); INSERT INTO t VALUES ('no 5'), ('5'), ('6')");
  sql_mirror(db, "t");
  assert_rows(db, "SELECT count(*) FROM gpu_t WHERE s = 2 + 3", "2");
  assert_rows(db, "SELECT count(*) FROM gpu_t WHERE s IS 2 + 3", "2");
}

static const char LAST_PLAN[] = "SELECT plan FROM gpu_stats ORDER BY id DESC LIMIT 1";

static void count_step(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  (void)arguments;
  ++*(int *)sqlite3_aggregate_context(context, sizeof(int));
}

static void count_final(sqlite3_context *context) {
  sqlite3_result_int(context, *(int *)sqlite3_aggregate_context(context, sizeof(int)));
}

static void an_aggregate_under_a_known_name_sees_every_row(void **state) {
  static const struct {
    const char *name, *call;
    int argument_count;
  } overrides[] = {{"length", "length(k)", 1},
                   {"pi", "pi()", 0},
                   {"like", "k LIKE 'a'", 2},
                   {"gpu_median", "gpu_median(x)", 1}};
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(k, x); INSERT INTO t VALUES (1, 1), (1, 2), (1, 3)");
  sql_mirror(db, "t");
  assert_rows(db, "SELECT length(k) || likelihood(gpu_sum(x), 0.1) FROM gpu_t GROUP BY k", "'16'");
  assert_contains(sql_text(db, LAST_PLAN), "one step per group");
  for (size_t i = 0; i < COUNT_OF(overrides); i++) {
    sqlite3_create_function(db, overrides[i].name, overrides[i].argument_count, SQLITE_UTF8, NULL,
                            NULL, count_step, count_final);
    assert_int_equal(
        sql_integer(db, sql_format("SELECT %s, gpu_percentile(x, 50) FROM gpu_t GROUP BY k",
                                   overrides[i].call)),
        3);
  }
}

static void a_group_that_is_never_reached_gives_no_error(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(k, x); INSERT INTO t VALUES (1, 1), (1, 2), (2, 5), (3, 'NA')");
  sql_mirror(db, "t");
  assert_rows(db, "SELECT gpu_median(x) FROM gpu_t GROUP BY k LIMIT 1", "1.5");
  assert_refused(db, "SELECT gpu_median(x) FROM gpu_t GROUP BY k", "percentile");
}

static void a_writer_does_not_see_its_own_rows_beside_a_half_read_query(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x); INSERT INTO t VALUES (1), (2)");
  sql_mirror(db, "t");
  assert_int_equal(sqlite3_step(sql_prepare(db, "VALUES (1), (2)")), SQLITE_ROW);
  sql_run(db, "INSERT INTO t SELECT x FROM gpu_t UNION ALL SELECT x FROM gpu_t");
  assert_rows(db, "SELECT count(*) FROM t", "6");
}

/* t(id, k, x, s): k is a permutation of 0 to rows - 1. `other` has the same rows and no key. */
static sqlite3 *numbered_tables(void **state, int rows) {
  sqlite3 *db = sql_db(state);
  sql_run(db,
          sql_format("CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, x INTEGER, s TEXT);"
                     "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) "
                     "INSERT INTO t SELECT i, i * 7919 %% %d, i %% 100 - 50, 's' || i FROM n;"
                     "CREATE TABLE other AS SELECT * FROM t",
                     rows, rows));
  sql_mirror(db, "t");
  return db;
}

static int guard_id(void *verdict, int action, const char *table, const char *column,
                    const char *database, const char *view) {
  (void)table;
  (void)database;
  (void)view;
  return action == SQLITE_READ && strcmp(column, "id") == 0 ? *(int *)verdict : SQLITE_OK;
}

static void rows_are_not_fetched_by_a_rowid_that_the_authorizer_withholds(void **state) {
  static int verdicts[] = {SQLITE_IGNORE, SQLITE_DENY};
  sqlite3 *db = numbered_tables(state, 70000);
  for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
    sqlite3_set_authorizer(db, guard_id, &verdicts[i]);
    assert_like_stock(db, "SELECT s FROM @t WHERE k = 5");
  }
}

enum { JOINED_ROWS = 1000 };

/* The answer is stock's, and SQLite's machine takes a bounded number of steps for each row. */
static void assert_linear(sqlite3 *db, const char *pattern) {
  sqlite3_stmt *statement = sql_prepare(db, sql_for_gpusort(pattern));
  assert_string_equal(sql_rest(statement), sql_rows(db, sql_for_stock(pattern)));
  assert_in_range(sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 0), 1,
                  100 * JOINED_ROWS);
}

static void a_filter_does_not_make_a_join_quadratic(void **state) {
  sqlite3 *db = numbered_tables(state, JOINED_ROWS);
  for (int analyzed = 0; analyzed < 2; analyzed++) {
    assert_linear(db, "SELECT count(*) FROM other o JOIN @t g ON g.k = o.k + 1 WHERE g.x > 5");
    assert_linear(db, "SELECT count(*) FROM @t g JOIN other o ON g.s = lower(o.s) WHERE g.x = 5");
    assert_linear(db, "SELECT count(*) FROM @t g JOIN @t o ON g.k = o.k + 1 WHERE g.x > 5");
    sql_run(db, "ANALYZE");
  }
}

static void a_column_that_could_overflow_but_does_not_is_filtered(void **state) {
  sqlite3 *db = numbered_tables(state, JOINED_ROWS);
  sql_define(db, "v", "SELECT abs(k) AS a FROM t");
  assert_linear(db, "SELECT count(*) FROM other o CROSS JOIN @v g ON g.a = o.k");
  assert_rows(db, "SELECT a FROM gpu_v WHERE a = 7", "7");
  assert_rows(db, "SELECT rows_out FROM gpu_stats ORDER BY id DESC LIMIT 1", "1");
}

static void an_inner_loop_looks_up_what_stock_finds_by_rowid(void **state) {
  sqlite3 *db = numbered_tables(state, JOINED_ROWS);
  static const char *const joins[] = {
      "g.id IN (o.k, o.x, NULL, '' || o.k)", "g.x IN (1, 2) AND g.id IN (o.k, o.id) AND g.k > 9",
      "g.id BETWEEN o.k AND o.k + 2 AND g.x > -45", "g.id = o.k AND g.x IN (SELECT k FROM other)"};
  for (size_t i = 0; i < COUNT_OF(joins); i++)
    assert_linear(db, sql_format("SELECT g.id FROM other o LEFT JOIN @t g ON %s", joins[i]));
  assert_linear(db, "SELECT (SELECT x FROM @t WHERE x > -45 AND id > o.id LIMIT 1) FROM other o");
  assert_linear(db, "SELECT (SELECT min(id) FROM @t WHERE id > o.id) FROM other o");
}

static void an_inner_loops_in_gives_each_row_once_in_rowid_order(void **state) {
  sqlite3 *db = numbered_tables(state, JOINED_ROWS);
  assert_linear(db,
                "SELECT g.id FROM other o LEFT JOIN @t g ON g.k IN (o.k, o.x, NULL, '' || o.k)");
  assert_like_stock(db, "SELECT g.id FROM other o CROSS JOIN @t g WHERE o.id < 5 AND g.x IN "
                        "(SELECT x FROM other WHERE id < 20 * o.id - 30)");
}

static void a_lookup_outlasts_the_runs_of_a_subquery_that_do_not_reach_it(void **state) {
  sqlite3 *db = numbered_tables(state, JOINED_ROWS);
  sql_run(db, "CREATE TABLE gate(n); INSERT INTO gate VALUES (1)");
  assert_like_stock(db, "SELECT (SELECT g.id FROM gate CROSS JOIN @t g WHERE n = o.id % 3 AND g.k "
                        "= o.k + n) FROM other o");
  assert_rows(db, "SELECT count(*) FROM gpu_stats", "1");
}

static int refuse_pragmas(void *unused, int action, const char *first, const char *second,
                          const char *database, const char *view) {
  (void)unused;
  (void)first;
  (void)second;
  (void)database;
  (void)view;
  return action == SQLITE_PRAGMA ? SQLITE_DENY : SQLITE_OK;
}

static void extremes_of_text_follow_the_encoding_without_asking_for_it(void **state) {
  static const char *const encodings[] = {"UTF-8", "UTF-16le", "UTF-16be"};
  for (size_t i = 0; i < COUNT_OF(encodings); i++) {
    sqlite3 *db = sql_db(state);
    sql_run(db,
            sql_format("PRAGMA encoding = %Q; CREATE TABLE t(s);"
                       "INSERT INTO t VALUES ('a'), (char(0x100)), (char(0xff61)), (char(0x10000))",
                       encodings[i]));
    sqlite3_set_authorizer(db, refuse_pragmas, NULL);
    assert_like_stock(db, "SELECT @min(s), @max(s) FROM t");
  }
}

static void nothing_runs_below_a_step_that_keeps_no_row(void **state) {
  static const char *const selects[] = {
      "SELECT c FROM t ORDER BY abs(c) LIMIT 0",
      "SELECT count(*) FROM (SELECT c FROM t ORDER BY abs(c) LIMIT 5) WHERE c IN ()",
      "SELECT count(*) FROM (SELECT c FROM t WHERE abs(c) LIMIT 5) WHERE 1 > 2",
      "SELECT count(*) FROM (SELECT sum(abs(c)) FROM t LIMIT 1 - 1)"};
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(c); INSERT INTO t VALUES (-9223372036854775808), (1)");
  for (size_t i = 0; i < COUNT_OF(selects); i++) {
    sql_define(db, "v", selects[i]);
    assert_like_stock(db, "SELECT * FROM @v");
  }
}

static void a_null_in_an_inner_loops_list_finds_no_row(void **state) {
  sqlite3 *db = numbered_tables(state, JOINED_ROWS);
  sql_run(db, "UPDATE t SET k = NULL WHERE id % 2");
  assert_linear(db, "SELECT g.id FROM other o LEFT JOIN @t g ON g.k IN (o.k, NULL)");
}

/* Only in so large a table are more rows fetched than would be sorted at once anyway. */
static void a_sorted_result_is_fetched_whole_before_the_source_can_change(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db,
          "CREATE TABLE t(s TEXT); INSERT INTO t VALUES (NULL), (NULL), (NULL), (NULL), (NULL)");
  for (int i = 0; i < 20; i++)
    sql_run(db, "INSERT INTO t SELECT * FROM t");
  sql_mirror(db, "t");
  sqlite3_stmt *open =
      sql_prepare(db, "SELECT s FROM gpu_t WHERE rowid <= 17000 ORDER BY rowid DESC");
  assert_int_equal(sqlite3_step(open), SQLITE_ROW);
  sql_run(db, "INSERT INTO t VALUES ('new')");
  int rows = 1;
  while (sqlite3_step(open) == SQLITE_ROW)
    rows++;
  assert_int_equal(rows, 17000);
}

static void steering_in_the_middle_of_a_query_does_not_disturb_it(void **state) {
  static const char *const calls[] = {"gpu_evict()", "gpu_preload('gpu_t')",
                                      "gpu_config('threads', 1 + o.id % 3)",
                                      "gpu_config('backend', 'cpu')"};
  sqlite3 *db = numbered_tables(state, 3000);
  sql_define(db, "v", "SELECT k, upper(s) AS s, rank() OVER (ORDER BY s) AS r FROM t");
  static const char query[] =
      "SELECT o.rowid, o.s, g.s, g.r FROM %st o CROSS JOIN %sv g ON g.s = upper(o.s) "
      "WHERE o.id %% 400 OR %s IS NOT NULL ORDER BY o.s";
  for (size_t i = 0; i < COUNT_OF(calls); i++)
    assert_string_equal(sql_rows(db, sql_format(query, "gpu_", "gpu_", calls[i])),
                        sql_rows(db, sql_format(query, "", "", "1")));
}

static void a_connection_can_close_before_its_half_read_queries(void **state) {
  static const char *const queries[] = {"SELECT gpu_sum(x) FROM g GROUP BY x",
                                        "SELECT (SELECT x FROM g WHERE x = t.x) FROM t"};
  sqlite3 *db;
  assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
  sql_load(state, db);
  sql_run(db, "CREATE TABLE t(x); INSERT INTO t VALUES (1), (2), (3); CREATE VIRTUAL TABLE temp.g "
              "USING gpusort(t)");
  sqlite3_stmt *open[COUNT_OF(queries)];
  for (size_t i = 0; i < COUNT_OF(queries); i++) {
    assert_int_equal(sqlite3_prepare_v2(db, queries[i], -1, &open[i], NULL), SQLITE_OK);
    for (int row = 0; row < 2; row++)
      assert_int_equal(sqlite3_step(open[i]), SQLITE_ROW);
  }
  assert_int_equal(sqlite3_close_v2(db), SQLITE_OK);
  for (size_t i = 0; i < COUNT_OF(queries); i++)
    assert_int_equal(sqlite3_finalize(open[i]), SQLITE_OK);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_row_values_in_compares_each_field_under_its_own_collation),
      SQL_ON_BOTH_BACKENDS(a_number_meets_text_under_the_applications_collation),
      SQL_ON_BOTH_BACKENDS(an_aggregate_under_a_known_name_sees_every_row),
      SQL_ON_BOTH_BACKENDS(a_group_that_is_never_reached_gives_no_error),
      SQL_ON_BOTH_BACKENDS(a_writer_does_not_see_its_own_rows_beside_a_half_read_query),
      SQL_ON_BOTH_BACKENDS(rows_are_not_fetched_by_a_rowid_that_the_authorizer_withholds),
      SQL_ON_BOTH_BACKENDS(a_filter_does_not_make_a_join_quadratic),
      SQL_ON_BOTH_BACKENDS(a_column_that_could_overflow_but_does_not_is_filtered),
      SQL_ON_BOTH_BACKENDS(an_inner_loop_looks_up_what_stock_finds_by_rowid),
      SQL_ON_BOTH_BACKENDS(an_inner_loops_in_gives_each_row_once_in_rowid_order),
      SQL_ON_BOTH_BACKENDS(a_lookup_outlasts_the_runs_of_a_subquery_that_do_not_reach_it),
      SQL_ON_BOTH_BACKENDS(extremes_of_text_follow_the_encoding_without_asking_for_it),
      SQL_ON_BOTH_BACKENDS(nothing_runs_below_a_step_that_keeps_no_row),
      SQL_ON_BOTH_BACKENDS(a_null_in_an_inner_loops_list_finds_no_row),
      SQL_ON_CPU(a_sorted_result_is_fetched_whole_before_the_source_can_change),
      SQL_ON_BOTH_BACKENDS(steering_in_the_middle_of_a_query_does_not_disturb_it),
      SQL_ON_CPU(a_connection_can_close_before_its_half_read_queries)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
