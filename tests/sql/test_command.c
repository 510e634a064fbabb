/* The gpusort command's options, exit status and report, with other programs under it. */
#include <signal.h>

#include "tests/support/launch.h"
#include "tests/support/routing.h"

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

static void the_report_says_where_each_statement_ran(void **state) {
  (void)state;
  routing_create(200000);
  const char *output = launch_shell(
      "--report",
      "SELECT k FROM t GROUP BY k HAVING sum(x) < 0; SELECT id FROM t ORDER BY ts DESC LIMIT 1");
  assert_contains(output, "200000\n");
  assert_contains(output, "HAVING sum(x) < ?;\n               1 run in the kernels\n");
  assert_contains(
      output, "DESC LIMIT ?\n               1 run in SQLite: SQLite took under a millisecond\n");
  output =
      launch_shell("--report", "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT sum(x) FROM t "
                               "WHERE k > ?); SELECT * FROM g(3)");
  assert_contains(output, "FROM g(?)\n               1 run in the kernels\n");
}

static void the_report_merges_statements_that_differ_in_literals(void **state) {
  (void)state;
  routing_create(300);
  assert_contains(
      launch_shell("--report --set route=always",
                   "SELECT sum(x) FROM t WHERE name < 'a'; SELECT sum(x) /* again */ FROM t "
                   "WHERE name < 5;"),
      "SELECT sum(x) FROM t WHERE name < ?;\n               2 runs in the kernels\n");
}

static void an_error_reaches_the_shell_in_its_own_words(void **state) {
  (void)state;
  routing_create(300);
  assert_contains(launch_shell("--set route=always", "SELECT k, sum(name ->> 0) FROM t GROUP BY k"),
                  "malformed JSON");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(the_command_passes_on_status_and_signals), SQL_ON_CPU(control_needs_to_be_allowed),
      SQL_ON_CPU(the_report_says_where_each_statement_ran),
      SQL_ON_CPU(the_report_merges_statements_that_differ_in_literals),
      SQL_ON_CPU(an_error_reaches_the_shell_in_its_own_words)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
