#include "ext/route/kernel_cost.h"

#include "ext/column/hash.h"
#include "ext/engine/memory_limit.h"
#include "kernels/common/entry.h"

/* Nanoseconds on one core, as the workloads in bench/ show them on a first run. To load: */
static const double BYTE_NS = 0.4, ROW_NS = 6, NUMBER_NS = 9, STRING_NS = 25, STRING_BYTE_NS = 0.3,
                    NEW_STRING_NS = 60, NEW_BYTE_NS = 2, COMPARED_BYTE_NS = 0.25, SQL_VALUE_NS = 70;

/* And for each row that goes into a node: */
static const double TERM_NS = 2, CALL_NS = 50, HOST_CALL_NS = 200, GROUP_NS = 10, JOIN_NS = 12,
                    SORT_NS = 40;

/* The share of its rows that a filter is taken to pass, and a grouping to leave. */
static const double FILTERED = 0.4, GROUPED = 0.1;

/* Memory, not the processor, is the limit beyond this many threads. */
enum { USEFUL_THREADS = 8 };

/* A sample of a column is such a share of its rows, within these bounds. */
enum { SAMPLE_SHARE = 512, LEAST_SAMPLE = 16, MOST_SAMPLE = 1024 };

enum { ROWS_OF_A_LIMIT = 100 };

/* The least that a row takes in a column, and in a sort. */
enum { VALUE_BYTES = 8, SORTED_BYTES = 16 };

/* What loading takes for each row of a table. */
struct row_cost {
  double ns, bytes;
};

/* Goes by the column's first rows. A string is stored once however often it comes. A column that
 * cannot be sampled will fail to load, with a better message. False if it was interrupted. */
static bool add_strings(sqlite3 *db, const struct schema *schema, int column, double rows,
                        struct row_cost *cost) {
  struct status status = {0};
  sqlite3_stmt *sample =
      sqlite_prepare(db, &status, "SELECT t.\"%w\" FROM \"%w\".\"%w\" AS t NOT INDEXED LIMIT %d",
                     schema->columns[column].name, schema->database, schema->table,
                     (int)MINIMUM(MAXIMUM(rows / SAMPLE_SHARE, LEAST_SAMPLE), MOST_SAMPLE));
  struct hash_table seen = {0};
  double sampled = 0, strings = 0, bytes = 0;
  bool ok = sample;
  for (; ok && sqlite_next(sample, &ok, &status); sampled++) {
    int type = sqlite3_column_type(sample, 0);
    const uint8_t *text =
        type == SQLITE_TEXT || type == SQLITE_BLOB ? sqlite3_column_blob(sample, 0) : NULL;
    if (!text)
      continue;
    struct string string = {text, (uint32_t)sqlite3_column_bytes(sample, 0), false};
    strings++;
    bytes += string.length;
    ok = hash_put_word(&seen, hash_string(string), 0);
  }
  if (ok && strings) {
    /* Among n of d equally likely strings, about n^2 / 2d are repeats. */
    double share = strings / sampled, length = bytes / strings,
           repeats = strings - (double)seen.count,
           unseen = repeats ? MINIMUM(strings * strings / (2 * repeats) / rows, share) : share;
    cost->ns += share * (STRING_NS + length * STRING_BYTE_NS) +
                unseen * (NEW_STRING_NS + length * NEW_BYTE_NS);
    cost->bytes += unseen * (double)(entry_size((uint32_t)length) + sizeof(struct entry *));
  }
  hash_clear(&seen);
  sqlite3_finalize(sample);
  if (!ok)
    sqlite_clear_error(db);
  return status.code != STATUS_INTERRUPTED;
}

/* The outline's figure can be twice too high, for a table whose root has few children. */
static double least_rows(sqlite3 *db, const struct schema *schema, double rows) {
  int64_t range[2];
  if (schema->rowid >= 0 &&
      table_rowid_range(db, schema->database, schema->table, range, &(struct status){0}))
    return MINIMUM(rows, (double)range[1] - (double)range[0] + 1);
  sqlite_clear_error(db);
  return rows;
}

struct footprint {
  double bytes;
  bool grows;      /* by a column that is not cached */
  bool needs_load; /* for more than the output */
};

/* With a LIMIT, what only the output reads is fetched for the few rows that come out. */
static double loading_ms(struct read_set *reads, const struct query *query, int table,
                         const uint8_t *usage, const struct table_size *size, double threads,
                         struct footprint *footprint) {
  sqlite3 *db = reads->vtab->connection->db;
  const struct schema *schema = query->plan->tables[table];
  const struct snapshot *snapshot = query->snapshots[table];
  int missing = 0, stale = 0;
  struct row_cost row = {0};
  for (int i = 0; i < schema_entry_count(schema); i++) {
    const char *name = schema->columns[i].name;
    if (!usage[i] || (usage[i] == USED_AS_OUTPUT && query->plan->root->inputs[0]->limit))
      continue;
    row.bytes += VALUE_BYTES;
    if (snapshot_has(snapshot, name, false)) {
      stale += !snapshot_has(snapshot, name, true);
      continue;
    }
    missing++;
    footprint->needs_load |= usage[i] != USED_AS_OUTPUT;
    row.ns += NUMBER_NS;
    if (i != schema->rowid && schema->columns[i].affinity < AFFINITY_INTEGER && size->rows &&
        !add_strings(db, schema, i, size->rows, &row)) {
      status_fail(&query->control->status, STATUS_INTERRUPTED, "interrupted");
      return 0;
    }
  }
  footprint->grows |= missing > 0;
  footprint->needs_load |= stale || !snapshot->counted;
  footprint->bytes +=
      row.bytes * (snapshot->counted ? snapshot->rows : least_rows(db, schema, size->rows));
  if (!missing && !stale && snapshot->counted)
    return 0;
  if (!size->has_pages || !snapshot->file.placed || reads->holds[table].may_need_sql)
    return (size->bytes * BYTE_NS +
            size->rows * (row.ns + SQL_VALUE_NS * MAXIMUM(missing + stale, 1))) /
           1e6;
  if (missing || !snapshot_can_inherit(snapshot))
    return (size->bytes * BYTE_NS + size->rows * (ROW_NS + row.ns)) / threads / 1e6;
  return size->bytes * COMPARED_BYTE_NS * (snapshot->file.no_log ? 1 / threads : 0.04) / 1e6;
}

struct term_cost {
  double threads, ns;
};

/* The application's functions run on one thread. */
static void add_term(void *context, const struct expr *expr) {
  struct term_cost *cost = context;
  if (!expr || expr->constant)
    return;
  cost->ns += expr->replaced && expr->on_host ? HOST_CALL_NS * cost->threads
              : expr->on_host                 ? HOST_CALL_NS
              : expr->costly                  ? CALL_NS
                                              : TERM_NS;
}

static double node_ns(const struct node *node, double threads) {
  struct term_cost cost = {threads, 0};
  for (int i = 0; i < node->condition_count; i++)
    add_term(&cost, node->conditions[i]);
  for (int i = 0; i < node->key_count; i++)
    add_term(&cost, node->keys[i].expr);
  for (int i = 0; i < node->function_count; i++)
    function_visit(&node->functions[i], add_term, &cost);
  for (int i = 0; node->kind != NODE_VALUES && i < node->column_count && node->outputs; i++)
    add_term(&cost, node->outputs[i]);
  return cost.ns + (node->kind == NODE_JOIN                                ? JOIN_NS
                    : !node->key_count || node->limit                      ? 0
                    : node->kind == NODE_SORT || node->kind == NODE_WINDOW ? SORT_NS
                                                                           : GROUP_NS);
}

/* A join is taken to be on a key. One that is not runs out of its budget. */
static double running_ns(const struct plan *plan, const double *table_rows, double *rows,
                         double threads) {
  double ns = 0;
  for (int i = 0; i < plan->node_count; i++) {
    const struct node *node = plan->nodes[i];
    double all = 0, most = node->kind == NODE_SCAN ? table_rows[node->table] : 0;
    for (int k = 0; k < node->input_count; k++) {
      all += rows[node->inputs[k]->id];
      most = MAXIMUM(most, rows[node->inputs[k]->id]);
    }
    ns += all * node_ns(node, threads);
    rows[node->id] = node->limit                 ? MINIMUM(most, ROWS_OF_A_LIMIT)
                     : node->kind == NODE_FILTER ? most * FILTERED
                     : node->kind == NODE_GROUP  ? (node->key_count ? most * GROUPED : 1)
                     : node->kind == NODE_UNION  ? all
                                                 : most;
  }
  struct term_cost results = {threads, 0};
  for (int i = 0; i < plan->column_count; i++)
    add_term(&results, plan->columns[i].expr);
  return ns + rows[plan->root->id] * results.ns;
}

static bool keeps_rows_of_a_table(const struct node *node) {
  while (node->kind == NODE_FILTER || node->kind == NODE_PROJECT || node->kind == NODE_WINDOW)
    node = node->inputs[0];
  return node->kind == NODE_SCAN;
}

static bool sorts_its_table(const struct plan *plan) {
  for (int i = 0; plan->table_count == 1 && i < plan->node_count; i++) {
    const struct node *node = plan->nodes[i];
    if ((node->kind == NODE_WINDOW || node->kind == NODE_SORT) && node->key_count && !node->limit &&
        keeps_rows_of_a_table(node->inputs[0]))
      return true;
  }
  return false;
}

bool kernel_cost_estimate(struct read_set *reads, const struct query *query,
                          const struct outline *outline, double matches, struct kernel_cost *cost) {
  const struct plan *plan = query->plan;
  struct engine *engine = &reads->vtab->connection->engine;
  struct status *status = &query->control->status;
  if (!memory_limit_leaves_addresses(engine))
    return status_fail(status, STATUS_LIMIT,
                       "the process has little address space left, so raise ulimit -v and -d");
  double threads = MINIMUM(query->control->threads, USEFUL_THREADS);
  struct arena arena = {0};
  struct usage usage;
  struct footprint footprint = {.bytes = sorts_its_table(plan) ? matches * SORTED_BYTES : 0};
  double *rows = arena_allocate(&arena, (size_t)plan->table_count + (size_t)plan->id_count,
                                sizeof *rows, status);
  bool ok = rows && query_find_usage(query, &arena, &usage);
  *cost = (struct kernel_cost){0};
  for (int i = 0; ok && i < plan->table_count; i++) {
    const struct table_ref *ref = outline_find(outline, plan->tables[i]->table);
    if (ref)
      cost->load_ms +=
          loading_ms(reads, query, i, usage.of_table[i], &ref->size, threads, &footprint);
    ok = status->code != STATUS_INTERRUPTED;
    rows[i] = ref ? ref->size.rows : 0;
  }
  if (ok)
    cost->run_ms =
        KERNEL_FLOOR_MS + running_ns(plan, rows, rows + plan->table_count, threads) / threads / 1e6;
  arena_clear(&arena);
  cost->may_only_fetch = !footprint.needs_load;
  size_t bytes = (size_t)footprint.bytes;
  return ok && (!footprint.grows || bytes <= memory_limit_foresee(engine, bytes) ||
                backend_fail_limit(engine->cpu, "it would need about", bytes, status));
}
