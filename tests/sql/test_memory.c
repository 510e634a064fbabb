/* A query takes the memory and the stack that it needs, and no more. */
#include <malloc.h>
#include <pthread.h>

#include "tests/support/sql.h"

static const char CACHED[] = "SELECT group_concat(c) FROM (SELECT \"column\" c FROM gpu_cache "
                             "WHERE c <> 'rowid' ORDER BY 1)";

static const char *repeated(const char *pattern, int count) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (int i = 1; i <= count; i++)
    sqlite3_str_appendf(text, pattern, i, i);
  const char *kept = sql_format("%s", sqlite3_str_value(text));
  sqlite3_free(sqlite3_str_finish(text));
  return kept;
}

/* All the columns would take 3.2 MB. */
static sqlite3 *open_wide(void **state) {
  sqlite3 *db = sql_open(state, sql_file("wide.db"));
  sql_run(db, sql_format("CREATE TABLE t AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
                         "LIMIT 2000) SELECT i AS \"a\"\"b\"%s, -i AS \"c\"\"d\" FROM n",
                         repeated(", i * %d %% 101 AS c%d", 199)));
  sql_mirror(db, "t");
  return db;
}

static void a_wide_table_loads_only_the_columns_that_are_read(void **state) {
  static const char *const cases[][2] = {
      {"SELECT @sum(c64) FROM @t", "c64"},
      {"SELECT sum(C70 * c199), count(*) FROM @t WHERE c1 = 1 OR [c80] = 2", "c1,c199,c70,c80"},
      {"SELECT \"c\"\"d\" FROM @t WHERE c100 > 3 ORDER BY c150, 1", "c\"d,c100,c150"},
      {"SELECT sum(y) FROM @v", "c120,c130"},
      {"SELECT sum((SELECT c90 FROM @t b WHERE b.\"a\"\"b\" = a.c1)) FROM t a WHERE rowid < 9",
       "a\"b,c90"}};
  sqlite3 *db = open_wide(state);
  sql_run(db, "CREATE TEMP VIEW v AS SELECT c120 + c130 AS y FROM t;"
              "CREATE TEMP VIEW gpu_v AS SELECT c120 + c130 AS y FROM gpu_t;"
              "SELECT gpu_config('host_memory_limit', 500000)");
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    sql_run(db, "SELECT gpu_evict()");
    assert_like_stock(db, cases[i][0]);
    assert_string_equal(sql_text(db, CACHED), cases[i][1]);
  }
  sql_run(db, "BEGIN; UPDATE t SET c64 = 1");
  assert_rows(db, "SELECT gpu_sum(c64) FROM gpu_t", "2000");
  sql_run(db, "SELECT gpu_config('host_memory_limit', '100MB')");
  assert_like_stock(db, "SELECT sum(y) FROM @v");
  sql_run(db, "ROLLBACK");
  assert_like_stock(db, "SELECT * FROM @t ORDER BY c77, 1");
}

static int hide_c120(void *unused, int action, const char *table, const char *column,
                     const char *database, const char *view) {
  (void)unused, (void)database, (void)view;
  return action == SQLITE_READ && strcmp(table, "t") == 0 && strcmp(column, "c120") == 0
             ? SQLITE_IGNORE
             : SQLITE_OK;
}

static void a_hidden_column_of_a_wide_table_is_null_through_a_view(void **state) {
  sqlite3 *db = open_wide(state);
  sql_run(db, "CREATE TEMP VIEW v AS SELECT c120 AS y FROM gpu_t");
  assert_rows(db, "SELECT count(y) FROM v", "2000");
  sqlite3_set_authorizer(db, hide_c120, NULL);
  assert_rows(db, "SELECT count(y) FROM v", "0");
}

static void long_values_are_fetched_for_the_few_rows_that_come_out(void **state) {
  sqlite3 *db = sql_open(state, sql_file("long.db"));
  sql_run(db, "CREATE TABLE t(v, body); WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
              "LIMIT 1000) INSERT INTO t SELECT i * 7 % 1009, randomblob(5000) FROM n");
  sql_mirror(db, "t");
  for (int i = 0; i < 20; i++)
    assert_like_stock(db, "SELECT * FROM @t ORDER BY v LIMIT 3");
  assert_string_equal(sql_text(db, CACHED), "v");
  sql_run(db, "SELECT gpu_config('host_memory_limit', '1MB')");
  for (int i = 0; i < 200; i++)
    assert_like_stock(db, "SELECT * FROM @t ORDER BY v LIMIT 3");
}

static void statements_of_many_forms_leave_nothing_behind(void **state) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  (void)state;
  skip(); /* mallinfo does not see their allocators */
#else
  enum { FORMS = 4000 };
  sqlite3 *db = open_wide(state);
  size_t halfway = 0;
  for (int i = 0; i < 2 * FORMS; i++) {
    char sql[100];
    sqlite3_snprintf(sizeof sql, sql, "SELECT c1 FROM gpu_t WHERE c%d > 1 ORDER BY c%d",
                     1 + i % 199, 1 + i / 199);
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_prepare_v2(db, sql, -1, &statement, NULL), SQLITE_OK);
    sqlite3_finalize(statement);
    halfway = i == FORMS ? mallinfo2().uordblks : halfway;
  }
  assert_true(mallinfo2().uordblks < halfway + FORMS);
#endif
}

struct errand {
  sqlite3 *db;
  const char *create;
  struct answer answer;
};

static void *run_errand(void *argument) {
  struct errand *errand = argument;
  errand->answer = answer_of(errand->db, errand->create, NULL);
  if (errand->answer.error)
    return NULL;
  answer_free(&errand->answer);
  errand->answer = answer_of(errand->db, "SELECT * FROM deep ORDER BY 1", NULL);
  return NULL;
}

static void the_deepest_expressions_run_on_a_small_stack(void **state) {
  static const struct {
    const char *start, *opening, *middle, *closing, *end, *rows;
    int count;
  } forms[] = {{"SELECT x", " + 1", "", "", " FROM t", "250; 251", 249},
               {"SELECT ", "1 + (", "x", ")", " FROM t", "125; 126", 124},
               {"SELECT ", "abs(", "x", ")", " FROM t", "1; 2", 249},
               {"SELECT ", "NOT ", "x", "", " FROM t", "0; 0", 249},
               {"SELECT ", "x IN (", "x", ")", " FROM t", "0; 1", 249},
               {"SELECT ", "CASE WHEN x THEN ", "x", " END", " FROM t", "1; 2", 249},
               {"SELECT length(x", " || ''", "", "", ") FROM t", "1; 1", 150},
               {"SELECT sum(x", " * 1", "", "", ") OVER (ORDER BY x) FROM t", "1; 3", 248},
               {"", "SELECT DISTINCT x + 1 AS x FROM (", "SELECT x FROM t", " ORDER BY x LIMIT 9)",
                "", "32; 33", 31}};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  pthread_attr_setstacksize(&attributes, 128 * 1024);
#endif
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(x); INSERT INTO t VALUES (2), (1)");
  for (size_t i = 0; i < COUNT_OF(forms); i++) {
    struct errand errand = {
        db, .create = sql_format("CREATE VIRTUAL TABLE temp.deep USING gpusort(%s%s%s%s%s)",
                                 forms[i].start, repeated(forms[i].opening, forms[i].count),
                                 forms[i].middle, repeated(forms[i].closing, forms[i].count),
                                 forms[i].end)};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, &attributes, run_errand, &errand), 0);
    pthread_join(thread, NULL);
    char *rows = answer_print(&errand.answer, 0, 9);
    /* Before 3.46, SQLite itself cannot read an argument with parentheses this deep. */
    if (sqlite3_libversion_number() >= 3046000 || !strchr(forms[i].opening, '('))
      assert_string_equal(errand.answer.error ? errand.answer.error : rows, forms[i].rows);
    free(rows);
    answer_free(&errand.answer);
    sql_run(db, "DROP TABLE IF EXISTS deep");
  }
  pthread_attr_destroy(&attributes);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_wide_table_loads_only_the_columns_that_are_read),
      SQL_ON_CPU(a_hidden_column_of_a_wide_table_is_null_through_a_view),
      SQL_ON_BOTH_BACKENDS(long_values_are_fetched_for_the_few_rows_that_come_out),
      SQL_ON_CPU(statements_of_many_forms_leave_nothing_behind),
      SQL_ON_BOTH_BACKENDS(the_deepest_expressions_run_on_a_small_stack)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
