/* The engine's handling of a GPU, against a stand-in that runs the CPU's kernels but has memory of
 * its own, starts when told to, and fails when told to. It tests no CUDA code. */
#include <sys/wait.h>
#include <unistd.h>

#include "ext/engine/choice.h"
#include "ext/engine/gpu_start.h"
#include "kernels/cpu/kernels.h"
#include "tests/support/columns.h"
#include "tests/support/workload.h"

static struct {
  enum gpu_state state;
  long countdown; /* backend calls until one fails */
  bool sticky;    /* and all after it */
  long blocks, copies;
  size_t uploaded_bytes, usable_bytes;
  size_t kept_bytes; /* as its pool was last told */
  bool integrated;
  int stops;
  struct kernels kernels;
  const struct kernels *real;
} card;

static bool works(struct status *status) {
  long turn = card.countdown--;
  return (turn > 0 || (turn < 0 && !card.sticky)) ||
         status_fail(status, STATUS_DEVICE, "the stand-in failed");
}

static void *allocate(struct backend *backend, size_t bytes, struct status *status) {
  void *block = works(status) ? card.real->allocate(backend, bytes, status) : NULL;
  card.blocks += block != NULL;
  return block;
}

/* What is read after its release must not pass for an answer. */
static void release(struct backend *backend, void *block, size_t bytes) {
  card.blocks--;
  card.real->release(backend, memset(block, 0xa5, bytes), bytes);
}

static void trim(struct backend *backend, size_t kept_bytes) {
  (void)backend;
  card.kept_bytes = kept_bytes;
}

static bool copy(struct job *job, void *to, const void *from, size_t bytes) {
  card.copies++;
  return works(&job->control->status) && card.real->upload(job, to, from, bytes);
}

static bool upload(struct job *job, void *to, const void *from, size_t bytes) {
  card.uploaded_bytes += bytes;
  return copy(job, to, from, bytes);
}

/* Every kernel may fail too, with nothing written. */
#define FAILING(name, arguments, ...)                                                              \
  static bool failing_##name(struct job *job, __VA_ARGS__) {                                       \
    return works(&job->control->status) && cpu_##name arguments;                                   \
  }
FAILING(copy, (job, to, from, bytes), void *to, const void *from, size_t bytes)
FAILING(summarize, (job, values, count, summary), const struct vector *values, uint32_t count,
        struct summary *summary)
FAILING(gather, (job, values, count, out), const struct vector *values, uint32_t count,
        struct output out)
FAILING(clear, (job, memory, bytes), void *memory, size_t bytes)
FAILING(scatter, (job, values, places, count, out), const struct vector *values,
        const uint32_t *places, uint32_t count, struct output out)
FAILING(splice, (job, request, count, out), const struct splice_request *request, uint32_t count,
        struct output out)
FAILING(list_rows, (job, values, base, null_row, count, out), const struct vector *values,
        uint64_t base, uint32_t null_row, uint32_t count, uint32_t *out)
FAILING(interpret, (job, pass, count), const struct scalar_pass *pass, uint32_t count)
FAILING(step_frames, (job, pass, count), const struct frame_pass *pass, uint32_t count)
FAILING(compose, (job, outer, inner, count, out), const uint32_t *outer, const uint32_t *inner,
        uint32_t count, uint32_t *out)
FAILING(invert, (job, permutation, count, out), const uint32_t *permutation, uint32_t count,
        uint32_t *out)
FAILING(evaluate, (job, program, count, out), const struct program *program, uint32_t count,
        struct output out)
FAILING(filter, (job, program, count, items, kept), const struct program *program, uint32_t count,
        uint32_t **items, uint32_t *kept)
FAILING(order, (job, keys, count, first, wanted, items), const struct key_layout *keys,
        uint32_t count, uint32_t first, uint32_t wanted, uint32_t *items)
FAILING(split, (job, keys, count, segments), const struct key_layout *keys, uint32_t count,
        struct segments *segments)
FAILING(join, (job, request, pairs), const struct join_request *request, struct join_pairs *pairs)
FAILING(first_of_pairs, (job, lefts, rights, pair_count, again, count, out), const uint32_t *lefts,
        const uint32_t *rights, uint32_t pair_count, bool again, uint32_t count, uint32_t *out)
FAILING(group, (job, keys, count, groups), const struct key_layout *keys, uint32_t count,
        struct groups *groups)
FAILING(group_sum, (job, groups, request, count, out), const struct groups *groups,
        const struct sum_request *request, uint32_t count, struct output out)
FAILING(group_extreme, (job, groups, values, summary, greatest, count, items),
        const struct groups *groups, const struct vector *values, const struct summary *summary,
        bool greatest, uint32_t count, uint32_t *items)
FAILING(percentile, (job, sorted, segments, percent, out), const struct vector *sorted,
        const struct segments *segments, double percent, struct output out)
FAILING(accumulate, (job, values, summary, count, sum), const struct vector *values,
        const struct summary *summary, uint32_t count, struct exact_sum *sum)
FAILING(adjacent_difference, (job, request, count, out), const struct difference_request *request,
        uint32_t count, struct output out)
FAILING(shift, (job, partitions, offset, count, items), const struct segments *partitions,
        int64_t offset, uint32_t count, uint32_t *items)
FAILING(segment_ends, (job, segments, count, items), const struct segments *segments,
        uint32_t count, uint32_t *items)
FAILING(rank, (job, function, partitions, peers, count, out), enum rank_function function,
        const struct segments *partitions, const struct segments *peers, uint32_t count,
        uint64_t *out)
FAILING(running_sum, (job, partitions, request, preceding, count, out),
        const struct segments *partitions, const struct sum_request *request, uint32_t preceding,
        uint32_t count, struct output out)
FAILING(running_extreme, (job, partitions, values, greatest, count, items),
        const struct segments *partitions, const struct vector *values, bool greatest,
        uint32_t count, uint32_t *items)

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names
enum gpu_state __wrap_gpu_current_state(int device);
void __wrap_gpu_start_in_background(int device);
bool __wrap_gpu_describe(int device, struct gpu_description *description, struct status *status);
struct backend *__wrap_gpu_backend_open(int device, struct status *status);
void __wrap_gpu_stop(void);

void __wrap_gpu_stop(void) {
  assert_int_equal(card.blocks, 0);
  card.stops++;
}

enum gpu_state __wrap_gpu_current_state(int device) {
  (void)device;
  return card.state;
}

void __wrap_gpu_start_in_background(int device) {
  (void)device;
  card.state = card.state == GPU_NOT_STARTED ? GPU_STARTING : card.state;
}

bool __wrap_gpu_describe(int device, struct gpu_description *description, struct status *status) {
  (void)device;
  (void)status;
  card.state = GPU_READY;
  *description = (struct gpu_description){
      .name = "stand-in", .integrated = card.integrated, .usable_bytes = card.usable_bytes};
  return true;
}

struct backend *__wrap_gpu_backend_open(int device, struct status *status) {
  (void)device;
  struct backend *backend = cpu_backend_open(status);
  assert_non_null(backend);
  card.real = backend->kernels;
  card.kernels = *card.real;
  card.kernels.allocate = allocate;
  card.kernels.release = card.kernels.release_shared = release;
  card.kernels.trim = trim;
  card.kernels.splice = failing_splice;
  card.kernels.upload = upload;
  card.kernels.download = copy;
  card.kernels.copy = failing_copy;
  card.kernels.summarize = failing_summarize;
  card.kernels.gather = failing_gather;
  card.kernels.clear = failing_clear;
  card.kernels.scatter = failing_scatter;
  card.kernels.list_rows = failing_list_rows;
  card.kernels.interpret = failing_interpret;
  card.kernels.step_frames = failing_step_frames;
  card.kernels.compose = failing_compose;
  card.kernels.invert = failing_invert;
  card.kernels.evaluate = failing_evaluate;
  card.kernels.filter = failing_filter;
  card.kernels.order = failing_order;
  card.kernels.split = failing_split;
  card.kernels.join = failing_join;
  card.kernels.first_of_pairs = failing_first_of_pairs;
  card.kernels.group = failing_group;
  card.kernels.group_sum = failing_group_sum;
  card.kernels.group_extreme = failing_group_extreme;
  card.kernels.percentile = failing_percentile;
  card.kernels.accumulate = failing_accumulate;
  card.kernels.adjacent_difference = failing_adjacent_difference;
  card.kernels.shift = failing_shift;
  card.kernels.segment_ends = failing_segment_ends;
  card.kernels.rank = failing_rank;
  card.kernels.running_sum = failing_running_sum;
  card.kernels.running_extreme = failing_running_extreme;
  backend->kernels = &card.kernels;
  backend->on_host = false;
  return backend;
}
// NOLINTEND(bugprone-reserved-identifier)

static const char LAST_RUN[] =
    "SELECT backend || ': ' || reason FROM gpu_stats ORDER BY id DESC LIMIT 1";

static sqlite3 *connect_to(const char *path, const char *backend, enum gpu_state state) {
  card.state = state;
  card.countdown = -1;
  card.sticky = card.integrated = false;
  card.usable_bytes = 1 << 30;
  setenv("GPUSORT_BACKEND", backend, 1);
  sqlite3 *db = sql_open_stock(path);
  assert_int_equal(workload_register(db), SQLITE_OK);
  return db;
}

static sqlite3 *connect_eagerly(const char *path, const char *backend,
                                const struct workload_query *query) {
  sqlite3 *db = connect_to(path, backend, GPU_READY);
  assert_int_equal(workload_prepare(db, query), SQLITE_OK);
  sql_run(db, "SELECT gpu_config('sort.gpu_min_rows', 1), gpu_config('reduce.gpu_min_rows', 1), "
              "gpu_preload('gpu_t')");
  return db;
}

/* Returns how many runs the CPU took over. */
static int fail_each_call(const char *path, const struct workload_query *query, const char *backend,
                          bool sticky) {
  struct answer expected = workload_expected(path, query);
  int taken_over = 0;
  for (long turn = 0, struck = true; struck; turn++) {
    sqlite3 *db = connect_eagerly(path, backend, query);
    card.countdown = turn;
    card.sticky = sticky;
    struct answer answer = answer_of(db, sql_for_gpusort(query->pattern), NULL);
    struck = card.countdown < 0;
    if (answer.code != SQLITE_OK && strcmp(backend, "gpu") == 0) {
      assert_string_equal(answer.error, "gpusort: the stand-in failed");
      answer_free(&answer);
      card.sticky = false;
      answer = answer_of(db, sql_for_gpusort(query->pattern), NULL);
    }
    workload_assert_right(query, &answer, &expected);
    taken_over += strstr(sql_text(db, sql_format("SELECT (%s)", LAST_RUN)),
                         "cpu: the CPU took over: the stand-in failed") != NULL;
    answer_free(&answer);
    sql_close(db);
    assert_int_equal(card.blocks, 0);
  }
  answer_free(&expected);
  return taken_over;
}

/* Enough rows for several batches, so that some failures come after rows have been returned. */
enum { ROWS = 1500 };

static void under_auto_the_cpu_finishes_what_the_gpu_could_not(void **state) {
  (void)state;
  const char *path = workload_create(ROWS);
  int taken_over = 0;
  for (const struct workload_query *query = workload_queries; query->pattern; query++)
    taken_over += fail_each_call(path, query, "auto", true);
  assert_true(taken_over > 100);
}

static void a_forced_gpu_that_fails_gives_an_error_and_recovers(void **state) {
  (void)state;
  const char *path = workload_create(200);
  for (const struct workload_query *query = workload_queries; query->pattern; query++)
    assert_int_equal(fail_each_call(path, query, "gpu", true), 0);
}

/* Enough rows for each column to be gathered on the device, and downloaded into the result. */
static void arrow_columns_survive_any_failure_of_the_gpu(void **state) {
  (void)state;
  static const char *const patterns[] = {
      "SELECT id, nullif(k, 2), x, s FROM t ORDER BY x, id",
      "SELECT k, s, rank() OVER (ORDER BY id) FROM t",
      "SELECT id, s FROM @t WHERE k > 0 ORDER BY x, id LIMIT 33000"};
  const char *path = workload_create(40000);
  int taken_over = 0;
  for (size_t i = 0; i < COUNT_OF(patterns); i++)
    for (long turn = 0, struck = true; struck; turn++) {
      sqlite3 *db = connect_eagerly(path, "auto", workload_queries);
      sql_run(db, "SELECT gpu_config('route', 'always')");
      gpusort_result *result;
      struct ArrowArrayStream stream;
      card.countdown = turn;
      card.sticky = true;
      assert_int_equal(gpusort_query(sql_prepare(db, sql_for_gpusort(patterns[i])), &result),
                       SQLITE_OK);
      struck = card.countdown < 0;
      const char *run = sql_text(db, LAST_RUN);
      taken_over += strstr(run, "cpu: the CPU took over") != NULL;
      assert_true(struck || strncmp(run, "gpu", 3) == 0);
      assert_int_equal(gpusort_result_stream(result, &stream), SQLITE_OK);
      gpusort_result_free(result);
      assert_null(columns_difference(&stream, sql_prepare(db, sql_for_stock(patterns[i]))));
      sql_close(db);
      assert_int_equal(card.blocks, 0);
    }
  assert_true(taken_over > 20);
}

static void any_device_limit_gives_the_same_answer(void **state) {
  (void)state;
  const char *path = workload_create(ROWS);
  for (const struct workload_query *query = workload_queries; query->pattern; query++) {
    struct answer expected = workload_expected(path, query);
    sqlite3 *db = connect_eagerly(path, "gpu", query);
    for (int limit = 1 << 19; limit > 1000; limit = limit / 4 * 3) {
      sql_run(db, sql_format("SELECT gpu_config('gpu_memory_limit', %d)", limit));
      struct answer answer = answer_of(db, sql_for_gpusort(query->pattern), NULL);
      workload_assert_right(query, &answer, &expected);
      assert_in_range(sql_integer(db, "SELECT sum(device_bytes) FROM gpu_cache"), 0, limit);
      answer_free(&answer);
    }
    sql_close(db);
    answer_free(&expected);
  }
}

static void a_refresh_uploads_only_what_is_fresh_or_else_gives_up(void **state) {
  (void)state;
  const struct workload_query *query = &workload_refreshed;
  const char *path = workload_create(70000);
  sqlite3 *writer = sql_open_stock(path);
  sql_run(writer, "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF");
  sqlite3 *db = connect_eagerly(path, "auto", query);
  for (long turn = -4, struck = true; struck; turn++) {
    sql_run(writer, workload_commit);
    card.countdown = MAXIMUM(turn, -1);
    struct answer answer = answer_of(db, "SELECT * FROM gpu_v", NULL),
                  expected = answer_of(writer, query->select, NULL);
    struck = card.countdown < 0 && turn < 60;
    workload_assert_right(query, &answer, &expected);
    answer_free(&answer);
    answer_free(&expected);
    card.countdown = -1;
    sql_run(db, "SELECT gpu_preload('gpu_v'); SELECT * FROM gpu_v");
  }
  sql_run(writer, "INSERT INTO t SELECT max(id) + 1, 1, 2, 3, 'a new one' FROM t");
  card.uploaded_bytes = 0;
  sql_run(db, "SELECT * FROM gpu_v");
  assert_contains(sql_text(db, LAST_RUN), "gpu: columns are on the GPU");
  assert_in_range(card.uploaded_bytes, 1, 20000);
  sql_close(db);
  assert_int_equal(card.blocks, 0);
}

static void connections_share_the_copies_on_the_device(void **state) {
  (void)state;
  const char *path = workload_create(70000), *query = "SELECT @sum(x) FROM @t";
  sqlite3 *first = connect_to(path, "gpu", GPU_READY), *second = connect_to(path, "gpu", GPU_READY);
  sql_mirror(first, "t");
  sql_mirror(second, "t");
  assert_like_stock(first, query);
  card.uploaded_bytes = 0;
  assert_like_stock(second, query);
  sql_close(first);
  assert_like_stock(second, query);
  assert_int_equal(card.uploaded_bytes, 0);
  sql_close(second);
  assert_int_equal(card.blocks, 0);
}

static void small_queries_never_start_cuda(void **state) {
  (void)state;
  sqlite3 *db = connect_to(workload_create(200), "auto", GPU_NOT_STARTED);
  sql_mirror(db, "t");
  for (int i = 0; i < 2000; i++)
    sql_run(db, "SELECT id FROM gpu_t ORDER BY s, x");
  assert_int_equal(card.state, GPU_NOT_STARTED);
}

static const char TOP[] = "SELECT id FROM @t ORDER BY x LIMIT 5";

/* Its TOP counts as large. */
static sqlite3 *connect_for_top(const char *path, enum gpu_state state) {
  sqlite3 *db = connect_to(path, "auto", state);
  sql_run(db, "SELECT gpu_config('reduce.gpu_min_rows', 10000)");
  sql_mirror(db, "t");
  return db;
}

static void assert_top_runs(sqlite3 *db, const char *run) {
  assert_like_stock(db, TOP);
  assert_contains(sql_text(db, LAST_RUN), run);
}

/* As if a large query had just taken a second. */
static void have_lasted(void) {
  gpu_start_forget();
  gpu_start_note_wait(1000);
}

static void a_process_that_may_be_about_to_end_does_not_start_cuda(void **state) {
  (void)state;
  const char *path = workload_create(20000);
  sqlite3 *db = connect_for_top(path, GPU_NOT_STARTED);
  usleep(600000);
  assert_top_runs(db, "cpu: CUDA has not started");
  gpu_start_forget();
  gpu_start_note_wait(50);
  assert_non_null(gpu_start_if_earned(0, 50));

  have_lasted();
  pid_t child = fork();
  if (child == 0)
    _exit(gpu_start_if_earned(0, 0) == NULL);
  int status;
  assert_true(waitpid(child, &status, 0) == child && status == 0);
  sql_close(db);
  assert_top_runs(connect_for_top(path, GPU_NOT_STARTED), "cpu: CUDA has not started");
  assert_int_equal(card.state, GPU_NOT_STARTED);
}

static void a_program_that_has_loaded_cuda_is_left_to_start_it(void **state) {
  (void)state;
  const char *path = workload_create(20000);
  sqlite3 *db = connect_for_top(path, GPU_LEFT_TO_PROGRAM);
  have_lasted();
  assert_top_runs(db, "cpu: no GPU: the program has loaded CUDA");
  sql_run(db, "SELECT gpu_preload('gpu_t'), gpu_tune()");
  assert_contains(sql_text(db, "SELECT gpu_info()"), "the program has loaded CUDA");
  assert_int_equal(card.state, GPU_LEFT_TO_PROGRAM);
  card.state = GPU_NOT_STARTED;
  assert_top_runs(db, "cpu: CUDA is starting");

  db = connect_for_top(path, GPU_LEFT_TO_PROGRAM);
  sql_run(db, "SELECT gpu_config('backend', 'gpu')");
  assert_top_runs(db, "gpu: backend is gpu");
}

static void the_card_goes_with_the_last_connection(void **state) {
  (void)state;
  const char *path = workload_create(20000);
  sqlite3 *idle = connect_to(path, "cpu", GPU_READY);
  sqlite3 *db = connect_eagerly(path, "gpu", workload_queries);
  card.stops = 0;
  sql_close(db);
  assert_int_equal(card.stops, 0);
  sql_close(idle);
  assert_int_equal(card.stops, 1);
}

/* Its column takes 16 MiB. */
static sqlite3 *connect_to_long_table(bool integrated) {
  sqlite3 *db = connect_to(":memory:", "auto", GPU_READY);
  card.integrated = integrated;
  sql_run(db, "CREATE TABLE t AS WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c "
              "LIMIT 1 << 21) SELECT x FROM c; SELECT gpu_config('backend', 'gpu')");
  sql_mirror(db, "t");
  return db;
}

static void assert_sum_runs(sqlite3 *db, const char *run) {
  assert_rows(db, "SELECT gpu_sum(x) FROM gpu_t", "2199024304128");
  assert_contains(sql_text(db, LAST_RUN), run);
}

static void the_limit_follows_what_the_card_has_free(void **state) {
  (void)state;
  sqlite3 *db = connect_to_long_table(false);
  card.usable_bytes = 30 << 20;
  assert_sum_runs(db, "cpu: too large for gpu_memory_limit");
  card.usable_bytes = 40 << 20;
  assert_sum_runs(db, "gpu");
}

static void an_integrated_gpu_shares_the_hosts_limit(void **state) {
  (void)state;
  for (int integrated = 0; integrated < 2; integrated++) {
    sqlite3 *db = connect_to_long_table(integrated);
    sqlite3_hard_heap_limit64(sqlite3_memory_used() + (60 << 20));
    struct answer answer = answer_of(db, "SELECT gpu_sum(x) FROM gpu_t", NULL);
    sqlite3_hard_heap_limit64(0);
    sqlite3_soft_heap_limit64(0);
    assert_int_equal(answer.code, SQLITE_OK);
    answer_free(&answer);
    assert_contains(sql_text(db, LAST_RUN), integrated ? "cpu: too large" : "gpu");
    assert_sum_runs(db, "gpu");
    sql_close(db);
  }
}

static void the_pool_keeps_working_memory_only_for_repeated_queries(void **state) {
  (void)state;
  sqlite3 *db = connect_to_long_table(false);
  sql_define(db, "v", "SELECT max(d) FROM (SELECT x - lag(x) OVER (ORDER BY -x) AS d FROM t)");
  card.kept_bytes = SIZE_MAX;
  assert_rows(db, "SELECT * FROM gpu_v", "-1");
  assert_int_equal(card.kept_bytes, MUCH_MEMORY);
  card.kept_bytes = SIZE_MAX;
  assert_rows(db, "SELECT * FROM gpu_v", "-1");
  assert_sum_runs(db, "gpu");
  assert_true(card.kept_bytes >= (size_t)sql_integer(db, "SELECT max(peak_bytes) FROM gpu_stats"));
  usleep(2100000);
  assert_sum_runs(db, "gpu");
  assert_int_equal(card.kept_bytes, MUCH_MEMORY);
}

static void large_work_starts_cuda_and_moves_once_it_is_up(void **state) {
  (void)state;
  sqlite3 *db = connect_for_top(workload_create(20000), GPU_NOT_STARTED);
  assert_top_runs(db, "cpu: CUDA has not started");
  while (card.state == GPU_NOT_STARTED)
    sql_run(db, sql_for_gpusort(TOP));
  assert_contains(sql_text(db, LAST_RUN), "cpu: CUDA is starting");
  assert_top_runs(db, "cpu: CUDA is starting");
  card.state = GPU_READY;
  assert_top_runs(db, "gpu: worth an upload");
  assert_top_runs(db, "gpu: columns are on the GPU");
}

static void only_a_range_of_rowids_makes_a_table_small(void **state) {
  (void)state;
  sqlite3 *db = connect_eagerly(workload_create(ROWS), "auto", workload_queries);
  sql_run(db, "SELECT gpu_config('reduce.gpu_min_rows', 1000)");
  assert_like_stock(db, "SELECT id FROM @t WHERE x < 5");
  assert_contains(sql_text(db, LAST_RUN), "gpu: columns are on the GPU");
  assert_like_stock(db, "SELECT x FROM @t WHERE rowid < 5");
  assert_contains(sql_text(db, LAST_RUN), "cpu: small input");
}

static size_t no_heap_limit(void) {
  return SIZE_MAX;
}

static void only_a_very_long_sort_starts_cuda_before_it_runs(void **state) {
  (void)state;
  struct engine engine;
  struct choice choice;
  struct status status;
  card.state = GPU_NOT_STARTED;
  assert_true(engine_open(&engine, no_heap_limit, &status));
  engine.settings.backend = BACKEND_AUTO;
  engine.settings.threads = 2;
  assert_true(
      engine_choose(&engine, &(struct workload){.rows = 10000000, EFFORT_SORT}, &choice, &status));
  assert_int_equal(card.state, GPU_NOT_STARTED);
  assert_true(
      engine_choose(&engine, &(struct workload){.rows = 100000000, EFFORT_SORT}, &choice, &status));
  assert_int_equal(card.state, GPU_STARTING);
  engine_close(&engine);
}

static void columns_are_uploaded_while_they_are_read(void **state) {
  (void)state;
  const char *path = workload_create(300000);
  for (long turn = 0; turn < 12; turn++) {
    sqlite3 *db = connect_to(path, "auto", GPU_READY);
    sql_mirror(db, "t");
    sql_run(db, "SELECT gpu_config('threads', 1)");
    card.countdown = turn - 1;
    card.copies = 0;
    assert_like_stock(db, "SELECT @sum(x), @count(n), @max(id) FROM @t");
    if (turn == 0) {
      /* Two parts of each column, and then the rest of the two that turn out to hold no strings. */
      assert_int_equal(card.copies, 2 * 3 + 2);
      assert_rows(db, "SELECT \"column\" FROM gpu_cache WHERE device_bytes = 8 * rows ORDER BY 1",
                  "'id'; 'x'");
    }
    sql_close(db);
    assert_int_equal(card.blocks, 0);
  }
}

static void the_device_changes_only_between_queries(void **state) {
  (void)state;
  sqlite3 *db = connect_eagerly(workload_create(200), "gpu", workload_queries);
  sqlite3_stmt *open = sql_prepare(db, "SELECT x FROM gpu_t ORDER BY x");
  assert_int_equal(sqlite3_step(open), SQLITE_ROW);
  assert_refused(db, "SELECT gpu_config('device', 1)", "while a query is open");
  sqlite3_reset(open);
  assert_rows(db, "SELECT gpu_config('device', 1)", "1");
  assert_int_equal(card.blocks, 0);
  assert_like_stock(db, "SELECT x FROM @t ORDER BY x");
}

static void the_device_stays_while_a_cpu_query_holds_an_evicted_column(void **state) {
  (void)state;
  sqlite3 *db = connect_to(":memory:", "gpu", GPU_READY);
  sql_run(db, "CREATE TABLE t(x); INSERT INTO t VALUES (1), (2)");
  sql_mirror(db, "t");
  sql_run(db, "SELECT gpu_preload('gpu_t'), gpu_config('backend', 'cpu')");
  sqlite3_stmt *open = sql_prepare(db, "SELECT x FROM gpu_t");
  assert_int_equal(sqlite3_step(open), SQLITE_ROW);
  assert_refused(db, "SELECT gpu_evict(), gpu_config('device', 1)", "while a query is open");
  assert_string_equal(sql_rest(open), "2");
  assert_rows(db, "SELECT gpu_config('device', 1)", "1");
  assert_int_equal(card.blocks, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(under_auto_the_cpu_finishes_what_the_gpu_could_not),
      SQL_ON_CPU(a_forced_gpu_that_fails_gives_an_error_and_recovers),
      SQL_ON_CPU(the_device_stays_while_a_cpu_query_holds_an_evicted_column),
      SQL_ON_CPU(arrow_columns_survive_any_failure_of_the_gpu),
      SQL_ON_CPU(any_device_limit_gives_the_same_answer),
      SQL_ON_CPU(a_refresh_uploads_only_what_is_fresh_or_else_gives_up),
      SQL_ON_CPU(connections_share_the_copies_on_the_device),
      SQL_ON_CPU(small_queries_never_start_cuda),
      SQL_ON_CPU(large_work_starts_cuda_and_moves_once_it_is_up),
      SQL_ON_CPU(only_a_range_of_rowids_makes_a_table_small),
      SQL_ON_CPU(only_a_very_long_sort_starts_cuda_before_it_runs),
      SQL_ON_CPU(a_process_that_may_be_about_to_end_does_not_start_cuda),
      SQL_ON_CPU(a_program_that_has_loaded_cuda_is_left_to_start_it),
      SQL_ON_CPU(the_card_goes_with_the_last_connection),
      SQL_ON_CPU(the_limit_follows_what_the_card_has_free),
      SQL_ON_CPU(an_integrated_gpu_shares_the_hosts_limit),
      SQL_ON_CPU(the_pool_keeps_working_memory_only_for_repeated_queries),
      SQL_ON_CPU(columns_are_uploaded_while_they_are_read),
      SQL_ON_CPU(the_device_changes_only_between_queries)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
