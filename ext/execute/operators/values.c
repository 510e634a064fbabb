/* VALUES, and the one row of a SELECT with no FROM. */
#include "ext/column/builder.h"
#include "ext/execute/expression/constants.h"
#include "ext/execute/operators/operator.h"

static struct column *build_column(struct execution *execution, const struct node *node,
                                   int position) {
  uint32_t count = (uint32_t)node->row_count;
  struct builder *builder =
      builder_open(execution->control, 1, 1, count, execution->query->plan->encoding);
  struct column *column = NULL;
  bool ok = builder && builder_extend(builder, count);
  for (uint32_t row = 0; ok && row < count; row++) {
    struct datum datum = constant_datum(
        execution, node->outputs[row * (uint32_t)node->column_count + (uint32_t)position]);
    ok = builder_set(builder, 0, row, &datum);
  }
  if (ok)
    builder_finish(builder, count, &column);
  builder_close(builder);
  return column;
}

bool operator_values(struct execution *execution, const struct node *node,
                     const struct relation *inputs, struct relation *out) {
  (void)inputs;
  *out = (struct relation){execution->skipping ? 0 : (uint32_t)node->row_count,
                           .in_order_of = NO_NODE};
  struct column_set *set = relation_add_columns(execution, out, node->id, node->column_count);
  for (int i = 0; set && i < node->column_count; i++) {
    if (!column_is_used(execution, node, i))
      continue;
    struct column *column;
    WITH_ROOM(execution, column, build_column(execution, node, i));
    struct cached_column *cached = execution_adopt_nameless(execution, column);
    if (!cached)
      return false;
    struct array array = array_of_cached(cached, NO_TABLE);
    column_set_put(execution, set, i, &array);
  }
  return set;
}
