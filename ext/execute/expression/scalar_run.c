#include "ext/execute/expression/scalar_run.h"

#include <stdlib.h>

#include "ext/column/dictionary.h"
#include "ext/execute/expression/host_expr.h"
#include "ext/execute/expression/scalar_code.h"

/* Under a GPU, the CPU still takes so few rows; and more of them, if that saves an upload. */
enum { LEAST_DEVICE_ROWS = 512, LEAST_UPLOAD_ROWS = 32768 };

/* A nested expression may copy its strings a few times, and spell some numbers. */
enum { COPIES = 3, SPARE_ROOM = 128 };

struct scalar_task {
  struct execution *execution;
  struct job *job; /* that the program runs in */
  struct output out;
  struct scalar_results results;
  struct pool pool; /* the results' strings */
};

static struct job *choose_job(struct execution *execution, const struct scalar_code *code,
                              uint32_t count) {
  bool uploads = false;
  for (int i = 0; i < code->input_count; i++) {
    const struct array *input = code->inputs[i];
    const struct cached_column *owner = execution_find_strings(execution, input->dictionary);
    uploads |= (input->cached && !cached_is_on_device(input->cached, &execution->engine->cache)) ||
               (input->tags & HAS_CODE &&
                !(owner && cached_has_device_strings(owner, &execution->engine->cache)));
  }
  return execution->job.backend->on_host ||
                 count >= (uploads ? LEAST_UPLOAD_ROWS : LEAST_DEVICE_ROWS)
             ? &execution->job
             : &execution->host_job;
}

static bool locate_input(struct scalar_task *task, const struct array *array,
                         struct scalar_input *input) {
  struct execution *execution = task->execution;
  if (!(task->job == &execution->job ? array_vector : array_to_host)(execution, array,
                                                                     &input->values))
    return false;
  if (!(array->tags & HAS_CODE))
    return true;
  struct cached_column *owner = execution_hold_strings(execution, array->dictionary);
  return owner && cached_strings(owner, task->job, &input->strings);
}

static bool run_program(struct scalar_task *task, const struct expr *expr, struct scalar_code *code,
                        uint32_t count) {
  const struct query *query = task->execution->query;
  struct scalar_program *program = &code->program;
  uint64_t longest = program->byte_count;
  for (int i = 0; i < code->input_count; i++) {
    const struct array *array = code->inputs[i];
    longest += array->tags & HAS_CODE ? array->dictionary->longest : 0;
    if (!locate_input(task, array, &program->inputs[i]))
      return false;
  }
  program->room = (uint32_t)MINIMUM(MAXIMUM(longest * COPIES + SPARE_ROOM, LEAST_ROOM), MOST_ROOM);
  program->environment.dialect = query->dialect;
  program->environment.now = expr->reads_dates ? query->host->now(query->context) : 0;
  job_note(&task->execution->job, "scalar functions");
  return scalar_compute(task->job, program, count, task->out, &task->results);
}

static bool fetch_strings(struct scalar_task *task) {
  const struct scalar_results *results = &task->results;
  if (!results->string_count)
    return true;
  void *entries = pool_add_block(&task->pool, results->string_bytes, results->string_count);
  return (entries || status_no_memory(task->execution->status)) &&
         task->job->backend->kernels->download(task->job, entries, results->strings,
                                               results->string_bytes);
}

/* After a run on the CPU under a GPU. */
static bool move_to_device(struct scalar_task *task, struct output out, uint32_t count) {
  struct execution *execution = task->execution;
  struct scalar_results *results = &task->results;
  const struct kernels *kernels = execution->kernels;
  return kernels->upload(&execution->job, out.bits, task->out.bits, count * sizeof *out.bits) &&
         kernels->upload(&execution->job, out.tags, task->out.tags, count) &&
         (results->odd_items = execution_upload(execution, results->odd_items,
                                                results->odd_count * sizeof(uint32_t)));
}

/* Copies a column's values, with its strings added to the pool and their codes to match. */
static bool recode_into_pool(struct scalar_task *task, const struct column *column,
                             struct output copy) {
  uint32_t *codes = /* each plus one */
      calloc(column->dictionary ? column->dictionary->count : 1, sizeof *codes);
  bool ok = codes;
  for (uint32_t row = 0; ok && row < column->count; row++) {
    struct datum datum = column_at(column, row);
    if (datum.value.tag == TAG_CODE) {
      uint32_t *code = &codes[datum.value.bits];
      ok = *code || pool_add(&task->pool, datum.string);
      *code = *code ? *code : task->pool.count;
      datum.value.bits = *code - 1;
    }
    output_set(copy, row, datum.value);
  }
  free(codes);
  return ok || status_no_memory(task->execution->status);
}

static bool fill_odd_rows(struct scalar_task *task, const struct expr_inputs *inputs,
                          const struct expr *expr, enum transform conversion, struct output out) {
  struct execution *execution = task->execution;
  uint32_t count = task->results.odd_count, *items = task->results.odd_items;
  struct expr_inputs odd;
  const struct cached_column *answers = expr_inputs_take(execution, inputs, items, count, &odd)
                                            ? host_expr_evaluate(execution, &odd, expr, conversion)
                                            : NULL;
  struct output copy;
  if (!answers || !(copy.bits = job_allocate(&execution->host_job, count, sizeof *copy.bits + 1)))
    return false;
  copy.tags = (uint8_t *)(copy.bits + count);
  task->results.tags |= answers->column->summary.tags;
  const uint64_t *bits =
      recode_into_pool(task, answers->column, copy)
          ? execution_upload(execution, copy.bits, count * (sizeof *copy.bits + 1))
          : NULL;
  return bits && execution->kernels->scatter(
                     &execution->job,
                     &(struct vector){.bits = bits, .tags = (const uint8_t *)(bits + count)}, items,
                     count, out);
}

static bool finish_array(struct scalar_task *task, struct array *array) {
  struct execution *execution = task->execution;
  array_set_tags(array, task->results.tags);
  if (!task->pool.count)
    return true;
  struct dictionary *dictionary =
      dictionary_from_pool(execution->control, &task->pool, ENCODING_UTF8);
  bool held = dictionary && execution_hold_strings(execution, dictionary);
  array->dictionary = dictionary;
  dictionary_release(dictionary);
  return held;
}

static bool run_code(struct execution *execution, const struct expr_inputs *inputs,
                     const struct expr *expr, enum transform conversion, struct scalar_code *code,
                     struct array *array) {
  uint32_t count = inputs->count;
  struct scalar_task task = {execution, .job = choose_job(execution, code, count)};
  struct output out;
  if (!array_allocate(execution, count, HAS_NULL | HAS_CODE, true, array, &out))
    return false;
  size_t mark = execution->job.block_count, host_mark = execution->host_job.block_count;
  bool moves = task.job != &execution->job;
  task.out = out;
  execution->copied_rows = NULL;
  bool ok = !moves || ((task.out.bits = job_allocate(task.job, count, sizeof *out.bits)) &&
                       (task.out.tags = job_allocate(task.job, count, 1)));
  ok = ok && run_program(&task, expr, code, count) && fetch_strings(&task) &&
       (!moves || move_to_device(&task, out, count)) &&
       (!task.results.odd_count || fill_odd_rows(&task, inputs, expr, conversion, out)) &&
       finish_array(&task, array);
  pool_clear(&task.pool);
  job_rewind(&execution->job, mark);
  execution_rewind_host(execution, host_mark);
  return ok;
}

static bool compute_on_host(struct execution *execution, const struct expr_inputs *inputs,
                            const struct expr *expr, enum transform conversion,
                            struct array *array) {
  struct cached_column *cached = host_expr_evaluate(execution, inputs, expr, conversion);
  if (cached)
    *array = array_of_cached(cached, NO_TABLE);
  return cached;
}

/* Whether every row would come to a call that only the host can make. */
static bool always_needs_host(const struct expr *expr) {
  if (!expr->on_host || expr_is_host_call(expr))
    return expr->on_host;
  if (expr_is_operation(expr, OP_CHOOSE) || expr_is_operation(expr, OP_COALESCE))
    return always_needs_host(expr->operands[expr->operation == OP_CHOOSE]);
  for (int i = 0; i < expr->operand_count; i++)
    if (always_needs_host(expr->operands[i]))
      return true;
  return false;
}

bool scalar_run(struct execution *execution, const struct expr_inputs *inputs,
                const struct expr *expr, enum transform conversion, struct array *array) {
  if (execution->query->host_only || always_needs_host(expr))
    return compute_on_host(execution, inputs, expr, conversion, array);
  struct scalar_code *code = scalar_code_make(execution, inputs, expr, conversion);
  return code && (code->fits ? run_code(execution, inputs, expr, conversion, code, array)
                             : compute_on_host(execution, inputs, expr, conversion, array));
}
