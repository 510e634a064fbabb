#include "tests/support/rig.h"

struct rig {
  struct job job;
  struct control control;
  struct policies policies;
};

static void *allocate(size_t bytes) {
  void *memory = calloc(bytes + 1, 1);
  if (!memory)
    abort();
  return memory;
}

static int set_up(void **state, bool gpu) {
  struct rig *rig = *state = allocate(sizeof *rig);
  struct status *status = &rig->control.status;
  struct backend *backend = gpu ? gpu_backend_open(0, status) : cpu_backend_open(status);
  rig->control.threads = 3;
  rig->control.room = SIZE_MAX;
  rig->policies = policies_default(backend ? backend->compute_capability : 0);
  rig->job = (struct job){.backend = backend, .control = &rig->control, .policies = &rig->policies};
  return backend || gpu ? 0 : -1;
}

int rig_set_up_cpu(void **state) {
  return set_up(state, false);
}

int rig_set_up_gpu(void **state) {
  return set_up(state, true);
}

int rig_tear_down(void **state) {
  struct rig *rig = *state;
  job_end(&rig->job);
  if (rig->job.backend)
    rig->job.backend->kernels->close(rig->job.backend);
  free(rig);
  return 0;
}

struct job *rig_job(void **state) {
  struct rig *rig = *state;
  if (!rig->job.backend)
    end_without_gpu(rig->control.status.message);
  return &rig->job;
}

struct policies *rig_policies(void **state) {
  return &((struct rig *)*state)->policies;
}

void rig_fail(const struct job *job, const char *call, const char *file, int line) {
  print_error("%s: %s\n", call, job->control->status.message);
  _fail(file, line);
  abort();
}

void *rig_upload(struct job *job, const void *host, size_t count, size_t item_bytes) {
  void *memory = job_allocate(job, count, item_bytes);
  assert_ran(job, memory && job->backend->kernels->upload(job, memory, host, count * item_bytes));
  return memory;
}

void *rig_poisoned(struct job *job, size_t count, size_t item_bytes) {
  void *pattern = memset(allocate(count * item_bytes), 0xa5, count * item_bytes);
  void *memory = rig_upload(job, pattern, count, item_bytes);
  free(pattern);
  return memory;
}

struct output rig_output(struct job *job, size_t count) {
  return (struct output){rig_poisoned(job, count, sizeof(uint64_t)), rig_poisoned(job, count, 1)};
}

struct vector rig_vector(struct job *job, const struct value *values, size_t count) {
  struct output host = {allocate(count * sizeof(uint64_t)), allocate(count)};
  bool alike = true;
  for (size_t i = 0; i < count; i++) {
    output_set(host, i, values[i]);
    alike = alike && values[i].tag == values[0].tag;
  }
  struct vector vector = {.bits = rig_upload(job, host.bits, count, sizeof(uint64_t)),
                          .tags = alike ? NULL : rig_upload(job, host.tags, count, 1),
                          .tag = host.tags[0]};
  free(host.bits);
  free(host.tags);
  return vector;
}

struct summary rig_summary(const struct value *values, size_t count) {
  struct summary summary = summary_empty();
  for (size_t i = 0; i < count; i++)
    summary_add(&summary, values[i]);
  return summary;
}

void *rig_download(struct job *job, const void *memory, size_t count, size_t item_bytes) {
  void *host = allocate(count * item_bytes);
  assert_ran(job, job->backend->kernels->download(job, host, memory, count * item_bytes));
  return host;
}

struct value *rig_values(struct job *job, struct output output, size_t count) {
  uint64_t *bits = rig_download(job, output.bits, count, sizeof *bits);
  uint8_t *tags = rig_download(job, output.tags, count, 1);
  struct value *values = allocate(count * sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = value_make(tags[i], bits[i]);
  free(bits);
  free(tags);
  return values;
}
