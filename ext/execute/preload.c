#include "ext/execute/preload.h"

#include "ext/execute/execute.h"
#include "ext/execute/expression/transform.h"
#include "ext/execute/load/late_fetch.h"

static bool warm_table(struct execution *execution, int table) {
  for (int i = 0; i < schema_entry_count(execution->query->plan->tables[table]); i++) {
    if (!execution->table_columns[table][i])
      continue;
    struct array array = array_of_cached(execution->table_columns[table][i], table);
    struct vector vector;
    struct choice choice = {.backend = execution->job.backend};
    if (!transform_array(execution, &array, transform_rank(COLLATION_BINARY)) ||
        (!array_vector(execution, &array, &vector) &&
         !engine_fall_back(execution->engine, execution->status, &choice)))
      return false;
  }
  return true;
}

static bool warm_tables(struct execution *execution) {
  struct engine *engine = execution->engine;
  int backend = engine->settings.backend;
  struct backend *gpu = backend == BACKEND_CPU ? NULL : engine_gpu(engine, execution->status);
  if (!gpu && backend == BACKEND_GPU)
    return false;
  execution_start(execution, gpu ? gpu : engine->cpu);
  for (int i = 0; i < execution->query->plan->table_count; i++)
    if (!warm_table(execution, i))
      return false;
  execution->status->code = STATUS_OK;
  return true;
}

bool preload_query(struct engine *engine, const struct query *query, bool warm,
                   struct report *report) {
  struct execution execution;
  struct late_fetch none;
  bool ok = execution_init(&execution, engine, query, &EXECUTE_HOOKS);
  for (int i = 0; ok && i < query->plan->table_count; i++)
    ok = late_fetch_begin(&none, &execution, i, false);
  ok = ok && (!warm || warm_tables(&execution));
  reading_add(&report->reading, execution.reading);
  report->load_ms += execution.load_ms;
  execution_end(&execution);
  return ok;
}
