/* Joins, subqueries, WITH and compounds in gpusort(SELECT ...), case by case. */
#include <pthread.h>
#include <unistd.h>

#include "tests/support/sql.h"

static sqlite3 *open_shop(void **state) {
  sqlite3 *db = sql_open(state, sql_file("shop.db"));
  sql_run(db, "CREATE TABLE cust(id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, city);"
              "INSERT INTO cust VALUES (1, 'Ada', 'Oslo'), (2, 'bo', NULL), (3, 'BO', 'Rome'),"
              " (4, NULL, 'Oslo'), (9, 'Cy', 7);"
              "CREATE TABLE ord(id INTEGER PRIMARY KEY, cust TEXT, name TEXT, qty, at INTEGER);"
              "INSERT INTO ord VALUES (1, '1', 'ada', 5, 10), (2, '01', 'Ada', 2.5, 20),"
              " (3, '3', 'bo', 'NA', 20), (4, NULL, NULL, 7, 35), (5, '8', 'Di', NULL, NULL),"
              " (6, '3', 'BO', 5, 50);"
              "CREATE TABLE span(start, end); INSERT INTO span VALUES (0, 20), (15, 40), (60, 70),"
              " (NULL, 99);"
              "CREATE TABLE rate(r REAL); INSERT INTO rate VALUES (1), ('NA');"
              "CREATE TABLE nobody(id INTEGER, name TEXT)");
  return db;
}

static void assert_like_sql(sqlite3 *db, const char *select) {
  sql_run(db, sql_format("DROP TABLE IF EXISTS g; CREATE VIRTUAL TABLE temp.g USING gpusort(%s)",
                         select));
  for (int run = 0; run < 2; run++)
    if (!sql_answers_agree(db, "SELECT * FROM g", select, !strstr(select, "ORDER BY 1")))
      fail_msg("in: %s", select);
}

static void assert_each_like_sql(void **state, const char *const *selects, size_t count) {
  sqlite3 *db = open_shop(state);
  for (size_t i = 0; i < count; i++)
    if (stock_has_syntax_of_3_39() || !(strstr(selects[i], "RIGHT") || strstr(selects[i], "FULL")))
      assert_like_sql(db, selects[i]);
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long SELECTs are split
static void joins_give_stocks_rows(void **state) {
  static const char *const selects[] = {
      "SELECT * FROM cust, ord",
      "SELECT * FROM cust CROSS JOIN nobody",
      "SELECT * FROM cust c JOIN ord o ON o.cust = c.id",
      "SELECT * FROM cust c JOIN ord o ON c.name = o.name",
      "SELECT * FROM cust c JOIN ord o ON o.name = c.name",
      "SELECT * FROM cust c JOIN ord o ON o.name IS c.name AND o.id >= c.id",
      "SELECT * FROM cust LEFT JOIN ord USING (name)",
      "SELECT * FROM cust JOIN ord USING (id, ID)",
      "SELECT * FROM cust LEFT JOIN ord USING (name, id, name)",
      "SELECT * FROM cust FULL JOIN ord USING (id, id) FULL JOIN nobody USING (id, id)",
      "SELECT * FROM cust NATURAL LEFT JOIN ord",
      "SELECT * FROM ((ord JOIN cust USING (name)) NATURAL JOIN span), rate",
      "SELECT * FROM cust NATURAL JOIN span",
      "SELECT * FROM cust RIGHT JOIN ord USING (id)",
      "SELECT id, cust.id, ord.* FROM cust FULL JOIN ord USING (id) FULL JOIN nobody USING (id)",
      "SELECT * FROM cust c FULL JOIN ord o ON o.cust = c.id AND o.qty > 3 WHERE c.id IS NOT 2",
      "SELECT * FROM cust c LEFT JOIN (SELECT id, 1 AS one, coalesce(qty, 0) FROM ord) USING (id)",
      "SELECT * FROM cust c LEFT JOIN (ord o JOIN span s ON o.at < s.end) ON o.cust = c.id",
      "SELECT * FROM ord o JOIN span s ON o.at >= s.start AND o.at < s.end",
      "SELECT * FROM span s LEFT JOIN ord o ON o.at BETWEEN s.start AND s.end",
      "SELECT a.id, b.id FROM ord a JOIN ord b ON b.id = a.id + 1 AND lower(a.name) <> b.name",
      "SELECT c.id AS k, o.id FROM cust c JOIN ord o ON k = o.cust",
      "SELECT c.city, count(o.id), sum(o.qty) FROM cust c LEFT JOIN ord o ON o.cust = c.id GROUP "
      "BY 1",
      "SELECT o.id, rank() OVER (PARTITION BY c.city ORDER BY o.at) FROM cust c, ord o "
      "WHERE c.id = o.cust ORDER BY 1 DESC LIMIT 3"};
  assert_each_like_sql(state, selects, COUNT_OF(selects));
}

static void subqueries_give_stocks_rows(void **state) {
  static const char *const selects[] = {
      "SELECT id, (SELECT max(at) FROM ord), (SELECT id FROM nobody) FROM cust",
      "SELECT id, (SELECT count(*) FROM ord WHERE cust = c.id) FROM cust c",
      "SELECT id, (SELECT qty FROM ord WHERE cust = c.id ORDER BY at DESC) FROM cust c",
      "SELECT id, (SELECT o.id FROM ord o WHERE o.at < p.at ORDER BY o.at DESC, o.id LIMIT 1) FROM "
      "ord p",
      "SELECT id, (SELECT c.name || typeof(c.city)) FROM cust c",
      "SELECT id FROM cust c WHERE NOT EXISTS (SELECT 1 FROM ord WHERE cust = c.id)",
      "SELECT id, name IN (SELECT name FROM ord), name NOT IN (SELECT name FROM nobody) FROM cust",
      "SELECT id FROM cust WHERE id NOT IN (SELECT cust FROM ord)",
      "SELECT (SELECT count(*) FROM span, (ord c) WHERE c.id > 2) FROM cust c",
      "SELECT (SELECT count(*) FROM span, (ord o) WHERE ord.id > 2) FROM ord",
      "SELECT (SELECT count(*) FROM (span JOIN rate ON id > 2) JOIN ord) FROM cust",
      "SELECT (SELECT count(*) FROM (ord c), span WHERE c.id > 2) FROM cust c",
      "SELECT (SELECT count(*) FROM (ord JOIN span) j WHERE j.id > cust.rowid) FROM cust",
      "SELECT (SELECT count(*) FROM (SELECT rowid AS rowid FROM span) WHERE rowid > 2) FROM cust",
      "SELECT id FROM cust WHERE id NOT IN (SELECT cust FROM ord WHERE cust NOTNULL)",
      "SELECT id, (id, name) IN nobody, (id, name) IN (VALUES (1, 'ada'), (2, NULL)) FROM cust",
      "SELECT id, (at, id) > (20, 2), (at, qty) = (SELECT 50, 5), (at, id) BETWEEN (10, 5) AND "
      "(35, 4) FROM ord",
      "SELECT cust, sum(at) FROM ord o GROUP BY 1 HAVING sum(at) > (SELECT 9 * id FROM cust WHERE "
      "id = o.cust)",
      "SELECT id FROM cust c WHERE EXISTS (SELECT 1 FROM ord o WHERE o.cust = c.id AND "
      "EXISTS (SELECT 1 FROM span WHERE start < o.at AND end > c.id * 10))",
      "SELECT id, (SELECT count(*) FROM (SELECT at FROM ord WHERE id > c.id UNION SELECT c.id)) "
      "FROM cust c",
      "SELECT id, (SELECT max(r) FROM (SELECT rank() OVER (ORDER BY at) AS r FROM ord WHERE id > "
      "c.id)) FROM cust c",
      "SELECT id, CASE WHEN id > 99 THEN (SELECT abs(-9223372036854775807 - min(id)) FROM ord) END "
      "FROM cust",
      "SELECT id, (SELECT id FROM (SELECT * FROM ord ORDER BY id DESC LIMIT 5) WHERE at >= c.id * "
      "5) FROM cust c",
      "SELECT id, (SELECT id FROM ord WHERE qty > c.id LIMIT 1 + 1 OFFSET '1') FROM cust c",
      "SELECT id FROM ord LIMIT (SELECT count(*) FROM nobody) OFFSET 'x'",
      "SELECT id FROM ord ORDER BY 1 LIMIT (SELECT count(*) FROM span)"};
  assert_each_like_sql(state, selects, COUNT_OF(selects));
}

static void compounds_and_common_tables_give_stocks_rows(void **state) {
  static const char *const selects[] = {
      "SELECT 1, 'a' || 2, NULL",
      "SELECT count(*) WHERE 0",
      "VALUES (1, 'a'), (2.5, NULL), (x'00', 1 + 1)",
      "SELECT city FROM cust UNION ALL SELECT qty FROM ord",
      "SELECT city FROM cust UNION SELECT qty FROM ord ORDER BY 1 DESC LIMIT 4 OFFSET 1",
      "SELECT id FROM cust INTERSECT SELECT id FROM ord EXCEPT SELECT 2 UNION ALL SELECT 1",
      "SELECT count(*) FROM (SELECT name FROM cust UNION SELECT name FROM ord)",
      "SELECT count(*) FROM (SELECT name FROM ord UNION SELECT name FROM cust)",
      "SELECT count(DISTINCT z) FROM (SELECT name || '' AS z FROM ord UNION ALL SELECT name FROM "
      "cust)",
      "SELECT 'a' INTERSECT SELECT 'A' UNION ALL SELECT name FROM cust WHERE 0",
      "SELECT 1 AS a, 2.0 UNION SELECT 1.0 AS b, 2",
      "SELECT r / 2, r FROM (SELECT r FROM rate UNION ALL SELECT 7)",
      "SELECT r FROM rate UNION ALL SELECT 7",
      "SELECT r / 2 FROM (SELECT CAST(1 AS REAL) AS r UNION ALL SELECT 7)",
      "SELECT 'a' EXCEPT SELECT 'A' UNION SELECT name FROM cust WHERE 0",
      "SELECT id FROM cust EXCEPT SELECT cust FROM ord",
      "WITH sums(who, total) AS (SELECT cust, sum(at) FROM ord GROUP BY 1) "
      "SELECT * FROM sums WHERE total = (SELECT max(total) FROM sums)",
      "WITH a AS NOT MATERIALIZED (SELECT id FROM cust), ord AS (SELECT id + 1 AS id FROM a) "
      "SELECT * FROM ord JOIN a USING (id) JOIN main.ord AS stored USING (id)",
      "WITH RECURSIVE a AS (SELECT 1 AS n) SELECT * FROM a"};
  assert_each_like_sql(state, selects, COUNT_OF(selects));
}

/* SQLite gets this one wrong. */
static void a_union_ordered_by_a_collation_groups_only_its_arm(void **state) {
  sqlite3 *db = open_shop(state);
  const char *arms = "SELECT 9 AS at, 9 UNION SELECT at, count(*) FROM ord GROUP BY at";
  sql_run(db, sql_format("CREATE VIRTUAL TABLE temp.g USING gpusort(%s ORDER BY 1 COLLATE NOCASE)",
                         arms));
  assert_rows(db, "SELECT * FROM g", sql_rows(db, sql_format("%s ORDER BY 1", arms)));
}

static void using_merges_a_key_only_under_its_bare_name(void **state) {
  sqlite3 *db = open_shop(state);
  sql_run(db,
          "CREATE TABLE keyed(id PRIMARY KEY) WITHOUT ROWID; INSERT INTO keyed VALUES (2), (7)");
  if (stock_has_syntax_of_3_39()) {
    assert_like_sql(db, "SELECT cust.* FROM cust RIGHT JOIN keyed USING (id)");
    assert_like_sql(db, "SELECT rowid, id FROM cust RIGHT JOIN keyed USING (id)");
    assert_like_sql(db, "SELECT oid, id FROM keyed FULL JOIN cust USING (id) WHERE oid IS NOT 7");
  }
  assert_like_sql(db, "SELECT rowid, id FROM keyed LEFT JOIN cust USING (id)");
  assert_refused(db,
                 "CREATE VIRTUAL TABLE temp.no USING gpusort(SELECT (SELECT count(*) FROM nobody "
                 "JOIN cust USING (id) WHERE rowid > 1) FROM span)",
                 "ambiguous column name \"rowid\"");
}

static void a_compounds_order_is_refused_if_it_may_mean_two_results(void **state) {
  static const char *const arms[] = {"ord.id, id FROM rate, (ord JOIN cust USING (id))",
                                     "cust.*, ord.id FROM rate, (ord JOIN cust ON 1)",
                                     "cust.id, id FROM cust RIGHT JOIN ord USING (id)",
                                     "ord.id, id FROM cust FULL JOIN ord USING (id)"};
  sqlite3 *db = open_shop(state);
  for (size_t i = 0; i < (stock_has_syntax_of_3_39() ? COUNT_OF(arms) : 2); i++)
    assert_refused(db,
                   sql_format("CREATE VIRTUAL TABLE temp.no USING gpusort(SELECT %s UNION ALL "
                              "SELECT %s, 0 AS id ORDER BY id)",
                              arms[i], i == 1 ? "1, 2, 3" : "1"),
                   "give the position");
  assert_refused(db,
                 "CREATE VIRTUAL TABLE temp.no USING gpusort(SELECT -start, start AS id FROM span "
                 "UNION SELECT at, -id FROM ord ORDER BY -id)",
                 "give the position");
  assert_like_sql(db, "SELECT ord.id, at FROM rate, (ord JOIN span) UNION SELECT 0, 1 ORDER BY id");
}

static void a_number_of_text_affinity_compares_as_in_sqlite(void **state) {
  static const char *const selects[] = {
      "SELECT (SELECT 11 UNION ALL SELECT cust FROM ord) IN (11.0, 3),"
      " (SELECT 11 UNION ALL SELECT cust FROM ord) IN (11.0, 3, 4),"
      " (SELECT 11 UNION ALL SELECT cust FROM ord) IN (SELECT 11.0) FROM rate",
      "SELECT (SELECT 11 UNION ALL SELECT cust FROM ord) > 2,"
      " (SELECT 11.5 UNION ALL SELECT cust FROM ord) BETWEEN 2 AND 20 FROM rate",
      "SELECT name FROM ord FULL JOIN (SELECT end AS name FROM span) USING (name) WHERE name > 8"};
  assert_each_like_sql(state, selects, COUNT_OF(selects));
}

static void a_compound_that_is_sorted_under_a_collation_is_a_nested_select(void **state) {
  static const char *const selects[] = {
      "SELECT r FROM rate UNION SELECT 500 ORDER BY 1 COLLATE NOCASE",
      "SELECT id, +id IN (SELECT cust FROM ord EXCEPT SELECT r FROM rate ORDER BY 1 COLLATE "
      "NOCASE),"
      " (SELECT cust FROM ord EXCEPT SELECT r FROM rate ORDER BY 1 COLLATE NOCASE DESC) = '8.0' "
      "FROM cust"};
  assert_each_like_sql(state, selects, COUNT_OF(selects));
}

static void what_sqlite_may_bind_in_another_way_is_refused(void **state) {
  static const struct {
    const char *select, *message;
  } cases[] = {
      {"SELECT (SELECT count(*) FROM rate JOIN (span, cust) WHERE span.rowid > 2) FROM span",
       "versions of SQLite differ"},
      {"SELECT (SELECT count(*) FROM (ord, cust) j WHERE rowid > 2) FROM span", "differ"},
      {"SELECT (SELECT count(*) FROM (SELECT * FROM ord) WHERE oid > 2) FROM span", "differ"},
      {"SELECT (SELECT count(*) FROM spans span WHERE span._rowid_ > 2) FROM span", "differ"},
      {"SELECT (SELECT count(*) FROM rate, ((span s, ord) j, cust) WHERE j.start > 2) FROM span j",
       "differ"},
      {"SELECT rowid FROM spans, (rate, (SELECT 1))", "differ"},
      {"SELECT 7 AS rowid FROM spans WHERE rowid > 2", "differ"},
      {"SELECT 7 AS oid FROM (rate, span) j GROUP BY oid", "differ"},
      {"SELECT \"id:1\" FROM (cust, ord) j", "leave out the join's alias"},
      {"SELECT * FROM rate, (cust, ord) ord", "leave out the join's alias"},
      {"SELECT * FROM rate, (ord JOIN cust USING (name))", "name the columns"},
      {"SELECT * FROM (ord NATURAL JOIN cust) j", "name the columns"},
      {"SELECT ord.* FROM rate, (cust LEFT JOIN ord USING (id))", "name the columns"},
      {"SELECT t.* FROM cust t NATURAL LEFT JOIN ord t", "two tables are named \"t\""},
      {"SELECT t.id FROM cust t LEFT JOIN ord t USING (id)", "two tables are named \"t\""},
      {"SELECT 1 FROM cust NATURAL JOIN (ord, nobody)", "write USING or ON"},
      {"SELECT 1 FROM (ord, span) j NATURAL JOIN cust", "write USING or ON"},
      {"SELECT 1 FROM cust JOIN (ord, nobody) USING (id)", "write ON"},
      {"SELECT 1 FROM cust JOIN (ord, span FULL JOIN nobody USING (id)) USING (id)", "write ON"},
      {"SELECT 1 FROM cust JOIN (ord, nobody) j USING (id)", "write ON"},
      {"SELECT (SELECT count(*) FROM cust JOIN (ord JOIN span ON id > 2) USING (id)) FROM nobody",
       "put its table's name before it"}};
  sqlite3 *db = open_shop(state);
  sql_run(db, "CREATE VIEW spans AS SELECT * FROM span");
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_refused(db,
                   sql_format("CREATE VIRTUAL TABLE temp.no USING gpusort(%s)", cases[i].select),
                   cases[i].message);
  assert_like_sql(db, "SELECT (SELECT count(*) FROM spans s WHERE span.rowid > 2) FROM span");
  assert_like_sql(db, "SELECT r, name, ord.id, cust.id FROM rate, (ord JOIN cust USING (name))");
  assert_like_sql(db, "SELECT * FROM cust JOIN (ord JOIN span ON ord.id > 2) USING (id)");
}

static void each_refusal_has_a_way_round(void **state) {
  static const struct {
    const char *refused, *message, *before, *instead;
  } cases[] = {{"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) "
                "SELECT name FROM n JOIN cust ON id = i",
                "write its rows to a temp table",
                "CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 "
                "FROM n WHERE i < 3) SELECT i FROM n",
                "SELECT name FROM n JOIN cust ON id = i"},
               {"SELECT c.id, o.id FROM cust c LEFT JOIN ord o ON EXISTS (SELECT 1 FROM span WHERE "
                "start < c.id AND end = o.at)",
                "find the matches with an inner join in WITH", "",
                "WITH m AS (SELECT c.id AS cid, o.id FROM cust c JOIN ord o ON EXISTS (SELECT 1 "
                "FROM span WHERE start < c.id AND end = o.at)) "
                "SELECT c.id, m.id FROM cust c LEFT JOIN m ON cid = c.id"},
               {"SELECT name FROM cust JOIN json_each('[1, 9]') ON value = cust.id",
                "copy its rows to a temp table",
                "CREATE TEMP TABLE j AS SELECT value FROM json_each('[1, 9]')",
                "SELECT name FROM cust JOIN j ON value = id"},
               {"SELECT (SELECT count(*) FROM (ord JOIN span) j WHERE ord.id > 2) FROM ord",
                "leave out the join's alias", "",
                "SELECT (SELECT count(*) FROM (ord JOIN span) WHERE ord.id > 2) FROM ord"},
               {"SELECT ord.id FROM (cust JOIN ord ON cust = cust.id) ord",
                "leave out the join's alias", "",
                "SELECT ord.id FROM (cust JOIN ord ON cust = cust.id)"},
               {"SELECT (SELECT sum(c.id)) FROM cust c", "compute it in a nested SELECT", "",
                "SELECT (SELECT total) FROM (SELECT sum(id) AS total FROM cust)"}};
  sqlite3 *db = open_shop(state);
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    assert_refused(db,
                   sql_format("CREATE VIRTUAL TABLE temp.no USING gpusort(%s)", cases[i].refused),
                   cases[i].message);
    sql_run(db, cases[i].before);
    assert_like_sql(db, cases[i].instead);
    assert_rows(db, "SELECT * FROM g ORDER BY 1",
                sql_rows(db, sql_format("SELECT * FROM (%s) ORDER BY 1", cases[i].refused)));
  }
  /* SQLite 3.45.1 crashes on this one, so it is not asked. */
  assert_refused(db,
                 "CREATE VIRTUAL TABLE temp.no USING gpusort(SELECT r.* FROM ((rate r JOIN span) i "
                 "JOIN cust) j)",
                 "leave out the join's alias");
  assert_like_sql(db, "SELECT r.* FROM ((rate r JOIN span) JOIN cust)");
}
// NOLINTEND(bugprone-suspicious-missing-comma)

static void a_temp_table_joins_attached_files_and_sees_each_change(void **state) {
  sqlite3 *db = open_shop(state);
  const char *select = "SELECT c.id, r.tax FROM cust c JOIN tax r USING (city)";
  sql_run(db, sql_format("ATTACH %Q AS other; CREATE TABLE other.tax(city, tax);"
                         "INSERT INTO tax VALUES ('Oslo', 25)",
                         sql_file("other.db")));
  assert_like_sql(db, select);
  assert_refused(db, "CREATE VIRTUAL TABLE main.no USING gpusort(SELECT 1 FROM cust, other.tax)",
                 "create it in temp");
  sql_run(sql_open_stock(sql_file("other.db")), "INSERT INTO tax VALUES ('Rome', 22)");
  assert_rows(db, "SELECT * FROM g ORDER BY 1", "1, 25; 3, 22; 4, 25");
  sql_run(db, "BEGIN; DELETE FROM cust WHERE id = 1");
  assert_rows(db, "SELECT * FROM g ORDER BY 1", "3, 22; 4, 25");
  sql_run(db, "ROLLBACK; INSERT INTO tax SELECT 'Oslo', tax + id FROM g");
  assert_int_equal(sql_integer(db, "SELECT count(*) FROM g"), 9);
}

static sqlite3 *open_many(void **state, int rows) {
  sqlite3 *db = sql_db(state);
  sql_run(
      db,
      sql_format("CREATE TABLE t AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d) "
                 "SELECT i, 0 AS k FROM n",
                 rows));
  return db;
}

static void a_join_that_is_too_large_says_so(void **state) {
  sqlite3 *db = open_many(state, 70000);
  sql_run(
      db,
      "CREATE VIRTUAL TABLE temp.huge USING gpusort(SELECT a.i + b.i FROM t a JOIN t b USING (k));"
      "CREATE VIRTUAL TABLE temp.big USING gpusort(SELECT a.i + b.i FROM t a, t b WHERE a.i < "
      "9000);"
      "SELECT gpu_config('host_memory_limit', 50000000), gpu_config('gpu_memory_limit', 50000000)");
  assert_refused(db, "SELECT * FROM huge", "join");
  assert_refused(db, "SELECT * FROM huge", "4900000000");
  assert_refused(db, "SELECT * FROM big", "join");
  assert_like_sql(db, "SELECT count(*) FROM t a JOIN t b USING (i)");
}

/* Of the 10^11 pairs, few need testing. */
static void a_search_that_soon_succeeds_stops(void **state) {
  sqlite3 *db = open_many(state, 300000);
  assert_like_sql(db, "SELECT count(*) FROM t a WHERE EXISTS (SELECT 1 FROM t b WHERE b.i <> a.i)");
  assert_like_sql(db, "SELECT sum(i) FROM t a WHERE i < 99 AND NOT EXISTS (SELECT 1 FROM t b WHERE "
                      "b.k = a.k AND b.i / a.i = 9000)");
}

static void a_subquery_tells_apart_outer_values_that_tie(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x); INSERT INTO t VALUES (0.0), (-0.0), (0), (NULL), (1.0), (1), "
              "(-9223372036854775807 - 1), ('NA')");
  assert_like_sql(db, "SELECT rowid, (SELECT a.x * min(count(*), 1) FROM t b WHERE "
                      "b.x >= a.x) FROM t a");
}

static void a_correlated_limit_must_be_an_integer(void **state) {
  assert_refused(open_shop(state),
                 "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT id IN "
                 "(SELECT id FROM ord WHERE at > c.id LIMIT NULL) FROM cust c); SELECT * FROM g",
                 "LIMIT");
}

struct interrupter {
  sqlite3 *db;
  _Atomic bool done;
};

static void *keep_interrupting(void *argument) {
  struct interrupter *interrupter = argument;
  while (usleep(20000) == 0 && !interrupter->done)
    sqlite3_interrupt(interrupter->db);
  return NULL;
}

/* Testing all 10^12 pairs would take hours. */
static void a_long_join_can_be_interrupted(void **state) {
  sqlite3 *db = open_many(state, 1000000);
  sql_run(db, "CREATE VIRTUAL TABLE temp.slow USING gpusort(SELECT count(*) FROM t a "
              "WHERE EXISTS (SELECT 1 FROM t b WHERE a.i * b.i = -1)); SELECT gpu_preload('slow')");
  struct interrupter interrupter = {db, false};
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, keep_interrupting, &interrupter), 0);
  int code = sqlite3_exec(db, "SELECT * FROM slow", NULL, NULL, NULL);
  interrupter.done = true;
  pthread_join(thread, NULL);
  assert_int_equal(code, SQLITE_INTERRUPT);
  assert_like_sql(db, "SELECT count(*) FROM t WHERE i IN (SELECT k + 1 FROM t)");
}

/* With `view`, table i is read through a view. */
static const char *union_of_tables(sqlite3 *db, int count, bool view) {
  const char *select = "SELECT 0 AS x";
  for (int i = 1; i <= count; i++) {
    sql_run(db, sql_format(view ? "CREATE VIEW IF NOT EXISTS v%d AS SELECT 1"
                                : "CREATE TABLE IF NOT EXISTS t%d AS SELECT 1",
                           i));
    select = sql_format("%s UNION ALL SELECT * FROM %s%d", select, view ? "v" : "t", i);
  }
  return select;
}

static void the_limits_on_tables_and_views_are_reached_and_not_passed(void **state) {
  sqlite3 *db = sql_db(state);
  for (int view = 0; view < 2; view++) {
    assert_like_sql(db, union_of_tables(db, 256, view));
    assert_refused(db,
                   sql_format("CREATE VIRTUAL TABLE temp.many USING gpusort(%s)",
                              union_of_tables(db, 257, view)),
                   view ? "more than 256 different views" : "more than 256 different tables");
  }
  const char *chain = "SELECT count(*) FROM t1";
  for (int i = 2; i <= 64; i++)
    chain = sql_format("%s JOIN t%d ON t%d.rowid = t%d.rowid", chain, i, i, i - 1);
  assert_like_sql(db, chain);
  sql_run(db, "CREATE VIEW n0 AS SELECT * FROM t1");
  for (int i = 1; i <= 31; i++)
    sql_run(db, sql_format("CREATE VIEW n%d AS SELECT * FROM n%d", i, i - 1));
  assert_like_sql(db, "SELECT * FROM n30");
  assert_refused(db, "CREATE VIRTUAL TABLE temp.deep USING gpusort(SELECT * FROM n31)",
                 "more than 32 nested");
}

static void explain_shows_the_optimized_tree(void **state) {
  sqlite3 *db = open_shop(state);
  assert_string_equal(
      sql_text(
          db,
          "SELECT gpu_explain('SELECT c.city, sum(o.qty) FROM cust c JOIN ord o ON o.cust = c.id "
          "WHERE o.at > :since GROUP BY 1')"),
      "group by c.city: sum(o.qty)\n"
      "  join on numeric(o.cust) = c.id\n"
      "    scan cust as c\n"
      "    filter o.at > numeric(:since)\n"
      "      scan ord as o\n"
      "stays in SQLite: its tables are small");
  assert_refused(db, "SELECT gpu_explain('SELECT prcie FROM ord')", "prcie");
  assert_refused(db, "SELECT gpu_explain(NULL)", "needs a SELECT");
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(joins_give_stocks_rows),
      SQL_ON_BOTH_BACKENDS(subqueries_give_stocks_rows),
      SQL_ON_BOTH_BACKENDS(compounds_and_common_tables_give_stocks_rows),
      SQL_ON_CPU(a_union_ordered_by_a_collation_groups_only_its_arm),
      SQL_ON_CPU(a_compounds_order_is_refused_if_it_may_mean_two_results),
      SQL_ON_BOTH_BACKENDS(a_number_of_text_affinity_compares_as_in_sqlite),
      SQL_ON_BOTH_BACKENDS(a_compound_that_is_sorted_under_a_collation_is_a_nested_select),
      SQL_ON_BOTH_BACKENDS(using_merges_a_key_only_under_its_bare_name),
      SQL_ON_CPU(what_sqlite_may_bind_in_another_way_is_refused),
      SQL_ON_CPU(each_refusal_has_a_way_round),
      SQL_ON_BOTH_BACKENDS(a_temp_table_joins_attached_files_and_sees_each_change),
      SQL_ON_BOTH_BACKENDS(a_join_that_is_too_large_says_so),
      SQL_ON_BOTH_BACKENDS(a_search_that_soon_succeeds_stops),
      SQL_ON_BOTH_BACKENDS(a_subquery_tells_apart_outer_values_that_tie),
      SQL_ON_CPU(a_correlated_limit_must_be_an_integer),
      SQL_ON_BOTH_BACKENDS(a_long_join_can_be_interrupted),
      SQL_ON_BOTH_BACKENDS(the_limits_on_tables_and_views_are_reached_and_not_passed),
      SQL_ON_CPU(explain_shows_the_optimized_tree)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
