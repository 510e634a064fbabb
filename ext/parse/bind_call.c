/* Binding a call: of a scalar function, or of an aggregate with or without a window. */
#include "ext/parse/scope.h"

static _Noreturn void refuse_function(struct scope *scope, const char *name) {
  static const char *const changing[] = {"random", "randomblob", "current_date", "current_time",
                                         "current_timestamp"};
  for (size_t i = 0; i < LENGTH_OF(changing); i++)
    if (names_equal(name, changing[i]))
      WORKSPACE_FAIL(scope->work,
                     "%s is not supported, since its value changes between runs; " USE_OUTER_QUERY,
                     name);
  WORKSPACE_FAIL(scope->work, "the function %.100s() is not supported; " USE_OUTER_QUERY, name);
}

static void refuse_clock(struct scope *scope, const char *name, const struct term *arguments,
                         int count) {
  int time_value = strcmp(name, "strftime") == 0;
  int time_values = strcmp(name, "timediff") == 0 ? 2 : 1;
  if (count <= time_value)
    WORKSPACE_FAIL(scope->work,
                   "%s() with no time value is not supported, since it means now; " USE_OUTER_QUERY,
                   name);
  for (int i = time_value; i < count; i++)
    if (node_of(arguments[i].expr)->may &
        (MAY_SAY_NOW | (i < time_value + time_values ? MAY_SAY_SUBSEC : 0)))
      WORKSPACE_FAIL(scope->work,
                     "%s() with 'now', 'localtime' or 'utc' is not supported, since it depends on "
                     "the clock or the time zone; " USE_OUTER_QUERY,
                     name);
}

/* A function that compares uses the first collation among its arguments. */
static enum collation call_collation(struct scope *scope, const struct term *arguments, int count) {
  const char *name = NULL;
  int texts = 0;
  for (int i = 0; i < count; i++) {
    name = name ? name : arguments[i].collation;
    texts += (node_of(arguments[i].expr)->may & MAY_BE_TEXT) != 0;
  }
  return scope_collation(scope, name, texts > 1 ? MAY_BE_TEXT : 0);
}

/* iif(a, b, c, d, e) is CASE WHEN a THEN b WHEN c THEN d ELSE e END. */
static const struct expr *bind_if(struct scope *scope, const struct expr *const *operands,
                                  int count) {
  const struct expr *chain =
      count % 2 ? operands[count - 1] : draft_value(scope->draft, value_null());
  for (int i = count / 2 * 2 - 2; i >= 0; i -= 2)
    chain = draft_choice(scope->draft, &operands[i], &operands[i + 1], 1, chain);
  return chain;
}

static const struct expr *bind_scalar(struct scope *scope, const struct builtin *builtin,
                                      const struct term *arguments, int count) {
  const struct expr **operands = workspace_allocate(scope->work, count, sizeof *operands);
  unsigned may = 0;
  for (int i = 0; i < count; i++)
    may |= node_of(operands[i] = arguments[i].expr)->may;
  struct expr shape = {
      .kind = EXPR_CALL, .text = builtin->name, .operand_count = count, .operands = operands};
  switch (builtin->form) {
  case BUILTIN_HINT:
    return operands[0];
  case BUILTIN_ABS:
    return draft_unary(scope->draft, OP_ABS, operands[0]);
  case BUILTIN_COALESCE:
    return draft_chain(scope->draft, OP_COALESCE, operands, count);
  case BUILTIN_IF:
    return bind_if(scope, operands, count);
  case BUILTIN_NULLIF:
    shape.kind = EXPR_OPERATION;
    shape.operation = OP_NULLIF;
    shape.text = NULL;
    shape.collation = call_collation(scope, arguments, count);
    return draft_node(scope->draft, &shape, node_of(operands[0])->may);
  case BUILTIN_EXTREME:
    shape.collation = call_collation(scope, arguments, count);
    return draft_node(scope->draft, &shape, may);
  case BUILTIN_DATE:
    refuse_clock(scope, builtin->name, arguments, count);
    return draft_node(scope->draft, &shape, MAY_BE_ANYTHING);
  case BUILTIN_NUMBER:
    return draft_node(scope->draft, &shape, MAY_BE_NUMBER);
  case BUILTIN_TEXT:
    return draft_node(scope->draft, &shape, MAY_BE_TEXT | MAY_SPELL_NUMBER);
  default:
    return draft_node(scope->draft, &shape, MAY_BE_ANYTHING);
  }
}

/* Aggregates skip NULL, so a row that FILTER leaves out can just as well be NULL. */
static const struct expr *apply_filter(struct scope *scope, const struct syntax *filter,
                                       const struct expr *argument, int level) {
  const struct expr *condition = bind_before(scope, filter, level, "FILTER").expr;
  if (!argument)
    argument = draft_value(scope->draft, value_integer(1));
  return draft_choice(scope->draft, &condition, &argument, 1,
                      draft_value(scope->draft, value_null()));
}

/* All of an aggregate or window function but its frame and offset. */
static struct function bind_function(struct scope *scope, const struct syntax *call,
                                     const struct builtin *builtin, const struct term *arguments) {
  int level = call->window ? scope->window_level : scope->group->level;
  for (int i = 0; i < call->count; i++)
    scope_require_before(scope, arguments[i].expr, level,
                         call->window ? "a window function" : "an aggregate");
  struct function function = {.kind = builtin->kind};
  bool extreme = function.kind == FUNCTION_MIN || function.kind == FUNCTION_MAX;
  if (call->distinct && function.kind == FUNCTION_COUNT && call->count && !call->window)
    function.kind = FUNCTION_COUNT_DISTINCT;
  else if (call->distinct && (!extreme || call->window))
    WORKSPACE_FAIL(scope->work,
                   "DISTINCT in %s()%s is not supported; apply it to a nested SELECT DISTINCT, "
                   "or " USE_OUTER_QUERY,
                   call->text, call->window ? " with OVER" : "");
  if (call->count)
    function.argument = arguments[0].expr;
  if (function.kind == FUNCTION_COUNT_DISTINCT || (extreme && !name_has_gpu_prefix(call->text)))
    function.collation =
        scope_collation(scope, arguments[0].collation, node_of(arguments[0].expr)->may);
  if (function.kind == FUNCTION_PERCENTILE) {
    const struct expr *percent =
        call->count == 2 ? arguments[1].expr : draft_value(scope->draft, value_integer(50));
    if (percent->level >= 0 || (percent->kind == EXPR_VALUE &&
                                (percent->value.tag == TAG_NULL || percent->value.bits > 100)))
      WORKSPACE_FAIL(scope->work, "the percentage in %s() must be a constant from 0 to 100",
                     call->text);
    function.other = percent;
  }
  if (call->filter)
    function.argument = apply_filter(scope, call->filter, function.argument, level);
  return function;
}

static const struct builtin *find_builtin(struct scope *scope, const struct syntax *call) {
  const struct builtin *builtin = builtin_find(call->text, call->count);
  if (!builtin)
    refuse_function(scope, call->text);
  if (!builtin_takes(builtin, call->count))
    WORKSPACE_FAIL(scope->work, "wrong number of arguments to %s(): %d", call->text, call->count);
  if (builtin->form == BUILTIN_WINDOW && !call->window)
    WORKSPACE_FAIL(scope->work, "%s() needs an OVER clause", call->text);
  if (builtin->form < BUILTIN_AGGREGATE && call->window)
    WORKSPACE_FAIL(scope->work, "%s() is not a window function, and takes no OVER", call->text);
  if (builtin->form != BUILTIN_AGGREGATE && call->filter)
    WORKSPACE_FAIL(scope->work, "%s() is not an aggregate, and takes no FILTER", call->text);
  return builtin;
}

struct term bind_call(struct scope *scope, const struct syntax *call) {
  const struct builtin *builtin = find_builtin(scope, call);
  if (builtin->form < BUILTIN_AGGREGATE) {
    const struct term *arguments = bind_operands(scope, call);
    return term_derive(bind_scalar(scope, builtin, arguments, call->count), call, arguments);
  }
  bool above_windows = scope->above_windows;
  scope->above_windows = false;
  const struct term *arguments = bind_operands(scope, call);
  struct function function = bind_function(scope, call, builtin, arguments);
  struct term term =
      call->window
          ? bind_window_call(scope, call, arguments, function)
          : term_derive(draft_function(scope->draft, scope->group, function), call, arguments);
  scope->above_windows = above_windows;
  /* SQLite hands an aggregate to a window as a column, and a column always has a collation. */
  if (!call->window && above_windows && !term.collation)
    term.collation = "BINARY";
  return term;
}
