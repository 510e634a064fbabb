#include "ext/source/table_size.h"

#include <stdlib.h>

#include "ext/column/hash.h"
#include "ext/source/database_file.h"
#include "ext/source/page.h"
#include "ext/source/source.h"

enum { LEAST_ROW_BYTES = 6, USUAL_ROW_BYTES = 40, KNOWN_MS = 100 };

/* Follows one path from the root, and takes each page for typical of its depth. The log is passed
 * over, so a page may be an old one or none of the table's. That can only spoil the estimate. */
static void descend(const struct btree_file *file, uint32_t number, uint8_t *page,
                    struct table_size *size) {
  struct status ignored;
  double leaves = 1;
  for (int depth = 0;
       depth < DEPTH_LIMIT && page_read(file, number, page, file->page_size, &ignored); depth++) {
    uint32_t cells = MINIMUM(page_cell_count(page), page_cell_limit(file->page_size));
    size->without_rowid = page[0] == PAGE_INDEX_LEAF || page[0] == PAGE_INDEX_INTERIOR;
    if (page[0] == PAGE_LEAF || page[0] == PAGE_INDEX_LEAF) {
      leaves = MINIMUM(leaves, file->page_count);
      size->rows = leaves * cells;
      size->bytes = leaves * file->page_size;
      return;
    }
    uint32_t offset = load_16(page + INTERIOR_HEADER + cells / 2 * 2);
    if ((page[0] != PAGE_INTERIOR && page[0] != PAGE_INDEX_INTERIOR) ||
        offset > file->page_size - 4)
      return;
    leaves *= cells + 1;
    number = load_32(page + offset);
  }
}

bool table_rowid_range(sqlite3 *db, const char *database, const char *name, int64_t range[2],
                       struct status *status) {
  sqlite3_stmt *ends = sqlite_prepare(
      db, status,
      "SELECT (SELECT min(_rowid_) FROM \"%w\".\"%w\"), (SELECT max(_rowid_) FROM \"%w\".\"%w\")",
      database, name, database, name);
  bool ok = ends;
  range[0] = range[1] = 0;
  if (ok && sqlite_next(ends, &ok, status))
    for (int i = 0; i < 2; i++)
      range[i] = sqlite3_column_int64(ends, i);
  sqlite3_finalize(ends);
  return ok;
}

/* Rowids may be sparse, so the size of the database caps the estimate. */
static bool measure_by_rowids(sqlite3 *db, const char *name, struct table_size *size,
                              struct status *status) {
  char pages[PRAGMA_WORD_BYTES], page_size[PRAGMA_WORD_BYTES];
  int64_t range[2];
  if (!table_rowid_range(db, size->database, name, range, status)) {
    bool has_no_rowid = status->code == STATUS_HOST && status->host_code == SQLITE_ERROR;
    status->code = has_no_rowid ? STATUS_OK : status->code;
    return has_no_rowid;
  }
  if (!sqlite_pragma(db, size->database, "page_count", pages, status) ||
      !sqlite_pragma(db, size->database, "page_size", page_size, status))
    return false;
  double bytes = strtod(pages, NULL) * strtod(page_size, NULL);
  double rows = MINIMUM((double)range[1] - (double)range[0] + 1, bytes / LEAST_ROW_BYTES);
  if (rows > size->rows) {
    size->rows = rows;
    size->bytes = MINIMUM(rows * USUAL_ROW_BYTES, bytes);
  }
  return true;
}

/* The caller holds a read lock. */
static bool measure(sqlite3 *db, const char *name, uint32_t root_page, struct table_size *size,
                    struct status *status) {
  struct database_file file;
  struct btree_file pages;
  double log_bytes = 0;
  database_file_find(&file, db, size->database);
  if ((size->has_pages = database_file_peek(&file, &pages, &log_bytes))) {
    uint8_t *page = malloc(pages.page_size);
    if (!page)
      return status_no_memory(status);
    descend(&pages, root_page, page, size);
    free(page);
  }
  bool may_be_elsewhere =
      !size->has_pages || file.exclusive || log_bytes > 4 * size->bytes + (1 << 19);
  return !may_be_elsewhere || size->without_rowid || measure_by_rowids(db, name, size, status);
}

static bool look_in(sqlite3 *db, struct arena *arena, const char *database, const char *name,
                    struct table_size *size, struct status *status) {
  sqlite3_stmt *entry =
      sqlite_prepare(db, status,
                     "SELECT rootpage, type = 'view', sql FROM \"%w\".sqlite_master "
                     "WHERE name = %Q COLLATE NOCASE AND type != 'trigger'",
                     database, name);
  bool ok = entry;
  if (ok && sqlite_next(entry, &ok, status) &&
      (ok = (size->database = arena_copy(arena, database, strlen(database), status)))) {
    const char *sql = sqlite3_column_int(entry, 1) ? sqlite_text(entry, 2, status) : NULL;
    uint32_t root_page = (uint32_t)sqlite3_column_int64(entry, 0);
    if (sql)
      ok = (size->view = arena_copy(arena, sql, strlen(sql), status));
    else if (root_page)
      ok = measure(db, name, root_page, size, status);
  }
  sqlite3_finalize(entry);
  return ok;
}

static bool look_where_known(sqlite3 *db, struct arena *arena, const char *name,
                             struct table_size *size, struct status *status) {
  struct database_list list = {0};
  int known;
  bool ok = source_locate(db, name, &known, status);
  while (!size->database && sqlite_next_database(db, &list, &ok, status))
    if (list.number == known)
      ok = look_in(db, arena, list.name, name, size, status);
  sqlite3_finalize(list.statement);
  return ok;
}

/* Finding a table's root page takes a scan of the schema. */
static bool look_in_main(sqlite3 *db, struct arena *arena, struct known_sizes *known,
                         const char *name, struct table_size *size, struct status *status) {
  struct known_size *place =
      &known->places[hash_string(string_of_text(name)) % LENGTH_OF(known->places)];
  unsigned version = 0;
  sqlite3_file_control(db, "main", SQLITE_FCNTL_DATA_VERSION, &version);
  if (place->version == version && known->now_ms < place->until_ms &&
      strcmp(place->name, name) == 0) {
    *size = place->size;
    return true;
  }
  if (!look_in(db, arena, "main", name, size, status))
    return false;
  if (size->database && !size->view && strlen(name) < sizeof place->name) {
    *place = (struct known_size){*size, .until_ms = known->now_ms + KNOWN_MS};
    place->size.database = "main";
    sqlite3_file_control(db, "main", SQLITE_FCNTL_DATA_VERSION, &place->version);
    memcpy(place->name, name, strlen(name));
  }
  return true;
}

bool table_measure(sqlite3 *db, struct arena *arena, struct known_sizes *known,
                   const char *database, const char *name, struct table_size *size,
                   struct status *status) {
  *size = (struct table_size){0};
  if (!database && sqlite_has_temp(db) && !look_in(db, arena, "temp", name, size, status))
    return false;
  if (size->database)
    return true;
  if (database ? sqlite3_stricmp(database, "main") == 0 : source_has_table(db, "main", name))
    return look_in_main(db, arena, known, name, size, status);
  return database ? look_in(db, arena, database, name, size, status)
                  : look_where_known(db, arena, name, size, status);
}
