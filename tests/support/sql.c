/* cmocka leaves a failing case by longjmp, so whatever a case acquires is listed here and released
 * by its tear-down. */
#include "tests/support/sql.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

struct resource {
  struct resource *next;
  char *text;
  sqlite3_stmt *statement;
  sqlite3 *db; /* the statement's, or else a connection to close */
};

static struct resource *resources; /* newest first */
static const char *folder;

static void keep(struct resource resource) {
  struct resource *kept = malloc(sizeof *kept);
  if (!kept)
    abort();
  *kept = resource;
  kept->next = resources;
  resources = kept;
}

static char *keep_text(char *text) {
  keep((struct resource){.text = text});
  return text;
}

/* Prints for itself, because cmocka cuts long messages short. */
static _Noreturn void fail_on(const char *sql, const char *message) {
  fprintf(stderr, "%s\n  in: %s\n", message, sql);
  fail();
  abort();
}

static const char *environment(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value ? value : otherwise;
}

int sql_set_up(void **state) {
  (void)state;
  folder = NULL;
  return 0;
}

static bool release(struct resource *resource) {
  bool released = true;
  if (resource->statement)
    sqlite3_finalize(resource->statement);
  else if (sqlite3_close(resource->db) != SQLITE_OK)
    released = false;
  if (!released)
    print_error("cannot close: %s\n", sqlite3_errmsg(resource->db));
  *resource = (struct resource){.next = resource->next};
  return released;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

int sql_tear_down(void **state) {
  (void)state;
  bool clean = true;
  for (struct resource *resource = resources; resource; resource = resource->next)
    if (resource->db)
      clean &= release(resource);
  if (folder)
    clean &= nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0;
  while (resources) {
    struct resource *next = resources->next;
    free(resources->text);
    free(resources);
    resources = next;
  }
  return clean ? 0 : -1;
}

void sql_close(sqlite3 *db) {
  for (struct resource *resource = resources; resource; resource = resource->next)
    if (resource->db == db) {
      bool last = !resource->statement;
      assert_true(release(resource));
      if (last)
        return;
    }
}

const char *sql_library(void) {
  return environment("GPUSORT_LIBRARY", "./gpusort.so");
}

static void load_library(sqlite3 *db) {
  char *error = NULL;
  sqlite3_enable_load_extension(db, 1);
  if (sqlite3_load_extension(db, sql_library(), NULL, &error) != SQLITE_OK)
    fail_on(sql_library(), error);
}

/* The card goes with the last connection, and starting it for each case would take minutes. */
static void keep_gpu_started(void) {
  static sqlite3 *keeper;
  assert_int_equal(sqlite3_open(":memory:", &keeper), SQLITE_OK);
  load_library(keeper);
}

const char *sql_gpu_missing(void) {
  static bool tried;
  static char reason[512];
  if (!tried) {
    sqlite3 *db = sql_open_stock(":memory:");
    load_library(db);
    const char *choose = "SELECT gpu_config('backend', 'gpu')";
    if (sqlite3_exec(db, choose, NULL, NULL, NULL) == SQLITE_OK) {
      sql_run(db, "CREATE TABLE t AS SELECT 2 AS x UNION ALL SELECT 1");
      sql_mirror(db, "t");
      assert_like_stock(db, "SELECT x FROM @t ORDER BY x");
      keep_gpu_started();
    } else if (means_no_gpu(sqlite3_errmsg(db))) {
      snprintf(reason, sizeof reason, "%s", sqlite3_errmsg(db));
    } else {
      fail_on(choose, sqlite3_errmsg(db));
    }
    sql_close(db);
    tried = true;
  }
  return *reason ? reason : NULL;
}

const char *sql_backend(void **state) {
  const char *backend = *state;
  if (strcmp(backend, "gpu") == 0 && sql_gpu_missing())
    end_without_gpu(sql_gpu_missing());
  return backend;
}

void sql_load(void **state, sqlite3 *db) {
  const char *backend = sql_backend(state);
  load_library(db);
  sql_run(db, sql_format("SELECT gpu_config('backend', %Q)", backend));
}

sqlite3 *sql_open_stock(const char *path) {
  sqlite3 *db;
  int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI;
  int code = sqlite3_open_v2(path, &db, flags, NULL);
  keep((struct resource){.db = db});
  if (code != SQLITE_OK)
    fail_on(path, sqlite3_errmsg(db));
  sql_run(db, "PRAGMA synchronous = OFF");
  return db;
}

sqlite3 *sql_open(void **state, const char *path) {
  sqlite3 *db = sql_open_stock(path);
  sql_load(state, db);
  return db;
}

sqlite3 *sql_db(void **state) {
  return sql_open(state, ":memory:");
}

const char *sql_format(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  char *copy = keep_text(strdup(text));
  sqlite3_free(text);
  return copy;
}

const char *sql_file(const char *name) {
  if (!folder) {
    const char *pattern = sql_format("%s/gpusort-test-XXXXXX", environment("TMPDIR", "/tmp"));
    folder = mkdtemp(keep_text(strdup(pattern)));
    assert_non_null(folder);
  }
  return sql_format("%s/%s", folder, name);
}

void sql_let_files_age(void) {
  usleep(40000);
}

const char *sql_data(const char *name) {
  const char *path = sql_format("%s/%s", environment("GPUSORT_DATA", "../shared/data"), name);
  if (access(path, R_OK) != 0)
    skip();
  return path;
}

void sql_run(sqlite3 *db, const char *statements) {
  if (sqlite3_exec(db, statements, NULL, NULL, NULL) != SQLITE_OK)
    fail_on(statements, sqlite3_errmsg(db));
}

sqlite3_stmt *sql_prepare(sqlite3 *db, const char *sql) {
  sqlite3_stmt *statement;
  if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
    fail_on(sql, sqlite3_errmsg(db));
  keep((struct resource){.statement = statement, .db = db});
  return statement;
}

static void step_statement(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  sqlite3_result_int(context, sqlite3_step(sqlite3_user_data(context)));
}

void sql_define_stepper(sqlite3 *db, const char *name, const char *sql) {
  sqlite3_create_function(db, name, 0, SQLITE_UTF8, sql_prepare(db, sql), step_statement, NULL,
                          NULL);
}

const char *sql_text(sqlite3 *db, const char *sql) {
  sqlite3_stmt *statement = sql_prepare(db, sql);
  struct resource *resource = resources;
  if (sqlite3_step(statement) != SQLITE_ROW)
    fail_on(sql, sqlite3_errmsg(db));
  const char *text = sql_format("%s", sqlite3_column_text(statement, 0));
  release(resource);
  return text;
}

int64_t sql_integer(sqlite3 *db, const char *sql) {
  char *end;
  const char *text = sql_text(db, sql);
  int64_t integer = strtoll(text, &end, 10);
  if (end == text || *end)
    fail_on(sql, sql_format("expected an integer, not %Q", text));
  return integer;
}

static const char *print_and_free(struct answer answer, const char *sql) {
  if (answer.code != SQLITE_OK)
    fail_on(sql, answer.error);
  const char *text = keep_text(answer_print(&answer, 0, answer.row_count));
  answer_free(&answer);
  return text;
}

const char *sql_rows(sqlite3 *db, const char *sql) {
  return print_and_free(answer_of(db, sql, NULL), sql);
}

const char *sql_rest(sqlite3_stmt *statement) {
  return print_and_free(answer_rest(statement), sqlite3_sql(statement));
}

void assert_rows(sqlite3 *db, const char *sql, const char *expected) {
  const char *rows = sql_rows(db, sql);
  if (strcmp(rows, expected) != 0)
    fail_on(sql, sql_format("expected: %.2000s\n     got: %.2000s", expected, rows));
}

void assert_contains(const char *text, const char *part) {
  if (!strstr(text, part))
    fail_on(text, sql_format("expected \"%s\"", part));
}

void assert_refused(sqlite3 *db, const char *statements, const char *part) {
  if (sqlite3_exec(db, statements, NULL, NULL, NULL) == SQLITE_OK)
    fail_on(statements, sql_format("expected an error with \"%s\", but it ran", part));
  if (!strstr(sqlite3_errmsg(db), part))
    fail_on(statements, sql_format("expected \"%s\" in the error: %s", part, sqlite3_errmsg(db)));
  assert_rows(db, "SELECT 1", "1");
}

void sql_mirror(sqlite3 *db, const char *table) {
  sql_run(db,
          sql_format("CREATE VIRTUAL TABLE temp.\"gpu_%w\" USING gpusort(\"%w\")", table, table));
}

void sql_define(sqlite3 *db, const char *name, const char *select) {
  sql_run(db, sql_format("DROP VIEW IF EXISTS temp.%s; CREATE TEMP VIEW %s AS %s", name, name,
                         sql_for_stock(select)));
  sql_run(db, sql_format("DROP TABLE IF EXISTS temp.gpu_%s;"
                         "CREATE VIRTUAL TABLE temp.gpu_%s USING gpusort(%s)",
                         name, name, sql_for_gpusort(select)));
}

static const char *expand(const char *pattern, bool for_stock) {
  char *text;
  size_t size;
  FILE *stream = open_memstream(&text, &size);
  for (int depth = 0; *pattern; pattern++)
    if (*pattern == '{' || *pattern == '}')
      depth += *pattern == '{' ? 1 : -1;
    else if (*pattern == '@')
      fputs(for_stock || depth ? "" : "gpu_", stream);
    else if (for_stock || !depth)
      fputc(*pattern, stream);
  fclose(stream);
  return keep_text(text);
}

const char *sql_for_gpusort(const char *pattern) {
  return expand(pattern, false);
}

const char *sql_for_stock(const char *pattern) {
  return expand(pattern, true);
}

static void show_answer(const char *who, const struct answer *answer, size_t first) {
  fprintf(stderr, "%s: %zu rows, %s; from row %zu: %.1500s\n", who, answer->row_count,
          answer->error ? answer->error : "no error", first,
          keep_text(answer_print(answer, first, 3)));
}

void sql_show_difference(const struct answer *ours, const struct answer *stock) {
  ptrdiff_t row = answer_difference(ours, stock);
  show_answer("gpusort", ours, row < 0 ? 0 : (size_t)row);
  show_answer("  stock", stock, row < 0 ? 0 : (size_t)row);
}

bool sql_answer_agrees(sqlite3 *db, struct answer ours, const char *for_stock, bool any_order) {
  struct answer stock = answer_of(db, for_stock, NULL);
  if (any_order) {
    answer_sort(&ours);
    answer_sort(&stock);
  }
  bool same = !ours.error && !stock.error && answer_difference(&ours, &stock) < 0;
  if (!same)
    sql_show_difference(&ours, &stock);
  answer_free(&ours);
  answer_free(&stock);
  return same;
}

bool sql_answers_agree(sqlite3 *db, const char *for_gpusort, const char *for_stock,
                       bool any_order) {
  return sql_answer_agrees(db, answer_of(db, for_gpusort, NULL), for_stock, any_order);
}

static void compare(sqlite3 *db, const char *pattern, bool any_order) {
  if (!sql_answers_agree(db, sql_for_gpusort(pattern), sql_for_stock(pattern), any_order))
    fail_on(sql_for_gpusort(pattern), "not stock's answer");
}

void assert_like_stock(sqlite3 *db, const char *pattern) {
  compare(db, pattern, false);
}

void assert_like_stock_in_any_order(sqlite3 *db, const char *pattern) {
  compare(db, pattern, true);
}

void assert_select_like_stock(sqlite3 *db, const char *select) {
  sql_run(db, sql_format("DROP TABLE IF EXISTS temp.compared;"
                         "CREATE VIRTUAL TABLE temp.compared USING gpusort(%s)",
                         select));
  struct answer stock = answer_of(db, select, NULL);
  struct answer ours = answer_of(db, "SELECT * FROM compared", NULL);
  bool same = stock.error ? ours.error && strstr(ours.error, stock.error)
                          : !ours.error && answer_difference(&ours, &stock) < 0;
  if (!same)
    sql_show_difference(&ours, &stock);
  answer_free(&ours);
  answer_free(&stock);
  if (!same)
    fail_msg("in: %s", select);
}
