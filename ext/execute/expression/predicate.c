#include "ext/execute/expression/predicate.h"

#include <stdlib.h>

#include "ext/execute/expression/constraint.h"

/* parts[0] has the `applied` conditions so far. */
static bool add_condition(struct execution *execution, const struct relation *relation,
                          const struct expr *condition, struct subprogram *parts, int *applied) {
  struct subprogram *out = parts + (*applied > 0);
  enum verdict verdict = VERDICT_EXACT;
  if (condition->kind == EXPR_CONSTRAINT
          ? !constraint_compile(execution, relation, condition, out, &verdict)
          : !compile_expr(execution, relation, condition, TRANSFORM_TRUTH, out))
    return false;
  execution->inexact |= verdict != VERDICT_EXACT;
  return verdict == VERDICT_UNSAFE || (*applied)++ == 0 ||
         subprogram_and(execution, parts, parts + 1, parts + 2);
}

/* Conditions are tested in rounds, each on the rows that those before it have left: first the cheap
 * ones together, then each that calls a function, and last together those that may fail. */
static int round_of(const struct expr *const *conditions, int index, int count) {
  const struct expr *condition = conditions[index];
  return condition->may_fail ? count + 1 : condition->costly ? index + 1 : 0;
}

static bool test_round(struct execution *execution, const struct relation *relation,
                       const struct expr *const *conditions, int count, int round, uint32_t **items,
                       uint32_t *kept) {
  struct subprogram *parts = subprogram_allocate(execution, 3);
  bool ok = parts;
  int applied = 0;
  for (int i = 0; ok && i < count; i++)
    ok = round_of(conditions, i, count) != round ||
         add_condition(execution, relation, conditions[i], parts, &applied);
  ok = ok && (applied == 0 || subprogram_filter(execution, parts, items, kept));
  free(parts);
  return ok;
}

/* The first round after this one that has a condition, or else -1. */
static int next_round(const struct expr *const *conditions, int count, int round) {
  int next = -1;
  for (int i = 0; i < count; i++) {
    int own = round_of(conditions, i, count);
    next = own > round && (next < 0 || own < next) ? own : next;
  }
  return next;
}

bool predicate_find_rows(struct execution *execution, const struct relation *relation,
                         const struct expr *const *conditions, int count, uint32_t **items,
                         uint32_t *kept) {
  *items = NULL;
  *kept = relation->count;
  for (int round = -1; (round = next_round(conditions, count, round)) >= 0;) {
    struct relation left = {0};
    uint32_t *passed = NULL;
    const uint32_t *both;
    if ((*items && !relation_select(execution, relation, *items, *kept, true, &left)) ||
        !test_round(execution, *items ? &left : relation, conditions, count, round, &passed,
                    kept) ||
        !rows_compose(execution, *items, passed, *kept, &both))
      return false;
    relation_release(execution, &left);
    *items = (uint32_t *)both;
  }
  return true;
}

bool predicate_select(struct execution *execution, const struct relation *input,
                      const struct expr *const *conditions, int count, struct relation *out) {
  uint32_t *items, kept;
  return predicate_find_rows(execution, input, conditions, count, &items, &kept) &&
         relation_select(execution, input, items, kept, true, out);
}
