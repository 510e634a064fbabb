/* UNION ALL: each column is copied from the inputs in turn. */
#include <inttypes.h>

#include "ext/column/builder.h"
#include "ext/execute/expression/compile.h"
#include "ext/execute/expression/unify.h"
#include "ext/execute/operators/operator.h"

static bool concatenate(struct execution *execution, struct array *const *pieces, int count,
                        uint32_t total, struct array *whole) {
  unsigned tags = 0;
  struct dictionary *dictionary = NULL;
  bool one_dictionary = true;
  for (int i = 0; i < count; i++)
    if (pieces[i]->tags & HAS_CODE) {
      one_dictionary &= !dictionary || dictionary == pieces[i]->dictionary;
      dictionary = pieces[i]->dictionary;
    }
  if (!one_dictionary && !unify_arrays(execution, pieces, count, COLLATION_BINARY))
    return false;
  for (int i = 0; i < count; i++) {
    tags |= pieces[i]->tags;
    dictionary = pieces[i]->tags & HAS_CODE ? pieces[i]->dictionary : dictionary;
  }
  struct output out;
  if (!array_allocate(execution, total, tags, false, whole, &out))
    return false;
  whole->dictionary = tags & HAS_CODE ? dictionary : NULL;
  for (int i = 0; i < count; i++) {
    if (!array_copy(execution, pieces[i], out))
      return false;
    out.bits += pieces[i]->count;
    out.tags += out.tags ? pieces[i]->count : 0;
  }
  return true;
}

bool operator_union(struct execution *execution, const struct node *node,
                    const struct relation *inputs, struct relation *out) {
  size_t count = (size_t)node->input_count;
  struct array *arrays = execution_allocate(execution, count, sizeof *arrays);
  struct array **pieces = arrays ? execution_allocate(execution, count, sizeof *pieces) : NULL;
  uint64_t total = 0;
  for (size_t i = 0; i < count; i++)
    total += inputs[i].count;
  if (total > COLUMN_ROW_LIMIT)
    return status_fail(execution->status, STATUS_ERROR,
                       "a UNION gives %" PRIu64 " rows, and at most %u can be numbered", total,
                       COLUMN_ROW_LIMIT);
  *out = (struct relation){(uint32_t)total, .in_order_of = NO_NODE};
  struct column_set *set =
      pieces ? relation_add_columns(execution, out, node->id, node->column_count) : NULL;
  for (int column = 0; set && column < node->column_count; column++) {
    if (!column_is_used(execution, node, column))
      continue;
    for (size_t i = 0; i < count; i++)
      if (!evaluate_expr(execution, &inputs[i],
                         node->outputs[i * (size_t)node->column_count + (size_t)column],
                         TRANSFORM_NONE, pieces[i] = &arrays[i]))
        return false;
    struct array whole;
    if (!concatenate(execution, pieces, node->input_count, out->count, &whole))
      return false;
    column_set_put(execution, set, column, &whole);
    execution_collect(execution, 0);
  }
  return set;
}
