/* The aggregates, over groups or over window frames. */
#ifndef GPUSORT_AGGREGATE_AGGREGATE_H
#define GPUSORT_AGGREGATE_AGGREGATE_H

#include "ext/execute/expression/key_exprs.h"
#include "kernels/common/frames.h"

/* One of: each group of the rows; each row's frame; or for each row, itself and `preceding` rows
 * before it within `partitions`. */
struct aggregation {
  const struct relation *rows;
  const struct groups *groups;
  const struct keys *keys; /* of the groups; needed by DISTINCT, percentile and group_concat */
  const struct frames *frames;
  const struct segments *partitions;
  uint32_t preceding;
  bool ends_before_start; /* the frames' bounds are the wrong way round */
  bool out_of_order; /* SQLite's plan for a routed statement may meet the rows in another order */
};

static inline const struct segments *aggregation_partitions(const struct aggregation *over) {
  return over->frames ? &over->frames->partitions : over->partitions;
}

static inline uint32_t aggregation_results(const struct aggregation *over) {
  return over->groups ? over->groups->count : over->rows->count;
}

bool aggregate_rows(struct execution *execution, const struct function *function,
                    const struct aggregation *over, struct array *result);

#endif
