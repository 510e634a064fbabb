/* A definition's parameters, as the table's hidden columns: `g(1, 2)` reaches xBestIndex as an
 * equality on each. They follow the result's columns, and come first among xFilter's arguments. */
#ifndef GPUSORT_VTAB_PARAMETERS_H
#define GPUSORT_VTAB_PARAMETERS_H

#include "ext/vtab/pushdown.h"

/* Which parameter a column number of SQLite's stands for. Negative if none. */
static inline int parameter_of_column(const struct plan *plan, int column) {
  return column - plan->column_count;
}

/* False if an argument is not known yet in this order of a join. */
bool parameters_take(const struct plan *plan, sqlite3_index_info *info, struct pushdown *pushdown);

/* -1 if every parameter that is used has an argument. */
int parameters_first_missing(const struct plan *plan, const struct pushdown *pushdown);

/* A row for each parameter. NULL on failure. */
struct column *parameters_read(const struct vtab *vtab, const struct pushdown *pushdown,
                               sqlite3_value **arguments, struct control *control);

/* Whether the arguments are those that `values` was read from. */
bool parameters_are_unchanged(const struct vtab *vtab, const struct pushdown *pushdown,
                              sqlite3_value **arguments, const struct column *values);

#endif
