/* Binding OVER: named windows, and which node computes a function. */
#include "ext/bind/binder.h"

/* The window with what it inherits, from among the first `visible` of the WINDOW clause. */
static struct syntax_window resolve(struct scope *scope, const struct syntax_window *window,
                                    int visible) {
  if (!window->base)
    return *window;
  const struct syntax_window *named = scope->select->windows;
  workspace_spend(scope->work, visible + strlen(window->base));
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

static struct node bind_keys(struct scope *scope, const struct syntax_window *window) {
  int partition_count = window->partition.count, count = partition_count + window->order.count;
  struct sort_key *keys = workspace_allocate(scope->work, count, sizeof *keys);
  for (int i = 0; i < count; i++) {
    const struct syntax_key *key = i < partition_count ? &window->partition.items[i]
                                                       : &window->order.items[i - partition_count];
    keys[i] = scope_key(scope, bind_before(scope, key->expr, STAGE_WINDOWS, "a window"), key);
  }
  return (struct node){
      .kind = NODE_WINDOW, .key_count = count, .partition_count = partition_count, .keys = keys};
}

static bool same_keys(const struct node *a, const struct node *b) {
  return a->key_count == b->key_count && a->partition_count == b->partition_count &&
         sort_keys_equal(a->keys, b->keys, a->key_count);
}

/* The index of the pass with that frame and those keys. Each pass breaks ties by the order that the
 * one before it left, so passes with equal keys share a node only if no other comes between. */
static int find_pass(struct scope *scope, struct frame_clause frame, struct node keys) {
  struct window_pass wanted = {NULL, frame};
  workspace_spend(scope->work, scope->pass_count);
  for (int i = 0; i < scope->pass_count; i++) {
    const struct window_pass *pass = &scope->passes[i];
    bool same = same_keys(pass->node, &keys);
    if (same && frame_clauses_equal(&pass->frame, &frame))
      return i;
    wanted.node = same ? pass->node : NULL;
  }
  if (!wanted.node) {
    wanted.node = make_node(scope->planner, NODE_WINDOW, NULL);
    wanted.node->keys = keys.keys;
    wanted.node->key_count = keys.key_count;
    wanted.node->partition_count = keys.partition_count;
  }
  wanted.node->pass_count++;
  APPEND(scope->work, scope->passes, scope->pass_count, wanted);
  return scope->pass_count - 1;
}

/* The default stands for a missing row, not for a NULL: shifting a constant tells them apart. */
static const struct expr *bind_shift(struct scope *scope, struct node *node, struct function shift,
                                     const struct expr *fallback) {
  struct planner *planner = scope->planner;
  if (shift.offset == 0)
    return shift.argument;
  const struct expr *shifted = scope_add_function(scope, node, shift);
  if (!fallback || fallback == make_value(planner, value_null()))
    return shifted;
  shift.argument = make_value(planner, value_integer(1));
  const struct expr *missing =
      make_unary(planner, OP_IS_NULL, scope_add_function(scope, node, shift));
  return make_choice(planner, &missing, &fallback, 1, shifted);
}

struct term bind_window_call(struct scope *scope, const struct syntax *call,
                             const struct term *arguments, struct function function,
                             int first_extreme) {
  /* Checked on the way in, since a named window could use itself. */
  if (scope->in_window)
    WORKSPACE_FAIL(scope->work,
                   "a window function cannot be used in a window; compute it in a nested SELECT");
  scope->in_window = true;
  struct syntax_window window = resolve(scope, call->window, scope->select->window_count);
  bool shifts = function.kind == FUNCTION_SHIFT, leads = names_equal(call->text, "lead");
  bool framed = function.kind < FUNCTION_ROW_NUMBER;
  struct frame_clause frame =
      framed ? bind_frame(scope, &window) : frame_of_ranking(function.kind, leads);
  if (framed)
    function_set_frame(&function, frame, window.order.count);
  if (shifts) {
    int64_t rows = 1;
    if (call->count > 1 && !offset_is_literal(arguments[1].expr, &rows))
      function.other = arguments[1].expr;
    function.offset = leads ? rows : -rows;
  }
  int first_in_keys = scope->extreme_count;
  int pass = find_pass(scope, frame, bind_keys(scope, &window));
  extremes_rank(scope, first_in_keys, 1 + pass * RANKS_PER_WINDOW);
  extremes_rank(scope, first_extreme, (pass + 1) * RANKS_PER_WINDOW - first_extreme);
  scope->in_window = false;
  struct node *node = scope->passes[pass].node;
  const struct expr *expr =
      shifts ? bind_shift(scope, node, function, call->count > 2 ? arguments[2].expr : NULL)
             : scope_add_function(scope, node, function);
  struct term term = term_derive(expr, call, arguments);
  /* SQLite hands an earlier pass's result on as a column, and a column always has a collation. */
  if (pass > 0 && !term.collation)
    term.collation = "BINARY";
  return term;
}

const struct expr *bind_subtraction(struct scope *scope, struct term left, struct term right) {
  bool swapped = left.stage > right.stage;
  struct term shift = swapped ? left : right, other = swapped ? right : left;
  for (int i = 0; other.stage < STAGE_WINDOWS && i < scope->pass_count; i++) {
    struct node *window = scope->passes[i].node;
    if (shift.expr->kind != EXPR_COLUMN || shift.expr->node != window->id ||
        window->functions[shift.expr->position].kind != FUNCTION_SHIFT ||
        window->functions[shift.expr->position].other)
      continue;
    struct function difference = window->functions[shift.expr->position];
    difference.kind = FUNCTION_DIFFERENCE;
    difference.other = other.expr;
    difference.swapped = swapped;
    return scope_add_function(scope, window, difference);
  }
  return make_binary(scope->planner, OP_SUBTRACT, left.expr, right.expr);
}
