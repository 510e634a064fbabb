/* The command reaches each copy of SQLite in a process, however its callers were loaded, and a
 * handle only ever goes back to the copy that made it. tests/hosts has the program and its modules.
 */
#include <stdio.h>

#include "tests/support/launch.h"
#include "tests/support/routing.h"

#define ROUTED "1350 kernels own; "
#define UNROUTED "1350 sqlite own; "

/* In the steps, A and B stand for modules of two copies. Those in lower case leave their calls to
 * be bound one by one. N is like A with no start-up code, and D finds a routine with dlsym. */
static const char *run_steps(const char *program, const char *steps) {
  const char *line = "";
  for (const char *at = steps; *at; at++)
    line = at > steps && at[-1] == ':'
               ? sql_format("%s%s/module-%c.so", line, build_file("tests/hosts"), *at)
               : sql_format("%s%c", line, *at);
  return launch(sql_format("--set route=always env GMON_OUT_PREFIX=%s %s/%s %s %s",
                           sql_file("profile"), build_file("tests/hosts"), program,
                           sql_file("routed.db"), line));
}

static void each_module_gets_the_copy_that_the_loader_chose(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {":A 0", ROUTED},
      {"l:a 0", ROUTED},
      /* Each opens by a tail call, from a program that names no copy. */
      {":A :B 1 0 1", ROUTED ROUTED ROUTED},
      {":A 0 l:b 1", ROUTED ROUTED},
      /* One copy becomes global after the other's module was bound. */
      {":A :B 0 g:a 1 2", ROUTED ROUTED ROUTED},
      {"l:b g:A 0 1 0", ROUTED ROUTED ROUTED},
      /* It is global before, and so serves the other's module too. */
      {"g:A :B 0 1", ROUTED ROUTED},
      /* As PHP loads its modules. */
      {"lgd:A 0", ROUTED},
      {"lgd:a 0", ROUTED},
      {"g:A d:B 1 0", ROUTED ROUTED},
      {"g:A 0 ld:b 1 0", ROUTED ROUTED ROUTED},
      /* Each is loaded with the copy, and after it. */
      {":N 0", ROUTED},
      {":A :N 1", ROUTED},
      {":D 0", ROUTED},
      {":A :D 1", ROUTED}};
  routing_create(300);
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_string_equal(sql_format("%s: %s", cases[i][0], run_steps("loader", cases[i][0])),
                        sql_format("%s: %sstatus 0", cases[i][0], cases[i][1]));
}

static void a_profiled_program_is_reached_in_the_copy_that_it_started_with(void **state) {
  (void)state;
  routing_create(300);
  assert_string_equal(run_steps("profiled-loader", ":A :N d:B 0 1 2"),
                      ROUTED ROUTED UNROUTED "status 0");
}

static void php_is_reached(void **state) {
  (void)state;
  if (strcmp(launch("php -r 'exit((int)!extension_loaded(\"pdo_sqlite\"));'"), "status 0") != 0) {
    print_message("There is no PHP with pdo_sqlite.\n");
    skip();
  }
  const char *output = launch(
      sql_format("--report --set route=always php -r '$sql = \"SELECT sum(k) FROM t\"; echo (new "
                 "PDO(\"sqlite:$argv[1]\"))->query($sql)->fetch()[0], \" \", (new "
                 "SQLite3($argv[1]))->querySingle($sql), \"\\n\";' %s",
                 routing_create(300)));
  assert_contains(output, "1350 1350\n");
  assert_contains(output, "2 runs in the kernels and 0 runs in SQLite");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(each_module_gets_the_copy_that_the_loader_chose),
      SQL_ON_CPU(a_profiled_program_is_reached_in_the_copy_that_it_started_with),
      SQL_ON_CPU(php_is_reached)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
