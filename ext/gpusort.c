/* The entry point: registers gpusort on a connection. */
#include "include/gpusort.h"

#include <pthread.h>

#include "ext/arrow/request.h"
#include "ext/functions/functions.h"
#include "ext/vtab/vtab.h"

enum { OLDEST_SQLITE = 3038000 };

/* A routine that gpusort cannot do without and that this host lacks, or NULL. All that a host may
 * lack go with SQLITE_OMIT_VIRTUALTABLE. */
static const char *missing_routine(const sqlite3_api_routines *api) {
  const struct {
    const char *name;
    bool present;
  } needed[] = {{"create_module_v2", api->create_module_v2},
                {"declare_vtab", api->declare_vtab},
                {"vtab_config", api->vtab_config},
                {"vtab_collation", api->vtab_collation},
                {"vtab_rhs_value", api->vtab_rhs_value},
                {"vtab_distinct", api->vtab_distinct},
                {"vtab_in", api->vtab_in},
                {"vtab_in_first", api->vtab_in_first},
                {"vtab_in_next", api->vtab_in_next}};
  for (size_t i = 0; i < LENGTH_OF(needed); i++)
    if (!needed[i].present)
      return needed[i].name;
  return NULL;
}

/* The version comes first, since an older table of routines is shorter. */
static bool accept_host(const sqlite3_api_routines *api, char **message) {
  if (api->libversion_number() < OLDEST_SQLITE) {
    *message =
        api->mprintf("gpusort: needs SQLite 3.38 or later, and this is %s", api->libversion());
    return false;
  }
  const char *missing = missing_routine(api);
  if (missing)
    *message = api->mprintf("gpusort: needs sqlite3_%s, which this SQLite lacks; use one built "
                            "without SQLITE_OMIT_VIRTUALTABLE",
                            missing);
  return !missing;
}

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
  if (!accept_host(api, message))
    return SQLITE_ERROR;
  if (!adopt_routines(api)) {
    *message = api->mprintf("gpusort: already loaded by another copy of SQLite in this process");
    return SQLITE_ERROR;
  }
  if (is_loaded(db))
    return SQLITE_OK;

  struct status status;
  struct connection *connection = connection_open(db, &status);
  if (!connection)
    return error_to_sqlite(&status, message);
  int (*const parts[])(struct connection *) = {
      control_functions_register, sums_register,        extremes_register, percentiles_register,
      listings_register,          vtab_module_register, routing_register,  arrow_request_register};
  int code = SQLITE_OK;
  for (size_t i = 0; code == SQLITE_OK && i < LENGTH_OF(parts); i++)
    code = parts[i](connection);
  if (code != SQLITE_OK)
    *message = sqlite3_mprintf("gpusort: cannot register: %s", sqlite3_errstr(code));
  connection_release(connection);
  return code;
}
