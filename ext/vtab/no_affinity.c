#include "ext/vtab/no_affinity.h"

#include "ext/column/hash.h"
#include "ext/execute/result.h"
#include "ext/vtab/lineage.h"
#include "ext/vtab/running.h"

static bool is_doubtful(const struct plan *plan, uint64_t columns, int column) {
  return plan->columns[column].affinity == AFFINITY_NONE && pushdown_uses(columns, column);
}

static bool any_is_doubtful(const struct plan *plan, uint64_t columns) {
  bool any = false;
  for (int i = 0; i < plan->column_count; i++)
    any |= is_doubtful(plan, columns, i);
  return any;
}

/* A newly planned statement may have the address of one that has gone. The scanner depends on
 * which statements are on a row. */
static uint64_t identify_running(const struct vtab *vtab) {
  uint64_t key = hash_mix(vtab->connection->plans_made);
  for (sqlite3_stmt *each = NULL; (each = running_next(vtab->connection, each));)
    key = hash_mix(key + (uintptr_t)each + !sqlite3_data_count(each));
  return key;
}

static bool find_compared(struct vtab *vtab, uint64_t key, struct compared_results *results,
                          struct status *status) {
  struct examined_statement *entry = &vtab->examined[key % LENGTH_OF(vtab->examined)];
  if (entry->key == key) {
    *results = entry->results;
    return true;
  }
  uint64_t plans_made = vtab->connection->plans_made;
  bool ok = true;
  *results = (struct compared_results){0};
  sqlite3_stmt *only = running_sure_scanner(vtab);
  for (sqlite3_stmt *each = NULL; ok && (each = running_next_scanner(vtab, only, each));)
    ok = lineage_find_compared(vtab, sqlite3_sql(each), results, status);
  vtab->connection->plans_made = plans_made; /* those made meanwhile never run */
  if (ok)
    *entry = (struct examined_statement){key, *results};
  return ok;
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
                       const struct pushdown *pushdown) {
  struct vtab *vtab = set->vtab;
  if (!any_is_doubtful(query->plan, pushdown->columns_used))
    return true;
  struct compared_results results;
  if (!find_compared(vtab, identify_running(vtab), &results, &query->control->status))
    return false;
  uint64_t columns = results.with_text & pushdown->columns_used;
  return !columns || check_all_rows(&vtab->connection->engine, query, columns);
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

/* A correlated subquery opens each cursor before it closes the last, and is checked once. That must
 * not take a search through all statements for each row. While the last cursor is open, its
 * statement exists; if that is on no row it is being stepped, and one that it runs through a
 * function would be deeper in the stack. */
bool no_affinity_check_equated(struct vtab *vtab, const struct cursor *cursor,
                               struct status *status) {
  struct checked_open *last = &vtab->checked_open;
  const void *frame = __builtin_frame_address(0);
  if (!vtab->prepared || !any_is_doubtful(vtab->prepared->plan, vtab->columns_planned))
    return true;
  if (last->cursor && last->only && last->frame == frame && !sqlite3_data_count(last->only)) {
    last->cursor = cursor;
    return true;
  }
  uint64_t key = identify_running(vtab);
  if (!last->cursor || last->key != key) {
    struct compared_results results;
    if (!find_compared(vtab, key, &results, status))
      return false;
    uint64_t columns = results.with_text & results.equated;
    if (columns && !check_without_scan(vtab, columns, status))
      return false;
  }
  sqlite3_stmt *only = last->cursor ? running_statement(vtab->connection) : NULL;
  *last = (struct checked_open){cursor, key, only, frame};
  return true;
}

void no_affinity_close(struct vtab *vtab, const struct cursor *cursor) {
  if (vtab->checked_open.cursor == cursor)
    vtab->checked_open.cursor = NULL;
}
