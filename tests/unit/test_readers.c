/* Both readers give what SELECT gives, on databases of every shape; pages are read only when safe.
 */
#include "ext/column/builder.h"
#include "tests/support/source_rig.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The page reader, and then the SQL reader. */
static void assert_both_readers(struct site *site) {
  assert_loads(site, NULL);
  site_run(site->db, "PRAGMA read_uncommitted = ON");
  assert_loads(site, "read_uncommitted");
  site_run(site->db, "PRAGMA read_uncommitted = OFF");
}

static void every_page_size_encoding_and_vacuum_mode(void **state) {
  struct site *site = *state;
  static const char *const encodings[] = {"UTF-8", "UTF-16le", "UTF-16be"};
  for (int shift = 9; shift <= 16; shift++) {
    site_reopen(site, NULL);
    site_run(site->db,
             "PRAGMA page_size = %d; PRAGMA encoding = %Q; PRAGMA auto_vacuum = %d;"
             "CREATE TABLE t(a, id INTEGER PRIMARY KEY, r REAL, s TEXT, n NUMERIC, z);"
             "CREATE INDEX i ON t(r);" SERIES
             "INSERT INTO t SELECT any(8), (i * 7919 %% 6007 - 3000) << i %% 50, any(8), any(8), "
             "any(iif(i %% 1000 < 5, %d, 8)), any(iif(i < 1500, 300, 8)) FROM series WHERE true "
             "ON CONFLICT DO NOTHING;"
             "DELETE FROM t WHERE id %% 7 = 0; UPDATE t SET a = any(100) WHERE id %% 11 = 0",
             1 << shift, encodings[shift % 3], shift / 2 % 3, 6000, 3 << shift);
    site_use(site, "t");
    assert_both_readers(site);
    assert_done(site, site_load(site, (int[]){5, 1, 0, 4, 4, 1}, 6));
    assert_columns(site, site->columns, 6, "SELECT z, id, a, n, n, id FROM t");
    assert_done(site, site_load(site, (int[]){0}, 0));
    assert_int_equal(site->report.rows, site_integer(site->db, "SELECT count(*) FROM t"));
  }
}

static void records_of_every_size_around_the_overflow_thresholds(void **state) {
  struct site *site = *state;
  site_run(site->db,
           "PRAGMA page_size = 512; CREATE TABLE t(a, b, c, d);" SERIES
           "INSERT INTO t SELECT i, printf('%%.*c', i, 'a') || i, i + 0.5, '' FROM series",
           1600);
  site_use(site, "t");
  assert_both_readers(site);
  assert_done(site, site_load(site, (int[]){2}, 1));
  assert_columns(site, site->columns, 1, "SELECT c FROM t");
}

/* Enough rows that the first batch is decoded before the others. */
static void a_second_type_may_turn_up_in_any_row(void **state) {
  struct site *site = *state;
  site_run(site->db,
           "CREATE TABLE t(never, first, middle, last, halves);" SERIES
           "INSERT INTO t SELECT i, nullif(i, 1), iif(i = 200000, 0.5, 'a'), iif(i = 400000, 'NA', "
           "i), iif(i < 200000, i, i + 0.5) FROM series",
           400000);
  site_use(site, "t");
  assert_loads(site, NULL);
  assert_null(site->columns[0]->values.tags);
}

static void a_header_may_be_longer_than_its_page_holds(void **state) {
  struct site *site = *state;
  sqlite3_str *names = sqlite3_str_new(NULL), *values = sqlite3_str_new(NULL);
  for (int i = 0; i < 700; i++) {
    sqlite3_str_appendf(names, ", c%d", i);
    sqlite3_str_appendall(values, ", any(i * 3)");
  }
  site_run(site->db,
           "PRAGMA page_size = 512; CREATE TABLE t(a%z);" SERIES
           "INSERT INTO t SELECT i%z FROM series",
           sqlite3_str_finish(names), 40, sqlite3_str_finish(values));
  site_use(site, "t");
  assert_done(site, site_load(site, (int[]){700, 0, 350, 1}, 4));
  assert_string_equal(site->report.reader, "pages");
  assert_columns(site, site->columns, 4, "SELECT c699, a, c349, c0 FROM t");
}

static void rows_older_than_a_column_get_its_default(void **state) {
  struct site *site = *state;
  static const char *const added[] = {"b",
                                      "c TEXT DEFAULT 5",
                                      "d INTEGER DEFAULT '7'",
                                      "e REAL DEFAULT -3",
                                      "f DEFAULT x'00ff'",
                                      "g DEFAULT TRUE",
                                      "h DEFAULT NULL"};
  site_run(site->db, "CREATE TABLE t(a)");
  /* Later rows have lower rowids, so the shortest records are met last. */
  for (int i = 0; i < (int)LENGTH_OF(added); i++)
    site_run(site->db,
             SERIES "INSERT INTO t(rowid, a) SELECT i - %d, any(40) FROM series;"
                    "ALTER TABLE t ADD COLUMN %s",
             3000, i * 3000, added[i]);
  site_run(site->db, "UPDATE t SET b = 1, c = 'new', f = NULL WHERE rowid %% 100 = 0");
  site_use(site, "t");
  assert_both_readers(site);

  site_run(site->db, "CREATE TABLE u(rowid, oid, _rowid_); INSERT INTO u VALUES (1, 2, 3);"
                     "ALTER TABLE u ADD COLUMN a DEFAULT 4");
  site_use(site, "u");
  assert_loads(site, "added column with no rowid to find its default");
}

static void stored_columns_are_found_among_virtual_ones(void **state) {
  struct site *site = *state;
  site_run(site->db,
           "CREATE TABLE t(v AS (a || 'v'), a, s REAL AS (a) STORED, w AS (1), b);" SERIES
           "INSERT INTO t SELECT any(8), any(8) FROM series",
           200);
  site_use(site, "t");
  assert_loads(site, "virtual generated column");
  assert_done(site, site_load(site, (int[]){1, 2, 4, 5}, 4));
  assert_string_equal(site->report.reader, "pages");
  assert_columns(site, site->columns, 4, "SELECT a, s, b, rowid FROM t");
}

static int count_sorts(unsigned event, void *sorts, void *statement, void *nanoseconds) {
  (void)event, (void)nanoseconds;
  *(int *)sorts += sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_SORT, 0);
  return 0;
}

static void sql_scans_in_storage_order_whatever_the_planner_prefers(void **state) {
  struct site *site = *state;
  static const char *const cases[][3] = {
      {"w", "read_uncommitted", "SELECT b FROM w ORDER BY a DESC"},
      {"t", "in-memory or temporary database", "SELECT b FROM t ORDER BY rowid"}};
  site_run(site->db,
           "CREATE TABLE w(b, a, pad, PRIMARY KEY (a DESC)) WITHOUT ROWID; CREATE INDEX wb ON w(b);"
           "CREATE TEMP TABLE t(b, pad); CREATE INDEX tb ON t(b);" SERIES
           "INSERT INTO w SELECT i * 37 %% 101, i, zeroblob(99) FROM series;"
           "INSERT INTO t SELECT b, pad FROM w; ANALYZE",
           100);
  for (int reversed = 0; reversed < 2; reversed++)
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
      int sorts = 0;
      site_run(site->db, "PRAGMA reverse_unordered_selects = %d; PRAGMA read_uncommitted = %d",
               reversed, i == 0);
      site_use(site, cases[i][0]);
      sqlite3_trace_v2(site->db, SQLITE_TRACE_PROFILE, count_sorts, &sorts);
      bool ok = site_load(site, (int[]){0}, 1);
      sqlite3_trace_v2(site->db, 0, NULL, NULL);
      assert_done(site, ok);
      assert_int_equal(sorts, reversed);
      assert_string_equal(site->report.reason, cases[i][1]);
      assert_columns(site, site->columns, 1, cases[i][2]);
    }
}

static void unusual_files_are_left_to_sql(void **state) {
  struct site *site = *state;
  int reserved = 8;
  sqlite3_file_control(site->db, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved);
  site_run(site->db, "CREATE TABLE t(a); INSERT INTO t VALUES (1)");
  site_use(site, "t");
  assert_loads(site, "encrypted or checksummed pages");
  char *uri = sqlite3_mprintf("file:%s?vfs=unix-none", site->path);
  site_reopen(site, uri);
  sqlite3_free(uri);
  site_use(site, "t");
  assert_loads(site, "VFS is not unix");
}

static void tables_without_a_rowid_are_read_from_their_pages(void **state) {
  struct site *site = *state;
  static const char *const keys[] = {"a", "s DESC, n", "z, s COLLATE NOCASE, s, a"};
  for (int shift = 9; shift <= 16; shift++) {
    site_reopen(site, NULL);
    site_run(site->db,
             "PRAGMA page_size = %d; CREATE TABLE t(v AS (1), a, r REAL, s TEXT, n NUMERIC, z, "
             "PRIMARY KEY (%s)) WITHOUT ROWID;" SERIES
             "INSERT OR IGNORE INTO t SELECT any(8), i, any(iif(i %% 300 < 5, %d, 20)), any(8), "
             "any(iif(i < 1500, 300, 8)) FROM series;"
             "DELETE FROM t WHERE r %% 7 = 0; ALTER TABLE t ADD COLUMN later; UPDATE t SET later = "
             "any(9) WHERE r %% 50 = 1",
             1 << shift, keys[shift % 3], 9000, 2 << shift);
    site_use(site, "t");
    assert_done(site, site_load(site, (int[]){6, 1, 2, 3, 4, 5}, 6));
    assert_string_equal(site->report.reader, "pages");
    assert_columns(site, site->columns, 6, "SELECT later, a, r, s, n, z FROM t");
    assert_done(site, site_load(site, (int[]){0}, 0));
    assert_int_equal(site->report.rows, site_integer(site->db, "SELECT count(*) FROM t"));
  }
}

static void pages_are_read_through_the_log_unless_its_index_is_private(void **state) {
  struct site *site = *state;
  static const char *const steps[] = {"",
                                      "PRAGMA wal_checkpoint(PASSIVE)",
                                      "UPDATE t SET a = any(9) WHERE rowid % 50 = 0",
                                      "UPDATE t SET b = any(900)",
                                      "DELETE FROM t WHERE rowid > 100; VACUUM",
                                      "PRAGMA wal_checkpoint(TRUNCATE)"};
  /* The log is longer than two regions of its index. */
  site_run(site->db,
           "PRAGMA page_size = 512; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; "
           "CREATE TABLE t(a, b);" SERIES "INSERT INTO t SELECT i, any(600) FROM series",
           14000);
  site_use(site, "t");
  for (size_t i = 0; i < LENGTH_OF(steps); i++) {
    site_run(site->db, "%s", steps[i]);
    assert_loads(site, NULL);
  }

  site_run(site->db, "PRAGMA journal_mode = DELETE; PRAGMA locking_mode = EXCLUSIVE;"
                     "PRAGMA journal_mode = WAL; UPDATE t SET a = 3; PRAGMA wal_checkpoint");
  assert_loads(site, "WAL not checkpointed");
  char *index = sqlite3_mprintf("%s-shm", site->path);
  assert_int_equal(access(index, F_OK), -1);
  sqlite3_free(index);
}

/* Moves one unit between two distant rows, over and over, and checkpoints in every way. */
static _Noreturn void keep_writing(const char *path, pid_t parent) {
  static const char *const checkpoints[] = {"PASSIVE", "PASSIVE", "RESTART", "TRUNCATE"};
  sqlite3 *db = site_connect(path);
  sqlite3_busy_timeout(db, 2);
  for (uint64_t seed = 1; getppid() == parent; usleep((useconds_t)random_below(&seed, 600))) {
    char sql[160];
    if (random_below(&seed, 2))
      snprintf(sql, sizeof sql, "PRAGMA wal_checkpoint(%s)", checkpoints[random_below(&seed, 4)]);
    else
      snprintf(sql, sizeof sql, "UPDATE t SET a = a + iif(id > 500, 1, -1) WHERE id IN (%d, %d)",
               1 + (int)random_below(&seed, 500), 501 + (int)random_below(&seed, 500));
    sqlite3_exec(db, sql, NULL, NULL, NULL);
  }
  _exit(0);
}

static void a_writing_process_never_shows_half_a_transaction(void **state) {
  struct site *site = *state;
  site_run(site->db,
           "PRAGMA journal_mode = WAL; CREATE TABLE t(id INTEGER PRIMARY KEY, a, pad);" SERIES
           "INSERT INTO t SELECT i, 0, zeroblob(400) FROM series",
           1000);
  site_reopen(site, ":memory:"); /* a connection must not cross a fork */
  pid_t parent = getpid(), writer = fork();
  assert_true(writer >= 0);
  if (writer == 0)
    keep_writing(site->path, parent);
  site_reopen(site, site->path);
  sqlite3_busy_timeout(site->db, 10000);
  site_use(site, "t");
  for (uint64_t epoch = 0, tries = 0, snapshots = 0; snapshots < 200; tries++) {
    struct source_state now;
    assert_true(tries < 100000);
    assert_done(site, source_pin(site->source, &now, &site->control.status));
    usleep(tries % 4 * 150); /* lets the writer get ahead of the snapshot */
    assert_done(site, site_load(site, (int[]){1}, 1));
    assert_columns(site, site->columns, 1, "SELECT a FROM t");
    source_unpin(site->source);
    uint64_t total = 0;
    for (uint32_t row = 0; row < site->report.rows; row++)
      total += site->columns[0]->values.bits[row];
    assert_int_equal(total, 0);
    snapshots += !site->report.reason && now.data_epoch != epoch;
    epoch = now.data_epoch;
    usleep(200);
  }
  kill(writer, SIGKILL);
  waitpid(writer, NULL, 0);
}

static bool always(void *host) {
  (void)host;
  return true;
}

static void both_readers_keep_to_the_room_and_notice_interrupts(void **state) {
  struct site *site = *state;
  enum { ROWS = 20000 };
  site_run(site->db,
           "CREATE TABLE t(a, b, s);" SERIES
           "INSERT INTO t SELECT i, nullif(i, 9), printf('%%040d', i) FROM series",
           ROWS);
  site_use(site, "t");
  for (int sql = 0; sql < 2; sql++) {
    site_run(site->db, "PRAGMA read_uncommitted = %d", sql);
    for (int column = 0; column < 2; column++) {
      site->control.room = (size_t)ROWS * (8 + column);
      assert_done(site, site_load(site, &column, 1));
      assert_int_equal(column_bytes(site->columns[0]), site->control.room--);
      assert_failed(site, site_load(site, &column, 1), STATUS_LIMIT, "host_memory_limit");
    }
    assert_failed(site, site_load(site, (int[]){2}, 1), STATUS_LIMIT, "host_memory_limit");
    site->control = (struct control){.threads = 1, .room = SIZE_MAX, .interrupted = always};
    assert_failed(site, site_load(site, NULL, 0), STATUS_INTERRUPTED, "interrupted");
    site->control = (struct control){.threads = 3};
  }
}

static void more_rows_than_can_be_numbered_is_an_error(void **state) {
  struct site *site = *state;
  struct builder *builder = builder_open(&site->control, 0, 1, 0, ENCODING_UTF8);
  assert_done(site, builder_extend(builder, UINT32_MAX - 1));
  assert_false(builder_claim(builder, 1));
  assert_failed(site, builder_extend(builder, UINT32_MAX), STATUS_ERROR, "4294967294 rows");
  builder_close(builder);
}

static void real_databases_read_alike(void **state) {
  struct site *site = *state;
  static const char *const files[] = {"Chinook_Sqlite.sqlite", "nsight_kernels.sqlite"};
  const char *folder = getenv("GPUSORT_DATA");
  for (size_t i = 0; i < LENGTH_OF(files); i++) {
    char uri[4096];
    snprintf(uri, sizeof uri, "file:%s/%s", folder ? folder : "../shared/data", files[i]);
    if (access(uri + strlen("file:"), R_OK) != 0)
      skip();
    strncat(uri, "?mode=ro", sizeof uri - strlen(uri) - 1);
    site_reopen(site, uri);
    sqlite3_stmt *tables;
    sqlite3_prepare_v2(site->db,
                       "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY +name", -1,
                       &tables, NULL);
    while (sqlite3_step(tables) == SQLITE_ROW) {
      site_use(site, (const char *)sqlite3_column_text(tables, 0));
      assert_both_readers(site);
    }
    assert_int_equal(sqlite3_finalize(tables), SQLITE_OK);
    assert_non_null(site->source);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SITE_TEST(every_page_size_encoding_and_vacuum_mode),
      SITE_TEST(records_of_every_size_around_the_overflow_thresholds),
      SITE_TEST(a_second_type_may_turn_up_in_any_row),
      SITE_TEST(a_header_may_be_longer_than_its_page_holds),
      SITE_TEST(rows_older_than_a_column_get_its_default),
      SITE_TEST(stored_columns_are_found_among_virtual_ones),
      SITE_TEST(sql_scans_in_storage_order_whatever_the_planner_prefers),
      SITE_TEST(unusual_files_are_left_to_sql),
      SITE_TEST(tables_without_a_rowid_are_read_from_their_pages),
      SITE_TEST(pages_are_read_through_the_log_unless_its_index_is_private),
      SITE_TEST(a_writing_process_never_shows_half_a_transaction),
      SITE_TEST(both_readers_keep_to_the_room_and_notice_interrupts),
      SITE_TEST(more_rows_than_can_be_numbered_is_an_error),
      SITE_TEST(real_databases_read_alike)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
