#include "tests/support/processor_clock.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <time.h>

typedef int clock_reader(clockid_t clock_id, struct timespec *tp);

static atomic_bool is_stopped;

void processor_clock_stop(bool stopped) {
  is_stopped = stopped;
}

/* The extension finds the program's definition before the C library's. */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock_id, struct timespec *tp) {
  static clock_reader *_Atomic read_clock;
  if (!read_clock)
    read_clock = (clock_reader *)dlsym(RTLD_NEXT, "clock_gettime");
  if (clock_id != CLOCK_PROCESS_CPUTIME_ID || !is_stopped)
    return read_clock(clock_id, tp);
  *tp = (struct timespec){0};
  return 0;
}
