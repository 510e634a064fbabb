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
struct reach {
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
  struct reach host_capacity, gpu_capacity;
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

/* engine_rest, once the work's memory has gone back to the system as leftovers.h decides. */
void engine_end_work(struct engine *engine, const struct allocations *work);

/* Returns memory that is not in use to the system. */
void engine_trim(struct engine *engine);

/* The same, after dropping the cached columns that this connection has used and no query holds. */
void engine_release_memory(struct engine *engine);

enum effort {
  EFFORT_SCAN,   /* filters and sums */
  EFFORT_SELECT, /* a top N, or groups with narrow keys */
  EFFORT_SORT
};

/* What a query asks of a backend. */
struct workload {
  uint32_t rows;
  enum effort effort;  /* of its hardest node */
  size_t bytes;        /* of its columns */
  size_t upload_bytes; /* of those that are not on the GPU */
  double waited_ms;    /* what this table's earlier queries have taken on the CPU */
};

struct choice {
  struct backend *backend;
  bool deserves_gpu; /* it stays on the CPU only until CUDA is up, or the columns are there */
  char reason[200];
};

/* Fails only under backend = 'gpu', when there is none. */
bool engine_choose(struct engine *engine, const struct workload *work, struct choice *choice,
                   struct status *status);

/* After a GPU run has failed: true if the CPU should take over, with `choice` saying why. */
bool engine_fall_back(struct engine *engine, struct status *status, struct choice *choice);

/* How much of its tables a query had to decode, and why. Zeroed, it is nothing, for no reason. */
struct reading {
  enum read_amount { READ_NOTHING, READ_CHANGED_PAGES, READ_ALL } amount;
  const char *reason; /* static */
};

/* Keeps the larger amount, and the first reason for it. */
static inline void reading_add(struct reading *reading, struct reading more) {
  if (more.amount > reading->amount || !reading->reason)
    *reading = more;
}

/* What a query's jobs did. Start with zeroes. */
struct report {
  const char *backend; /* of the last job */
  char reason[sizeof((struct choice *)0)->reason], kernels[200];
  uint64_t rows_in;
  double load_ms, run_ms;
  size_t peak_bytes;
  struct reading reading;
};

void report_add_job(struct report *report, const struct choice *choice, const struct job *job);

#endif
