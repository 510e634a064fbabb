/* SQLite runs a subquery only for the rows that reach it, in a CASE or after an AND. gpusort joins
 * it to every row. So a call in it that may fail on the row's values is put under the same
 * condition. */
#include "ext/bind/binder.h"

enum guarding { GUARDS_NOTHING, GUARDS_AND, GUARDS_OR, GUARDS_CHOICE, GUARDS_COALESCE };

static enum guarding guarding_of(const struct scope *scope, const struct syntax *syntax) {
  if (syntax->kind == SYNTAX_OPERATION)
    return syntax->operation == OP_AND  ? GUARDS_AND
           : syntax->operation == OP_OR ? GUARDS_OR
                                        : GUARDS_NOTHING;
  const struct builtin *builtin =
      syntax->kind == SYNTAX_CALL ? builtin_find(syntax->text, syntax->count) : NULL;
  if (!builtin || dialect_replaces(scope->binder->catalog->dialect,
                                   &(struct call){builtin->name, .argument_count = syntax->count}))
    return syntax->kind == SYNTAX_CASE ? GUARDS_CHOICE : GUARDS_NOTHING;
  return builtin->form == BUILTIN_IF         ? GUARDS_CHOICE
         : builtin->form == BUILTIN_COALESCE ? GUARDS_COALESCE
                                             : GUARDS_NOTHING;
}

static const struct expr *is_not(struct planner *planner, const struct expr *expr, bool truth) {
  return make_binary(planner, OP_IS_NOT, make_unary(planner, OP_NOT, expr),
                     make_integer(planner, !truth));
}

/* What must hold of operand `earlier` for operand `later` to matter; NULL if nothing need. */
static const struct expr *condition_on(struct scope *scope, const struct syntax *syntax,
                                       enum guarding guarding, const struct term *terms,
                                       int earlier, int later) {
  struct planner *planner = scope->planner;
  if (guarding == GUARDS_COALESCE)
    return make_unary(planner, OP_IS_NULL, terms[earlier].expr);
  if (guarding != GUARDS_CHOICE)
    return is_not(planner, terms[earlier].expr, guarding == GUARDS_OR);
  bool has_base = syntax->kind == SYNTAX_CASE && syntax->count % 2 == 0;
  if (earlier % 2 != has_base)
    return NULL;
  const struct expr *when =
      has_base ? bind_comparison(scope, OP_EQUAL, terms, &terms[earlier]) : terms[earlier].expr;
  return later == earlier + 1 ? when : is_not(planner, when, true);
}

struct guard {
  struct scope *scope;
  const struct syntax *syntax;
  const struct term *terms;
  struct subquery *subquery;
  int operand;
  const struct expr *condition; /* made when it is first needed */
  bool reads_outside;
};

static const struct expr *condition_of(struct guard *guard) {
  struct scope *scope = guard->scope;
  enum guarding guarding = guarding_of(scope, guard->syntax);
  struct node all = {0};
  for (int i = 0; i < guard->operand; i++) {
    const struct expr *one =
        condition_on(scope, guard->syntax, guarding, guard->terms, i, guard->operand);
    if (one)
      node_add_condition(scope->planner, &all, one);
  }
  return all.condition_count
             ? make_chain(scope->planner, OP_AND, all.conditions, all.condition_count)
             : make_integer(scope->planner, 1);
}

static void note_outer_column(void *context, const struct expr *leaf) {
  struct guard *guard = context;
  guard->reads_outside |= leaf->kind == EXPR_COLUMN && leaf->node < guard->subquery->first_id;
}

/* A call that reads only the subquery's own rows is left alone, since it may be a join's key. */
static const struct expr *guard_calls(void *context, const struct expr *expr) {
  struct guard *guard = context;
  struct planner *planner = guard->scope->planner;
  if (!expr->may_fail || expr->constant)
    return expr;
  workspace_spend(planner->work, expr->size);
  if (expr->kind != EXPR_CALL && !expr_is_operation(expr, OP_ABS)) {
    const struct expr **operands =
        workspace_allocate(planner->work, expr->operand_count, sizeof *operands);
    for (int i = 0; i < expr->operand_count; i++)
      operands[i] = guard_calls(guard, expr->operands[i]);
    return make_with_operands(planner, expr, operands);
  }
  guard->reads_outside = false;
  expr_visit_leaves(expr, note_outer_column, guard);
  if (!guard->reads_outside)
    return expr;
  if (!guard->condition) {
    guard->condition = condition_of(guard);
    APPEND(planner->work, guard->subquery->reads, guard->subquery->read_count, guard->condition);
  }
  return make_choice(planner, &guard->condition, &expr, 1, make_value(planner, value_null()));
}

/* The nodes are still the binder's to change. A shared input reads nothing outside itself. */
static void guard_tree(struct guard *guard, const struct node *node) {
  workspace_spend(guard->scope->work, 1);
  if (node->shares_input)
    return;
  node_rewrite(guard->scope->planner, (struct node *)node, guard_calls, guard);
  for (int i = 0; i < node->input_count; i++)
    guard_tree(guard, node->inputs[i]);
}

OUT_OF_LINE void guard_subqueries(struct scope *scope, const struct syntax *syntax,
                                  const struct term *terms, int operand, int first_subquery) {
  if (!guarding_of(scope, syntax))
    return;
  for (int i = first_subquery; i < scope->subquery_count; i++) {
    struct guard guard = {scope, syntax, terms, scope->subqueries[i], .operand = operand};
    guard_tree(&guard, guard.subquery->join);
    guard_tree(&guard, guard.subquery->right);
  }
}
