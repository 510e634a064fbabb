#include "ext/execute/load/late_fetch.h"

#include "ext/column/hash.h"
#include "ext/execute/load/load.h"

/* Costs are in the time that it takes to load one row of numbers. */
enum {
  FETCH_COST = 256,      /* of one row */
  STATEMENT_COST = 2048, /* of preparing to fetch */
  NEGLIGIBLE_COST = 65536,
  BYTES_PER_COST = 16, /* of text and blobs, when loaded; fetching them costs twice as much */
  SAMPLE_ROWS = 16,
  MOST_ROWS = 65536
};

static double cost_of_fetching(uint32_t rows, double row_bytes) {
  return rows * (FETCH_COST + 2 * row_bytes / BYTES_PER_COST);
}

/* `row_bytes` is the text and blobs of an average row. */
static bool fetching_pays(const struct late_fetch *late, const struct execution *execution,
                          double row_bytes) {
  const struct snapshot *snapshot = execution->query->snapshots[late->table];
  double load = snapshot->rows * (1 + row_bytes / BYTES_PER_COST);
  bool fits = snapshot->rows * row_bytes < (double)execution->engine->cpu->limit;
  return !fits ||
         (load >= NEGLIGIBLE_COST &&
          snapshot->stats->fetch_cost + cost_of_fetching(late->expected_rows, row_bytes) < load);
}

/* NO_NODE if the table is scanned more than once. */
static int only_scan(const struct plan *plan, int table) {
  int scan = NO_NODE;
  for (int i = 0; i < plan->node_count; i++)
    if (plan->nodes[i]->kind == NODE_SCAN && plan->nodes[i]->table == table) {
      if (scan != NO_NODE)
        return NO_NODE;
      scan = plan->nodes[i]->id;
    }
  return scan;
}

static bool result_may_be_small(const struct query *query) {
  const struct node *below = query->root->kind == NODE_SORT ? query->root->inputs[0] : query->root;
  return query->limit || below != query->plan->root || !plan_is_whole_table(query->plan);
}

/* An authorizer may keep the rowid from a query that does not name it. */
static bool may_read_rowid(struct execution *execution, int table) {
  const struct query *query = execution->query;
  bool admitted = query->host->admit(query->context, table, query->plan->tables[table]->rowid);
  execution->status->code = STATUS_OK;
  return admitted;
}

bool late_fetch_begin(struct late_fetch *late, struct execution *execution, int table,
                      bool may_fetch) {
  const struct query *query = execution->query;
  const struct schema *schema = query->plan->tables[table];
  const struct snapshot *snapshot = query->snapshots[table];
  const uint8_t *usage = execution->usage.of_table[table];
  int total = schema_entry_count(schema), now_count = 0;
  int *now = execution_allocate(execution, 2 * (size_t)total, sizeof *now);
  if (!now)
    return false;
  *late = (struct late_fetch){table, only_scan(query->plan, table), .columns = now + total};
  may_fetch = may_fetch && late->scan != NO_NODE && snapshot->shared && schema->rowid >= 0 &&
              result_may_be_small(query);
  bool only_numbers = true;
  for (int i = 0; i < total; i++) {
    if (may_fetch && usage[i] == USED_AS_OUTPUT && i != schema->rowid &&
        !snapshot_has(snapshot, schema->columns[i].name, false)) {
      late->columns[late->count++] = i;
      only_numbers = only_numbers && schema->columns[i].affinity >= AFFINITY_NUMERIC;
    } else if (usage[i]) {
      now[now_count++] = i;
    }
  }
  /* Fetching needs the rowids, which cost what one column of numbers does. */
  if (late->count && ((late->count == 1 && only_numbers) || !may_read_rowid(execution, table)))
    while (late->count)
      now[now_count++] = late->columns[--late->count];
  if (late->count && !usage[schema->rowid])
    now[now_count++] = schema->rowid;
  return load_columns(execution, table, now, now_count);
}

static bool load_after_all(struct late_fetch *late, struct execution *execution) {
  if (late->count && !load_columns(execution, late->table, late->columns, late->count))
    return false;
  late->count = 0;
  late->expected_rows = 0;
  return true;
}

/* NULL on failure. Sets *row_bytes to the text and blobs of an average row. */
static struct column **fetch(const struct late_fetch *late, struct execution *execution,
                             const int64_t *rowids, uint32_t rows, double *row_bytes) {
  const struct query *query = execution->query;
  struct column **columns = execution_allocate(execution, (size_t)late->count, sizeof *columns);
  double start = control_now_ms();
  bool ok = columns;
  if (ok)
    WITH_ROOM(execution, ok,
              query->host->fetch(query->context, late->table, late->columns, late->count, rowids,
                                 rows, columns));
  execution->load_ms += control_now_ms() - start;
  *row_bytes = 0;
  for (int i = 0; ok && i < late->count; i++)
    for (uint32_t row = 0; columns[i]->dictionary && row < rows; row++)
      *row_bytes += (double)column_at(columns[i], row).string.length / rows;
  return ok ? columns : NULL;
}

/* Only the data says how long the values are, so a few rows are fetched from all over the table. */
static bool sample_row_bytes(const struct late_fetch *late, struct execution *execution,
                             double *row_bytes) {
  int rowid = execution->query->plan->tables[late->table]->rowid;
  const struct column *all = execution->table_columns[late->table][rowid]->column;
  int64_t rowids[SAMPLE_ROWS];
  for (size_t i = 0; i < SAMPLE_ROWS; i++)
    rowids[i] = (int64_t)all->values.bits[hash_mix(i + 1) % all->count];
  struct column **sample = fetch(late, execution, rowids, SAMPLE_ROWS, row_bytes);
  for (int i = 0; sample && i < late->count; i++)
    column_release(sample[i]);
  return sample;
}

bool late_fetch_decide(struct late_fetch *late, struct execution *execution,
                       const struct relation *result) {
  const struct query *query = execution->query;
  uint32_t end = query->limit ? MINIMUM(query->limit, result->count) : result->count;
  uint32_t rows = late->expected_rows = end - MINIMUM(query->first_read, end);
  if (!late->count || part_has_gaps(relation_part(result, late->scan)) || rows > MOST_ROWS ||
      rows + SAMPLE_ROWS > query->snapshots[late->table]->rows / 4)
    return load_after_all(late, execution);
  double row_bytes;
  return fetching_pays(late, execution, 0) ||
         (sample_row_bytes(late, execution, &row_bytes) &&
          (fetching_pays(late, execution, row_bytes) || load_after_all(late, execution)));
}

static const int64_t *read_rowids(const struct late_fetch *late, struct execution *execution,
                                  const struct relation *batch) {
  struct array array;
  struct vector host;
  int64_t *rowids = job_allocate(&execution->host_job, batch->count, sizeof *rowids);
  if (!rowids ||
      !relation_column(execution, batch, late->scan,
                       execution->query->plan->tables[late->table]->rowid, &array) ||
      !array_to_host(execution, &array, &host))
    return NULL;
  for (uint32_t i = 0; i < batch->count; i++)
    rowids[i] = (int64_t)vector_at(&host, i).bits;
  return rowids;
}

bool late_fetch_supply(struct late_fetch *late, struct execution *execution,
                       struct relation *batch) {
  if (late->count == 0 || batch->count > late->expected_rows)
    return load_after_all(late, execution);
  const struct query *query = execution->query;
  const int64_t *rowids = read_rowids(late, execution, batch);
  struct column_set *set =
      rowids ? relation_add_columns(execution, batch, late->scan,
                                    schema_entry_count(query->plan->tables[late->table]))
             : NULL;
  double row_bytes;
  struct column **fetched = set ? fetch(late, execution, rowids, batch->count, &row_bytes) : NULL;
  if (!fetched)
    return false;
  query->snapshots[late->table]->stats->fetch_cost +=
      STATEMENT_COST + cost_of_fetching(batch->count, row_bytes);
  job_note(&execution->job, "fetch by rowid");
  late->expected_rows = 0;
  bool ok = true;
  for (int i = 0; i < late->count; i++) {
    struct cached_column *cached = ok ? execution_adopt_nameless(execution, fetched[i]) : NULL;
    if (cached) {
      struct array array = array_of_cached(cached, NO_TABLE);
      column_set_put(execution, set, late->columns[i], &array);
    } else if (!ok) {
      column_release(fetched[i]);
    }
    ok = cached;
  }
  return ok;
}
