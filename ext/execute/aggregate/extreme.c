#include "ext/execute/aggregate/extreme.h"

#include <stdlib.h>

#include "ext/execute/expression/twins.h"
#include "ext/execute/relation/ties.h"

/* A whole column's summary has its extremes. It does not say which of 1 and 1.0 came first, or of
 * 0.0 and -0.0. */
static bool read_from_summary(const struct function *function, const struct aggregation *over,
                              const struct array *key, struct value *value) {
  if (!over->groups || over->groups->form != GROUPS_SINGLE || !array_is_whole_column(key) ||
      function->picks_row || function->collation != COLLATION_BINARY)
    return false;
  const struct summary *summary = &key->cached->column->summary;
  bool greatest = function->kind == FUNCTION_MAX, tied = false;
  *value = value_null();
  for (enum tag tag = TAG_INTEGER; tag <= TAG_CODE; tag++) {
    uint64_t ordinal = greatest ? summary->high[tag] : summary->low[tag];
    struct value own = tag == TAG_REAL
                           ? value_real(real_from_ordinal(ordinal))
                           : value_make(tag, ordinal ^ (tag == TAG_CODE ? 0 : SIGN_BIT));
    int order = value->tag == TAG_NULL ? 1 : value_compare(own, *value) * (greatest ? 1 : -1);
    if (summary->tags & 1U << tag && order >= 0) {
      tied = order == 0 || (tag == TAG_REAL && own.bits << 1 == 0);
      *value = own;
    }
  }
  return !tied;
}

/* Where a frame's start moves, SQLite keeps its values in a b-tree, and takes the last. */
static bool find_items(struct execution *execution, const struct function *function,
                       const struct aggregation *over, const struct array *key, uint32_t *items) {
  struct job *job = &execution->job;
  bool greatest = function->kind == FUNCTION_MAX;
  struct vector vector;
  if (over->frames)
    return array_flat_vector(execution, key, &vector) &&
           frames_extreme(job, over->frames, &vector, greatest,
                          function->bounds.start != BOUND_UNBOUNDED &&
                              function->bounds.exclusion == EXCLUDE_UNSAID,
                          items);
  if (!array_vector(execution, key, &vector))
    return false;
  return over->groups ? execution->kernels->group_extreme(job, over->groups, &vector, &key->summary,
                                                          greatest, key->count, items)
                      : execution->kernels->running_extreme(job, over->partitions, &vector,
                                                            greatest, key->count, items);
}

/* The extremes of the values for which `kind` is true, or with `others` of the rest. `parts` is
 * three subprograms. */
static bool find_among(struct execution *execution, const struct function *function,
                       const struct aggregation *over, const struct array *key,
                       const struct array *kind, bool others, struct subprogram *parts,
                       struct array *result) {
  uint32_t results = aggregation_results(over),
           *items = execution_allocate_rows(execution, results);
  subprogram_constant(parts + (others ? 2 : 0), key->count, value_null(), NULL);
  subprogram_input(parts + 1, kind);
  subprogram_input(parts + (others ? 0 : 2), key);
  return items &&
         subprogram_apply(execution, OP_CHOOSE,
                          (struct subprogram *[]){parts, parts + 1, parts + 2}, 3) &&
         subprogram_evaluate(execution, parts, result) && array_summarize(execution, result, 0) &&
         find_items(execution, function, over, result, items) &&
         array_gather(execution, result, items, results);
}

/* No extreme may be held both by a value for which parts[0] is true and by another. */
static bool check_kinds_apart(struct execution *execution, const struct function *function,
                              const struct aggregation *over, const struct array *key,
                              struct subprogram *parts) {
  struct array kind, these, others;
  uint32_t *items, tied;
  if (!subprogram_evaluate(execution, parts, &kind) ||
      !find_among(execution, function, over, key, &kind, false, parts, &these) ||
      !find_among(execution, function, over, key, &kind, true, parts, &others))
    return false;
  subprogram_input(parts, &these);
  subprogram_input(parts + 1, &others);
  return subprogram_apply(execution, OP_EQUAL, (struct subprogram *[]){parts, parts + 1}, 2) &&
         subprogram_filter(execution, parts, &items, &tied) &&
         (!tied || ties_decide(execution, "which of two equal values is the min or max"));
}

static bool check_twins(struct execution *execution, const struct function *function,
                        const struct aggregation *over, const struct array *key) {
  bool found = false;
  if (over->out_of_order && !array_find_twins(execution, key, &found))
    return false;
  struct subprogram *parts = found ? subprogram_allocate(execution, 3) : NULL;
  if (!parts)
    return !found;
  subprogram_is_real(parts, key);
  bool ok = check_kinds_apart(execution, function, over, key, parts) &&
            (!array_may_hold_real_zero(key) ||
             (subprogram_is_negative_zero(execution, parts, key) &&
              check_kinds_apart(execution, function, over, key, parts)));
  free(parts);
  return ok;
}

/* Leaves *items NULL if it did not need them. */
static bool find_extremes(struct execution *execution, const struct function *function,
                          const struct aggregation *over, struct array *result, uint32_t **items) {
  struct array key;
  struct value value;
  uint32_t results = aggregation_results(over);
  if (!evaluate_expr(execution, over->rows, function->argument, transform_rank(function->collation),
                     &key) ||
      !array_summarize(execution, &key, 0))
    return false;
  if (read_from_summary(function, over, &key, &value)) {
    struct cached_column *cached = value_to_column(execution, value, key.dictionary);
    if (cached)
      *result = array_of_cached(cached, NO_TABLE);
    return cached;
  }
  if (!check_twins(execution, function, over, &key) ||
      !(*items = execution_allocate_rows(execution, results)) ||
      !find_items(execution, function, over, &key, *items))
    return false;
  /* Ranks under another collation have lost the difference between strings that tie. */
  *result = key;
  if (key.tags & HAS_CODE && function->collation != COLLATION_BINARY &&
      !evaluate_expr(execution, over->rows, function->argument, TRANSFORM_NONE, result))
    return false;
  return array_gather(execution, result, *items, results);
}

bool extreme_of_rows(struct execution *execution, const struct function *function,
                     const struct aggregation *over, struct array *result) {
  uint32_t *items;
  return find_extremes(execution, function, over, result, &items);
}

/* `parts` is three subprograms. */
static bool find_last_rows(struct execution *execution, const struct expr *filter,
                           const struct aggregation *over, struct subprogram *parts,
                           uint32_t *items) {
  uint32_t count = over->rows->count;
  struct array numbers;
  subprogram_constant(parts, count, value_null(), NULL);
  subprogram_constant(parts + 1, count, value_integer(1), NULL);
  subprogram_row_numbers(parts + 2, NULL, count);
  return (!filter || compile_expr(execution, over->rows, filter, TRANSFORM_TRUTH, parts + 1)) &&
         subprogram_apply(execution, OP_CHOOSE,
                          (struct subprogram *[]){parts, parts + 1, parts + 2}, 3) &&
         subprogram_evaluate(execution, parts, &numbers) &&
         array_summarize(execution, &numbers, 0) &&
         find_items(execution, &(struct function){.kind = FUNCTION_MAX}, over, &numbers, items);
}

const uint32_t *extreme_last_rows(struct execution *execution, const struct expr *filter,
                                  const struct aggregation *over) {
  uint32_t *items = execution_allocate_rows(execution, over->groups->count);
  struct subprogram *parts = items ? subprogram_allocate(execution, 3) : NULL;
  bool ok = parts && find_last_rows(execution, filter, over, parts, items);
  free(parts);
  return ok ? items : NULL;
}

/* SQLite takes each row until it has met a value, so a group of NULLs gets its last row. One with
 * no row that passes the FILTER keeps its first. */
static bool fill_groups_of_nulls(struct execution *execution, const struct function *function,
                                 const struct aggregation *over, uint32_t *items) {
  uint32_t count = over->groups->count;
  const uint32_t *lasts = extreme_last_rows(execution, function->filter, over);
  struct subprogram *parts = lasts ? subprogram_allocate(execution, 2) : NULL;
  bool ok = parts;
  const uint32_t *choices[] = {items, lasts, over->groups->first_items};
  for (int i = 0; ok && i < 3; i++) {
    subprogram_row_numbers(parts + (i > 0), choices[i], count);
    ok = i == 0 ||
         subprogram_apply(execution, OP_COALESCE, (struct subprogram *[]){parts, parts + 1}, 2);
  }
  struct array rows;
  ok = ok && subprogram_evaluate(execution, parts, &rows) &&
       execution->kernels->list_rows(&execution->job, &rows.vector, 0, ROW_NONE, count, items);
  free(parts);
  return ok;
}

bool extreme_pick_rows(struct execution *execution, const struct function *function,
                       const struct aggregation *over, struct array *result,
                       const uint32_t **rows) {
  uint32_t *items = NULL;
  bool ok = find_extremes(execution, function, over, result, &items) &&
            array_summarize(execution, result, HAS_NULL) &&
            (!(result->tags & HAS_NULL) || !over->rows->count ||
             fill_groups_of_nulls(execution, function, over, items));
  *rows = items;
  return ok;
}
