/* What the tests of the router's interfaces share. */
#ifndef GPUSORT_TESTS_ROUTING_H
#define GPUSORT_TESTS_ROUTING_H

#include "tests/support/sql.h"

/* Creates t(id INTEGER PRIMARY KEY, k, ts, x, name, day), with an index on ts, in a new file, and
 * returns its path. Row i has k = i % 10 and ts = i. */
const char *routing_create(int rows);

/* What gpu_route returns. */
const char *routed(sqlite3 *db, const char *sql);

/* The number of runs in gpu_stats that were the kernels'. */
int64_t kernel_runs(sqlite3 *db);

/* "kernels", or "sqlite: " and the reason, for the last run in gpu_stats; or "no run". */
const char *last_run(sqlite3 *db);

/* The answers have the same rows in the same order, or the same error. Frees both. */
void assert_same_answers(struct answer ours, struct answer stock);

/* The statements have the same column names, declared types and parameters. */
void assert_same_interface(sqlite3_stmt *ours, sqlite3_stmt *stock);

/* A connection to a file from routing_create, with that setting of `route`. */
sqlite3 *open_routed(void **state, int rows, const char *route);

/* gpu_route replaces the statement, with the same answer. `where` is a part of last_run's text. */
void assert_runs(sqlite3 *db, const char *sql, const char *parameters, const char *where);

/* gpu_route leaves it, and gpu_explain gives that reason. */
void assert_stays(sqlite3 *db, const char *sql, const char *reason);

#endif
