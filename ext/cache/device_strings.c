/* A dictionary on the GPU: the addresses of its entries there, and its chunks as they are. */
#include <stdlib.h>

#include "ext/cache/device_block.h"
#include "kernels/common/memory.h"

enum { GRAIN = 1 << 16 };

/* Room for the strings of later commits: this share of those so far, and a little more. */
enum { GROWTH_SHARE = 32, LEAST_GROWTH = 4096 };

struct placement {
  const struct chunk *chunk;
  uint8_t *on_device;
};

struct relocation {
  const struct dictionary *dictionary;
  struct placement *placements; /* by address on the host */
  size_t placement_count;
  uint8_t **addresses;
};

static int compare_placements(const void *a, const void *b) {
  uintptr_t left = (uintptr_t)((const struct placement *)a)->chunk;
  uintptr_t right = (uintptr_t)((const struct placement *)b)->chunk;
  return (left > right) - (left < right);
}

static void relocate(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct relocation *relocation = context;
  for (size_t code = first; code < end; code++) {
    uintptr_t entry = (uintptr_t)relocation->dictionary->entries[code];
    const struct placement *home = relocation->placements;
    for (size_t left = relocation->placement_count; left > 1; left -= left / 2)
      home += (uintptr_t)home[left / 2].chunk <= entry ? left / 2 : 0;
    relocation->addresses[code] = home->on_device + (entry - (uintptr_t)home->chunk->bytes);
  }
}

static bool upload(struct job *job, struct relocation *relocation, const struct device_copy *copy) {
  const struct dictionary *dictionary = relocation->dictionary;
  const struct kernels *kernels = job->backend->kernels;
  struct device_block *strings = copy->blocks[BLOCK_STRINGS];
  struct placement *placement = relocation->placements;
  for (const struct chunk *chunk = dictionary->extent.last; chunk; chunk = chunk->previous) {
    size_t used = extent_used(&dictionary->extent, chunk);
    *placement++ = (struct placement){chunk, strings->memory + strings->used};
    if (!kernels->upload(job, strings->memory + strings->used, chunk->bytes, used))
      return false;
    strings->used += used;
  }
  qsort(relocation->placements, relocation->placement_count, sizeof *placement, compare_placements);
  return control_ranges(job->control, dictionary->count, GRAIN, relocate, relocation) &&
         kernels->upload(job, copy->blocks[BLOCK_ADDRESSES]->memory, relocation->addresses,
                         dictionary->count * sizeof *relocation->addresses);
}

bool device_strings_upload(struct job *job, const struct dictionary *dictionary, bool may_grow,
                           struct device_copy *copy) {
  struct relocation relocation = {.dictionary = dictionary};
  size_t address_bytes = dictionary->count * sizeof *relocation.addresses, bytes = 0;
  for (const struct chunk *chunk = dictionary->extent.last; chunk; chunk = chunk->previous) {
    relocation.placement_count++;
    bytes += extent_used(&dictionary->extent, chunk);
  }
  bytes += may_grow ? bytes / GROWTH_SHARE + LEAST_GROWTH : 0;
  relocation.addresses = memory_allocate(address_bytes);
  relocation.placements = calloc(relocation.placement_count + 1, sizeof *relocation.placements);
  bool ok = ((relocation.addresses && relocation.placements) ||
             status_no_memory(&job->control->status)) &&
            (copy->blocks[BLOCK_ADDRESSES] = device_block_allocate(job, address_bytes)) &&
            (copy->blocks[BLOCK_STRINGS] = device_block_allocate(job, bytes)) &&
            upload(job, &relocation, copy);
  memory_release(relocation.addresses);
  free(relocation.placements);
  return ok;
}
