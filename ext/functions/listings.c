/* gpu_settings, gpu_stats and gpu_cache: small tables, each copied whole when it is read. */
#include <stdlib.h>

#include "ext/functions/functions.h"
#include "ext/parse/redact.h"
#include "ext/parse/token.h"
#include "ext/vtab/base_table.h"
#include "ext/vtab/eponymous.h"

struct listing_cursor;

struct listing {
  sqlite3_module module; /* first, so that a table finds its listing through its module */
  const char *name, *declaration;
  int width;
  void (*write)(struct listing_cursor *cursor, const struct connection *connection);
};

struct listing_table {
  sqlite3_vtab base;
  const struct connection *connection;
};

struct listing_cursor {
  sqlite3_vtab_cursor base;
  struct arena arena; /* of the strings */
  struct datum *cells;
  size_t count, capacity, row;
  struct status status;
};

static void put(struct listing_cursor *cursor, struct datum cell) {
  if (cursor->count == cursor->capacity) {
    struct datum *larger = realloc(cursor->cells, (cursor->capacity * 2 + 64) * sizeof *larger);
    if (!larger) {
      status_no_memory(&cursor->status);
      return;
    }
    cursor->cells = larger;
    cursor->capacity = cursor->capacity * 2 + 64;
  }
  cursor->cells[cursor->count++] = cell;
}

static void put_integer(struct listing_cursor *cursor, int64_t integer) {
  put(cursor, (struct datum){.value = value_integer(integer)});
}

static void put_milliseconds(struct listing_cursor *cursor, double milliseconds) {
  put(cursor,
      (struct datum){.value = value_real((double)(int64_t)(milliseconds * 1000 + 0.5) / 1000)});
}

static void put_text(struct listing_cursor *cursor, const char *text) {
  struct datum cell = {.value = value_make(text ? TAG_CODE : TAG_NULL, 0)};
  if (text) {
    cell.string.length = (uint32_t)strlen(text);
    cell.string.bytes =
        (const uint8_t *)arena_copy(&cursor->arena, text, cell.string.length, &cursor->status);
  }
  put(cursor, cell);
}

/* Frees the text, which is NULL if out of memory. */
static void put_redacted(struct listing_cursor *cursor, char *text) {
  if (!text)
    status_no_memory(&cursor->status);
  put_text(cursor, text);
  free(text);
}

static void put_setting(struct listing_cursor *cursor, struct setting_value value) {
  if (value.word)
    put_text(cursor, value.word);
  else
    put_integer(cursor, value.number);
}

static void write_settings(struct listing_cursor *cursor, const struct connection *connection) {
  for (int setting = 0; setting_name(setting); setting++) {
    put_text(cursor, setting_name(setting));
    put_setting(cursor, setting_get(&connection->engine.settings, setting));
    put_setting(cursor, setting_get(&connection->engine.defaults, setting));
    put_text(cursor, setting_meaning(setting));
  }
}

/* In backticks a word can only be a name, so the SELECT is then valid only if they all were. */
static bool may_quote_strings(sqlite3 *db, const char *select) {
  if (!strchr(select, '"'))
    return false;
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (struct token token = token_read(select); token.kind != TOKEN_END;
       token = token_after(token)) {
    bool quoted = token.kind == TOKEN_QUOTED && *token.start == '"';
    for (size_t i = 0; i < token.length; i++)
      sqlite3_str_appendchar(text, 1,
                             (char)(quoted && token.start[i] == '"' ? '`' : token.start[i]));
    sqlite3_str_appendchar(text, 1, ' ');
  }
  char *sql = sqlite3_str_finish(text);
  sqlite3_stmt *statement = sql ? sqlite_prepare_any(db, &(struct status){0}, "%z", sql) : NULL;
  sqlite3_finalize(statement);
  sqlite_clear_error(db);
  return !statement;
}

/* A program may run its visitors' SQL, all on one connection. So no literal is shown. */
static void put_run(struct listing_cursor *cursor, sqlite3 *db, const struct history_entry *entry) {
  bool quoted_strings = entry->in_sqlite && may_quote_strings(db, entry->name);
  if (entry->is_statement)
    put_redacted(cursor, redact_sql(entry->name, quoted_strings));
  else
    put_text(cursor, entry->name);
  put_redacted(cursor, redact_sql(entry->plan, false));
  put_text(cursor, entry->backend);
  if (entry->in_sqlite)
    put_redacted(cursor, redact_message(entry->reason, quoted_strings));
  else
    put_text(cursor, entry->reason);
}

static void write_stats(struct listing_cursor *cursor, const struct connection *connection) {
  static const char *const amounts[] = {
      [READ_NOTHING] = "nothing", [READ_CHANGED_PAGES] = "changed pages", [READ_ALL] = "all"};
  const struct history *history = &connection->history;
  for (int64_t id = MAXIMUM(history->last_id - HISTORY_LENGTH, 0) + 1; id <= history->last_id;
       id++) {
    const struct history_entry *entry = &history->entries[id % HISTORY_LENGTH];
    put_integer(cursor, id);
    put_run(cursor, connection->db, entry);
    put_integer(cursor, entry->rows_in);
    put_integer(cursor, entry->rows_out);
    put_milliseconds(cursor, entry->load_ms);
    put_milliseconds(cursor, entry->run_ms);
    put_text(cursor, entry->reader);
    put_integer(cursor, entry->peak_bytes);
    put_text(cursor, amounts[entry->reading.amount]);
    put_text(cursor, entry->reading.reason ? entry->reading.reason : "the cache is up to date");
  }
}

/* The storage classes in a column, as typeof() names them. */
static void put_classes(struct listing_cursor *cursor, const struct column *column) {
  unsigned tags = column->summary.tags;
  unsigned strings = tags & HAS_CODE ? dictionary_contents(column->dictionary) : 0;
  const char *const classes[] = {
      tags & HAS_INTEGER ? "integer" : NULL,  tags & HAS_REAL ? "real" : NULL,
      strings & STRINGS_TEXT ? "text" : NULL, strings & STRINGS_BLOB ? "blob" : NULL,
      tags & HAS_NULL ? "null" : NULL,        tags & HAS_ERROR ? "error" : NULL};
  char text[sizeof "integer, real, text, blob, null, error"] = "", *end = text;
  for (size_t i = 0; i < LENGTH_OF(classes); i++)
    if (classes[i])
      end = stpcpy(end == text ? end : stpcpy(end, ", "), classes[i]);
  put_text(cursor, text);
}

struct cache_listing {
  struct listing_cursor *cursor;
  const struct connection *connection;
  const char *source;
};

static void write_cached(void *context, const struct cached_column *cached, size_t device_bytes) {
  const struct cache_listing *listing = context;
  struct listing_cursor *cursor = listing->cursor;
  /* Even without its literals, a computed column tells what another visitor has asked. */
  if (listing->connection->restricted &&
      cached->payer != &listing->connection->engine.cache.host_budget)
    return;
  put_text(cursor, listing->source);
  if (cached->derived)
    put_redacted(cursor, redact_sql(cached->name, false));
  else
    put_text(cursor, cached->name);
  put_classes(cursor, cached->column);
  put_integer(cursor, cached->column->count);
  put_integer(cursor, (int64_t)cached->host_bytes);
  put_integer(cursor, (int64_t)device_bytes);
}

static void write_cache(struct listing_cursor *cursor, const struct connection *connection) {
  const struct base_table *base;
  SLIST_FOREACH (base, &connection->base_tables, link) {
    struct cache_listing listing = {cursor, connection, base->full_name};
    cached_table_visit(base->own, &connection->engine.cache, write_cached, &listing);
    cached_table_visit(base->shared, &connection->engine.cache, write_cached, &listing);
  }
}

static const struct listing *listing_of(const sqlite3_vtab_cursor *cursor) {
  return (const struct listing *)cursor->pVtab->pModule;
}

static int connect(sqlite3 *db, void *pointer, int count, const char *const *arguments,
                   sqlite3_vtab **out, char **message) {
  (void)count, (void)arguments, (void)message;
  const struct eponymous *registered = pointer;
  int code = sqlite3_declare_vtab(db, ((const struct listing *)registered->module)->declaration);
  struct listing_table *table = code == SQLITE_OK ? calloc(1, sizeof *table) : NULL;
  if (!table)
    return code == SQLITE_OK ? SQLITE_NOMEM : code;
  table->connection = registered->connection;
  *out = &table->base;
  return SQLITE_OK;
}

static int disconnect(sqlite3_vtab *table) {
  free(table);
  return SQLITE_OK;
}

static int best_index(sqlite3_vtab *table, sqlite3_index_info *info) {
  (void)table;
  info->estimatedCost = HISTORY_LENGTH;
  return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
  (void)table;
  struct listing_cursor *cursor = calloc(1, sizeof *cursor);
  if (!cursor)
    return SQLITE_NOMEM;
  *out = &cursor->base;
  return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
  struct listing_cursor *cursor = (struct listing_cursor *)base;
  arena_clear(&cursor->arena);
  free(cursor->cells);
  free(cursor);
  return SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *text, int count,
                  sqlite3_value **arguments) {
  (void)number;
  (void)text;
  (void)count;
  (void)arguments;
  struct listing_cursor *cursor = (struct listing_cursor *)base;
  arena_clear(&cursor->arena);
  cursor->count = cursor->row = 0;
  cursor->status.code = STATUS_OK;
  listing_of(base)->write(cursor, ((struct listing_table *)base->pVtab)->connection);
  return cursor->status.code == STATUS_OK ? SQLITE_OK : SQLITE_NOMEM;
}

static int next(sqlite3_vtab_cursor *base) {
  ((struct listing_cursor *)base)->row++;
  return SQLITE_OK;
}

static size_t first_cell(const sqlite3_vtab_cursor *base) {
  return ((const struct listing_cursor *)base)->row * (size_t)listing_of(base)->width;
}

static int at_end(sqlite3_vtab_cursor *base) {
  return first_cell(base) >= ((struct listing_cursor *)base)->count;
}

static int column(sqlite3_vtab_cursor *base, sqlite3_context *context, int index) {
  sqlite_result(context, &((struct listing_cursor *)base)->cells[first_cell(base) + (size_t)index],
                ENCODING_UTF8);
  return SQLITE_OK;
}

static int rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *out) {
  *out = (sqlite3_int64)((struct listing_cursor *)base)->row + 1;
  return SQLITE_OK;
}

#define METHODS                                                                                    \
  {                                                                                                \
    .xConnect = connect, .xBestIndex = best_index, .xDisconnect = disconnect,                      \
    .xOpen = open_cursor, .xClose = close_cursor, .xFilter = filter, .xNext = next,                \
    .xEof = at_end, .xColumn = column, .xRowid = rowid                                             \
  }

static const struct listing listings[] = {
    {METHODS, "gpu_settings", OWN_TABLE "name TEXT, value, \"default\", meaning TEXT)", 4,
     write_settings},
    {METHODS, "gpu_stats",
     OWN_TABLE "id INTEGER, name TEXT, plan TEXT, backend TEXT, reason TEXT, rows_in INTEGER, "
               "rows_out INTEGER, load_ms REAL, run_ms REAL, reader TEXT, peak_bytes INTEGER, "
               "read TEXT HIDDEN, read_reason TEXT HIDDEN)",
     13, write_stats},
    {METHODS, "gpu_cache",
     OWN_TABLE "source TEXT, \"column\" TEXT, holds TEXT, \"rows\" INTEGER, host_bytes "
               "INTEGER, "
               "device_bytes INTEGER)",
     6, write_cache}};

int listings_register(struct connection *connection) {
  int code = SQLITE_OK;
  for (size_t i = 0; code == SQLITE_OK && i < LENGTH_OF(listings); i++)
    code = eponymous_register(connection, listings[i].name, &listings[i].module, NULL, NULL);
  return code;
}
