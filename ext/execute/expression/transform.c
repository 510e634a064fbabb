#include "ext/execute/expression/transform.h"

#include "ext/execute/expression/computed.h"
#include "ext/execute/expression/constants.h"
#include "ext/execute/expression/host_expr.h"
#include "ext/execute/expression/negative_zero.h"
#include "ext/execute/expression/ranking.h"

bool transform_matters(enum transform transform, unsigned tags,
                       const struct dictionary *dictionary) {
  if (transform == TRANSFORM_TEXT_AFFINITY)
    return tags & HAS_NUMBER;
  if (transform == TRANSFORM_NONE || !(tags & HAS_CODE))
    return false;
  if (transform >= TRANSFORM_RANK)
    return !dictionary_is_ranked(dictionary, (enum collation)(transform - TRANSFORM_RANK));
  return transform != TRANSFORM_NUMERIC_AFFINITY ||
         dictionary_contents(dictionary) & STRINGS_MAY_BE_NUMBERS;
}

bool transform_array(struct execution *execution, struct array *array, enum transform transform) {
  if (!transform_matters(transform, array->tags, array->dictionary))
    return true;
  if (transform >= TRANSFORM_RANK)
    return rank_array(execution, array, (enum collation)(transform - TRANSFORM_RANK));
  struct arena arena = {0};
  struct array original = *array;
  struct expr_inputs inputs = expr_inputs_of_array(&arena, &original);
  bool ok = computed_evaluate(execution, &inputs, *inputs.columns, transform_conversion(transform),
                              array);
  arena_clear(&arena);
  array->lost_sign =
      ok && transform == TRANSFORM_OPERAND && conversion_may_lose_sign(execution, &original, array);
  return ok;
}

bool transform_value(struct execution *execution, struct value *value,
                     struct dictionary **dictionary, enum transform transform) {
  if (!transform_matters(transform, 1U << value->tag, *dictionary))
    return true;
  struct cached_column *cached = value_to_column(execution, *value, *dictionary);
  if (cached)
    cached = transform < TRANSFORM_RANK
                 ? host_convert(execution, cached->column, transform_conversion(transform))
                 : rank_cached(execution, cached, NO_TABLE,
                               (enum collation)(transform - TRANSFORM_RANK));
  if (!cached)
    return false;
  *value = vector_at(&cached->column->values, 0);
  *dictionary = cached->column->dictionary;
  return true;
}

bool constant_as_number(struct execution *execution, const struct expr *expr, struct value *value) {
  struct constant constant = constant_of(execution, expr);
  *value = constant.value;
  return transform_value(execution, value, &constant.dictionary, TRANSFORM_NUMERIC_AFFINITY);
}
