#include "ext/engine/lookup.h"

#include <stdlib.h>

#include "ext/engine/run.h"

/* How a probe uses a condition. That depends on its value, so one lookup may need several indexes.
 */
enum role { ROLE_NONE, ROLE_EQUAL, ROLE_EQUAL_AS_NUMBERS, ROLE_MEMBER, ROLE_RANGE };

/* The rows, sorted by the subjects of the equalities and the IN, the range's, and then the query's
 * own order. */
struct index {
  struct index *next;
  struct query query;
  struct step sort;
  struct result *result;
  uint8_t *roles;
  int *outputs;  /* what each condition is compared with */
  int list;      /* the condition that is an IN, or -1 */
  bool reorders; /* its matches are not in the order that the query wants */
  bool range_descends;
};

struct match {
  int64_t rowid;
  uint32_t row;
};

struct lookup {
  struct engine *engine;
  struct query query;
  int condition_count;
  struct result *unsorted; /* knows what the subjects hold */
  struct index *indexes;
  uint8_t *roles;
  struct match *sorting;
  size_t sorting_count, sorting_capacity;
  struct arena arena;
  struct query unsorted_query;
};

static struct status *status_of(const struct lookup *lookup) {
  return &lookup->query.control->status;
}

static void *allocate(struct lookup *lookup, int count, size_t item_bytes) {
  return arena_allocate(&lookup->arena, (size_t)count, item_bytes, status_of(lookup));
}

struct lookup *lookup_open(struct engine *engine, const struct query *query) {
  struct lookup *lookup = calloc(1, sizeof *lookup);
  if (!lookup) {
    status_no_memory(&query->control->status);
    return NULL;
  }
  *lookup =
      (struct lookup){.engine = engine, .query = *query, .condition_count = query->condition_count};
  lookup->query.condition_count = 0;
  lookup->query.first_read = lookup->query.limit = 0;
  lookup->query.rare_output = -1;
  lookup->unsorted_query = lookup->query;
  lookup->unsorted_query.outer = NULL;
  if (!(lookup->roles = allocate(lookup, lookup->condition_count, 1)) ||
      !(lookup->unsorted = result_open(engine, &lookup->unsorted_query, true))) {
    lookup_close(lookup, NULL);
    return NULL;
  }
  return lookup;
}

void lookup_close(struct lookup *lookup, struct report *report) {
  if (!lookup)
    return;
  result_close(lookup->unsorted, report);
  for (struct index *index = lookup->indexes; index; index = index->next)
    result_close(index->result, report);
  free(lookup->sorting);
  arena_clear(&lookup->arena);
  free(lookup);
}

/* A range can follow the equalities if it is the query's own order, or if that is the rowid's. */
static bool range_keeps_order(const struct lookup *lookup, const struct condition *condition) {
  const struct step *sort = lookup->query.outer;
  return !sort || (sort->keys->expr == lookup->query.outputs[condition->output] &&
                   sort->keys->collation == condition->collation);
}

static bool is_on_rowid(const struct lookup *lookup, const struct condition *condition) {
  const struct query *query = &lookup->query;
  return query->outputs[condition->output] == query->outputs[query->output_count - 1];
}

static enum role possible_role(const struct lookup *lookup, const struct condition *condition) {
  if (condition->collation == COLLATION_OTHER)
    return ROLE_NONE;
  if (comparison_is_equality(condition->comparison))
    return ROLE_EQUAL;
  if (condition->comparison == COMPARE_IN && !lookup->query.outer)
    return ROLE_MEMBER;
  return comparison_is_range(condition->comparison) && range_keeps_order(lookup, condition)
             ? ROLE_RANGE
             : ROLE_NONE;
}

/* Whether one index can serve two conditions of a role that it has room for only once. */
static bool go_together(const struct condition *a, const struct condition *b) {
  return a == b || (comparison_is_range(a->comparison) && a->output == b->output &&
                    a->collation == b->collation);
}

/* Keeps the role for the conditions that seem narrowest: a pair of bounds, or else the rowid's. */
static void keep_narrowest(struct lookup *lookup, const struct condition *conditions,
                           enum role role) {
  int count = lookup->condition_count, best = 0, best_score = 0;
  for (int i = 0; i < count; i++) {
    if (lookup->roles[i] != role)
      continue;
    int score = is_on_rowid(lookup, &conditions[i]);
    for (int k = 0; k < count; k++)
      score += 2 * (lookup->roles[k] == role && go_together(&conditions[i], &conditions[k]));
    best = score > best_score ? i : best;
    best_score = MAXIMUM(score, best_score);
  }
  for (int i = 0; i < count; i++)
    if (lookup->roles[i] == role && !go_together(&conditions[i], &conditions[best]))
      lookup->roles[i] = ROLE_NONE;
}

static bool assign_roles(struct lookup *lookup, const struct condition *conditions) {
  for (int i = 0; i < lookup->condition_count; i++) {
    const struct condition *condition = &conditions[i];
    const struct batch_column *subject = &lookup->unsorted->columns[condition->output];
    if ((lookup->roles[i] = possible_role(lookup, condition)) == ROLE_NONE)
      continue;
    if (!subject->values.bits && !result_fill(lookup->unsorted, condition->output, 0))
      return false;
    enum verdict verdict = condition_judge(condition, subject->tags, subject->dictionary,
                                           lookup->query.plan->schema->encoding);
    if (verdict != VERDICT_EXACT)
      lookup->roles[i] = verdict == VERDICT_UNSAFE ? ROLE_NONE : ROLE_EQUAL_AS_NUMBERS;
  }
  keep_narrowest(lookup, conditions, ROLE_MEMBER);
  keep_narrowest(lookup, conditions, ROLE_RANGE);
  return true;
}

static const struct expr *as_numbers(struct lookup *lookup, const struct expr *const *subject) {
  struct expr *expr = allocate(lookup, 1, sizeof *expr);
  if (expr)
    *expr = (struct expr){.kind = EXPR_CONVERT,
                          .level = MAXIMUM((*subject)->level, 0),
                          .conversion = CONVERT_NUMERIC_AFFINITY,
                          .operand_count = 1,
                          .operands = subject};
  return expr;
}

/* Writes the index's sort keys, and adds the outputs that only it needs. */
static bool lay_out(struct lookup *lookup, struct index *index, const struct condition *conditions,
                    struct sort_key *keys, const struct expr **outputs) {
  const struct step *own = lookup->query.outer;
  const struct condition *range = NULL;
  for (int i = 0; i < lookup->condition_count; i++) {
    int output = conditions[i].output;
    if (index->roles[i] == ROLE_EQUAL_AS_NUMBERS) {
      const struct expr *numbers = as_numbers(lookup, &outputs[output]);
      if (!numbers)
        return false;
      output = index->query.output_count++;
      outputs[output] = numbers;
    }
    index->outputs[i] = output;
    if (index->roles[i] == ROLE_MEMBER)
      index->list = i;
    if (index->roles[i] == ROLE_RANGE)
      range = &conditions[i];
    else if (index->roles[i] != ROLE_NONE)
      keys[index->sort.key_count++] =
          (struct sort_key){.expr = outputs[output], .collation = conditions[i].collation};
  }
  index->reorders = index->list >= 0 || (range && !own && !is_on_rowid(lookup, range));
  index->range_descends = own && own->keys->descending;
  if (range && !own)
    keys[index->sort.key_count++] =
        (struct sort_key){.expr = outputs[range->output], .collation = range->collation};
  for (int i = 0; own && i < own->key_count; i++)
    keys[index->sort.key_count++] = own->keys[i];
  return true;
}

static struct index *build_index(struct lookup *lookup, const struct condition *conditions) {
  const struct query *query = &lookup->query;
  int count = lookup->condition_count;
  struct index *index;
  struct sort_key *keys;
  const struct expr **outputs;
  if (!(index = allocate(lookup, 1, sizeof *index)) ||
      !(index->roles = allocate(lookup, count, 1)) ||
      !(index->outputs = allocate(lookup, count, sizeof *index->outputs)) ||
      !(keys =
            allocate(lookup, count + (query->outer ? query->outer->key_count : 0), sizeof *keys)) ||
      !(outputs = allocate(lookup, query->output_count + count, sizeof *outputs)))
    return NULL;
  memcpy(index->roles, lookup->roles, (size_t)count);
  memcpy(outputs, query->outputs, (size_t)query->output_count * sizeof *outputs);
  index->list = -1;
  index->sort = (struct step){.kind = STEP_SORT, .keys = keys};
  index->query = *query;
  index->query.outputs = outputs;
  index->query.outer = &index->sort;
  if (!lay_out(lookup, index, conditions, keys, outputs) ||
      !(index->result = result_open(lookup->engine, &index->query, true)))
    return NULL;
  index->next = lookup->indexes;
  return lookup->indexes = index;
}

/* Negative if the value lies below the range, positive if above it. NULL is below all ranges. */
static int side_of_range(enum comparison comparison, const struct datum *value, int order) {
  if (value->value.tag == TAG_NULL)
    return -1;
  if (comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL)
    return order > 0 || (order == 0 && comparison == COMPARE_LESS);
  return -(order < 0 || (order == 0 && comparison == COMPARE_GREATER));
}

struct probe {
  const struct index *index;
  const struct condition *conditions;
  int member; /* which of the IN's values is sought */
};

/* Whether a row comes before the matches (negative), is among them, or comes after. */
static bool side_of_row(const struct lookup *lookup, const struct probe *probe, uint32_t row,
                        int *side) {
  const struct index *index = probe->index;
  int range_side = 0;
  for (int i = 0; i < lookup->condition_count; i++) {
    const struct condition *condition = &probe->conditions[i];
    struct datum value;
    if (index->roles[i] == ROLE_NONE)
      continue;
    if (!result_read(index->result, index->outputs[i], row, &value))
      return false;
    const struct datum *sought =
        index->roles[i] == ROLE_EQUAL_AS_NUMBERS ? condition->numbers : condition->values;
    *side = datum_compare(&value, sought + (i == index->list ? probe->member : 0),
                          condition->collation, lookup->query.plan->schema->encoding);
    if (index->roles[i] != ROLE_RANGE && *side)
      return true;
    if (index->roles[i] == ROLE_RANGE && range_side >= 0) {
      int this_side = side_of_range(condition->comparison, &value, *side);
      range_side = this_side ? this_side : range_side;
    }
  }
  *side = index->range_descends ? -range_side : range_side;
  return true;
}

/* The first row from `low` on whose side is at least `least`. Matches are mostly few, so their end
 * is sought by doubling steps. */
static bool search(const struct lookup *lookup, const struct probe *probe, int least,
                   uint32_t *low) {
  uint32_t high = probe->index->result->count;
  for (uint64_t step = least ? 1 : high; *low < high; step *= 2) {
    uint32_t middle = *low + (uint32_t)MINIMUM(step - 1, (high - *low) / 2);
    int side = 0;
    if (!side_of_row(lookup, probe, middle, &side))
      return false;
    if (side < least)
      *low = middle + 1;
    else
      high = middle;
    step = MINIMUM(step, UINT32_MAX);
  }
  return true;
}

static bool find(const struct lookup *lookup, const struct probe *probe, struct matches *matches) {
  *matches = (struct matches){.result = probe->index->result};
  if (!search(lookup, probe, 0, &matches->first))
    return false;
  matches->end = matches->first;
  return search(lookup, probe, 1, &matches->end);
}

static bool collect(struct lookup *lookup, const struct matches *matches) {
  size_t count = lookup->sorting_count + (matches->end - matches->first);
  if (count > lookup->sorting_capacity) {
    size_t capacity = MAXIMUM(count, 2 * lookup->sorting_count);
    struct match *larger = realloc(lookup->sorting, capacity * sizeof *larger);
    if (!larger)
      return status_no_memory(status_of(lookup));
    lookup->sorting = larger;
    lookup->sorting_capacity = capacity;
  }
  for (uint32_t row = matches->first; row < matches->end; row++) {
    struct datum rowid;
    if (!result_read(matches->result, lookup->query.output_count - 1, row, &rowid))
      return false;
    lookup->sorting[lookup->sorting_count++] = (struct match){(int64_t)rowid.value.bits, row};
  }
  return true;
}

static int compare_matches(const void *a, const void *b) {
  int64_t left = ((const struct match *)a)->rowid, right = ((const struct match *)b)->rowid;
  return (left > right) - (left < right);
}

/* The list takes the place of the pairs that were sorted to make it. Two of an IN's values, such as
 * 5 and '5', may have found the same row. */
static struct matches list_in_rowid_order(struct lookup *lookup, struct result *result) {
  uint32_t *list = (uint32_t *)lookup->sorting, count = 0;
  if (lookup->sorting_count > 1)
    qsort(lookup->sorting, lookup->sorting_count, sizeof *lookup->sorting, compare_matches);
  for (size_t i = 0; i < lookup->sorting_count; i++)
    if (count == 0 || lookup->sorting[i].row != list[count - 1])
      memmove(&list[count++], &lookup->sorting[i].row, sizeof *list);
  return (struct matches){result, 0, count, list};
}

static bool find_and_reorder(struct lookup *lookup, struct probe *probe, struct matches *matches) {
  const struct index *index = probe->index;
  const struct condition *list = index->list < 0 ? NULL : &probe->conditions[index->list];
  lookup->sorting_count = 0;
  for (; probe->member < (list ? list->value_count : 1); probe->member++) {
    if (list && list->values[probe->member].value.tag == TAG_NULL)
      continue;
    if (!find(lookup, probe, matches))
      return false;
    /* Sorting costs several times what SQLite takes to reject a row. */
    if (lookup->sorting_count + (matches->end - matches->first) > lookup->unsorted->count / 4 + 1) {
      *matches = (struct matches){lookup->unsorted, 0, lookup->unsorted->count, NULL};
      return true;
    }
    if (!collect(lookup, matches))
      return false;
  }
  *matches = list_in_rowid_order(lookup, index->result);
  return true;
}

static bool compares_with_null(const struct lookup *lookup, const struct condition *conditions) {
  for (int i = 0; i < lookup->condition_count; i++)
    if (conditions[i].comparison < COMPARE_IS && conditions[i].values->value.tag == TAG_NULL)
      return true;
  return false;
}

bool lookup_probe(struct lookup *lookup, const struct condition *conditions,
                  struct matches *matches) {
  *matches = (struct matches){.result = lookup->unsorted};
  if (lookup->unsorted->count == 0 || compares_with_null(lookup, conditions))
    return true;
  if (!assign_roles(lookup, conditions))
    return false;
  struct index *index = lookup->indexes;
  while (index && memcmp(index->roles, lookup->roles, (size_t)lookup->condition_count) != 0)
    index = index->next;
  if (!index && !(index = build_index(lookup, conditions)))
    return false;

  struct probe probe = {index, conditions, 0};
  return index->reorders ? find_and_reorder(lookup, &probe, matches)
                         : find(lookup, &probe, matches);
}
