/* Takes the page faults of new memory before it is filled, with one thread to each huge page.
 *
 * Threads that fill it side by side would come to each huge page together. Each would then clear a
 * page of its own, and all but one of those would be thrown away. */
#ifndef GPUSORT_COLUMN_TOUCH_H
#define GPUSORT_COLUMN_TOUCH_H

#include "kernels/common/control.h"

/* From memory_allocate, and not yet written. */
struct block {
  void *memory;
  size_t bytes;
};

/* False only on an interrupt. */
bool blocks_touch(struct control *control, const struct block *blocks, size_t count);

#endif
