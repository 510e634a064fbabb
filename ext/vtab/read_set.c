#include "ext/vtab/read_set.h"

#include <stdlib.h>

#include "ext/execute/expression/constants.h"
#include "ext/execute/preload.h"
#include "ext/parse/name_search.h"
#include "ext/vtab/clock.h"
#include "ext/vtab/pushdown.h"
#include "ext/vtab/running.h"
#include "ext/vtab/self_update.h"
#include "ext/vtab/stack.h"

static struct status *status_of(struct read_set *set) {
  return &set->watched.control.status;
}

static int table_count(const struct read_set *set) {
  return set->prepared ? set->prepared->plan->table_count : 0;
}

static struct base_table *base_of(const struct read_set *set, int table) {
  return set->prepared->tables[table].base;
}

void read_set_begin(struct read_set *set, struct vtab *vtab) {
  *set = (struct read_set){.vtab = vtab};
  watched_control_begin(&set->watched, vtab->connection);
}

static void drop_snapshot(struct read_set *set, int table) {
  struct prepared_table *shared = &set->prepared->tables[table];
  if (shared->writer.snapshot && shared->writer.snapshot == set->snapshots[table] &&
      --shared->writer.holders == 0)
    shared->writer.snapshot = NULL;
  snapshot_release(set->snapshots[table]);
  set->snapshots[table] = NULL;
}

static void let_go(struct read_set *set) {
  for (int i = 0; i < table_count(set); i++) {
    drop_snapshot(set, i);
    if (set->holds[i].pinned)
      source_unpin(base_of(set, i)->source);
  }
  free(set->holds);
  free(set->snapshots);
  prepared_release(set->prepared);
  set->holds = NULL;
  set->snapshots = NULL;
  set->prepared = NULL;
}

void read_set_end(struct read_set *set) {
  let_go(set);
  clock_release(set);
  column_release(set->constants);
  watched_control_end(&set->watched);
}

/* Forgets what was computed by functions that have changed, and binds again if they or a view have.
 */
static bool follow_changes(struct vtab *vtab, struct status *status) {
  struct connection *connection = vtab->connection;
  struct function_list *functions = &connection->functions;
  bool outdated;
  if (!prepared_check(vtab->prepared, &outdated, status))
    return false;
  if (connection->computed_epoch != functions->epoch)
    cache_evict_own(&connection->engine.cache);
  connection->computed_epoch = functions->epoch;
  return !outdated || vtab_bind_again(vtab, status);
}

static bool choose_plan(struct read_set *set) {
  if (!follow_changes(set->vtab, status_of(set)))
    return false;
  size_t tables = (size_t)set->vtab->prepared->plan->table_count + 1;
  set->holds = calloc(tables, sizeof *set->holds);
  set->snapshots = calloc(tables, sizeof *set->snapshots);
  if (!set->holds || !set->snapshots) {
    let_go(set);
    return status_no_memory(status_of(set));
  }
  set->prepared = prepared_retain(set->vtab->prepared);
  return true;
}

bool read_set_make_query(struct read_set *set, struct arena *arena, uint64_t columns_used,
                         int spare_outputs, struct query *query) {
  if (!stack_check(set->vtab->routed, status_of(set)) || (!set->prepared && !choose_plan(set)))
    return false;
  const struct plan *plan = set->prepared->plan;
  int rowid = plan->column_count;
  size_t room = (size_t)rowid + 1 + (size_t)spare_outputs;
  *query = (struct query){.plan = plan,
                          .root = plan->root,
                          .snapshots = set->snapshots,
                          .control = &set->watched.control,
                          .host = &read_set_host,
                          .context = set,
                          .output_count = rowid + 1};
  if (!(query->outputs = arena_allocate(arena, room, sizeof *query->outputs, status_of(set))) ||
      !(query->on_demand = arena_allocate(arena, room, sizeof *query->on_demand, status_of(set))))
    return false;
  for (int i = 0; i < rowid; i++)
    query->outputs[i] = pushdown_uses(columns_used, i) ? plan->columns[i].expr : NULL;
  query->outputs[rowid] = plan->rowid;
  query->on_demand[rowid] = true;
  return true;
}

static bool pin(struct read_set *set, int table) {
  struct base_table *base = base_of(set, table);
  struct table_hold *hold = &set->holds[table];
  if (!source_pin(base->source, &hold->state, status_of(set)))
    return false;
  if (hold->pinned)
    source_unpin(base->source);
  hold->pinned = true;
  /* The application may have replaced a function. */
  if (base->schema_epoch && base->schema_epoch != hold->state.schema_epoch)
    cache_evict_own(&set->vtab->connection->engine.cache);
  base->schema_epoch = hold->state.schema_epoch;
  return true;
}

static bool pin_tables(struct read_set *set) {
  for (int i = 0; i < table_count(set); i++)
    if (!pin(set, i))
      return false;
  return true;
}

/* A function may have been redefined whenever a schema may have changed. What one of the
 * application's gives holds for one statement. */
static bool refresh_constants(struct read_set *set, const struct query *query) {
  struct prepared *prepared = set->prepared;
  const struct function_list *functions = &prepared->connection->functions;
  const struct plan *plan = query->plan;
  uint64_t epoch = functions->epoch; /* each term only ever grows */
  for (int i = 0; i < table_count(set); i++)
    epoch += set->holds[i].state.schema_epoch;
  bool checked = prepared->constants && prepared->constants_epoch == epoch;
  if (!checked || plan_calls_application(plan)) {
    column_release(prepared->constants);
    checked =
        checked || (function_list_check(functions, plan->calls, plan->call_count, status_of(set)) &&
                    function_list_may_delegate(functions, plan->calls, plan->call_count,
                                               &prepared->may_delegate, status_of(set)));
    prepared->constants = checked ? constants_fold(query) : NULL;
    prepared->constants_epoch = epoch;
    if (!prepared->constants)
      return false;
  }
  column_release(set->constants);
  set->constants = column_retain(prepared->constants);
  return true;
}

/* Whether a table's definition may call a function that is not SQLite's own. */
static bool may_call_application(struct read_set *set, const char *definition, bool *may) {
  struct function_list *list = &set->vtab->connection->functions;
  if (!function_list_refresh(list, true, status_of(set)))
    return false;
  *may = list->withheld;
  for (struct token token = token_read(definition), next; token.kind != TOKEN_END; token = next)
    if (token_is(next = token_after(token), "("))
      for (int i = 0; i < list->dialect.function_count; i++)
        *may |= !list->dialect.functions[i].built_in &&
                token_spells(token, list->dialect.functions[i].name);
  return true;
}

/* Finding it may take an EXPLAIN of each statement that is running. */
static sqlite3_stmt *scanner_of(struct read_set *set) {
  if (!set->scanner_sought)
    set->scanner = running_scanner(set->vtab);
  set->scanner_sought = true;
  return set->scanner;
}

static bool check_table(struct read_set *set, int table, const uint8_t *usage,
                        struct arena *arena) {
  const struct schema *schema = set->prepared->plan->tables[table];
  struct table_hold *hold = &set->holds[table];
  struct source *source = base_of(set, table)->source;
  int *columns =
      arena_allocate(arena, (size_t)schema_entry_count(schema), sizeof *columns, status_of(set));
  int count = 0;
  bool hidden = false;
  for (int i = 0; columns && i < schema_entry_count(schema); i++)
    if (usage[i])
      columns[count++] = i;
  bool ok = columns && source_check(source, schema, columns, count, &hidden, status_of(set));
  bool by_application = false;
  ok = ok && (!source_computes(source, schema, columns, count) ||
              may_call_application(set, source_definition(source), &by_application));
  hold->hidden = hidden;
  hold->transient |= hidden || by_application;
  hold->may_need_sql |= !ok || source_may_need_sql(source, schema, columns, count);
  if (hold->state.cacheable || set->vtab->routed)
    return ok;
  for (sqlite3_stmt *each = NULL;
       ok && (each = running_next_scanner(set->vtab, scanner_of(set), each));)
    ok = sqlite3_stmt_readonly(each) || self_update_check(set, table, usage, each);
  return ok;
}

static bool check_access(struct read_set *set, const struct query *query) {
  struct arena arena = {0};
  struct usage usage;
  bool ok = query_find_usage(query, &arena, &usage);
  for (int i = 0; ok && i < table_count(set); i++)
    ok = check_table(set, i, usage.of_table[i], &arena);
  arena_clear(&arena);
  return ok;
}

/* A column that an authorizer hides must be read with the others, into a private snapshot. One that
 * it denies is an error only if it comes to be read. */
static bool check_access_on_demand(struct read_set *set, const struct query *query) {
  struct query whole = *query;
  bool any = false;
  whole.on_demand = NULL;
  for (int i = 0; query->on_demand && i < query->plan->column_count; i++)
    any = any || query->on_demand[i];
  return !any || check_access(set, &whole) ||
         sqlite_was_refused(set->vtab->connection->db, status_of(set));
}

/* Any table of the database may be the one that has found the transaction's place, even in an
 * earlier statement. */
static struct file_version find_place(const struct connection *connection,
                                      const struct base_table *table) {
  struct file_version file = source_place(table->source);
  const struct base_table *other;
  SLIST_FOREACH (other, &connection->base_tables, link)
    if (!file.placed && sqlite3_stricmp(other->database, table->database) == 0)
      file = source_place(other->source);
  return file;
}

/* Each table is read at the connection's own snapshot: from its pages if its place in the log is
 * known, and until then through SQL. */
static void choose_versions(struct read_set *set) {
  for (int i = 0; i < table_count(set); i++) {
    struct base_table *base = base_of(set, i);
    if (base->last.epoch != set->holds[i].state.data_epoch)
      base->last = (struct last_read){.epoch = set->holds[i].state.data_epoch};
    if (base->last.known && base->last.file.placed)
      continue;
    struct file_version file = find_place(set->vtab->connection, base);
    if (file.placed)
      base->last = (struct last_read){.epoch = base->last.epoch, .file = file};
  }
}

static struct snapshot model_of(const struct read_set *set, int table) {
  struct base_table *base = base_of(set, table);
  return (struct snapshot){&set->vtab->connection->engine.cache, base->full_name, &base->stats,
                           .epoch = set->holds[table].state.data_epoch};
}

static bool create_snapshot(struct read_set *set, int table) {
  struct snapshot model = model_of(set, table);
  return (set->snapshots[table] = snapshot_open(&model, NULL, status_of(set)));
}

static bool share_snapshot(struct read_set *set, int table) {
  return (set->snapshots[table] =
              base_table_open_snapshot(base_of(set, table), model_of(set, table), status_of(set)));
}

/* A statement that writes must not see its own rows, even through a scan that starts after it has
 * written some. So its first scan loads what any of them may want, and the others share that.
 * self_update.h finds the exceptions. A half-read statement has done its writing, and gives way. */
static bool share_with_writer(struct read_set *set, int table, const sqlite3_stmt *statement,
                              bool *first) {
  struct prepared_table *shared = &set->prepared->tables[table];
  if (shared->writer.snapshot && shared->writer.statement == statement) {
    set->snapshots[table] = snapshot_retain(shared->writer.snapshot);
    shared->writer.holders++;
    return true;
  }
  if (!create_snapshot(set, table))
    return false;
  shared->writer.snapshot = set->snapshots[table];
  shared->writer.statement = statement;
  shared->writer.holders = 1;
  return *first = true;
}

/* A column that only some other statement wanted may have gone, or may not fit. Then each scan
 * loads for itself. */
static bool load_for_writer(struct read_set *set) {
  struct arena arena = {0};
  struct query query;
  bool ok = read_set_make_query(set, &arena, set->vtab->columns_planned, 0, &query);
  query.on_demand = NULL;
  ok = ok && preload_query(&set->vtab->connection->engine, &query, false, &set->preloaded);
  arena_clear(&arena);
  for (int i = 0; !ok && i < table_count(set); i++)
    if (set->prepared->tables[i].writer.snapshot == set->snapshots[i] &&
        set->prepared->tables[i].writer.holders == 1)
      set->prepared->tables[i].writer.snapshot = NULL;
  return ok || status_of(set)->code != STATUS_INTERRUPTED;
}

/* Whether the one table's snapshot has every column that the query uses, with nothing to read. */
static bool has_all_columns(struct read_set *set, const struct query *query) {
  const struct schema *schema = query->plan->tables[0];
  struct arena arena = {0};
  struct usage usage;
  bool has = set->snapshots[0]->counted && query_find_usage(query, &arena, &usage);
  for (int i = 0; has && i < schema_entry_count(schema); i++)
    has = !usage.of_table[0][i] || snapshot_has(set->snapshots[0], schema->columns[i].name, true);
  arena_clear(&arena);
  return has;
}

static bool choose_snapshot(struct read_set *set, int table, const struct query *query,
                            const int64_t *rowid, bool *first_of_writer) {
  const struct table_hold *hold = &set->holds[table];
  const struct last_read *last = &base_of(set, table)->last;
  bool cacheable = hold->state.cacheable && !hold->transient;
  sqlite3_stmt *statement = cacheable ? NULL : scanner_of(set);
  bool only_reads = cacheable || (statement && sqlite3_stmt_readonly(statement));
  if (cacheable && (!rowid || last->known)) {
    if (!share_snapshot(set, table) || !rowid || has_all_columns(set, query))
      return set->snapshots[table];
    drop_snapshot(set, table);
  }
  if (rowid && only_reads && !hold->transient) {
    set->one_row = true;
    set->rowid = *rowid;
    return create_snapshot(set, table);
  }
  return statement && !only_reads && !hold->updated
             ? share_with_writer(set, table, statement, first_of_writer)
             : create_snapshot(set, table);
}

static bool choose_snapshots(struct read_set *set, const struct query *query,
                             const int64_t *rowid) {
  set->new_snapshots = true;
  set->one_row = set->scanner_sought = false;
  for (int i = 0; i < table_count(set); i++) {
    struct table_hold *hold = &set->holds[i];
    hold->rows_read_again +=
        hold->read_each_time && set->snapshots[i] ? set->snapshots[i]->rows : 0;
    drop_snapshot(set, i);
    hold->transient = hold->may_need_sql = hold->updated = hold->read_each_time = false;
  }
  if (!pin_tables(set) || !refresh_constants(set, query) || !check_access_on_demand(set, query) ||
      !check_access(set, query))
    return false;
  choose_versions(set);
  bool first_of_writer = false;
  for (int i = 0; i < table_count(set); i++)
    if (!choose_snapshot(set, i, query, rowid, &first_of_writer))
      return false;
  return !first_of_writer || load_for_writer(set);
}

bool read_set_check_shown(struct read_set *set, const struct query *query) {
  bool ok = pin_tables(set) && check_access(set, query);
  for (int i = 0; ok && i < table_count(set); i++)
    ok = !set->holds[i].hidden ||
         status_fail(status_of(set), STATUS_ERROR, "the authorizer hides a column that it reads");
  return ok;
}

bool read_set_is_shared(const struct read_set *set) {
  for (int i = 0; i < table_count(set); i++)
    if (!set->snapshots[i]->shared)
      return false;
  return true;
}

bool read_set_is_read_each_time(const struct read_set *set) {
  for (int i = 0; i < table_count(set); i++)
    if (set->holds[i].read_each_time)
      return true;
  return false;
}

/* Private snapshots are kept, since they could not be read again. */
bool read_set_take_snapshots(struct read_set *set, struct query *query, const int64_t *rowid) {
  int count = table_count(set);
  bool keep = count && set->snapshots[count - 1] && !read_set_is_shared(set) && !set->one_row &&
              !read_set_is_read_each_time(set);
  if (!clock_check(set, query) || (!keep && !choose_snapshots(set, query, rowid)))
    return false;
  const struct function_list *functions = &set->vtab->connection->functions;
  query->constants = set->constants;
  query->dialect = (struct scalar_dialect){
      functions->dialect.version, functions->settings.real_digits,
      functions->settings.longest_string, functions->settings.longest_pattern};
  query->host_only = !set->prepared->may_delegate || query->plan->encoding != ENCODING_UTF8;
  bool own_functions = query->host_only || plan_calls_application(query->plan);
  for (int i = 0; i < count; i++)
    set->snapshots[i]->scope = (struct function_scope){query->dialect, own_functions};
  if (!read_set_is_shared(set))
    query->on_demand = NULL;
  return true;
}
