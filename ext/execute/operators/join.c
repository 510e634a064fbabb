/* The joins that keep the order of their left input: outer joins, and those of subqueries. */
#include <stdlib.h>

#include "ext/execute/expression/compile.h"
#include "ext/execute/expression/predicate.h"
#include "ext/execute/join/match.h"
#include "ext/execute/operators/operator.h"
#include "ext/execute/relation/ties.h"

/* An expression for this run alone. NULL if an operand is, or on failure. */
static const struct expr *operate(struct execution *execution, enum operation operation,
                                  const struct expr *first, const struct expr *second) {
  struct {
    struct expr expr;
    const struct expr *operands[2];
  } *made = first && second ? execution_allocate(execution, 1, sizeof *made) : NULL;
  if (!made)
    return NULL;
  made->operands[0] = first;
  made->operands[1] = second;
  made->expr =
      (struct expr){EXPR_OPERATION, .operation = operation,
                    .operand_count = operation >= OP_ADD ? 2 : 1, .operands = made->operands};
  expr_inherit(&made->expr);
  return &made->expr;
}

/* The rows of one input in which a value that IN compares is NULL. */
static bool find_null_members(struct execution *execution, const struct node *node,
                              const struct relation *input, int side, uint32_t **items,
                              struct relation *out) {
  const struct expr *any = NULL;
  for (int i = 0; i < node->member_count; i++) {
    const struct expr *member = node->conditions[i]->operands[side];
    struct array values;
    if (!evaluate_expr(execution, input, member, TRANSFORM_NONE, &values))
      return false;
    if (!(values.tags & HAS_NULL))
      continue;
    const struct expr *is_null = operate(execution, OP_IS_NULL, member, member);
    if (!(any = any ? operate(execution, OP_OR, any, is_null) : is_null))
      return false;
  }
  uint32_t kept = 0;
  *items = NULL;
  return (!any || predicate_find_rows(execution, input, &any, 1, items, &kept)) &&
         relation_select(execution, input, *items, kept, true, out);
}

/* For rows with a NULL to compare: the join's conditions, with no member known to differ. */
static bool relax_conditions(struct execution *execution, const struct node *node,
                             struct match_request *request) {
  static const struct expr zero = {EXPR_VALUE, .constant = true, .value = {0, TAG_INTEGER}};
  const struct expr **conditions =
      execution_allocate(execution, (size_t)node->condition_count, sizeof *conditions);
  request->conditions = conditions;
  request->condition_count = 0;
  for (int i = node->member_count == 1; conditions && i < node->condition_count; i++)
    if (!(conditions[request->condition_count++] =
              i < node->member_count ? operate(execution, OP_IS_NOT, node->conditions[i], &zero)
                                     : node->conditions[i]))
      return false;
  return conditions;
}

/* Lowers firsts[i] from ROW_NONE wherever left row i might be IN the right, because of a NULL on
 * either side. With `again` it holds such marks already. Sets *again if it writes any. */
static bool find_unknown(struct execution *execution, const struct node *node,
                         const struct relation *inputs, uint32_t *firsts, bool *again) {
  for (int side = 0; side < 2; side++) {
    struct relation nulls;
    struct match_request request = {side ? inputs : &nulls, .right = side ? &nulls : inputs + 1};
    uint32_t *items, *found;
    if (!find_null_members(execution, node, &inputs[side], side, &items, &nulls) ||
        (nulls.count &&
         !(relax_conditions(execution, node, &request) &&
           match_first(execution, &request, &found) &&
           execution->kernels->first_of_pairs(&execution->job, side ? NULL : items, found,
                                              request.left->count, *again, inputs->count, firsts))))
      return false;
    *again |= nulls.count > 0;
    relation_release(execution, &nulls);
  }
  return true;
}

/* matched OR (might match AND NULL) */
static bool compute_mark(struct execution *execution, const uint32_t *firsts,
                         const uint32_t *unknown, uint32_t count, struct array *mark) {
  struct subprogram *parts = subprogram_allocate(execution, 3);
  if (!parts)
    return false;
  subprogram_constant(parts + 2, count, value_null(), NULL);
  bool ok =
      subprogram_has_row(execution, parts, firsts, count) &&
      (!unknown ||
       (subprogram_has_row(execution, parts + 1, unknown, count) &&
        subprogram_apply(execution, OP_AND, (struct subprogram *[]){parts + 1, parts + 2}, 2) &&
        subprogram_apply(execution, OP_OR, (struct subprogram *[]){parts, parts + 1}, 2))) &&
      subprogram_evaluate(execution, parts, mark);
  free(parts);
  return ok;
}

static bool mark_rows(struct execution *execution, const struct node *node,
                      const struct relation *inputs, const uint32_t *firsts, struct relation *out) {
  uint32_t *unknown = node->member_count ? execution_allocate_rows(execution, inputs->count) : NULL;
  bool any_unknown = false;
  struct array mark;
  struct column_set *set;
  if ((node->member_count &&
       !(unknown && find_unknown(execution, node, inputs, unknown, &any_unknown))) ||
      !compute_mark(execution, firsts, any_unknown ? unknown : NULL, inputs->count, &mark) ||
      !relation_select(execution, inputs, NULL, inputs->count, true, out) ||
      !(set = relation_add_columns(execution, out, node->id, 1)))
    return false;
  column_set_put(execution, set, 0, &mark);
  return true;
}

static bool keep_rows(struct execution *execution, const struct node *node,
                      const struct relation *inputs, uint32_t *firsts, struct relation *out) {
  uint32_t *items, kept;
  bool semi = node->join == JOIN_SEMI;
  return (semi || !node->member_count ||
          find_unknown(execution, node, inputs, firsts, &(bool){true})) &&
         match_select(execution, firsts, inputs->count, semi, &items, &kept) &&
         relation_select(execution, inputs, items, kept, true, out);
}

static bool may_hold_zero(const struct array *array) {
  return array->summarized ? array_may_hold_real_zero(array) : array->tags & HAS_REAL;
}

/* Whether a row of one side may equal one of the other's without being the same. A column after
 * those that are compared has the affinity of an arm. */
static bool sides_may_differ(const struct execution *execution, const struct node *join,
                             const struct relation *inputs) {
  const struct node *left = join->inputs[0], *right = join->inputs[1];
  if (left->kind != NODE_PROJECT || right->kind != NODE_PROJECT)
    return true;
  for (int i = 0; i < left->column_count; i++) {
    struct array a, b;
    if (!execution->usage.of_node[left->id][i])
      continue;
    if (i >= join->condition_count || join->conditions[i]->collation != COLLATION_BINARY ||
        !relation_peek(execution, inputs, left->id, i, &a) ||
        !relation_peek(execution, inputs + 1, right->id, i, &b) ||
        ((a.tags | b.tags) & HAS_NUMBER) == HAS_NUMBER || (may_hold_zero(&a) && may_hold_zero(&b)))
      return true;
  }
  return false;
}

/* The watches of an INTERSECT's or EXCEPT's join. */
static bool ties_check_set_operation(struct execution *execution, const struct node *join,
                                     const struct relation *inputs) {
  if (!join->watch_count || !sides_may_differ(execution, join, inputs))
    return true;
  int count = join->condition_count;
  const struct expr **conditions =
      execution_allocate(execution, (size_t)count + 1, sizeof *conditions);
  if (!conditions)
    return false;
  memcpy(conditions, join->conditions, (size_t)count * sizeof *conditions);
  struct match_request request = {inputs, inputs + 1, conditions, count + 1, false};
  for (int i = 0; i < join->watch_count; i++) {
    uint32_t *firsts, *items, found;
    conditions[count] = join->watches[i];
    if (!match_first(execution, &request, &firsts) ||
        !match_select(execution, firsts, inputs->count, true, &items, &found) ||
        (found && !ties_refuse_watched(execution, join)))
      return false;
  }
  return true;
}

bool operator_join(struct execution *execution, const struct node *node,
                   const struct relation *inputs, struct relation *out) {
  struct match_request request = {inputs, inputs + 1, node->conditions, node->condition_count,
                                  false};
  struct row_pairs pairs = {inputs->count, .right_gaps = true};
  if (node->join < JOIN_FIRST)
    return match_outer(execution, &request, node->join == JOIN_FULL, &pairs) &&
           relation_join(execution, inputs, inputs + 1, &pairs, out);
  uint32_t *firsts;
  if (!ties_check_set_operation(execution, node, inputs) ||
      !match_first(execution, &request, &firsts))
    return false;
  pairs.right = firsts;
  if (node->join == JOIN_FIRST)
    return relation_join(execution, inputs, inputs + 1, &pairs, out);
  return (node->join == JOIN_MARK ? mark_rows(execution, node, inputs, firsts, out)
                                  : keep_rows(execution, node, inputs, firsts, out));
}
