/* The command's wrappers. This program runs itself under it, and so is the unchanged application.
 * The oracle is a connection with `route` off. */
#include <pthread.h>
#include <stdio.h>

#include "tests/support/launch.h"
#include "tests/support/routing.h"

struct pair {
  sqlite3 *db, *stock;
};

static struct pair open_pair(void **state) {
  const char *path = routing_create(300);
  struct pair pair = {sql_open_stock(path), sql_open_stock(path)};
  if (strcmp(sql_backend(state), "gpu") == 0 && sql_gpu_missing())
    end_without_gpu(sql_gpu_missing());
  sql_run(pair.db, sql_format("SELECT gpu_config('backend', %Q)", sql_backend(state)));
  sql_run(pair.stock, "SELECT gpu_config('route', 'off')");
  return pair;
}

static void assert_next_run(struct pair pair, sqlite3_stmt *statement, const char *where) {
  assert_same_answers(answer_rest(statement), answer_of(pair.stock, sqlite3_sql(statement), NULL));
  assert_contains(last_run(pair.db), where);
}

static void a_statement_keeps_its_handle_and_runs_in_the_kernels(void **state) {
  struct pair pair = open_pair(state);
  const char *sql = "SELECT day, x / 2.0, id, NULL FROM t WHERE name LIKE :like AND k > ?2 ORDER "
                    "BY x, id LIMIT 2";
  sqlite3_stmt *ours = sql_prepare(pair.db, sql), *stock = sql_prepare(pair.stock, sql);
  for (int turn = 0; turn < 3; turn++) {
    for (int i = 0; i < 2 && turn < 2; i++) {
      sqlite3_bind_text(i ? ours : stock, 1, turn ? "a%" : "b", -1, SQLITE_TRANSIENT);
      sqlite3_bind_int(i ? ours : stock, 2, turn);
    }
    assert_int_equal(sqlite3_step(ours), sqlite3_step(stock));
    assert_true(sqlite3_stmt_busy(ours));
    assert_int_equal(sqlite3_data_count(ours), 4);
    assert_string_equal(sqlite3_column_text(ours, 0), sqlite3_column_text(stock, 0));
    assert_true(sqlite3_column_double(ours, 1) == sqlite3_column_double(stock, 1));
    assert_int_equal(sqlite3_column_int(ours, 2), sqlite3_column_int(stock, 2));
    assert_same_interface(ours, stock);
    assert_string_equal(sql_format("%z", sqlite3_expanded_sql(ours)),
                        sql_format("%z", sqlite3_expanded_sql(stock)));
    assert_same_answers(answer_rest(ours), answer_rest(stock));
    assert_false(sqlite3_stmt_busy(ours));
    assert_int_equal(kernel_runs(pair.db), turn + 1);
  }
}

static void a_kept_statement_follows_writes_and_the_schema(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_stmt *statement = sql_prepare(pair.db, "SELECT * FROM t ORDER BY x LIMIT 2");
  assert_next_run(pair, statement, "kernels");
  sql_run(pair.stock, "ALTER TABLE t ADD COLUMN more DEFAULT 5");
  assert_next_run(pair, statement, "");
  assert_int_equal(sqlite3_column_count(statement), 7);
  assert_next_run(pair, statement, "kernels");
  sql_run(pair.db, "BEGIN; DELETE FROM t");
  assert_string_equal(sql_rest(statement), "");
  sql_run(pair.db, "ROLLBACK; ALTER TABLE t RENAME COLUMN more TO less");
  assert_next_run(pair, statement, "");
  assert_string_equal(sqlite3_column_name(statement, 6), "less");
  sql_run(pair.db, "DROP TABLE t");
  assert_next_run(pair, statement, "");
}

static int stop(void *context) {
  (void)context;
  return 1;
}

static int allow_only_t(void *context, int action, const char *table, const char *column,
                        const char *database, const char *view) {
  (void)context, (void)column, (void)database, (void)view;
  return action == SQLITE_SELECT || action == SQLITE_FUNCTION ||
                 (action == SQLITE_READ && strcmp(table, "t") == 0)
             ? SQLITE_OK
             : SQLITE_DENY;
}

static void failures_are_sqlites_and_refusals_fall_back(void **state) {
  struct pair pair = open_pair(state);
  assert_next_run(pair, sql_prepare(pair.db, "SELECT sum(x + 9223372036854770000) FROM t"),
                  "sqlite");
  sqlite3_stmt *statement = sql_prepare(pair.db, "SELECT k, sum(x) FROM t GROUP BY k");
  sql_run(pair.stock, "BEGIN EXCLUSIVE");
  assert_int_equal(sqlite3_step(statement), SQLITE_BUSY);
  assert_string_equal(sqlite3_errmsg(pair.db), "database is locked");
  sql_run(pair.stock, "COMMIT");
  assert_next_run(pair, statement, "kernels");
  sqlite3_progress_handler(pair.db, 5, stop, NULL);
  assert_int_equal(sqlite3_step(statement), SQLITE_INTERRUPT);
  assert_int_equal(sqlite3_reset(statement), SQLITE_INTERRUPT);
  assert_string_equal(sqlite3_errmsg(pair.db), "interrupted");
  sqlite3_progress_handler(pair.db, 0, NULL, NULL);
  sqlite3_set_authorizer(pair.db, allow_only_t, NULL);
  assert_same_answers(answer_rest(statement), answer_of(pair.stock, sqlite3_sql(statement), NULL));
}

static int hide_x(void *hiding, int action, const char *table, const char *column,
                  const char *database, const char *view) {
  (void)table, (void)database, (void)view;
  return *(const bool *)hiding && action == SQLITE_READ && strcmp(column, "x") == 0 ? SQLITE_IGNORE
                                                                                    : SQLITE_OK;
}

static void a_statement_keeps_the_rulings_that_it_was_prepared_under(void **state) {
  static const char *const statements[] = {
      "SELECT k, max(x) FROM t GROUP BY k",
      "SELECT json_array(m) FROM (SELECT max(x) AS m FROM t GROUP BY k)",
      "SELECT json_array(m, (SELECT x FROM t)) FROM (SELECT max(ts) AS m FROM t GROUP BY k)"};
  for (size_t i = 0; i < 2 * COUNT_OF(statements); i++) {
    struct pair pair = open_pair(state);
    bool hiding = i % 2;
    sqlite3_set_authorizer(pair.db, hide_x, &hiding);
    sqlite3_set_authorizer(pair.stock, hide_x, &hiding);
    sqlite3_stmt *ours = sql_prepare(pair.db, statements[i / 2]),
                 *stock = sql_prepare(pair.stock, statements[i / 2]);
    for (int run = 0; run < 3; run++) {
      hiding = !hiding;
      assert_same_answers(answer_rest(ours), answer_rest(stock));
    }
    sql_run(pair.db, "CREATE TABLE other AS SELECT k FROM t");
    assert_next_run(pair, sql_prepare(pair.db, "SELECT max(k) FROM other"), "kernels");
    sql_close(pair.db);
    sql_close(pair.stock);
    remove(sql_file("routed.db"));
  }
}

static void parts_give_way_to_other_column_names(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_stmt *statement = sql_prepare(
      pair.db, "SELECT k, json_array(m) FROM (SELECT k, max(x) AS m FROM t GROUP BY k)");
  assert_next_run(pair, statement, "kernels");
  sql_run(pair.db, "PRAGMA short_column_names = OFF; PRAGMA full_column_names = ON");
  assert_next_run(pair, statement, "");
}

static int note_trace(unsigned event, void *text, void *statement, void *detail) {
  (void)detail;
  sqlite3_str_appendf(text, "%u %s;", event, sqlite3_sql(statement));
  return 0;
}

static int note_row(void *text, int count, char **values, char **names) {
  sqlite3_str_appendf(text, "%d %s %s;", count, names[0], values[0]);
  return 0;
}

static void a_trace_and_exec_show_only_the_applications_statement(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_trace_v2(pair.db, SQLITE_TRACE_STMT | SQLITE_TRACE_ROW, note_trace, text);
  assert_int_equal(sqlite3_exec(pair.db, "SELECT max(k) FROM t", note_row, text, NULL), SQLITE_OK);
  sqlite3_trace_v2(pair.db, 0, NULL, NULL);
  assert_string_equal(sql_format("%z", sqlite3_str_finish(text)),
                      "1 SELECT max(k) FROM t;4 SELECT max(k) FROM t;1 max(k) 9;");
  assert_string_equal(last_run(pair.db), "kernels");
}

static void a_connection_closes_in_every_way(void **state) {
  open_pair(state);
  for (int way = 0; way < 3; way++) {
    sqlite3 *db;
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_open(sql_file("routed.db"), &db), SQLITE_OK);
    sqlite3_prepare_v2(db, "SELECT k FROM t GROUP BY k", -1, &statement, NULL);
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    if (way == 0)
      assert_int_equal(sqlite3_close(db), SQLITE_BUSY);
    if (way == 1)
      assert_int_equal(sqlite3_close_v2(db), SQLITE_OK);
    else
      assert_ptr_equal(sqlite3_next_stmt(db, NULL), statement);
    assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
    if (way != 1)
      assert_int_equal(sqlite3_close(db), SQLITE_OK);
  }
}

static void *sum_repeatedly(void *db) {
  bool right = true;
  for (int i = 0; i < 50; i++) {
    struct answer answer = answer_of(db, "SELECT k FROM t GROUP BY k HAVING sum(k) > 0", NULL);
    right &= !answer.error && answer.row_count == 9;
    answer_free(&answer);
  }
  return right ? db : NULL;
}

static void threads_may_share_a_connection_or_not(void **state) {
  struct pair pair = open_pair(state);
  sqlite3 *dbs[] = {pair.db, pair.db, sql_open_stock(sql_file("routed.db"))};
  pthread_t threads[COUNT_OF(dbs)];
  for (size_t i = 0; i < COUNT_OF(dbs); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, sum_repeatedly, dbs[i]), 0);
  for (size_t i = 0; i < COUNT_OF(dbs); i++) {
    void *right;
    pthread_join(threads[i], &right);
    assert_non_null(right);
  }
  assert_int_equal(kernel_runs(pair.db), 100);
}

static void a_visitor_sees_only_its_own_columns(void **state) {
  struct pair pair = open_pair(state);
  assert_int_equal(sql_integer(pair.db, "SELECT max(k) FROM t"), 9);
  unsetenv("GPUSORT_ALLOW_CONTROL");
  sqlite3 *visitor = sql_open_stock(sql_file("routed.db"));
  setenv("GPUSORT_ALLOW_CONTROL", "1", 1);
  assert_int_equal(sql_integer(visitor, "SELECT max(ts + 0) FROM t"), 300);
  assert_rows(visitor, "SELECT \"column\" FROM gpu_cache", "'ts'");
  assert_rows(pair.db, "SELECT \"column\" FROM gpu_cache ORDER BY 1", "'k'; 'ts'");
}

static void note_legacy_trace(void *text, const char *sql) {
  sqlite3_str_appendf(text, "trace %s;", sql);
}

static void note_profile(void *text, const char *sql, sqlite3_uint64 nanoseconds) {
  (void)nanoseconds;
  sqlite3_str_appendf(text, "profile %s;", sql);
}

static const char *legacy_traces_of(sqlite3 *db) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (int turn = 0; turn < 3; turn++) {
    if (turn != 1)
      assert_ptr_equal(sqlite3_trace(db, note_legacy_trace, text), turn ? text : NULL);
    else
      assert_null(sqlite3_profile(db, note_profile, text));
    struct answer answer = answer_of(db, "SELECT max(k) FROM t WHERE x > ?", NULL);
    answer_free(&answer);
  }
  assert_ptr_equal(sqlite3_trace(db, NULL, NULL), text);
  return sql_format("%z", sqlite3_str_finish(text));
}

static void the_legacy_traces_show_only_the_applications_statement(void **state) {
  struct pair pair = open_pair(state);
  const char *expected = legacy_traces_of(pair.stock);
  assert_contains(expected, "trace SELECT max(k) FROM t WHERE x > NULL;profile SELECT max(k)");
  assert_string_equal(legacy_traces_of(pair.db), expected);
  assert_int_equal(kernel_runs(pair.db), 3);
}

static int note_names(void *text, int count, char **values, char **names) {
  sqlite3_str_appendf(text, "%d %s %s;", count, names[0], values ? "row" : "no row");
  return 0;
}

static void exec_names_an_empty_result_only_if_asked(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (int asked = 0; asked < 2; asked++) {
    sql_run(pair.db, sql_format("PRAGMA empty_result_callbacks = %d", asked));
    sqlite3_exec(pair.db, "SELECT k FROM t WHERE x < 0 GROUP BY k", note_names, text, NULL);
  }
  assert_string_equal(sql_format("%z", sqlite3_str_finish(text)), "1 k no row;");
  assert_int_equal(kernel_runs(pair.db), 2);
}

static void an_error_stays_on_the_connection_however_the_statement_ends(void **state) {
  struct pair pair = open_pair(state);
  for (int way = 0; way < 2; way++) {
    sqlite3_stmt *statement;
    sqlite3_prepare_v2(pair.db, "SELECT k, sum(name ->> 0) FROM t GROUP BY k", -1, &statement,
                       NULL);
    assert_int_equal(sqlite3_step(statement), SQLITE_ERROR);
    assert_string_equal(sqlite3_errmsg(pair.db), "malformed JSON");
    if (way)
      assert_int_equal(sqlite3_reset(statement), SQLITE_ERROR);
    assert_int_equal(sqlite3_finalize(statement), way ? SQLITE_OK : SQLITE_ERROR);
    assert_string_equal(sqlite3_errmsg(pair.db), "malformed JSON");
  }
}

static void a_statement_takes_no_new_value_until_it_is_reset(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_stmt *statement = sql_prepare(pair.db, "SELECT max(k) FROM t WHERE k < ?");
  sqlite3_bind_int(statement, 1, 5);
  for (int step = 0; step < 3; step++) {
    assert_int_equal(sqlite3_step(statement), step == 1 ? SQLITE_DONE : SQLITE_ROW);
    assert_int_equal(sqlite3_bind_int(statement, 1, 7), SQLITE_MISUSE);
    assert_int_equal(sqlite3_column_int(statement, 0), step == 1 ? 0 : 4);
  }
  sqlite3_reset(statement);
  assert_int_equal(sqlite3_bind_int(statement, 1, 7), SQLITE_OK);
  assert_string_equal(sql_rest(statement), "6");
  assert_int_equal(kernel_runs(pair.db), 3);
}

static void lookaside_memory_can_be_configured_after_opening(void **state) {
  if (sqlite3_compileoption_used("OMIT_LOOKASIDE")) {
    print_message("This SQLite has no lookaside memory.\n");
    skip();
  }
  struct pair pair = open_pair(state);
  sqlite3 *db = sql_open_stock(sql_file("routed.db"));
  assert_int_equal(sqlite3_db_config(db, SQLITE_DBCONFIG_LOOKASIDE, NULL, 256, 50), SQLITE_OK);
  assert_next_run((struct pair){db, pair.stock}, sql_prepare(db, "SELECT max(k) FROM t"),
                  "kernels");
}

static void a_statement_still_runs_after_close_v2(void **state) {
  open_pair(state);
  for (int runs_before = 0; runs_before < 2; runs_before++) {
    sqlite3 *db;
    sqlite3_stmt *statement;
    sqlite3_str *text = sqlite3_str_new(NULL);
    assert_int_equal(sqlite3_open(sql_file("routed.db"), &db), SQLITE_OK);
    sqlite3_prepare_v2(db, "SELECT max(k) FROM t", -1, &statement, NULL);
    if (runs_before)
      assert_string_equal(sql_rest(statement), "9");
    sqlite3_trace_v2(db, SQLITE_TRACE_STMT, note_trace, text);
    assert_int_equal(sqlite3_close_v2(db), SQLITE_OK);
    assert_string_equal(sql_rest(statement), "9");
    assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
    assert_string_equal(sql_format("%z", sqlite3_str_finish(text)), "1 SELECT max(k) FROM t;");
  }
}

static void do_nothing(sqlite3_context *context, int count, sqlite3_value **values) {
  (void)context, (void)count, (void)values;
}

static void set_true(void *flag) {
  *(bool *)flag = true;
}

static void a_half_read_statement_reaches_its_routed_arm_after_close_v2(void **state) {
  open_pair(state);
  sqlite3 *db;
  sqlite3_stmt *statement;
  assert_int_equal(sqlite3_open(sql_file("routed.db"), &db), SQLITE_OK);
  sqlite3_prepare_v2(db, "SELECT json_array(1) UNION ALL SELECT max(k) FROM t", -1, &statement,
                     NULL);
  assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
  bool closed = false;
  sqlite3_create_function_v2(db, "note", 0, SQLITE_UTF8, &closed, do_nothing, NULL, NULL, set_true);
  assert_int_equal(sqlite3_close_v2(db), SQLITE_OK);
  assert_string_equal(sql_rest(statement), "9");
  assert_false(closed);
  assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
  assert_true(closed);
}

static const char JOIN[] =
    "SELECT sum(a.x) FROM t a JOIN t b ON a.x = b.id GROUP BY a.day || b.name";

static void *run_join(void *db) {
  struct answer *answer = malloc(sizeof *answer);
  *answer = answer_of(db, JOIN, NULL);
  return answer;
}

static void a_thread_with_a_small_stack_is_left_to_sqlite(void **state) {
#ifdef __SANITIZE_THREAD__
  skip(); /* it enlarges every stack */
#endif
  struct pair pair = open_pair(state);
  assert_next_run(pair, sql_prepare(pair.db, JOIN), "kernels");
  pthread_attr_t attributes;
  pthread_t thread;
  struct answer *answer;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 * 1024);
  assert_int_equal(pthread_create(&thread, &attributes, run_join, pair.db), 0);
  pthread_join(thread, (void **)&answer);
  pthread_attr_destroy(&attributes);
  assert_same_answers(*answer, answer_of(pair.stock, JOIN, NULL));
  free(answer);
  assert_contains(last_run(pair.db), "KiB of stack left");
}

static void the_cache_goes_when_the_program_asks_for_its_memory(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_stmt *kept = sql_prepare(pair.db, "pragma main.[SHRINK_MEMORY]");
  for (int way = 0; way < 4; way++) {
    sql_rows(pair.db, "SELECT max(k), 'PRAGMA shrink_memory' FROM t");
    sql_run(pair.db, "SELECT 1 AS shrink_memory");
    assert_rows(pair.db, "SELECT \"column\" FROM gpu_cache", "'k'");
    if (way == 0)
      sqlite3_db_release_memory(pair.db);
    else if (way == 1)
      sql_run(pair.db, "SELECT 1; PRAGMA shrink_memory");
    else
      sql_rest(kept);
    assert_rows(pair.db, "SELECT \"column\" FROM gpu_cache", "");
  }
}

static void a_finalized_statement_is_not_listed_by_sqlite_stmt(void **state) {
  if (!sqlite3_compileoption_used("ENABLE_STMTVTAB")) {
    print_message("This SQLite has no sqlite_stmt.\n");
    skip();
  }
  struct pair pair = open_pair(state);
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_exec(pair.db, "SELECT count(*) FROM t WHERE name = 'secret'", note_row, text, NULL);
  sqlite3_free(sqlite3_str_finish(text));
  assert_string_equal(last_run(pair.db), "kernels");
  assert_rows(pair.db, "SELECT sql FROM sqlite_stmt WHERE sql LIKE '%sec' || 'ret%'", "");
}

static void gpusorts_tables_outlast_sqlite3_deserialize(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_stmt *kept = sql_prepare(pair.db, "SELECT k, sum(x) FROM t GROUP BY k");
  for (int i = 0; i < 12; i++) {
    sqlite3_int64 bytes;
    sql_run(pair.stock, "UPDATE t SET x = x + 1");
    unsigned char *image = sqlite3_serialize(pair.stock, "main", &bytes, 0);
    assert_int_equal(
        sqlite3_deserialize(pair.db, "main", image, bytes, bytes, SQLITE_DESERIALIZE_FREEONCLOSE),
        SQLITE_OK);
    assert_next_run(pair, sql_prepare(pair.db, sql_format("SELECT sum(x) FROM t WHERE x > %d", i)),
                    "kernels");
    assert_next_run(pair, kept, "");
  }
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_statement_keeps_its_handle_and_runs_in_the_kernels),
      SQL_ON_BOTH_BACKENDS(a_kept_statement_follows_writes_and_the_schema),
      SQL_ON_CPU(failures_are_sqlites_and_refusals_fall_back),
      SQL_ON_CPU(a_statement_keeps_the_rulings_that_it_was_prepared_under),
      SQL_ON_CPU(parts_give_way_to_other_column_names),
      SQL_ON_CPU(a_trace_and_exec_show_only_the_applications_statement),
      SQL_ON_CPU(a_connection_closes_in_every_way),
      SQL_ON_BOTH_BACKENDS(threads_may_share_a_connection_or_not),
      SQL_ON_CPU(a_visitor_sees_only_its_own_columns),
      SQL_ON_CPU(the_legacy_traces_show_only_the_applications_statement),
      SQL_ON_CPU(exec_names_an_empty_result_only_if_asked),
      SQL_ON_CPU(an_error_stays_on_the_connection_however_the_statement_ends),
      SQL_ON_CPU(a_statement_takes_no_new_value_until_it_is_reset),
      SQL_ON_CPU(lookaside_memory_can_be_configured_after_opening),
      SQL_ON_CPU(a_statement_still_runs_after_close_v2),
      SQL_ON_CPU(a_half_read_statement_reaches_its_routed_arm_after_close_v2),
      SQL_ON_CPU(a_thread_with_a_small_stack_is_left_to_sqlite),
      SQL_ON_CPU(the_cache_goes_when_the_program_asks_for_its_memory),
      SQL_ON_CPU(a_finalized_statement_is_not_listed_by_sqlite_stmt),
      SQL_ON_CPU(gpusorts_tables_outlast_sqlite3_deserialize)};
  relaunch_self(arguments);
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
