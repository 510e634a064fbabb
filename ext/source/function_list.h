/* The connection's SQL functions, and whether a plan may rely on them.
 *
 * Listing the functions takes longer than a warm query does, so it is done only when one may have
 * changed. Replacing a function makes SQLite prepare its statements again if the new one has the
 * same number of arguments and the same encoding. function_list_fingerprint notices any other. */
#ifndef GPUSORT_SOURCE_FUNCTION_LIST_H
#define GPUSORT_SOURCE_FUNCTION_LIST_H

#include "ext/plan/arena.h"
#include "ext/plan/dialect.h"
#include "ext/source/sqlite.h"

/* The connection's settings that change what a built-in function or a CAST gives. */
struct function_settings {
  int real_digits, longest_string, longest_pattern;
};

/* Zero it, and set `db`. */
struct function_list {
  sqlite3 *db;
  struct arena arena; /* of the dialect's functions */
  struct dialect dialect;
  bool withheld; /* by an authorizer or the build, so `dialect` has the last list seen, if any */
  struct function_settings settings;
  unsigned redefined_collations; /* as collations_find_redefined gives them */
  uint64_t epoch; /* moves when values that the host has computed may no longer be right */
};

void function_list_clear(struct function_list *list);

/* Reads the settings, and if `with_functions` the list too. */
bool function_list_refresh(struct function_list *list, bool with_functions, struct status *status);

/* A number that changes when the application adds a function that would answer one of the calls. It
 * may be called only from inside a running statement. */
uint64_t function_list_fingerprint(sqlite3 *db, const struct call *calls, int count);

/* Our statements count as top level, so this stands in for the checks that SQLite makes of a
 * schema. It fails if this SQLite lacks a function that it must compute; if the application has
 * replaced an aggregate; or if it has replaced a function by one that is direct-only or not
 * deterministic, or is not innocuous while the schema is untrusted. */
bool function_list_check(const struct function_list *list, const struct call *calls, int count,
                         struct status *status);

/* Whether the authorizer lets every one of the calls be made. */
bool function_list_allows(const struct function_list *list, const struct call *calls, int count,
                          bool *allowed, struct status *status);

/* Whether the kernels, or another connection, would make the calls as this connection does. Not if
 * an authorizer denies or ignores one, nor if this SQLite was built to compute any otherwise. */
bool function_list_may_delegate(const struct function_list *list, const struct call *calls,
                                int count, bool *may, struct status *status);

#endif
