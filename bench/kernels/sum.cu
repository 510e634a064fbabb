/* Sums beside CUB's inexact one; then grouping and running sums. Every result of ours is checked
 * against the CPU backend's, which is timed too. */
#include "bench/kernels/harness.cuh"

#include <algorithm>
#include <cmath>
#include <cub/device/device_reduce.cuh>

enum { TABLE_ROWS = 10000000 };

/* The same work on the two backends. */
enum side { GPU, CPU, SIDES };

struct twins {
  struct bench *bench;
  struct job host_job;
  struct job *jobs[SIDES];

  explicit twins(struct bench *of) : bench(of), host_job(), jobs{of->job, &host_job} {
    host_job.backend = cpu_backend_open(&bench->job->control->status);
    host_job.control = bench->job->control;
    host_job.policies = bench->policies;
    bench_require(bench, host_job.backend, "opening the CPU backend");
  }
  ~twins() {
    job_end(bench->job);
    job_end(&host_job);
    host_job.backend->kernels->close(host_job.backend);
  }
};

struct column {
  struct vector vectors[SIDES];
  struct summary summary;
};

template <typename Generator>
static struct column make_column(struct twins *twins, uint32_t count, enum tag tag,
                                 Generator generator) {
  struct bench *bench = twins->bench;
  uint64_t *bits = bench_generate(bench, count, generator);
  uint64_t *copy = (uint64_t *)job_allocate(twins->jobs[CPU], count, sizeof *bits);
  struct column column = {{{bits, NULL, NULL, (uint8_t)tag}, {copy, NULL, NULL, (uint8_t)tag}}, {}};
  bench_require(bench,
                copy && bench->kernels->download(bench->job, copy, bits, count * sizeof *bits) &&
                    twins->host_job.backend->kernels->summarize(
                        twins->jobs[CPU], &column.vectors[CPU], count, &column.summary),
                "copying a column");
  return column;
}

/* Random below 100,000. The first is `outlier`, which sets the span of the exponents. */
static struct column make_reals(struct twins *twins, uint32_t count, double outlier = 1) {
  return make_column(twins, count, TAG_REAL, [outlier] __device__(uint32_t i) {
    return real_to_bits(i ? bench_fraction(i) * 1e5 : outlier);
  });
}

struct timing {
  double microseconds[SIDES];
  double first_real; /* of the result */
};

/* Times call(side, job, kernels, out), which writes `bytes` to out.bits, on the first `sides`. */
template <typename Call>
static struct timing compare(struct twins *twins, size_t bytes, Call call, int sides = SIDES) {
  struct timing timing = {};
  std::vector<uint64_t> results[SIDES];
  for (int side = 0; side < SIDES; side++) {
    struct job *job = twins->jobs[side];
    const struct kernels *kernels = job->backend->kernels;
    struct output out = {(uint64_t *)job_allocate(job, bytes, 1),
                         (uint8_t *)job_allocate(job, bytes / sizeof(uint64_t), 1)};
    size_t mark = job->block_count;
    auto run = [&] {
      bool ran = out.bits && out.tags && call(side, job, kernels, out);
      job_rewind(job, mark);
      return ran;
    };
    if (side < sides)
      timing.microseconds[side] = bench_time(twins->bench, run);
    results[side].resize(divide_up(bytes, sizeof(uint64_t)));
    bench_require(twins->bench,
                  run() && kernels->download(job, results[side].data(), out.bits, bytes), "a sum");
    job_rewind(job, mark - 2);
  }
  timing.first_real = real_from_bits(results[CPU][0]);
  bool close = std::abs(real_from_bits(results[GPU][0]) / timing.first_real - 1) < 1e-9;
  bench_require(twins->bench,
                twins->bench->policies->fast_sums ? close : results[GPU] == results[CPU],
                "the GPU's result beside the CPU's");
  return timing;
}

static struct timing time_sum(struct twins *twins, const struct column &column, uint32_t count,
                              int sides = 1) {
  struct groups single = {};
  single.count = 1;
  auto call = [&](int side, struct job *job, const struct kernels *kernels, struct output out) {
    struct sum_request request = {SUM_TOTAL, &column.vectors[side], &column.summary};
    return kernels->group_sum(job, &single, &request, count, out);
  };
  return compare(twins, sizeof(double), call, sides);
}

static double time_cub(struct bench *bench, const struct column &column, uint32_t count,
                       double exact) {
  const double *reals = (const double *)column.vectors[GPU].bits;
  double *sum = bench_allocate<double>(bench, 1), result;
  size_t bytes = 0;
  cub::DeviceReduce::Sum(NULL, bytes, reals, sum, count, bench->stream);
  char *scratch = bench_allocate<char>(bench, bytes);
  double microseconds = bench_time(bench, [&] {
    return cuda_check(bench->job,
                      cub::DeviceReduce::Sum(scratch, bytes, reals, sum, count, bench->stream),
                      "CUB's sum");
  });
  bench_require(bench,
                bench->kernels->download(bench->job, &result, sum, sizeof result) &&
                    std::abs(result / exact - 1) < 1e-9,
                "CUB's sum beside ours");
  return microseconds;
}

static void time_sums(struct bench *bench) {
  printf("%10s %8s %8s %6s %8s %6s %9s %9s %9s\n", "items", "CUB", "exact", "/CUB", "fast", "/CUB",
         "and 1e-30", "5e-324", "CPU");
  for (uint32_t count : bench->sizes) {
    struct twins twins(bench);
    struct column column = make_reals(&twins, count);
    struct timing exact = time_sum(&twins, column, count, SIDES);
    double cub = time_cub(bench, column, count, exact.first_real);
    bench->policies->fast_sums = 1;
    double fast = time_sum(&twins, column, count).microseconds[GPU];
    bench->policies->fast_sums = 0;
    printf("%10u %8.1f %8.1f %6.2f %8.1f %6.2f", count, cub, exact.microseconds[GPU],
           exact.microseconds[GPU] / cub, fast, fast / cub);
    for (double outlier : {1e-30, 5e-324})
      printf(" %9.1f",
             time_sum(&twins, make_reals(&twins, count, outlier), count).microseconds[GPU]);
    printf(" %9.1f\n", exact.microseconds[CPU]);
  }
}
static bench_section sum("sum", time_sums);

/* Each line has a cell for every items_per_thread and items_per_vector_load. */
static void sweep_policies(struct bench *bench) {
  const struct policy_field *fields = reduce_policy_fields;
  struct reduce_policy *policy = &bench->policies->reduce;
  auto each = [&](const struct policy_field &field, auto body) {
    for (int i = 0; i < field.choice_count; i++) {
      *policy_value(bench->policies, &field) = field.choices[i].value;
      body();
    }
  };
  for (uint32_t count : {1U << 20, 1U << 24, 1U << 26}) {
    struct twins twins(bench);
    struct column column = make_reals(&twins, count);
    printf("%u items; items_per_thread/items_per_vector_load=time\n", count);
    each(fields[0], [&] {
      each(fields[3], [&] {
        printf("%4d threads, trigger %d:", policy->threads_per_block, policy->early_trigger);
        each(fields[1], [&] {
          each(fields[2], [&] {
            printf(" %d/%d=%.1f", policy->items_per_thread, policy->items_per_vector_load,
                   time_sum(&twins, column, count).microseconds[GPU]);
          });
        });
        printf("\n");
      });
    });
  }
}
static bench_section sum_policies("sum-policies", sweep_policies);

enum skew { UNIFORM, ONE_HOT, ZIPF, CLUSTERED };
static const char *const SKEW_NAMES[] = {"uniform", "90% one key", "Zipf", "clustered"};

static struct column make_keys(struct twins *twins, uint32_t distinct, enum skew skew) {
  return make_column(twins, TABLE_ROWS, TAG_INTEGER, [=] __device__(uint32_t i) {
    double fraction = bench_fraction(i + (1ULL << 40));
    if (skew == CLUSTERED)
      return (uint64_t)i * distinct / TABLE_ROWS;
    if (skew == ZIPF)
      return bench_random((uint64_t)pow(distinct, fraction)) % distinct;
    return skew == ONE_HOT && fraction < 0.9 ? 7 : bench_random(i + (1ULL << 41)) % distinct;
  });
}

static void print_timing(struct timing timing) {
  printf(" %8.0f %7.0f", timing.microseconds[GPU], timing.microseconds[CPU]);
}

static void time_grouping(struct bench *bench, uint32_t distinct, enum skew skew) {
  struct twins twins(bench);
  struct column keys = make_keys(&twins, distinct, skew), reals = make_reals(&twins, TABLE_ROWS);
  struct key_layout layouts[SIDES] = {};
  struct groups groups[SIDES];
  for (int side = 0; side < SIDES; side++) {
    struct job *job = twins.jobs[side];
    key_layout_add(&layouts[side], &keys.vectors[side], &keys.summary, false, false);
    bench_require(bench,
                  job->backend->kernels->group(job, &layouts[side], TABLE_ROWS, &groups[side]),
                  "grouping");
  }
  size_t count = groups[CPU].count;
  bench_require(bench, groups[GPU].count == count, "the number of groups");
  printf("%8zu %-12s %-7s", count, SKEW_NAMES[skew],
         groups[GPU].form == GROUPS_SLOTTED ? "slotted" : "sorted");
  print_timing(compare(&twins, count * 8, [&](int side, auto job, auto kernels, auto out) {
    struct groups fresh;
    struct sum_request request = {SUM_SUM, &reals.vectors[side], &reals.summary};
    return kernels->group(job, &layouts[side], TABLE_ROWS, &fresh) &&
           kernels->group_sum(job, &fresh, &request, TABLE_ROWS, out);
  }));
  for (const struct column *column : {&reals, (struct column *)NULL})
    print_timing(compare(&twins, count * 8, [&](int side, auto job, auto kernels, auto out) {
      struct sum_request request = {column ? SUM_SUM : SUM_COUNT,
                                    column ? &column->vectors[side] : NULL, &reals.summary};
      return kernels->group_sum(job, &groups[side], &request, TABLE_ROWS, out);
    }));
  print_timing(compare(&twins, count * 4, [&](int side, auto job, auto kernels, auto out) {
    return kernels->group_extreme(job, &groups[side], &reals.vectors[side], &reals.summary, true,
                                  TABLE_ROWS, (uint32_t *)out.bits);
  }));
  printf("\n");
}

static void time_groups(struct bench *bench) {
  printf("%d rows. Each pair is GPU, then CPU.\n%8s %-20s %16s %16s %16s %16s\n", TABLE_ROWS,
         "groups", "keys", "group and sum", "sum", "count", "max");
  for (uint32_t distinct : {1, 10, 1000, 50000, 1000000, 2000000, 4000000, 1 << 30})
    time_grouping(bench, distinct, UNIFORM);
  for (uint32_t distinct : {1000, 50000, 1 << 30})
    for (enum skew skew : {ONE_HOT, ZIPF, CLUSTERED})
      time_grouping(bench, distinct, skew);
}
static bench_section groups_section("groups", time_groups);

static void time_partitioned(struct bench *bench, uint32_t partition_count) {
  struct twins twins(bench);
  struct column keys = make_keys(&twins, partition_count, CLUSTERED);
  struct column reals = make_reals(&twins, TABLE_ROWS);
  struct segments partitions[SIDES];
  for (int side = 0; side < SIDES; side++) {
    struct job *job = twins.jobs[side];
    struct key_layout layout = {};
    key_layout_add(&layout, &keys.vectors[side], &keys.summary, false, false);
    bench_require(bench, job->backend->kernels->split(job, &layout, TABLE_ROWS, &partitions[side]),
                  "splitting");
  }
  printf("%10u", partition_count);
  for (uint32_t preceding : {UNBOUNDED_PRECEDING, 19U})
    print_timing(compare(&twins, TABLE_ROWS * 8, [&](int side, auto job, auto kernels, auto out) {
      struct sum_request request = {SUM_SUM, &reals.vectors[side], &reals.summary};
      return kernels->running_sum(job, &partitions[side], &request, preceding, TABLE_ROWS, out);
    }));
  print_timing(compare(&twins, TABLE_ROWS * 4, [&](int side, auto job, auto kernels, auto out) {
    return kernels->running_extreme(job, &partitions[side], &reals.vectors[side], true, TABLE_ROWS,
                                    (uint32_t *)out.bits);
  }));
  printf("\n");
}

static void time_running(struct bench *bench) {
  printf("%d rows. Each pair is GPU, then CPU.\n%10s %16s %16s %16s\n", TABLE_ROWS, "partitions",
         "running sum", "19 preceding", "running max");
  for (uint32_t partition_count : {1, 2, 1000, 1000000})
    time_partitioned(bench, partition_count);
}
static bench_section running("running", time_running);
