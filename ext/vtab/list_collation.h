/* The collation of an IN, which SQLite does not always report.
 *
 * It reports the column's own for `c IN (SELECT x COLLATE NOCASE ...)`, and for the IN that it
 * makes out of `x = c OR y = c`, where x and y may have another. Both take a word in the SQL that
 * is running, COLLATE or OR, so the report can be trusted where neither occurs. */
#ifndef GPUSORT_VTAB_LIST_COLLATION_H
#define GPUSORT_VTAB_LIST_COLLATION_H

#include "ext/vtab/pushdown.h"

/* One under which texts are equal if they are under either; COLLATION_OTHER if there is none. */
static inline enum collation collation_widen(enum collation a, enum collation b) {
  if (a == b || b == COLLATION_BINARY)
    return a;
  return a == COLLATION_BINARY ? b : COLLATION_OTHER;
}

/* Widens the collation of each IN until it is sure to keep every match. Call it while the
 * statement runs. What cannot be found out gives COLLATION_OTHER, never a failure. */
void list_collations_settle(const struct vtab *vtab, struct constraint *tests, int count);

#endif
