/* What gpusort takes of its process's memory, and what it gives back. */
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/resident.h"
#include "tests/support/routing.h"

enum { ROWS = 2000000, PAUSE_US = 2100000 };

/* What is always kept for the next query, and as much again for SQLite and malloc. */
static const int64_t ALLOWED_BYTES = 32 * MIB;

static const char JOIN[] = "SELECT count(*), sum(b.x) FROM t a JOIN t b ON a.k = b.k";

static const char *create_file(void) {
  const char *path = sql_file("guest.db");
  sqlite3 *db = sql_open_stock(path);
  sql_run(db, sql_format("PRAGMA synchronous = OFF; CREATE TABLE t(k INT, x INT, s TEXT);"
                         "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) INSERT "
                         "INTO t SELECT i / 2 * 1000003, i %% 2, 'the name of ' || i FROM n",
                         ROWS));
  sql_close(db);
  return path;
}

static int64_t bytes_beyond_cache(sqlite3 *db) {
  return resident_bytes(getpid()) - sql_integer(db, "SELECT sum(host_bytes) FROM gpu_cache");
}

static long page_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

/* Returns the page faults that it took. */
static long run_join(sqlite3 *db) {
  long before = page_faults();
  assert_rows(db, "SELECT * FROM gpu_v", "3999998, 1999999");
  return page_faults() - before;
}

static void working_memory_stays_only_while_large_queries_follow_each_other(void **state) {
  resident_skip_under_sanitizer();
  sqlite3 *db = sql_open(state, create_file());
  sql_define(db, "v", JOIN);
  sql_define(db, "small", "SELECT 1");
  int64_t most = resident_bytes(getpid()) + ALLOWED_BYTES;
  run_join(db);
  assert_true(sql_integer(db, "SELECT peak_bytes FROM gpu_stats") > 2 * ALLOWED_BYTES);
  assert_in_range(bytes_beyond_cache(db), 0, most);

  long with_fresh_pages = run_join(db);
  assert_true(bytes_beyond_cache(db) > most);
  assert_true(resident_figure(getpid(), "smaps_rollup", "LazyFree:") > ALLOWED_BYTES);
  sql_run(db, "SELECT * FROM gpu_small");
  assert_in_range(run_join(db), 0, with_fresh_pages / 2);

  usleep(PAUSE_US);
  sql_run(db, "SELECT * FROM gpu_small");
  assert_in_range(bytes_beyond_cache(db), 0, most);
}

/* Strings lie in blocks that malloc takes from each thread's own heap. */
static void evicted_strings_leave_the_process(void **state) {
  resident_skip_under_sanitizer();
  sqlite3 *db = sql_open(state, create_file());
  sql_define(db, "v", "SELECT count(DISTINCT s) FROM t");
  sql_run(db, "SELECT gpu_config('threads', 4)");
  int64_t most = resident_bytes(getpid()) + ALLOWED_BYTES / 2;
  for (int i = 0; i < 2; i++) {
    assert_int_equal(sql_integer(db, "SELECT * FROM gpu_v"), ROWS);
    assert_true(resident_bytes(getpid()) > most + ALLOWED_BYTES);
    sql_run(db, "SELECT gpu_evict()");
    assert_in_range(resident_bytes(getpid()), 0, most);
  }
}

static void the_hard_heap_limit_holds_for_gpusort_too(void **state) {
  static const char groups[] = "SELECT k, sum(ts) FROM t GROUP BY k";
  sqlite3 *db = sql_open(state, routing_create(400000));
  sql_define(db, "v", groups);
  sql_run(db, "SELECT gpu_config('route', 'always')");
  const char *expected = sql_rows(db, groups), *replacement = routed(db, groups);

  sql_run(db, "PRAGMA hard_heap_limit = 10000000");
  const char *found = sql_rows(db, replacement), *run = last_run(db);
  struct answer refusal = answer_of(db, "SELECT * FROM gpu_v", NULL);
  sqlite3_hard_heap_limit64(0);
  sqlite3_soft_heap_limit64(0);
  assert_string_equal(found, expected);
  assert_contains(run, "sqlite: it would need about");
  assert_contains(run, "hard heap limit");
  assert_contains(refusal.error, "raise PRAGMA hard_heap_limit");
  answer_free(&refusal);
  assert_rows(db, "SELECT count(*) FROM gpu_cache", "0");

  assert_rows(db, replacement, expected);
  assert_string_equal(last_run(db), "kernels");
}

/* Returns the limit as it was. */
static struct rlimit limit_address_space(int64_t left) {
  struct rlimit before;
  getrlimit(RLIMIT_AS, &before);
  struct rlimit tight = {(rlim_t)(resident_figure(getpid(), "status", "VmSize:") + left),
                         before.rlim_max};
  assert_int_equal(setrlimit(RLIMIT_AS, &tight), 0);
  return before;
}

/* A limit of 48 MiB more would hold the join's columns, but then leave the program little. */
static void a_limit_on_address_space_is_shared_with_the_program(void **state) {
  resident_skip_under_sanitizer();
  const char *path = create_file();
  struct rlimit before = limit_address_space(48 * MIB);
  sqlite3 *db = sql_open(state, path);
  sql_define(db, "v", JOIN);
  struct answer refusal = answer_of(db, "SELECT * FROM gpu_v", NULL);
  assert_int_equal(setrlimit(RLIMIT_AS, &before), 0);
  assert_contains(refusal.error, "share of the available memory");
  answer_free(&refusal);
  assert_rows(db, "SELECT gpu_config('threads')", "1");
}

/* SQLite must be able to run a statement after the kernels have failed. */
static void little_address_space_is_left_to_sqlite(void **state) {
  resident_skip_under_sanitizer();
  const char *sql = "SELECT k, sum(x) FROM t GROUP BY k";
  sqlite3 *db = open_routed(state, 30000, "always");
  assert_runs(db, sql, NULL, "kernels");
  struct rlimit before = limit_address_space(32 * MIB);
  struct answer ours = answer_of(db, routed(db, sql), NULL);
  assert_int_equal(setrlimit(RLIMIT_AS, &before), 0);
  assert_same_answers(ours, answer_of(db, sql, NULL));
  assert_contains(last_run(db), "little address space");
  assert_rows(db, "SELECT count(*) FROM gpu_cache", "0");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(working_memory_stays_only_while_large_queries_follow_each_other),
      SQL_ON_CPU(evicted_strings_leave_the_process),
      SQL_ON_CPU(the_hard_heap_limit_holds_for_gpusort_too),
      SQL_ON_CPU(a_limit_on_address_space_is_shared_with_the_program),
      SQL_ON_CPU(little_address_space_is_left_to_sqlite)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
