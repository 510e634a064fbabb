#include "ext/route/kernel_cost.h"

/* Nanoseconds on one core, near the most that the workloads in bench/ show. */
static const double BYTE_NS = 0.4, ROW_NS = 6, NUMBER_NS = 9, TEXT_NS = 30, COMPARED_BYTE_NS = 0.25,
                    SQL_VALUE_NS = 70, SCANNED_NS = 2, SORTED_NS = 30, HOST_CALL_NS = 200;

/* The share of a table's rows that a WHERE is taken to pass. */
static const double SELECTIVITY = 0.25;

/* Memory, not the processor, is the limit beyond this many threads. */
enum { USEFUL_THREADS = 8 };

static double loading_ms(struct read_set *reads, const struct query *query, int table,
                         const uint8_t *usage, const struct table_size *size, double threads) {
  const struct schema *schema = query->plan->tables[table];
  const struct snapshot *snapshot = query->snapshots[table];
  int missing = 0, stale = 0;
  double value_ns = 0;
  for (int i = 0; i < schema_entry_count(schema); i++) {
    const char *name = schema->columns[i].name;
    if (!kernel_cost_is_loaded(query->plan, usage[i]) || snapshot_has(snapshot, name, true))
      continue;
    if (snapshot_has(snapshot, name, false)) {
      stale++;
    } else {
      missing++;
      value_ns += schema->columns[i].affinity == AFFINITY_TEXT ? TEXT_NS : NUMBER_NS;
    }
  }
  if (!missing && !stale && snapshot->counted)
    return 0;
  if (!size->has_pages || !snapshot->file.placed || reads->holds[table].may_need_sql)
    return (size->bytes * BYTE_NS +
            size->rows * (value_ns + SQL_VALUE_NS * MAXIMUM(missing + stale, 1))) /
           1e6;
  if (missing || !snapshot_can_inherit(snapshot))
    return (size->bytes * BYTE_NS + size->rows * (ROW_NS + value_ns)) / threads / 1e6;
  return size->bytes * COMPARED_BYTE_NS * (snapshot->file.no_log ? 1 / threads : 0.04) / 1e6;
}

static bool calls_application(const struct plan *plan) {
  for (int i = 0; i < plan->call_count; i++)
    if (plan->calls[i].replaced && strcmp(plan->calls[i].name, "like") != 0)
      return true;
  return false;
}

bool kernel_cost_estimate(struct read_set *reads, const struct query *query,
                          const struct outline *outline, struct kernel_cost *cost) {
  const struct plan *plan = query->plan;
  double threads = MINIMUM(query->control->threads, USEFUL_THREADS), rows = 0, matches = 0;
  struct arena arena = {0};
  struct usage usage;
  bool ok = query_find_usage(query, &arena, &usage), sorts = false;
  *cost = (struct kernel_cost){0};
  for (int i = 0; ok && i < plan->table_count; i++) {
    const struct table_ref *ref = outline_find(outline, plan->tables[i]->table);
    cost->load_ms += ref ? loading_ms(reads, query, i, usage.of_table[i], &ref->size, threads) : 0;
  }
  for (const struct table_ref *ref = outline->refs; ref && ref < outline->refs + outline->count;
       ref++) {
    rows += ref->size.rows;
    matches += ref->size.rows * (ref->select->where ? SELECTIVITY : 1);
  }
  arena_clear(&arena);
  for (int i = 0; i < plan->node_count; i++) {
    const struct node *node = plan->nodes[i];
    sorts |= node->kind == NODE_JOIN || (node->key_count && !node->limit);
  }
  cost->run_ms = KERNEL_FLOOR_MS +
                 (rows * SCANNED_NS + (sorts ? matches * SORTED_NS : 0)) / threads / 1e6 +
                 (calls_application(plan) ? matches * HOST_CALL_NS / 1e6 : 0);
  return ok;
}
