#include "ext/engine/choice.h"

#include <stdio.h>

#include "ext/engine/gpu_start.h"
#include "ext/engine/memory_limit.h"

/* Rough rates, for deciding whether an upload pays. */
static const double UPLOAD_BYTES_PER_MS = 10e6;
static const double SORTED_ROWS_PER_THREAD_MS = 25e3;

/* GPU memory for work, in bytes a row. */
static const size_t WORKING_BYTES[] = {[EFFORT_SCAN] = 1, [EFFORT_SELECT] = 4, [EFFORT_SORT] = 24};

/* On an H200's host, a top 100 and a GROUP BY pay on the GPU from a quarter of the rows that a sum
 * does. */
enum { SELECT_OVER_SCAN = 4 };

static bool choose(struct choice *choice, struct backend *backend, const char *reason) {
  choice->backend = backend;
  size_t length = strnlen(reason, sizeof choice->reason - 1);
  memcpy(choice->reason, reason, length);
  choice->reason[length] = '\0';
  return true;
}

/* Past the limit the CPU is the faster choice: it reads a column in less time than a copy to the
 * GPU takes, and streaming would pay for that copy in every query. Other programs take and free the
 * card's memory, so the limit is reviewed before a large upload, and before it turns a query away.
 */
static bool choose_gpu_if_it_fits(struct engine *engine, const struct workload *work,
                                  struct choice *choice, const char *reason) {
  size_t copies = engine->card_is_integrated && !engine->settings.gpu_memory_limit ? 2 : 1;
  size_t needed = copies * work->bytes + (size_t)work->rows * WORKING_BYTES[work->effort];
  if (work->upload_bytes >= MUCH_MEMORY || needed > engine->gpu->limit)
    memory_limit_review_gpu(engine);
  if (needed > engine->gpu->limit)
    return choose(choice, engine->cpu, "too large for gpu_memory_limit");
  return choose(choice, engine->gpu, reason);
}

/* On the CPU. Anything less than a sort takes less than uploading its columns would. */
static double expected_ms(const struct engine *engine, const struct workload *work) {
  return work->effort == EFFORT_SORT
             ? work->rows / (SORTED_ROWS_PER_THREAD_MS * engine->settings.threads)
             : 0;
}

/* An upload is an investment, made once the CPU has cost as much or is about to. */
static bool upload_pays(const struct engine *engine, const struct workload *work) {
  return work->waited_ms + expected_ms(engine, work) >=
         (double)work->upload_bytes / UPLOAD_BYTES_PER_MS;
}

static bool choose_automatically(struct engine *engine, const struct workload *work,
                                 struct choice *choice) {
  const struct policies *policies = &engine->settings.policies;
  int least =
      work->effort == EFFORT_SORT
          ? policies->sort.gpu_min_rows
          : policies->reduce.gpu_min_rows / (work->effort == EFFORT_SELECT ? SELECT_OVER_SCAN : 1);
  if (work->rows < (uint32_t)MAXIMUM(least, 1))
    return choose(choice, engine->cpu, "small input");

  enum gpu_state state = gpu_current_state(engine->settings.device);
  choice->deserves_gpu = state != GPU_UNAVAILABLE;
  const char *objection = state == GPU_NOT_STARTED ? gpu_start_if_earned(engine->settings.device,
                                                                         expected_ms(engine, work))
                                                   : NULL;
  if (state == GPU_NOT_STARTED || state == GPU_STARTING)
    return choose(choice, engine->cpu, objection ? objection : "CUDA is starting");
  struct status status;
  struct gpu_description card;
  if ((state != GPU_READY && !engine_describe_gpu(engine, &card, &status)) ||
      !engine_gpu(engine, &status))
    return choose(choice, engine->cpu, status.message);
  if (!upload_pays(engine, work))
    return choose(choice, engine->cpu, "an upload would cost more than it saves so far");
  return choose_gpu_if_it_fits(engine, work, choice,
                               work->upload_bytes ? "worth an upload" : "columns are on the GPU");
}

bool engine_choose(struct engine *engine, const struct workload *work, struct choice *choice,
                   struct status *status) {
  choice->deserves_gpu = false;
  if (engine->settings.backend == BACKEND_CPU)
    return choose(choice, engine->cpu, "backend is cpu");
  if (engine->settings.backend == BACKEND_AUTO)
    return choose_automatically(engine, work, choice);
  return engine_gpu(engine, status) &&
         choose_gpu_if_it_fits(engine, work, choice, "backend is gpu");
}

bool engine_fall_back(struct engine *engine, struct status *status, struct choice *choice) {
  bool broken = status->code == STATUS_DEVICE && engine->settings.backend != BACKEND_GPU;
  if (choice->backend->on_host || !(broken || status->code == STATUS_LIMIT))
    return false;
  snprintf(choice->reason, sizeof choice->reason, "the CPU took over: %.170s", status->message);
  choice->backend = engine->cpu;
  status->code = STATUS_OK;
  return true;
}
