/* Finds the rows of two relations that meet a join's conditions.
 *
 * The kernel matches on equalities and on one range. Any other condition is tested on the pairs
 * that it gives, a bounded number at a time. The order of the pairs depends only on the data. */
#ifndef GPUSORT_JOIN_MATCH_H
#define GPUSORT_JOIN_MATCH_H

#include "ext/execute/relation/relation.h"

struct match_request {
  const struct relation *left, *right;
  const struct expr *const *conditions;
  int condition_count;
  bool keeps_left_order; /* among the pairs that have one right row */
};

/* Every pair that matches. */
bool match_pairs(struct execution *execution, const struct match_request *request,
                 struct row_pairs *pairs);

/* The same in the order of the left rows, with ROW_NONE beside each that has no match. With `full`,
 * the right rows that have none follow. */
bool match_outer(struct execution *execution, const struct match_request *request, bool full,
                 struct row_pairs *pairs);

/* For each left row, a match or ROW_NONE. If the conditions are all equalities, it is the first. */
bool match_first(struct execution *execution, const struct match_request *request,
                 uint32_t **firsts);

/* The items of a list that are ROW_NONE, or with `present` those that are not. */
bool match_select(struct execution *execution, const uint32_t *list, uint32_t count, bool present,
                  uint32_t **items, uint32_t *kept);

#endif
