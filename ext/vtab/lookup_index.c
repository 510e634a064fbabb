#include "ext/vtab/lookup_index.h"

enum { FAN_OUT = 32 };

static struct status *status_of(const struct lookup_base *base) {
  return &base->query.control->status;
}

static void *allocate(struct lookup_base *base, size_t count, size_t item_bytes) {
  return arena_allocate(&base->arena, count, item_bytes, status_of(base));
}

static int rowid_output(const struct lookup_base *base) {
  return base->query.output_count - 1;
}

static int own_key_count(const struct lookup_base *base) {
  return base->sort ? base->sort->key_count : 0;
}

/* An index has the query's own keys as outputs, right after the query's. */
static int own_key_output(const struct lookup_base *base, int key) {
  return base->query.output_count + key;
}

/* A constraint under the application's collation has a role only while no two texts are compared,
 * so any collation will do. */
static enum collation collation_of(const struct constraint *constraint) {
  return constraint->collation == COLLATION_OTHER ? COLLATION_BINARY : constraint->collation;
}

bool lookup_base_is_rowid(const struct lookup_base *base, int output) {
  return base->query.outputs[output] == base->query.outputs[rowid_output(base)];
}

bool lookup_base_keeps_order(const struct lookup_base *base, const struct constraint *range) {
  const struct node *sort = base->sort;
  if (!sort)
    return lookup_base_is_rowid(base, range->column);
  return sort->keys->expr == base->query.outputs[range->column] &&
         sort->keys->collation == collation_of(range);
}

static const struct expr *as_numbers(struct lookup_base *base, const struct expr *const *subject) {
  struct expr *expr = allocate(base, 1, sizeof *expr);
  if (!expr)
    return NULL;
  *expr = (struct expr){.kind = EXPR_CONVERT,
                        .conversion = CONVERT_NUMERIC_AFFINITY,
                        .operand_count = 1,
                        .operands = subject};
  expr_inherit(expr);
  return expr;
}

/* Writes the index's sort keys, and adds the outputs that only it needs. */
static bool lay_out(struct lookup_index *index, const struct constraint *constraints,
                    struct node *sort) {
  struct lookup_base *base = index->base;
  const struct expr **outputs = index->query.outputs;
  const struct constraint *range = NULL;
  for (int i = 0; i < own_key_count(base); i++)
    outputs[index->query.output_count++] = base->sort->keys[i].expr;
  for (int i = 0; i < base->constraint_count; i++) {
    int output = constraints[i].column;
    if (index->roles[i] & ROLE_AS_NUMBERS) {
      const struct expr *numbers = as_numbers(base, &outputs[output]);
      if (!numbers)
        return false;
      output = index->query.output_count++;
      outputs[output] = numbers;
    }
    index->outputs[i] = output;
    if (role_kind(index->roles[i]) == ROLE_MEMBER)
      index->list = i;
    if (index->roles[i] == ROLE_RANGE)
      range = &constraints[i];
    else if (index->roles[i] != ROLE_NONE)
      sort->keys[sort->key_count++] =
          (struct sort_key){.expr = outputs[output], .collation = collation_of(&constraints[i])};
  }
  if (range && base->sort && lookup_base_keeps_order(base, range))
    index->range_descends = base->sort->keys->descending;
  else if (range)
    sort->keys[sort->key_count++] =
        (struct sort_key){.expr = outputs[range->column], .collation = collation_of(range)};
  for (int i = 0; i < own_key_count(base); i++)
    sort->keys[sort->key_count++] = base->sort->keys[i];
  return true;
}

struct lookup_index *lookup_index_build(struct lookup_base *base, const uint8_t *roles,
                                        const struct constraint *constraints) {
  const struct query *query = &base->query;
  size_t count = (size_t)base->constraint_count, most_keys = count + (size_t)own_key_count(base);
  size_t own_outputs = (size_t)query->output_count;
  struct lookup_index *index = allocate(base, 1, sizeof *index);
  if (!index)
    return NULL;
  *index = (struct lookup_index){.base = base, .query = *query, .list = -1};
  struct node *sort;
  if (!(index->roles = allocate(base, count, 1)) ||
      !(index->outputs = allocate(base, count, sizeof *index->outputs)) ||
      !(index->query.outputs = allocate(base, own_outputs + most_keys, sizeof *query->outputs)) ||
      !(index->query.on_demand = allocate(base, own_outputs + most_keys, sizeof(bool))) ||
      !(sort = node_create_outer(&base->arena, query->plan, NODE_SORT, query->plan->root,
                                 status_of(base))) ||
      !(sort->keys = allocate(base, most_keys, sizeof *sort->keys)))
    return NULL;
  memcpy(index->roles, roles, count);
  memcpy(index->query.outputs, query->outputs, own_outputs * sizeof *query->outputs);
  if (query->on_demand)
    memcpy(index->query.on_demand, query->on_demand, own_outputs * sizeof(bool));
  index->query.root = sort;
  return lay_out(index, constraints, sort) &&
                 (index->result = result_open(base->engine, &index->query, true))
             ? index
             : NULL;
}

/* Negative if the value lies below the range, positive if above it. NULL is below all ranges. */
static int side_of_range(enum operation operation, const struct datum *value, int order) {
  if (value->value.tag == TAG_NULL)
    return -1;
  if (operation == OP_LESS || operation == OP_LESS_EQUAL)
    return order > 0 || (order == 0 && operation == OP_LESS);
  return -(order < 0 || (order == 0 && operation == OP_GREATER));
}

struct probe {
  const struct lookup_index *index;
  const struct constraint *constraints;
  int member;
};

/* Whether a row comes before the matches (negative), is among them, or comes after. */
static bool side_of_row(const struct probe *probe, uint32_t row, int *side) {
  const struct lookup_index *index = probe->index;
  int range_side = 0;
  for (int i = 0; i < index->base->constraint_count; i++) {
    const struct constraint *constraint = &probe->constraints[i];
    struct datum value;
    if (index->roles[i] == ROLE_NONE)
      continue;
    if (!result_read(index->result, index->outputs[i], row, &value))
      return false;
    const struct datum *sought =
        index->roles[i] & ROLE_AS_NUMBERS ? constraint->numbers : constraint->values;
    *side = datum_compare(&value, sought + (i == index->list ? probe->member : 0),
                          collation_of(constraint), index->query.plan->encoding);
    if (index->roles[i] != ROLE_RANGE && *side)
      return true;
    if (index->roles[i] == ROLE_RANGE && range_side >= 0) {
      int this_side = side_of_range(constraint->operation, &value, *side);
      range_side = this_side ? this_side : range_side;
    }
  }
  *side = index->range_descends ? -range_side : range_side;
  return true;
}

/* The first row from `low` on whose side is at least `least`. Matches are mostly few, so their end
 * is sought by doubling steps. */
static bool search(const struct probe *probe, int least, uint32_t *low) {
  uint32_t high = probe->index->result->count;
  for (uint64_t step = least ? 1 : high; *low < high; step *= 2) {
    uint32_t middle = *low + (uint32_t)MINIMUM(step - 1, (high - *low) / 2);
    int side = 0;
    if (!side_of_row(probe, middle, &side))
      return false;
    if (side < least)
      *low = middle + 1;
    else
      high = middle;
    step = MINIMUM(step, UINT32_MAX);
  }
  return true;
}

bool lookup_index_find(const struct lookup_index *index, const struct constraint *constraints,
                       int member, struct row_range *span) {
  struct probe probe = {index, constraints, member};
  span->first = 0;
  if (!search(&probe, 0, &span->first))
    return false;
  span->end = span->first;
  return search(&probe, 1, &span->end);
}

/* If the GPU fails under one column, the CPU starts again and the earlier columns are lost. */
bool lookup_index_load_order(const struct lookup_index *index) {
  int first = rowid_output(index->base), end = first + 1 + own_key_count(index->base);
  for (int output = first; output < end;) {
    if (index->result->batch_count && index->result->columns[output].values.bits)
      output++;
    else if (result_fill(index->result, output, 0))
      output = first;
    else
      return false;
  }
  return true;
}

static int64_t rowid_at(const struct lookup_index *index, uint32_t row) {
  return (int64_t)vector_at(&index->result->columns[rowid_output(index->base)].values, row).bits;
}

static struct datum own_key_at(const struct lookup_index *index, int key, uint32_t row) {
  const struct batch_column *column = &index->result->columns[own_key_output(index->base, key)];
  struct datum datum = {.value = vector_at(&column->values, row)};
  if (datum.value.tag == TAG_CODE)
    datum.string = dictionary_at(column->dictionary, datum.value.bits);
  return datum;
}

int lookup_index_compare(const struct lookup_index *a, uint32_t a_row, const struct lookup_index *b,
                         uint32_t b_row) {
  for (int i = 0; i < own_key_count(a->base); i++) {
    const struct sort_key *key = &a->base->sort->keys[i];
    struct datum left = own_key_at(a, i, a_row), right = own_key_at(b, i, b_row);
    int order = datum_compare(&left, &right, key->collation, a->query.plan->encoding);
    if (order)
      return (order < 0) == key->descending ? 1 : -1;
  }
  int64_t left = rowid_at(a, a_row), right = rowid_at(b, b_row);
  return (left > right) - (left < right);
}

uint32_t lookup_index_place(const struct lookup_index *index, struct row_range span,
                            const struct lookup_index *other, uint32_t other_row) {
  while (span.first < span.end) {
    uint32_t middle = span.first + span_length(span) / 2;
    if (lookup_index_compare(index, middle, other, other_row) < 0)
      span.first = middle + 1;
    else
      span.end = middle;
  }
  return span.first;
}

/* Lowers *row to the earliest of these entries of a level. NULL stands for the rows themselves. */
static void take_earliest(const struct lookup_index *index, const uint32_t *level, uint32_t first,
                          uint32_t end, uint32_t *row) {
  for (uint32_t i = first; i < end; i++) {
    uint32_t candidate = level ? level[i] : i;
    if (lookup_index_compare(index, candidate, index, *row) < 0)
      *row = candidate;
  }
}

/* A level has entries for whole groups only. */
static bool build_levels(struct lookup_index *index) {
  const uint32_t *below = NULL;
  uint32_t count = index->result->count;
  for (int depth = 0; (count /= FAN_OUT) > 0; depth++) {
    uint32_t *level = allocate(index->base, count, sizeof *level);
    if (!level) {
      index->earliest[0] = NULL;
      return false;
    }
    for (uint32_t i = 0, first = 0; i < count; i++, first += FAN_OUT) {
      level[i] = below ? below[first] : first;
      take_earliest(index, below, first, first + FAN_OUT, &level[i]);
    }
    below = index->earliest[depth] = level;
  }
  return true;
}

bool lookup_index_earliest(struct lookup_index *index, struct row_range span, uint32_t *row) {
  const uint32_t *level = NULL;
  *row = span.first;
  for (int depth = 0; span_length(span) >= 2 * FAN_OUT; depth++) {
    if (!index->earliest[0] && !build_levels(index))
      return false;
    struct row_range groups = {(span.first + FAN_OUT - 1) / FAN_OUT, span.end / FAN_OUT};
    take_earliest(index, level, span.first, groups.first * FAN_OUT, row);
    take_earliest(index, level, groups.end * FAN_OUT, span.end, row);
    level = index->earliest[depth];
    span = groups;
  }
  take_earliest(index, level, span.first, span.end, row);
  return true;
}
