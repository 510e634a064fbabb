/* Device memory, in the order of the backend's first stream.
 *
 * The backends of a device share a pool, which keeps what it has mapped until it is trimmed. Small
 * blocks wait in front of the pool for the next request of the same size, so that a repeated query
 * makes no calls into the driver for them. */
#include "kernels/cuda/runtime.cuh"

enum { LARGEST_SPARE = 256 << 10 };

cudaError_t cuda_pool_create(struct cuda_device *device) {
  if (!device->has_pools)
    return cudaSuccess;
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device->number;
  uint64_t kept_bytes = UINT64_MAX;
  if (cudaError_t error = cudaMemPoolCreate(&device->pool, &properties))
    return error;
  return cudaMemPoolSetAttribute(device->pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
}

static size_t pool_bytes(cudaMemPool_t pool, cudaMemPoolAttr which) {
  uint64_t bytes = 0;
  if (pool)
    cudaMemPoolGetAttribute(pool, which, &bytes);
  return bytes;
}

cudaError_t cuda_find_usable_bytes(const struct cuda_device *device, size_t *bytes) {
  size_t free_bytes = 0, total_bytes;
  cudaError_t error = cudaMemGetInfo(&free_bytes, &total_bytes);
  *bytes = free_bytes + pool_bytes(device->pool, cudaMemPoolAttrReservedMemCurrent);
  return error;
}

static void *take_spare(struct cuda_runtime *runtime, int index) {
  struct job_block *spare = &runtime->spares[index];
  void *memory = spare->memory;
  memmove(spare, spare + 1, (size_t)(--runtime->spare_count - index) * sizeof *spare);
  return memory;
}

static cudaError_t obtain(struct cuda_runtime *runtime, void **block, size_t bytes) {
  if (!runtime->device->pool)
    return cudaMalloc(block, bytes);
  return cudaMallocFromPoolAsync(block, bytes, runtime->device->pool, runtime->shared.streams[0]);
}

static void give_back(struct cuda_runtime *runtime, void *block) {
  if (runtime->device->pool) {
    cudaFreeAsync(block, runtime->shared.streams[0]);
  } else {
    cudaStreamSynchronize(runtime->shared.streams[0]);
    cudaFree(block);
  }
}

void *cuda_allocate(struct backend *backend, size_t bytes, struct status *status) {
  struct cuda_runtime *runtime = cuda_runtime_of(backend);
  for (int i = runtime->spare_count; i-- > 0;)
    if (runtime->spares[i].bytes == bytes)
      return take_spare(runtime, i);

  if (!cuda_enter(runtime->device, status))
    return NULL;
  void *block;
  cudaError_t error = obtain(runtime, &block, MAXIMUM(bytes, 1));
  if (error == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    cuda_trim(backend, 0);
    error = obtain(runtime, &block, MAXIMUM(bytes, 1));
  }
  if (error) {
    cuda_after_error(runtime);
    status_fail(status, STATUS_DEVICE, "the GPU could not allocate %zu bytes: %s", bytes,
                cudaGetErrorString(error));
  }
  cuda_leave(runtime->device);
  return error ? NULL : block;
}

void cuda_release(struct backend *backend, void *block, size_t bytes) {
  struct cuda_runtime *runtime = cuda_runtime_of(backend);
  if (bytes <= LARGEST_SPARE) {
    void *oldest = runtime->spare_count == CUDA_SPARE_LIMIT ? take_spare(runtime, 0) : NULL;
    runtime->spares[runtime->spare_count++] = {block, bytes, 0};
    block = oldest;
  }
  cuda_release_shared(backend, block, bytes);
}

void cuda_release_shared(struct backend *backend, void *block, size_t) {
  struct cuda_runtime *runtime = cuda_runtime_of(backend);
  if (block && cuda_enter(runtime->device, NULL)) {
    give_back(runtime, block);
    cuda_leave(runtime->device);
  }
}

void cuda_trim(struct backend *backend, size_t kept_bytes) {
  struct cuda_runtime *runtime = cuda_runtime_of(backend);
  if (!cuda_enter(runtime->device, NULL))
    return;
  while (runtime->spare_count)
    give_back(runtime, runtime->spares[--runtime->spare_count].memory);
  /* A pool gives up only blocks whose release the host has seen complete. */
  cudaStreamSynchronize(runtime->shared.streams[0]);
  if (cudaMemPool_t pool = runtime->device->pool)
    cudaMemPoolTrimTo(pool, pool_bytes(pool, cudaMemPoolAttrUsedMemCurrent) + kept_bytes);
  cuda_leave(runtime->device);
}
