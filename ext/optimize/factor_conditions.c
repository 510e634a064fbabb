/* Finds in an OR over several tables what can be tested sooner.
 *
 * A term that every arm has comes out of the OR, where it may be a join's key. And if every arm
 * tests one table by itself, the OR of those tests is added, to filter that table before the join.
 */
#include "ext/optimize/optimize.h"

/* Each arm's terms are the conditions of a node that is in no plan. */
struct arms {
  int count;
  struct node *items;
};

static void add_arms(struct planner *planner, struct arms *arms, const struct expr *expr) {
  if (expr_is_operation(expr, OP_OR) && !expr->constant) {
    add_arms(planner, arms, expr->operands[0]);
    add_arms(planner, arms, expr->operands[1]);
    return;
  }
  arms->items = workspace_grow(planner->work, arms->items, arms->count, sizeof *arms->items);
  node_add_condition(planner, &arms->items[arms->count++], expr);
}

enum { READS_NOTHING = -1, READS_SEVERAL = -2 };

static void note_node(void *context, const struct expr *leaf) {
  int *node = context;
  if (leaf->kind == EXPR_COLUMN)
    *node = *node == READS_NOTHING || *node == leaf->node ? leaf->node : READS_SEVERAL;
}

static int node_read_by(struct planner *planner, const struct expr *expr) {
  int node = READS_NOTHING;
  workspace_spend(planner->work, expr->size);
  expr_visit_leaves(expr, note_node, &node);
  return node;
}

static int find_term(struct planner *planner, const struct node *arm, const struct expr *term) {
  workspace_spend(planner->work, arm->condition_count);
  for (int i = 0; i < arm->condition_count; i++)
    if (arm->conditions[i] == term)
      return i;
  return -1;
}

static bool remove_if_common(struct planner *planner, struct arms arms, const struct expr *term) {
  for (int i = 0; i < arms.count; i++)
    if (find_term(planner, &arms.items[i], term) < 0)
      return false;
  for (struct node *arm = arms.items; arm < arms.items + arms.count; arm++) {
    int at = find_term(planner, arm, term);
    memmove(arm->conditions + at, arm->conditions + at + 1,
            (--arm->condition_count - at) * sizeof term);
  }
  return true;
}

/* The OR of the arms, each with just its terms that read that node, or with all for READS_SEVERAL.
 * NULL if that leaves an arm with none, and so true. */
static const struct expr *rebuild(struct planner *planner, struct arms arms, int node) {
  const struct expr **rebuilt = workspace_allocate(planner->work, arms.count, sizeof *rebuilt);
  for (int i = 0; i < arms.count; i++) {
    struct node kept = {0};
    for (int k = 0; k < arms.items[i].condition_count; k++)
      if (node == READS_SEVERAL || node_read_by(planner, arms.items[i].conditions[k]) == node)
        node_add_condition(planner, &kept, arms.items[i].conditions[k]);
    if (kept.condition_count == 0)
      return NULL;
    rebuilt[i] = make_chain(planner, OP_AND, kept.conditions, kept.condition_count);
  }
  return make_chain(planner, OP_OR, rebuilt, arms.count);
}

static void add_factored(struct planner *planner, struct node *node, const struct expr *condition) {
  struct arms arms = {0};
  add_arms(planner, &arms, condition);
  struct node *first = arms.items;
  for (int i = 0; i < first->condition_count;) {
    const struct expr *term = first->conditions[i];
    if (remove_if_common(planner, arms, term))
      node_add_condition(planner, node, term);
    else
      i++;
  }
  const struct expr *rest = rebuild(planner, arms, READS_SEVERAL);
  for (int i = 0;
       rest && node_read_by(planner, rest) == READS_SEVERAL && i < first->condition_count; i++) {
    int read = node_read_by(planner, first->conditions[i]);
    const struct expr *implied = read >= 0 ? rebuild(planner, arms, read) : NULL;
    if (implied && find_term(planner, node, implied) < 0)
      node_add_condition(planner, node, implied);
  }
  if (rest)
    node_add_condition(planner, node, rest);
}

static const struct node *factor(struct plan *plan, struct node *node, void *context) {
  (void)context;
  const struct expr **conditions = node->conditions;
  int count = node->condition_count;
  node->condition_count = 0;
  for (int i = 0; i < count; i++)
    if (expr_is_operation(conditions[i], OP_OR) && !conditions[i]->may_fail &&
        node_read_by(plan->planner, conditions[i]) == READS_SEVERAL)
      add_factored(plan->planner, node, conditions[i]);
    else
      node_add_condition(plan->planner, node, conditions[i]);
  return node;
}

void factor_conditions(struct plan *plan) {
  for (int i = 0; i < plan->node_count; i++)
    if (plan->nodes[i]->kind == NODE_JOIN) {
      rewrite_nodes(plan, factor, NULL);
      return;
    }
}
