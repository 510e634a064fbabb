#include "ext/engine/gpu_pool.h"

#include <pthread.h>
#include <stdlib.h>

#include "ext/engine/gpu_start.h"

struct pooled {
  struct pooled *next;
  struct backend *backend;
  int device;
  bool lent;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct pooled *pool;

/* Held while the last member gives up the cards, so that nobody joins meanwhile. A fork cannot wait
 * for it, since the thread that starts CUDA may itself fork. */
static pthread_mutex_t members_mutex = PTHREAD_MUTEX_INITIALIZER;
static int members;

static void lock(void) {
  pthread_mutex_lock(&mutex);
}

static void unlock(void) {
  pthread_mutex_unlock(&mutex);
}

static void after_fork_in_child(void) {
  pthread_mutex_init(&members_mutex, NULL);
  gpu_start_forget();
  unlock();
}

static void watch_for_fork(void) {
  pthread_atfork(lock, unlock, after_fork_in_child);
}

void gpu_pool_join(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_for_fork);
  pthread_mutex_lock(&members_mutex);
  members++;
  pthread_mutex_unlock(&members_mutex);
}

static void give_up_cards(void) {
  lock();
  struct pooled *closing = pool;
  pool = NULL;
  unlock();
  for (struct pooled *next; closing; closing = next) {
    next = closing->next;
    closing->backend->kernels->close(closing->backend);
    free(closing);
  }
  gpu_stop();
  gpu_start_forget();
}

void gpu_pool_leave(void) {
  pthread_mutex_lock(&members_mutex);
  if (--members == 0)
    give_up_cards();
  pthread_mutex_unlock(&members_mutex);
}

struct backend *gpu_pool_borrow(int device, struct status *status) {
  lock();
  struct pooled *pooled = pool;
  while (pooled && (pooled->lent || pooled->device != device))
    pooled = pooled->next;
  if (pooled)
    pooled->lent = true;
  unlock();
  if (pooled)
    return pooled->backend;
  struct backend *backend = (pooled = malloc(sizeof *pooled)) || status_no_memory(status)
                                ? gpu_backend_open(device, status)
                                : NULL;
  if (!backend) {
    free(pooled);
    return NULL;
  }
  lock();
  *pooled = (struct pooled){pool, backend, device, true};
  pool = pooled;
  unlock();
  return backend;
}

void gpu_pool_return(struct backend *backend) {
  lock();
  for (struct pooled *pooled = pool; pooled; pooled = pooled->next)
    pooled->lent &= pooled->backend != backend;
  unlock();
}

void gpu_pool_trim(size_t kept_bytes) {
  lock();
  for (struct pooled *pooled = pool; pooled; pooled = pooled->next)
    if (!pooled->lent)
      pooled->backend->kernels->trim(pooled->backend, kept_bytes);
  unlock();
}
