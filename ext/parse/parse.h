/* From the argument of gpusort(...) to a checked plan. No I/O, and no SQLite.
 *
 * Everything returned lives in the arena. What is outside the subset fails here, with a message
 * that names the construct and the way round it. */
#ifndef GPUSORT_PARSE_PARSE_H
#define GPUSORT_PARSE_PARSE_H

#include "ext/plan/plan.h"

struct syntax_select;

struct definition {
  const char *database; /* NULL if the source's name is unqualified */
  const char *table;
  const struct syntax_select *select; /* NULL for gpusort(table) */
};

/* Reads a table's name or a SELECT. */
bool parse_definition(struct arena *arena, const char *text, struct definition *definition,
                      struct status *status);

/* Resolves a definition against its source's schema, which the plan keeps. NULL on failure. */
const struct plan *bind_definition(struct arena *arena, const struct definition *definition,
                                   const struct schema *schema, struct status *status);

#endif
