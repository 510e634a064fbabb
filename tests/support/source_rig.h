/* A connection for tests of ext/source, with stock SQLite as the oracle for columns. */
#ifndef GPUSORT_TESTS_SOURCE_RIG_H
#define GPUSORT_TESTS_SOURCE_RIG_H

/* Tests call SQLite directly, not through the extension's table of routines. */
#define SQLITE_CORE 1

#include "ext/source/source.h"
#include "tests/support/test.h"

enum { SITE_COLUMN_LIMIT = 128 };

/* A database in a folder of its own, and a source over one of its tables. */
struct site {
  char folder[256], path[280];
  sqlite3 *db;
  struct control control; /* three threads, and room for anything */
  struct arena arena;
  const struct schema *schema;
  struct source *source;
  uint64_t images_seen;
  /* From the latest site_load. */
  struct source_report report;
  int count;
  struct column *columns[SITE_COLUMN_LIMIT];
};

int site_set_up(void **state);
int site_tear_down(void **state);

#define SITE_TEST(test) cmocka_unit_test_setup_teardown(test, site_set_up, site_tear_down)

/* Put before INSERT or SELECT, it takes a number n and gives the table series(i), from 1 to n. */
#define SERIES "WITH RECURSIVE series(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM series LIMIT %d) "

/* Opens a file name or URI, which the caller closes. Its function any(n) gives seeded random values
 * of every type, with awkward strings of up to n characters. */
sqlite3 *site_connect(const char *name);

/* Closes the source and the connection, and opens `name`; with NULL, a new file at site->path. */
void site_reopen(struct site *site, const char *name);

/* Runs SQL, formatted by sqlite3_mprintf's rules, that must succeed. */
void site_run(sqlite3 *db, const char *format, ...);
int64_t site_integer(sqlite3 *db, const char *sql);

/* Describes a table, and opens the source over it. */
void site_use(struct site *site, const char *table);

/* Loads these columns, or with NULL all of them and the rowid, under a pin of its own. */
bool site_load(struct site *site, const int *columns, int count);

/* Fails the case with the control's message unless the call succeeded. */
#define assert_done(site, call) ((call) ? (void)0 : site_fail((site), #call, __FILE__, __LINE__))
_Noreturn void site_fail(const struct site *site, const char *call, const char *file, int line);

/* Checks that a call failed with this code, and with these words in its message. */
void assert_failed(struct site *site, bool ok, enum status_code code, const char *words);

/* Checks columns against a query's values and types, and that each is well formed. TAG_ERROR is
 * not expected. */
void assert_columns(struct site *site, struct column *const *columns, int count, const char *sql);

/* Loads everything and checks it against SELECT. `reason` is NULL if pages must have been read. */
void assert_loads(struct site *site, const char *reason);

#endif
