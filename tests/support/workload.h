/* Queries that between them reach every part of the engine, for the tests that inject faults. Those
 * link the library's objects instead of loading it. */
#ifndef GPUSORT_TESTS_WORKLOAD_H
#define GPUSORT_TESTS_WORKLOAD_H

#include "tests/support/sql.h"

struct workload_query {
  const char *select;  /* if not NULL, the definition of @v */
  const char *pattern; /* as for assert_like_stock */
  const char *stock;   /* if the pattern cannot say it */
};

/* A NULL pattern ends it. The first WORKLOAD_LARGE are worth running on a large table too. */
extern const struct workload_query workload_queries[];
enum { WORKLOAD_LARGE = 3 };

/* For a table in WAL mode: a query with columns of each kind that follows a commit, and SQL that
 * changes a few of its rows in every way. */
extern const struct workload_query workload_refreshed;
extern const char workload_commit[];

/* Creates the table t in a new file, and returns its path. */
const char *workload_create(int rows);

/* Stock SQLite's answer. */
struct answer workload_expected(const char *path, const struct workload_query *query);

/* These return SQLite's code, and may be repeated: registers gpusort, and creates the query's
 * tables. */
int workload_register(sqlite3 *db);
int workload_prepare(sqlite3 *db, const struct workload_query *query);

/* Fails the case unless the two are the same rows. */
void workload_assert_right(const struct workload_query *query, const struct answer *ours,
                           const struct answer *expected);

#endif
