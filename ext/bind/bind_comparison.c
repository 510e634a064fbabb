/* Comparisons, with SQLite's affinities and collations spelled out. */
#include "ext/bind/arms.h"
#include "ext/bind/binder.h"
#include "ext/bind/nested_rows.h"

unsigned may_change_under(enum affinity affinity) {
  if (affinity == AFFINITY_TEXT)
    return MAY_BE_NUMBER;
  return affinity >= AFFINITY_NUMERIC ? MAY_SPELL_NUMBER : 0;
}

static enum affinity comparison_affinity(enum affinity left, enum affinity right) {
  if (left == AFFINITY_NONE || right == AFFINITY_NONE || MAXIMUM(left, right) >= AFFINITY_NUMERIC)
    return MAXIMUM(left, right);
  return AFFINITY_BLOB;
}

/* A value of TEXT affinity may still be a number, if it comes from a compound or a FULL JOIN. */
static bool is_loose_text(const struct term *term) {
  return term->affinity == AFFINITY_TEXT && term->fit == FIT_LOOSE &&
         term->expr->may & MAY_BE_NUMBER;
}

/* Under TEXT affinity, SQLite compares two integers as they are; and from 3.41 any two numbers. */
static void leave_numbers_unconverted(struct scope *scope, const struct expr *left,
                                      const struct expr *right, const struct expr **converted) {
  struct planner *planner = scope->planner;
  const struct expr *both =
      make_binary(planner, OP_AND, test_for_number(planner, left), test_for_number(planner, right));
  if (scope->binder->catalog->dialect->version < 3041000) {
    const struct expr *kinds =
        make_binary(planner, OP_ADD, kind_of_number(planner, left), kind_of_number(planner, right));
    both = make_binary(planner, OP_AND, both, make_unary(planner, OP_NOT, kinds));
  }
  converted[0] = make_choice(planner, &both, &left, 1, converted[0]);
  converted[1] = make_choice(planner, &both, &right, 1, converted[1]);
}

static const struct expr *compare(struct scope *scope, enum operation operation,
                                  const struct term *left, const struct term *right);

/* With the term that is NULL here still to come. */
struct half_comparison {
  struct scope *scope;
  enum operation operation;
  const struct term *left, *right;
};

static const struct expr *finish_comparison(void *context, const struct term *term) {
  const struct half_comparison *half = context;
  return compare(half->scope, half->operation, half->left ? half->left : term,
                 half->right ? half->right : term);
}

static const struct expr *compare(struct scope *scope, enum operation operation,
                                  const struct term *left, const struct term *right) {
  if (left->arms)
    return arms_compare(scope, left, finish_comparison,
                        &(struct half_comparison){scope, operation, NULL, right});
  if (right->arms)
    return arms_compare(scope, right, finish_comparison,
                        &(struct half_comparison){scope, operation, left, NULL});
  enum affinity affinity = comparison_affinity(left->affinity, right->affinity);
  bool by_left = left->collates || (!right->collates && left->collation);
  const struct expr *operands[] = {make_conversion(scope->planner, left->expr, affinity),
                                   make_conversion(scope->planner, right->expr, affinity)};
  if (affinity == AFFINITY_TEXT && (is_loose_text(left) || is_loose_text(right)) &&
      left->expr->may & right->expr->may & MAY_BE_NUMBER)
    leave_numbers_unconverted(scope, left->expr, right->expr, operands);
  struct expr pattern = {
      .kind = EXPR_OPERATION, .operation = operation, .operand_count = 2, .operands = operands};
  pattern.collation = scope_collation(scope, by_left ? left->collation : right->collation,
                                      operands[0]->may & operands[1]->may);
  return make_expr(scope->planner, &pattern, MAY_BE_NUMBER);
}

/* Rows are equal if all their fields are. Otherwise the first field that differs decides. */
static const struct expr *compare_rows(struct scope *scope, enum operation operation,
                                       const struct term *left, const struct term *right) {
  struct planner *planner = scope->planner;
  int last = left->width - 1;
  const struct expr *rest = compare(scope, operation, &left->fields[last], &right->fields[last]);
  for (int i = last - 1; i >= 0; i--) {
    const struct term *a = &left->fields[i], *b = &right->fields[i];
    if (!operation_is_range(operation)) {
      bool all = operation == OP_EQUAL || operation == OP_IS;
      rest = make_binary(planner, all ? OP_AND : OP_OR, compare(scope, operation, a, b), rest);
      continue;
    }
    const struct expr *decides =
        compare(scope, operation < OP_GREATER ? OP_LESS : OP_GREATER, a, b);
    rest = make_binary(planner, OP_OR, decides,
                       make_binary(planner, OP_AND, compare(scope, OP_EQUAL, a, b), rest));
  }
  return rest;
}

static const struct term *drop_subquery_collations(struct scope *scope, const struct term *row) {
  if (!row->is_row_subquery)
    return row;
  struct term *copy = workspace_copy_list(scope->work, row, 1, sizeof *copy);
  struct term *fields = workspace_allocate(scope->work, row->width, sizeof *fields);
  for (int i = 0; i < row->width; i++)
    fields[i] = (struct term){row->fields[i].expr, .affinity = row->fields[i].affinity};
  copy->fields = fields;
  return copy;
}

/* From 3.54, a subquery's fields bring no collation. */
const struct expr *bind_comparison(struct scope *scope, enum operation operation,
                                   const struct term *left, const struct term *right) {
  if (left->width != right->width)
    WORKSPACE_FAIL(scope->work, "row value misused: %d values are compared with %d",
                   MAXIMUM(left->width, 1), MAXIMUM(right->width, 1));
  if (!left->width)
    return compare(scope, operation, left, right);
  if (scope->binder->catalog->dialect->version < 3054000)
    return compare_rows(scope, operation, left, right);
  return compare_rows(scope, operation, drop_subquery_collations(scope, left),
                      drop_subquery_collations(scope, right));
}

const struct expr *bind_split_equality(struct scope *scope, enum operation operation,
                                       const struct term *sides) {
  if (sides[0].is_row_subquery && sides[1].is_row_subquery)
    return bind_comparison(scope, operation, sides, sides + 1);
  return bind_comparison(scope, operation, drop_subquery_collations(scope, sides),
                         drop_subquery_collations(scope, sides + 1));
}

/* It decides before names are resolved. From 3.46 it knows the functions. */
bool is_seen_as_constant(const struct scope *scope, const struct syntax *syntax,
                         const struct expr *expr) {
  return expr->constant && syntax_is_constant(syntax) &&
         (!syntax->calls || scope->binder->catalog->dialect->version >= 3046000);
}

struct list {
  struct scope *scope;
  const struct syntax *in;
  const struct term *terms;
};

/* Otherwise SQLite compares with each value in turn. */
static bool is_made_an_index(const struct list *list) {
  bool constant = true;
  for (int i = 1; constant && i < list->in->count; i++)
    constant = is_seen_as_constant(list->scope, list->in->operands[i], list->terms[i].expr);
  return constant && list->in->count > 3;
}

/* Only the left operand's affinity and collation count. Before 3.54, a list of one constant could
 * give its collation. */
static const struct expr *look_in_list(void *context, const struct term *left) {
  const struct list *list = context;
  struct scope *scope = list->scope;
  const struct term *terms = list->terms;
  int count = list->in->count;
  const char *collation = left->collation;
  if (scope->binder->catalog->dialect->version < 3054000 && count == 2 && terms[1].collates &&
      !left->collates && is_seen_as_constant(scope, list->in->operands[1], terms[1].expr))
    collation = terms[1].collation;
  if (is_loose_text(left) && count > 1 && !is_made_an_index(list)) {
    struct term tested = {left->expr, collation, left->affinity, .collates = true,
                          .fit = FIT_LOOSE};
    const struct expr *any = NULL;
    for (int i = 1; i < count; i++) {
      const struct expr *equal =
          compare(scope, OP_EQUAL, &tested, &(struct term){.expr = terms[i].expr});
      any = any ? make_binary(scope->planner, OP_OR, any, equal) : equal;
    }
    return any;
  }
  const struct expr **operands = workspace_allocate(scope->work, count, sizeof *operands);
  unsigned listed = 0;
  for (int i = 0; i < count; i++) {
    operands[i] = make_conversion(scope->planner, terms[i].expr, left->affinity);
    listed |= i ? operands[i]->may : 0;
  }
  struct expr pattern = {.kind = EXPR_IN, .operand_count = count, .operands = operands};
  pattern.collation = scope_collation(scope, collation, operands[0]->may & listed);
  return make_expr(scope->planner, &pattern, MAY_BE_NUMBER);
}

const struct expr *bind_in_list(struct scope *scope, const struct syntax *in,
                                const struct term *terms) {
  struct list list = {scope, in, terms};
  return terms->arms ? arms_compare(scope, terms, look_in_list, &list) : look_in_list(&list, terms);
}
