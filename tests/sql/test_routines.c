/* Hosts that lack routines. The library is given a copy of this SQLite's table of routines, with
 * NULL wherever SQLite's loadext.c can leave one out, and for all that came after 3.38. */
#define SQLITE_CORE 1 /* the test itself calls SQLite directly */

#include <dlfcn.h>
#include <sqlite3ext.h>

#include "tests/support/workload.h"

struct routine {
  const char *name;
  size_t offset;
};

// clang-format off
#define R(name) {"sqlite3_" #name, offsetof(sqlite3_api_routines, name)}

static const struct routine needed[] = {
    /* OMIT_VIRTUALTABLE */
    R(create_module_v2), R(declare_vtab), R(vtab_config), R(vtab_collation), R(vtab_rhs_value),
    R(vtab_distinct), R(vtab_in), R(vtab_in_first), R(vtab_in_next)};

static const struct routine optional[] = {
    /* The rest of OMIT_VIRTUALTABLE */
    R(create_module), R(vtab_on_conflict), R(drop_modules),
    /* OMIT_DECLTYPE, and no ENABLE_COLUMN_METADATA */
    R(column_decltype), R(column_decltype16), R(column_database_name), R(column_database_name16),
    R(column_table_name), R(column_table_name16), R(column_origin_name), R(column_origin_name16),
    /* OMIT_UTF16 */
    R(bind_text16), R(collation_needed16), R(column_name16), R(column_text16), R(complete16),
    R(create_collation16), R(create_function16), R(errmsg16), R(open16), R(prepare16),
    R(prepare16_v2), R(prepare16_v3), R(result_error16), R(result_text16), R(result_text16be),
    R(result_text16le), R(value_text16), R(value_text16be), R(value_text16le),
    /* OMIT_DEPRECATED and OMIT_TRACE */
    R(aggregate_count), R(expired), R(global_recover), R(thread_cleanup), R(transfer_bindings),
    R(profile), R(trace), R(trace_v2),
    /* OMIT_INCRBLOB */
    R(bind_zeroblob), R(blob_bytes), R(blob_close), R(blob_open), R(blob_read), R(blob_write),
    R(blob_reopen),
    /* THREADSAFE=0 and OMIT_WAL */
    R(mutex_alloc), R(mutex_enter), R(mutex_free), R(mutex_leave), R(mutex_try),
    R(wal_autocheckpoint), R(wal_checkpoint), R(wal_hook),
    /* Options that govern one or two */
    R(set_authorizer), R(complete), R(progress_handler), R(enable_shared_cache), R(free_table),
    R(get_table), R(compileoption_get), R(compileoption_used), R(unlock_notify), R(normalized_sql)};
// clang-format on

/* The library keeps the address of the first table that it accepts, so there is only this one. */
static sqlite3_api_routines routines;

typedef void callback(sqlite3_context *context, int count, sqlite3_value **arguments);

/* A SQLite without UTF-16 takes every function for a UTF-8 one, and so keeps the last variant. */
static int create_in_utf8(sqlite3 *db, const char *name, int count, int flags, void *data,
                          callback *step, void (*final)(sqlite3_context *),
                          void (*value)(sqlite3_context *), callback *inverse,
                          void (*destroy)(void *)) {
  flags = (flags & ~(SQLITE_UTF16LE | SQLITE_UTF16BE)) | SQLITE_UTF8;
  return sqlite3_create_window_function(db, name, count, flags, data, step, final, value, inverse,
                                        destroy);
}

static void take_out(const struct routine *routine) {
  memset((char *)&routines + routine->offset, 0, sizeof routines.step);
}

static int copy_routines(sqlite3 *db, char **message, const sqlite3_api_routines *api) {
  (void)db, (void)message;
  memcpy(&routines, api, offsetof(sqlite3_api_routines, vtab_in_next) + sizeof api->vtab_in_next);
  for (size_t i = 0; i < COUNT_OF(optional); i++)
    take_out(&optional[i]);
  routines.create_window_function = create_in_utf8;
  return SQLITE_OK;
}

/* Also restores the routines that an earlier case has taken out. */
static sqlite3 *open_host(const char *path) {
  assert_int_equal(sqlite3_auto_extension((void (*)(void))copy_routines), SQLITE_OK);
  sqlite3 *db = sql_open_stock(path);
  sqlite3_reset_auto_extension();
  return db;
}

/* The error, or "" for none. */
static const char *load(sqlite3 *db) {
  void *library = dlopen(sql_library(), RTLD_NOW);
  assert_non_null(library);
  int (*init)(sqlite3 *, char **, const sqlite3_api_routines *);
  *(void **)&init = dlsym(library, "sqlite3_gpusort_init");
  char *message = NULL;
  int code = init(db, &message, &routines);
  const char *error = sql_format("%s", message);
  sqlite3_free(message);
  assert_int_equal(code, *error ? SQLITE_ERROR : SQLITE_OK);
  return error;
}

static sqlite3 *open_loaded(const char *path) {
  sqlite3 *db = open_host(path);
  assert_string_equal(load(db), "");
  sql_run(db, "SELECT gpu_config('backend', 'cpu')");
  return db;
}

static void a_host_without_a_needed_routine_is_refused_by_its_name(void **state) {
  (void)state;
  for (size_t i = 0; i < COUNT_OF(needed); i++) {
    sqlite3 *db = open_host(":memory:");
    take_out(&needed[i]);
    assert_contains(load(db), sql_format("gpusort: needs %s,", needed[i].name));
    assert_refused(db, "SELECT gpu_version()", "no such function");
  }
}

static int version_3_37(void) {
  return 3037002;
}

static void an_older_host_is_refused_for_its_version(void **state) {
  (void)state;
  sqlite3 *db = open_host(":memory:");
  routines.libversion_number = version_3_37;
  routines.vtab_in = NULL;
  assert_contains(load(db), "gpusort: needs SQLite 3.38 or later");
}

static void queries_need_no_optional_routine(void **state) {
  (void)state;
  const char *path = workload_create(300);
  for (const struct workload_query *query = workload_queries; query->pattern; query++) {
    struct answer expected = workload_expected(path, query);
    sqlite3 *db = open_loaded(path);
    assert_int_equal(workload_prepare(db, query), SQLITE_OK);
    for (int writing = 0; writing < 2; writing++) { /* each reader */
      sql_run(db, writing ? "BEGIN IMMEDIATE" : "");
      struct answer ours = answer_of(db, sql_for_gpusort(query->pattern), NULL);
      workload_assert_right(query, &ours, &expected);
      answer_free(&ours);
    }
    sql_run(db, "COMMIT; SELECT gpu_preload('gpu_t'), gpu_info(); SELECT * FROM gpu_stats;"
                "SELECT * FROM gpu_cache; SELECT * FROM gpu_settings; SELECT gpu_evict()");
    answer_free(&expected);
    sql_close(db);
  }
}

static int hide_column(void *hidden, int action, const char *table, const char *column,
                       const char *database, const char *view) {
  (void)database, (void)view;
  return action == SQLITE_READ && strcmp(table, "t") == 0 && strcmp(column, hidden) == 0
             ? SQLITE_IGNORE
             : SQLITE_OK;
}

/* A hidden column is NULL although it was cached, and any other is still cached. */
static void assert_each_column_can_be_hidden(sqlite3 *db) {
  static char *const columns[] = {"id", "typed", "untyped", "derived", "fixed"};
  sql_let_files_age();
  for (size_t hidden = 0; hidden < COUNT_OF(columns); hidden++) {
    sqlite3_set_authorizer(db, NULL, NULL);
    sql_run(db, "SELECT gpu_preload('gpu_t')");
    sqlite3_set_authorizer(db, hide_column, columns[hidden]);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
      const char *sum = sql_format("SELECT @sum(%s) FROM @t", columns[i]);
      assert_int_equal(*sql_text(db, sql_for_gpusort(sum)) == '\0', i == hidden);
      assert_like_stock(db, sum);
      assert_rows(db, "SELECT reader IS NULL FROM gpu_stats ORDER BY id DESC LIMIT 1",
                  i == hidden ? "0" : "1");
    }
  }
}

static void the_authorizer_is_obeyed_however_results_are_named(void **state) {
  (void)state;
  for (int variant = 0; variant < 8; variant++) {
    sqlite3 *db = open_loaded(sql_file(sql_format("%d.db", variant)));
    sql_run(db, sql_format("PRAGMA short_column_names = %d; PRAGMA full_column_names = %d;"
                           "CREATE TABLE t(id INTEGER PRIMARY KEY, typed REAL, untyped,"
                           "  derived AS (CASE WHEN typed THEN 1 END), fixed AS (7)) %s;"
                           "CREATE INDEX narrow ON t(untyped);"
                           "INSERT INTO t VALUES (1, 2.5, 3), (4, 5.5, 6)",
                           variant & 1, variant >> 1 & 1, variant & 4 ? "WITHOUT ROWID" : ""));
    sql_mirror(db, "t");
    assert_each_column_can_be_hidden(db);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(a_host_without_a_needed_routine_is_refused_by_its_name),
      SQL_ON_CPU(an_older_host_is_refused_for_its_version),
      SQL_ON_CPU(queries_need_no_optional_routine),
      SQL_ON_CPU(the_authorizer_is_obeyed_however_results_are_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
