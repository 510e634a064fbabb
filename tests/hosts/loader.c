/* A program with no SQLite of its own, which loads modules that have one.
 *
 *   loader DATABASE STEP...
 *
 * A step `FLAGS:PATH` loads a module, with any of the letters l (lazily), g (globally) and d (with
 * RTLD_DEEPBIND). A number has that module, from 0, sum a column. It prints the sum, whether that
 * ran in the kernels, and whether the connection is of the module's own copy of SQLite. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/hosts/module.h"

/* A connection starts with a pointer to its VFS, which lies in the copy that opened it. */
static int is_own_connection(const struct module *module, sqlite3 *db) {
  Dl_info maker, user;
  return dladdr(*(void **)db, &maker) && dladdr(module->version_text(), &user) &&
         maker.dli_fbase == user.dli_fbase;
}

static void use(const struct module *module, const char *path) {
  sqlite3 *db;
  module->open(path, &db);
  long long sum = module->first_integer(db, "SELECT sum(k) FROM t WHERE x < ?");
  long long runs =
      module->first_integer(db, "SELECT count(*) FROM gpu_stats WHERE backend != 'sqlite'");
  printf("%lld %s %s; ", sum, runs > 0 ? "kernels" : "sqlite",
         is_own_connection(module, db) ? "own" : "foreign");
  module->close(db);
}

static const struct module *load(const char *flags, const char *path) {
  void *file = dlopen(path, (strchr(flags, 'l') ? RTLD_LAZY : RTLD_NOW) |
                                (strchr(flags, 'g') ? RTLD_GLOBAL : 0) |
                                (strchr(flags, 'd') ? RTLD_DEEPBIND : 0));
  if (!file) {
    puts(dlerror());
    exit(EXIT_FAILURE);
  }
  return dlsym(file, "module");
}

int main(int count, char **arguments) {
  const struct module *modules[10] = {NULL};
  for (int i = 2, loaded = 0; i < count && loaded < 10; i++) {
    char *colon = strchr(arguments[i], ':');
    if (colon) {
      *colon = '\0';
      modules[loaded++] = load(arguments[i], colon + 1);
    } else if (modules[*arguments[i] - '0']) {
      use(modules[*arguments[i] - '0'], arguments[1]);
    }
  }
  return 0;
}
