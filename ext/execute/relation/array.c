#include "ext/execute/relation/array.h"

#include <stdlib.h>

#include "ext/execute/relation/row_error.h"

enum {
  /* Fewer values than this are read where they lie, without a gather. */
  GATHER_MIN_ROWS = 128,
  /* From this many values, a column that is on the GPU is gathered there; and from this many, one
   * that is only shown is worth uploading for that. */
  DEVICE_GATHER_MIN_ROWS = 4096,
  UPLOAD_MIN_ROWS = 32768
};

struct array array_of_cached(struct cached_column *cached, int table) {
  struct array array = {cached->column->count, .table = table};
  array_replace_cached(&array, cached);
  return array;
}

void array_replace_cached(struct array *array, struct cached_column *cached) {
  const struct column *column = cached->column;
  array->cached = cached;
  array->dictionary = column->dictionary;
  array->tags = column->summary.tags;
  array->summarized = true;
  array->summary = column->summary;
  if (array->gaps)
    array_allow_gaps(array);
}

/* The tags follow the bits in one block, so that one copy brings both to the host. */
static size_t words_before_tags(uint32_t count) {
  return divide_up(count, 8) * 8;
}

bool array_allocate(struct execution *execution, uint32_t count, unsigned tags, bool with_tags,
                    struct array *array, struct output *out) {
  with_tags = with_tags || (tags & (tags - 1));
  size_t words = words_before_tags(count);
  out->bits = job_allocate(&execution->job, words * sizeof *out->bits + (with_tags ? count : 0), 1);
  if (!out->bits)
    return false;
  out->tags = with_tags ? (uint8_t *)(out->bits + words) : NULL;
  *array = (struct array){count, .table = NO_TABLE,
                          .vector = {.bits = out->bits,
                                     .tags = tags & (tags - 1) ? out->tags : NULL,
                                     .tag = (uint8_t)bit_width(tags >> 1)},
                          .tags = tags};
  return true;
}

bool array_of_row_numbers(struct execution *execution, const uint32_t *rows, bool gaps,
                          uint32_t count, int64_t base, struct array *array) {
  uint8_t tags = HAS_INTEGER | (gaps ? HAS_NULL : 0);
  struct program *program = malloc(sizeof *program);
  if (!program)
    return status_no_memory(execution->status);
  *program = (struct program){.length = base ? 3 : 1,
                              .input_count = 1,
                              .code = {{.operation = OP_ROW, .tags = tags},
                                       {(uint64_t)base, TAG_INTEGER, OP_CONSTANT, 0, HAS_INTEGER},
                                       {.operation = OP_ADD, .tags = tags}},
                              .inputs = {{.rows = rows}}};
  struct output out;
  bool ok = array_allocate(execution, count, tags, false, array, &out) &&
            execution->kernels->evaluate(&execution->job, program, count, out);
  free(program);
  return ok;
}

/* With gaps, the list itself picks from all the codes. */
bool array_of_codes(struct execution *execution, const uint32_t *rows, bool gaps, uint32_t count,
                    struct dictionary *dictionary, struct array *array) {
  if (!array_of_row_numbers(execution, gaps ? NULL : rows, false,
                            gaps ? dictionary_count(dictionary) : count, 0, array))
    return false;
  array->dictionary = dictionary;
  array_set_tags(array, HAS_CODE);
  return !gaps || array_gather(execution, array, rows, count);
}

void array_bound_integers(struct array *array, int64_t least, int64_t most) {
  array->summarized = true;
  array->summary = summary_empty();
  summary_add(&array->summary, value_integer(least));
  summary_add(&array->summary, value_integer(most));
}

bool rows_compose(struct execution *execution, const uint32_t *outer, const uint32_t *inner,
                  uint32_t count, const uint32_t **both) {
  if (!outer || !inner) {
    *both = outer ? outer : inner;
    return true;
  }
  uint32_t *list = execution_allocate_rows(execution, count);
  *both = list;
  return list && execution->kernels->compose(&execution->job, outer, inner, count, list);
}

/* With no keys, the order of the rows is their own. */
uint32_t *rows_range(struct execution *execution, uint32_t first, uint32_t count) {
  static const struct key_layout no_keys;
  uint32_t *items = execution_allocate_rows(execution, count);
  return items && execution->kernels->order(&execution->job, &no_keys, first + count, first, count,
                                            items)
             ? items
             : NULL;
}

bool array_take(struct execution *execution, struct array *array, const uint32_t *items,
                uint32_t count) {
  array->count = count;
  return rows_compose(execution, array->vector.rows, items, count, &array->vector.rows);
}

void array_allow_gaps(struct array *array) {
  array->gaps = true;
  array->tags |= HAS_NULL;
  summary_add(&array->summary, value_null());
}

/* The vector as it is, gaps and all. */
static bool locate(struct execution *execution, const struct array *array, struct vector *vector) {
  *vector = array->vector;
  if (array->cached && !cached_vector(array->cached, &execution->job, vector))
    return false;
  vector->rows = array->vector.rows;
  return true;
}

bool array_copy(struct execution *execution, const struct array *array, struct output out) {
  struct vector vector;
  return locate(execution, array, &vector) &&
         execution->kernels->gather(&execution->job, &vector, array->count, out);
}

static bool flatten(struct execution *execution, struct array *array) {
  struct array before = *array;
  struct output out;
  if (!array_allocate(execution, before.count, before.tags, false, array, &out))
    return false;
  array->dictionary = before.dictionary;
  array->summarized = before.summarized;
  array->summary = before.summary;
  return array_copy(execution, &before, out);
}

bool array_gather(struct execution *execution, struct array *array, const uint32_t *items,
                  uint32_t count) {
  array_allow_gaps(array);
  return array_take(execution, array, items, count) && flatten(execution, array);
}

bool array_vector(struct execution *execution, const struct array *array, struct vector *vector) {
  if (!array->gaps)
    return locate(execution, array, vector);
  struct array flat = *array;
  bool ok = flatten(execution, &flat);
  *vector = flat.vector;
  return ok;
}

bool array_flat_vector(struct execution *execution, const struct array *array,
                       struct vector *vector) {
  struct array flat = *array;
  return (!flat.vector.rows || flatten(execution, &flat)) && locate(execution, &flat, vector);
}

void array_set_tags(struct array *array, unsigned tags) {
  array->tags = tags;
  if (!array->cached && !(tags & (tags - 1))) {
    array->vector.tags = NULL;
    array->vector.tag = (uint8_t)bit_width(tags >> 1);
  }
}

static bool tighten(struct execution *execution, struct array *array) {
  struct vector vector;
  if ((array->gaps && !array->cached && !flatten(execution, array)) ||
      !array_vector(execution, array, &vector) ||
      !execution->kernels->summarize(&execution->job, &vector, array->count, &array->summary))
    return false;
  array->summarized = true;
  array_set_tags(array, array->summary.tags);
  return true;
}

bool array_summarize(struct execution *execution, struct array *array, unsigned suspect) {
  if (array->summarized && !(array->summary.tags & (suspect | HAS_ERROR)))
    return true;
  return tighten(execution, array) &&
         (!(array->tags & HAS_ERROR) ||
          value_fail(value_make(TAG_ERROR, array->summary.low[TAG_ERROR]), execution->status));
}

bool array_look_for_errors(struct execution *execution, struct array *array) {
  return !(array->tags & HAS_ERROR) || tighten(execution, array);
}

/* Only the list of rows leaves the GPU, and the columns of one batch share it. */
static bool read_host_column(struct execution *execution, const struct array *array,
                             struct vector *host) {
  const uint32_t *rows = array->vector.rows;
  uint32_t count = array->count;
  if (rows && !execution->job.backend->on_host) {
    if (rows != execution->copied_rows &&
        !(execution->host_rows = execution_download(execution, rows, count * sizeof *rows)))
      return false;
    execution->copied_rows = rows;
    rows = execution->host_rows;
  }
  struct vector scattered = *host = array->cached->column->values;
  host->rows = scattered.rows = rows;
  if (!array->gaps && (!rows || count < GATHER_MIN_ROWS || execution->random_access))
    return true;

  struct output out = {job_allocate(&execution->host_job, count, sizeof *out.bits), NULL};
  if (!out.bits ||
      ((host->tags || array->gaps) && !(out.tags = job_allocate(&execution->host_job, count, 1))))
    return false;
  *host = (struct vector){.bits = out.bits, .tags = out.tags, .tag = host->tag};
  return execution->engine->cpu->kernels->gather(&execution->host_job, &scattered, count, out);
}

bool array_to_host(struct execution *execution, const struct array *array, struct vector *host) {
  bool on_host = execution->job.backend->on_host;
  uint32_t count = array->count;
  if (array->cached && (on_host || execution->random_access || !array->vector.rows ||
                        count < (cached_is_on_device(array->cached, &execution->engine->cache)
                                     ? DEVICE_GATHER_MIN_ROWS
                                     : UPLOAD_MIN_ROWS)))
    return read_host_column(execution, array, host);

  /* Values that start their block, with any tags just behind them, need no gather. */
  struct array flat = *array;
  size_t words = words_before_tags(count);
  bool compact =
      !flat.vector.tags || flat.vector.tags == (const uint8_t *)(flat.vector.bits + words);
  if ((flat.cached || flat.vector.rows || !(compact || on_host)) && !flatten(execution, &flat))
    return false;
  *host = flat.vector;
  if (on_host)
    return true;
  size_t bytes = host->tags ? words * sizeof *host->bits + count : count * sizeof *host->bits;
  if (!(host->bits = execution_download(execution, host->bits, bytes)))
    return false;
  host->tags = host->tags ? (const uint8_t *)(host->bits + words) : NULL;
  return true;
}

static struct cached_column *host_to_column(struct execution *execution, const struct vector *host,
                                            uint32_t count, struct dictionary *dictionary) {
  struct output out;
  struct column *column;
  WITH_ROOM(execution, column, column_create(execution->control, count, dictionary, &out));
  if (column && !(execution->engine->cpu->kernels->gather(&execution->host_job, host, count, out) &&
                  column_seal(execution->control, column))) {
    column_release(column);
    return NULL;
  }
  return execution_adopt_nameless(execution, column);
}

struct cached_column *array_to_column(struct execution *execution, const struct array *array) {
  size_t mark = execution->host_job.block_count;
  struct vector host;
  execution->copied_rows = NULL;
  struct cached_column *cached =
      array_to_host(execution, array, &host)
          ? host_to_column(execution, &host, array->count, array->dictionary)
          : NULL;
  execution_rewind_host(execution, mark);
  return cached;
}

struct cached_column *value_to_column(struct execution *execution, struct value value,
                                      struct dictionary *dictionary) {
  struct vector one = {.bits = &value.bits, .tag = value.tag};
  return host_to_column(execution, &one, 1, value.tag == TAG_CODE ? dictionary : NULL);
}
