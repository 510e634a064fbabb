#include "ext/column/builder.h"
#include "ext/column/dictionary.h"
#include "kernels/common/memory.h"
#include "kernels/cpu/kernels.h"

#include <stdlib.h>

struct column *column_retain(struct column *column) {
  column->references++;
  return column;
}

void column_release(struct column *column) {
  if (!column || --column->references > 0)
    return;
  dictionary_release(column->dictionary);
  memory_release(column->values.bits);
  memory_release(column->values.tags);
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

bool column_rows_can_be_numbered(struct status *status, uint64_t rows) {
  return rows <= COLUMN_ROW_LIMIT ||
         status_fail(status, STATUS_ERROR,
                     "the table has more than %u rows, which is the most that can be numbered",
                     COLUMN_ROW_LIMIT);
}

bool column_fits(struct control *control, size_t bytes) {
  const struct limit_source *source =
      control->room_source ? control->room_source : &LIMIT_HOST_SETTING;
  return bytes <= control->room ||
         status_fail(&control->status, STATUS_LIMIT,
                     "the columns need at least %zu bytes, and %s leaves room for %zu; %s", bytes,
                     source->name, control->room, source->remedy);
}

struct column *column_create(struct control *control, uint32_t count, struct dictionary *dictionary,
                             struct output *out) {
  size_t bytes = count * (sizeof *out->bits + sizeof *out->tags);
  control_expect_memory(control, bytes);
  if (!column_fits(control, bytes))
    return NULL;
  struct column *column = malloc(sizeof *column);
  *out = (struct output){memory_allocate(count * sizeof *out->bits), memory_allocate(count)};
  if (!column || !out->bits || !out->tags) {
    free(column);
    memory_release(out->bits);
    memory_release(out->tags);
    status_no_memory(&control->status);
    return NULL;
  }
  *column =
      (struct column){1, count, {out->bits, out->tags, NULL, 0}, summary_empty(), dictionary, 0};
  if (dictionary)
    dictionary->references++;
  return column;
}

bool column_summarize(struct control *control, struct vector values, uint32_t count,
                      struct summary *summary) {
  if (values.tags && count > 0 && tags_are_alike(values.tags, count))
    values = (struct vector){.bits = values.bits, .tag = values.tags[0]};
  return cpu_summarize(&(struct job){.control = control}, &values, count, summary);
}

void column_drop_tags(struct column *column) {
  unsigned tags = column->summary.tags;
  if (tags_are_mixed(tags))
    return;
  memory_release(column->values.tags);
  column->values.tags = NULL;
  column->values.tag = (uint8_t)bit_width(tags >> 1);
}

bool column_seal(struct control *control, struct column *column) {
  if (!column_summarize(control, column->values, column->count, &column->summary))
    return false;
  column_drop_tags(column);
  if (!(column->summary.tags & HAS_CODE)) {
    dictionary_release(column->dictionary);
    column->dictionary = NULL;
  }
  return true;
}
