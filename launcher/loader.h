/* Loads gpusort into a new connection, whether or not the program may load extensions. */
#ifndef GPUSORT_LAUNCHER_LOADER_H
#define GPUSORT_LAUNCHER_LOADER_H

#include <stddef.h>

#include "ext/door.h"
#include "launcher/library.h"

/* Applies the command's settings too, and opens the door. On failure, says why. */
bool loader_load(struct library *library, sqlite3 *db, struct door *door, char *failure,
                 size_t room);

#endif
