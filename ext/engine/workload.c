/* Sizes up a query, for the choice of a backend. */
#include "ext/engine/run.h"

/* Keys of up to this many bits are grouped in one pass, and wider ones by sorting. */
enum { NARROW_KEY_BITS = 16 };

static bool keys_are_narrow(const struct run *run, const struct step *step) {
  struct key_layout layout;
  layout.field_count = layout.width = 0;
  for (int i = 0; i < step->key_count; i++) {
    const struct expr *key = step->keys[i].expr;
    const struct series *column = key->kind == EXPR_SLOT ? &run->slots[key->slot].series : NULL;
    if (i == KEY_LIMIT || !column || !column->cached)
      return false;
    key_layout_add(&layout, &column->vector, &column->summary, false, false);
  }
  return layout.width <= NARROW_KEY_BITS;
}

static enum effort effort_of(const struct run *run, const struct step *step, bool limited) {
  if (step->kind == STEP_WINDOW)
    return EFFORT_SORT;
  if (step->kind == STEP_SORT)
    return limited ? EFFORT_SELECT : EFFORT_SORT;
  enum effort effort = !step->key_count             ? EFFORT_SCAN
                       : keys_are_narrow(run, step) ? EFFORT_SELECT
                                                    : EFFORT_SORT;
  for (int i = 0; i < step->function_count; i++) {
    enum function_kind kind = step->functions[i].kind;
    if (kind == FUNCTION_COUNT_DISTINCT || kind == FUNCTION_PERCENTILE)
      effort = MAXIMUM(effort, step->key_count || kind == FUNCTION_COUNT_DISTINCT ? EFFORT_SORT
                                                                                  : EFFORT_SELECT);
  }
  return effort;
}

enum effort run_effort(const struct run *run) {
  const struct query *query = run->query;
  const struct plan *plan = query->plan;
  enum effort most = query->outer ? effort_of(run, query->outer, query->limit) : EFFORT_SCAN;
  for (int i = 0; i < plan->step_count; i++) {
    bool limited = i + 1 < plan->step_count && plan->steps[i + 1].kind == STEP_LIMIT;
    enum effort effort = effort_of(run, &plan->steps[i], limited);
    most = MAXIMUM(most, effort);
  }
  return most;
}

struct workload run_workload(const struct run *run) {
  const struct query *query = run->query;
  const struct plan *plan = query->plan;
  struct workload work = {.rows = query->snapshot->rows, .waited_ms = query->snapshot->waited_ms};
  if (plan->step_count == 0) {
    uint32_t first, end;
    conditions_narrow(run, work.rows, &first, &end);
    work.rows = query->outer || query->condition_count ? end - first : 0;
  }
  work.effort = run_effort(run);
  for (int i = 0; i < plan->slot_count; i++) {
    const struct cached *cached =
        run->needs[i] & NEED_COMPUTED ? run->slots[i].series.cached : NULL;
    if (!cached)
      continue;
    size_t bytes =
        cached->column->count * (sizeof(uint64_t) + (cached->column->values.tags != NULL));
    work.bytes += bytes;
    work.upload_bytes += cached->device_bytes ? 0 : bytes;
  }
  return work;
}
