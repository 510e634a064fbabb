#include "ext/execute/workload.h"

#include "ext/execute/expression/constraint.h"

/* Keys of up to this many bits are grouped in one pass, and wider ones by sorting. */
enum { NARROW_KEY_BITS = 16 };

static const struct cached_column *loaded_column(const struct execution *execution,
                                                 const struct expr *expr) {
  const struct node *node =
      expr->kind == EXPR_COLUMN ? execution->query->plan->by_id[expr->node] : NULL;
  return node && node->kind == NODE_SCAN ? execution->table_columns[node->table][expr->position]
                                         : NULL;
}

static bool keys_are_narrow(const struct execution *execution, const struct node *node) {
  struct key_layout layout;
  layout.field_count = layout.width = 0;
  for (int i = 0; i < node->key_count; i++) {
    const struct cached_column *cached = loaded_column(execution, node->keys[i].expr);
    if (i == KEY_LIMIT || !cached)
      return false;
    key_layout_add(&layout, &cached->column->values, &cached->column->summary, false, false);
  }
  return layout.width <= NARROW_KEY_BITS;
}

static enum effort effort_of(const struct execution *execution, const struct node *node) {
  const struct query *query = execution->query;
  if (node->kind == NODE_WINDOW || node->kind == NODE_JOIN)
    return EFFORT_SORT;
  if (node->kind == NODE_SORT)
    return node->limit || (node == query->root && query->limit) ? EFFORT_SELECT : EFFORT_SORT;
  enum effort effort = !node->key_count                   ? EFFORT_SCAN
                       : keys_are_narrow(execution, node) ? EFFORT_SELECT
                                                          : EFFORT_SORT;
  for (int i = 0; i < node->function_count; i++) {
    const struct function *function = &node->functions[i];
    if (function->distinct || function->kind >= FUNCTION_PERCENTILE)
      effort = MAXIMUM(effort, node->key_count || function->distinct ? EFFORT_SORT : EFFORT_SELECT);
  }
  return effort;
}

enum effort workload_effort(const struct execution *execution) {
  const struct plan *plan = execution->query->plan;
  const struct node *outer = execution->query->root;
  enum effort most = outer == plan->root ? EFFORT_SCAN : effort_of(execution, outer);
  for (int i = 0; i < plan->node_count; i++) {
    enum effort effort = effort_of(execution, plan->nodes[i]);
    most = MAXIMUM(most, effort);
  }
  return most;
}

/* Of a whole table, the kernels see only the rows that the outer query's range of rowids leaves. */
static uint32_t rows_in_range(const struct execution *execution, uint32_t rows) {
  const struct query *query = execution->query;
  const struct node *root = query->plan->root;
  struct part part = {root->id, .table = root->kind == NODE_SCAN ? root->table : NO_TABLE,
                      .first_number = root->kind == NODE_NUMBER};
  struct relation whole = {rows, 1, &part, root->id};
  uint32_t first = 0, end = query->root == root ? 0 : rows;
  for (const struct node *node = query->root; node != root; node = node->inputs[0])
    for (int i = 0; i < node->condition_count; i++)
      constraint_narrow(execution, &whole, node->conditions[i], &first, &end);
  return end - first;
}

struct workload workload_measure(const struct execution *execution) {
  const struct query *query = execution->query;
  struct workload work = {.effort = workload_effort(execution)};
  for (int table = 0; table < query->plan->table_count; table++) {
    const struct snapshot *snapshot = query->snapshots[table];
    if (snapshot->rows >= work.rows) {
      work.rows = snapshot->rows;
      work.waited_ms = snapshot->stats->waited_ms;
    }
    for (int i = 0; i < schema_entry_count(query->plan->tables[table]); i++) {
      const struct cached_column *cached = execution->table_columns[table][i];
      if (!cached || !kernels_read_column(execution, table, i))
        continue;
      size_t bytes =
          cached->column->count * (sizeof(uint64_t) + (cached->column->values.tags != NULL));
      work.bytes += bytes;
      work.upload_bytes += cached_is_on_device(cached, &execution->engine->cache) ? 0 : bytes;
    }
  }
  if (plan_is_whole_table(query->plan))
    work.rows = rows_in_range(execution, work.rows);
  return work;
}
