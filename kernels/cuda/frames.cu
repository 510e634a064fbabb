/* The steps over window frames, each as a kernel of its own with a thread for each index. */
#include "kernels/common/frame_steps.h"
#include "kernels/cuda/reduce.cuh"

template <int STEP>
static __global__ void __launch_bounds__(MAP_THREADS)
    step_frames(IN_PLACE struct frame_pass pass, uint32_t count) {
  wait_for_predecessor();
  if (map_index() < count)
    frame_step(&pass, STEP, (uint32_t)map_index());
}

#define AS_KERNEL(step, items) step_frames<FRAME_##step>,
static void (*const steps[])(struct frame_pass, uint32_t) = {FRAME_STEPS(AS_KERNEL)};

bool cuda_step_frames(struct job *job, const struct frame_pass *pass, uint32_t count) {
  return cuda_launch(job, "window frames", map_shape(count), steps[pass->step], *pass, count);
}
