/* A job is one query's use of one backend: its tuning, its memory, and what ran.
 *
 * The job owns every block it hands out, so a kernel that fails just returns. */
#ifndef GPUSORT_COMMON_JOB_H
#define GPUSORT_COMMON_JOB_H

#include "kernels/common/control.h"
#include "kernels/common/policy.h"

BEGIN_C

/* The bytes that one connection, and the whole process, have in one kind of memory. Any thread may
 * charge it. */
struct budget {
  size_t own, *process;
  bool limits_process; /* a backend's limit applies to the second figure, not to the first */
};

/* Negative bytes are given back. */
void budget_charge(struct budget *budget, ptrdiff_t bytes);

/* A place to run kernels, used by one thread at a time. Implementations extend it. */
struct backend {
  const struct kernels *kernels;
  bool on_host;           /* its memory is ordinary memory */
  int compute_capability; /* 0 on the host */
  size_t used, limit;     /* bytes; the limit starts at SIZE_MAX */
  const struct limit_source *limit_source;
  struct budget *budget; /* optional: it is charged in place of `used` */
  /* Optional: releases something that the owner caches here. False when nothing is left. */
  bool (*reclaim)(void *owner, struct backend *backend);
  void *owner;
};

/* The bytes that count against the limit. */
size_t backend_used(const struct backend *backend);

/* Records that `bytes` are more than the limit, and returns false. `what` needs them, and includes
 * the verb: "the query needs at least". */
bool backend_fail_limit(const struct backend *backend, const char *what, size_t bytes,
                        struct status *status);

/* Memory that outlives a job, counted against the limit. NULL on failure. */
void *backend_allocate(struct backend *backend, size_t bytes, struct status *status);
void backend_release(struct backend *backend, void *block, size_t bytes);

struct job_block {
  void *memory;
  size_t bytes;
  int references; /* see job_retain */
};

/* Zero it, and set the first three members. */
struct job {
  struct backend *backend;
  struct control *control;
  const struct policies *policies;
  struct job_block *blocks;
  size_t block_count, block_capacity;
  size_t bytes, peak_bytes;
  size_t total_bytes; /* of all its blocks so far, released or not */
  char notes[160];
};

/* Uninitialized backend memory for `count` items, aligned to at least 64 bytes. NULL on failure. */
void *job_allocate(struct job *job, size_t count, size_t item_bytes);

/* Gives a block back early; kernels already queued may still use it. NULL is allowed. */
void job_release(struct job *job, const void *memory);

/* Releases the blocks allocated since job->block_count was `mark`, which is 0 for all of them. No
 * older block may have been released in between. */
void job_rewind(struct job *job, size_t mark);

/* Count references to the block that `memory` points into. NULL is allowed. */
void job_retain(struct job *job, const void *memory);
void job_drop(struct job *job, const void *memory);

/* Releases the blocks, from number `floor` on, that have no references. */
void job_collect(struct job *job, size_t floor);

/* Releases everything. */
void job_end(struct job *job);

/* Names a kernel for gpu_stats.plan, such as "slab sort". Repeats are dropped. */
void job_note(struct job *job, const char *kernel);

END_C

#endif
