/* Binding a window's frame. */
#include "ext/bind/binder.h"

static const struct expr *bind_offset(struct scope *scope, const struct syntax *syntax) {
  const struct expr *offset = syntax ? bind_term(scope, syntax).expr : NULL;
  if (offset && !offset->constant)
    WORKSPACE_FAIL(scope->work, "the offset of a frame must be a constant");
  return offset;
}

struct frame_clause bind_frame(struct scope *scope, const struct syntax_window *window) {
  if ((window->start == BOUND_CURRENT && window->end == BOUND_PRECEDING) ||
      (window->start == BOUND_FOLLOWING &&
       (window->end == BOUND_PRECEDING || window->end == BOUND_CURRENT)))
    WORKSPACE_FAIL(scope->work, "a frame cannot end before it starts");
  if (window->unit == UNIT_RANGE && (window->start_offset || window->end_offset) &&
      window->order.count != 1)
    WORKSPACE_FAIL(scope->work, "a RANGE frame with an offset needs exactly one ORDER BY term");
  return (struct frame_clause){window->unit,
                               window->start,
                               window->end,
                               window->exclusion,
                               bind_offset(scope, window->start_offset),
                               bind_offset(scope, window->end_offset)};
}

struct frame_clause frame_of_ranking(enum function_kind kind, bool leads) {
  switch (kind) {
  case FUNCTION_RANK:
  case FUNCTION_DENSE_RANK:
    return (struct frame_clause){UNIT_RANGE, BOUND_UNBOUNDED, .end = BOUND_CURRENT};
  case FUNCTION_PERCENT_RANK:
    return (struct frame_clause){UNIT_GROUPS, BOUND_CURRENT, .end = BOUND_UNBOUNDED};
  case FUNCTION_CUME_DIST:
    return (struct frame_clause){UNIT_GROUPS, BOUND_FOLLOWING, .end = BOUND_UNBOUNDED};
  case FUNCTION_NTILE:
    return (struct frame_clause){UNIT_ROWS, BOUND_CURRENT, .end = BOUND_UNBOUNDED};
  default:
    return (struct frame_clause){UNIT_ROWS, BOUND_UNBOUNDED,
                                 .end = leads ? BOUND_UNBOUNDED : BOUND_CURRENT};
  }
}

bool offset_is_literal(const struct expr *expr, int64_t *offset) {
  if (expr->kind != EXPR_VALUE || expr->value.tag != TAG_INTEGER || (int64_t)expr->value.bits < 0)
    return false;
  /* No table has more rows, so a longer reach means the same. */
  *offset = MINIMUM((int64_t)expr->value.bits, (int64_t)UINT32_MAX - 1);
  return true;
}

void function_set_frame(struct function *function, struct frame_clause clause, bool ordered) {
  bool rows = clause.unit == UNIT_ROWS, to_current = clause.end == BOUND_CURRENT;
  bool plain = clause.exclusion < EXCLUDE_CURRENT_ROW && function_is_aggregate(function->kind);
  bool from_start = plain && clause.start == BOUND_UNBOUNDED;
  if (from_start && (clause.end == BOUND_UNBOUNDED || (to_current && !rows && !ordered))) {
    function->frame = FRAME_PARTITION;
  } else if (from_start && to_current && function->kind <= FUNCTION_MAX) {
    function->frame = rows ? FRAME_RUNNING : FRAME_PEERS;
  } else if (plain && rows && to_current && function->kind <= FUNCTION_AVG &&
             (!clause.start_offset || offset_is_literal(clause.start_offset, &function->offset))) {
    function->frame = FRAME_SLIDING;
  } else {
    function->frame = FRAME_BOUNDED;
    function->bounds = clause;
  }
}
