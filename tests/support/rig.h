/* Runs one kernel test on each backend.
 *
 *   static void gather_copies(void **state) { struct job *job = rig_job(state); ... }
 *   const struct CMUnitTest tests[] = {ON_BOTH_BACKENDS(gather_copies)};
 */
#ifndef GPUSORT_TESTS_RIG_H
#define GPUSORT_TESTS_RIG_H

#include "kernels/kernels.h"
#include "tests/support/test.h"

int rig_set_up_cpu(void **state);
int rig_set_up_gpu(void **state);
int rig_tear_down(void **state);

// clang-format off
#define ON_CPU(test) {#test " (cpu)", test, rig_set_up_cpu, rig_tear_down, NULL}
#define ON_GPU(test) {#test " (gpu)", test, rig_set_up_gpu, rig_tear_down, NULL}
// clang-format on
#define ON_BOTH_BACKENDS(test) ON_CPU(test), ON_GPU(test)

/* The case's job, which has three threads. A GPU case without a GPU ends here. */
struct job *rig_job(void **state);

/* The job's policies, to change. */
struct policies *rig_policies(void **state);

/* Fails the case with the job's message unless the call succeeded. */
#define assert_ran(job, call) ((call) ? (void)0 : rig_fail((job), #call, __FILE__, __LINE__))
_Noreturn void rig_fail(const struct job *job, const char *call, const char *file, int line);

/* Job memory: a copy of a host array, and an output filled with a pattern that no kernel writes. */
void *rig_upload(struct job *job, const void *host, size_t count, size_t item_bytes);
void *rig_poisoned(struct job *job, size_t count, size_t item_bytes);
struct output rig_output(struct job *job, size_t count);

/* A vector of these values, without tags if they are all alike. */
struct vector rig_vector(struct job *job, const struct value *values, size_t count);
struct summary rig_summary(const struct value *values, size_t count);

/* Host copies, which the caller frees. */
void *rig_download(struct job *job, const void *memory, size_t count, size_t item_bytes);
struct value *rig_values(struct job *job, struct output output, size_t count);

#endif
