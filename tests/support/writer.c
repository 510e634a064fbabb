#include "tests/support/writer.h"

#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/common/portable.h"

#define SERIES(count)                                                                              \
  "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT " count ") "
#define ROW                                                                                        \
  "pick(1000), 'kind ' || pick(12), iif(pick(150), NULL, printf('%.*c', 900 + pick(4000), 'b')), " \
  "'n' || (10000 + pick(90000))"
#define SOME_ID "(SELECT pick(max(id)) FROM t)"
#define COLUMNS "x, kind TEXT, body, name TEXT"
#define TOTALS                                                                                     \
  "UPDATE totals SET x = (SELECT total(x) FROM t) + (SELECT total(x) FROM w), commits = commits "  \
  "+ 1"

static uint64_t seed;

static void pick(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  int64_t limit = sqlite3_value_int64(arguments[0]);
  sqlite3_result_int64(context, (int64_t)random_below(&seed, (uint64_t)MAXIMUM(limit, 1)));
}

static void check(sqlite3 *db, int code, const char *doing) {
  if (code == SQLITE_OK || code == SQLITE_BUSY || code == SQLITE_LOCKED)
    return;
  fprintf(stderr, "the writer failed: %s, in: %s\n", sqlite3_errmsg(db), doing);
  _exit(1);
}

static bool run(sqlite3 *db, const char *sql) {
  int code = sqlite3_exec(db, sql, NULL, NULL, NULL);
  check(db, code, sql);
  return code == SQLITE_OK;
}

static sqlite3 *open_file(const char *path) {
  sqlite3 *db;
  sqlite3_open(path, &db);
  sqlite3_busy_timeout(db, 30);
  sqlite3_create_function(db, "pick", 1, SQLITE_UTF8, NULL, pick, NULL, NULL);
  while (!run(db, "PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF; PRAGMA wal_autocheckpoint "
                  "= 400; PRAGMA cache_size = 50")) {
  }
  return db;
}

static void await(pid_t process) {
  int status;
  assert_int_equal(waitpid(process, &status, 0), process);
  assert_int_equal(status, 0);
}

void writer_create(const char *path) {
  sqlite3 *db = open_file(path);
  assert_true(run(
      db, "PRAGMA page_size = 1024; CREATE TABLE t(id INTEGER PRIMARY KEY, " COLUMNS ");"
          "CREATE TABLE w(" COLUMNS
          ", id, PRIMARY KEY (name DESC, id)) WITHOUT ROWID; CREATE TABLE other(a);"
          "CREATE TABLE totals(x, commits); INSERT INTO totals VALUES (0, 0);" SERIES(
              "12000") "INSERT INTO t SELECT 3 * i, " ROW
                       " FROM c;" SERIES(
                           "6000") "INSERT INTO w SELECT " ROW
                                   ", i FROM c; ALTER TABLE t ADD COLUMN extra DEFAULT 1;" TOTALS));
  sqlite3_close(db);
}

void writer_rearrange(const char *path, int round) {
  static const char *const steps[] = {
      "PRAGMA journal_mode = WAL",
      ("PRAGMA journal_mode = DELETE; UPDATE t SET kind = 'between' WHERE id < 90;"
       "PRAGMA journal_mode = WAL"),
      "PRAGMA journal_mode = DELETE",
      "PRAGMA auto_vacuum = FULL; VACUUM; PRAGMA journal_mode = WAL",
      "PRAGMA auto_vacuum = INCREMENTAL"};
  pid_t process = fork();
  if (process) {
    await(process);
    return;
  }
  sqlite3 *db = open_file(path);
  char *copy = sqlite3_mprintf("%s.copy", path);
  bool replaces = round % (int)LENGTH_OF(steps) == 4;
  bool ok = run(db, steps[round % (int)LENGTH_OF(steps)]) &&
            (!replaces || run(db, sqlite3_mprintf("VACUUM INTO %Q", copy)));
  sqlite3_close(db);
  _exit(!ok || (replaces &&
                (rename(copy, path) != 0 || !run(open_file(path), "PRAGMA journal_mode = WAL"))));
}

static void write_in_blob(sqlite3 *db) {
  sqlite3_stmt *row;
  sqlite3_blob *blob = NULL;
  check(db,
        sqlite3_prepare_v2(db, "SELECT id FROM t WHERE body NOT NULL AND id > " SOME_ID, -1, &row,
                           NULL),
        "a search");
  if (sqlite3_step(row) == SQLITE_ROW) {
    char letter = (char)('c' + random_below(&seed, 20));
    check(db, sqlite3_blob_open(db, "main", "t", "body", sqlite3_column_int64(row, 0), 1, &blob),
          "opening a blob");
    check(db,
          sqlite3_blob_write(blob, &letter, 1,
                             sqlite3_blob_bytes(blob) - 1 - (int)random_below(&seed, 800)),
          "a blob write");
  }
  sqlite3_blob_close(blob);
  sqlite3_finalize(row);
}

static const char *const small_changes[] = {
    SERIES("1 + pick(60)") "INSERT INTO t(x, kind, body, name) SELECT " ROW " FROM c",
    SERIES("60") "INSERT OR REPLACE INTO t(id, x, kind, body, name) SELECT i + " SOME_ID ", " ROW
                 " FROM c",
    "DELETE FROM t WHERE id - " SOME_ID " BETWEEN 0 AND 250",
    "DELETE FROM t WHERE id = (SELECT min(id) FROM t)",
    "UPDATE t SET x = iif(pick(4), pick(5000), iif(pick(2), NULL, 0.5)), extra = 3 WHERE "
    "pick(4000) = 0",
    "UPDATE t SET kind = 'Kind ' || pick(40) WHERE pick(4000) = 0",
    "UPDATE t SET name = 'n' || (10000 + pick(90000)) WHERE body NOT NULL AND pick(20) = 0",
    "UPDATE t SET body = iif(body IS NULL, printf('%.3000c', 'g'), NULL) WHERE pick(5000) = 0",
    SERIES("1 + pick(10)") "INSERT OR REPLACE INTO w SELECT " ROW ", i FROM c",
    "DELETE FROM w WHERE pick(1500) = 0 OR substr(name, 2, 3) = CAST((SELECT 100 + pick(3000)) AS "
    "TEXT)",
    "UPDATE w SET x = pick(1000) WHERE pick(800) = 0",
    "INSERT INTO other VALUES (zeroblob(pick(3000))); DELETE FROM other WHERE pick(3) = 0",
    "SAVEPOINT s; DELETE FROM t WHERE id % 3 = 0; ROLLBACK TO s; UPDATE t SET x = 7 WHERE id "
    "= " SOME_ID "; RELEASE s",
    "PRAGMA incremental_vacuum(5)"};

static const char *const schema_changes[] = {
    "ALTER TABLE t DROP COLUMN extra; ALTER TABLE t ADD COLUMN extra DEFAULT %d",
    ("CREATE TEMP TABLE saved AS SELECT * FROM t; DROP TABLE t; CREATE TABLE squatter%d AS SELECT "
     "* FROM saved LIMIT 9;"
     "CREATE TABLE t(id INTEGER PRIMARY KEY, " COLUMNS
     ", extra DEFAULT 1); INSERT INTO t SELECT * FROM saved; DROP TABLE saved"),
    ("CREATE TEMP TABLE saved AS SELECT * FROM t; DELETE FROM t; INSERT INTO t SELECT * FROM saved "
     "WHERE id != %d; DROP TABLE saved")};

static const char *const upkeep[] = {
    "PRAGMA wal_checkpoint(PASSIVE)", "PRAGMA wal_checkpoint(FULL)",
    "PRAGMA wal_checkpoint(RESTART)", "PRAGMA wal_checkpoint(TRUNCATE)",
    "PRAGMA journal_mode = TRUNCATE", "PRAGMA journal_mode = PERSIST"};

static void transact(sqlite3 *db) {
  if (!run(db, "BEGIN IMMEDIATE"))
    return;
  uint64_t choice = random_below(&seed, 200);
  char sql[400];
  bool ok = true;
  if (choice < LENGTH_OF(schema_changes)) {
    sqlite3_snprintf(sizeof sql, sql, schema_changes[choice], (int)random_below(&seed, 1000000000));
    ok = run(db, sql);
  } else if (choice < 15) {
    write_in_blob(db);
  } else {
    for (uint64_t count = 1 + random_below(&seed, 2); ok && count > 0; count--)
      ok = run(db, small_changes[random_below(&seed, LENGTH_OF(small_changes))]);
  }
  if (!(ok && random_below(&seed, 10) && run(db, TOTALS "; COMMIT")) && !sqlite3_get_autocommit(db))
    run(db, "ROLLBACK");
}

static uint64_t writes_to_live;

/* The last write is only half made. */
static ssize_t write_or_die(int file, const void *bytes, size_t count, off_t offset) {
  bool dies = --writes_to_live == 0;
  ssize_t written = pwrite(file, bytes, dies ? count / 2 : count, offset);
  if (dies)
    raise(SIGKILL);
  return written;
}

static _Noreturn void keep_writing(const char *path, int tickets) {
  sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
  writes_to_live = 1 + random_below(&seed, 6000);
  if (vfs->xSetSystemCall(vfs, vfs->xGetSystemCall(vfs, "pwrite") ? "pwrite" : "pwrite64",
                          (sqlite3_syscall_ptr)write_or_die) != SQLITE_OK)
    _exit(1);
  sqlite3 *db = open_file(path);
  for (char byte; read(tickets, &byte, 1) == 1;) {
    uint64_t choice = random_below(&seed, 100);
    if (choice < LENGTH_OF(upkeep))
      run(db, upkeep[choice]);
    else if (choice == 99 && random_below(&seed, 2))
      run(db, "VACUUM");
    else
      transact(db);
  }
  _exit(sqlite3_close(db));
}

struct writer writer_start(const char *path, uint64_t first_seed) {
  int ends[2], status;
  assert_int_equal(pipe(ends), 0);
  pid_t process = fork();
  assert_true(process >= 0);
  close(ends[process ? 0 : 1]);
  if (process)
    return (struct writer){process, ends[1]};
  do {
    seed = random_next(&first_seed);
    if ((process = fork()) == 0)
      keep_writing(path, ends[0]);
  } while (waitpid(process, &status, 0) == process && WIFSIGNALED(status) &&
           WTERMSIG(status) == SIGKILL);
  _exit(status != 0);
}

bool writer_allow_step(struct writer writer) {
  return write(writer.tickets, "", 1) == 1;
}

void writer_stop(struct writer writer) {
  close(writer.tickets);
  await(writer.process);
}
