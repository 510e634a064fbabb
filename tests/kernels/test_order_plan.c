/* The arithmetic that steers the GPU's ordering. */
#include "kernels/common/order_plan.h"
#include "tests/support/test.h"

static void samples_are_distinct_and_within_the_count(void **state) {
  (void)state;
  const uint32_t counts[] = {4096, 4097, 8191, 1000003, UINT32_MAX - 1};
  for (size_t i = 0; i < LENGTH_OF(counts); i++) {
    for (uint32_t sample = 1; sample < 4096; sample++)
      assert_true(sample_position(sample - 1, 12, counts[i]) <
                  sample_position(sample, 12, counts[i]));
    assert_in_range(sample_position(4095, 12, counts[i]), counts[i] - divide_up(counts[i], 4096),
                    counts[i] - 1);
  }
}

static int compare_numbers(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

/* Of shuffled items, the sampled ones have random places. */
static void bounds_enclose_the_range_within_capacity(void **state) {
  (void)state;
  uint64_t seed = 1, places[4096];
  for (int trial = 0; trial < 400; trial++) {
    uint32_t count = (uint32_t)((1ULL << (15 + trial % 18)) - 2);
    uint32_t wanted = 1 + (uint32_t)random_below(&seed, 1000);
    uint32_t firsts[] = {0, count - wanted, (uint32_t)random_below(&seed, count - wanted),
                         count / 1000};
    uint32_t first = firsts[random_below(&seed, LENGTH_OF(firsts))];
    struct selection_plan plan;
    assert_true(selection_plan_make(count, first, wanted, &plan));
    for (int i = 0; i < 1 << plan.sample_bits; i++)
      places[i] = random_below(&seed, count);
    qsort(places, (size_t)1 << plan.sample_bits, sizeof *places, compare_numbers);
    uint64_t low = plan.bounded_below ? places[plan.low] : 0;
    uint64_t high = plan.bounded_above ? places[plan.high] : count - 1;
    assert_true(low <= first && first + wanted - 1 <= high);
    assert_true(high - low < plan.capacity);
  }
}

static void wide_ranges_and_small_counts_are_not_selected(void **state) {
  (void)state;
  struct selection_plan plan;
  assert_false(selection_plan_make(1000000, 0, 1000000, &plan));
  assert_false(selection_plan_make(1000000, 300000, 400000, &plan));
  assert_false(selection_plan_make(UINT32_MAX - 1, 0, UINT32_MAX - 1, &plan));
  assert_false(selection_plan_make(5000, 0, 1, &plan));
}

static void buckets_are_small_and_few_enough(void **state) {
  (void)state;
  for (uint32_t count = PARTITION_MIN_COUNT; count <= PARTITION_MAX_COUNT; count++) {
    uint32_t buckets = 1U << partition_bucket_bits(count);
    assert_in_range(divide_up(count, buckets), 1 << PARTITION_OVERSAMPLING_BITS,
                    PARTITION_MEAN_LIMIT);
    assert_in_range(buckets, 16, PARTITION_MAX_COUNT / PARTITION_MEAN_LIMIT);
  }
}

static void every_round_fits_a_word_and_decides_some_bits(void **state) {
  (void)state;
  for (int item_bits = 6; item_bits <= 32; item_bits++)
    for (int run_bits = 0; run_bits <= item_bits - 5; run_bits++)
      for (int left = 1; left <= 70; left++)
        for (int telling_bits = 0; telling_bits <= 72; telling_bits += 9) {
          struct word_format format = word_format_make(100, 100 - left, 1U << run_bits, item_bits);
          word_format_limit(&format, 100, telling_bits);
          assert_int_equal(format.run_bits, run_bits);
          assert_int_equal(format.key_bits, MINIMUM(left, 64 - run_bits - item_bits));
          assert_in_range(format.unsorted_bits, 0, format.key_bits - 1);
        }
}

static int bits_sorted(int key_width, int telling_bits) {
  struct word_format format = word_format_make(key_width, 0, 1, 24);
  word_format_limit(&format, key_width, telling_bits);
  return format.key_bits - format.unsorted_bits;
}

static void one_more_pass_is_taken_only_if_it_spares_the_mending(void **state) {
  (void)state;
  assert_int_equal(bits_sorted(32, 23), 32);
  assert_int_equal(bits_sorted(33, 23), 24);
  assert_int_equal(bits_sorted(64, 25), 32);
  assert_int_equal(bits_sorted(64, 60), 40);
}

/* Of keys that are random after some leading zeros. */
static const uint8_t *survey(int zeros) {
  static uint8_t shared_bits[SURVEY_SAMPLES];
  uint64_t seed = 1, keys[SURVEY_SAMPLES];
  shared_bits[0] = 0;
  for (int i = 0; i < SURVEY_SAMPLES; i++)
    keys[i] = random_next(&seed) >> zeros;
  qsort(keys, SURVEY_SAMPLES, sizeof *keys, compare_numbers);
  for (int i = 1; i < SURVEY_SAMPLES; i++) {
    shared_bits[i] = (uint8_t)(64 - bit_width(keys[i] ^ keys[i - 1]));
    shared_bits[i - 1] = MAXIMUM(shared_bits[i - 1], shared_bits[i]);
  }
  return shared_bits;
}

static void survey_finds_the_bits_that_tell_keys_apart(void **state) {
  (void)state;
  assert_in_range(survey_telling_bits(survey(0), 1 << 24), 22, 24);
  assert_in_range(survey_telling_bits(survey(11), 1 << 24), 33, 35);
}

static void survey_tells_runs_of_128_from_runs_of_2(void **state) {
  (void)state;
  for (int count_bits = 19; count_bits <= 27; count_bits++) {
    assert_true(survey_foresees_long_runs(survey(0), 1U << count_bits, count_bits - 7));
    assert_false(survey_foresees_long_runs(survey(0), 1U << count_bits, count_bits - 1));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(samples_are_distinct_and_within_the_count),
      cmocka_unit_test(bounds_enclose_the_range_within_capacity),
      cmocka_unit_test(wide_ranges_and_small_counts_are_not_selected),
      cmocka_unit_test(buckets_are_small_and_few_enough),
      cmocka_unit_test(every_round_fits_a_word_and_decides_some_bits),
      cmocka_unit_test(one_more_pass_is_taken_only_if_it_spares_the_mending),
      cmocka_unit_test(survey_finds_the_bits_that_tell_keys_apart),
      cmocka_unit_test(survey_tells_runs_of_128_from_runs_of_2)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
