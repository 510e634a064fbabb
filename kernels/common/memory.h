/* Host memory for arrays that grow with the table.
 *
 * Linux grants almost any allocation, and kills a process later if the pages run out. Several
 * processes that each see enough available could so take it together. Therefore memory is
 * *admitted* just before it is first written, in slices that are small beside what the system has
 * spare, with a new look after each. Any thread may call these. */
#ifndef GPUSORT_COMMON_MEMORY_H
#define GPUSORT_COMMON_MEMORY_H

#include "kernels/common/control.h"

BEGIN_C

/* Like malloc, but aligned to a cache line, and secured. Large blocks ask for huge pages: first
 * touching 4 KiB pages costs more than most kernels do. */
void *memory_allocate(size_t bytes);

/* The same, but it is left to the caller to admit, secure or touch what it will write. */
void *memory_reserve(size_t bytes);

/* Like free, but a large block's pages go back to the system, where malloc might keep them. */
void memory_release(const void *block);

/* Lets the system take a block's pages if it runs short. They are as good as uninitialized then. */
void memory_offer(void *block);

/* Whether there is room for so many bytes that the caller is about to write. Fewer than
 * MEMORY_LEAST_ADMITTED are not counted, so add those up. */
enum { MEMORY_LEAST_ADMITTED = 1 << 20 };
bool memory_admit(size_t bytes);

/* Admits a block that is not yet written, and touches it if it is more than a slice. */
bool memory_secure(struct control *control, void *block, size_t bytes);

struct memory_block {
  void *memory;
  size_t bytes;
};

/* Admits blocks that are not yet written and takes their page faults, with one thread to each huge
 * page. Threads that fill a block side by side would come to each huge page together. Each would
 * then clear a page of its own, and all but one of those would be thrown away. */
bool memory_touch(struct control *control, const struct memory_block *blocks, size_t count);

END_C

#endif
