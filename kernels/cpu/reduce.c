/* Blocks of values and tables of slots, for the CPU's sums and extremes. */
#include "kernels/cpu/reduce.h"

/* The padding keeps workers off each other's cache lines, and those fetched with them. */
enum { TABLE_PADDING = 64, CLEARING_GRAIN = 4 << 20 };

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

static void clear_range(void *memory, size_t first, size_t end, int worker) {
  (void)worker;
  memset((char *)memory + first, 0, end - first);
}

bool slot_tables_fill(struct job *job, struct slot_tables *tables, uint32_t slot_count,
                      size_t entry_bytes, uint32_t count, control_range *range, void *context) {
  struct control *control = job->control;
  int threads = control->threads;
  size_t useful = MINIMUM(count / 2 / slot_count, count / REDUCE_CHUNK);
  tables->count = (int)MAXIMUM(MINIMUM(useful, (size_t)threads), 1);
  tables->stride = slot_count + (tables->count > 1 ? TABLE_PADDING : 0);
  size_t bytes = (size_t)tables->count * tables->stride * entry_bytes;
  tables->entries = job_allocate(job, bytes, 1);
  if (!tables->entries ||
      !control_ranges(control, bytes, CLEARING_GRAIN, clear_range, tables->entries))
    return false;
  control->threads = tables->count;
  bool finished = control_ranges(control, count, REDUCE_CHUNK, range, context);
  control->threads = threads;
  return finished;
}
