#include "ext/vtab/versions.h"

#include "ext/column/hash.h"
#include "ext/vtab/running.h"

/* The tables of a read set that are in one database. */
struct database_tables {
  struct read_set *set;
  int first;
};

static struct base_table *base_of(const struct database_tables *tables, int table) {
  return tables->set->prepared->tables[table].base;
}

/* The next after `table`, or -1. */
static int next_table(const struct database_tables *tables, int table) {
  while (++table < tables->set->prepared->plan->table_count)
    if (sqlite3_stricmp(base_of(tables, table)->database,
                        base_of(tables, tables->first)->database) == 0)
      return table;
  return -1;
}

/* The address alone may be that of an earlier statement. Never 0. */
static uint64_t identify(sqlite3_stmt *statement) {
  const char *sql = statement ? sqlite3_sql(statement) : NULL;
  uint32_t hash =
      sql ? hash_string((struct string){(const uint8_t *)sql, (uint32_t)strlen(sql), false}) : 0;
  return hash_mix((uintptr_t)statement ^ (uint64_t)hash << 32) | 1;
}

/* Columns that SQL has read for this epoch stay in use, though the place is known by now. */
static void set_version(const struct database_tables *tables, struct file_version file,
                        uint64_t ahead, uint64_t behind) {
  for (int i = tables->first; i >= 0; i = next_table(tables, i)) {
    struct last_read *last = &base_of(tables, i)->last;
    if (last->is_ahead || ahead)
      last->known &= last->file.placed == file.placed &&
                     memcmp(&last->file.log, &file.log, sizeof file.log) == 0;
    last->file = last->known ? last->file : file;
    last->behind = behind ? behind : last->behind;
    if ((last->is_ahead = ahead)) {
      last->ahead = ahead;
      last->newest = file;
    }
  }
}

static bool choose_for_database(const struct database_tables *tables, bool by_rowid) {
  struct read_set *set = tables->set;
  struct file_version file = {0};
  const struct last_read *ahead = NULL;
  bool needs_sql = by_rowid || set->versions_chosen;
  for (int i = tables->first; i >= 0; i = next_table(tables, i)) {
    struct base_table *base = base_of(tables, i);
    const struct table_hold *hold = &set->holds[i];
    if (base->last.epoch != hold->state.data_epoch)
      base->last = (struct last_read){.epoch = hold->state.data_epoch};
    file = file.placed ? file : source_place(base->source);
    ahead = base->last.ahead ? &base->last : ahead;
    needs_sql |= hold->may_need_sql || hold->hidden || !hold->state.cacheable;
  }
  if (file.placed) {
    set_version(tables, file, 0, 0);
    return true;
  }
  sqlite3_stmt *statement = running_writer(set->vtab->connection);
  uint64_t reader = identify(statement);
  for (int i = tables->first; i >= 0; i = next_table(tables, i))
    needs_sql |= base_of(tables, i)->last.behind == reader;
  bool is_ahead = ahead && ahead->ahead == reader;
  if (is_ahead) {
    file = ahead->newest;
  } else if (!needs_sql && running_reads_only_us(set->vtab->connection, statement)) {
    if (!source_place_newest(base_of(tables, tables->first)->source, &file,
                             &set->watched.control.status))
      return false;
    is_ahead = file.placed;
  }
  set_version(tables, file, is_ahead ? reader : 0, is_ahead ? 0 : reader);
  return true;
}

bool versions_choose(struct read_set *set, bool by_rowid) {
  for (int first = 0; first < set->prepared->plan->table_count; first++) {
    struct database_tables tables = {set, first};
    if (next_table(&tables, -1) == first && !choose_for_database(&tables, by_rowid))
      return false;
  }
  return set->versions_chosen = true;
}
