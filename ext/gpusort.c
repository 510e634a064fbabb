/* The entry point: registers gpusort on a connection. */
#include "include/gpusort.h"

#include <pthread.h>

#include "ext/api/connection.h"

enum { OLDEST_SQLITE = 3038000 };

/* Connections on several threads may load at once. False if the routines are another SQLite's. */
static bool adopt_routines(const sqlite3_api_routines *api) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  if (!sqlite3_api)
    sqlite3_api = api;
  pthread_mutex_unlock(&lock);
  return sqlite3_api == api;
}

/* Registering again would part the settings from the tables that are already connected. */
static bool is_loaded(sqlite3 *db) {
  sqlite3_stmt *modules = NULL;
  bool loaded = false;
  sqlite3_prepare_v2(db, "PRAGMA module_list", -1, &modules, NULL);
  while (modules && !loaded && sqlite3_step(modules) == SQLITE_ROW)
    loaded = sqlite3_stricmp((const char *)sqlite3_column_text(modules, 0), "gpusort") == 0;
  sqlite3_finalize(modules);
  return loaded;
}

int sqlite3_gpusort_init(sqlite3 *db, char **message, const sqlite3_api_routines *api) {
  if (!api)
    return SQLITE_MISUSE;
  if (!adopt_routines(api)) {
    *message = api->mprintf("gpusort: already loaded by another copy of SQLite in this process");
    return SQLITE_ERROR;
  }
  if (sqlite3_libversion_number() < OLDEST_SQLITE) {
    *message = sqlite3_mprintf("gpusort: needs SQLite 3.38 or later, and this is %s",
                               sqlite3_libversion());
    return SQLITE_ERROR;
  }
  if (is_loaded(db))
    return SQLITE_OK;

  struct status status;
  struct connection *connection = connection_open(db, &status);
  if (!connection)
    return error_to_sqlite(&status, message);
  int (*const parts[])(struct connection *) = {functions_register, sums_register,
                                               extremes_register,  percentiles_register,
                                               listings_register,  table_module_register};
  int code = SQLITE_OK;
  for (size_t i = 0; code == SQLITE_OK && i < LENGTH_OF(parts); i++)
    code = parts[i](connection);
  if (code != SQLITE_OK)
    *message = sqlite3_mprintf("gpusort: cannot register: %s", sqlite3_errstr(code));
  connection_release(connection);
  return code;
}
