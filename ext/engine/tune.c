#include "ext/engine/tune.h"

#include <math.h>

#include "ext/engine/memory_limit.h"

enum {
  ROWS = 1 << 24, /* well past the GPU's cache */
  SMALLEST_CROSSOVER = 1 << 8,
  LARGEST_CROSSOVER = 1 << 22,
  SIZES = 3, /* at which each policy is tried */
  REMATCHES = 5,
  REPEATS = 9
};

/* A change must win by more than the noise. */
static const double MARGIN = 0.97;

/* Random doubles on one backend, and room for what the kernels make of them. */
struct bench {
  struct job job;
  struct vector values;
  struct summary summary;
  struct output out;
};

typedef bool trial(struct bench *bench, uint32_t count);

/* Like a query, each trial ends by bringing something to the host. */
static bool finish(struct bench *bench) {
  uint64_t first;
  return bench->job.backend->kernels->download(&bench->job, &first, bench->out.bits, sizeof first);
}

static bool try_sort(struct bench *bench, uint32_t count) {
  struct key_layout layout = {0};
  key_layout_add(&layout, &bench->values, &bench->summary, false, false);
  return bench->job.backend->kernels->order(&bench->job, &layout, count, 0, count,
                                            (uint32_t *)bench->out.bits) &&
         finish(bench);
}

static bool try_sum(struct bench *bench, uint32_t count) {
  struct groups all = {.form = GROUPS_SINGLE, .count = 1};
  struct sum_request request = {SUM_SUM, &bench->values, &bench->summary};
  return bench->job.backend->kernels->group_sum(&bench->job, &all, &request, count, bench->out) &&
         finish(bench);
}

static bool try_difference(struct bench *bench, uint32_t count) {
  struct difference_request request = {.left = bench->values, .right = bench->values, .offset = -1};
  return bench->job.backend->kernels->adjacent_difference(&bench->job, &request, count,
                                                          bench->out) &&
         finish(bench);
}

/* The shortest of several runs. */
static bool time_trial(struct bench *bench, trial *run, uint32_t count, double *milliseconds) {
  *milliseconds = INFINITY;
  for (int i = 0; i < REPEATS; i++) {
    if (!control_continue(bench->job.control))
      return false;
    double start = control_now_ms();
    if (!run(bench, count))
      return false;
    *milliseconds = fmin(*milliseconds, control_now_ms() - start);
  }
  return true;
}

struct family {
  const struct policy_field *fields;
  trial *run;
  uint32_t sizes[SIZES];
};

/* The geometric mean of the times, so that each size counts alike. */
static bool score(struct bench *bench, const struct family *family, double *mean) {
  *mean = 1;
  for (size_t i = 0; i < SIZES; i++) {
    double milliseconds;
    if (!time_trial(bench, family->run, family->sizes[i], &milliseconds))
      return false;
    *mean *= pow(milliseconds, 1.0 / SIZES);
  }
  return true;
}

static bool is_swept(const struct policy_field *field) {
  return field->choices && field->offset != offsetof(struct policies, sort.algorithm);
}

/* Sets combination number `number` of the family's choices. False if there are fewer. */
static bool set_combination(struct policies *policies, const struct policy_field *fields,
                            int number) {
  for (const struct policy_field *field = fields; field->name; field++)
    if (is_swept(field)) {
      *policy_value(policies, field) = field->choices[number % field->choice_count].value;
      number /= field->choice_count;
    }
  return number == 0;
}

/* The best of hundreds is partly the luckiest, so it must then beat the present policy every time.
 */
static bool sweep(struct bench *gpu, struct policies *policies, const struct family *family) {
  struct policies present = *policies, best = present;
  double best_time = INFINITY, time;
  for (int number = 0; set_combination(policies, family->fields, number); number++) {
    if (!score(gpu, family, &time))
      return false;
    if (time < best_time) {
      best = *policies;
      best_time = time;
    }
  }
  bool wins = true;
  for (int match = 0; wins && match < REMATCHES; match++) {
    *policies = present;
    if (!score(gpu, family, &time))
      return false;
    *policies = best;
    if (!score(gpu, family, &best_time))
      return false;
    wins = best_time < time * MARGIN;
  }
  *policies = wins ? best : present;
  return true;
}

struct contender {
  struct bench *bench;
  enum sort_algorithm algorithm;
};

static uint32_t next_size(uint32_t count) {
  return count & (count - 1) ? count / 3 * 4 : count / 2 * 3;
}

/* The largest size at which the first contender wins, in steps of about 1.4. */
static bool crossover(struct policies *policies, trial *run, struct contender small,
                      struct contender large, int *rows) {
  *rows = SMALLEST_CROSSOVER;
  for (uint32_t count = SMALLEST_CROSSOVER; count <= LARGEST_CROSSOVER; count = next_size(count)) {
    double small_ms, large_ms;
    policies->sort.algorithm = small.algorithm;
    if (!time_trial(small.bench, run, count, &small_ms))
      return false;
    policies->sort.algorithm = large.algorithm;
    if (!time_trial(large.bench, run, count, &large_ms))
      return false;
    if (small_ms < large_ms)
      *rows = (int)count;
  }
  return true;
}

static bool prepare(struct bench *bench, const uint64_t *host) {
  struct job *job = &bench->job;
  uint64_t *bits = job->backend->on_host ? NULL : job_allocate(job, ROWS, sizeof *bits);
  if (!job->backend->on_host &&
      !(bits && job->backend->kernels->upload(job, bits, host, ROWS * sizeof *bits)))
    return false;
  size_t outputs = bits ? ROWS : LARGEST_CROSSOVER;
  bench->values = (struct vector){.bits = bits ? bits : host, .tag = TAG_REAL};
  return (bench->out.bits = job_allocate(job, outputs, sizeof *bits)) &&
         (bench->out.tags = job_allocate(job, outputs, 1)) &&
         job->backend->kernels->summarize(job, &bench->values, ROWS, &bench->summary);
}

static bool measure(struct bench *cpu, struct bench *gpu, struct policies *policies) {
  const struct family families[] = {
      {sort_policy_fields, try_sort, {5000, 40000, 200000}},
      {reduce_policy_fields, try_sum, {ROWS / 16, ROWS / 2, ROWS}},
      {difference_policy_fields, try_difference, {ROWS / 16, ROWS / 2, ROWS}}};
  policies->sort.algorithm = SORT_SLAB;
  for (size_t i = 0; i < LENGTH_OF(families); i++)
    if (!sweep(gpu, policies, &families[i]))
      return false;
  struct contender on_cpu = {cpu, SORT_AUTO}, on_gpu = {gpu, SORT_AUTO};
  if (!crossover(policies, try_sort, (struct contender){gpu, SORT_SLAB},
                 (struct contender){gpu, SORT_RADIX}, &policies->sort.slab_max_rows))
    return false;
  if (!crossover(policies, try_sort, on_cpu, on_gpu, &policies->sort.gpu_min_rows) ||
      !crossover(policies, try_sum, on_cpu, on_gpu, &policies->reduce.gpu_min_rows))
    return false;
  policies->sort.gpu_min_rows = (int)next_size((uint32_t)policies->sort.gpu_min_rows);
  policies->reduce.gpu_min_rows = (int)next_size((uint32_t)policies->reduce.gpu_min_rows);
  return true;
}

bool engine_tune(struct engine *engine, struct control *control) {
  struct policies policies = engine->settings.policies;
  struct bench cpu = {.job = {.backend = engine->cpu, .control = control, .policies = &policies}};
  struct bench gpu = {.job = {.backend = engine->gpu, .control = control, .policies = &policies}};
  memory_limit_begin(engine, control);
  uint64_t *host = job_allocate(&cpu.job, ROWS, sizeof *host), state = 1;
  for (size_t i = 0; host && i < ROWS; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    host[i] = real_to_bits((double)(state >> 11) * 0x1p-53 * 1e5);
  }
  bool ok = host && prepare(&cpu, host) && prepare(&gpu, host) && measure(&cpu, &gpu, &policies);
  job_end(&cpu.job);
  job_end(&gpu.job);
  policies.sort.algorithm = engine->settings.policies.sort.algorithm;
  if (ok)
    engine->settings.policies = policies;
  return ok;
}
