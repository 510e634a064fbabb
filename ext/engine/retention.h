/* Decides how much memory the process keeps for reuse, once some work has finished with it.
 *
 * A program that ran one large query should be small again afterwards. But fresh pages can double
 * the time of a kernel, which a program that runs one after another would notice. So as much is
 * kept as the work just before this took, and all of that goes with the first work after a pause.
 */
#ifndef GPUSORT_EXECUTE_LEFTOVERS_H
#define GPUSORT_EXECUTE_LEFTOVERS_H

#include <stdbool.h>
#include <stddef.h>

enum leftover_kind { LEFTOVERS_ON_HOST, LEFTOVERS_ON_GPU, LEFTOVERS_OF_RESULTS, LEFTOVER_KINDS };

struct leftovers {
  size_t kept_bytes;
  bool may_be_more; /* than that, so it is worth a call to find out */
};

/* Notes that work has just ended which took so many bytes. Any thread may call it. */
struct leftovers leftovers_after(enum leftover_kind kind, size_t bytes, double began_ms);

#endif
