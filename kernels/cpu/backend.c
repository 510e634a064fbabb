/* The CPU backend's memory and its table of kernels.
 *
 * Touching fresh pages costs more than most kernels do, so large blocks are kept until they are
 * trimmed, for any connection to use. Spare blocks count against the limit, and are the first to
 * go. Nobody waits for their lock, which a forked child might never see released. */
#include "kernels/common/memory.h"
#include "kernels/cpu/kernels.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { SPARE_LIMIT = 24, SMALLEST_SPARE = 128 << 10 };

/* Offering 512 MiB takes 0.2 ms in huge pages and 30 ms in small ones, and makes the small ones
 * slower to write again. So it gets at most a hundredth of the time. */
enum { OFFER_PAUSE_FACTOR = 100 };

struct spare_block {
  void *memory;
  size_t bytes;
  bool offered;
};

static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;
static struct spare_block spares[SPARE_LIMIT]; /* oldest first */
static int spare_count;
static size_t spare_bytes;
static double next_offer_ms;
static atomic_int open_backends;

static void *take_spare(int index) {
  struct spare_block *spare = &spares[index];
  void *memory = spare->memory;
  spare_bytes -= spare->bytes;
  memmove(spare, spare + 1, (size_t)(--spare_count - index) * sizeof *spare);
  return memory;
}

/* NULL if none fits. It then makes room for a new block. Those that are a little too small were
 * probably for the same work, on a table that has grown since. */
static void *reuse_spare(const struct backend *backend, size_t bytes) {
  if (pthread_mutex_trylock(&spares_lock) != 0)
    return NULL;
  int best = -1;
  for (int i = 0; i < spare_count; i++) {
    size_t spare = spares[i].bytes;
    if (spare >= bytes && spare - bytes <= bytes / 2 && (best < 0 || spare <= spares[best].bytes))
      best = i;
  }
  void *memory = best >= 0 ? take_spare(best) : NULL;
  for (int i = spare_count; !memory && i-- > 0;)
    if (spares[i].bytes < bytes && spares[i].bytes >= bytes - bytes / 8)
      memory_release(take_spare(i));
  while (!memory && spare_count && backend_used(backend) + spare_bytes + bytes > backend->limit)
    memory_release(take_spare(0));
  pthread_mutex_unlock(&spares_lock);
  return memory;
}

static void *allocate(struct backend *backend, size_t bytes, struct status *status) {
  bool large = bytes >= SMALLEST_SPARE;
  void *memory = large ? reuse_spare(backend, bytes) : NULL;
  if (!memory && !(memory = memory_reserve(large ? round_up_a_little(bytes) : bytes)))
    status_no_memory(status);
  return memory;
}

static void release(struct backend *backend, void *block, size_t bytes) {
  (void)backend;
  if (bytes < SMALLEST_SPARE || pthread_mutex_trylock(&spares_lock) != 0) {
    memory_release(block);
    return;
  }
  if (spare_count == SPARE_LIMIT)
    memory_release(take_spare(0));
  spares[spare_count] = (struct spare_block){block, malloc_usable_size(block), false};
  spare_bytes += spares[spare_count++].bytes;
  pthread_mutex_unlock(&spares_lock);
}

static bool finish(struct backend *backend) {
  (void)backend;
  return true;
}

static void offer_spares(void) {
  double start = control_now_ms();
  if (start < next_offer_ms)
    return;
  for (struct spare_block *spare = spares; spare < spares + spare_count; spare++) {
    if (!spare->offered)
      memory_offer(spare->memory);
    spare->offered = true;
  }
  next_offer_ms = start + (control_now_ms() - start) * OFFER_PAUSE_FACTOR;
}

static void trim(struct backend *backend, size_t kept_bytes) {
  (void)backend;
  if (pthread_mutex_trylock(&spares_lock) != 0)
    return;
  while (spare_bytes > kept_bytes)
    memory_release(take_spare(0));
  if (spare_bytes > MUCH_MEMORY)
    offer_spares();
  pthread_mutex_unlock(&spares_lock);
}

static void close_backend(struct backend *backend) {
  if (--open_backends == 0)
    trim(backend, 0);
  free(backend);
}

static bool copy(struct job *job, void *to, const void *from, size_t bytes) {
  (void)job;
  if (bytes)
    memcpy(to, from, bytes);
  return true;
}

#define ENTRY(name) .name = cpu_##name,
static const struct kernels cpu_kernels = {.allocate = allocate,
                                           .release = release,
                                           .release_shared = release,
                                           .finish = finish,
                                           .trim = trim,
                                           .close = close_backend,
                                           .upload = copy,
                                           .download = copy,
                                           EACH_KERNEL(ENTRY)};

struct backend *cpu_backend_open(struct status *status) {
  struct backend *cpu = malloc(sizeof *cpu);
  if (!cpu) {
    status_no_memory(status);
    return NULL;
  }
  *cpu = (struct backend){.kernels = &cpu_kernels,
                          .on_host = true,
                          .limit = SIZE_MAX,
                          .limit_source = &LIMIT_HOST_SETTING};
  open_backends++;
  return cpu;
}
