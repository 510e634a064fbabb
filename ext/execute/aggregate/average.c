#include "ext/execute/aggregate/average.h"

#include <stdlib.h>

#include "ext/execute/expression/subprogram.h"

/* False if the node does not compute that function. */
static bool find_result(const struct execution *execution, const struct node *node,
                        const struct relation *groups, struct function wanted,
                        struct array *result) {
  for (int i = 0; i < node->function_count; i++) {
    const struct function *function = &node->functions[i];
    if (function->kind == wanted.kind && function->argument == wanted.argument &&
        !function->distinct && function->has_running_total == wanted.has_running_total &&
        column_is_used(execution, node, function->position))
      return relation_peek(execution, groups, node->id, function->position, result);
  }
  return false;
}

static bool is_never_null(const struct execution *execution, const struct relation *rows,
                          const struct expr *expr) {
  struct array column;
  return expr->kind == EXPR_COLUMN &&
         relation_peek(execution, rows, expr->node, expr->position, &column) &&
         !(column.tags & HAS_NULL) && !part_has_gaps(relation_part(rows, expr->node));
}

/* A sum of integers may overflow where their avg does not. */
bool average_from_sum(struct execution *execution, const struct node *node,
                      const struct function *function, const struct relation *rows,
                      const struct relation *groups, struct array *result, bool *done) {
  const struct expr *argument = function->argument;
  struct function summed = {FUNCTION_SUM, .argument = argument,
                            .has_running_total = function->has_running_total};
  struct function counted = {FUNCTION_COUNT, .argument = argument}, all = {.kind = FUNCTION_COUNT};
  struct array sum, count;
  *done = function->kind == FUNCTION_AVG && !function->distinct &&
          find_result(execution, node, groups, summed, &sum) && !(sum.tags & HAS_ERROR) &&
          (find_result(execution, node, groups, counted, &count) ||
           (is_never_null(execution, rows, argument) &&
            find_result(execution, node, groups, all, &count)));
  if (!*done)
    return true;
  struct subprogram *parts = subprogram_allocate(execution, 2);
  if (!parts)
    return false;
  subprogram_input(parts, &sum);
  subprogram_input(parts + 1, &count);
  bool ok = subprogram_apply(execution, OP_TO_REAL, &parts, 1) &&
            subprogram_apply(execution, OP_DIVIDE, (struct subprogram *[]){parts, parts + 1}, 2) &&
            subprogram_evaluate(execution, parts, result);
  free(parts);
  return ok;
}
