/* gpusort inside someone else's process: threads, forks, repeated loading and interrupts. */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/sql.h"

static const char *create_file(int rows) {
  const char *path = sql_file("host.db");
  sqlite3 *db = sql_open_stock(path);
  sql_run(db, sql_format(
                  "CREATE TABLE t AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d)"
                  "SELECT i %% 7 AS k, i * 7919 %% 100003 AS x, 's' || (i %% 999) AS s FROM n",
                  rows));
  sql_close(db);
  return path;
}

/* One use of gpusort from open to close, for threads and children, which must not call cmocka. */
struct visit {
  const char *path, *setup;
  const char *queries[3], *expected[3];
  int repeats;
  char problem[200]; /* empty if there was none */
};

static struct visit plan_visit(const char *path, const char *backend, int repeats) {
  static const char *const patterns[] = {"SELECT * FROM @t ORDER BY s DESC, x LIMIT 9 OFFSET 50",
                                         "SELECT k, @sum(x) FROM @t GROUP BY k",
                                         "SELECT @sum(x) FROM t"};
  struct visit visit = {.path = path, .repeats = repeats};
  visit.setup = sql_format("SELECT gpu_config('backend', %Q), gpu_config('threads', 3);"
                           "CREATE VIRTUAL TABLE temp.gpu_t USING gpusort(t)",
                           backend);
  sqlite3 *db = sql_open_stock(path);
  for (size_t i = 0; i < COUNT_OF(patterns); i++) {
    visit.queries[i] = sql_for_gpusort(patterns[i]);
    visit.expected[i] = sql_rows(db, sql_for_stock(patterns[i]));
  }
  sql_close(db);
  return visit;
}

static void visit_query(struct visit *visit, sqlite3 *db) {
  for (size_t i = 0; i < visit->repeats * COUNT_OF(visit->queries) && !*visit->problem; i++) {
    struct answer answer = answer_of(db, visit->queries[i % COUNT_OF(visit->queries)], NULL);
    char *rows = answer_print(&answer, 0, answer.row_count);
    if (answer.error || strcmp(rows, visit->expected[i % COUNT_OF(visit->queries)]) != 0)
      snprintf(visit->problem, sizeof visit->problem, "got: %s",
               answer.error ? answer.error : rows);
    free(rows);
    answer_free(&answer);
  }
}

static void *visit_run(void *argument) {
  struct visit *visit = argument;
  sqlite3 *db;
  if (sqlite3_open(visit->path, &db) || sqlite3_enable_load_extension(db, 1) ||
      sqlite3_load_extension(db, sql_library(), NULL, NULL) ||
      sqlite3_exec(db, visit->setup, NULL, NULL, NULL))
    snprintf(visit->problem, sizeof visit->problem, "cannot start: %s", sqlite3_errmsg(db));
  visit_query(visit, db);
  if (sqlite3_close(db) != SQLITE_OK)
    snprintf(visit->problem, sizeof visit->problem, "cannot close");
  return NULL;
}

/* In a child, on `db` or else a new connection: the answers are right, or `excuse` is in the error.
 */
static void assert_child_visits(struct visit visit, sqlite3 *db, const char *excuse) {
  pid_t child = fork();
  assert_true(child >= 0);
  if (!child) {
    alarm(60);
    if (db)
      visit_query(&visit, db);
    else
      visit_run(&visit);
    bool failed = *visit.problem && !(excuse && strstr(visit.problem, excuse));
    if (failed)
      fprintf(stderr, "%s\n", visit.problem);
    _exit(failed);
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

/* This has to be the first case. It leaves it to a child to find out whether there is a GPU. The
 * child's first connection gives up the card, and its second has to start CUDA again. */
static void a_child_forked_before_cuda_starts_can_use_the_gpu(void **state) {
  (void)state;
  const char *path = create_file(5000);
  struct visit small = plan_visit(path, "cpu", 1);
  visit_run(&small);
  assert_string_equal(small.problem, "");
  pid_t child = fork();
  assert_true(child >= 0);
  if (!child) {
    struct visit visit = plan_visit(path, "gpu", 1);
    visit_run(&visit);
    visit_run(&visit);
    _exit(*visit.problem != 0);
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  if (sql_gpu_missing())
    end_without_gpu(sql_gpu_missing());
  assert_int_equal(status, 0);
}

static void a_child_forked_later_gets_answers_and_leaves_the_parent_working(void **state) {
  const char *path = create_file(70000);
  struct visit visit = plan_visit(path, sql_backend(state), 1);
  sqlite3 *db = sql_open(state, path);
  sql_run(db, visit.setup);
  visit_query(&visit, db);
  assert_child_visits(plan_visit(path, "auto", 1), NULL, NULL);
  assert_child_visits(visit, NULL, "fork");
  assert_child_visits(visit, db, "fork");
  visit_query(&visit, db);
  assert_string_equal(visit.problem, "");
}

static void eight_threads_each_use_a_connection(void **state) {
  struct visit visits[8] = {plan_visit(create_file(40000), sql_backend(state), 3)};
  pthread_t threads[COUNT_OF(visits)];
  for (size_t i = 1; i < COUNT_OF(visits); i++)
    visits[i] = visits[0];
  for (size_t i = 0; i < COUNT_OF(visits); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, visit_run, &visits[i]), 0);
  for (size_t i = 0; i < COUNT_OF(visits); i++)
    pthread_join(threads[i], NULL);
  for (size_t i = 0; i < COUNT_OF(visits); i++)
    assert_string_equal(visits[i].problem, "");
}

static size_t heap_in_use(void) {
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

/* Opening a GPU backend takes milliseconds, so that case repeats less. The allowance is for
 * malloc's own caches. Under a sanitizer the heap reads as empty, and the sanitizer looks for leaks
 * instead. */
static void loading_and_closing_many_times_keeps_memory_flat(void **state) {
  struct visit visit = plan_visit(create_file(100), sql_backend(state), 1);
  int visits = strcmp(sql_backend(state), "gpu") == 0 ? 150 : 1000;
  size_t before = 0;
  int64_t sqlite_before = sqlite3_memory_used();
  for (int i = -50; i < visits; i++) {
    if (i == 0)
      before = heap_in_use();
    visit_run(&visit);
    assert_string_equal(visit.problem, "");
  }
  assert_in_range(heap_in_use(), 0, before + 128 * 1024);
  assert_int_equal(sqlite3_memory_used(), sqlite_before);
}

static void loading_twice_keeps_old_and_new_tables_working(void **state) {
  sqlite3 *db = sql_open(state, create_file(2000));
  sql_mirror(db, "t");
  assert_like_stock(db, "SELECT @sum(x) FROM @t");
  sql_load(state, db);
  sql_define(db, "v", "SELECT k, sum(x) FROM t GROUP BY k");
  assert_like_stock(db, "SELECT k, @sum(x) FROM @t GROUP BY k");
  assert_like_stock(db, "SELECT * FROM @v");
  sql_run(db, "SELECT gpu_evict('gpu_t'); DROP TABLE gpu_t");
  assert_like_stock(db, "SELECT * FROM @v");
}

static void interrupt_now(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  sqlite3_interrupt(sqlite3_context_db_handle(context));
  sqlite3_result_value(context, arguments[0]);
}

/* The bound is computed just before the table starts its work, so the interrupt is pending in it.
 */
static void an_interrupted_query_stops_and_can_be_run_again(void **state) {
  sqlite3 *db = sql_open(state, create_file(70000));
  sqlite3_create_function(db, "interrupt", 1, SQLITE_UTF8, NULL, interrupt_now, NULL, NULL);
  sql_mirror(db, "t");
  sql_define(db, "v",
             "SELECT upper(s) AS s, x - lag(x) OVER (PARTITION BY k ORDER BY x) AS x FROM t");
  for (const char *name = "ttvv"; *name; name++) {
    const char *pattern =
        sql_format("SELECT s, x FROM @%c WHERE x > %%s ORDER BY s, x LIMIT 99", *name);
    assert_refused(db, sql_for_gpusort(sql_format(pattern, "(SELECT interrupt(0))")), "interrupt");
    assert_int_equal(sqlite3_txn_state(db, NULL), SQLITE_TXN_NONE);
    assert_like_stock(db, sql_format(pattern, "0"));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_GPU(a_child_forked_before_cuda_starts_can_use_the_gpu),
      SQL_ON_BOTH_BACKENDS(a_child_forked_later_gets_answers_and_leaves_the_parent_working),
      SQL_ON_BOTH_BACKENDS(eight_threads_each_use_a_connection),
      SQL_ON_BOTH_BACKENDS(loading_and_closing_many_times_keeps_memory_flat),
      SQL_ON_BOTH_BACKENDS(loading_twice_keeps_old_and_new_tables_working),
      SQL_ON_BOTH_BACKENDS(an_interrupted_query_stops_and_can_be_run_again)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
