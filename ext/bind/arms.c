#include "ext/bind/arms.h"

#include "ext/bind/moved_conditions.h"

static int version_of(const struct scope *scope) {
  return scope->binder->catalog->dialect->version;
}

/* It is the first arm's, or from 3.46 the first that an arm has. From 3.41 it is none if it could
 * turn what looks like text in another arm into a number, or the reverse; and a CAST to a number
 * gives an affinity that changes no number. */
static enum affinity choose_affinity(const struct scope *scope, const struct term *terms,
                                     int count) {
  int chosen = 0;
  while (version_of(scope) >= 3046000 && !terms[chosen].affinity && chosen + 1 < count)
    chosen++;
  enum affinity affinity = terms[chosen].affinity;
  if (version_of(scope) < 3041000 || affinity < AFFINITY_TEXT || count == 1)
    return affinity;
  for (int i = 0; i < count; i++)
    if (i != chosen &&
        terms[i].looks & (affinity == AFFINITY_TEXT ? LOOKS_LIKE_NUMBER : LOOKS_LIKE_TEXT))
      return AFFINITY_BLOB;
  return affinity > AFFINITY_NUMERIC && terms->shape == SHAPE_CAST ? AFFINITY_NUMERIC : affinity;
}

static enum fit fit_of(const struct term *term, enum affinity affinity) {
  bool alike =
      term->affinity == affinity || (MINIMUM(term->affinity, affinity) == AFFINITY_NUMERIC &&
                                     MAXIMUM(term->affinity, affinity) == AFFINITY_INTEGER);
  if (affinity < AFFINITY_TEXT || !(term->expr->may & (MAY_BE_NUMBER | MAY_SPELL_NUMBER)))
    return FIT_EXACT;
  return alike ? (enum fit)term->fit : FIT_LOOSE;
}

/* From 3.40, a comparison that is moved into an arm keeps the column's collation. */
static struct arm_kind kind_of(const struct scope *scope, const struct term *term,
                               const struct term *column) {
  const char *collation = (version_of(scope) < 3040000 ? term : column)->collation;
  return (struct arm_kind){MINIMUM(term->affinity, AFFINITY_NUMERIC),
                           collation ? collation : "BINARY"};
}

static bool kinds_equal(struct arm_kind a, struct arm_kind b) {
  return a.affinity == b.affinity && names_equal(a.collation, b.collation);
}

static const struct expr *add_kind(struct scope *scope, struct column_arms *arms,
                                   struct arm_kind kind) {
  int index = 0;
  while (index < arms->count && !kinds_equal(arms->kinds[index], kind))
    index++;
  if (index == arms->count)
    APPEND(scope->work, arms->kinds, arms->count, kind);
  return make_integer(scope->planner, index);
}

/* values[i] where the hidden column is i, and otherwise `usual`. */
static const struct expr *choose_by_kind(struct scope *scope, const struct expr *kind,
                                         const struct expr *const *values, int count,
                                         const struct expr *usual) {
  const struct expr *choice = usual;
  for (int i = 0; i < count; i++) {
    if (values[i] == usual)
      continue;
    const struct expr *is_kind =
        make_binary(scope->planner, OP_EQUAL, kind, make_integer(scope->planner, i));
    choice = make_choice(scope->planner, &is_kind, &values[i], 1, choice);
  }
  return choice;
}

static const struct expr *add_inner_kinds(struct scope *scope, struct column_arms *arms,
                                          const struct column_arms *inner,
                                          const struct expr *usual) {
  const struct expr **numbers = workspace_allocate(scope->work, inner->count, sizeof *numbers);
  for (int i = 0; i < inner->count; i++)
    numbers[i] = add_kind(scope, arms, inner->kinds[i]);
  return choose_by_kind(scope, inner->kind, numbers, inner->count, usual);
}

struct column_arms *arms_merge(struct scope *scope, const struct term *terms, int count,
                               struct term *column, const struct expr **kinds) {
  struct column_arms *arms = workspace_allocate(scope->work, 1, sizeof *arms);
  *column = (struct term){.collation = terms->collation,
                          .affinity = choose_affinity(scope, terms, count)};
  const struct expr *own = add_kind(scope, arms, kind_of(scope, column, column));
  for (int i = 0; i < count; i++) {
    column->fit = MAXIMUM(column->fit, fit_of(&terms[i], column->affinity));
    kinds[i] = add_kind(scope, arms, kind_of(scope, &terms[i], column));
    if (!terms[i].arms)
      continue;
    arms->has_levels |= kinds[i] != own || terms[i].arms->has_levels || version_of(scope) < 3040000;
    kinds[i] = add_inner_kinds(scope, arms, terms[i].arms, kinds[i]);
  }
  return arms->count > 1 ? arms : NULL;
}

struct term arms_take_last(const struct term *terms, int count) {
  const struct term *last = &terms[count - 1];
  struct term column = {NULL, last->collation, last->affinity, .collates = last->collates};
  for (int i = 0; i < count; i++)
    column.fit = MAXIMUM(column.fit, fit_of(&terms[i], column.affinity));
  return column;
}

/* No row may come from an arm in which the comparison would be another. */
static void require_usual_arms(struct scope *scope, const struct column_arms *arms,
                               const struct expr *const *variants, const struct expr *usual) {
  for (int i = 0; i < arms->count; i++)
    if (variants[i] != usual)
      node_add_condition(scope->planner, arms->assertion,
                         make_binary(scope->planner, OP_IS_NOT, arms->asserted_kind,
                                     make_integer(scope->planner, i)));
}

const struct expr *arms_compare(struct scope *scope, const struct term *term,
                                comparison_binder *bind, void *context) {
  const struct column_arms *arms = term->arms;
  const struct expr **variants = workspace_allocate(scope->work, arms->count, sizeof *variants);
  struct term *plain = workspace_copy_list(scope->work, term, 1, sizeof *term);
  plain->arms = NULL;
  const struct expr *outside = bind(context, plain);
  for (int i = 0; i < arms->count; i++) {
    plain->affinity = arms->kinds[i].affinity;
    plain->collation = term->collates ? term->collation : arms->kinds[i].collation;
    variants[i] = bind(context, plain);
  }
  const struct expr *inside = choose_by_kind(scope, arms->kind, variants, arms->count, outside);
  if (inside == outside)
    return outside;
  if (arms->compared == COMPARED_SOMEWHERE || arms->has_levels) {
    require_usual_arms(scope, arms, variants, outside);
    return outside;
  }
  return arms->compared == COMPARED_IN_ARMS
             ? inside
             : make_variants(scope->planner, arms->assertion, outside, inside);
}

const struct term *arms_keep_outside(struct scope *scope, const struct term *term, bool may_move) {
  if (!term->arms)
    return term;
  struct term *copy = workspace_copy_list(scope->work, term, 1, sizeof *term);
  struct column_arms *arms = workspace_copy_list(scope->work, term->arms, 1, sizeof *arms);
  copy->arms = arms->compared == COMPARED_OUTSIDE && !may_move ? NULL : arms;
  arms->compared = COMPARED_SOMEWHERE;
  return copy;
}
