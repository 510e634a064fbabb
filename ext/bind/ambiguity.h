/* Names and stars that SQLite binds in a way that depends on its version or its build, or that
 * gpusort does not follow. Each check refuses the SELECT, since the answer could be wrong. */
#ifndef GPUSORT_BIND_AMBIGUITY_H
#define GPUSORT_BIND_AMBIGUITY_H

#include "ext/bind/scope.h"

/* Before the name is looked for in this scope. */
void refuse_unsure_name(struct scope *scope, const struct syntax *name);

/* Before `table`.* is expanded, or * if that is NULL. */
void refuse_unsure_star(struct scope *scope, const char *table);

/* Before from->items[right] is joined to those before it. */
void refuse_unsure_join(struct scope *scope, const struct syntax_from *from, int right);

#endif
