#include "ext/execute/result.h"

#include <stdlib.h>

#include "ext/engine/gpu_start.h"
#include "ext/execute/execute.h"
#include "ext/execute/expression/key_exprs.h"
#include "ext/execute/load/late_fetch.h"
#include "ext/execute/relation/row_error.h"
#include "ext/execute/relation/ties.h"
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

struct result_state {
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

static int table_count(const struct result_state *state) {
  return state->execution.query->plan->table_count;
}

/* Runs all but the last sort, on the chosen backend. */
static bool execute(struct result_state *state) {
  struct execution *execution = &state->execution;
  const struct node *top = execution->query->root;
  execution_start(execution, state->choice.backend);
  state->number = top->kind == NODE_NUMBER ? top : NULL;
  top = state->number ? top->inputs[0] : top;
  state->sort = top->kind == NODE_SORT && !top->limit ? top : NULL;
  state->order = NULL;
  state->sorted_first = state->sorted_end = 0;
  state->batch = (struct relation){0};
  state->result.batch_count = 0;
  execution->kept = execution_allocate(execution, (size_t)execution->query->plan->id_count,
                                       sizeof *execution->kept);
  if (!execution->kept || !variables_compute(execution) ||
      !execute_node(execution, state->sort ? top->inputs[0] : top, &state->rows))
    return false;
  state->result.count = MINIMUM(state->rows.count, state->most_rows);
  state->result.exact = !execution->inexact;
  state->held_before_batch = execution->held_count;
  state->before_batch = execution->arena;
  return true;
}

/* What is fetched by rowid comes as one batch. */
static uint32_t rows_to_fetch(const struct result_state *state) {
  uint32_t rows = 0;
  for (int i = 0; i < table_count(state); i++)
    rows = MAXIMUM(rows, state->late[i].expected_rows);
  return rows;
}

/* Orders the places from `row` on that seem likely to be read. */
static bool sort_further(struct result_state *state, uint32_t row) {
  struct execution *execution = &state->execution;
  uint32_t limit = execution->query->limit, rest = state->rows.count - row;
  uint64_t wanted =
      MAXIMUM((uint64_t)(state->sorted_end - state->sorted_first) * SELECTION_GROWTH, FIRST_BATCH);
  wanted = MAXIMUM(wanted, rows_to_fetch(state));
  if (limit > row)
    wanted = limit - row;
  else if (state->whole || rest <= SELECTION_MIN_ROWS ||
           wanted > MAXIMUM(rest / SELECTION_SHARE, FIRST_BATCH))
    wanted = rest;
  wanted = MINIMUM(wanted, rest);

  job_drop(&execution->job, state->order);
  execution_collect(execution, 0);
  state->sorted_first = state->sorted_end = row;
  state->order = order_rows(execution, &state->rows, state->sort->keys, state->sort->key_count, row,
                            (uint32_t)wanted);
  job_retain(&execution->job, state->order);
  state->sorted_end += state->order ? (uint32_t)wanted : 0;
  return state->order;
}

static void end_batch(struct result_state *state) {
  struct execution *execution = &state->execution;
  relation_release(execution, &state->batch);
  arena_rewind(&execution->arena, state->before_batch);
  execution_release_nameless(execution, state->held_before_batch);
  job_rewind(&execution->host_job, 0);
  memset(state->result.columns, 0,
         (size_t)execution->query->output_count * sizeof(struct batch_column));
  state->result.batch_count = 0;
}

/* Makes stream->batch about `size` rows from *row, which may move back. */
static bool select_batch(struct result_state *state, uint32_t *row, uint32_t size) {
  struct execution *execution = &state->execution;
  const struct node *sort = state->sort;
  if (!sort || !keys_that_matter(execution, &state->rows, sort->keys, sort->key_count)) {
    execution_collect(execution, 0);
    return relation_slice(execution, &state->rows, *row, MINIMUM(size, state->rows.count - *row),
                          &state->batch);
  }
  if ((*row < state->sorted_first || *row >= state->sorted_end) && !sort_further(state, *row))
    return false;
  execution_collect(execution, 0);
  uint32_t misalignment = (*row - state->sorted_first) % BATCH_ALIGNMENT;
  *row -= misalignment;
  return relation_select(execution, &state->rows, state->order + (*row - state->sorted_first),
                         MINIMUM(size + misalignment, state->sorted_end - *row), false,
                         &state->batch);
}

static bool begin_batch(struct result_state *state, uint32_t row) {
  struct execution *execution = &state->execution;
  struct result *result = &state->result;
  uint32_t limit = execution->query->limit;
  uint32_t size = MAXIMUM(result->batch_count * 4, FIRST_BATCH);
  size = MINIMUM(limit > row ? limit - row : MAXIMUM(size, rows_to_fetch(state)), LARGEST_BATCH);
  if (state->whole) {
    row = 0;
    size = result->count;
  }
  end_batch(state);
  bool ok = select_batch(state, &row, size) &&
            (!state->number ||
             relation_add_numbers(execution, &state->batch, state->number->id, (int64_t)row + 1));
  for (int i = 0; ok && i < table_count(state); i++)
    ok = late_fetch_supply(&state->late[i], execution, &state->batch);
  if (!ok) {
    state->batch = (struct relation){0};
    return false;
  }
  result->batch_first = row;
  result->batch_count = state->batch.count;
  return true;
}

/* An output of the batch that covers the row. */
static bool evaluate_output(struct result_state *state, int output, uint32_t row,
                            struct array *array) {
  struct execution *execution = &state->execution;
  struct result *result = &state->result;
  const struct expr *expr = execution->query->outputs[output];
  if (row - result->batch_first >= result->batch_count && !begin_batch(state, row))
    return false;
  if (!expr)
    return status_fail(execution->status, STATUS_ERROR,
                       "SQLite read a column that it had not asked for");
  return evaluate_expr(execution, &state->batch, expr, TRANSFORM_NONE, array) &&
         (!state->whole || array_look_for_errors(execution, array));
}

static bool fill(struct result_state *state, int output, uint32_t row) {
  struct array array = {0};
  struct vector values;
  if (!evaluate_output(state, output, row, &array) ||
      !array_to_host(&state->execution, &array, &values))
    return false;
  state->result.columns[output] = (struct batch_column){values, array.dictionary, array.tags};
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

static bool copy(struct result_state *state, int output, struct output out,
                 struct batch_column *column) {
  struct execution *execution = &state->execution;
  struct array array = {0};
  if (!evaluate_output(state, output, 0, &array) ||
      (array.tags & HAS_ERROR && !array_summarize(execution, &array, 0)))
    return false;
  out.tags = array.tags & (array.tags - 1) ? out.tags : NULL;
  *column = (struct batch_column){
      {.bits = out.bits, .tags = out.tags, .tag = (uint8_t)bit_width(array.tags >> 1)},
      array.dictionary,
      array.tags};
  return copy_to_host(execution, &array, out);
}

static bool move_to_cpu(struct result_state *state) {
  struct execution *execution = &state->execution;
  return engine_fall_back(execution->engine, execution->status, &state->choice) && execute(state);
}

bool result_fill(struct result *result, int output, uint32_t row) {
  struct result_state *state = (struct result_state *)result;
  double start = control_now_ms();
  bool ok = fill(state, output, row) || (move_to_cpu(state) && fill(state, output, row));
  state->busy_ms += control_now_ms() - start;
  return ok;
}

void result_make_whole(struct result *result) {
  struct result_state *state = (struct result_state *)result;
  uint32_t limit = state->execution.query->limit;
  state->whole = true;
  state->most_rows = limit ? limit : UINT32_MAX;
  result->count = MINIMUM(result->count, state->most_rows);
  if (result->batch_first == 0 && result->batch_count == result->count)
    return;
  state->sorted_first = state->sorted_end = 0;
  end_batch(state);
}

bool result_copy(struct result *result, int output, struct output out,
                 struct batch_column *column) {
  struct result_state *state = (struct result_state *)result;
  double start = control_now_ms();
  *column = (struct batch_column){.values = {.bits = out.bits, .tag = TAG_NULL}};
  bool ok = !result->count || copy(state, output, out, column) ||
            (move_to_cpu(state) && copy(state, output, out, column));
  state->busy_ms += control_now_ms() - start;
  return ok;
}

bool result_check_errors(struct result *result, int output) {
  for (uint32_t row = 0; row < result->batch_count; row++) {
    struct value value = vector_at(&result->columns[output].values, row);
    if (value.tag == TAG_ERROR)
      return value_fail(value, ((struct result_state *)result)->execution.status);
  }
  return true;
}

/* Whether a check of ties reads columns that otherwise only the output would. */
static bool ties_need_outputs(const struct query *query) {
  for (int i = 0; i < query->plan->node_count; i++)
    if (query->plan->nodes[i]->bare_count && node_checks(query->plan->nodes[i], CHECK_ORDER))
      return true;
  return false;
}

static bool may_fetch(const struct result_state *state) {
  const struct query *query = state->execution.query;
  return (!state->whole || query->reads_all) && !ties_need_outputs(query);
}

static bool start(struct result_state *state) {
  struct execution *execution = &state->execution;
  const struct query *query = execution->query;
  struct result *result = &state->result;
  if (!(result->columns =
            execution_allocate(execution, (size_t)query->output_count, sizeof *result->columns)) ||
      !(state->late =
            execution_allocate(execution, (size_t)table_count(state), sizeof *state->late)))
    return false;
  for (int i = 0; i < table_count(state); i++)
    if (!late_fetch_begin(&state->late[i], execution, i, may_fetch(state)))
      return false;
  struct workload work = workload_measure(execution);
  if (!engine_choose(execution->engine, &work, &state->choice, execution->status))
    return false;
  state->started = true;
  if (!execute(state) && !move_to_cpu(state))
    return false;
  bool fetches = false;
  for (int i = 0; i < table_count(state); i++) {
    if (!late_fetch_decide(&state->late[i], execution, &state->rows))
      return false;
    fetches = fetches || state->late[i].count;
  }
  /* What is fetched by rowid is fetched now, while the table is as the other columns saw it. */
  uint32_t row = query->first_read;
  return !fetches || row >= result->count || begin_batch(state, row) ||
         (move_to_cpu(state) && begin_batch(state, row));
}

struct result *result_open(struct engine *engine, const struct query *query, bool whole) {
  double start_ms = control_now_ms();
  struct result_state *state = calloc(1, sizeof *state);
  if (!state) {
    status_no_memory(&query->control->status);
    return NULL;
  }
  bool ok = execution_init(&state->execution, engine, query, &EXECUTE_HOOKS);
  state->whole = whole;
  state->most_rows = UINT32_MAX;
  state->execution.random_access = whole && !query->reads_all;
  if (!ok || !start(state)) {
    result_close(&state->result, NULL);
    return NULL;
  }
  state->busy_ms = control_now_ms() - start_ms;
  return &state->result;
}

void result_close(struct result *result, struct report *report) {
  struct result_state *state = (struct result_state *)result;
  if (!state)
    return;
  struct execution *execution = &state->execution;
  bool waited = state->started && state->choice.deserves_gpu && state->choice.backend->on_host;
  uint64_t rows_in = 0;
  for (int i = 0; i < table_count(state); i++) {
    struct snapshot *snapshot = execution->query->snapshots[i];
    rows_in += snapshot->rows;
    snapshot->stats->waited_ms += waited ? state->busy_ms : 0;
  }
  if (waited)
    gpu_start_note_wait(state->busy_ms);
  if (report) {
    report_add_job(report, &state->choice, &execution->job);
    report->rows_in = rows_in;
    reading_add(&report->reading, execution->reading);
    report->load_ms += execution->load_ms;
    report->run_ms += state->busy_ms - execution->load_ms;
  }
  execution_end(execution);
  free(state);
}
