/* Host memory for arrays that grow with the table. */
#ifndef GPUSORT_COMMON_MEMORY_H
#define GPUSORT_COMMON_MEMORY_H

#include "kernels/common/portable.h"

BEGIN_C

/* Like malloc, and released by free, but aligned to a cache line. Large blocks ask for huge pages:
 * first touching 4 KiB pages costs more than most kernels do. */
void *memory_allocate(size_t bytes);

END_C

#endif
