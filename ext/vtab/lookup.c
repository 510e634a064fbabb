#include "ext/vtab/lookup.h"

#include <stdlib.h>

#include "ext/execute/expression/constraint.h"
#include "ext/vtab/lookup_index.h"

/* Costs are in rows that SQLite reads and rejects. */
enum {
  COST_TO_SORT_A_MATCH = 4,
  COST_OF_A_LIST_VALUE = 16, /* to read it and search for it */
  ROWS_INDEXED_FOR_ONE = 8,
  /* This much is done without asking whether it pays. */
  FREE_MATCHES = 16,
  FREE_LIST_VALUES = 64,
  /* Leaving this fraction of the table unread shows a loop that stops early among many matches. */
  DENSE_SHARE = 64
};

/* What a probe handed to SQLite: a span from `start` on, or else the list. */
struct offer {
  const struct lookup_index *ordered; /* NULL if there is nothing to learn from it */
  struct row_range span;
  uint32_t start;
  const struct lookup_index *narrow; /* whose rows are listed */
};

struct lookup {
  struct lookup_base base;
  struct query unsorted_query;
  struct result *unsorted; /* knows what the subjects hold */
  struct lookup_index *indexes;
  /* A role depends on the constraint's value, so one lookup may need several indexes. */
  uint8_t *narrow_roles, *ordered_roles;
  uint32_t *list;
  size_t list_count, list_capacity;

  struct offer last;
  int64_t rows_read;
  int64_t index_from; /* until SQLite has read this many rows, only the rowid is searched */
  /* How far SQLite went in the last probe that showed it: from the start of the span, and from the
   * first match. */
  uint32_t reach, walk;
};

static struct status *status_of(const struct lookup *lookup) {
  return &lookup->base.query.control->status;
}

struct lookup *lookup_open(struct engine *engine, const struct query *query, int constraint_count,
                           int64_t rows_read, uint32_t rows_found) {
  struct lookup *lookup = calloc(1, sizeof *lookup);
  if (!lookup) {
    status_no_memory(&query->control->status);
    return NULL;
  }
  struct lookup_base *base = &lookup->base;
  *base =
      (struct lookup_base){.engine = engine, .query = *query, .constraint_count = constraint_count};
  base->sort = query->root == query->plan->root ? NULL : query->root;
  base->query.first_read = base->query.limit = 0;
  lookup->unsorted_query = base->query;
  lookup->unsorted_query.root = query->plan->root;
  if (!(lookup->narrow_roles =
            arena_allocate(&base->arena, (size_t)constraint_count, 2, status_of(lookup))) ||
      !(lookup->unsorted = result_open(engine, &lookup->unsorted_query, true))) {
    lookup_close(lookup, NULL);
    return NULL;
  }
  lookup->ordered_roles = lookup->narrow_roles + constraint_count;
  lookup->rows_read = rows_read;
  lookup->reach = lookup->walk = rows_read < rows_found ? (uint32_t)rows_read : UINT32_MAX;
  if (rows_found - rows_read > lookup->unsorted->count / DENSE_SHARE)
    lookup->index_from = rows_read + lookup->unsorted->count / ROWS_INDEXED_FOR_ONE;
  return lookup;
}

void lookup_close(struct lookup *lookup, struct report *report) {
  if (!lookup)
    return;
  result_close(lookup->unsorted, report);
  for (struct lookup_index *index = lookup->indexes; index; index = index->next)
    result_close(index->result, report);
  free(lookup->list);
  arena_clear(&lookup->base.arena);
  free(lookup);
}

static uint32_t place_of_listed(const struct lookup *lookup, uint32_t entry) {
  const struct offer *last = &lookup->last;
  return lookup_index_place(last->ordered, last->span, last->narrow, lookup->list[entry]);
}

int lookup_observe(struct lookup *lookup, int64_t rows_read) {
  struct offer *last = &lookup->last;
  uint32_t read = (uint32_t)(rows_read - lookup->rows_read);
  lookup->rows_read = rows_read;
  if (last->ordered && !last->narrow) {
    lookup->walk = read;
    lookup->reach = last->start - last->span.first + read;
  } else if (last->ordered && lookup->list_count > FREE_MATCHES && read > 0) {
    uint32_t stop = read < lookup->list_count ? place_of_listed(lookup, read - 1) : last->span.end;
    lookup->walk = stop - place_of_listed(lookup, 0);
    lookup->reach = stop - last->span.first;
  }
  last->ordered = NULL;
  return FREE_LIST_VALUES + (int)(lookup->reach / COST_OF_A_LIST_VALUE);
}

static enum role possible_role(const struct lookup *lookup, const struct constraint *constraint) {
  if (lookup->rows_read < lookup->index_from &&
      !lookup_base_is_rowid(&lookup->base, constraint->column) &&
      !lookup_base_keeps_order(&lookup->base, constraint))
    return ROLE_NONE;
  if (constraint_is_equality(constraint))
    return ROLE_EQUAL;
  if (constraint->against == AGAINST_LIST)
    return ROLE_MEMBER;
  return operation_is_range(constraint->operation) ? ROLE_RANGE : ROLE_NONE;
}

/* Whether one index can serve two constraints of a role that it has room for only once. */
static bool go_together(const struct constraint *a, const struct constraint *b) {
  return a == b || (operation_is_range(a->operation) && a->column == b->column &&
                    a->collation == b->collation);
}

/* Keeps the role for the constraints that seem narrowest: a pair of bounds, or else the rowid's, or
 * else one that keeps the order. */
static void keep_narrowest(const struct lookup_base *base, const struct constraint *constraints,
                           enum role role, uint8_t *roles) {
  int count = base->constraint_count, best = 0, best_score = 0;
  for (int i = 0; i < count; i++) {
    if (role_kind(roles[i]) != role)
      continue;
    int score = 2 * lookup_base_is_rowid(base, constraints[i].column) +
                lookup_base_keeps_order(base, &constraints[i]);
    for (int k = 0; k < count; k++)
      score += 4 * (role_kind(roles[k]) == role && go_together(&constraints[i], &constraints[k]));
    best = score > best_score ? i : best;
    best_score = MAXIMUM(score, best_score);
  }
  for (int i = 0; i < count; i++)
    if (role_kind(roles[i]) == role && !go_together(&constraints[i], &constraints[best]))
      roles[i] = ROLE_NONE;
}

static bool assign_roles(struct lookup *lookup, const struct constraint *constraints) {
  const struct lookup_base *base = &lookup->base;
  for (int i = 0; i < base->constraint_count; i++) {
    const struct constraint *constraint = &constraints[i];
    const struct batch_column *subject = &lookup->unsorted->columns[constraint->column];
    uint8_t role = possible_role(lookup, constraint);
    if (role != ROLE_NONE) {
      if (!subject->values.bits && !result_fill(lookup->unsorted, constraint->column, 0))
        return false;
      enum verdict verdict = constraint_judge_probe(constraint, subject->tags, subject->dictionary,
                                                    base->query.plan->encoding);
      if (verdict != VERDICT_EXACT)
        role = verdict == VERDICT_UNSAFE ? ROLE_NONE : role | ROLE_AS_NUMBERS;
    }
    bool in_order = role_kind(role) == ROLE_EQUAL ||
                    (role == ROLE_RANGE && lookup_base_keeps_order(base, constraint));
    lookup->narrow_roles[i] = role;
    lookup->ordered_roles[i] = in_order ? role : ROLE_NONE;
  }
  keep_narrowest(base, constraints, ROLE_MEMBER, lookup->narrow_roles);
  keep_narrowest(base, constraints, ROLE_RANGE, lookup->narrow_roles);
  keep_narrowest(base, constraints, ROLE_RANGE, lookup->ordered_roles);
  return true;
}

/* NULL on failure. */
static struct lookup_index *index_for(struct lookup *lookup, const uint8_t *roles,
                                      const struct constraint *constraints) {
  struct lookup_index *index = lookup->indexes;
  while (index && memcmp(index->roles, roles, (size_t)lookup->base.constraint_count) != 0)
    index = index->next;
  if (!index && (index = lookup_index_build(&lookup->base, roles, constraints))) {
    index->next = lookup->indexes;
    lookup->indexes = index;
  }
  return index;
}

static bool add_to_list(struct lookup *lookup, struct row_range span) {
  size_t count = lookup->list_count + span_length(span);
  if (count > lookup->list_capacity) {
    size_t capacity = MAXIMUM(count, 2 * lookup->list_count);
    uint32_t *larger = realloc(lookup->list, capacity * sizeof *larger);
    if (!larger)
      return status_no_memory(status_of(lookup));
    lookup->list = larger;
    lookup->list_capacity = capacity;
  }
  for (uint32_t row = span.first; row < span.end; row++)
    lookup->list[lookup->list_count++] = row;
  return true;
}

static int compare_rows(const void *a, const void *b, void *index) {
  return lookup_index_compare(index, *(const uint32_t *)a, index, *(const uint32_t *)b);
}

/* Two of an IN's values, such as 5 and '5', may have found the same row. */
static void put_list_in_order(struct lookup *lookup, struct lookup_index *index) {
  size_t count = 0;
  if (lookup->list_count > 1)
    qsort_r(lookup->list, lookup->list_count, sizeof *lookup->list, compare_rows, index);
  for (size_t i = 0; i < lookup->list_count; i++)
    if (count == 0 || lookup->list[i] != lookup->list[count - 1])
      lookup->list[count++] = lookup->list[i];
  lookup->list_count = count;
}

/* Moves the offer's start up to the first match, if that is among these rows. */
static bool note_earliest(struct offer *offer, struct lookup_index *narrow, struct row_range rows) {
  uint32_t row;
  if (span_length(rows) == 0)
    return true;
  if (!lookup_index_earliest(narrow, rows, &row))
    return false;
  offer->start =
      MINIMUM(offer->start, lookup_index_place(offer->ordered, offer->span, narrow, row));
  return true;
}

static bool find_member(const struct lookup_index *index, const struct constraint *constraints,
                        int member, struct row_range *rows) {
  *rows = (struct row_range){0};
  return (index->list >= 0 && constraints[index->list].values[member].value.tag == TAG_NULL) ||
         lookup_index_find(index, constraints, member, rows);
}

/* Replaces the offered span by a list of the matches, if they are few enough to sort. Otherwise the
 * span stays, and starts at the first match. */
static bool narrow_down(struct lookup *lookup, const struct constraint *constraints,
                        struct offer *offer) {
  struct lookup_index *narrow = index_for(lookup, lookup->narrow_roles, constraints);
  if (!narrow || !lookup_index_load_order(offer->ordered))
    return false;
  int members = narrow->list < 0 ? 1 : constraints[narrow->list].value_count;
  uint64_t count = 0, affordable = FREE_MATCHES + lookup->walk / COST_TO_SORT_A_MATCH;
  struct row_range rows;
  lookup->list_count = 0;
  for (int member = 0; member < members && count <= affordable; member++) {
    if (!find_member(narrow, constraints, member, &rows))
      return false;
    count += span_length(rows);
    if (count <= affordable && !add_to_list(lookup, rows))
      return false;
  }
  if (count <= affordable) {
    offer->narrow = narrow;
    if (!lookup_index_load_order(narrow))
      return false;
    put_list_in_order(lookup, narrow);
    return true;
  }
  offer->start = offer->span.end;
  for (int member = 0; member < members; member++)
    if (!find_member(narrow, constraints, member, &rows) || !lookup_index_load_order(narrow) ||
        !note_earliest(offer, narrow, rows))
      return false;
  return true;
}

static bool compares_with_null(const struct lookup *lookup, const struct constraint *constraints) {
  for (int i = 0; i < lookup->base.constraint_count; i++)
    if (constraints[i].operation < OP_IS && constraints[i].against == AGAINST_VALUE &&
        constraints[i].values->value.tag == TAG_NULL)
      return true;
  return false;
}

bool lookup_probe(struct lookup *lookup, const struct constraint *constraints,
                  struct matches *matches) {
  *matches = (struct matches){.result = lookup->unsorted};
  if (lookup->unsorted->count == 0 || compares_with_null(lookup, constraints))
    return true;
  struct offer offer = {0};
  if (!assign_roles(lookup, constraints) ||
      !(offer.ordered = index_for(lookup, lookup->ordered_roles, constraints)) ||
      !lookup_index_find(offer.ordered, constraints, 0, &offer.span))
    return false;
  offer.start = offer.span.first;
  uint32_t length = span_length(offer.span);
  lookup->reach = MINIMUM(lookup->reach, length);
  lookup->walk = MINIMUM(lookup->walk, length);
  if (length > FREE_MATCHES &&
      memcmp(lookup->narrow_roles, lookup->ordered_roles, (size_t)lookup->base.constraint_count) !=
          0 &&
      !narrow_down(lookup, constraints, &offer))
    return false;
  lookup->last = offer;
  *matches =
      offer.narrow
          ? (struct matches){offer.narrow->result, 0, (uint32_t)lookup->list_count, lookup->list}
          : (struct matches){offer.ordered->result, offer.start, offer.span.end, NULL};
  return true;
}
