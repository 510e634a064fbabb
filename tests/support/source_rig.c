#include "tests/support/source_rig.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

extern const sqlite3_api_routines *sqlite3_api;

static int capture_routines(sqlite3 *db, char **message, const sqlite3_api_routines *routines) {
  (void)db;
  (void)message;
  sqlite3_api = routines;
  return SQLITE_OK;
}

static void any_string(sqlite3_context *context, uint64_t *seed, uint64_t longest, bool blob) {
  static const char *const letters[] = {"a", "A",      "b",      "_",      " ",      "",
                                        "1", "\u00e9", "\u0100", "\ufeff", "\uff21", "\U0001f600"};
  sqlite3_str *text = sqlite3_str_new(NULL);
  if (longest >
      1000) /* newer versions drop a leading U+FEFF from long UTF-16 text as they read it */
    sqlite3_str_appendall(text, "long");
  for (uint64_t count = random_below(seed, longest + 1); count > 0; count--) {
    const char *letter = letters[random_below(seed, LENGTH_OF(letters))];
    sqlite3_str_append(text, letter, *letter ? (int)strlen(letter) : 1);
  }
  int length = sqlite3_str_length(text);
  const char *bytes = length ? sqlite3_str_value(text) : "";
  if (blob)
    sqlite3_result_blob(context, bytes, length, SQLITE_TRANSIENT);
  else
    sqlite3_result_text(context, bytes, length, SQLITE_TRANSIENT);
  sqlite3_free(sqlite3_str_finish(text));
}

static void any_value(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  static const double reals[] = {0.0, -0.0, 1.0, 3e9, 0.1, -1e308, 5e-324, INFINITY};
  uint64_t *seed = sqlite3_user_data(context), kind = random_below(seed, 8);
  int64_t word = (int64_t)random_next(seed);
  if (kind < 2)
    sqlite3_result_int64(context, word >> random_below(seed, 64));
  else if (kind == 2)
    sqlite3_result_double(context, word & 1 ? (double)word / 1e15
                                            : reals[random_below(seed, LENGTH_OF(reals))]);
  else if (kind < 7)
    any_string(context, seed, (uint64_t)sqlite3_value_int(arguments[0]), kind == 6);
}

sqlite3 *site_connect(const char *name) {
  sqlite3 *db = NULL;
  int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI;
  assert_int_equal(sqlite3_auto_extension((void (*)(void))capture_routines), SQLITE_OK);
  assert_int_equal(sqlite3_open_v2(name, &db, flags, NULL), SQLITE_OK);
  sqlite3_create_function_v2(db, "any", 1, SQLITE_UTF8, calloc(1, sizeof(uint64_t)), any_value,
                             NULL, NULL, free);
  sqlite3_exec(db, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
  return db;
}

static void release_columns(struct site *site) {
  while (site->count)
    column_release(site->columns[--site->count]);
}

static void disconnect(struct site *site) {
  release_columns(site);
  source_close(site->source);
  site->source = NULL;
  arena_clear(&site->arena);
  assert_int_equal(sqlite3_close(site->db), SQLITE_OK);
}

void site_reopen(struct site *site, const char *name) {
  disconnect(site);
  if (!name)
    unlink(site->path);
  site->db = site_connect(name ? name : site->path);
}

int site_set_up(void **state) {
  struct site *site = *state = calloc(1, sizeof *site);
  const char *parent = getenv("TMPDIR");
  snprintf(site->folder, sizeof site->folder, "%s/gpusort-XXXXXX", parent ? parent : "/tmp");
  if (!mkdtemp(site->folder))
    return -1;
  snprintf(site->path, sizeof site->path, "%s/test.db", site->folder);
  site->control = (struct control){.threads = 3, .room = SIZE_MAX};
  site_reopen(site, NULL);
  return 0;
}

static int remove_entry(const char *path, const struct stat *stat, int kind, struct FTW *walk) {
  (void)stat;
  (void)kind;
  (void)walk;
  return remove(path);
}

int site_tear_down(void **state) {
  struct site *site = *state;
  disconnect(site);
  int result = nftw(site->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  free(site);
  return result;
}

void site_run(sqlite3 *db, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *sql = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  if (sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK)
    fail_msg("%s: %s", sql, sqlite3_errmsg(db));
  sqlite3_free(sql);
}

static sqlite3_stmt *prepare(sqlite3 *db, const char *sql) {
  sqlite3_stmt *statement = NULL;
  if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
    fail_msg("%s: %s", sql, sqlite3_errmsg(db));
  return statement;
}

int64_t site_integer(sqlite3 *db, const char *sql) {
  sqlite3_stmt *statement = prepare(db, sql);
  assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
  int64_t integer = sqlite3_column_int64(statement, 0);
  sqlite3_finalize(statement);
  return integer;
}

void site_fail(const struct site *site, const char *call, const char *file, int line) {
  fail_msg("%s:%d: %s: %s", file, line, call, site->control.status.message);
  abort();
}

void assert_failed(struct site *site, bool ok, enum status_code code, const char *words) {
  struct status *status = &site->control.status;
  if (ok || status->code != code || !strstr(status->message, words))
    fail_msg("expected failure %d, \"%s\"; got %d, \"%s\"", code, words, status->code,
             ok ? "success" : status->message);
  *status = (struct status){0};
}

void site_use(struct site *site, const char *table) {
  struct status *status = &site->control.status;
  source_close(site->source);
  site->source = NULL;
  assert_done(site, site->schema = source_describe(site->db, &site->arena, NULL, table, 0, status));
  assert_done(site, site->source = source_open(site->db, site->schema->database, table,
                                               &site->images_seen, status));
}

bool site_load(struct site *site, const int *columns, int count) {
  int all[SITE_COLUMN_LIMIT];
  if (!columns) {
    count = MAXIMUM(site->schema->column_count, site->schema->rowid + 1);
    for (int i = 0; i < count; i++)
      all[i] = i;
  }
  release_columns(site);
  struct source_state state;
  if (!source_pin(site->source, &state, &site->control.status))
    return false;
  struct file_version version = source_place(site->source);
  struct page_map *map = NULL;
  bool ok = source_load(site->source, &site->control, site->schema, columns ? columns : all, count,
                        &(struct source_pages){&version, &map, NULL}, site->columns, &site->report);
  page_map_free(map);
  source_unpin(site->source);
  site->count = ok ? count : 0;
  return ok;
}

static void assert_well_formed(const struct column *column) {
  struct summary expected = summary_empty();
  for (uint32_t row = 0; row < column->count; row++)
    summary_add(&expected, vector_at(&column->values, row));
  assert_memory_equal(&column->summary, &expected, offsetof(struct summary, tags));
  assert_int_equal(column->summary.tags, expected.tags);
  assert_int_equal(column->values.tags != NULL, __builtin_popcount(expected.tags) > 1);
  assert_int_equal(column->dictionary != NULL, (expected.tags & HAS_CODE) != 0);
}

static bool is_same(struct datum datum, sqlite3_stmt *statement, int i, enum encoding encoding) {
  int type = sqlite3_column_type(statement, i);
  if (type == SQLITE_NULL)
    return datum.value.tag == TAG_NULL && datum.value.bits == 0;
  if (type == SQLITE_INTEGER)
    return datum.value.tag == TAG_INTEGER &&
           (int64_t)datum.value.bits == sqlite3_column_int64(statement, i);
  if (type == SQLITE_FLOAT)
    return datum.value.tag == TAG_REAL &&
           datum.value.bits == real_to_bits(sqlite3_column_double(statement, i));
  /* As a blob, text is the stored bytes. */
  const void *bytes = sqlite3_column_blob(statement, i);
  int length = encoding == ENCODING_UTF8 ? sqlite3_column_bytes(statement, i)
                                         : sqlite3_column_bytes16(statement, i);
  return datum.value.tag == TAG_CODE && datum.string.blob == (type == SQLITE_BLOB) &&
         datum.string.length == (uint32_t)length &&
         (length == 0 || memcmp(datum.string.bytes, bytes, (size_t)length) == 0);
}

void assert_columns(struct site *site, struct column *const *columns, int count, const char *sql) {
  sqlite3_stmt *statement = prepare(site->db, sql);
  uint32_t row = 0;
  for (; sqlite3_step(statement) == SQLITE_ROW; row++)
    for (int i = 0; i < count; i++)
      if (row >= columns[i]->count ||
          !is_same(column_at(columns[i], row), statement, i, site->schema->encoding)) {
        sqlite3_finalize(statement);
        fail_msg("%s: row %u, column %d differs", sql, row, i);
      }
  assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
  for (int i = 0; i < count; i++) {
    assert_int_equal(columns[i]->count, row);
    assert_well_formed(columns[i]);
  }
}

void assert_loads(struct site *site, const char *reason) {
  const struct schema *schema = site->schema;
  assert_done(site, site_load(site, NULL, 0));
  assert_string_equal(site->report.reason ? site->report.reason : "none", reason ? reason : "none");
  assert_string_equal(site->report.reader, reason ? "sql" : "pages");
  assert_int_equal(site->report.rows, site->columns[0]->count);
  char *sql =
      sqlite3_mprintf("SELECT *, \"%w\" FROM \"%w\".\"%w\" NOT INDEXED",
                      schema->columns[site->count - 1].name, schema->database, schema->table);
  assert_columns(site, site->columns, site->count, sql);
  sqlite3_free(sql);
}
