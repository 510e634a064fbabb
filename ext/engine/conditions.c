/* The outer WHERE: which of its tests are safe to apply, and applying them.
 *
 * SQLite does not say what affinity the other side of a test has, nor always the collation. A test
 * is safe when what the column and the value hold makes every possibility agree. */
#include "ext/engine/fragment.h"

#include <stdlib.h>

static bool is_text(const struct datum *datum) {
  return datum->value.tag == TAG_CODE && !datum->string.blob;
}

static bool collation_is_certain(const struct condition *condition) {
  enum comparison comparison = condition->comparison;
  return condition->collation != COLLATION_OTHER &&
         (condition->plain || (comparison != COMPARE_NOT_EQUAL && comparison != COMPARE_IS_NOT &&
                               comparison != COMPARE_IN));
}

static bool affinities_agree(const struct condition *condition, int index, unsigned strings) {
  const struct datum *value = &condition->values[index];
  if (condition->affinity >= AFFINITY_NUMERIC || condition->plain)
    return true;
  if (value->value.tag != TAG_CODE)
    return value->value.tag == TAG_NULL ||
           (condition->affinity != AFFINITY_TEXT && !(strings & STRINGS_MAY_BE_NUMBERS));
  if (value->string.blob || condition->literal)
    return true;
  /* Numeric affinity would leave this text alone, and move some of the column's below it. */
  return is_text(&condition->numbers[index]) &&
         (!comparison_is_range(condition->comparison) || !(strings & STRINGS_MAY_BE_NUMBERS));
}

/* For LIKE and GLOB, SQLite adds ranges that look like the user's. They hold for UTF-8 text and for
 * integers, but miss blobs, "Inf", and UTF-16. */
static bool may_be_a_false_range(const struct condition *condition, unsigned tags, unsigned strings,
                                 enum encoding encoding) {
  return comparison_is_range(condition->comparison) && !condition->plain &&
         (strings & STRINGS_BLOB || tags & HAS_REAL || encoding != ENCODING_UTF8);
}

enum verdict condition_judge(const struct condition *condition, unsigned tags,
                             struct dictionary *dictionary, enum encoding encoding) {
  if (tags & HAS_ERROR)
    return VERDICT_UNSAFE;
  unsigned strings = tags & HAS_CODE ? dictionary_contents(dictionary) : 0;
  bool agree = true, reals = false;
  for (int i = 0; i < condition->value_count; i++) {
    const struct datum *value = &condition->values[i];
    if (is_text(value) && ((strings & STRINGS_TEXT && !collation_is_certain(condition)) ||
                           may_be_a_false_range(condition, tags, strings, encoding)))
      return VERDICT_UNSAFE;
    agree = agree && affinities_agree(condition, i, strings);
    reals = reals || value->value.tag == TAG_REAL;
  }
  if (agree)
    return VERDICT_EXACT;
  /* Whatever is equal under one affinity is equal as numbers, except where a number may become
   * text: a REAL is then rounded, and an application's collation may equate anything. */
  bool differs_as_text =
      condition->affinity == AFFINITY_TEXT && (reals || condition->collation == COLLATION_OTHER);
  return comparison_is_equality(condition->comparison) && !differs_as_text ? VERDICT_AS_NUMBERS
                                                                           : VERDICT_UNSAFE;
}

/* The number of rows whose rowid is below the bound, or with `inclusive` not above it. */
static uint32_t count_below(const struct column *rowids, uint32_t count, struct value bound,
                            bool inclusive) {
  uint32_t low = 0, high = count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    struct value rowid = rowids ? vector_at(&rowids->values, middle) : value_integer(middle + 1);
    if (value_compare(rowid, bound) < inclusive)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* Whether the condition is on something that ascends with the rows: their position, with *rowids
 * NULL, or the source's rowid. */
static bool is_on_rowid(const struct run *run, const struct condition *condition,
                        const struct column **rowids) {
  const struct plan *plan = run->query->plan;
  const struct expr *subject = run->query->outputs[condition->output];
  *rowids = NULL;
  if (subject->kind != EXPR_SLOT || condition->value_count != 1 ||
      condition->values->value.tag == TAG_NULL ||
      !(comparison_is_range(condition->comparison) ||
        comparison_is_equality(condition->comparison)))
    return false;
  if (subject->slot != plan->schema->rowid)
    return subject->slot == query_position_slot(plan);
  *rowids = run->slots[subject->slot].series.cached->column;
  return plan->step_count == 0 && (*rowids)->summary.tags == HAS_INTEGER;
}

void conditions_narrow(const struct run *run, uint32_t count, uint32_t *first, uint32_t *end) {
  *first = 0;
  *end = count;
  for (int i = 0; i < run->query->condition_count; i++) {
    const struct condition *condition = &run->query->conditions[i];
    const struct column *rowids;
    if (!is_on_rowid(run, condition, &rowids))
      continue;
    enum comparison comparison = condition->comparison;
    struct value bound = condition->values->value;
    uint32_t from = count_below(rowids, count, bound, comparison == COMPARE_GREATER);
    uint32_t to = count_below(rowids, count, bound, comparison != COMPARE_LESS);
    if (comparison != COMPARE_LESS && comparison != COMPARE_LESS_EQUAL)
      *first = MAXIMUM(*first, from);
    if (comparison != COMPARE_GREATER && comparison != COMPARE_GREATER_EQUAL)
      *end = MINIMUM(*end, to);
  }
  *first = MINIMUM(*first, *end);
}

/* Adds the condition to parts[0], if it is safe. */
static bool add_condition(struct run *run, const struct condition *condition,
                          struct fragment *parts, int *applied, bool *exact) {
  const struct column *rowids;
  struct series subject;
  if (is_on_rowid(run, condition, &rowids))
    return true;
  if (!series_of_expr(run, run->query->outputs[condition->output], TRANSFORM_NONE, &subject) ||
      !series_look_for_errors(run, &subject))
    return false;
  enum verdict verdict = condition_judge(condition, subject.tags, subject.dictionary,
                                         run->query->plan->schema->encoding);
  *exact = *exact && verdict == VERDICT_EXACT;
  if (verdict == VERDICT_UNSAFE)
    return true;
  bool as_numbers = verdict == VERDICT_AS_NUMBERS, first = (*applied)++ == 0;
  return (!as_numbers || series_transform(run, &subject, TRANSFORM_NUMERIC_AFFINITY)) &&
         fragment_test(run, parts + !first, &subject, condition->comparison, condition->collation,
                       as_numbers ? condition->numbers : condition->values,
                       condition->value_count) &&
         (first || fragment_apply(run, OP_AND, (struct fragment *[]){parts, parts + 1}, 2));
}

bool run_conditions(struct run *run, bool *exact) {
  const struct query *query = run->query;
  *exact = true;
  if (query->condition_count == 0)
    return true;
  uint32_t first, end;
  conditions_narrow(run, run_count(run), &first, &end);
  const uint32_t *range = first ? run_order(run, NULL, 0, first, end - first) : NULL;
  if (first && !range)
    return false;
  run_push(run, range, end - first);

  struct fragment *parts = fragment_allocate(run, 2);
  bool ok = parts;
  int applied = 0;
  for (int i = 0; ok && i < query->condition_count; i++)
    ok = add_condition(run, &query->conditions[i], parts, &applied, exact);
  ok = ok && (applied == 0 || fragment_filter(run, parts));
  free(parts);
  run_sweep(run, 0);
  return ok;
}
