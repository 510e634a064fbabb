/* The CPU kernels that read or move whole vectors. */
#include "kernels/cpu/block.h"
#include "kernels/cpu/kernels.h"

enum { COPY_GRAIN = 1 << 20, FILL_GRAIN = 2 << 20 };

struct copying {
  char *to;
  const char *from;
};

static void copy_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct copying *copying = context;
  memcpy(copying->to + first, copying->from + first, end - first);
}

bool cpu_copy(struct job *job, void *to, const void *from, size_t bytes) {
  struct copying copying = {to, from};
  return control_ranges(job->control, bytes, COPY_GRAIN, copy_range, &copying);
}

struct filling {
  char *memory;
  int byte;
};

static void fill_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct filling *filling = context;
  memset(filling->memory + first, filling->byte, end - first);
}

bool cpu_fill(struct job *job, void *memory, int byte, size_t bytes) {
  struct filling filling = {memory, byte};
  return control_ranges(job->control, bytes, FILL_GRAIN, fill_range, &filling);
}

bool cpu_clear(struct job *job, void *memory, size_t bytes) {
  return cpu_fill(job, memory, 0, bytes);
}

struct summarizing {
  const struct vector *values;
  struct summary of_worker[CONTROL_MAX_THREADS];
};

static void summarize_range(void *context, size_t first, size_t end, int worker) {
  struct summarizing *summarizing = context;
  struct summary summary = summarizing->of_worker[worker];
  struct block_buffer buffer;
  for (; first < end; first += BLOCK_ITEMS)
    block_summarize(block_read(summarizing->values, first, end, &buffer), block_size(first, end),
                    &summary);
  summarizing->of_worker[worker] = summary;
}

bool cpu_summarize(struct job *job, const struct vector *values, uint32_t count,
                   struct summary *summary) {
  struct summarizing summarizing;
  summarizing.values = values;
  int workers = count > BLOCK_GRAIN ? job->control->threads : 1;
  for (int i = 0; i < workers; i++)
    summarizing.of_worker[i] = summary_empty();
  if (!control_ranges(job->control, count, BLOCK_GRAIN, summarize_range, &summarizing))
    return false;
  *summary = summary_empty();
  for (int i = 0; i < workers; i++)
    summary_merge(summary, &summarizing.of_worker[i]);
  return true;
}

struct gathering {
  const struct vector *values;
  struct output out;
};

static void gather_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct gathering *gathering = context;
  struct output out = gathering->out;
  block_gather(gathering->values, first, end, end,
               (struct output){out.bits + first, out.tags ? out.tags + first : NULL});
}

bool cpu_gather(struct job *job, const struct vector *values, uint32_t count, struct output out) {
  struct gathering gathering = {values, out};
  return control_ranges(job->control, count, BLOCK_GRAIN, gather_range, &gathering);
}

struct scattering {
  struct vector values;
  const uint32_t *places;
  struct output out;
};

static void scatter_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct scattering task = *(const struct scattering *)context;
  for (size_t i = first; i < end; i++)
    output_set(task.out, task.places[i], vector_at(&task.values, i));
}

bool cpu_scatter(struct job *job, const struct vector *values, const uint32_t *places,
                 uint32_t count, struct output out) {
  struct scattering task = {*values, places, out};
  return control_ranges(job->control, count, BLOCK_GRAIN, scatter_range, &task);
}

struct row_listing {
  const struct vector *values;
  uint64_t base;
  uint32_t null_row, *out;
};

BLOCK_LOOPS static void list_block(struct block block, uint64_t base, uint32_t null_row,
                                   size_t count, uint32_t *restrict out) {
  for (size_t i = 0; i < count; i++) {
    uint32_t row = (uint32_t)(block.bits[i] - base);
    out[i] = block.tags[i] == TAG_NULL ? null_row : row;
  }
}

static void list_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct row_listing *task = context;
  struct block_buffer buffer;
  for (; first < end; first += BLOCK_ITEMS)
    list_block(block_read(task->values, first, end, &buffer), task->base, task->null_row,
               block_size(first, end), task->out + first);
}

bool cpu_list_rows(struct job *job, const struct vector *values, uint64_t base, uint32_t null_row,
                   uint32_t count, uint32_t *out) {
  struct row_listing task = {values, base, null_row, out};
  return control_ranges(job->control, count, BLOCK_GRAIN, list_range, &task);
}

struct renumbering {
  const uint32_t *outer, *inner;
  uint32_t *out;
};

static void compose_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct renumbering rows = *(const struct renumbering *)context;
  for (size_t i = first; i < end; i++) {
    uint32_t ahead = rows.inner[MINIMUM(i + BLOCK_PREFETCH, end - 1)];
    block_prefetch(rows.outer + (ahead == ROW_NONE ? 0 : ahead));
    rows.out[i] = *(rows.inner[i] == ROW_NONE ? &rows.inner[i] : &rows.outer[rows.inner[i]]);
  }
}

bool cpu_compose(struct job *job, const uint32_t *outer, const uint32_t *inner, uint32_t count,
                 uint32_t *out) {
  struct renumbering rows = {outer, inner, out};
  return control_ranges(job->control, count, BLOCK_GRAIN, compose_range, &rows);
}

static void invert_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct renumbering rows = *(const struct renumbering *)context;
  for (size_t i = first; i < end; i++) {
    block_prefetch(rows.out + rows.inner[MINIMUM(i + BLOCK_PREFETCH, end - 1)]);
    rows.out[rows.inner[i]] = (uint32_t)i;
  }
}

bool cpu_invert(struct job *job, const uint32_t *permutation, uint32_t count, uint32_t *out) {
  struct renumbering rows = {NULL, permutation, out};
  return control_ranges(job->control, count, BLOCK_GRAIN, invert_range, &rows);
}
