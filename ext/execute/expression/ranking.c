#include "ext/execute/expression/ranking.h"

#include <stdio.h>
#include <stdlib.h>

#include "ext/column/dictionary.h"
#include "ext/execute/expression/few_values.h"
#include "ext/execute/expression/keys.h"
#include "ext/execute/expression/scalar_run.h"
#include "ext/execute/load/refresh.h"

enum { LARGE_DICTIONARY = 1 << 15, LEAST_ON_DEVICE = 1 << 13, LONGEST_ON_DEVICE = 128 };

/* Up to this share of a dictionary, strings may be copied out and ranked by themselves. */
enum { FEW_STRINGS = 4 };

bool ranks_can_wait(const struct execution *execution, const struct array *array, uint32_t rows,
                    enum collation collation) {
  if (!(array->tags & HAS_CODE) || array->dictionary->count < LARGE_DICTIONARY ||
      dictionary_is_ranked(array->dictionary, collation) || execution->query->host_only)
    return false;
  if (!array_is_named(array))
    return true;
  struct row_count *count = access_stats_row_count(execution->query->snapshots[array->table]->stats,
                                                   array->cached->name, execution->number);
  count->in_this_run += rows;
  return count->in_earlier_runs < array->dictionary->count;
}

/* Ranks that will not be cached are needed in every run. A GPU finds those of many short strings
 * sooner than the host does. */
static bool ranks_belong_on_device(const struct execution *execution, const struct array *array,
                                   enum collation collation) {
  const struct dictionary *dictionary = array->dictionary;
  return !execution->job.backend->on_host && !execution->query->host_only &&
         !array_is_named(array) && collation == COLLATION_BINARY &&
         (array->tags & ~HAS_NULL) == HAS_CODE && dictionary->count >= LEAST_ON_DEVICE &&
         dictionary->longest <= LONGEST_ON_DEVICE && !(dictionary->contents & STRINGS_BLOB);
}

/* Strings order as their words of eight bytes do, and then their lengths. */
static bool add_word_keys(struct execution *execution, struct array *strings, struct keys *keys) {
  struct arena arena = {0};
  struct expr_inputs inputs = expr_inputs_of_array(&arena, strings);
  struct expr place = {.kind = EXPR_VALUE, .constant = true};
  const struct expr *operands[] = {*inputs.columns, &place};
  bool ok = true;
  for (uint32_t at = 0; ok && at < strings->dictionary->longest + 8; at += 8) {
    bool last = at >= strings->dictionary->longest;
    struct expr call = {EXPR_CALL, .function = last ? CALL_octet_length : CALL_word_at,
                        .operand_count = last ? 1 : 2, .operands = operands};
    struct array word;
    place.value = value_integer(at);
    ok = scalar_run(execution, &inputs, &call, TRANSFORM_NONE, &word) &&
         keys_add_array(execution, keys, &word);
  }
  arena_clear(&arena);
  return ok;
}

/* `firsts` has a code for each rank. The execution holds the result. NULL on failure. */
static struct dictionary *list_in_order(struct execution *execution, const struct dictionary *all,
                                        const uint32_t *firsts, uint32_t count) {
  const uint32_t *codes = execution_download(execution, firsts, count * sizeof *firsts);
  struct dictionary *ranked = codes ? dictionary_derive(all, count, execution->status) : NULL;
  if (!ranked)
    return NULL;
  for (uint32_t rank = 0; rank < count; rank++)
    ranked->entries[rank] = all->entries[codes[rank]];
  ranked->ranked = COLLATION_BINARY;
  job_release(&execution->host_job, codes);
  bool held = execution_hold_strings(execution, ranked);
  dictionary_release(ranked);
  return held ? ranked : NULL;
}

static bool rank_on_device(struct execution *execution, struct array *array) {
  const struct kernels *kernels = execution->kernels;
  uint32_t count = array->count, size = array->dictionary->count;
  struct array strings;
  struct keys keys = {.relation = &(struct relation){.count = size}};
  struct segments runs;
  struct vector codes;
  uint32_t *order, *places, *rows;
  const uint32_t *firsts, *by_code, *by_row;
  struct dictionary *ranked;
  bool nulls = array->tags & HAS_NULL;
  if (!array_of_codes(execution, NULL, false, size, array->dictionary, &strings) ||
      !add_word_keys(execution, &strings, &keys) ||
      !(order = keys_order(execution, &keys, 0, size)) ||
      !keys_split(execution, &keys, order, &runs) ||
      !rows_compose(execution, order, runs.starts, runs.count, &firsts) ||
      !(ranked = list_in_order(execution, array->dictionary, firsts, runs.count)))
    return false;
  job_note(&execution->job, "string ranks");
  return (places = execution_allocate_rows(execution, size)) &&
         kernels->invert(&execution->job, order, size, places) &&
         rows_compose(execution, runs.ids, places, size, &by_code) &&
         array_vector(execution, array, &codes) &&
         (rows = execution_allocate_rows(execution, count)) &&
         kernels->list_rows(&execution->job, &codes, 0, ROW_NONE, count, rows) &&
         rows_compose(execution, by_code, rows, count, &by_row) &&
         array_of_codes(execution, by_row, nulls, count, ranked, array);
}

static struct column *sort_strings(struct execution *execution, const struct column *column,
                                   enum collation collation) {
  double start = control_now_ms();
  struct column *result;
  WITH_ROOM(execution, result, column_rank(execution->control, column, collation));
  execution->load_ms += control_now_ms() - start;
  return result;
}

/* Ranks just the rows that have changed since the column of that name was made. Leaves *ranked NULL
 * if there is none. */
static bool refresh_ranks(struct execution *execution, const struct cached_column *original,
                          int table, const char *name, struct cached_column **ranked) {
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

static bool is_ranked(const struct cached_column *cached, enum collation collation) {
  return cached && (!cached->column->dictionary ||
                    dictionary_is_ranked(cached->column->dictionary, collation));
}

/* The column's ranks under that label, which another connection may be working out just now. */
static struct cached_column *find_or_rank(struct execution *execution,
                                          const struct cached_column *original, int table,
                                          struct column_label label, enum collation collation) {
  struct snapshot *snapshot = execution->query->snapshots[table];
  struct cached_column *ranked;
  if (!execution_find(execution, table, label.name, label.derived, &ranked) ||
      is_ranked(ranked, collation))
    return ranked;
  if (!snapshot_take_turn(snapshot, execution->control))
    return NULL;
  bool ok = execution_find(execution, table, label.name, label.derived, &ranked) &&
            (ranked || collation == COLLATION_BINARY ||
             refresh_ranks(execution, original, table, label.name, &ranked));
  if (ok && !is_ranked(ranked, collation))
    ranked = execution_adopt(execution, sort_strings(execution, original->column, collation), table,
                             label);
  snapshot_end_turn(snapshot);
  return ok ? ranked : NULL;
}

/* Ranking under BINARY changes no value, so the result takes the original's place. */
static struct cached_column *rank_in_place(struct execution *execution,
                                           struct cached_column *original, int table) {
  struct cached_column *ranked =
      find_or_rank(execution, original, table, label_of(original), COLLATION_BINARY);
  for (int i = 0; ranked && i < schema_entry_count(execution->query->plan->tables[table]); i++)
    if (execution->table_columns[table][i] == original)
      execution->table_columns[table][i] = ranked;
  return ranked;
}

struct cached_column *rank_cached(struct execution *execution, struct cached_column *original,
                                  int table, enum collation collation) {
  if (dictionary_is_ranked(original->column->dictionary, collation))
    return original;
  if (cached_is_nameless(original))
    return execution_adopt_nameless(execution,
                                    sort_strings(execution, original->column, collation));
  if (collation == COLLATION_BINARY)
    return rank_in_place(execution, original, table);

  /* Braces, as in the name of a conversion: see computed.c. */
  char *name;
  if (asprintf(&name, original->derived ? "{%s} ranked by %s" : "{column %s} ranked by %s",
               original->name, collation_names[collation]) < 0) {
    status_no_memory(execution->status);
    return NULL;
  }
  struct cached_column *cached =
      find_or_rank(execution, original, table, label_derived(name), collation);
  free(name);
  return cached;
}

/* Gives the array a dictionary of just its own strings. */
static bool keep_own_strings(struct execution *execution, struct array *array) {
  struct arena arena = {0};
  struct array original = *array;
  struct expr_inputs inputs = expr_inputs_of_array(&arena, &original);
  bool ok = scalar_run(execution, &inputs, *inputs.columns, TRANSFORM_NONE, array);
  arena_clear(&arena);
  return ok;
}

bool rank_array(struct execution *execution, struct array *array, enum collation collation) {
  if (!(array->tags & HAS_CODE) || dictionary_is_ranked(array->dictionary, collation))
    return true;
  bool few = array->count < dictionary_count(array->dictionary) / FEW_STRINGS &&
             ranks_can_wait(execution, array, array->count, collation);
  if (few && !keep_own_strings(execution, array))
    return false;
  if (ranks_belong_on_device(execution, array, collation))
    return rank_on_device(execution, array);
  if (!array->cached && !array_move_to_column(execution, array))
    return false;
  struct cached_column *cached =
      !array->dictionary ? array->cached
                         : rank_cached(execution, array->cached, array->table, collation);
  if (cached)
    array_replace_cached(array, cached);
  return cached;
}
