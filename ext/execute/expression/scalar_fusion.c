#include "ext/execute/expression/scalar_fusion.h"

#include "ext/execute/expression/constants.h"
#include "ext/execute/expression/ranking.h"
#include "ext/execute/expression/scalar_code.h"

/* A scalar program tries the members of a list in turn, and a test searches them. */
enum { LONGEST_LIST = 32 };

/* Where an expression's strings come from: NULL if it has none, this if they are built for each
 * row, or else an address that stands for one dictionary. */
static const char BUILT[1];

static bool passes_on_operands(const struct expr *expr) {
  return expr->kind == EXPR_OPERATION && expr->operation >= OP_COALESCE;
}

OUT_OF_LINE static const void *source_of_leaf(const struct execution *execution,
                                              const struct relation *relation,
                                              const struct expr *leaf) {
  if (leaf->constant) {
    struct constant constant = constant_of(execution, leaf);
    return constant.value.tag == TAG_CODE ? constant.dictionary : NULL;
  }
  struct array array;
  if (leaf->kind == EXPR_COLUMN &&
      relation_peek(execution, relation, leaf->node, leaf->position, &array))
    return array.tags & HAS_CODE ? array.dictionary : NULL;
  return leaf->may & MAY_BE_TEXT ? leaf : NULL;
}

static const void *source_of(const struct execution *execution, const struct relation *relation,
                             const struct expr *expr) {
  if (expr->constant || expr->kind == EXPR_COLUMN || expr_is_host_call(expr))
    return source_of_leaf(execution, relation, expr);
  if (expr->kind == EXPR_CALL || expr->kind == EXPR_CAST)
    return scalar_call_tags(expr) & HAS_CODE ? BUILT : NULL;
  if (expr->kind == EXPR_CONVERT)
    return source_of(execution, relation, expr->operands[0]);
  if (!passes_on_operands(expr))
    return NULL;
  const void *first = source_of(execution, relation, expr->operands[0]);
  const void *last = first == BUILT
                         ? first
                         : source_of(execution, relation, expr->operands[expr->operand_count - 1]);
  return !first ? last : !last || last == first ? first : BUILT;
}

/* Whether it tests a column against constants, some of them strings, and is sooner done without
 * ranks. */
static bool tests_unranked_column(const struct execution *execution,
                                  const struct relation *relation, const struct expr *test) {
  const struct expr *column = NULL;
  bool strings = false;
  for (int i = 0; i < test->operand_count; i++) {
    const struct expr *operand = test->operands[i];
    if (!operand->constant && column)
      return false;
    column = operand->constant ? column : operand;
    strings |= operand->constant && source_of_leaf(execution, relation, operand);
  }
  struct array array;
  return strings && column && column->kind == EXPR_COLUMN &&
         relation_peek(execution, relation, column->node, column->position, &array) &&
         ranks_can_wait(execution, &array, relation->count, test->collation);
}

bool expr_runs_as_scalar(const struct execution *execution, const struct relation *relation,
                         const struct expr *expr) {
  if (expr->kind == EXPR_CALL || expr->kind == EXPR_CAST)
    return true;
  /* To SQLite, these two are functions. */
  if (expr_is_operation(expr, OP_LEAST) || expr_is_operation(expr, OP_GREATEST))
    if (execution->query->host_only)
      return true;
  /* A scalar program computes only the operand that a row takes, so the host is asked no more. */
  if (expr->on_host && (expr_is_operation(expr, OP_CHOOSE) || expr_is_operation(expr, OP_COALESCE)))
    return true;
  if (passes_on_operands(expr))
    return source_of(execution, relation, expr) == BUILT;
  if (expr->operand_count > LONGEST_LIST)
    return false;
  for (int i = 0; i < expr->operand_count; i++)
    if (source_of(execution, relation, expr->operands[i]) == BUILT)
      return true;
  return (expr->kind == EXPR_IN ||
          (expr->kind == EXPR_OPERATION && operation_is_comparison(expr->operation))) &&
         tests_unranked_column(execution, relation, expr);
}
