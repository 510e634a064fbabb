#include "ext/execute/execute.h"

#include "ext/execute/constants.h"
#include "ext/execute/operator.h"

static operator_function *const operators[] = {
    [NODE_SCAN] = operator_scan,           [NODE_FILTER] = operator_filter,
    [NODE_GROUP] = operator_group,         [NODE_DISTINCT] = operator_distinct,
    [NODE_WINDOW] = operator_window,       [NODE_SORT] = operator_sort,
    [NODE_LIMIT] = operator_limit,         [NODE_NUMBER] = operator_number,
    [NODE_PROJECT] = operator_project,     [NODE_UNION] = operator_union,
    [NODE_VALUES] = operator_values,       [NODE_JOIN] = operator_join,
    [NODE_CORRELATE] = operator_correlate, [NODE_DOMAIN] = operator_domain};

static bool is_zero_or_null(const struct execution *execution, const struct expr *expr) {
  if (!expr || !expr->constant)
    return false;
  struct value value = constant_of(execution, expr).value;
  return value.tag == TAG_INTEGER ? value.bits == 0 : value.tag == TAG_NULL;
}

static bool keeps_no_row(const struct execution *execution, const struct node *node) {
  for (int i = 0; node->kind == NODE_FILTER && i < node->condition_count; i++)
    if (is_zero_or_null(execution, node->conditions[i]))
      return true;
  return is_zero_or_null(execution, node->limit);
}

const struct relation *execute_shared(struct execution *execution, const struct node *node) {
  struct relation *kept = &execution->kept[node->id];
  if (kept->parts || execute_node(execution, node, kept))
    return kept;
  kept->parts = NULL;
  return NULL;
}

/* Rows that are made only to be skipped are not the ones to share. */
static bool execute_input(struct execution *execution, const struct node *node, int index,
                          struct relation *out) {
  if (!node->shares_input || execution->skipping)
    return execute_node(execution, node->inputs[index], out);
  const struct relation *shared = execute_shared(execution, node->inputs[index]);
  return shared && relation_select(execution, shared, NULL, shared->count, true, out);
}

bool execute_node(struct execution *execution, const struct node *node, struct relation *out) {
  if (usage_skips_join(&execution->usage, node))
    return execute_node(execution, node->inputs[0], out);
  operator_function *run = node->kind == NODE_JOIN && node->join == JOIN_INNER
                               ? operator_inner_join
                               : operators[node->kind];
  struct relation *inputs =
      execution_allocate(execution, (size_t)node->input_count, sizeof *inputs);
  /* SQLite runs nothing below LIMIT 0 or a false WHERE, and so meets no error there. */
  bool ok = inputs, was_skipping = execution->skipping;
  execution->skipping |= keeps_no_row(execution, node);
  for (int i = 0; ok && i < node->input_count; i++)
    ok = execute_input(execution, node, i, &inputs[i]);
  execution->skipping = was_skipping;
  if (!ok || !run(execution, node, inputs, out))
    return false;
  for (int i = 0; i < node->input_count; i++)
    relation_release(execution, &inputs[i]);
  execution_collect(execution, 0);
  return true;
}
