/* A routed statement gives its rows in the order of SQLite's plan, or stays in SQLite. */
#include "tests/support/routing.h"

enum { SMALL = 300 };

static sqlite3 *open_with(void **state, const char *schema) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  sql_run(db, schema);
  return db;
}

static void assert_all_run_in_kernels(sqlite3 *db, const char *const *statements) {
  for (; *statements; statements++)
    assert_runs(db, *statements, NULL, "kernels");
}

static const char *const ONE_TABLE[] = {
    "SELECT id FROM t ORDER BY k DESC LIMIT 23 OFFSET 7",
    "SELECT id FROM t WHERE k > 7",
    "SELECT id FROM t WHERE k < (SELECT max(k) FROM t) AND id < (SELECT max(id) FROM t)",
    "SELECT DISTINCT day FROM t WHERE k IN (3, 1)",
    "SELECT id, lag(id) OVER (ORDER BY k), rank() OVER (ORDER BY k) FROM t",
    "SELECT k, id, group_concat(id), max(x % 2) FROM t GROUP BY k",
    "SELECT day, k, count(*) FROM t GROUP BY day, k",
    "SELECT (SELECT id FROM t WHERE k = a.id) FROM t a",
    NULL};

static void ties_fall_as_the_table_or_its_index_has_them(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  assert_all_run_in_kernels(db, ONE_TABLE);
  sql_run(db, "CREATE INDEX t_k ON t(k, day DESC, ts DESC)");
  assert_all_run_in_kernels(db, ONE_TABLE);
  sql_run(db, "PRAGMA reverse_unordered_selects = ON");
  assert_runs(db, "SELECT id, name, x FROM t LIMIT 3", NULL, "kernels");
}

static void a_join_gives_its_rows_as_sqlites_loops_do(void **state) {
  static const char *const statements[] = {
      "SELECT id, label FROM t JOIN u ON key = k",
      "SELECT id, label FROM u LEFT JOIN t ON key = k",
      "SELECT t.id, label, b.id FROM t JOIN u ON key = t.k JOIN t b ON b.ts = t.k + key",
      "SELECT group_concat(label) FROM t JOIN u ON key = k",
      "SELECT x FROM (SELECT k AS g FROM t GROUP BY k ORDER BY -sum(x) LIMIT 4) JOIN t ON id = g",
      "SELECT id FROM t WHERE ts < 9 UNION ALL SELECT label FROM u JOIN t ON id = key",
      NULL};
  sqlite3 *db =
      open_with(state, "CREATE TABLE u AS SELECT id % 7 AS key, 99 - id AS label FROM t LIMIT 20");
  assert_all_run_in_kernels(db, statements);
  sql_run(db, "CREATE INDEX u_key ON u(key, label DESC); ANALYZE");
  assert_all_run_in_kernels(db, statements);
}

static void an_order_that_is_not_known_must_decide_nothing(void **state) {
  sqlite3 *db = open_with(state, "CREATE INDEX odd ON t(k, -x)");
  assert_runs(db, "SELECT id FROM t ORDER BY k DESC LIMIT 7", NULL,
              "sqlite: ties decide which rows LIMIT keeps");
  assert_runs(db, "SELECT id FROM t ORDER BY k", NULL,
              "sqlite: ties decide the order of the result");
  assert_contains(last_run(db), "add a unique column to ORDER BY");
  assert_runs(db, "SELECT id FROM t ORDER BY k DESC, id LIMIT 7 OFFSET 7", NULL, "kernels");
  assert_runs(db, "SELECT k + 0 FROM t ORDER BY k", NULL, "kernels");
  assert_runs(db, "SELECT k FROM t ORDER BY k LIMIT 7", NULL, "kernels");
  assert_runs(db, "SELECT k, sum(x) FROM t GROUP BY k", NULL, "kernels");
  assert_runs(db, "SELECT lag(id) OVER (ORDER BY k) FROM t ORDER BY id", NULL,
              "sqlite: ties decide a window");
  assert_runs(db, "SELECT id, rank() OVER (ORDER BY k) FROM t ORDER BY id", NULL, "kernels");
  assert_runs(db, "SELECT k, id FROM t GROUP BY k", NULL,
              "sqlite: ties decide which row of a group");
  assert_runs(db, "SELECT k, id, max(x) FROM t GROUP BY k", NULL, "kernels");
  assert_runs(db, "SELECT k, group_concat(id) FROM t GROUP BY k", NULL,
              "sqlite: ties decide the order in group_concat");
  assert_runs(db, "SELECT (SELECT id FROM t WHERE k = a.id) FROM t a", NULL,
              "sqlite: ties decide which row a subquery");
  assert_stays(db, "SELECT id FROM t WHERE k = 3 OR ts = 5", "add an ORDER BY");
}

static void other_values_may_give_another_order(void **state) {
  sqlite3 *db = open_with(state, "CREATE TABLE words AS SELECT id, 'w' || (x % 50) AS word FROM t;"
                                 "CREATE INDEX by_word ON words(word DESC)");
  const char *sql = "SELECT id FROM words WHERE word GLOB ?";
  for (int turn = 0; turn < 2; turn++) {
    assert_runs(db, sql, "'w1*'", "kernels");
    assert_runs(db, sql, "'*1'", "kernels");
  }
}

/* From 3.54, SQLite expects more rows to equal 0 or 1 than any other value. */
static void values_of_0_and_1_may_give_another_order(void **state) {
  static const char *const values[] = {"2", "1", "NULL", "0", "3", "1", "1.0", "'1'", "1"};
  static const char *const statements[] = {
      "SELECT p.id, q.id FROM p JOIN q ON q.k = p.k WHERE p.k = ?",
      "SELECT json_array(n), id FROM (SELECT k, id, id + 1 AS n FROM p LIMIT 99) JOIN (SELECT k, x "
      "FROM q) AS b USING (k) WHERE b.k = ?"};
  sqlite3 *db = open_with(state, "CREATE TABLE p AS SELECT id, k FROM t;"
                                 "CREATE TABLE q AS SELECT -id AS id, k, x FROM t");
  for (size_t i = 0; i < COUNT_OF(values); i++) {
    assert_runs(db, statements[0], values[i], "kernels");
    assert_same_answers(answer_of(db, routed(db, statements[1]), values[i]),
                        answer_of(db, statements[1], values[i]));
  }
}

static void a_materialized_select_is_not_taken_for_a_join_that_is_left_out(void **state) {
  static const char *const statements[] = {
      "SELECT DISTINCT t.k, v.label FROM t LEFT JOIN (SELECT * FROM u) v ON key = k",
      "SELECT DISTINCT t.k, label FROM t LEFT JOIN every ON key = k",
      "SELECT t.id, group_concat(label) FROM t LEFT JOIN every ON key = k GROUP BY t.id",
      "WITH m AS MATERIALIZED (SELECT * FROM u) SELECT id, label FROM t LEFT JOIN m ON key = k"};
  sqlite3 *db =
      open_with(state, "CREATE TABLE u AS SELECT id % 7 AS key, 99 - id AS label FROM t LIMIT 20;"
                       "CREATE VIEW every AS SELECT * FROM u");
  for (size_t i = 0; i < COUNT_OF(statements); i++)
    assert_same_answers(answer_of(db, routed(db, statements[i]), NULL),
                        answer_of(db, statements[i], NULL));
}

/* From 3.54 it is the first that SQLite meets, if the LIMIT is a plain 1. */
static void one_row_of_a_union_is_sqlites_choice(void **state) {
  static const char *const limits[] = {"1", "+1", "2 - 1", "2", "1 OFFSET 0"};
  static const char *const forms[] = {
      "SELECT 9 - k FROM t UNION SELECT key FROM u LIMIT %s",
      "SELECT 9 - k FROM t EXCEPT SELECT 0 UNION SELECT -key FROM u LIMIT %s",
      "SELECT 9 - k FROM t UNION SELECT key FROM u EXCEPT SELECT 0 LIMIT %s",
      "SELECT 9 - k FROM t UNION SELECT key FROM u ORDER BY 1 LIMIT %s",
      "SELECT id, (SELECT 9 - key FROM u UNION SELECT 5 LIMIT %s) FROM t",
      "SELECT id FROM t WHERE k IN (SELECT 9 - key FROM u UNION SELECT 5 LIMIT %s)",
      "SELECT * FROM (SELECT 9 - k FROM t UNION SELECT key FROM u LIMIT %s)"};
  sqlite3 *db = open_with(state, "CREATE TABLE u AS SELECT id % 7 AS key FROM t LIMIT 20");
  for (size_t i = 0; i < COUNT_OF(forms); i++)
    for (size_t j = 0; j < COUNT_OF(limits); j++)
      assert_runs(db, sql_format(forms[i], limits[j]), NULL, "kernels");
  assert_runs(db, "SELECT id, (SELECT 9 - key FROM u UNION SELECT 5) FROM t", NULL, "kernels");
  assert_runs(db, "SELECT id FROM t WHERE EXISTS (SELECT key FROM u UNION SELECT 5)", NULL,
              "kernels");
  const char *sql = sql_format(forms[6], "1 IS NOT NULL");
  assert_same_answers(answer_of(db, routed(db, sql), NULL), answer_of(db, sql, NULL));
  sql = "SELECT 9 - k FROM t UNION SELECT json_array(key) FROM u LIMIT 1";
  assert_same_answers(answer_of(db, routed(db, sql), NULL), answer_of(db, sql, NULL));
  sql = sql_format(forms[0], "1");
  sql_run(db, sql_format("CREATE VIRTUAL TABLE temp.one USING gpusort(%s)", sql));
  assert_int_equal(sql_integer(db, "SELECT * FROM one"), sql_integer(db, sql));
}

/* The first arm's result has no collation until SQLite rewrites that arm for its windows. */
static void a_merge_takes_no_collation_from_a_window(void **state) {
  static const char *const results[] = {"lag(id) OVER () * 0, first_value(s) OVER () FROM n",
                                        "rank() OVER () * 0, max(s) FROM n GROUP BY id"};
  static const char *const operators[] = {"UNION ALL", "UNION", "EXCEPT", "INTERSECT"};
  static const char *const orders[] = {"", "ORDER BY 2", "ORDER BY 1", "ORDER BY 2 DESC LIMIT 9"};
  sqlite3 *db = open_with(state, "CREATE TABLE n(s COLLATE NOCASE, id); INSERT INTO n SELECT "
                                 "char(65 + id % 3 + id % 2 * 32), id FROM t LIMIT 20");
  for (size_t i = 0; i < COUNT_OF(results); i++)
    for (size_t j = 0; j < COUNT_OF(operators); j++)
      for (size_t k = 0; k < COUNT_OF(orders); k++)
        assert_runs(db,
                    sql_format("SELECT %s %s SELECT 0, s FROM n WHERE id > 15 %s", results[i],
                               operators[j], orders[k]),
                    NULL, "kernels");
}

static void a_search_by_a_list_takes_no_direction_from_another_loop(void **state) {
  sqlite3 *db = open_with(state, "CREATE TABLE u(id UNIQUE, k); INSERT INTO u SELECT id, k FROM t");
  const char *sql = "SELECT id FROM u WHERE id IN (3, 13, 23) UNION ALL SELECT * FROM (SELECT k "
                    "FROM u ORDER BY id DESC LIMIT 2)";
  assert_same_answers(answer_of(db, routed(db, sql), NULL), answer_of(db, sql, NULL));
}

static void a_sorter_with_threads_keeps_no_order_of_ties(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  const char *sql = "SELECT id FROM t ORDER BY k";
  assert_runs(db, sql, NULL, "kernels");
  bool has_threads = sql_integer(db, "PRAGMA threads = 2");
  assert_runs(db, sql, NULL, has_threads ? "sqlite: ties decide" : "kernels");
}

static void an_order_that_cannot_show_costs_no_sort(void **state) {
  static const char *const statements[] = {
      "SELECT k, sum(x) FROM t GROUP BY k", "SELECT DISTINCT k FROM t",
      "SELECT a.name, sum(b.x) FROM t a JOIN t b ON b.k = a.id GROUP BY a.id",
      "SELECT count(DISTINCT b.x) FROM t a JOIN t b ON b.k = a.id"};
  sqlite3 *db = open_with(state, "CREATE INDEX t_k ON t(k, day)");
  for (size_t i = 0; i < COUNT_OF(statements); i++) {
    const char *plan = sql_text(db, sql_format("SELECT gpu_explain(%Q)", statements[i]));
    const char *sort = strstr(plan, "sort");
    assert_true(!sort || sort == plan); /* of the groups alone */
    assert_null(strstr(plan, "day"));
    assert_runs(db, statements[i], NULL, "kernels");
  }
}

/* In each of these, SQLite's answer or the plan that it prints is not what the text suggests. */
static void sqlites_oddities_are_left_to_it(void **state) {
  static const char *const statements[] = {
      "SELECT id FROM (SELECT * FROM t LIMIT 5) ORDER BY x DESC",
      "SELECT k, count(*) FROM (SELECT * FROM t ORDER BY k DESC LIMIT 99) GROUP BY k ORDER BY 1",
      "SELECT 1, 2 UNION SELECT k, count(*) AS n FROM t GROUP BY 1 ORDER BY 1 COLLATE NOCASE",
      "SELECT k FROM (SELECT k FROM merged GROUP BY k ORDER BY k DESC) GROUP BY k",
      "SELECT id FROM (SELECT id FROM t) UNION SELECT s FROM spelled",
      "SELECT s || '' FROM spelled UNION SELECT 'B' UNION ALL SELECT s FROM spelled ORDER BY 1",
      "SELECT 0, s || '' FROM spelled UNION SELECT 0, s FROM spelled UNION SELECT 0, 'B' ORDER BY "
      "1 COLLATE NOCASE, 2",
      "SELECT t.id, m.id FROM t CROSS JOIN (SELECT id FROM t UNION ALL SELECT max(k) || '' FROM t) "
      "AS m ON m.id = t.k ORDER BY 1, 2",
      "SELECT a.id, b.id FROM padded a JOIN padded b ON a.s = b.s || ' '",
      "SELECT k, id FROM (SELECT * FROM t WHERE k < 3 UNION SELECT * FROM t WHERE day > 2) WHERE k "
      "= 2 GROUP BY 2 ORDER BY 2 DESC LIMIT 2",
      "SELECT id FROM (SELECT id FROM t EXCEPT SELECT 3) GROUP BY 1 ORDER BY 1 DESC",
      "SELECT id FROM (SELECT id FROM t INTERSECT SELECT ts FROM t) GROUP BY 1 ORDER BY 1 DESC",
      "SELECT json_array(id) FROM (SELECT id FROM t UNION SELECT 0) GROUP BY id ORDER BY id DESC",
      "SELECT id FROM (SELECT * FROM (SELECT DISTINCT * FROM t ORDER BY id) LIMIT 5) ORDER BY x "
      "DESC",
      "SELECT id, rank() OVER (ORDER BY k DESC) FROM (SELECT * FROM (SELECT DISTINCT * FROM t "
      "ORDER BY id) LIMIT 5)",
      "SELECT (SELECT id FROM (SELECT * FROM (SELECT DISTINCT id, x FROM t WHERE k = a.id ORDER BY "
      "id) LIMIT 2) ORDER BY x DESC) FROM t AS a",
      "SELECT json_array(id) FROM (SELECT * FROM (SELECT DISTINCT * FROM t ORDER BY id) LIMIT 5) "
      "ORDER BY x DESC",
      "SELECT t.id FROM cased LEFT JOIN (t JOIN few ON b = k) ON k = 1 UNION SELECT s FROM cased",
      "SELECT t.id FROM cased JOIN (t JOIN few ON b = k) ON k = 1 UNION SELECT s FROM cased",
      "SELECT count(*) FROM s JOIN u ON k = a JOIN w ON p = b WHERE (b, a) IN (SELECT v % 5, k "
      "FROM u) AND b > 0",
      "SELECT k, id FROM (SELECT * FROM t UNION ALL SELECT * FROM t ORDER BY x) GROUP BY k UNION "
      "SELECT 1, 2 ORDER BY 1 COLLATE NOCASE",
      "SELECT DISTINCT id % 5 FROM few ORDER BY b NULLS LAST",
      "SELECT DISTINCT id % 5 FROM few ORDER BY b DESC NULLS FIRST",
      "SELECT id, min(b) FROM few WHERE b IS NULL",
      "SELECT id, max(b) FROM few NOT INDEXED WHERE id > 0 AND b IS NULL",
      "SELECT id, rank() OVER (ORDER BY k) FROM t UNION SELECT s, 1 FROM cased",
      "SELECT +id, rank() OVER (ORDER BY k) FROM t UNION SELECT s, 1 FROM cased",
      "SELECT CAST(id AS TEXT) FROM (SELECT id FROM t) UNION SELECT s FROM cased",
      "SELECT count(*) FROM t WHERE x > 0 UNION SELECT s FROM cased WHERE json_array() > 0",
      "SELECT rank() OVER (ORDER BY k), lag(x) OVER () FROM t GROUP BY id % 11 UNION SELECT 0, "
      "json_array()",
      "SELECT n, count(*) FROM (SELECT DISTINCT id, name || '' AS n FROM t ORDER BY 2 COLLATE "
      "NOCASE) GROUP BY n",
      "SELECT id, rank() OVER (ORDER BY n) FROM (SELECT id, name || '' AS n FROM t ORDER BY 2 "
      "COLLATE NOCASE LIMIT 99)",
      "SELECT json(id), rank() OVER (ORDER BY n) FROM (SELECT id, name || '' AS n FROM t ORDER BY "
      "2 COLLATE NOCASE LIMIT 99)",
      "SELECT count(*) FROM t WHERE id NOT IN (SELECT b FROM downward)",
      "SELECT (SELECT d.id FROM digits d WHERE d.n = t.id ORDER BY d.n LIMIT 1) FROM t",
      "SELECT (SELECT min(n) FROM digits WHERE n = t.id) FROM t",
      "SELECT t.id, count(DISTINCT first) FROM t LEFT JOIN pairs ON second = k GROUP BY t.id",
      "SELECT count(*) FROM digits d CROSS JOIN t ON d.word = t.name AND t.name = 'A'",
      "SELECT id FROM (SELECT id, x FROM t) WHERE x > 1000 UNION SELECT s FROM cased WHERE "
      "json_array() > 0",
      "SELECT json_array(one), count(*) FROM (SELECT 1 AS one FROM t WHERE x < 0)",
      "SELECT (SELECT count(DISTINCT n) FROM digits WHERE n = t.id) FROM t",
      "SELECT count(*) FROM few LEFT JOIN named ON +named.id = -few.id AND name LIKE 'ab%'",
      "SELECT id FROM (SELECT * FROM t WHERE id < 9 ORDER BY x) UNION ALL SELECT x FROM t LIMIT 5 "
      "OFFSET 3",
      "SELECT count(*) FROM coded JOIN (SELECT k FROM t UNION ALL SELECT id FROM named) AS m ON "
      "m.k = code WHERE code = 5",
      "SELECT count(*) FROM bought JOIN priced ON priced.id = item WHERE price IN (3, 2)",
      "SELECT count(*) IN (SELECT n FROM digits), count(*) FROM digits GROUP BY word",
      "SELECT n IN (SELECT k FROM t), n FROM digits GROUP BY word",
      "SELECT n IN (SELECT k FROM t), n FROM (SELECT DISTINCT n FROM digits)",
      "SELECT c FROM (SELECT count(*) AS c FROM t GROUP BY k) WHERE c NOT IN (SELECT n FROM "
      "digits)",
      "SELECT t.id, v FROM t LEFT JOIN loose ON v = t.k ORDER BY v DESC LIMIT 3",
      "SELECT twice FROM downward ORDER BY -id LIMIT 3",
      "SELECT coalesce(r, 0), coalesce(r, 0), min(id) FILTER (WHERE id = 100) FROM downward GROUP "
      "BY coalesce(r, 0), coalesce(r, 0)",
      "SELECT DISTINCT b FROM few ORDER BY b NULLS LAST",
      "SELECT DISTINCT b FROM few ORDER BY b DESC NULLS FIRST",
      "SELECT count(*) FROM (SELECT DISTINCT b FROM few ORDER BY b NULLS LAST LIMIT 9)",
      "SELECT json_array(b) FROM (SELECT DISTINCT b FROM few ORDER BY b NULLS LAST LIMIT 9)",
      "SELECT DISTINCT b FROM (SELECT b FROM few ORDER BY b NULLS LAST) WHERE json_valid(1)"};
  sqlite3 *db = open_with(
      state,
      "CREATE TABLE spelled(s COLLATE NOCASE); INSERT INTO spelled VALUES ('a'), ('A');"
      "CREATE TABLE padded(id, s COLLATE RTRIM); INSERT INTO padded SELECT id, 'p' FROM t "
      "LIMIT 30;"
      "CREATE VIEW merged AS SELECT k FROM t UNION SELECT 1 UNION ALL SELECT 2;"
      "CREATE TABLE few AS SELECT id, nullif(id % 3, 0) AS b FROM t;"
      "CREATE TABLE downward(id, b INT, r REAL, twice REAL AS (id * 2));"
      "INSERT INTO downward SELECT id, b, iif(id > 1, id % 2, NULL) FROM few;"
      "CREATE INDEX downward_b ON downward(b DESC);"
      "CREATE TABLE digits(id, n TEXT, word TEXT);"
      "INSERT INTO digits VALUES (1, '7', 'a'), (2, '07', 'A'), (3, '7', 'b');"
      "CREATE TABLE pairs(first INT, second INT, PRIMARY KEY (first, second)) WITHOUT ROWID;"
      "INSERT INTO pairs SELECT id % 3, id FROM t;"
      "CREATE TABLE named(id, name TEXT COLLATE NOCASE); CREATE INDEX by_name ON named(name);"
      "INSERT INTO named SELECT id, name || id FROM t;"
      "CREATE TABLE coded(code TEXT PRIMARY KEY); INSERT INTO coded VALUES (4), (5);"
      "CREATE TABLE priced(id INTEGER PRIMARY KEY, price); INSERT INTO priced SELECT id, id % 4 "
      "FROM t LIMIT 8;"
      "CREATE TABLE bought(item TEXT); INSERT INTO bought SELECT a.id % 8 + 1 FROM t a, t b WHERE "
      "b.id < 30;"
      "CREATE TABLE loose(v); CREATE INDEX loose_v ON loose(v);"
      "INSERT INTO loose VALUES (1), (1), (1), (2), (3), ('1'), ('2'), ('3');"
      "CREATE TABLE cased(s COLLATE NOCASE); INSERT INTO cased VALUES ('a'), ('B');"
      "CREATE TABLE s AS SELECT id * 7 % 5 AS a, CAST(id * id % 7 AS INT) AS b FROM t LIMIT 45;"
      "CREATE TABLE u AS SELECT 4 - id % 3 AS k, id * 37 % 11 AS v FROM t LIMIT 6;"
      "CREATE TABLE w(p INT, q, PRIMARY KEY (p, q)) WITHOUT ROWID;"
      "INSERT INTO w SELECT id % 5, id FROM t LIMIT 12;"
      "CREATE INDEX few_b ON few(b); CREATE INDEX u_k ON u(k, v); ANALYZE;"
      "DROP TABLE IF EXISTS sqlite_stat4; ANALYZE sqlite_master");
  const char *sorted = "SELECT group_concat(t.k ORDER BY s.b) FROM s JOIN t ON t.id = s.a";
  if (sqlite3_libversion_number() >= 3044000)
    assert_same_answers(answer_of(db, routed(db, sorted), NULL), answer_of(db, sorted, NULL));
  int wrong = 0;
  for (size_t i = 0; i < COUNT_OF(statements); i++)
    if (!sql_answers_agree(db, routed(db, statements[i]), statements[i], false)) {
      print_error("  in: %s\n", statements[i]);
      wrong++;
    }
  assert_int_equal(wrong, 0);
}

/* SQLite chooses the other table's index by the size of the part, and only then drops the join. */
static void a_part_does_not_change_the_index_that_the_rest_uses(void **state) {
  sqlite3 *db = open_with(state, "CREATE TABLE u AS SELECT k AS key, x AS v FROM t LIMIT 6;"
                                 "CREATE INDEX t_k ON t(k); ANALYZE");
  const char *sql = "SELECT DISTINCT k, day FROM t LEFT JOIN (SELECT * FROM u) AS y ON key = k "
                    "WHERE id > 5 AND json_valid(k) LIMIT 3";
  assert_same_answers(answer_of(db, routed(db, sql), NULL), answer_of(db, sql, NULL));
}

static void a_sorted_part_that_sqlite_may_read_backwards_keeps_its_ties(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  const char *sql = "WITH s AS MATERIALIZED (SELECT id, k FROM t ORDER BY k LIMIT 99) SELECT "
                    "json_array(id) FROM s ORDER BY k DESC LIMIT 1";
  assert_same_answers(answer_of(db, routed(db, sql), NULL), answer_of(db, sql, NULL));
  assert_int_equal(kernel_runs(db), sqlite3_libversion_number() < 3047000);
}

static void of_equal_values_it_shows_sqlites_choice(void **state) {
  sqlite3 *db = open_with(
      state, "CREATE TABLE m AS SELECT id, iif(id % 2, k, k + 0.5) AS apart, iif(id < 99, k, k * "
             "1.0) AS alike FROM t");
  assert_runs(db, "SELECT apart, max(id) FROM m GROUP BY apart", NULL, "kernels");
  assert_runs(db, "SELECT alike / 2, max(id) FROM m GROUP BY alike", NULL, "kernels");
  sql_run(db, "CREATE INDEX m_alike ON m(alike, id DESC)");
  assert_runs(db, "SELECT DISTINCT alike FROM m", NULL, "sqlite: ties decide which of two");
  sql_run(
      db,
      "CREATE TABLE n(s COLLATE NOCASE, id); INSERT INTO n SELECT iif(id % 3, 'a', 'A'), id FROM t;"
      "CREATE INDEX n_s ON n(s, id DESC)");
  assert_runs(db, "SELECT DISTINCT s FROM n", NULL, "kernels");
  assert_runs(db, "SELECT s, count(*) FROM n GROUP BY s", NULL, "kernels");
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(ties_fall_as_the_table_or_its_index_has_them),
      SQL_ON_BOTH_BACKENDS(a_join_gives_its_rows_as_sqlites_loops_do),
      SQL_ON_BOTH_BACKENDS(an_order_that_is_not_known_must_decide_nothing),
      SQL_ON_CPU(other_values_may_give_another_order),
      SQL_ON_CPU(values_of_0_and_1_may_give_another_order),
      SQL_ON_CPU(a_materialized_select_is_not_taken_for_a_join_that_is_left_out),
      SQL_ON_CPU(one_row_of_a_union_is_sqlites_choice),
      SQL_ON_CPU(a_merge_takes_no_collation_from_a_window),
      SQL_ON_CPU(a_search_by_a_list_takes_no_direction_from_another_loop),
      SQL_ON_CPU(a_sorter_with_threads_keeps_no_order_of_ties),
      SQL_ON_CPU(an_order_that_cannot_show_costs_no_sort),
      SQL_ON_CPU(sqlites_oddities_are_left_to_it),
      SQL_ON_CPU(a_part_does_not_change_the_index_that_the_rest_uses),
      SQL_ON_CPU(a_sorted_part_that_sqlite_may_read_backwards_keeps_its_ties),
      SQL_ON_BOTH_BACKENDS(of_equal_values_it_shows_sqlites_choice)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
