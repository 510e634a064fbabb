/* xBestIndex.
 *
 * ORDER BY is consumed. Constraints, LIMIT and OFFSET are taken only as hints, with `omit` off:
 * SQLite offers them in cases where obeying them is wrong, and whether a filter is safe depends on
 * data that is not loaded yet. */
#include "ext/api/shape.h"

#include <stdlib.h>

/* sqlite3_vtab_in says nothing about later constraints, and an unnoticed IN reorders rows. */
enum { MOST_CONSTRAINTS = 32, DISTINCT_IN_ANY_ORDER = 2 };

static const struct {
  unsigned char code;
  const char *words;
  double selectivity;
} comparisons[] = {[COMPARE_EQUAL] = {SQLITE_INDEX_CONSTRAINT_EQ, "= ?", 0.001},
                   [COMPARE_NOT_EQUAL] = {SQLITE_INDEX_CONSTRAINT_NE, "!= ?", 0.9},
                   [COMPARE_LESS] = {SQLITE_INDEX_CONSTRAINT_LT, "< ?", 0.25},
                   [COMPARE_LESS_EQUAL] = {SQLITE_INDEX_CONSTRAINT_LE, "<= ?", 0.25},
                   [COMPARE_GREATER] = {SQLITE_INDEX_CONSTRAINT_GT, "> ?", 0.25},
                   [COMPARE_GREATER_EQUAL] = {SQLITE_INDEX_CONSTRAINT_GE, ">= ?", 0.25},
                   [COMPARE_IS] = {SQLITE_INDEX_CONSTRAINT_IS, "is ?", 0.001},
                   [COMPARE_IS_NOT] = {SQLITE_INDEX_CONSTRAINT_ISNOT, "is not ?", 0.9},
                   [COMPARE_IS_NULL] = {SQLITE_INDEX_CONSTRAINT_ISNULL, "is null", 0.1},
                   [COMPARE_IS_NOT_NULL] = {SQLITE_INDEX_CONSTRAINT_ISNOTNULL, "is not null", 0.9},
                   [COMPARE_IN] = {SQLITE_INDEX_CONSTRAINT_EQ, "in (...)", 0.01}};

/* For each field of a row value's IN, SQLite hands down an equality with the first field's
 * collation. So an equality is tested under one that keeps the matches of the column's own too. */
static enum collation widen(enum collation reported, enum collation own) {
  if (reported == own || own == COLLATION_BINARY)
    return reported;
  return reported == COLLATION_BINARY ? own : COLLATION_OTHER;
}

static bool take_test(const struct table *table, sqlite3_index_info *info, int index,
                      struct shape_test *test) {
  const struct sqlite3_index_constraint *constraint = &info->aConstraint[index];
  enum comparison comparison = COMPARE_EQUAL;
  while (comparison < COMPARE_IN && comparisons[comparison].code != constraint->op)
    comparison++;
  if (comparison == COMPARE_IN || !constraint->usable || index >= MOST_CONSTRAINTS)
    return false;
  sqlite3_value *value = NULL;
  *test = (struct shape_test){
      .column = constraint->iColumn < 0 ? table_rowid_column(table) : constraint->iColumn,
      .comparison = sqlite3_vtab_in(info, index, 1) ? COMPARE_IN : comparison,
      .collation = collation_named(sqlite3_vtab_collation(info, index)),
      .literal = sqlite3_vtab_rhs_value(info, index, &value) == SQLITE_OK &&
                 sqlite3_value_type(value) == SQLITE_TEXT};
  if (test->comparison == COMPARE_EQUAL && !test->literal && constraint->iColumn >= 0)
    test->collation = widen(test->collation, table->plan->columns[test->column].declared.collation);
  return true;
}

static void take_constraints(const struct table *table, sqlite3_index_info *info,
                             struct shape *shape) {
  for (int i = 0; i < info->nConstraint; i++)
    if (take_test(table, info, i, &shape->tests[shape->test_count]))
      info->aConstraintUsage[i].argvIndex = ++shape->test_count;
  int arguments = shape->test_count;
  for (int i = 0; i < info->nConstraint; i++) {
    int op = info->aConstraint[i].op;
    if (!info->aConstraint[i].usable ||
        (op != SQLITE_INDEX_CONSTRAINT_LIMIT && op != SQLITE_INDEX_CONSTRAINT_OFFSET))
      continue;
    *(op == SQLITE_INDEX_CONSTRAINT_LIMIT ? &shape->limit_argument : &shape->offset_argument) =
        arguments;
    info->aConstraintUsage[i].argvIndex = ++arguments;
  }
}

/* A plain DISTINCT is left alone, since SQLite returns its rows in the order first seen. */
static void take_order(const struct table *table, sqlite3_index_info *info, struct shape *shape) {
  if (sqlite3_vtab_distinct(info) == DISTINCT_IN_ANY_ORDER)
    return;
  for (int i = 0; i < info->nOrderBy; i++) {
    int column = info->aOrderBy[i].iColumn;
    if (column >= 0 && table->plan->columns[column].declared.collation == COLLATION_OTHER)
      return;
    shape->keys[i] =
        (struct shape_key){column < 0 ? table_rowid_column(table) : column, info->aOrderBy[i].desc};
  }
  shape->key_count = info->nOrderBy;
  info->orderByConsumed = info->nOrderBy > 0;
}

static bool is_rowid(const struct table *table, int column) {
  return column == table_rowid_column(table) || table->plan->columns[column].expr == table->rowid;
}

static bool awaits_another_table(const sqlite3_index_info *info) {
  for (int i = 0; i < info->nConstraint; i++)
    if (!info->aConstraint[i].usable && info->aConstraint[i].op < SQLITE_INDEX_CONSTRAINT_LIMIT)
      return true;
  return false;
}

/* A filtered scan is priced like a full one, and wins only by giving fewer rows. Were it cheaper,
 * SQLite would answer an OR with a scan for each branch, and the rows would lose their order.
 *
 * That overprices a lookup, so a scan that forgoes a join's constraint claims more rows than the
 * table has. Otherwise any filter would put it outside a loop that scans the other table whole. */
static void estimate(const struct table *table, const struct shape *shape,
                     sqlite3_index_info *info) {
  double rows = source_estimate_rows(table->origin->source), share = 1;
  bool one_row = false;
  for (int i = 0; i < shape->test_count; i++) {
    const struct shape_test *test = &shape->tests[i];
    share *= comparisons[test->comparison].selectivity;
    one_row = one_row || (test->comparison == COMPARE_EQUAL && is_rowid(table, test->column));
  }
  if (awaits_another_table(info))
    share += 1.25;
  info->estimatedCost = one_row ? 10 : rows + 100;
  /* Kept apart from the full scan's even in a table of one row. */
  info->estimatedRows = (sqlite3_int64)(one_row ? 0 : rows * share) + (shape->test_count ? 1 : 4);
}

static const char *column_name(const struct table *table, int column) {
  return column == table_rowid_column(table) ? "rowid" : table->plan->columns[column].declared.name;
}

static const char *describe(struct table *table, const struct shape *shape, struct status *status) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendf(text, "scan %s%s%s", table->plan->schema->table,
                      *table->plan_text ? "; " : "", table->plan_text);
  for (int i = 0; i < shape->test_count; i++)
    sqlite3_str_appendf(text, "%s%s %s", i ? " and " : "; filter ",
                        column_name(table, shape->tests[i].column),
                        comparisons[shape->tests[i].comparison].words);
  for (int i = 0; i < shape->key_count; i++)
    sqlite3_str_appendf(text, "%s%s%s", i ? ", " : "; order by ",
                        column_name(table, shape->keys[i].column),
                        shape->keys[i].descending ? " desc" : "");
  if (shape->limit_argument >= 0)
    sqlite3_str_appendall(text, shape->key_count ? "; top N by limit" : "; limit");
  return table_keep_text(table, text, status);
}

static bool same_shape(const struct shape *a, const struct shape *b) {
  return a->columns_used == b->columns_used && a->test_count == b->test_count &&
         a->key_count == b->key_count && a->limit_argument == b->limit_argument &&
         a->offset_argument == b->offset_argument &&
         memcmp(a->tests, b->tests, (size_t)a->test_count * sizeof *a->tests) == 0 &&
         memcmp(a->keys, b->keys, (size_t)a->key_count * sizeof *a->keys) == 0;
}

/* The shape's number in the table; negative if out of memory. */
static int intern(struct table *table, const struct shape *shape) {
  for (int i = table->shape_count; i-- > 0;)
    if (same_shape(table->shapes[i], shape))
      return i;
  struct shape **shapes = realloc(table->shapes, ((size_t)table->shape_count + 1) * sizeof *shapes);
  if (!shapes)
    return -1;
  table->shapes = shapes;
  struct status status;
  struct arena *arena = &table->arena;
  struct shape *kept = (void *)arena_copy(arena, shape, sizeof *shape, &status);
  if (!kept ||
      !(kept->tests = (void *)arena_copy(
            arena, shape->tests, (size_t)shape->test_count * sizeof *shape->tests, &status)) ||
      !(kept->keys = (void *)arena_copy(arena, shape->keys,
                                        (size_t)shape->key_count * sizeof *shape->keys, &status)) ||
      !(kept->text = describe(table, shape, &status)))
    return -1;
  shapes[table->shape_count] = kept;
  return table->shape_count++;
}

int shape_best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
  struct table *table = (struct table *)base;
  struct status status;
  table->connection->last_planned = table;
  if (!table_revive(table, &status))
    return table_fail(table, &status);

  source_forget_access(table->origin->source);
  struct shape_test tests[MOST_CONSTRAINTS + 1];
  struct shape shape = {.columns_used = info->colUsed,
                        .limit_argument = -1,
                        .offset_argument = -1,
                        .tests = tests,
                        .keys = malloc(((size_t)info->nOrderBy + 1) * sizeof *shape.keys)};
  if (!shape.keys)
    return SQLITE_NOMEM;
  take_constraints(table, info, &shape);
  take_order(table, info, &shape);
  estimate(table, &shape, info);
  info->idxNum = intern(table, &shape);
  info->idxStr = info->idxNum < 0 ? NULL : sqlite3_mprintf("%s", table->shapes[info->idxNum]->text);
  info->needToFreeIdxStr = true;
  free(shape.keys);
  return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}
