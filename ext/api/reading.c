#include "ext/api/reading.h"

#include "ext/api/shape.h"

static struct control *control_of(struct table_reading *reading) {
  return &reading->watched.control;
}

static struct source *source_of(const struct table_reading *reading) {
  return reading->table->origin->source;
}

static const struct schema *schema_of(const struct table_reading *reading) {
  return reading->table->plan->schema;
}

/* Columns that are read later than the first must still be of the same rows. */
static bool check_unchanged(struct table_reading *reading) {
  struct status *status = &control_of(reading)->status;
  struct source_state now = {0};
  if (reading->new_snapshot)
    return true;
  if (reading->snapshot->shared) {
    if (!source_pin(source_of(reading), &now, status))
      return false;
    source_unpin(source_of(reading));
  }
  return (now.cacheable && now.data_epoch == reading->snapshot->epoch) ||
         status_fail(status, STATUS_ERROR,
                     "%s changed while a query on %s was half read; run the query again",
                     reading->snapshot->source, reading->table->name);
}

static bool fetch(void *context, const int *columns, int count, const int64_t *rowids,
                  uint32_t rows, struct column **out) {
  struct table_reading *reading = context;
  return check_unchanged(reading) &&
         source_fetch(source_of(reading), control_of(reading), schema_of(reading), columns, count,
                      rowids, rows, out);
}

/* The rowid is among the columns, and is NULL if there is no such row. */
static bool load_one_row(struct table_reading *reading, const int *columns, int count,
                         struct column **out, uint32_t *rows) {
  if (!fetch(reading, columns, count, &reading->rowid, 1, out))
    return false;
  for (int i = 0; i < count; i++)
    if (columns[i] == schema_of(reading)->rowid)
      *rows = out[i]->summary.tags == HAS_INTEGER;
  reading->report = (struct source_report){*rows, "sql", "one rowid"};
  return true;
}

static bool load(void *context, const int *columns, int count, struct column **out,
                 uint32_t *rows) {
  struct table_reading *reading = context;
  struct control *control = control_of(reading);
  if (reading->one_row)
    return load_one_row(reading, columns, count, out, rows);
  if (!check_unchanged(reading) || !source_load(source_of(reading), control, schema_of(reading),
                                                columns, count, out, &reading->report))
    return false;
  if (!reading->snapshot->counted || *rows == reading->report.rows) {
    *rows = reading->report.rows;
    return true;
  }
  for (int i = 0; i < count; i++)
    column_release(out[i]);
  return status_fail(&control->status, STATUS_CORRUPT,
                     "%s had %u rows and now has %u, with no commit between",
                     reading->snapshot->source, *rows, reading->report.rows);
}

static bool admit(void *context, int column) {
  struct table_reading *reading = context;
  struct status *status = &control_of(reading)->status;
  bool hidden;
  return source_check(source_of(reading), schema_of(reading), &column, 1, &hidden, status) &&
         (!hidden || status_fail(status, STATUS_ERROR, "the authorizer hides the rowid of %s",
                                 reading->snapshot->source));
}

static struct column *evaluate(void *context, const struct expr_sql *sql,
                               struct column *const *inputs, uint32_t count) {
  struct table_reading *reading = context;
  return evaluator_run(reading->table->connection->evaluator, control_of(reading), sql, inputs,
                       count, schema_of(reading)->encoding);
}

static struct column *convert(void *context, const struct column *column,
                              enum conversion conversion) {
  struct table_reading *reading = context;
  return evaluator_convert(reading->table->connection->evaluator, control_of(reading), column,
                           conversion, schema_of(reading)->encoding);
}

static const struct query_host host = {load, fetch, admit, evaluate, convert};

void reading_begin(struct table_reading *reading, struct table *table) {
  *reading = (struct table_reading){.table = table};
  watched_control_begin(&reading->watched, table->connection);
}

static void drop_snapshot(struct table_reading *reading) {
  if (reading->shares_with_writer && --reading->table->writer.holders == 0)
    reading->table->writer.snapshot = NULL;
  snapshot_release(reading->snapshot);
  reading->snapshot = NULL;
  reading->shares_with_writer = reading->one_row = false;
}

void reading_end(struct table_reading *reading) {
  drop_snapshot(reading);
  column_release(reading->constants);
  if (reading->pinned)
    source_unpin(source_of(reading));
  watched_control_end(&reading->watched);
}

bool reading_make_query(struct table_reading *reading, struct arena *arena, uint64_t columns_used,
                        int spare_outputs, struct query *query) {
  const struct table *table = reading->table;
  int rowid = table_rowid_column(table);
  const struct expr **outputs = arena_allocate(arena, (size_t)rowid + 1 + (size_t)spare_outputs,
                                               sizeof *outputs, &control_of(reading)->status);
  if (!outputs)
    return false;
  for (int i = 0; i < rowid; i++)
    outputs[i] = shape_uses(columns_used, i) ? table->plan->columns[i].expr : NULL;
  outputs[rowid] = table->rowid;
  *query = (struct query){.plan = table->plan,
                          .control = control_of(reading),
                          .host = &host,
                          .context = reading,
                          .output_count = rowid + 1,
                          .outputs = outputs,
                          .rare_output = rowid};
  return true;
}

static bool is_our_pin(const struct connection *connection, const sqlite3_stmt *statement) {
  for (const struct table *table = connection->tables; table; table = table->next)
    if (table->origin && source_holds(table->origin->source, statement))
      return true;
  return false;
}

static sqlite3_stmt *only_busy_statement(const struct connection *connection, bool also_on_a_row) {
  sqlite3_stmt *found = NULL;
  for (sqlite3_stmt *statement = NULL;
       (statement = sqlite3_next_stmt(connection->db, statement));) {
    if (!sqlite3_stmt_busy(statement) || is_our_pin(connection, statement) ||
        (!also_on_a_row && sqlite3_data_count(statement)))
      continue;
    if (found)
      return NULL;
    found = statement;
  }
  return found;
}

sqlite3_stmt *reading_running_statement(const struct connection *connection) {
  return only_busy_statement(connection, true);
}

/* A statement does all its writing before its first row, so one that is half read does none. */
static sqlite3_stmt *possible_writer(const struct connection *connection) {
  sqlite3_stmt *running = reading_running_statement(connection);
  return running ? running : only_busy_statement(connection, false);
}

/* A function may have been redefined whenever the schema may have changed. */
static bool refresh_constants(struct table_reading *reading, struct query *query) {
  struct table *table = reading->table;
  if (!table->constants || table->constants_epoch != reading->state.schema_epoch) {
    column_release(table->constants);
    table->constants =
        evaluator_check(table->connection->evaluator, table->plan, &query->control->status)
            ? constants_fold(query)
            : NULL;
    table->constants_epoch = reading->state.schema_epoch;
    if (!table->constants)
      return false;
  }
  column_release(reading->constants);
  reading->constants = column_retain(table->constants);
  return true;
}

struct access {
  bool hidden; /* by the authorizer, so that what is read is this statement's alone */
  bool cached;
};

static bool check_access(struct table_reading *reading, const struct query *query,
                         struct access *access) {
  const struct schema *schema = schema_of(reading);
  const struct snapshot *shared = reading->table->origin->snapshot;
  struct status *status = &query->control->status;
  struct arena arena = {0};
  uint8_t *needs = arena_allocate(&arena, (size_t)query_slot_count(query), 1, status);
  int *columns =
      needs ? arena_allocate(&arena, (size_t)schema_entry_count(schema), sizeof *columns, status)
            : NULL;
  int count = 0;
  access->cached = shared;
  if (columns)
    query_needs(query, needs);
  for (int i = 0; columns && i < schema_entry_count(schema); i++)
    if (needs[i]) {
      columns[count++] = i;
      access->cached = access->cached && cache_find(shared, schema->columns[i].name, false);
    }
  bool ok =
      columns && source_check(source_of(reading), schema, columns, count, &access->hidden, status);
  arena_clear(&arena);
  return ok;
}

static bool create_snapshot(struct table_reading *reading) {
  const struct schema *schema = schema_of(reading);
  reading->snapshot = snapshot_create(&reading->table->connection->engine, schema->database,
                                      schema->table, &control_of(reading)->status);
  return reading->snapshot;
}

static bool share_snapshot(struct table_reading *reading) {
  struct origin *origin = reading->table->origin;
  if (origin->snapshot) {
    reading->snapshot = snapshot_retain(origin->snapshot);
    return true;
  }
  if (!create_snapshot(reading))
    return false;
  reading->snapshot->shared = true;
  reading->snapshot->epoch = reading->state.data_epoch;
  origin->snapshot = snapshot_retain(reading->snapshot);
  return true;
}

/* A statement that writes must not see its own rows, even through a scan that starts after it has
 * written some. So its first scan loads what any of them may want, and the others share that. The
 * count of changes tells the statements of a trigger apart. */
static bool share_with_writer(struct table_reading *reading, const sqlite3_stmt *statement) {
  struct table *table = reading->table;
  int64_t changes = sqlite3_total_changes64(table->connection->db);
  if (table->writer.snapshot &&
      (table->writer.statement != statement || table->writer.total_changes != changes))
    return create_snapshot(reading);
  if (table->writer.snapshot) {
    reading->snapshot = snapshot_retain(table->writer.snapshot);
  } else {
    uint64_t columns_used = 0;
    for (int i = 0; i < table->shape_count; i++)
      columns_used |= table->shapes[i]->columns_used;
    struct arena arena = {0};
    struct query query;
    bool ok =
        create_snapshot(reading) && reading_make_query(reading, &arena, columns_used, 0, &query);
    query.snapshot = reading->snapshot;
    query.rare_output = -1;
    ok = ok && result_preload(&table->connection->engine, &query, false);
    arena_clear(&arena);
    /* A column that only some other statement wanted may have gone, or may not fit. */
    if (!ok)
      return reading->snapshot && control_of(reading)->status.code != STATUS_INTERRUPTED;
  }
  table->writer.snapshot = reading->snapshot;
  table->writer.statement = statement;
  table->writer.total_changes = changes;
  table->writer.holders++;
  reading->shares_with_writer = true;
  return true;
}

static bool pin(struct table_reading *reading) {
  struct origin *origin = reading->table->origin;
  if (!source_pin(origin->source, &reading->state, &control_of(reading)->status))
    return false;
  if (reading->pinned)
    source_unpin(origin->source);
  reading->pinned = true;
  if (origin->snapshot && origin->snapshot->epoch != reading->state.data_epoch) {
    snapshot_release(origin->snapshot);
    origin->snapshot = NULL;
  }
  return true;
}

static bool choose_snapshot(struct table_reading *reading, struct query *query,
                            const int64_t *rowid) {
  struct access access;
  drop_snapshot(reading);
  reading->new_snapshot = true;
  if (!pin(reading) || !refresh_constants(reading, query) || !check_access(reading, query, &access))
    return false;
  bool cacheable = reading->state.cacheable && !access.hidden;
  sqlite3_stmt *statement = cacheable ? NULL : possible_writer(reading->table->connection);
  bool only_reads = cacheable || (statement && sqlite3_stmt_readonly(statement));
  if (rowid && only_reads && !access.hidden && !(cacheable && access.cached)) {
    reading->one_row = true;
    reading->rowid = *rowid;
    return create_snapshot(reading);
  }
  if (cacheable)
    return share_snapshot(reading);
  return statement && !only_reads ? share_with_writer(reading, statement)
                                  : create_snapshot(reading);
}

bool reading_take_snapshot(struct table_reading *reading, struct query *query,
                           const int64_t *rowid) {
  bool keep = reading->snapshot && !reading->snapshot->shared && !reading->one_row;
  if (!keep && !choose_snapshot(reading, query, rowid))
    return false;
  query->snapshot = reading->snapshot;
  query->constants = reading->constants;
  if (!reading->snapshot->shared)
    query->rare_output = -1;
  return true;
}
