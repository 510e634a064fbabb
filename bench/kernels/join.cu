/* Joins on both backends, building included. Every pair is checked.
 *
 * A limit is the time of a kernel written for that case alone, on an H100. */
#include "bench/kernels/harness.cuh"

enum spread {
  IN_ORDER,
  AT_RANDOM,
  SKEWED /* at random, with half of the items in the lowest thousandth of the keys */
};

/* Keys are numbered. Left items draw from `drawn` numbers. The right side has every `stride`th of
 * them, as far as it goes, and starts again after `distinct`. */
struct join_case {
  const char *name;
  enum match_kind kind;
  uint32_t left_count, right_count, distinct, stride, drawn;
  int width;
  enum spread spread;
  double limit; /* microseconds */
};

enum : uint32_t { K = 1000, M = 1000 * K };

static const struct join_case cases[] = {
    {"unique, in order", MATCH_PAIRS, 60 * M, 15 * M, 15 * M, 1, 15 * M, 24, IN_ORDER, 600},
    {"unique, at random", MATCH_PAIRS, 60 * M, 15 * M, 15 * M, 1, 15 * M, 24, AT_RANDOM, 2300},
    {"unique, in order", MATCH_PAIRS, 60 * M, 15 * M, 15 * M, 1, 15 * M, 26, IN_ORDER, 600},
    {"unique, at random", MATCH_PAIRS, 60 * M, 15 * M, 15 * M, 1, 15 * M, 26, AT_RANDOM, 2300},
    {"unique, in order", MATCH_PAIRS, 60 * M, 15 * M, 15 * M, 1, 15 * M, 40, IN_ORDER, 3100},
    {"unique, at random", MATCH_PAIRS, 60 * M, 15 * M, 15 * M, 1, 15 * M, 40, AT_RANDOM, 4800},
    {"unique, at random", MATCH_PAIRS, 60 * M, 15 * M, 15 * M, 1, 15 * M, 63, AT_RANDOM, 4800},
    {"10% match, in order", MATCH_PAIRS, 60 * M, 1500 * K, 1500 * K, 10, 15 * M, 26, IN_ORDER, 0},
    {"1% match, at random", MATCH_PAIRS, 60 * M, 150 * K, 150 * K, 100, 15 * M, 26, AT_RANDOM, 0},
    {"unique, in order", MATCH_PAIRS, 6 * M, 1500 * K, 1500 * K, 1, 1500 * K, 23, IN_ORDER, 0},
    {"10% match, in order", MATCH_PAIRS, 6 * M, 150 * K, 150 * K, 10, 1500 * K, 23, IN_ORDER, 0},
    {"0.1% match, in order", MATCH_PAIRS, 6 * M, 1500, 1500, 1000, 1500 * K, 23, IN_ORDER, 0},
    {"unique, at random", MATCH_PAIRS, 6 * M, 10 * K, 10 * K, 1, 10 * K, 14, AT_RANDOM, 0},
    {"5% match, at random", MATCH_PAIRS, 6 * M, 10 * K, 10 * K, 20, 200 * K, 18, AT_RANDOM, 0},
    {"unique, at random", MATCH_PAIRS, 6 * M, 800 * K, 800 * K, 1, 800 * K, 32, AT_RANDOM, 0},
    {"5% match, at random", MATCH_PAIRS, 6 * M, 40 * K, 40 * K, 20, 800 * K, 32, AT_RANDOM, 0},
    {"small", MATCH_PAIRS, 10 * K, 5, 5, 5, 25, 5, AT_RANDOM, 0},
    {"repeated, or none", MATCH_PAIRS_OR_NONE, 150 * K, 1500 * K, 100 * K, 1, 150 * K, 18, IN_ORDER,
     0},
    {"a few repeats", MATCH_PAIRS, 6 * M, 75 * K, 70 * K, 20, 1400 * K, 23, IN_ORDER, 0},
    {"repeated, skewed", MATCH_PAIRS, 6 * M, 4 * M, 1 * M, 1, 1 * M, 20, SKEWED, 0},
    {"one key, 1% match", MATCH_PAIRS, 1000, 6 * M, 1, 1, 100, 7, IN_ORDER, 0},
    {"first of many", MATCH_FIRST, 57 * K, 3800 * K, 1500 * K, 1, 1500 * K, 23, IN_ORDER, 0},
    {"first, skewed", MATCH_FIRST, 6 * M, 6 * M, 1000, 1, 1000, 40, SKEWED, 0}};

HOST_DEVICE uint32_t left_number(const struct join_case &join, uint32_t item) {
  if (join.spread == IN_ORDER)
    return (uint32_t)((uint64_t)item * join.drawn / join.left_count);
  double fraction = bench_fraction(item), square = fraction * fraction;
  return (uint32_t)(join.drawn * (join.spread == SKEWED ? square * square * square * square * square
                                                        : fraction));
}

/* Keys rise with their numbers, through the whole width, at uneven steps. */
HOST_DEVICE uint64_t key_numbered(const struct join_case &join, uint32_t number) {
  uint64_t step = ((uint64_t)1 << join.width) / join.drawn;
  return number * step + bench_random(number) % step;
}

static bool pairs_are_right(const struct join_case &join, const struct join_pairs &pairs,
                            const uint32_t *lefts, const uint32_t *rights) {
  size_t at = 0;
  auto next_is = [&](uint32_t left, uint32_t right) {
    bool same = at < pairs.count && (lefts ? lefts[at] : at) == left && rights[at] == right;
    at++;
    return same;
  };
  for (uint32_t item = 0; item < join.left_count; item++) {
    uint32_t number = left_number(join, item), first = number / join.stride;
    bool matched = number % join.stride == 0 && first < join.distinct;
    uint32_t end = !matched ? 0 : join.kind == MATCH_FIRST ? first + 1 : join.right_count;
    for (uint32_t right = first; right < end; right += join.distinct)
      if (!next_is(item, right))
        return false;
    if (!matched && join.kind != MATCH_PAIRS && !next_is(item, ROW_NONE))
      return false;
  }
  return at == pairs.count && at == pairs.total;
}

static struct key_layout layout_of(const struct join_case &join, const uint64_t *keys) {
  struct vector vector = {keys, NULL, NULL, TAG_INTEGER};
  struct summary summary = summary_empty();
  summary_add(&summary, value_integer(0));
  summary_add(&summary, value_integer((int64_t)(((uint64_t)1 << join.width) - 1)));
  struct key_layout layout = {};
  key_layout_add(&layout, &vector, &summary, false, false);
  return layout;
}

template <typename Item>
static std::vector<Item> on_host(struct bench *bench, struct job *job, const Item *items,
                                 size_t count) {
  std::vector<Item> copy(items ? count : 0);
  bench_require(
      bench, job->backend->kernels->download(job, copy.data(), items, copy.size() * sizeof(Item)),
      "downloading");
  return copy;
}

static double time_join(struct bench *bench, struct job *job, const struct join_case &join,
                        const uint64_t *left_keys, const uint64_t *right_keys) {
  const struct key_layout left = layout_of(join, left_keys), right = layout_of(join, right_keys);
  const struct join_request request = {join.kind,
                                       join.left_count,
                                       join.right_count,
                                       &left,
                                       &right,
                                       NULL,
                                       false,
                                       false,
                                       0,
                                       UINT32_MAX,
                                       true};
  struct join_pairs pairs;
  size_t mark = job->block_count;
  job->notes[0] = 0;
  double microseconds = bench_time(bench, [&] {
    job_rewind(job, mark);
    return job->backend->kernels->join(job, &request, &pairs);
  });
  std::vector<uint32_t> lefts = on_host(bench, job, pairs.left, pairs.count),
                        rights = on_host(bench, job, pairs.right, pairs.count);
  bench_require(bench,
                pairs_are_right(join, pairs, pairs.left ? lefts.data() : NULL, rights.data()),
                join.name);
  job_rewind(job, mark);
  return microseconds;
}

static void time_joins(struct bench *bench) {
  struct job *gpu = bench->job, cpu = {};
  cpu.backend = cpu_backend_open(&gpu->control->status);
  cpu.control = gpu->control;
  cpu.policies = gpu->policies;
  bench_require(bench, cpu.backend, "opening the CPU");
  printf("%-22s %9s %9s %4s %8s %6s %8s  (%d threads)\n", "keys", "left", "right", "bits", "GPU",
         "limit", "CPU", gpu->control->threads);
  for (const struct join_case &join : cases) {
    const uint64_t *left = bench_generate(bench, join.left_count, [join] __device__(uint32_t i) {
      return key_numbered(join, left_number(join, i));
    });
    const uint64_t *right = bench_generate(bench, join.right_count, [join] __device__(uint32_t i) {
      return key_numbered(join, i % join.distinct * join.stride);
    });
    printf("%-22s %9u %9u %4d %8.0f", join.name, join.left_count, join.right_count, join.width,
           time_join(bench, gpu, join, left, right));
    join.limit ? printf(" %6.0f", join.limit) : printf(" %6s", "");
    printf(" %8.0f  %s\n",
           time_join(bench, &cpu, join, on_host(bench, gpu, left, join.left_count).data(),
                     on_host(bench, gpu, right, join.right_count).data()),
           gpu->notes);
    job_end(gpu);
  }
  job_end(&cpu);
  cpu.backend->kernels->close(cpu.backend);
}

static bench_section section("join", time_joins);
