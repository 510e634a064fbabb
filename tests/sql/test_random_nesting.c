/* Random nested SELECTs over values that are equal but not the same, in columns of every affinity.
 * Their answers depend on what SQLite flattens, materializes and moves. gpusort(...) must give the
 * host's answer or refuse, and seldom refuse; a routed statement must give that answer. */
#include "tests/support/interfaces.h"
#include "tests/support/trial.h"

enum { PROPAGATE_CONSTANTS = 0x8000 }; /* one of SQLite's optimizations */

/* A SELECT whose results are a and b. */
struct rows {
  const char *select;
  bool ordered; /* SQL or gpusort promises the order of its rows */
};

struct writer {
  struct trial *trial;
  int depth;    /* of the outermost SELECT */
  int names;    /* of views and tables of WITH, so far */
  bool decided; /* no value depends on an order that is left open */
};

#define TABLE "[i;r;s;u;u;n;c;e]"
#define VALUE "[1;1;1.0;'1';'01';2;2.5;'2.5';'a';'A';0;NULL]"
#define CAST "CAST(a AS [NUMERIC;NUMERIC;REAL;INTEGER;TEXT])"
#define RESULT                                                                                     \
  "[a;a;a;a;a;a;a;a;" CAST ";" CAST ";+a;a + 0;a * -1.0;coalesce(a, 7);" VALUE                     \
  ";a COLLATE NOCASE;"                                                                             \
  "a || '';CASE WHEN b THEN a END;a = " VALUE ";(SELECT a FROM " TABLE " AS z WHERE z.b = 1);"     \
  "EXISTS (SELECT 1 FROM u AS z WHERE z.a IS x.a)]"
#define TEST                                                                                       \
  "[a = " VALUE ";a = " VALUE ";a [<;>=;!=] " VALUE ";a IN (" VALUE ", " VALUE ");"                \
  "typeof(a) = ['real';'integer';'text'];a / 2 [=;!=] 0;a = 'A' COLLATE BINARY;a GLOB 'a';b > 1;"  \
  "a = b;NOT a BETWEEN 1 AND '2';(a, 0) [;NOT] IN (SELECT [a;+a], 0 FROM " TABLE                   \
  " WHERE a NOTNULL);"                                                                             \
  "(a, b) [=;IS;<;!=] (SELECT [a;'a' COLLATE NOCASE;'A'], b FROM [n;c;s] LIMIT 1 OFFSET [0;2;4]);" \
  "(SELECT a, b FROM c LIMIT 1 OFFSET [0;2;4]) = ([a;+a;a || ''], b)]"
#define WHERE "[;;;WHERE " TEST ";WHERE " TEST ";WHERE " TEST " [AND;OR] " TEST ";WHERE b > 9]"

static const char *choose(struct writer *writer, const char *form) {
  return trial_write(writer->trial, form);
}

static struct rows write_rows(struct writer *writer, int depth);

/* What stands in FROM for some rows. *with gains a table if it needs one. */
static const char *write_source(struct writer *writer, int depth, const char **with,
                                bool *ordered) {
  *ordered = true;
  if (depth == 0)
    return choose(writer, TABLE);
  struct rows rows = write_rows(writer, depth - 1);
  const char *name = sql_format("w%d", ++writer->names);
  *ordered = rows.ordered;
  switch (trial_below(writer->trial, 5)) {
  case 0:
    *with = sql_format("%s%s %s AS %s (%s)", *with, **with ? "," : "WITH", name,
                       choose(writer, "[;;MATERIALIZED;NOT MATERIALIZED]"), rows.select);
    return name;
  case 1:
    sql_run(writer->trial->db, sql_format("CREATE TEMP VIEW %s AS %s", name, rows.select));
    writer->trial->schema =
        sql_format("%s\nCREATE TEMP VIEW %s AS %s;", writer->trial->schema, name, rows.select);
    return name;
  default:
    return sql_format("(%s)", rows.select);
  }
}

/* The columns of a join's other side have other names. SQLite can lose a WHERE when it flattens a
 * compound that has a RIGHT JOIN, so only the outermost SELECT has one. */
static const char *write_from(struct writer *writer, int depth, const char **with, bool *ordered) {
  const char *source = write_source(writer, depth, with, ordered);
  if (trial_below(writer->trial, 3))
    return sql_format("%s AS x", source);
  *ordered = false;
  const char *other =
      *source == 'w' && trial_below(writer->trial, 2) ? source : choose(writer, TABLE);
  other = sql_format("(SELECT a AS c, b AS d FROM %s)", other);
  const char *join = choose(writer, "[JOIN;JOIN;CROSS JOIN;LEFT JOIN;LEFT JOIN;^RIGHT JOIN]");
  if (*join == 'R' && depth < writer->depth)
    join = "JOIN";
  const char *on = choose(writer, "[b = d;b = d;a = c;b = d AND a = " VALUE "]");
  return trial_below(writer->trial, 2) ? sql_format("%s AS x %s %s ON %s", source, join, other, on)
                                       : sql_format("%s %s %s AS x ON %s", other, join, source, on);
}

#define EXTREME "[min;max]([;;;DISTINCT] [b;b;a;+b]) [;;FILTER (WHERE b [<;>] 2)]"

/* With no WITH, ORDER BY or LIMIT. */
static struct rows write_core(struct writer *writer, int depth, const char **with) {
  static const struct {
    const char *form;
    bool needs_order;
  } forms[] = {{"SELECT " RESULT " AS a, b FROM %s " WHERE, false},
               {"SELECT " RESULT " AS a, b FROM %s " WHERE, false},
               {"SELECT a, b FROM %s " WHERE, false},
               {"SELECT a, b FROM %s", false},
               {"SELECT DISTINCT " RESULT " AS a, [b;1] AS b FROM %s " WHERE, true},
               {"SELECT a, [count(*);" EXTREME ";" EXTREME " || " EXTREME "] AS b FROM %s " WHERE
                " GROUP BY [a;a;b] [;;HAVING [a = " VALUE ";typeof(a) = 'real';a / 2]]",
                true},
               {"SELECT " RESULT " AS a, [count(*);sum(b);" EXTREME " || " EXTREME
                "] AS b FROM %s " WHERE,
                true},
               {"SELECT " RESULT " AS a, [count(*);sum(b)] AS b FROM %s WHERE b < 0", false},
               {"SELECT CAST(sum(b) * 1.0 AS NUMERIC) AS a, b FROM %s GROUP BY b", false},
               {"SELECT a, count(*) OVER (PARTITION BY [a;b]) AS b FROM %s " WHERE, false}};
  bool ordered;
  const char *from = write_from(writer, depth, with, &ordered);
  int kind = trial_below(writer->trial, COUNT_OF(forms));
  writer->decided &= ordered || !forms[kind].needs_order;
  return (struct rows){sql_format(choose(writer, forms[kind].form), from), ordered && kind < 5};
}

static struct rows write_rows(struct writer *writer, int depth) {
  const char *with = "";
  if (trial_below(writer->trial, 25) == 0)
    return (struct rows){choose(writer, "SELECT column1 AS a, column2 AS b FROM (VALUES "
                                        "([1;'a' COLLATE NOCASE;CAST(1 AS [REAL;TEXT;INT])], 1), "
                                        "([" VALUE ";CAST(2 AS REAL)], 2)[;, (" VALUE ", 3)])"),
                         true};
  struct rows rows = write_core(writer, depth, &with);
  bool all_ordered = rows.ordered;
  for (int arms = trial_below(writer->trial, 3) ? 0 : 1 + trial_below(writer->trial, 4) / 3; arms;
       arms--) {
    struct rows arm = write_core(writer, trial_below(writer->trial, depth + 1), &with);
    const char *operation =
        choose(writer, "[UNION ALL;UNION ALL;UNION ALL;UNION;INTERSECT;EXCEPT]");
    all_ordered &= arm.ordered;
    writer->decided &= all_ordered || strchr(operation, ' ');
    rows = (struct rows){sql_format("%s %s %s", rows.select, operation, arm.select), all_ordered};
  }
  const char *ending =
      choose(writer, "[;;;;;;ORDER BY [1;2;2 DESC];LIMIT 999;ORDER BY 2 LIMIT 999]");
  return (struct rows){sql_format("%s %s %s", with, rows.select, ending),
                       rows.ordered && *ending != 'O'};
}

/* u has no type, and c compares as NOCASE. e is empty. */
static void create_tables(struct trial *trial) {
  static const char *const tables[][2] = {{"i", "INT"},     {"r", "REAL"},
                                          {"s", "TEXT"},    {"u", ""},
                                          {"n", "NUMERIC"}, {"c", "TEXT COLLATE NOCASE"}};
  trial->schema = "CREATE TABLE e(a INT, b INT);";
  for (size_t i = 0; i < COUNT_OF(tables); i++) {
    const char *rows = "";
    for (int row = 0; row < 5; row++)
      rows = sql_format(
          "%s%s(%s, %d)", rows, row ? ", " : "",
          trial_write(trial, *tables[i][0] == 'c' ? "['a';'A';1]" : "[" VALUE ";1.0;2.0]"),
          1 + trial_below(trial, 3));
    trial->schema = sql_format("%s\nCREATE TABLE %s(a %s, b INT); INSERT INTO %s VALUES %s;",
                               trial->schema, tables[i][0], tables[i][1], tables[i][0], rows);
  }
  sql_run(trial->db, trial->schema);
  /* SQLite puts the 1 of "a = 1" in the place of a 1.0 in other terms. */
  sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, trial->db, PROPAGATE_CONSTANTS);
  /* Before 3.41, an automatic index can lose rows. */
  if (sqlite3_libversion_number() < 3041000)
    sql_run(trial->db, "PRAGMA automatic_index = OFF");
}

struct tally {
  int in_tables, refused, routed, in_kernels;
};

static void compare(struct trial *trial, struct tally *tally) {
  struct writer writer = {trial, 1 + trial_below(trial, 5) / 3, .decided = true};
  const char *schema = trial->schema, *select = write_rows(&writer, writer.depth).select;
  enum outcome table =
      writer.decided ? outcome_in_table(trial->db, select, "SQLite") : OUTCOME_KERNELS;
  enum outcome route = outcome_routed(trial->db, select);
  if (table == OUTCOME_WRONG || route == OUTCOME_WRONG)
    trial_fail(trial, select,
               table == OUTCOME_WRONG ? "Wrong in gpusort(...)" : "Wrong when routed");
  tally->in_tables += writer.decided;
  tally->refused += table == OUTCOME_DECLINED;
  tally->routed++;
  tally->in_kernels += route == OUTCOME_KERNELS;
  trial->schema = schema;
  sql_run(trial->db, "DROP TABLE IF EXISTS temp.compared");
  for (int i = 1; i <= writer.names; i++)
    sql_run(trial->db, sql_format("DROP VIEW IF EXISTS w%d", i));
}

static void nested_selects_give_the_hosts_values(void **state) {
  enum { STATEMENTS = 30 };
  struct tally tally = {0};
  uint64_t first_seed = trial_first_seed(), rounds = trial_round_count(100);
  for (uint64_t seed = first_seed; seed - first_seed < rounds; seed++) {
    struct trial trial = {sql_db(state), seed, .seed = seed};
    create_tables(&trial);
    for (int i = 0; i < STATEMENTS; i++)
      compare(&trial, &tally);
    sql_close(trial.db);
  }
  print_message("gpusort(...) refused %d of %d; the kernels ran %d of %d routed statements\n",
                tally.refused, tally.in_tables, tally.in_kernels, tally.routed);
  assert_in_range(tally.refused, 0, 5 + tally.in_tables / 20);
  assert_true(tally.in_kernels > tally.routed / 3);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {SQL_ON_BOTH_BACKENDS(nested_selects_give_the_hosts_values)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
