/* The CUDA backend's kernels. kernels.h says what each does. */
#ifndef GPUSORT_CUDA_KERNELS_CUH
#define GPUSORT_CUDA_KERNELS_CUH

#include "kernels/cuda/launch.cuh"

#define DECLARE(name) KERNEL_TYPE(name) cuda_##name;
EACH_KERNEL(DECLARE)
#undef DECLARE

bool cuda_upload(struct job *job, void *to, const void *from_host, size_t bytes);
bool cuda_download(struct job *job, void *to_host, const void *from, size_t bytes);

#endif
