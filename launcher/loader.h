/* Loads gpusort into a new connection, whether or not the program may load extensions. */
#ifndef GPUSORT_LAUNCHER_LOADER_H
#define GPUSORT_LAUNCHER_LOADER_H

#include <stddef.h>

#include "ext/protocol/router_api.h"
#include "launcher/library.h"

/* From an automatic extension, with the routines that SQLite gave it. Applies the command's
 * settings too, and connects the router. On failure, says why, and leaves no error on the
 * connection. */
bool loader_load(struct library *library, sqlite3 *db, const sqlite3_api_routines *api,
                 struct router_api *router, char *failure, size_t room);

#endif
