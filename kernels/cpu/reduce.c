/* Blocks of values and tables of slots, for the CPU's sums and extremes. */
#include "kernels/cpu/reduce.h"

/* The padding keeps workers off each other's cache lines, and those fetched with them. */
enum { TABLE_PADDING = 1024, CACHED_TABLE_BYTES = 2 << 20 };

struct vector reduce_block_load(const struct vector *values, const uint32_t *order, size_t first,
                                size_t count, struct reduce_block *block) {
  const uint64_t *bits = values->bits;
  const uint8_t *tags = values->tags;
  if (!order && !values->rows)
    return (struct vector){bits ? bits + first : NULL, tags ? tags + first : NULL, NULL,
                           values->tag};
  uint32_t composed[REDUCE_BLOCK];
  const uint32_t *rows = (order ? order : values->rows) + first;
  if (order && values->rows) {
    for (size_t i = 0; i < count; i++)
      composed[i] = values->rows[rows[i]];
    rows = composed;
  }
  for (size_t i = 0; bits && i < count; i++)
    block->bits[i] = bits[rows[i]];
  for (size_t i = 0; tags && i < count; i++)
    block->tags[i] = tags[rows[i]];
  return (struct vector){bits ? block->bits : NULL, tags ? block->tags : NULL, NULL, values->tag};
}

const uint32_t *scan_block_ids(const struct scan_shape *shape, size_t first) {
  static const uint32_t one_segment[REDUCE_BLOCK];
  return shape->segments.ids ? shape->segments.ids + first : one_segment;
}

void slot_table_prefetch(const struct slot_tables *tables, int worker, const uint32_t *slots,
                         size_t count) {
  if (tables->table_bytes <= CACHED_TABLE_BYTES)
    return;
  const char *table = slot_table(tables, worker);
  for (size_t i = 0; i < count; i++)
    __builtin_prefetch(table + slots[i] * tables->entry_bytes);
}

bool slot_tables_fill(struct job *job, struct slot_tables *tables, uint32_t slot_count,
                      size_t entry_bytes, uint32_t count, control_range *range, void *context) {
  size_t useful = MINIMUM(count / 2 / slot_count, count / REDUCE_CHUNK);
  tables->count = (int)MAXIMUM(MINIMUM(useful, (size_t)job->control->threads), 1);
  tables->entry_bytes = entry_bytes;
  tables->table_bytes = slot_count * entry_bytes + (tables->count > 1 ? TABLE_PADDING : 0);
  size_t bytes = (size_t)tables->count * tables->table_bytes;
  tables->memory = job_allocate(job, bytes, 1);
  return tables->memory && cpu_clear(job, tables->memory, bytes) &&
         control_ranges_on(job->control, tables->count, count, REDUCE_CHUNK, range, context);
}
