#include "ext/cache/internal.h"

#include <stdlib.h>
#include <time.h>

enum { DEVICE_COUNT = 64, SEAT_COUNT = 64, WAIT_NS = 10000000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
static struct cached_column *first;
static uint64_t uses;
static size_t host_total, device_totals[DEVICE_COUNT];
static int caches_in_seat[SEAT_COUNT];

/* The child has only the thread that forked, so nobody is waiting or uploading there. */
static void after_fork_in_child(void) {
  pthread_cond_init(&woken, NULL);
  for (struct cached_column *cached = first; cached; cached = cached->next)
    cached->uploading = false;
  cache_unlock();
}

static void watch_for_fork(void) {
  pthread_atfork(cache_lock, cache_unlock, after_fork_in_child);
}

void cache_lock(void) {
  pthread_mutex_lock(&mutex);
}

void cache_unlock(void) {
  pthread_mutex_unlock(&mutex);
}

bool cache_wait(struct control *control) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += WAIT_NS;
  until.tv_sec += until.tv_nsec / 1000000000;
  until.tv_nsec %= 1000000000;
  pthread_cond_timedwait(&woken, &mutex, &until);
  cache_unlock();
  bool ok = control_continue(control);
  cache_lock();
  return ok;
}

void cache_wake(void) {
  pthread_cond_broadcast(&woken);
}

void cache_charge(ptrdiff_t bytes) {
  budget_charge(&(struct budget){.process = &host_total}, bytes);
}

static uint64_t bit_of(const struct cache *cache) {
  return UINT64_C(1) << cache->user_bit;
}

void cached_hold(struct cached_column *cached, const struct cache *user) {
  cached->users |= bit_of(user);
  cached->holders++;
  cached->used_at = ++uses;
}

void cached_free_if_unused(struct cached_column *cached) {
  if (cached->holders || cached->listings)
    return;
  *(cached->previous ? &cached->previous->next : &first) = cached->next;
  if (cached->next)
    cached->next->previous = cached->previous;
  copies_release(cached, ANY_DEVICE, NULL);
  if (cached->payer)
    budget_charge(cached->payer, -(ptrdiff_t)cached->host_bytes);
  else
    cache_charge(-(ptrdiff_t)cached->host_bytes);
  column_release(cached->column);
  free(cached);
}

void cached_release(struct cached_column *cached) {
  if (!cached)
    return;
  cache_lock();
  cached->holders--;
  cached_free_if_unused(cached);
  cache_unlock();
}

/* For a column that is listed, as any is that nobody holds. */
static bool can_be_made_again(const struct cached_column *cached) {
  return cached->derived || cached->table->lasting;
}

/* Under a limit of its own, a connection evicts only what it pays for. */
static bool reclaim(void *owner, struct backend *backend) {
  const struct cache *cache = owner;
  const struct budget *payer = backend->budget->limits_process ? NULL : backend->budget;
  struct cached_column *oldest = NULL;
  cache_lock();
  for (struct cached_column *cached = first; cached; cached = cached->next)
    if (!cached->holders && (!oldest || cached->used_at < oldest->used_at) &&
        (backend->on_host ? can_be_made_again(cached) && (!payer || cached->payer == payer)
                          : copies_exist(cached, cache->device, payer)))
      oldest = cached;
  if (oldest && backend->on_host)
    cached_unlist(oldest);
  else if (oldest)
    copies_release(oldest, cache->device, payer);
  cache_unlock();
  return oldest;
}

static void adopt_backend(struct cache *cache, struct backend *backend, struct budget *budget) {
  backend->budget = budget;
  backend->reclaim = reclaim;
  backend->owner = cache;
}

void cache_open(struct cache *cache, struct backend *cpu) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_for_fork);
  *cache = (struct cache){cpu, .host_budget = {0, &host_total, true},
                          .device_budget = {0, device_totals, true}};
  adopt_backend(cache, cpu, &cache->host_budget);
  cache_lock();
  for (int user_bit = 1; user_bit < SEAT_COUNT; user_bit++)
    if (caches_in_seat[user_bit] < caches_in_seat[cache->user_bit])
      cache->user_bit = user_bit;
  caches_in_seat[cache->user_bit]++;
  cache_unlock();
}

void cache_use_gpu(struct cache *cache, struct backend *gpu, bool integrated) {
  size_t *total = integrated ? &host_total : &device_totals[cache->device];
  if (cache->device_budget.process != total) /* other threads read it once this one has copies */
    cache->device_budget.process = total;
  adopt_backend(cache, gpu, &cache->device_budget);
}

void cache_close(struct cache *cache) {
  cache_evict_own(cache);
  cache_lock();
  uint64_t vacated = --caches_in_seat[cache->user_bit] ? 0 : bit_of(cache);
  for (struct cached_column *cached = first; cached; cached = cached->next) {
    cached->payer = cached->payer == &cache->host_budget ? NULL : cached->payer;
    cached->users &= ~vacated;
  }
  copies_forget_payer(&cache->device_budget);
  cache_unlock();
}

void cache_choose_device(struct cache *cache, int device) {
  cache_lock();
  for (struct cached_column *cached = first; cached; cached = cached->next)
    if (!cached->holders)
      copies_release(cached, cache->device, &cache->device_budget);
  copies_forget_payer(&cache->device_budget);
  cache->device = device;
  cache->device_budget.own = 0;
  cache->device_budget.process = &device_totals[device];
  cache_unlock();
}

void cache_fit(struct cache *cache, struct backend *backend) {
  while (backend_used(backend) > backend->limit && reclaim(cache, backend))
    backend->kernels->trim(backend, 0);
}

static bool fit_in_host_limit(struct cache *cache, struct status *status) {
  if (backend_used(cache->cpu) > cache->cpu->limit / 2)
    cache->cpu->kernels->trim(cache->cpu, 0);
  cache_fit(cache, cache->cpu);
  size_t used = backend_used(cache->cpu);
  return used <= cache->cpu->limit ||
         backend_fail_limit(cache->cpu, "the query's columns need at least", used, status);
}

struct cached_column *cache_add(struct cache *cache, struct column_label label,
                                struct column *column, struct status *status) {
  size_t name_bytes = strlen(label.name) + 1;
  struct cached_column *cached = malloc(sizeof *cached + name_bytes);
  if (!cached) {
    column_release(column);
    status_no_memory(status);
    return NULL;
  }
  *cached =
      (struct cached_column){column, label.derived, label.own ? cache : NULL,
                             .payer = &cache->host_budget, .host_bytes = column_bytes(column)};
  memcpy(cached->name, label.name, name_bytes);
  budget_charge(cached->payer, (ptrdiff_t)cached->host_bytes);
  cache_lock();
  if ((cached->next = first))
    first->previous = cached;
  cached_hold(first = cached, cache);
  cache_unlock();
  if (fit_in_host_limit(cache, status))
    return cached;
  cached_release(cached);
  return NULL;
}

static size_t cache_room(const struct cache *cache) {
  size_t used = backend_used(cache->cpu);
  return cache->cpu->limit - MINIMUM(used, cache->cpu->limit);
}

void cache_offer_room(const struct cache *cache, struct control *control) {
  control->room = cache_room(cache);
  control->room_source = cache->cpu->limit_source;
}

bool cache_make_room(struct cache *cache) {
  size_t before = cache_room(cache);
  bool evicted = false;
  while (cache_room(cache) / 2 <= before && reclaim(cache, cache->cpu))
    evicted = true;
  return evicted;
}

void cache_evict_own(const struct cache *cache) {
  cache_lock();
  for (struct cached_column *cached = first, *next; cached; cached = next) {
    next = cached->next;
    if (cached->owner == cache && cached->listings && can_be_made_again(cached))
      cached_unlist(cached);
  }
  cache_unlock();
}

bool cache_evict_used(const struct cache *cache) {
  bool evicted = false;
  cache_lock();
  for (struct cached_column *cached = first, *next; cached; cached = next) {
    next = cached->next;
    if (cached->users & bit_of(cache) && !cached->holders && can_be_made_again(cached)) {
      cached_unlist(cached);
      evicted = true;
    }
  }
  cache_unlock();
  return evicted;
}
