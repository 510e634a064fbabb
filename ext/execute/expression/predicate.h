/* Finds the rows that meet a list of conditions. */
#ifndef GPUSORT_EXPRESSION_PREDICATE_H
#define GPUSORT_EXPRESSION_PREDICATE_H

#include "ext/execute/relation/relation.h"

/* *items is NULL if all the rows do. A constraint that is not applied exactly sets
 * execution->inexact. */
bool predicate_find_rows(struct execution *execution, const struct relation *relation,
                         const struct expr *const *conditions, int count, uint32_t **items,
                         uint32_t *kept);

/* The same as a relation. */
bool predicate_select(struct execution *execution, const struct relation *input,
                      const struct expr *const *conditions, int count, struct relation *out);

#endif
