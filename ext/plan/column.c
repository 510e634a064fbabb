#include "ext/plan/builder.h"
#include "ext/plan/dictionary.h"
#include "kernels/common/memory.h"

#include <stdlib.h>

enum { SEAL_GRAIN = 1 << 17 };

struct column *column_retain(struct column *column) {
  column->references++;
  return column;
}

void column_release(struct column *column) {
  if (!column || --column->references > 0)
    return;
  dictionary_release(column->dictionary);
  free((void *)column->values.bits);
  free((void *)column->values.tags);
  free(column);
}

size_t column_bytes(const struct column *column) {
  size_t bytes = column->count * (sizeof *column->values.bits + (column->values.tags != NULL));
  return bytes + (column->dictionary ? dictionary_bytes(column->dictionary) : 0);
}

struct datum column_at(const struct column *column, uint32_t row) {
  struct datum datum = {.value = vector_at(&column->values, row)};
  if (datum.value.tag == TAG_CODE)
    datum.string = entry_string(column->dictionary->entries[datum.value.bits]);
  return datum;
}

bool column_fits(struct control *control, size_t bytes) {
  return bytes <= control->room ||
         status_fail(&control->status, STATUS_LIMIT,
                     "the columns need at least %zu bytes, and host_memory_limit leaves room for "
                     "%zu; raise it with gpu_config",
                     bytes, control->room);
}

struct column *column_create(struct control *control, uint32_t count, struct dictionary *dictionary,
                             struct output *out) {
  if (!column_fits(control, count * (sizeof *out->bits + sizeof *out->tags)))
    return NULL;
  struct column *column = malloc(sizeof *column);
  *out = (struct output){memory_allocate(count * sizeof *out->bits), memory_allocate(count)};
  if (!column || !out->bits || !out->tags) {
    free(column);
    free(out->bits);
    free(out->tags);
    status_no_memory(&control->status);
    return NULL;
  }
  *column = (struct column){1, count, {out->bits, out->tags, NULL, 0}, summary_empty(), dictionary};
  if (dictionary)
    dictionary->references++;
  return column;
}

/* Inlined for a constant tag, this keeps the bounds in registers. */
static inline __attribute__((always_inline)) void
summarize_tag(struct summary *summary, struct output values, size_t count, enum tag tag) {
  struct summary local = summary_empty();
  for (size_t i = 0; i < count; i++)
    if (values.tags[i] == tag)
      summary_add(&local, value_make(tag, values.bits[i]));
  summary_merge(summary, &local);
}

void column_summarize(struct summary *summary, struct output values, size_t count) {
  if (memchr(values.tags, TAG_NULL, count))
    summary_add(summary, value_null());
  if (memchr(values.tags, TAG_INTEGER, count))
    summarize_tag(summary, values, count, TAG_INTEGER);
  if (memchr(values.tags, TAG_REAL, count))
    summarize_tag(summary, values, count, TAG_REAL);
  if (memchr(values.tags, TAG_CODE, count))
    summarize_tag(summary, values, count, TAG_CODE);
  if (memchr(values.tags, TAG_ERROR, count))
    summarize_tag(summary, values, count, TAG_ERROR);
}

void column_drop_tags(struct column *column) {
  unsigned tags = column->summary.tags;
  if (tags & (tags - 1))
    return;
  free((void *)column->values.tags);
  column->values.tags = NULL;
  column->values.tag = (uint8_t)bit_width(tags >> 1);
}

struct sealing {
  struct output values;
  struct summary summaries[CONTROL_MAX_THREADS];
};

static void summarize_range(void *context, size_t first, size_t end, int worker) {
  struct sealing *sealing = context;
  struct output part = {sealing->values.bits + first, sealing->values.tags + first};
  column_summarize(&sealing->summaries[worker], part, end - first);
}

bool column_seal(struct control *control, struct column *column) {
  struct sealing sealing;
  sealing.values = (struct output){(uint64_t *)column->values.bits, (uint8_t *)column->values.tags};
  for (int i = 0; i < control->threads; i++)
    sealing.summaries[i] = summary_empty();
  if (!control_ranges(control, column->count, SEAL_GRAIN, summarize_range, &sealing))
    return false;
  for (int i = 0; i < control->threads; i++)
    summary_merge(&column->summary, &sealing.summaries[i]);
  column_drop_tags(column);
  if (!(column->summary.tags & HAS_CODE)) {
    dictionary_release(column->dictionary);
    column->dictionary = NULL;
  }
  return true;
}
