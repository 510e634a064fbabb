/* Key layouts order items as SQLite orders their values. */
#include <math.h>

#include "tests/support/rig.h"

struct ranked {
  int rank; /* equal for values that tie */
  struct value value;
};

enum { SAMPLES = 22 };

static void fill_samples(struct ranked *samples) {
  const int64_t exact = (int64_t)1 << 53;
  const struct ranked all[SAMPLES] = {{0, value_null()},
                                      {1, value_real(-INFINITY)},
                                      {2, value_integer(INT64_MIN)},
                                      {2, value_real(-0x1p63)},
                                      {3, value_integer(INT64_MIN + 1)},
                                      {4, value_real(-1.5)},
                                      {5, value_integer(-1)},
                                      {6, value_real(-0.0)},
                                      {6, value_real(0.0)},
                                      {6, value_integer(0)},
                                      {7, value_real(5e-324)},
                                      {8, value_integer(1)},
                                      {8, value_real(1.0)},
                                      {9, value_real(0x1p53)},
                                      {10, value_integer(exact + 1)},
                                      {11, value_integer(INT64_MAX - 512)},
                                      {12, value_integer(INT64_MAX - 511)},
                                      {13, value_integer(INT64_MAX)},
                                      {14, value_real(0x1p63)},
                                      {15, value_real(INFINITY)},
                                      {16, value_make(TAG_CODE, 0)},
                                      {17, value_make(TAG_CODE, 7)}};
  memcpy(samples, all, sizeof all);
}

static int sign(int number) {
  return (number > 0) - (number < 0);
}

static int compare_by_windows(const struct key_layout *layout, size_t a, size_t b, int step) {
  for (int start = 0; start < layout->width; start += step) {
    int width = MINIMUM(step, layout->width - start);
    uint64_t left = key_window(layout, a, start, width),
             right = key_window(layout, b, start, width);
    if (left != right)
      return left < right ? -1 : 1;
  }
  return 0;
}

static void values_compare_as_in_sqlite(void **state) {
  (void)state;
  struct ranked samples[SAMPLES];
  fill_samples(samples);
  for (int a = 0; a < SAMPLES; a++)
    for (int b = 0; b < SAMPLES; b++)
      assert_int_equal(sign(value_compare(samples[a].value, samples[b].value)),
                       sign(samples[a].rank - samples[b].rank));
}

static void any_mix_of_values_keeps_its_order_in_every_direction(void **state) {
  (void)state;
  struct ranked samples[SAMPLES];
  fill_samples(samples);
  uint64_t seed = 1;
  for (int round = 0; round < 20000; round++) {
    bool descending = round & 1, nulls_last = round & 2;
    size_t count = 1 + random_below(&seed, 6);
    uint64_t bits[6];
    uint8_t tags[6];
    int places[6];
    struct summary summary = summary_empty();
    for (size_t i = 0; i < count; i++) {
      struct ranked sample = samples[random_below(&seed, SAMPLES)];
      output_set((struct output){bits, tags}, i, sample.value);
      summary_add(&summary, sample.value);
      places[i] = descending ? -sample.rank : sample.rank;
      if (sample.value.tag == TAG_NULL)
        places[i] = nulls_last ? 100 : -100;
    }
    struct key_layout layout = {0};
    key_layout_add(&layout, &(struct vector){.bits = bits, .tags = tags}, &summary, descending,
                   nulls_last);
    int step = 1 + (int)random_below(&seed, 64);
    for (size_t a = 0; a < count; a++)
      for (size_t b = 0; b < count; b++) {
        assert_int_equal(key_compare(&layout, a, b), sign(places[a] - places[b]));
        assert_int_equal(compare_by_windows(&layout, a, b, step), sign(places[a] - places[b]));
      }
  }
}

static void a_key_is_as_narrow_as_its_range(void **state) {
  (void)state;
  const struct value values[] = {value_integer(5000), value_integer(5999), value_null()};
  struct summary summary = rig_summary(values, LENGTH_OF(values));
  struct key_layout layout = {0};
  key_layout_add(&layout, &(struct vector){0}, &summary, false, false);
  assert_int_equal(layout.width, 10);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(values_compare_as_in_sqlite),
      cmocka_unit_test(any_mix_of_values_keeps_its_order_in_every_direction),
      cmocka_unit_test(a_key_is_as_narrow_as_its_range)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
