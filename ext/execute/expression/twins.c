#include "ext/execute/expression/twins.h"

#include <stdlib.h>

static bool is_mixed(const struct array *array) {
  return (array->summary.tags & HAS_NUMBER) == HAS_NUMBER;
}

static bool may_have_twins(const struct array *array) {
  return is_mixed(array) || array_may_hold_real_zero(array);
}

bool keys_may_have_twins(const struct keys *keys) {
  for (int i = 0; i < keys->count; i++)
    if (may_have_twins(&keys->items[i].array))
      return true;
  return keys->hides_twins;
}

bool subprogram_is_negative_zero(struct execution *execution, struct subprogram *parts,
                                 const struct array *values) {
  struct array bits = {values->count, .table = NO_TABLE};
  if (!array_vector(execution, values, &bits.vector))
    return false;
  array_set_tags(&bits, HAS_INTEGER);
  subprogram_input(parts, &bits);
  subprogram_constant(parts + 1, bits.count, value_integer(INT64_MIN), NULL);
  return subprogram_apply(execution, OP_EQUAL, (struct subprogram *[]){parts, parts + 1}, 2);
}

/* Of numbers and NULLs. `parts` is three subprograms. */
static bool subprogram_is_whole_real(struct execution *execution, struct subprogram *parts,
                                     const struct array *values) {
  struct subprogram *whole = parts + 2;
  subprogram_is_real(parts, values);
  subprogram_input(parts + 1, values);
  subprogram_input(whole, values);
  return subprogram_apply(execution, OP_TO_INTEGER, &whole, 1) &&
         subprogram_apply(execution, OP_EQUAL, (struct subprogram *[]){parts + 1, whole}, 2) &&
         subprogram_apply(execution, OP_AND, (struct subprogram *[]){parts, parts + 1}, 2);
}

bool array_find_twins(struct execution *execution, const struct array *array, bool *found) {
  *found = may_have_twins(array);
  if (!*found || (is_mixed(array) && array->tags & HAS_CODE))
    return true;
  struct subprogram *parts = subprogram_allocate(execution, 3);
  uint32_t *items, count = 0;
  bool ok = parts &&
            (is_mixed(array) ? subprogram_is_whole_real
                             : subprogram_is_negative_zero)(execution, parts, array) &&
            subprogram_filter(execution, parts, &items, &count);
  free(parts);
  *found = count > 0;
  return ok;
}

bool keys_find_twins(struct execution *execution, const struct keys *keys, bool *found) {
  *found = keys->hides_twins;
  for (int i = 0; !*found && i < keys->count; i++)
    if (!array_find_twins(execution, &keys->items[i].array, found))
      return false;
  return true;
}
