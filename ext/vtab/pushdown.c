/* xBestIndex.
 *
 * ORDER BY is consumed. Constraints, LIMIT and OFFSET are taken only as hints, with `omit` off:
 * SQLite offers them in cases where obeying them is wrong, and whether a filter is safe depends on
 * data that is not loaded yet. */
#include "ext/vtab/pushdown.h"

#include <stdlib.h>

#include "ext/vtab/list_collation.h"
#include "ext/vtab/parameters.h"
#include "ext/vtab/row_values.h"

/* sqlite3_vtab_in says nothing about later constraints, and an unnoticed IN reorders rows. */
enum { MOST_CONSTRAINTS = 32, DISTINCT_IN_ANY_ORDER = 2 };

static const struct comparison {
  unsigned char code;
  enum operation operation;
  int against;
  const char *words;
} comparisons[] = {{SQLITE_INDEX_CONSTRAINT_EQ, OP_EQUAL, AGAINST_VALUE, "= ?"},
                   {SQLITE_INDEX_CONSTRAINT_NE, OP_NOT_EQUAL, AGAINST_VALUE, "!= ?"},
                   {SQLITE_INDEX_CONSTRAINT_LT, OP_LESS, AGAINST_VALUE, "< ?"},
                   {SQLITE_INDEX_CONSTRAINT_LE, OP_LESS_EQUAL, AGAINST_VALUE, "<= ?"},
                   {SQLITE_INDEX_CONSTRAINT_GT, OP_GREATER, AGAINST_VALUE, "> ?"},
                   {SQLITE_INDEX_CONSTRAINT_GE, OP_GREATER_EQUAL, AGAINST_VALUE, ">= ?"},
                   {SQLITE_INDEX_CONSTRAINT_IS, OP_IS, AGAINST_VALUE, "is ?"},
                   {SQLITE_INDEX_CONSTRAINT_ISNOT, OP_IS_NOT, AGAINST_VALUE, "is not ?"},
                   {SQLITE_INDEX_CONSTRAINT_ISNULL, OP_IS, AGAINST_NULL, "is null"},
                   {SQLITE_INDEX_CONSTRAINT_ISNOTNULL, OP_IS_NOT, AGAINST_NULL, "is not null"},
                   {SQLITE_INDEX_CONSTRAINT_EQ, OP_EQUAL, AGAINST_LIST, "in (...)"}};

static const struct comparison *comparison_of(const struct constraint *test) {
  const struct comparison *comparison = comparisons;
  while (comparison->operation != test->operation || comparison->against != (int)test->against)
    comparison++;
  return comparison;
}

static bool is_one_equality(const struct constraint *test) {
  return test->operation == OP_EQUAL && test->against == AGAINST_VALUE;
}

static bool take_test(const struct vtab *vtab, sqlite3_index_info *info, int index,
                      struct constraint *test) {
  const struct sqlite3_index_constraint *constraint = &info->aConstraint[index];
  const struct comparison *comparison = comparisons, *end = comparisons + LENGTH_OF(comparisons);
  while (comparison < end && comparison->code != constraint->op)
    comparison++;
  if (comparison == end || !constraint->usable || index >= MOST_CONSTRAINTS ||
      parameter_of_column(vtab->prepared->plan, constraint->iColumn) >= 0)
    return false;
  sqlite3_value *value = NULL;
  *test = (struct constraint){
      .column = constraint->iColumn < 0 ? vtab_rowid_column(vtab) : constraint->iColumn,
      .operation = comparison->operation,
      .against = sqlite3_vtab_in(info, index, 1) ? AGAINST_LIST : comparison->against,
      .collation = collation_named(sqlite3_vtab_collation(info, index)),
      .literal = sqlite3_vtab_rhs_value(info, index, &value) == SQLITE_OK &&
                 sqlite3_value_type(value) == SQLITE_TEXT};
  /* For each field of a row value's IN, SQLite hands down an equality with the first field's
   * collation. So an equality is tested under one that keeps the matches of the column's own too.
   */
  if (is_one_equality(test) && !test->literal && constraint->iColumn >= 0)
    test->collation = collation_widen(test->collation, vtab_column(vtab, test->column)->collation);
  return true;
}

static void take_constraints(struct vtab *vtab, sqlite3_index_info *info,
                             struct pushdown *pushdown) {
  int first = pushdown_parameter_count(pushdown);
  row_values_begin_plan(vtab, pushdown);
  for (int i = 0; i < info->nConstraint; i++)
    if (row_values_allow(vtab, &info->aConstraint[i]) &&
        take_test(vtab, info, i, &pushdown->tests[pushdown->test_count]))
      info->aConstraintUsage[i].argvIndex = first + ++pushdown->test_count;
  int arguments = pushdown->test_count;
  for (int i = 0; i < info->nConstraint; i++) {
    int op = info->aConstraint[i].op;
    if (!info->aConstraint[i].usable ||
        (op != SQLITE_INDEX_CONSTRAINT_LIMIT && op != SQLITE_INDEX_CONSTRAINT_OFFSET))
      continue;
    *(op == SQLITE_INDEX_CONSTRAINT_LIMIT ? &pushdown->limit_argument
                                          : &pushdown->offset_argument) = arguments;
    info->aConstraintUsage[i].argvIndex = first + ++arguments;
  }
}

/* A plain DISTINCT is left alone, since SQLite returns its rows in the order first seen. */
static void take_order(const struct vtab *vtab, sqlite3_index_info *info,
                       struct pushdown *pushdown) {
  if (sqlite3_vtab_distinct(info) == DISTINCT_IN_ANY_ORDER)
    return;
  for (int i = 0; i < info->nOrderBy; i++) {
    int column = info->aOrderBy[i].iColumn;
    if (parameter_of_column(vtab->prepared->plan, column) >= 0 ||
        (column >= 0 && !vtab_has_collation(vtab, vtab_column(vtab, column)->collation)))
      return;
    pushdown->keys[i] = (struct pushdown_key){column < 0 ? vtab_rowid_column(vtab) : column,
                                              info->aOrderBy[i].desc};
  }
  pushdown->key_count = info->nOrderBy;
  info->orderByConsumed = info->nOrderBy > 0;
}

static void describe(const struct vtab *vtab, const struct pushdown *pushdown, sqlite3_str *text) {
  sqlite3_str_appendall(text, vtab->prepared->plan_text);
  for (int i = 0; i < pushdown->test_count; i++)
    sqlite3_str_appendf(text, "%s%s %s", i ? " and " : "; filter ",
                        vtab_column(vtab, pushdown->tests[i].column)->name,
                        comparison_of(&pushdown->tests[i])->words);
  for (int i = 0; i < pushdown->key_count; i++)
    sqlite3_str_appendf(text, "%s%s%s", i ? ", " : "; order by ",
                        vtab_column(vtab, pushdown->keys[i].column)->name,
                        pushdown->keys[i].descending ? " desc" : "");
  if (pushdown->limit_argument >= 0)
    sqlite3_str_appendall(text, pushdown->key_count ? "; top N by limit" : "; limit");
}

/* After the words come " #" and then numbers in hex, each behind one character. */
static void encode(const struct pushdown *pushdown, sqlite3_str *text) {
  sqlite3_str_appendf(text, " #%llx,%llx,%x,%x,%x,%x,%x,%x",
                      (unsigned long long)pushdown->columns_used,
                      (unsigned long long)pushdown->columns_declined, pushdown->parameters_given,
                      pushdown->parameters_tested, pushdown->limit_argument + 1,
                      pushdown->offset_argument + 1, pushdown->test_count, pushdown->key_count);
  for (const struct constraint *test = pushdown->tests;
       test < pushdown->tests + pushdown->test_count; test++)
    sqlite3_str_appendf(text, ";%x,%x,%x,%x", test->column,
                        (int)(comparison_of(test) - comparisons), test->collation, test->literal);
  for (int i = 0; i < pushdown->key_count; i++)
    sqlite3_str_appendf(text, ";%x,%x", pushdown->keys[i].column, pushdown->keys[i].descending);
}

static uint64_t next_number(char **at) {
  return strtoull(*at + 1, at, 16);
}

const struct pushdown *pushdown_decode(struct arena *arena, int words_length, const char *text,
                                       struct status *status) {
  struct pushdown *pushdown = arena_allocate(arena, 1, sizeof *pushdown, status);
  if (!pushdown || !(pushdown->text = arena_copy(arena, text, (size_t)words_length, status)))
    return NULL;
  char *at = (char *)text + words_length + 1;
  pushdown->columns_used = next_number(&at);
  pushdown->columns_declined = next_number(&at);
  pushdown->parameters_given = (unsigned)next_number(&at);
  pushdown->parameters_tested = (unsigned)next_number(&at);
  pushdown->limit_argument = (int)next_number(&at) - 1;
  pushdown->offset_argument = (int)next_number(&at) - 1;
  pushdown->test_count = (int)next_number(&at);
  pushdown->key_count = (int)next_number(&at);
  if (!(pushdown->tests =
            arena_allocate(arena, (size_t)pushdown->test_count, sizeof *pushdown->tests, status)) ||
      !(pushdown->keys =
            arena_allocate(arena, (size_t)pushdown->key_count, sizeof *pushdown->keys, status)))
    return NULL;
  for (struct constraint *test = pushdown->tests; test < pushdown->tests + pushdown->test_count;
       test++) {
    test->column = (int)next_number(&at);
    const struct comparison *comparison = &comparisons[next_number(&at)];
    test->operation = comparison->operation;
    test->against = comparison->against;
    test->collation = (enum collation)next_number(&at);
    test->literal = next_number(&at);
  }
  for (int i = 0; i < pushdown->key_count; i++) {
    pushdown->keys[i].column = (int)next_number(&at);
    pushdown->keys[i].descending = (int)next_number(&at);
  }
  return pushdown;
}

int pushdown_best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
  struct vtab *vtab = (struct vtab *)base;
  struct status status;
  vtab->connection->last_planned = vtab;
  if (!vtab_revive(vtab, &status))
    return vtab_fail(vtab, &status);

  prepared_forget_access(vtab->prepared);
  struct constraint tests[MOST_CONSTRAINTS + 1];
  struct pushdown pushdown = {
      .columns_used = info->colUsed, .limit_argument = -1, .offset_argument = -1, .tests = tests};
  if (!parameters_take(vtab->prepared->plan, info, &pushdown))
    return SQLITE_CONSTRAINT;
  if (!(pushdown.keys = malloc(((size_t)info->nOrderBy + 1) * sizeof *pushdown.keys)))
    return SQLITE_NOMEM;
  take_constraints(vtab, info, &pushdown);
  take_order(vtab, info, &pushdown);
  estimate_scan(vtab, &pushdown, info);
  vtab->columns_planned |= pushdown.columns_used;
  vtab->connection->plans_made++;
  sqlite3_str *text = sqlite3_str_new(NULL);
  describe(vtab, &pushdown, text);
  info->idxNum = sqlite3_str_length(text);
  encode(&pushdown, text);
  info->idxStr = sqlite3_str_finish(text);
  info->needToFreeIdxStr = true;
  free(pushdown.keys);
  return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}
