#include "ext/arrow/arrow_result.h"

#include <stdio.h>
#include <stdlib.h>

#include "ext/arrow/unicode.h"
#include "ext/engine/retention.h"
#include "ext/route/route.h"
#include "ext/source/table.h"
#include "kernels/common/memory.h"

enum { SUFFIX_BYTES = sizeof "_-2147483648" };

static bool name_is_taken(const struct gpusort_result *result, int except, const char *name) {
  for (int i = 0; i < result->count; i++)
    if (i != except && strcmp(result->fields[i].name, name) == 0)
      return true;
  return false;
}

/* Polars refuses two columns of one name. So the second "id" becomes "id_1", as it does in DuckDB.
 */
static void rename_duplicates(struct gpusort_result *result) {
  struct arrow_field *fields = result->fields;
  for (int i = 0; i < result->count; i++)
    for (int earlier = 0; earlier < i; earlier++)
      fields[i].suffix += strcmp(fields[earlier].name, fields[i].name) == 0;
  for (int i = 0; i < result->count; i++) {
    char *end = fields[i].name + strlen(fields[i].name);
    for (bool taken = fields[i].suffix; taken; fields[i].suffix += taken) {
      snprintf(end, SUFFIX_BYTES, "_%d", fields[i].suffix);
      taken = name_is_taken(result, i, fields[i].name);
    }
  }
}

/* With room for a suffix. NULL if out of memory. */
static char *copy_name(const char *name) {
  size_t length = name ? strlen(name) : 0;
  char *copy = name ? malloc(length + SUFFIX_BYTES) : NULL;
  if (!copy)
    return NULL;
  memcpy(copy, name, length + 1);
  if (!utf8_is_valid((const uint8_t *)name, length))
    for (size_t i = 0; i < length; i++)
      if ((uint8_t)copy[i] >= 0x80)
        copy[i] = '?';
  return copy;
}

static void destroy(struct gpusort_result *result) {
  for (int i = 0; result && i < result->count; i++) {
    free(result->fields[i].name);
    arrow_column_release(result->fields[i].column);
  }
  free(result);
}

/* It has names, and no columns yet. */
static struct gpusort_result *create(sqlite3_stmt *statement, struct status *status) {
  int count = sqlite3_column_count(statement);
  struct gpusort_result *result =
      calloc(1, sizeof *result + (size_t)count * sizeof *result->fields);
  bool ok = result;
  if (ok) {
    result->references = 1;
    result->count = count;
  }
  for (int i = 0; ok && i < count; i++)
    ok = (result->fields[i].name = copy_name(sqlite3_column_name(statement, i)));
  if (!ok) {
    destroy(result);
    status_no_memory(status);
    return NULL;
  }
  rename_duplicates(result);
  return result;
}

static enum arrow_type usual_type(sqlite3_stmt *statement, int column) {
  const char *declared = declared_type(statement, column);
  switch (affinity_of_type(declared, false)) {
  case AFFINITY_INTEGER:
    return ARROW_INT64;
  case AFFINITY_REAL:
    return ARROW_FLOAT64;
  case AFFINITY_TEXT:
    return ARROW_TEXT;
  case AFFINITY_BLOB:
    return *declared ? ARROW_BLOB : ARROW_NULL;
  default:
    return ARROW_NULL;
  }
}

struct gpusort_result *arrow_result_of_engine(sqlite3_stmt *statement, struct result *result,
                                              const int *outputs, struct control *control,
                                              bool *unfit) {
  struct gpusort_result *out = create(statement, &control->status);
  uint8_t *tags = memory_allocate(result->count);
  bool ok = out && (tags || status_no_memory(&control->status));
  for (int i = 0; ok && i < out->count; i++) {
    struct arrow_field *field = &out->fields[i];
    struct batch_column copied;
    ok = (field->column = arrow_column_create(control, result->count, usual_type(statement, i))) &&
         result_copy(result, outputs ? outputs[i] : i,
                     (struct output){field->column->buffers[ARROW_WORDS], tags}, &copied);
    if (ok && !(ok = arrow_column_convert(field->column, control, &copied.values, copied.dictionary,
                                          field->name)))
      *unfit = control->status.code == STATUS_ERROR;
  }
  memory_release(tags);
  destroy(ok ? NULL : out);
  return ok ? out : NULL;
}

struct gpusort_result *arrow_result_of_columns(sqlite3_stmt *statement, struct column **columns,
                                               struct control *control) {
  struct gpusort_result *out = create(statement, &control->status);
  bool ok = out;
  for (int i = 0; ok && i < out->count; i++) {
    struct arrow_field *field = &out->fields[i];
    struct vector values = columns[i]->values;
    uint32_t count = columns[i]->count;
    ok = (field->column = arrow_column_create(control, count, usual_type(statement, i)));
    if (ok && count)
      values.bits =
          memcpy(field->column->buffers[ARROW_WORDS], values.bits, count * sizeof *values.bits);
    ok = ok &&
         arrow_column_convert(field->column, control, &values, columns[i]->dictionary, field->name);
    column_release(columns[i]);
    columns[i] = NULL;
  }
  destroy(ok ? NULL : out);
  return ok ? out : NULL;
}

void arrow_result_limit_kept_pages(struct gpusort_result *result, size_t most_bytes) {
  size_t bytes = 0;
  for (int i = 0; i < result->count; i++)
    bytes += backend_used(result->fields[i].column->memory);
  struct retention retention = retention_after(RETENTION_OF_RESULTS, bytes, control_now_ms());
  for (int i = 0; i < result->count; i++)
    result->fields[i].column->keeps_pages = bytes <= MINIMUM(most_bytes, retention.kept_bytes);
}

struct gpusort_result *arrow_result_retain(struct gpusort_result *result) {
  result->references++;
  return result;
}

void arrow_result_release(struct gpusort_result *result) {
  if (result && --result->references == 0)
    destroy(result);
}
