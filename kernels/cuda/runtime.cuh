/* What the parts of the CUDA backend know of each other: devices, memory and copies. Kernels need
 * none of it. */
#ifndef GPUSORT_CUDA_RUNTIME_CUH
#define GPUSORT_CUDA_RUNTIME_CUH

#include "kernels/cuda/kernels.cuh"

#include <cuda.h>

enum { CUDA_SPARE_LIMIT = 64, CUDA_RING_SLOTS = 32, CUDA_SLOT_BYTES = 512 << 10 };

/* The driver's functions that the runtime has no match for. */
struct cuda_driver {
  CUresult (*get_device)(CUdevice *, int);
  CUresult (*primary_state)(CUdevice, unsigned *, int *);
  CUresult (*create_context)(CUcontext *, unsigned, CUdevice);
  CUresult (*destroy_context)(CUcontext);
  CUresult (*current_context)(CUcontext *);
  CUresult (*identify_context)(CUcontext, unsigned long long *);
  CUresult (*push_context)(CUcontext);
  CUresult (*pop_context)(CUcontext *);
};

/* Constant from the device's start until gpu_stop. */
struct cuda_device {
  int number;
  struct gpu_description description;
  int multiprocessors, shared_memory_limit, has_pools;
  bool code_waits;    /* the code that it runs holds wait_for_predecessor */
  cudaMemPool_t pool; /* for all its backends; NULL on a card without pools */
  CUcontext context;
  bool owns_context;             /* or else it is the primary one, which the application uses too */
  unsigned long long context_id; /* a reset keeps the handle, but not this */
  struct cuda_driver driver;
};

struct cuda_runtime {
  struct cuda_backend shared;
  const struct cuda_device *device;
  bool last_call_failed; /* so it may have left work that still writes the mailbox */

  int spare_count;
  struct job_block spares[CUDA_SPARE_LIMIT]; /* oldest first */

  char *ring;                               /* pinned; the mailbox follows its slots */
  cudaEvent_t slot_copied[CUDA_RING_SLOTS]; /* the GPU has finished with the slot */
  unsigned ring_turn;
};

static inline struct cuda_runtime *cuda_runtime_of(struct backend *backend) {
  return (struct cuda_runtime *)backend;
}

/* Whether the process has loaded a library of CUDA's, and nothing has started the driver. */
bool cuda_is_loaded_but_not_started(void);

/* Gives the device a context, which is left current. Closing is allowed after a failure too. */
cudaError_t cuda_context_open(struct cuda_device *device);
void cuda_context_close(struct cuda_device *device);

/* Makes the device current on this thread until cuda_leave, which restores whatever the application
 * had current, even if that was nothing. In a forked child it fails without calling CUDA. It also
 * fails once the application has reset a context that it shares, which frees our streams and
 * memory. Calls may nest, and `status` may be NULL. */
bool cuda_enter(const struct cuda_device *device, struct status *status);
void cuda_leave(const struct cuda_device *device);

/* Makes the device GPU_UNAVAILABLE, after an error that has ruined its context. */
void cuda_device_lost(const struct cuda_device *device, cudaError_t error);

/* After any failed call: clears the error, and gives the device up if it is sticky. */
void cuda_after_error(struct cuda_runtime *runtime);

/* A new backend on a device that has started. NULL on failure. */
struct backend *cuda_backend_create(const struct cuda_device *device, struct status *status);

/* The memory functions of struct kernels. */
void *cuda_allocate(struct backend *backend, size_t bytes, struct status *status);
void cuda_release(struct backend *backend, void *block, size_t bytes);
void cuda_release_shared(struct backend *backend, void *block, size_t bytes);
void cuda_trim(struct backend *backend, size_t kept_bytes);

/* These need the device to be current. */
cudaError_t cuda_pool_create(struct cuda_device *device);
cudaError_t cuda_find_usable_bytes(const struct cuda_device *device, size_t *bytes);

#endif
