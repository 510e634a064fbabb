#include "ext/source/opened_table.h"

#include "ext/source/table.h"

/* index_xinfo's column for a key's place in the table, and its value for an expression. */
enum { KEY_COLUMN = 1, KEY_EXPRESSION = -2 };

/* The result columns of the query in search_database. */
enum { ENTRY_NAME, ENTRY_TABLE, ENTRY_HAS_CAST };

struct search {
  sqlite3 *db;
  const struct bytecode *open;
  struct arena *arena;
  struct text_fields *fields;
  struct status *status;
};

/* The fields of a table with a rowid are its stored columns. An index lists its own, and so does a
 * table that has no rowid. */
static bool read_fields(const struct search *search, const char *database, const char *name,
                        const char *table, bool has_cast) {
  size_t room = 2 * (size_t)sqlite3_limit(search->db, SQLITE_LIMIT_COLUMN, -1) + 1;
  struct text_fields *fields = search->fields;
  struct status *status = search->status;
  bool *columns = arena_allocate(search->arena, 2 * room, sizeof *columns, status);
  if (!columns)
    return false;
  fields->is_text = columns + room;
  sqlite3_stmt *info =
      sqlite_prepare_any(search->db, status, "PRAGMA \"%w\".table_xinfo(%Q)", database, table);
  bool ok = info;
  for (size_t i = 0; ok && i < room && sqlite_next(info, &ok, status); i++) {
    const char *type = sqlite_text(info, INFO_TYPE, status);
    columns[i] = (ok = type) && affinity_of_type(type, false) == AFFINITY_TEXT;
    if (sqlite3_column_int(info, INFO_HIDDEN) != HIDDEN_VIRTUAL)
      fields->is_text[fields->count++] = columns[i];
  }
  sqlite3_finalize(info);
  info =
      ok ? sqlite_prepare_any(search->db, status, "PRAGMA \"%w\".index_xinfo(%Q)", database, name)
         : NULL;
  ok = info;
  for (size_t i = 0; ok && i < room && sqlite_next(info, &ok, status); i++) {
    int column = sqlite3_column_int(info, KEY_COLUMN);
    fields->is_text[i] =
        column == KEY_EXPRESSION ? has_cast : (size_t)column < room && columns[column];
    fields->count = (int)i + 1;
  }
  sqlite3_finalize(info);
  return ok;
}

/* One that cannot be connected is not the one that is open. */
static bool is_open_vtab(const struct search *search, const char *database, const char *name,
                         bool *is) {
  char *sql = sqlite3_mprintf("SELECT 1 FROM \"%w\".\"%w\"", database, name);
  if (!sql)
    return status_no_memory(search->status);
  struct bytecode code = bytecode_open(search->db, sql, search->status);
  sqlite3_free(sql);
  for (*is = false; bytecode_next(&code);)
    *is |= bytecode_is(&code, "VOpen") && strcmp(code.p4, search->open->p4) == 0;
  return bytecode_close(&code) || sqlite_was_declined(search->db, search->status);
}

static bool search_database(const struct search *search, const char *database) {
  struct status *status = search->status;
  bool is_virtual = bytecode_is(search->open, "VOpen");
  sqlite3_stmt *entries = sqlite_prepare(
      search->db, status,
      "SELECT name, tbl_name, upper(sql) GLOB '*[^A-Z_]CAST[^A-Z_]*' FROM \"%w\".sqlite_master "
      "WHERE rootpage = %d AND type IN ('table', 'index')",
      database, is_virtual ? 0 : search->open->p2);
  bool ok = entries;
  while (ok && !search->fields->is_text && sqlite_next(entries, &ok, status)) {
    const char *name = sqlite_text(entries, ENTRY_NAME, status);
    const char *table = name ? sqlite_text(entries, ENTRY_TABLE, status) : NULL;
    bool found = true;
    ok = table && (!is_virtual || is_open_vtab(search, database, name, &found)) &&
         (!found ||
          read_fields(search, database, name, table, sqlite3_column_int(entries, ENTRY_HAS_CAST)));
  }
  sqlite3_finalize(entries);
  return ok;
}

/* The running statement has locked the databases that it reads. No other is touched. */
bool opened_table_text_fields(sqlite3 *db, const struct bytecode *open, struct arena *arena,
                              struct text_fields *fields) {
  struct search search = {db, open, arena, fields, open->status};
  *fields = (struct text_fields){0};
  struct database_list list = {0};
  bool ok = true;
  while (!fields->is_text && sqlite_next_database(db, &list, &ok, search.status))
    if (bytecode_is(open, "VOpen") ? sqlite3_txn_state(db, list.name) != SQLITE_TXN_NONE
                                   : list.number == open->p3)
      ok = search_database(&search, list.name);
  bool listed = list.name;
  sqlite3_finalize(list.statement);
  fields->known = ok && (fields->is_text ? fields->count : listed && bytecode_is(open, "VOpen"));
  return ok || sqlite_was_declined(db, search.status);
}
