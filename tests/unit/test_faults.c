/* Fails each allocation, thread start and file read in turn. Every run must end with the right
 * answer or a clear error, leak nothing, and leave a connection that gives the right answer next.
 */
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/columns.h"
#include "tests/support/workload.h"

enum fault { FAULT_NONE, FAULT_ALLOCATION, FAULT_SQLITE_ALLOCATION, FAULT_THREAD, FAULT_READ };

static atomic_int armed;
static atomic_long countdown;

/* The blocks allocated while a fault was armed, and not yet freed. */
static void *live_blocks;
static pthread_mutex_t live_lock = PTHREAD_MUTEX_INITIALIZER;

static bool strikes(enum fault fault) {
  return armed == (int)fault && atomic_fetch_sub(&countdown, 1) == 0;
}

static int compare_addresses(const void *a, const void *b) {
  return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void *counted(void *block) {
  pthread_mutex_lock(&live_lock);
  if (block && armed)
    assert_non_null(tsearch(block, &live_blocks, compare_addresses));
  pthread_mutex_unlock(&live_lock);
  return block;
}

static void *uncounted(void *block) {
  pthread_mutex_lock(&live_lock);
  tdelete(block, &live_blocks, compare_addresses);
  pthread_mutex_unlock(&live_lock);
  return block;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names
void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes), *__wrap_calloc(size_t count, size_t bytes);
void *__real_realloc(void *block, size_t bytes), *__wrap_realloc(void *block, size_t bytes);
void __real_free(void *block), __wrap_free(void *block);
int __real_posix_memalign(void **block, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes);
int __wrap_asprintf(char **text, const char *format, ...);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument);
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument);

void *__wrap_malloc(size_t bytes) {
  return strikes(FAULT_ALLOCATION) ? NULL : counted(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t bytes) {
  return strikes(FAULT_ALLOCATION) ? NULL : counted(__real_calloc(count, bytes));
}

void *__wrap_realloc(void *block, size_t bytes) {
  return strikes(FAULT_ALLOCATION) ? NULL : counted(__real_realloc(uncounted(block), bytes));
}

void __wrap_free(void *block) {
  __real_free(uncounted(block));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes) {
  int error = strikes(FAULT_ALLOCATION) ? ENOMEM : __real_posix_memalign(block, alignment, bytes);
  counted(error ? NULL : *block);
  return error;
}

int __wrap_asprintf(char **text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = strikes(FAULT_ALLOCATION) ? -1 : vasprintf(text, format, arguments);
  va_end(arguments);
  counted(length < 0 ? NULL : *text);
  return length;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
  return strikes(FAULT_THREAD) ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}
// NOLINTEND(bugprone-reserved-identifier)

static sqlite3_mem_methods sqlite_memory;

static void *sqlite_allocate(int bytes) {
  return strikes(FAULT_SQLITE_ALLOCATION) ? NULL : sqlite_memory.xMalloc(bytes);
}

static void *sqlite_reallocate(void *block, int bytes) {
  return strikes(FAULT_SQLITE_ALLOCATION) ? NULL : sqlite_memory.xRealloc(block, bytes);
}

static ssize_t read_file(int file, void *to, size_t bytes, off_t offset) {
  if (!strikes(FAULT_READ))
    return pread(file, to, bytes, offset);
  errno = EIO;
  return -1;
}

static bool install_faults(void) {
  sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
  sqlite3_mem_methods failing = sqlite_memory;
  failing.xMalloc = sqlite_allocate;
  failing.xRealloc = sqlite_reallocate;
  if (sqlite3_config(SQLITE_CONFIG_MALLOC, &failing) != SQLITE_OK)
    return false;
  sqlite3 *first; /* the first registration finds SQLite's routines, which must meet no fault */
  if (sqlite3_open(":memory:", &first) != SQLITE_OK || workload_register(first) != SQLITE_OK ||
      sqlite3_close(first) != SQLITE_OK)
    return false;
  sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
  const char *call = vfs->xGetSystemCall(vfs, "pread") ? "pread" : "pread64";
  return vfs->xSetSystemCall(vfs, call, (sqlite3_syscall_ptr)read_file) == SQLITE_OK &&
         setenv("GPUSORT_BACKEND", "cpu", 1) == 0;
}

/* From registration to the last row. Returns the first error's code. */
static int attempt(sqlite3 *db, const struct workload_query *query, const char *sql,
                   enum fault fault, struct answer *answer) {
  *answer = (struct answer){0};
  armed = fault;
  int code =
      query == workload_queries || query == &workload_refreshed ? workload_register(db) : SQLITE_OK;
  if (code == SQLITE_OK)
    code = sqlite3_exec(db, "SELECT gpu_config('threads', 3)", NULL, NULL, NULL);
  if (code == SQLITE_OK)
    code = workload_prepare(db, query);
  if (code == SQLITE_OK)
    *answer = answer_of(db, sql, NULL);
  armed = FAULT_NONE;
  return code == SQLITE_OK ? answer->code : code;
}

/* False if the query ended before the fault's turn came. */
static bool survives(const char *path, const struct workload_query *query,
                     const struct answer *expected, enum fault fault, long turn) {
  const char *sql = sql_for_gpusort(query->pattern);
  int64_t sqlite_bytes = sqlite3_memory_used();
  sqlite3 *db;
  assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
  assert_int_equal(
      sqlite3_exec(db, "SELECT 1 FROM t LIMIT 1; CREATE TEMP TABLE opened(x)", NULL, NULL, NULL),
      SQLITE_OK);
  /* Every query begins with these, so only the first meets faults in them. */
  if (query != workload_queries) {
    assert_int_equal(workload_register(db), SQLITE_OK);
    assert_int_equal(workload_prepare(db, workload_queries), SQLITE_OK);
    sql_run(db, query->select ? "DROP TABLE gpu_v" : "");
  }
  struct answer answer;
  countdown = turn;
  int code = attempt(db, query, sql, fault, &answer) & 0xff;
  bool struck = countdown < 0;
  /* SQLite itself reports an unreadable page as damage. */
  bool explained = fault == FAULT_READ
                       ? code == SQLITE_IOERR || code == SQLITE_CORRUPT
                       : fault != FAULT_THREAD && (code == SQLITE_NOMEM || code == SQLITE_IOERR);
  if (code != SQLITE_OK && !(struck && explained))
    fail_msg("fault %ld gave code %d, \"%s\", in: %s", turn, code,
             answer.error ? answer.error : sqlite3_errmsg(db), query->pattern);
  if (code != SQLITE_OK) {
    answer_free(&answer);
    assert_int_equal(attempt(db, query, sql, FAULT_NONE, &answer), SQLITE_OK);
  }
  workload_assert_right(query, &answer, expected);
  answer_free(&answer);
  assert_int_equal(sqlite3_close(db), SQLITE_OK);
  if (live_blocks)
    fail_msg("fault %ld leaked in: %s", turn, query->pattern);
  assert_int_equal(sqlite3_memory_used(), sqlite_bytes);
  return struck;
}

static void fail_each(enum fault fault, int rows, int query_count) {
  const char *path = workload_create(rows);
  long faults = 0;
  for (const struct workload_query *query = workload_queries; query->pattern && query_count--;
       query++) {
    struct answer expected = workload_expected(path, query);
    /* Most of SQLite's allocations list its functions, as every query does. So later queries share
     * those turns out. */
    long number = query - workload_queries;
    long stride = fault == FAULT_SQLITE_ALLOCATION && number > WORKLOAD_LARGE ? 5 : 1;
    for (long turn = number % stride; survives(path, query, &expected, fault, turn); turn += stride)
      faults++;
    answer_free(&expected);
  }
  assert_true(faults > 0);
}

enum { SMALL = 300, THREADED = 70000 };

static void any_allocation_may_fail(void **state) {
  (void)state;
  fail_each(FAULT_ALLOCATION, SMALL, -1);
}

static void any_allocation_for_a_large_table_may_fail(void **state) {
  (void)state;
  fail_each(FAULT_ALLOCATION, THREADED, WORKLOAD_LARGE);
}

static void any_allocation_by_sqlite_may_fail(void **state) {
  (void)state;
  fail_each(FAULT_SQLITE_ALLOCATION, 20, -1);
}

static void any_thread_may_fail_to_start(void **state) {
  (void)state;
  fail_each(FAULT_THREAD, 2 * THREADED, WORKLOAD_LARGE);
}

static void any_read_may_fail(void **state) {
  (void)state;
  fail_each(FAULT_READ, 3000, -1);
  fail_each(FAULT_READ, THREADED, 1);
}

/* False if the refresh ended before the fault's turn came. */
static bool refresh_survives(const char *path, sqlite3 *writer, enum fault fault, long turn) {
  const struct workload_query *query = &workload_refreshed;
  const char *sql = sql_for_gpusort(query->pattern);
  struct answer answer;
  sqlite3 *db = sql_open_stock(path);
  assert_int_equal(attempt(db, query, sql, FAULT_NONE, &answer), SQLITE_OK);
  answer_free(&answer);
  sql_run(db, sql_format("%s; %s", sql, sql));
  sql_run(writer, workload_commit);
  struct answer expected = answer_of(writer, query->select, NULL);
  countdown = turn;
  armed = fault;
  answer = answer_of(db, sql, NULL);
  armed = FAULT_NONE;
  bool struck = countdown < 0;
  if (struck && answer.code != SQLITE_OK) {
    answer_free(&answer);
    answer = answer_of(db, sql, NULL);
  }
  workload_assert_right(query, &answer, &expected);
  assert_true(struck || strcmp(sql_text(db, "SELECT read FROM gpu_stats ORDER BY id DESC"),
                               "changed pages") == 0);
  answer_free(&answer);
  answer_free(&expected);
  sql_close(db);
  return struck;
}

static void any_step_of_a_refresh_may_fail(void **state) {
  (void)state;
  const char *path = workload_create(2000);
  sqlite3 *writer = sql_open_stock(path);
  sql_run(writer, "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF");
  static const enum fault faults[] = {FAULT_ALLOCATION, FAULT_READ};
  for (size_t i = 0; i < COUNT_OF(faults); i++) {
    long turn = 0;
    while (refresh_survives(path, writer, faults[i], turn))
      turn++;
    assert_true(turn > 5);
    assert_int_equal(live_blocks, 0);
  }
}

/* Up to the point where a reader has the schema and the batch. */
static int attempt_columns(sqlite3_stmt *statement, gpusort_result **result) {
  struct ArrowArrayStream stream;
  struct ArrowSchema schema;
  struct ArrowArray batch;
  int code = gpusort_query(statement, result);
  if (code != SQLITE_OK || (code = gpusort_result_stream(*result, &stream)) != SQLITE_OK)
    return code;
  int error = stream.get_schema(&stream, &schema);
  if (!error)
    schema.release(&schema);
  if (!error && !(error = stream.get_next(&stream, &batch)))
    batch.release(&batch);
  stream.release(&stream);
  return error == ENOMEM ? SQLITE_NOMEM : error;
}

/* False if the query ended before the fault's turn came. */
static bool columns_survive(const char *path, const char *route, const char *pattern,
                            enum fault fault, long turn) {
  sqlite3 *db = sql_open_stock(path);
  assert_int_equal(workload_register(db), SQLITE_OK);
  sql_run(db, sql_format("SELECT gpu_config('route', %Q)", route));
  sql_mirror(db, "t");
  sqlite3_stmt *statement = sql_prepare(db, sql_for_gpusort(pattern));
  sqlite3_stmt *stock = sql_prepare(db, sql_for_stock(pattern));
  sqlite3_bind_int(statement, 1, 1);
  sqlite3_bind_int(stock, 1, 1);
  gpusort_result *result;
  countdown = turn;
  armed = fault;
  int code = attempt_columns(statement, &result) & 0xff;
  armed = FAULT_NONE;
  bool struck = countdown < 0;
  if (code != SQLITE_OK && !(struck && (code == SQLITE_NOMEM || code == SQLITE_IOERR)))
    fail_msg("fault %ld gave code %d, \"%s\", in: %s", turn, code, sqlite3_errmsg(db), pattern);
  if (!result)
    assert_int_equal(gpusort_query(statement, &result), SQLITE_OK);
  struct ArrowArrayStream stream;
  assert_int_equal(gpusort_result_stream(result, &stream), SQLITE_OK);
  gpusort_result_free(result);
  assert_null(columns_difference(&stream, stock));
  sql_close(db);
  if (live_blocks)
    fail_msg("fault %ld leaked in: %s", turn, pattern);
  return struck;
}

static void any_allocation_for_arrow_columns_may_fail(void **state) {
  (void)state;
  static const char *const ways[][2] = {
      {"always", "SELECT id, x, nullif(s, 'a0') FROM t WHERE k > ? ORDER BY x, id"},
      {"off", "SELECT id, x, nullif(s, 'a0') FROM t WHERE k > ? ORDER BY x, id"},
      {"off", "SELECT id, x, s FROM @t WHERE k > ? ORDER BY x, id"}};
  const char *path = workload_create(2 * SMALL);
  for (size_t i = 0; i < COUNT_OF(ways); i++)
    for (enum fault fault = FAULT_ALLOCATION; fault <= FAULT_SQLITE_ALLOCATION; fault++) {
      long turn = 0;
      while (columns_survive(path, ways[i][0], ways[i][1], fault, turn))
        turn += fault == FAULT_SQLITE_ALLOCATION && turn > 100 ? 5 : 1;
      assert_true(turn > 5);
    }
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {SQL_ON_CPU(any_allocation_may_fail),
                                     SQL_ON_CPU(any_allocation_for_a_large_table_may_fail),
                                     SQL_ON_CPU(any_allocation_by_sqlite_may_fail),
                                     SQL_ON_CPU(any_thread_may_fail_to_start),
                                     SQL_ON_CPU(any_read_may_fail),
                                     SQL_ON_CPU(any_step_of_a_refresh_may_fail),
                                     SQL_ON_CPU(any_allocation_for_arrow_columns_may_fail)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return install_faults() ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_FAILURE;
}
