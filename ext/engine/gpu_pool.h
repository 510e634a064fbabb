/* The process's GPU backends, which connections borrow for as long as they have a query open.
 * Making one takes longer than many queries do. They last until the last engine closes, and so does
 * the process's hold on the cards. */
#ifndef GPUSORT_ENGINE_GPU_POOL_H
#define GPUSORT_ENGINE_GPU_POOL_H

#include "kernels/kernels.h"

void gpu_pool_join(void);
void gpu_pool_leave(void);

/* NULL on failure. */
struct backend *gpu_pool_borrow(int device, struct status *status);
void gpu_pool_return(struct backend *backend);

/* Returns the devices' unused memory to the system, apart from so much of each. */
void gpu_pool_trim(size_t kept_bytes);

#endif
