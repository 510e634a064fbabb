/* Settings, gpu_stats, the cache and its limits, as a user sees them. */
#include "tests/support/sql.h"

#define LAST(column) "SELECT " column " FROM gpu_stats ORDER BY id DESC LIMIT 1"

static sqlite3 *filled(sqlite3 *db, int rows) {
  sql_run(db, sql_format(
                  "CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, x REAL, n INTEGER, s TEXT);"
                  "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < %d) "
                  "INSERT INTO t SELECT i, i %% 7, (i * 7919 %% 10007) / 4.0, nullif(i %% 5, 0), "
                  "'s' || (i * 31 %% 1000) FROM c",
                  rows));
  sql_mirror(db, "t");
  return db;
}

static void version_and_info_describe_the_build(void **state) {
  sqlite3 *db = sql_db(state);
  assert_rows(db,
              "SELECT gpu_version() GLOB '[0-9]*.[0-9]*.[0-9]*', json_extract(gpu_info(), "
              "'$.version') = gpu_version()",
              "1, 1");
  assert_rows(db, "SELECT json_extract(gpu_info(), '$.threads') = gpu_config('threads')", "1");
  assert_int_equal(sql_integer(db, "SELECT json_extract(gpu_info(), '$.device') IS NULL"),
                   sql_gpu_missing() != NULL);
  assert_int_equal(
      sql_integer(db, "SELECT json_extract(gpu_info(), '$.no_gpu_reason') IS NOT NULL"),
      sql_gpu_missing() != NULL);
}

static void every_setting_reads_back_and_takes_its_own_value(void **state) {
  sqlite3 *db = sql_db(state);
  assert_true(sql_integer(db, "SELECT count(*) FROM gpu_settings") > 15);
  assert_rows(db,
              "SELECT count(*) FROM gpu_settings WHERE gpu_config(name) IS NOT value OR "
              "gpu_config(name, value) IS NOT value OR length(meaning) = 0",
              "0");
  assert_rows(db,
              "SELECT gpu_config('THREADS', 3), gpu_config('pdl', 'off'), "
              "gpu_config('gpu_memory_limit', '64 MiB')",
              "3, 0, 67108864");
  assert_rows(db, "SELECT value, \"default\" FROM gpu_settings WHERE name = 'pdl'", "0, 1");
  assert_rows(sql_db(state), "SELECT gpu_config('pdl')", "1");
}

static void bad_settings_name_what_is_allowed_and_change_nothing(void **state) {
  sqlite3 *db = sql_db(state);
  const char *before = sql_rows(db, "SELECT * FROM gpu_settings");
  assert_refused(db, "SELECT gpu_config('thread')", "no setting \"thread\"");
  assert_refused(db, "SELECT gpu_config(NULL)", "not NULL");
  assert_refused(db, "SELECT gpu_config('threads', NULL)", "not NULL");
  assert_refused(db, "SELECT gpu_config('threads', 0)", "from 1 to 256");
  assert_refused(db, "SELECT gpu_config('threads', 2.5)", "'2.5'");
  assert_refused(db, "SELECT gpu_config('backend', 'tpu')", "auto, cpu, gpu");
  assert_refused(db, "SELECT gpu_config('host_memory_limit', '99999999999GiB')", "number of bytes");
  assert_refused(db, "SELECT gpu_config('gpu_memory_limit', -1)", "number of bytes");
  assert_refused(db, "SELECT gpu_config('adjacent_difference.threads_per_block', 0)", "128, 256");
  assert_refused(db, "SELECT gpu_config('reduce.items_per_thread', -8)", "allowed values");
  assert_string_equal(sql_rows(db, "SELECT * FROM gpu_settings"), before);
}

static void a_gpu_that_is_not_there_is_refused(void **state) {
  sqlite3 *db = filled(sql_db(state), 100);
  sql_run(db, "SELECT gpu_config('device', 63)");
  assert_refused(db, "SELECT gpu_config('backend', 'gpu')", "no GPU");
  assert_like_stock(db, "SELECT * FROM @t ORDER BY x LIMIT 3");
}

static void stats_count_what_a_statement_that_writes_has_read(void **state) {
  sqlite3 *db = filled(sql_open(state, sql_file("stats.db")), 5000);
  sql_run(db, "CREATE TABLE top AS SELECT id FROM gpu_t ORDER BY x LIMIT 3");
  assert_rows(db, LAST("read, read_reason, reader, load_ms > 0"),
              "'all', 'this read cannot be cached', 'sql', 1");
}

static void stats_describe_the_latest_runs(void **state) {
  sqlite3 *db = filled(sql_open(state, sql_file("stats.db")), 5000);
  sql_let_files_age();
  sql_run(db, "SELECT id FROM gpu_t WHERE k = 1 ORDER BY x DESC LIMIT 4");
  assert_rows(db, LAST("id, rows_in, rows_out, load_ms > 0, run_ms > 0, peak_bytes > 0"),
              "1, 5000, 4, 1, 1, 1");
  assert_string_equal(sql_text(db, LAST("name || ' ' || reader || ' ' || backend")),
                      sql_format("gpu_t pages %s", sql_backend(state)));
  assert_contains(sql_text(db, LAST("plan")), "filter k = ?; order by x desc");
  for (int i = 0; i < 120; i++)
    sql_run(db, "SELECT gpu_sum(x) FROM gpu_t");
  assert_rows(db, LAST("rows_out, load_ms = 0, reader IS NULL"), "1, 1, 1");
  assert_rows(db, "SELECT count(*), min(id), max(id) FROM gpu_stats", "100, 22, 121");
}

static void explain_says_what_was_pushed_down(void **state) {
  sqlite3 *db = filled(sql_db(state), 1);
  const char *plan = sql_rows(db, "EXPLAIN QUERY PLAN SELECT * FROM gpu_t WHERE x > 5 AND k IN (1, "
                                  "2) ORDER BY s, x DESC LIMIT 3");
  assert_contains(plan, "filter x > ? and k in (...); order by s, x desc");
  assert_null(strstr(plan, "TEMP B-TREE"));
}

static void only_the_columns_used_are_cached_at_nine_bytes_a_row(void **state) {
  sqlite3 *db = filled(sql_db(state), 6400);
  sql_run(db, "SELECT x FROM gpu_t ORDER BY n, x");
  assert_string_equal(
      sql_text(db,
               "SELECT group_concat(line, '; ') FROM (SELECT printf('%s %s (%s) %d %d', source, "
               "\"column\", holds, rows, host_bytes) AS line FROM gpu_cache ORDER BY \"column\")"),
      "main.t n (integer, null) 6400 57600; main.t x (real) 6400 51200");
  bool gpu = strcmp(sql_backend(state), "gpu") == 0;
  assert_int_equal(sql_integer(db, "SELECT sum(device_bytes) FROM gpu_cache"),
                   gpu ? 57600 + 51200 : 0);
}

static void preload_and_evict_fill_and_empty_the_cache(void **state) {
  sqlite3 *db = filled(sql_db(state), 300);
  assert_rows(db, "SELECT gpu_preload('gpu_t', 'X', 's')", "300");
  assert_rows(db, "SELECT count(*) FROM gpu_cache", "2");
  sql_run(db, "SELECT x FROM gpu_t ORDER BY s");
  assert_rows(db, LAST("load_ms = 0"), "1");
  assert_rows(db, "SELECT gpu_preload('temp.gpu_t')", "300");
  assert_rows(
      db, "SELECT gpu_evict('gpu_t'), gpu_evict('main.t'), gpu_preload('gpu_t', 'k'), gpu_evict()",
      "5, 0, 300, 1");
  assert_rows(db, "SELECT count(*) FROM gpu_cache", "0");
  assert_refused(db, "SELECT gpu_preload('t')", "no gpusort table \"t\"");
  assert_refused(db, "SELECT gpu_preload('gpu_t', 'y')", "no column \"y\"");
  assert_refused(db, "SELECT gpu_preload()", "needs the name");
  assert_refused(db, "SELECT gpu_evict('nothing')", "no gpusort table");
  assert_refused(db, "BEGIN; DELETE FROM t WHERE id = 1; SELECT gpu_preload('gpu_t')",
                 "write transaction");
}

static void tables_over_one_source_share_its_columns(void **state) {
  sqlite3 *db = filled(sql_db(state), 300);
  sql_define(db, "totals", "SELECT k, sum(x) AS total FROM t GROUP BY k");
  sql_run(db, "SELECT k, x FROM gpu_t; SELECT * FROM gpu_totals");
  assert_rows(db, LAST("load_ms = 0"), "1");
}

static void a_small_result_fetches_what_it_only_shows(void **state) {
  sqlite3 *db = filled(sql_db(state), 70000);
  assert_like_stock(db, "SELECT * FROM @t ORDER BY x DESC LIMIT 20 OFFSET 3");
  assert_contains(sql_text(db, LAST("plan")), "fetch by rowid");
  assert_rows(db, "SELECT count(*) FROM gpu_cache WHERE \"column\" NOT IN ('id', 'x')", "0");
  /* SQLite drops rows that the table knows nothing of, and so reads past the limit. */
  assert_like_stock(db, "SELECT * FROM @t WHERE (k, n) > (5, 3) ORDER BY x DESC LIMIT 30");
  for (int i = 0; i < 12; i++)
    assert_like_stock(db, "SELECT * FROM @t ORDER BY x LIMIT 20");
  assert_rows(db, "SELECT count(*) FROM gpu_cache", "5");
}

static void a_rowid_is_found_without_loading_the_table(void **state) {
  sqlite3 *db = filled(sql_db(state), 3000);
  assert_like_stock(db, "SELECT * FROM @t WHERE rowid = 77");
  assert_like_stock(db, "SELECT * FROM @t WHERE id = 3001");
  assert_rows(db, "SELECT count(*) FROM gpu_cache", "0");
}

static void an_inner_loop_is_one_run(void **state) {
  sqlite3 *db = filled(sql_db(state), 3000);
  const char *const queries[] = {"SELECT count(*), sum(b.id) FROM t a CROSS JOIN @t b ON b.x = a.x",
                                 "SELECT count(*), sum(b.id) FROM t a CROSS JOIN @t b ON b.s = a.s "
                                 "AND b.x BETWEEN a.x AND a.x + 9",
                                 "SELECT sum((SELECT id FROM @t b WHERE b.x < a.x ORDER BY b.x "
                                 "DESC LIMIT 1)) FROM t a WHERE id < 300"};
  for (size_t i = 0; i < COUNT_OF(queries); i++) {
    assert_like_stock(db, queries[i]);
    assert_rows(db, LAST("id, rows_out < 20000"), sql_format("%d, 1", (int)i + 1));
    assert_contains(sql_text(db, LAST("plan")), "lookup");
  }
}

static void the_least_recently_used_column_makes_room(void **state) {
  sqlite3 *db = filled(sql_db(state), 50000);
  sql_run(
      db,
      "SELECT gpu_config('host_memory_limit', 1100000);"
      "SELECT gpu_sum(x) FROM gpu_t; SELECT gpu_sum(k) FROM gpu_t; SELECT gpu_sum(x) FROM gpu_t");
  assert_like_stock(db, "SELECT @sum(id) FROM @t");
  assert_string_equal(
      sql_text(db, "SELECT group_concat(c) FROM (SELECT \"column\" c FROM gpu_cache ORDER BY 1)"),
      "id,x");
  assert_refused(db, "SELECT id, k, x, n FROM gpu_t", "host_memory_limit");
  sql_run(db, "SELECT gpu_config('host_memory_limit', 1000)");
  assert_rows(db, "SELECT count(*) FROM gpu_cache", "0");
}

static void answers_do_not_depend_on_the_device_limit(void **state) {
  sqlite3 *db = filled(sql_db(state), 50000);
  sql_define(db, "gaps",
             "SELECT id, x - lag(x) OVER (PARTITION BY k ORDER BY n, id) AS gap FROM t");
  for (int limit = 1 << 16; limit <= 1 << 23; limit *= 2) {
    sql_run(db, sql_format("SELECT gpu_config('gpu_memory_limit', %d)", limit));
    assert_like_stock(db, "SELECT k, @sum(x) FROM @t WHERE n > 1 GROUP BY k");
    assert_like_stock(db, "SELECT * FROM @gaps ORDER BY gap DESC, id LIMIT 9");
    assert_true(sql_integer(db, "SELECT sum(device_bytes) FROM gpu_cache") <= limit);
    if (limit == 1 << 16)
      assert_contains(sql_text(db, LAST("backend || ': ' || reason")),
                      "cpu: too large for gpu_memory_limit");
  }
  assert_string_equal(sql_text(db, LAST("backend")), "gpu");
}

static void auto_keeps_small_work_on_the_cpu_and_moves_large_work(void **state) {
  sqlite3 *db = filled(sql_db(state), 100);
  sql_run(db, "SELECT x FROM gpu_t ORDER BY x");
  assert_contains(sql_text(db, LAST("backend || ': ' || reason")), "cpu: small input");
  if (sql_gpu_missing())
    end_without_gpu(sql_gpu_missing());
  db = filled(sql_db(state), 300000);
  sql_run(db, "SELECT gpu_preload('gpu_t', 'x'); SELECT x FROM gpu_t ORDER BY x");
  assert_string_equal(sql_text(db, LAST("backend")), "gpu");
}

static void each_sort_algorithm_is_named_when_it_runs(void **state) {
  sqlite3 *db = filled(sql_db(state), 9000);
  const char *const algorithms[] = {"slab", "radix"};
  for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
    sql_run(db, sql_format("SELECT gpu_config('sort.algorithm', %Q)", algorithms[i]));
    assert_like_stock(db, "SELECT id FROM @t ORDER BY x DESC");
    assert_contains(sql_text(db, LAST("plan")), sql_format("%s sort", algorithms[i]));
  }
}

static void tuning_returns_the_calls_that_restore_it(void **state) {
  sqlite3 *db = sql_db(state), *other = sql_db(state);
  const char *calls = sql_text(db, "SELECT gpu_tune()");
  assert_contains(calls, "gpu_config('sort.gpu_min_rows', ");
  sql_run(other, "SELECT gpu_config('sort.slab_max_rows', 1)");
  sql_run(other, calls);
  const char *policies = "SELECT name, value FROM gpu_settings WHERE name LIKE '%.%'";
  assert_string_equal(sql_rows(other, policies), sql_rows(db, policies));
}

static void a_table_whose_source_has_gone_says_so_and_can_be_dropped(void **state) {
  sqlite3 *db = filled(sql_open(state, sql_file("gone.db")), 10);
  sql_run(db, "CREATE VIRTUAL TABLE stored USING gpusort(t); ALTER TABLE t RENAME TO u");
  assert_refused(db, "SELECT x FROM gpu_t", "no such table");
  sqlite3 *later = sql_open(state, sql_file("gone.db"));
  assert_refused(later, "SELECT * FROM stored", "no such table");
  sql_run(later, "DROP TABLE stored");
  sql_run(db, "ALTER TABLE u RENAME TO t");
  assert_like_stock(db, "SELECT * FROM @t");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(version_and_info_describe_the_build),
      SQL_ON_BOTH_BACKENDS(every_setting_reads_back_and_takes_its_own_value),
      SQL_ON_CPU(bad_settings_name_what_is_allowed_and_change_nothing),
      SQL_ON_CPU(a_gpu_that_is_not_there_is_refused),
      SQL_ON_CPU(stats_count_what_a_statement_that_writes_has_read),
      SQL_ON_BOTH_BACKENDS(stats_describe_the_latest_runs),
      SQL_ON_CPU(explain_says_what_was_pushed_down),
      SQL_ON_BOTH_BACKENDS(only_the_columns_used_are_cached_at_nine_bytes_a_row),
      SQL_ON_BOTH_BACKENDS(preload_and_evict_fill_and_empty_the_cache),
      SQL_ON_CPU(tables_over_one_source_share_its_columns),
      SQL_ON_BOTH_BACKENDS(a_small_result_fetches_what_it_only_shows),
      SQL_ON_BOTH_BACKENDS(a_rowid_is_found_without_loading_the_table),
      SQL_ON_BOTH_BACKENDS(an_inner_loop_is_one_run),
      SQL_ON_CPU(the_least_recently_used_column_makes_room),
      SQL_ON_GPU(answers_do_not_depend_on_the_device_limit),
      SQL_ON_AUTO(auto_keeps_small_work_on_the_cpu_and_moves_large_work),
      SQL_ON_GPU(each_sort_algorithm_is_named_when_it_runs),
      SQL_ON_CPU(tuning_returns_the_calls_that_restore_it),
      SQL_ON_CPU(a_table_whose_source_has_gone_says_so_and_can_be_dropped)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
