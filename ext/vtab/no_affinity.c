#include "ext/vtab/no_affinity.h"

#include "ext/column/hash.h"
#include "ext/execute/result.h"
#include "ext/parse/token.h"
#include "ext/vtab/origins.h"
#include "ext/vtab/running.h"

static struct examined_loop *entry_of(struct vtab *vtab, const char *plan_text) {
  return &vtab->examined_loops[hash_mix((uintptr_t)plan_text) % LENGTH_OF(vtab->examined_loops)];
}

/* The address may have been that of a statement which has gone. */
void no_affinity_begin_plan(struct vtab *vtab, const char *plan_text) {
  if (entry_of(vtab, plan_text)->plan_text == plan_text)
    entry_of(vtab, plan_text)->plan_text = NULL;
}

static bool is_doubtful(const struct plan *plan, uint64_t columns, int column) {
  return plan->columns[column].affinity == AFFINITY_NONE && pushdown_uses(columns, column);
}

/* Any of the statements that are running may be the scan's. A pragma would act again. */
static bool find_compared(struct vtab *vtab, uint64_t *columns, struct status *status) {
  for (sqlite3_stmt *statement = NULL; (statement = running_next(vtab->connection, statement));) {
    const char *sql = sqlite3_sql(statement);
    if (sql && !token_is(token_read(sql), "PRAGMA") &&
        !origins_find_compared_with_text(vtab, sql, columns, status))
      return false;
  }
  return true;
}

static bool check_values(struct result *result, const struct query *query, int column) {
  for (uint32_t row = 0; row < result->count; row++) {
    struct datum datum;
    if (!result_read(result, column, row, &datum))
      return false;
    if (datum.value.tag == TAG_INTEGER || datum.value.tag == TAG_REAL) {
      const char *name = query->plan->columns[column].declared.name;
      return status_fail(&query->control->status, STATUS_ERROR,
                         "\"%.60s\" holds numbers and is compared with a TEXT column, for which "
                         "SQLite converts a view's numbers but not a virtual table's; write "
                         "+\"%.60s\" in that comparison",
                         name, name);
    }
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
    uint64_t columns = 0;
    if (!find_compared(vtab, &columns, &query->control->status))
      return false;
    *entry = (struct examined_loop){plan_text, columns & pushdown->columns_used};
  }
  return !entry->compared || check_all_rows(&vtab->connection->engine, query, entry->compared);
}
