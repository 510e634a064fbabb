#include "ext/engine/memory_limit.h"

#include "kernels/common/resources.h"

/* What gpusort takes or frees does not change the capacity, so a figure lasts a while. */
static const double CAPACITY_LASTS_MS = 100;

/* A running query may hold more than the process's share, which has shrunk since its columns were
 * loaded. It still gets this part of what is free to work in. */
enum { WORKING_SHARE = 4 };

/* Of what is free, the part that small queries may take without looking again. */
enum { UNWATCHED_SHARE = 16 };

/* Half of this must hold what no limit counts: plans, threads' stacks and the holes in the heap. */
enum { LEAST_ADDRESSES = 64 << 20 };

static const struct limit_source
    AVAILABLE = {"gpusort's share of the available memory",
                 "free some memory, or set host_memory_limit with gpu_config"},
    HEAP = {"gpusort's share of SQLite's hard heap limit", "raise PRAGMA hard_heap_limit"};

static size_t process_bytes(const struct budget *budget) {
  return __atomic_load_n(budget->process, __ATOMIC_RELAXED);
}

static size_t share_of(const struct backend *backend, size_t capacity) {
  return backend->budget->limits_process ? capacity / 2 : capacity;
}

/* `most` is for the process, and the backend's limit may be for its connection alone. */
static void lower(struct backend *backend, size_t most, const struct limit_source *source) {
  size_t all = process_bytes(backend->budget), own = backend_used(backend);
  size_t others = backend->budget->limits_process ? 0 : all - MINIMUM(own, all);
  size_t limit = most - MINIMUM(others, most);
  if (limit < backend->limit) {
    backend->limit = limit;
    backend->limit_source = source;
  }
}

static void lower_to_capacity(struct backend *backend, const struct capacity *capacity,
                              const struct limit_source *source) {
  size_t share = share_of(backend, capacity->bytes);
  lower(backend, MAXIMUM(share, capacity->least_share), source);
}

static void lower_to_host(const struct engine *engine, struct backend *backend) {
  lower(backend, share_of(backend, engine->heap_left()), &HEAP);
  if (engine->minds_host_capacity)
    lower_to_capacity(backend, &engine->host_capacity, &AVAILABLE);
}

/* A limit that is at its default is for the whole process. */
static void start_from(struct backend *backend, size_t limit, bool is_default,
                       const struct limit_source *setting) {
  backend->limit = limit;
  backend->limit_source = setting;
  backend->budget->limits_process = is_default;
}

void memory_limit_apply(struct engine *engine) {
  size_t host = (size_t)engine->settings.host_memory_limit,
         usual_host = (size_t)engine->defaults.host_memory_limit,
         device = (size_t)engine->settings.gpu_memory_limit;
  start_from(engine->cpu, host, host == usual_host, &LIMIT_HOST_SETTING);
  lower_to_host(engine, engine->cpu);
  if (!engine->gpu)
    return;
  size_t usual_device = engine->card_is_integrated ? usual_host : SIZE_MAX;
  start_from(engine->gpu, device ? device : usual_device, !device, &LIMIT_GPU_SETTING);
  if (engine->card_is_integrated)
    lower_to_host(engine, engine->gpu);
  else
    lower_to_capacity(engine->gpu, &engine->gpu_capacity, &LIMIT_GPU_SETTING);
}

static void fit_in_capacity(struct engine *engine, struct backend *backend,
                            struct capacity *capacity) {
  capacity->least_share = 0;
  memory_limit_apply(engine);
  cache_fit(&engine->cache, backend);
  size_t held = process_bytes(backend->budget);
  capacity->least_share = held + (capacity->bytes - MINIMUM(held, capacity->bytes)) / WORKING_SHARE;
  memory_limit_apply(engine);
}

static void find_host_capacity(struct engine *engine) {
  double now = control_now_ms();
  engine->minds_host_capacity = true;
  if (engine->host_capacity_ms && now < engine->host_capacity_ms + CAPACITY_LASTS_MS)
    return;
  int64_t spare = resources_spare_bytes(""), addresses = resources_address_space();
  engine->host_capacity.bytes =
      process_bytes(&engine->cache.host_budget) + (size_t)MINIMUM(spare, addresses);
  engine->host_capacity_ms = now;
}

static void review_host(struct engine *engine) {
  find_host_capacity(engine);
  fit_in_capacity(engine, engine->cpu, &engine->host_capacity);
}

/* A card that has failed is left for the query to meet. */
void memory_limit_review_gpu(struct engine *engine) {
  struct gpu_description card;
  struct status ignored;
  if (engine->card_is_integrated) {
    review_host(engine);
  } else if (gpu_describe(engine->settings.device, &card, &ignored)) {
    engine->gpu_capacity.bytes = card.usable_bytes;
    fit_in_capacity(engine, engine->gpu, &engine->gpu_capacity);
  }
}

/* Only once in a query: later it may have blocks that are counted as its own, and still as
 * available because they are not yet written. */
static void review_once(void *reviewer, struct control *control) {
  struct engine *engine = reviewer;
  if (!engine->minds_host_capacity)
    review_host(engine);
  if (control->room != SIZE_MAX)
    cache_offer_room(&engine->cache, control);
}

/* Small loads add up, so the process's columns may grow only so much between two looks: less, if
 * little was free at the last. */
void memory_limit_begin(struct engine *engine, struct control *control) {
  static _Atomic size_t least_since_look, allowed_growth = MUCH_MEMORY / 4;
  const struct budget *budget = &engine->cache.host_budget;
  control->review_limits = review_once;
  control->reviewer = engine;
  engine->minds_host_capacity = false;
  size_t held = process_bytes(budget);
  if (held < least_since_look + allowed_growth) {
    least_since_look = MINIMUM(least_since_look, held);
    memory_limit_apply(engine);
    return;
  }
  review_host(engine);
  size_t capacity = engine->host_capacity.bytes;
  allowed_growth = MINIMUM((capacity - MINIMUM(held, capacity)) / UNWATCHED_SHARE, MUCH_MEMORY);
  least_since_look = process_bytes(budget);
}

bool memory_limit_leaves_addresses(struct engine *engine) {
  size_t left = (size_t)resources_address_space(), held = process_bytes(&engine->cache.host_budget);
  bool enough = left + held >= LEAST_ADDRESSES;
  if (!enough)
    engine_release_memory(engine);
  else if (held > left)
    review_host(engine);
  return enough;
}

size_t memory_limit_foresee(struct engine *engine, size_t expected_bytes) {
  engine->minds_host_capacity = false;
  engine->host_capacity.least_share = 0;
  if (expected_bytes >= MUCH_MEMORY)
    find_host_capacity(engine);
  memory_limit_apply(engine);
  return engine->cpu->limit;
}
