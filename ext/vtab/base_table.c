#include "ext/vtab/base_table.h"

#include <stdio.h>
#include <stdlib.h>

struct base_table *base_table_acquire(struct connection *connection, const struct schema *schema,
                                      struct status *status) {
  struct base_table *table = SLIST_FIRST(&connection->base_tables);
  while (table && (sqlite3_stricmp(table->database, schema->database) != 0 ||
                   sqlite3_stricmp(table->name, schema->table) != 0))
    table = SLIST_NEXT(table, link);
  if (table) {
    table->references++;
    return table;
  }
  size_t name_bytes = strlen(schema->database) + strlen(schema->table) + 2;
  table = calloc(1, sizeof *table + strlen(schema->database) + 1 + name_bytes);
  if (!table) {
    status_no_memory(status);
    return NULL;
  }
  if (!(table->source = source_open(connection->db, schema->database, schema->table,
                                    &connection->images_seen, status))) {
    free(table);
    return NULL;
  }
  char *full_name = stpcpy(table->database, schema->database) + 1;
  snprintf(full_name, name_bytes, "%s.%s", schema->database, schema->table);
  table->full_name = full_name;
  table->name = full_name + strlen(schema->database) + 1;
  table->references = 1;
  SLIST_INSERT_HEAD(&connection->base_tables, table, link);
  return table;
}

void base_table_release(struct connection *connection, struct base_table *table) {
  if (!table || --table->references)
    return;
  SLIST_REMOVE(&connection->base_tables, table, base_table, link);
  cached_table_close(table->shared, !connection->dropping);
  cached_table_close(table->own, false);
  source_close(table->source);
  free(table);
}

/* SQLite numbers main 0, temp 1, and the attached databases from 2. */
bool base_table_is_written_by(const struct base_table *table, const struct bytecode *code) {
  enum { ROOT_IN_REGISTER = 0x10 }; /* as that of a new table is */
  int database = sqlite3_stricmp(table->database, "main") == 0   ? 0
                 : sqlite3_stricmp(table->database, "temp") == 0 ? 1
                                                                 : 2;
  int root = (int)source_root_page(table->source);
  if (bytecode_is(code, "Clear"))
    return code->p1 == root && MINIMUM(code->p2, 2) == database;
  return bytecode_is(code, "OpenWrite") && !(code->p5 & ROOT_IN_REGISTER) && code->p2 == root &&
         MINIMUM(code->p3, 2) == database;
}

/* The shared table is kept through a spell on the connection's own, since its columns may serve
 * again afterwards. */
static bool find_cached_table(struct base_table *table, struct status *status) {
  struct table_identity identity;
  if (!source_identify(table->source, &table->last.file, &identity, status))
    return false;
  struct cached_table **stored = identity.inode ? &table->shared : &table->own;
  if (!cached_table_is(*stored, &identity)) {
    struct cached_table *opened = cached_table_open(&identity, status);
    cached_table_close(*stored, false);
    *stored = opened;
  }
  if (identity.inode) {
    cached_table_close(table->own, false);
    table->own = NULL;
  }
  table->last.serial = table->last.known && table->last.table == *stored ? table->last.serial : 0;
  return (table->last.known = (table->last.table = *stored));
}

struct snapshot *base_table_open_snapshot(struct base_table *table, struct snapshot model,
                                          struct status *status) {
  /* A file that had only just changed can be compared with other connections' a little later. */
  bool too_recent = table->last.table == table->shared && !table->last.file.comparable;
  if ((!table->last.known || too_recent) && !find_cached_table(table, status))
    return NULL;
  model.file = table->last.file;
  model.serial = table->last.serial;
  struct snapshot *snapshot = snapshot_open(&model, table->last.table, status);
  table->last.serial = snapshot ? snapshot->serial : 0;
  return snapshot;
}
