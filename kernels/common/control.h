/* What any long piece of host work needs: its threads, a way to notice an interrupt, and a place
 * to report failure.
 *
 * Threads live for one loop only. Nothing idles in the user's process, and a forked child has no
 * pool to repair. */
#ifndef GPUSORT_COMMON_CONTROL_H
#define GPUSORT_COMMON_CONTROL_H

#include "kernels/common/status.h"

BEGIN_C

enum { CONTROL_MAX_THREADS = 256 };

struct output;

/* What sets a limit on memory, for messages. */
struct limit_source {
  const char *name, *remedy;
};

extern const struct limit_source LIMIT_HOST_SETTING, LIMIT_GPU_SETTING;

#define NO_TIME_MS 1e-9

struct control {
  struct status status;
  int threads;                            /* 1 to CONTROL_MAX_THREADS */
  size_t room;                            /* the bytes that columns under construction may take */
  const struct limit_source *room_source; /* NULL for LIMIT_HOST_SETTING */
  bool (*interrupted)(void *host);        /* may be NULL; only the calling thread asks */
  void *host;
  /* 0 if there is no limit. `interrupted` counts it down, and says yes at NO_TIME_MS. */
  double time_left_ms;
  /* May be NULL. A reader that expects `total_rows` tells it, on the calling thread, how many rows
   * of its columns are written. */
  void (*rows_ready)(void *listener, const struct output *columns, size_t rows, size_t total_rows);
  void *listener;
  /* May be NULL. See control_expect_memory. */
  void (*review_limits)(void *reviewer, struct control *control);
  void *reviewer;
};

/* False, with STATUS_INTERRUPTED, once the user has asked to stop. It costs about 100 ns. */
bool control_continue(struct control *control);

/* For work that cannot be done in the time that is left. Returns false, as control_continue does.
 */
bool control_run_out_of_time(struct control *control);

/* Work that takes less memory than this is not worth a look at how much the system has. */
enum { MUCH_MEMORY = 16 << 20 };

/* For the calling thread to say that the work will take so many bytes. If that is much, it may
 * lower `room` and the backends' limits, and evict from the cache. */
void control_expect_memory(struct control *control, size_t bytes);

/* One task of a loop. `worker` is below control->threads, and 0 on the calling thread. */
typedef void control_task(void *context, size_t task, int worker);

/* Runs tasks 0 to count - 1, handed out in order, on up to control->threads threads. A thread that
 * cannot start leaves its share to the others, so tasks must not wait for each other. Interrupts
 * are noticed between tasks: keep each under about 20 ms. False only on an interrupt. */
bool control_each(struct control *control, size_t count, control_task *task, void *context);

/* Items first to end - 1, which are range number first / grain. */
typedef void control_range(void *context, size_t first, size_t end, int worker);

/* control_each over `count` items cut into ranges of `grain`. Starting a thread takes some 30 us,
 * so a range should be more work than that. */
bool control_ranges(struct control *control, size_t count, size_t grain, control_range *range,
                    void *context);

/* The same on no more than `threads` threads. */
bool control_ranges_on(struct control *control, int threads, size_t count, size_t grain,
                       control_range *range, void *context);

/* The processors that this process may use. */
int control_processors(void);

/* On a clock that only goes forward. */
double control_now_ms(void);

END_C

#endif
