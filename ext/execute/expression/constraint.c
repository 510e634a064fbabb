#include "ext/execute/expression/constraint.h"

#include "ext/execute/expression/constant_test.h"

static bool is_text(const struct datum *datum) {
  return datum->value.tag == TAG_CODE && !datum->string.blob;
}

static bool collation_is_certain(const struct constraint *constraint, bool probing) {
  return constraint->collation != COLLATION_OTHER &&
         (constraint->plain || constraint_is_equality(constraint) ||
          (probing && constraint->against == AGAINST_LIST) ||
          operation_is_range(constraint->operation));
}

static bool affinities_agree(const struct constraint *constraint, int index, unsigned strings) {
  const struct datum *value = &constraint->values[index];
  if (constraint->affinity >= AFFINITY_NUMERIC || constraint->plain)
    return true;
  if (value->value.tag != TAG_CODE)
    return value->value.tag == TAG_NULL ||
           (constraint->affinity != AFFINITY_TEXT && !(strings & STRINGS_MAY_BE_NUMBERS));
  if (value->string.blob || constraint->literal)
    return true;
  /* Numeric affinity would leave this text alone, and move some of the column's below it. */
  return is_text(&constraint->numbers[index]) &&
         (!operation_is_range(constraint->operation) || !(strings & STRINGS_MAY_BE_NUMBERS));
}

/* For LIKE and GLOB, SQLite adds ranges that look like the user's. They hold for UTF-8 text and for
 * integers, but miss blobs, "Inf", and UTF-16. */
static bool may_be_a_false_range(const struct constraint *constraint, unsigned tags,
                                 unsigned strings, enum encoding encoding) {
  return operation_is_range(constraint->operation) && !constraint->plain &&
         (strings & STRINGS_BLOB || tags & HAS_REAL || encoding != ENCODING_UTF8);
}

static enum verdict judge(const struct constraint *constraint, unsigned tags,
                          struct dictionary *dictionary, enum encoding encoding, bool probing) {
  if (tags & HAS_ERROR)
    return VERDICT_UNSAFE;
  unsigned strings = tags & HAS_CODE ? dictionary_contents(dictionary) : 0;
  /* A column of a compound may hold values that its affinity changes when they are compared. */
  if (constraint->affinity == AFFINITY_TEXT && tags & HAS_NUMBER)
    return VERDICT_UNSAFE;
  bool agree = constraint->affinity < AFFINITY_NUMERIC || !(strings & STRINGS_MAY_BE_NUMBERS) ||
               constraint->against == AGAINST_NULL;
  bool reals = false;
  for (int i = 0; i < constraint->value_count; i++) {
    const struct datum *value = &constraint->values[i];
    if (is_text(value) && ((strings & STRINGS_TEXT && !collation_is_certain(constraint, probing)) ||
                           may_be_a_false_range(constraint, tags, strings, encoding)))
      return VERDICT_UNSAFE;
    agree = agree && affinities_agree(constraint, i, strings);
    reals = reals || value->value.tag == TAG_REAL;
  }
  if (agree)
    return VERDICT_EXACT;
  /* Whatever is equal under one affinity is equal as numbers, except where a number may become
   * text: a REAL is then rounded, and an application's collation may equate anything. */
  bool differs_as_text = constraint->affinity == AFFINITY_TEXT &&
                         ((reals && !probing) || constraint->collation == COLLATION_OTHER);
  bool equates =
      constraint_is_equality(constraint) || (probing && constraint->against == AGAINST_LIST);
  return equates && !differs_as_text ? VERDICT_AS_NUMBERS : VERDICT_UNSAFE;
}

enum verdict constraint_judge_probe(const struct constraint *constraint, unsigned tags,
                                    struct dictionary *dictionary, enum encoding encoding) {
  return judge(constraint, tags, dictionary, encoding, true);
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

bool constraint_narrow(const struct execution *execution, const struct relation *relation,
                       const struct expr *condition, uint32_t *first, uint32_t *end) {
  const struct constraint *constraint = condition->constraint;
  if (!constraint || constraint->value_count != 1 || constraint->values->value.tag == TAG_NULL ||
      !(operation_is_range(constraint->operation) || constraint_is_equality(constraint)))
    return false;
  /* What ascends is a table's rowids, or the numbers of the rows themselves. */
  const struct expr *subject = condition->operands[0];
  const struct part *part =
      subject->kind == EXPR_COLUMN ? relation_part(relation, subject->node) : NULL;
  const struct column *rowids = relation_rowids(execution, relation, subject);
  if (!part || part->rows || !(rowids || part->first_number))
    return false;
  enum operation operation = constraint->operation;
  struct value bound = constraint->values->value;
  uint32_t from = count_below(rowids, relation->count, bound, operation == OP_GREATER);
  uint32_t to = count_below(rowids, relation->count, bound, operation != OP_LESS);
  if (operation != OP_LESS && operation != OP_LESS_EQUAL)
    *first = MAXIMUM(*first, from);
  if (operation != OP_GREATER && operation != OP_GREATER_EQUAL)
    *end = MINIMUM(*end, to);
  *first = MINIMUM(*first, *end);
  return true;
}

bool constraint_compile(struct execution *execution, const struct relation *relation,
                        const struct expr *condition, struct subprogram *out,
                        enum verdict *verdict) {
  const struct constraint *constraint = condition->constraint;
  struct array subject;
  if (!evaluate_expr(execution, relation, condition->operands[0], TRANSFORM_NONE, &subject) ||
      !array_look_for_errors(execution, &subject))
    return false;
  *verdict =
      judge(constraint, subject.tags, subject.dictionary, execution->query->plan->encoding, false);
  bool as_numbers = *verdict == VERDICT_AS_NUMBERS;
  return *verdict == VERDICT_UNSAFE ||
         ((!as_numbers || transform_array(execution, &subject, TRANSFORM_NUMERIC_AFFINITY)) &&
          subprogram_test(execution, out, &subject, constraint->operation, constraint->collation,
                          as_numbers ? constraint->numbers : constraint->values,
                          constraint->value_count));
}
