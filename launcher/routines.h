/* The routines of SQLite that the launcher knows, without their prefix `sqlite3_`. */
#ifndef GPUSORT_LAUNCHER_ROUTINES_H
#define GPUSORT_LAUNCHER_ROUTINES_H

#include <sqlite3.h>

typedef int row_callback(void *context, int count, char **values, char **names);
typedef int trace_callback(unsigned event, void *context, void *subject, void *detail);
typedef void legacy_trace_callback(void *context, const char *sql);
typedef void profile_callback(void *context, const char *sql, sqlite3_uint64 nanoseconds);
typedef int collation_callback(void *context, int a_bytes, const void *a, int b_bytes,
                               const void *b);
typedef int progress_callback(void *context);
typedef int authorizer_callback(void *context, int action, const char *first, const char *second,
                                const char *database, const char *inside);
typedef void function_callback(sqlite3_context *context, int count, sqlite3_value **values);
typedef void final_callback(sqlite3_context *context);
typedef void destructor(void *pointer);

// clang-format off

/* Those that it stands in for, as X(tag, result, name, parameters, arguments). */
#define WRAPPED_ROUTINES(X, tag) \
  X(tag, int, open, (const char *path, sqlite3 **db), (path, db)) \
  X(tag, int, open16, (const void *path, sqlite3 **db), (path, db)) \
  X(tag, int, open_v2, (const char *path, sqlite3 **db, int flags, const char *vfs), (path, db, flags, vfs)) \
  X(tag, int, close, (sqlite3 *db), (db)) \
  X(tag, int, close_v2, (sqlite3 *db), (db)) \
  X(tag, int, db_release_memory, (sqlite3 *db), (db)) \
  X(tag, int, deserialize, (sqlite3 *db, const char *name, unsigned char *image, sqlite3_int64 bytes, sqlite3_int64 room, unsigned flags), (db, name, image, bytes, room, flags)) \
  X(tag, int, create_collation, (sqlite3 *db, const char *name, int encoding, void *context, collation_callback *compare), (db, name, encoding, context, compare)) \
  X(tag, int, create_collation_v2, (sqlite3 *db, const char *name, int encoding, void *context, collation_callback *compare, destructor *destroy), (db, name, encoding, context, compare, destroy)) \
  X(tag, int, create_collation16, (sqlite3 *db, const void *name, int encoding, void *context, collation_callback *compare), (db, name, encoding, context, compare)) \
  X(tag, void *, trace, (sqlite3 *db, legacy_trace_callback *callback, void *context), (db, callback, context)) \
  X(tag, void *, profile, (sqlite3 *db, profile_callback *callback, void *context), (db, callback, context)) \
  X(tag, int, trace_v2, (sqlite3 *db, unsigned events, trace_callback *callback, void *context), (db, events, callback, context)) \
  X(tag, int, exec, (sqlite3 *db, const char *sql, row_callback *callback, void *context, char **message), (db, sql, callback, context, message)) \
  X(tag, sqlite3_stmt *, next_stmt, (sqlite3 *db, sqlite3_stmt *statement), (db, statement)) \
  PREPARING(X, tag, prepare, char) PREPARING(X, tag, prepare_v2, char) \
  PREPARING(X, tag, prepare16, void) PREPARING(X, tag, prepare16_v2, void) \
  X(tag, int, prepare_v3, (sqlite3 *db, const char *sql, int bytes, unsigned flags, sqlite3_stmt **statement, const char **tail), (db, sql, bytes, flags, statement, tail)) \
  X(tag, int, prepare16_v3, (sqlite3 *db, const void *sql, int bytes, unsigned flags, sqlite3_stmt **statement, const void **tail), (db, sql, bytes, flags, statement, tail)) \
  OF_STATEMENT(X, tag, step) OF_STATEMENT(X, tag, reset) OF_STATEMENT(X, tag, finalize) \
  OF_STATEMENT(X, tag, stmt_busy) OF_STATEMENT(X, tag, clear_bindings) \
  ROUTINES_OF_A_RUN(X, tag) ROUTINES_OF_EXTENSIONS(X, tag)

/* Those of them that a loaded extension must reach too, through the table that SQLite hands it. */
#define ROUTINES_OF_EXTENSIONS(X, tag) \
  X(tag, void, progress_handler, (sqlite3 *db, int period, progress_callback *handler, void *context), (db, period, handler, context)) \
  X(tag, void, interrupt, (sqlite3 *db), (db)) \
  X(tag, int, set_authorizer, (sqlite3 *db, authorizer_callback *authorizer, void *context), (db, authorizer, context)) \
  DEFINING(X, tag, create_function, char, (function_callback *call, function_callback *step, final_callback *final), (call, step, final)) \
  DEFINING(X, tag, create_function16, void, (function_callback *call, function_callback *step, final_callback *final), (call, step, final)) \
  DEFINING(X, tag, create_function_v2, char, (function_callback *call, function_callback *step, final_callback *final, destructor *destroy), (call, step, final, destroy)) \
  DEFINING(X, tag, create_window_function, char, (function_callback *step, final_callback *final, final_callback *value, function_callback *inverse, destructor *destroy), (step, final, value, inverse, destroy)) \
  X(tag, int, create_module, (sqlite3 *db, const char *name, const sqlite3_module *module, void *data), (db, name, module, data)) \
  X(tag, int, create_module_v2, (sqlite3 *db, const char *name, const sqlite3_module *module, void *data, destructor *destroy), (db, name, module, data, destroy)) \
  X(tag, int, declare_vtab, (sqlite3 *db, const char *declaration), (db, declaration))

/* Those of them that go to whichever statement has the present run. */
#define ROUTINES_OF_A_RUN(X, tag) \
  OF_STATEMENT(X, tag, data_count) \
  OF_COLUMN(X, tag, const void *, blob) OF_COLUMN(X, tag, int, bytes) OF_COLUMN(X, tag, int, bytes16) \
  OF_COLUMN(X, tag, double, double) OF_COLUMN(X, tag, int, int) OF_COLUMN(X, tag, sqlite3_int64, int64) \
  OF_COLUMN(X, tag, const unsigned char *, text) OF_COLUMN(X, tag, const void *, text16) \
  OF_COLUMN(X, tag, int, type) OF_COLUMN(X, tag, sqlite3_value *, value) \
  X(tag, int, bind_null, (sqlite3_stmt *statement, int number), (statement, number)) \
  BINDING(X, tag, double, (double value), (value)) \
  BINDING(X, tag, int, (int value), (value)) \
  BINDING(X, tag, int64, (sqlite3_int64 value), (value)) \
  BINDING(X, tag, value, (const sqlite3_value *value), (value)) \
  BINDING(X, tag, zeroblob, (int bytes), (bytes)) \
  BINDING(X, tag, zeroblob64, (sqlite3_uint64 bytes), (bytes)) \
  BINDING(X, tag, pointer, (void *value, const char *type, destructor *destroy), (value, type, destroy)) \
  BINDING(X, tag, blob, (const void *value, int bytes, destructor *destroy), (value, bytes, destroy)) \
  BINDING(X, tag, blob64, (const void *value, sqlite3_uint64 bytes, destructor *destroy), (value, bytes, destroy)) \
  BINDING(X, tag, text, (const char *value, int bytes, destructor *destroy), (value, bytes, destroy)) \
  BINDING(X, tag, text16, (const void *value, int bytes, destructor *destroy), (value, bytes, destroy)) \
  BINDING(X, tag, text64, (const char *value, sqlite3_uint64 bytes, destructor *destroy, unsigned char encoding), (value, bytes, destroy, encoding))

#define PREPARING(X, tag, name, letter) \
  X(tag, int, name, (sqlite3 *db, const letter *sql, int bytes, sqlite3_stmt **statement, const letter **tail), (db, sql, bytes, statement, tail))
#define DEFINING(X, tag, name, letter, parameters, arguments) \
  X(tag, int, name, (sqlite3 *db, const letter *function, int count, int flags, void *data, LIST parameters), (db, function, count, flags, data, LIST arguments))
#define OF_STATEMENT(X, tag, name) X(tag, int, name, (sqlite3_stmt *statement), (statement))
#define OF_COLUMN(X, tag, result, name) \
  X(tag, result, column_##name, (sqlite3_stmt *statement, int column), (statement, column))
#define BINDING(X, tag, name, parameters, arguments) \
  X(tag, int, bind_##name, (sqlite3_stmt *statement, int number, LIST parameters), (statement, number, LIST arguments))
#define LIST(...) __VA_ARGS__

/* Those that it only calls. */
#define CALLED_ROUTINES(X) \
  X(auto_extension) X(column_count) X(column_name) X(sql) X(expanded_sql) X(errmsg) X(errstr) \
  X(mprintf) X(free) X(db_mutex) X(mutex_enter) X(mutex_leave)

// clang-format on

#endif
