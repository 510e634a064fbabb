/* After a commit only the changed pages are decoded, and all that is cached follows. */
#include "tests/support/sql.h"

#include <unistd.h>

#define SERIES(count)                                                                              \
  "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT " #count ") "

struct live {
  sqlite3 *db, *writer;
};

static struct live open_live(void **state, const char *journal_mode, const char *options) {
  static int files;
  const char *path = sql_file(sql_format("live%d.db", files++));
  sqlite3 *writer = sql_open_stock(path);
  sql_run(
      writer,
      sql_format("PRAGMA journal_mode = %s; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;"
                 "PRAGMA wal_autocheckpoint = 0; CREATE TABLE other(a);"
                 "CREATE TABLE t(id INTEGER PRIMARY KEY, x, kind TEXT, name TEXT) %s;" SERIES(
                     40000) "INSERT INTO t SELECT 2 * i, i %% 1000, 'kind ' || i %% 9, 'Name ' || "
                            "(i * 7919 %% 40009) FROM c",
                 journal_mode, options));
  sql_let_files_age();
  return (struct live){sql_open(state, path), writer};
}

static const char *last_read(sqlite3 *db) {
  return sql_text(db, "SELECT read || ': ' || read_reason FROM gpu_stats ORDER BY id DESC");
}

static const char *const GROUPS =
    "SELECT kind, sum(x), count(*), min(name), max(id) FROM t GROUP BY kind";

static void assert_reads(struct live live, const char *change, const char *read) {
  sql_run(live.writer, change);
  assert_like_stock(live.db, "SELECT * FROM @v");
  assert_string_equal(last_read(live.db), read);
}

static const char *const CHANGES[] = {
    "INSERT INTO t SELECT id + 80000, x, kind, name FROM t LIMIT 100",
    "UPDATE t SET x = x + 1 WHERE id IN (10, 40000, 79000)",
    "DELETE FROM t WHERE id IN (2, 30000, 80002)",
    "INSERT INTO t SELECT id + 1, 5, 'a new kind', 'A' || id FROM t WHERE id / 1000 = 20",
    "DELETE FROM t WHERE id BETWEEN 50000 AND 53000",
    "DELETE FROM t WHERE id < 12000",
    "UPDATE t SET x = NULL, kind = NULL WHERE id = 60000",
    "UPDATE t SET x = 2.5, name = x'00' WHERE id = 60000",
    "DELETE FROM t WHERE id = 60000 OR kind = 'a new kind'",
    "INSERT INTO t VALUES (1000000, 'NA', 'zebra', '')"};

static void only_changed_pages_are_decoded(void **state) {
  for (int variant = 0; variant < 4; variant++) {
    bool wal = variant % 2;
    struct live live = open_live(state, wal ? "WAL" : "DELETE", variant / 2 ? "WITHOUT ROWID" : "");
    sql_define(live.db, "v", GROUPS);
    sql_mirror(live.db, "t");
    assert_reads(live, "", "all: not in the cache");
    assert_rows(live.db, "SELECT reader FROM gpu_stats ORDER BY id DESC LIMIT 1", "'pages'");
    assert_reads(live, "", "nothing: the cache is up to date");
    for (size_t i = 0; i < COUNT_OF(CHANGES); i++) {
      assert_reads(live, CHANGES[i],
                   wal ? "changed pages: the log lists them"
                       : "changed pages: found by comparing every page");
      assert_like_stock(live.db, "SELECT * FROM @t");
      assert_select_like_stock(
          live.db, "SELECT min(x), max(x), min(name), max(kind), count(DISTINCT kind) FROM t");
    }
    assert_reads(live, "INSERT INTO other VALUES (1)",
                 wal ? "nothing: the log lists no change to the table"
                     : "nothing: comparing every page found no change");
    assert_reads(live, "UPDATE t SET x = 1", "all: too many rows have changed");
    assert_reads(live, "DELETE FROM t", "all: a new load takes less memory");
  }
}

static void a_restarted_log_is_made_up_for_by_comparing(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_define(live.db, "v", GROUPS);
  assert_reads(live, "", "all: not in the cache");
  assert_reads(live, "PRAGMA wal_checkpoint", "nothing: comparing every page found no change");
  assert_reads(live, "UPDATE t SET x = 7 WHERE id = 2",
               "changed pages: found by comparing every page");
  assert_reads(live,
               "UPDATE t SET x = 8 WHERE id = 4000; PRAGMA wal_checkpoint(TRUNCATE); DELETE FROM t "
               "WHERE id = 9000",
               "changed pages: found by comparing every page");
  assert_reads(live, "UPDATE t SET x = 9 WHERE id = 2", "changed pages: the log lists them");
}

static void temporary_ddl_keeps_everything(void **state) {
  struct live live = open_live(state, "WAL", "");
  sqlite3 *in_memory = sql_db(state);
  sql_run(in_memory, "CREATE TABLE t(id, x, kind, name); INSERT INTO t VALUES (1, 2, 'a', 'b')");
  for (int i = 0; i < 2; i++, live.db = in_memory) {
    sql_define(live.db, "v", GROUPS);
    assert_reads(live, "", "all: not in the cache");
    sql_run(live.db, "CREATE TEMP TABLE notes(a); CREATE VIRTUAL TABLE temp.next USING gpusort(t); "
                     "DROP TABLE notes");
    assert_reads(live, "", "nothing: the cache is up to date");
  }
}

static void a_change_in_an_overflow_page_alone_is_seen(void **state) {
  for (int variant = 0; variant < 4; variant++) {
    struct live live =
        open_live(state, variant % 2 ? "WAL" : "DELETE", variant / 2 ? "WITHOUT ROWID" : "");
    sql_run(live.writer, "UPDATE t SET kind = printf('%.20000c', 'k') || id WHERE id % 400 = 0");
    sql_define(live.db, "v", "SELECT sum(x) FROM t");
    assert_reads(live, "", "all: not in the cache");
    sql_define(live.db, "behind", "SELECT max(name) FROM t");
    sql_define(live.db, "inside", "SELECT sum(instr(kind, 'x')) FROM t");
    for (int turn = 0; turn < 4; turn++) {
      assert_like_stock(live.db, "SELECT * FROM @behind");
      sql_run(live.writer,
              sql_format("UPDATE t SET name = 'Z%d' || substr(name, 3) WHERE id = 6000", turn));
      assert_like_stock(live.db, "SELECT * FROM @behind");
      assert_contains(last_read(live.db), "changed pages");
      assert_like_stock(live.db, "SELECT * FROM @inside");
      sql_run(
          live.writer,
          sql_format(
              "UPDATE t SET kind = substr(kind, 1, %d) || 'x' || substr(kind, %d) WHERE id = 8000",
              12000 - turn, 12002 - turn));
      assert_like_stock(live.db, "SELECT * FROM @inside");
      assert_contains(last_read(live.db), "changed pages");
    }
  }
}

/* The pages of `kind` are only passed through. Its chains are in one piece at first. Then they are
 * written again, in place or into the holes that another table has left. */
static void chains_are_followed_wherever_their_pages_lie(void **state) {
  for (int variant = 0; variant < 4; variant++) {
    struct live live =
        open_live(state, variant % 2 ? "WAL" : "DELETE", variant / 2 ? "WITHOUT ROWID" : "");
    sql_run(live.writer,
            "UPDATE t SET kind = printf('%.*c', id * 3, 'k') WHERE id % 4000 = 0;" SERIES(
                900) "INSERT INTO other SELECT zeroblob(3000 + i % 5 * 4000) FROM c");
    sql_define(live.db, "v", "SELECT id, name FROM t WHERE name > '' AND id % 2000 = 0");
    sql_define(live.db, "inside", "SELECT sum(instr(kind, 'x')), sum(length(kind)) FROM t");
    assert_reads(live, "", "all: not in the cache");
    sql_run(live.writer, "DELETE FROM other WHERE rowid % 3");
    assert_like_stock(live.db, "SELECT * FROM @v");
    assert_contains(last_read(live.db), "nothing");
    for (int turn = 0; turn < 6; turn++) {
      sql_run(
          live.writer,
          sql_format(
              "UPDATE t SET x = iif(%d, 256 * x + 256, x), name = '%d' || substr(name, 2), kind "
              "= 'x' || substr(kind, 2) WHERE id %% 12000 = %d",
              turn % 2, turn, turn % 3 * 4000));
      assert_like_stock(live.db, "SELECT * FROM @v");
      assert_contains(last_read(live.db), "changed pages");
      if (turn >= 3)
        assert_like_stock(live.db, "SELECT * FROM @inside");
    }
  }
}

static void a_default_that_changes_with_no_leaf_is_seen(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_run(live.writer, "ALTER TABLE t ADD COLUMN d DEFAULT 1");
  sql_define(live.db, "v", "SELECT sum(d) FROM t");
  assert_reads(live, "", "all: not in the cache");
  assert_reads(live, "UPDATE t SET d = 5 WHERE id = 100", "changed pages: the log lists them");
  assert_reads(live, "ALTER TABLE t DROP COLUMN d; ALTER TABLE t ADD COLUMN d DEFAULT 2",
               "all: not in the cache");
}

static int calls;

static int count_calls(unsigned event, void *context, void *statement, void *detail) {
  (void)event, (void)context, (void)detail;
  calls += strstr(sqlite3_sql(statement), "SELECT quote(") != NULL;
  return 0;
}

/* The kernels lack quote(), so the host runs a statement for each value. */
static void computed_columns_are_computed_for_the_changed_rows_alone(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_run(live.db, "SELECT gpu_config('threads', 1)");
  sqlite3_trace_v2(live.db, SQLITE_TRACE_STMT, count_calls, NULL);
  sql_define(live.db, "v", "SELECT count(DISTINCT quote(name)), max(quote(name)) FROM t");
  assert_like_stock(live.db, "SELECT * FROM @v");
  for (size_t i = 0; i < COUNT_OF(CHANGES); i++) {
    sql_run(live.writer, CHANGES[i]);
    const char *expected = sql_rows(live.db, "SELECT * FROM v");
    calls = 0;
    assert_rows(live.db, "SELECT * FROM gpu_v", expected);
    assert_in_range(calls, 1, 4000);
  }
}

static void ranks_and_strings_follow_on_both_backends(void **state) {
  static const char *const selects[] = {
      "SELECT id FROM t ORDER BY name COLLATE NOCASE DESC, id LIMIT 30",
      "SELECT name FROM t WHERE name < 'Name 1001' ORDER BY name, id",
      "SELECT count(*), max(x) FROM t WHERE name LIKE '%a%2' || ?1",
      "SELECT upper(kind), count(*) FROM t GROUP BY 1",
      "SELECT count(*) FROM t a JOIN t b ON a.name = b.kind OR 0 WHERE a.id > 79990"};
  struct live live = open_live(state, "WAL", "");
  sqlite3_stmt *queries[COUNT_OF(selects)][2];
  for (size_t i = 0; i < COUNT_OF(selects); i++) {
    sql_run(live.db,
            sql_format("CREATE VIRTUAL TABLE temp.g%d USING gpusort(%s)", (int)i, selects[i]));
    queries[i][0] = sql_prepare(
        live.db, sql_format("SELECT * FROM g%d%s", (int)i, strchr(selects[i], '?') ? "(?1)" : ""));
    queries[i][1] = sql_prepare(live.db, selects[i]);
    sqlite3_bind_int(queries[i][0], 1, 7);
    sqlite3_bind_int(queries[i][1], 1, 7);
  }
  for (size_t change = 0; change < COUNT_OF(CHANGES) + 3; change++) {
    sql_run(live.writer, change < 3 ? "" : CHANGES[change - 3]);
    for (size_t i = 0; i < COUNT_OF(selects); i++) {
      assert_string_equal(sql_rest(queries[i][0]), sql_rest(queries[i][1]));
      assert_true(change < 3 || strncmp(last_read(live.db), "all", 3) != 0);
    }
  }
}

/* The last query runs on the CPU, so it is the refresh that has kept the copy. */
static void the_copy_on_the_gpu_follows(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_define(live.db, "v", GROUPS);
  assert_reads(live, "", "all: not in the cache");
  sql_run(live.db, "SELECT gpu_config('backend', 'auto'), gpu_config('sort.gpu_min_rows', "
                   "100000000), gpu_config('reduce.gpu_min_rows', 100000000)");
  for (size_t i = 0; i < COUNT_OF(CHANGES); i++)
    assert_reads(live, CHANGES[i], "changed pages: the log lists them");
  assert_rows(live.db, "SELECT backend FROM gpu_stats ORDER BY id DESC LIMIT 1", "'cpu'");
  assert_rows(live.db, "SELECT device_bytes > 0 FROM gpu_cache WHERE \"column\" IN ('x', 'kind')",
              "1; 1");
  sql_run(live.db, "SELECT gpu_config('backend', 'gpu')");
  assert_reads(live, "", "nothing: the cache is up to date");
}

/* SQLite begins the transaction before it asks a stored table for rows. */
static void stored_tables_follow_too(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_run(live.db, sql_format("CREATE VIRTUAL TABLE gpu_v USING gpusort(%s); CREATE VIEW v AS %s",
                              GROUPS, GROUPS));
  assert_reads(live, "", "all: not in the cache");
  sqlite3_stmt *kept = sql_prepare(live.db, "SELECT * FROM gpu_v");
  for (size_t i = 0; i < COUNT_OF(CHANGES); i++) {
    sql_run(live.writer, CHANGES[i]);
    assert_string_equal(i % 2 ? sql_rest(kept) : sql_rows(live.db, "SELECT * FROM gpu_v"),
                        sql_rows(live.db, "SELECT * FROM v"));
    assert_string_equal(last_read(live.db), "changed pages: the log lists them");
  }
}

static void commit_meanwhile(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  sqlite3_result_int(context,
                     sqlite3_exec(sqlite3_user_data(context), "UPDATE t SET x = x + 1 WHERE id = 2",
                                  NULL, NULL, NULL));
}

/* While its statement is half read, the connection's other statements see the older commit. */
static void a_statement_is_never_ahead_of_its_connection(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_run(live.db, "CREATE VIRTUAL TABLE g USING gpusort(SELECT kind, sum(x) FROM t WHERE id < ? "
                   "GROUP BY kind)");
  sqlite3_create_function(live.db, "commit_meanwhile", 0, SQLITE_UTF8, live.writer,
                          commit_meanwhile, NULL, NULL);
  sqlite3_stmt *statement = sql_prepare(live.db, "SELECT * FROM g(3 + commit_meanwhile())");
  for (int run = 0; run < 3; run++) {
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    assert_int_equal(sqlite3_column_int(statement, 1), 1 + run);
    assert_int_equal(sql_integer(live.db, "SELECT x FROM t WHERE id = 2"), 1 + run);
    sqlite3_reset(statement);
  }
}

static void a_transaction_that_began_first_is_placed_or_read_through_sql(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_define(live.db, "v", GROUPS);
  assert_reads(live, "", "all: not in the cache");
  sql_run(live.writer, CHANGES[0]);
  sql_run(live.db, "BEGIN; SELECT count(*) FROM other");
  assert_reads(live, "", "changed pages: the log lists them");
  sql_run(live.db, "COMMIT");
  sql_run(live.writer, CHANGES[1]);
  sql_run(live.db, "BEGIN; SELECT count(*) FROM other");
  assert_reads(live, CHANGES[2], "all: the transaction's place in the WAL is not known");
  assert_contains(sql_text(live.db, "SELECT reason FROM gpu_stats ORDER BY id DESC"),
                  "place in the WAL is not known");
  sql_run(live.db, "COMMIT");
  assert_reads(live, "", "changed pages: the log lists them");
}

static void a_place_found_for_one_table_serves_the_others_until_the_transaction_ends(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_define(live.db, "v", GROUPS);
  sql_define(live.db, "o", "SELECT count(*) FROM other");
  assert_reads(live, "", "all: not in the cache");
  sql_run(live.writer, CHANGES[0]);
  sql_run(live.db, "BEGIN");
  assert_like_stock(live.db, "SELECT * FROM @o");
  assert_reads(live, CHANGES[1], "changed pages: the log lists them");
  sql_run(live.db, "COMMIT; BEGIN; SELECT count(*) FROM other");
  assert_reads(live, CHANGES[2], "all: the transaction's place in the WAL is not known");
}

static void pages_are_read_again_as_soon_as_the_place_is_known(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_define(live.db, "v", GROUPS);
  assert_reads(live, "", "all: not in the cache");
  sqlite3 *laggard = sql_open_stock(sqlite3_db_filename(live.db, "main"));
  sql_run(laggard, "BEGIN; SELECT count(*) FROM other");
  sql_run(live.writer, CHANGES[1]);
  sql_run(live.db, "BEGIN; SELECT count(*) FROM other");
  assert_reads(live, "", "all: the transaction's place in the WAL is not known");
  sql_run(live.db, "COMMIT");
  assert_reads(live, "", "changed pages: the log lists them");
}

/* Each statement has a commit after its transaction has begun, and before gpusort is asked. */
static void one_statement_never_sees_two_commits(void **state) {
  static const char *const differences[] = {
      "SELECT commit_meanwhile() + (SELECT s FROM g) - (SELECT sum(x) FROM t)",
      "SELECT (SELECT s FROM g) + commit_meanwhile() - (SELECT s FROM g AS again)",
      "SELECT max(seen) - min(seen) FROM (SELECT commit_meanwhile() + (SELECT s FROM g WHERE s > "
      "column1) AS seen FROM (VALUES (1), (2), (3)) LIMIT 9)",
      "SELECT max(seen) - min(seen) FROM (SELECT commit_meanwhile() + (SELECT x FROM m WHERE id = "
      "column1) AS seen FROM (VALUES (2), (2), (2)) LIMIT 9)"};
  struct live live = open_live(state, "WAL", "");
  sql_run(live.db, "CREATE VIRTUAL TABLE g USING gpusort(SELECT sum(x) AS s FROM t); CREATE "
                   "VIRTUAL TABLE m USING gpusort(t)");
  sqlite3_create_function(live.db, "commit_meanwhile", 0, SQLITE_UTF8, live.writer,
                          commit_meanwhile, NULL, NULL);
  for (size_t i = 0; i < COUNT_OF(differences); i++) {
    sqlite3_stmt *statement = sql_prepare(live.db, differences[i]);
    for (int run = 0; run < 3; run++)
      assert_string_equal(sql_rest(statement), "0");
  }
}

static void query_meanwhile(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  sqlite3_result_int(context, sqlite3_exec(sqlite3_context_db_handle(context), "SELECT * FROM g(0)",
                                           NULL, NULL, NULL));
}

static void a_nested_statement_leaves_the_outer_one_its_commit(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_run(live.db, "CREATE VIRTUAL TABLE g USING gpusort(SELECT sum(x) AS s FROM t WHERE id > ?)");
  sqlite3_create_function(live.db, "commit_meanwhile", 0, SQLITE_UTF8, live.writer,
                          commit_meanwhile, NULL, NULL);
  sqlite3_create_function(live.db, "query_meanwhile", 0, SQLITE_UTF8, NULL, query_meanwhile, NULL,
                          NULL);
  sqlite3_stmt *statement = sql_prepare(
      live.db, "SELECT max(seen) - min(seen) FROM (SELECT commit_meanwhile() + (SELECT s FROM "
               "g(column1)) + query_meanwhile() AS seen FROM (VALUES (-1), (-2), (-3)) LIMIT 9)");
  for (int run = 0; run < 3; run++)
    assert_string_equal(sql_rest(statement), "0");
}

/* Another reader stays behind, so the marks in the log's index prove nothing. */
static void a_stored_table_beside_an_old_reader_follows_if_prepared_afresh(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_run(live.db,
          "INSERT INTO other VALUES (3); CREATE VIRTUAL TABLE m USING gpusort(t);"
          "CREATE VIRTUAL TABLE j USING gpusort(SELECT sum(id) FROM other JOIN t ON x = a)");
  sqlite3_stmt *inside = sql_prepare(live.db, "SELECT * FROM j");
  sql_rest(inside);
  sqlite3 *laggard = sql_open_stock(sqlite3_db_filename(live.db, "main"));
  sql_run(laggard, "BEGIN; SELECT count(*) FROM other");
  for (int turn = 0; turn < 4; turn++) {
    sql_run(live.writer, "INSERT INTO t(x) VALUES (3)");
    const char *ours = turn % 2 ? sql_rest(inside)
                                : sql_rows(live.db, "SELECT sum(id) FROM other JOIN m ON x = a");
    assert_string_equal(ours, sql_rows(live.db, "SELECT sum(id) FROM other JOIN t ON x = a"));
    assert_string_equal(last_read(live.db),
                        turn % 2 ? "all: the transaction's place in the WAL is not known"
                                 : "changed pages: the log lists them");
  }
}

static void a_journal_that_stays_open_is_not_taken_for_a_log(void **state) {
  for (int i = 0; i < 2; i++) {
    struct live live = open_live(state, "DELETE", "");
    sql_run(live.db, sql_format("PRAGMA journal_mode = %s; DELETE FROM t WHERE id = 2",
                                i ? "PERSIST" : "TRUNCATE"));
    sql_define(live.db, "v", GROUPS);
    assert_reads(live, "", "all: not in the cache");
    live.writer = live.db;
    assert_reads(live, CHANGES[1], "changed pages: found by comparing every page");
    assert_int_equal(access(sql_format("%s-shm", sqlite3_db_filename(live.db, "main")), F_OK), -1);
  }
}

static void an_empty_log_needs_no_index(void **state) {
  struct live live = open_live(state, "WAL", "");
  const char *path = sql_format("%s", sqlite3_db_filename(live.db, "main"));
  sql_close(live.db);
  sqlite3_file_control(live.writer, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
  sql_run(live.writer, "PRAGMA wal_checkpoint(TRUNCATE)");
  sql_close(live.writer);
  sqlite3 *db = sql_open(state, sql_format("file:%s?mode=ro&readonly_shm=1", path));
  assert_select_like_stock(db, GROUPS);
  assert_rows(db, "SELECT reader FROM gpu_stats ORDER BY id DESC LIMIT 1", "'pages'");
}

static void a_count_follows_with_no_column_cached(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_define(live.db, "v", "SELECT count(*) FROM t");
  assert_reads(live, "", "all: not in the cache");
  assert_reads(live, CHANGES[0], "changed pages: the log lists them");
  assert_reads(live, CHANGES[2], "changed pages: the log lists them");
}

static void a_column_from_sql_is_read_again_and_the_others_follow(void **state) {
  struct live live = open_live(state, "WAL", "");
  sql_run(live.writer, "ALTER TABLE t ADD COLUMN twice AS (x || x)");
  sql_define(live.db, "v", GROUPS);
  sql_define(live.db, "generated", "SELECT sum(length(twice)), max(twice) FROM t");
  assert_reads(live, "", "all: not in the cache");
  for (int i = 1; i < 4; i++) {
    assert_like_stock(live.db, "SELECT * FROM @generated");
    assert_contains(last_read(live.db), "all: ");
    assert_reads(live, CHANGES[i], "changed pages: the log lists them");
  }
}

static int64_t cached_bytes(sqlite3 *db) {
  return sql_integer(db, "SELECT sum(host_bytes) FROM gpu_cache");
}

static void many_commits_leave_little_more_than_a_fresh_load(void **state) {
  static const char *const commits[] = {SERIES(40) "INSERT INTO t(x, kind, name) SELECT i, 'kind ' "
                                                   "|| i, printf('%.50c', 'n') || i FROM c",
                                        "UPDATE t SET name = hex(randomblob(100)) WHERE id <= 20"};
  for (size_t i = 0; i < 2 * COUNT_OF(commits); i++) {
    struct live live = open_live(state, "WAL", "");
    sql_run(live.writer, "DELETE FROM t WHERE id > 10000");
    sql_define(live.db, "v",
               i % 2 ? "SELECT count(DISTINCT name) FROM t" : "SELECT count(name) FROM t");
    for (int turn = 0; turn < 300; turn++) {
      sql_run(live.writer, commits[i / 2]);
      sql_run(live.db, "SELECT * FROM gpu_v");
    }
    assert_like_stock(live.db, "SELECT * FROM @v");
    assert_true(sql_integer(live.db, "SELECT sum(read = 'changed pages') FROM gpu_stats") > 75);
    int64_t followed = cached_bytes(live.db);
    sql_run(live.db, "SELECT gpu_evict(); SELECT * FROM gpu_v");
    assert_in_range(followed, 1, cached_bytes(live.db) * 3 / 2);
  }
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(only_changed_pages_are_decoded),
      SQL_ON_BOTH_BACKENDS(a_restarted_log_is_made_up_for_by_comparing),
      SQL_ON_BOTH_BACKENDS(temporary_ddl_keeps_everything),
      SQL_ON_BOTH_BACKENDS(a_change_in_an_overflow_page_alone_is_seen),
      SQL_ON_BOTH_BACKENDS(chains_are_followed_wherever_their_pages_lie),
      SQL_ON_CPU(a_default_that_changes_with_no_leaf_is_seen),
      SQL_ON_BOTH_BACKENDS(computed_columns_are_computed_for_the_changed_rows_alone),
      SQL_ON_BOTH_BACKENDS(ranks_and_strings_follow_on_both_backends),
      SQL_ON_GPU(the_copy_on_the_gpu_follows),
      SQL_ON_BOTH_BACKENDS(stored_tables_follow_too),
      SQL_ON_CPU(a_transaction_that_began_first_is_placed_or_read_through_sql),
      SQL_ON_CPU(a_place_found_for_one_table_serves_the_others_until_the_transaction_ends),
      SQL_ON_CPU(pages_are_read_again_as_soon_as_the_place_is_known),
      SQL_ON_CPU(a_statement_is_never_ahead_of_its_connection),
      SQL_ON_CPU(one_statement_never_sees_two_commits),
      SQL_ON_CPU(a_nested_statement_leaves_the_outer_one_its_commit),
      SQL_ON_CPU(a_stored_table_beside_an_old_reader_follows_if_prepared_afresh),
      SQL_ON_CPU(a_journal_that_stays_open_is_not_taken_for_a_log),
      SQL_ON_CPU(an_empty_log_needs_no_index),
      SQL_ON_CPU(a_count_follows_with_no_column_cached),
      SQL_ON_CPU(a_column_from_sql_is_read_again_and_the_others_follow),
      SQL_ON_BOTH_BACKENDS(many_commits_leave_little_more_than_a_fresh_load)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
