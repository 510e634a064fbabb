#include "kernels/kernels.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/common/memory.h"

void budget_charge(struct budget *budget, ptrdiff_t bytes) {
  __atomic_fetch_add(&budget->own, (size_t)bytes, __ATOMIC_RELAXED);
  __atomic_fetch_add(budget->process, (size_t)bytes, __ATOMIC_RELAXED);
}

size_t backend_used(const struct backend *backend) {
  const struct budget *budget = backend->budget;
  return budget ? __atomic_load_n(budget->limits_process ? budget->process : &budget->own,
                                  __ATOMIC_RELAXED)
                : backend->used;
}

static void charge(struct backend *backend, ptrdiff_t bytes) {
  if (backend->budget)
    budget_charge(backend->budget, bytes);
  else
    backend->used += (size_t)bytes;
}

bool backend_fail_limit(const struct backend *backend, const char *what, size_t bytes,
                        struct status *status) {
  return status_fail(status, STATUS_LIMIT, "%s %zu bytes, and %s is %zu; %s", what, bytes,
                     backend->limit_source->name, backend->limit, backend->limit_source->remedy);
}

static void *allocate_within_limit(struct backend *backend, size_t bytes, struct status *status) {
  size_t used = backend_used(backend);
  if (used <= backend->limit && bytes <= backend->limit - used)
    return backend->kernels->allocate(backend, bytes, status);
  backend_fail_limit(backend, "the query needs at least", used + bytes, status);
  return NULL;
}

void *backend_allocate(struct backend *backend, size_t bytes, struct status *status) {
  void *block;
  while (!(block = allocate_within_limit(backend, bytes, status)))
    if (!backend->reclaim || !backend->reclaim(backend->owner, backend))
      return NULL;
  status->code = STATUS_OK;
  charge(backend, (ptrdiff_t)bytes);
  return block;
}

void backend_release(struct backend *backend, void *block, size_t bytes) {
  if (!block)
    return;
  backend->kernels->release(backend, block, bytes);
  charge(backend, -(ptrdiff_t)bytes);
}

void *job_allocate(struct job *job, size_t count, size_t item_bytes) {
  if (job->block_count == job->block_capacity) {
    size_t capacity = job->block_capacity * 2 + 16;
    struct job_block *blocks = realloc(job->blocks, capacity * sizeof *blocks);
    if (!blocks) {
      status_no_memory(&job->control->status);
      return NULL;
    }
    job->blocks = blocks;
    job->block_capacity = capacity;
  }
  size_t bytes = MAXIMUM(count * item_bytes, 1);
  control_expect_memory(job->control, job->bytes + bytes);
  void *memory = backend_allocate(job->backend, bytes, &job->control->status);
  if (!memory)
    return NULL;
  if (job->backend->on_host && !memory_secure(job->control, memory, bytes)) {
    backend_release(job->backend, memory, bytes);
    return NULL;
  }
  job->blocks[job->block_count++] = (struct job_block){memory, bytes, 0};
  job->bytes += bytes;
  job->total_bytes += bytes;
  job->peak_bytes = MAXIMUM(job->peak_bytes, job->bytes);
  return memory;
}

static void release_at(struct job *job, size_t index) {
  struct job_block *block = &job->blocks[index];
  backend_release(job->backend, block->memory, block->bytes);
  job->bytes -= block->bytes;
  memmove(block, block + 1, (--job->block_count - index) * sizeof *block);
}

void job_release(struct job *job, const void *memory) {
  for (size_t i = job->block_count; i-- > 0;)
    if (job->blocks[i].memory == memory) {
      release_at(job, i);
      return;
    }
}

void job_rewind(struct job *job, size_t mark) {
  while (job->block_count > mark)
    release_at(job, job->block_count - 1);
}

static void count_reference(struct job *job, const void *memory, int change) {
  for (size_t i = job->block_count; memory && i-- > 0;)
    if ((uintptr_t)memory - (uintptr_t)job->blocks[i].memory < job->blocks[i].bytes) {
      job->blocks[i].references += change;
      return;
    }
}

void job_retain(struct job *job, const void *memory) {
  count_reference(job, memory, 1);
}

void job_drop(struct job *job, const void *memory) {
  count_reference(job, memory, -1);
}

void job_collect(struct job *job, size_t floor) {
  for (size_t i = job->block_count; i-- > floor;)
    if (job->blocks[i].references == 0)
      release_at(job, i);
}

void job_end(struct job *job) {
  job_rewind(job, 0);
  free(job->blocks);
  job->blocks = NULL;
  job->block_capacity = 0;
}

/* One name may be part of another, as "rank" is of "rank sort". */
static bool is_noted(const char *notes, const char *kernel) {
  size_t length = strlen(kernel);
  for (const char *at = notes; (at = strstr(at, kernel)); at++)
    if ((at == notes || (at - notes >= 2 && at[-2] == ',')) && (!at[length] || at[length] == ','))
      return true;
  return false;
}

void job_note(struct job *job, const char *kernel) {
  size_t length = strlen(job->notes);
  if (!is_noted(job->notes, kernel))
    snprintf(job->notes + length, sizeof job->notes - length, "%s%s", length ? ", " : "", kernel);
}
