/* The CUDA backend: its streams, its errors, and its table of kernels. */
#include "kernels/cuda/runtime.cuh"

#include <stdlib.h>

enum { POLLS_PER_INTERRUPT_CHECK = 1024 };

void cuda_after_error(struct cuda_runtime *runtime) {
  /* An error that the stream still reports is sticky: the context will never work again. */
  cudaError_t lasting = cudaStreamQuery(runtime->shared.streams[0]);
  if (lasting != cudaSuccess && lasting != cudaErrorNotReady)
    cuda_device_lost(runtime->device, lasting);
  cudaGetLastError(); /* or CUB would find it after its next launch */
}

bool cuda_check(struct job *job, cudaError_t error, const char *doing) {
  if (error == cudaSuccess)
    return true;
  cuda_after_error(cuda_runtime_of(job->backend));
  return status_fail(&job->control->status, STATUS_DEVICE, "the GPU failed in %s: %s", doing,
                     cudaGetErrorString(error));
}

bool cuda_wait(struct job *job) {
  for (unsigned polls = 1;; polls++) {
    cudaError_t error = cudaStreamQuery(cuda_stream(job));
    if (error != cudaErrorNotReady)
      return cuda_check(job, error, "a kernel");
    cudaGetLastError();
    if (polls % POLLS_PER_INTERRUPT_CHECK == 0 && !control_continue(job->control))
      return false;
  }
}

bool cuda_dependent_launch(const struct job *job) {
  return job->policies->pdl && cuda_runtime_of(job->backend)->device->code_waits;
}

/* A kernel as the table holds it. */
template <auto kernel, typename... Arguments>
static bool on_device(struct job *job, Arguments... arguments) {
  struct cuda_runtime *runtime = cuda_runtime_of(job->backend);
  if (!cuda_enter(runtime->device, &job->control->status))
    return false;
  bool succeeded = (!runtime->last_call_failed || cuda_wait(job)) && kernel(job, arguments...);
  runtime->last_call_failed = !succeeded;
  cuda_leave(runtime->device);
  return succeeded;
}

static bool finish(struct backend *backend) {
  struct cuda_runtime *runtime = cuda_runtime_of(backend);
  if (!cuda_enter(runtime->device, NULL))
    return false;
  cudaError_t error = cudaStreamSynchronize(runtime->shared.streams[0]);
  if (error)
    cuda_after_error(runtime);
  cuda_leave(runtime->device);
  return !error;
}

/* Also closes a backend that is only partly made. */
static void close_backend(struct backend *backend) {
  struct cuda_runtime *runtime = cuda_runtime_of(backend);
  if (cuda_enter(runtime->device, NULL)) {
    if (runtime->shared.streams[0])
      cuda_trim(backend, 0);
    if (runtime->shared.zeroed)
      cudaFree(runtime->shared.zeroed);
    if (runtime->ring)
      cudaFreeHost(runtime->ring);
    for (cudaEvent_t event : runtime->slot_copied)
      if (event)
        cudaEventDestroy(event);
    for (cudaEvent_t event : runtime->shared.events)
      if (event)
        cudaEventDestroy(event);
    for (cudaStream_t stream : runtime->shared.streams)
      if (stream)
        cudaStreamDestroy(stream);
    cudaGetLastError();
    cuda_leave(runtime->device);
  }
  free(runtime);
}

#define ENTRY(name) .name = on_device<cuda_##name>,
static const struct kernels cuda_kernels = {.allocate = cuda_allocate,
                                            .release = cuda_release,
                                            .release_shared = cuda_release_shared,
                                            .finish = finish,
                                            .trim = cuda_trim,
                                            .close = close_backend,
                                            .upload = on_device<cuda_upload>,
                                            .download = on_device<cuda_download>,
                                            EACH_KERNEL(ENTRY)};

static cudaError_t create_resources(struct cuda_runtime *runtime) {
  const size_t ring_bytes = (size_t)CUDA_RING_SLOTS * CUDA_SLOT_BYTES;
  for (cudaStream_t &stream : runtime->shared.streams)
    if (cudaError_t error = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking))
      return error;
  for (cudaEvent_t &event : runtime->shared.events)
    if (cudaError_t error = cudaEventCreateWithFlags(&event, cudaEventDisableTiming))
      return error;
  for (cudaEvent_t &event : runtime->slot_copied)
    if (cudaError_t error = cudaEventCreateWithFlags(&event, cudaEventDisableTiming))
      return error;
  /* With unified addressing, kernels reach pinned memory by the host's own pointer. */
  if (cudaError_t error =
          cudaHostAlloc(&runtime->ring, ring_bytes + CUDA_MAILBOX_BYTES, cudaHostAllocMapped))
    return error;
  runtime->shared.mailbox = runtime->ring + ring_bytes;
  if (cudaError_t error = cudaMalloc(&runtime->shared.zeroed, CUDA_ZEROED_BYTES))
    return error;
  return cudaMemsetAsync(runtime->shared.zeroed, 0, CUDA_ZEROED_BYTES, runtime->shared.streams[0]);
}

struct backend *cuda_backend_create(const struct cuda_device *device, struct status *status) {
  struct cuda_runtime *runtime = (struct cuda_runtime *)calloc(1, sizeof *runtime);
  if (!runtime) {
    status_no_memory(status);
    return NULL;
  }
  struct backend *backend = &runtime->shared.base;
  backend->kernels = &cuda_kernels;
  backend->compute_capability = device->description.compute_capability;
  backend->limit = SIZE_MAX;
  backend->limit_source = &LIMIT_GPU_SETTING;
  runtime->device = device;
  runtime->shared.multiprocessors = device->multiprocessors;
  runtime->shared.shared_memory_limit = (size_t)device->shared_memory_limit;

  if (cuda_enter(device, status)) {
    cudaError_t error = create_resources(runtime);
    cuda_leave(device);
    if (!error)
      return backend;
    status_fail(status, STATUS_DEVICE, "no GPU: could not set up its streams and buffers: %s",
                cudaGetErrorString(error));
  }
  close_backend(backend);
  return NULL;
}
