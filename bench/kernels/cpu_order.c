/* cpu_order as one plain function, for cpu_order.py to load. */
#include <time.h>

#include "kernels/kernels.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED const char *bench_vector_level(void);
EXPORTED bool bench_order(const struct vector *keys, int key_count, uint32_t count, uint32_t first,
                          uint32_t wanted, int threads, uint32_t *items, int repeats,
                          double *seconds);

const char *bench_vector_level(void) {
  return cpu_vector_level();
}

/* One thread is timed by the processor time it takes, which other programs disturb less. */
static double now(int threads) {
  struct timespec time;
  clock_gettime(threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Summaries are not timed, since they are cached with a column. */
bool bench_order(const struct vector *keys, int key_count, uint32_t count, uint32_t first,
                 uint32_t wanted, int threads, uint32_t *items, int repeats, double *seconds) {
  struct key_layout layout = {0};
  for (int key = 0; key < key_count; key++) {
    struct summary summary = summary_empty();
    for (uint32_t i = 0; i < count; i++)
      summary_add(&summary, vector_at(&keys[key], i));
    key_layout_add(&layout, &keys[key], &summary, false, false);
  }
  struct control control = {.threads = threads};
  struct job job = {.backend = cpu_backend_open(&control.status), .control = &control};
  if (!job.backend)
    return false;
  bool ran = true;
  for (int i = 0; ran && i < repeats; i++) {
    double start = now(threads);
    ran = job.backend->kernels->order(&job, &layout, count, first, wanted, items);
    seconds[i] = now(threads) - start;
  }
  job_end(&job);
  job.backend->kernels->close(job.backend);
  return ran;
}
