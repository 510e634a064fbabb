/* Ordering and selection beside CUB's pair sorts. Every order is checked against CUB's. */
#include "bench/kernels/order_peers.cuh"

#include <algorithm>

enum distribution {
  RANDOM,
  DOUBLES,
  SIGNED_DOUBLES,
  SORTED,
  REVERSED,
  ALL_EQUAL,
  FEW_DISTINCT,
  ZIPF,
  REPEATS,
  SMALL_CLUSTERS,
  CLUSTERED,
  OUTLIER,
  NARROW,
  TWO_KEYS,
  NULLABLE_KEYS,
  THROUGH_ROWS,
  DISTRIBUTIONS
};

static const char *const NAMES[DISTRIBUTIONS] = {
    "random",       "doubles",      "signed doubles", "sorted",         "reversed",  "all equal",
    "few distinct", "Zipf",         "28 of each",     "small clusters", "clustered", "outlier",
    "8 bits",       "10 + 35 bits", "nullable keys",  "through rows"};

static __device__ uint64_t first_key(enum distribution distribution, uint32_t i, uint32_t count) {
  uint64_t random = bench_random(i), step = INT64_MAX / count;
  double fraction = bench_fraction(i + (1ULL << 40));
  switch (distribution) {
  case DOUBLES:
    return real_to_bits(fraction * 1e5);
  case SIGNED_DOUBLES:
    return real_to_bits((fraction - 0.5) * 1e5);
  case SORTED:
    return i * step + random % step;
  case REVERSED:
    return (count - 1 - i) * step + random % step;
  case ALL_EQUAL:
    return 42;
  case FEW_DISTINCT:
    return bench_random(random % 16);
  case ZIPF: /* the nth commonest of `count` values has weight 1 / n */
    return bench_random((uint64_t)pow((double)count, fraction));
  case REPEATS:
    return bench_random(random % divide_up(count, 28));
  case SMALL_CLUSTERS:
    return bench_random(random % divide_up(count, 100)) ^ random >> 48;
  case CLUSTERED:
    return real_to_bits(bench_fraction(random % 1000) * 1e6 * (1 + fraction * 1e-9));
  case OUTLIER:
    return i == count / 2 ? INT64_MAX : random >> 32;
  case NARROW:
    return random >> 56;
  case TWO_KEYS:
    return random % 1000;
  case NULLABLE_KEYS:
    return random % 12;
  default:
    return random;
  }
}

struct input {
  uint32_t count;
  struct key_layout keys;
  uint64_t *encoded;          /* the keys as CUB gets them */
  uint32_t *expected, *order; /* CUB's and ours */
  double radix_microseconds;
};

static void add_key(struct bench *bench, struct input *input, struct vector vector) {
  struct summary summary;
  bench_require(bench, bench->kernels->summarize(bench->job, &vector, input->count, &summary),
                "summarizing");
  key_layout_add(&input->keys, &vector, &summary, false, false);
}

/* Integers below a bound, of which one in `null_period` is NULL unless that is 0. */
static void add_uniform_key(struct bench *bench, struct input *input, uint64_t bound,
                            uint32_t null_period) {
  auto is_null = [=] __device__(uint32_t i) { return null_period && i % null_period == 0; };
  struct vector vector = {NULL, NULL, NULL, TAG_INTEGER};
  vector.bits = bench_generate(bench, input->count, [=] __device__(uint32_t i) {
    return is_null(i) ? 0 : bench_random(bench_random(i) + bound) % bound;
  });
  if (null_period)
    vector.tags = bench_generate<uint8_t>(bench, input->count, [=] __device__(uint32_t i) {
      return is_null(i) ? TAG_NULL : TAG_INTEGER;
    });
  add_key(bench, input, vector);
}

static void add_keys(struct bench *bench, struct input *input, enum distribution distribution) {
  uint32_t count = input->count;
  bool reals =
      distribution == DOUBLES || distribution == SIGNED_DOUBLES || distribution == CLUSTERED;
  struct vector vector = {NULL, NULL, NULL, (uint8_t)(reals ? TAG_REAL : TAG_INTEGER)};
  vector.bits = bench_generate(
      bench, count, [=] __device__(uint32_t i) { return first_key(distribution, i, count); });
  if (distribution == THROUGH_ROWS)
    vector.rows = bench_generate<uint32_t>(
        bench, count, [=] __device__(uint32_t i) { return i * 2654435761ULL % count; });
  add_key(bench, input, vector);
  if (distribution == TWO_KEYS)
    add_uniform_key(bench, input, 365ULL * 24 * 3600 * 1000, 0);
  if (distribution == NULLABLE_KEYS) {
    add_uniform_key(bench, input, 31, 97);
    add_uniform_key(bench, input, 100, 13);
  }
}

/* Takes the place of the input before it. */
static struct input make_input(struct bench *bench, enum distribution distribution,
                               uint32_t count) {
  job_end(bench->job);
  struct input input = {};
  input.count = count;
  add_keys(bench, &input, distribution);
  input.encoded = bench_generate(bench, count, [keys = input.keys] __device__(uint32_t i) {
    return key_window(&keys, i, 0, keys.width);
  });
  input.expected = bench_allocate<uint32_t>(bench, count);
  input.order = bench_allocate<uint32_t>(bench, count);
  input.radix_microseconds =
      time_peer_sort(bench, PEER_RADIX, input.encoded, input.keys.width, count, input.expected);
  return input;
}

/* Leaves the job's notes and peak as those of this order alone. */
static double time_places(struct bench *bench, const struct input &input, uint32_t first,
                          uint32_t wanted) {
  struct job *job = bench->job;
  size_t bytes = wanted * sizeof(uint32_t);
  bench_require(bench, !cudaMemsetAsync(input.order, 0xff, bytes, bench->stream), "clearing");
  job->notes[0] = 0;
  job->peak_bytes = job->bytes;
  double microseconds = bench_time(bench, [&] {
    return bench->kernels->order(job, &input.keys, input.count, first, wanted, input.order);
  });
  bench_require(bench, bench_equal(bench, input.order, input.expected + first, bytes), "the order");
  return microseconds;
}

static double time_order(struct bench *bench, const struct input &input) {
  return time_places(bench, input, 0, input.count);
}

/* The time with one policy value changed. */
static double time_with(struct bench *bench, const struct input &input, int *setting, int value) {
  std::swap(*setting, value);
  double microseconds = time_order(bench, input);
  *setting = value;
  return microseconds;
}

/* Prints and returns each column's middle time of several turns. Small sorts are bound by the host,
 * whose speed drifts more than the columns differ. */
static std::vector<double> print_in_turns(uint32_t count,
                                          const std::vector<std::function<double()>> &columns) {
  std::vector<std::vector<double>> times(columns.size());
  for (int turn = 0; turn < (count <= 1 << 20 ? 5 : 1); turn++)
    for (size_t i = 0; i < columns.size(); i++)
      times[i].push_back(columns[i]());
  std::vector<double> middles;
  printf("%10u", count);
  for (std::vector<double> &column : times) {
    std::sort(column.begin(), column.end());
    middles.push_back(column[column.size() / 2]);
    printf(" %9.1f", middles.back());
  }
  return middles;
}

static void time_sizes(struct bench *bench) {
  printf("Random 64-bit keys; speed-up over the faster of CUB's sorts; scratch in bytes a row.\n"
         "%10s %9s %9s %9s %9s %9s %9s %9s %9s %8s %7s  %s\n",
         "items", "CUB radix", "CUB merge", "slab", "radix", "no pdl", "late", "early", "auto",
         "speed-up", "scratch", "ran");
  struct sort_policy *sort = &bench->policies->sort;
  for (uint32_t count : bench->sizes) {
    struct input input = make_input(bench, RANDOM, count);
    std::vector<double> times = print_in_turns(
        count, {[&] {
                  return time_peer_sort(bench, PEER_RADIX, input.encoded, input.keys.width, count,
                                        input.order);
                },
                [&] {
                  return time_peer_sort(bench, PEER_MERGE, input.encoded, input.keys.width, count,
                                        input.order);
                },
                [&] { return time_with(bench, input, &sort->algorithm, SORT_SLAB); },
                [&] { return time_with(bench, input, &sort->algorithm, SORT_RADIX); },
                [&] { return time_with(bench, input, &bench->policies->pdl, 0); },
                [&] { return time_with(bench, input, &sort->early_trigger, 0); },
                [&] { return time_with(bench, input, &sort->early_trigger, 1); },
                [&] { return time_order(bench, input); }});
    printf(" %8.2f %7.1f  %s\n", MINIMUM(times[0], times[1]) / times.back(),
           (double)(bench->job->peak_bytes - bench->job->bytes) / count, bench->job->notes);
  }
}

/* A row for each distribution and a column for each size, in as many tables as fit the screen. */
template <typename Cell>
static void print_by_distribution(struct bench *bench, int cell_width, Cell print_cell) {
  const size_t columns = 100 / (cell_width + 1);
  for (size_t first = 0; first < bench->sizes.size(); first += columns) {
    size_t end = MINIMUM(first + columns, bench->sizes.size());
    printf("%-14s", "items");
    for (size_t i = first; i < end; i++)
      printf(" %*u", cell_width, bench->sizes[i]);
    for (int distribution = 0; distribution < DISTRIBUTIONS; distribution++) {
      printf("\n%-14s", NAMES[distribution]);
      for (size_t i = first; i < end; i++)
        print_cell(make_input(bench, (enum distribution)distribution, bench->sizes[i]));
    }
    printf("\n");
  }
}

static void time_distributions(struct bench *bench) {
  printf("Our time, and its ratio to that of CUB's radix pair sort.\n");
  print_by_distribution(bench, 13, [&](const struct input &input) {
    double ours = time_order(bench, input);
    printf(" %8.0f %4.2f", ours, ours / input.radix_microseconds);
  });
}

static void time_selection(struct bench *bench) {
  printf("CUB's radix pair sort; then our first 100, first 1024, and middle 2.\n");
  print_by_distribution(bench, 24, [&](const struct input &input) {
    printf(" %6.0f", input.radix_microseconds);
    printf(" %5.0f", time_places(bench, input, 0, MINIMUM(input.count, 100)));
    printf(" %5.0f", time_places(bench, input, 0, MINIMUM(input.count, 1024)));
    printf(" %5.0f", time_places(bench, input, (input.count - 1) / 2, MINIMUM(input.count, 2)));
  });
}

static void time_slab_policies(struct bench *bench) {
  struct sort_policy *sort = &bench->policies->sort;
  const struct {
    const char *name;
    int *setting, value;
  } changes[] = {{"128 wide", &sort->threads_per_block, 128},
                 {"256 wide", &sort->threads_per_block, 256},
                 {"512 wide", &sort->threads_per_block, 512},
                 {"1 stream", &sort->streams, 1},
                 {"3 streams", &sort->streams, 3},
                 {"unfused", &sort->fused_ends, 0},
                 {"no pdl", &bench->policies->pdl, 0},
                 {"late", &sort->early_trigger, 0},
                 {"early", &sort->early_trigger, 1}};
  sort->algorithm = SORT_SLAB;
  sort->partition = false;
  printf("The slab pipeline on random 64-bit keys, with one policy value set.\n%10s", "items");
  for (const auto &change : changes)
    printf(" %9s", change.name);
  printf("\n");
  for (uint32_t count : bench->sizes) {
    struct input input = make_input(bench, RANDOM, count);
    std::vector<std::function<double()>> columns;
    for (const auto &change : changes)
      columns.push_back([&] { return time_with(bench, input, change.setting, change.value); });
    print_in_turns(count, columns);
    printf("\n");
  }
}

static bench_section sizes_section("order", time_sizes), skew_section("skew", time_distributions),
    top_section("top", time_selection), slab_section("slab", time_slab_policies);
