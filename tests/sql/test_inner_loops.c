/* gpusort tables in SQLite's own joins and correlated subqueries: stock's answers, for no more work
 * than on plain tables. Work is counted in rows and in steps of SQLite's machine, never in time. */
#include "tests/support/sql.h"

enum { ROWS = 5000, PROBES = 100 };

static void fill(sqlite3 *db, const char *table, const char *columns, const char *values,
                 int rows) {
  sql_run(db, sql_format("CREATE TABLE %s(id INTEGER PRIMARY KEY, %s);"
                         "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d)"
                         "INSERT INTO %s SELECT i, %s FROM n",
                         table, columns, rows, table, values));
}

/* In t, u is shuffled, a ascends, and k has ten values. */
static sqlite3 *probed_table(void **state) {
  sqlite3 *db = sql_db(state);
  fill(db, "t", "u INT, a INT, k INT, e TEXT, n TEXT COLLATE NOCASE, r TEXT COLLATE RTRIM, v",
       "i * 7919 % 5003, i, i % 10, iif(i % 2, 'e', 'E') || (i / 2), 'E' || i, 'e' || i || ' ',"
       "CASE i % 4 WHEN 0 THEN i / 4 WHEN 1 THEN '0' || (i / 4) WHEN 2 THEN 'e' || (i / 4) END",
       ROWS);
  fill(db, "m", "u INT, a TEXT, b TEXT, n TEXT COLLATE NOCASE",
       "i * 49, 'e' || (i * 3), 'e' || (i * 5), 'e' || i", PROBES);
  sql_mirror(db, "t");
  return db;
}

/* Checks the answer, and returns the rows that gpusort tables gave SQLite for it. */
static int64_t rows_out(sqlite3 *db, const char *pattern) {
  int64_t before = sql_integer(db, "SELECT ifnull(max(id), 0) FROM gpu_stats");
  assert_like_stock(db, pattern);
  assert_true(sql_integer(db, "SELECT ifnull(max(id), 0) FROM gpu_stats") > before);
  return sql_integer(
      db, sql_format("SELECT sum(rows_out) FROM gpu_stats WHERE id > %lld", (long long)before));
}

static void assert_rows_out(sqlite3 *db, const char *pattern, int most) {
  int64_t rows = rows_out(db, pattern);
  if (rows > most)
    fail_msg("%lld rows, not at most %d, for %s", (long long)rows, most, pattern);
}

static int steps(sqlite3 *db, const char *sql) {
  sqlite3_stmt *statement = sql_prepare(db, sql);
  sql_rest(statement);
  return sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 0);
}

/* Cold, and then warm. */
static void assert_no_cliff(sqlite3 *db, const char *pattern) {
  int stock = steps(db, sql_for_stock(pattern));
  sql_run(db, "SELECT gpu_evict()");
  for (int run = 0; run < 2; run++) {
    int ours = steps(db, sql_for_gpusort(pattern));
    if (ours > 3 * stock)
      fail_msg("%d steps against %d for %s", ours, stock, pattern);
  }
  assert_like_stock(db, pattern);
}

static sqlite3 *shop(void **state, int customers, int orders, int items, bool analyzed) {
  sqlite3 *db = sql_db(state);
  fill(db, "c", "z INT", "i % 7", customers);
  fill(db, "o", "cust INT, flag INT", sql_format("i * 7 %% %d + 1, i %% 2", customers), orders);
  fill(db, "i", "ord INT, qty INT", sql_format("i * 13 %% %d + 1, i %% 9", orders), items);
  if (analyzed)
    sql_run(db, "ANALYZE");
  sql_mirror(db, "c");
  sql_mirror(db, "o");
  sql_mirror(db, "i");
  return db;
}

static void a_subquerys_join_starts_from_the_correlated_table(void **state) {
  static const char *const joins[] = {
      "sum(qty) FROM @o o JOIN @i i ON i.ord = o.id WHERE o.cust = c.id",
      "sum(qty) FROM @i i JOIN @o o ON i.ord = o.id WHERE o.cust = c.id AND flag = 1",
      "sum(qty) FROM @o o JOIN @i i ON i.id = o.id WHERE o.cust = c.id",
      "count(*) FROM @o a JOIN @o b ON b.cust = a.id WHERE a.cust = c.id",
      "count(*) FROM @o b JOIN @o a ON b.cust = a.id WHERE a.cust = c.id"};
  for (int analyzed = 0; analyzed < 2; analyzed++) {
    sqlite3 *db = shop(state, PROBES, 1000, 3000, analyzed);
    for (size_t i = 0; i < 2 * COUNT_OF(joins); i++)
      assert_rows_out(db, sql_format("SELECT (SELECT %s) FROM c", joins[i / 2]), 4000);
  }
}

static void no_join_order_is_far_worse_than_stocks(void **state) {
  static const char *const joins[] = {
      "@o o JOIN i ON i.ord = o.cust + 1 WHERE flag = 1",
      "@o o JOIN i ON i.ord = o.cust + 1 WHERE flag = (SELECT 1)",
      "@o o JOIN i ON i.ord = o.cust + 1 WHERE flag IN (1, 2)",
      "@o o JOIN @i i ON i.ord = o.cust + 1 WHERE flag = (SELECT 1)",
      "@c c JOIN @o o ON o.cust = c.id JOIN @i i ON i.ord = o.id WHERE z = 3",
      "@c c JOIN o ON o.cust = c.id JOIN @i i ON i.ord = o.id WHERE z = 3",
      "@c c JOIN i ON i.id = c.z",
      "@c c JOIN i ON i.id = c.z WHERE qty = 3",
      "c JOIN @i i ON i.id = c.z",
      "@c c JOIN @i i ON i.id BETWEEN c.z AND c.z + 3",
      "c LEFT JOIN @i i ON i.id = c.z OR i.id BETWEEN c.id AND c.id + 3",
      "@o o JOIN i ON i.id BETWEEN o.id AND o.cust"};
  static const int sizes[][3] = {{100, 400, 3000}, {1500, 1000, 200}};
  for (size_t size = 0; size < 2 * COUNT_OF(sizes); size++) {
    sqlite3 *db = shop(state, sizes[size / 2][0], sizes[size / 2][1], sizes[size / 2][2], size % 2);
    for (size_t i = 0; i < COUNT_OF(joins); i++)
      assert_no_cliff(db, sql_format("SELECT count(*) FROM %s", joins[i]));
  }
}

static void an_or_is_not_split_into_scans_that_lose_the_order(void **state) {
  sqlite3 *db = probed_table(state);
  static const char *const queries[] = {
      "SELECT id FROM @t WHERE u = (SELECT 7) OR a = (SELECT 2) OR a = (SELECT 1)",
      "SELECT id FROM @t WHERE k = (SELECT 1) AND (u = (SELECT 2916) OR a = (SELECT 11))",
      "SELECT g.id FROM m LEFT JOIN @t g ON g.u = m.u OR g.a = m.id WHERE m.id < 9",
      "SELECT b.id FROM @t a LEFT JOIN @t b ON b.u = a.a OR b.a = a.u WHERE a.id < 9"};
  for (size_t i = 0; i < COUNT_OF(queries); i++) {
    const char *plan =
        sql_rows(db, sql_format("EXPLAIN QUERY PLAN %s", sql_for_gpusort(queries[i])));
    assert_null(strstr(plan, "MULTI-INDEX"));
    assert_like_stock(db, queries[i]);
  }
}

static void a_loop_that_stops_early_sorts_nothing(void **state) {
  static const char *const subqueries[] = {
      "EXISTS (SELECT 1 FROM @t g WHERE g.u > m.id)",
      "EXISTS (SELECT 1 FROM @t g WHERE g.u != m.u)",
      "EXISTS (SELECT 1 FROM @t g WHERE g.k IN (m.id % 10, 3))",
      "(SELECT min(id) FROM @t g WHERE g.u > m.id)"};
  sqlite3 *db = probed_table(state);
  for (size_t i = 0; i < COUNT_OF(subqueries); i++) {
    assert_rows_out(db, sql_format("SELECT %s FROM m", subqueries[i]), 4 * PROBES);
    assert_null(strstr(sql_text(db, "SELECT plan FROM gpu_stats ORDER BY id DESC"), "sort"));
  }
}

static void a_loop_that_stops_early_starts_at_its_first_match(void **state) {
  static const char *const subqueries[] = {
      "id FROM @t g WHERE g.a > m.u LIMIT 1",
      "id FROM @t g WHERE g.a > m.u LIMIT 1 OFFSET 2",
      "min(id) FROM @t g WHERE g.a BETWEEN m.u AND m.u + 700",
      "id FROM @t g WHERE g.k = m.id % 10 AND g.a >= m.u LIMIT 1",
      "id FROM @t g WHERE g.u BETWEEN m.u AND m.u + 99 LIMIT 1",
      "max(id) FROM @t g WHERE g.a < m.u",
      "id FROM @t g WHERE g.a > m.u ORDER BY k, a LIMIT 1"};
  sqlite3 *db = probed_table(state);
  for (size_t i = 0; i < COUNT_OF(subqueries); i++)
    assert_rows_out(db, sql_format("SELECT (SELECT %s) FROM m", subqueries[i]), ROWS / 4);
}

static void a_loop_that_reads_on_gets_only_its_matches(void **state) {
  sqlite3 *db = probed_table(state);
  assert_rows_out(db, "SELECT g.id FROM m CROSS JOIN @t g ON g.u BETWEEN m.u AND m.u + 99",
                  100 * PROBES);
  /* The first run stops at once, and the others never. */
  assert_rows_out(db,
                  "SELECT (SELECT g.id FROM @t g WHERE g.u BETWEEN m.u AND m.u + 99 AND "
                  "(m.id = 1 OR g.k + 0 = 10)) FROM m",
                  100 * PROBES + 2 * ROWS);
}

static void matches_are_found_under_any_order(void **state) {
  static const char *const tests[] = {"g.id BETWEEN m.u AND m.u + 9", "g.u BETWEEN m.u AND m.u + 9",
                                      "g.id IN (m.u, m.id, 7)", "g.e IN (m.a, m.b)"};
  static const char *const orders[] = {"k",      "k DESC, u", "id DESC",
                                       "n DESC", "v, r DESC", "v DESC"};
  sqlite3 *db = probed_table(state);
  for (size_t i = 0; i < COUNT_OF(tests) * COUNT_OF(orders); i++)
    assert_rows_out(
        db,
        sql_format(
            "SELECT (SELECT id FROM @t g WHERE %s ORDER BY %s{, id} LIMIT 1 OFFSET 1) FROM m",
            tests[i % COUNT_OF(tests)], orders[i / COUNT_OF(tests)]),
        2 * ROWS);
}

static void a_long_list_is_read_when_it_pays(void **state) {
  sqlite3 *db = probed_table(state);
  assert_rows_out(db,
                  "SELECT g.id FROM m CROSS JOIN @t g ON g.id IN (SELECT u FROM m) AND g.u > m.u",
                  PROBES * PROBES);
  assert_rows_out(db,
                  "SELECT g.id FROM m CROSS JOIN @t g ON g.a IN (SELECT u FROM m) AND g.u != m.u",
                  PROBES * PROBES);
}

static void a_list_of_text_or_of_mixed_values_is_searched(void **state) {
  static const char *const subjects[] = {"g.e", "g.n", "g.r", "g.v", "g.u"};
  static const char *const lists[] = {"m.a, m.b",
                                      "m.n, upper(m.a), m.b || '  '",
                                      "m.id, m.a, NULL, '0' || m.u, x'00', m.u / 7.0",
                                      "SELECT m.a UNION ALL SELECT m.id",
                                      "SELECT u FROM m AS o WHERE o.id = m.id",
                                      "SELECT n FROM m AS o WHERE o.id = m.id"};
  sqlite3 *db = probed_table(state);
  for (size_t i = 0; i < COUNT_OF(subjects) * COUNT_OF(lists); i++)
    assert_rows_out(
        db,
        sql_format("SELECT m.id, g.id FROM m CROSS JOIN @t g ON %s IN (%s) WHERE m.id < 20",
                   subjects[i % COUNT_OF(subjects)], lists[i / COUNT_OF(subjects)]),
        2 * ROWS);
  assert_rows_out(db, "SELECT g.id FROM m CROSS JOIN @t g ON g.e IN (SELECT m.a COLLATE NOCASE)",
                  ROWS + 2 * PROBES);
}

static int compare_lengths(void *unused, int a_length, const void *a, int b_length, const void *b) {
  (void)unused;
  (void)a;
  (void)b;
  return a_length - b_length;
}

static void a_lists_hidden_collation_loses_no_row(void **state) {
  static const char *const conditions[] = {"g.e IN (SELECT m.a COLLATE \"nocase\")",
                                           "g.n IN (SELECT m.a || ' ' COLLATE RTRIM)",
                                           "g.r IN (SELECT upper(m.a) || ' ' COLLATE NOCASE)",
                                           "g.e IN (SELECT m.a COLLATE by_length)",
                                           "g.e COLLATE NOCASE IN (m.a, m.b)",
                                           "(m.n = g.e OR m.b = g.e)"};
  sqlite3 *db = probed_table(state);
  sqlite3_create_collation(db, "by_length", SQLITE_UTF8, NULL, compare_lengths);
  sql_run(db,
          "DELETE FROM m WHERE id > 5; CREATE TEMP TABLE log(found); CREATE TEMP TABLE bell(x)");
  for (size_t i = 0; i < COUNT_OF(conditions); i++) {
    const char *pattern = sql_format("SELECT count(*) FROM m CROSS JOIN @t g ON %s", conditions[i]);
    assert_like_stock(db, pattern);
    sql_run(db,
            sql_format(
                "CREATE TEMP VIEW inside AS %s; CREATE TEMP VIEW outside AS SELECT * FROM inside;"
                "CREATE TEMP TRIGGER ring AFTER INSERT ON bell BEGIN INSERT INTO log %s; END;"
                "INSERT INTO bell VALUES (1)",
                sql_for_gpusort(pattern), sql_for_gpusort(pattern)));
    const char *expected = sql_rows(db, sql_for_stock(pattern));
    assert_rows(db, "SELECT * FROM [Outside]", expected);
    assert_rows(db, "SELECT * FROM log", expected);
    /* A view that is not used does not matter. */
    assert_rows_out(db, "SELECT g.id FROM m CROSS JOIN @t g ON g.e IN (m.a, m.b)", ROWS + PROBES);
    sql_run(db, "DROP VIEW outside; DROP VIEW inside; DROP TRIGGER ring; DELETE FROM log");
  }
}

static void a_real_is_searched_for_in_text_as_it_would_be_rounded(void **state) {
  sqlite3 *db = sql_db(state);
  fill(db, "t", "s TEXT", "iif(i = 9, 9e999, i / 7.0)", ROWS);
  fill(db, "m", "r REAL, v", "iif(i = 8, 9e999, i / 7.0), i / 7.0", PROBES);
  sql_mirror(db, "t");
  static const char *const conditions[] = {"= m.r", "= m.r + 0", "IS +m.v", "= m.v",
                                           "IN (m.r, m.v + 1)"};
  for (size_t i = 0; i < COUNT_OF(conditions); i++)
    assert_rows_out(db, sql_format("SELECT g.id FROM m LEFT JOIN @t g ON g.s %s", conditions[i]),
                    ROWS + 3 * PROBES);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(a_subquerys_join_starts_from_the_correlated_table),
      SQL_ON_CPU(no_join_order_is_far_worse_than_stocks),
      SQL_ON_CPU(an_or_is_not_split_into_scans_that_lose_the_order),
      SQL_ON_CPU(a_loop_that_stops_early_sorts_nothing),
      SQL_ON_BOTH_BACKENDS(a_loop_that_stops_early_starts_at_its_first_match),
      SQL_ON_BOTH_BACKENDS(a_loop_that_reads_on_gets_only_its_matches),
      SQL_ON_BOTH_BACKENDS(matches_are_found_under_any_order),
      SQL_ON_BOTH_BACKENDS(a_long_list_is_read_when_it_pays),
      SQL_ON_BOTH_BACKENDS(a_list_of_text_or_of_mixed_values_is_searched),
      SQL_ON_BOTH_BACKENDS(a_lists_hidden_collation_loses_no_row),
      SQL_ON_BOTH_BACKENDS(a_real_is_searched_for_in_text_as_it_would_be_rounded)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
