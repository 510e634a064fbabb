#include "ext/execute/result.h"

#include <stdlib.h>

#include "ext/engine/gpu_start.h"
#include "ext/execute/aggregate/group_ties.h"
#include "ext/execute/execute.h"
#include "ext/execute/expression/keys.h"
#include "ext/execute/load/late_fetch.h"
#include "ext/execute/relation/row_error.h"
#include "ext/execute/variables.h"
#include "ext/execute/workload.h"

enum {
  FIRST_BATCH = 1024,
  LARGEST_BATCH = 65536,
  /* A batch starts a multiple of this into the sorted rows, which keeps its list aligned. */
  BATCH_ALIGNMENT = 64,
  /* A selection of more than this fraction of the rows saves little over sorting them all. */
  SELECTION_SHARE = 32,
  SELECTION_GROWTH = 16,
  /* Up to this many rows, a selection costs about what a sort does. */
  SELECTION_MIN_ROWS = 16384,
  /* For fewer values than this, a column may not be worth having on the GPU. */
  DIRECT_COPY_MIN_ROWS = 32768
};

struct stream {
  struct result result;
  struct execution execution;
  struct choice choice;
  struct late_fetch *late; /* one for each table */
  bool whole, started;
  uint32_t most_rows;
  double busy_ms;

  /* The nodes on top that are done a batch at a time, or NULL; and the rows below them. */
  const struct node *sort, *number;
  struct relation rows;
  const uint32_t *order;             /* retained */
  uint32_t sorted_first, sorted_end; /* the places in `order` */

  struct relation batch;
  size_t held_before_batch;
  struct arena before_batch;
};

static int table_count(const struct stream *stream) {
  return stream->execution.query->plan->table_count;
}

/* Runs all but the last sort, on the chosen backend. */
static bool execute(struct stream *stream) {
  struct execution *execution = &stream->execution;
  const struct node *top = execution->query->root;
  execution_start(execution, stream->choice.backend);
  stream->number = top->kind == NODE_NUMBER ? top : NULL;
  top = stream->number ? top->inputs[0] : top;
  stream->sort = top->kind == NODE_SORT && !top->limit ? top : NULL;
  stream->order = NULL;
  stream->sorted_first = stream->sorted_end = 0;
  stream->batch = (struct relation){0};
  stream->result.batch_count = 0;
  execution->kept = execution_allocate(execution, (size_t)execution->query->plan->id_count,
                                       sizeof *execution->kept);
  if (!execution->kept || !variables_compute(execution) ||
      !execute_node(execution, stream->sort ? top->inputs[0] : top, &stream->rows))
    return false;
  stream->result.count = MINIMUM(stream->rows.count, stream->most_rows);
  stream->result.exact = !execution->inexact;
  stream->held_before_batch = execution->held_count;
  stream->before_batch = execution->arena;
  return true;
}

/* What is fetched by rowid comes as one batch. */
static uint32_t rows_to_fetch(const struct stream *stream) {
  uint32_t rows = 0;
  for (int i = 0; i < table_count(stream); i++)
    rows = MAXIMUM(rows, stream->late[i].expected_rows);
  return rows;
}

/* Orders the places from `row` on that seem likely to be read. */
static bool sort_further(struct stream *stream, uint32_t row) {
  struct execution *execution = &stream->execution;
  uint32_t limit = execution->query->limit, rest = stream->rows.count - row;
  uint64_t wanted = MAXIMUM(
      (uint64_t)(stream->sorted_end - stream->sorted_first) * SELECTION_GROWTH, FIRST_BATCH);
  wanted = MAXIMUM(wanted, rows_to_fetch(stream));
  if (limit > row)
    wanted = limit - row;
  else if (stream->whole || rest <= SELECTION_MIN_ROWS ||
           wanted > MAXIMUM(rest / SELECTION_SHARE, FIRST_BATCH))
    wanted = rest;
  wanted = MINIMUM(wanted, rest);

  job_drop(&execution->job, stream->order);
  execution_collect(execution, 0);
  stream->sorted_first = stream->sorted_end = row;
  stream->order = order_rows(execution, &stream->rows, stream->sort->keys, stream->sort->key_count,
                             row, (uint32_t)wanted);
  job_retain(&execution->job, stream->order);
  stream->sorted_end += stream->order ? (uint32_t)wanted : 0;
  return stream->order;
}

static void end_batch(struct stream *stream) {
  struct execution *execution = &stream->execution;
  relation_release(execution, &stream->batch);
  arena_rewind(&execution->arena, stream->before_batch);
  execution_release_nameless(execution, stream->held_before_batch);
  job_rewind(&execution->host_job, 0);
  memset(stream->result.columns, 0,
         (size_t)execution->query->output_count * sizeof(struct batch_column));
  stream->result.batch_count = 0;
}

/* Makes stream->batch about `size` rows from *row, which may move back. */
static bool select_batch(struct stream *stream, uint32_t *row, uint32_t size) {
  struct execution *execution = &stream->execution;
  const struct node *sort = stream->sort;
  if (!sort || !keys_that_matter(execution, &stream->rows, sort->keys, sort->key_count)) {
    execution_collect(execution, 0);
    return relation_slice(execution, &stream->rows, *row, MINIMUM(size, stream->rows.count - *row),
                          &stream->batch);
  }
  if ((*row < stream->sorted_first || *row >= stream->sorted_end) && !sort_further(stream, *row))
    return false;
  execution_collect(execution, 0);
  uint32_t misalignment = (*row - stream->sorted_first) % BATCH_ALIGNMENT;
  *row -= misalignment;
  return relation_select(execution, &stream->rows, stream->order + (*row - stream->sorted_first),
                         MINIMUM(size + misalignment, stream->sorted_end - *row), false,
                         &stream->batch);
}

static bool begin_batch(struct stream *stream, uint32_t row) {
  struct execution *execution = &stream->execution;
  struct result *result = &stream->result;
  uint32_t limit = execution->query->limit;
  uint32_t size = MAXIMUM(result->batch_count * 4, FIRST_BATCH);
  size = MINIMUM(limit > row ? limit - row : MAXIMUM(size, rows_to_fetch(stream)), LARGEST_BATCH);
  if (stream->whole) {
    row = 0;
    size = result->count;
  }
  end_batch(stream);
  bool ok = select_batch(stream, &row, size) &&
            (!stream->number ||
             relation_add_numbers(execution, &stream->batch, stream->number->id, (int64_t)row + 1));
  for (int i = 0; ok && i < table_count(stream); i++)
    ok = late_fetch_supply(&stream->late[i], execution, &stream->batch);
  if (!ok) {
    stream->batch = (struct relation){0};
    return false;
  }
  result->batch_first = row;
  result->batch_count = stream->batch.count;
  return true;
}

/* An output of the batch that covers the row. */
static bool evaluate_output(struct stream *stream, int output, uint32_t row, struct array *array) {
  struct execution *execution = &stream->execution;
  struct result *result = &stream->result;
  const struct expr *expr = execution->query->outputs[output];
  if (row - result->batch_first >= result->batch_count && !begin_batch(stream, row))
    return false;
  if (!expr)
    return status_fail(execution->status, STATUS_ERROR,
                       "SQLite read a column that it had not asked for");
  return evaluate_expr(execution, &stream->batch, expr, TRANSFORM_NONE, array) &&
         (!stream->whole || array_look_for_errors(execution, array));
}

static bool fill(struct stream *stream, int output, uint32_t row) {
  struct array array = {0};
  struct vector values;
  if (!evaluate_output(stream, output, row, &array) ||
      !array_to_host(&stream->execution, &array, &values))
    return false;
  stream->result.columns[output] = (struct batch_column){values, array.dictionary, array.tags};
  return true;
}

/* The values go straight to their place: by one gather on the host, or by one on the GPU and a
 * download. */
static bool copy_to_host(struct execution *execution, const struct array *array,
                         struct output out) {
  if (execution->job.backend->on_host)
    return array_copy(execution, array, out);
  struct vector host;
  if (array->count < DIRECT_COPY_MIN_ROWS || (array->cached && !array->vector.rows))
    return array_to_host(execution, array, &host) &&
           execution->engine->cpu->kernels->gather(&execution->host_job, &host, array->count, out);
  struct job *job = &execution->job;
  struct array flat;
  struct output device;
  if (!array_allocate(execution, array->count, array->tags, false, &flat, &device) ||
      !array_copy(execution, array, device) ||
      !execution->kernels->download(job, out.bits, device.bits, array->count * sizeof *out.bits) ||
      (out.tags && !execution->kernels->download(job, out.tags, device.tags, array->count)))
    return false;
  job_release(job, device.bits);
  return true;
}

static bool copy(struct stream *stream, int output, struct output out,
                 struct batch_column *column) {
  struct execution *execution = &stream->execution;
  struct array array = {0};
  if (!evaluate_output(stream, output, 0, &array) ||
      (array.tags & HAS_ERROR && !array_summarize(execution, &array, 0)))
    return false;
  out.tags = array.tags & (array.tags - 1) ? out.tags : NULL;
  *column = (struct batch_column){
      {.bits = out.bits, .tags = out.tags, .tag = (uint8_t)bit_width(array.tags >> 1)},
      array.dictionary,
      array.tags};
  return copy_to_host(execution, &array, out);
}

static bool move_to_cpu(struct stream *stream) {
  struct execution *execution = &stream->execution;
  return engine_fall_back(execution->engine, execution->status, &stream->choice) && execute(stream);
}

bool result_fill(struct result *result, int output, uint32_t row) {
  struct stream *stream = (struct stream *)result;
  double start = control_now_ms();
  bool ok = fill(stream, output, row) || (move_to_cpu(stream) && fill(stream, output, row));
  stream->busy_ms += control_now_ms() - start;
  return ok;
}

void result_make_whole(struct result *result) {
  struct stream *stream = (struct stream *)result;
  uint32_t limit = stream->execution.query->limit;
  stream->whole = true;
  stream->most_rows = limit ? limit : UINT32_MAX;
  result->count = MINIMUM(result->count, stream->most_rows);
  if (result->batch_first == 0 && result->batch_count == result->count)
    return;
  stream->sorted_first = stream->sorted_end = 0;
  end_batch(stream);
}

bool result_copy(struct result *result, int output, struct output out,
                 struct batch_column *column) {
  struct stream *stream = (struct stream *)result;
  double start = control_now_ms();
  *column = (struct batch_column){.values = {.bits = out.bits, .tag = TAG_NULL}};
  bool ok = !result->count || copy(stream, output, out, column) ||
            (move_to_cpu(stream) && copy(stream, output, out, column));
  stream->busy_ms += control_now_ms() - start;
  return ok;
}

bool result_check_errors(struct result *result, int output) {
  for (uint32_t row = 0; row < result->batch_count; row++) {
    struct value value = vector_at(&result->columns[output].values, row);
    if (value.tag == TAG_ERROR)
      return value_fail(value, ((struct stream *)result)->execution.status);
  }
  return true;
}

static bool may_fetch(const struct stream *stream) {
  const struct query *query = stream->execution.query;
  return (!stream->whole || query->reads_all) && !ties_need_outputs(query);
}

static bool start(struct stream *stream) {
  struct execution *execution = &stream->execution;
  const struct query *query = execution->query;
  struct result *result = &stream->result;
  if (!(result->columns =
            execution_allocate(execution, (size_t)query->output_count, sizeof *result->columns)) ||
      !(stream->late =
            execution_allocate(execution, (size_t)table_count(stream), sizeof *stream->late)))
    return false;
  for (int i = 0; i < table_count(stream); i++)
    if (!late_fetch_begin(&stream->late[i], execution, i, may_fetch(stream)))
      return false;
  struct workload work = workload_measure(execution);
  if (!engine_choose(execution->engine, &work, &stream->choice, execution->status))
    return false;
  stream->started = true;
  if (!execute(stream) && !move_to_cpu(stream))
    return false;
  bool fetches = false;
  for (int i = 0; i < table_count(stream); i++) {
    if (!late_fetch_decide(&stream->late[i], execution, &stream->rows))
      return false;
    fetches = fetches || stream->late[i].count;
  }
  /* What is fetched by rowid is fetched now, while the table is as the other columns saw it. */
  uint32_t row = query->first_read;
  return !fetches || row >= result->count || begin_batch(stream, row) ||
         (move_to_cpu(stream) && begin_batch(stream, row));
}

struct result *result_open(struct engine *engine, const struct query *query, bool whole) {
  double start_ms = control_now_ms();
  struct stream *stream = calloc(1, sizeof *stream);
  if (!stream) {
    status_no_memory(&query->control->status);
    return NULL;
  }
  bool ok = execution_init(&stream->execution, engine, query);
  stream->whole = whole;
  stream->most_rows = UINT32_MAX;
  stream->execution.random_access = whole && !query->reads_all;
  if (!ok || !start(stream)) {
    result_close(&stream->result, NULL);
    return NULL;
  }
  stream->busy_ms = control_now_ms() - start_ms;
  return &stream->result;
}

void result_close(struct result *result, struct report *report) {
  struct stream *stream = (struct stream *)result;
  if (!stream)
    return;
  struct execution *execution = &stream->execution;
  bool waited = stream->started && stream->choice.deserves_gpu && stream->choice.backend->on_host;
  uint64_t rows_in = 0;
  for (int i = 0; i < table_count(stream); i++) {
    struct snapshot *snapshot = execution->query->snapshots[i];
    rows_in += snapshot->rows;
    snapshot->spending->waited_ms += waited ? stream->busy_ms : 0;
  }
  if (waited)
    gpu_start_note_wait(stream->busy_ms);
  if (report) {
    report_add_job(report, &stream->choice, &execution->job);
    report->rows_in = rows_in;
    reading_add(&report->reading, execution->reading);
    report->load_ms += execution->load_ms;
    report->run_ms += stream->busy_ms - execution->load_ms;
  }
  execution_end(execution);
  free(stream);
}
