/* The results of a SELECT in FROM, as the query around it sees them. */
#ifndef GPUSORT_BIND_NESTED_ROWS_H
#define GPUSORT_BIND_NESTED_ROWS_H

#include "ext/bind/scope.h"

/* Converts each column as SQLite would on its way out of the SELECT. The columns are the caller's
 * own copy. */
void nested_rows_convert(struct scope *scope, const struct nesting *nesting,
                         struct bound_rows *rows);

/* One column's value outside a SELECT that runs in one of the RUNS_ ways. */
const struct expr *nested_value(struct scope *scope, const struct term *term, unsigned run);

const struct expr *test_for_number(struct planner *planner, const struct expr *value);

/* (x * 0 + 1) / 2, which is 0 for an integer, and 0.5 for a REAL. */
const struct expr *kind_of_number(struct planner *planner, const struct expr *value);

/* A group of no rows has NULL in every column of FROM, but a flattened SELECT's results are
 * computed from those NULLs. Whether the result is NULL there either way; `first_id` is that of the
 * SELECT's first node. */
bool is_null_over_no_rows(struct scope *scope, const struct expr *expr, int first_id);

/* Makes it so, by making the result a column of *project, which is put on top if it is NULL. With
 * `unsure`, SQLite may compute it instead, and so the query is to fail if it has no rows. */
void nested_rows_hide(struct scope *scope, struct bound_rows *rows, int column,
                      struct node **project, bool unsure);

#endif
