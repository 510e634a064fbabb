/* Runs a plan's steps in turn. Sorts and limits are here, since a limit narrows the sort before it.
 */
#include "ext/engine/run.h"

/* SQLite takes an integer, or a value that numeric affinity makes one. */
static bool read_count(struct run *run, const struct expr *expr, const char *clause,
                       int64_t *count) {
  struct value value = run_constant(run, expr).value;
  if (value.tag == TAG_CODE) {
    const struct column *constants = run->query->constants;
    struct cached *number =
        series_transform_value(run, vector_at(&constants->values, (size_t)expr->id),
                               constants->dictionary, TRANSFORM_NUMERIC_AFFINITY);
    if (!number)
      return false;
    value = vector_at(&number->column->values, 0);
  }
  double real = value_as_real(value);
  if (value.tag == TAG_REAL && real > -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real)
    value = value_integer((int64_t)real);
  *count = (int64_t)value.bits;
  if (value.tag == TAG_ERROR)
    return value_fail(value, run->status);
  return value.tag == TAG_INTEGER ||
         status_fail(run->status, STATUS_ERROR, "datatype mismatch: %s must be an integer", clause);
}

/* The rows first to first + wanted - 1 of the top level that a limit keeps. */
static bool read_limit(struct run *run, const struct step *step, uint32_t *first,
                       uint32_t *wanted) {
  int64_t limit, offset = 0;
  if (!read_count(run, step->limit, "LIMIT", &limit) ||
      (step->offset && !read_count(run, step->offset, "OFFSET", &offset)))
    return false;
  *first = (uint32_t)MINIMUM(MAXIMUM(offset, 0), run_count(run));
  int64_t rest = run_count(run) - *first;
  *wanted = (uint32_t)(limit < 0 ? rest : MINIMUM(limit, rest));
  return true;
}

/* Either step may be NULL. */
static bool sort_and_limit(struct run *run, const struct step *sort, const struct step *limit) {
  uint32_t first = 0, wanted = run_count(run);
  if (limit && !read_limit(run, limit, &first, &wanted))
    return false;
  const uint32_t *rows = NULL;
  if ((sort || first) &&
      !(rows = run_order(run, sort ? sort->keys : NULL, sort ? sort->key_count : 0, first, wanted)))
    return false;
  run_push(run, rows, wanted);
  if (sort && limit)
    run_push(run, NULL, wanted);
  run->in_source_order = run->in_source_order && !sort;
  return true;
}

static bool run_step(struct run *run, const struct step *step, const struct step *next) {
  switch (step->kind) {
  case STEP_FILTER:
    return run_filter(run, step->condition);
  case STEP_GROUP:
    return run_group(run, step);
  case STEP_DISTINCT:
    return run_distinct(run, step);
  case STEP_WINDOW:
    return run_window(run, step);
  case STEP_SORT:
    return sort_and_limit(run, step, next && next->kind == STEP_LIMIT ? next : NULL);
  default:
    return sort_and_limit(run, NULL, step);
  }
}

static bool keeps_no_row(const struct run *run, const struct step *step) {
  const struct expr *decider = step->kind == STEP_FILTER ? step->condition : step->limit;
  if (!decider || decider->level >= 0)
    return false;
  struct value value = run_constant(run, decider).value;
  return value.tag == TAG_INTEGER ? value.bits == 0 : value.tag == TAG_NULL;
}

bool run_steps(struct run *run, int end) {
  const struct plan *plan = run->query->plan;
  /* SQLite runs nothing below LIMIT 0 or a false WHERE, and so meets no error there. */
  for (int i = 0; i < end; i++)
    if (keeps_no_row(run, &plan->steps[i]))
      run->levels[0].count = 0;
  while (run->top < end) {
    const struct step *step = &plan->steps[run->top];
    if (!run_step(run, step, run->top + 1 < end ? step + 1 : NULL))
      return false;
    run_sweep(run, 0);
  }
  return true;
}
