/* The CPU backend's memory and its table of kernels.
 *
 * Touching fresh pages costs more than most kernels do, so large blocks are kept for the next
 * query. Spare blocks count against the backend's limit, and are the first to go. */
#include "kernels/common/memory.h"
#include "kernels/cpu/kernels.h"

#include <malloc.h>
#include <stdlib.h>

enum { SPARE_LIMIT = 24, SMALLEST_SPARE = 128 << 10 };

struct cpu_backend {
  struct backend base;
  int spare_count;
  size_t spare_bytes;
  struct job_block spares[SPARE_LIMIT]; /* oldest first */
};

static void *take_spare(struct cpu_backend *cpu, int index) {
  struct job_block *spare = &cpu->spares[index];
  void *memory = spare->memory;
  cpu->spare_bytes -= spare->bytes;
  memmove(spare, spare + 1, (size_t)(--cpu->spare_count - index) * sizeof *spare);
  return memory;
}

static void *allocate(struct backend *backend, size_t bytes, struct status *status) {
  struct cpu_backend *cpu = (struct cpu_backend *)backend;
  int best = -1;
  for (int i = 0; i < cpu->spare_count; i++) {
    size_t spare = cpu->spares[i].bytes;
    if (spare >= bytes && spare - bytes <= bytes / 2 &&
        (best < 0 || spare <= cpu->spares[best].bytes))
      best = i;
  }
  if (best >= 0)
    return take_spare(cpu, best);

  while (cpu->spare_count && backend->used + cpu->spare_bytes + bytes > backend->limit)
    free(take_spare(cpu, 0));
  void *memory = memory_allocate(bytes);
  if (!memory)
    status_no_memory(status);
  return memory;
}

static void release(struct backend *backend, void *block, size_t bytes) {
  struct cpu_backend *cpu = (struct cpu_backend *)backend;
  if (bytes < SMALLEST_SPARE) {
    free(block);
    return;
  }
  if (cpu->spare_count == SPARE_LIMIT)
    free(take_spare(cpu, 0));
  struct job_block spare = {block, malloc_usable_size(block)};
  cpu->spares[cpu->spare_count++] = spare;
  cpu->spare_bytes += spare.bytes;
}

static void trim(struct backend *backend) {
  struct cpu_backend *cpu = (struct cpu_backend *)backend;
  while (cpu->spare_count)
    free(cpu->spares[--cpu->spare_count].memory);
  cpu->spare_bytes = 0;
}

static void close_backend(struct backend *backend) {
  trim(backend);
  free(backend);
}

static bool copy(struct job *job, void *to, const void *from, size_t bytes) {
  (void)job;
  if (bytes)
    memcpy(to, from, bytes);
  return true;
}

static const struct kernels cpu_kernels = {
    .allocate = allocate,
    .release = release,
    .trim = trim,
    .close = close_backend,
    .upload = copy,
    .download = copy,
    .summarize = cpu_summarize,
    .gather = cpu_gather,
    .compose = cpu_compose,
    .invert = cpu_invert,
    .evaluate = cpu_evaluate,
    .filter = cpu_filter,
    .order = cpu_order,
    .split = cpu_split,
    .group = cpu_group,
    .group_sum = cpu_group_sum,
    .group_extreme = cpu_group_extreme,
    .percentile = cpu_percentile,
    .accumulate = cpu_accumulate,
    .adjacent_difference = cpu_adjacent_difference,
    .shift = cpu_shift,
    .segment_ends = cpu_segment_ends,
    .rank = cpu_rank,
    .running_sum = cpu_running_sum,
    .running_extreme = cpu_running_extreme,
};

struct backend *cpu_backend_open(struct status *status) {
  struct cpu_backend *cpu = calloc(1, sizeof *cpu);
  if (!cpu) {
    status_no_memory(status);
    return NULL;
  }
  cpu->base = (struct backend){.kernels = &cpu_kernels, .on_host = true, .limit = SIZE_MAX};
  return &cpu->base;
}
