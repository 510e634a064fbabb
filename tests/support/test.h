/* What every test program includes: cmocka, seeded random numbers, and the rule for GPU cases. */
#ifndef GPUSORT_TESTS_TEST_H
#define GPUSORT_TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* SplitMix64. The state is the seed. */
static inline uint64_t random_next(uint64_t *state) {
  uint64_t mixed = *state += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return mixed ^ mixed >> 31;
}

static inline uint64_t random_below(uint64_t *state, uint64_t bound) {
  return random_next(state) % bound;
}

/* Whether an error says that this machine or build has no GPU to test. Many others also begin with
 * "no GPU", such as the one after a kernel has crashed. */
static inline bool means_no_gpu(const char *error) {
  static const char *const absences[] = {
      "no GPU: gpusort was built without CUDA",  "no GPU: no NVIDIA driver is installed",
      "no GPU: CUDA driver is a stub library",   "no GPU: no CUDA-capable device is detected",
      "no GPU: the NVIDIA driver supports CUDA", ", and gpusort needs 7.0"};
  for (size_t i = 0; i < sizeof absences / sizeof *absences; i++)
    if (strstr(error, absences[i]))
      return true;
  return false;
}

/* Ends a case that could not open the GPU. It is skipped only if there is none, and GPUSORT_BACKEND
 * is not gpu. */
static inline _Noreturn void end_without_gpu(const char *reason) {
  if (!means_no_gpu(reason))
    fail_msg("the GPU does not work: %s", reason);
  const char *backend = getenv("GPUSORT_BACKEND");
  if (backend && strcmp(backend, "gpu") == 0)
    fail_msg("GPUSORT_BACKEND=gpu, but %s", reason);
  skip();
  abort(); /* cmocka jumps out of both, but does not declare so */
}

#endif
