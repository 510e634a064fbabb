/* The generated tables. They differ only in xColumn. */
#include "bench/runner/rows.h"

#include <stdlib.h>

enum { COLUMN_ID, COLUMN_K, COLUMN_TS, COLUMN_X, COLUMN_S, COLUMN_COUNT };
enum { GROUP_COUNT = 1000, TEXT_LENGTH = 12 };

static const int64_t YEAR_START_MS = 1735689600000; /* 2025-01-01 */
static const int64_t YEAR_MS = INT64_C(365) * 24 * 3600 * 1000;

struct table {
  sqlite3_vtab base;
  int64_t rows;
};

struct cursor {
  sqlite3_vtab_cursor base;
  int64_t id, last;
};

static int table_connect(sqlite3 *db, void *unused, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **error) {
  (void)unused;
  if (argc != 4) {
    *error = sqlite3_mprintf("%s takes a number of rows", argv[0]);
    return SQLITE_ERROR;
  }
  int code = sqlite3_declare_vtab(db, "CREATE TABLE x(id INT, k INT, ts INT, x REAL, s TEXT)");
  if (code != SQLITE_OK)
    return code;
  struct table *table = calloc(1, sizeof *table);
  if (!table)
    return SQLITE_NOMEM;
  table->rows = strtoll(argv[3], NULL, 10);
  *out = &table->base;
  return SQLITE_OK;
}

static int table_disconnect(sqlite3_vtab *table) {
  free(table);
  return SQLITE_OK;
}

static int table_best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
  info->estimatedRows = ((struct table *)table)->rows;
  return SQLITE_OK;
}

static int cursor_open(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
  struct cursor *cursor = calloc(1, sizeof *cursor);
  if (!cursor)
    return SQLITE_NOMEM;
  cursor->last = ((struct table *)table)->rows;
  *out = &cursor->base;
  return SQLITE_OK;
}

static int cursor_close(sqlite3_vtab_cursor *cursor) {
  free(cursor);
  return SQLITE_OK;
}

static int cursor_filter(sqlite3_vtab_cursor *cursor, int plan, const char *plan_text, int argc,
                         sqlite3_value **argv) {
  (void)plan, (void)plan_text, (void)argc, (void)argv;
  ((struct cursor *)cursor)->id = 1;
  return SQLITE_OK;
}

static int cursor_next(sqlite3_vtab_cursor *cursor) {
  ((struct cursor *)cursor)->id++;
  return SQLITE_OK;
}

static int cursor_eof(sqlite3_vtab_cursor *base) {
  const struct cursor *cursor = (struct cursor *)base;
  return cursor->id > cursor->last;
}

static int cursor_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
  *rowid = ((struct cursor *)cursor)->id;
  return SQLITE_OK;
}

static int idle_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column) {
  int64_t id = ((struct cursor *)cursor)->id;
  if (column == COLUMN_X)
    sqlite3_result_double(context, (double)id);
  else
    sqlite3_result_int64(context, id);
  return SQLITE_OK;
}

static int standard_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column) {
  int64_t id = ((struct cursor *)cursor)->id;
  uint64_t seed = (uint64_t)(id * COLUMN_COUNT + column) * 0x9e3779b97f4a7c15;
  int64_t bits = (int64_t)(rows_mix(seed) >> 11); /* 53 of them */
  char text[TEXT_LENGTH];
  switch (column) {
  case COLUMN_ID:
    sqlite3_result_int64(context, id);
    break;
  case COLUMN_K:
    sqlite3_result_int64(context, bits % GROUP_COUNT);
    break;
  case COLUMN_TS:
    sqlite3_result_int64(context, YEAR_START_MS + bits % YEAR_MS);
    break;
  case COLUMN_X:
    sqlite3_result_double(context, (double)bits * 0x1p-53 * 100000);
    break;
  default:
    for (int i = 0; i < TEXT_LENGTH; i++)
      text[i] = "0123456789abcdef"[bits >> 4 * i & 15];
    sqlite3_result_text(context, text, TEXT_LENGTH, SQLITE_TRANSIENT);
  }
  return SQLITE_OK;
}

#define ROWS_MODULE(column)                                                                        \
  {                                                                                                \
    .xCreate = table_connect, .xConnect = table_connect, .xBestIndex = table_best_index,           \
    .xDisconnect = table_disconnect, .xDestroy = table_disconnect, .xOpen = cursor_open,           \
    .xClose = cursor_close, .xFilter = cursor_filter, .xNext = cursor_next, .xEof = cursor_eof,    \
    .xColumn = (column), .xRowid = cursor_rowid                                                    \
  }

int rows_register(sqlite3 *db) {
  static const sqlite3_module standard = ROWS_MODULE(standard_column);
  static const sqlite3_module idle = ROWS_MODULE(idle_column);
  int code = sqlite3_create_module(db, "standard_rows", &standard, NULL);
  return code == SQLITE_OK ? sqlite3_create_module(db, "idle_rows", &idle, NULL) : code;
}
