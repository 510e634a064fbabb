/* One of a lookup's indexes: the query's rows, sorted so that a probe's matches lie together. */
#ifndef GPUSORT_VTAB_LOOKUP_INDEX_H
#define GPUSORT_VTAB_LOOKUP_INDEX_H

#include "ext/execute/result.h"

/* How an index uses a constraint. Its keys are the subjects of the equalities and of one IN, then
 * the subject of one range, and then the query's own. */
enum role {
  ROLE_NONE,
  ROLE_EQUAL,
  ROLE_MEMBER,
  ROLE_RANGE,
  ROLE_AS_NUMBERS = 4 /* added to ROLE_EQUAL or ROLE_MEMBER: both sides get numeric affinity */
};

static inline enum role role_kind(uint8_t role) {
  return (enum role)(role & ~ROLE_AS_NUMBERS);
}

/* What the indexes of one lookup share. They live in its arena. */
struct lookup_base {
  struct engine *engine;
  struct query query;      /* its last output is the rowid */
  const struct node *sort; /* the query's own, or NULL */
  int constraint_count;
  struct arena arena;
};

enum { INDEX_LEVELS = 7 };

struct lookup_index {
  struct lookup_index *next;
  struct lookup_base *base;
  struct query query;
  struct result *result;
  uint8_t *roles;
  int *outputs; /* what each constraint is compared with */
  int list;     /* the constraint that is an IN, or -1 */
  bool range_descends;
  /* Level 0 has the first in the query's order of each 32 rows, level 1 of each 32 of those, and so
   * on. They are made when first needed. */
  const uint32_t *earliest[INDEX_LEVELS];
};

/* Rows first to end - 1. */
struct row_range {
  uint32_t first, end;
};

static inline uint32_t span_length(struct row_range span) {
  return span.end - span.first;
}

bool lookup_base_is_rowid(const struct lookup_base *base, int output);

/* Whether the rows within a range on this subject are in the query's order. */
bool lookup_base_keeps_order(const struct lookup_base *base, const struct constraint *range);

/* The caller closes its result. NULL on failure. */
struct lookup_index *lookup_index_build(struct lookup_base *base, const uint8_t *roles,
                                        const struct constraint *constraints);

/* The rows that meet the constraints which have a role. `member` picks a value of the IN. */
bool lookup_index_find(const struct lookup_index *index, const struct constraint *constraints,
                       int member, struct row_range *span);

/* Loads the values that give the query's order. The rest of this header needs them. */
bool lookup_index_load_order(const struct lookup_index *index);

/* Compares rows of two indexes, or of one, in the query's order. Only a row equals itself. */
int lookup_index_compare(const struct lookup_index *a, uint32_t a_row, const struct lookup_index *b,
                         uint32_t b_row);

/* Where another index's row is, or would be, in a span that is in the query's order. */
uint32_t lookup_index_place(const struct lookup_index *index, struct row_range span,
                            const struct lookup_index *other, uint32_t other_row);

/* The row that is first in the query's order, of a span that is not empty, in logarithmic time. */
bool lookup_index_earliest(struct lookup_index *index, struct row_range span, uint32_t *row);

#endif
