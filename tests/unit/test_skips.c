/* The rule by which a GPU case is skipped. If it were too wide, a broken GPU would pass. */
#include "tests/support/test.h"

static void a_machine_without_a_usable_gpu_may_skip(void **state) {
  (void)state;
  assert_true(means_no_gpu("no GPU: gpusort was built without CUDA"));
  assert_true(means_no_gpu("gpusort: no GPU: no NVIDIA driver is installed"));
  assert_true(means_no_gpu("gpusort: no GPU: no CUDA-capable device is detected"));
  assert_true(
      means_no_gpu("no GPU: the NVIDIA driver supports CUDA 12.2, and this build needs 13.0"));
  assert_true(
      means_no_gpu("no GPU: the Tesla P4 has compute capability 6.1, and gpusort needs 7.0"));
}

static void a_gpu_that_fails_may_not(void **state) {
  (void)state;
  assert_false(means_no_gpu(""));
  assert_false(means_no_gpu("gpusort: an illegal memory access was encountered"));
  assert_false(means_no_gpu("no GPU: out of memory"));
  assert_false(means_no_gpu("no GPU: named symbol not found"));
  assert_false(
      means_no_gpu("no GPU: it failed earlier in this process: unspecified launch failure"));
  assert_false(means_no_gpu("no GPU: its context is gone: context is destroyed"));
  assert_false(
      means_no_gpu("no GPU: this build has no code for the H100; build it with CUDA_ARCH=90"));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_machine_without_a_usable_gpu_may_skip),
                                     cmocka_unit_test(a_gpu_that_fails_may_not)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
