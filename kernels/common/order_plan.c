#include "kernels/common/order_plan.h"

#include <math.h>

enum { SELECTION_MIN_COUNT = 1 << 14, LARGE_SAMPLE_MIN_COUNT = 1 << 18, RADIX_BITS = 8 };

/* Four deviations of the number of samples before a place: about one miss in 30,000. The constant
 * covers the ends of the order, where that number is far from normal. */
static double margin(double expected, double samples) {
  return 4 * sqrt(expected * (1 - expected / samples)) + 2;
}

bool selection_plan_make(uint32_t count, uint32_t first, uint32_t wanted,
                         struct selection_plan *plan) {
  if (count <= SELECTION_MIN_COUNT)
    return false;
  plan->sample_bits = count < LARGE_SAMPLE_MIN_COUNT ? 10 : 12;
  double samples = 1 << plan->sample_bits, spacing = count / samples;
  double before = first / spacing, through = ((double)first + wanted) / spacing;
  double low = floor(before - margin(before, samples)) - 1;
  double high = ceil(through + margin(through, samples));
  plan->bounded_below = low >= 0;
  plan->bounded_above = high < samples;
  plan->low = (uint32_t)fmax(low, 0);
  plan->high = (uint32_t)fmin(high, samples - 1);

  double gaps = plan->high - plan->low + 2;
  double capacity = (gaps + 5 * sqrt(gaps) + 8) * spacing;
  plan->capacity = (uint32_t)fmin(capacity, count);
  return plan->capacity <= count / 3;
}

/* Small buckets sort sooner, but ranking the sample takes the square of their number. */
int partition_bucket_bits(uint32_t count) {
  int small = bit_width((count - 1) / (PARTITION_MEAN_LIMIT / 4));
  return MAXIMUM(MINIMUM(small, 8), small - 2);
}

struct word_format word_format_make(int key_width, int start, uint32_t run_count, int item_bits) {
  int run_bits = bit_width(run_count - 1);
  return (struct word_format){.run_bits = run_bits,
                              .key_bits = MINIMUM(key_width - start, 64 - run_bits - item_bits),
                              .item_bits = item_bits,
                              .start = start};
}

void word_format_limit(struct word_format *format, int key_width, int telling_bits) {
  int passes = (int)divide_up(MAXIMUM(telling_bits, format->run_bits + 1), RADIX_BITS);
  int left = format->run_bits + format->key_bits - passes * RADIX_BITS;
  bool holds_the_rest = format->start + format->key_bits == key_width;
  format->unsorted_bits = left > (holds_the_rest ? RADIX_BITS : 0) ? left : 0;
}

/* Where a prefix leaves one sample in 64 tied with another, the runs of all items average
 * count / (64 * samples). Each further bit should halve them, and mending runs of two is cheap. */
int survey_telling_bits(const uint8_t *shared_bits, uint32_t count) {
  enum { RARITY_BITS = 6 };
  int samples_sharing[UINT8_MAX + 1] = {0};
  for (int i = 0; i < SURVEY_SAMPLES; i++)
    samples_sharing[shared_bits[i]]++;
  int prefix = 64, tied = 0;
  while (prefix > 0 && (tied += samples_sharing[prefix]) < SURVEY_SAMPLES >> RARITY_BITS)
    prefix--;
  int run_length_bits = bit_width(count - 1) - SURVEY_SAMPLE_BITS - RARITY_BITS;
  return prefix + MAXIMUM(run_length_bits - 1, 1);
}

/* Runs that average L items leave about L * samples^2 / count samples tied. One tied pair may be
 * chance. */
bool survey_foresees_long_runs(const uint8_t *shared_bits, uint32_t count, int prefix) {
  enum { LONG_RUN = 16, FEWEST_TIED = 4 };
  uint64_t tied = 0;
  for (int i = 0; i < SURVEY_SAMPLES; i++)
    tied += shared_bits[i] >= prefix;
  return tied >= FEWEST_TIED && tied * count >= (uint64_t)LONG_RUN << 2 * SURVEY_SAMPLE_BITS;
}
