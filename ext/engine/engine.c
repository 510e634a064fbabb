#include "ext/engine/engine.h"

#include <malloc.h>

#include "ext/engine/gpu_pool.h"
#include "ext/engine/memory_limit.h"
#include "ext/engine/retention.h"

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
  struct retention host = retention_after(RETENTION_ON_HOST, work->host_bytes, work->began_ms);
  struct retention gpu = retention_after(RETENTION_ON_GPU, work->gpu_bytes, work->began_ms);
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
  engine->gpu_capacity = (struct capacity){card.usable_bytes, 0};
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
