/* min and max, of groups or of window frames. */
#ifndef GPUSORT_AGGREGATE_EXTREME_H
#define GPUSORT_AGGREGATE_EXTREME_H

#include "ext/execute/aggregate/aggregate.h"

bool extreme_of_rows(struct execution *execution, const struct function *function,
                     const struct aggregation *over, struct array *result);

/* The same for a function that picks its group's row, with the list of those rows. The list may
 * hold ROW_NONE only if there are no rows at all. */
bool extreme_pick_rows(struct execution *execution, const struct function *function,
                       const struct aggregation *over, struct array *result, const uint32_t **rows);

/* Each group's last row that passes the filter, which may be NULL; or ROW_NONE. NULL on failure. */
const uint32_t *extreme_last_rows(struct execution *execution, const struct expr *filter,
                                  const struct aggregation *over);

#endif
