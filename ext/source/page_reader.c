/* Decides whether the database file holds the pinned snapshot, and if so has its pages read.
 *
 * Reads go through the connection's own handle: closing a second one would drop the process's locks
 * on the file. */
#include "ext/source/leaf.h"
#include "ext/source/reader.h"

#include <stdlib.h>

enum { HEADER_PAGE_SIZE = 16, HEADER_RESERVED_BYTES = 20, HEADER_BYTES = 100 };

/* The first region of the WAL index, and two of its 32-bit words. */
enum { WAL_INDEX_BYTES = 32768, WAL_LAST_FRAME = 4, WAL_FRAMES_COPIED = 24 };

static bool fail_file(struct status *status, int code) {
  status->host_code = code;
  return status_fail(status, STATUS_HOST, "%s", sqlite3_errstr(code));
}

static bool read_file(void *context, void *to, size_t bytes, uint64_t offset,
                      struct status *status) {
  sqlite3_file *file = context;
  int code = file->pMethods->xRead(file, to, (int)bytes, (sqlite3_int64)offset);
  if (code == SQLITE_IOERR_SHORT_READ)
    return status_fail(status, STATUS_CORRUPT, "database disk image is malformed: it is cut short");
  return code == SQLITE_OK || fail_file(status, code);
}

static bool measure_file(sqlite3_file *file, sqlite3_int64 *bytes, struct status *status) {
  int code = file->pMethods->xFileSize(file, bytes);
  return code == SQLITE_OK || fail_file(status, code);
}

/* An open file, or NULL. */
static sqlite3_file *file_of(const struct reading *reading, int which) {
  sqlite3_file *file = NULL;
  sqlite3_file_control(reading->db, reading->table->schema.database, which, (void *)&file);
  return file && file->pMethods ? file : NULL;
}

static const char *table_objection(const struct reading *reading) {
  if (reading->table->key_index)
    return "WITHOUT ROWID table";
  for (int i = 0; i < reading->count; i++)
    if (reading->table->storage[reading->columns[i]].field == FIELD_COMPUTED)
      return "virtual generated column";
  return NULL;
}

/* A temporary database may have a file, but commits do not write to it. Without pread, a read moves
 * an offset that all threads share. In a shared cache, another connection writes under our lock. */
static const char *connection_objection(const struct reading *reading) {
  const char *database = reading->table->schema.database;
  const char *path = sqlite3_db_filename(reading->db, database);
  sqlite3_vfs *vfs = sqlite_vfs(reading->db, database);
  if (!path || !*path || !vfs || strcmp(vfs->zName, "memdb") == 0 ||
      !file_of(reading, SQLITE_FCNTL_FILE_POINTER))
    return "in-memory or temporary database";
  if (strcmp(vfs->zName, "unix") != 0 || vfs->iVersion < 3 || !vfs->xGetSystemCall)
    return "VFS is not unix";
  if (!vfs->xGetSystemCall(vfs, "pread64") && !vfs->xGetSystemCall(vfs, "pread"))
    return "SQLite built without pread";
  return sqlite_shares_cache(reading->db) ? "shared cache" : NULL;
}

/* A checkpoint never copies past a reader's snapshot. So if it has copied every frame, the file is
 * that snapshot, and stays so while the pin lasts. */
static bool wal_is_copied(sqlite3_file *file) {
  volatile void *region = NULL;
  if (file->pMethods->xShmMap(file, 0, WAL_INDEX_BYTES, 0, &region) != SQLITE_OK || !region)
    return false;
  const volatile uint32_t *words = region;
  uint32_t copied = __atomic_load_n(&words[WAL_FRAMES_COPIED], __ATOMIC_ACQUIRE);
  return copied == __atomic_load_n(&words[WAL_LAST_FRAME], __ATOMIC_ACQUIRE);
}

static bool check_journal(const struct reading *reading, sqlite3_file *file, const char **reason) {
  struct status *status = &reading->control->status;
  const char *database = reading->table->schema.database;
  char mode[PRAGMA_WORD_BYTES];
  if (!sqlite_pragma(reading->db, database, "journal_mode", mode, status))
    return false;
  *reason = *mode ? NULL : "authorizer";
  if (strcmp(mode, "wal") != 0)
    return true;

  sqlite3_file *wal = file_of(reading, SQLITE_FCNTL_JOURNAL_POINTER);
  sqlite3_int64 bytes = -1;
  if (wal && !measure_file(wal, &bytes, status))
    return false;
  if (bytes == 0)
    return true;
  /* Under exclusive locking there may be no shared index, and asking for it would create one. */
  if (!sqlite_pragma(reading->db, database, "locking_mode", mode, status))
    return false;
  if (strcmp(mode, "normal") != 0 || !wal_is_copied(file))
    *reason = "WAL not checkpointed";
  return true;
}

static bool open_pages(sqlite3_file *file, struct btree_file *pages, const char **reason,
                       struct status *status) {
  static const char magic[] = "SQLite format 3";
  uint8_t header[HEADER_BYTES];
  sqlite3_int64 bytes = 0;
  if (!read_file(file, header, sizeof header, 0, status) || !measure_file(file, &bytes, status))
    return false;
  uint32_t size = load_16(header + HEADER_PAGE_SIZE);
  size = size == 1 ? 65536 : size;
  if (memcmp(header, magic, sizeof magic) != 0 || header[HEADER_RESERVED_BYTES] != 0 ||
      size < 512 || (size & (size - 1)) != 0)
    *reason = "encrypted or checksummed pages";
  else
    *pages =
        (struct btree_file){read_file, file, size, (uint32_t)MINIMUM(bytes / size, UINT32_MAX)};
  return true;
}

/* A row from before ADD COLUMN reads as the default. That is SQL from the schema, which is never
 * run here: SQLite is asked for the row instead. `holders` keep the values' strings. */
static bool learn_defaults(const struct reading *reading, const struct btree_result *result,
                           struct btree_field *fields, struct column **holders,
                           const char **reason) {
  struct status *status = &reading->control->status;
  *reason = "added column with no rowid to find its default";
  if (reading->table->schema.rowid < 0)
    return true;
  for (int i = 0; i < reading->count; i++) {
    if (fields[i].default_known || fields[i].position < result->short_length)
      continue;
    /* The rowid comes too, as proof that the row was found. */
    const int columns[] = {reading->columns[i], reading->table->schema.rowid};
    struct reading lookup = {reading->db, reading->control, reading->table, columns, 2};
    struct column *found[2];
    if (!sql_reader_fetch(&lookup, &result->short_rowid, 1, found))
      return sqlite_was_refused(reading->db, status);
    holders[i] = found[0];
    fields[i].default_value = column_at(found[0], 0);
    fields[i].default_known = found[1]->summary.tags == HAS_INTEGER;
    column_release(found[1]);
    if (!fields[i].default_known)
      return true;
  }
  *reason = NULL;
  return true;
}

static bool read_pages(const struct reading *reading, struct btree_file file, struct column **out,
                       struct source_report *report) {
  const struct table *table = reading->table;
  struct btree_field *fields = calloc((size_t)reading->count + 1, sizeof *fields);
  struct column **holders = calloc((size_t)reading->count + 1, sizeof *holders);
  bool ok = (fields && holders) || status_no_memory(&reading->control->status);
  for (int i = 0; ok && i < reading->count; i++) {
    const struct column_storage *storage = &table->storage[reading->columns[i]];
    fields[i].position = storage->field;
    fields[i].real = table->schema.columns[reading->columns[i]].affinity == AFFINITY_REAL;
    fields[i].default_known = !storage->has_default;
  }
  /* Each new start knows at least one more default. Short rows are the oldest, and so come early.
   */
  struct btree_request request = {file, table->root_page, table->schema.encoding, fields,
                                  reading->count};
  struct btree_result result = {.needs_defaults = true};
  while (ok && result.needs_defaults && !report->reason)
    ok = btree_load(reading->control, &request, out, &result) &&
         (!result.needs_defaults ||
          learn_defaults(reading, &result, fields, holders, &report->reason));
  report->rows = result.rows;
  for (int i = 0; holders && i < reading->count; i++)
    column_release(holders[i]);
  free(holders);
  free(fields);
  return ok;
}

bool page_reader_load(const struct reading *reading, struct column **out,
                      struct source_report *report) {
  const char **reason = &report->reason;
  if ((*reason = table_objection(reading)) || (*reason = connection_objection(reading)))
    return true;
  sqlite3_file *file = file_of(reading, SQLITE_FCNTL_FILE_POINTER);
  struct btree_file pages = {0};
  return check_journal(reading, file, reason) &&
         (*reason || open_pages(file, &pages, reason, &reading->control->status)) &&
         (*reason || read_pages(reading, pages, out, report));
}
