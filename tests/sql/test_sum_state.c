/* What sum, total and avg keep of SQLite's running total: its type, and its infinities. */
#include "tests/support/interfaces.h"
#include "tests/support/oracle.h"
#include "tests/support/random_table.h"

/* t(id, k, x), with x drawn from the values. k ascends in runs, with gaps. */
static void fill(sqlite3 *db, int rows, const char *values) {
  sql_run(db, sql_format("DROP TABLE IF EXISTS t; CREATE TABLE t(id INTEGER PRIMARY KEY, k, x);"
                         "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) "
                         "INSERT INTO t SELECT i, i / 3 * 2, %s FROM n",
                         rows, values));
}

static const char *const FRAMES[] = {"ROWS 1 PRECEDING",
                                     "ROWS CURRENT ROW",
                                     "ROWS UNBOUNDED PRECEDING",
                                     "ROWS BETWEEN 2 FOLLOWING AND 4 FOLLOWING",
                                     "ROWS BETWEEN 4 PRECEDING AND 2 PRECEDING",
                                     "ROWS BETWEEN 1 PRECEDING AND UNBOUNDED FOLLOWING",
                                     "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 FOLLOWING",
                                     "ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE NO OTHERS",
                                     "ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW",
                                     "GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW",
                                     "GROUPS BETWEEN 1 FOLLOWING AND 2 FOLLOWING",
                                     "RANGE BETWEEN 3 PRECEDING AND 1 PRECEDING",
                                     "RANGE BETWEEN 1 FOLLOWING AND 1 FOLLOWING",
                                     "RANGE BETWEEN CURRENT ROW AND 4 FOLLOWING",
                                     "RANGE UNBOUNDED PRECEDING"};

static void compare_frames(void **state, const char *values) {
  uint64_t seed = 1;
  sqlite3 *db = sql_db(state);
  random_functions_register(db, &seed);
  fill(db, 400, values);
  for (size_t i = 0; i < COUNT_OF(FRAMES); i++)
    assert_kernels_match(
        db,
        sql_format("SELECT id, sum(x) OVER w, total(x) OVER w, avg(x) OVER w, sum(x) FILTER (WHERE "
                   "id %% 4) OVER w FROM t WINDOW w AS (PARTITION BY id / 30 ORDER BY k %s)",
                   FRAMES[i]));
}

static void a_sliding_sum_stays_real_after_its_last_real(void **state) {
  compare_frames(state, "iif(draw(12), pick(1, 3, -7, NULL, '4'), pick(0.5, 2.0, 'NA'))");
}

static void a_sliding_sum_is_null_after_an_infinity(void **state) {
  compare_frames(state, "iif(draw(25), pick(1, 0.5, NULL), pick(9e999, -9e999))");
}

static void large_integers_do_not_overflow_after_a_real(void **state) {
  sqlite3 *db = sql_db(state);
  fill(db, 6, "iif(i = 1, 0.0, 1 << 62)");
  assert_kernels_match(db, "SELECT sum(x) OVER (ORDER BY id ROWS 1 PRECEDING) FROM t");
}

static void large_integers_are_added_exactly_after_a_real(void **state) {
  sqlite3 *db = sql_db(state);
  fill(db, 4, "CASE i WHEN 1 THEN 7 WHEN 2 THEN 0.0 WHEN 3 THEN (1 << 62) + 1 ELSE -1 << 62 END");
  sql_run(db, "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT sum(x) OVER (ORDER BY id ROWS 1 "
              "PRECEDING) FROM t)");
  assert_rows(db, "SELECT * FROM g WHERE rowid IN (1, 4)", "7; 1.0");
}

static void a_total_that_has_overflown_stays_infinite(void **state) {
  static const char *const selects[] = {
      "SELECT sum(x), total(x), avg(x) FROM t WHERE id < 9",
      "SELECT id / 7, sum(x), avg(x), count(x) FROM t GROUP BY 1",
      "SELECT id % 5, total(x) FROM t GROUP BY 1",
      "SELECT id / 9, sum(DISTINCT x) FROM t GROUP BY 1",
      "SELECT id, sum(x) OVER (PARTITION BY id / 7) FROM t",
      "SELECT id, avg(x) OVER (PARTITION BY id / 7 ORDER BY k) FROM t",
      ("SELECT id, total(x) OVER (PARTITION BY id / 7 ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING "
       "AND 1 FOLLOWING) FROM t")};
  uint64_t seed = 2;
  sqlite3 *db = sql_db(state);
  random_functions_register(db, &seed);
  /* Multiples of 2^1021, so that no sum is rounded. */
  fill(db, 300, "iif(draw(40), 2.2471164185778949e307 * pick(7, 6, 5, -7, -6, -4), -9e999)");
  for (size_t i = 0; i < COUNT_OF(selects); i++)
    assert_kernels_match(db, selects[i]);
  oracle_register(db);
  sql_run(db,
          "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT gpu_sum(x) FROM t GROUP BY id / 7)");
  assert_true(sql_answers_agree(db, "SELECT * FROM g",
                                "SELECT oracle_sum(x) FROM t GROUP BY id / 7", false));
  assert_string_not_equal(sql_rows(db, "SELECT * FROM g"),
                          sql_rows(db, "SELECT sum(x) FROM t GROUP BY id / 7"));
}

static void an_overflow_that_depends_on_sqlites_plan_is_declined(void **state) {
  sqlite3 *db = sql_db(state);
  fill(db, 3, "iif(i = 3, -1e308, 1e308)");
  assert_declined(db, "SELECT sum(x) OVER (ORDER BY id ROWS 1 PRECEDING) FROM t", "write gpu_sum");
  sql_run(db, "UPDATE t SET k = -id; CREATE INDEX backwards ON t(k, x)");
  assert_int_equal(outcome_routed(db, "SELECT sum(x) FROM t WHERE k < 0"), OUTCOME_DECLINED);
}

static void gpu_sum_depends_only_on_its_frame(void **state) {
  sqlite3 *db = sql_db(state);
  fill(db, 5, "CASE i WHEN 1 THEN 0.5 WHEN 2 THEN 9e999 ELSE 3 END");
  sql_run(
      db,
      "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT gpu_sum(x) OVER w, sum(x) OVER w FROM t "
      "WINDOW w AS (ORDER BY id ROWS 1 PRECEDING))");
  assert_rows(db, "SELECT * FROM g WHERE rowid = 5", "6, NULL");
}

static void ordinary_sums_stay_in_the_kernels(void **state) {
  sqlite3 *db = sql_db(state);
  fill(db, 1000, "iif(i % 2, i, i * 0.25)");
  assert_kernels_match(db,
                       "SELECT sum(x) OVER (ORDER BY id ROWS 3 PRECEDING), avg(x) OVER () FROM t");
  assert_rows(db, "SELECT count(*) FROM gpu_stats WHERE plan LIKE '%running totals%'", "0");
  sql_run(db, "UPDATE t SET x = 9e999 WHERE id = 5");
  assert_kernels_match(db, "SELECT sum(x) OVER (ORDER BY id ROWS 3 PRECEDING) FROM t");
  assert_rows(db, "SELECT count(*) FROM gpu_stats WHERE plan LIKE '%running totals%'", "2");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_sliding_sum_stays_real_after_its_last_real),
      SQL_ON_BOTH_BACKENDS(a_sliding_sum_is_null_after_an_infinity),
      SQL_ON_BOTH_BACKENDS(large_integers_do_not_overflow_after_a_real),
      SQL_ON_BOTH_BACKENDS(large_integers_are_added_exactly_after_a_real),
      SQL_ON_BOTH_BACKENDS(a_total_that_has_overflown_stays_infinite),
      SQL_ON_BOTH_BACKENDS(an_overflow_that_depends_on_sqlites_plan_is_declined),
      SQL_ON_BOTH_BACKENDS(gpu_sum_depends_only_on_its_frame),
      SQL_ON_BOTH_BACKENDS(ordinary_sums_stay_in_the_kernels)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
