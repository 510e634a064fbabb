#include "ext/execute/expression/expr_inputs.h"

static void count_column(void *count, const struct expr *leaf) {
  *(size_t *)count += leaf->kind == EXPR_COLUMN;
}

static int place_of(const struct expr_inputs *inputs, const struct expr *column) {
  int place = 0;
  while (place < inputs->column_count && inputs->columns[place] != column)
    place++;
  return place;
}

static void list_column(void *context, const struct expr *leaf) {
  struct expr_inputs *inputs = context;
  if (leaf->kind == EXPR_COLUMN && place_of(inputs, leaf) == inputs->column_count)
    inputs->columns[inputs->column_count++] = leaf;
}

static bool allocate_arrays(struct execution *execution, struct expr_inputs *inputs) {
  return (inputs->arrays = arena_allocate(inputs->arena, (size_t)inputs->column_count,
                                          sizeof *inputs->arrays, execution->status));
}

bool expr_inputs_read(struct execution *execution, struct arena *arena,
                      const struct relation *relation, const struct expr *expr,
                      struct expr_inputs *out) {
  size_t reads = 0;
  expr_visit_leaves(expr, count_column, &reads);
  *out = (struct expr_inputs){arena, .count = relation->count};
  if (!(out->columns = arena_allocate(arena, reads, sizeof *out->columns, execution->status)))
    return false;
  expr_visit_leaves(expr, list_column, out);
  bool ok = allocate_arrays(execution, out);
  for (int i = 0; ok && i < out->column_count; i++)
    ok = relation_column(execution, relation, out->columns[i]->node, out->columns[i]->position,
                         &out->arrays[i]);
  return ok;
}

bool expr_inputs_take(struct execution *execution, const struct expr_inputs *all,
                      const uint32_t *items, uint32_t count, struct expr_inputs *out) {
  *out = *all;
  out->count = count;
  bool ok = allocate_arrays(execution, out);
  for (int i = 0; ok && i < out->column_count; i++) {
    out->arrays[i] = all->arrays[i];
    ok = array_take(execution, &out->arrays[i], items, count);
  }
  return ok;
}

struct array *expr_inputs_find(const struct expr_inputs *inputs, const struct expr *column) {
  return &inputs->arrays[place_of(inputs, column)];
}
