/* Whether the calling thread has the stack that gpusort needs. SQLite itself needs far less, so a
 * program may have given it no more. */
#ifndef GPUSORT_VTAB_STACK_H
#define GPUSORT_VTAB_STACK_H

#include "kernels/common/status.h"

/* Fails with STATUS_LIMIT if not. A routed statement can be left to SQLite, so it is given a wide
 * margin, and fails also on a coroutine's stack, whose size cannot be known. */
bool stack_check(bool routed, struct status *status);

#endif
