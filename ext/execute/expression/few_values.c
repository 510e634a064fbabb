#include "ext/execute/expression/few_values.h"

#include <stdlib.h>

#include "ext/execute/expression/subprogram.h"

/* A list of fewer values is sooner made on the host, where it is then computed too. */
enum { LEAST_ROWS = 64, LEAST_ON_DEVICE = 512 };

/* The number of values in the list, less one. NULL is not counted. */
static uint64_t last_place(const struct array *array) {
  if (array->tags & HAS_CODE)
    return dictionary_count(array->dictionary) - 1;
  return array->summary.high[TAG_INTEGER] - array->summary.low[TAG_INTEGER];
}

bool array_has_few_values(const struct array *array) {
  unsigned tags = array->tags & ~HAS_NULL;
  return (tags == HAS_CODE || (tags == HAS_INTEGER && array->summarized)) &&
         array->count >= LEAST_ROWS && last_place(array) < array->count / 4 * 3;
}

/* Both make `size` values from `first` on, and then NULL if the array has it. */

static bool list_on_host(struct execution *execution, const struct array *array, struct value first,
                         uint32_t size, struct array *value_list) {
  uint32_t count = size + (array->tags & HAS_NULL);
  struct output out;
  struct column *column;
  WITH_ROOM(execution, column, column_create(execution->control, count, array->dictionary, &out));
  for (uint32_t i = 0; column && i < count; i++)
    output_set(out, i, i < size ? value_make(first.tag, first.bits + i) : value_null());
  if (column && !column_seal(execution->control, column)) {
    column_release(column);
    return false;
  }
  struct cached_column *cached = execution_adopt_nameless(execution, column);
  if (cached)
    *value_list = array_of_cached(cached, NO_TABLE);
  return cached;
}

static bool list_on_backend(struct execution *execution, const struct array *array,
                            struct value first, uint32_t size, struct array *value_list) {
  struct array numbers;
  if (first.tag == TAG_CODE
          ? !array_of_codes(execution, NULL, false, size, array->dictionary, &numbers)
          : !array_of_row_numbers(execution, NULL, false, size, (int64_t)first.bits, &numbers))
    return false;
  *value_list = numbers;
  struct output out;
  struct job *job = &execution->job;
  bool ok = !(array->tags & HAS_NULL) ||
            (array_allocate(execution, size + 1, array->tags, true, value_list, &out) &&
             array_copy(execution, &numbers, out) &&
             execution->kernels->clear(job, out.bits + size, sizeof *out.bits) &&
             execution->kernels->clear(job, out.tags + size, sizeof *out.tags));
  value_list->dictionary = array->dictionary;
  return ok;
}

bool array_list_values(struct execution *execution, const struct array *array, bool on_host,
                       struct array *value_list, const uint32_t **rows) {
  struct value first = array->tags & HAS_CODE
                           ? value_make(TAG_CODE, 0)
                           : value_make(TAG_INTEGER, array->summary.low[TAG_INTEGER] ^ SIGN_BIT);
  uint32_t size = (uint32_t)last_place(array) + 1;
  uint32_t *places = execution_allocate_rows(execution, array->count);
  struct vector vector;
  *rows = places;
  return places && array_vector(execution, array, &vector) &&
         execution->kernels->list_rows(&execution->job, &vector, first.bits, size, array->count,
                                       places) &&
         (on_host || size < LEAST_ON_DEVICE ? list_on_host : list_on_backend)(
             execution, array, first, size, value_list);
}

bool value_list_drop_unused(struct execution *execution, struct array *value_list,
                            const uint32_t **rows, uint32_t count) {
  const struct kernels *kernels = execution->kernels;
  uint32_t size = value_list->count, *places = execution_allocate_rows(execution, size);
  uint32_t *used = NULL, used_count;
  struct subprogram *is_used = places ? subprogram_allocate(execution, 1) : NULL;
  bool ok = is_used &&
            kernels->first_of_pairs(&execution->job, *rows, *rows, count, false, size, places) &&
            subprogram_has_row(execution, is_used, places, size) &&
            subprogram_filter(execution, is_used, &used, &used_count);
  free(is_used);
  if (!ok || !used)
    return ok;
  const uint32_t *numbers = rows_range(execution, 0, used_count);
  return numbers &&
         kernels->first_of_pairs(&execution->job, used, numbers, used_count, false, size, places) &&
         rows_compose(execution, places, *rows, count, rows) &&
         array_take(execution, value_list, used, used_count);
}

bool array_move_to_column(struct execution *execution, struct array *array) {
  struct array whole = *array;
  const uint32_t *rows;
  if (array_has_few_values(&whole))
    return array_list_values(execution, &whole, true, array, &rows) &&
           array_take(execution, array, rows, whole.count);
  struct cached_column *cached = array_to_column(execution, &whole);
  if (cached)
    *array = array_of_cached(cached, NO_TABLE);
  return cached;
}
