/* Sort and group keys: from arrays to the layouts that the kernels take. */
#ifndef GPUSORT_EXPRESSION_KEYS_H
#define GPUSORT_EXPRESSION_KEYS_H

#include "ext/execute/relation/relation.h"

struct keys {
  const struct relation *relation;
  int count;
  /* Numbers that tie but differ, as 1 and 1.0 or 0.0 and -0.0 do, are different keys. The order of
   * such keys means nothing. */
  bool exact;
  bool hides_twins; /* keys that may have had such numbers have been folded into one rank */
  struct key {
    struct array array;
    bool descending, nulls_last;
  } items[KEY_LIMIT];
};

static inline void keys_begin(struct keys *keys, const struct relation *relation) {
  keys->relation = relation;
  keys->count = 0;
  keys->exact = keys->hides_twins = false;
}

/* Appends an ascending key, whose strings are ranked. */
bool keys_add_array(struct execution *execution, struct keys *keys, const struct array *array);

/* Makes them the keys of `selected`, which is the listed items of their relation. */
bool keys_take(struct execution *execution, struct keys *keys, const uint32_t *items,
               const struct relation *selected);

/* The layout for the listed items, or for all with NULL. */
bool keys_layout(struct execution *execution, const struct keys *keys, const uint32_t *items,
                 uint32_t count, struct key_layout *layout);

/* Places first to first + wanted - 1 of the rows in key order. NULL on failure. */
uint32_t *keys_order(struct execution *execution, const struct keys *keys, uint32_t first,
                     uint32_t wanted);

/* Replaces a list of rows by the same in ascending order. */
bool rows_sort(struct execution *execution, const uint32_t **rows, uint32_t count);

/* The runs of equal keys among the rows, taken in `order`, in which equal keys are neighbours. */
bool keys_split(struct execution *execution, const struct keys *keys, const uint32_t *order,
                struct segments *segments);

/* Groups the listed items, or all the rows with NULL. No keys give one group. */
bool keys_group(struct execution *execution, const struct keys *keys, const uint32_t *items,
                uint32_t count, struct groups *groups);

/* The group of each of the `count` rows that were grouped, in host_job. NULL on failure. */
const uint32_t *groups_of_rows_on_host(struct execution *execution, const struct groups *groups,
                                       uint32_t count);

#endif
