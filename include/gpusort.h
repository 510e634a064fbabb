/* gpusort, for a program that links it statically. Everything else about it is SQL.
 *
 * Before opening any connection:
 *
 *   sqlite3_auto_extension((void (*)(void))sqlite3_gpusort_init);
 *
 * Build with the flags from `pkg-config --cflags --libs gpusort`. */
#ifndef GPUSORT_H
#define GPUSORT_H

#include <sqlite3.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Registers gpusort on a connection. It is for SQLite to call, since gpusort reaches SQLite only
 * through `api`. Without one it returns SQLITE_MISUSE: so it does when called directly with NULL,
 * and in a SQLite built with SQLITE_OMIT_LOAD_EXTENSION. */
__attribute__((visibility("default"))) int sqlite3_gpusort_init(sqlite3 *db, char **message,
                                                                const sqlite3_api_routines *api);

#ifdef __cplusplus
}
#endif

#endif
