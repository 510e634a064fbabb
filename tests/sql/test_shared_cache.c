/* The connections of a process share one cache, and each still gets its own answers. */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/sql.h"

static const char *const GROUPS = "SELECT kind, sum(x), max(upper(name)) FROM t GROUP BY kind";

static const char *create_file(const char *name, const char *journal_mode, int factor) {
  const char *path = sql_file(name);
  sqlite3 *db = sql_open_stock(path);
  sql_run(db, sql_format(
                  "PRAGMA journal_mode = %s; CREATE TABLE t(x, kind TEXT, name TEXT);"
                  "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 50000) "
                  "INSERT INTO t SELECT (2 + i %% 10) * %d, 'kind ' || i %% 9, 'name ' || i FROM c",
                  journal_mode, factor));
  sql_close(db);
  sql_let_files_age();
  return path;
}

static sqlite3 *connect_to(void **state, const char *path, const char *select) {
  sqlite3 *db = sql_open(state, path);
  sql_define(db, "v", select);
  return db;
}

static void assert_reads(sqlite3 *db, const char *read) {
  assert_like_stock(db, "SELECT * FROM @v");
  assert_string_equal(sql_text(db, "SELECT read FROM gpu_stats ORDER BY id DESC"), read);
}

static void a_second_connection_reads_nothing(void **state) {
  for (int wal = 0; wal < 2; wal++) {
    const char *path = create_file(wal ? "wal.db" : "plain.db", wal ? "WAL" : "DELETE", 1);
    sqlite3 *first = connect_to(state, path, GROUPS);
    assert_reads(first, "all");
    assert_reads(first, "nothing");
    const char *cache = sql_rows(first, "SELECT * FROM gpu_cache ORDER BY 2");
    assert_contains(cache, "upper(name)");
    sqlite3 *second = connect_to(state, sql_format("file:%s?mode=ro", path), GROUPS);
    assert_reads(second, "nothing");
    assert_rows(second, "SELECT read_reason, load_ms FROM gpu_stats",
                "'the cache is up to date', 0.0");
    assert_rows(second, "SELECT * FROM gpu_cache ORDER BY 2", cache);

    sql_run(first, "INSERT INTO t VALUES (1, 'new', 'row')");
    sql_let_files_age();
    assert_reads(second, "changed pages");
    assert_reads(first, "nothing");
    sql_close(first);
    assert_reads(second, "nothing");
    sql_close(second);
    assert_reads(connect_to(state, path, GROUPS), "all");
  }
}

static void columns_stay_while_any_connection_uses_the_file(void **state) {
  const char *path = create_file("plain.db", "DELETE", 1);
  sql_run(sql_open_stock(path), "CREATE TABLE small(a)");
  sql_let_files_age();
  assert_reads(connect_to(state, path, "SELECT count(a) FROM small"), "all");
  for (int i = 0; i < 3; i++) {
    sqlite3 *db = connect_to(state, path, GROUPS);
    assert_reads(db, i ? "nothing" : "all");
    sql_run(db, i == 2 ? "DROP TABLE gpu_v" : "");
    sql_close(db);
  }
  assert_reads(connect_to(state, path, GROUPS), "all");
}

static pthread_barrier_t start;

struct asker {
  pthread_t thread;
  sqlite3 *db;
  struct answer answer;
};

static void *ask(void *pointer) {
  struct asker *asker = pointer;
  pthread_barrier_wait(&start);
  asker->answer = answer_of(asker->db, "SELECT * FROM gpu_v", NULL);
  return NULL;
}

static void connections_that_want_a_column_at_once_load_it_once(void **state) {
  enum { CONNECTIONS = 16 };
  const char *path = create_file("wal.db", "WAL", 1);
  struct asker askers[CONNECTIONS];
  for (int i = 0; i < CONNECTIONS; i++)
    askers[i].db = connect_to(state, path, GROUPS);
  struct answer expected = answer_of(askers[0].db, "SELECT * FROM v", NULL);
  pthread_barrier_init(&start, NULL, CONNECTIONS);
  for (int i = 0; i < CONNECTIONS; i++)
    assert_int_equal(pthread_create(&askers[i].thread, NULL, ask, &askers[i]), 0);
  for (int i = 0; i < CONNECTIONS; i++)
    pthread_join(askers[i].thread, NULL);
  pthread_barrier_destroy(&start);
  int64_t loads = 0;
  for (int i = 0; i < CONNECTIONS; i++) {
    assert_int_equal(askers[i].answer.code, SQLITE_OK);
    assert_true(answer_difference(&askers[i].answer, &expected) < 0);
    answer_free(&askers[i].answer);
    loads += sql_integer(askers[i].db, "SELECT sum(read != 'nothing') FROM gpu_stats");
  }
  answer_free(&expected);
  assert_int_equal(loads, 1);
}

static void an_old_snapshot_and_a_new_one_take_turns(void **state) {
  const char *path = create_file("wal.db", "WAL", 1);
  sqlite3 *old = connect_to(state, path, GROUPS), *new = connect_to(state, path, GROUPS);
  sql_run(new, "UPDATE t SET x = 0 WHERE rowid = 1");
  sql_run(old, "BEGIN");
  assert_reads(old, "all");
  for (int i = 0; i < 3; i++) {
    sql_run(new, "DELETE FROM t WHERE rowid = (SELECT min(rowid) FROM t); INSERT INTO t VALUES (3, "
                 "'later', 'row'); PRAGMA wal_checkpoint");
    assert_reads(new, "changed pages");
    assert_reads(old, "changed pages");
  }
}

static int judge_x(void *verdict, int action, const char *table, const char *column,
                   const char *database, const char *trigger) {
  (void)table, (void)database, (void)trigger;
  return action == SQLITE_READ && strcmp(column, "x") == 0 ? *(int *)verdict : SQLITE_OK;
}

static void an_authorizer_hides_what_another_connection_cached(void **state) {
  static int verdict;
  const char *path = create_file("plain.db", "DELETE", 1),
             *select = "SELECT count(x), count(hex(x)) FROM t";
  sqlite3 *open = connect_to(state, path, select), *guarded = connect_to(state, path, select);
  for (int turn = 0; turn < 2; turn++) {
    verdict = SQLITE_IGNORE;
    sqlite3_set_authorizer(guarded, judge_x, &verdict);
    assert_rows(guarded, "SELECT * FROM gpu_v", "0, 50000");
    assert_rows(open, "SELECT * FROM gpu_v", "50000, 50000");
    verdict = SQLITE_DENY;
    sqlite3_set_authorizer(guarded, judge_x, &verdict);
    assert_refused(guarded, "SELECT * FROM gpu_v", "prohibited");
  }
}

static void constant(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  sqlite3_result_text(context, sqlite3_user_data(context), -1, SQLITE_STATIC);
}

static void replace_upper(sqlite3 *db, const char *result) {
  sqlite3_create_function(db, "upper", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS,
                          (void *)result, constant, NULL, NULL);
}

static void what_an_applications_function_computed_stays_with_its_connection(void **state) {
  static const char *const selects[] = {"SELECT max(upper(name)) FROM t",
                                        "SELECT max(loud), max(hex(loud)) FROM t"};
  const char *path = create_file("plain.db", "DELETE", 1);
  sql_run(sql_open_stock(path), "ALTER TABLE t ADD COLUMN loud AS (upper(name))");
  sql_let_files_age();
  for (size_t i = 0; i < COUNT_OF(selects); i++) {
    sqlite3 *connections[3];
    for (int j = 0; j < 3; j++) {
      connections[j] = sql_open(state, path);
      if (j)
        replace_upper(connections[j], j == 1 ? "one" : "two");
      sql_define(connections[j], "v", selects[i]);
    }
    for (int turn = 0; turn < 12; turn++) {
      if (turn == 9)
        replace_upper(connections[1], "changed");
      assert_like_stock(connections[turn % 3], "SELECT * FROM @v");
    }
  }
}

static void a_cached_error_does_not_outlive_its_connection(void **state) {
  const char *path = create_file("plain.db", "DELETE", 1),
             *select = "SELECT max(json(name)) FROM t";
  sqlite3 *first = connect_to(state, path, select), *second = connect_to(state, path, select);
  assert_refused(second, "SELECT * FROM gpu_v", "malformed JSON");
  sql_run(second, "SELECT gpu_evict()");
  assert_refused(first, "SELECT * FROM gpu_v", "malformed JSON");
  sql_close(first);
  assert_refused(second, "SELECT * FROM gpu_v", "malformed JSON");
}

static void a_connections_own_limit_is_for_what_it_brings_in(void **state) {
  const char *path = create_file("plain.db", "DELETE", 1);
  sqlite3 *large = connect_to(state, path, "SELECT max(name) FROM t"),
          *small = connect_to(state, path, "SELECT sum(x) FROM t");
  assert_reads(large, "all");
  sql_run(small, "SELECT gpu_config('host_memory_limit', 300000)");
  assert_refused(small, "SELECT * FROM gpu_v", "host_memory_limit");
  sql_run(small, "SELECT gpu_config('host_memory_limit', 900000)");
  assert_reads(small, "all");
  sql_run(small, "SELECT gpu_config('host_memory_limit', 300000)");
  assert_rows(large, "SELECT \"column\" FROM gpu_cache", "'name'");
  assert_reads(large, "nothing");
}

/* The two files have the same history, and so the same change counter. */
static void a_file_that_is_replaced_is_another_file(void **state) {
  const char *path = create_file("plain.db", "DELETE", 1), *select = "SELECT sum(x) FROM t";
  sqlite3 *before = connect_to(state, path, select);
  assert_rows(before, "SELECT * FROM gpu_v", "325000");
  assert_int_equal(rename(create_file("next.db", "DELETE", 2), path), 0);
  assert_rows(connect_to(state, path, select), "SELECT * FROM gpu_v", "650000");
  sql_run(before, "SELECT gpu_evict()");
  assert_rows(before, "SELECT * FROM gpu_v", "325000");

  sqlite3_int64 size;
  unsigned char *bytes =
      sqlite3_serialize(sql_open_stock(create_file("third.db", "DELETE", 3)), "main", &size, 0);
  FILE *file = fopen(path, "r+b");
  assert_non_null(file);
  assert_int_equal(fwrite(bytes, 1, (size_t)size, file), size);
  assert_int_equal(fclose(file), 0);
  sqlite3_free(bytes);
  assert_rows(connect_to(state, path, select), "SELECT * FROM gpu_v", "975000");
}

/* Detached, the first connection keeps the columns without keeping the log. */
static void a_log_that_came_and_went_is_noticed(void **state) {
  static const char *const changes[] = {"UPDATE t SET x = x + 1 WHERE rowid = 5",
                                        "PRAGMA journal_mode = DELETE; UPDATE t SET x = x + 1 "
                                        "WHERE rowid = 5; PRAGMA journal_mode = WAL"};
  const char *path = create_file("wal.db", "WAL", 1);
  sqlite3 *keeper = sql_db(state);
  sql_run(keeper, sql_format("ATTACH %Q AS far; CREATE VIRTUAL TABLE temp.g USING gpusort(far.t); "
                             "SELECT sum(x) FROM g; DETACH far",
                             path));
  for (size_t i = 0; i < 2 * COUNT_OF(changes); i++) {
    sqlite3 *db = sql_open_stock(path);
    sql_run(db, changes[i / 2]);
    sql_close(db);
    assert_reads(db = connect_to(state, path, "SELECT sum(x) FROM t"), "changed pages");
    sql_close(db);
  }
}

static void a_forked_child_uses_what_was_cached(void **state) {
  const char *path = create_file("plain.db", "DELETE", 1);
  assert_reads(connect_to(state, path, "SELECT sum(x) FROM t"), "all");
  pid_t child = fork();
  if (child == 0) {
    sqlite3 *db = connect_to(state, path, "SELECT sum(x) FROM t");
    _exit(sql_integer(db, "SELECT * FROM gpu_v") != 325000 ||
          strcmp(sql_text(db, "SELECT read FROM gpu_stats"), "nothing") != 0);
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_second_connection_reads_nothing),
      SQL_ON_BOTH_BACKENDS(columns_stay_while_any_connection_uses_the_file),
      SQL_ON_BOTH_BACKENDS(connections_that_want_a_column_at_once_load_it_once),
      SQL_ON_BOTH_BACKENDS(an_old_snapshot_and_a_new_one_take_turns),
      SQL_ON_BOTH_BACKENDS(an_authorizer_hides_what_another_connection_cached),
      SQL_ON_BOTH_BACKENDS(what_an_applications_function_computed_stays_with_its_connection),
      SQL_ON_CPU(a_cached_error_does_not_outlive_its_connection),
      SQL_ON_CPU(a_connections_own_limit_is_for_what_it_brings_in),
      SQL_ON_CPU(a_file_that_is_replaced_is_another_file),
      SQL_ON_CPU(a_log_that_came_and_went_is_noticed),
      SQL_ON_CPU(a_forked_child_uses_what_was_cached)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
