#include "ext/execute/engine.h"

#include <malloc.h>
#include <stdio.h>
#include <time.h>

#include "ext/execute/gpu_pool.h"

/* Starting CUDA takes a core for some 300 ms, so a process must have waited a little first. */
static const double START_AFTER_MS = 10;

/* Work this long follows a load that is long enough for CUDA to start meanwhile. */
static const double START_BEFORE_MS = 100;

/* Rough rates, for deciding whether an upload pays. */
static const double UPLOAD_BYTES_PER_MS = 10e6;
static const double SORTED_ROWS_PER_THREAD_MS = 25e3;

/* GPU memory for work, in bytes a row. */
static const size_t WORKING_BYTES[] = {[EFFORT_SCAN] = 1, [EFFORT_SELECT] = 4, [EFFORT_SORT] = 24};

/* On an H200's host, a top 100 and a GROUP BY pay on the GPU from a quarter of the rows that a sum
 * does. */
enum { SELECT_OVER_SCAN = 4 };

/* A limit that is at its default is for the whole process. */
static void set_host_limit(struct engine *engine) {
  engine->cpu->limit = (size_t)engine->settings.host_memory_limit;
  engine->cache.host_budget.limits_process =
      engine->settings.host_memory_limit == engine->defaults.host_memory_limit;
}

static bool set_gpu_limit(struct engine *engine, struct status *status) {
  struct gpu_description card;
  if (!gpu_describe(engine->settings.device, &card, status))
    return false;
  size_t limit = (size_t)engine->settings.gpu_memory_limit;
  engine->gpu->limit = limit ? limit : card.free_bytes / 2;
  engine->cache.device_budget.limits_process = !limit;
  return true;
}

static void apply_limit(struct engine *engine, struct backend *backend) {
  cache_fit(&engine->cache, backend);
  backend->kernels->trim(backend);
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

void engine_trim(struct engine *engine) {
  engine->cpu->kernels->trim(engine->cpu);
  if (engine->gpu)
    engine->gpu->kernels->trim(engine->gpu);
  gpu_pool_trim();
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
  set_host_limit(engine);
  gpu_pool_join();
  return true;
}

void engine_close(struct engine *engine) {
  if (!engine->cpu)
    return;
  return_gpu(engine);
  cache_close(&engine->cache);
  gpu_pool_leave();
  engine->cpu->kernels->close(engine->cpu);
}

struct backend *engine_gpu(struct engine *engine, struct status *status) {
  if (engine->gpu || !(engine->gpu = gpu_pool_borrow(engine->settings.device, status)))
    return engine->gpu;
  cache_use_gpu(&engine->cache, engine->gpu);
  if (!engine->knows_card)
    settings_adopt_card(&engine->settings, &engine->defaults, engine->gpu->compute_capability);
  engine->knows_card = true;
  if (!set_gpu_limit(engine, status))
    return_gpu(engine);
  return engine->gpu;
}

static bool change_device(struct engine *engine, int device, struct status *status) {
  struct gpu_description card;
  if (engine->knows_card && engine->open_executions)
    return status_fail(status, STATUS_ERROR,
                       "device cannot change while a query is open; finish it first");
  if (engine->settings.backend == BACKEND_GPU && !gpu_describe(device, &card, status))
    return false;
  cache_choose_device(&engine->cache, device);
  gpu_pool_trim();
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
  if (asks_for_gpu && !engine_gpu(engine, status))
    return false;

  setting_set(&engine->settings, setting, text, status);
  if (wanted.host_memory_limit != before.host_memory_limit) {
    set_host_limit(engine);
    apply_limit(engine, engine->cpu);
  }
  if (wanted.gpu_memory_limit == before.gpu_memory_limit || !engine->knows_card)
    return true;
  if (!engine_gpu(engine, status) || !set_gpu_limit(engine, status))
    return false;
  apply_limit(engine, engine->gpu);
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
 * GPU takes, and streaming would pay for that copy in every query. */
static bool choose_gpu_if_it_fits(struct engine *engine, const struct workload *work,
                                  struct choice *choice, const char *reason) {
  size_t working = (size_t)work->rows * WORKING_BYTES[work->effort];
  if (work->bytes + working > engine->gpu->limit)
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
  if (state == GPU_NOT_STARTED && expected_ms(engine, work) >= START_BEFORE_MS) {
    gpu_start_in_background(engine->settings.device);
    state = GPU_STARTING;
  }
  if (state == GPU_NOT_STARTED || state == GPU_STARTING)
    return choose(choice, engine->cpu,
                  state == GPU_STARTING ? "CUDA is starting" : "CUDA has not started");
  struct status status;
  struct gpu_description card;
  if (!gpu_describe(engine->settings.device, &card, &status) || !engine_gpu(engine, &status))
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

void engine_waited(struct engine *engine, double milliseconds) {
  engine->waited_ms += milliseconds;
  if (engine->waited_ms >= START_AFTER_MS && engine->settings.backend == BACKEND_AUTO)
    gpu_start_in_background(engine->settings.device);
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

double engine_now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}
