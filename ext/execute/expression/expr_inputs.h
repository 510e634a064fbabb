/* The columns that an expression reads, each with its values for some rows. */
#ifndef GPUSORT_EXPRESSION_EXPR_INPUTS_H
#define GPUSORT_EXPRESSION_EXPR_INPUTS_H

#include "ext/execute/relation/relation.h"

struct expr_inputs {
  struct arena *arena; /* for these, and for whatever else lasts as long as one evaluation */
  uint32_t count;      /* of rows */
  int column_count;
  const struct expr **columns;
  struct array *arrays;
};

/* An array by itself is an expression of one column, which is the first of these. */
static inline struct expr_inputs expr_inputs_of_array(struct arena *arena, struct array *array) {
  static const struct expr column = {.kind = EXPR_COLUMN}, *columns[] = {&column};
  return (struct expr_inputs){arena, array->count, 1, columns, array};
}

bool expr_inputs_read(struct execution *execution, struct arena *arena,
                      const struct relation *relation, const struct expr *expr,
                      struct expr_inputs *out);

/* Just the rows listed. */
bool expr_inputs_take(struct execution *execution, const struct expr_inputs *all,
                      const uint32_t *items, uint32_t count, struct expr_inputs *out);

/* The column must be among them. */
struct array *expr_inputs_find(const struct expr_inputs *inputs, const struct expr *column);

#endif
