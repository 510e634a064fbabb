#include "ext/execute/load/refresh.h"

bool stale_find(const struct execution *execution, int table, const char *name, bool derived,
                struct stale_column *stale) {
  *stale = (struct stale_column){0};
  return (stale->cached = snapshot_find_stale(execution->query->snapshots[table], name, derived,
                                              &stale->spans));
}

void stale_release(struct stale_column *stale) {
  cached_release(stale->cached);
  spans_release(stale->spans);
  *stale = (struct stale_column){0};
}

const uint32_t *stale_list_gaps(struct execution *execution, const struct stale_column *stale) {
  uint32_t *rows = job_allocate(&execution->host_job, spans_gap_rows(stale->spans), sizeof *rows);
  if (rows)
    spans_list_gaps(stale->spans, rows);
  return rows;
}

/* It is an attempt only: whatever goes wrong, the column is uploaded when it is needed. */
static struct device_copy *follow_on_device(struct execution *execution,
                                            const struct cached_column *old,
                                            const struct splice *splice,
                                            const struct column *column) {
  struct engine *engine = execution->engine;
  struct control control = *execution->control;
  if (engine->settings.backend == BACKEND_CPU || !cached_is_on_device(old, &engine->cache) ||
      !engine_gpu(engine, &control.status))
    return NULL;
  struct job job = {
      .backend = engine->gpu, .control = &control, .policies = &engine->settings.policies};
  struct device_copy *copy = device_copy_splice(&job, old, splice, column);
  job_end(&job);
  return copy;
}

/* The old column goes before the new one is counted, so that the two need not fit side by side. */
static struct cached_column *replace(struct execution *execution, int table,
                                     struct stale_column *stale, const struct splice *splice) {
  struct cached_column *old = stale->cached;
  struct column_label label = label_of(old);
  bool alone = snapshot_withdraw(execution->query->snapshots[table], old);
  struct column *column =
      (label.name = arena_copy(&execution->arena, old->name, strlen(old->name), execution->status))
          ? splice_apply(execution->control, splice, old->column, alone)
          : NULL;
  struct device_copy *copy = column ? follow_on_device(execution, old, splice, column) : NULL;
  stale_release(stale);
  struct cached_column *cached = execution_adopt(execution, column, table, label);
  cached_adopt_copy(cached, copy);
  return cached;
}

static struct cached_column *confirm(struct execution *execution, int table,
                                     struct stale_column *stale) {
  struct cached_column *cached = execution_keep(execution, stale->cached);
  stale->cached = NULL;
  return cached && (snapshot_list(execution->query->snapshots[table], cached) ||
                    status_no_memory(execution->status))
             ? cached
             : NULL;
}

/* Short of room for a copy, there may still be enough for the column by itself. */
bool stale_refresh(struct execution *execution, int table, struct stale_column *stale,
                   const struct column *patch, struct cached_column **refreshed) {
  struct splice splice;
  cache_offer_room(&execution->engine->cache, execution->control);
  bool ok = splice_plan(execution->control, stale->cached->column, stale->spans, patch, &splice);
  *refreshed = NULL;
  if (ok && splice.outcome != SPLICE_WASTEFUL)
    ok = (*refreshed = splice.outcome == SPLICE_SAME ? confirm(execution, table, stale)
                                                     : replace(execution, table, stale, &splice));
  if (!*refreshed && stale->cached)
    snapshot_withdraw(execution->query->snapshots[table], stale->cached);
  splice_clear(&splice);
  stale_release(stale);
  if (ok || execution->status->code != STATUS_LIMIT)
    return ok;
  execution->status->code = STATUS_OK;
  return true;
}
