#include "ext/execute/aggregate/factored_sum.h"

#include <stdlib.h>

/* The column of x + n, n + x or x - n, or else NULL. */
static const struct expr *split_addition(const struct expr *expr, __int128 *addend) {
  bool subtracts = expr_is_operation(expr, OP_SUBTRACT);
  if (!subtracts && !expr_is_operation(expr, OP_ADD))
    return NULL;
  int side = !subtracts && expr->operands[0]->kind == EXPR_VALUE;
  const struct expr *column = expr->operands[side], *constant = expr->operands[!side];
  *addend = (int64_t)constant->value.bits * (__int128)(subtracts ? -1 : 1);
  return column->kind == EXPR_COLUMN && constant->kind == EXPR_VALUE &&
                 constant->value.tag == TAG_INTEGER
             ? column
             : NULL;
}

static bool cannot_overflow(const struct array *column, __int128 addend, uint32_t count) {
  __int128 least = (int64_t)(column->summary.low[TAG_INTEGER] ^ SIGN_BIT);
  __int128 most = (int64_t)(column->summary.high[TAG_INTEGER] ^ SIGN_BIT);
  return column->summarized && (column->tags & ~HAS_NULL) == HAS_INTEGER &&
         (MAXIMUM(most, -least) + MAXIMUM(addend, -addend)) * (count + (__int128)1) <= INT64_MAX;
}

void sum_factors_release(struct execution *execution, struct sum_factors *factors) {
  if (!factors->column)
    return;
  job_drop(&execution->job, factors->sum.vector.bits);
  job_drop(&execution->job, factors->count.vector.bits);
  factors->column = NULL;
}

static bool compute_factors(struct execution *execution, const struct expr *column,
                            const struct aggregation *over, struct sum_factors *factors) {
  sum_factors_release(execution, factors);
  if (!aggregate_rows(execution, &(struct function){FUNCTION_SUM, .argument = column}, over,
                      &factors->sum) ||
      !aggregate_rows(execution, &(struct function){FUNCTION_COUNT, .argument = column}, over,
                      &factors->count))
    return false;
  job_retain(&execution->job, factors->sum.vector.bits);
  job_retain(&execution->job, factors->count.vector.bits);
  factors->column = column;
  return true;
}

bool factored_sum(struct execution *execution, const struct function *function,
                  const struct aggregation *over, struct sum_factors *factors, struct array *result,
                  bool *done) {
  __int128 addend = 0;
  struct array values;
  const struct expr *column = function->kind == FUNCTION_SUM && !function->distinct
                                  ? split_addition(function->argument, &addend)
                                  : NULL;
  *done = column && relation_peek(execution, over->rows, column->node, column->position, &values) &&
          cannot_overflow(&values, addend, over->rows->count);
  if (!*done)
    return true;
  if (factors->column != column && !compute_factors(execution, column, over, factors))
    return false;
  struct subprogram *parts = subprogram_allocate(execution, 3);
  if (!parts)
    return false;
  subprogram_input(parts, &factors->sum);
  subprogram_input(parts + 1, &factors->count);
  subprogram_constant(parts + 2, factors->sum.count, value_integer((int64_t)addend), NULL);
  bool ok =
      subprogram_apply(execution, OP_MULTIPLY, (struct subprogram *[]){parts + 1, parts + 2}, 2) &&
      subprogram_apply(execution, OP_ADD, (struct subprogram *[]){parts, parts + 1}, 2) &&
      subprogram_evaluate(execution, parts, result);
  free(parts);
  return ok;
}
