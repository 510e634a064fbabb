/* What can be proved about the user's running statement from its text.
 *
 * SQLite tells a virtual table neither what its rows are for nor where a constraint's value came
 * from. For a statement of a very plain form, its text tells both. Anything not understood is
 * declined, which costs time and never the answer. */
#ifndef GPUSORT_BIND_STATEMENT_H
#define GPUSORT_BIND_STATEMENT_H

#include "ext/plan/plan.h"

/* One call of a gpu_ aggregate on a bare column. */
struct statement_call {
  enum function_kind kind;
  int column;
  const char *percent; /* gpu_percentile's, a numeric literal as SQL; NULL for gpu_median */
};

/* A call that is taken for a scalar by its name, which an application may have given an aggregate.
 */
struct statement_scalar {
  const char *name;
  int argument_count;
};

struct statement {
  /* It is one SELECT, with no subquery, from this table alone. Its WHERE is an AND of these tests
   * against literals and parameters, which have no affinity or collation of their own. So is any
   * part of HAVING that SQLite may move into WHERE, though that is not listed. The SELECT may be
   * that of a CREATE TABLE ... AS. */
  bool plain;
  const char *database; /* NULL if FROM is unqualified */
  const char *table;
  int test_count;
  /* With the column on the left, and no values. BETWEEN is two, and IN of one value is =. */
  const struct constraint *tests;

  /* NULL if it is plain and may also take one step per group; otherwise why not, in words. */
  const char *declined;
  int call_count, group_count; /* no call is listed twice */
  const struct statement_call *calls;
  const int *group_columns;
  int scalar_count;
  const struct statement_scalar *scalars;
};

/* Examines `sql`, taking its table to be this one, whose rowid is its last entry. Fails only for
 * lack of memory. */
bool statement_examine(struct arena *arena, const char *sql, const struct schema *table,
                       struct statement *statement, struct status *status);

#endif
