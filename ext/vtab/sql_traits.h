/* What the words of the running SQL show of the things that SQLite does not tell a virtual table.
 * That SQL is every busy statement, with the views and triggers that it may reach. */
#ifndef GPUSORT_VTAB_SQL_TRAITS_H
#define GPUSORT_VTAB_SQL_TRAITS_H

#include "ext/vtab/list_collation.h"

/* Each errs towards yes. */
struct sql_traits {
  bool has_or, has_collate;
  bool has_row_before_in;
  enum collation named; /* the widening of all that follow a COLLATE */
};

/* What cannot be found out has every trait. */
struct sql_traits running_sql_traits(const struct connection *connection);

#endif
