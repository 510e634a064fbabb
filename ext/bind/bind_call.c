/* Binding a call, and the whole of one that is of a scalar function. */
#include "ext/bind/binder.h"

static bool host_has_scalar(const struct dialect *dialect, const char *name) {
  for (int i = 0; i < dialect->function_count; i++)
    if (!dialect->functions[i].aggregate && names_equal(dialect->functions[i].name, name))
      return true;
  return false;
}

/* An aggregate gets no advice: SQLite would have to be handed every row. */
static _Noreturn void refuse_function(struct scope *scope, const char *name) {
  if (names_equal(name, "random") || names_equal(name, "randomblob"))
    WORKSPACE_FAIL(scope->work, "%s is not supported, since its value changes between runs", name);
  WORKSPACE_FAIL(scope->work, "the function %.100s() is not supported%s", name,
                 host_has_scalar(scope->binder->catalog->dialect, name)
                     ? "; store its results in a column of the source, or if the SELECT returns "
                       "few rows, call it on those"
                     : "");
}

/* A function that compares uses the first collation among its arguments. */
static enum collation call_collation(struct scope *scope, const struct term *arguments, int count) {
  const char *name = NULL;
  int texts = 0;
  for (int i = 0; i < count; i++) {
    name = name ? name : arguments[i].collation;
    texts += (arguments[i].expr->may & MAY_BE_TEXT) != 0;
  }
  return scope_collation(scope, name, texts > 1 ? MAY_BE_TEXT : 0);
}

/* iif(a, b, c, d, e) is CASE WHEN a THEN b WHEN c THEN d ELSE e END. */
static const struct expr *bind_if(struct scope *scope, const struct expr *const *operands,
                                  int count) {
  const struct expr *chain =
      count % 2 ? operands[count - 1] : make_value(scope->planner, value_null());
  for (int i = count / 2 * 2 - 2; i >= 0; i -= 2)
    chain = make_choice(scope->planner, &operands[i], &operands[i + 1], 1, chain);
  return chain;
}

OUT_OF_LINE static bool note_call(struct scope *scope, const struct builtin *builtin, int count,
                                  bool prefixed) {
  struct plan *plan = scope->binder->plan;
  if (!prefixed)
    scope_note_use(scope, NULL,
                   (struct inner_use){builtin->name, count, builtin->form == BUILTIN_WINDOW});
  for (int i = 0; i < plan->call_count; i++)
    if (plan->calls[i].argument_count == count && plan->calls[i].prefixed == prefixed &&
        strcmp(plan->calls[i].name, builtin->name) == 0)
      return plan->calls[i].replaced;
  struct call call = {builtin->name, count, .aggregate = builtin->form >= BUILTIN_AGGREGATE,
                      .prefixed = prefixed, .on_host = builtin->form < BUILTIN_ABS};
  call.replaced = dialect_replaces(scope->binder->catalog->dialect, &call);
  APPEND(scope->work, plan->calls, plan->call_count, call);
  return call.replaced;
}

bool bind_note_call(struct scope *scope, const struct builtin *builtin, int count) {
  return note_call(scope, builtin, count, false);
}

/* CURRENT_DATE is date(), and so on. The host cannot be asked for one by its own name. */
static const struct expr *bind_current(struct scope *scope, const struct builtin *current,
                                       bool replaced) {
  const char *part = current->name + strlen("current_");
  const struct builtin *same = builtin_find(strcmp(part, "timestamp") == 0 ? "datetime" : part, 0);
  if (replaced || bind_note_call(scope, same, 1))
    WORKSPACE_FAIL(
        scope->work,
        "the application has replaced %s(), so %s is not supported; pass the time as a parameter",
        replaced ? current->name : same->name, current->name);
  return bind_date(scope, same,
                   (struct expr){EXPR_CALL, .text = same->name, .function = same->function});
}

/* json_valid(x) is how a query keeps malformed text from the others. */
static bool fails_on_some_text(const struct builtin *builtin, int count) {
  return builtin->name[0] == '-' || (strncmp(builtin->name, "json", 4) == 0 &&
                                     !(count == 1 && strcmp(builtin->name, "json_valid") == 0));
}

static const struct expr *bind_scalar(struct scope *scope, const struct builtin *builtin,
                                      const struct term *arguments, int count) {
  const struct expr **operands = workspace_allocate(scope->work, count, sizeof *operands);
  unsigned may = 0;
  for (int i = 0; i < count; i++)
    may |= (operands[i] = arguments[i].expr)->may;
  struct expr pattern = {
      .kind = EXPR_CALL, .text = builtin->name, .operand_count = count, .operands = operands};
  /* || is the one operator here that is no function to SQLite. */
  bool replaced = strcmp(builtin->name, "||") != 0 && bind_note_call(scope, builtin, count);
  pattern.may_fail = replaced || fails_on_some_text(builtin, count);
  pattern.replaced = replaced;
  pattern.function = replaced ? CALL_NONE : builtin->function;
  bool dates = builtin->form == BUILTIN_DATE || builtin->form == BUILTIN_CURRENT;
  switch (replaced && !dates ? BUILTIN_ANY : builtin->form) {
  case BUILTIN_HINT:
    return operands[0];
  case BUILTIN_ABS:
    return make_unary(scope->planner, OP_ABS, operands[0]);
  case BUILTIN_COALESCE:
    return make_chain(scope->planner, OP_COALESCE, operands, count);
  case BUILTIN_IF:
    return bind_if(scope, operands, count);
  case BUILTIN_NULLIF:
    pattern.kind = EXPR_OPERATION;
    pattern.operation = OP_NULLIF;
    pattern.text = NULL;
    pattern.collation = call_collation(scope, arguments, count);
    return make_expr(scope->planner, &pattern, operands[0]->may);
  case BUILTIN_EXTREME:
    pattern.collation = call_collation(scope, arguments, count);
    pattern.operation = strcmp(builtin->name, "min") == 0 ? OP_LEAST : OP_GREATEST;
    pattern.kind = count == 2 ? EXPR_OPERATION : EXPR_CALL;
    pattern.text = count == 2 ? NULL : pattern.text;
    return make_expr(scope->planner, &pattern, may);
  case BUILTIN_DATE:
    return bind_date(scope, builtin, pattern);
  case BUILTIN_CURRENT:
    return bind_current(scope, builtin, replaced);
  case BUILTIN_NUMBER:
    return make_expr(scope->planner, &pattern, MAY_BE_NUMBER);
  case BUILTIN_TEXT:
    return make_expr(scope->planner, &pattern, MAY_BE_TEXT | MAY_SPELL_NUMBER | MAY_SAY_ANY_WORD);
  default:
    return make_expr(scope->planner, &pattern, MAY_BE_ANYTHING | MAY_SAY_ANY_WORD);
  }
}

/* One of the application's, under a name that can be printed as it is. NULL if there is none. */
static const struct builtin *find_registered(struct scope *scope, const struct syntax *call) {
  const struct catalog *catalog = scope->binder->catalog;
  struct token word = token_read(call->text);
  if (!catalog->trusted || word.kind != TOKEN_WORD || word.length != strlen(call->text) ||
      !token_is_name(word))
    return NULL;
  for (int i = 0; i < catalog->dialect->function_count; i++) {
    const struct host_function *function = &catalog->dialect->functions[i];
    if (function->aggregate || !names_equal(function->name, call->text) ||
        !host_function_replaces(function,
                                &(struct call){function->name, .argument_count = call->count}))
      continue;
    struct builtin *registered = workspace_allocate(scope->work, 1, sizeof *registered);
    *registered = (struct builtin){workspace_copy(scope->work, function->name, word.length),
                                   call->count, call->count, .form = BUILTIN_ANY};
    return registered;
  }
  return NULL;
}

OUT_OF_LINE static const struct builtin *find_builtin(struct scope *scope,
                                                      const struct syntax *call) {
  const struct builtin *builtin = builtin_find(call->text, call->count);
  if (!builtin && !(builtin = find_registered(scope, call)))
    refuse_function(scope, call->text);
  if (!builtin_takes(builtin, call->count))
    WORKSPACE_FAIL(scope->work, "wrong number of arguments to %s(): %d", call->text, call->count);
  if (builtin->form == BUILTIN_WINDOW && !call->window)
    WORKSPACE_FAIL(scope->work, "%s() needs an OVER clause", call->text);
  if (builtin->form < BUILTIN_AGGREGATE && call->window)
    WORKSPACE_FAIL(scope->work, "%s() is not a window function, and takes no OVER", call->text);
  if (builtin->form != BUILTIN_AGGREGATE && (call->filter || call->order.count))
    WORKSPACE_FAIL(scope->work, "%s() is not an aggregate, and takes no %s", call->text,
                   call->filter ? "FILTER" : "ORDER BY");
  return builtin;
}

OUT_OF_LINE static struct term bind_scalar_call(struct scope *scope, const struct syntax *call,
                                                const struct builtin *builtin,
                                                const struct term *arguments) {
  struct term term =
      term_derive(bind_scalar(scope, builtin, arguments, call->count), call, arguments);
  if (builtin->form == BUILTIN_HINT && term.expr == arguments->expr) {
    term.as_condition = arguments->as_condition;
    term.shape = arguments->shape >= SHAPE_COLUMN ? arguments->shape : SHAPE_OTHER;
  }
  return term;
}

struct term bind_call(struct scope *scope, const struct syntax *call) {
  const struct builtin *builtin = find_builtin(scope, call);
  if (builtin->form < BUILTIN_AGGREGATE)
    return bind_scalar_call(scope, call, builtin, bind_operands(scope, call));
  note_call(scope, builtin, call->count, name_has_gpu_prefix(call->text));
  return bind_aggregate(scope, call, builtin);
}
