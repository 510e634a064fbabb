#include "ext/execute/join/join_keys.h"

#include <stdlib.h>

#include "ext/execute/expression/compile.h"
#include "ext/execute/expression/predicate.h"
#include "ext/execute/expression/unify.h"

struct side_finder {
  const struct relation *left;
  unsigned sides; /* a bit for each enum side */
};

static void note_side(void *context, const struct expr *leaf) {
  struct side_finder *finder = context;
  if (leaf->kind == EXPR_COLUMN)
    finder->sides |= 1U << (relation_part(finder->left, leaf->node) ? SIDE_LEFT : SIDE_RIGHT);
}

enum {
  LEFT_ONLY = 1 << SIDE_LEFT,
  RIGHT_ONLY = 1 << SIDE_RIGHT,
  BOTH_SIDES = LEFT_ONLY | RIGHT_ONLY
};

static unsigned sides_of(const struct relation *left, const struct expr *expr) {
  struct side_finder finder = {left, 0};
  expr_visit_leaves(expr, note_side, &finder);
  return finder.sides;
}

/* It has no condition if this is no comparison of one side with the other. */
static struct join_key read_key(const struct relation *left, const struct expr *condition) {
  enum operation operation = condition->operation;
  if (condition->kind != EXPR_OPERATION ||
      !(operation == OP_EQUAL || operation == OP_IS || operation_is_range(operation)))
    return (struct join_key){0};
  const struct expr *a = condition->operands[0], *b = condition->operands[1];
  unsigned first = sides_of(left, a), second = sides_of(left, b);
  if (first == LEFT_ONLY && second == RIGHT_ONLY)
    return (struct join_key){condition, {a, b}, operation};
  if (first == RIGHT_ONLY && second == LEFT_ONLY)
    return (struct join_key){condition, {b, a}, operation_mirrored(operation)};
  return (struct join_key){0};
}

static bool is_lower_bound(const struct join_key *key, enum side bounded) {
  return (key->operation >= OP_GREATER) == (bounded == SIDE_LEFT);
}

/* Prefers an expression that is bounded from both ends, and then one of the right side. */
static void choose_range(const struct relation *left, struct join_terms *terms) {
  for (int i = 0; i < terms->other_count; i++) {
    struct join_key key = read_key(left, terms->others[i]);
    if (!key.condition || !operation_is_range(key.operation))
      continue;
    for (int k = i; k < terms->other_count; k++) {
      struct join_key other = read_key(left, terms->others[k]);
      if (!other.condition || !operation_is_range(other.operation) ||
          other.condition->collation != key.condition->collation)
        continue;
      enum side bounded = other.of[SIDE_RIGHT] == key.of[SIDE_RIGHT] ? SIDE_RIGHT : SIDE_LEFT;
      bool lower = is_lower_bound(&key, bounded);
      bool pair = other.of[bounded] == key.of[bounded] && is_lower_bound(&other, bounded) != lower;
      if (!pair && (k > i || join_terms_have_range(terms)))
        continue;
      terms->bounded = bounded;
      *(lower ? &terms->low : &terms->high) = key;
      *(lower ? &terms->high : &terms->low) = pair ? other : (struct join_key){0};
      if (pair)
        return;
    }
  }
}

bool join_terms_sort(struct execution *execution, const struct relation *const sides[2],
                     const struct expr *const *conditions, int count, bool cautious,
                     struct join_terms *terms) {
  const struct expr **lists = execution_allocate(execution, 3 * (size_t)count, sizeof *lists);
  if (!lists)
    return false;
  *terms = (struct join_terms){.own = {lists, lists + count}, .others = lists + 2 * (size_t)count};
  for (int i = 0; i < count; i++) {
    unsigned read = sides_of(sides[SIDE_LEFT], conditions[i]);
    struct join_key key = read_key(sides[SIDE_LEFT], conditions[i]);
    enum side side = read == LEFT_ONLY ? SIDE_LEFT : SIDE_RIGHT;
    if (read != BOTH_SIDES && !conditions[i]->may_fail)
      terms->own[side][terms->own_counts[side]++] = conditions[i];
    else if (key.condition && !operation_is_range(key.operation) &&
             !(cautious && conditions[i]->may_fail) && terms->equality_count < KEY_LIMIT)
      terms->equalities[terms->equality_count++] = key;
    else
      terms->others[terms->other_count++] = conditions[i];
  }
  if (terms->equality_count < KEY_LIMIT && !cautious)
    choose_range(sides[SIDE_LEFT], terms);
  int kept = 0;
  for (int i = 0; i < terms->other_count; i++)
    if (terms->others[i] != terms->low.condition && terms->others[i] != terms->high.condition)
      terms->others[kept++] = terms->others[i];
  terms->other_count = kept;
  return true;
}

void join_terms_drop_range(struct join_terms *terms) {
  if (terms->low.condition)
    terms->others[terms->other_count++] = terms->low.condition;
  if (terms->high.condition)
    terms->others[terms->other_count++] = terms->high.condition;
  terms->low = terms->high = (struct join_key){0};
}

static bool evaluate_key(struct execution *execution, struct join_side *side,
                         const struct expr *expr, int index) {
  return evaluate_expr(execution, &side->rows, expr, TRANSFORM_NONE, &side->keys[index]);
}

static bool evaluate_equality(struct execution *execution, const struct join_key *key, int index,
                              struct join_side sides[2]) {
  return evaluate_key(execution, &sides[SIDE_LEFT], key->of[SIDE_LEFT], index) &&
         evaluate_key(execution, &sides[SIDE_RIGHT], key->of[SIDE_RIGHT], index) &&
         unify_for_equality(execution, &sides[SIDE_LEFT].keys[index],
                            &sides[SIDE_RIGHT].keys[index], key->condition->collation);
}

/* With one bound, it stands in both places. */
static bool evaluate_range(struct execution *execution, const struct join_terms *terms,
                           struct join_side sides[2]) {
  const struct join_key *low = terms->low.condition ? &terms->low : &terms->high;
  struct join_side *bounded = &sides[terms->bounded], *bounds = &sides[!terms->bounded];
  int at = terms->equality_count;
  bool both = terms->low.condition && terms->high.condition;
  struct array *const arrays[] = {&bounded->keys[at], &bounds->keys[at], &bounds->keys[at + 1]};
  if (!evaluate_key(execution, bounded, low->of[terms->bounded], at) ||
      !evaluate_key(execution, bounds, low->of[!terms->bounded], at) ||
      (both && !evaluate_key(execution, bounds, terms->high.of[!terms->bounded], at + 1)) ||
      !unify_arrays(execution, arrays, 2 + both, low->condition->collation))
    return false;
  *arrays[2] = *arrays[1 + both];
  return true;
}

/* Keeps the rows in which none of the keys with a bit in `which` is NULL. */
static bool drop_nulls(struct execution *execution, struct join_side *side, int key_count,
                       unsigned which) {
  if (!which)
    return true;
  struct subprogram *parts = subprogram_allocate(execution, 2);
  bool ok = parts;
  for (int i = 0, joined = 0; ok && i < key_count; i++)
    if (which >> i & 1) {
      struct subprogram *test = parts + (joined++ > 0);
      subprogram_input(test, &side->keys[i]);
      ok = subprogram_apply(execution, OP_IS_NULL, &test, 1) &&
           (test == parts ||
            subprogram_apply(execution, OP_OR, (struct subprogram *[]){parts, test}, 2));
    }
  uint32_t *items, kept;
  ok = ok && subprogram_apply(execution, OP_NOT, &parts, 1) &&
       subprogram_filter(execution, parts, &items, &kept);
  free(parts);
  struct relation before = side->rows;
  if (!ok || !relation_select(execution, &before, items, kept, true, &side->rows) ||
      !rows_compose(execution, side->items, items, kept, &side->items))
    return false;
  relation_release(execution, &before);
  for (int i = 0; ok && i < key_count; i++)
    ok = array_take(execution, &side->keys[i], items, kept);
  return ok;
}

bool join_sides_prepare(struct execution *execution, const struct relation *const relations[2],
                        const struct join_terms *terms, bool ranged, struct join_side sides[2]) {
  for (enum side side = SIDE_LEFT; side <= SIDE_RIGHT; side++) {
    uint32_t *items, kept;
    if (!predicate_find_rows(execution, relations[side], terms->own[side], terms->own_counts[side],
                             &items, &kept) ||
        !relation_select(execution, relations[side], items, kept, true, &sides[side].rows))
      return false;
    sides[side].items = items;
  }
  for (int i = 0; i < terms->equality_count; i++)
    if (!evaluate_equality(execution, &terms->equalities[i], i, sides))
      return false;
  if (ranged && !evaluate_range(execution, terms, sides))
    return false;

  /* To the kernel, NULL equals NULL. It is enough that one side has none. */
  unsigned nulls[2] = {0};
  int counts[2];
  for (enum side side = SIDE_LEFT; side <= SIDE_RIGHT; side++) {
    counts[side] = terms->equality_count + (!ranged ? 0 : side == terms->bounded ? 1 : 2);
    for (int i = 0; i < counts[side]; i++) {
      if (!array_summarize(execution, &sides[side].keys[i], 0))
        return false;
      nulls[side] |= (unsigned)((sides[side].keys[i].tags & HAS_NULL) != 0) << i;
    }
  }
  for (int i = 0; i < terms->equality_count; i++) {
    if (terms->equalities[i].operation == OP_IS || !(nulls[SIDE_LEFT] >> i & 1))
      nulls[SIDE_RIGHT] &= ~(1U << i);
    nulls[SIDE_LEFT] &= ~(1U << i);
  }
  return drop_nulls(execution, &sides[SIDE_LEFT], counts[SIDE_LEFT], nulls[SIDE_LEFT]) &&
         drop_nulls(execution, &sides[SIDE_RIGHT], counts[SIDE_RIGHT], nulls[SIDE_RIGHT]);
}

static bool add_field(struct execution *execution, struct key_layout *layout,
                      const struct array *key, const struct summary *summary) {
  struct vector vector;
  if (!array_vector(execution, key, &vector))
    return false;
  key_layout_add(layout, &vector, summary, false, false);
  return true;
}

/* Both sides' keys are encoded from one summary, so that their bits compare. */
bool join_call_prepare(struct execution *execution, const struct join_terms *terms, bool ranged,
                       const struct join_side sides[2], enum side probing, struct join_call *call) {
  const struct array *left = sides[probing].keys, *right = sides[!probing].keys;
  call->left.field_count = call->left.width = call->right.field_count = call->right.width = 0;
  call->request = (struct join_request){.left_count = sides[probing].rows.count,
                                        .right_count = sides[!probing].rows.count,
                                        .left = &call->left,
                                        .right = &call->right};
  int at = 0;
  for (; at < terms->equality_count; at++) {
    struct summary summary = left[at].summary;
    summary_merge(&summary, &right[at].summary);
    if (!add_field(execution, &call->left, &left[at], &summary) ||
        !add_field(execution, &call->right, &right[at], &summary))
      return false;
  }
  if (!ranged)
    return true;
  struct summary summary = right[at].summary;
  summary_merge(&summary, &left[at].summary);
  summary_merge(&summary, &left[at + 1].summary);
  call->left_high = call->left;
  call->request.left_high = &call->left_high;
  call->request.low_excluded =
      terms->low.operation == OP_LESS || terms->low.operation == OP_GREATER;
  call->request.high_excluded =
      terms->high.operation == OP_LESS || terms->high.operation == OP_GREATER;
  return add_field(execution, &call->right, &right[at], &summary) &&
         (!terms->low.condition || add_field(execution, &call->left, &left[at], &summary)) &&
         (!terms->high.condition ||
          add_field(execution, &call->left_high, &left[at + 1], &summary));
}
