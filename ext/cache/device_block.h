/* The inside of a device copy. */
#ifndef GPUSORT_CACHE_DEVICE_BLOCK_H
#define GPUSORT_CACHE_DEVICE_BLOCK_H

#include "ext/cache/device_copy.h"
#include "ext/cache/internal.h"

struct device_block {
  struct device_block *previous, *next; /* in the process */
  int references;
  uint8_t *memory;
  size_t bytes, used;
  struct backend *backend; /* that allocated it, and that lasts as long as any connection does */
  struct budget *payer;    /* NULL once that connection has closed */
  size_t *total;           /* the process's on the device */
};

/* Once a copy is a column's, only its last two blocks can still be added. Later versions of the
 * column share the last one, and append to it. */
enum { BLOCK_BITS, BLOCK_TAGS, BLOCK_ADDRESSES, BLOCK_STRINGS, BLOCK_COUNT };

struct device_copy {
  struct device_copy *next;
  int device;
  struct device_block *blocks[BLOCK_COUNT]; /* NULL where there is none */
};

/* It takes the lock. NULL on failure. */
struct device_block *device_block_allocate(struct job *job, size_t bytes);

/* Both take the lock. The first gives zeroes if there is no copy on the job's device. */
struct device_copy device_copy_of(const struct cached_column *cached, const struct job *job);
void device_copy_discard(struct job *job, struct device_copy *copy); /* its blocks, if any */

/* Waits for the job's work, after which other connections may read what it has written. */
bool device_finish(struct job *job);

/* Fills in the last two blocks. */
bool device_strings_upload(struct job *job, const struct dictionary *dictionary, bool may_grow,
                           struct device_copy *copy);

#endif
