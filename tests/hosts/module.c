/* A module that a program loads, and that is linked to a SQLite. make/test.mk builds it several
 * ways, for test_copies. */
#include "tests/hosts/module.h"

#include <dlfcn.h>
#include <stddef.h>

/* The compiler makes this a jump, so nothing on the stack shows who has called. */
static int open_database(const char *path, sqlite3 **db) {
  return sqlite3_open(path, db);
}

#ifdef LOOKS_UP
#define sqlite3_column_int64                                                                       \
  ((__typeof__(&sqlite3_column_int64))dlsym(RTLD_DEFAULT, "sqlite3_column_int64"))
#endif

/* Some of these routines are wrapped and some are not, and all must be of one copy. */
static long long first_integer(sqlite3 *db, const char *sql) {
  sqlite3_stmt *statement = NULL;
  sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
  for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++)
    sqlite3_bind_zeroblob64(statement, i, 0);
  long long value = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : -1;
  return sqlite3_finalize(statement) == SQLITE_OK ? value : -1;
}

static int close_database(sqlite3 *db) {
  return sqlite3_close(db);
}

static const char *version_text(void) {
  return sqlite3_libversion();
}

__attribute__((visibility("default")))
const struct module module = {open_database, first_integer, close_database, version_text};
