/* What every CUDA kernel family shares: the backend's state, error checks, and the one way to
 * launch a kernel.
 *
 * The table in backend.cu makes the backend's device current around each call, so the code behind
 * it does not. All work is ordered on streams[0]; a kernel that uses the others joins them to it
 * before it returns, also when it fails. */
#ifndef GPUSORT_CUDA_LAUNCH_CUH
#define GPUSORT_CUDA_LAUNCH_CUH

#include <cuda_runtime.h>

#include "kernels/kernels.h"

#if CUDART_VERSION < 12040
#error "gpusort needs CUDA 12.4 or later. make CUDA=0 builds for the CPU alone."
#endif
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "gpusort needs compute capability 7.0 or later, so CUDA_ARCH must be at least 70."
#endif

enum { WARP = 32, CUDA_STREAMS = 3, CUDA_EVENTS = 16, CUDA_MAILBOX_BYTES = 32 << 10 };
enum { CUDA_ZEROED_BYTES = 1024 };
#define FULL_WARP 0xffffffffu

struct cuda_backend {
  struct backend base;
  int multiprocessors;
  size_t shared_memory_limit; /* for one block that opts in */
  cudaStream_t streams[CUDA_STREAMS];
  cudaEvent_t events[CUDA_EVENTS]; /* free for any kernel's use within one call */
  /* Host memory that kernels can write, for small results: read it after cuda_wait. It is aligned
   * to a page, and cuda_download overwrites it. */
  void *mailbox;
  /* Device memory that a kernel finds zero and leaves zero, which saves a launch to clear it. */
  void *zeroed;
};

static inline struct cuda_backend *cuda_of(const struct job *job) {
  return (struct cuda_backend *)job->backend;
}

static inline cudaStream_t cuda_stream(const struct job *job) {
  return cuda_of(job)->streams[0];
}

/* True for cudaSuccess. Otherwise fails the job with STATUS_DEVICE, saying what it was `doing`. */
bool cuda_check(struct job *job, cudaError_t error, const char *doing);

/* Waits for the work queued so far, or until an interrupt. */
bool cuda_wait(struct job *job);

/* Every kernel of ours calls this before it first touches global memory, and no block leaves before
 * that: with dependent launch it may have started while its predecessor still runs.
 *
 * Only two neighbouring kernels overlap; a copy, a memset or an event keeps full stream order. A
 * predecessor that never triggers, such as CUB's, does so by ending. The wait covers the direct
 * predecessor alone, and older work only because that one waited too. The same chain makes it safe
 * to reuse a released block at once. Do not mark inputs __restrict__, which lets the compiler move
 * their loads above the wait. */
static __device__ __forceinline__ void wait_for_predecessor(void) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

/* Lets the next kernel's blocks start, up to their own wait, before this one has ended. */
static __device__ __forceinline__ void trigger_successor(void) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

struct launch_shape {
  size_t blocks;
  int threads;
  size_t shared_bytes = 0;
  int stream = 0;
};

/* For a kernel with a thread for each of `count` items. The last block may reach past them. */
enum { MAP_THREADS = 256 };

static inline launch_shape map_shape(size_t count) {
  return {divide_up(count, MAP_THREADS), MAP_THREADS};
}

static __device__ __forceinline__ size_t map_index(void) {
  return (size_t)blockIdx.x * MAP_THREADS + threadIdx.x;
}

/* Whether launches may overlap: the setting is on, and the code that the card runs was compiled for
 * 9.0 or later, so that it holds the wait. */
bool cuda_dependent_launch(const struct job *job);

/* CUDA loads a file's code when one of its kernels is first named. Each file leaves an empty kernel
 * in this list, so that a start in the background can load them all ahead of the first query. */
static __global__ void file_anchor(void) {}
static void (*file_anchor_entry)(void)
    __attribute__((used, section("gpusort_anchors"))) = file_anchor;

/* Launches a kernel of ours, if there are any blocks. */
template <typename... Parameters, typename... Arguments>
static bool cuda_launch(struct job *job, const char *name, launch_shape shape,
                        void (*kernel)(Parameters...), const Arguments &...arguments) {
  if (shape.blocks == 0)
    return true;
  cudaLaunchAttribute overlap = {};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3((unsigned)shape.blocks);
  config.blockDim = dim3((unsigned)shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = cuda_of(job)->streams[shape.stream];
  config.attrs = &overlap;
  config.numAttrs = cuda_dependent_launch(job);
  return cuda_check(job, cudaLaunchKernelEx(&config, kernel, arguments...), name);
}

#endif
