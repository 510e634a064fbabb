/* What makes a subquery correlated: the columns that it reads and does not make. */
#ifndef GPUSORT_OPTIMIZE_OUTER_COLUMNS_H
#define GPUSORT_OPTIMIZE_OUTER_COLUMNS_H

#include "ext/plan/planner.h"

struct outer_columns {
  struct workspace *work;
  bool *inside; /* by id: the node is in the tree */
  int count;
  const struct expr **items; /* each once */
};

struct outer_columns outer_columns_find(struct planner *planner, const struct node *tree);

/* Adds those of an expression that is computed just above the tree, and returns whether it has any.
 */
bool outer_columns_add(struct outer_columns *columns, const struct expr *expr);

/* A column's place in the list, or -1. */
int outer_columns_index(const struct outer_columns *columns, const struct expr *column);

#endif
