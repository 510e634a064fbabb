/* The columns that an expression reads, each with its values for some rows. */
#ifndef GPUSORT_EXPRESSION_EXPR_INPUTS_H
#define GPUSORT_EXPRESSION_EXPR_INPUTS_H

#include "ext/execute/relation/relation.h"

struct bindings {
  struct arena *arena; /* for these, and for whatever else lasts as long as one evaluation */
  uint32_t count;      /* of rows */
  int column_count;
  const struct expr **columns;
  struct array *arrays;
};

bool expr_inputs_read(struct execution *execution, struct arena *arena,
                      const struct relation *relation, const struct expr *expr,
                      struct bindings *out);

/* Just the rows listed. */
bool expr_inputs_take(struct execution *execution, const struct bindings *all,
                      const uint32_t *items, uint32_t count, struct bindings *out);

/* The column must be among them. */
struct array *expr_inputs_find(const struct bindings *bindings, const struct expr *column);

#endif
