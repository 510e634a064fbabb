/* Questions about a syntax tree that both the binder and the statement examiner ask. */
#include "ext/parse/syntax.h"

bool syntax_integer(const struct syntax *syntax, bool negated, int64_t *integer) {
  if (syntax->kind != SYNTAX_NUMBER)
    return false;
  bool hex = ascii_upper(syntax->text[1]) == 'X';
  uint64_t magnitude = 0;
  for (const char *at = syntax->text + (hex ? 2 : 0); *at; at++) {
    if (!hex && !ascii_is_digit(*at))
      return false;
    int digit = ascii_is_digit(*at) ? *at - '0' : ascii_upper(*at) - 'A' + 10;
    if (__builtin_mul_overflow(magnitude, hex ? 16 : 10, &magnitude) ||
        __builtin_add_overflow(magnitude, digit, &magnitude))
      return false;
  }
  *integer = (int64_t)(negated ? 0 - magnitude : magnitude);
  return hex ? !negated || magnitude != SIGN_BIT : magnitude <= (uint64_t)INT64_MAX + negated;
}

bool syntax_ordinal(const struct syntax *syntax, int64_t *ordinal) {
  bool negated = false;
  for (; syntax->kind == SYNTAX_PLUS || syntax->kind == SYNTAX_MINUS; syntax = syntax->operands[0])
    negated ^= syntax->kind == SYNTAX_MINUS;
  if (!syntax_integer(syntax, false, ordinal) || (uint64_t)*ordinal > INT32_MAX)
    return false;
  *ordinal = negated ? -*ordinal : *ordinal;
  return true;
}

const struct syntax *syntax_without_collate(const struct syntax *syntax) {
  while (syntax->kind == SYNTAX_COLLATE)
    syntax = syntax->operands[0];
  return syntax;
}

static bool texts_equal(const char *a, const char *b, bool exactly) {
  return a == b || (a && b && (exactly ? strcmp(a, b) == 0 : names_equal(a, b)));
}

bool syntax_equal(const struct syntax *a, const struct syntax *b, name_matcher *same_column,
                  void *context) {
  if (a->kind == SYNTAX_NAME && b->kind == SYNTAX_NAME)
    return same_column(context, a, b);
  bool equal = a->kind == b->kind && a->operation == b->operation && a->affinity == b->affinity &&
               a->count == b->count && a->number == b->number && a->distinct == b->distinct &&
               a->filter == b->filter && a->window == b->window && a->select == b->select &&
               a->order.items == b->order.items &&
               texts_equal(a->text, b->text, a->kind == SYNTAX_STRING);
  for (int i = 0; equal && i < a->count; i++)
    equal = syntax_equal(a->operands[i], b->operands[i], same_column, context);
  return equal;
}

bool syntax_is_constant(const struct syntax *syntax) {
  bool constant = !syntax->select && (syntax->kind != SYNTAX_NAME || syntax_spells_truth(syntax));
  for (int i = 0; constant && i < syntax->count; i++)
    constant = syntax_is_constant(syntax->operands[i]);
  return constant;
}

bool select_sorts_under_collate(const struct syntax_select *select) {
  for (int i = 0; i < select->order.count; i++)
    if (select->order.items[i].expr->collates)
      return true;
  return false;
}

bool from_has_right_join(const struct syntax_from *from) {
  for (int i = 0; i < from->count; i++)
    if (from->items[i].join.keeps_right)
      return true;
  return false;
}

bool select_is_union_all(const struct syntax_select *select) {
  for (int i = 0; i < select->arm_count; i++)
    if (select->arms[i].op != COMPOUND_UNION_ALL)
      return false;
  return true;
}
