#include "ext/optimize/optimize.h"

void rewrite_nodes(struct plan *plan, node_rewriter *rewrite, void *context) {
  const struct node **rewritten =
      workspace_allocate(plan->planner->work, plan->id_count, sizeof *rewritten);
  for (int i = 0; i < plan->node_count; i++) {
    struct node *copy = copy_node(plan->planner, plan->nodes[i]);
    for (int input = 0; input < copy->input_count; input++)
      copy->inputs[input] = rewritten[copy->inputs[input]->id];
    rewritten[plan->nodes[i]->id] = rewrite(plan, copy, context);
  }
  plan->root = rewritten[plan->root->id];
  for (int i = 0; i < plan->subquery_count; i++)
    if (rewritten[plan->subqueries[i]->id])
      plan->subqueries[i] = rewritten[plan->subqueries[i]->id];
}

static void run_passes(struct plan *plan, optimizer_pass *const *passes, int count) {
  for (int i = 0; i < count; i++) {
    passes[i](plan);
    plan_index(plan);
  }
}

bool optimize_with(struct arena *arena, struct plan *plan, optimizer_pass *const *passes, int count,
                   struct status *status) {
  struct workspace work = {.arena = arena, .status = status};
  if (setjmp(work.escape)) {
    plan->planner->work = NULL;
    return false;
  }
  plan->planner->work = &work;
  run_passes(plan, passes, count);
  plan->planner->work = NULL;
  return true;
}

bool optimize_plan(struct arena *arena, struct plan *plan, struct status *status) {
  static optimizer_pass *const passes[] = {
      prune_columns, factor_conditions, pull_up_conditions, semi_joins, push_filters,
      push_semi_joins, decorrelate,
      /* Again, for the joins and the columns that decorrelating has added. */
      push_filters, limit_sorts, prune_columns};
  return optimize_with(arena, plan, passes, LENGTH_OF(passes), status);
}
