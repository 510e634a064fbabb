/* Pins and freshness, and the choice of reader.
 *
 * A pin is a statement left on its first row. SQLite prepares it again after anything that could
 * change a definition, swap the file or install an authorizer, and counts those times; the file's
 * data version counts commits. Between them they see every change outside a write transaction,
 * except sqlite3_deserialize and a file that is overwritten. In WAL mode, a pin also tries to find
 * its place in the log. */
#include "ext/source/reader.h"

#include <stdlib.h>

#include "ext/source/wal_watch.h"

enum { DEFAULT_ROWS = 1000000, PLACING_TRIES = 16 };

struct source {
  sqlite3 *db;
  const char *database, *name;

  int pins;
  sqlite3_stmt *sentinel; /* stepped afresh by every pin */
  sqlite3_stmt *keeper;   /* holds the snapshot while a nested pin resets the sentinel */
  int preparations; /* the sentinel's count when `table` was read; -1 if it must be read again */
  unsigned data_version;
  uint64_t image, *images_seen; /* see sqlite_identify_image */
  struct file_stamp stamp;
  bool stamp_settled; /* by the time that the last pin ended */
  struct source_state state;
  char read_uncommitted[PRAGMA_WORD_BYTES];
  struct wal_watch watch;
  struct file_version place; /* of the present data epoch */

  struct arena arena; /* of `table` and `readable` */
  struct table table; /* without `sql` if unknown */
  bool *readable;     /* for each column: the authorizer has let it through */
  double rows;        /* as SQLite's planner believes */
  char names[];
};

static void forget_readable(struct source *source) {
  if (source->readable)
    memset(source->readable, 0, (size_t)schema_entry_count(&source->table.schema));
}

void source_watch_log(struct source *source) {
  struct database_file file;
  database_file_find(&file, source->db, source->database);
  wal_watch_look(&source->watch, &file);
}

void source_learn_log(struct source *source, const struct wal_watch *watch) {
  wal_watch_learn(&source->watch, watch);
}

void source_forget_access(struct source *source) {
  forget_readable(source);
  source_watch_log(source);
}

/* What ANALYZE counted, or else SQLite's guess for any table. The metadata call fails for a view of
 * that name, whose SQL must not run. */
static double planned_rows(const struct source *source) {
  struct status ignored;
  sqlite3_stmt *stat = NULL;
  if (sqlite3_table_column_metadata(source->db, source->database, "sqlite_stat1", "stat", NULL,
                                    NULL, NULL, NULL, NULL) == SQLITE_OK)
    stat = sqlite_prepare(source->db, &ignored,
                          "SELECT stat FROM \"%w\".sqlite_stat1 WHERE tbl = %Q COLLATE NOCASE",
                          source->database, source->name);
  double rows = 0;
  while (stat && sqlite3_step(stat) == SQLITE_ROW)
    rows = MAXIMUM(rows, (double)sqlite3_column_int64(stat, 0));
  sqlite3_finalize(stat);
  sqlite_clear_error(source->db);
  return rows > 0 ? MINIMUM(rows, UINT32_MAX) : DEFAULT_ROWS;
}

static bool describe(struct source *source, struct status *status) {
  struct arena arena = {0};
  struct table table;
  bool *readable = NULL;
  bool ok =
      table_describe(source->db, &arena, source->database, source->name,
                     source->table.sql ? &source->table : NULL, &table, status) &&
      (table.sql == source->table.sql ||
       (readable = arena_allocate(&arena, (size_t)schema_entry_count(&table.schema), 1, status)));
  if (ok) {
    source->table = table;
    source->rows = planned_rows(source);
  }
  if (readable) {
    arena_clear(&source->arena);
    source->arena = arena;
    source->readable = readable;
  } else {
    arena_clear(&arena);
  }
  forget_readable(source);
  return ok;
}

struct source *source_open(sqlite3 *db, const char *database, const char *table,
                           uint64_t *images_seen, struct status *status) {
  size_t database_bytes = strlen(database) + 1, table_bytes = strlen(table) + 1;
  struct source *source = calloc(1, sizeof *source + database_bytes + table_bytes);
  if (!source) {
    status_no_memory(status);
    return NULL;
  }
  source->db = db;
  source->images_seen = images_seen;
  source->database = memcpy(source->names, database, database_bytes);
  source->name = memcpy(source->names + database_bytes, table, table_bytes);
  source->preparations = -1;
  source->rows = DEFAULT_ROWS;
  /* Known now, the definition needs no pragma later, when an authorizer may forbid them. Whatever
   * goes wrong here, the first pin meets again. */
  struct status ignored;
  if (!describe(source, &ignored))
    sqlite_clear_error(db);
  return source;
}

void source_close(struct source *source) {
  if (!source)
    return;
  sqlite3_finalize(source->sentinel);
  sqlite3_finalize(source->keeper);
  arena_clear(&source->arena);
  free(source);
}

/* The parameter stays NULL, so the statement locks the table but never reads it: if a view has
 * taken the name, none of its SQL runs. */
static bool hold(struct source *source, sqlite3_stmt **statement, struct status *status) {
  if (!*statement)
    *statement = sqlite_prepare(source->db, status,
                                "SELECT CASE WHEN ?1 THEN (SELECT 1 FROM \"%w\".\"%w\") END",
                                source->database, source->name);
  bool ok = *statement;
  if (ok && !sqlite_next(*statement, &ok, status) && ok)
    ok = status_fail(status, STATUS_ERROR, "the authorizer hides %s.%s", source->database,
                     source->name);
  if (!ok && status->code == STATUS_HOST && status->host_code == SQLITE_ERROR)
    describe(source, status); /* for a better message than "no such table" */
  return ok;
}

static bool is_in_transaction(const struct source *source) {
  return sqlite3_txn_state(source->db, source->database) != SQLITE_TXN_NONE;
}

/* A commit in the instant that the transaction begins hides its place. If the pin is all that holds
 * the transaction, it begins again. */
static bool take_snapshot(struct source *source, struct file_version *place,
                          struct status *status) {
  if (source->pins > 0 && !sqlite3_stmt_busy(source->keeper) &&
      !hold(source, &source->keeper, status))
    return false;
  for (int tries = 1;; tries++) {
    sqlite3_reset(source->sentinel);
    bool begins = !is_in_transaction(source);
    if (begins)
      source_watch_log(source);
    if (!hold(source, &source->sentinel, status))
      return false;
    struct database_file file;
    database_file_find(&file, source->db, source->database);
    *place = (struct file_version){.no_log = !file.has_wal};
    place->placed = place->no_log || wal_watch_place(&source->watch, &file, begins, &place->log);
    if (place->placed || !begins || tries == PLACING_TRIES)
      return true;
  }
}

static bool has_computed_column(const struct table *table) {
  for (int i = 0; i < table->schema.column_count; i++)
    if (table->storage[i].field == FIELD_COMPUTED)
      return true;
  return false;
}

/* For another database, whose data version might be the same. */
static bool may_be_swapped(const struct source *source) {
  return sqlite3_stricmp(source->database, "main") != 0;
}

/* Setting read_uncommitted makes SQLite prepare the sentinel again, too. */
static bool notice_definitions(struct source *source, struct status *status) {
  int preparations = sqlite3_stmt_status(source->sentinel, SQLITE_STMTSTATUS_REPREPARE, 0);
  uint64_t image = sqlite_identify_image(source->db, source->database, source->images_seen);
  if (preparations == source->preparations && image == source->image)
    return true;
  /* A generated column may call a function that has been replaced. */
  struct table before = source->table;
  bool ok = describe(source, status) &&
            sqlite_pragma(source->db, "main", "read_uncommitted", source->read_uncommitted, status);
  source->state.schema_epoch++;
  source->state.data_epoch +=
      !ok || image != source->image || may_be_swapped(source) || before.sql != source->table.sql ||
      before.root_page != source->table.root_page || has_computed_column(&source->table);
  if (!ok)
    return false;
  source->preparations = preparations;
  source->image = image;
  return true;
}

static bool is_writing(const struct source *source) {
  return sqlite3_txn_state(source->db, source->database) == SQLITE_TXN_WRITE;
}

/* Where an authorizer withholds the setting, it is enough that no cache is shared. */
static bool reads_uncommitted(const struct source *source) {
  return source->read_uncommitted[0] ? source->read_uncommitted[0] != '0'
                                     : sqlite_shares_cache(source->db);
}

/* SQLite does not notice a file that has been copied over its own, if the change counters agree.
 * But it reads the new pages as soon as the old ones leave its cache. */
static bool may_be_overwritten(struct source *source) {
  struct file_stamp stamp = database_file_stamp(source->db, source->database);
  bool may = !source->stamp_settled || !file_stamps_match(stamp, source->stamp);
  source->stamp = stamp;
  source->stamp_settled = !may;
  return may;
}

static bool read_data_version(const struct source *source, unsigned *version) {
  return sqlite3_file_control(source->db, source->database, SQLITE_FCNTL_DATA_VERSION, version) ==
         SQLITE_OK;
}

bool source_pin(struct source *source, struct source_state *state, struct status *status) {
  struct file_version place;
  uint64_t epoch = source->state.data_epoch;
  bool ok = take_snapshot(source, &place, status) && notice_definitions(source, status);
  source->pins++;
  if (!ok) {
    source->place.placed = false;
    source_unpin(source);
    return false;
  }
  unsigned version = 0;
  bool versioned = read_data_version(source, &version);
  source->state.data_epoch += version != source->data_version;
  source->data_version = version;
  if (place.placed || source->state.data_epoch != epoch)
    source->place = place;
  if (source->pins == 1)
    source->state.data_epoch += may_be_overwritten(source);
  source->state.cacheable = versioned && !is_writing(source) && !reads_uncommitted(source);
  *state = source->state;
  return true;
}

void source_unpin(struct source *source) {
  if (--source->pins > 0)
    return;
  source->stamp_settled =
      source->stamp_settled || source->place.log.last_frame || file_stamp_is_settled(source->stamp);
  sqlite3_reset(source->keeper);
  sqlite3_reset(source->sentinel);
}

bool source_holds(const struct source *source, const sqlite3_stmt *statement) {
  return statement == source->sentinel || statement == source->keeper;
}

/* The index that a column of an older schema has now. Negative on failure. */
static int locate(const struct source *source, const struct schema *old, int index,
                  struct status *status) {
  const struct schema *now = &source->table.schema;
  const struct schema_column *wanted = &old->columns[index];
  int found = index;
  if (index == old->column_count) {
    found = now->rowid;
  } else if (index >= now->column_count || strcmp(now->columns[index].name, wanted->name) != 0) {
    found = now->column_count - 1;
    while (found >= 0 && sqlite3_stricmp(now->columns[found].name, wanted->name) != 0)
      found--;
  }
  if (found < 0) {
    status_fail(status, STATUS_ERROR, "no column \"%s\" in %s.%s", wanted->name, now->database,
                now->table);
    return -1;
  }
  const struct schema_column *column = &now->columns[found];
  const char *change = NULL;
  if (column->affinity != wanted->affinity)
    change = "has changed its type";
  else if (index < old->column_count &&
           sqlite3_stricmp(column->collation_name, wanted->collation_name) != 0)
    change = "has changed its collation";
  else if (index == old->rowid && found != now->rowid)
    change = "is no longer the rowid";
  else if (now->encoding != old->encoding)
    change = "has changed its text encoding";
  if (!change)
    return found;
  status_fail(status, STATUS_ERROR, "column \"%s\" of %s.%s %s; create the gpusort table again",
              wanted->name, now->database, now->table, change);
  return -1;
}

/* The caller frees request->columns, even after a failure. */
static bool begin_request(struct source *source, const struct schema *schema, const int *columns,
                          int count, struct read_request *request, struct status *status) {
  int *present = malloc(((size_t)count + 1) * sizeof *present);
  *request = (struct read_request){source->db, NULL, &source->table, present, count, NULL};
  if (!present)
    return status_no_memory(status);
  for (int i = 0; i < count; i++)
    if ((present[i] = locate(source, schema, columns[i], status)) < 0)
      return false;
  return true;
}

/* Only consent is remembered, since removing an authorizer leaves no trace. */
static bool ask_authorizer(struct source *source, const struct read_request *request, bool *hidden,
                           struct status *status) {
  if (!sql_reader_authorize(request, source->readable, status))
    return false;
  for (int i = 0; i < request->count; i++)
    *hidden |= !source->readable[request->columns[i]];
  return true;
}

bool source_check(struct source *source, const struct schema *schema, const int *columns, int count,
                  bool *hidden, struct status *status) {
  bool known = true;
  *hidden = false;
  for (int i = 0; i < count; i++) {
    int index = locate(source, schema, columns[i], status);
    if (index < 0)
      return false;
    known &= source->readable[index];
  }
  if (known)
    return true;
  struct read_request request;
  bool ok = begin_request(source, schema, columns, count, &request, status) &&
            ask_authorizer(source, &request, hidden, status);
  free((void *)request.columns);
  return ok;
}

bool source_may_need_sql(struct source *source, const struct schema *schema, const int *columns,
                         int count) {
  struct read_request request;
  struct status ignored;
  bool may = !begin_request(source, schema, columns, count, &request, &ignored) ||
             page_reader_may_decline(&request);
  free((void *)request.columns);
  return may;
}

bool source_computes(const struct source *source, const struct schema *schema, const int *columns,
                     int count) {
  struct status ignored;
  for (int i = 0; i < count; i++) {
    int index = locate(source, schema, columns[i], &ignored);
    if (index >= 0 && source->table.storage[index].field == FIELD_COMPUTED)
      return true;
  }
  return false;
}

bool source_generates(const struct source *source, const struct schema *schema, int column) {
  struct status ignored;
  int index = locate(source, schema, column, &ignored);
  return index >= 0 && source->table.storage[index].generated;
}

const char *source_definition(const struct source *source) {
  return source->table.sql;
}

uint32_t source_root_page(const struct source *source) {
  return source->table.root_page;
}

struct file_version source_place(const struct source *source) {
  unsigned version;
  bool holds = source->place.placed && (source->pins || !may_be_swapped(source)) &&
               read_data_version(source, &version) && version == source->data_version;
  return holds ? source->place : (struct file_version){0};
}

bool source_identify(struct source *source, struct file_version *version,
                     struct table_identity *identity, struct status *status) {
  const struct table *table = &source->table;
  struct database_file file;
  database_file_find(&file, source->db, source->database);
  *version = (struct file_version){
      .placed = version->placed, .no_log = version->no_log, .log = version->log};
  *identity = (struct table_identity){
      .root_page = table->root_page, .encoding = table->schema.encoding, .sql = table->sql};
  return database_file_identify(&file, version, identity, status);
}

bool source_compare(struct source *source, struct control *control,
                    const struct source_pages *pages, const struct page_map *old,
                    struct spans **spans, bool *listed) {
  *spans = NULL;
  return page_reader_compare(
      &(struct read_request){source->db, control, &source->table, .pages = pages}, old, spans,
      listed);
}

/* The outer pin may be old, and the table altered or rolled back since, so each read pins again. */
bool source_load(struct source *source, struct control *control, const struct schema *schema,
                 const int *columns, int count, const struct source_pages *pages,
                 struct column **out, struct source_report *report) {
  struct source_state state;
  if (!source_pin(source, &state, &control->status))
    return false;
  struct read_request request;
  bool hidden = false;
  bool ok = begin_request(source, schema, columns, count, &request, &control->status) &&
            ask_authorizer(source, &request, &hidden, &control->status);
  request.control = control;
  request.pages = pages;
  *report = (struct source_report){.reader = "pages", .own = hidden};
  if (hidden)
    report->reason = "authorizer";
  else if (!state.cacheable)
    report->reason = is_writing(source) ? "write transaction" : "read_uncommitted";
  else
    ok = ok && page_reader_load(&request, out, report);
  if (ok && report->reason && !pages->spans) {
    report->reader = "sql";
    ok = sql_reader_load(&request, out, &report->rows);
  }
  free((void *)request.columns);
  source_unpin(source);
  return ok;
}

bool source_fetch(struct source *source, struct control *control, const struct schema *schema,
                  const int *columns, int count, const int64_t *rowids, uint32_t rows,
                  struct column **out) {
  struct status *status = &control->status;
  struct source_state state;
  if (!source_pin(source, &state, status))
    return false;
  struct read_request request;
  bool ok = begin_request(source, schema, columns, count, &request, status);
  request.control = control;
  if (ok && source->table.schema.rowid < 0)
    ok = status_fail(status, STATUS_ERROR, "%s.%s has no rowid", source->database, source->name);
  ok = ok && sql_reader_fetch(&request, rowids, rows, out);
  free((void *)request.columns);
  source_unpin(source);
  return ok;
}

/* The true count would mislead: SQLite compares it with a million for each plain table that has no
 * statistics. */
double source_estimate_rows(struct source *source) {
  return source->rows;
}
