/* The planner's nodes. */
#include "ext/plan/planner.h"

static void limit_height(struct planner *planner, int height) {
  workspace_limit(planner->work, height, LIMIT_HEIGHT, "steps, one after another");
}

struct node *make_node(struct planner *planner, enum node_kind kind, const struct node *input) {
  struct node *node = workspace_allocate(planner->work, 1, sizeof *node);
  *node = (struct node){kind, .id = planner->id_count++};
  workspace_spend(planner->work, LIMIT_EFFORT / LIMIT_PLAN_SIZE);
  if (input)
    node_add_input(planner, node, input);
  return node;
}

#define COPY_LIST(work, items, count)                                                              \
  (items) = workspace_copy_list(work, items, count, sizeof *(items))

struct node *copy_node(struct planner *planner, const struct node *node) {
  struct workspace *work = planner->work;
  struct node *copy = workspace_copy_list(work, node, 1, sizeof *node);
  COPY_LIST(work, copy->inputs, copy->input_count);
  COPY_LIST(work, copy->conditions, copy->condition_count);
  COPY_LIST(work, copy->keys, copy->key_count);
  COPY_LIST(work, copy->fallback_keys, copy->fallback_count);
  COPY_LIST(work, copy->functions, copy->function_count);
  copy->outputs =
      workspace_copy_list(work, node->outputs, node_output_count(node), sizeof *node->outputs);
  if (node->output_names)
    COPY_LIST(work, copy->output_names, copy->column_count);
  return copy;
}

void node_add_input(struct planner *planner, struct node *node, const struct node *input) {
  APPEND(planner->work, node->inputs, node->input_count, input);
  node->height = MAXIMUM(node->height, input->height + 1);
  limit_height(planner, node->height);
}

struct node *make_assertion(struct planner *planner, const struct node *input,
                            const char *refusal) {
  struct node *assertion = make_node(planner, NODE_ASSERT, input);
  assertion->refusal = refusal;
  return assertion;
}

void node_add_condition(struct planner *planner, struct node *node, const struct expr *condition) {
  if (!expr_is_operation(condition, OP_AND) || condition->constant) {
    APPEND(planner->work, node->conditions, node->condition_count, condition);
    return;
  }
  node_add_condition(planner, node, condition->operands[0]);
  node_add_condition(planner, node, condition->operands[1]);
}

static bool same_function(const struct function *a, const struct function *b) {
  return a->kind == b->kind && a->argument == b->argument && a->other == b->other &&
         a->collation == b->collation && a->frame == b->frame && a->offset == b->offset &&
         a->swapped == b->swapped && a->distinct == b->distinct && a->filter == b->filter &&
         a->has_running_total == b->has_running_total &&
         frame_clauses_equal(&a->bounds, &b->bounds) && a->order_count == b->order_count &&
         sort_keys_equal(a->order, b->order, a->order_count);
}

const struct expr *node_add_function(struct planner *planner, struct node *node,
                                     struct function function) {
  workspace_spend(planner->work, node->function_count);
  int index = 0;
  while (index < node->function_count && !same_function(&node->functions[index], &function))
    index++;
  if (index == node->function_count) {
    function.position = node->column_count++;
    APPEND(planner->work, node->functions, node->function_count, function);
  }
  bool passes_on = function_is_extreme(function.kind) || function.kind == FUNCTION_SHIFT ||
                   function.kind == FUNCTION_NTH_VALUE || function.kind == FUNCTION_LAST_VALUE;
  unsigned may = passes_on                          ? function.argument->may
                 : function.kind == FUNCTION_CONCAT ? MAY_BE_TEXT | MAY_SPELL_NUMBER
                                                    : MAY_BE_NUMBER;
  return make_column(planner, node, node->functions[index].position, may, function.argument,
                     function.other);
}

const struct expr *node_add_output(struct planner *planner, struct node *project,
                                   const struct expr *expr, const char *name) {
  int position = project->column_count, names = position;
  project->row_count = 1;
  APPEND(planner->work, project->output_names, names, name);
  APPEND(planner->work, project->outputs, project->column_count, expr);
  return make_column(planner, project, position, expr->may, NULL, NULL);
}

bool node_provides(struct workspace *work, const struct node *node, int id) {
  workspace_spend(work, 1);
  bool found = node->id == id;
  for (int i = 0; !found && i < node->input_count && node_shows_input(node, i); i++)
    found = node_provides(work, node->inputs[i], id);
  return found;
}

bool node_provides_all(struct workspace *work, const struct node *node, const struct expr *expr) {
  if (expr->kind == EXPR_COLUMN)
    return node_provides(work, node, expr->node);
  for (int i = 0; !expr->constant && i < expr->operand_count; i++)
    if (!node_provides_all(work, node, expr->operands[i]))
      return false;
  return true;
}

static void rewrite_at(const struct expr **place, expr_rewriter *rewrite, void *context) {
  if (*place)
    *place = rewrite(context, *place);
}

void node_rewrite(struct planner *planner, struct node *node, expr_rewriter *rewrite,
                  void *context) {
  for (int i = 0; i < node->condition_count; i++)
    rewrite_at(&node->conditions[i], rewrite, context);
  for (int i = 0; i < node->key_count; i++)
    rewrite_at(&node->keys[i].expr, rewrite, context);
  for (int i = 0; i < node->fallback_count; i++)
    rewrite_at(&node->fallback_keys[i].expr, rewrite, context);
  for (int i = 0; i < node->function_count; i++) {
    struct function *function = &node->functions[i];
    rewrite_at(&function->argument, rewrite, context);
    rewrite_at(&function->other, rewrite, context);
    rewrite_at(&function->filter, rewrite, context);
    COPY_LIST(planner->work, function->order, function->order_count);
    for (int k = 0; k < function->order_count; k++)
      rewrite_at(&function->order[k].expr, rewrite, context);
  }
  for (int i = 0; i < node_output_count(node); i++)
    rewrite_at(&node->outputs[i], rewrite, context);
}

struct replacement {
  struct planner *planner;
  column_replacer *replace;
  void *context;
};

static const struct expr *substitute(void *context, const struct expr *expr) {
  const struct replacement *how = context;
  return make_substitution(how->planner, expr, how->replace, how->context);
}

void node_substitute(struct planner *planner, struct node *node, column_replacer *replace,
                     void *context) {
  node_rewrite(planner, node, substitute, &(struct replacement){planner, replace, context});
}

struct outputs_of {
  const struct node *node;
  int row;
};

static const struct expr *output_for(void *context, const struct expr *column) {
  const struct outputs_of *outputs = context;
  const struct node *node = outputs->node;
  return column->node == node->id
             ? node->outputs[outputs->row * node->column_count + column->position]
             : column;
}

const struct expr *make_for_input(struct planner *planner, const struct expr *expr,
                                  const struct node *node, int input) {
  return node->outputs
             ? make_substitution(planner, expr, output_for, &(struct outputs_of){node, input})
             : expr;
}

void rewrite_nodes(struct plan *plan, node_rewriter *rewrite, void *context) {
  const struct node **rewritten =
      workspace_allocate(plan->planner->work, plan->id_count, sizeof *rewritten);
  for (int i = 0; i < plan->node_count; i++) {
    struct node *copy = copy_node(plan->planner, plan->nodes[i]);
    for (int input = 0; input < copy->input_count; input++)
      copy->inputs[input] = rewritten[copy->inputs[input]->id];
    rewritten[plan->nodes[i]->id] = rewrite(plan, copy, context);
  }
  plan->root = rewritten[plan->root->id];
  for (int i = 0; i < plan->subquery_count; i++)
    if (rewritten[plan->subqueries[i]->id])
      plan->subqueries[i] = rewritten[plan->subqueries[i]->id];
}
