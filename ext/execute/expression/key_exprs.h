/* Evaluates the expressions of an ORDER BY, a GROUP BY or a window as keys. */
#ifndef GPUSORT_EXPRESSION_KEY_EXPRS_H
#define GPUSORT_EXPRESSION_KEY_EXPRS_H

#include "ext/execute/expression/compile.h"
#include "ext/execute/expression/keys.h"

/* Appends any number of keys, but none that an earlier one in the list decides, as a table's rowid
 * decides its other columns. */
bool keys_add(struct execution *execution, struct keys *keys, const struct sort_key *list,
              int count);

/* Appends the function's argument, under its collation. */
bool keys_add_argument(struct execution *execution, struct keys *keys,
                       const struct function *function);

/* How many of the keys a stable sort needs. It needs none after a rowid, and none at the end that
 * only repeat the order that the rows are in, as k does in GROUP BY k ORDER BY count(*), k. */
int keys_that_matter(const struct execution *execution, const struct relation *relation,
                     const struct sort_key *list, int count);

/* keys_order, by those that matter. */
uint32_t *order_rows(struct execution *execution, const struct relation *relation,
                     const struct sort_key *list, int count, uint32_t first, uint32_t wanted);

#endif
