/* Under the command, SQLite starts and the kernels take over. The slow statements here would take
 * SQLite thousands of times its budget, so no case depends on the machine's speed. Without its
 * unary plus, each is quick, and is the oracle. */
#include "tests/support/launch.h"
#include "tests/support/routing.h"

enum { ROWS = 30000 };

static const char TOTAL[] = "SELECT sum((SELECT count(*) FROM t AS u WHERE %su.ts = t.x)) FROM t";
/* Its first rows come at once. */
static const char STREAM[] = "SELECT id, name, iif(id > 5, (SELECT max(u.x) FROM t AS u WHERE "
                             "%su.ts = t.x), 0) FROM t WHERE k > 0";

struct pair {
  sqlite3 *db, *stock;
};

static struct pair open_pair(void **state) {
  const char *path = routing_create(ROWS);
  struct pair pair = {sql_open_stock(path), sql_open_stock(path)};
  if (strcmp(sql_backend(state), "gpu") == 0 && sql_gpu_missing())
    end_without_gpu(sql_gpu_missing());
  sql_run(pair.db, sql_format("SELECT gpu_config('route', 'auto'), gpu_config('backend', %Q)",
                              sql_backend(state)));
  sql_run(pair.stock, "SELECT gpu_config('route', 'off')");
  return pair;
}

static const char *slow(const char *form) {
  return sql_format(form, "+");
}

static struct answer expected(struct pair pair, const char *form) {
  return answer_of(pair.stock, sql_format(form, ""), NULL);
}

static void assert_taken_over(struct pair pair, const char *form) {
  assert_same_answers(answer_of(pair.db, slow(form), NULL), expected(pair, form));
  assert_string_equal(last_run(pair.db), "kernels");
}

/* A half-read pair, with the oracle's remaining rows. */
static sqlite3_stmt *read_some(struct pair pair, const char *form, int rows, struct answer *rest) {
  sqlite3_stmt *ours = sql_prepare(pair.db, slow(form)),
               *stock = sql_prepare(pair.stock, sql_format(form, ""));
  for (int i = 0; i < rows; i++) {
    assert_int_equal(sqlite3_step(ours), SQLITE_ROW);
    assert_int_equal(sqlite3_step(stock), SQLITE_ROW);
  }
  *rest = answer_rest(stock);
  return ours;
}

static void the_kernels_take_over_before_the_first_row_or_after_it(void **state) {
  struct pair pair = open_pair(state);
  for (int turn = 0; turn < 3; turn++) {
    assert_taken_over(pair, TOTAL);
    assert_taken_over(pair, STREAM);
  }
  assert_int_equal(sqlite3_txn_state(pair.db, NULL), SQLITE_TXN_NONE);
}

/* Nothing may be examined in the middle of a step, nor stopped unexamined after a row. */
static void a_run_that_turns_slow_within_its_last_step_is_routed_the_next_time(void **state) {
  struct pair pair = open_pair(state);
  const char *form =
      "SELECT id FROM t WHERE +id < 3 OR (+id < 300 AND EXISTS (SELECT 1 FROM t AS u "
      "WHERE %su.ts = -t.x - 1))";
  assert_same_answers(answer_of(pair.db, slow(form), NULL), expected(pair, form));
  assert_taken_over(pair, form);
}

static int count_call(void *calls, int action, const char *first, const char *second,
                      const char *database, const char *view) {
  (void)action, (void)first, (void)second, (void)database, (void)view;
  ++*(int *)calls;
  return SQLITE_OK;
}

/* A pause of the machine can make any one of them slow. */
static void quick_statements_are_not_examined(void **state) {
  struct pair pair = open_pair(state);
  int ours, stock, examined = 0;
  sql_rows(pair.db, "SELECT 1 FROM t LIMIT 1");
  sql_rows(pair.stock, "SELECT 1 FROM t LIMIT 1");
  sqlite3_set_authorizer(pair.db, count_call, &ours);
  sqlite3_set_authorizer(pair.stock, count_call, &stock);
  for (int i = 0; i < 100; i++) {
    const char *sql =
        sql_format("SELECT k, sum(x) FROM t WHERE id BETWEEN %d AND 99 GROUP BY k", i);
    ours = stock = 0;
    assert_same_answers(answer_of(pair.db, sql, NULL), answer_of(pair.stock, sql, NULL));
    examined += ours != stock;
  }
  assert_in_range(examined, 0, 20);
}

static void a_program_that_reads_a_few_rows_loads_nothing(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_stmt *statement = sql_prepare(pair.db, "SELECT DISTINCT day, x FROM t");
  for (int i = 0; i < 10; i++)
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
  sqlite3_reset(statement);
  assert_rows(pair.db, "SELECT * FROM gpu_cache", "");
}

static void both_parts_come_from_one_snapshot(void **state) {
  struct pair pair = open_pair(state);
  struct answer rest;
  sql_run(pair.stock, "PRAGMA journal_mode = WAL; UPDATE t SET x = x + 1 WHERE id % 50 = 0");
  sqlite3_stmt *statement = read_some(pair, STREAM, 1, &rest);
  sql_run(pair.stock, "DELETE FROM t WHERE id % 3 = 0");
  assert_same_answers(answer_rest(statement), rest);
  assert_string_equal(last_run(pair.db), "kernels");
  assert_taken_over(pair, STREAM);
}

static void a_transaction_that_sqlite_began_is_read_from_its_pages(void **state) {
  struct pair pair = open_pair(state);
  sql_run(pair.stock, "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0");
  sql_rows(pair.db, "SELECT 1 FROM t LIMIT 1");
  for (int in_transaction = 0; in_transaction < 2; in_transaction++) {
    sql_run(pair.stock, "UPDATE t SET x = x + 1");
    sql_run(pair.db, in_transaction ? "BEGIN" : "");
    assert_taken_over(pair, in_transaction ? TOTAL : STREAM);
    assert_rows(pair.db, "SELECT reader FROM gpu_stats ORDER BY id DESC LIMIT 1", "'pages'");
  }
}

/* Starting again would count the new row among those that have gone out. */
static void a_run_that_its_connection_has_disturbed_stays_in_sqlite(void **state) {
  struct pair pair = open_pair(state);
  struct answer rest;
  sqlite3_stmt *statement = read_some(pair, sql_format("%s AND id < 200", STREAM), 1, &rest);
  sql_run(pair.db, "INSERT INTO t(id, k) VALUES (-1, 1)");
  assert_same_answers(answer_rest(statement), rest);
  assert_contains(last_run(pair.db), "sqlite: the connection wrote");
}

static void sqlite_goes_on_from_the_same_row_if_the_kernels_fail(void **state) {
  struct pair pair = open_pair(state);
  const char *form = "SELECT id, iif(id > 5, (SELECT max(u.x) FROM t AS u WHERE %su.ts = t.x), 0), "
                     "abs(-9223372036854775807 - (id = 300)) FROM t";
  assert_same_answers(answer_of(pair.db, slow(form), NULL), expected(pair, form));
  assert_contains(last_run(pair.db), "sqlite");
}

/* A value that SQLite's plan may follow expires the statement when it is read. */
static void the_names_of_columns_outlast_a_second_start(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_stmt *statement = sql_prepare(
      pair.db, "SELECT id, iif(id > 5, (SELECT max(u.x) FROM t AS u WHERE +u.ts = t.x), 0), "
               "abs(-9223372036854775807 - (id = 300)) FROM t WHERE name LIKE ?");
  sqlite3_bind_text(statement, 1, "%", -1, SQLITE_STATIC);
  assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
  int preparations = sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_REPREPARE, 0), rows = 1;
  while (sqlite3_step(statement) == SQLITE_ROW)
    assert_int_equal(sqlite3_column_int(statement, 0), ++rows);
  assert_string_equal(sqlite3_errmsg(pair.db), "integer overflow");
  assert_int_equal(rows, 299);
  assert_int_equal(sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_REPREPARE, 0), preparations);
}

static void a_run_whose_values_are_cleared_stays_in_sqlite(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_stmt *statements[2];
  for (int i = 0; i < 2; i++) {
    statements[i] =
        sql_prepare(i ? pair.stock : pair.db, sql_format("%s AND id < ?", slow(STREAM)));
    sqlite3_bind_int(statements[i], 1, 200);
    assert_int_equal(sqlite3_step(statements[i]), SQLITE_ROW);
    sqlite3_clear_bindings(statements[i]);
  }
  assert_same_answers(answer_rest(statements[0]), answer_rest(statements[1]));
}

static void a_program_that_stops_reading_gets_sqlite_back(void **state) {
  struct pair pair = open_pair(state);
  assert_taken_over(pair, STREAM);
  sqlite3_stmt *statement = sql_prepare(pair.db, slow(STREAM));
  for (int turn = 0; turn < 20; turn++) {
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    sqlite3_reset(statement);
  }
  assert_in_range(kernel_runs(pair.db), 1, 5);
}

/* Ten times 0.1 is less than 1 in an old SQLite, so its rows are not the exact sums'. */
static void no_row_is_repeated_if_a_sum_decides_which_there_are(void **state) {
  struct pair pair = open_pair(state);
  sql_run(pair.db, "CREATE TABLE r AS SELECT id / 10 + 0.5 AS g, iif(id / 10 % 2, 0.1, 0.5) AS v "
                   "FROM t; CREATE INDEX r_g ON r(g)");
  sqlite3_stmt *statement = sql_prepare(pair.db, "SELECT g FROM r GROUP BY g HAVING sum(v) >= 1");
  double last = 0;
  for (int row = 0; sqlite3_step(statement) == SQLITE_ROW; row++) {
    assert_true(sqlite3_column_double(statement, 0) > last);
    last = sqlite3_column_double(statement, 0);
    if (row == 9)
      sql_rows(pair.db, "SELECT gpu_config('route', 'always')");
  }
  assert_true(last > ROWS / 10.0 - 3);
}

static void parts_give_way_to_a_new_schema(void **state) {
  struct pair pair = open_pair(state);
  const char *sql = "SELECT json_array(1), 0 UNION ALL SELECT k, sum(x) FROM t GROUP BY k";
  sqlite3_stmt *statement = sql_prepare(pair.db, sql);
  sql_run(pair.db, "SELECT gpu_config('route', 'always')");
  for (int turn = 0; turn < 3; turn++) {
    assert_same_answers(answer_rest(statement), answer_of(pair.stock, sql, NULL));
    sql_run(pair.stock, sql_format("CREATE TABLE unrelated%d(a)", turn));
  }
  assert_int_equal(kernel_runs(pair.db), 2);
}

static void a_join_with_too_many_pairs_is_given_up(void **state) {
  struct pair pair = open_pair(state);
  const char *sql = "SELECT count(*) FROM t a JOIN t b ON a.k < 99 AND b.ts IN (a.id, a.x)";
  for (int turn = 0; !turn || (turn < 40 && !strstr(last_run(pair.db), "given up")); turn++)
    assert_same_answers(answer_of(pair.db, sql, NULL), answer_of(pair.stock, sql, NULL));
  assert_contains(last_run(pair.db), "sqlite: the kernels were given up");
}

static void tally(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  sqlite3_result_int(context, ++*(int *)sqlite3_user_data(context));
}

static void a_function_with_effects_is_called_once_for_each_row(void **state) {
  struct pair pair = open_pair(state);
  int calls;
  sqlite3_create_function(pair.db, "tally", 0, SQLITE_UTF8, &calls, tally, NULL, NULL);
  sql_run(pair.db, "CREATE TEMP VIEW v AS SELECT tally() AS n FROM t a, t b WHERE b.id < 20");
  for (int turn = 0; turn < 3; turn++) {
    calls = 0;
    assert_int_equal(sql_integer(pair.db, "SELECT max(n) FROM v"), ROWS * 19);
    assert_int_equal(calls, ROWS * 19);
  }
}

/* A table of one row, which counts its readings. */
static int readings;

struct once_cursor {
  sqlite3_vtab_cursor base;
  bool at_end;
};

static int connect_once(sqlite3 *db, void *data, int count, const char *const *arguments,
                        sqlite3_vtab **out, char **message) {
  (void)data, (void)count, (void)arguments, (void)message;
  *out = calloc(1, sizeof **out);
  return sqlite3_declare_vtab(db, "CREATE TABLE x(a)");
}

static int disconnect_once(sqlite3_vtab *table) {
  free(table);
  return SQLITE_OK;
}

static int plan_once(sqlite3_vtab *table, sqlite3_index_info *info) {
  (void)table, (void)info;
  return SQLITE_OK;
}

static int open_once(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
  (void)table;
  struct once_cursor *cursor = calloc(1, sizeof *cursor);
  *out = &cursor->base;
  return SQLITE_OK;
}

static int close_once(sqlite3_vtab_cursor *cursor) {
  free(cursor);
  return SQLITE_OK;
}

static int start_once(sqlite3_vtab_cursor *cursor, int number, const char *text, int count,
                      sqlite3_value **arguments) {
  (void)cursor, (void)number, (void)text, (void)count, (void)arguments;
  readings++;
  return SQLITE_OK;
}

static int next_once(sqlite3_vtab_cursor *cursor) {
  ((struct once_cursor *)cursor)->at_end = true;
  return SQLITE_OK;
}

static int once_is_at_end(sqlite3_vtab_cursor *cursor) {
  return ((struct once_cursor *)cursor)->at_end;
}

static void the_applications_virtual_table_is_read_once(void **state) {
  static const sqlite3_module module = {.xConnect = connect_once,
                                        .xDisconnect = disconnect_once,
                                        .xBestIndex = plan_once,
                                        .xOpen = open_once,
                                        .xClose = close_once,
                                        .xFilter = start_once,
                                        .xNext = next_once,
                                        .xEof = once_is_at_end};
  struct pair pair = open_pair(state);
  sqlite3_create_module(pair.db, "once", &module, NULL);
  assert_int_equal(
      sql_integer(pair.db, "SELECT count(*) FROM once CROSS JOIN t a CROSS JOIN t b ON b.id < 20"),
      ROWS * 19);
  assert_int_equal(readings, 1);
  assert_taken_over(pair, TOTAL);
}

static int count_event(unsigned event, void *counts, void *statement, void *detail) {
  (void)statement, (void)detail;
  ((int *)counts)[event]++;
  return 0;
}

static void a_trace_shows_one_run(void **state) {
  const struct {
    const char *form;
    int rows;
  } cases[] = {{TOTAL, 1},
               {STREAM, ROWS / 10 * 9},
               {"SELECT json_array(count(*)) FROM t a, t b WHERE b.id < %s20", 1}};
  struct pair pair = open_pair(state);
  for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
    int counts[SQLITE_TRACE_ROW + 1] = {0};
    sqlite3_trace_v2(pair.db, SQLITE_TRACE_STMT | SQLITE_TRACE_PROFILE | SQLITE_TRACE_ROW,
                     count_event, counts);
    answer_free((struct answer[]){answer_of(pair.db, slow(cases[i / 2].form), NULL)});
    sqlite3_trace_v2(pair.db, 0, NULL, NULL);
    assert_int_equal(counts[SQLITE_TRACE_STMT], 1);
    assert_int_equal(counts[SQLITE_TRACE_PROFILE], 1);
    assert_int_equal(counts[SQLITE_TRACE_ROW], cases[i / 2].rows);
  }
}

static int count_progress(void *calls) {
  ++*(int *)calls;
  return 0;
}

static int stop(void *context) {
  (void)context;
  return 1;
}

/* Its period goes on from where the first attempt was stopped, so it may be called once less. */
static void the_applications_progress_handler_sees_one_run(void **state) {
  struct pair pair = open_pair(state);
  const char *sql = "SELECT json_array(count(*)) FROM t a, t b WHERE b.id < 20";
  int ours = 0, stock = 0;
  sql_rows(pair.db, "SELECT 1 FROM t LIMIT 1");
  sql_rows(pair.stock, "SELECT 1 FROM t LIMIT 1");
  sqlite3_progress_handler(pair.db, 700, count_progress, &ours);
  sqlite3_progress_handler(pair.stock, 700, count_progress, &stock);
  assert_same_answers(answer_of(pair.db, sql, NULL), answer_of(pair.stock, sql, NULL));
  assert_in_range(ours, stock - 1, stock + 1);
  assert_taken_over(pair, TOTAL);
  sqlite3_progress_handler(pair.db, 1000, stop, NULL);
  assert_int_equal(sqlite3_step(sql_prepare(pair.db, sql)), SQLITE_INTERRUPT);
  sqlite3_progress_handler(pair.db, 0, NULL, NULL);
  assert_taken_over(pair, STREAM);
}

static int interrupt_examination(void *db, int action, const char *first, const char *second,
                                 const char *database, const char *view) {
  (void)second, (void)database, (void)view;
  if (action == SQLITE_READ && strcmp(first, "sqlite_master") == 0)
    sqlite3_interrupt(db);
  return SQLITE_OK;
}

static void an_interrupt_between_two_attempts_is_not_lost(void **state) {
  struct pair pair = open_pair(state);
  sqlite3_stmt *statement = sql_prepare(pair.db, slow(TOTAL));
  sqlite3_set_authorizer(pair.db, interrupt_examination, pair.db);
  assert_int_equal(sqlite3_step(statement), SQLITE_INTERRUPT);
  assert_string_equal(sqlite3_errmsg(pair.db), "interrupted");
  sqlite3_reset(statement);
  sqlite3_set_authorizer(pair.db, NULL, NULL);
  assert_taken_over(pair, TOTAL);
}

static void a_write_is_never_stopped(void **state) {
  struct pair pair = open_pair(state);
  sql_run(pair.db, "BEGIN; CREATE TABLE log(a); INSERT INTO log VALUES (1)");
  sql_rows(pair.db, "SELECT count(*) FROM t a, t b WHERE b.id < 20");
  assert_contains(last_run(pair.db), "a write transaction is open");
  sql_run(pair.db, "COMMIT");
  sql_rows(pair.db, "WITH c AS (SELECT count(*) FROM t a, t b WHERE b.id < 20) INSERT INTO log "
                    "SELECT * FROM c");
  assert_rows(pair.db, "SELECT a FROM log", sql_format("1; %d", ROWS * 19));
}

static void attached_tables_are_routed_with_no_lock_on_main(void **state) {
  struct pair pair = open_pair(state);
  sqlite3 *writer = sql_open_stock(sql_file("main.db"));
  sql_run(writer, "CREATE TABLE other(a)");
  pair.db = sql_open_stock(sql_file("main.db"));
  sql_run(pair.db, sql_format("SELECT gpu_config('route', 'auto'); ATTACH %Q AS more;"
                              "SELECT 1 FROM t, other",
                              sql_file("routed.db")));
  sql_run(writer, "BEGIN EXCLUSIVE");
  assert_same_answers(answer_of(pair.db, slow(TOTAL), NULL), expected(pair, TOTAL));
  sql_run(writer, "COMMIT");
  assert_string_equal(last_run(pair.db), "kernels");
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(the_kernels_take_over_before_the_first_row_or_after_it),
      SQL_ON_CPU(a_run_that_turns_slow_within_its_last_step_is_routed_the_next_time),
      SQL_ON_CPU(quick_statements_are_not_examined),
      SQL_ON_CPU(a_program_that_reads_a_few_rows_loads_nothing),
      SQL_ON_BOTH_BACKENDS(both_parts_come_from_one_snapshot),
      SQL_ON_CPU(a_transaction_that_sqlite_began_is_read_from_its_pages),
      SQL_ON_CPU(a_run_that_its_connection_has_disturbed_stays_in_sqlite),
      SQL_ON_CPU(sqlite_goes_on_from_the_same_row_if_the_kernels_fail),
      SQL_ON_CPU(the_names_of_columns_outlast_a_second_start),
      SQL_ON_CPU(a_run_whose_values_are_cleared_stays_in_sqlite),
      SQL_ON_CPU(a_program_that_stops_reading_gets_sqlite_back),
      SQL_ON_CPU(no_row_is_repeated_if_a_sum_decides_which_there_are),
      SQL_ON_CPU(parts_give_way_to_a_new_schema),
      SQL_ON_CPU(a_join_with_too_many_pairs_is_given_up),
      SQL_ON_CPU(a_function_with_effects_is_called_once_for_each_row),
      SQL_ON_CPU(the_applications_virtual_table_is_read_once),
      SQL_ON_CPU(a_trace_shows_one_run),
      SQL_ON_CPU(the_applications_progress_handler_sees_one_run),
      SQL_ON_CPU(an_interrupt_between_two_attempts_is_not_lost),
      SQL_ON_CPU(a_write_is_never_stopped),
      SQL_ON_CPU(attached_tables_are_routed_with_no_lock_on_main)};
  relaunch_self(arguments);
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
