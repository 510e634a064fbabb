/* The wrappers of SQLite's routines for statements. Their parameters are named as in sqlite3.h. */
#include "launcher/tracked.h"

/* The legacy routines report errors in another way, so their statements are not routed. */
#define PREPARE(name, may_route, ...)                                                              \
  {                                                                                                \
    const struct library *library = CALLERS_LIBRARY;                                               \
    bool wanted = is_from_application();                                                           \
    this_thread.depth++;                                                                           \
    int code = library->name(db, zSql, nByte, __VA_ARGS__, pzTail);                                \
    this_thread.depth--;                                                                           \
    if (wanted && code == SQLITE_OK)                                                               \
      tracked_add(db, *ppStmt, may_route);                                                         \
    return code;                                                                                   \
  }

// clang-format off
int sqlite3_prepare(sqlite3 *db, const char *zSql, int nByte, sqlite3_stmt **ppStmt, const char **pzTail)
  PREPARE(prepare, false, ppStmt)
int sqlite3_prepare_v2(sqlite3 *db, const char *zSql, int nByte, sqlite3_stmt **ppStmt, const char **pzTail)
  PREPARE(prepare_v2, true, ppStmt)
int sqlite3_prepare_v3(sqlite3 *db, const char *zSql, int nByte, unsigned prepFlags, sqlite3_stmt **ppStmt, const char **pzTail)
  PREPARE(prepare_v3, !(prepFlags & SQLITE_PREPARE_NO_VTAB), prepFlags, ppStmt)
int sqlite3_prepare16(sqlite3 *db, const void *zSql, int nByte, sqlite3_stmt **ppStmt, const void **pzTail)
  PREPARE(prepare16, false, ppStmt)
int sqlite3_prepare16_v2(sqlite3 *db, const void *zSql, int nByte, sqlite3_stmt **ppStmt, const void **pzTail)
  PREPARE(prepare16_v2, true, ppStmt)
int sqlite3_prepare16_v3(sqlite3 *db, const void *zSql, int nByte, unsigned prepFlags, sqlite3_stmt **ppStmt, const void **pzTail)
  PREPARE(prepare16_v3, !(prepFlags & SQLITE_PREPARE_NO_VTAB), prepFlags, ppStmt)

#define RUN(name)                                                                                  \
  int sqlite3_##name(sqlite3_stmt *pStmt) {                                                        \
    const struct library *library = CALLERS_LIBRARY;                                               \
    struct tracked *tracked = tracked_find(pStmt);                                                 \
    if (tracked && !tracked->in_sqlite)                                                            \
      return tracked_##name(tracked);                                                              \
    this_thread.depth++;                                                                           \
    int code = library->name(pStmt);                                                               \
    this_thread.depth--;                                                                           \
    return code;                                                                                   \
  }

RUN(step)
RUN(reset)
RUN(finalize)

/* The statement that has the present row. */
static inline sqlite3_stmt *row_of(sqlite3_stmt *statement) {
  const struct tracked *tracked = tracked_find(statement);
  return tracked && tracked->substitute && tracked->running ? tracked->substitute : statement;
}
// clang-format on

int sqlite3_stmt_busy(sqlite3_stmt *pStmt) {
  const struct library *library = CALLERS_LIBRARY;
  return library->stmt_busy(is_from_application() ? row_of(pStmt) : pStmt);
}

int sqlite3_data_count(sqlite3_stmt *pStmt) {
  return CALLERS_LIBRARY->data_count(row_of(pStmt));
}

#define COLUMN(type, name)                                                                         \
  type sqlite3_column_##name(sqlite3_stmt *pStmt, int iCol) {                                      \
    return CALLERS_LIBRARY->column_##name(row_of(pStmt), iCol);                                    \
  }

COLUMN(const void *, blob)
COLUMN(int, bytes)
COLUMN(int, bytes16)
COLUMN(double, double)
COLUMN(int, int)
COLUMN(sqlite3_int64, int64)
COLUMN(const unsigned char *, text)
COLUMN(const void *, text16)
COLUMN(int, type)
COLUMN(sqlite3_value *, value)
