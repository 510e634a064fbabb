/* gpusort_query: a SELECT's result as Arrow columns, from the kernels and from SQLite alike. */
#include <dlfcn.h>
#include <pthread.h>

#include "tests/support/columns.h"
#include "tests/support/processor_clock.h"
#include "tests/support/routing.h"
#include "tests/support/trial.h"

/* Those of the library that the connections load, and not of the objects that this could link. */
static struct {
  __typeof__(gpusort_query) *query;
  __typeof__(gpusort_result_stream) *stream;
  __typeof__(gpusort_result_free) *free;
} library;

static int find_library(void **state) {
  (void)state;
  void *handle = dlopen(sql_library(), RTLD_NOW);
  library.query = handle ? dlsym(handle, "gpusort_query") : NULL;
  library.stream = handle ? dlsym(handle, "gpusort_result_stream") : NULL;
  library.free = handle ? dlsym(handle, "gpusort_result_free") : NULL;
  return library.query && library.stream && library.free ? 0 : -1;
}

static const char *const ROUTES[] = {"always", "off"};

static void set_route(sqlite3 *db, const char *route) {
  sql_run(db, sql_format("SELECT gpu_config('route', %Q)", route));
}

static gpusort_result *query(sqlite3_stmt *statement) {
  gpusort_result *result;
  if (library.query(statement, &result) != SQLITE_OK)
    fail_msg("%s, in: %s", sqlite3_errmsg(sqlite3_db_handle(statement)), sqlite3_sql(statement));
  return result;
}

static const char *difference(gpusort_result *result, sqlite3_stmt *stock) {
  struct ArrowArrayStream stream;
  assert_int_equal(library.stream(result, &stream), SQLITE_OK);
  return columns_difference(&stream, stock);
}

/* How the columns, or the error, differ from what stock's rows call for; or NULL. */
static const char *compare(sqlite3_stmt *ours, sqlite3_stmt *stock, bool *failed) {
  const char *expected = columns_expected_error(stock);
  gpusort_result *result;
  *failed = library.query(ours, &result) != SQLITE_OK;
  const char *error = sqlite3_errmsg(sqlite3_db_handle(ours));
  const char *found =
      *failed    ? (expected && strstr(error, expected) ? NULL : sql_format("failed: %s", error))
      : expected ? sql_format("did not fail with: %s", expected)
                 : difference(result, stock);
  assert_int_equal(*failed, !result);
  assert_false(sqlite3_stmt_busy(ours));
  library.free(result);
  return found;
}

static void assert_statements_agree(sqlite3_stmt *ours, sqlite3_stmt *stock) {
  bool failed;
  const char *found = compare(ours, stock, &failed);
  if (found || failed)
    fail_msg("%s, in: %s", found ? found : "it fails", sqlite3_sql(ours));
}

static void assert_columns(sqlite3 *db, const char *pattern) {
  assert_statements_agree(sql_prepare(db, sql_for_gpusort(pattern)),
                          sql_prepare(db, sql_for_stock(pattern)));
}

static void assert_columns_both_ways(sqlite3 *db, const char *sql) {
  int64_t before = sql_integer(db, "SELECT ifnull(max(id), 0) FROM gpu_stats");
  for (size_t i = 0; i < COUNT_OF(ROUTES); i++) {
    set_route(db, ROUTES[i]);
    assert_columns(db, sql);
  }
  assert_rows(db,
              sql_format("SELECT count(*), sum(backend != 'sqlite') FROM gpu_stats WHERE id > %lld",
                         (long long)before),
              "1, 1");
}

static void assert_query_fails(sqlite3 *db, const char *sql, int code, const char *message) {
  gpusort_result *result;
  assert_int_equal(library.query(sql_prepare(db, sql), &result), code);
  assert_null(result);
  assert_string_equal(sqlite3_errmsg(db), message);
}

static void assert_fails_both_ways(sqlite3 *db, const char *sql, const char *message) {
  for (size_t i = 0; i < COUNT_OF(ROUTES); i++) {
    set_route(db, ROUTES[i]);
    assert_query_fails(db, sql, SQLITE_ERROR, message);
  }
}

/* Like "id:l name:U". */
static void assert_schema(sqlite3 *db, const char *sql, const char *expected) {
  for (size_t way = 0; way < COUNT_OF(ROUTES); way++) {
    set_route(db, ROUTES[way]);
    gpusort_result *result = query(sql_prepare(db, sql));
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    assert_int_equal(library.stream(result, &stream), SQLITE_OK);
    library.free(result);
    columns_read(&stream, &schema, &batch);
    batch.release(&batch);
    const char *found = "";
    for (int i = 0; i < schema.n_children; i++)
      found = sql_format("%s%s%s:%s", found, i ? " " : "", schema.children[i]->name,
                         schema.children[i]->format);
    schema.release(&schema);
    assert_string_equal(found, expected);
  }
}

/* Every type, with and without NULLs, and strings of many lengths. */
static sqlite3 *fill(sqlite3 *db, int rows) {
  sql_run(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, k INT, x REAL, n NUMERIC, s TEXT, u TEXT, "
              "b BLOB)");
  sql_run(db, sql_format("WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT %d) "
                         "INSERT INTO t SELECT i, nullif(i * 7919 %% 1009, 5), "
                         "i * 104729 %% 65521 / 8.0, nullif(i %% 7, 3) / 2.0, 'k' || (i %% 13), "
                         "iif(i %% 11, substr(i || 'é€😀 and over 16 bytes', 1, i %% 37), NULL), "
                         "iif(i %% 5, CAST(i %% 300 AS BLOB), NULL) FROM c",
                         rows));
  return db;
}

static void each_type_has_its_arrow_type(void **state) {
  sqlite3 *db = fill(sql_db(state), 100);
  assert_schema(db, "SELECT *, NULL AS z FROM t", "id:l k:l x:g n:g s:U u:U b:Z z:n");
  assert_schema(db, "SELECT n, id / 2.0 AS half FROM t WHERE n = 1", "n:l half:g");
}

static void a_column_with_no_values_has_its_declared_type(void **state) {
  sqlite3 *db = fill(sql_db(state), 100);
  const char *expected = "k:l x:g n:n u:U b:Z e:n";
  const char *empty = "SELECT k, x, n, u, b, k + 1 AS e FROM t WHERE k < 0 ORDER BY x";
  const char *nulls = "SELECT r.k, r.x, r.n, r.u, r.b, r.k + 1 AS e FROM t LEFT JOIN t AS r "
                      "ON r.id = t.id + 1000 ORDER BY t.id";
  assert_schema(db, empty, expected);
  assert_schema(db, nulls, expected);
  assert_columns_both_ways(db, empty);
  assert_columns_both_ways(db, nulls);
}

static void repeated_names_get_suffixes(void **state) {
  sqlite3 *db = fill(sql_db(state), 10);
  assert_schema(db, "SELECT id, id, k AS id_1, id, k AS \"\", k AS \"\xff\" FROM t",
                "id:l id_2:l id_1:l id_3:l :l ?:l");
  assert_columns_both_ways(db, "SELECT n, n, u, u, n + 1, n + 1 FROM t ORDER BY x");
}

static void results_of_any_size_match_stock(void **state) {
  static const char *const queries[] = {
      "SELECT * FROM t",
      "SELECT * FROM t ORDER BY x DESC, id",
      "SELECT u, k * 2, upper(s) || id, length(u), 7, 'same' FROM t WHERE k > 9 ORDER BY s, id",
      "SELECT s, count(*), max(u), min(n) FROM t GROUP BY s ORDER BY s",
      "SELECT t.id, r.u, r.x FROM t LEFT JOIN t AS r ON r.id = t.k * 3 ORDER BY t.id",
      "SELECT id, lag(u) OVER (ORDER BY x, id) FROM t ORDER BY id LIMIT 50000 OFFSET 3"};
  static const int sizes[] = {1, 7, 8, 9, 513, 70001};
  for (size_t size = 0; size < COUNT_OF(sizes); size++) {
    sqlite3 *db = fill(sql_db(state), sizes[size]);
    for (size_t i = 0; i < COUNT_OF(queries); i++)
      assert_columns_both_ways(db, queries[i]);
    sql_close(db);
  }
}

static void a_result_larger_than_a_huge_page_matches_stock(void **state) {
  sqlite3 *db = fill(sql_db(state), 300007);
  sql_run(db, "SELECT gpu_config('threads', 5), gpu_config('route', 'always')");
  assert_columns(db, "SELECT k, n, u FROM t ORDER BY x, id");
  assert_string_equal(last_run(db), "kernels");
}

static void a_mixture_of_types_names_the_column_and_the_cast(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE m(id, price, data, big); INSERT INTO m VALUES (1, 2.5, 'a', 0.5), "
              "(2, 'NA', x'00', 9007199254740992), (3, 1, 7, 9007199254740993), "
              "(4, NULL, NULL, 9223372036854775807), (5, 0, NULL, -9223372036854775808)");
  assert_fails_both_ways(db, "SELECT id, price FROM m",
                         "gpusort: column \"price\" holds both numbers and text, but can have only "
                         "one type; select it as CAST(... AS TEXT) or CAST(... AS REAL)");
  assert_fails_both_ways(db, "SELECT data FROM m WHERE id < 3",
                         "gpusort: column \"data\" holds both text and blobs, but can have only "
                         "one type; select it as CAST(... AS TEXT) or CAST(... AS BLOB)");
  assert_fails_both_ways(db, "SELECT data FROM m WHERE id > 1",
                         "gpusort: column \"data\" holds both numbers and blobs, but can have only "
                         "one type; select it as CAST(... AS BLOB) or CAST(... AS INTEGER)");
  for (int id = 3; id <= 4; id++)
    assert_fails_both_ways(
        db, sql_format("SELECT big FROM m WHERE id IN (1, %d)", id),
        "gpusort: column \"big\" holds reals, and an integer that float64 would change; select it "
        "as CAST(... AS REAL) to round it, or as CAST(... AS TEXT)");
  assert_columns_both_ways(db, "SELECT CAST(price AS TEXT), CAST(price AS REAL), "
                               "CAST(data AS BLOB), CAST(big AS REAL) FROM m");
  assert_columns_both_ways(db, "SELECT big FROM m WHERE id IN (1, 2, 5)");
  assert_columns_both_ways(db, "SELECT big FROM m WHERE id > 1");
  assert_columns_both_ways(db, "SELECT price, data FROM m WHERE id = 1");
}

static void text_must_be_valid_utf8(void **state) {
  static const char *const invalid[] = {
      "80",   "c3",       "c328",     "c0af",     "e080af", "eda080",
      "e282", "f08080af", "f4908080", "f8888080", "ff",     "6161616161616161616161616161616161fe"};
  const char *message = "gpusort: column \"s\" holds text that is not valid UTF-8; select it as "
                        "CAST(... AS BLOB)";
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE w(s TEXT); INSERT INTO w VALUES (''), ('a' || char(0) || 'b'), (NULL), "
              "(char(127, 128, 2047, 2048, 55295, 57344, 65535, 65536, 1114111))");
  assert_columns_both_ways(db, "SELECT s FROM w");
  for (size_t i = 0; i < COUNT_OF(invalid); i++) {
    sql_run(db, sql_format("INSERT INTO w VALUES (CAST(x'%s' AS TEXT))", invalid[i]));
    assert_fails_both_ways(db, "SELECT s FROM w", message);
    assert_columns_both_ways(db, "SELECT CAST(s AS BLOB) FROM w");
    assert_columns_both_ways(db, "SELECT s FROM w WHERE rowid < 5");
    sql_run(db, "DELETE FROM w WHERE rowid = 5");
  }
  /* Side by side, these two would be one valid character. */
  sql_run(db, "INSERT INTO w VALUES (CAST(x'c3' AS TEXT)), (''), (CAST(x'a9' AS TEXT))");
  assert_fails_both_ways(db, "SELECT s FROM w", message);
}

static void utf16_becomes_utf8(void **state) {
  static const char *const encodings[] = {"UTF-16le", "UTF-16be"};
  for (size_t i = 0; i < COUNT_OF(encodings); i++) {
    sqlite3 *db = sql_open_stock(sql_file(encodings[i]));
    sql_run(db, sql_format("PRAGMA encoding = %Q", encodings[i]));
    sql_load(state, db);
    fill(db, 1000);
    sql_run(db, "UPDATE t SET u = char(97, 0, 2047, 2048, 65533, 1114111) WHERE id = 1");
    assert_columns_both_ways(db, "SELECT s, u, b, u || s FROM t ORDER BY x, id");
    sql_run(db, "UPDATE t SET u = CAST(x'd8d84141' AS TEXT) WHERE id = 500");
    assert_fails_both_ways(db, "SELECT u FROM t",
                           "gpusort: column \"u\" holds text that is not valid UTF-16; select it "
                           "as CAST(... AS BLOB)");
  }
}

static void text_may_pass_two_gigabytes(void **state) {
  enum { ROWS = 2100, LENGTH = 1 << 20 };
  sqlite3 *db = sql_db(state);
  sql_run(
      fill(db, ROWS),
      sql_format("CREATE TABLE long(k, s); INSERT INTO long SELECT id - 1, "
                 "replace(hex(zeroblob(%d)), '0', id) FROM t LIMIT 3; SELECT gpu_config('route', "
                 "'always')",
                 LENGTH / 2));
  gpusort_result *result =
      query(sql_prepare(db, "SELECT long.s FROM t JOIN long ON long.k = id % 3 ORDER BY id"));
  struct ArrowArrayStream stream;
  struct ArrowSchema schema;
  struct ArrowArray batch;
  assert_int_equal(library.stream(result, &stream), SQLITE_OK);
  columns_read(&stream, &schema, &batch);
  const int64_t *offsets = batch.children[0]->buffers[1];
  const char *bytes = batch.children[0]->buffers[2];
  assert_int_equal(batch.length, ROWS);
  for (int64_t row = 0; row < ROWS; row++) {
    assert_int_equal(offsets[row + 1], (row + 1) * LENGTH);
    assert_int_equal(bytes[offsets[row]], '1' + (row + 1) % 3);
    assert_int_equal(bytes[offsets[row + 1] - 1], '1' + (row + 1) % 3);
  }
  batch.release(&batch);
  schema.release(&schema);
  library.free(result);
}

static void bound_values_are_used_and_kept(void **state) {
  sqlite3 *db = fill(sql_db(state), 1000);
  set_route(db, "always");
  sqlite3_stmt *statement =
      sql_prepare(db, "SELECT id, :tag, ?3 FROM t WHERE k < ?2 AND s != :tag ORDER BY x, id");
  for (int bound = 0; bound < 900; bound += 300) {
    sqlite3_bind_text(statement, 1, "k3", -1, SQLITE_STATIC);
    sqlite3_bind_int(statement, 2, bound);
    assert_statements_agree(statement, statement);
    assert_string_equal(last_run(db), "kernels");
  }
  statement = sql_prepare(db, "SELECT id FROM t WHERE k = ?40");
  sqlite3_bind_int(statement, 40, 856);
  assert_statements_agree(statement, statement);
}

static void large_scans_reach_the_kernels_and_lookups_do_not(void **state) {
  sqlite3 *db = sql_open(state, routing_create(100000));
  static const char *const large[] = {"SELECT id, k, x, name FROM t ORDER BY x, id",
                                      "SELECT id, k, x, name FROM t",
                                      "SELECT id, k, x, name FROM t WHERE k > 2"};
  static const char *const small[] = {"SELECT * FROM t WHERE id = 5", "SELECT * FROM t LIMIT 10",
                                      "SELECT * FROM t WHERE ts BETWEEN 10 AND 20"};
  for (size_t i = 0; i < COUNT_OF(large); i++) {
    processor_clock_stop(true);
    assert_columns(db, large[i]);
    processor_clock_stop(false);
    assert_string_equal(last_run(db), "kernels");
    assert_int_equal(kernel_runs(db), i + 1);
  }
  for (size_t i = 0; i < COUNT_OF(small); i++)
    assert_columns(db, small[i]);
  assert_int_equal(kernel_runs(db), COUNT_OF(large));
  assert_string_equal(routed(db, large[1]), large[1]);
}

static void what_the_kernels_refuse_runs_in_sqlite(void **state) {
  sqlite3 *db = fill(sql_db(state), 30000);
  assert_columns(db, "VALUES (1, 'a'), (2.5, NULL)");
  assert_columns(db, "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 5000) "
                     "SELECT i, 'n' || i FROM c");
  assert_columns(db, "/* first */ SELECT name, type FROM pragma_table_info('t');");
  assert_int_equal(kernel_runs(db), 0);
  set_route(db, "always");
  assert_columns(db,
                 "SELECT s, n, random() IS NULL FROM (SELECT s, count(*) AS n FROM t GROUP BY s)");
  assert_int_equal(kernel_runs(db), 1);
}

static void a_run_over_the_memory_limit_goes_to_sqlite(void **state) {
  sqlite3 *db = fill(sql_db(state), 30000);
  sql_run(db, "SELECT gpu_config('route', 'always'), gpu_config('host_memory_limit', 100000)");
  assert_columns(db, "SELECT * FROM t ORDER BY x, id");
  assert_contains(last_run(db), "host_memory_limit");
}

static int count_row(unsigned event, void *count, void *statement, void *unused) {
  (void)event, (void)unused;
  *(int *)count += strncmp(sqlite3_sql(statement), "SELECT", strlen("SELECT")) == 0;
  return 0;
}

/* Returns the number of rows that SQLite stepped through. */
static int rows_stepped(sqlite3 *db, const char *pattern) {
  int count = 0;
  sqlite3_stmt *statement = sql_prepare(db, sql_for_gpusort(pattern));
  sqlite3_trace_v2(db, SQLITE_TRACE_ROW, count_row, &count);
  gpusort_result *result = query(statement);
  sqlite3_trace_v2(db, 0, NULL, NULL);
  const char *found = difference(result, sql_prepare(db, sql_for_stock(pattern)));
  library.free(result);
  if (found)
    fail_msg("%s, in: %s", found, pattern);
  return count;
}

static void rows_of_a_gpusort_table_are_taken_as_columns(void **state) {
  static const char *const bare[] = {"SELECT * FROM @t",
                                     "SELECT u, k, u, id FROM @t ORDER BY x DESC, id",
                                     "SELECT u, b FROM @t WHERE k > 100 AND x <= 5000 ORDER BY x",
                                     "SELECT id, u FROM @t WHERE s IN ('k1', 'k2') ORDER BY k",
                                     "SELECT * FROM @t ORDER BY x LIMIT 5000",
                                     "SELECT * FROM @t LIMIT 5000",
                                     "SELECT * FROM @t ORDER BY x LIMIT 2",
                                     "SELECT * FROM @t ORDER BY x LIMIT 999999",
                                     "SELECT total, k FROM @sums ORDER BY total, k"};
  static const char *const others[] = {"SELECT id, k + 1 FROM @t ORDER BY x",
                                       "SELECT 1, id FROM @t",
                                       "SELECT id FROM @t WHERE k > x",
                                       "SELECT id FROM @t WHERE s IN ('k1', 'k2') OR k = 1",
                                       "SELECT id FROM @t WHERE k > 5 AND k % 2",
                                       "SELECT id FROM @t WHERE u LIKE '1%'",
                                       "SELECT id FROM @t ORDER BY -x",
                                       "SELECT id FROM @t ORDER BY x LIMIT 500 OFFSET 7",
                                       "SELECT id FROM @t WHERE k > 5 LIMIT 500 OFFSET 7",
                                       "SELECT id FROM @t WHERE k % 2 LIMIT 500",
                                       "SELECT DISTINCT s FROM @t ORDER BY s",
                                       "SELECT s FROM @t GROUP BY s",
                                       "SELECT id FROM @t UNION ALL SELECT 0",
                                       "SELECT 0 UNION ALL SELECT id FROM @t",
                                       "SELECT id FROM (SELECT 1 UNION SELECT 2) CROSS JOIN @t",
                                       "SELECT id FROM @odd WHERE k > 5"};
  sqlite3 *db = fill(sql_db(state), 40000);
  sql_mirror(db, "t");
  sql_define(db, "sums", "SELECT k, sum(id) AS total FROM t GROUP BY k");
  sql_run(db, "CREATE TEMP VIEW odd AS SELECT * FROM t WHERE id % 2;"
              "CREATE TEMP VIEW gpu_odd AS SELECT * FROM gpu_t WHERE id % 2");
  for (size_t i = 0; i < COUNT_OF(bare); i++)
    if (rows_stepped(db, bare[i]) != 1)
      fail_msg("read row by row: %s", bare[i]);
  for (size_t i = 0; i < COUNT_OF(others); i++)
    assert_true(rows_stepped(db, others[i]) > 1);

  sql_run(db, "CREATE VIRTUAL TABLE temp.above USING gpusort(SELECT id, u FROM t WHERE k > :k)");
  assert_statements_agree(sql_prepare(db, "SELECT * FROM above(9) ORDER BY u, id"),
                          sql_prepare(db, "SELECT id, u FROM t WHERE k > 9 ORDER BY u, id"));
  assert_rows(db,
              "SELECT rows_out = (SELECT count(*) FROM t WHERE k > 9) FROM gpu_stats "
              "ORDER BY id DESC LIMIT 1",
              "1");
  assert_columns(db, "SELECT s, @sum(k) FROM @t GROUP BY s");
  assert_contains(sql_text(db, "SELECT plan FROM gpu_stats ORDER BY id DESC"),
                  "one step per group");
}

static void uncommitted_writes_are_seen(void **state) {
  sqlite3 *db = fill(sql_open(state, sql_file("t.db")), 1000);
  sql_mirror(db, "t");
  set_route(db, "always");
  assert_columns(db, "SELECT id, u FROM t ORDER BY x, id");
  sql_run(db, "BEGIN; UPDATE t SET u = 'new' WHERE id % 2; DELETE FROM t WHERE id < 9");
  assert_columns(db, "SELECT id, u FROM t ORDER BY x, id");
  assert_int_equal(rows_stepped(db, "SELECT id, u FROM @t ORDER BY x, id"), 1);
  sql_run(db,
          "CREATE TEMP TABLE keyed(id PRIMARY KEY) WITHOUT ROWID; INSERT INTO keyed VALUES (9)");
  assert_columns(db, "SELECT u FROM t JOIN keyed USING (id)");
  assert_false(sqlite3_get_autocommit(db));
  sql_run(db, "ROLLBACK");
  assert_columns(db, "SELECT id, u FROM t ORDER BY x, id");
}

static void a_read_transaction_keeps_its_snapshot(void **state) {
  const char *path = sql_file("t.db");
  sqlite3 *writer = sql_open_stock(path);
  sql_run(writer, "PRAGMA journal_mode = WAL");
  fill(writer, 1000);
  sqlite3 *db = sql_open(state, path);
  set_route(db, "always");
  sql_run(db, "BEGIN; SELECT count(*) FROM t");
  sql_run(writer, "UPDATE t SET k = -k");
  assert_columns(db, "SELECT k FROM t ORDER BY x, id");
  sql_run(db, "COMMIT");
  assert_columns(db, "SELECT k FROM t ORDER BY x, id");
  assert_int_equal(sqlite3_txn_state(db, NULL), SQLITE_TXN_NONE);
}

static void a_statement_follows_a_new_schema(void **state) {
  sqlite3 *db = fill(sql_db(state), 100);
  set_route(db, "always");
  sqlite3_stmt *statement = sql_prepare(db, "SELECT * FROM t ORDER BY x, id");
  library.free(query(statement));
  sql_run(db, "ALTER TABLE t DROP COLUMN k; ALTER TABLE t ADD COLUMN z DEFAULT 'z';"
              "ALTER TABLE t ADD COLUMN y DEFAULT 4");
  for (int run = 0; run < 2; run++)
    assert_statements_agree(statement, sql_prepare(db, "SELECT * FROM t ORDER BY x, id"));
  assert_string_equal(last_run(db), "kernels");
}

static void *release_array(void *array) {
  ((struct ArrowArray *)array)->release(array);
  return NULL;
}

static void a_result_outlives_commits_and_its_connection(void **state) {
  const char *path = sql_file("t.db"), *sql = "SELECT * FROM t";
  sqlite3 *stock = fill(sql_open_stock(":memory:"), 40000), *db = sql_open(state, path);
  sql_run(db, "PRAGMA journal_mode = WAL; SELECT gpu_config('route', 'always')");
  gpusort_result *result = query(sql_prepare(fill(db, 40000), sql));
  for (int id = 1; id < 4; id++) {
    sql_run(db, sql_format("UPDATE t SET k = -1, s = 'zz' WHERE id = %d", id));
    assert_columns(db, sql);
  }
  assert_null(difference(result, sql_prepare(stock, sql)));
  sql_close(db);
  assert_null(difference(result, sql_prepare(stock, sql)));

  /* One column is moved out of its batch, and outlives everything else. */
  struct ArrowArrayStream stream;
  struct ArrowSchema schema;
  struct ArrowArray batch;
  assert_int_equal(library.stream(result, &stream), SQLITE_OK);
  library.free(result);
  columns_read(&stream, &schema, &batch);
  struct ArrowArray ids = *batch.children[0];
  batch.children[0]->release = NULL;
  batch.release(&batch);
  schema.release(&schema);
  assert_int_equal(((const int64_t *)ids.buffers[1])[39999], 40000);
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, release_array, &ids), 0);
  assert_int_equal(pthread_join(thread, NULL), 0);
  assert_null(ids.release);
}

static int refuse_reading_k(void *verdict, int action, const char *table, const char *column,
                            const char *database, const char *trigger) {
  (void)table, (void)database, (void)trigger;
  return action == SQLITE_READ && strcmp(column, "k") == 0 ? *(int *)verdict : SQLITE_OK;
}

static int stop(void *unused) {
  (void)unused;
  return 1;
}

static void errors_are_sqlites_own(void **state) {
  sqlite3 *db = fill(sql_db(state), 30000);
  assert_fails_both_ways(db, "SELECT abs(-9223372036854775807 - (id = 20000)) FROM t",
                         "integer overflow");
  assert_fails_both_ways(db, "SELECT json(iif(id < 9, '1', '{')) FROM t", "malformed JSON");
  for (size_t i = 0; i < COUNT_OF(ROUTES); i++) {
    set_route(db, ROUTES[i]);
    sqlite3_progress_handler(db, 1000, stop, NULL);
    assert_query_fails(db, "SELECT * FROM t ORDER BY u", SQLITE_INTERRUPT, "interrupted");
    sqlite3_progress_handler(db, 0, NULL, NULL);
  }
  assert_columns_both_ways(db, "SELECT id, k FROM t");
  set_route(db, "always");
  int verdict = SQLITE_IGNORE;
  sqlite3_set_authorizer(db, refuse_reading_k, &verdict);
  assert_columns(db, "SELECT id, k FROM t");
  sqlite3_set_authorizer(db, NULL, NULL);
}

static void only_a_select_is_run(void **state) {
  static const char *const refused[] = {"DELETE FROM t RETURNING id",
                                        "WITH c AS (SELECT 1) DELETE FROM t",
                                        "BEGIN",
                                        "ATTACH ':memory:' AS other",
                                        "PRAGMA user_version",
                                        "DROP TABLE t"};
  sqlite3 *db = fill(sql_db(state), 10);
  for (size_t i = 0; i < COUNT_OF(refused); i++)
    assert_query_fails(db, refused[i], SQLITE_ERROR,
                       "gpusort: only a SELECT can be read as columns; execute this statement on "
                       "the connection instead");
  assert_rows(db, "SELECT count(*) FROM t", "10");
  assert_true(sqlite3_get_autocommit(db));

  gpusort_result *result;
  sqlite3_stmt *half_read = sql_prepare(db, "SELECT id FROM t");
  assert_int_equal(sqlite3_step(half_read), SQLITE_ROW);
  assert_int_equal(library.query(half_read, &result), SQLITE_MISUSE);
  assert_int_equal(library.query(NULL, &result), SQLITE_MISUSE);
  assert_columns(db, "SELECT u FROM t ORDER BY x");
  assert_query_fails(sql_open_stock(":memory:"), "SELECT 1", SQLITE_ERROR,
                     "no such function: gpu_query");
}

static void sql_cannot_call_gpu_query(void **state) {
  const char *message =
      "gpusort: gpu_query is not for SQL to call; use gpusort.query or gpusort_query";
  sqlite3 *db = sql_db(state);
  assert_refused(db, "SELECT gpu_query()", message);
  assert_refused(db, "SELECT gpu_query(1, 140737488355328)", message);
  assert_query_fails(db, "SELECT gpu_query()", SQLITE_ERROR, message);
  assert_query_fails(db, "SELECT gpu_query(1, 1)", SQLITE_ERROR, message);
}

static int in_kernels, with_columns;

static void compare_random(struct trial *trial, const char *form) {
  const char *pattern = trial_write(trial, form);
  sqlite3_stmt *ours = sql_prepare(trial->db, sql_for_gpusort(pattern));
  bool failed;
  const char *found = compare(ours, sql_prepare(trial->db, sql_for_stock(pattern)), &failed);
  if (found)
    trial_fail(trial, pattern, found);
  trial->compared++;
  with_columns += !failed;
}

static void random_round(struct trial *trial) {
  static const char *const forms[] = {
      "SELECT $c, $c FROM [t;@t] [;WHERE $c > $v] ORDER BY $c $d $K [;;LIMIT 300;LIMIT 9 OFFSET 2]",
      "SELECT $c FROM [t;@t] WHERE typeof($k) IN ('null', ['text';'blob';'real']) ORDER BY id",
      "SELECT $c FROM [t;@t] WHERE typeof($k) IN ('integer', 'real') ORDER BY $c $d $K",
      "SELECT CAST($c AS [INTEGER;REAL;TEXT;BLOB]), $f, id FROM [t;@t] ORDER BY $c $d $K",
      "SELECT $u, count(*) FROM [t;@t] GROUP BY 1 ORDER BY 1",
      "SELECT id, $c FROM @t WHERE $c [<;>=;!=;IS NOT] $v [;AND $c IS NOT NULL] ORDER BY id $d"};
  trial->scope = &trial->table;
  trial->may_bind = false;
  for (int i = 0; i < (trial->rows > 10000 ? 8 : 25); i++) {
    set_route(trial->db, trial_below(trial, 5) ? "always" : "off");
    compare_random(trial, forms[trial_below(trial, COUNT_OF(forms))]);
  }
  in_kernels += (int)sql_integer(
      trial->db, "SELECT count(*) FROM gpu_stats WHERE backend != 'sqlite' AND name != 'gpu_t'");
}

static void random_queries_match_stock(void **state) {
  in_kernels = with_columns = 0;
  trial_run(state, false, 60, random_round);
  trial_run(state, true, 2, random_round);
  print_message("%d gave columns, and %d were routed\n", with_columns, in_kernels);
  assert_true(with_columns > 0 && in_kernels > 0);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(each_type_has_its_arrow_type),
      SQL_ON_BOTH_BACKENDS(a_column_with_no_values_has_its_declared_type),
      SQL_ON_BOTH_BACKENDS(repeated_names_get_suffixes),
      SQL_ON_BOTH_BACKENDS(results_of_any_size_match_stock),
      SQL_ON_BOTH_BACKENDS(a_result_larger_than_a_huge_page_matches_stock),
      SQL_ON_BOTH_BACKENDS(a_mixture_of_types_names_the_column_and_the_cast),
      SQL_ON_BOTH_BACKENDS(text_must_be_valid_utf8),
      SQL_ON_BOTH_BACKENDS(utf16_becomes_utf8),
      SQL_ON_BOTH_BACKENDS(text_may_pass_two_gigabytes),
      SQL_ON_BOTH_BACKENDS(bound_values_are_used_and_kept),
      SQL_ON_BOTH_BACKENDS(large_scans_reach_the_kernels_and_lookups_do_not),
      SQL_ON_CPU(what_the_kernels_refuse_runs_in_sqlite),
      SQL_ON_CPU(a_run_over_the_memory_limit_goes_to_sqlite),
      SQL_ON_BOTH_BACKENDS(rows_of_a_gpusort_table_are_taken_as_columns),
      SQL_ON_BOTH_BACKENDS(uncommitted_writes_are_seen),
      SQL_ON_BOTH_BACKENDS(a_read_transaction_keeps_its_snapshot),
      SQL_ON_CPU(a_statement_follows_a_new_schema),
      SQL_ON_BOTH_BACKENDS(a_result_outlives_commits_and_its_connection),
      SQL_ON_BOTH_BACKENDS(errors_are_sqlites_own),
      SQL_ON_CPU(only_a_select_is_run),
      SQL_ON_CPU(sql_cannot_call_gpu_query),
      SQL_ON_BOTH_BACKENDS(random_queries_match_stock)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, find_library, NULL);
}
