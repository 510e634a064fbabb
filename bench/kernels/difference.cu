/* Adjacent difference beside cub::DeviceAdjacentDifference, and a sweep of its policies.
 *
 * CUB only subtracts. Ours also checks for overflow or NaN, and unless the caller knows them writes
 * a tag byte for each result, which makes 17 bytes of traffic an item against 16. */
#include "bench/kernels/harness.cuh"

#include <algorithm>
#include <cub/device/device_adjacent_difference.cuh>
#include <string>

struct subtraction {
  uint32_t count;
  struct difference_request request;
  struct output out;
  uint64_t *expected;
  double cub_microseconds;
};

template <typename Number>
static struct subtraction prepare(struct bench *bench, uint32_t count, enum tag tag) {
  job_rewind(bench->job, 0);
  const Number *numbers = bench_generate<Number>(
      bench, count, [] __device__(uint32_t i) { return (Number)(bench_fraction(i) * 1e12); });
  Number *expected = bench_allocate<Number>(bench, count);
  void *scratch = NULL;
  size_t bytes = 0;
  auto peer = [&] {
    return cuda_check(
        bench->job,
        cub::DeviceAdjacentDifference::SubtractLeftCopy(scratch, bytes, numbers, expected, count,
                                                        cuda::std::minus<>(), bench->stream),
        "CUB");
  };
  bench_require(bench, peer(), "sizing CUB's scratch");
  scratch = bench_allocate<char>(bench, bytes);
  struct vector vector = {(const uint64_t *)numbers, NULL, NULL, (uint8_t)tag};
  return {count,
          {vector, vector, -1, false, NULL},
          {bench_allocate<uint64_t>(bench, count), bench_allocate<uint8_t>(bench, count)},
          (uint64_t *)expected,
          bench_time(bench, peer)};
}

/* With `calls` in a row, the time for each. CUB copies the first item, where we give NULL. */
static double time_ours(struct bench *bench, const struct subtraction &work, bool with_tags,
                        int calls = 1) {
  struct output out = {work.out.bits, with_tags ? work.out.tags : NULL};
  cudaMemsetAsync(out.bits, 0xff, work.count * sizeof *out.bits, bench->stream);
  double time = bench_time(bench, [&] {
    bool ran = true;
    for (int call = 0; ran && call < calls; call++)
      ran = bench->kernels->adjacent_difference(bench->job, &work.request, work.count, out);
    return ran;
  });
  bench_require(bench,
                work.count == 1 || bench_equal(bench, out.bits + 1, work.expected + 1,
                                               (work.count - 1) * sizeof *out.bits),
                "adjacent difference");
  return time / calls;
}

static void print_beside_cub(struct bench *bench, const struct subtraction &work) {
  double bare = time_ours(bench, work, false), tagged = time_ours(bench, work, true);
  printf(" | %8.1f %8.1f %4.2f %8.1f %4.2f", work.cub_microseconds, bare,
         bare / work.cub_microseconds, tagged, tagged / work.cub_microseconds);
}

static void time_sizes(struct bench *bench) {
  enum { CHAIN = 8 };
  printf("For integers, then reals: CUB; ours without tags, and with, each with its ratio to CUB.\n"
         "Last, each of %d calls in a row: no dependent launch, dependent, early trigger.\n",
         CHAIN);
  const struct policies defaults = *bench->policies;
  for (uint32_t count : bench->sizes) {
    printf("%10u", count);
    print_beside_cub(bench, prepare<int64_t>(bench, count, TAG_INTEGER));
    struct subtraction work = prepare<double>(bench, count, TAG_REAL);
    print_beside_cub(bench, work);
    printf(" |");
    for (int overlap = 0; overlap < 3; overlap++) {
      bench->policies->pdl = overlap >= 1;
      bench->policies->adjacent_difference.early_trigger = overlap == 2;
      printf(" %8.1f", time_ours(bench, work, true, CHAIN));
    }
    *bench->policies = defaults;
    printf("\n");
  }
}

/* Sets the policy with this number, and describes it. Empty past the last. */
static std::string choose_policy(struct policies *policies, int number) {
  std::string description;
  for (const struct policy_field *field = difference_policy_fields; field->name; field++) {
    int *value = policy_value(policies, field);
    if (value == &policies->adjacent_difference.early_trigger)
      continue; /* it shows only in a chain */
    const struct policy_choice *choice = &field->choices[number % field->choice_count];
    number /= field->choice_count;
    *value = choice->value;
    description += " " + (choice->word ? choice->word : std::to_string(choice->value));
  }
  return number ? "" : description;
}

static void time_policies(struct bench *bench) {
  enum { COUNT = 1 << 24, SHOWN = 24 };
  struct subtraction work = prepare<double>(bench, COUNT, TAG_REAL);
  printf("%d reals, with tags: CUB %.1f, the default policy %.1f. The best and the worst of\n"
         "threads, items, load algorithm, load modifier and store algorithm:\n",
         COUNT, work.cub_microseconds, time_ours(bench, work, true));
  std::vector<std::pair<double, std::string>> results;
  for (std::string name; !(name = choose_policy(bench->policies, (int)results.size())).empty();)
    results.emplace_back(time_ours(bench, work, true), name);
  std::sort(results.begin(), results.end());
  for (size_t i = 0; i < results.size(); i++)
    if (i < SHOWN || i + 1 == results.size())
      printf("%8.1f%s\n", results[i].first, results[i].second.c_str());
}

static bench_section sizes_section("difference", time_sizes),
    policies_section("difference-policies", time_policies);
