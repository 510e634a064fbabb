/* The values that are bound to a statement for one run. */
#ifndef GPUSORT_SOURCE_BOUND_VALUES_H
#define GPUSORT_SOURCE_BOUND_VALUES_H

#include "ext/plan/workspace.h"
#include "ext/source/sqlite.h"

/* SQLite passes a virtual table 16 arguments intact, and the statement's text is one. */
enum { MOST_VALUES = LIMIT_PARAMETERS - 1 };

struct values {
  int count;
  sqlite3_value **items;
  uint64_t hash; /* of their types and contents; never 0 */
};

static const struct values NO_VALUES = {.hash = 1};

struct values values_of(int count, sqlite3_value **items);

/* A pointer looks like NULL, and a copy of it is one. */
bool values_are_copies(const struct values *values);

/* Binds copies, from ?1, to as many parameters as the statement has. With no values, it binds NULL.
 */
bool values_bind(const struct values *values, sqlite3_stmt *statement, struct status *status);

#endif
