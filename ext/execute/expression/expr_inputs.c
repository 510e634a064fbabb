#include "ext/execute/expression/expr_inputs.h"

static void count_column(void *count, const struct expr *leaf) {
  *(size_t *)count += leaf->kind == EXPR_COLUMN;
}

static int place_of(const struct bindings *bindings, const struct expr *column) {
  int place = 0;
  while (place < bindings->column_count && bindings->columns[place] != column)
    place++;
  return place;
}

static void list_column(void *context, const struct expr *leaf) {
  struct bindings *bindings = context;
  if (leaf->kind == EXPR_COLUMN && place_of(bindings, leaf) == bindings->column_count)
    bindings->columns[bindings->column_count++] = leaf;
}

static bool allocate_arrays(struct execution *execution, struct bindings *bindings) {
  return (bindings->arrays = arena_allocate(bindings->arena, (size_t)bindings->column_count,
                                            sizeof *bindings->arrays, execution->status));
}

bool expr_inputs_read(struct execution *execution, struct arena *arena,
                      const struct relation *relation, const struct expr *expr,
                      struct bindings *out) {
  size_t reads = 0;
  expr_visit_leaves(expr, count_column, &reads);
  *out = (struct bindings){arena, .count = relation->count};
  if (!(out->columns = arena_allocate(arena, reads, sizeof *out->columns, execution->status)))
    return false;
  expr_visit_leaves(expr, list_column, out);
  bool ok = allocate_arrays(execution, out);
  for (int i = 0; ok && i < out->column_count; i++)
    ok = relation_column(execution, relation, out->columns[i]->node, out->columns[i]->position,
                         &out->arrays[i]);
  return ok;
}

bool expr_inputs_take(struct execution *execution, const struct bindings *all,
                      const uint32_t *items, uint32_t count, struct bindings *out) {
  *out = *all;
  out->count = count;
  bool ok = allocate_arrays(execution, out);
  for (int i = 0; ok && i < out->column_count; i++) {
    out->arrays[i] = all->arrays[i];
    ok = array_take(execution, &out->arrays[i], items, count);
  }
  return ok;
}

struct array *expr_inputs_find(const struct bindings *bindings, const struct expr *column) {
  return &bindings->arrays[place_of(bindings, column)];
}
