#ifndef GPUSORT_TESTS_HOSTS_MODULE_H
#define GPUSORT_TESTS_HOSTS_MODULE_H

#include <sqlite3.h>

/* What tests/hosts/module.c exports, under the name `module`. */
struct module {
  int (*open)(const char *path, sqlite3 **db);
  long long (*first_integer)(sqlite3 *db, const char *sql); /* -1 on failure */
  int (*close)(sqlite3 *db);
  const char *(*version_text)(void); /* whose address tells one copy of SQLite from another */
};

#endif
