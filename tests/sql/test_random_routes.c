/* Random statements whose answers depend on the order of tied rows, on tables with random indexes.
 * Routed, each must have the rows that SQLite's own plan gives, in the same order. */
#include "tests/support/routing.h"
#include "tests/support/trial.h"

/* In a form, @ is a source and a WHERE. Each source has the columns of t. */
static const char *const FORMS[] = {
    "SELECT id, a FROM @ ORDER BY [a;b;a, b;c;id;a + b;s] $d [;;;NULLS LAST] [;, c $d;, id $d] "
    "[;;LIMIT 1;LIMIT 10;LIMIT 3 OFFSET 2;LIMIT 10 OFFSET 10]",
    "SELECT [id;a, s;*;DISTINCT a;DISTINCT b, a;DISTINCT s;DISTINCT c] FROM @ [;;LIMIT 1;LIMIT 4]",
    "SELECT DISTINCT [a, b;s;b, a;a] FROM @ ORDER BY [a;b;id;b, a;1;1] $d [;LIMIT 3]",
    "SELECT [a;b;s], [id;c;s], [count(*);max(c);min(b);max(c), min(id);min(s)] FROM @ GROUP BY 1",
    "SELECT [a;b;s;id;c], [count(*);group_concat(id);sum(c);group_concat(DISTINCT s)] AS n FROM @ "
    "GROUP BY 1 [;ORDER BY n $d;ORDER BY 1 $d] [;LIMIT 2]",
    "SELECT a, b, count(*) AS n FROM @ GROUP BY [a, b;b, a;a, b, c;id, a] [;ORDER BY n $d;ORDER BY "
    "n $d, a $d;ORDER BY b $d;ORDER BY b $d, a $d] [;LIMIT 4]",
    "SELECT id, [lag(c);row_number();rank();sum(c);first_value(c);ntile(3);min(s)] OVER ([;"
    "PARTITION BY a] [;ORDER BY [b;c;id] $d] [;;ROWS 1 PRECEDING]) AS w"
    "[;, lead(id) OVER ([PARTITION BY a;ORDER BY b;PARTITION BY b ORDER BY a;])] FROM @ "
    "[;;;GROUP BY c] [;;ORDER BY a $d LIMIT 5;LIMIT 5;ORDER BY w $d;ORDER BY 2, 1]",
    "SELECT [id;group_concat(id);id, max(a);DISTINCT b] FROM (SELECT id, a, b FROM @ ORDER BY "
    "[a;b;id] $d [;LIMIT 9]) [;ORDER BY b $d;WHERE b > 0] [;LIMIT 3]",
    "SELECT q.id, (SELECT [id;max(id);count(*);group_concat(id)] FROM @ [;ORDER BY b $d;ORDER BY "
    "id $d LIMIT 1 OFFSET 1]) FROM t AS q",
    "SELECT q.id, (SELECT [id;id;group_concat(id);lag(id, -1) OVER (ORDER BY b)] FROM (SELECT id, "
    "a, b, c FROM @) WHERE [a;c;id] = q.c [;ORDER BY [b;c] $d;LIMIT 1 OFFSET 1]) FROM t AS q",
    "SELECT id FROM t AS q WHERE [id;c] [;NOT] IN (SELECT [id;c] FROM @ [;ORDER BY b $d] LIMIT 4)",
    "SELECT [;b, ][min(a);max(a);sum(DISTINCT a);max(a) OVER (PARTITION BY b)] FROM @ GROUP BY b",
    "SELECT [min;max]([a;b;c;s;id])[;, id;, s] FROM @",
    "SELECT a FROM @ ORDER BY a $d LIMIT [1;20]",
    "SELECT [id, a;s, b;DISTINCT b, a] FROM @ [UNION;UNION ALL;UNION ALL;EXCEPT;INTERSECT] SELECT "
    "[c, b FROM @;s, b FROM @;b, count(*) FROM @ GROUP BY b;c, lag(b) OVER (ORDER BY a) FROM @] "
    "[;;UNION ALL SELECT k, v FROM u;UNION SELECT 1, 2] [;;ORDER BY 2 $d;ORDER BY 1 $C] "
    "[;;LIMIT 6;LIMIT 1]",
    "SELECT [rank() OVER (ORDER BY b), lag(s) OVER ();rank() OVER (), max(s)] FROM @ GROUP BY c "
    "[UNION;UNION ALL;EXCEPT] SELECT b, s FROM @ [;ORDER BY 2 $d;ORDER BY 1]",
    "SELECT q.id, (SELECT [id;c] FROM @ [UNION;UNION;UNION ALL;EXCEPT] SELECT b FROM @ [;;UNION "
    "SELECT 0] [;;LIMIT 1;LIMIT 2]) FROM t AS q",
    "SELECT [n;v], id FROM (SELECT [a;b] AS g, [count(*);max(c)] AS n, id FROM @ GROUP BY 1 "
    "[;ORDER BY n $d;ORDER BY n $d LIMIT 3]) [;AS x] [JOIN;LEFT JOIN;CROSS JOIN] u ON k = g",
    /* Only the nested SELECT of this one can be routed. */
    "SELECT [json_array(b, c);json_group_array(c);DISTINCT json_array(b)] FROM (SELECT [;DISTINCT] "
    "b, [c;s;id] AS c FROM @ [;GROUP BY b;GROUP BY 2] "
    "[;ORDER BY b $d;ORDER BY 2 $d] [;LIMIT 9]) [;;WHERE b = 1;WHERE b > 0] [;;GROUP BY b] "
    "[;;ORDER BY b $d] [;LIMIT 3]",
    "SELECT id FROM (SELECT * FROM (SELECT id, b, sum(c) OVER (ORDER BY a) AS w FROM @ [;ORDER BY "
    "w $d]) [;ORDER BY b $d] [;LIMIT 9]) "
    "[;;JOIN (SELECT k FROM u [;ORDER BY v;GROUP BY k]) ON k = b] [;LIMIT 5]",
    "WITH x AS [;MATERIALIZED;NOT MATERIALIZED] (SELECT [;DISTINCT] b, [c;s] AS c FROM @ [;GROUP "
    "BY "
    "b;ORDER BY c $d;ORDER BY b $d LIMIT 7]) SELECT x.* FROM x [;, x AS y WHERE x.b = y.b;JOIN u "
    "ON "
    "k = b;UNION ALL SELECT * FROM x] [;ORDER BY 1 $d]"};

static const char SOURCE[] =
    "[t;t;t;t;t;main.t;t AS z;t JOIN u ON k = a;u LEFT JOIN t ON k = b;t LEFT JOIN u ON v = c;"
    "u [,;CROSS JOIN] t;t JOIN w ON p = b;t LEFT JOIN w ON [p;q] = c;w JOIN t ON id = q;"
    "t JOIN u ON k = a [;LEFT] JOIN w ON p = [v;b];u LEFT JOIN (t JOIN w ON p = b) ON k = a;"
    "^t [RIGHT;FULL] JOIN u ON k = b;plain;plain JOIN w ON q = b;grouped;grouped JOIN u ON k = b;"
    "t JOIN (SELECT [k;DISTINCT k;max(k) AS k] FROM u [;GROUP BY v;LIMIT 4]) [;AS y] ON k = b;"
    "u LEFT JOIN (SELECT * FROM t) [;AS y] ON k = b;t LEFT JOIN (SELECT * FROM u) AS y ON k = b;"
    "t JOIN (VALUES (3), (1), (3)) ON column1 = b;"
    "(SELECT * FROM [t;plain;grouped;(SELECT * FROM t LIMIT 30);(SELECT [;DISTINCT] * FROM t ORDER "
    "BY [b;c] $d)] [;WHERE c > 2] [;ORDER BY "
    "[a;b;id] "
    "$d] [;LIMIT 20]) [;AS t;AS y] [;;JOIN u ON k = b];"
    "(SELECT * FROM t WHERE b < 3 UNION [;ALL;ALL] SELECT * FROM t WHERE a > 2 [;;UNION ALL SELECT "
    "* FROM grouped]) [;;JOIN u ON k = "
    "b];"
    "(SELECT t.* FROM t JOIN u ON k = a) JOIN w ON p = b]";

static const char CONDITION[] =
    "[;;;;WHERE a > 0;WHERE b IN (4, 1);WHERE id > 5;WHERE a = 1 OR c = 3;WHERE a = 2;"
    "WHERE c IN (SELECT v FROM u);WHERE id IN (9, 2, 14, 3);WHERE b = 1 AND c > 2;WHERE s = 'a';"
    "WHERE (b, a) IN (SELECT v % 5, k FROM u);WHERE (a, b) > (1, 1);WHERE s LIKE 'b%';"
    "WHERE [;NOT] EXISTS (SELECT 1 FROM u WHERE k = b);WHERE c > (SELECT min(v) FROM u);WHERE [a < "
    "(SELECT max(a) FROM t);id < (SELECT max(id) FROM t)]]";

static void create_tables(struct trial *trial) {
  sql_run(trial->db,
          sql_format("CREATE TABLE t(id INTEGER PRIMARY KEY, a, b INT, c, s COLLATE NOCASE) %s; "
                     "CREATE TABLE u(k, v); CREATE TABLE w(%s;"
                     "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) "
                     "INSERT INTO t SELECT i, i * 7 %% 5 %s, nullif(i * i %% 7, 2), i * 37 %% %d, "
                     "char(65 + i %% 3 + i %% 4 / 2 * %d) FROM n;"
                     "INSERT INTO u SELECT 4 - id %% %d, c FROM t LIMIT 6;"
                     "INSERT OR IGNORE INTO w SELECT id * 3 %% 5, 13 - id FROM t LIMIT 12;"
                     "CREATE VIEW plain AS SELECT * FROM t WHERE id != 7;"
                     "CREATE VIEW grouped AS SELECT min(id) AS id, a, b, c, s FROM t GROUP BY c",
                     trial_write(trial, "[;;;WITHOUT ROWID]"),
                     trial_write(trial, "[p INT, q INT);p INT, q INTEGER PRIMARY KEY);p INT, q "
                                        "INT, PRIMARY KEY (p $d, q $d)) [;WITHOUT ROWID]]"),
                     20 + trial_below(trial, 60),
                     trial_write(trial, "[;;;* iif(i % 3, 1, 1.0);* iif(i % 3, 1.0, -1.0)]"),
                     trial_below(trial, 2) ? 101 : 11, trial_below(trial, 2) * 32,
                     3 + trial_below(trial, 5)));
  for (int i = trial_below(trial, 4); i > 0; i--)
    sql_run(
        trial->db,
        sql_format(trial_write(trial, "CREATE INDEX i%d ON [t([a;b;c;s;s $C;a + b] $d [;, c $d;, "
                                      "b $d, c;, a, s]) [;;;WHERE a > 0];t([a;b;c] $d);u([k;v] "
                                      "$d [;, v]);w([p;q] $d)]"),
                   i));
  sql_run(trial->db, trial_write(trial, "[;ANALYZE]"));
  sql_run(trial->db, trial_write(trial, "[;;;;;;;;PRAGMA automatic_index = OFF;PRAGMA "
                                        "reverse_unordered_selects = ON]"));
  trial->schema = sql_text(trial->db, "SELECT group_concat(sql, ';') FROM sqlite_master");
}

static const char *write_statement(struct trial *trial) {
  const char *sql = trial_write(trial, FORMS[trial_below(trial, COUNT_OF(FORMS))]);
  for (const char *at; (at = strchr(sql, '@'));) {
    const char *source = trial_write(trial, SOURCE);
    sql = sql_format("%.*s%s %s%s", (int)(at - sql), sql, source, trial_write(trial, CONDITION),
                     at + 1);
  }
  return sql;
}

static void set_route(struct trial *trial, const char *route) {
  sql_rows(trial->db, sql_format("SELECT gpu_config('route', %Q)", route));
}

/* SQLite gives the first rows, and forcing the kernels makes them take over at the next. */
static bool agrees_after_a_takeover(struct trial *trial, const char *sql, const char *replacement,
                                    long *takeovers) {
  sqlite3_stmt *ours = sql_prepare(trial->db, replacement), *stock = sql_prepare(trial->db, sql);
  int rows = 1 + trial_below(trial, 1 << trial_below(trial, 7)), code = SQLITE_ROW;
  bool agrees = true;
  set_route(trial, "auto");
  while (agrees && code == SQLITE_ROW && rows--)
    agrees = (code = sqlite3_step(ours)) == sqlite3_step(stock);
  set_route(trial, "always");
  if (agrees && code == SQLITE_ROW) {
    assert_same_answers(answer_rest(ours), answer_rest(stock));
    *takeovers += strcmp(last_run(trial->db), "kernels") == 0;
    agrees = !strstr(last_run(trial->db), "did not follow on");
  }
  sqlite3_reset(ours);
  sqlite3_reset(stock);
  return agrees;
}

static bool compare(struct trial *trial, const char *sql, long *takeovers) {
  const char *replacement = routed(trial->db, sql);
  if (strcmp(replacement, sql) == 0)
    return false;
  if (!sql_answers_agree(trial->db, replacement, sql, false))
    trial_fail(trial, sql, "Not the answer of stock's plan");
  bool in_kernels = strcmp(last_run(trial->db), "kernels") == 0;
  if (!agrees_after_a_takeover(trial, sql, replacement, takeovers))
    trial_fail(trial, sql, "Not the answer of stock's plan, after a takeover");
  return in_kernels;
}

static void rows_come_in_the_order_of_sqlites_plan(void **state) {
  enum { STATEMENTS = 40 };
  long rounds = (long)trial_round_count(60), in_kernels = 0, takeovers = 0;
  for (long round = 0; round < rounds; round++) {
    struct trial trial = {sql_db(state), .first_seed = trial_first_seed() + (uint64_t)round};
    trial.seed = trial.first_seed;
    sql_run(trial.db, "SELECT gpu_config('route', 'always')");
    create_tables(&trial);
    for (int i = 0; i < STATEMENTS; i++)
      in_kernels += compare(&trial, write_statement(&trial), &takeovers);
    sql_close(trial.db);
  }
  print_message("%ld of %ld statements ran in the kernels, and %ld were taken over\n", in_kernels,
                rounds * STATEMENTS, takeovers);
  assert_true(takeovers > rounds * STATEMENTS / 10);
  assert_true(in_kernels > rounds * STATEMENTS / 2);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {SQL_ON_BOTH_BACKENDS(rows_come_in_the_order_of_sqlites_plan)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
