/* The tables, views and functions of which the connection's authorizer has ever ignored a use.
 *
 * SQLite keeps a ruling in the statement that it was given for, however the authorizer rules later.
 * So asking again does not tell what a statement hides. The launcher and gpusort.connect see each
 * ruling, and pass these on. */
#ifndef GPUSORT_VTAB_IGNORED_H
#define GPUSORT_VTAB_IGNORED_H

#include "ext/column/hash.h"
#include "ext/plan/plan.h"

struct ignored {
  struct hash_table names;
  bool everything; /* a whole SELECT, or a name that could not be stored */
};

/* Takes the first three arguments of a call that has returned SQLITE_IGNORE. */
void ignored_add(struct ignored *ignored, int action, const char *first, const char *second);

static inline bool ignored_has_any(const struct ignored *ignored) {
  return ignored->everything || ignored->names.count;
}

/* Whether the plan reads or calls any of them. */
bool ignored_is_used_by(const struct ignored *ignored, const struct plan *plan);

#endif
