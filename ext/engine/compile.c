/* Turns expressions into programs for the kernels, with the data in hand.
 *
 * What a column really holds decides the road. Work on numbers, and tests of strings against
 * constants, run in the kernels. Strings under arithmetic are converted once, as a column. An
 * expression that needs more of its strings goes to the host's SQLite whole. */
#include "ext/engine/fragment.h"

#include <stdlib.h>

enum { MAX_OPERANDS = 3 };

static bool compile(struct run *run, const struct expr *expr, enum transform transform,
                    struct fragment *out);

static bool compile_on_host(struct run *run, const struct expr *expr, struct fragment *out) {
  struct series series;
  if (!series_from_host(run, expr, &series))
    return false;
  fragment_input(out, &series);
  return true;
}

static bool is_comparison(enum operation operation) {
  return operation >= OP_EQUAL && operation <= OP_IS_NOT;
}

/* A constant that a test can take: one whose computation did not fail. */
static bool is_bound(const struct run *run, const struct expr *expr) {
  return expr->level < 0 && run_constant(run, expr).value.tag != TAG_ERROR;
}

/* `out` holds the subject, and then the test. */
static bool compile_test(struct run *run, enum comparison comparison, enum collation collation,
                         const struct expr *const *bounds, int count, struct fragment *out) {
  struct datum *values = malloc((size_t)count * sizeof *values);
  if (!values)
    return status_no_memory(run->status);
  for (int i = 0; i < count; i++)
    values[i] = run_constant(run, bounds[i]);
  struct series subject;
  bool ok = fragment_series(run, out, &subject) &&
            fragment_test(run, out, &subject, comparison, collation, values, count);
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

static bool transform_fragment(struct run *run, struct fragment *fragment,
                               enum transform transform) {
  if (!transform_matters(transform, fragment->tags, fragment->dictionary))
    return true;
  struct series series;
  if (!fragment_series(run, fragment, &series) || !series_transform(run, &series, transform))
    return false;
  fragment_input(fragment, &series);
  return true;
}

/* Whether the kernels can take the operands as they are. */
static bool kernels_can(const struct expr *expr, const struct fragment *first,
                        const struct fragment *last) {
  enum operation operation = expr->operation;
  if (!first->dictionary && !last->dictionary)
    return true;
  bool compares = is_comparison(operation) || operation == OP_NULLIF;
  if (!compares && operation != OP_CHOOSE && operation != OP_COALESCE)
    return operation == OP_IS_NULL;
  if (!first->dictionary || !last->dictionary)
    return true;
  return first->dictionary == last->dictionary &&
         (!compares || dictionary_is_ranked(first->dictionary, expr->collation));
}

/* Where only truth matters, SQLite stops an AND at a NULL as at a false, and so never meets an
 * error in the other operand. */
static bool make_null_false(struct run *run, struct fragment *operand, struct fragment *spare) {
  fragment_constant(spare, value_integer(0), NULL);
  return fragment_apply(run, OP_COALESCE, (struct fragment *[]){operand, spare}, 2);
}

static bool combine(struct run *run, const struct expr *expr, enum transform wanted,
                    struct fragment *const *operands) {
  struct fragment *first = operands[0], *last = operands[expr->operand_count - 1];
  if (is_comparison(expr->operation) && first->dictionary &&
      first->dictionary == last->dictionary &&
      !(transform_fragment(run, first, transform_rank(expr->collation)) &&
        transform_fragment(run, last, transform_rank(expr->collation))))
    return false;
  if (!kernels_can(expr, first, last))
    return compile_on_host(run, expr, first);
  if (expr->operation == OP_AND && wanted == TRANSFORM_TRUTH && last->tags & HAS_ERROR &&
      !make_null_false(run, first, operands[2]))
    return false;
  return fragment_apply(run, expr->operation, operands, expr->operand_count);
}

static bool compile_operation(struct run *run, const struct expr *expr, enum transform wanted,
                              struct fragment *out) {
  bool compares = is_comparison(expr->operation);
  int bound = compares && is_bound(run, expr->operands[1])   ? 1
              : compares && is_bound(run, expr->operands[0]) ? 0
                                                             : -1;
  if (bound >= 0) {
    if (!compile(run, expr->operands[!bound], TRANSFORM_NONE, out))
      return false;
    /* A computed number is cheaper to compare in place than to store for a test. */
    if (out->program.length == 1 || out->dictionary ||
        run_constant(run, expr->operands[bound]).value.tag == TAG_CODE)
      return compile_test(run, comparison_of(expr->operation, bound == 0), expr->collation,
                          &expr->operands[bound], 1, out);
  }

  struct fragment *others = fragment_allocate(run, MAX_OPERANDS - 1);
  if (!others)
    return false;
  struct fragment *const operands[MAX_OPERANDS] = {out, others, others + 1};
  if (bound == 0)
    *others = *out;
  bool ok = true;
  for (int i = 0; ok && i < expr->operand_count && i < MAX_OPERANDS; i++)
    if (bound < 0 || i == bound)
      ok = compile(run, expr->operands[i], operand_transform(expr, i, wanted), operands[i]);
  ok = ok && combine(run, expr, wanted, operands);
  free(others);
  return ok;
}

/* A list that is not all constants is an OR of equalities. */
static bool compile_equalities(struct run *run, const struct expr *expr, struct fragment *out) {
  struct fragment *next = fragment_allocate(run, 1);
  bool ok = next;
  for (int i = 1; ok && i < expr->operand_count; i++) {
    const struct expr *sides[] = {expr->operands[0], expr->operands[i]};
    struct expr equality = {.kind = EXPR_OPERATION,
                            .level = expr->level,
                            .operation = OP_EQUAL,
                            .collation = expr->collation,
                            .operand_count = 2,
                            .operands = sides};
    ok = compile_operation(run, &equality, TRANSFORM_NONE, i == 1 ? out : next) &&
         (i == 1 || fragment_apply(run, OP_OR, (struct fragment *[]){out, next}, 2));
  }
  free(next);
  return ok;
}

static bool compile_in(struct run *run, const struct expr *expr, struct fragment *out) {
  for (int i = 1; i < expr->operand_count; i++)
    if (!is_bound(run, expr->operands[i]))
      return compile_equalities(run, expr, out);
  return compile(run, expr->operands[0], TRANSFORM_NONE, out) &&
         compile_test(run, COMPARE_IN, expr->collation, expr->operands + 1, expr->operand_count - 1,
                      out);
}

static bool compile_constant(struct run *run, const struct expr *expr, enum transform transform,
                             struct fragment *out) {
  const struct column *constants = run->query->constants;
  struct value value =
      expr->kind == EXPR_VALUE ? expr->value : vector_at(&constants->values, (size_t)expr->id);
  struct dictionary *dictionary = constants->dictionary;
  if (transform_matters(transform, 1U << value.tag, dictionary)) {
    struct cached *changed = series_transform_value(run, value, dictionary, transform);
    if (!changed)
      return false;
    value = vector_at(&changed->column->values, 0);
    dictionary = changed->column->dictionary;
  }
  fragment_constant(out, value, dictionary);
  return true;
}

static bool compile_slot(struct run *run, int slot, struct fragment *out) {
  struct series series;
  if (!series_of_slot(run, slot, &series))
    return false;
  fragment_input(out, &series);
  return true;
}

static bool compile(struct run *run, const struct expr *expr, enum transform transform,
                    struct fragment *out) {
  if (expr->level < 0)
    return compile_constant(run, expr, transform, out);
  bool ok;
  switch (expr->kind) {
  case EXPR_SLOT:
    ok = compile_slot(run, expr->slot, out);
    break;
  case EXPR_OPERATION:
    ok = compile_operation(run, expr, transform, out);
    break;
  case EXPR_IN:
    ok = compile_in(run, expr, out);
    break;
  case EXPR_CONVERT:
    ok = compile(run, expr->operands[0], (enum transform)expr->conversion, out);
    break;
  default:
    ok = compile_on_host(run, expr, out);
  }
  return ok && transform_fragment(run, out, transform);
}

bool series_of_expr(struct run *run, const struct expr *expr, enum transform transform,
                    struct series *series) {
  if (expr->kind == EXPR_SLOT)
    return series_of_slot(run, expr->slot, series) && series_transform(run, series, transform);
  struct fragment *fragment = fragment_allocate(run, 1);
  bool ok =
      fragment && compile(run, expr, transform, fragment) && fragment_series(run, fragment, series);
  free(fragment);
  return ok;
}

bool run_filter(struct run *run, const struct expr *condition) {
  struct fragment *fragment = fragment_allocate(run, 1);
  bool ok = fragment && compile(run, condition, TRANSFORM_TRUTH, fragment) &&
            fragment_filter(run, fragment);
  free(fragment);
  return ok;
}
