#include "ext/execute/relation/execution.h"

#include <stdlib.h>

#include "ext/engine/memory_limit.h"

bool execution_init(struct execution *execution, struct engine *engine, const struct query *query,
                    const struct execution_hooks *hooks) {
  const struct plan *plan = query->plan;
  *execution =
      (struct execution){engine, query, query->control, &query->control->status, .hooks = hooks};
  execution->job = execution->host_job = (struct job){
      .backend = engine->cpu, .control = query->control, .policies = &execution->policies};
  execution->allocations.began_ms = control_now_ms();
  engine->open_executions++;
  memory_limit_begin(engine, query->control);
  for (int i = 0; i < plan->table_count; i++)
    if (query->snapshots && query->snapshots[i])
      snapshot_count(query->snapshots[i]);
  execution->number = ++engine->executions;
  execution->table_columns =
      execution_allocate(execution, (size_t)plan->table_count, sizeof *execution->table_columns);
  for (int i = 0; execution->table_columns && i < plan->table_count; i++)
    if (!(execution->table_columns[i] =
              execution_allocate(execution, (size_t)schema_entry_count(plan->tables[i]),
                                 sizeof(struct cached_column *))))
      return false;
  return execution->table_columns && query_find_usage(query, &execution->arena, &execution->usage);
}

/* Once a column is let go, another connection may release what the GPU is still reading. */
static void end_job(struct execution *execution) {
  execution->job.backend->kernels->finish(execution->job.backend);
  allocations_end_job(&execution->allocations, &execution->job);
}

void execution_start(struct execution *execution, struct backend *backend) {
  end_job(execution);
  execution->policies = execution->engine->settings.policies;
  execution->job = (struct job){
      .backend = backend, .control = execution->control, .policies = &execution->policies};
  execution->kernels = backend->kernels;
  execution->copied_rows = NULL;
}

void execution_end(struct execution *execution) {
  end_job(execution);
  allocations_end_job(&execution->allocations, &execution->host_job);
  while (execution->held_count)
    cached_release(execution->held[--execution->held_count]);
  free(execution->held);
  arena_clear(&execution->arena);
  execution->engine->open_executions--;
  engine_end_work(execution->engine, &execution->allocations);
}

void *execution_allocate(struct execution *execution, size_t count, size_t item_bytes) {
  return arena_allocate(&execution->arena, count, item_bytes, execution->status);
}

uint32_t *execution_allocate_rows(struct execution *execution, size_t count) {
  return job_allocate(&execution->job, count, sizeof(uint32_t));
}

void *execution_upload(struct execution *execution, const void *memory, size_t bytes) {
  void *copy = job_allocate(&execution->job, bytes, 1);
  return copy && execution->kernels->upload(&execution->job, copy, memory, bytes) ? copy : NULL;
}

void *execution_download(struct execution *execution, const void *memory, size_t bytes) {
  void *copy = job_allocate(&execution->host_job, bytes, 1);
  return copy && execution->kernels->download(&execution->job, copy, memory, bytes) ? copy : NULL;
}

void execution_collect(struct execution *execution, size_t floor) {
  job_collect(&execution->job, floor);
  execution->copied_rows = NULL;
}

struct cached_column *execution_keep(struct execution *execution, struct cached_column *cached) {
  if (!cached)
    return NULL;
  for (size_t i = 0; i < execution->held_count; i++)
    if (execution->held[i] == cached) {
      cached_release(cached);
      return cached;
    }
  if (execution->held_count == execution->held_capacity) {
    size_t capacity = execution->held_capacity * 2 + 8;
    struct cached_column **held = realloc(execution->held, capacity * sizeof *held);
    if (!held) {
      cached_release(cached);
      status_no_memory(execution->status);
      return NULL;
    }
    execution->held = held;
    execution->held_capacity = capacity;
  }
  return execution->held[execution->held_count++] = cached;
}

bool execution_find(struct execution *execution, int table, const char *name, bool derived,
                    struct cached_column **found) {
  struct cached_column *cached = snapshot_find(execution->query->snapshots[table], name, derived);
  *found = execution_keep(execution, cached);
  return *found || !cached;
}

struct cached_column *execution_find_strings(const struct execution *execution,
                                             const struct dictionary *dictionary) {
  struct cached_column *found = NULL;
  for (size_t i = 0; dictionary && i < execution->held_count; i++) {
    struct cached_column *held = execution->held[i];
    if (held->column->dictionary == dictionary &&
        (!found || cached_has_device_strings(held, &execution->engine->cache)))
      found = held;
  }
  return found;
}

struct cached_column *execution_hold_strings(struct execution *execution,
                                             struct dictionary *dictionary) {
  struct cached_column *found = execution_find_strings(execution, dictionary);
  struct output none;
  return found ? found
               : execution_adopt_nameless(execution,
                                          column_create(execution->control, 0, dictionary, &none));
}

void execution_release_nameless(struct execution *execution, size_t count) {
  for (size_t i = execution->held_count; i-- > count;)
    if (cached_is_nameless(execution->held[i])) {
      cached_release(execution->held[i]);
      execution->held[i] = execution->held[--execution->held_count];
    }
}

/* An error points to a message that the connection keeps. */
struct cached_column *execution_adopt(struct execution *execution, struct column *column, int table,
                                      struct column_label label) {
  if (!column)
    return NULL;
  struct snapshot *snapshot =
      label.derived && !*label.name ? NULL : execution->query->snapshots[table];
  label.own |= snapshot && label.derived &&
               (snapshot->scope.own_functions || column->summary.tags & HAS_ERROR);
  struct cached_column *cached = execution_keep(
      execution, cache_add(&execution->engine->cache, label, column, execution->status));
  return !cached || !snapshot || snapshot_list(snapshot, cached) ||
                 status_no_memory(execution->status)
             ? cached
             : NULL;
}

bool execution_made_room(struct execution *execution) {
  if (execution->status->code != STATUS_LIMIT || !cache_make_room(&execution->engine->cache))
    return false;
  execution->status->code = STATUS_OK;
  return true;
}

void execution_rewind_host(struct execution *execution, size_t mark) {
  job_rewind(&execution->host_job, mark);
  execution->copied_rows = NULL;
}
