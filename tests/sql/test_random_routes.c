/* Random statements whose answers depend on the order of tied rows, on tables with random indexes.
 * Routed, each must have the rows that SQLite's own plan gives. */
#include "tests/support/routing.h"
#include "tests/support/trial.h"

static const char *const FORMS[] = {
    "SELECT id, a FROM %s %s ORDER BY [a;b;a, b;c;id;a + b] $d [;, c $d;, id $d] LIMIT [1;3;10] "
    "[;OFFSET 2;OFFSET 10]",
    "SELECT [id;a;DISTINCT a;DISTINCT b, a] FROM %s %s LIMIT [1;4;500]",
    "SELECT DISTINCT a, b FROM %s %s ORDER BY [a;b;id;b, a] $d LIMIT 3",
    "SELECT [a;b], [id;c;s], [count(*);max(c);min(b);max(c), min(id);min(s)] FROM %s %s GROUP BY 1",
    "SELECT [a;b;s;id], [count(*);group_concat(id);sum(c)] AS n FROM %s %s GROUP BY 1 [;ORDER BY n "
    "$d;ORDER BY 1 $d] LIMIT [2;99]",
    "SELECT a, b, count(*) AS n FROM %s %s GROUP BY [a, b;b, a] [;ORDER BY n $d;ORDER BY n $d, a "
    "$d;ORDER BY b $d] LIMIT 4",
    "SELECT id, [lag(c);row_number();rank();sum(c);first_value(c);ntile(3)] OVER ([;PARTITION BY "
    "a] [;ORDER BY [b;c;id] $d] [;;ROWS 1 PRECEDING])"
    "[;, lead(id) OVER ([PARTITION BY a;ORDER BY b;PARTITION BY b ORDER BY a])] FROM %s %s "
    "[;;ORDER BY a $d LIMIT 5;LIMIT 5]",
    "SELECT [id;group_concat(id);id, max(a)] FROM (SELECT id, a, b FROM %s %s ORDER BY [a;b;id] $d "
    "[;LIMIT 9]) [;ORDER BY b;WHERE b > 0] LIMIT 3",
    "SELECT q.id, (SELECT [id;max(id);count(*)] FROM %s %s [;ORDER BY b $d;ORDER BY id $d LIMIT 1 "
    "OFFSET 1]) FROM t AS q",
    "SELECT q.id, (SELECT id FROM (SELECT id, a, c FROM %s %s) WHERE [a;c;id] = q.c [;ORDER BY c "
    "$d;LIMIT 1 OFFSET 1]) FROM t AS q",
    "SELECT [;b, ][min(a);max(a);sum(DISTINCT a);max(a) OVER (PARTITION BY b)] FROM %s %s GROUP BY "
    "b",
    "SELECT a FROM %s %s ORDER BY a $d LIMIT [1;20]",
    "SELECT id, a FROM %s %s [UNION;UNION ALL;EXCEPT] SELECT c, b FROM t [;ORDER BY 2 $d] LIMIT 6"};

static void create_tables(struct trial *trial) {
  sql_run(trial->db,
          sql_format("DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS u;"
                     "CREATE TABLE t(id INTEGER PRIMARY KEY, a, b INT, c, s COLLATE NOCASE) %s; "
                     "CREATE TABLE u(k, v);"
                     "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) "
                     "INSERT INTO t SELECT i, i * 7 %% 5 %s, nullif(i * i %% 7, 2), i * 37 %% %d, "
                     "char(65 + i %% 3 + i %% 4 / 2 * 32) FROM n;"
                     "INSERT INTO u SELECT 4 - id %% %d, c FROM t LIMIT 6",
                     trial_write(trial, "[;;;WITHOUT ROWID]"), 20 + trial_below(trial, 60),
                     trial_write(trial, "[;;* iif(i % 3, 1, 1.0);* iif(i % 3, 1.0, -1.0)]"),
                     trial_below(trial, 2) ? 101 : 11, 3 + trial_below(trial, 5)));
  for (int i = trial_below(trial, 3); i > 0; i--)
    sql_run(trial->db,
            sql_format(
                trial_write(trial, "CREATE INDEX i%d ON t([a;b;c;s] $d [;, c $d;, b $d, c])"), i));
  sql_run(trial->db, trial_write(trial, "[;ANALYZE]"));
  trial->schema = sql_text(trial->db, "SELECT group_concat(sql, ';') FROM sqlite_master");
}

static void compare(struct trial *trial) {
  const char *sql =
      sql_format(trial_write(trial, FORMS[trial_below(trial, COUNT_OF(FORMS))]),
                 trial_write(trial, "[t;t;t;t JOIN u ON k = a;u LEFT JOIN t ON k = b]"),
                 trial_write(trial, "[;;WHERE a > 0;WHERE b IN (4, 1);WHERE id > 5;WHERE a = 1 OR "
                                    "c = 3;WHERE c IN (SELECT v FROM u)]"));
  if (!sql_answers_agree(trial->db, routed(trial->db, sql), sql, true))
    trial_fail(trial, sql, "Not the answer of stock's plan");
}

static void ties_never_change_an_answer(void **state) {
  enum { STATEMENTS = 40 };
  long rounds = (long)trial_round_count(60), in_kernels = 0;
  for (long round = 0; round < rounds; round++) {
    struct trial trial = {sql_db(state), .first_seed = trial_first_seed() + (uint64_t)round};
    trial.seed = trial.first_seed;
    sql_run(trial.db, "SELECT gpu_config('route', 'always')");
    create_tables(&trial);
    for (int i = 0; i < STATEMENTS; i++)
      compare(&trial);
    in_kernels += kernel_runs(trial.db);
    sql_close(trial.db);
  }
  print_message("%ld of %ld statements ran in the kernels\n", in_kernels, rounds * STATEMENTS);
  assert_true(in_kernels > rounds * STATEMENTS / 4);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {SQL_ON_BOTH_BACKENDS(ties_never_change_an_answer)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
