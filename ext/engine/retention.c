#include "ext/engine/retention.h"

#include <stdatomic.h>

#include "kernels/common/control.h"

/* After this long, a person or a timer sent the next query, and a few milliseconds do not matter.
 */
static const double PAUSE_MS = 2000;

/* The most that recent work has taken, and when work of about that size last ended. Threads that
 * race here only make the process keep a little more or less. */
static struct demand {
  atomic_size_t bytes;
  _Atomic double ended_ms;
} demands[RETENTION_KINDS];

struct retention retention_after(enum retention_kind kind, size_t bytes, double began_ms) {
  struct demand *demand = &demands[kind];
  size_t earlier = demand->bytes;
  bytes = bytes < MUCH_MEMORY ? 0 : bytes;
  if (!bytes && !earlier)
    return (struct retention){MUCH_MEMORY, false};
  size_t recent = began_ms < demand->ended_ms + PAUSE_MS ? earlier : 0;
  if (bytes >= recent / 2) {
    demand->bytes = MAXIMUM(bytes, recent);
    demand->ended_ms = control_now_ms();
  }
  /* Blocks are rounded up, and the table may have grown. */
  return (struct retention){MUCH_MEMORY + recent + recent / 8, bytes > recent || recent < earlier};
}
