/* A gpusort table is never stale, however its source changes, and holds no lock once it is read. */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/sql.h"

static const char create_source[] =
    "CREATE TABLE t(x INTEGER, s TEXT); INSERT INTO t VALUES (3, 'c'), (1, 'a'), (2, 'b');";

/* Reading also fills the cache, which the next change has to outdate. */
static void assert_current(sqlite3 *db) {
  assert_like_stock(db, "SELECT rowid, x, s FROM @t ORDER BY x DESC");
  assert_like_stock(db, "SELECT @sum(x), @max(s) FROM @t");
  assert_like_stock(db, "SELECT * FROM @v ORDER BY 1, 2");
}

static sqlite3 *mirrored(sqlite3 *db) {
  sql_mirror(db, "t");
  sql_define(db, "v", "SELECT upper(s), x - lag(x) OVER (ORDER BY s) FROM t");
  assert_current(db);
  return db;
}

enum storage { ROLLBACK_JOURNAL, WAL, MEMORY, STORAGES };

static sqlite3 *open_source(void **state, enum storage storage) {
  sqlite3 *db =
      sql_open(state, storage == MEMORY ? ":memory:" : sql_file(storage == WAL ? "wal" : "plain"));
  sql_run(db, storage == WAL ? "PRAGMA journal_mode = WAL" : "");
  sql_run(db, create_source);
  return mirrored(db);
}

/* Checks after each change, in each kind of database. */
#define assert_follows(state, ...) follow(state, (const char *[]){__VA_ARGS__, NULL})
static void follow(void **state, const char *const *changes) {
  for (enum storage storage = 0; storage < STORAGES; storage++) {
    sqlite3 *db = open_source(state, storage);
    for (const char *const *change = changes; *change; change++) {
      sql_run(db, *change);
      assert_current(db);
    }
  }
}

static void own_commits_are_seen(void **state) {
  assert_follows(state, "INSERT INTO t VALUES (9, 'z')", "UPDATE t SET x = -x, s = s || s",
                 "CREATE TABLE unrelated AS SELECT 1", "DELETE FROM t WHERE x = -1",
                 "DELETE FROM t");
}

static void writes_in_an_open_transaction_are_seen(void **state) {
  assert_follows(state, "BEGIN", "UPDATE t SET x = x * 5", "UPDATE t SET x = x + 1", "COMMIT");
}

static void writes_by_a_trigger_are_seen(void **state) {
  assert_follows(state,
                 ("CREATE TABLE u(n); CREATE TRIGGER copy AFTER INSERT ON u BEGIN"
                  " INSERT INTO t VALUES (new.n, 'n' || new.n); END"),
                 "INSERT INTO u VALUES (7)", "BEGIN; INSERT INTO u VALUES (8)",
                 "INSERT INTO u VALUES (9)", "COMMIT");
}

static void rollbacks_are_seen(void **state) {
  assert_follows(state, "BEGIN; UPDATE t SET x = x + 10", "SAVEPOINT p; UPDATE t SET x = x + 100",
                 "ROLLBACK TO p", "ROLLBACK", "BEGIN; UPDATE t SET x = x + 20", "ROLLBACK");
}

static void schema_changes_and_vacuum_are_seen(void **state) {
  assert_follows(state, "DELETE FROM t WHERE rowid = 1", "VACUUM", "ALTER TABLE t ADD COLUMN y",
                 ("DROP TABLE t; CREATE TABLE t(first, s TEXT, x INTEGER);"
                  "INSERT INTO t VALUES (0, 'q', 40), (0, 'r', 50)"),
                 "ALTER TABLE t DROP COLUMN first",
                 "BEGIN; DROP TABLE t; CREATE TABLE t(x INTEGER, s TEXT)", "ROLLBACK");
}

static void a_column_or_source_that_has_gone_is_an_error(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x, price); INSERT INTO t VALUES (1, 2)");
  sql_mirror(db, "t");
  assert_rows(db, "SELECT price FROM gpu_t", "2");
  sql_run(db, "DROP TABLE t; CREATE TABLE t(x, cost); INSERT INTO t VALUES (3, 4)");
  assert_refused(db, "SELECT price FROM gpu_t", "price");
  sql_run(db, "DROP TABLE t");
  assert_refused(db, "SELECT x FROM gpu_t", "t");
  sql_run(db, "CREATE TABLE t(x, price); INSERT INTO t VALUES (5, 6)");
  assert_rows(db, "SELECT price FROM gpu_t", "6");
}

static void a_table_whose_source_has_gone_can_be_dropped(void **state) {
  const char *path = sql_file("orphan.db");
  sql_run(sql_open(state, path),
          "CREATE TABLE t(x); CREATE VIRTUAL TABLE g USING gpusort(t); DROP TABLE t");
  sqlite3 *db = sql_open(state, path);
  sql_run(db, "DROP TABLE g");
  assert_rows(db, "SELECT count(*) FROM sqlite_schema", "0");
}

static void a_statement_that_writes_sees_the_source_as_of_its_first_read(void **state) {
  for (enum storage storage = 0; storage < STORAGES; storage++) {
    sqlite3 *db = open_source(state, storage);
    sql_run(db, "INSERT INTO t SELECT x + 3, s FROM gpu_t LIMIT 100");
    assert_rows(db, "SELECT x FROM gpu_t", "3; 1; 2; 6; 4; 5");
    sql_run(db,
            "INSERT INTO t SELECT x, s FROM (VALUES (1), (2)) CROSS JOIN gpu_t WHERE x > column1");
    assert_rows(db, "SELECT gpu_count(x) FROM gpu_t", "15");
    sql_run(db, "UPDATE t SET x = total FROM (SELECT s, gpu_sum(x) AS total FROM gpu_t GROUP BY s) "
                "AS g WHERE g.s = t.s");
    assert_rows(db, "SELECT DISTINCT s, x FROM gpu_t", "'c', 27; 'a', 13; 'b', 19");
  }
}

static void assert_writes_like_stock(sqlite3 *db, const char *pattern) {
  sql_run(db, sql_format("BEGIN; %s", sql_for_stock(pattern)));
  const char *expected = sql_rows(db, "SELECT * FROM t");
  sql_run(db, sql_format("ROLLBACK; BEGIN; %s", sql_for_gpusort(pattern)));
  assert_rows(db, "SELECT * FROM t", expected);
  sql_run(db, "ROLLBACK");
}

static void an_update_sees_its_own_rows_as_sqlite_does_or_is_refused(void **state) {
  static const char *const alike[] = {
      "UPDATE t SET s = (SELECT sum(g.x) FROM @t g WHERE g.x <= t.x)",
      "UPDATE t SET x = x - (SELECT avg(x) FROM @t)",
      "UPDATE t SET x = iif(rowid = 1, (SELECT 9 * max(x) FROM @t), (SELECT sum(x) FROM @t))",
      "DELETE FROM t WHERE x > (SELECT min(g.x) FROM @t g WHERE g.s < t.s)",
      "UPDATE t SET x = (SELECT sum(g.x) FROM @t g WHERE g.s <= t.s) WHERE rowid = 3",
      "UPDATE t SET x = (SELECT count(*) FROM t o WHERE o.s < t.s) WHERE x IN (SELECT max(x) FROM "
      "@t)",
      "CREATE TEMP TABLE k(a); CREATE TEMP TRIGGER r AFTER INSERT ON k BEGIN UPDATE t SET x = g.x "
      "+ 1 FROM @t g WHERE g.s > t.s AND g.s = 'c'; END; INSERT INTO k VALUES (1), (2)",
      "CREATE TEMP TRIGGER r BEFORE DELETE ON t WHEN (SELECT count(*) FROM @t) = 1 BEGIN SELECT "
      "RAISE(IGNORE); END; DELETE FROM t WHERE x IN (SELECT x FROM @t)",
      "CREATE TEMP TRIGGER r AFTER INSERT ON t BEGIN UPDATE t SET s = (SELECT count(*) FROM @t) "
      "WHERE rowid = new.rowid; END; INSERT INTO t SELECT * FROM @t UNION ALL SELECT * FROM @t",
      "UPDATE t SET s = (SELECT sum(g.x) FROM @t g WHERE g.x <= t.x) RETURNING s, x",
      /* These have changed rows by the time of their first scan. */
      "UPDATE t SET x = iif(rowid < 2, 0, (SELECT sum(g.x) FROM @t g WHERE g.rowid < t.rowid))",
      "INSERT INTO t(rowid) VALUES (9), (1), (2) ON CONFLICT DO UPDATE SET x = (SELECT sum(x) FROM "
      "@t g WHERE g.s >= t.s)",
      "CREATE TEMP TABLE k(a); CREATE TEMP VIEW u AS SELECT * FROM @t; CREATE TEMP TRIGGER r AFTER "
      "INSERT ON k BEGIN UPDATE t SET x = (SELECT sum(x) FROM u WHERE u.s <= t.s); END; INSERT "
      "INTO "
      "k VALUES (1), (2)",
      "CREATE TEMP TABLE k AS SELECT x AS a FROM t; CREATE TEMP TRIGGER r AFTER UPDATE ON k BEGIN "
      "INSERT INTO t VALUES (new.a + 9, 'z'); END; UPDATE k SET a = iif(rowid < 2, 0, (SELECT "
      "count(*) FROM @t WHERE x > a))"};
  static const char *const refused[] = {
      "UPDATE t SET x = (SELECT sum(g.x) FROM gpu_t g WHERE g.s <= t.s)",
      "UPDATE OR FAIL main.\"T\" SET s = s, ([X]) = (SELECT sum(x) FROM gpu_t g WHERE g.rowid < "
      "t.rowid)",
      "INSERT INTO t(rowid) SELECT x FROM gpu_t WHERE 1 ON CONFLICT DO UPDATE SET x = (SELECT "
      "sum(x) FROM gpu_t)",
      "UPDATE t SET rowid = rowid + 9, s = (SELECT sum(x) FROM gpu_t g WHERE g.x < t.x)",
      "UPDATE OR REPLACE t SET s = (SELECT sum(x) FROM gpu_t g WHERE g.x < t.x)",
      "UPDATE editable SET x = (SELECT sum(x) FROM gpu_t g WHERE g.s <= editable.s)",
      "UPDATE copy SET n = (SELECT count(*) FROM gpu_t WHERE x > n)",
      "UPDATE events SET a = (SELECT count(*) FROM gpu_t WHERE x > a)"};
  static const char *const refused_outside_a_transaction[] = {
      "INSERT INTO t(rowid) VALUES (1), (2) ON CONFLICT DO UPDATE SET x = (SELECT sum(x) FROM "
      "gpu_t g WHERE g.s <= t.s)",
      "INSERT INTO events VALUES (1)"};
  sqlite3 *db = open_source(state, MEMORY);
  for (size_t i = 0; i < COUNT_OF(alike); i++)
    assert_writes_like_stock(db, alike[i]);
  sql_run(db,
          "CREATE TABLE events(a); INSERT INTO events VALUES (1), (1); CREATE TEMP VIEW w AS "
          "SELECT * FROM gpu_t;"
          "CREATE TEMP TRIGGER r AFTER INSERT ON events BEGIN UPDATE t SET x = (SELECT sum(x) FROM "
          "w WHERE w.s <= t.s); END;"
          "CREATE TEMP TRIGGER q AFTER UPDATE ON events BEGIN INSERT INTO t VALUES (9, 'z'); END;"
          "CREATE VIEW editable AS SELECT * FROM t; CREATE TRIGGER e INSTEAD OF UPDATE ON editable "
          "BEGIN UPDATE t SET x = new.x WHERE s = old.s; END;"
          "CREATE TABLE copy AS SELECT (SELECT sum(x) FROM w WHERE x > a) AS n FROM events;"
          "CREATE TRIGGER c AFTER UPDATE ON copy BEGIN DELETE FROM t; END");
  for (size_t i = 0; i < COUNT_OF(refused_outside_a_transaction); i++)
    assert_refused(db, refused_outside_a_transaction[i], "write UPDATE ... FROM gpu_t");
  sql_run(db, "BEGIN");
  for (size_t i = 0; i < COUNT_OF(refused); i++)
    assert_refused(db, refused[i], "write UPDATE ... FROM gpu_t");
  assert_rows(db, "SELECT x FROM t", "3; 1; 2");
  assert_rows(db, "SELECT a FROM events", "1; 1");
  assert_rows(
      db,
      "INSERT INTO t(x) VALUES ((SELECT max(x) FROM w) + 1) RETURNING x, (SELECT max(x) FROM w)",
      "4, 4");
  sql_run(db, "DELETE FROM t RETURNING (SELECT sum(g.x) FROM gpu_t g WHERE g.s <= t.s)");
  assert_rows(db, "SELECT count(*) FROM gpu_t", "0");
}

static void an_inserts_select_never_sees_the_new_rows(void **state) {
  static const char *const scan_first[] = {
      "SELECT x + 1 FROM @t UNION ALL SELECT 500 UNION ALL SELECT max(x) FROM @t",
      "SELECT 500 UNION ALL SELECT x + 1 FROM @t ORDER BY 1",
      "SELECT a FROM o WHERE NOT EXISTS (SELECT 1 FROM @t WHERE x = a)",
      "SELECT ifnull(x, a) FROM o LEFT JOIN @t ON x = a",
      "SELECT max(x) + a FROM o, @t GROUP BY a",
      "VALUES ((SELECT max(x) FROM @t) + 1), ((SELECT max(x) FROM @t) + 2)"};
  static const char *const write_first[] = {
      "SELECT 500 UNION ALL SELECT x + 1 FROM @t", "VALUES (500), ((SELECT max(x) FROM @t))",
      "SELECT ifnull(a, (SELECT max(x) FROM @t)) FROM o",
      "SELECT a FROM o WHERE a > 100 OR (SELECT max(x) FROM @t) < 100"};
  sqlite3 *db = open_source(state, MEMORY);
  sql_run(db, "CREATE TABLE o(a); INSERT INTO o VALUES (500), (NULL), (2), (500)");
  for (size_t i = 0; i < COUNT_OF(scan_first); i++)
    assert_writes_like_stock(db, sql_format("INSERT INTO t(x) %s", scan_first[i]));
  for (size_t i = 0; i < COUNT_OF(write_first); i++) {
    const char *insert = sql_for_gpusort(sql_format("INSERT INTO t(x) %s", write_first[i]));
    assert_refused(db, insert, "select into a temporary table first");
    assert_refused(db,
                   sql_format("BEGIN; CREATE TEMP TRIGGER r AFTER DELETE ON o BEGIN %s; END; "
                              "DELETE FROM o WHERE a = 2",
                              insert),
                   "roll back, as some rows may have changed");
    sql_run(db, "ROLLBACK");
    assert_rows(db, "SELECT x FROM t", "3; 1; 2");
    assert_writes_like_stock(
        db,
        sql_format("CREATE TEMP TABLE r AS %s; INSERT INTO t(x) SELECT * FROM r", write_first[i]));
  }
}

static void run_sql(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  sqlite3 *db = sqlite3_context_db_handle(context);
  if (sqlite3_exec(db, (const char *)sqlite3_value_text(arguments[0]), NULL, NULL, NULL))
    sqlite3_result_error(context, sqlite3_errmsg(db), -1);
}

static void a_write_is_checked_beside_another_statement_that_scans_the_table(void **state) {
  static const char twice[] = "INSERT INTO t SELECT * FROM gpu_t UNION ALL SELECT * FROM gpu_t";
  sqlite3 *db = open_source(state, MEMORY);
  sqlite3_create_function(db, "run", 1, SQLITE_UTF8, NULL, run_sql, NULL, NULL);
  assert_refused(db, sql_format("SELECT run(%Q) FROM gpu_t", twice), "would show the new rows");
  assert_refused(
      db, "SELECT run('UPDATE t SET x = (SELECT sum(x) FROM gpu_t WHERE s <= t.s)') FROM gpu_t",
      "write UPDATE ... FROM");
  assert_refused(db, "INSERT INTO t SELECT x, run('SELECT count(*) FROM gpu_t') FROM gpu_t",
                 "a function reads gpu_t during an INSERT");
  assert_rows(db, "SELECT x FROM t", "3; 1; 2");
  sql_run(db, "CREATE TABLE log(a); INSERT INTO log SELECT run('SELECT x FROM gpu_t') FROM gpu_t");
  sqlite3_stmt *half_read = sql_prepare(db, "INSERT INTO log SELECT x FROM gpu_t RETURNING a");
  assert_int_equal(sqlite3_step(half_read), SQLITE_ROW);
  sql_run(db, twice);
  assert_rows(db, "SELECT count(*) FROM t", "9");
  assert_refused(db, "INSERT INTO t(x) SELECT 0 UNION ALL SELECT x FROM gpu_t", "roll back");
}

static void only_a_generated_column_that_is_read_stops_an_update(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x, y, twice AS (2 * y) STORED); INSERT INTO t VALUES (1, 1), (2, 2)");
  sql_mirror(db, "t");
  assert_writes_like_stock(db, "UPDATE t SET y = (SELECT sum(x) FROM @t g WHERE g.x <= t.x)");
  assert_refused(db, "UPDATE t SET y = (SELECT sum(twice) FROM gpu_t g WHERE g.x <= t.x)",
                 "write UPDATE ... FROM");
}

static void a_large_table_is_not_read_again_for_each_of_its_rows(void **state) {
  sqlite3 *db = open_source(state, MEMORY);
  sql_run(db, "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 50000) INSERT "
              "INTO t(x) SELECT 9 FROM c");
  assert_refused(db, "UPDATE t SET x = 9 RETURNING (SELECT count(*) FROM gpu_t WHERE x < t.x)",
                 "write UPDATE ... FROM");
  assert_rows(db, "SELECT min(x) FROM t", "1");
}

/* FTS5 keeps statements of its own running, and blobs open. */
static void a_scan_finds_its_statement_among_others_that_are_running(void **state) {
  sqlite3 *db = open_source(state, MEMORY);
  sql_run(db, "CREATE VIRTUAL TABLE f USING fts5(s, body); INSERT INTO f SELECT s, 'hello' FROM t");
  assert_like_stock_in_any_order(db,
                                 "SELECT x FROM @t g JOIN f ON f.s = g.s WHERE f MATCH 'hello'");
  assert_refused(db,
                 "UPDATE t SET x = (SELECT sum(x) FROM gpu_t g WHERE g.s <= t.s) WHERE rowid IN "
                 "(SELECT rowid FROM f WHERE f MATCH 'hello')",
                 "write UPDATE ... FROM gpu_t");
}

/* SQLite might keep the rows of these from one run of the subquery to the next. */
static void a_refusal_that_may_come_after_a_write_says_to_roll_back(void **state) {
  static const char *const subqueries[] = {
      "(SELECT n FROM gpu_sums g WHERE g.s = t.s)",
      "(SELECT sum(g.x) FROM gpu_t g JOIN gpu_t h USING (s) WHERE g.s <= t.s)",
      "(SELECT sum(x) FROM gpu_pairs g WHERE g.s <= t.s)"};
  sqlite3 *db = open_source(state, MEMORY);
  sql_define(db, "sums", "SELECT s, sum(x) AS n FROM t GROUP BY s");
  sql_define(db, "pairs", "SELECT s, a.x FROM t a JOIN t b USING (s)");
  for (size_t i = 0; i < COUNT_OF(subqueries); i++) {
    const char *late[] = {sql_format("UPDATE t SET x = iif(rowid < 2, 0, %s)", subqueries[i]),
                          sql_format("UPDATE t SET x = 0 RETURNING %s", subqueries[i])};
    for (size_t k = 0; k < COUNT_OF(late); k++) {
      assert_refused(db, late[k], "gpusort: the statement changes");
      assert_refused(db, sql_format("BEGIN; UPDATE t SET x = %s", subqueries[i]),
                     "gpusort: the statement changes");
      assert_rows(db, "SELECT x FROM t", "3; 1; 2");
      assert_refused(db, late[k], "roll back, as some rows may have changed");
      sql_run(db, "ROLLBACK");
    }
  }
}

static void a_correlated_subquery_of_returning_sees_each_change(void **state) {
  static const char *const statements[] = {
      "DELETE FROM t RETURNING x, (SELECT sum(g.x) FROM @t g WHERE g.x > t.x - 9)",
      "INSERT INTO t(x) VALUES (7), (7), (7) RETURNING (SELECT count(*) FROM @t g WHERE g.x = t.x)",
      "UPDATE t SET x = x + 10 RETURNING (SELECT sum(g.x) FROM @t g WHERE g.x > t.x - 99)"};
  sqlite3 *db = open_source(state, MEMORY);
  for (size_t i = 0; i < COUNT_OF(statements); i++) {
    sql_run(db, "BEGIN");
    const char *expected = sql_rows(db, sql_for_stock(statements[i]));
    sql_run(db, "ROLLBACK; BEGIN");
    assert_rows(db, sql_for_gpusort(statements[i]), expected);
    sql_run(db, "ROLLBACK");
  }
}

static void copy_over(const char *from, const char *to) {
  assert_int_equal(system(sql_format("cp %s %s", from, to)), 0);
}

/* The two files have had the same commits, and so have the same counters. */
static void a_file_that_is_overwritten_in_place_is_read_again(void **state) {
  static const char *const endings[] = {"", "PRAGMA wal_checkpoint",
                                        "PRAGMA wal_checkpoint(TRUNCATE)"};
  for (size_t way = 0; way < 2 * COUNT_OF(endings); way++) {
    const char *paths[2];
    sqlite3 *db = NULL;
    for (int i = 0; i < 2; i++) {
      if (db)
        sql_close(db);
      db = sql_open(state, paths[i] = sql_file(sql_format("%d-%d", (int)way, i)));
      sql_run(db, sql_format("PRAGMA journal_mode = %s; %s UPDATE t SET x = x + %d",
                             way / 2 ? "WAL" : "DELETE", create_source, 10 * (i + 1)));
    }
    mirrored(db);
    sql_run(db, endings[way / 2]);
    if (way % 2) {
      sql_let_files_age();
      assert_current(db);
    }
    copy_over(paths[0], paths[1]);
    sql_run(db, "PRAGMA shrink_memory");
    assert_rows(db, "SELECT x FROM t", "13; 11; 12");
    assert_current(db);
  }
}

static void a_backup_may_change_the_reserved_bytes_in_the_log(void **state) {
  sqlite3 *db = sql_open(state, sql_file("live")), *saved = sql_open_stock(sql_file("saved"));
  sql_run(db, "PRAGMA journal_mode = WAL; CREATE TABLE z(a)");
  sqlite3_file_control(saved, "main", SQLITE_FCNTL_RESERVE_BYTES, &(int){12});
  sql_run(saved, sql_format("%s UPDATE t SET s = printf('%%.*c', 9000 + x, s)", create_source));
  sqlite3_backup *backup = sqlite3_backup_init(db, "main", saved, "main");
  assert_int_equal(sqlite3_backup_step(backup, -1), SQLITE_DONE);
  sqlite3_backup_finish(backup);
  mirrored(db);
}

static void a_real_stays_real_when_sql_reads_it_backwards(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db,
          "CREATE TABLE t(q INT, r REAL AS (q), s REAL); INSERT INTO t(q, s) VALUES (3, 1), (4, "
          "2.5); PRAGMA reverse_unordered_selects = 1");
  sql_mirror(db, "t");
  assert_rows(db, "SELECT r, s FROM gpu_t", "3.0, 1.0; 4.0, 2.5");
}

static void incremental_blob_writes_are_seen(void **state) {
  for (enum storage storage = 0; storage < STORAGES; storage++) {
    sqlite3 *db = open_source(state, storage);
    sqlite3_blob *blob;
    assert_int_equal(sqlite3_blob_open(db, "main", "t", "s", 2, 1, &blob), SQLITE_OK);
    for (const char *letter = "zy"; *letter; letter++) {
      assert_int_equal(sqlite3_blob_write(blob, letter, 1, 0), SQLITE_OK);
      assert_current(db);
    }
    assert_int_equal(sqlite3_blob_close(blob), SQLITE_OK);
    assert_rows(db, "SELECT gpu_max(s) FROM gpu_t", "'y'");
  }
}

/* The other connection has no busy timeout, so a lock left behind fails its write. */
static void another_connections_commits_are_seen(void **state) {
  for (enum storage storage = 0; storage < MEMORY; storage++) {
    sqlite3 *db = open_source(state, storage),
            *other = sql_open_stock(sqlite3_db_filename(db, "main"));
    for (int total = 9; total < 18; total += 3) {
      sql_run(other, "UPDATE t SET x = x + 1");
      assert_int_equal(sql_integer(db, "SELECT gpu_sum(x) FROM gpu_t"), total);
      assert_current(db);
      assert_int_equal(sql_integer(other, "PRAGMA wal_checkpoint(TRUNCATE)"), 0);
    }
  }
}

static void a_table_can_be_created_after_another_connections_ddl(void **state) {
  sqlite3 *db = open_source(state, WAL), *other = sql_open_stock(sqlite3_db_filename(db, "main"));
  for (int i = 0; i < 4; i++) {
    sql_run(other, sql_format("CREATE TABLE new%d AS SELECT 7 AS x", i));
    sql_run(db, i % 2 ? "BEGIN" : "");
    sql_run(db, sql_format("CREATE VIRTUAL TABLE temp.g%d USING gpusort(%s)", i,
                           i < 2 ? "t" : sql_format("new%d", i)));
    assert_rows(db, sql_format("SELECT max(x) FROM g%d", i), i < 2 ? "3" : "7");
    sql_run(db, i % 2 ? "COMMIT" : "");
    assert_current(db);
  }
  assert_rows(db, "SELECT count(*) FROM temp.sqlite_master WHERE name GLOB 'g?'", "4");
}

static void a_read_transaction_keeps_its_snapshot(void **state) {
  sqlite3 *db = open_source(state, WAL), *other = sql_open_stock(sqlite3_db_filename(db, "main"));
  sql_run(db, "SELECT gpu_evict(); BEGIN; SELECT count(*) FROM t");
  sql_run(other, "UPDATE t SET x = 100; PRAGMA wal_checkpoint");
  assert_rows(db, "SELECT gpu_sum(x) FROM gpu_t", "6");
  sql_run(db, "COMMIT");
  assert_rows(db, "SELECT gpu_sum(x) FROM gpu_t", "300");
}

static void no_lock_outlasts_a_statement_that_stops_early(void **state) {
  sqlite3 *db = open_source(state, ROLLBACK_JOURNAL);
  sqlite3 *other = sql_open_stock(sqlite3_db_filename(db, "main"));
  sqlite3_stmt *statement = sql_prepare(db, "SELECT x FROM gpu_t ORDER BY x");
  assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
  sqlite3_reset(statement);
  sql_run(other, "UPDATE t SET x = 9223372036854775807");
  assert_refused(db, "SELECT gpu_sum(x) FROM gpu_t", "integer overflow");
  sql_run(other, "BEGIN EXCLUSIVE");
  assert_refused(db, "SELECT x FROM gpu_t", "locked");
  sql_run(other, "UPDATE t SET x = 1; COMMIT");
  assert_current(db);
}

static sqlite3 *open_other_source(const char *path, int value) {
  sqlite3 *db = sql_open_stock(path);
  sql_run(db, sql_format("%s UPDATE t SET x = x * %d", create_source, value));
  return db;
}

static void a_backup_into_the_database_is_seen(void **state) {
  for (enum storage storage = 0; storage < STORAGES; storage++) {
    sqlite3 *db = open_source(state, storage);
    sqlite3_backup *backup =
        sqlite3_backup_init(db, "main", open_other_source(":memory:", 7), "main");
    assert_int_equal(sqlite3_backup_step(backup, -1), SQLITE_DONE);
    assert_int_equal(sqlite3_backup_finish(backup), SQLITE_OK);
    assert_rows(db, "SELECT gpu_sum(x) FROM gpu_t", "42");
  }
}

/* In this case and the next, the databases have the same history, so their version numbers agree.
 */
static void deserialized_databases_are_told_apart(void **state) {
  sqlite3 *db = open_source(state, MEMORY);
  for (int value = 2; value < 6; value++) {
    sqlite3_int64 size;
    unsigned char *image =
        sqlite3_serialize(open_other_source(":memory:", value), "main", &size, 0);
    assert_int_equal(
        sqlite3_deserialize(db, "main", image, size, size, SQLITE_DESERIALIZE_FREEONCLOSE),
        SQLITE_OK);
    assert_int_equal(sql_integer(db, "SELECT gpu_sum(x) FROM gpu_t"), 6 * value);
  }
}

static void files_attached_under_one_name_are_told_apart(void **state) {
  sqlite3 *db = sql_db(state);
  for (int value = 2; value < 6; value++) {
    const char *path = sql_file(sql_format("%d.db", value));
    open_other_source(path, value);
    sql_run(db, sql_format("ATTACH %Q AS far;"
                           "CREATE VIRTUAL TABLE IF NOT EXISTS temp.g USING gpusort(far.t)",
                           path));
    assert_int_equal(sql_integer(db, "SELECT gpu_sum(x) FROM g"), 6 * value);
    sql_run(db, "DETACH far");
  }
  assert_refused(db, "SELECT x FROM g", "far");
}

static void dirty_reads_of_a_shared_cache_are_seen(void **state) {
  const char *uri = sql_format("file:%s?cache=shared", sql_file("shared.db"));
  sqlite3 *writer = open_other_source(uri, 1), *db = mirrored(sql_open(state, uri));
  sql_run(db, "PRAGMA read_uncommitted = ON");
  sql_run(writer, "BEGIN; UPDATE t SET x = 10");
  assert_rows(db, "SELECT gpu_sum(x) FROM gpu_t", "30");
  sql_run(writer, "ROLLBACK");
  assert_rows(db, "SELECT gpu_sum(x) FROM gpu_t", "6");
}

static void each_open_cursor_keeps_its_rows_through_refresh_and_eviction(void **state) {
  enum { CURSORS = 24 };
  sqlite3 *db = sql_open(state, sql_file("cursors.db"));
  sql_run(db, "CREATE TABLE t AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 3000)"
              "SELECT i * 37 % 1009 AS x, 'row ' || i AS s FROM n");
  sql_mirror(db, "t");
  sqlite3_stmt *cursors[CURSORS];
  const char *expected[CURSORS];
  for (int i = 0; i < CURSORS; i++) {
    const char *pattern =
        i % 2 ? "SELECT x, s FROM @t ORDER BY x" : "SELECT x, s FROM @t WHERE x > 99";
    cursors[i] = sql_prepare(db, sql_for_gpusort(pattern));
    expected[i] = sql_rows(db, sql_format("%s LIMIT -1 OFFSET 1", sql_for_stock(pattern)));
    assert_int_equal(sqlite3_step(cursors[i]), SQLITE_ROW);
    sql_run(db, i % 3 ? "UPDATE t SET x = x * 3 % 1009, s = 'row ' || x" : "SELECT gpu_evict()");
  }
  for (int i = 0; i < CURSORS; i++)
    assert_string_equal(sql_rest(cursors[i * 7 % CURSORS]), expected[i * 7 % CURSORS]);
}

/* Commits one transfer between far-apart rows after another, until `stop` is closed. */
static _Noreturn void keep_writing(const char *path, int stop) {
  sqlite3 *db;
  int code = sqlite3_open(path, &db);
  sqlite3_busy_timeout(db, 10000);
  char byte;
  for (int i = 0; code == SQLITE_OK && read(stop, &byte, 1) != 0; i++) {
    code = sqlite3_exec(
        db,
        "PRAGMA synchronous = OFF; BEGIN IMMEDIATE;"
        "UPDATE t SET x = x + 7, moves = moves + 1 WHERE rowid = 1 + (SELECT abs(random() % 9000));"
        "UPDATE t SET x = x - 7 WHERE rowid = 20000 - (SELECT abs(random() % 9000)); COMMIT",
        NULL, NULL, NULL);
    if (i % 2)
      sqlite3_wal_checkpoint(db, NULL);
    usleep(i % 5 * 500);
  }
  _exit(code);
}

static void a_reader_never_sees_half_of_a_writers_commit(void **state) {
  const char *path = sql_file("live.db");
  sqlite3 *db = sql_open(state, path);
  sql_run(db, "PRAGMA journal_mode = WAL; CREATE TABLE t AS"
              " WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 20000)"
              " SELECT 50 AS x, 0 AS moves FROM n");
  sql_close(db);
  int stop[2], status;
  assert_int_equal(pipe2(stop, O_NONBLOCK), 0);
  pid_t writer = fork();
  assert_true(writer >= 0);
  close(stop[writer ? 0 : 1]);
  if (!writer)
    keep_writing(path, stop[0]);
  db = sql_open(state, path);
  sqlite3_busy_timeout(db, 10000);
  sql_mirror(db, "t");
  for (int64_t versions = 0, last = 0; versions < 60;) {
    assert_rows(db, "SELECT gpu_sum(x) FROM gpu_t", "1000000");
    assert_rows(db, "SELECT sum(x - 50) - 7 * sum(moves) FROM gpu_t WHERE rowid <= 9000", "0");
    int64_t moves = sql_integer(db, "SELECT gpu_sum(moves) FROM gpu_t");
    assert_true(moves >= last);
    assert_int_equal(waitpid(writer, &status, WNOHANG), 0);
    versions += moves > last;
    last = moves;
  }
  close(stop[1]);
  assert_int_equal(waitpid(writer, &status, 0), writer);
  assert_int_equal(status, 0);
  assert_int_equal(sql_integer(sql_open_stock(path), "PRAGMA wal_checkpoint(TRUNCATE)"), 0);
  assert_like_stock(db, "SELECT * FROM @t ORDER BY x LIMIT 50");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(own_commits_are_seen),
      SQL_ON_BOTH_BACKENDS(writes_in_an_open_transaction_are_seen),
      SQL_ON_BOTH_BACKENDS(writes_by_a_trigger_are_seen),
      SQL_ON_BOTH_BACKENDS(rollbacks_are_seen),
      SQL_ON_BOTH_BACKENDS(schema_changes_and_vacuum_are_seen),
      SQL_ON_BOTH_BACKENDS(a_column_or_source_that_has_gone_is_an_error),
      SQL_ON_BOTH_BACKENDS(a_table_whose_source_has_gone_can_be_dropped),
      SQL_ON_BOTH_BACKENDS(a_statement_that_writes_sees_the_source_as_of_its_first_read),
      SQL_ON_BOTH_BACKENDS(an_update_sees_its_own_rows_as_sqlite_does_or_is_refused),
      SQL_ON_BOTH_BACKENDS(an_inserts_select_never_sees_the_new_rows),
      SQL_ON_CPU(a_write_is_checked_beside_another_statement_that_scans_the_table),
      SQL_ON_CPU(only_a_generated_column_that_is_read_stops_an_update),
      SQL_ON_CPU(a_large_table_is_not_read_again_for_each_of_its_rows),
      SQL_ON_CPU(a_scan_finds_its_statement_among_others_that_are_running),
      SQL_ON_CPU(a_refusal_that_may_come_after_a_write_says_to_roll_back),
      SQL_ON_BOTH_BACKENDS(a_correlated_subquery_of_returning_sees_each_change),
      SQL_ON_BOTH_BACKENDS(a_file_that_is_overwritten_in_place_is_read_again),
      SQL_ON_CPU(a_backup_may_change_the_reserved_bytes_in_the_log),
      SQL_ON_CPU(a_real_stays_real_when_sql_reads_it_backwards),
      SQL_ON_BOTH_BACKENDS(incremental_blob_writes_are_seen),
      SQL_ON_BOTH_BACKENDS(another_connections_commits_are_seen),
      SQL_ON_CPU(a_table_can_be_created_after_another_connections_ddl),
      SQL_ON_BOTH_BACKENDS(a_read_transaction_keeps_its_snapshot),
      SQL_ON_BOTH_BACKENDS(no_lock_outlasts_a_statement_that_stops_early),
      SQL_ON_BOTH_BACKENDS(a_backup_into_the_database_is_seen),
      SQL_ON_BOTH_BACKENDS(deserialized_databases_are_told_apart),
      SQL_ON_BOTH_BACKENDS(files_attached_under_one_name_are_told_apart),
      SQL_ON_BOTH_BACKENDS(dirty_reads_of_a_shared_cache_are_seen),
      SQL_ON_BOTH_BACKENDS(each_open_cursor_keeps_its_rows_through_refresh_and_eviction),
      SQL_ON_BOTH_BACKENDS(a_reader_never_sees_half_of_a_writers_commit)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
