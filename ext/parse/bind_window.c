/* Binding OVER: named windows, frames, and which step computes a function. */
#include "ext/parse/scope.h"

/* No table has more rows, so a longer reach means the same. */
#define LONGEST_OFFSET ((int64_t)UINT32_MAX - 1)

/* The window with what it inherits, from among the first `visible` of the WINDOW clause. */
static struct syntax_window resolve(struct scope *scope, const struct syntax_window *window,
                                    int visible) {
  if (!window->base)
    return *window;
  const struct syntax_window *named = scope->select->windows;
  draft_spend(scope->draft, visible + strlen(window->base));
  int index = visible - 1;
  while (index >= 0 && !names_equal(named[index].name, window->base))
    index--;
  if (index < 0)
    WORKSPACE_FAIL(scope->work, "no window \"%.100s\" in the WINDOW clause", window->base);
  struct syntax_window base = resolve(scope, &named[index], index), whole = *window;
  if (window->only_base)
    return base;
  const char *clash = window->partition.count                   ? "PARTITION BY"
                      : window->order.count && base.order.count ? "ORDER BY"
                      : base.framed                             ? "frame"
                                                                : NULL;
  if (clash)
    WORKSPACE_FAIL(scope->work, "cannot override the %s of window \"%.100s\"", clash, window->base);
  whole.partition = base.partition;
  if (base.order.count)
    whole.order = base.order;
  return whole;
}

static int64_t read_offset(struct scope *scope, const struct expr *expr, const char *what) {
  if (expr->kind != EXPR_VALUE || expr->value.tag != TAG_INTEGER || (int64_t)expr->value.bits < 0)
    WORKSPACE_FAIL(
        scope->work,
        "the offset of %s must be an integer literal, 0 or more; for any other, " USE_OUTER_QUERY,
        what);
  return MINIMUM((int64_t)expr->value.bits, LONGEST_OFFSET);
}

/* Sets an aggregate's frame, and returns how SQLite tells it from others. */
static struct window_pass bind_frame(struct scope *scope, const struct syntax *call,
                                     const struct syntax_window *window,
                                     struct function *function) {
  if (function->kind == FUNCTION_PERCENTILE)
    WORKSPACE_FAIL(scope->work,
                   "%s() with OVER is not supported; use GROUP BY, or " USE_OUTER_QUERY,
                   call->text);
  if (window->excludes)
    WORKSPACE_FAIL(scope->work, "EXCLUDE is not supported; " USE_OUTER_QUERY);
  bool rows = window->unit == UNIT_ROWS, to_current = window->end == BOUND_CURRENT;
  if (window->start == BOUND_UNBOUNDED && window->end == BOUND_UNBOUNDED) {
    function->frame = FRAME_PARTITION;
  } else if (window->start == BOUND_UNBOUNDED && to_current) {
    function->frame = rows ? FRAME_RUNNING : window->order.count ? FRAME_PEERS : FRAME_PARTITION;
  } else if (rows && to_current && window->start != BOUND_FOLLOWING) {
    if (function->kind == FUNCTION_MIN || function->kind == FUNCTION_MAX)
      WORKSPACE_FAIL(scope->work, "%s() over a sliding frame is not supported; " USE_OUTER_QUERY,
                     call->text);
    function->frame = FRAME_SLIDING;
    if (window->start_offset)
      function->offset = read_offset(scope, bind_term(scope, window->start_offset).expr, "a frame");
  } else {
    WORKSPACE_FAIL(scope->work,
                   "the frame of %s() is not supported; use the whole partition, UNBOUNDED "
                   "PRECEDING or ROWS n PRECEDING, or " USE_OUTER_QUERY,
                   call->text);
  }
  return (struct window_pass){NULL, window->unit, window->start, window->end, function->offset};
}

/* Functions that are not aggregates ignore the frame, and SQLite gives each one of its own. */
static struct window_pass fixed_frame(enum function_kind kind, bool leads) {
  bool ranks = kind == FUNCTION_RANK || kind == FUNCTION_DENSE_RANK;
  return (struct window_pass){.unit = ranks ? UNIT_RANGE : UNIT_ROWS,
                              .start = BOUND_UNBOUNDED,
                              .end = leads ? BOUND_UNBOUNDED : BOUND_CURRENT};
}

static struct step bind_keys(struct scope *scope, const struct syntax_window *window) {
  int partition_count = window->partition.count, count = partition_count + window->order.count;
  struct sort_key *keys = workspace_allocate(scope->work, count, sizeof *keys);
  for (int i = 0; i < count; i++) {
    const struct syntax_key *key = i < partition_count ? &window->partition.items[i]
                                                       : &window->order.items[i - partition_count];
    keys[i] = scope_key(scope, bind_before(scope, key->expr, scope->window_level, "a window"), key);
  }
  return (struct step){
      .kind = STEP_WINDOW, .key_count = count, .partition_count = partition_count, .keys = keys};
}

static bool same_keys(const struct step *a, const struct step *b) {
  if (a->key_count != b->key_count || a->partition_count != b->partition_count)
    return false;
  for (int i = 0; i < a->key_count; i++) {
    const struct sort_key *left = &a->keys[i], *right = &b->keys[i];
    if (left->expr != right->expr || left->collation != right->collation ||
        left->descending != right->descending || left->nulls_last != right->nulls_last)
      return false;
  }
  return true;
}

/* The index of the pass with that frame and those keys. Each pass breaks ties by the order that the
 * one before it left, so passes with equal keys share a step only if no other comes between. */
static int find_pass(struct scope *scope, struct window_pass wanted, struct step keys) {
  draft_spend(scope->draft, scope->pass_count);
  for (int i = 0; i < scope->pass_count; i++) {
    const struct window_pass *pass = &scope->passes[i];
    bool same = same_keys(&pass->step->step, &keys);
    if (same && pass->unit == wanted.unit && pass->start == wanted.start &&
        pass->end == wanted.end && pass->offset == wanted.offset)
      return i;
    wanted.step = same ? pass->step : NULL;
  }
  if (!wanted.step)
    wanted.step = draft_step(scope->draft, keys, scope->window_level);
  APPEND(scope->work, scope->passes, scope->pass_count, wanted);
  return scope->pass_count - 1;
}

/* The default stands for a missing row, not for a NULL: shifting a constant tells them apart. */
static const struct expr *bind_shift(struct draft *draft, struct draft_step *step,
                                     struct function shift, const struct expr *fallback) {
  if (shift.offset == 0)
    return shift.argument;
  const struct expr *shifted = draft_function(draft, step, shift);
  if (!fallback || fallback == draft_value(draft, value_null()))
    return shifted;
  shift.argument = draft_value(draft, value_integer(1));
  const struct expr *missing = draft_unary(draft, OP_IS_NULL, draft_function(draft, step, shift));
  return draft_choice(draft, &missing, &fallback, 1, shifted);
}

struct term bind_window_call(struct scope *scope, const struct syntax *call,
                             const struct term *arguments, struct function function) {
  /* Checked on the way in, since a named window could use itself. */
  if (scope->in_window)
    WORKSPACE_FAIL(scope->work,
                   "a window function cannot be used in a window; compute it in a nested SELECT");
  scope->in_window = true;
  struct syntax_window window = resolve(scope, call->window, scope->select->window_count);
  bool shifts = function.kind == FUNCTION_SHIFT, leads = names_equal(call->text, "lead");
  struct window_pass frame = function.kind >= FUNCTION_ROW_NUMBER
                                 ? fixed_frame(function.kind, leads)
                                 : bind_frame(scope, call, &window, &function);
  if (shifts) {
    int64_t rows = call->count > 1 ? read_offset(scope, arguments[1].expr, "lag() or lead()") : 1;
    function.offset = leads ? rows : -rows;
  }
  int pass = find_pass(scope, frame, bind_keys(scope, &window));
  scope->in_window = false;
  struct draft_step *step = scope->passes[pass].step;
  const struct expr *expr =
      shifts ? bind_shift(scope->draft, step, function, call->count > 2 ? arguments[2].expr : NULL)
             : draft_function(scope->draft, step, function);
  struct term term = term_derive(expr, call, arguments);
  /* SQLite hands an earlier pass's result on as a column, and a column always has a collation. */
  if (pass > 0 && !term.collation)
    term.collation = "BINARY";
  return term;
}

const struct expr *bind_subtraction(struct scope *scope, const struct expr *left,
                                    const struct expr *right) {
  bool swapped = left->level > right->level;
  const struct node *shift = node_of(swapped ? left : right);
  const struct expr *other = swapped ? right : left;
  if (!shift->function || shift->function->kind != FUNCTION_SHIFT ||
      shift->expr.level != scope->window_level || other->level == scope->window_level)
    return draft_binary(scope->draft, OP_SUBTRACT, left, right);
  struct function difference = *shift->function;
  difference.kind = FUNCTION_DIFFERENCE;
  difference.other = other;
  difference.swapped = swapped;
  return draft_function(scope->draft, shift->step, difference);
}
