/* The CUDA backend as a guest in another program: starting, exit, fork, threads, the host's own
 * context, memory and copies. What needs a process in which CUDA has not started runs this program
 * again, with the number of a scenario. */
#include "tests/support/samples.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HANG_SECONDS = 60, CONNECTIONS = 4 };

/* For where cmocka cannot fail a case: other processes and threads. */
#define REQUIRE(condition)                                                                         \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

static bool ends_well(pid_t child) {
  int status;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool refuses(int device, const char *reason) {
  struct status status;
  struct gpu_description description;
  return !gpu_describe(device, &description, &status) && !gpu_backend_open(device, &status) &&
         status.code == STATUS_DEVICE && strstr(status.message, "no GPU: ") == status.message &&
         strstr(status.message, gpu_compiled() ? reason : "without CUDA") &&
         gpu_current_state(device) == GPU_UNAVAILABLE;
}

static void exit_while_starting(unsigned milliseconds) {
  REQUIRE(gpu_current_state(0) == (gpu_compiled() ? GPU_NOT_STARTED : GPU_UNAVAILABLE));
  gpu_start_in_background(0);
  REQUIRE(gpu_current_state(0) != GPU_NOT_STARTED);
  usleep(milliseconds * 1000);
}

static void fork_while_starting(unsigned milliseconds) {
  gpu_start_in_background(0);
  usleep(milliseconds * 1000);
  pid_t child = fork();
  if (child == 0) {
    alarm(HANG_SECONDS);
    exit(!refuses(0, "forked"));
  }
  REQUIRE(ends_well(child));
}

static bool round_trip(struct job *job, size_t bytes, uint64_t seed) {
  uint8_t *sent = sample_array(bytes, 1), *received = sample_array(bytes, 1);
  for (size_t i = 0; i < bytes; i++)
    sent[i] = (uint8_t)random_next(&seed);
  uint8_t *memory = job_allocate(job, bytes + 1, 1);
  bool same = memory && job->backend->kernels->upload(job, memory + bytes % 2, sent, bytes) &&
              job->backend->kernels->download(job, received, memory + bytes % 2, bytes) &&
              memcmp(sent, received, bytes) == 0;
  job_release(job, memory);
  free(sent);
  free(received);
  return same;
}

/* Without a GPU, every connection must learn why. */
static void *use_a_connection(void *unused) {
  (void)unused;
  struct control control = {.threads = 2};
  struct policies policies = policies_default(0);
  struct job job = {
      .backend = gpu_backend_open(0, &control.status), .control = &control, .policies = &policies};
  REQUIRE(job.backend ? gpu_current_state(0) == GPU_READY : refuses(0, ""));
  for (size_t bytes = 1; job.backend && bytes < 8 << 20; bytes *= 5)
    REQUIRE(round_trip(&job, bytes, (uintptr_t)&job));
  job_end(&job);
  if (job.backend)
    job.backend->kernels->close(job.backend);
  return NULL;
}

static void open_on_many_threads(unsigned in_background) {
  if (in_background)
    gpu_start_in_background(0);
  pthread_t threads[CONNECTIONS];
  for (int i = 0; i < CONNECTIONS; i++)
    REQUIRE(pthread_create(&threads[i], NULL, use_a_connection, NULL) == 0);
  for (int i = 0; i < CONNECTIONS; i++)
    pthread_join(threads[i], NULL);
}

static void *driver_function(const char *name) {
  void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  REQUIRE(function);
  return function;
}

static bool primary_context_is_active(void) {
  unsigned flags;
  int active, (*get_state)(int, unsigned *, int *) = driver_function("cuDevicePrimaryCtxGetState");
  REQUIRE(get_state(0, &flags, &active) == 0);
  return active;
}

static int start_driver(void) {
  return ((int (*)(unsigned))driver_function("cuInit"))(0);
}

static void stop_while_starting(unsigned milliseconds) {
  for (int round = 0; round < 2; round++) {
    gpu_start_in_background(0);
    usleep(milliseconds * 1000);
    gpu_stop();
    REQUIRE(gpu_current_state(0) == GPU_NOT_STARTED);
  }
  use_a_connection(NULL);
  REQUIRE(gpu_current_state(0) == GPU_READY && !primary_context_is_active());
}

/* The program starts on the card before gpusort does, or after it. */
static void stop_beside_the_program(unsigned program_is_first) {
  int (*retain)(void **, int) = driver_function("cuDevicePrimaryCtxRetain");
  int (*set_current)(void *) = driver_function("cuCtxSetCurrent");
  int (*allocate)(uint64_t *, size_t) = driver_function("cuMemAlloc_v2");
  int (*upload)(uint64_t, const void *, size_t) = driver_function("cuMemcpyHtoD_v2");
  int (*download)(void *, uint64_t, size_t) = driver_function("cuMemcpyDtoH_v2");
  void *context;
  uint64_t memory, word = 7, found = 0;
  if (!program_is_first)
    use_a_connection(NULL);
  REQUIRE(!start_driver() && !retain(&context, 0) && !set_current(context));
  REQUIRE(!allocate(&memory, sizeof word) && !upload(memory, &word, sizeof word));
  for (int round = 0; round < 2; round++) {
    use_a_connection(NULL);
    REQUIRE(gpu_current_state(0) == GPU_READY);
    gpu_stop();
    REQUIRE(!download(&found, memory, sizeof found) && found == word);
  }
}

static void wait_for_the_program(unsigned unused) {
  (void)unused;
  REQUIRE(gpu_current_state(0) == GPU_NOT_STARTED);
  driver_function("cuInit");
  gpu_start_in_background(0);
  REQUIRE(gpu_current_state(0) == GPU_LEFT_TO_PROGRAM);
  pid_t child = fork();
  if (child == 0)
    _exit(start_driver() != 0);
  REQUIRE(ends_well(child));
  REQUIRE(start_driver() == 0 && gpu_current_state(0) == GPU_NOT_STARTED);
}

enum scenario { EXIT, FORK, THREADS, STOP, STOP_BESIDE, WAIT };
static void (*const scenarios[])(unsigned) = {exit_while_starting,     fork_while_starting,
                                              open_on_many_threads,    stop_while_starting,
                                              stop_beside_the_program, wait_for_the_program};

static void run_in_new_process(enum scenario scenario, unsigned argument) {
  char name[] = {(char)('0' + scenario), 0}, number[16];
  snprintf(number, sizeof number, "%u", argument);
  char *arguments[] = {program_invocation_name, name, number, NULL};
  pid_t child;
  assert_int_equal(posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ), 0);
  assert_true(ends_well(child));
}

static void exit_during_a_start_is_clean(void **state) {
  (void)state;
  for (unsigned milliseconds = 0; milliseconds < 400; milliseconds = milliseconds * 4 + 15)
    run_in_new_process(EXIT, milliseconds);
}

static void child_forked_during_a_start_has_no_gpu(void **state) {
  (void)state;
  run_in_new_process(FORK, 0);
  run_in_new_process(FORK, 100);
}

static void connections_share_one_start(void **state) {
  (void)state;
  run_in_new_process(THREADS, true);
}

static void cuda_starts_again_after_a_stop_at_any_moment(void **state) {
  rig_job(state);
  for (unsigned milliseconds = 0; milliseconds < 1500; milliseconds = milliseconds * 3 + 100)
    run_in_new_process(STOP, milliseconds);
}

static void a_stop_leaves_the_programs_memory_alone(void **state) {
  rig_job(state);
  run_in_new_process(STOP_BESIDE, false);
  run_in_new_process(STOP_BESIDE, true);
}

static void a_program_that_has_loaded_the_driver_is_left_to_start_it(void **state) {
  rig_job(state);
  run_in_new_process(WAIT, 0);
}

static void bad_device_numbers_are_refused(void **state) {
  (void)state;
  struct gpu_description description;
  struct status status;
  bool has_gpu = gpu_describe(0, &description, &status);
  assert_true(refuses(-1, "no device -1"));
  assert_true(refuses(1000000, "no device 1000000"));
  assert_true(refuses(63, has_gpu ? "no device 63" : status.message));
}

static void forked_child_may_only_close_what_it_inherits(void **state) {
  struct job *job = rig_job(state);
  uint64_t word = 7, *small = rig_upload(job, &word, 1, sizeof word);
  assert_ran(job, job_allocate(job, 1 << 20, 1));
  pid_t child = fork();
  if (child == 0) {
    alarm(HANG_SECONDS);
    REQUIRE(!job->backend->kernels->download(job, &word, small, sizeof word));
    REQUIRE(strstr(job->control->status.message, "forked") && refuses(0, "forked"));
    REQUIRE(!job_allocate(job, 1 << 20, 1));
    rig_tear_down(state);
    _exit(0);
  }
  assert_true(ends_well(child));
  assert_true(round_trip(job, 100, 1));
}

static void *current_context(void) {
  void *context;
  int (*get_current)(void **) = driver_function("cuCtxGetCurrent");
  assert_int_equal(get_current(&context), 0);
  return context;
}

static void the_hosts_context_stays_current(void **state) {
  struct job *job = rig_job(state);
  assert_true(round_trip(job, 3 << 20, 1));
  assert_null(current_context());

  void *own;
  int (*create)(void **, unsigned, int) = driver_function("cuCtxCreate_v2");
  int (*destroy)(void *) = driver_function("cuCtxDestroy_v2");
  assert_int_equal(create(&own, 0, 0), 0);
  use_a_connection(NULL);
  assert_true(round_trip(job, 8, 1));
  assert_ptr_equal(current_context(), own);
  assert_int_equal(destroy(own), 0);
}

static void a_full_gpu_leaves_the_backend_usable(void **state) {
  struct job *job = rig_job(state);
  struct gpu_description description;
  assert_ran(job, gpu_describe(0, &description, &job->control->status));
  assert_null(job_allocate(job, description.total_bytes, 16));
  assert_int_equal(job->control->status.code, STATUS_DEVICE);
  assert_non_null(strstr(job->control->status.message, "could not allocate"));
  assert_int_equal(gpu_current_state(0), GPU_READY);
  assert_true(round_trip(job, 1 << 20, 1));
}

static void copies_keep_every_byte_at_any_size(void **state) {
  struct job *job = rig_job(state);
  const size_t sizes[] = {0, 1, 4, 6, 32768, 32769, 1 << 20, (1 << 20) + 1, (35 << 20) + 3};
  for (size_t i = 0; i < LENGTH_OF(sizes); i++)
    assert_true(round_trip(job, sizes[i], i));
}

/* More blocks than there are slots in the ring, or spare blocks. */
static void many_small_blocks_keep_their_own_bytes(void **state) {
  struct job *job = rig_job(state);
  uint32_t *blocks[100];
  for (uint32_t round = 0; round < 2; round++) {
    for (uint32_t i = 0; i < LENGTH_OF(blocks); i++)
      blocks[i] = rig_upload(job, (uint32_t[]){i + round, 0, 0}, 1 + i % 3, sizeof i);
    for (uint32_t i = 0; i < LENGTH_OF(blocks); i++)
      sample_expect_items(job, blocks[i], (uint32_t[]){i + round}, 1, "a block");
    job_rewind(job, 0);
  }
  job->backend->kernels->trim(job->backend, 0);
  assert_true(round_trip(job, 4, 1));
}

static bool always(void *host) {
  (void)host;
  return true;
}

static void an_interrupt_stops_a_long_copy(void **state) {
  struct job *job = rig_job(state);
  job->control->threads = 1;
  job->control->interrupted = always;
  assert_false(round_trip(job, 4 << 20, 1));
  assert_int_equal(job->control->status.code, STATUS_INTERRUPTED);
  job->control->interrupted = NULL;
  assert_true(round_trip(job, 4 << 20, 2));
}

int main(int argument_count, char **arguments) {
  if (argument_count == 3) {
    alarm(HANG_SECONDS);
    scenarios[arguments[1][0] - '0']((unsigned)strtoul(arguments[2], NULL, 10));
    return 0;
  }
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(exit_during_a_start_is_clean),
      cmocka_unit_test(child_forked_during_a_start_has_no_gpu),
      cmocka_unit_test(connections_share_one_start),
      cmocka_unit_test(bad_device_numbers_are_refused),
      ON_GPU(cuda_starts_again_after_a_stop_at_any_moment),
      ON_GPU(a_stop_leaves_the_programs_memory_alone),
      ON_GPU(a_program_that_has_loaded_the_driver_is_left_to_start_it),
      ON_GPU(forked_child_may_only_close_what_it_inherits),
      ON_GPU(the_hosts_context_stays_current),
      ON_GPU(a_full_gpu_leaves_the_backend_usable),
      ON_GPU(copies_keep_every_byte_at_any_size),
      ON_GPU(many_small_blocks_keep_their_own_bytes),
      ON_GPU(an_interrupt_stops_a_long_copy)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
