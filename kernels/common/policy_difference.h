/* Tuning values of the CUDA adjacent difference kernel. */
#ifndef GPUSORT_COMMON_POLICY_DIFFERENCE_H
#define GPUSORT_COMMON_POLICY_DIFFERENCE_H

#include "kernels/common/portable.h"

BEGIN_C

enum { DIFFERENCE_THREAD_LIMIT = 512 };

/* How a thread's run of neighbouring items moves between memory and its registers. */
enum access_algorithm {
  ACCESS_DIRECT,     /* an item at a time */
  ACCESS_VECTORIZED, /* 16 bytes at a time */
  ACCESS_TRANSPOSED  /* coalesced across the warp, and exchanged through shared memory */
};

/* PTX's cache operators. The read-only path is not offered: it needs data that nothing writes while
 * the kernel lives, and with dependent launch a kernel lives beside its predecessor. */
enum load_modifier {
  LOAD_DEFAULT,
  LOAD_CACHE_ALL,    /* ca: at every level */
  LOAD_CACHE_GLOBAL, /* cg: in the second level only */
  LOAD_STREAMING     /* cs: first to be evicted */
};

struct difference_policy {
  int threads_per_block;
  int items_per_thread;
  int load_algorithm;
  int load_modifier;
  int store_algorithm;
  int early_trigger; /* with dependent launch, the next kernel may start as soon as this one has */
};

struct difference_policy difference_policy_default(int compute_capability);

END_C

#endif
