/* Where EXISTS, IN or their negation is a whole term of WHERE, its join drops the rows itself. */
#include "ext/optimize/optimize.h"

static void count_read(void *context, const struct expr *leaf) {
  if (leaf->kind == EXPR_COLUMN)
    ((int *)context)[leaf->node]++;
}

/* The joins of a filter's subqueries are just below it, one on another. Returns a copy of them in
 * which the one with that id is of another kind; or NULL if it is not among them. */
static const struct node *with_kind(struct planner *planner, const struct node *join, int id,
                                    enum join_kind kind) {
  if (join->kind != NODE_JOIN || join->join < JOIN_FIRST)
    return NULL;
  const struct node *left =
      join->id == id ? join->inputs[0] : with_kind(planner, join->inputs[0], id, kind);
  if (!left)
    return NULL;
  struct node *copy = copy_node(planner, join);
  copy->inputs[0] = left;
  if (join->id == id) {
    copy->join = kind;
    copy->column_count = 0;
  }
  return copy;
}

static const struct node *absorb(struct plan *plan, struct node *filter, void *context) {
  const int *reads = context;
  if (filter->kind != NODE_FILTER)
    return filter;
  int kept = 0;
  for (int i = 0; i < filter->condition_count; i++) {
    const struct expr *condition = filter->conditions[i];
    bool negated = expr_is_operation(condition, OP_NOT);
    const struct expr *mark = negated ? condition->operands[0] : condition;
    const struct node *joins = mark->kind == EXPR_COLUMN && reads[mark->node] == 1
                                   ? with_kind(plan->planner, filter->inputs[0], mark->node,
                                               negated ? JOIN_ANTI : JOIN_SEMI)
                                   : NULL;
    if (joins)
      filter->inputs[0] = joins;
    else
      filter->conditions[kept++] = condition;
  }
  filter->condition_count = kept;
  return kept ? filter : filter->inputs[0];
}

void semi_joins(struct plan *plan) {
  int *reads = workspace_allocate(plan->planner->work, plan->id_count, sizeof *reads);
  for (int i = 0; i < plan->node_count; i++)
    node_visit_leaves(plan->nodes[i], NULL, count_read, reads);
  for (int i = 0; i < plan->column_count; i++)
    expr_visit_leaves(plan->columns[i].expr, count_read, reads);
  rewrite_nodes(plan, absorb, reads);
}
