/* Small objects that are freed together: a syntax tree, a plan, one run's bookkeeping. */
#ifndef GPUSORT_PLAN_ARENA_H
#define GPUSORT_PLAN_ARENA_H

#include "kernels/common/status.h"

/* Zeroed, it is empty. */
struct arena {
  struct arena_page *page;
  size_t used;
};

/* Zeroed memory for `count` items. NULL on failure. */
void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes, struct status *status);

/* A terminated copy of `length` bytes. NULL on failure. */
char *arena_copy(struct arena *arena, const void *bytes, size_t length, struct status *status);

/* Frees what has been allocated since the arena was copied to `mark`. */
void arena_rewind(struct arena *arena, struct arena mark);

/* Frees everything, and leaves the arena empty. */
void arena_clear(struct arena *arena);

#endif
