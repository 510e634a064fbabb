/* The planner's expressions. */
#include "ext/plan/planner.h"

#include <inttypes.h>

/* Longer chains are cut up, so that depth grows far more slowly than length. */
enum { LONGEST_CHAIN = 32, LONGEST_CHOICE = 64 };

static void limit_size(struct planner *planner, size_t size) {
  workspace_limit(planner->work, size, LIMIT_PLAN_SIZE, "terms once its names are substituted");
}

static void add_weight(struct planner *planner, struct expr *expr, const struct expr *part) {
  if (!part)
    return;
  expr->size += part->size;
  expr->depth = MAXIMUM(expr->depth, part->depth + 1);
  limit_size(planner, expr->size);
  workspace_limit(planner->work, expr->depth, LIMIT_DEPTH, "levels in an expression");
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

static uint64_t hash_of(const struct expr *expr) {
  uint64_t hash = mix(mix(expr->operation, expr->kind), expr->value.bits);
  hash = mix(mix(hash, expr->node), expr->position);
  for (const char *at = expr->text; at && *at; at++)
    hash = mix(hash, (uint8_t)*at);
  for (int i = 0; i < expr->operand_count; i++)
    hash = mix(hash, expr->operands[i]->id);
  return hash;
}

static bool same_expr(const struct expr *a, const struct expr *b) {
  if (a->kind != b->kind || a->node != b->node || a->position != b->position ||
      a->value.bits != b->value.bits || a->value.tag != b->value.tag ||
      a->operation != b->operation || a->conversion != b->conversion ||
      a->affinity != b->affinity || a->collation != b->collation ||
      a->operand_count != b->operand_count)
    return false;
  for (int i = 0; i < a->operand_count; i++)
    if (a->operands[i] != b->operands[i])
      return false;
  return !a->text || !b->text || strcmp(a->text, b->text) == 0;
}

/* Sets *added if the expression is new, and so may still be changed. */
static const struct expr *intern(struct planner *planner, const struct expr *pattern, unsigned may,
                                 struct expr **added) {
  const struct expr **bucket = &planner->buckets[hash_of(pattern) % PLANNER_BUCKETS];
  for (const struct expr *known = *bucket; known; known = known->next) {
    workspace_spend(planner->work, 1);
    if (same_expr(known, pattern))
      return known;
  }
  struct expr *expr = *added = workspace_allocate(planner->work, 1, sizeof *expr);
  const struct expr **operands =
      workspace_allocate(planner->work, pattern->operand_count, sizeof *operands);
  *expr = *pattern;
  expr->id = planner->expr_count++;
  expr->constant = expr->kind != EXPR_COLUMN && expr->kind != EXPR_VARIANTS;
  expr->varies |= expr->constant && expr_is_input(expr);
  expr->costly = expr->kind == EXPR_CALL || expr->kind == EXPR_CAST;
  expr->on_host = expr_is_host_call(expr);
  expr->may_fail |= expr_is_operation(expr, OP_ABS);
  expr->has_variants = expr->kind == EXPR_VARIANTS;
  expr->may = may;
  expr->depth = 1;
  /* A long literal weighs as much as the terms that would print as long. */
  expr->size = 1 + (expr->text ? (int)(strlen(expr->text) / 16) : 0);
  expr->operands = operands;
  for (int i = 0; i < pattern->operand_count; i++) {
    add_weight(planner, expr, operands[i] = pattern->operands[i]);
    expr->constant &= operands[i]->constant;
  }
  expr_inherit(expr);
  expr->costly &= !expr->constant;
  expr->on_host &= !expr->constant;
  expr->next = *bucket;
  return *bucket = expr;
}

const struct expr *make_expr(struct planner *planner, const struct expr *pattern, unsigned may) {
  struct expr *added;
  return intern(planner, pattern, may, &added);
}

OUT_OF_LINE const struct expr *make_with_operands(struct planner *planner, const struct expr *expr,
                                                  const struct expr *const *operands) {
  struct expr pattern = *expr;
  pattern.operands = operands;
  return make_expr(planner, &pattern, expr->may);
}

const struct expr *make_column(struct planner *planner, const struct node *node, int position,
                               unsigned may, const struct expr *from,
                               const struct expr *also_from) {
  struct expr pattern = {.kind = EXPR_COLUMN, .node = node->id, .position = position},
              *added = NULL;
  const struct expr *column = intern(planner, &pattern, may, &added);
  if (added) {
    add_weight(planner, added, from);
    add_weight(planner, added, also_from);
  }
  return column;
}

const struct expr *make_integer(struct planner *planner, int64_t integer) {
  return make_value(planner, value_integer(integer));
}

const struct expr *make_value(struct planner *planner, struct value value) {
  return make_expr(planner, &(struct expr){.kind = EXPR_VALUE, .value = value},
                   value.tag == TAG_NULL ? 0 : MAY_BE_NUMBER);
}

static const struct expr *operate(struct planner *planner, enum operation operation,
                                  const struct expr *const *operands, int count, unsigned may) {
  struct expr pattern = {
      .kind = EXPR_OPERATION, .operation = operation, .operand_count = count, .operands = operands};
  return make_expr(planner, &pattern, may);
}

const struct expr *make_unary(struct planner *planner, enum operation operation,
                              const struct expr *operand) {
  return operate(planner, operation, &operand, 1, MAY_BE_NUMBER);
}

const struct expr *make_binary(struct planner *planner, enum operation operation,
                               const struct expr *left, const struct expr *right) {
  const struct expr *operands[] = {left, right};
  return operate(planner, operation, operands, 2,
                 operation == OP_COALESCE ? left->may | right->may : MAY_BE_NUMBER);
}

const struct expr *make_chain(struct planner *planner, enum operation operation,
                              const struct expr *const *operands, int count) {
  if (count > LONGEST_CHAIN) {
    int half = count / 2;
    const struct expr *left = make_chain(planner, operation, operands, half);
    return make_binary(planner, operation, left,
                       make_chain(planner, operation, operands + half, count - half));
  }
  const struct expr *chain = operands[0];
  for (int i = 1; i < count; i++)
    chain = make_binary(planner, operation, chain, operands[i]);
  return chain;
}

static const struct expr *choose(struct planner *planner, const struct expr *condition,
                                 const struct expr *value, const struct expr *otherwise) {
  const struct expr *operands[] = {otherwise, condition, value};
  return operate(planner, OP_CHOOSE, operands, 3, value->may | otherwise->may);
}

const struct expr *make_choice(struct planner *planner, const struct expr *const *conditions,
                               const struct expr *const *values, int count,
                               const struct expr *otherwise) {
  /* Each whole run of arms becomes one arm, which is taken if any of its own would be. */
  int runs = (count - 1) / LONGEST_CHOICE;
  for (int i = count - 1; i >= runs * LONGEST_CHOICE; i--)
    otherwise = choose(planner, conditions[i], values[i], otherwise);
  for (int first = (runs - 1) * LONGEST_CHOICE; first >= 0; first -= LONGEST_CHOICE) {
    const struct expr *any = make_chain(planner, OP_OR, conditions + first, LONGEST_CHOICE);
    const struct expr *run = make_choice(planner, conditions + first, values + first,
                                         LONGEST_CHOICE, make_value(planner, value_null()));
    otherwise = choose(planner, any, run, otherwise);
  }
  return otherwise;
}

const struct expr *make_conversion(struct planner *planner, const struct expr *operand,
                                   enum affinity affinity) {
  unsigned may = operand->may;
  struct expr pattern = {.kind = EXPR_CONVERT, .operand_count = 1, .operands = &operand};
  if (affinity >= AFFINITY_NUMERIC && may & MAY_SPELL_NUMBER) {
    pattern.conversion = CONVERT_NUMERIC_AFFINITY;
    return make_expr(planner, &pattern, MAY_BE_NUMBER | MAY_BE_TEXT);
  }
  if (affinity != AFFINITY_TEXT || !(may & MAY_BE_NUMBER))
    return operand;
  pattern.conversion = CONVERT_TEXT_AFFINITY;
  if (operand->kind == EXPR_VALUE)
    pattern = (struct expr){
        .kind = EXPR_LITERAL,
        .text = workspace_format(planner->work, "'%" PRId64 "'", (int64_t)operand->value.bits)};
  return make_expr(planner, &pattern, MAY_BE_TEXT | MAY_SPELL_NUMBER);
}

const struct expr *make_substitution(struct planner *planner, const struct expr *expr,
                                     column_replacer *replace, void *context) {
  if (!expr || expr->constant)
    return expr;
  if (expr->kind == EXPR_COLUMN)
    return replace(context, expr);
  workspace_spend(planner->work, LIMIT_EFFORT / LIMIT_PLAN_SIZE);
  const struct expr **operands =
      workspace_allocate(planner->work, expr->operand_count, sizeof *operands);
  for (int i = 0; i < expr->operand_count; i++)
    operands[i] = make_substitution(planner, expr->operands[i], replace, context);
  return make_with_operands(planner, expr, operands);
}
