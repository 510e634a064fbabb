#include "ext/engine/cache.h"

#include <stdio.h>
#include <stdlib.h>

/* Never none, so that a column on the GPU has device bytes. */
static size_t device_rows(const struct cached *cached) {
  return MAXIMUM(cached->column->count, 1);
}

static void release_device_copy(struct cached *cached) {
  if (!cached->device_bytes)
    return;
  struct backend *gpu = cached->engine->gpu;
  backend_release(gpu, (void *)cached->device.bits, device_rows(cached) * sizeof(uint64_t));
  backend_release(gpu, (void *)cached->device.tags, device_rows(cached));
  cached->device_bytes = 0;
}

static void free_if_unused(struct cached *cached) {
  if (cached->holders || cached->snapshot)
    return;
  release_device_copy(cached);
  cached->engine->cpu->used -= cached->host_bytes;
  column_release(cached->column);
  free(cached);
}

static void unlist(struct cached *cached) {
  struct cached **link = &cached->engine->cache;
  while (*link != cached)
    link = &(*link)->next;
  *link = cached->next;
  cached->snapshot = NULL;
  free_if_unused(cached);
}

static int unlist_all(struct engine *engine, const struct snapshot *snapshot) {
  int count = 0;
  for (struct cached *cached = engine->cache, *next; cached; cached = next) {
    next = cached->next;
    if (snapshot ? cached->snapshot == snapshot : cached->snapshot->shared) {
      unlist(cached);
      count++;
    }
  }
  return count;
}

struct snapshot *snapshot_create(struct engine *engine, const char *database, const char *table,
                                 struct status *status) {
  size_t name_bytes = strlen(database) + strlen(table) + 2;
  struct snapshot *snapshot = malloc(sizeof *snapshot + name_bytes);
  if (!snapshot) {
    status_no_memory(status);
    return NULL;
  }
  *snapshot = (struct snapshot){.engine = engine, .references = 1};
  snprintf(snapshot->source, name_bytes, "%s.%s", database, table);
  return snapshot;
}

struct snapshot *snapshot_retain(struct snapshot *snapshot) {
  snapshot->references++;
  return snapshot;
}

void snapshot_release(struct snapshot *snapshot) {
  if (!snapshot || --snapshot->references)
    return;
  unlist_all(snapshot->engine, snapshot);
  free(snapshot);
}

struct cached *cache_find(const struct snapshot *snapshot, const char *name, bool derived) {
  struct cached *cached = snapshot->engine->cache;
  while (cached && (cached->snapshot != snapshot || cached->derived != derived ||
                    strcmp(cached->name, name) != 0))
    cached = cached->next;
  return cached;
}

static bool fit_in_host_limit(struct engine *engine, struct status *status) {
  struct backend *cpu = engine->cpu;
  if (cpu->used > cpu->limit / 2)
    cpu->kernels->trim(cpu);
  while (cpu->used > cpu->limit)
    if (!cache_reclaim(engine, cpu))
      return status_fail(status, STATUS_LIMIT,
                         "the query's columns need at least %zu bytes, and host_memory_limit is "
                         "%zu; raise it with gpu_config",
                         cpu->used, cpu->limit);
  return true;
}

struct cached *cache_add(struct engine *engine, struct snapshot *snapshot, const char *name,
                         bool derived, struct column *column, struct status *status) {
  size_t name_bytes = strlen(name) + 1;
  struct cached *cached = malloc(sizeof *cached + name_bytes);
  if (!cached) {
    column_release(column);
    status_no_memory(status);
    return NULL;
  }
  *cached = (struct cached){
      .engine = engine, .column = column, .host_bytes = column_bytes(column), .derived = derived};
  memcpy(cached->name, name, name_bytes);
  cached_hold(cached);
  engine->cpu->used += cached->host_bytes;
  if (!fit_in_host_limit(engine, status)) {
    cached_let_go(cached);
    return NULL;
  }
  if (snapshot) {
    struct cached *replaced = cache_find(snapshot, name, derived);
    if (replaced)
      unlist(replaced);
    cached->snapshot = snapshot;
    cached->next = engine->cache;
    engine->cache = cached;
  }
  return cached;
}

void cached_hold(struct cached *cached) {
  cached->holders++;
  cached->used_at = ++cached->engine->clock;
}

void cached_let_go(struct cached *cached) {
  cached->holders--;
  free_if_unused(cached);
}

bool cached_finish_upload(struct cached *cached, struct job *job, uint64_t *bits, size_t copied) {
  const struct vector *host = &cached->column->values;
  const struct kernels *kernels = job->backend->kernels;
  size_t count = cached->column->count;
  uint8_t *tags = host->tags
                      ? backend_allocate(job->backend, device_rows(cached), &job->control->status)
                      : NULL;
  cached->device = (struct vector){.bits = bits, .tags = tags, .tag = host->tag};
  cached->device_bytes = device_rows(cached) * (sizeof *bits + (tags != NULL));
  if ((!host->tags || (tags && kernels->upload(job, tags, host->tags, count))) &&
      kernels->upload(job, bits + copied, host->bits + copied, (count - copied) * sizeof *bits))
    return true;
  release_device_copy(cached);
  return false;
}

static bool upload(struct cached *cached, struct job *job) {
  uint64_t *bits =
      backend_allocate(job->backend, device_rows(cached) * sizeof *bits, &job->control->status);
  return bits && cached_finish_upload(cached, job, bits, 0);
}

bool cached_vector(struct cached *cached, struct job *job, struct vector *vector) {
  if (!job->backend->on_host && !cached->device_bytes && !upload(cached, job))
    return false;
  *vector = job->backend->on_host ? cached->column->values : cached->device;
  return true;
}

size_t cache_room(const struct engine *engine) {
  return engine->cpu->limit - MINIMUM(engine->cpu->used, engine->cpu->limit);
}

bool cache_make_room(struct engine *engine) {
  size_t before = cache_room(engine);
  while (cache_room(engine) / 2 <= before && cache_reclaim(engine, engine->cpu)) {
  }
  return cache_room(engine) > before;
}

bool cache_reclaim(void *engine, struct backend *backend) {
  struct cached *oldest = NULL;
  for (struct cached *cached = ((struct engine *)engine)->cache; cached; cached = cached->next) {
    bool can_go =
        backend->on_host ? cached->snapshot->shared || cached->derived : cached->device_bytes;
    if (can_go && !cached->holders && (!oldest || cached->used_at < oldest->used_at))
      oldest = cached;
  }
  if (!oldest)
    return false;
  if (backend->on_host)
    unlist(oldest);
  else
    release_device_copy(oldest);
  return true;
}

int cache_evict(struct engine *engine, const struct snapshot *snapshot) {
  int count = unlist_all(engine, snapshot);
  engine->cpu->kernels->trim(engine->cpu);
  if (engine->gpu)
    engine->gpu->kernels->trim(engine->gpu);
  return count;
}

void cache_leave_gpu(struct engine *engine) {
  for (struct cached *cached = engine->cache; cached; cached = cached->next)
    release_device_copy(cached);
}
