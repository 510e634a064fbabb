/* Under a RIGHT or FULL join's USING, and in parentheses, one column has several spellings. Which
 * of them SQLite takes as equal differs by version, so a key must mean one result either way. */
#include "ext/bind/compound_order.h"

enum match { MATCH_NONE, MATCH_POSSIBLE, MATCH_SURE };

/* A name as it is written, and what it means in one arm. */
struct spelling {
  const char *table, *text;
  struct scope_input input;
};

static struct spelling spelling_of(struct scope *arm, const struct syntax *name) {
  return (struct spelling){name->table, name->text, scope_find_input(arm, name, REFUSE_NOTHING)};
}

static bool has_parentheses(const struct scope *arm) {
  for (int i = 0; i < arm->source_count; i++)
    if (arm->sources[i].parenthesized || arm->sources[i].join)
      return true;
  return false;
}

/* Two columns may have one value in this arm, and still differ in the others. */
static enum match match_names(const struct scope *arm, struct spelling a, struct spelling b) {
  struct scope_input x = a.input, y = b.input;
  bool same_text = names_equal(a.text, b.text);
  if (!x.column || x.ambiguous)
    return same_text ? MATCH_SURE : MATCH_NONE;
  if (x.column == y.column && !y.ambiguous && x.merged == y.merged &&
      (!has_parentheses(arm) || (same_text && !a.table == !b.table)))
    return MATCH_SURE;
  bool alike = y.column && (same_text || names_equal(x.column->name, y.column->name)) &&
               (!a.table || !b.table || names_equal(a.table, b.table));
  return alike && (x.merged || y.merged || has_parentheses(arm)) ? MATCH_POSSIBLE : MATCH_NONE;
}

struct name_matches {
  struct scope *arm;
  enum match weakest;
};

static bool may_be_same_column(void *context, const struct syntax *result,
                               const struct syntax *key) {
  struct name_matches *matches = context;
  enum match match =
      match_names(matches->arm, spelling_of(matches->arm, result), spelling_of(matches->arm, key));
  matches->weakest = MINIMUM(matches->weakest, match);
  return match != MATCH_NONE;
}

static enum match match_expression(struct scope *arm, const struct scope_column *result,
                                   const struct syntax *key) {
  struct name_matches matches = {arm, MATCH_SURE};
  if (result->syntax)
    return syntax_equal(syntax_without_collate(result->syntax), key, may_be_same_column, &matches)
               ? matches.weakest
               : MATCH_NONE;
  struct scope_input input = result->starred;
  struct spelling star = {input.merged ? NULL : input.source->name, input.column->name, input};
  return key->kind == SYNTAX_NAME ? match_names(arm, star, spelling_of(arm, key)) : MATCH_NONE;
}

/* In parentheses, a star's column is renamed if an earlier table has its name. */
static enum match match_alias(struct scope *arm, const struct scope_column *result,
                              const struct syntax *key) {
  struct scope_input input = result->starred;
  if (!syntax_is_bare_name(key) || !result->alias || !names_equal(key->text, result->alias))
    return MATCH_NONE;
  return input.column && input.source->parenthesized &&
                 spelling_of(arm, key).input.column != input.column
             ? MATCH_POSSIBLE
             : MATCH_SURE;
}

/* SQLite puts the alias's expression in its place, and may then find a result like that. */
static bool reads_alias(struct scope *arm, const struct syntax *key) {
  bool reads =
      key->kind == SYNTAX_NAME && scope_find_alias(arm, key) && !spelling_of(arm, key).input.column;
  for (int i = 0; !reads && i < key->count; i++)
    reads = key->operands[i] && reads_alias(arm, key->operands[i]);
  return reads;
}

static void refuse_key(struct scope *arm) {
  WORKSPACE_FAIL(arm->work, "a term of a compound SELECT's ORDER BY may mean more than one of its "
                            "results; give the position instead");
}

/* Whether the arm has a sure match. *found is that, or a possible one so far. */
static bool find_in_arm(struct scope *arm, const struct syntax *key, int *found) {
  for (int by_alias = 1; by_alias >= 0; by_alias--)
    for (int i = 0; i < arm->results.count; i++) {
      workspace_spend(arm->work, key->count + 1);
      enum match match =
          (by_alias ? match_alias : match_expression)(arm, &arm->results.items[i], key);
      if (match == MATCH_NONE)
        continue;
      if (*found >= 0 && *found != i)
        refuse_key(arm);
      *found = i;
      if (match == MATCH_SURE)
        return true;
    }
  return false;
}

int compound_find_result(struct scope *const *arms, int arm_count, const struct syntax *key) {
  int found = -1;
  bool by_alias = false;
  for (int i = 0; i < arm_count && !find_in_arm(arms[i], key, &found); i++)
    by_alias |= reads_alias(arms[i], key);
  if (by_alias && found >= 0)
    refuse_key(*arms);
  return found;
}
