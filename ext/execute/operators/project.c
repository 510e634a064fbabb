/* Columns of its own in place of the input's. One that merely renames another copies no value. */
#include "ext/execute/expression/compile.h"
#include "ext/execute/operators/operator.h"

bool operator_project(struct execution *execution, const struct node *node,
                      const struct relation *inputs, struct relation *out) {
  *out = (struct relation){inputs->count, .in_order_of = NO_NODE};
  if (node->shows_bare_columns &&
      !relation_select(execution, inputs, NULL, inputs->count, true, out))
    return false;
  struct column_set *set = relation_add_columns(execution, out, node->id, node->column_count);
  for (int i = 0; set && i < node->column_count; i++) {
    struct array array;
    if (!column_is_used(execution, node, i))
      continue;
    if (!evaluate_expr(execution, inputs, node->outputs[i], TRANSFORM_NONE, &array))
      return false;
    column_set_put(execution, set, i, &array);
  }
  return set;
}
