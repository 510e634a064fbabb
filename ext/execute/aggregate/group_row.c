#include "ext/execute/aggregate/group_row.h"

#include "ext/execute/aggregate/extreme.h"
#include "ext/execute/aggregate/group_ties.h"
#include "ext/execute/expression/twins.h"
#include "kernels/common/operations.h"

static const struct function *function_of(const struct node *group, const struct picker *picker) {
  const struct function *function = group->functions;
  while (function->position != picker->position)
    function++;
  return function;
}

/* Where a picker may leave another's answer or an earlier row's, each answer depends on the one
 * before. So the host goes through the rows as SQLite does. This is one picker's part in that. */
struct voter {
  struct vector values, filter;
  bool filtered, resets, greatest;
  uint8_t *is_repeat; /* for each row, under DISTINCT; otherwise NULL */
  struct tally {
    struct value best;
    bool had_null;
  } * groups;
};

static void *allocate_zeroed(struct execution *execution, size_t count, size_t item_bytes) {
  void *memory = job_allocate(&execution->host_job, count, item_bytes);
  return memory ? memset(memory, 0, count * item_bytes) : NULL;
}

static bool find_repeats(struct execution *execution, const struct function *function,
                         const struct aggregation *over, struct voter *voter) {
  struct keys keys = *over->keys;
  struct groups values;
  const uint32_t *firsts;
  if (!keys_add_argument(execution, &keys, function) ||
      !keys_group(execution, &keys, NULL, over->rows->count, &values) ||
      !(voter->is_repeat = job_allocate(&execution->host_job, over->rows->count, 1)))
    return false;
  memset(voter->is_repeat, true, over->rows->count);
  if (!(firsts = execution_download(execution, values.first_items, values.count * sizeof *firsts)))
    return false;
  for (uint32_t i = 0; i < values.count; i++)
    voter->is_repeat[firsts[i]] = false;
  return true;
}

static bool read_on_host(struct execution *execution, const struct relation *rows,
                         const struct expr *expr, enum transform transform, struct vector *host) {
  struct array array;
  return evaluate_expr(execution, rows, expr, transform, &array) &&
         array_summarize(execution, &array, 0) && array_to_host(execution, &array, host);
}

static bool voter_begin(struct execution *execution, const struct node *group,
                        const struct picker *picker, const struct aggregation *over,
                        struct voter *voter) {
  const struct function *function = function_of(group, picker);
  voter->filtered = function->filter;
  voter->resets = picker->resets;
  voter->greatest = function->kind == FUNCTION_MAX;
  return read_on_host(execution, over->rows, function->argument,
                      transform_rank(function->collation), &voter->values) &&
         (!function->filter ||
          read_on_host(execution, over->rows, function->filter, TRANSFORM_TRUTH, &voter->filter)) &&
         (!picker->distinct || find_repeats(execution, function, over, voter)) &&
         (voter->groups = allocate_zeroed(execution, over->groups->count, sizeof *voter->groups));
}

/* The rows that fail the FILTER have NULL too, so `is_repeat` does not hold for NULL. */
static bool vote(struct voter *voter, uint32_t item, uint32_t group, bool is_first, bool answer) {
  struct tally *tally = &voter->groups[group];
  struct value value = vector_at(&voter->values, item);
  answer = voter->resets ? is_first : answer;
  if ((voter->filtered && !value_is_true(vector_at(&voter->filter, item))) ||
      (voter->is_repeat && (value.tag == TAG_NULL ? tally->had_null : voter->is_repeat[item])))
    return answer;
  tally->had_null |= value.tag == TAG_NULL;
  if (tally->best.tag != TAG_NULL &&
      (value.tag == TAG_NULL ||
       value_compare(value, tally->best) * (voter->greatest ? 1 : -1) <= 0))
    return false;
  tally->best = value;
  return true;
}

static const uint32_t *pick_on_host(struct execution *execution, const struct node *node,
                                    const struct aggregation *over) {
  uint32_t count = over->groups->count;
  struct voter *voters = execution_allocate(execution, (size_t)node->picker_count, sizeof *voters);
  const uint32_t *groups =
      voters ? groups_of_rows_on_host(execution, over->groups, over->rows->count) : NULL;
  uint32_t *picked = groups ? job_allocate(&execution->host_job, count, sizeof *picked) : NULL;
  bool *answers = picked ? allocate_zeroed(execution, count, sizeof *answers) : NULL;
  if (!answers)
    return NULL;
  for (int i = 0; i < node->picker_count; i++)
    if (!voter_begin(execution, node, &node->pickers[i], over, &voters[i]))
      return NULL;
  for (uint32_t group = 0; group < count; group++)
    picked[group] = ROW_NONE;
  for (uint32_t item = 0; item < over->rows->count; item++) {
    uint32_t group = groups[item];
    for (int i = 0; i < node->picker_count; i++)
      answers[group] = vote(&voters[i], item, group, picked[group] == ROW_NONE, answers[group]);
    picked[group] = answers[group] ? item : picked[group];
  }
  return execution_upload(execution, picked, count * sizeof *picked);
}

static bool pick(struct execution *execution, const struct node *group,
                 const struct aggregation *over, struct group_rows *rows) {
  if (group->picker_count == 1 && !group->pickers->distinct) {
    rows->computed = function_of(group, group->pickers);
    return extreme_pick_rows(execution, rows->computed, over, &rows->result, &rows->items);
  }
  size_t mark = execution->host_job.block_count;
  rows->items = pick_on_host(execution, group, over);
  execution_rewind_host(execution, mark);
  return rows->items;
}

bool group_rows_choose(struct execution *execution, const struct node *group,
                       const struct aggregation *over, struct group_rows *rows) {
  *rows = (struct group_rows){.items = over->groups->first_items};
  if (over->rows->count <= over->groups->count)
    return true;
  if (group->picker_count && (group->shows_bare_columns || keys_may_have_twins(over->keys)))
    return pick(execution, group, over, rows);
  bool differ = false;
  return (group->shown_row != SHOWS_LAST_ROW ||
          ties_may_differ(execution, group, over->keys, &differ)) &&
         (!differ || (rows->items = extreme_last_rows(execution, NULL, over)));
}
