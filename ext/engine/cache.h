/* Columns kept between queries, on the host and, once used there, on the GPU.
 *
 * A column belongs to a snapshot: one state of one table. Columns count against the backends'
 * limits, and the least recently used one that no query holds makes room. Results are never kept.
 */
#ifndef GPUSORT_ENGINE_CACHE_H
#define GPUSORT_ENGINE_CACHE_H

#include "ext/engine/engine.h"
#include "ext/plan/column.h"

struct snapshot {
  struct engine *engine;
  int references;
  /* Whether later statements may use it. A private one cannot be read again, so it keeps its
   * columns. */
  bool shared;
  bool counted;
  uint32_t rows;
  uint64_t epoch;
  uint64_t fetched_rows; /* by rowid, instead of loading a column */
  double waited_ms;      /* see struct workload */
  char source[];         /* "main.trades" */
};

struct snapshot *snapshot_create(struct engine *engine, const char *database, const char *table,
                                 struct status *status);
struct snapshot *snapshot_retain(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot); /* NULL is allowed */

struct cached {
  struct engine *engine;
  struct cached *next;
  struct snapshot
      *snapshot; /* NULL if it is not in the cache, and lives only as long as it is held */
  int holders;
  uint64_t used_at;
  struct column *column;
  struct vector device;
  size_t host_bytes, device_bytes; /* no device bytes until it is uploaded */
  bool derived;                    /* the name is an expression's, not a source column's */
  char name[];
};

/* NULL if it is not there. The caller does not hold it yet. */
struct cached *cache_find(const struct snapshot *snapshot, const char *name, bool derived);

/* Takes over the column, also on failure, and returns it held. With a snapshot it enters the cache,
 * in place of any column of that name. */
struct cached *cache_add(struct engine *engine, struct snapshot *snapshot, const char *name,
                         bool derived, struct column *column, struct status *status);

void cached_hold(struct cached *cached);
void cached_let_go(struct cached *cached);

/* The column in the job's backend, uploaded if need be. */
bool cached_vector(struct cached *cached, struct job *job, struct vector *vector);

/* Takes over a block of the job's GPU for the column's bits, of which `copied` are there. */
bool cached_finish_upload(struct cached *cached, struct job *job, uint64_t *bits, size_t copied);

/* The bytes that new columns may take. */
size_t cache_room(const struct engine *engine);

/* Evicts until that has at least doubled, as far as possible. False if nothing could go. */
bool cache_make_room(struct engine *engine);

/* A backend's reclaim callback. */
bool cache_reclaim(void *engine, struct backend *backend);

/* Drops the columns of a shared snapshot, or of all with NULL, and returns how many. */
int cache_evict(struct engine *engine, const struct snapshot *snapshot);

/* Releases every copy on the GPU. */
void cache_leave_gpu(struct engine *engine);

#endif
