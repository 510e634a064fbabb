/* running_sum and running_extreme. */
#include "tests/support/sum_oracle.h"

/* The oracle takes microseconds for a result, so long inputs are checked at a sample of places. */
enum { SHORT = 700, LONG = 200003, SAMPLE_STEP = 97 };

struct window {
  uint32_t count;
  struct value *values;
  bool *starts_here;
  struct vector vector;
  struct summary summary;
  struct segments partitions;
};

/* Takes over the values. Partitions have about `size` items; powers of two are exact, so that they
 * end where the kernels' tiles do. */
static struct window window_open(struct job *job, struct value *values, uint32_t count,
                                 uint32_t size, bool through_rows) {
  struct window window = {count, values, calloc(count + 1, sizeof(bool)),
                          .vector = sample_vector(job, values, count, through_rows),
                          .summary = rig_summary(values, count)};
  assert_ran(job, window.starts_here);
  uint64_t seed = size;
  for (uint32_t i = 0; i < count; i++)
    window.starts_here[i] = (size & (size - 1) ? random_below(&seed, size) : i % size) == 0;
  window.partitions = segments_from_marks(job, window.starts_here, count);
  return window;
}

static void window_close(struct job *job, struct window *window) {
  free(window->values);
  free(window->starts_here);
  job_rewind(job, 0);
}

static void check_sums(struct job *job, const struct window *window, enum sum_function function,
                       uint32_t preceding) {
  struct sum_request request = {function, &window->vector, &window->summary};
  struct output out = rig_output(job, window->count);
  size_t blocks = job->block_count;
  assert_ran(job, job->backend->kernels->running_sum(job, &window->partitions, &request, preceding,
                                                     window->count, out));
  assert_int_equal(job->block_count, blocks);
  struct value *actual = rig_values(job, out, window->count);
  struct oracle_sum oracle = {0};
  for (uint32_t i = 0, oldest = 0; i < window->count; i++) {
    oracle_change(&oracle, window->values[i], 1);
    while (oldest < i && (window->starts_here[i] || i - oldest > preceding))
      oracle_change(&oracle, window->values[oldest++], -1);
    if (window->count <= SHORT || i % SAMPLE_STEP == 0 || (i + 2) % 1024 < 4)
      assert_same_value(actual[i], oracle_result(&oracle, function), i);
  }
  free(actual);
}

static void running_sums_are_exact_for_any_values(void **state) {
  struct job *job = rig_job(state);
  for (int flavour = 0; flavour < FLAVOUR_COUNT; flavour++) {
    struct window window =
        window_open(job, flavour_values(flavour, SHORT, 3), SHORT, 45, flavour % 2);
    for (int function = SUM_COUNT; function <= SUM_AVG; function++) {
      check_sums(job, &window, function, UNBOUNDED_PRECEDING);
      check_sums(job, &window, function, (uint32_t)function * 2);
    }
    check_sums(job, &window, SUM_SUM, UNBOUNDED_PRECEDING - 1);
    window_close(job, &window);
  }
}

static void sums_carry_across_tiles(void **state) {
  struct job *job = rig_job(state);
  const uint32_t sizes[] = {1, 3, 3000, 1 << 16, 150000, 1 << 20};
  for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
    struct window window =
        window_open(job, flavour_values(FLAVOUR_TWO_WINDOWS - i, LONG, i), LONG, sizes[i], i % 2);
    check_sums(job, &window, SUM_SUM, UNBOUNDED_PRECEDING);
    check_sums(job, &window, SUM_AVG, i % 2 ? 70000 : 300);
    window_close(job, &window);
  }
}

static void count_star_is_the_size_of_the_frame(void **state) {
  struct job *job = rig_job(state);
  for (uint32_t count = 0; count <= LONG; count += LONG) {
    struct output out = rig_output(job, count);
    assert_ran(job, job->backend->kernels->running_sum(job, NULL,
                                                       &(struct sum_request){SUM_COUNT, NULL, NULL},
                                                       99999, count, out));
    struct value *actual = rig_values(job, out, count);
    for (uint32_t i = 0; i < count; i++)
      assert_same_value(actual[i], value_integer(MINIMUM(i + 1, 100000)), i);
    free(actual);
  }
}

static void check_extremes(struct job *job, enum flavour flavour, uint32_t count, uint32_t size) {
  struct window window =
      window_open(job, flavour_values(flavour, count, 4), count, size, flavour % 2);
  for (int greatest = 0; greatest <= 1; greatest++) {
    uint32_t *items = rig_poisoned(job, count, sizeof *items);
    assert_ran(job, job->backend->kernels->running_extreme(job, &window.partitions, &window.vector,
                                                           greatest, count, items));
    uint32_t *actual = rig_download(job, items, count, sizeof *items), best = ROW_NONE;
    for (uint32_t i = 0; i < count; i++) {
      best = oracle_better(window.values, window.starts_here[i] ? ROW_NONE : best, i, greatest);
      assert_int_equal(actual[i], best);
    }
    free(actual);
  }
  window_close(job, &window);
}

static void running_extremes_keep_the_earliest_tie(void **state) {
  struct job *job = rig_job(state);
  for (int flavour = 0; flavour < FLAVOUR_COUNT; flavour++)
    check_extremes(job, flavour, SHORT, 45);
  check_extremes(job, FLAVOUR_PRICES, 0, 1);
  check_extremes(job, FLAVOUR_PRICES_AND_NULLS, LONG, 3);
  check_extremes(job, FLAVOUR_PRICES, LONG, 1 << 16);
  check_extremes(job, FLAVOUR_MIXED, LONG, 1 << 20);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_BACKENDS(running_sums_are_exact_for_any_values),
      ON_BOTH_BACKENDS(sums_carry_across_tiles),
      ON_BOTH_BACKENDS(count_star_is_the_size_of_the_frame),
      ON_BOTH_BACKENDS(running_extremes_keep_the_earliest_tie),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
