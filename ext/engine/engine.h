/* What one connection's queries share: settings, the two backends, and its share of the cache.
 *
 * The engine knows neither SQLite nor CUDA. It is used by one thread at a time. */
#ifndef GPUSORT_ENGINE_ENGINE_H
#define GPUSORT_ENGINE_ENGINE_H

#include "ext/cache/cache.h"
#include "ext/engine/settings.h"
#include "kernels/kernels.h"

/* The bytes that the host's limit on its own heap has left, or SIZE_MAX if it has no limit. */
typedef size_t heap_gauge(void);

/* Of one kind of memory, for the process. See memory_limit.h. */
struct capacity {
  size_t bytes, least_share;
};

struct engine {
  struct settings settings, defaults;
  struct backend *cpu;
  struct backend *gpu; /* borrowed when a query needs it, and otherwise NULL */
  bool knows_card;     /* its policies are for this device */
  int open_executions; /* any may hold a column that has a copy there */
  uint32_t executions; /* so far */
  struct cache cache;
  heap_gauge *heap_left;
  struct capacity host_capacity, gpu_capacity;
  double host_capacity_ms;  /* when that was found */
  bool minds_host_capacity; /* the latest query has expected much memory */
  bool card_is_integrated;
};

bool engine_open(struct engine *engine, heap_gauge *heap_left, struct status *status);
void engine_close(struct engine *engine); /* after every snapshot and result */

/* Sets a setting, and makes the backends follow it. */
bool engine_configure(struct engine *engine, int setting, const char *text, struct status *status);

/* Both start CUDA or wait for it, and fail with STATUS_DEVICE if there is no GPU. Unless the
 * backend is set to gpu, they also fail while the start is left to the program. */
bool engine_describe_gpu(const struct engine *engine, struct gpu_description *card,
                         struct status *status);
struct backend *engine_gpu(struct engine *engine, struct status *status);

/* Gives that backend back, unless an execution is open. */
void engine_rest(struct engine *engine);

/* What the jobs of one piece of work have allocated in all. */
struct allocations {
  double began_ms;
  size_t host_bytes, gpu_bytes;
};

static inline void allocations_end_job(struct allocations *allocations, struct job *job) {
  *(job->backend->on_host ? &allocations->host_bytes : &allocations->gpu_bytes) += job->total_bytes;
  job_end(job);
}

/* engine_rest, once the work's memory has gone back to the system as retention.h decides. */
void engine_end_work(struct engine *engine, const struct allocations *work);

/* Returns memory that is not in use to the system. */
void engine_trim(struct engine *engine);

/* The same, after dropping the cached columns that this connection has used and no query holds. */
void engine_release_memory(struct engine *engine);

#endif
