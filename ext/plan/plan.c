#include "ext/plan/plan.h"

void expr_inherit(struct expr *expr) {
  for (int i = 0; i < expr->operand_count; i++) {
    const struct expr *operand = expr->operands[i];
    expr->varies |= operand->varies;
    expr->may_fail |= operand->may_fail;
    expr->costly |= operand->costly;
    expr->on_host |= operand->on_host;
    expr->replaced |= operand->replaced;
    expr->has_variants |= operand->has_variants;
    expr->reads_dates |= operand->reads_dates;
  }
}

void expr_visit_leaves(const struct expr *expr, expr_visitor *visit, void *context) {
  if (!expr)
    return;
  if (expr->kind == EXPR_COLUMN || expr->constant) {
    visit(context, expr);
    return;
  }
  for (int i = 0; i < expr->operand_count; i++)
    expr_visit_leaves(expr->operands[i], visit, context);
}

void expr_visit_inputs(const struct expr *expr, expr_visitor *visit, void *context) {
  if (!expr || (expr->constant && !expr->varies))
    return;
  if (expr_is_input(expr))
    visit(context, expr);
  for (int i = 0; i < expr->operand_count; i++)
    expr_visit_inputs(expr->operands[i], visit, context);
}

bool sort_keys_equal(const struct sort_key *a, const struct sort_key *b, int count) {
  for (int i = 0; i < count; i++)
    if (a[i].expr != b[i].expr || a[i].collation != b[i].collation ||
        a[i].descending != b[i].descending || a[i].nulls_last != b[i].nulls_last)
      return false;
  return true;
}

void function_visit(const struct function *function, expr_visitor *visit, void *context) {
  const struct expr *exprs[] = {function->argument, function->other, function->filter,
                                function->bounds.start_offset, function->bounds.end_offset};
  for (size_t i = 0; i < LENGTH_OF(exprs); i++)
    if (exprs[i])
      visit(context, exprs[i]);
  for (int i = 0; i < function->order_count; i++)
    visit(context, function->order[i].expr);
}

struct leaf_visit {
  expr_visitor *visit;
  void *context;
};

static void visit_leaves(void *context, const struct expr *expr) {
  const struct leaf_visit *leaves = context;
  expr_visit_leaves(expr, leaves->visit, leaves->context);
}

void node_visit_leaves(const struct node *node, const uint8_t *used, expr_visitor *visit,
                       void *context) {
  for (int i = 0; i < node->condition_count; i++)
    expr_visit_leaves(node->conditions[i], visit, context);
  /* The sides of an IN are also computed apart, to look for NULLs, so they are leaves too. */
  for (int i = 0; i < node->member_count; i++)
    for (int side = 0; node->conditions[i]->constant && side < 2; side++)
      visit(context, node->conditions[i]->operands[side]);
  for (int i = 0; i < node->watch_count; i++)
    expr_visit_leaves(node->watches[i], visit, context);
  for (int i = 0; i < node->key_count; i++)
    expr_visit_leaves(node->keys[i].expr, visit, context);
  for (int i = 0; i < node->fallback_count; i++)
    expr_visit_leaves(node->fallback_keys[i].expr, visit, context);
  for (int i = 0; i < node->function_count; i++)
    if (!used || used[node->functions[i].position] || node->functions[i].picks_row)
      function_visit(&node->functions[i], visit_leaves, &(struct leaf_visit){visit, context});
  for (int i = 0; i < node_output_count(node); i++)
    if (!used || used[i % node->column_count])
      expr_visit_leaves(node->outputs[i], visit, context);
  expr_visit_leaves(node->limit, visit, context);
  expr_visit_leaves(node->offset, visit, context);
}

struct node *node_create_outer(struct arena *arena, const struct plan *plan, enum node_kind kind,
                               const struct node *input, struct status *status) {
  struct {
    struct node node;
    const struct node *input;
  } *made = arena_allocate(arena, 1, sizeof *made, status);
  if (!made)
    return NULL;
  made->input = input;
  made->node = (struct node){kind, MAXIMUM(input->id + 1, plan->id_count), .input_count = 1,
                             .inputs = &made->input};
  return &made->node;
}
