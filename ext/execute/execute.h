/* Runs a tree of nodes: each one's inputs, and then its operator. */
#ifndef GPUSORT_EXECUTE_EXECUTE_H
#define GPUSORT_EXECUTE_EXECUTE_H

#include "ext/execute/relation/relation.h"

extern const struct execution_hooks EXECUTE_HOOKS;

/* The caller releases the relation. */
bool execute_node(struct execution *execution, const struct node *node, struct relation *out);

/* The same for a node that runs only once, however often it is asked for. The relation stays the
 * execution's. NULL on failure. */
const struct relation *execute_shared(struct execution *execution, const struct node *node);

#endif
