#include "launcher/loader.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "launcher/environment.h"

/* It is beside this library. NULL if out of memory. */
static char *installed_extension(void) {
  Dl_info self;
  char *path;
  const char *slash =
      dladdr((void *)installed_extension, &self) ? strrchr(self.dli_fname, '/') : NULL;
  return slash && asprintf(&path, "%.*s/gpusort.so", (int)(slash - self.dli_fname),
                           self.dli_fname) >= 0
             ? path
             : NULL;
}

/* One loaded gpusort.so serves one copy of SQLite, so each further one gets a copy of the file, in
 * memory. It stays open, since the loader knows it by that path. */
static char *copied_extension(const char *original) {
  int from = open(original, O_RDONLY | O_CLOEXEC), to = memfd_create("gpusort.so", MFD_CLOEXEC);
  char *path;
  ssize_t sent;
  while ((sent = sendfile(to, from, NULL, INT_MAX)) > 0) {
  }
  close(from);
  if (sent == 0 && asprintf(&path, "/proc/self/fd/%d", to) >= 0)
    return path;
  close(to);
  return NULL;
}

/* The file is global, so that the program can call gpusort_query. */
static extension_entry *open_file(const char *path, char *failure, size_t room) {
  void *file = path ? dlopen(path, RTLD_NOW | RTLD_GLOBAL) : NULL;
  void *entry = file ? dlsym(file, "sqlite3_gpusort_init") : NULL;
  if (!entry)
    snprintf(failure, room, "%s", path ? dlerror() : "out of memory");
  return (extension_entry *)entry;
}

static bool register_extension(struct library *library, extension_entry *entry, sqlite3 *db,
                               const sqlite3_api_routines *api, char *failure, size_t room) {
  char *message = NULL;
  if (!entry)
    return false;
  if (entry(db, &message, api) == SQLITE_OK) {
    extension_entry *none = NULL;
    atomic_compare_exchange_strong(&library->extension, &none, entry);
    return true;
  }
  snprintf(failure, room, "%s", message ? message : "out of memory");
  library->free(message);
  return false;
}

/* Threads that race here make a spare copy at worst. */
static bool load_extension(struct library *library, sqlite3 *db, const sqlite3_api_routines *api,
                           char *failure, size_t room) {
  if (library->extension)
    return register_extension(library, library->extension, db, api, failure, room);
  char *path = installed_extension(), *copy = NULL;
  bool loaded = register_extension(library, open_file(path, failure, room), db, api, failure, room);
  if (!loaded && path && strstr(failure, "another copy of SQLite")) {
    copy = copied_extension(path);
    loaded = register_extension(library, open_file(copy, failure, room), db, api, failure, room);
  }
  free(copy);
  free(path);
  return loaded;
}

static bool finish(const struct library *library, sqlite3 *db, sqlite3_stmt *statement,
                   char *failure, size_t room) {
  bool ok = statement && library->step(statement) == SQLITE_ROW;
  snprintf(failure, room, "%s", library->errmsg(db));
  library->finalize(statement);
  return ok;
}

static bool apply_settings(const struct library *library, sqlite3 *db, char *failure, size_t room) {
  bool ok = true;
  for (const char *line = getenv(VARIABLE_SETTINGS); ok && line && *line; line += *line == '\n') {
    int name_length = (int)strcspn(line, "=\n"), length = (int)strcspn(line, "\n"),
        skipped = name_length + (name_length < length);
    sqlite3_stmt *statement = NULL;
    if (library->prepare_v2(db, "SELECT gpu_config(?, ?)", -1, &statement, NULL) == SQLITE_OK) {
      library->bind_text(statement, 1, line, name_length, SQLITE_STATIC);
      library->bind_text(statement, 2, line + skipped, length - skipped, SQLITE_STATIC);
    }
    ok = finish(library, db, statement, failure, room);
    line += length;
  }
  return ok;
}

static bool connect_router(struct library *library, sqlite3 *db, struct router_api *router,
                           char *failure, size_t room) {
  sqlite3_stmt *statement = NULL;
  router->restricted = !getenv(VARIABLE_ALLOW_CONTROL);
  if (library->prepare_v2(db, "SELECT gpu_route(?)", -1, &statement, NULL) == SQLITE_OK)
    library->bind_pointer(statement, 1, router, ROUTER_API_POINTER, NULL);
  return finish(library, db, statement, failure, room);
}

/* The router is connected even after a bad setting, since that is what restricts the connection. */
bool loader_load(struct library *library, sqlite3 *db, const sqlite3_api_routines *api,
                 struct router_api *router, char *failure, size_t room) {
  if (!api) {
    snprintf(failure, room, "this SQLite was built without the loading of extensions");
    return false;
  }
  bool ok = load_extension(library, db, api, failure, room);
  if (ok) {
    bool configured = apply_settings(library, db, failure, room);
    ok = connect_router(library, db, router, failure, configured ? room : 0) && configured;
  }
  library->exec(db, "", NULL, NULL, NULL);
  return ok;
}
