#include "kernels/common/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/common/resources.h"

enum { CACHE_LINE = 64, SMALL_PAGE = 4096, HUGE_PAGE = 2 << 20, LEAST_RETURNED = 256 << 10 };

/* A slice is this share of what is spare, so that as many processes can each take one at once. */
enum { SLICE_SHARE = 32, LEAST_SLICE = 8 << 20 };

/* Other processes take memory too, so a look at the system is good only for this long. */
static const double LOOK_LASTS_MS = 100;

static atomic_size_t slice = LEAST_SLICE, admitted; /* since the last look */
static _Atomic double looked_ms;

/* `wanted` is these bytes and those that the caller will need after them. */
static bool admit(size_t bytes, size_t wanted) {
  size_t total = atomic_fetch_add(&admitted, bytes) + bytes;
  if (total <= LEAST_SLICE || (total <= slice && control_now_ms() < looked_ms + LOOK_LASTS_MS))
    return true;
  size_t spare = (size_t)resources_spare_bytes("");
  slice = MAXIMUM(spare / SLICE_SHARE, LEAST_SLICE);
  looked_ms = control_now_ms();
  if (wanted > spare)
    return false;
  admitted = bytes;
  return true;
}

bool memory_admit(size_t bytes) {
  return bytes < MEMORY_LEAST_ADMITTED || admit(bytes, bytes);
}

struct touching {
  const struct memory_block *blocks;
  size_t pages; /* the huge ones in the largest block */
  atomic_size_t bytes_left;
  atomic_bool refused;
};

static void touch(void *context, size_t task, int worker) {
  (void)worker;
  struct touching *touching = context;
  struct memory_block block = touching->blocks[task / touching->pages];
  size_t first = task % touching->pages * HUGE_PAGE, end = MINIMUM(first + HUGE_PAGE, block.bytes);
  if (first >= end || touching->refused)
    return;
  if (!admit(end - first, atomic_fetch_sub(&touching->bytes_left, end - first))) {
    touching->refused = true;
    return;
  }
  for (size_t at = first; at < end; at += SMALL_PAGE)
    ((uint8_t *)block.memory)[at] = 0;
}

bool memory_touch(struct control *control, const struct memory_block *blocks, size_t count) {
  size_t largest = 0, total = 0;
  for (size_t i = 0; i < count; i++) {
    largest = MAXIMUM(largest, blocks[i].bytes);
    total += blocks[i].bytes;
  }
  if (largest < HUGE_PAGE)
    return true;
  struct touching touching = {blocks, divide_up(largest, HUGE_PAGE), total, false};
  return control_each(control, touching.pages * count, touch, &touching) &&
         (!touching.refused || status_no_memory(&control->status));
}

bool memory_secure(struct control *control, void *block, size_t bytes) {
  if (!memory_admit(bytes))
    return status_no_memory(&control->status);
  return bytes <= slice || memory_touch(control, &(struct memory_block){block, bytes}, 1);
}

void *memory_reserve(size_t bytes) {
  bool huge = bytes >= HUGE_PAGE;
  void *block = NULL;
  if (posix_memalign(&block, huge ? HUGE_PAGE : CACHE_LINE, bytes ? bytes : 1) != 0)
    return NULL;
  if (huge)
    madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

void *memory_allocate(size_t bytes) {
  void *block = memory_reserve(bytes);
  if (!block || bytes < MEMORY_LEAST_ADMITTED ||
      memory_secure(&(struct control){.threads = 1}, block, bytes))
    return block;
  memory_release(block);
  return NULL;
}

/* The block's first and last pages may be shared with others. */
static void advise_if_large(void *block, int advice) {
  size_t bytes = block ? malloc_usable_size(block) : 0;
  if (bytes < LEAST_RETURNED)
    return;
  size_t page = (size_t)sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)block % page;
  madvise((char *)block + skipped, (bytes - skipped) / page * page, advice);
}

/* glibc serves blocks of up to 32 MiB from its heaps, one for each thread, and seldom shrinks them.
 */
void memory_release(const void *block) {
  advise_if_large((void *)block, MADV_DONTNEED);
  free((void *)block);
}

void memory_offer(void *block) {
  advise_if_large(block, MADV_FREE);
}
