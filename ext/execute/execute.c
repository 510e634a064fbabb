#include "ext/execute/execute.h"

#include "ext/execute/expression/constants.h"
#include "ext/execute/load/load.h"
#include "ext/execute/operators/operator.h"
#include "ext/execute/operators/row_limit.h"
#include "ext/execute/relation/row_error.h"
#include "ext/execute/workload.h"

const struct execution_hooks EXECUTE_HOOKS = {load_on_demand, workload_effort};

static operator_function *const operators[] = {
    [NODE_SCAN] = operator_scan,           [NODE_FILTER] = operator_filter,
    [NODE_GROUP] = operator_group,         [NODE_DISTINCT] = operator_distinct,
    [NODE_WINDOW] = operator_window,       [NODE_SORT] = operator_sort,
    [NODE_LIMIT] = operator_limit,         [NODE_NUMBER] = operator_number,
    [NODE_PROJECT] = operator_project,     [NODE_UNION] = operator_union,
    [NODE_VALUES] = operator_values,       [NODE_JOIN] = operator_join,
    [NODE_CORRELATE] = operator_correlate, [NODE_DOMAIN] = operator_domain,
    [NODE_ASSERT] = operator_assert,       [NODE_TIES] = operator_ties};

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

/* A run in which one node gives only its first rows. */
struct cut {
  const struct node *node;
  struct relation rows; /* all of them */
  uint32_t count;
};

static bool execute_cut(struct execution *execution, const struct node *node, const struct cut *cut,
                        struct relation *out);

/* Rows that are made only to be skipped are not the ones to share. */
static bool execute_input(struct execution *execution, const struct node *node, int index,
                          const struct cut *cut, struct relation *out) {
  if (!node->shares_input || execution->skipping)
    return execute_cut(execution, node->inputs[index], index ? NULL : cut, out);
  const struct relation *shared = execute_shared(execution, node->inputs[index]);
  return shared && relation_select(execution, shared, NULL, shared->count, true, out);
}

/* Whether the first rows of its first input give its own first rows. */
static bool is_pipelined(const struct node *node) {
  if (node->kind == NODE_JOIN)
    return node->join != JOIN_INNER && node->join != JOIN_FULL;
  return node->kind == NODE_FILTER || node->kind == NODE_DISTINCT || node->kind == NODE_CORRELATE ||
         (node->kind == NODE_PROJECT && !node->shares_input);
}

/* A value below a LIMIT has failed, in a row that SQLite may never reach. Looks for a number of
 * first rows that give as many as the limit takes, and none of which fails. If there is none, the
 * error stands. */
OUT_OF_LINE static bool stop_early(struct execution *execution, const struct node *limit,
                                   struct relation *out) {
  struct cut cut = {.node = limit->inputs[0]};
  uint32_t first, wanted;
  while (is_pipelined(cut.node))
    cut.node = cut.node->inputs[0];
  if (cut.node == limit->inputs[0] || !row_error_retract(execution->status) ||
      !row_limit_read(execution, limit, UINT32_MAX, &first, &wanted) ||
      !execute_node(execution, cut.node, &cut.rows))
    return false;
  uint32_t too_few = 0, too_many = cut.rows.count;
  for (;;) {
    bool last = too_many - too_few <= 1;
    cut.count =
        last ? too_many
             : (uint32_t)MINIMUM(too_few + (too_many - too_few) / 2, 2 * (uint64_t)too_few + 1);
    if (!execute_cut(execution, limit->inputs[0], &cut, out)) {
      if (last || !row_error_retract(execution->status))
        return false;
      too_many = cut.count;
    } else if (last || out->count >= (uint64_t)first + wanted) {
      relation_release(execution, &cut.rows);
      return true;
    } else {
      too_few = cut.count;
      relation_release(execution, out);
    }
  }
}

/* Says what to do about an error in a row that SQLite's loops might have passed over. */
static bool advise(struct execution *execution, const struct node *node) {
  static const char ADVICE[] =
      "; gpusort computes this even for rows that SQLite may skip, in a join, a "
      "subquery or below a LIMIT, so keep such a row from it with CASE";
  struct status *status = execution->status;
  size_t length = strlen(status->message);
  if (status->code == STATUS_ERROR && status->of_a_row &&
      (node->kind == NODE_JOIN || node->kind == NODE_LIMIT) && !strstr(status->message, ADVICE) &&
      length + sizeof ADVICE <= sizeof status->message)
    memcpy(status->message + length, ADVICE, sizeof ADVICE);
  return false;
}

static bool execute_cut(struct execution *execution, const struct node *node, const struct cut *cut,
                        struct relation *out) {
  if (cut && node == cut->node)
    return relation_slice(execution, &cut->rows, 0, cut->count, out);
  if (usage_skips_join(&execution->usage, node))
    return execute_cut(execution, node->inputs[0], cut, out);
  operator_function *run = node->kind == NODE_JOIN && node->join == JOIN_INNER
                               ? operator_inner_join
                               : operators[node->kind];
  struct relation *inputs =
      execution_allocate(execution, (size_t)node->input_count, sizeof *inputs);
  /* SQLite runs nothing below LIMIT 0 or a false WHERE, and so meets no error there. */
  bool ok = inputs, was_skipping = execution->skipping;
  execution->skipping |= keeps_no_row(execution, node);
  for (int i = 0; ok && i < node->input_count; i++)
    ok = execute_input(execution, node, i, cut, &inputs[i]) ||
         (node->kind == NODE_LIMIT && stop_early(execution, node, &inputs[i]));
  execution->skipping = was_skipping;
  if (!ok || !run(execution, node, inputs, out))
    return advise(execution, node);
  for (int i = 0; i < node->input_count; i++)
    relation_release(execution, &inputs[i]);
  execution_collect(execution, 0);
  return true;
}

bool execute_node(struct execution *execution, const struct node *node, struct relation *out) {
  return execute_cut(execution, node, NULL, out);
}
