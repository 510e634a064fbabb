#include "ext/arrow/stream.h"

#include <errno.h>
#include <stdlib.h>

static const struct {
  const char *format;
  int buffer_count;
} layouts[] = {[ARROW_NULL] = {"n", 0},
               [ARROW_INT64] = {"l", 2},
               [ARROW_FLOAT64] = {"g", 2},
               [ARROW_TEXT] = {"U", 3},
               [ARROW_BLOB] = {"Z", 3}};

struct arrow_reader {
  struct gpusort_result *result;
  bool at_end;
};

/* One block: pointers to the children, and then the children. */
static void *allocate_children(int count, size_t child_bytes) {
  return calloc((size_t)count + 1, sizeof(void *) + child_bytes);
}

static void release_field(struct ArrowSchema *field) {
  free(field->private_data);
  field->release = NULL;
}

static void release_schema(struct ArrowSchema *schema) {
  for (int64_t i = 0; i < schema->n_children; i++)
    if (schema->children[i]->release)
      schema->children[i]->release(schema->children[i]);
  free((void *)schema->children);
  schema->release = NULL;
}

/* A schema has its own names, since readers keep it for longer than the data. */
static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  const struct gpusort_result *result = ((struct arrow_reader *)stream->private_data)->result;
  struct ArrowSchema **children = allocate_children(result->count, sizeof **children);
  if (!children)
    return ENOMEM;
  *out = (struct ArrowSchema){"+s", "", .children = children, .release = release_schema};
  for (int i = 0; i < result->count; i++) {
    size_t bytes = strlen(result->fields[i].name) + 1;
    char *name = malloc(bytes);
    if (!name) {
      release_schema(out);
      return ENOMEM;
    }
    children[i] = (struct ArrowSchema *)(children + result->count) + i;
    *children[i] = (struct ArrowSchema){
        layouts[result->fields[i].column->type].format, memcpy(name, result->fields[i].name, bytes),
        .flags = ARROW_FLAG_NULLABLE, .release = release_field, .private_data = name};
    out->n_children++;
  }
  return 0;
}

static void release_column(struct ArrowArray *array) {
  arrow_column_release(array->private_data);
  array->release = NULL;
}

static void release_batch(struct ArrowArray *batch) {
  for (int64_t i = 0; i < batch->n_children; i++)
    if (batch->children[i]->release)
      batch->children[i]->release(batch->children[i]);
  free((void *)batch->children);
  batch->release = NULL;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  static const void *no_validity[1];
  struct arrow_reader *reader = stream->private_data;
  const struct gpusort_result *result = reader->result;
  *out = (struct ArrowArray){0};
  if (reader->at_end)
    return 0;
  struct ArrowArray **children = allocate_children(result->count, sizeof **children);
  if (!children)
    return ENOMEM;
  for (int i = 0; i < result->count; i++) {
    struct arrow_column *column = arrow_column_retain(result->fields[i].column);
    children[i] = (struct ArrowArray *)(children + result->count) + i;
    *children[i] = (struct ArrowArray){.length = column->count,
                                       .null_count = column->null_count,
                                       .n_buffers = layouts[column->type].buffer_count,
                                       .buffers = (const void **)column->buffers,
                                       .release = release_column,
                                       .private_data = column};
  }
  *out = (struct ArrowArray){.length = result->count ? result->fields->column->count : 0,
                             .n_buffers = 1,
                             .n_children = result->count,
                             .buffers = no_validity,
                             .children = children,
                             .release = release_batch};
  reader->at_end = true;
  return 0;
}

/* Nothing else can go wrong. */
static const char *get_last_error(struct ArrowArrayStream *stream) {
  (void)stream;
  return "out of memory";
}

static void release_stream(struct ArrowArrayStream *stream) {
  arrow_result_release(((struct arrow_reader *)stream->private_data)->result);
  free(stream->private_data);
  stream->release = NULL;
}

bool arrow_stream_open(struct gpusort_result *result, struct ArrowArrayStream *stream) {
  struct arrow_reader *reader = malloc(sizeof *reader);
  *stream = (struct ArrowArrayStream){0};
  if (!reader)
    return false;
  *reader = (struct arrow_reader){arrow_result_retain(result), false};
  *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, reader};
  return true;
}

int gpusort_result_stream(gpusort_result *result, struct ArrowArrayStream *stream) {
  return arrow_stream_open(result, stream) ? SQLITE_OK : SQLITE_NOMEM;
}

void gpusort_result_free(gpusort_result *result) {
  arrow_result_release(result);
}
