/* The wrappers of SQLite's routines for statements. */
#include "ext/protocol/own_sql.h"
#include "launcher/tracked.h"

/* A statement that runs inside another, as from a function, must not be stopped in its place. */
static inline void note_nested_call(void) {
  this_thread.effects += this_thread.depth > 0;
}

/* The legacy routines report errors in another way, so their statements are not routed. */
#define PREPARE(name, may_route, ...)                                                              \
  {                                                                                                \
    note_nested_call();                                                                            \
    int code = INSIDE_SQLITE(library->name(db, sql, bytes, __VA_ARGS__, tail));                    \
    if (!this_thread.depth && code == SQLITE_OK)                                                   \
      tracked_add(db, *statement, may_route);                                                      \
    return code;                                                                                   \
  }

// clang-format off
int wrap_prepare(struct library *library, sqlite3 *db, const char *sql, int bytes, sqlite3_stmt **statement, const char **tail)
  PREPARE(prepare, false, statement)
int wrap_prepare_v2(struct library *library, sqlite3 *db, const char *sql, int bytes, sqlite3_stmt **statement, const char **tail)
  PREPARE(prepare_v2, true, statement)
int wrap_prepare_v3(struct library *library, sqlite3 *db, const char *sql, int bytes, unsigned flags, sqlite3_stmt **statement, const char **tail)
  PREPARE(prepare_v3, !(flags & SQLITE_PREPARE_NO_VTAB), flags, statement)
int wrap_prepare16(struct library *library, sqlite3 *db, const void *sql, int bytes, sqlite3_stmt **statement, const void **tail)
  PREPARE(prepare16, false, statement)
int wrap_prepare16_v2(struct library *library, sqlite3 *db, const void *sql, int bytes, sqlite3_stmt **statement, const void **tail)
  PREPARE(prepare16_v2, true, statement)
int wrap_prepare16_v3(struct library *library, sqlite3 *db, const void *sql, int bytes, unsigned flags, sqlite3_stmt **statement, const void **tail)
  PREPARE(prepare16_v3, !(flags & SQLITE_PREPARE_NO_VTAB), flags, statement)

#define RUN(name, nests)                                                                                  \
  int wrap_##name(struct library *library, sqlite3_stmt *statement) {                              \
    struct tracked *tracked = tracked_find(statement);                                             \
    if (nests)                                                                                     \
      note_nested_call();                                                                          \
    return tracked && !tracked->in_sqlite ? tracked_##name(tracked)                                \
                                          : INSIDE_SQLITE(library->name(statement));               \
  }

RUN(step, true)
RUN(reset, false)
RUN(finalize, false)

/* The statement that has the present run, until that is reset. It has the row, and like the original
 * in its place, it refuses a new value. */
static inline sqlite3_stmt *running_for(sqlite3_stmt *statement) {
  const struct tracked *tracked = tracked_find(statement);
  return tracked && tracked->substitute ? tracked->substitute : statement;
}
// clang-format on

/* Most statements have no substitute in their bucket, and for those the wrapper is one test and a
 * jump. */
#define FORWARD(tag, result, name, parameters, arguments)                                          \
  static __attribute__((noinline))                                                                 \
  result forward_##name(struct library *library, LIST parameters) {                                \
    statement = running_for(statement);                                                            \
    return library->name arguments;                                                                \
  }                                                                                                \
  result wrap_##name(struct library *library, LIST parameters) {                                   \
    return tracked_bucket(statement)->substitutes ? forward_##name(library, LIST arguments)        \
                                                  : library->name arguments;                       \
  }
ROUTINES_OF_A_RUN(FORWARD, )

int wrap_stmt_busy(struct library *library, sqlite3_stmt *statement) {
  return library->stmt_busy(this_thread.depth ? statement : running_for(statement));
}

int wrap_clear_bindings(struct library *library, sqlite3_stmt *statement) {
  const struct tracked *tracked = tracked_find(statement);
  if (tracked && tracked->running && tracked->asked)
    tracked->session->router.note_new_values(tracked->routed);
  return library->clear_bindings(statement);
}

/* Some programs finalize every statement that this shows them. */
sqlite3_stmt *wrap_next_stmt(struct library *library, sqlite3 *db, sqlite3_stmt *statement) {
  do
    statement = library->next_stmt(db, statement);
  while (!this_thread.depth && statement && is_own_sql(library->sql(statement)));
  return statement;
}
