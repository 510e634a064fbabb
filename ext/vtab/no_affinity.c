#include "ext/vtab/no_affinity.h"

#include "ext/column/hash.h"
#include "ext/execute/result.h"
#include "ext/vtab/origins.h"
#include "ext/vtab/running.h"

static struct examined_loop *entry_of(struct vtab *vtab, const char *plan_text) {
  return &vtab->examined_loops[hash_mix((uintptr_t)plan_text) % LENGTH_OF(vtab->examined_loops)];
}

static bool is_doubtful(const struct plan *plan, uint64_t columns, int column) {
  return plan->columns[column].affinity == AFFINITY_NONE && pushdown_uses(columns, column);
}

/* The addresses may have been those of a statement which has gone. */
void no_affinity_begin_plan(struct vtab *vtab, const sqlite3_index_info *info) {
  const struct plan *plan = vtab->prepared->plan;
  if (entry_of(vtab, info->idxStr)->plan_text == info->idxStr)
    entry_of(vtab, info->idxStr)->plan_text = NULL;
  vtab->pinning.statements = 0;
  for (int i = 0; i < info->nConstraint; i++) {
    int column = info->aConstraint[i].iColumn;
    vtab->pinning.possible |= info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ &&
                              column >= 0 && column < plan->column_count &&
                              is_doubtful(plan, UINT64_MAX, column);
  }
}

static bool find_compared(struct vtab *vtab, struct compared_results *results,
                          struct status *status) {
  sqlite3_stmt *only = running_scanner(vtab);
  for (sqlite3_stmt *statement = NULL; (statement = running_next_scanner(vtab, only, statement));)
    if (!origins_find_compared(vtab, sqlite3_sql(statement), results, status))
      return false;
  return true;
}

static bool refuse(const struct plan *plan, int column, struct status *status) {
  const char *name = plan->columns[column].declared.name;
  return status_fail(
      status, STATUS_ERROR,
      "\"%.60s\" may be a number and is compared with a TEXT column, for which SQLite "
      "converts a view's numbers but not a virtual table's; write +\"%.60s\" in that "
      "comparison",
      name, name);
}

static bool check_values(struct result *result, const struct query *query, int column) {
  for (uint32_t row = 0; row < result->count; row++) {
    struct datum datum;
    if (!result_read(result, column, row, &datum))
      return false;
    if (datum.value.tag == TAG_INTEGER || datum.value.tag == TAG_REAL)
      return refuse(query->plan, column, &query->control->status);
  }
  return true;
}

/* The outer query's constraints may have dropped just the rows that would match as text. */
static bool check_all_rows(struct engine *engine, const struct query *scanned, uint64_t columns) {
  const struct plan *plan = scanned->plan;
  struct arena arena = {0};
  struct query query = *scanned;
  query.root = plan->root;
  query.first_read = query.limit = 0;
  query.on_demand = NULL;
  query.output_count = plan->column_count;
  query.outputs = arena_allocate(&arena, (size_t)plan->column_count, sizeof *query.outputs,
                                 &query.control->status);
  bool ok = query.outputs;
  for (int i = 0; ok && i < plan->column_count; i++) {
    if (!is_doubtful(plan, columns, i))
      continue;
    query.outputs[i] = plan->columns[i].expr;
    struct result *result = result_open(engine, &query, false);
    ok = result && check_values(result, &query, i);
    result_close(result, NULL);
    query.outputs[i] = NULL;
  }
  arena_clear(&arena);
  return ok;
}

bool no_affinity_check(struct read_set *set, const struct query *query,
                       const struct pushdown *pushdown, const char *plan_text) {
  struct vtab *vtab = set->vtab;
  bool any = false;
  for (int i = 0; i < query->plan->column_count; i++)
    any |= is_doubtful(query->plan, pushdown->columns_used, i);
  if (!any)
    return true;
  struct examined_loop *entry = entry_of(vtab, plan_text);
  if (entry->plan_text != plan_text) {
    struct compared_results results = {0};
    if (!find_compared(vtab, &results, &query->control->status))
      return false;
    *entry = (struct examined_loop){plan_text, results.with_text & pushdown->columns_used};
  }
  return !entry->compared || check_all_rows(&vtab->connection->engine, query, entry->compared);
}

/* A table's arguments are not known until a scan starts. */
static bool check_without_scan(struct vtab *vtab, uint64_t columns, struct status *status) {
  if (vtab->prepared->plan->parameter_count)
    return refuse(vtab->prepared->plan, __builtin_ctzll(columns), status);
  struct read_set set;
  struct arena arena = {0};
  struct query query;
  read_set_begin(&set, vtab);
  bool ok = read_set_make_query(&set, &arena, columns, 0, &query) &&
            read_set_take_snapshots(&set, &query, NULL) &&
            check_all_rows(&vtab->connection->engine, &query, columns);
  if (!ok)
    *status = set.watched.control.status;
  arena_clear(&arena);
  read_set_end(&set);
  return ok;
}

/* A correlated subquery opens each cursor before it closes the last, and is checked once. */
bool no_affinity_check_pinned(struct vtab *vtab, struct status *status) {
  struct pinning *pinning = &vtab->pinning;
  if (!pinning->possible || !vtab->prepared)
    return true;
  uint64_t statements = 1;
  for (sqlite3_stmt *each = NULL; (each = running_next(vtab->connection, each));)
    statements = hash_mix(statements + (uintptr_t)each);
  if (statements == pinning->statements && vtab->open_cursors)
    return true;
  if (statements != pinning->statements) {
    struct compared_results results = {0};
    if (!find_compared(vtab, &results, status))
      return false;
    pinning->columns = results.with_text & results.pinned;
  }
  pinning->statements = 0;
  if (pinning->columns && !check_without_scan(vtab, pinning->columns, status))
    return false;
  pinning->statements = statements;
  return true;
}
