#include "ext/vtab/eponymous.h"

#include <stdlib.h>

static void release_table(void *pointer) {
  struct eponymous *table = pointer, **link = &table->connection->eponymous;
  if (--table->references)
    return;
  while (*link != table)
    link = &(*link)->next;
  *link = table->next;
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
  *table = (struct eponymous){connection->eponymous, connection, 0, module, context, release};
  memcpy(table->name, name, strlen(name) + 1);
  connection->eponymous = table;
  connection->references++;
  return create_module(table);
}

bool eponymous_exists(const struct connection *connection, const char *name,
                      const sqlite3_module *module, int *count) {
  *count = 0;
  for (const struct eponymous *table = connection->eponymous; table; table = table->next) {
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
  for (struct eponymous *table = connection->eponymous; table; table = table->next)
    create_module(table);
  sqlite3_finalize(sqlite_prepare(connection->db, &(struct status){0}, "SELECT 1"));
  sqlite_clear_error(connection->db);
}
