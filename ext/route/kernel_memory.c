#include "ext/route/kernel_memory.h"

#include <stdlib.h>

#include "ext/engine/memory_limit.h"
#include "ext/route/kernel_cost.h"
#include "kernels/common/entry.h"

/* The least that a row takes in a column, and in a sort. */
enum { VALUE_BYTES = 8, SORTED_BYTES = 16 };

/* A sample of a column is at most so many rows, and such a share of them. */
enum { SAMPLE_ROWS = 1000, SAMPLE_SHARE = 64 };

struct estimate {
  sqlite3 *db;
  const struct query *query;
  const struct outline *outline;
  struct usage usage;
  bool looks; /* at the tables, where otherwise it goes by the outline and counts no strings */
  bool loads;
  double bytes;
  double file_bytes; /* of the files that it loads from */
};

static struct status *status_of(const struct estimate *estimate) {
  return &estimate->query->control->status;
}

/* The outline's figure can be twice too high, for a table whose root has few children. */
static bool bound_rows(const struct estimate *estimate, const struct schema *schema, double *rows) {
  int64_t range[2];
  if (schema->rowid < 0)
    return true;
  if (!table_rowid_range(estimate->db, schema->database, schema->table, range, status_of(estimate)))
    return false;
  *rows = MINIMUM(*rows, (double)range[1] - (double)range[0] + 1);
  return true;
}

/* A string is stored once however often it comes. */
static bool add_strings(struct estimate *estimate, const struct schema *schema, int column,
                        double rows) {
  struct column_sample sample;
  if (!column_sample(estimate->db, schema, column, rows,
                     (int)MINIMUM(rows / SAMPLE_SHARE + 1, SAMPLE_ROWS), &sample,
                     status_of(estimate)))
    return false;
  estimate->bytes +=
      sample.distinct * (double)(entry_size((uint32_t)sample.length) + sizeof(struct entry *));
  return true;
}

/* The outline leaves out overflow pages, where long strings are. */
static bool add_file(struct estimate *estimate, const struct schema *schema) {
  char pages[PRAGMA_WORD_BYTES], page_size[PRAGMA_WORD_BYTES];
  if (!sqlite_pragma(estimate->db, schema->database, "page_count", pages, status_of(estimate)) ||
      !sqlite_pragma(estimate->db, schema->database, "page_size", page_size, status_of(estimate)))
    return false;
  estimate->file_bytes += strtod(pages, NULL) * strtod(page_size, NULL);
  return true;
}

static bool add_table(struct estimate *estimate, int table) {
  const struct plan *plan = estimate->query->plan;
  const struct schema *schema = plan->tables[table];
  const struct snapshot *snapshot = estimate->query->snapshots[table];
  const struct table_ref *ref = outline_find(estimate->outline, schema->table);
  if (!ref)
    return true;
  double rows = snapshot->counted ? snapshot->rows : ref->size.rows;
  if (estimate->looks && !snapshot->counted && !bound_rows(estimate, schema, &rows))
    return false;
  bool loads = false;
  for (int i = 0; i < schema_entry_count(schema); i++) {
    if (!kernel_cost_is_loaded(plan, estimate->usage.of_table[table][i]))
      continue;
    loads |= !snapshot_has(snapshot, schema->columns[i].name, false);
    estimate->bytes += rows * VALUE_BYTES;
    if (estimate->looks && i != schema->rowid && !add_strings(estimate, schema, i, rows))
      return false;
  }
  estimate->loads |= loads;
  return !loads || estimate->looks || add_file(estimate, schema);
}

static bool keeps_rows_of_a_table(const struct node *node) {
  while (node->kind == NODE_FILTER || node->kind == NODE_PROJECT || node->kind == NODE_WINDOW)
    node = node->inputs[0];
  return node->kind == NODE_SCAN;
}

static bool sorts_a_table(const struct plan *plan) {
  for (int i = 0; i < plan->node_count; i++) {
    const struct node *node = plan->nodes[i];
    if ((node->kind == NODE_WINDOW || node->kind == NODE_SORT) && node->key_count && !node->limit &&
        keeps_rows_of_a_table(node->inputs[0]))
      return true;
  }
  return false;
}

static bool add_up(struct estimate *estimate, const struct sqlite_cost *sqlite) {
  const struct plan *plan = estimate->query->plan;
  estimate->bytes =
      plan->table_count == 1 && sorts_a_table(plan) ? sqlite->matches * SORTED_BYTES : 0;
  for (int i = 0; i < plan->table_count; i++)
    if (!add_table(estimate, i))
      return false;
  return true;
}

/* Looking at the tables takes a few statements, so it is left to queries that might not fit. */
static bool fits(struct estimate *estimate, struct engine *engine,
                 const struct sqlite_cost *sqlite) {
  if (!add_up(estimate, sqlite))
    return false;
  if (!estimate->loads)
    return true;
  /* In memory, a short string can take more than it does in the file. */
  double most_bytes = estimate->bytes + 2 * estimate->file_bytes;
  double limit = (double)memory_limit_foresee(engine, (size_t)most_bytes);
  if (most_bytes <= limit)
    return true;
  estimate->looks = true;
  return add_up(estimate, sqlite) &&
         (estimate->bytes <= limit ||
          backend_fail_limit(engine->cpu, "it would need about", (size_t)estimate->bytes,
                             status_of(estimate)));
}

bool kernel_memory_suffices(struct read_set *reads, const struct query *query,
                            const struct outline *outline, const struct sqlite_cost *sqlite) {
  struct connection *connection = reads->vtab->connection;
  struct estimate estimate = {connection->db, query, .outline = outline};
  struct arena arena = {0};
  bool ok = query_find_usage(query, &arena, &estimate.usage) &&
            fits(&estimate, &connection->engine, sqlite);
  arena_clear(&arena);
  return ok;
}
