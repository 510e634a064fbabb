/* gpusort on a machine with little memory to spare. The test stands in for the system's figure: the
 * machine has what the case gives it, less what the processes in it have written since. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ext/engine/engine.h"
#include "kernels/common/memory.h"
#include "tests/support/resident.h"
#include "tests/support/routing.h"
#include "tests/support/workload.h"

enum { WORKERS = 4, ROWS = 1 << 21, LOOK_LASTS_US = 110000, HANG_SECONDS = 120 };

/* Shared with the workers. */
static struct machine {
  int64_t spare_bytes;
  atomic_long looks, successes;
  int process_count;
  pid_t processes[WORKERS];
  int64_t first_bytes[WORKERS];
  _Atomic int64_t most_written;
  pthread_barrier_t together;
} * machine;

static bool waits_at_first_look;
static struct engine *last_engine;

static int64_t bytes_written(void) {
  int64_t bytes = 0;
  for (int i = 0; i < machine->process_count; i++)
    bytes += resident_bytes(machine->processes[i]) - machine->first_bytes[i];
  for (int64_t most = machine->most_written;
       bytes > most && !atomic_compare_exchange_weak(&machine->most_written, &most, bytes);) {
  }
  return bytes;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names
int64_t __wrap_resources_spare_bytes(const char *root);
bool __real_engine_open(struct engine *engine, heap_gauge *heap_left, struct status *status);
bool __wrap_engine_open(struct engine *engine, heap_gauge *heap_left, struct status *status);

int64_t __wrap_resources_spare_bytes(const char *root) {
  (void)root;
  machine->looks++;
  int64_t spare = machine->spare_bytes - bytes_written();
  if (waits_at_first_look) {
    waits_at_first_look = false;
    pthread_barrier_wait(&machine->together);
  }
  return MAXIMUM(spare, 0);
}

bool __wrap_engine_open(struct engine *engine, heap_gauge *heap_left, struct status *status) {
  return __real_engine_open(last_engine = engine, heap_left, status);
}
// NOLINTEND(bugprone-reserved-identifier)

/* Until workers join the machine, this figure stays as it is. */
static void set_spare(int64_t bytes) {
  *machine = (struct machine){.spare_bytes = bytes};
  usleep(LOOK_LASTS_US);
}

/* Each column takes 16 MiB. */
static const char *create_file(void) {
  const char *path = sql_file("limit.db");
  sqlite3 *db = sql_open_stock(path);
  sql_run(db, sql_format("PRAGMA synchronous = OFF; CREATE TABLE t AS WITH n(i) AS (SELECT 1 UNION "
                         "ALL SELECT i + 1 FROM n LIMIT %d) SELECT 1 a, 1 b, 1 c, 1 d FROM n",
                         ROWS));
  sql_close(db);
  return path;
}

static sqlite3 *connect_to(const char *path) {
  sqlite3 *db = sql_open_stock(path);
  assert_int_equal(workload_register(db), SQLITE_OK);
  sql_run(db, "SELECT gpu_config('backend', 'cpu'), gpu_config('route', 'always')");
  sql_mirror(db, "t");
  return db;
}

static void assert_sums(sqlite3 *db, const char *columns) {
  for (; *columns; columns++)
    assert_int_equal(sql_integer(db, sql_format("SELECT gpu_sum(%c) FROM gpu_t", *columns)), ROWS);
}

static void assert_cached(sqlite3 *db, const char *columns) {
  assert_string_equal(sql_text(db, "SELECT group_concat(c, '') FROM (SELECT \"column\" c FROM "
                                   "gpu_cache WHERE length(c) = 1 ORDER BY 1)"),
                      columns);
}

static const char THREE_COLUMNS[] = "SELECT gpu_sum(a), gpu_sum(b), gpu_sum(c) FROM gpu_t";

static void small_queries_never_ask_what_is_available(void **state) {
  (void)state;
  set_spare(0);
  sqlite3 *db = connect_to(routing_create(5000));
  for (int i = 0; i < 300; i++) {
    sql_run(db, "SELECT * FROM gpu_t ORDER BY name, x LIMIT 9; SELECT gpu_evict()");
    sql_run(db, routed(db, "SELECT k, sum(x) FROM t GROUP BY k"));
  }
  assert_string_equal(last_run(db), "kernels");
  assert_int_equal(machine->looks, 0);
}

static void many_small_loads_keep_to_the_same_share(void **state) {
  (void)state;
  resident_skip_under_sanitizer();
  enum { TABLES = 50, SPARE_MIB = 40 }; /* of 2 MB each */
  sqlite3 *db = connect_to(routing_create(250000));
  for (int i = 0; i < TABLES; i++)
    sql_run(db, sql_format("PRAGMA synchronous = OFF; CREATE TABLE t%d AS SELECT x FROM t", i));
  set_spare(SPARE_MIB * MIB);
  machine->processes[0] = getpid();
  machine->first_bytes[0] = resident_bytes(getpid());
  machine->process_count = 1;
  for (int i = 0; i < TABLES; i++)
    sql_run(db, routed(db, sql_format("SELECT sum(x) FROM t%d", i)));
  assert_string_equal(last_run(db), "kernels");
  assert_in_range(sql_integer(db, "SELECT sum(host_bytes) FROM gpu_cache"), 1, SPARE_MIB * MIB);
}

static void a_query_may_take_half_of_what_is_available_at_the_time(void **state) {
  (void)state;
  sqlite3 *db = connect_to(create_file());
  set_spare(80 * MIB);
  assert_refused(db, THREE_COLUMNS, "share of the available memory");
  set_spare(120 * MIB);
  sql_run(db, THREE_COLUMNS);
  assert_cached(db, "abc");
}

static void a_limit_that_is_set_may_take_all_but_no_more(void **state) {
  (void)state;
  sqlite3 *db = connect_to(create_file());
  sql_run(db, "SELECT gpu_config('host_memory_limit', '1GiB')");
  set_spare(40 * MIB);
  assert_refused(db, THREE_COLUMNS, "share of the available memory");
  set_spare(60 * MIB);
  sql_run(db, THREE_COLUMNS);
}

/* With 48 MiB cached and 30 spare, the share is 39. */
static void the_cache_shrinks_when_others_have_taken_memory(void **state) {
  (void)state;
  sqlite3 *db = connect_to(create_file());
  set_spare(1024 * MIB);
  assert_sums(db, "abc");
  set_spare(30 * MIB);
  assert_sums(db, "d");
  assert_cached(db, "cd");
}

static void assert_routed(sqlite3 *db, const char *sql, const char *run) {
  const char *expected = sql_rows(db, sql);
  assert_rows(db, routed(db, sql), expected);
  assert_contains(last_run(db), run);
}

static void a_statement_that_will_not_fit_goes_to_sqlite_before_it_loads(void **state) {
  (void)state;
  static const char sums[] = "SELECT sum(a), sum(b), sum(c) FROM t";
  sqlite3 *db = connect_to(create_file());
  set_spare(1024 * MIB);
  assert_sums(db, "d");
  set_spare(64 * MIB);
  assert_routed(db, sums, "sqlite: it would need about 50");
  assert_contains(last_run(db), "share of the available memory");
  assert_cached(db, "d");
  set_spare(100 * MIB);
  assert_routed(db, sums, "kernels");
}

static void long_strings_count_unless_they_repeat(void **state) {
  (void)state;
  const char *path = sql_file("strings.db");
  sql_run(sql_open_stock(path),
          "PRAGMA synchronous = OFF; CREATE TABLE t AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + "
          "1 FROM n LIMIT 6000) SELECT printf('%05000d', i) AS rare, printf('%05000d', i % 9) AS "
          "common FROM n");
  sqlite3 *db = connect_to(path);
  set_spare(40 * MIB);
  assert_routed(db, "SELECT count(DISTINCT rare) FROM t", "sqlite: it would need about 30");
  assert_routed(db, "SELECT count(DISTINCT common) FROM t", "kernels");
  /* Only the calling thread looks at the machine, and others may load all of this first. */
  sql_run(db, "SELECT gpu_config('threads', 1)");
  assert_refused(db, "SELECT gpu_count(rare) FROM gpu_t", "share of the available memory");
}

static void releasing_memory_drops_what_the_connection_has_used(void **state) {
  (void)state;
  const char *path = create_file();
  set_spare(1024 * MIB);
  usleep(LOOK_LASTS_US); /* so that the file's time of change tells its version */
  sqlite3 *other = connect_to(path), *db = connect_to(path);
  assert_sums(other, "ab");
  assert_sums(db, "bc");
  sqlite3_stmt *open = sql_prepare(db, "SELECT d FROM gpu_t");
  assert_int_equal(sqlite3_step(open), SQLITE_ROW);
  engine_release_memory(last_engine);
  assert_cached(db, "ad");
  assert_int_equal(sqlite3_step(open), SQLITE_ROW);
  sqlite3_reset(open);
  engine_release_memory(last_engine);
  assert_cached(other, "a");
  assert_sums(db, "abcd");
}

/* Each worker sees all of the machine free, and keeps what it gets until the others have finished.
 * Between looks each may write a slice, and it has some memory that is not counted. */
static void run_workers(int64_t spare_bytes, bool (*work)(const char *path), const char *path) {
  pthread_barrierattr_t shared;
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  set_spare(spare_bytes);
  machine->process_count = WORKERS;
  pthread_barrier_init(&machine->together, &shared, WORKERS);
  for (int i = 0; i < WORKERS; i++)
    if (fork() == 0) {
      alarm(HANG_SECONDS);
      machine->first_bytes[i] = resident_bytes(machine->processes[i] = getpid());
      pthread_barrier_wait(&machine->together);
      waits_at_first_look = true;
      machine->successes += work(path);
      bytes_written();
      pthread_barrier_wait(&machine->together);
      _exit(0);
    }
  for (int i = 0, status; i < WORKERS; i++)
    assert_true(wait(&status) > 0 && status == 0);
  assert_in_range(machine->most_written, 1, spare_bytes + WORKERS * 12 * MIB);
}

static bool fill_a_block(const char *path) {
  (void)path;
  void *block = memory_allocate(180 * MIB);
  return block && memset(block, 1, 180 * MIB);
}

static void workers_that_allocate_at_once_do_not_overfill_the_machine(void **state) {
  (void)state;
  resident_skip_under_sanitizer();
  run_workers(400 * MIB, fill_a_block, NULL);
  assert_in_range(machine->successes, 0, 2);
}

static bool sum_four_columns(const char *path) {
  sqlite3 *db = connect_to(path);
  sql_run(db, "SELECT gpu_config('threads', 2)");
  return sql_integer(db, routed(db, "SELECT sum(a) + sum(b) + sum(c) + sum(d) FROM t")) == 4 * ROWS;
}

static void workers_that_load_at_once_all_get_their_answers(void **state) {
  (void)state;
  resident_skip_under_sanitizer();
  run_workers(150 * MIB, sum_four_columns, create_file());
  assert_int_equal(machine->successes, WORKERS);
}

int main(void) {
  machine = mmap(NULL, sizeof *machine, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(small_queries_never_ask_what_is_available),
      SQL_ON_CPU(many_small_loads_keep_to_the_same_share),
      SQL_ON_CPU(a_query_may_take_half_of_what_is_available_at_the_time),
      SQL_ON_CPU(a_limit_that_is_set_may_take_all_but_no_more),
      SQL_ON_CPU(the_cache_shrinks_when_others_have_taken_memory),
      SQL_ON_CPU(a_statement_that_will_not_fit_goes_to_sqlite_before_it_loads),
      SQL_ON_CPU(long_strings_count_unless_they_repeat),
      SQL_ON_CPU(releasing_memory_drops_what_the_connection_has_used),
      SQL_ON_CPU(workers_that_allocate_at_once_do_not_overfill_the_machine),
      SQL_ON_CPU(workers_that_load_at_once_all_get_their_answers)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
