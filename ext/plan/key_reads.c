#include "ext/plan/key_reads.h"

static bool is_key(const struct expr *expr, enum collation collation, const struct sort_key *keys,
                   int count) {
  bool converted = expr->kind == EXPR_CONVERT && expr->conversion == CONVERT_NUMERIC_AFFINITY;
  for (int i = 0; i < count; i++)
    if ((keys[i].expr == expr || (converted && keys[i].expr == expr->operands[0])) &&
        (keys[i].collation == COLLATION_BINARY || (keys[i].collation == collation && !converted)))
      return true;
  return false;
}

bool condition_only_compares_keys(const struct expr *condition, const struct sort_key *keys,
                                  int count) {
  bool logic = expr_is_operation(condition, OP_AND) || expr_is_operation(condition, OP_OR) ||
               expr_is_operation(condition, OP_NOT);
  bool compares =
      condition->kind == EXPR_IN || expr_is_operation(condition, OP_IS_NULL) ||
      (condition->kind == EXPR_OPERATION && operation_is_comparison(condition->operation));
  for (int i = 0; i < condition->operand_count; i++) {
    const struct expr *operand = condition->operands[i];
    if (!operand->constant && !(logic ? condition_only_compares_keys(operand, keys, count)
                                      : is_key(operand, condition->collation, keys, count)))
      return false;
  }
  return logic || compares;
}

bool operands_are_decided_by(const struct expr *expr, const struct sort_key *keys, int count) {
  for (int i = 0; i < expr->operand_count; i++)
    if (!expr_is_decided_by(expr->operands[i], keys, count))
      return false;
  return expr->kind != EXPR_COLUMN;
}

bool expr_is_decided_by(const struct expr *expr, const struct sort_key *keys, int count) {
  for (int i = 0; i < count; i++)
    if (keys[i].expr == expr && keys[i].collation == COLLATION_BINARY)
      return true;
  return expr->constant || operands_are_decided_by(expr, keys, count);
}
