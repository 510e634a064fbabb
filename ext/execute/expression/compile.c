#include "ext/execute/expression/compile.h"

#include <stdlib.h>

#include "ext/execute/expression/computed.h"
#include "ext/execute/expression/constant_test.h"
#include "ext/execute/expression/constants.h"
#include "ext/execute/expression/negative_zero.h"
#include "ext/execute/expression/scalar_code.h"
#include "ext/execute/expression/scalar_fusion.h"
#include "ext/execute/expression/unify.h"

enum { MAX_OPERANDS = 3 };

/* A conversion is made in the same pass, unless it could change nothing. */
OUT_OF_LINE static bool compile_as_scalar(struct execution *execution,
                                          const struct relation *relation, const struct expr *expr,
                                          enum transform wanted, struct subprogram *out) {
  unsigned changed = wanted == TRANSFORM_TEXT_AFFINITY ? HAS_NUMBER : HAS_CODE;
  bool gives_number =
      !(expr->may & MAY_BE_TEXT) && expr->may & MAY_BE_NUMBER && changed == HAS_CODE;
  bool converts = scalar_call_tags(expr) & changed && !gives_number && !expr_is_host_call(expr);
  struct arena arena = {0};
  struct expr_inputs inputs;
  struct array array;
  bool ok = expr_inputs_read(execution, &arena, relation, expr, &inputs) &&
            computed_evaluate(execution, &inputs, expr,
                              converts ? transform_conversion(wanted) : TRANSFORM_NONE, &array);
  arena_clear(&arena);
  array.lost_sign = converts && wanted == TRANSFORM_OPERAND && expr->may & MAY_BE_TEXT;
  if (ok)
    subprogram_input(out, &array);
  return ok;
}

/* Expressions that stand for the arrays of some operands. */
static const struct expr stand_ins[MAX_OPERANDS] = {
    {.kind = EXPR_COLUMN}, {.kind = EXPR_COLUMN}, {.kind = EXPR_COLUMN}};

/* The same for an operation whose operands have been compiled, and turn out to hold strings. */
OUT_OF_LINE static bool apply_as_scalar(struct execution *execution, const struct expr *expr,
                                        struct subprogram *const *operands) {
  const struct expr *sides[MAX_OPERANDS], *columns[MAX_OPERANDS];
  struct array arrays[MAX_OPERANDS], result;
  struct arena arena = {0};
  struct expr_inputs inputs = {&arena, operands[0]->count, 0, columns, arrays};
  struct expr operation = *expr;
  operation.operands = sides;
  operation.on_host = false;
  for (int i = 0; i < expr->operand_count && i < MAX_OPERANDS; i++) {
    sides[i] = expr->operands[i];
    if (sides[i]->constant)
      continue;
    sides[i] = columns[inputs.column_count] = &stand_ins[i];
    if (!subprogram_evaluate(execution, operands[i], &arrays[inputs.column_count++]))
      return false;
  }
  bool ok = computed_evaluate(execution, &inputs, &operation, TRANSFORM_NONE, &result);
  arena_clear(&arena);
  if (ok)
    subprogram_input(operands[0], &result);
  return ok;
}

/* A constant that a test can take: one whose computation did not fail. */
static bool is_bound(const struct execution *execution, const struct expr *expr) {
  return expr->constant && constant_datum(execution, expr).value.tag != TAG_ERROR;
}

/* `out` holds the subject, and then the test. */
static bool compile_test(struct execution *execution, enum operation operation,
                         enum collation collation, const struct expr *const *constants, int count,
                         struct subprogram *out) {
  struct datum *values = malloc((size_t)count * sizeof *values);
  if (!values)
    return status_no_memory(execution->status);
  for (int i = 0; i < count; i++)
    values[i] = constant_datum(execution, constants[i]);
  struct array subject;
  bool ok = subprogram_evaluate(execution, out, &subject) &&
            subprogram_test(execution, out, &subject, operation, collation, values, count);
  free(values);
  return ok;
}

/* What an operand must become before the operation sees it. Choices between values pass the wanted
 * transform on to those values, where it may find a cached column. */
static enum transform operand_transform(const struct expr *expr, int operand,
                                        enum transform wanted) {
  switch (expr->operation) {
  case OP_CHOOSE:
    return operand == 1 ? TRANSFORM_TRUTH : wanted;
  case OP_COALESCE:
    return wanted == TRANSFORM_TRUTH ? TRANSFORM_OPERAND : wanted;
  case OP_AND:
  case OP_OR:
    return wanted == TRANSFORM_TRUTH ? TRANSFORM_TRUTH : TRANSFORM_OPERAND;
  case OP_NOT:
  case OP_ADD:
  case OP_SUBTRACT:
  case OP_MULTIPLY:
  case OP_DIVIDE:
    return TRANSFORM_OPERAND;
  default:
    return TRANSFORM_NONE;
  }
}

static bool transform_subprogram(struct execution *execution, struct subprogram *subprogram,
                                 enum transform transform) {
  if (!transform_matters(transform, subprogram->tags, subprogram->dictionary))
    return true;
  struct array array;
  if (!subprogram_evaluate(execution, subprogram, &array) ||
      !transform_array(execution, &array, transform))
    return false;
  subprogram_input(subprogram, &array);
  return true;
}

/* Whether the kernels can take the operands as they are. */
static bool kernels_can(const struct expr *expr, const struct subprogram *first,
                        const struct subprogram *last) {
  enum operation operation = expr->operation;
  if (!first->dictionary && !last->dictionary)
    return true;
  bool compares = operation_collates(operation);
  if (!compares && operation != OP_CHOOSE && operation != OP_COALESCE)
    return operation == OP_IS_NULL;
  if (!first->dictionary || !last->dictionary)
    return true;
  return first->dictionary == last->dictionary &&
         (!compares || dictionary_is_ranked(first->dictionary, expr->collation));
}

static bool is_named_column(const struct subprogram *operand) {
  return subprogram_is_input(operand) && array_is_named(operand->inputs);
}

/* Ranking costs more for a string than comparing does for a row. It is done if the two have one
 * dictionary, or if the merged one is cached and there are enough rows. */
static bool merging_pays(const struct expr *expr, const struct subprogram *first,
                         const struct subprogram *last) {
  uint64_t strings =
      (uint64_t)dictionary_count(first->dictionary) + dictionary_count(last->dictionary);
  return operation_is_comparison(expr->operation) &&
         (first->dictionary == last->dictionary ||
          (strings <= 2 * (uint64_t)first->count && is_named_column(first) &&
           is_named_column(last)));
}

/* Gives two operands that both hold strings one dictionary, where that pays. */
static bool share_dictionary(struct execution *execution, const struct expr *expr,
                             struct subprogram *first, struct subprogram *last) {
  if (first == last || !first->dictionary || !last->dictionary || kernels_can(expr, first, last) ||
      !merging_pays(expr, first, last))
    return true;
  struct array a, b;
  if (!subprogram_evaluate(execution, first, &a) || !subprogram_evaluate(execution, last, &b) ||
      !unify_arrays(execution, (struct array *[]){&a, &b}, 2, expr->collation))
    return false;
  subprogram_input(first, &a);
  subprogram_input(last, &b);
  return true;
}

static bool combine(struct execution *execution, const struct expr *expr, enum transform wanted,
                    struct subprogram *const *operands) {
  struct subprogram *first = operands[0], *last = operands[expr->operand_count - 1];
  if (!share_dictionary(execution, expr, first, last))
    return false;
  if (!kernels_can(expr, first, last))
    return apply_as_scalar(execution, expr, operands);
  if (expr->operation == OP_AND && wanted == TRANSFORM_TRUTH)
    return subprogram_and(execution, first, last, operands[2]);
  return subprogram_apply(execution, expr->operation, operands, expr->operand_count);
}

static bool compile_constant(struct execution *execution, const struct relation *relation,
                             const struct expr *expr, enum transform transform,
                             struct subprogram *out) {
  struct constant constant = constant_of(execution, expr);
  bool may_lose_sign = transform == TRANSFORM_OPERAND && constant.value.tag == TAG_CODE &&
                       string_may_be_negative_zero(constant_datum(execution, expr).string,
                                                   execution->query->plan->encoding);
  if (!transform_value(execution, &constant.value, &constant.dictionary, transform))
    return false;
  subprogram_constant(out, relation->count, constant.value, constant.dictionary);
  out->lost_sign = may_lose_sign;
  return true;
}

static bool compile_column(struct execution *execution, const struct relation *relation,
                           const struct expr *column, struct subprogram *out) {
  struct array array;
  if (!relation_column(execution, relation, column->node, column->position, &array))
    return false;
  subprogram_input(out, &array);
  return true;
}

/* An expression whose operands are being compiled. Tasks are chained on the heap, because a deep
 * expression would leave no room on a small stack for the kernels that run at its leaves. */
struct task {
  struct task *parent;
  const struct expr *expr;
  enum transform wanted;
  struct subprogram *out;
  int begun; /* operands so far */
  int bound; /* the operand of a comparison that a test could take, or -1 */
  struct expr equality;
  const struct expr *sides[2];
  struct subprogram others[MAX_OPERANDS - 1];
};

/* What a task needs next. With no expression, it has finished. */
struct request {
  const struct expr *expr;
  enum transform wanted;
  struct subprogram *out;
};

static bool finish_comparison(struct execution *execution, const struct relation *relation,
                              struct task *task) {
  const struct expr *expr = task->expr, *const *bound = &expr->operands[task->bound];
  struct subprogram *const operands[] = {task->out, task->others, task->others + 1};
  /* A computed number is cheaper to compare in place than to store for a test. */
  if (task->out->program.length == 1 || task->out->dictionary ||
      constant_datum(execution, *bound).value.tag == TAG_CODE)
    return compile_test(execution,
                        task->bound ? expr->operation : operation_mirrored(expr->operation),
                        expr->collation, bound, 1, task->out);
  if (task->bound == 0)
    task->others[0] = *task->out;
  return compile_constant(execution, relation, *bound, TRANSFORM_NONE, operands[task->bound]) &&
         combine(execution, expr, task->wanted, operands);
}

static bool needs_sign_of_zero(const struct expr *expr, const struct subprogram *left,
                               const struct subprogram *right) {
  return expr->operand_count == 2 && expr->operation >= OP_ADD && expr->operation <= OP_DIVIDE &&
         ((left->lost_sign && right->tags & HAS_REAL) ||
          (right->lost_sign && left->tags & HAS_REAL));
}

static bool advance_operation(struct execution *execution, const struct relation *relation,
                              struct task *task, struct request *next) {
  const struct expr *expr = task->expr;
  struct subprogram *const operands[] = {task->out, task->others, task->others + 1};
  int index = task->begun++;
  if (index == 0 && operation_is_comparison(expr->operation))
    task->bound = is_bound(execution, expr->operands[1])   ? 1
                  : is_bound(execution, expr->operands[0]) ? 0
                                                           : -1;
  if (task->bound >= 0 && index > 0)
    return finish_comparison(execution, relation, task);
  if (task->bound >= 0)
    *next = (struct request){expr->operands[!task->bound], TRANSFORM_NONE, task->out};
  else if (index < expr->operand_count && index < MAX_OPERANDS)
    *next = (struct request){expr->operands[index], operand_transform(expr, index, task->wanted),
                             operands[index]};
  else if (needs_sign_of_zero(expr, operands[0], operands[1]))
    return compile_as_scalar(execution, relation, expr, TRANSFORM_NONE, task->out);
  return next->expr || combine(execution, expr, task->wanted, operands);
}

/* A list of constants is one test. Any other is an OR of equalities. */
static bool advance_in(struct execution *execution, struct task *task, struct request *next) {
  const struct expr *expr = task->expr;
  int index = ++task->begun;
  if (index == 1) {
    task->bound = 1;
    for (int i = 1; i < expr->operand_count; i++)
      task->bound = is_bound(execution, expr->operands[i]) ? task->bound : -1;
  }
  if (task->bound >= 0 && index == 1)
    *next = (struct request){expr->operands[0], TRANSFORM_NONE, task->out};
  if (task->bound >= 0)
    return next->expr || compile_test(execution, OP_EQUAL, expr->collation, expr->operands + 1,
                                      expr->operand_count - 1, task->out);
  if (index > 2 &&
      !subprogram_apply(execution, OP_OR, (struct subprogram *[]){task->out, task->others}, 2))
    return false;
  if (index == expr->operand_count)
    return true;
  task->sides[0] = expr->operands[0];
  task->sides[1] = expr->operands[index];
  task->equality = (struct expr){.kind = EXPR_OPERATION,
                                 .operation = OP_EQUAL,
                                 .collation = expr->collation,
                                 .operand_count = 2,
                                 .operands = task->sides};
  expr_inherit(&task->equality);
  *next = (struct request){&task->equality, TRANSFORM_NONE, index == 1 ? task->out : task->others};
  return true;
}

static bool advance(struct execution *execution, const struct relation *relation, struct task *task,
                    struct request *next) {
  const struct expr *expr = task->expr;
  *next = (struct request){0};
  if (expr->kind == EXPR_OPERATION)
    return advance_operation(execution, relation, task, next);
  if (expr->kind == EXPR_IN)
    return advance_in(execution, task, next);
  if (task->begun++ == 0)
    *next = (struct request){expr->operands[0], (enum transform)expr->conversion, task->out};
  return true;
}

/* Compiles a leaf at once, or else makes a task the new top. */
static bool begin(struct execution *execution, const struct relation *relation,
                  struct request request, struct task **top) {
  const struct expr *expr = request.expr;
  if (expr->constant)
    return compile_constant(execution, relation, expr, request.wanted, request.out);
  if (expr->kind == EXPR_COLUMN || expr_runs_as_scalar(execution, relation, expr))
    return (expr->kind == EXPR_COLUMN
                ? compile_column(execution, relation, expr, request.out)
                : compile_as_scalar(execution, relation, expr, request.wanted, request.out)) &&
           transform_subprogram(execution, request.out, request.wanted);
  struct task *task = malloc(sizeof *task);
  if (!task)
    return status_no_memory(execution->status);
  task->parent = *top;
  task->expr = expr;
  task->wanted = request.wanted;
  task->out = request.out;
  task->begun = 0;
  task->bound = -1;
  *top = task;
  return true;
}

bool compile_expr(struct execution *execution, const struct relation *relation,
                  const struct expr *expr, enum transform transform, struct subprogram *out) {
  struct task *top = NULL;
  bool ok = begin(execution, relation, (struct request){expr, transform, out}, &top);
  while (top) {
    struct request next;
    ok = ok && advance(execution, relation, top, &next);
    if (ok && next.expr) {
      ok = begin(execution, relation, next, &top);
      continue;
    }
    ok = ok && transform_subprogram(execution, top->out, top->wanted);
    struct task *finished = top;
    top = top->parent;
    free(finished);
  }
  return ok;
}

bool evaluate_expr(struct execution *execution, const struct relation *relation,
                   const struct expr *expr, enum transform transform, struct array *array) {
  if (expr->kind == EXPR_COLUMN)
    return relation_column(execution, relation, expr->node, expr->position, array) &&
           transform_array(execution, array, transform);
  struct subprogram *subprogram = subprogram_allocate(execution, 1);
  bool ok = subprogram && compile_expr(execution, relation, expr, transform, subprogram) &&
            subprogram_evaluate(execution, subprogram, array);
  free(subprogram);
  return ok;
}

bool evaluate_on_strings(struct execution *execution, enum operation operation,
                         struct array operands[2], struct array *result) {
  const struct expr *sides[] = {&stand_ins[0], &stand_ins[1]};
  struct expr expr = {EXPR_OPERATION, .operation = operation, .operand_count = 2,
                      .operands = sides};
  struct arena arena = {0};
  bool ok = computed_evaluate(execution,
                              &(struct expr_inputs){&arena, operands->count, 2, sides, operands},
                              &expr, TRANSFORM_NONE, result);
  arena_clear(&arena);
  return ok;
}
