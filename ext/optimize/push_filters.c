/* Moves each condition down to where it can first be tested.
 *
 * On the way, neighbouring inner joins become one, whose order the executor chooses. An outer join
 * becomes an inner one if a condition above it rejects the NULLs that it would add. */
#include "ext/optimize/optimize.h"
#include "ext/plan/key_reads.h"

struct condition_list {
  int count;
  const struct expr **items;
};

struct pusher {
  struct planner *planner;
  struct workspace *work;
  const struct node **shared; /* by id: a shared input, once it has been rewritten */
};

static const struct node *push(struct pusher *pusher, const struct node *node,
                               struct condition_list pending);

static void add(struct pusher *pusher, struct condition_list *list, const struct expr *condition) {
  APPEND(pusher->work, list->items, list->count, condition);
}

OUT_OF_LINE static const struct node *filtered(struct pusher *pusher, const struct node *input,
                                               struct condition_list list) {
  if (list.count == 0)
    return input;
  struct node *filter = input->kind == NODE_FILTER ? copy_node(pusher->planner, input)
                                                   : make_node(pusher->planner, NODE_FILTER, input);
  for (int i = 0; i < list.count; i++)
    node_add_condition(pusher->planner, filter, list.items[i]);
  return filter;
}

/* Whether the expression is NULL wherever all the input's columns are. */
static bool is_null_without(struct pusher *pusher, const struct expr *expr,
                            const struct node *input) {
  if (expr->kind == EXPR_COLUMN)
    return node_provides(pusher->work, input, expr->node);
  int strict = expr->kind == EXPR_IN || expr->kind == EXPR_CONVERT || expr->kind == EXPR_CAST;
  if (expr->kind == EXPR_OPERATION && expr->operation <= OP_GREATER_EQUAL &&
      expr->operation != OP_IS_NULL)
    strict = expr->operand_count;
  for (int i = 0; i < strict; i++)
    if (is_null_without(pusher, expr->operands[i], input))
      return true;
  return false;
}

static bool rejects_nulls(struct pusher *pusher, const struct expr *condition,
                          const struct node *input) {
  const struct expr *const *operands = condition->operands;
  if (expr_is_operation(condition, OP_AND))
    return rejects_nulls(pusher, operands[0], input) || rejects_nulls(pusher, operands[1], input);
  if (expr_is_operation(condition, OP_OR))
    return rejects_nulls(pusher, operands[0], input) && rejects_nulls(pusher, operands[1], input);
  if (expr_is_operation(condition, OP_NOT) && expr_is_operation(operands[0], OP_IS_NULL))
    condition = operands[0]->operands[0];
  return is_null_without(pusher, condition, input);
}

static bool any_rejects_nulls(struct pusher *pusher, struct condition_list list,
                              const struct node *input) {
  for (int i = 0; i < list.count; i++)
    if (rejects_nulls(pusher, list.items[i], input))
      return true;
  return false;
}

OUT_OF_LINE static void simplify_outer_join(struct pusher *pusher, struct node *join,
                                            struct condition_list pending) {
  if (join->join == JOIN_FULL && any_rejects_nulls(pusher, pending, join->inputs[0])) {
    join->join = JOIN_LEFT;
  } else if (join->join == JOIN_FULL && any_rejects_nulls(pusher, pending, join->inputs[1])) {
    const struct node *left = join->inputs[0];
    join->inputs[0] = join->inputs[1];
    join->inputs[1] = left;
    join->join = JOIN_LEFT;
  }
  if (join->join == JOIN_LEFT && any_rejects_nulls(pusher, pending, join->inputs[1]))
    join->join = JOIN_INNER;
}

/* A condition that may fail stays above a join, which may be what keeps the bad rows from it. */
static bool can_move_into(struct pusher *pusher, const struct expr *condition,
                          const struct node *input) {
  return !condition->may_fail && node_provides_all(pusher->work, input, condition);
}

static bool is_inner_join(const struct node *node) {
  return node->kind == NODE_JOIN && node->join == JOIN_INNER;
}

/* Takes the inputs and the conditions of any inner join below as its own. */
OUT_OF_LINE static void merge_inner_joins(struct pusher *pusher, struct node *join) {
  const struct node **inputs = join->inputs;
  int count = join->input_count, total = count;
  join->input_count = 0;
  for (int i = 0; i < count; i++) {
    const struct node *input = inputs[i];
    bool merges = is_inner_join(input) && total + input->input_count - 1 <= LIMIT_SOURCES;
    total += merges ? input->input_count - 1 : 0;
    for (int k = 0; k < (merges ? input->input_count : 1); k++)
      node_add_input(pusher->planner, join, merges ? input->inputs[k] : input);
    for (int k = 0; merges && k < input->condition_count; k++)
      node_add_condition(pusher->planner, join, input->conditions[k]);
  }
}

/* A comparison between two inputs may be the join's key, even if it may fail. */
static bool belongs_in_join(struct pusher *pusher, const struct expr *condition,
                            const struct node *join) {
  for (int i = 0; i < join->input_count; i++)
    if (node_provides_all(pusher->work, join->inputs[i], condition))
      return false;
  return node_provides_all(pusher->work, join, condition) &&
         (!condition->may_fail ||
          (condition->kind == EXPR_OPERATION && operation_is_comparison(condition->operation)));
}

/* Puts each condition in the list of the input that it goes to, in the join, or in the last list.
 */
OUT_OF_LINE static struct condition_list *divide_for_join(struct pusher *pusher, struct node *join,
                                                          struct condition_list pending) {
  int inputs = join->input_count;
  struct condition_list *lists = workspace_allocate(pusher->work, inputs + 1, sizeof *lists);
  struct condition_list own = {join->condition_count, join->conditions};
  int pending_to = join->join == JOIN_INNER ? inputs : join->join != JOIN_FULL;
  join->condition_count = 0;
  for (int i = 0; i < own.count; i++) {
    bool moves = join->join == JOIN_INNER ||
                 (join->join != JOIN_FULL && i >= join->member_count && !own.items[i]->constant &&
                  can_move_into(pusher, own.items[i], join->inputs[1]));
    if (moves)
      add(pusher, join->join == JOIN_INNER ? &pending : &lists[1], own.items[i]);
    else
      node_add_condition(pusher->planner, join, own.items[i]);
  }
  for (int i = 0; i < pending.count; i++) {
    int to = 0;
    while (to < pending_to && !can_move_into(pusher, pending.items[i], join->inputs[to]))
      to++;
    if (to == inputs && belongs_in_join(pusher, pending.items[i], join))
      node_add_condition(pusher->planner, join, pending.items[i]);
    else
      add(pusher, &lists[to < pending_to ? to : inputs], pending.items[i]);
  }
  return lists;
}

static const struct node *push_into_join(struct pusher *pusher, struct node *join,
                                         struct condition_list pending) {
  simplify_outer_join(pusher, join, pending);
  struct condition_list *lists = divide_for_join(pusher, join, pending);
  int count = join->input_count;
  for (int i = 0; i < count; i++)
    join->inputs[i] = push(pusher, join->inputs[i], lists[i]);
  if (join->join == JOIN_INNER)
    merge_inner_joins(pusher, join);
  return filtered(pusher, join, lists[count]);
}

static bool passes_through(const struct node *node, const struct expr *condition) {
  switch (node->kind) {
  case NODE_SORT:
    return !node->limit;
  case NODE_GROUP: /* with no keys, it would make a row even if the condition had dropped them all
                    */
  case NODE_DISTINCT:
    return node->key_count && condition_only_compares_keys(condition, node->keys, node->key_count);
  case NODE_NUMBER: /* below the root, only the order of its numbers matters */
    return true;
  case NODE_ASSERT:
    return node->lets_filters_pass;
  case NODE_WINDOW:
    return condition_only_compares_keys(condition, node->keys, node->partition_count);
  default:
    return node->kind == NODE_UNION || (node->kind == NODE_PROJECT && !node->shares_input);
  }
}

OUT_OF_LINE static struct condition_list for_input(struct pusher *pusher, const struct node *node,
                                                   int input, struct condition_list pending) {
  struct condition_list list = {0};
  for (int i = 0; i < pending.count; i++)
    if (passes_through(node, pending.items[i]))
      add(pusher, &list, make_for_input(pusher->planner, pending.items[i], node, input));
  return list;
}

static const struct node *push_into_shared(struct pusher *pusher, const struct node *input) {
  if (!pusher->shared[input->id])
    pusher->shared[input->id] = push(pusher, input, (struct condition_list){0});
  return pusher->shared[input->id];
}

/* The filter's own conditions come first, so that they still guard those from above. A constant one
 * stays where it is: if it is false, nothing below need run. */
static const struct node *push_filter(struct pusher *pusher, const struct node *filter,
                                      struct condition_list pending) {
  struct condition_list moving = {0}, constants = {0};
  for (int i = 0; i < filter->condition_count + pending.count; i++) {
    const struct expr *condition = i < filter->condition_count
                                       ? filter->conditions[i]
                                       : pending.items[i - filter->condition_count];
    add(pusher, condition->constant ? &constants : &moving, condition);
  }
  return filtered(pusher, push(pusher, filter->inputs[0], moving), constants);
}

static const struct node *push(struct pusher *pusher, const struct node *node,
                               struct condition_list pending) {
  if (node->kind == NODE_FILTER)
    return push_filter(pusher, node, pending);
  struct node *copy = copy_node(pusher->planner, node);
  if (node->kind == NODE_JOIN)
    return push_into_join(pusher, copy, pending);
  for (int i = 0; i < node->input_count; i++)
    copy->inputs[i] = node->shares_input
                          ? push_into_shared(pusher, node->inputs[i])
                          : push(pusher, node->inputs[i], for_input(pusher, node, i, pending));
  struct condition_list rest = {0};
  for (int i = 0; i < pending.count; i++)
    if (!passes_through(node, pending.items[i]))
      add(pusher, &rest, pending.items[i]);
  return filtered(pusher, copy, rest);
}

void push_filters(struct plan *plan) {
  struct workspace *work = plan->planner->work;
  struct pusher pusher = {plan->planner, work,
                          workspace_allocate(work, plan->id_count, sizeof *pusher.shared)};
  plan->root = push(&pusher, plan->root, (struct condition_list){0});
  for (int i = 0; i < plan->subquery_count; i++)
    if (plan->by_id[plan->subqueries[i]->id])
      plan->subqueries[i] = push(&pusher, plan->subqueries[i], (struct condition_list){0});
}
