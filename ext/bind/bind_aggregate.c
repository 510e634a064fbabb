/* Binding a call of an aggregate or a window function. */
#include "ext/bind/binder.h"

static const struct expr *null_unless(struct planner *planner, const struct expr *condition,
                                      const struct expr *value) {
  return make_choice(planner, &condition, &value, 1, make_value(planner, value_null()));
}

/* Aggregates skip NULL, so a row that FILTER leaves out can just as well be NULL. Nothing else may
 * fail in such a row either. */
static void apply_filter(struct scope *scope, const struct syntax *call, enum stage stage,
                         struct function *function) {
  struct planner *planner = scope->planner;
  const struct expr *condition = bind_before(scope, call->filter, stage, "FILTER").expr;
  function->argument = null_unless(
      planner, condition, function->argument ? function->argument : make_integer(planner, 1));
  if (function->kind == FUNCTION_CONCAT && function->other->may_fail)
    function->other = null_unless(planner, condition, function->other);
  for (int i = 0; i < function->order_count; i++)
    if (function->order[i].expr->may_fail)
      function->order[i].expr = null_unless(planner, condition, function->order[i].expr);
  function->filter = function_is_extreme(function->kind) && !call->window ? condition : NULL;
}

static void apply_distinct(struct scope *scope, const struct syntax *call,
                           struct function *function) {
  if (call->window)
    WORKSPACE_FAIL(scope->work, "DISTINCT cannot be used in %s() with OVER", call->text);
  if (call->count != 1 && !(call->count == 2 && function->kind == FUNCTION_PERCENTILE))
    WORKSPACE_FAIL(scope->work, "%s() with DISTINCT must have exactly one argument", call->text);
  function->distinct = !function_is_extreme(function->kind);
}

/* Only group_concat shows the order of its rows. */
static void apply_order(struct scope *scope, const struct syntax *call, struct function *function) {
  if (call->window)
    WORKSPACE_FAIL(scope->work, "ORDER BY cannot be used in %s() with OVER", call->text);
  function->order = workspace_allocate(scope->work, call->order.count, sizeof *function->order);
  for (int i = 0; i < call->order.count; i++) {
    const struct syntax_key *key = &call->order.items[i];
    function->order[i] =
        scope_key(scope, bind_before(scope, key->expr, STAGE_GROUPS, "an aggregate"), key);
  }
  function->order_count = function->kind == FUNCTION_CONCAT ? call->order.count : 0;
}

static const struct expr *bind_percent(struct scope *scope, const struct syntax *call,
                                       const struct expr *percent) {
  if (percent &&
      (!percent->constant || (percent->kind == EXPR_VALUE &&
                              (percent->value.tag == TAG_NULL || percent->value.bits > 100))))
    WORKSPACE_FAIL(scope->work, "the percentage in %s() must be a constant from 0 to 100",
                   call->text);
  return percent ? percent : make_integer(scope->planner, 50);
}

/* All of an aggregate or window function but its frame and offset. */
static struct function bind_function(struct scope *scope, const struct syntax *call,
                                     const struct builtin *builtin, const struct term *arguments) {
  struct planner *planner = scope->planner;
  enum stage stage = call->window ? STAGE_WINDOWS : STAGE_GROUPS;
  for (int i = 0; i < call->count; i++)
    scope_require_before(scope, arguments[i], stage,
                         call->window ? "a window function" : "an aggregate");
  struct function function = {builtin->kind, .argument = call->count ? arguments[0].expr : NULL};
  const struct expr *second = call->count > 1 ? arguments[1].expr : NULL;
  function.has_running_total = function.kind >= FUNCTION_SUM && function.kind <= FUNCTION_AVG &&
                               !name_has_gpu_prefix(call->text);
  if (call->distinct)
    apply_distinct(scope, call, &function);
  if (function.distinct || (function_is_extreme(function.kind) && !name_has_gpu_prefix(call->text)))
    function.collation = scope_collation(scope, arguments[0].collation, arguments[0].expr->may);
  if (function.kind == FUNCTION_PERCENTILE)
    function.other = bind_percent(scope, call, second);
  if (function.kind == FUNCTION_CONCAT)
    function.other =
        second ? second
               : make_expr(planner, &(struct expr){EXPR_LITERAL, .text = "','"}, MAY_BE_TEXT);
  if (function.kind == FUNCTION_NTH_VALUE)
    function.other = second ? second : make_integer(planner, 1);
  if (function.kind == FUNCTION_NTILE)
    function.argument = make_unary(planner, OP_TO_INTEGER, arguments[0].expr);
  if (call->order.count)
    apply_order(scope, call, &function);
  if (call->filter)
    apply_filter(scope, call, stage, &function);
  return function;
}

static const struct expr *add_to_group(struct scope *scope, const struct syntax *call,
                                       struct function function) {
  const struct expr *column = scope_add_function(scope, scope->group, function);
  if (function_is_extreme(function.kind) && !name_has_gpu_prefix(call->text))
    APPEND(scope->work, scope->extremes, scope->extreme_count,
           (struct extreme_call){call, .position = column->position});
  return column;
}

OUT_OF_LINE struct term bind_aggregate(struct scope *scope, const struct syntax *call,
                                       const struct builtin *builtin) {
  /* A window over an aggregate is the deepest that is legal. The way back would refuse any more
   * too, but these frames are too large for a small stack to hold many. */
  if (++scope->open_aggregates > 3)
    WORKSPACE_FAIL(
        scope->work,
        "an aggregate cannot be used in FILTER or in an aggregate; compute it in a nested SELECT");
  bool above_windows = scope->above_windows, above_one_group = scope->above_one_group;
  int first_extreme = scope->extreme_count;
  int own_reads = scope->own_reads, outer_reads = scope->outer_reads;
  scope->above_windows = false;
  scope->above_one_group = above_one_group && call->window;
  const struct term *arguments = bind_operands(scope, call);
  struct function function = bind_function(scope, call, builtin, arguments);
  if (!call->window && scope->own_reads == own_reads && scope->outer_reads > outer_reads)
    WORKSPACE_FAIL(
        scope->work,
        "%s() of an outer query's columns alone is not supported in a subquery; compute it in "
        "a nested SELECT in that query's FROM",
        call->text);
  struct term term = call->window
                         ? bind_window_call(scope, call, arguments, function, first_extreme)
                         : term_derive(add_to_group(scope, call, function), call, arguments);
  term.stage = call->window ? STAGE_WINDOWS : STAGE_GROUPS;
  scope->above_windows = above_windows;
  scope->above_one_group = above_one_group;
  /* SQLite hands an aggregate to a window as a column, and a column always has a collation. */
  if (!call->window && above_windows && !term.collation)
    term.collation = "BINARY";
  scope->open_aggregates--;
  return term;
}
