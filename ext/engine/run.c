/* A run's levels, and the memory and columns that it holds. */
#include "ext/engine/run.h"

#include <stdlib.h>

#include "ext/engine/early_upload.h"

/* Above the plan's levels: a rowid range, the outer WHERE, the outer step, and a batch of output.
 */
enum { EXTRA_LEVELS = 5 };

bool run_init(struct run *run, struct engine *engine, const struct query *query) {
  *run = (struct run){.engine = engine,
                      .query = query,
                      .control = query->control,
                      .status = &query->control->status};
  run->host_job =
      (struct job){.backend = engine->cpu, .control = run->control, .policies = &run->policies};
  run->job = run->host_job;
  engine->open_runs++;
  size_t levels = (size_t)query->plan->step_count + EXTRA_LEVELS;
  size_t slots = (size_t)query_slot_count(query);
  if (!(run->levels = arena_allocate(&run->arena, levels, sizeof *run->levels, run->status)) ||
      !(run->maps = arena_allocate(&run->arena, levels, sizeof *run->maps, run->status)) ||
      !(run->slots = arena_allocate(&run->arena, slots, sizeof *run->slots, run->status)) ||
      !(run->needs = arena_allocate(&run->arena, slots, 1, run->status)))
    return false;
  query_needs(query, run->needs);
  return true;
}

static void forget_maps(struct run *run) {
  run->mapped = run->top;
  run->maps[run->top] = NULL;
  run->copied_rows = NULL;
}

void run_start(struct run *run, struct backend *backend) {
  job_end(&run->job);
  run->policies = run->engine->settings.policies;
  run->job = (struct job){.backend = backend, .control = run->control, .policies = &run->policies};
  run->kernels = backend->kernels;
  run->top = 0;
  run->levels[0] = (struct level){run->query->snapshot->rows, NULL};
  run->in_source_order = true;
  run->pending_order = NULL;
  forget_maps(run);
  for (int i = 0; i < query_slot_count(run->query); i++)
    run->slots[i].ready = run->slots[i].ready && run->slots[i].level == 0;
}

void run_end(struct run *run) {
  run->engine->open_runs--;
  job_end(&run->job);
  job_end(&run->host_job);
  while (run->held_count)
    cached_let_go(run->held[--run->held_count]);
  free(run->held);
  arena_clear(&run->arena);
}

void run_push(struct run *run, const uint32_t *rows, uint32_t count) {
  run->levels[++run->top] = (struct level){count, rows};
  forget_maps(run);
}

void run_pop(struct run *run) {
  run->top--;
  forget_maps(run);
}

uint32_t *run_allocate_rows(struct run *run, size_t count) {
  return job_allocate(&run->job, count, sizeof(uint32_t));
}

bool run_map(struct run *run, int level, const uint32_t **rows) {
  for (; run->mapped > level; run->mapped--) {
    const uint32_t *inner = run->maps[run->mapped], *outer = run->levels[run->mapped].rows;
    uint32_t *both = inner && outer ? run_allocate_rows(run, run_count(run)) : NULL;
    if (inner && outer &&
        !(both && run->kernels->compose(&run->job, outer, inner, run_count(run), both)))
      return false;
    run->maps[run->mapped - 1] = both ? both : inner ? inner : outer;
  }
  *rows = run->maps[level];
  return true;
}

/* The tags follow the bits in one block, so that one copy brings both to the host. */
bool run_allocate_series(struct run *run, uint32_t count, unsigned tags, bool with_tags,
                         struct series *series, struct output *out) {
  with_tags = with_tags || (tags & (tags - 1));
  size_t words = divide_up(count, 8) * 8;
  out->bits = job_allocate(&run->job, words * sizeof *out->bits + (with_tags ? count : 0), 1);
  if (!out->bits)
    return false;
  out->tags = with_tags ? (uint8_t *)(out->bits + words) : NULL;
  *series = (struct series){.vector = {.bits = out->bits,
                                       .tags = tags & (tags - 1) ? out->tags : NULL,
                                       .tag = (uint8_t)bit_width(tags >> 1)},
                            .tags = tags};
  return true;
}

static bool in_use(const struct run *run, const void *block) {
  for (int i = 0; i <= run->top; i++)
    if (block == run->levels[i].rows || (i >= run->mapped && block == run->maps[i]))
      return true;
  for (int i = run->query->plan->schema->column_count; i < query_slot_count(run->query); i++) {
    const struct vector *vector = &run->slots[i].series.vector;
    if (run->slots[i].ready && (block == vector->bits || block == vector->rows))
      return true;
  }
  return block == run->pending_order;
}

void run_sweep(struct run *run, size_t floor) {
  for (size_t i = run->job.block_count; i-- > floor;)
    if (!in_use(run, run->job.blocks[i].memory))
      job_release(&run->job, run->job.blocks[i].memory);
  run->copied_rows = NULL;
}

bool run_hold(struct run *run, struct cached *cached) {
  for (size_t i = 0; i < run->held_count; i++)
    if (run->held[i] == cached)
      return true;
  if (run->held_count == run->held_capacity) {
    size_t capacity = run->held_capacity * 2 + 8;
    struct cached **held = realloc(run->held, capacity * sizeof *held);
    if (!held)
      return status_no_memory(run->status);
    run->held = held;
    run->held_capacity = capacity;
  }
  cached_hold(cached);
  run->held[run->held_count++] = cached;
  return true;
}

void run_let_go(struct run *run, size_t count) {
  for (size_t i = run->held_count; i-- > count;)
    if (run->held[i]->derived && !run->held[i]->name[0]) {
      cached_let_go(run->held[i]);
      run->held[i] = run->held[--run->held_count];
    }
}

struct cached *run_adopt(struct run *run, struct column *column, const char *name, bool derived) {
  struct cached *cached = column ? cache_add(run->engine, name ? run->query->snapshot : NULL,
                                             name ? name : "", derived, column, run->status)
                                 : NULL;
  if (!cached)
    return NULL;
  bool held = run_hold(run, cached);
  cached_let_go(cached);
  return held ? cached : NULL;
}

bool run_made_room(struct run *run) {
  if (run->status->code != STATUS_LIMIT || !cache_make_room(run->engine))
    return false;
  run->status->code = STATUS_OK;
  return true;
}

static void set_source(struct run *run, int column, struct cached *cached, int level) {
  run->slots[column] = (struct slot){true, level, series_of_cached(cached, NULL)};
}

bool run_adopt_sources(struct run *run, const int *columns, struct column **values, int count,
                       int level) {
  bool ok = true;
  for (int i = 0; i < count; i++) {
    const char *name = level ? NULL : run->query->plan->schema->columns[columns[i]].name;
    struct cached *cached = ok ? run_adopt(run, values[i], name, !name) : NULL;
    if (cached)
      set_source(run, columns[i], cached, level);
    else if (!ok)
      column_release(values[i]);
    ok = cached;
  }
  return ok;
}

static bool load_missing(struct run *run, const int *columns, int count) {
  const struct query *query = run->query;
  struct column **loaded = arena_allocate(&run->arena, (size_t)count, sizeof *loaded, run->status);
  if (!loaded)
    return false;
  double start = engine_now_ms();
  struct early_upload upload;
  bool ok;
  early_upload_begin(&upload, run, columns, count);
  RUN_WITH_ROOM(run, ok,
                query->host->load(query->context, columns, count, loaded, &query->snapshot->rows));
  query->snapshot->counted |= ok;
  ok = ok && run_adopt_sources(run, columns, loaded, count, 0);
  early_upload_end(&upload);
  run->load_ms += engine_now_ms() - start;
  return ok;
}

bool run_load(struct run *run, const int *columns, int count) {
  const struct query *query = run->query;
  int *missing = arena_allocate(&run->arena, (size_t)count, sizeof *missing, run->status);
  if (!missing)
    return false;
  int missing_count = 0;
  for (int i = 0; i < count; i++) {
    struct cached *cached =
        cache_find(query->snapshot, query->plan->schema->columns[columns[i]].name, false);
    if (!cached)
      missing[missing_count++] = columns[i];
    else if (run_hold(run, cached))
      set_source(run, columns[i], cached, 0);
    else
      return false;
  }
  return (missing_count == 0 && query->snapshot->counted) ||
         load_missing(run, missing, missing_count);
}

struct datum run_constant(const struct run *run, const struct expr *expr) {
  if (expr->kind == EXPR_VALUE)
    return (struct datum){.value = expr->value};
  return column_at(run->query->constants, (uint32_t)expr->id);
}
