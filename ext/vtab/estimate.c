#include "ext/vtab/estimate.h"

#include "ext/vtab/parameters.h"

enum {
  /* As SQLite prices a plain table's row, and its search by rowid. */
  ROW_COST = 3,
  SEARCH_COST = 20,
  /* What SQLite charges for each row of an automatic index. An equality may be with a constant and
   * match most rows, so searching by it must not look cheaper than indexing the other table. */
  INDEX_COST = 170,
  EQUAL_ROWS = 10, /* that one value is taken to find */
  LIST_VALUES = 3,
  /* SQLite builds an automatic index on a plain table for about 60 outer rows or more. A scan
   * claims that many, since a filter that is less selective than guessed would otherwise make
   * SQLite scan the plain table for each of its rows. */
  LEAST_ROWS = 64
};

struct guess {
  double visited; /* rows that a probe gives SQLite */
  double kept;    /* rows that pass every test */
  bool by_rowid;  /* a few values of it, or a range between two that are computed */
};

/* The largest table's. A plan's filters and groups are not known to leave fewer. */
static double plan_rows(const struct prepared *prepared) {
  double rows = LEAST_ROWS;
  for (int i = 0; i < prepared->plan->table_count; i++)
    rows = MAXIMUM(rows, source_estimate_rows(prepared->tables[i].base->source));
  return rows;
}

static bool is_literal(sqlite3_index_info *info, int index) {
  sqlite3_value *value;
  return sqlite3_vtab_rhs_value(info, index, &value) == SQLITE_OK;
}

static bool is_lower_bound(const struct constraint *test) {
  return test->operation == OP_GREATER || test->operation == OP_GREATER_EQUAL;
}

static bool has_other_bound(const struct pushdown *pushdown, const struct constraint *range) {
  for (const struct constraint *test = pushdown->tests;
       test < pushdown->tests + pushdown->test_count; test++)
    if (test->column == range->column && operation_is_range(test->operation) &&
        is_lower_bound(test) != is_lower_bound(range))
      return true;
  return false;
}

/* The rows that a search on this test alone finds. A literal is often one of a few values, whereas
 * any other equality is taken for a join on a key. One bound is as likely to find most rows as few,
 * and text under the application's collation is not searched at all. */
static double rows_found(const struct vtab *vtab, const struct pushdown *pushdown,
                         const struct constraint *test, bool literal, double rows) {
  bool rowid = vtab_is_rowid(vtab, test->column);
  if (test->collation == COLLATION_OTHER &&
      vtab_column(vtab, test->column)->affinity < AFFINITY_NUMERIC)
    return rows;
  if (operation_is_range(test->operation) && has_other_bound(pushdown, test))
    return rows / (rowid ? 64 : 16);
  if (operation_is_range(test->operation))
    return rowid ? rows / 4 : rows;
  if (test->operation != OP_EQUAL && test->operation != OP_IS)
    return rows;
  int values = test->against == AGAINST_LIST ? LIST_VALUES : 1;
  if (rowid)
    return values;
  return literal || test->against == AGAINST_NULL ? MAXIMUM(rows / 8, EQUAL_ROWS)
                                                  : values * EQUAL_ROWS;
}

static struct guess guess_rows(const struct vtab *vtab, const struct pushdown *pushdown,
                               sqlite3_index_info *info) {
  double rows = plan_rows(vtab->prepared), share = 1;
  struct guess guess = {rows, rows, false};
  for (int i = 0; i < info->nConstraint; i++) {
    int argument = info->aConstraintUsage[i].argvIndex - pushdown_parameter_count(pushdown);
    if (argument <= 0 || argument > pushdown->test_count)
      continue;
    const struct constraint *test = &pushdown->tests[argument - 1];
    double found = rows_found(vtab, pushdown, test, is_literal(info, i), rows);
    guess.visited = MINIMUM(guess.visited, found);
    bool band = operation_is_range(test->operation) && has_other_bound(pushdown, test) &&
                !is_literal(info, i) && info->nOrderBy == 0;
    guess.by_rowid =
        guess.by_rowid || (vtab_is_rowid(vtab, test->column) &&
                           (test->operation == OP_EQUAL || test->operation == OP_IS || band));
    share *= test->operation == OP_NOT_EQUAL || test->operation == OP_IS_NOT ? 0.9 : 0.25;
  }
  guess.kept = MINIMUM(guess.visited, rows * share);
  return guess;
}

static uint64_t form_of(sqlite3_index_info *info) {
  uint64_t form = 0;
  for (int i = 0; i < info->nConstraint; i++) {
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
    uint64_t word = (uint64_t)(constraint->iColumn + 1) << 16 | (uint64_t)constraint->op << 8 |
                    (uint64_t)collation_named(sqlite3_vtab_collation(info, i)) << 2 |
                    (uint64_t)(sqlite3_vtab_in(info, i, -1) != 0) << 1 | is_literal(info, i);
    form = (form ^ word) * 0x9e3779b97f4a7c15 + 1;
  }
  return form;
}

/* SQLite answers an OR with a scan for each branch if those cost less in all than one scan, and the
 * rows then lose their order. So a branch must cost as much as any plan for the loop itself.
 *
 * Nothing marks the call for a branch. But it follows the calls for its loop, in one statement,
 * with the same columns used and other constraints. A second loop over the table may look like that
 * too, and is then overpriced. The statement being prepared is the connection's newest. */
static double least_allowed(struct vtab *vtab, sqlite3_index_info *info, double cost) {
  struct estimate_series *series = &vtab->estimates;
  struct estimate_series now = {.statement =
                                    (uintptr_t)sqlite3_next_stmt(vtab->connection->db, NULL),
                                .last_run = vtab->connection->history.last_id,
                                .columns_used = info->colUsed,
                                .form = form_of(info)};
  if (now.statement != series->statement || now.last_run != series->last_run ||
      now.columns_used != series->columns_used)
    *series = now;
  if (now.form != series->form)
    series->least_allowed = series->highest_cost;
  series->form = now.form;
  series->highest_cost = MAXIMUM(series->highest_cost, cost);
  return series->least_allowed;
}

void estimate_scan(struct vtab *vtab, const struct pushdown *pushdown, sqlite3_index_info *info) {
  const struct plan *plan = vtab->prepared->plan;
  struct guess guess = guess_rows(vtab, pushdown, info);
  double cost = SEARCH_COST + (guess.by_rowid ? 0 : INDEX_COST) + ROW_COST * guess.visited;
  /* Such a scan fails when it starts, so any other plan is better. */
  if (parameters_first_missing(plan, pushdown) >= 0)
    cost = 1e50;
  double least = least_allowed(vtab, info, cost);
  /* SQLite answers an OR of rowids branch by branch on a plain table too. But it drops the rowids
   * that an earlier branch had, which is wrong if the branches might give different arguments. */
  info->estimatedCost = guess.by_rowid && !plan->parameter_count ? cost : MAXIMUM(cost, least);
  info->estimatedRows =
      (sqlite3_int64)(guess.by_rowid ? guess.visited : MAXIMUM(guess.kept, LEAST_ROWS));
  /* Of two plans that are alike in both, SQLite keeps the one that depends on fewer tables. */
  if (pushdown->test_count == 0)
    info->estimatedRows += LEAST_ROWS;
}
