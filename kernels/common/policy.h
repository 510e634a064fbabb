/* Tuning values. Each kernel family has a plain struct of ints, with defaults by compute
 * capability. Every allowed value has a compiled kernel behind it and gives the same answer. */
#ifndef GPUSORT_COMMON_POLICY_H
#define GPUSORT_COMMON_POLICY_H

#include "kernels/common/policy_difference.h"
#include "kernels/common/policy_reduce.h"
#include "kernels/common/policy_sort.h"

BEGIN_C

struct policies {
  struct sort_policy sort;
  struct reduce_policy reduce;
  struct difference_policy adjacent_difference;
  int pdl;       /* programmatic dependent launch, where the card has it */
  int fast_sums; /* REAL sums may be plain floating-point additions in any order */
};

struct policy_choice {
  int value;
  const char *word; /* how users write it; NULL for the number itself */
};

/* One int of struct policies, as a setting. Any combination of allowed values is allowed. */
struct policy_field {
  const char *name; /* "reduce.items_per_thread"; NULL ends a table */
  const char *meaning;
  size_t offset;
  const struct policy_choice *choices; /* NULL: a count of rows, any number from 1 */
  int choice_count;
};

extern const struct policy_field sort_policy_fields[], reduce_policy_fields[],
    difference_policy_fields[];

/* For a compute capability such as 90; 0 stands for no card. */
static inline struct policies policies_default(int compute_capability) {
  struct policies policies = {sort_policy_default(compute_capability),
                              reduce_policy_default(compute_capability),
                              difference_policy_default(compute_capability), 1, 0};
  return policies;
}

static inline int *policy_value(struct policies *policies, const struct policy_field *field) {
  return (int *)((char *)policies + field->offset);
}

END_C

#endif
