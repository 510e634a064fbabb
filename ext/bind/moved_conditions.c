#include "ext/bind/moved_conditions.h"

#include "ext/plan/key_reads.h"

const struct expr *make_variants(struct planner *planner, const struct node *assertion,
                                 const struct expr *outside, const struct expr *inside) {
  const struct expr *operands[] = {outside, inside};
  struct expr pattern = {EXPR_VARIANTS, .node = assertion->id, .operand_count = 2,
                         .operands = operands};
  return make_expr(planner, &pattern, outside->may | inside->may);
}

/* Takes the inside of the variants at one assertion, or with NULL the outside of all. */
static const struct expr *choose_variants(struct planner *planner, const struct expr *expr,
                                          const struct node *assertion) {
  if (!expr->has_variants)
    return expr;
  if (expr->kind == EXPR_VARIANTS && (!assertion || expr->node == assertion->id))
    return choose_variants(planner, expr->operands[assertion != NULL], assertion);
  workspace_spend(planner->work, LIMIT_EFFORT / LIMIT_PLAN_SIZE);
  const struct expr **operands =
      workspace_allocate(planner->work, expr->operand_count, sizeof *operands);
  for (int i = 0; i < expr->operand_count; i++)
    operands[i] = choose_variants(planner, expr->operands[i], assertion);
  return make_with_operands(planner, expr, operands);
}

/* The expression as it is where it was written. */
static const struct expr *expr_without_variants(struct planner *planner, const struct expr *expr) {
  return choose_variants(planner, expr, NULL);
}

/* Of an IN (SELECT ...), just the left operand is followed, as an IN that has no list. */
static bool is_lone_operand(const struct expr *condition) {
  return condition->kind == EXPR_IN && condition->operand_count == 1;
}

/* What decides whether a row passes: 1 or 0, or else that operand. */
static const struct expr *truth_of(struct planner *planner, const struct expr *condition) {
  if (is_lone_operand(condition))
    return expr_without_variants(planner, condition->operands[0]);
  return make_binary(planner, OP_IS,
                     make_unary(planner, OP_NOT, expr_without_variants(planner, condition)),
                     make_integer(planner, 0));
}

static const struct expr *move_below_assertion(struct planner *planner, struct node *assertion,
                                               const struct expr *condition) {
  const struct expr *inside = choose_variants(planner, condition, assertion);
  if (inside != condition)
    node_add_condition(planner, assertion,
                       make_binary(planner, is_lone_operand(condition) ? OP_IS : OP_LESS_EQUAL,
                                   truth_of(planner, condition), truth_of(planner, inside)));
  return inside;
}

static void add_watch(struct planner *planner, struct node *node, const struct expr *watch) {
  workspace_spend(planner->work, node->watch_count);
  for (int i = 0; i < node->watch_count; i++)
    if (node->watches[i] == watch)
      return;
  APPEND(planner->work, node->watches, node->watch_count, watch);
}

struct sides {
  struct planner *planner;
  const struct node *join;
};

static const struct expr *column_on_right(void *context, const struct expr *column) {
  const struct sides *sides = context;
  const struct node *right = sides->join->inputs[1];
  return make_column(sides->planner, right, column->position, right->outputs[column->position]->may,
                     NULL, NULL);
}

/* The join of an INTERSECT or EXCEPT is of two projections that have the same columns. */
static const struct expr *on_right(struct planner *planner, const struct node *join,
                                   const struct expr *condition) {
  return make_substitution(planner, condition, column_on_right, &(struct sides){planner, join});
}

/* Returns whether SQLite may move the condition below the node. Below a GROUP BY or a window, that
 * is only if it reads nothing but keys which compare as BINARY. */
static bool watch(struct planner *planner, struct node *node, const struct expr *condition,
                  bool surely_moves) {
  const struct expr *plain = expr_without_variants(planner, condition);
  int count = node->kind == NODE_WINDOW ? node->partition_count : node->key_count;
  if (node->kind != NODE_DISTINCT && !node->is_set_operation &&
      !(count && expr_is_decided_by(plain, node->keys, count)))
    return false;
  if (plain->constant || condition_only_compares_keys(plain, node->keys, count))
    return true;
  node->applies_watches = surely_moves && (node->applies_watches || !node->watch_count);
  add_watch(planner, node, truth_of(planner, plain));
  struct node *join = (struct node *)node->inputs[0];
  if (node->is_set_operation && join->kind == NODE_JOIN)
    add_watch(planner, join,
              make_binary(planner, OP_IS_NOT, truth_of(planner, plain),
                          truth_of(planner, on_right(planner, join, plain))));
  return true;
}

/* SQLite moves no condition into a DISTINCT that has windows too, unless they allow it. */
static bool keeps_certainty(const struct node *node) {
  const struct node *below = node->input_count ? node->inputs[0] : node;
  while (below->kind == NODE_JOIN && below->join >= JOIN_FIRST)
    below = below->inputs[0];
  return node->kind == NODE_FILTER || node->kind == NODE_SORT ||
         (node->kind == NODE_DISTINCT && below->kind != NODE_WINDOW);
}

/* The plan is still the binder's to change. */
static void follow(struct binder *binder, const struct node *below, const struct expr *condition,
                   bool surely_moves) {
  struct planner *planner = binder->plan->planner;
  struct node *node = (struct node *)below;
  if (node->kind == NODE_LIMIT || !node->input_count ||
      node_list_has(planner->work, &binder->fences, node->id) ||
      !node_provides_all(planner->work, node, condition))
    return;
  surely_moves &= keeps_certainty(node);
  if (node->kind == NODE_ASSERT)
    condition = move_below_assertion(planner, node, condition);
  if ((node->kind == NODE_GROUP || node->kind == NODE_DISTINCT || node->kind == NODE_WINDOW) &&
      !watch(planner, node, condition, surely_moves))
    return;
  for (int i = 0; i < node->input_count; i++)
    if (node->is_set_operation && i > 0)
      follow(binder, node->inputs[i], on_right(planner, node, condition), false);
    else if (node->outputs || node_shows_input(node, i))
      follow(binder, node->inputs[i], make_for_input(planner, condition, node, i), surely_moves);
}

static void find_subquery(void *found, const struct expr *input) {
  *(bool *)found |= input->kind == EXPR_SUBQUERY;
}

/* Whether a term with a subquery moves depends on the version, and the conditions no longer show
 * which of them were one term. */
static bool moves_whole(struct workspace *work, const struct node *filter) {
  bool stays = false;
  for (int i = 0; i < filter->condition_count; i++) {
    expr_visit_inputs(filter->conditions[i], find_subquery, &stays);
    stays |= !node_provides_all(work, filter->inputs[0], filter->conditions[i]);
  }
  return !stays;
}

static void follow_members(struct binder *binder, const struct node *join) {
  for (int i = 0; binder->catalog->dialect->version >= MOVES_SUBQUERIES && i < join->member_count;
       i++) {
    struct expr operand = {EXPR_IN, .collation = join->conditions[i]->collation, .operand_count = 1,
                           .operands = join->conditions[i]->operands};
    follow(binder, join->inputs[0], make_expr(binder->plan->planner, &operand, MAY_BE_NUMBER),
           false);
  }
}

static void follow_conditions(struct binder *binder, const struct node *node) {
  follow_members(binder, node);
  bool filters = node->kind == NODE_FILTER;
  if (!filters && !(node->kind == NODE_JOIN && node->join == JOIN_LEFT))
    return;
  bool surely_moves =
      filters && keeps_certainty(node->inputs[0]) && moves_whole(binder->plan->planner->work, node);
  for (int i = 0; i < node->condition_count; i++)
    follow(binder, node->inputs[!filters], node->conditions[i], surely_moves);
}

static const struct expr *drop_variants(void *planner, const struct expr *expr) {
  return expr_without_variants(planner, expr);
}

/* Whether a condition could change anything in the node or below it. `known` says so by id, for the
 * nodes so far. */
static bool is_sensitive(const struct node *node, bool *known) {
  bool below = node->kind == NODE_ASSERT || node->kind == NODE_DISTINCT ||
               ((node->kind == NODE_GROUP || node->kind == NODE_WINDOW) && node->key_count);
  for (int i = 0; i < node->input_count; i++)
    below |= known[node->inputs[i]->id];
  return known[node->id] = below;
}

void check_moved_conditions(struct binder *binder) {
  struct plan *plan = binder->plan;
  struct planner *planner = plan->planner;
  plan_index(plan);
  bool *sensitive = workspace_allocate(planner->work, plan->id_count, sizeof *sensitive);
  int expr_count = planner->expr_count;
  bool has_assertions = false;
  for (int i = 0; i < plan->node_count; i++) {
    const struct node *node = plan->nodes[i];
    for (int k = 0; k < node->key_count; k++)
      node->keys[k].expr = expr_without_variants(planner, node->keys[k].expr);
    has_assertions |= node->kind == NODE_ASSERT;
    if (is_sensitive(node, sensitive))
      follow_conditions(binder, node);
  }
  for (int i = 0; has_assertions && i < plan->node_count; i++)
    node_rewrite(planner, (struct node *)plan->nodes[i], drop_variants, planner);
  for (int i = 0; i < plan->column_count; i++)
    plan->columns[i].expr = expr_without_variants(planner, plan->columns[i].expr);
  if (has_assertions || planner->expr_count > expr_count)
    plan_index(plan);
}
