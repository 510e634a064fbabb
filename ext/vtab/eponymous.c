#include "ext/vtab/eponymous.h"

#include <stdlib.h>

static void release_table(void *pointer) {
  struct eponymous *table = pointer;
  if (--table->references)
    return;
  SLIST_REMOVE(&table->connection->eponymous, table, eponymous, link);
  if (table->release)
    table->release(table->context);
  connection_release(table->connection);
  free(table);
}

/* SQLite calls the destructor also when registration fails. */
static int create_module(struct eponymous *table) {
  table->references++;
  return sqlite3_create_module_v2(table->connection->db, table->name, table->module, table,
                                  release_table);
}

int eponymous_register(struct connection *connection, const char *name,
                       const sqlite3_module *module, void *context,
                       void (*release)(void *context)) {
  struct eponymous *table = malloc(sizeof *table + strlen(name) + 1);
  if (!table) {
    if (release)
      release(context);
    return SQLITE_NOMEM;
  }
  *table = (struct eponymous){{NULL}, connection, 0, module, context, release};
  memcpy(table->name, name, strlen(name) + 1);
  SLIST_INSERT_HEAD(&connection->eponymous, table, link);
  connection->references++;
  return create_module(table);
}

bool eponymous_exists(const struct connection *connection, const char *name,
                      const sqlite3_module *module, int *count) {
  *count = 0;
  const struct eponymous *table;
  SLIST_FOREACH (table, &connection->eponymous, link) {
    if (strcmp(table->name, name) == 0)
      return true;
    *count += table->module == module;
  }
  return false;
}

/* SQLite disconnects the old tables when it next prepares a statement. That must not come as a
 * surprise in the middle of other work. */
void eponymous_follow_main(struct connection *connection) {
  uint64_t image = sqlite_identify_image(connection->db, "main", &connection->images_seen);
  if (image == connection->main_image)
    return;
  connection->main_image = image;
  struct eponymous *table;
  SLIST_FOREACH (table, &connection->eponymous, link)
    create_module(table);
  sqlite3_finalize(sqlite_prepare(connection->db, &(struct status){0}, "SELECT 1"));
  sqlite_clear_error(connection->db);
}
