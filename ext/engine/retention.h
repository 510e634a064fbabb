/* Decides how much memory the process keeps for reuse, once some work has finished with it.
 *
 * A program that ran one large query should be small again afterwards. But fresh pages can double
 * the time of a kernel, which a program that runs one after another would notice. So as much is
 * kept as the work just before this took, and all of that goes with the first work after a pause.
 */
#ifndef GPUSORT_ENGINE_RETENTION_H
#define GPUSORT_ENGINE_RETENTION_H

#include <stdbool.h>
#include <stddef.h>

enum retention_kind { RETENTION_ON_HOST, RETENTION_ON_GPU, RETENTION_OF_RESULTS, RETENTION_KINDS };

struct retention {
  size_t kept_bytes;
  bool may_be_more; /* than that, so it is worth a call to find out */
};

/* Notes that work has just ended which took so many bytes. Any thread may call it. */
struct retention retention_after(enum retention_kind kind, size_t bytes, double began_ms);

#endif
