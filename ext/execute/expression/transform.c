#include "ext/execute/expression/transform.h"

#include <stdio.h>
#include <stdlib.h>

#include "ext/execute/expression/computed.h"
#include "ext/execute/expression/few_values.h"
#include "ext/execute/expression/host_expr.h"
#include "ext/execute/expression/negative_zero.h"
#include "ext/execute/expression/ranking.h"
#include "ext/execute/load/refresh.h"

/* Up to this share of a dictionary, strings may be copied out and ranked by themselves. */
enum { FEW_STRINGS = 4 };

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

static struct column *rank_column(struct execution *execution, const struct column *column,
                                  enum collation collation) {
  double start = control_now_ms();
  struct column *result;
  WITH_ROOM(execution, result, column_rank(execution->control, column, collation));
  execution->load_ms += control_now_ms() - start;
  return result;
}

/* Ranks just the rows that have changed since the column of that name was made. Leaves *ranked NULL
 * if there is none. */
static bool refresh_ranks(struct execution *execution, const struct cached *original, int table,
                          const char *name, struct cached **ranked) {
  struct stale_column stale;
  if (!stale_find(execution, table, name, true, &stale))
    return true;
  const struct column *source = original->column;
  struct column patch = {.count = spans_gap_rows(stale.spans),
                         .values = source->values,
                         .dictionary = source->dictionary};
  bool ok = (patch.values.rows = stale_list_gaps(execution, &stale)) &&
            stale_refresh(execution, table, &stale, &patch, ranked);
  job_release(&execution->host_job, patch.values.rows);
  stale_release(&stale);
  return ok;
}

static bool is_ranked(const struct cached *cached, enum collation collation) {
  return cached && (!cached->column->dictionary ||
                    dictionary_is_ranked(cached->column->dictionary, collation));
}

/* The column's ranks under that label, which another connection may be working out just now. */
static struct cached *find_or_rank(struct execution *execution, const struct cached *original,
                                   int table, struct column_label label, enum collation collation) {
  struct snapshot *snapshot = execution->query->snapshots[table];
  struct cached *ranked;
  if (!execution_find(execution, table, label.name, label.derived, &ranked) ||
      is_ranked(ranked, collation))
    return ranked;
  if (!snapshot_take_turn(snapshot, execution->control))
    return NULL;
  bool ok = execution_find(execution, table, label.name, label.derived, &ranked) &&
            (ranked || collation == COLLATION_BINARY ||
             refresh_ranks(execution, original, table, label.name, &ranked));
  if (ok && !is_ranked(ranked, collation))
    ranked = execution_adopt(execution, rank_column(execution, original->column, collation), table,
                             label);
  snapshot_end_turn(snapshot);
  return ok ? ranked : NULL;
}

/* Ranking under BINARY changes no value, so the result takes the original's place. */
static struct cached *rank_in_place(struct execution *execution, struct cached *original,
                                    int table) {
  struct cached *ranked =
      find_or_rank(execution, original, table, label_of(original), COLLATION_BINARY);
  for (int i = 0; ranked && i < schema_entry_count(execution->query->plan->tables[table]); i++)
    if (execution->table_columns[table][i] == original)
      execution->table_columns[table][i] = ranked;
  return ranked;
}

struct cached *rank_cached(struct execution *execution, struct cached *original, int table,
                           enum collation collation) {
  if (dictionary_is_ranked(original->column->dictionary, collation))
    return original;
  if (cached_is_nameless(original))
    return execution_adopt_nameless(execution, rank_column(execution, original->column, collation));
  if (collation == COLLATION_BINARY)
    return rank_in_place(execution, original, table);

  /* Braces, as in the name of a conversion: see computed.c. */
  char *name;
  if (asprintf(&name, original->derived ? "{%s} ranked by %s" : "{column %s} ranked by %s",
               original->name, collation_names[collation]) < 0) {
    status_no_memory(execution->status);
    return NULL;
  }
  struct cached *cached = find_or_rank(execution, original, table, label_derived(name), collation);
  free(name);
  return cached;
}

static bool convert(struct execution *execution, struct array *array, enum transform transform) {
  struct array original = *array;
  if (!computed_convert(execution, array, transform_conversion(transform)))
    return false;
  array->lost_sign =
      transform == TRANSFORM_OPERAND && conversion_may_lose_sign(execution, &original, array);
  return true;
}

bool transform_array(struct execution *execution, struct array *array, enum transform transform) {
  if (!transform_matters(transform, array->tags, array->dictionary))
    return true;
  if (transform < TRANSFORM_RANK)
    return convert(execution, array, transform);
  enum collation collation = (enum collation)(transform - TRANSFORM_RANK);
  bool few = array->count < dictionary_count(array->dictionary) / FEW_STRINGS &&
             ranks_can_wait(execution, array, array->count, collation);
  if (few && !computed_copy(execution, array))
    return false;
  if (ranks_belong_on_device(execution, array, collation))
    return rank_on_device(execution, array);
  if (!array->cached && !array_move_to_column(execution, array))
    return false;
  struct cached *cached = !array->dictionary
                              ? array->cached
                              : rank_cached(execution, array->cached, array->table, collation);
  if (cached)
    array_replace_cached(array, cached);
  return cached;
}

bool transform_value(struct execution *execution, struct value *value,
                     struct dictionary **dictionary, enum transform transform) {
  if (!transform_matters(transform, 1U << value->tag, *dictionary))
    return true;
  struct cached *cached = value_to_column(execution, *value, *dictionary);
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
