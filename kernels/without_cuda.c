/* The GPU half of kernels.h, for a build without CUDA. */
#include "kernels/kernels.h"

static bool unavailable(struct status *status) {
  return status_fail(status, STATUS_DEVICE, "no GPU: gpusort was built without CUDA");
}

bool gpu_compiled(void) {
  return false;
}

enum gpu_state gpu_current_state(int device) {
  (void)device;
  return GPU_UNAVAILABLE;
}

void gpu_start_in_background(int device) {
  (void)device;
}

bool gpu_describe(int device, struct gpu_description *description, struct status *status) {
  (void)device;
  (void)description;
  return unavailable(status);
}

struct backend *gpu_backend_open(int device, struct status *status) {
  (void)device;
  unavailable(status);
  return NULL;
}

void gpu_stop(void) {}
