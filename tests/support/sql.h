/* Runs a test as a user would: through SQLite, with the built library loaded from the path in
 * GPUSORT_LIBRARY (./gpusort.so by default).
 *
 *   static void top_rows_match(void **state) {
 *     sqlite3 *db = sql_db(state);
 *     sql_run(db, "CREATE TABLE t(x); INSERT INTO t VALUES (2), (1)");
 *     sql_mirror(db, "t");
 *     assert_like_stock(db, "SELECT x FROM @t ORDER BY x LIMIT 1");
 *   }
 *   const struct CMUnitTest tests[] = {SQL_ON_BOTH_BACKENDS(top_rows_match)};
 *
 * Connections, statements, files and strings last until the case ends, and a connection that will
 * not close then fails it. Whatever goes wrong here fails the case, showing the SQL. */
#ifndef GPUSORT_TESTS_SQL_H
#define GPUSORT_TESTS_SQL_H

#include "tests/support/answer.h"
#include "tests/support/test.h"

int sql_set_up(void **state);
int sql_tear_down(void **state);

// clang-format off
#define SQL_ON(backend, test) {#test " (" backend ")", test, sql_set_up, sql_tear_down, backend}
// clang-format on
#define SQL_ON_CPU(test) SQL_ON("cpu", test)
#define SQL_ON_GPU(test) SQL_ON("gpu", test)
#define SQL_ON_AUTO(test) SQL_ON("auto", test)
#define SQL_ON_BOTH_BACKENDS(test) SQL_ON_CPU(test), SQL_ON_GPU(test)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* A new connection with gpusort on the case's backend. A GPU case without a GPU ends here. */
sqlite3 *sql_db(void **state); /* to an empty database in memory */
sqlite3 *sql_open(void **state, const char *path);

/* A connection without gpusort, and the step that sql_open adds to it. */
sqlite3 *sql_open_stock(const char *path);
void sql_load(void **state, sqlite3 *db);

/* Closes a connection, with its statements from sql_prepare, before the case ends. */
void sql_close(sqlite3 *db);

/* "cpu", "gpu" or "auto"; and what sql_load uses, for code that must not call cmocka. */
const char *sql_backend(void **state);
const char *sql_library(void);

/* Why there is no GPU here, or NULL if there is one. Starts CUDA. A GPU that cannot start or sort
 * fails the case. */
const char *sql_gpu_missing(void);

/* A path in the case's own temporary folder. */
const char *sql_file(const char *name);

/* Waits until a file's time of change is so long ago that another change would move it. Before
 * that, gpusort checks the pages at each query. */
void sql_let_files_age(void);

/* A path under GPUSORT_DATA (../shared/data by default). Skips the case if nothing is there. */
const char *sql_data(const char *name);

/* SQLite's printf, with %q, %Q and %w. */
const char *sql_format(const char *format, ...);

void sql_run(sqlite3 *db, const char *statements);
sqlite3_stmt *sql_prepare(sqlite3 *db, const char *sql);
int64_t sql_integer(sqlite3 *db, const char *sql);  /* the first row's first value */
const char *sql_text(sqlite3 *db, const char *sql); /* likewise; "" for NULL */

/* Defines a function, each call of which steps one kept statement and gives the result code. */
void sql_define_stepper(sqlite3 *db, const char *name, const char *sql);

/* All the rows, as answer_print shows them. */
const char *sql_rows(sqlite3 *db, const char *sql);
const char *sql_rest(sqlite3_stmt *statement);

void assert_rows(sqlite3 *db, const char *sql, const char *expected);
void assert_contains(const char *text, const char *part);

/* The statements fail with `part` in the message, and the connection still works. */
void assert_refused(sqlite3 *db, const char *statements, const char *part);

/* temp.gpu_TABLE, as gpusort(TABLE). */
void sql_mirror(sqlite3 *db, const char *table);

/* The SELECT twice: as the view temp.NAME, and as the gpusort table temp.gpu_NAME. Replaces both.
 */
void sql_define(sqlite3 *db, const char *name, const char *select);

/* A pattern is a query for gpusort and its equivalent for stock SQLite, in one. "@" stands for
 * "gpu_" in the first and for nothing in the second, and only the second has what is in braces:
 * "SELECT @sum(x) FROM @t GROUP BY k {ORDER BY k}". */
const char *sql_for_gpusort(const char *pattern);
const char *sql_for_stock(const char *pattern);

/* Both queries succeed, with the same values, storage classes and, unless `any_order`, order. */
void assert_like_stock(sqlite3 *db, const char *pattern);
void assert_like_stock_in_any_order(sqlite3 *db, const char *pattern);

/* The SELECT, whole inside gpusort(...), has stock's answer; or else both fail with one message.
 * So it also passes if a mistake in the SELECT makes one row fail, and then compares no rows. */
void assert_select_like_stock(sqlite3 *db, const char *select);

/* Whether two queries pass the check of assert_like_stock. If not, shows how they differ. */
bool sql_answers_agree(sqlite3 *db, const char *for_gpusort, const char *for_stock, bool any_order);

/* The same, with gpusort's answer in hand. It frees that. */
bool sql_answer_agrees(sqlite3 *db, struct answer ours, const char *for_stock, bool any_order);

/* Shows on stderr how two answers differ. */
void sql_show_difference(const struct answer *ours, const struct answer *stock);

#endif
