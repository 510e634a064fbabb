/* How an expression depends on the keys of a grouping or a partition. */
#ifndef GPUSORT_PLAN_KEY_READS_H
#define GPUSORT_PLAN_KEY_READS_H

#include "ext/plan/plan.h"

/* Whether rows with equal keys all pass or all fail. Equal keys may still differ, as 1 and 1.0 do,
 * or 'a' and 'A' under NOCASE, so it may only compare them. */
bool condition_only_compares_keys(const struct expr *condition, const struct sort_key *keys,
                                  int count);

/* Whether it reads its columns only through those of the keys that compare as BINARY. */
bool expr_is_decided_by(const struct expr *expr, const struct sort_key *keys, int count);

/* The same, without counting that it may be one of the keys itself. */
bool operands_are_decided_by(const struct expr *expr, const struct sort_key *keys, int count);

#endif
