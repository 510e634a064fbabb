#include "ext/engine/result.h"

#include <stdlib.h>

#include "ext/engine/display.h"

enum {
  FIRST_BATCH = 1024,
  LARGEST_BATCH = 65536,
  /* A batch starts a multiple of this into the sorted rows, which keeps its list aligned. */
  BATCH_ALIGNMENT = 64,
  /* A selection of more than this fraction of the rows saves little over sorting them all. */
  SELECTION_SHARE = 32,
  SELECTION_GROWTH = 16,
  /* Up to this many rows, a selection costs about what a sort does. */
  SELECTION_MIN_ROWS = 16384
};

struct execution {
  struct result result;
  struct run run;
  struct choice choice;
  struct display display;
  bool whole, started;

  const struct step *sort;           /* the last step, if it is a sort still to be done */
  uint32_t sorted_first, sorted_end; /* the places in run.pending_order */
  int batch_level;                   /* where each batch is pushed */
  size_t held_before_batch;
  double busy_ms;
};

static bool run_outer_group(struct execution *execution) {
  struct run *run = &execution->run;
  return run_count(run) == 0 || run_group(run, run->query->outer);
}

/* Runs all but the last sort, on the chosen backend. */
static bool execute(struct execution *execution) {
  struct run *run = &execution->run;
  const struct query *query = run->query;
  const struct plan *plan = query->plan;
  run_start(run, execution->choice.backend);
  run->slots[query_position_slot(plan)].level = plan->step_count;

  const struct step *last = plan->step_count ? &plan->steps[plan->step_count - 1] : NULL;
  bool own_sort = last && last->kind == STEP_SORT && !query->outer && !query->condition_count;
  bool outer_sort = query->outer && query->outer->kind == STEP_SORT;
  execution->sort = own_sort ? last : outer_sort ? query->outer : NULL;
  if (!run_steps(run, plan->step_count - own_sort) ||
      !run_conditions(run, &execution->result.exact) ||
      (query->outer && !outer_sort && !run_outer_group(execution)))
    return false;
  execution->result.count = run_count(run);
  execution->result.batch_count = 0;
  execution->batch_level = run->top + 1;
  execution->sorted_first = execution->sorted_end = 0;
  execution->held_before_batch = run->held_count;
  return true;
}

/* Orders the places from `row` on that seem likely to be read. */
static bool sort_further(struct execution *execution, uint32_t row) {
  struct run *run = &execution->run;
  uint32_t limit = run->query->limit, rest = run_count(run) - row;
  uint64_t wanted = MAXIMUM(
      (uint64_t)(execution->sorted_end - execution->sorted_first) * SELECTION_GROWTH, FIRST_BATCH);
  wanted = MAXIMUM(wanted, execution->display.expected_rows); /* they are fetched as one batch */
  if (limit > row)
    wanted = limit - row;
  else if (execution->whole || rest <= SELECTION_MIN_ROWS ||
           wanted > MAXIMUM(rest / SELECTION_SHARE, FIRST_BATCH))
    wanted = rest;
  wanted = MINIMUM(wanted, rest);

  run->pending_order = NULL;
  run_sweep(run, 0);
  run->pending_order =
      run_order(run, execution->sort->keys, execution->sort->key_count, row, (uint32_t)wanted);
  if (!run->pending_order)
    return false;
  execution->sorted_first = row;
  execution->sorted_end = row + (uint32_t)wanted;
  return true;
}

static void end_batch(struct execution *execution) {
  struct run *run = &execution->run;
  if (run->top == execution->batch_level)
    run_pop(run);
  display_forget_batch(&execution->display, run);
  run_let_go(run, execution->held_before_batch);
  job_rewind(&run->host_job, 0);
  memset(execution->result.columns, 0,
         (size_t)run->query->output_count * sizeof(struct batch_column));
  execution->result.batch_count = 0;
}

static bool begin_batch(struct execution *execution, uint32_t row) {
  struct run *run = &execution->run;
  struct result *result = &execution->result;
  uint32_t limit = run->query->limit;
  uint32_t size = MAXIMUM(result->batch_count * 4, FIRST_BATCH);
  size = MINIMUM(limit > row ? limit - row : MAXIMUM(size, execution->display.expected_rows),
                 LARGEST_BATCH);
  if (execution->whole) {
    row = 0;
    size = result->count;
  }
  end_batch(execution);

  const struct step *sort = execution->sort;
  const uint32_t *rows = NULL;
  uint32_t end = result->count;
  if (sort && keys_that_matter(run, sort->keys, sort->key_count)) {
    if ((row < execution->sorted_first || row >= execution->sorted_end) &&
        !sort_further(execution, row))
      return false;
    uint32_t misalignment = (row - execution->sorted_first) % BATCH_ALIGNMENT;
    row -= misalignment;
    size += misalignment;
    rows = run->pending_order + (row - execution->sorted_first);
    end = execution->sorted_end;
  }
  size = MINIMUM(size, end - row);
  run_sweep(run, 0);
  if (!rows && row && !(rows = run_order(run, NULL, 0, row, size)))
    return false;
  run_push(run, rows, size);
  if (!display_supply_batch(&execution->display, run))
    return false;
  result->batch_first = row;
  result->batch_count = size;
  return true;
}

/* With the plan's own sort still pending, its rows' positions are the result's. */
static bool number_batch(struct execution *execution, struct batch_column *column) {
  const struct result *result = &execution->result;
  uint64_t *numbers = job_allocate(&execution->run.host_job, result->batch_count, sizeof *numbers);
  for (uint32_t i = 0; numbers && i < result->batch_count; i++)
    numbers[i] = (uint64_t)result->batch_first + i + 1;
  *column = (struct batch_column){{.bits = numbers, .tag = TAG_INTEGER}, NULL, HAS_INTEGER};
  return numbers;
}

static bool fill(struct execution *execution, int output, uint32_t row) {
  struct run *run = &execution->run;
  struct result *result = &execution->result;
  const struct query *query = run->query;
  const struct expr *expr = query->outputs[output];
  if (row - result->batch_first >= result->batch_count && !begin_batch(execution, row))
    return false;
  if (!expr)
    return status_fail(run->status, STATUS_ERROR, "SQLite read a column that it had not asked for");
  if (expr->kind == EXPR_SLOT && expr->slot == query_position_slot(query->plan) && !query->outer &&
      !query->condition_count)
    return number_batch(execution, &result->columns[output]);

  struct series series;
  struct vector values;
  if (!series_of_expr(run, expr, TRANSFORM_NONE, &series) ||
      (execution->whole && !series_look_for_errors(run, &series)) ||
      !series_to_host(run, &series, result->batch_count, &values))
    return false;
  result->columns[output] = (struct batch_column){values, series.dictionary, series.tags};
  return true;
}

static bool move_to_cpu(struct execution *execution) {
  struct run *run = &execution->run;
  return engine_fall_back(run->engine, run->status, &execution->choice) && execute(execution);
}

bool result_fill(struct result *result, int output, uint32_t row) {
  struct execution *execution = (struct execution *)result;
  double start = engine_now_ms();
  bool ok =
      fill(execution, output, row) || (move_to_cpu(execution) && fill(execution, output, row));
  execution->busy_ms += engine_now_ms() - start;
  return ok;
}

static bool start(struct execution *execution) {
  struct run *run = &execution->run;
  struct result *result = &execution->result;
  result->columns = arena_allocate(&run->arena, (size_t)run->query->output_count,
                                   sizeof *result->columns, run->status);
  if (!result->columns || !display_load_sources(&execution->display, run, !execution->whole))
    return false;
  struct workload work = run_workload(run);
  if (!engine_choose(run->engine, &work, &execution->choice, run->status))
    return false;
  execution->started = true;
  if (!(execute(execution) || move_to_cpu(execution)) ||
      !display_decide(&execution->display, run, result->count))
    return false;
  /* What is fetched by rowid is fetched now, while the table is as the other columns saw it. */
  uint32_t row = run->query->first_read;
  return execution->display.count == 0 || row >= result->count || begin_batch(execution, row) ||
         (move_to_cpu(execution) && begin_batch(execution, row));
}

struct result *result_open(struct engine *engine, const struct query *query, bool whole) {
  double start_ms = engine_now_ms();
  struct execution *execution = calloc(1, sizeof *execution);
  if (!execution) {
    status_no_memory(&query->control->status);
    return NULL;
  }
  bool ok = run_init(&execution->run, engine, query);
  execution->whole = execution->run.random_access = whole;
  if (!ok || !start(execution)) {
    result_close(&execution->result, NULL);
    return NULL;
  }
  execution->busy_ms = engine_now_ms() - start_ms;
  return &execution->result;
}

void result_close(struct result *result, struct report *report) {
  struct execution *execution = (struct execution *)result;
  if (!execution)
    return;
  struct run *run = &execution->run;
  if (report) {
    report_add_job(report, &execution->choice, &run->job);
    report->rows_in = run->query->snapshot->rows;
    report->load_ms += run->load_ms;
    report->run_ms += execution->busy_ms - run->load_ms;
  }
  if (execution->started && execution->choice.deserves_gpu && execution->choice.backend->on_host) {
    run->query->snapshot->waited_ms += execution->busy_ms;
    engine_waited(run->engine, execution->busy_ms);
  }
  run_end(run);
  free(execution);
}

static bool warm_columns(struct run *run) {
  struct engine *engine = run->engine;
  int backend = engine->settings.backend;
  struct backend *gpu = backend == BACKEND_CPU ? NULL : engine_gpu(engine, run->status);
  if (!gpu && backend == BACKEND_GPU)
    return false;
  run_start(run, gpu ? gpu : engine->cpu);
  for (int i = 0; i < run->query->plan->slot_count; i++) {
    struct series series = run->slots[i].series;
    struct vector vector;
    if (!series.cached)
      continue;
    if (!series_transform(run, &series, transform_rank(COLLATION_BINARY)))
      return false;
    struct choice choice = {.backend = run->job.backend};
    if (!series_vector(run, &series, &vector) && !engine_fall_back(engine, run->status, &choice))
      return false;
  }
  run->status->code = STATUS_OK;
  return true;
}

bool result_preload(struct engine *engine, const struct query *query, bool warm) {
  struct run run;
  struct display display = {0};
  bool ok = run_init(&run, engine, query) && display_load_sources(&display, &run, false) &&
            (!warm || warm_columns(&run));
  run_end(&run);
  return ok;
}
