/* Copies between the host and the device, through a ring of pinned slots.
 *
 * The GPU empties a slot several times as fast as one thread fills it, so a big copy is shared
 * among threads. Each has its own slots, and queues its own transfers. */
#include "kernels/cuda/runtime.cuh"

#include <atomic>

enum { COPY_THREADS = CUDA_RING_SLOTS / 2, BYTES_PER_THREAD_STARTED = 2 << 20 };

struct copy {
  struct cuda_runtime *runtime;
  char *to;
  const char *from;
  bool upload;
  int workers;
  unsigned turns[COPY_THREADS];
  std::atomic<cudaError_t> error;
};

static cudaError_t copy_through_slot(const struct copy *copy, size_t first, size_t bytes,
                                     int slot) {
  cudaStream_t stream = copy->runtime->shared.streams[0];
  cudaEvent_t copied = copy->runtime->slot_copied[slot];
  char *pinned = copy->runtime->ring + (size_t)slot * CUDA_SLOT_BYTES;
  cudaError_t error;
  if (copy->upload) {
    if ((error = cudaEventSynchronize(copied)))
      return error;
    memcpy(pinned, copy->from + first, bytes);
    error = cudaMemcpyAsync(copy->to + first, pinned, bytes, cudaMemcpyHostToDevice, stream);
    return error ? error : cudaEventRecord(copied, stream);
  }
  if ((error =
           cudaMemcpyAsync(pinned, copy->from + first, bytes, cudaMemcpyDeviceToHost, stream)) ||
      (error = cudaEventRecord(copied, stream)) || (error = cudaEventSynchronize(copied)))
    return error;
  memcpy(copy->to + first, pinned, bytes);
  return cudaSuccess;
}

static void copy_range(void *context, size_t first, size_t end, int worker) {
  struct copy *copy = (struct copy *)context;
  if (copy->error)
    return;
  cudaError_t error = cudaErrorDeviceUninitialized;
  if (cuda_enter(copy->runtime->device, NULL)) {
    unsigned turn = (copy->runtime->ring_turn + copy->turns[worker]++) %
                    (unsigned)(CUDA_RING_SLOTS / copy->workers);
    error = copy_through_slot(copy, first, end - first, (int)turn * copy->workers + worker);
    cuda_leave(copy->runtime->device);
  }
  if (error)
    copy->error = error;
}

static bool copy_through_ring(struct job *job, void *to, const void *from, size_t bytes,
                              bool upload) {
  size_t useful = bytes / BYTES_PER_THREAD_STARTED + 1;
  int threads = (int)MINIMUM(useful, (size_t)MINIMUM(job->control->threads, (int)COPY_THREADS));
  struct copy copy = {cuda_runtime_of(job->backend),
                      (char *)to,
                      (const char *)from,
                      upload,
                      threads,
                      {},
                      {cudaSuccess}};
  bool finished =
      control_ranges_on(job->control, threads, bytes, CUDA_SLOT_BYTES, copy_range, &copy);
  copy.runtime->ring_turn += copy.turns[0];
  return finished && cuda_check(job, copy.error, upload ? "upload" : "download");
}

bool cuda_upload(struct job *job, void *to, const void *from_host, size_t bytes) {
  return copy_through_ring(job, to, from_host, bytes, true);
}

/* A small result needs no event. Sending it by a kernel instead took 12.7 us against 10.5 on an
 * H200. */
bool cuda_download(struct job *job, void *to_host, const void *from, size_t bytes) {
  if (bytes == 0)
    return true;
  if (bytes > CUDA_MAILBOX_BYTES)
    return cuda_wait(job) && copy_through_ring(job, to_host, from, bytes, false);
  void *mailbox = cuda_of(job)->mailbox;
  cudaError_t error =
      cudaMemcpyAsync(mailbox, from, bytes, cudaMemcpyDeviceToHost, cuda_stream(job));
  if (!cuda_check(job, error, "download") || !cuda_wait(job))
    return false;
  memcpy(to_host, mailbox, bytes);
  return true;
}

bool cuda_copy(struct job *job, void *to, const void *from, size_t bytes) {
  return bytes == 0 ||
         cuda_check(job,
                    cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, cuda_stream(job)),
                    "a copy");
}

bool cuda_clear(struct job *job, void *memory, size_t bytes) {
  return bytes == 0 ||
         cuda_check(job, cudaMemsetAsync(memory, 0, bytes, cuda_stream(job)), "clearing memory");
}
