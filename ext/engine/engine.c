#include "ext/engine/engine.h"

#include <malloc.h>
#include <stdio.h>

#include "ext/engine/gpu_pool.h"
#include "ext/engine/gpu_start.h"
#include "ext/engine/memory_limit.h"
#include "ext/engine/retention.h"

/* Rough rates, for deciding whether an upload pays. */
static const double UPLOAD_BYTES_PER_MS = 10e6;
static const double SORTED_ROWS_PER_THREAD_MS = 25e3;

/* GPU memory for work, in bytes a row. */
static const size_t WORKING_BYTES[] = {[EFFORT_SCAN] = 1, [EFFORT_SELECT] = 4, [EFFORT_SORT] = 24};

/* On an H200's host, a top 100 and a GROUP BY pay on the GPU from a quarter of the rows that a sum
 * does. */
enum { SELECT_OVER_SCAN = 4 };

static void follow_new_limit(struct engine *engine, struct backend *backend) {
  memory_limit_apply(engine);
  cache_fit(&engine->cache, backend);
  backend->kernels->trim(backend, 0);
}

static void return_gpu(struct engine *engine) {
  if (engine->gpu)
    gpu_pool_return(engine->gpu);
  engine->gpu = NULL;
}

void engine_rest(struct engine *engine) {
  if (!engine->open_executions)
    return_gpu(engine);
}

static void trim_gpus(struct engine *engine, size_t kept_bytes) {
  if (engine->gpu)
    engine->gpu->kernels->trim(engine->gpu, kept_bytes);
  gpu_pool_trim(kept_bytes);
}

void engine_end_work(struct engine *engine, const struct allocations *work) {
  struct leftovers host = retention_after(RETENTION_ON_HOST, work->host_bytes, work->began_ms);
  struct leftovers gpu = retention_after(RETENTION_ON_GPU, work->gpu_bytes, work->began_ms);
  engine->cpu->kernels->trim(engine->cpu, host.kept_bytes);
  if (gpu.may_be_more)
    trim_gpus(engine, gpu.kept_bytes);
  engine_rest(engine);
}

void engine_trim(struct engine *engine) {
  engine->cpu->kernels->trim(engine->cpu, 0);
  trim_gpus(engine, 0);
}

void engine_release_memory(struct engine *engine) {
  bool evicted = cache_evict_used(&engine->cache);
  engine_trim(engine);
  if (evicted)
    malloc_trim(0);
}

bool engine_open(struct engine *engine, heap_gauge *heap_left, struct status *status) {
  *engine = (struct engine){.heap_left = heap_left};
  if (!settings_init(&engine->defaults, status) || !(engine->cpu = cpu_backend_open(status)))
    return false;
  engine->settings = engine->defaults;
  cache_open(&engine->cache, engine->cpu);
  memory_limit_apply(engine);
  gpu_pool_join();
  return true;
}

void engine_close(struct engine *engine) {
  if (!engine->cpu)
    return;
  return_gpu(engine);
  cache_close(&engine->cache);
  if (engine->knows_card) /* the columns that went with it are still in the pool */
    gpu_pool_trim(retention_after(RETENTION_ON_GPU, 0, control_now_ms()).kept_bytes);
  gpu_pool_leave();
  engine->cpu->kernels->close(engine->cpu);
}

static bool may_start_cuda(const struct engine *engine, struct status *status) {
  return engine->settings.backend == BACKEND_GPU ||
         gpu_current_state(engine->settings.device) != GPU_LEFT_TO_PROGRAM ||
         status_fail(status, STATUS_DEVICE,
                     "no GPU: the program has loaded CUDA, and has not started it yet");
}

bool engine_describe_gpu(const struct engine *engine, struct gpu_description *card,
                         struct status *status) {
  return may_start_cuda(engine, status) && gpu_describe(engine->settings.device, card, status);
}

static bool learn_card(struct engine *engine, struct status *status) {
  struct gpu_description card;
  if (!gpu_describe(engine->settings.device, &card, status))
    return false;
  settings_adopt_card(&engine->settings, &engine->defaults, card.compute_capability);
  engine->card_is_integrated = card.integrated;
  engine->gpu_capacity = (struct reach){card.usable_bytes, 0};
  return engine->knows_card = true;
}

static struct backend *borrow_gpu(struct engine *engine, struct status *status) {
  if (engine->gpu)
    return engine->gpu;
  if ((!engine->knows_card && !learn_card(engine, status)) ||
      !(engine->gpu = gpu_pool_borrow(engine->settings.device, status)))
    return NULL;
  cache_use_gpu(&engine->cache, engine->gpu, engine->card_is_integrated);
  memory_limit_apply(engine);
  return engine->gpu;
}

struct backend *engine_gpu(struct engine *engine, struct status *status) {
  return may_start_cuda(engine, status) ? borrow_gpu(engine, status) : NULL;
}

static bool change_device(struct engine *engine, int device, struct status *status) {
  struct gpu_description card;
  if (engine->knows_card && engine->open_executions)
    return status_fail(status, STATUS_ERROR,
                       "device cannot change while a query is open; finish it first");
  if (engine->settings.backend == BACKEND_GPU && !gpu_describe(device, &card, status))
    return false;
  cache_choose_device(&engine->cache, device);
  gpu_pool_trim(0);
  engine->settings.device = device;
  engine->knows_card = false;
  return engine->settings.backend != BACKEND_GPU || engine_gpu(engine, status);
}

static bool configure(struct engine *engine, int setting, const char *text, struct status *status) {
  struct settings before = engine->settings, wanted = before;
  if (!setting_set(&wanted, setting, text, status))
    return false;
  if (wanted.device != before.device)
    return change_device(engine, wanted.device, status);
  bool asks_for_gpu = wanted.backend == BACKEND_GPU && setting == setting_find("backend", status);
  if (asks_for_gpu && !borrow_gpu(engine, status))
    return false;

  setting_set(&engine->settings, setting, text, status);
  if (wanted.host_memory_limit != before.host_memory_limit)
    follow_new_limit(engine, engine->cpu);
  if (wanted.gpu_memory_limit == before.gpu_memory_limit || !engine->knows_card)
    return true;
  if (!engine_gpu(engine, status))
    return false;
  follow_new_limit(engine, engine->gpu);
  return true;
}

bool engine_configure(struct engine *engine, int setting, const char *text, struct status *status) {
  bool ok = configure(engine, setting, text, status);
  engine_rest(engine);
  return ok;
}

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

void report_add_job(struct report *report, const struct choice *choice, const struct job *job) {
  report->backend = job->backend->on_host ? "cpu" : "gpu";
  memcpy(report->reason, choice->reason, sizeof report->reason);
  size_t length = strlen(report->kernels);
  if (!strstr(report->kernels, job->notes))
    snprintf(report->kernels + length, sizeof report->kernels - length, "%s%s", length ? ", " : "",
             job->notes);
  report->peak_bytes = MAXIMUM(report->peak_bytes, job->peak_bytes);
}
