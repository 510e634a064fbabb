/* The operators: one for each kind of node, each in the file of that name.
 *
 * An operator is given its inputs' relations, which stay the caller's, and makes a new one. Any
 * block that it allocates and does not put in that relation is released when it returns. */
#ifndef GPUSORT_OPERATORS_OPERATOR_H
#define GPUSORT_OPERATORS_OPERATOR_H

#include "ext/execute/relation/relation.h"

typedef bool operator_function(struct execution *execution, const struct node *node,
                               const struct relation *inputs, struct relation *out);

operator_function operator_scan, operator_filter, operator_assert, operator_ties, operator_group,
    operator_distinct, operator_window, operator_sort, operator_limit, operator_number,
    operator_project, operator_union, operator_values, operator_inner_join, operator_join,
    operator_correlate, operator_domain;

#endif
