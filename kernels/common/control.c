#include "kernels/common/control.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

const struct limit_source LIMIT_HOST_SETTING = {"host_memory_limit", "raise it with gpu_config"},
                          LIMIT_GPU_SETTING = {"gpu_memory_limit", "raise it with gpu_config"};

struct loop {
  control_task *task;
  void *context;
  size_t count;
  atomic_size_t next_task;
  atomic_int next_worker;
};

bool control_continue(struct control *control) {
  if (control->interrupted && control->interrupted(control->host))
    return status_fail(&control->status, STATUS_INTERRUPTED, "interrupted");
  return true;
}

void control_expect_memory(struct control *control, size_t bytes) {
  if (bytes >= MUCH_MEMORY && control->review_limits)
    control->review_limits(control->reviewer, control);
}

static bool run_next_task(struct loop *loop, int worker) {
  size_t task = atomic_fetch_add(&loop->next_task, 1);
  if (task < loop->count)
    loop->task(loop->context, task, worker);
  return task + 1 < loop->count;
}

static void *help(void *argument) {
  struct loop *loop = argument;
  int worker = atomic_fetch_add(&loop->next_worker, 1);
  while (run_next_task(loop, worker)) {
  }
  return NULL;
}

static bool run_loop(struct control *control, int threads, size_t count, control_task *task,
                     void *context) {
  struct loop loop = {task, context, count, 0, 1};
  pthread_t helpers[CONTROL_MAX_THREADS];
  size_t started = 0;
  while (started + 1 < MINIMUM(count, (size_t)threads) && atomic_load(&loop.next_task) < count &&
         pthread_create(&helpers[started], NULL, help, &loop) == 0)
    started++;

  bool finished = true;
  while (finished && run_next_task(&loop, 0))
    finished = control_continue(control);
  atomic_store(&loop.next_task, count);
  while (started)
    pthread_join(helpers[--started], NULL);
  return finished;
}

bool control_each(struct control *control, size_t count, control_task *task, void *context) {
  return run_loop(control, control->threads, count, task, context);
}

struct ranges {
  control_range *range;
  void *context;
  size_t count, grain;
};

static void run_range(void *context, size_t task, int worker) {
  const struct ranges *ranges = context;
  size_t first = task * ranges->grain;
  ranges->range(ranges->context, first, MINIMUM(first + ranges->grain, ranges->count), worker);
}

bool control_ranges(struct control *control, size_t count, size_t grain, control_range *range,
                    void *context) {
  return control_ranges_on(control, control->threads, count, grain, range, context);
}

bool control_ranges_on(struct control *control, int threads, size_t count, size_t grain,
                       control_range *range, void *context) {
  struct ranges ranges = {range, context, count, grain};
  return run_loop(control, MINIMUM(threads, control->threads), divide_up(count, grain), run_range,
                  &ranges);
}

int control_processors(void) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return 1;
  return MINIMUM(CPU_COUNT(&allowed), CONTROL_MAX_THREADS);
}

bool control_run_out_of_time(struct control *control) {
  control->time_left_ms = NO_TIME_MS;
  return control_continue(control);
}

double control_now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}
