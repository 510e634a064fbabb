/* Names and stars that SQLite binds in a way that depends on its version or its build, or that
 * gpusort does not follow. Each check refuses the SELECT, since the answer could be wrong. */
#ifndef GPUSORT_BIND_AMBIGUITY_H
#define GPUSORT_BIND_AMBIGUITY_H

#include "ext/bind/scope.h"

/* For each source of a FROM, with its column of that name if it has one. Returns whether some
 * SQLite might find the name there. The second is told in how many sources that is so. */
bool check_candidate(struct scope *scope, struct scope_input input, const struct syntax *name);
void refuse_unsure_name(struct scope *scope, const struct syntax *name, int candidates);

/* Before `table`.* is expanded, or * if that is NULL. */
void refuse_unsure_star(struct scope *scope, const char *table);

/* Before from->items[right] is joined to those before it. */
void refuse_unsure_join(struct scope *scope, const struct syntax_from *from, int right);

#endif
