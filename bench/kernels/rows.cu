/* The row kernels beside a copy on the device, which is their floor; and copies to and from the
 * host beside cudaMemcpy of the same pageable memory. */
#include "bench/kernels/harness.cuh"

enum { KEYS = 1000, RUN = 100 };

HOST_DEVICE double x_at(uint32_t i) {
  return bench_fraction(i) * 1e5;
}

HOST_DEVICE uint64_t k_at(uint32_t i) {
  return bench_random(~(uint64_t)i) % KEYS;
}

static struct instruction instruction(enum operation operation, uint8_t index = 0) {
  return {0, TAG_NULL, (uint8_t)operation, index, HAS_NUMBER | HAS_NULL};
}

/* x > 50000, and with a length of 3, AND k IN (0, 100, ... 900). */
static struct program condition(struct bench *bench, struct vector x, struct vector k, int length) {
  const uint64_t *members = bench_generate(bench, KEYS / 100, [] __device__(uint32_t i) {
    return value_ordinal(value_integer(i * 100));
  });
  const struct test_range none = {1, 0, NULL, 0}, listed = {0, UINT64_MAX, members, KEYS / 100},
                          above = {value_ordinal(value_real(50000)) + 1, UINT64_MAX, NULL, 0};
  return {length,
          2,
          2,
          {instruction(OP_TEST, 0), instruction(OP_TEST, 1), instruction(OP_AND)},
          {x, k},
          {{{none, above, none}, 0, TRUTH_TRUE, TRUTH_FALSE, TRUTH_UNKNOWN},
           {{listed, none, none}, 1, TRUTH_TRUE, TRUTH_FALSE, TRUTH_UNKNOWN}}};
}

static void time_filter(struct bench *bench, const struct program &program, uint32_t count) {
  uint32_t *items = NULL, kept = 0, expected = 0;
  printf(" %9.1f", bench_time(bench, [&] {
           job_release(bench->job, items);
           return bench->kernels->filter(bench->job, &program, count, &items, &kept);
         }));
  for (uint32_t i = 0; i < count; i++)
    expected += x_at(i) > 50000 && (program.length == 1 || k_at(i) % 100 == 0);
  bench_require(bench, kept == expected, "filter");
}

static void time_summary(struct bench *bench, struct vector x, uint32_t count) {
  struct summary summary;
  printf(" %9.1f", bench_time(bench, [&] {
           return bench->kernels->summarize(bench->job, &x, count, &summary);
         }));
  double largest = 0;
  for (uint32_t i = 0; i < count; i++)
    largest = fmax(largest, x_at(i));
  bench_require(bench, real_from_ordinal(summary.high[TAG_REAL]) == largest, "summarize");
}

static void time_product(struct bench *bench, struct vector x, struct vector k, uint32_t count,
                         uint64_t *out) {
  struct program program = {
      3,      2, 0, {instruction(OP_INPUT, 0), instruction(OP_INPUT, 1), instruction(OP_MULTIPLY)},
      {x, k}, {}};
  printf(" %9.1f", bench_time(bench, [&] {
           return bench->kernels->evaluate(bench->job, &program, count, {out, NULL});
         }));
  const double *expected = bench_generate<double>(
      bench, count, [] __device__(uint32_t i) { return x_at(i) * (double)k_at(i); });
  bench_require(bench, bench_equal(bench, out, expected, count * sizeof *out), "evaluate");
}

static void time_split(struct bench *bench, uint32_t count) {
  struct vector runs = {
      bench_generate(bench, count, [] __device__(uint32_t i) { return (uint64_t)i / RUN; }), NULL,
      NULL, TAG_INTEGER};
  struct summary summary;
  struct key_layout keys = {};
  bench_require(bench, bench->kernels->summarize(bench->job, &runs, count, &summary), "summarize");
  key_layout_add(&keys, &runs, &summary, false, false);
  struct segments segments;
  size_t mark = bench->job->block_count;
  printf(" %9.1f", bench_time(bench, [&] {
           job_rewind(bench->job, mark);
           return bench->kernels->split(bench->job, &keys, count, &segments);
         }));
  const uint32_t *expected =
      bench_generate<uint32_t>(bench, count, [] __device__(uint32_t i) { return i / RUN; });
  bench_require(bench, bench_equal(bench, segments.ids, expected, count * sizeof *expected),
                "split");
}

static void time_rows(struct bench *bench) {
  printf("%10s %9s %9s %9s %9s %9s %9s\n", "items", "copy", "summarize", "x > c", "and k IN",
         "x * k", "split");
  for (uint32_t count : bench->sizes) {
    struct vector x = {
        bench_generate(bench, count, [] __device__(uint32_t i) { return real_to_bits(x_at(i)); }),
        NULL, NULL, TAG_REAL};
    struct vector k = {bench_generate(bench, count, [] __device__(uint32_t i) { return k_at(i); }),
                       NULL, NULL, TAG_INTEGER};
    uint64_t *out = bench_allocate<uint64_t>(bench, count);
    printf("%10u %9.1f", count, bench_time(bench, [&] {
             return !cudaMemcpyAsync(out, x.bits, count * sizeof *out, cudaMemcpyDefault,
                                     bench->stream);
           }));
    time_summary(bench, x, count);
    time_filter(bench, condition(bench, x, k, 1), count);
    time_filter(bench, condition(bench, x, k, 3), count);
    time_product(bench, x, k, count, out);
    time_split(bench, count);
    printf("\n");
    job_end(bench->job);
  }
}

static void time_copies(struct bench *bench) {
  printf("%10s %10s %10s %10s %10s\n", "bytes", "upload", "cudaMemcpy", "download", "cudaMemcpy");
  for (uint32_t bytes : bench->sizes) {
    std::vector<uint8_t> sent(bytes), received(bytes);
    for (uint32_t i = 0; i < bytes; i++)
      sent[i] = (uint8_t)bench_random(i);
    uint8_t *device = bench_allocate<uint8_t>(bench, bytes);
    auto plain_copy = [&](void *to, const void *from) {
      return bench_time(bench, [&] {
        return !cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, bench->stream);
      });
    };
    double upload = bench_time(
        bench, [&] { return bench->kernels->upload(bench->job, device, sent.data(), bytes); });
    double download = bench_time(bench, [&] {
      return bench->kernels->download(bench->job, received.data(), device, bytes);
    });
    bench_require(bench, sent == received, "a round trip");
    printf("%10u %10.1f %10.1f %10.1f %10.1f\n", bytes, upload, plain_copy(device, sent.data()),
           download, plain_copy(received.data(), device));
    job_end(bench->job);
  }
}

static bench_section rows_section("rows", time_rows), copies_section("copies", time_copies);
