/* Which columns a query reads. One that it does not read is neither loaded nor computed. */
#ifndef GPUSORT_PLAN_USAGE_H
#define GPUSORT_PLAN_USAGE_H

#include "ext/plan/plan.h"

enum {
  USED_AS_OUTPUT = 1, /* it is a column of the result */
  USED_IN_OUTPUT = 2, /* a column of the result is computed from it */
  USED_BY_NODE = 4
};

/* Those bits for each column. The scans of one table all share that table's. */
struct usage {
  uint8_t **of_node; /* by id */
  uint8_t **of_table;
};

/* Begins with nothing used. `root` is the plan's, or an outer node above it. */
bool usage_begin(struct usage *usage, struct arena *arena, const struct plan *plan,
                 const struct node *root, struct status *status);

/* The expression may be NULL. */
void usage_add_output(struct usage *usage, const struct expr *output);

/* After the outputs: adds what the nodes read to make them. */
void usage_add_nodes(struct usage *usage, const struct plan *plan, const struct node *root);

/* Whether the node is the join of a subquery whose result is not read, so that its left input can
 * stand in for it. */
bool usage_skips_join(const struct usage *usage, const struct node *node);

#endif
