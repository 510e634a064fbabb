/* The gpusort command. This program runs itself under it, and so is the unchanged application. The
 * oracle is a connection with `route` off. */
#include <libgen.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/routing.h"

static char launcher[4096];

struct pair {
  sqlite3 *db, *stock;
};

static struct pair open_pair(void **state) {
  const char *path = routing_create(300);
  struct pair pair = {sql_open_stock(path), sql_open_stock(path)};
  if (strcmp(sql_backend(state), "gpu") == 0 && sql_gpu_missing())
    end_without_gpu(sql_gpu_missing());
  sql_run(pair.db, sql_format("SELECT gpu_config('backend', %Q)", sql_backend(state)));
  sql_run(pair.stock, "SELECT gpu_config('route', 'off')");
  return pair;
}

static void assert_next_run(struct pair pair, sqlite3_stmt *statement, const char *where) {
  assert_same_answers(answer_rest(statement), answer_of(pair.stock, sqlite3_sql(statement), NULL));
  assert_contains(last_run(pair.db), where);
}

static void a_statement_keeps_its_handle_and_runs_in_the_kernels(void **state) {
  struct pair pair = open_pair(state);
  const char *sql = "SELECT day, x / 2.0, id, NULL FROM t WHERE name LIKE :like AND k > ?2 ORDER "
                    "BY x, id LIMIT 2";
  sqlite3_stmt *ours = sql_prepare(pair.db, sql), *stock = sql_prepare(pair.stock, sql);
  for (int turn = 0; turn < 3; turn++) {
    for (int i = 0; i < 2 && turn < 2; i++) {
      sqlite3_bind_text(i ? ours : stock, 1, turn ? "a%" : "b", -1, SQLITE_TRANSIENT);
      sqlite3_bind_int(i ? ours : stock, 2, turn);
    }
    assert_int_equal(sqlite3_step(ours), sqlite3_step(stock));
    assert_true(sqlite3_stmt_busy(ours));
    assert_int_equal(sqlite3_data_count(ours), 4);
    assert_string_equal(sqlite3_column_text(ours, 0), sqlite3_column_text(stock, 0));
    assert_true(sqlite3_column_double(ours, 1) == sqlite3_column_double(stock, 1));
    assert_int_equal(sqlite3_column_int(ours, 2), sqlite3_column_int(stock, 2));
    assert_same_interface(ours, stock);
    assert_string_equal(sql_format("%z", sqlite3_expanded_sql(ours)),
                        sql_format("%z", sqlite3_expanded_sql(stock)));
    assert_same_answers(answer_rest(ours), answer_rest(stock));
    assert_false(sqlite3_stmt_busy(ours));
    assert_int_equal(kernel_runs(pair.db), turn + 1);
  }
}

static void a_kept_statement_follows_writes_and_the_schema(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_stmt *statement = sql_prepare(pair.db, "SELECT * FROM t ORDER BY x LIMIT 2");
  assert_next_run(pair, statement, "kernels");
  sql_run(pair.stock, "ALTER TABLE t ADD COLUMN more DEFAULT 5");
  assert_next_run(pair, statement, "");
  assert_int_equal(sqlite3_column_count(statement), 7);
  assert_next_run(pair, statement, "kernels");
  sql_run(pair.db, "BEGIN; DELETE FROM t");
  assert_string_equal(sql_rest(statement), "");
  sql_run(pair.db, "ROLLBACK; ALTER TABLE t RENAME COLUMN more TO less");
  assert_next_run(pair, statement, "");
  assert_string_equal(sqlite3_column_name(statement, 6), "less");
  sql_run(pair.db, "DROP TABLE t");
  assert_next_run(pair, statement, "");
}

static int stop(void *context) {
  (void)context;
  return 1;
}

static int allow_only_t(void *context, int action, const char *table, const char *column,
                        const char *database, const char *view) {
  (void)context, (void)column, (void)database, (void)view;
  return action == SQLITE_SELECT || action == SQLITE_FUNCTION ||
                 (action == SQLITE_READ && strcmp(table, "t") == 0)
             ? SQLITE_OK
             : SQLITE_DENY;
}

static void failures_are_sqlites_and_refusals_fall_back(void **state) {
  struct pair pair = open_pair(state);
  assert_next_run(pair, sql_prepare(pair.db, "SELECT sum(x + 9223372036854770000) FROM t"),
                  "sqlite");
  sqlite3_stmt *statement = sql_prepare(pair.db, "SELECT k, sum(x) FROM t GROUP BY k");
  sql_run(pair.stock, "BEGIN EXCLUSIVE");
  assert_int_equal(sqlite3_step(statement), SQLITE_BUSY);
  assert_string_equal(sqlite3_errmsg(pair.db), "database is locked");
  sql_run(pair.stock, "COMMIT");
  assert_next_run(pair, statement, "kernels");
  sqlite3_progress_handler(pair.db, 5, stop, NULL);
  assert_int_equal(sqlite3_step(statement), SQLITE_INTERRUPT);
  assert_int_equal(sqlite3_reset(statement), SQLITE_INTERRUPT);
  assert_string_equal(sqlite3_errmsg(pair.db), "interrupted");
  sqlite3_progress_handler(pair.db, 0, NULL, NULL);
  sqlite3_set_authorizer(pair.db, allow_only_t, NULL);
  assert_same_answers(answer_rest(statement), answer_of(pair.stock, sqlite3_sql(statement), NULL));
}

static int note_trace(unsigned event, void *text, void *statement, void *detail) {
  (void)detail;
  sqlite3_str_appendf(text, "%u %s;", event, sqlite3_sql(statement));
  return 0;
}

static int note_row(void *text, int count, char **values, char **names) {
  sqlite3_str_appendf(text, "%d %s %s;", count, names[0], values[0]);
  return 0;
}

static void a_trace_and_exec_show_only_the_applications_statement(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_trace_v2(pair.db, SQLITE_TRACE_STMT | SQLITE_TRACE_ROW, note_trace, text);
  assert_int_equal(sqlite3_exec(pair.db, "SELECT max(k) FROM t", note_row, text, NULL), SQLITE_OK);
  sqlite3_trace_v2(pair.db, 0, NULL, NULL);
  assert_string_equal(sql_format("%z", sqlite3_str_finish(text)),
                      "1 SELECT max(k) FROM t;4 SELECT max(k) FROM t;1 max(k) 9;");
  assert_string_equal(last_run(pair.db), "kernels");
}

static void a_connection_closes_in_every_way(void **state) {
  open_pair(state);
  for (int way = 0; way < 3; way++) {
    sqlite3 *db;
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_open(sql_file("routed.db"), &db), SQLITE_OK);
    sqlite3_prepare_v2(db, "SELECT k FROM t GROUP BY k", -1, &statement, NULL);
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    if (way == 0)
      assert_int_equal(sqlite3_close(db), SQLITE_BUSY);
    if (way == 1)
      assert_int_equal(sqlite3_close_v2(db), SQLITE_OK);
    else
      assert_ptr_equal(sqlite3_next_stmt(db, NULL), statement);
    assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
    if (way != 1)
      assert_int_equal(sqlite3_close(db), SQLITE_OK);
  }
}

static void *sum_repeatedly(void *db) {
  bool right = true;
  for (int i = 0; i < 50; i++) {
    struct answer answer = answer_of(db, "SELECT k FROM t GROUP BY k HAVING sum(k) > 0", NULL);
    right &= !answer.error && answer.row_count == 9;
    answer_free(&answer);
  }
  return right ? db : NULL;
}

static void threads_may_share_a_connection_or_not(void **state) {
  struct pair pair = open_pair(state);
  sqlite3 *dbs[] = {pair.db, pair.db, sql_open_stock(sql_file("routed.db"))};
  pthread_t threads[COUNT_OF(dbs)];
  for (size_t i = 0; i < COUNT_OF(dbs); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, sum_repeatedly, dbs[i]), 0);
  for (size_t i = 0; i < COUNT_OF(dbs); i++) {
    void *right;
    pthread_join(threads[i], &right);
    assert_non_null(right);
  }
  assert_int_equal(kernel_runs(pair.db), 100);
}

/* What the command prints to both streams, and then how it ended. Other programs are not built with
 * the sanitizers, and cannot load a library that is. */
static const char *launch(const char *arguments) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  skip();
#endif
  char output[4000];
  FILE *pipe =
      popen(sql_format("unset LD_PRELOAD GPUSORT_SETTINGS GPUSORT_BACKEND; exec %s %s 2>&1",
                       launcher, arguments),
            "r");
  assert_non_null(pipe);
  output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
  int status = pclose(pipe);
  return sql_format("%s%s %d", output, WIFEXITED(status) ? "status" : "signal",
                    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

static void the_command_passes_on_status_and_signals(void **state) {
  (void)state;
  /* Under nohup or a supervisor these may be inherited as ignored, which a shell cannot undo. */
  signal(SIGHUP, SIG_DFL);
  signal(SIGTERM, SIG_DFL);
  assert_string_equal(launch("sh -c 'echo $0 $1; exit 3' --help --set"), "--help --set\nstatus 3");
  assert_string_equal(launch("sh -c 'kill -TERM $$'"), sql_format("signal %d", SIGTERM));
  assert_contains(launch("--report sh -c 'kill -TERM $$'"), sql_format("\nsignal %d", SIGTERM));
  assert_contains(launch("--report sh -c 'trap \"exit 7\" HUP; (kill -HUP $PPID; :); for i in 1 2 "
                         "3 4 5 6 7 8 9; do sleep 0.5; done'"),
                  "\nstatus 7");
  assert_contains(launch("--report true"), "saw no SQLite");
  assert_contains(launch("--help"), "--allow-control");
  assert_contains(launch("--version"), "gpusort 0.");
  assert_string_equal(launch("no-such-program"),
                      "gpusort: cannot run no-such-program: No such file or directory\nstatus 127");
  assert_contains(launch(""), "needs a command");
  assert_contains(launch("--set thread=2 true"), "no setting \"thread\"");
  assert_contains(launch("--set threads=lots true"), "threads cannot be 'lots'");
}

static const char *launch_shell(const char *options, const char *sql) {
  if (strcmp(launch("sh -c 'ldd \"$(command -v sqlite3)\" | grep -q libsqlite3'"), "status 1") ==
      0) {
    print_message(
        "The sqlite3 shell has its own copy of SQLite, which the command cannot reach.\n");
    skip();
  }
  return launch(sql_format("%s sqlite3 -init /dev/null -batch %s \"%s\"", options,
                           sql_file("routed.db"), sql));
}

static void control_needs_to_be_allowed(void **state) {
  (void)state;
  routing_create(300);
  static const char *const controls[] = {"gpu_config('threads', 1)", "gpu_evict()",
                                         "gpu_preload('g')", "gpu_tune()"};
  for (size_t i = 0; i < COUNT_OF(controls); i++)
    assert_contains(launch_shell("", sql_format("SELECT %s", controls[i])), "--allow-control");
  assert_string_equal(launch_shell("--allow-control", "SELECT gpu_config('threads', 1)"),
                      "1\nstatus 0");
  assert_string_equal(launch_shell("--set threads=3 --set route=off",
                                   "SELECT gpu_config('threads'), gpu_config('route')"),
                      "3|off\nstatus 0");
}

static void a_visitor_sees_only_its_own_columns(void **state) {
  struct pair pair = open_pair(state);
  assert_int_equal(sql_integer(pair.db, "SELECT max(k) FROM t"), 9);
  unsetenv("GPUSORT_ALLOW_CONTROL");
  sqlite3 *visitor = sql_open_stock(sql_file("routed.db"));
  setenv("GPUSORT_ALLOW_CONTROL", "1", 1);
  assert_int_equal(sql_integer(visitor, "SELECT max(ts + 0) FROM t"), 300);
  assert_rows(visitor, "SELECT \"column\" FROM gpu_cache", "'ts'");
  assert_rows(pair.db, "SELECT \"column\" FROM gpu_cache ORDER BY 1", "'k'; 'ts'");
}

static void the_report_says_where_each_statement_ran(void **state) {
  (void)state;
  routing_create(200000);
  const char *output = launch_shell(
      "--report",
      "SELECT k FROM t GROUP BY k HAVING sum(x) < 0; SELECT id FROM t ORDER BY ts DESC LIMIT 1");
  assert_contains(output, "200000\n");
  assert_contains(output, "HAVING sum(x) < 0;\n               1 run in the kernels\n");
  assert_contains(output, "DESC LIMIT 1\n               1 run in SQLite: an index answers it\n");
  output =
      launch_shell("--report", "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT sum(x) FROM t "
                               "WHERE k > ?); SELECT * FROM g(3)");
  assert_contains(output, "FROM g(3)\n               1 run in the kernels\n");
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_statement_keeps_its_handle_and_runs_in_the_kernels),
      SQL_ON_BOTH_BACKENDS(a_kept_statement_follows_writes_and_the_schema),
      SQL_ON_CPU(failures_are_sqlites_and_refusals_fall_back),
      SQL_ON_CPU(a_trace_and_exec_show_only_the_applications_statement),
      SQL_ON_CPU(a_connection_closes_in_every_way),
      SQL_ON_BOTH_BACKENDS(threads_may_share_a_connection_or_not),
      SQL_ON_CPU(the_command_passes_on_status_and_signals),
      SQL_ON_CPU(control_needs_to_be_allowed),
      SQL_ON_CPU(a_visitor_sees_only_its_own_columns),
      SQL_ON_CPU(the_report_says_where_each_statement_ran)};
  char library[sizeof launcher / 2];
  snprintf(library, sizeof library, "%s", sql_library());
  snprintf(launcher, sizeof launcher, "%s/bin/gpusort", dirname(library));
  if (!getenv("GPUSORT_ALLOW_CONTROL")) {
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 0);
    execl(launcher, launcher, "--allow-control", "--set", "route=always", arguments[0],
          arguments[1], (char *)NULL);
    perror(launcher);
    return EXIT_FAILURE;
  }
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
