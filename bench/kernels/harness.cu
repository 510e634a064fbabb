/* The program behind `make bench-kernels`: its options, its clock and its checks. */
#include "bench/kernels/harness.cuh"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <map>
#include <string>

static const char DEFAULT_SIZES[] =
    "4,8,10,12,13,13.5,14,15,16,16.5,17,18,18.5,19,20,21,22,22.5,23,24,25.5,26,28";

static std::map<std::string, void (*)(struct bench *)> &sections(void) {
  static std::map<std::string, void (*)(struct bench *)> by_name;
  return by_name;
}

bench_section::bench_section(const char *name, void (*run)(struct bench *bench)) {
  sections()[name] = run;
}

void bench_require(struct bench *bench, bool holds, const char *what) {
  if (holds)
    return;
  const struct status *status = &bench->job->control->status;
  fprintf(stderr, "\nbench-kernels: %s: %s\n", what, status->code ? status->message : "wrong");
  exit(1);
}

double bench_time(struct bench *bench, const std::function<bool()> &call) {
  enum { WARM_UPS = 2, FEWEST_RUNS = 5, MOST_RUNS = 101, BUDGET_MICROSECONDS = 10000 };
  std::vector<double> times;
  double total = 0;
  for (int run = -WARM_UPS; run < FEWEST_RUNS || (run < MOST_RUNS && total < BUDGET_MICROSECONDS);
       run++) {
    auto start = std::chrono::steady_clock::now();
    bench_require(bench, call() && cuda_wait(bench->job), "a timed call");
    std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    if (run >= 0) {
      times.push_back(time.count());
      total += time.count();
    }
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

static __global__ void compare_words(const uint32_t *a, const uint32_t *b, size_t count,
                                     bool *equal) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count && a[i] != b[i])
    *equal = false;
}

bool bench_equal(struct bench *bench, const void *a, const void *b, size_t bytes) {
  size_t count = bytes / sizeof(uint32_t);
  bool equal = true, *on_device = bench_allocate<bool>(bench, 1);
  bench_require(bench, bench->kernels->upload(bench->job, on_device, &equal, 1), "comparing");
  compare_words<<<(unsigned)divide_up(count, 256), 256, 0, bench->stream>>>(
      (const uint32_t *)a, (const uint32_t *)b, count, on_device);
  bench_require(bench,
                cuda_check(bench->job, cudaGetLastError(), "compare_words") &&
                    bench->kernels->download(bench->job, &equal, on_device, 1),
                "comparing");
  job_release(bench->job, on_device);
  return equal;
}

static int usage(void) {
  fprintf(stderr, "usage: bench-kernels [SECTION...] [--sizes %s]\n", DEFAULT_SIZES);
  fprintf(stderr, "Sizes are powers of two, from 0 to 31. Sections:");
  for (const auto &section : sections())
    fprintf(stderr, " %s", section.first.c_str());
  fprintf(stderr, "\n");
  return 2;
}

static bool parse_sizes(const char *list, std::vector<uint32_t> *sizes) {
  for (char *end;; list = end + 1) {
    double power = strtod(list, &end);
    if (end == list || !(power >= 0 && power <= 31))
      return false;
    sizes->push_back((uint32_t)exp2(power));
    if (*end != ',')
      return !*end;
  }
}

static int run_sections(const std::vector<std::string> &names, const std::vector<uint32_t> &sizes) {
  struct control control = {};
  control.threads = MINIMUM(control_processors(), CONTROL_MAX_THREADS);
  struct gpu_description gpu;
  cudaSetDevice(0); /* so that the kernels share the context in which their peers run */
  struct backend *backend =
      gpu_describe(0, &gpu, &control.status) ? gpu_backend_open(0, &control.status) : NULL;
  if (!backend) {
    fprintf(stderr, "bench-kernels: %s\n", control.status.message);
    return 1;
  }
  struct policies policies;
  struct job job = {};
  job.backend = backend;
  job.control = &control;
  job.policies = &policies;
  struct bench bench = {&job, backend->kernels, &policies, cuda_stream(&job), sizes};
  printf("%s, driver %d, runtime %d. Median microseconds, from the call until the GPU is idle.\n",
         gpu.name, gpu.driver_version, gpu.runtime_version);
  for (const std::string &name : names) {
    printf("\n== %s\n", name.c_str());
    policies = policies_default(gpu.compute_capability);
    sections()[name](&bench);
    job_end(&job);
  }
  backend->kernels->close(backend);
  return 0;
}

int main(int argument_count, char **arguments) {
  const char *size_list = DEFAULT_SIZES;
  std::vector<std::string> names;
  for (int i = 1; i < argument_count; i++) {
    if (strcmp(arguments[i], "--sizes") == 0 && i + 1 < argument_count)
      size_list = arguments[++i];
    else if (sections().count(arguments[i]))
      names.push_back(arguments[i]);
    else
      return usage();
  }
  std::vector<uint32_t> sizes;
  if (!parse_sizes(size_list, &sizes))
    return usage();
  if (names.empty())
    for (const auto &section : sections())
      names.push_back(section.first);
  setvbuf(stdout, NULL, _IOLBF, 0);
  return run_sections(names, sizes);
}
