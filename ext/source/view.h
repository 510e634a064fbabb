/* What SQLite would say to a query of a view. A statement on it is prepared, and never run. */
#ifndef GPUSORT_SOURCE_VIEW_H
#define GPUSORT_SOURCE_VIEW_H

#include "ext/plan/plan.h"
#include "ext/source/sqlite.h"

/* Fails if views are disabled, if it uses what an untrusted schema may not, or if the authorizer
 * denies it or one of these columns. Otherwise sets whether each is hidden. */
bool view_authorize(sqlite3 *db, const struct schema *view, struct view_column *columns, int count,
                    struct status *status);

/* Whether the view still has its definition, and the authorizer still hides the same columns. */
bool view_is_unchanged(sqlite3 *db, const struct plan_view *view, bool *unchanged,
                       struct status *status);

/* Fails if the authorizer would rule otherwise on a SELECT inside a view or a table of WITH of that
 * name than it does outside, where gpusort reads. */
bool view_check_inside(sqlite3 *db, const char *name, const char *select, struct status *status);

/* The same for each of the uses. */
bool view_check_uses(sqlite3 *db, const struct inner_uses *uses, struct status *status);

#endif
