/* The command reaches each copy of SQLite in a process, however its callers were loaded, and a
 * handle only ever goes back to the copy that made it. tests/hosts has the program and its modules.
 */
#include <stdio.h>

#include "tests/support/launch.h"
#include "tests/support/routing.h"

#define ROUTED "1350 kernels own; "
#define UNROUTED "1350 sqlite own; "

/* In the steps, A and B stand for modules of two copies. Those in lower case leave their calls to
 * be bound one by one. */
static const char *run_steps(const char *options, const char *steps) {
  const char *line = "";
  for (const char *at = steps; *at; at++)
    line = at > steps && at[-1] == ':'
               ? sql_format("%s%s/module-%c.so", line, build_file("tests/hosts"), *at)
               : sql_format("%s%c", line, *at);
  return launch(sql_format("--set route=always %s %s %s %s", options,
                           build_file("tests/hosts/loader"), sql_file("routed.db"), line));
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
      {"g:A d:B 1 0", ROUTED ROUTED}};
  routing_create(300);
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_string_equal(sql_format("%s: %s", cases[i][0], run_steps("", cases[i][0])),
                        sql_format("%s: %sstatus 0", cases[i][0], cases[i][1]));
}

/* Nothing shows whether a module that is wholly unbound will look first among the global symbols.
 */
static void a_module_in_doubt_is_left_alone_and_nothing_is_routed(void **state) {
  (void)state;
  routing_create(300);
  const char *output = run_steps("--report", "g:A 0 ld:b 1 0");
  assert_contains(output, ROUTED UNROUTED UNROUTED);
  assert_contains(output, "cannot follow the calls that");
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
      SQL_ON_CPU(a_module_in_doubt_is_left_alone_and_nothing_is_routed),
      SQL_ON_CPU(php_is_reached)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
