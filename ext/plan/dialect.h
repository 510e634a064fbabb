/* What SQL means on one connection: the version of its SQLite, and the functions that it has. */
#ifndef GPUSORT_PLAN_DIALECT_H
#define GPUSORT_PLAN_DIALECT_H

#include "kernels/common/portable.h"

struct host_function {
  const char *name;   /* in lower case */
  int argument_count; /* negative for any */
  int flags;          /* SQLite's */
  bool built_in;      /* otherwise the application registered it */
  bool aggregate;     /* or a window function */
};

struct dialect {
  int version; /* as from sqlite3_libversion_number */
  int function_count;
  const struct host_function *functions;
};

/* A function that a SELECT calls by name. */
struct call {
  const char *name; /* in lower case */
  int argument_count;
  bool aggregate; /* or a window function */
  bool prefixed;  /* it is gpusort's own, with gpu_ before that name */
  bool on_host;   /* the host's SQLite computes it */
  bool replaced;  /* when it was bound, the application had a function of its own for it */
};

/* Whether SQLite would prefer this function to its own for the call. */
static inline bool host_function_replaces(const struct host_function *function,
                                          const struct call *call) {
  return !function->built_in && !call->prefixed && strcmp(function->name, call->name) == 0 &&
         (function->argument_count < 0 || function->argument_count == call->argument_count);
}

/* Whether the call must go to the host because of what the application has registered. What the
 * kernels compute as COALESCE is printed for the host as coalesce() of any number of arguments, so
 * any function of that name takes ifnull() and coalesce() from the kernels. */
static inline bool dialect_replaces(const struct dialect *dialect, const struct call *call) {
  bool coalesces = strcmp(call->name, "coalesce") == 0 || strcmp(call->name, "ifnull") == 0;
  for (int i = 0; i < dialect->function_count; i++) {
    const struct host_function *function = &dialect->functions[i];
    if (host_function_replaces(function, call) ||
        (coalesces && !function->built_in && strcmp(function->name, "coalesce") == 0))
      return true;
  }
  return false;
}

#endif
