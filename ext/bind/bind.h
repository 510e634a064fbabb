/* From the argument of gpusort(...) to a checked plan. It knows the database only through a
 * catalog.
 *
 * What is outside the subset fails here, with a message that names the construct. */
#ifndef GPUSORT_BIND_BIND_H
#define GPUSORT_BIND_BIND_H

#include "ext/plan/plan.h"

struct catalog {
  const struct dialect *dialect;
  enum encoding encoding;
  /* Describes a table or a view in the arena. `database` may be NULL. `home` is the database of the
   * view that names it, or NULL. NULL on failure. */
  const struct schema *(*find)(void *context, struct arena *arena, const char *home,
                               const char *database, const char *name, struct status *status);
  /* Fails unless the view and these columns of it may be read, and says which of them are hidden.
   */
  bool (*authorize)(void *context, const struct schema *view, struct view_column *columns,
                    int count, struct status *status);
  void *context;
  /* The SELECT is the application's own, not a file's, so it may call any scalar function that the
   * application has registered. */
  bool trusted;
};

/* The plan lives in the arena, and is not yet optimized. NULL on failure. */
struct plan *bind_text(struct arena *arena, const char *text, const struct catalog *catalog,
                       struct status *status);

bool schema_is_same_table(const struct schema *a, const struct schema *b);

/* NULL if the plan does not read it. */
struct plan_view *plan_find_view(const struct plan *plan, const struct schema *view);

#endif
