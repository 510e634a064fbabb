#include "ext/engine/gpu_start.h"

#include <stdatomic.h>

#include "kernels/common/resources.h"
#include "kernels/kernels.h"

/* Large queries must have taken WAITED_US in all, and the first have begun LASTED_MS ago. */
enum { WAITED_US = 10000 };
static const double LASTED_MS = 500;

/* One query that takes this long outlasts a start, and hides the 100 ms that stopping takes. */
static const double LONG_QUERY_MS = 1000;

/* The driver takes a few hundred megabytes of the host's memory, which no limit of ours counts. */
enum { DRIVER_BYTES = 512 << 20 };

static atomic_uint_least64_t waited_us;
static _Atomic double first_began_ms;

void gpu_start_note_wait(double milliseconds) {
  if (!waited_us)
    first_began_ms = control_now_ms() - milliseconds;
  waited_us += (uint64_t)(milliseconds * 1e3);
}

const char *gpu_start_if_earned(int device, double expected_ms) {
  bool has_lasted = waited_us >= WAITED_US && control_now_ms() >= first_began_ms + LASTED_MS;
  if (!has_lasted && expected_ms < LONG_QUERY_MS)
    return "CUDA has not started";
  if (resources_spare_bytes("") < DRIVER_BYTES)
    return "too little memory is available to start CUDA";
  gpu_start_in_background(device);
  return NULL;
}

void gpu_start_forget(void) {
  waited_us = 0;
}
