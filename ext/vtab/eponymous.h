/* The connection's eponymous tables: those that exist by their module's name alone.
 *
 * sqlite3_deserialize frees the schema of main, which such a table goes on pointing to, and SQLite
 * crashes when it next prepares a statement on one. Registering the module again makes it forget
 * the table. So the modules are listed here. */
#ifndef GPUSORT_VTAB_EPONYMOUS_H
#define GPUSORT_VTAB_EPONYMOUS_H

#include "ext/vtab/connection.h"

/* What the module's xConnect is given. */
struct eponymous {
  SLIST_ENTRY(eponymous) link;
  struct connection *connection;
  int references; /* SQLite's */
  const sqlite3_module *module;
  void *context;
  void (*release)(void *context); /* once SQLite has dropped the module; may be NULL */
  char name[];
};

/* Returns SQLite's code. The context is released on failure too. */
int eponymous_register(struct connection *connection, const char *name,
                       const sqlite3_module *module, void *context, void (*release)(void *context));

/* Whether the name is registered. Counts the tables of that module too. */
bool eponymous_exists(const struct connection *connection, const char *name,
                      const sqlite3_module *module, int *count);

/* Registers them all again if main has been replaced by an image since this was last called. */
void eponymous_follow_main(struct connection *connection);

#endif
