#include "ext/execute/expression/ranking.h"

#include "ext/column/dictionary.h"
#include "ext/execute/expression/computed.h"
#include "ext/execute/expression/keys.h"

enum { LARGE_DICTIONARY = 1 << 15, LEAST_ON_DEVICE = 1 << 13, LONGEST_ON_DEVICE = 128 };

bool ranks_can_wait(const struct execution *execution, const struct array *array, uint32_t rows,
                    enum collation collation) {
  if (!(array->tags & HAS_CODE) || array->dictionary->count < LARGE_DICTIONARY ||
      dictionary_is_ranked(array->dictionary, collation) || execution->query->host_only)
    return false;
  if (!array_is_named(array))
    return true;
  struct row_count *count = access_stats_row_count(
      execution->query->snapshots[array->table]->spending, array->cached->name, execution->number);
  count->in_this_run += rows;
  return count->in_earlier_runs < array->dictionary->count;
}

bool ranks_belong_on_device(const struct execution *execution, const struct array *array,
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
  const struct expr column = {.kind = EXPR_COLUMN};
  struct expr place = {.kind = EXPR_VALUE, .constant = true};
  const struct expr *operands[] = {&column, &place};
  struct bindings bindings = {&arena, strings->count, 1, operands, strings};
  bool ok = true;
  for (uint32_t at = 0; ok && at < strings->dictionary->longest + 8; at += 8) {
    bool last = at >= strings->dictionary->longest;
    struct expr call = {EXPR_CALL, .function = last ? CALL_octet_length : CALL_word_at,
                        .operand_count = last ? 1 : 2, .operands = operands};
    struct array word;
    place.value = value_integer(at);
    ok = computed_evaluate(execution, &bindings, &call, TRANSFORM_NONE, &word) &&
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

bool rank_on_device(struct execution *execution, struct array *array) {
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
