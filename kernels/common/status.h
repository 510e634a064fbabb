/* How failure travels. A function that can fail returns false (or NULL) and leaves the cause in a
 * status, which becomes a SQLite error in one place. */
#ifndef GPUSORT_COMMON_STATUS_H
#define GPUSORT_COMMON_STATUS_H

#include "kernels/common/portable.h"

BEGIN_C

enum status_code {
  STATUS_OK,
  STATUS_ERROR,       /* the query, a setting or the data is at fault */
  STATUS_NO_MEMORY,   /* the host allocator refused */
  STATUS_LIMIT,       /* a memory limit would be passed */
  STATUS_DEVICE,      /* the GPU is absent, full or broken; the CPU could still do the work */
  STATUS_INTERRUPTED, /* the user asked to stop */
  STATUS_CORRUPT,     /* the database file is damaged */
  STATUS_HOST         /* a call into SQLite failed; see host_code */
};

struct status {
  enum status_code code;
  int host_code;
  bool of_a_row;     /* computing a value failed, as it would in SQLite if that reached the row */
  bool quotes_data;  /* the message is a function's, and may hold any value that it was given */
  char message[384]; /* without the "gpusort: " that users see */
};

/* Records a failure and returns false, for `return status_fail(...)`. */
bool status_fail(struct status *status, enum status_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline bool status_no_memory(struct status *status) {
  status_fail(status, STATUS_NO_MEMORY, "out of memory");
  return false;
}

END_C

#endif
