/* What the CPU's sums and extremes share: blocks of values, and a table of slots for each worker.
 *
 * Scans cut their items into chunks and take two rounds. The first reduces the open end of each
 * chunk, and the second starts each chunk from what is carried into it. */
#ifndef GPUSORT_CPU_REDUCE_H
#define GPUSORT_CPU_REDUCE_H

#include "kernels/common/groups.h"
#include "kernels/cpu/kernels.h"

enum { REDUCE_BLOCK = 256, REDUCE_CHUNK = 1 << 16 };

struct reduce_block {
  uint64_t bits[REDUCE_BLOCK];
  uint8_t tags[REDUCE_BLOCK];
};

/* Up to REDUCE_BLOCK values from place `first` of an optional order, as a vector without rows.
 * Scattered values are copied to `block`, in loops that keep many cache misses in flight. Bits that
 * are NULL stay so. */
struct vector reduce_block_load(const struct vector *values, const uint32_t *order, size_t first,
                                size_t count, struct reduce_block *block);

/* The segments of up to REDUCE_BLOCK places from `first`. */
const uint32_t *scan_block_ids(const struct scan_shape *shape, size_t first);

struct slot_tables {
  char *memory;
  size_t entry_bytes, table_bytes;
  int count;
};

static inline void *slot_table(const struct slot_tables *tables, int worker) {
  return tables->memory + (size_t)worker * tables->table_bytes;
}

/* Starts to fetch the entries of these slots, if the table is too large for the cache. */
void slot_table_prefetch(const struct slot_tables *tables, int worker, const uint32_t *slots,
                         size_t count);

/* Allocates zeroed tables, and runs `range` over the items on as many workers as have one. Together
 * the tables have at most about half as many entries as there are items. */
bool slot_tables_fill(struct job *job, struct slot_tables *tables, uint32_t slot_count,
                      size_t entry_bytes, uint32_t count, control_range *range, void *context);

#endif
