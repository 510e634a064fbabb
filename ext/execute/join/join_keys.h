/* Sorts a join's conditions into those that the join kernel can match on, and the rest. */
#ifndef GPUSORT_JOIN_JOIN_KEYS_H
#define GPUSORT_JOIN_JOIN_KEYS_H

#include "ext/execute/relation/relation.h"

enum side { SIDE_LEFT, SIDE_RIGHT };

/* A comparison of the two sides, as `of[SIDE_LEFT] operation of[SIDE_RIGHT]`. */
struct join_key {
  const struct expr *condition, *of[2];
  enum operation operation;
};

struct join_terms {
  int own_counts[2];
  const struct expr **own[2]; /* those that read just one side; a constant counts as the right's */
  int equality_count;
  struct join_key equalities[KEY_LIMIT];
  /* Bounds on one expression of the side `bounded`. One that is absent has no condition. */
  struct join_key low, high;
  enum side bounded;
  int other_count;
  const struct expr **others; /* and after them, room for the bounds */
};

static inline bool join_terms_have_range(const struct join_terms *terms) {
  return terms->low.condition || terms->high.condition;
}

/* With `cautious`, the only keys are the equalities that cannot fail. */
bool join_terms_sort(struct execution *execution, const struct relation *const sides[2],
                     const struct expr *const *conditions, int count, bool cautious,
                     struct join_terms *terms);

/* Moves the bounds among the other conditions. */
void join_terms_drop_range(struct join_terms *terms);

/* One side as the kernel sees it: its rows that can match at all, and their keys. */
struct join_side {
  struct relation rows;  /* to be released */
  const uint32_t *items; /* which of the side's rows those are; NULL for all */
  struct array
      keys[KEY_LIMIT + 1]; /* the equalities'; then the bounded one, or the low and the high */
};

/* With `ranged`, the bounds are keys too. */
bool join_sides_prepare(struct execution *execution, const struct relation *const relations[2],
                        const struct join_terms *terms, bool ranged, struct join_side sides[2]);

/* A request whose left is the side `probing`, and the layouts that it points to. With `ranged`,
 * that must be the side that is not bounded. */
struct join_call {
  struct join_request request;
  struct key_layout left, right, left_high;
};

bool join_call_prepare(struct execution *execution, const struct join_terms *terms, bool ranged,
                       const struct join_side sides[2], enum side probing, struct join_call *call);

#endif
