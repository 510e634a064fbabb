#include "ext/optimize/optimize.h"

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
