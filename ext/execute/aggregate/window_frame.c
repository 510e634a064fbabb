#include "ext/execute/aggregate/window_frame.h"

#include "ext/execute/aggregate/aggregate.h"
#include "ext/execute/expression/transform.h"
#include "ext/execute/relation/row_error.h"
#include "ext/execute/relation/ties.h"
#include "kernels/common/operations.h"

/* SQLite checks an offset only when it has a row. */
static bool read_offset(struct execution *execution, const struct frame_clause *clause,
                        const struct expr *expr, const char *edge, struct value *offset) {
  if (!expr)
    return true;
  if (!constant_as_number(execution, expr, offset))
    return false;
  bool ranges = clause->unit == UNIT_RANGE;
  *offset = ranges ? *offset : value_whole(*offset);
  if (offset->tag == TAG_ERROR)
    return value_fail(*offset, execution->status);
  return (1U << offset->tag & (ranges ? HAS_NUMBER : HAS_INTEGER) && value_as_real(*offset) >= 0) ||
         status_fail(execution->status, STATUS_ERROR, "frame %s offset must be a non-negative %s",
                     edge, ranges ? "number" : "integer");
}

static bool find_frames(struct execution *execution, const struct node *window,
                        const struct frame_clause *clause, struct aggregation *over,
                        struct frames *frames) {
  const struct relation *rows = over->rows;
  struct frame_request request = {clause->unit, clause->start, .end = clause->end};
  if (rows->count &&
      (!read_offset(execution, clause, clause->start_offset, "starting", &request.start_offset) ||
       !read_offset(execution, clause, clause->end_offset, "ending", &request.end_offset)))
    return false;
  if (clause->unit == UNIT_RANGE && (clause->start_offset || clause->end_offset)) {
    const struct sort_key *key = &window->keys[window->partition_count];
    struct array values;
    if (!evaluate_expr(execution, rows, key->expr, transform_rank(key->collation), &values) ||
        !array_flat_vector(execution, &values, &request.key))
      return false;
    request.descending = key->descending;
    request.nulls_last = key->nulls_last;
  }
  over->ends_before_start =
      clause->start == clause->end && value_compare(request.start_offset, request.end_offset) *
                                              (clause->start == BOUND_PRECEDING ? -1 : 1) >
                                          0;
  frames->exclusion = clause->exclusion;
  return frames_find(&execution->job, &request, frames);
}

static bool pick_value(struct execution *execution, const struct function *function,
                       const struct relation *rows, const struct frames *frames,
                       struct array *result) {
  uint32_t *items = execution_allocate_rows(execution, rows->count);
  struct vector places;
  bool valid;
  if (!items ||
      (function->other &&
       (!evaluate_expr(execution, rows, function->other, TRANSFORM_NUMERIC_AFFINITY, result) ||
        !array_summarize(execution, result, 0) || !array_vector(execution, result, &places))))
    return false;
  return frames_pick(&execution->job, frames, function->other ? &places : NULL, items, &valid) &&
         (valid || status_fail(execution->status, STATUS_ERROR,
                               "second argument to nth_value must be a positive integer")) &&
         evaluate_expr(execution, rows, function->argument, TRANSFORM_NONE, result) &&
         array_gather(execution, result, items, rows->count);
}

bool window_frame_compute(struct execution *execution, const struct node *window,
                          const struct function *function, const struct relation *rows,
                          const struct frames *edges, struct array *result) {
  struct frames frames = *edges;
  struct aggregation over = {rows, .frames = &frames,
                             .out_of_order = node_checks(window, CHECK_VALUES)};
  if (!find_frames(execution, window, &function->bounds, &over, &frames))
    return false;
  return function_is_aggregate(function->kind)
             ? aggregate_rows(execution, function, &over, result)
             : pick_value(execution, function, rows, &frames, result);
}
