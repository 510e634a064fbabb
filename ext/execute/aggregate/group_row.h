/* The row that stands for each group, from which its keys and its bare columns are read. */
#ifndef GPUSORT_AGGREGATE_GROUP_ROW_H
#define GPUSORT_AGGREGATE_GROUP_ROW_H

#include "ext/execute/aggregate/aggregate.h"

struct group_rows {
  const uint32_t *items; /* may hold ROW_NONE only if there are no rows at all */
  /* If finding them has computed one of the group's functions: that, and its result. */
  const struct function *computed;
  struct array result;
};

bool group_rows_choose(struct execution *execution, const struct node *group,
                       const struct aggregation *over, struct group_rows *rows);

#endif
