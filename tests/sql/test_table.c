/* gpusort(table) as an ordinary table's stand-in: the queries that virtual tables are known to get
 * wrong, tables of every shape, and mistakes by the user. */
#include "tests/support/sql.h"

/* A hundred rows, as t, its copy without rowids w, and the SELECT v. */
static sqlite3 *open_numbers(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, x INTEGER, y INTEGER);"
              "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 100)"
              "INSERT INTO t SELECT i, i % 4, i * 7 % 30, i * 11 % 60 FROM n;"
              "CREATE TABLE w(id INTEGER PRIMARY KEY, k INTEGER, x INTEGER, y INTEGER)"
              " WITHOUT ROWID; INSERT INTO w SELECT * FROM t;"
              "CREATE TABLE other(k INTEGER, name TEXT);"
              "INSERT INTO other VALUES (1, 'one'), (3, 'three'), (9, 'nine')");
  sql_mirror(db, "t");
  sql_mirror(db, "w");
  sql_define(db, "v", "SELECT id, k, x, y FROM t WHERE id > 2");
  return db;
}

/* "#" in the pattern is each of those three in turn. */
static void assert_each_like_stock(sqlite3 *db, const char *pattern) {
  for (const char *name = "twv"; *name; name++)
    assert_like_stock(db,
                      sql_text(db, sql_format("SELECT replace(%Q, '#', '@%c')", pattern, *name)));
}

static void offset_spans_the_arms_of_a_union(void **state) {
  sqlite3 *db = open_numbers(state);
  assert_each_like_stock(db,
                         "SELECT x FROM # WHERE id < 7 UNION ALL SELECT y FROM # LIMIT 5 OFFSET 8");
  assert_each_like_stock(
      db, "SELECT id FROM # UNION ALL SELECT -id FROM # ORDER BY 1 LIMIT 9 OFFSET 95");
}

static void limit_follows_filters_that_the_table_cannot_see(void **state) {
  sqlite3 *db = open_numbers(state);
  assert_each_like_stock(db, "SELECT * FROM # WHERE x > y LIMIT 2");
  assert_each_like_stock(db, "SELECT * FROM # WHERE x > y ORDER BY y DESC{, id} LIMIT 2 OFFSET 1");
  assert_each_like_stock(db, "SELECT * FROM # WHERE (k, x) > (1, 25) LIMIT 2");
  assert_each_like_stock(db, "SELECT * FROM # WHERE (k, x) > (1, 5) ORDER BY k, x{, id} LIMIT 2");
  assert_each_like_stock(db, "SELECT * FROM # WHERE x LIKE '2_' ORDER BY x{, id} LIMIT 3");
  assert_each_like_stock(db, "SELECT id, name FROM # JOIN other USING (k) WHERE name = 'three'"
                             " ORDER BY x DESC, id LIMIT 3");
}

static void negative_limit_and_offset_mean_none(void **state) {
  sqlite3 *db = open_numbers(state);
  assert_each_like_stock(db, "SELECT id FROM # ORDER BY x{, id} LIMIT -1 OFFSET 90");
  assert_each_like_stock(db, "SELECT id FROM # ORDER BY x{, id} LIMIT 4 OFFSET -3");
  assert_each_like_stock(db,
                         "SELECT id FROM # ORDER BY x{, id} LIMIT 9223372036854775807 OFFSET 95");
  assert_each_like_stock(db, "SELECT id FROM # ORDER BY x LIMIT 1 OFFSET 4294967296");
}

static void reading_past_the_first_rows_stays_in_order(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 40000)"
              "SELECT i AS id, i * 7919 % 101 AS x, 3 AS y FROM n");
  sql_mirror(db, "t");
  assert_like_stock(db, "SELECT id FROM @t ORDER BY x DESC");
  assert_like_stock(db, "SELECT id FROM @t WHERE x < y ORDER BY x DESC LIMIT 500");
  assert_like_stock(db, "SELECT id FROM @t WHERE (x, id) > (0, 39990) ORDER BY x LIMIT 5");
}

static void distinct_keeps_its_order(void **state) {
  sqlite3 *db = open_numbers(state);
  assert_each_like_stock(db, "SELECT DISTINCT k FROM # ORDER BY k DESC");
  assert_each_like_stock(db, "SELECT DISTINCT x FROM #");
  assert_each_like_stock(db, "SELECT DISTINCT k, x FROM # ORDER BY x DESC, k LIMIT 7");
}

static void or_can_tell_rows_apart(void **state) {
  sqlite3 *db = open_numbers(state);
  assert_each_like_stock(db, "SELECT * FROM # WHERE x = 20 OR y = 50");
}

static void right_and_full_joins_can_tell_rows_apart(void **state) {
  if (!stock_has_syntax_of_3_39())
    skip();
  sqlite3 *db = open_numbers(state);
  assert_each_like_stock(db, "SELECT id, name FROM other RIGHT JOIN # AS a"
                             " ON a.k = other.k AND x > 9 ORDER BY id");
  assert_each_like_stock(db, "SELECT id, name FROM other FULL JOIN # AS a"
                             " ON x = other.k OR y = other.k ORDER BY id, name");
}

static void ties_keep_source_order_in_both_directions(void **state) {
  sqlite3 *db = open_numbers(state);
  assert_rows(db, "SELECT id FROM gpu_t ORDER BY k LIMIT 3", "4; 8; 12");
  assert_rows(db, "SELECT id FROM gpu_t ORDER BY k DESC LIMIT 3", "3; 7; 11");
  assert_rows(db, "SELECT id FROM gpu_t WHERE k IN (3, 1) LIMIT 3", "1; 3; 5");
  assert_each_like_stock(db, "SELECT max(x), id FROM #");
}

static void many_constraints_and_keys_all_count(void **state) {
  sqlite3 *db = open_numbers(state);
  const char *where = "x >= 0";
  for (int i = 0; i < 40; i++)
    where = sql_format("%s AND id != %d AND y < %d", where, 2 * i, 95 - i);
  assert_each_like_stock(db, sql_format("SELECT id FROM # WHERE %s AND k IN (3, 0, 1)"
                                        " ORDER BY k, k DESC, x, k, x, k, k, y DESC, id LIMIT 30",
                                        where));
}

static void long_in_lists_filter(void **state) {
  sqlite3 *db = open_numbers(state);
  const char *list = sql_text(
      db, "SELECT group_concat(quote(CASE a.k WHEN 0 THEN '' || a.id WHEN 1 THEN"
          " a.id * b.id / 2.0 WHEN 2 THEN -b.id END)) FROM t AS a, t AS b WHERE b.id < 12");
  assert_each_like_stock(db, sql_format("SELECT id FROM # WHERE y IN (%s) {ORDER BY id}", list));
  sql_define(db, "v", sql_format("SELECT id, y IN (%s), x NOT IN (%s) FROM t", list, list));
  assert_like_stock(db, "SELECT * FROM @v");
}

static void text_in_an_integer_column_is_above_every_number(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db,
          "CREATE TABLE t(x INTEGER); INSERT INTO t VALUES (7), (''), (3), ('NA'), (NULL), ('9')");
  sql_mirror(db, "t");
  assert_rows(db, "SELECT max(x) FROM gpu_t", "'NA'");
  assert_rows(db, "SELECT x FROM gpu_t WHERE x > 5", "7; ''; 'NA'; 9");
  assert_rows(db, "SELECT x FROM gpu_t WHERE x > '5' ORDER BY x", "7; 9; ''; 'NA'");
  assert_rows(db, "SELECT gpu_sum(x), gpu_max(x), gpu_count(x) FROM gpu_t", "19.0, 'NA', 5");
}

static void the_other_sides_affinity_decides_a_comparison(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(s TEXT, u); CREATE TABLE o(i INTEGER, n, z TEXT);"
              "INSERT INTO t VALUES ('5', '5'), ('05', 5), ('5.0', 5.0), ('40', '05'), ('a', 'a');"
              "INSERT INTO o VALUES (5, 5, '5'), ('6x', '5', '05')");
  sql_mirror(db, "t");
  static const char *const others[] = {"5", "'5'", "5.0", "CAST(5 AS INT)",   "CAST('5' AS TEXT)",
                                       "i", "n",   "z",   "(SELECT i FROM o)"};
  static const char *const tests[] = {"s =", "u =", "s <", "u >=", "s !=", "u IS NOT"};
  for (size_t i = 0; i < COUNT_OF(others) * COUNT_OF(tests); i++)
    assert_like_stock(db, sql_format("SELECT o.rowid, s, u FROM o CROSS JOIN @t WHERE %s %s",
                                     tests[i % COUNT_OF(tests)], others[i / COUNT_OF(tests)]));
  assert_like_stock(db, "SELECT s FROM @t WHERE s IN (SELECT i FROM o)");
  assert_like_stock(db, "SELECT s FROM @t WHERE u IN (SELECT z FROM o)");
}

/* Some releases crash when asked whether a copy of a text value is a number. */
static void a_text_bound_becomes_a_number_without_changing_the_parameter(void **state) {
  sqlite3_stmt *statement =
      sql_prepare(open_numbers(state), "SELECT id, ?1 FROM gpu_t WHERE id = ?1");
  sqlite3_bind_text(statement, 1, " 7.0", -1, SQLITE_STATIC);
  assert_string_equal(sql_rest(statement), "7, ' 7.0'");
  sqlite3_bind_text(statement, 1, "7x", -1, SQLITE_STATIC);
  assert_string_equal(sql_rest(statement), "");
}

static void collations_order_and_filter_as_in_stock(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(b TEXT, n TEXT COLLATE NOCASE, r TEXT COLLATE RTRIM);"
              "INSERT INTO t SELECT column1, column1, column1 FROM (VALUES ('b'), ('a '), ('A'),"
              " ('_'), ('a'), (''), (' '), ('a' || char(0) || 'c'), ('A' || char(0) || 'b'), ('É'),"
              " ('é'), ('a' || char(9)), (x'61'), (NULL))");
  sql_mirror(db, "t");
  static const char *const clauses[] = {"ORDER BY %c",
                                        "ORDER BY %c DESC",
                                        "ORDER BY %c COLLATE NOCASE LIMIT 6",
                                        "WHERE %c = 'a'",
                                        "WHERE %c != 'a'",
                                        "WHERE %c IS NOT 'A' COLLATE NOCASE",
                                        "WHERE %c LIKE 'a%%'",
                                        "WHERE %c GLOB 'a*'",
                                        "WHERE %c > 'a' COLLATE RTRIM",
                                        "WHERE %c IN ('A', ' ')",
                                        "WHERE %c IN (SELECT 'A' COLLATE NOCASE)",
                                        "WHERE %c != 'a' COLLATE BINARY"};
  for (size_t i = 0; i < 3 * COUNT_OF(clauses); i++)
    assert_like_stock(
        db, sql_format("SELECT rowid, b FROM @t %s", sql_format(clauses[i / 3], "bnr"[i % 3])));
}

static int compare_backwards(void *unused, int left_size, const void *left, int right_size,
                             const void *right) {
  (void)unused;
  int order = memcmp(right, left, (size_t)(left_size < right_size ? left_size : right_size));
  return order ? order : right_size - left_size;
}

static void an_applications_collation_is_left_to_sqlite(void **state) {
  sqlite3 *db = sql_db(state);
  sqlite3_create_collation(db, "backwards", SQLITE_UTF8, NULL, compare_backwards);
  sql_run(db, "CREATE TABLE t(s TEXT COLLATE backwards); INSERT INTO t VALUES ('b'), ('c'), ('a')");
  sql_mirror(db, "t");
  assert_rows(db, "SELECT s FROM gpu_t ORDER BY s LIMIT 2", "'c'; 'b'");
  assert_rows(db, "SELECT s FROM gpu_t WHERE s > 'b'", "'a'");
  assert_like_stock(db, "SELECT s, @count(s) FROM @t GROUP BY s");
  assert_refused(db, "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT s FROM t ORDER BY s)",
                 "backwards");
}

static void integers_and_reals_compare_exactly(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x); INSERT INTO t VALUES (9007199254740993), (9007199254740992.0),"
              " (9223372036854775808.0), (9223372036854775807), (-0.0), (0), (0.0), (-9e999)");
  sql_mirror(db, "t");
  assert_rows(db, "SELECT rowid FROM gpu_t ORDER BY x", "8; 5; 6; 7; 2; 1; 4; 3");
  assert_rows(db, "SELECT x FROM gpu_t WHERE x = 0", "-0.0; 0; 0.0");
  assert_rows(db, "SELECT rowid FROM gpu_t WHERE x > 9007199254740992.0", "1; 3; 4");
  assert_rows(db, "SELECT rowid FROM gpu_t WHERE x > 9223372036854775807", "3");
}

static void utf16_text_orders_by_its_stored_bytes(void **state) {
  static const char *const orders[][2] = {{"UTF-16le", "'Ā'; '😀'; 'a'; 'Ｚ'"},
                                          {"UTF-16be", "'a'; 'Ā'; '😀'; 'Ｚ'"},
                                          {"UTF-8", "'a'; 'Ā'; 'Ｚ'; '😀'"}};
  for (size_t i = 0; i < COUNT_OF(orders); i++) {
    sqlite3 *db = sql_open(state, sql_file(orders[i][0]));
    sql_run(db, sql_format("PRAGMA encoding = %Q; CREATE TABLE t(s TEXT, n TEXT COLLATE NOCASE);"
                           "INSERT INTO t SELECT column1, column1"
                           " FROM (VALUES ('a'), ('😀'), ('Ｚ'), ('Ā'))",
                           orders[i][0]));
    sql_mirror(db, "t");
    assert_like_stock(db, "SELECT s FROM @t ORDER BY s");
    assert_like_stock(db, "SELECT s FROM @t WHERE s > 'a' ORDER BY n");
    if (i)
      assert_rows(db, "SELECT s FROM gpu_t ORDER BY s", orders[i][1]);
  }
}

static void tables_of_every_shape_are_mirrored(void **state) {
  static const char *const shapes[] = {"t(a INTEGER PRIMARY KEY DESC, b)",
                                       "t(a INTEGER, b, PRIMARY KEY(a DESC))",
                                       "t(a, b, PRIMARY KEY(b DESC, a)) WITHOUT ROWID",
                                       "t(a, b); CREATE INDEX covering ON t(b, a)",
                                       "t(a ANY, b ANY) STRICT",
                                       "t(a INTEGER HIDDEN, b \"TEXT HIDDEN\")",
                                       "t(v AS (a * 2), a REAL, s AS (a || b) STORED, b)",
                                       "t(rowid DEFAULT 'mine', a, b)",
                                       "t(rowid, _rowid_, oid, a, b)"};
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    sqlite3 *db = sql_open(state, sql_file(sql_format("%d.db", (int)i)));
    sql_run(db, sql_format("CREATE TABLE %s; INSERT INTO t(a, b) VALUES (3, '5'), (1, 7), (2, 5);"
                           "ALTER TABLE t ADD COLUMN late REAL DEFAULT '4'",
                           shapes[i]));
    sql_mirror(db, "t");
    assert_like_stock(db, "SELECT * FROM @t");
    assert_like_stock(db, "SELECT * FROM @t {NOT INDEXED} WHERE b = 5 ORDER BY a DESC");
    if (!strstr(shapes[i], "WITHOUT"))
      assert_like_stock(db, "SELECT rowid, _rowid_, a FROM @t ORDER BY a");
  }
}

static void columns_past_the_64th_are_read(void **state) {
  sqlite3 *db = sql_db(state);
  const char *columns = "column1 AS c0";
  for (int i = 1; i < 130; i++)
    columns = sql_format("%s, column1 * %d %% 7 AS c%d", columns, i, i);
  sql_run(db, sql_format("CREATE TABLE t AS SELECT %s FROM (VALUES (1), (2), (3), (4))", columns));
  sql_mirror(db, "t");
  assert_like_stock(db, "SELECT c129, c62 FROM @t WHERE c64 > 1 ORDER BY c100 DESC");
  assert_like_stock(db, "SELECT @sum(c63), @sum(c128) FROM @t");
  assert_like_stock(db, "SELECT * FROM @t ORDER BY c65");
}

static void a_source_resolves_as_in_a_temp_view(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "ATTACH ':memory:' AS \"far away\"; CREATE TABLE t AS SELECT 'main' AS x;"
              "CREATE TABLE \"far away\".t AS SELECT 'far' AS x;"
              "CREATE TABLE \"far away\".only AS SELECT 'only' AS x;"
              "CREATE VIRTUAL TABLE temp.a USING gpusort(T);"
              "CREATE VIRTUAL TABLE temp.b USING gpusort([far away].t);"
              "CREATE VIRTUAL TABLE temp.c USING gpusort(only);"
              "CREATE VIRTUAL TABLE \"far away\".d USING gpusort(t);"
              "CREATE VIRTUAL TABLE temp.t USING gpusort(main.t)");
  assert_rows(db, "SELECT * FROM a, b, c, d, t", "'main', 'far', 'only', 'far', 'main'");
}

static void a_source_is_found_again_when_another_hides_it_or_it_goes(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "ATTACH ':memory:' AS far; CREATE TABLE far.t AS SELECT 'far' AS x;"
              "CREATE TEMP VIEW v AS SELECT x FROM t;"
              "CREATE VIRTUAL TABLE temp.whole USING gpusort(t);"
              "CREATE VIRTUAL TABLE temp.selected USING gpusort(SELECT x FROM t ORDER BY x);"
              "CREATE VIRTUAL TABLE temp.viewed USING gpusort(SELECT x FROM v);"
              "CREATE VIRTUAL TABLE temp.named USING gpusort(SELECT x FROM far.t)");
  static const char *const steps[][2] = {
      {"SELECT 1", "far"},
      {"CREATE TABLE main.t AS SELECT 'main' AS x", "main"},
      {"BEGIN; CREATE TEMP TABLE t AS SELECT 'temp' AS x", "temp"},
      {"ROLLBACK", "main"},
      {"CREATE TEMP TABLE t AS SELECT 'temp' AS x", "temp"},
      {"DROP TABLE temp.t", "main"},
      {"DROP TABLE main.t", "far"},
      {"CREATE TABLE u AS SELECT 'view' AS x; CREATE VIEW main.t AS SELECT x FROM u", "view"},
      {"DROP VIEW main.t; CREATE TABLE main.t AS SELECT 'main' AS x", "main"},
      {"DROP TABLE main.t; CREATE VIEW main.t AS SELECT x FROM u", "view"},
      {"DROP VIEW main.t", "far"}};
  for (size_t i = 0; i < COUNT_OF(steps); i++) {
    const char *x = steps[i][1];
    sql_run(db, steps[i][0]);
    for (int read = 0; read < 2; read++)
      assert_rows(db, "SELECT * FROM v, selected, viewed, named",
                  sql_format("'%s', '%s', '%s', 'far'", x, x, x));
    if (strcmp(x, "view") != 0)
      assert_rows(db, "SELECT * FROM whole", sql_format("'%s'", x));
  }
}

/* The view far.v and the table far.t, as gpu_g, and an unrelated table in the main file. */
static sqlite3 *open_with_far_sources(void **state) {
  sqlite3 *db = sql_open(state, sql_file("main.db"));
  sql_run(db, sql_format("CREATE TABLE z(x); ATTACH %Q AS far; CREATE TABLE far.t AS SELECT 1 AS x;"
                         "CREATE VIEW far.v AS SELECT x + 1 FROM t;"
                         "CREATE TEMP TABLE kept(x, y);"
                         "CREATE TEMP TRIGGER noted AFTER INSERT ON kept BEGIN SELECT 1; END",
                         sql_file("far.db")));
  sql_define(db, "g", "SELECT * FROM t, v");
  return db;
}

static void a_view_that_hides_a_view_is_found(void **state) {
  sqlite3 *db = open_with_far_sources(state);
  assert_rows(db, "SELECT * FROM gpu_g", "1, 2");
  sql_run(db, "INSERT INTO z VALUES (7); CREATE VIEW main.v AS SELECT x + 1 FROM z");
  assert_rows(db, "SELECT * FROM gpu_g, g", "1, 8, 1, 8");
}

static void a_database_that_comes_before_a_source_is_left_alone(void **state) {
  sqlite3 *db = open_with_far_sources(state), *other = sql_open_stock(sql_file("main.db"));
  sql_run(db, "BEGIN");
  assert_rows(db, "SELECT * FROM gpu_g", "1, 2");
  sql_run(other, "CREATE TABLE more(x); BEGIN EXCLUSIVE");
  assert_rows(db, "SELECT * FROM gpu_g", "1, 2");
  sql_run(other, "COMMIT");
  sql_run(db, "INSERT INTO kept SELECT * FROM gpu_g; COMMIT");
  assert_rows(db, "SELECT * FROM kept", "1, 2");
}

static void a_missing_source_locks_no_other_database(void **state) {
  sqlite3 *db = open_with_far_sources(state), *other = sql_open_stock(sql_file("main.db"));
  sql_define(db, "h", "SELECT x FROM t");
  sql_run(db, "DROP TABLE far.t; BEGIN");
  assert_refused(db, "SELECT * FROM gpu_h", "no such table: t");
  sql_run(other, "INSERT INTO z VALUES (1)");
}

static void a_view_is_found_again_once_its_database_is_detached(void **state) {
  sqlite3 *db = open_with_far_sources(state);
  sql_run(db, "ATTACH '' AS next; CREATE TABLE next.t AS SELECT 5 AS x;"
              "CREATE VIEW next.v AS SELECT x + 1 FROM t");
  assert_rows(db, "SELECT * FROM gpu_g", "1, 2");
  sql_run(db, "DETACH far");
  assert_rows(db, "SELECT * FROM gpu_g", "5, 6");
}

static int deny_main(void *context, int action, const char *first, const char *second,
                     const char *database, const char *view) {
  (void)context, (void)first, (void)second, (void)view;
  return action == SQLITE_READ && database && strcmp(database, "main") == 0 ? SQLITE_DENY
                                                                            : SQLITE_OK;
}

static void a_source_is_read_though_an_earlier_database_is_forbidden(void **state) {
  sqlite3 *db = open_with_far_sources(state);
  sqlite3_set_authorizer(db, deny_main, NULL);
  assert_rows(db, "SELECT * FROM gpu_g", "1, 2");
}

static void a_virtual_table_that_hides_a_source_is_an_error_unless_it_mirrors_it(void **state) {
  static const char *const others[] = {"other", "SELECT x + 1 AS x FROM main.t"};
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x PRIMARY KEY) WITHOUT ROWID; INSERT INTO t VALUES (1);"
              "CREATE TABLE other AS SELECT 2 AS x");
  sql_define(db, "g", "SELECT x FROM t");
  for (size_t i = 0; i < COUNT_OF(others); i++) {
    assert_rows(db, "SELECT x FROM gpu_g", "1");
    sql_run(db, sql_format("CREATE VIRTUAL TABLE temp.t USING gpusort(%s)", others[i]));
    assert_refused(db, "SELECT x FROM gpu_g", "temp.t is a virtual table");
    sql_run(db, "DROP TABLE temp.t");
  }
  sql_run(db, "CREATE VIRTUAL TABLE temp.t USING gpusort(main.t); INSERT INTO main.t VALUES (3)");
  assert_rows(db, "SELECT x FROM gpu_g ORDER BY x", "1; 3");
}

static void a_stored_table_works_after_reopening(void **state) {
  const char *path = sql_file("stored.db");
  sqlite3 *db = sql_open(state, path);
  sql_run(db, "CREATE TABLE t(x); INSERT INTO t VALUES (2), (3), (1);"
              "CREATE VIRTUAL TABLE g USING gpusort(SELECT x, x - lag(x) OVER (ORDER BY x) FROM t);"
              "ALTER TABLE g RENAME TO gaps");
  sql_close(db);
  db = sql_open_stock(path);
  assert_rows(db, "SELECT name, rootpage > 0 FROM sqlite_schema", "'t', 1; 'gaps', 0");
  assert_rows(db, "PRAGMA integrity_check", "'ok'");
  db = sql_open(state, sql_format("file:%s?mode=ro", path));
  assert_rows(db, "SELECT * FROM gaps ORDER BY x DESC", "3, 1; 2, 1; 1, NULL");
}

static void an_inner_loop_does_not_rescan(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 2000)"
              "SELECT i AS x, 'k' || i AS s FROM n");
  sql_mirror(db, "t");
  static const char *const conditions[] = {"g.x = t.x", "g.rowid = t.x", "g.s = t.s",
                                           "g.x BETWEEN t.x AND t.x"};
  for (size_t i = 0; i < COUNT_OF(conditions); i++) {
    sqlite3_stmt *join = sql_prepare(
        db, sql_format("SELECT count(*) FROM t CROSS JOIN gpu_t AS g ON %s", conditions[i]));
    assert_string_equal(sql_rest(join), "2000");
    assert_in_range(sqlite3_stmt_status(join, SQLITE_STMTSTATUS_VM_STEP, 0), 2000, 2000 * 50);
  }
}

static void the_query_plan_has_no_sorter(void **state) {
  const char *plan = sql_rows(open_numbers(state), "EXPLAIN QUERY PLAN SELECT id FROM gpu_t"
                                                   " WHERE y > 5 ORDER BY x DESC LIMIT 3");
  assert_contains(plan, "y >");
  assert_null(strstr(plan, "TEMP B-TREE"));
}

static void mistakes_are_named_and_leave_the_connection_usable(void **state) {
  sqlite3 *db = open_numbers(state);
  static const char *const arguments[][2] = {{"(missing)", "missing"},
                                             {"(nowhere.t)", "nowhere"},
                                             {"(SELECT prcie FROM t)", "prcie"},
                                             {"(gpu_t)", "virtual"},
                                             {"", "gpusort"},
                                             {"(t, w)", "gpusort"},
                                             {"(SELECT x FROM)", "gpusort"}};
  for (size_t i = 0; i < COUNT_OF(arguments); i++)
    assert_refused(db, sql_format("CREATE VIRTUAL TABLE temp.g USING gpusort%s", arguments[i][0]),
                   arguments[i][1]);
  assert_refused(db, "INSERT INTO gpu_t(x) VALUES (1)", "gpu_t");
  assert_refused(db, "UPDATE gpu_t SET x = 1", "gpu_t");
  assert_refused(db, "DELETE FROM gpu_v", "gpu_v");
  assert_each_like_stock(db, "SELECT * FROM # ORDER BY x, id");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(offset_spans_the_arms_of_a_union),
      SQL_ON_BOTH_BACKENDS(limit_follows_filters_that_the_table_cannot_see),
      SQL_ON_BOTH_BACKENDS(negative_limit_and_offset_mean_none),
      SQL_ON_BOTH_BACKENDS(reading_past_the_first_rows_stays_in_order),
      SQL_ON_BOTH_BACKENDS(distinct_keeps_its_order),
      SQL_ON_BOTH_BACKENDS(or_can_tell_rows_apart),
      SQL_ON_BOTH_BACKENDS(right_and_full_joins_can_tell_rows_apart),
      SQL_ON_BOTH_BACKENDS(ties_keep_source_order_in_both_directions),
      SQL_ON_BOTH_BACKENDS(many_constraints_and_keys_all_count),
      SQL_ON_BOTH_BACKENDS(long_in_lists_filter),
      SQL_ON_BOTH_BACKENDS(text_in_an_integer_column_is_above_every_number),
      SQL_ON_BOTH_BACKENDS(the_other_sides_affinity_decides_a_comparison),
      SQL_ON_BOTH_BACKENDS(a_text_bound_becomes_a_number_without_changing_the_parameter),
      SQL_ON_BOTH_BACKENDS(collations_order_and_filter_as_in_stock),
      SQL_ON_BOTH_BACKENDS(an_applications_collation_is_left_to_sqlite),
      SQL_ON_BOTH_BACKENDS(integers_and_reals_compare_exactly),
      SQL_ON_BOTH_BACKENDS(utf16_text_orders_by_its_stored_bytes),
      SQL_ON_BOTH_BACKENDS(tables_of_every_shape_are_mirrored),
      SQL_ON_BOTH_BACKENDS(columns_past_the_64th_are_read),
      SQL_ON_BOTH_BACKENDS(a_source_resolves_as_in_a_temp_view),
      SQL_ON_BOTH_BACKENDS(a_source_is_found_again_when_another_hides_it_or_it_goes),
      SQL_ON_CPU(a_view_that_hides_a_view_is_found),
      SQL_ON_CPU(a_database_that_comes_before_a_source_is_left_alone),
      SQL_ON_CPU(a_missing_source_locks_no_other_database),
      SQL_ON_CPU(a_view_is_found_again_once_its_database_is_detached),
      SQL_ON_CPU(a_source_is_read_though_an_earlier_database_is_forbidden),
      SQL_ON_BOTH_BACKENDS(a_virtual_table_that_hides_a_source_is_an_error_unless_it_mirrors_it),
      SQL_ON_BOTH_BACKENDS(a_stored_table_works_after_reopening),
      SQL_ON_BOTH_BACKENDS(an_inner_loop_does_not_rescan),
      SQL_ON_BOTH_BACKENDS(the_query_plan_has_no_sorter),
      SQL_ON_BOTH_BACKENDS(mistakes_are_named_and_leave_the_connection_usable)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
