/* Which result a term of a compound's ORDER BY means. */
#ifndef GPUSORT_BIND_COMPOUND_ORDER_H
#define GPUSORT_BIND_COMPOUND_ORDER_H

#include "ext/bind/scope.h"

/* The position of the first result that the key spells, in the first arm that has one; or -1.
 * Fails if SQLite may take it for another. */
int compound_find_result(struct scope *const *arms, int arm_count, const struct syntax *key);

#endif
