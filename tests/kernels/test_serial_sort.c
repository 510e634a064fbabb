/* The networks sort, and the serial sorts keep their promises of order, stability and cost. */
#include "kernels/common/serial_sort.h"
#include "tests/support/test.h"

/* ---- The zero-one principle: a network that sorts all zeros and ones sorts everything. ---- */

struct comparator {
  int low, high;
};

/* The patterns of bits that some wires may hold. */
struct patterns {
  uint32_t wires, count;
  uint32_t *bits;
};

static int compare_patterns(const void *a, const void *b) {
  uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
  return (left > right) - (left < right);
}

static struct patterns patterns_of(uint32_t wires, uint32_t count) {
  struct patterns patterns = {wires, count, calloc(count, sizeof(uint32_t))};
  assert_non_null(patterns.bits);
  return patterns;
}

static struct patterns *holder_of(struct patterns *sets, int wire) {
  while (!(sets->wires >> wire & 1))
    sets++;
  return sets;
}

static void join(struct patterns *into, struct patterns *other) {
  struct patterns both = patterns_of(into->wires | other->wires, into->count * other->count);
  for (uint32_t i = 0; i < both.count; i++)
    both.bits[i] = into->bits[i / other->count] | other->bits[i % other->count];
  free(into->bits);
  free(other->bits);
  *into = both;
  *other = (struct patterns){0};
}

static void apply(struct patterns *set, struct comparator comparator) {
  uint32_t low = 1U << comparator.low, both = low | 1U << comparator.high, kept = 0;
  for (uint32_t i = 0; i < set->count; i++)
    if ((set->bits[i] & both) == low)
      set->bits[i] ^= both;
  qsort(set->bits, set->count, sizeof *set->bits, compare_patterns);
  for (uint32_t i = 0; i < set->count; i++)
    if (i == 0 || set->bits[i] != set->bits[i - 1])
      set->bits[kept++] = set->bits[i];
  set->count = kept;
}

/* Follows all 2^wires inputs at once. Wires that no comparator has yet linked are independent, so
 * their patterns are kept apart, and few remain by the time they meet. */
static bool sorts_zeros_and_ones(const struct comparator *network, size_t size, int wires) {
  struct patterns sets[NETWORK_LIMIT] = {{0}};
  for (int wire = 0; wire < wires; wire++) {
    sets[wire] = patterns_of(1U << wire, 2);
    sets[wire].bits[1] = 1U << wire;
  }
  for (size_t i = 0; i < size; i++) {
    struct patterns *low = holder_of(sets, network[i].low);
    struct patterns *high = holder_of(sets, network[i].high);
    if (low != high)
      join(low, high);
    apply(low, network[i]);
  }
  const struct patterns *outputs = holder_of(sets, 0);
  bool sorted = outputs->wires == UINT32_MAX >> (32 - wires);
  for (uint32_t i = 0; i < outputs->count; i++) /* no zero above a one */
    sorted = sorted && !(outputs->bits[i] << 1 & ~outputs->bits[i] & outputs->wires);
  for (int wire = 0; wire < wires; wire++)
    free(sets[wire].bits);
  return sorted;
}

static void every_network_sorts_and_needs_its_last_comparator(void **state) {
  (void)state;
#define PAIR(low, high) {low, high},
#define PROVE(wires)                                                                               \
  {                                                                                                \
    static const struct comparator network[] = {NETWORK_##wires(PAIR)};                            \
    assert_true(sorts_zeros_and_ones(network, LENGTH_OF(network), wires));                         \
    assert_false(sorts_zeros_and_ones(network, LENGTH_OF(network) - 1, wires));                    \
  }
  NETWORK_SIZES(PROVE)
}

/* ---- The sorts, on item numbers with keys that tie. ---- */

enum { MOST = 3000, SHAPES = 6 };

struct sample {
  uint32_t count;
  uint64_t keys[MOST];
  uint32_t items[MOST], expected[MOST];
  struct key_layout layout;
};

static void insertion_sort(uint32_t *items, uint32_t count, const uint64_t *keys) {
  for (uint32_t i = 1; i < count; i++)
    for (uint32_t j = i; j && keys[items[j]] < keys[items[j - 1]]; j--)
      serial32_swap(items + j, items + j - 1);
}

static void for_each_sample(void (*check)(struct sample *sample, uint32_t place)) {
  static struct sample sample;
  uint64_t seed = 1;
  for (uint32_t count = 1; count < MOST; count += count < 70 ? 1 : count)
    for (int shape = 0; shape < SHAPES; shape++) {
      struct summary summary = summary_empty();
      for (uint32_t i = 0; i < count; i++) {
        uint64_t random = random_next(&seed) >> 33;
        uint64_t shapes[SHAPES] = {random, random % 3, 7, i, count - i, MINIMUM(i, count - i)};
        sample.keys[i] = shapes[shape];
        sample.items[i] = sample.expected[i] = i;
        summary_add(&summary, value_make(TAG_CODE, sample.keys[i]));
      }
      sample.count = count;
      sample.layout = (struct key_layout){0};
      key_layout_add(&sample.layout, &(struct vector){.bits = sample.keys, .tag = TAG_CODE},
                     &summary, false, false);
      insertion_sort(sample.expected, count, sample.keys);
      check(&sample, (uint32_t)random_below(&seed, count));
    }
}

static void check_sort(struct sample *sample, uint32_t place) {
  static uint64_t wide[MOST];
  static uint32_t narrow[MOST];
  uint32_t count = sample->count;
  for (uint32_t i = 0; i < count; i++) {
    narrow[i] = (uint32_t)sample->keys[(i + place) % count];
    wide[i] = sample->keys[i] << 33;
  }
  serial32_sort(narrow, count);
  serial64_sort(wide, count);
  serial_items_sort(sample->items, count, &sample->layout);
  for (uint32_t i = 0; i < count; i++) {
    uint64_t key = sample->keys[sample->expected[i]];
    assert_true(narrow[i] == key && wide[i] == key << 33 && sample->keys[sample->items[i]] == key);
  }
}

static void check_stable_sort(struct sample *sample, uint32_t place) {
  (void)place;
  serial_items_stable_sort(sample->items, sample->count, &sample->layout);
  assert_memory_equal(sample->items, sample->expected, sample->count * sizeof(uint32_t));
}

static void check_merge(struct sample *sample, uint32_t middle) {
  insertion_sort(sample->items, middle, sample->keys);
  insertion_sort(sample->items + middle, sample->count - middle, sample->keys);
  serial_items_inplace_merge(sample->items, middle, sample->count, &sample->layout);
  assert_memory_equal(sample->items, sample->expected, sample->count * sizeof(uint32_t));
}

static void check_nth_element(struct sample *sample, uint32_t nth) {
  serial_items_nth_element(sample->items, sample->count, nth, &sample->layout);
  insertion_sort(sample->items, nth, sample->keys);
  insertion_sort(sample->items + nth + 1, sample->count - nth - 1, sample->keys);
  for (uint32_t i = 0; i < sample->count; i++)
    assert_int_equal(sample->keys[sample->items[i]], sample->keys[sample->expected[i]]);
}

static void sort_orders_words_and_items(void **state) {
  (void)state;
  for_each_sample(check_sort);
}

static void stable_sort_keeps_ties_in_place(void **state) {
  (void)state;
  for_each_sample(check_stable_sort);
}

static void inplace_merge_takes_ties_from_the_left_first(void **state) {
  (void)state;
  for_each_sample(check_merge);
}

static void nth_element_divides_at_any_place(void **state) {
  (void)state;
  for_each_sample(check_nth_element);
}

/* ---- McIlroy's adversary, which settles keys as late as it can to make each pivot the worst. */

enum { CONTESTED = 4096, UNSETTLED = CONTESTED };

struct adversary {
  uint32_t keys[CONTESTED], settled, suspect, comparisons;
};

static bool adversary_less(struct adversary *adversary, uint32_t a, uint32_t b) {
  uint32_t *keys = adversary->keys;
  adversary->comparisons++;
  if (keys[a] == UNSETTLED && keys[b] == UNSETTLED)
    keys[a == adversary->suspect ? a : b] = adversary->settled++;
  if (keys[a] == UNSETTLED || keys[b] == UNSETTLED)
    adversary->suspect = keys[a] == UNSETTLED ? a : b;
  return keys[a] < keys[b];
}

#define SERIAL(name) contested_##name
#define SERIAL_TYPE uint32_t
#define SERIAL_CONTEXT struct adversary *
#define SERIAL_LESS(a, b) adversary_less(context, a, b)
#include "kernels/common/serial_sort_template.h"

static void an_adversary_cannot_force_quadratic_time(void **state) {
  (void)state;
  for (int selecting = 0; selecting < 2; selecting++) {
    struct adversary adversary = {0};
    uint32_t items[CONTESTED];
    for (uint32_t i = 0; i < CONTESTED; i++) {
      items[i] = i;
      adversary.keys[i] = UNSETTLED;
    }
    if (selecting)
      contested_nth_element(items, CONTESTED, CONTESTED - 1, &adversary);
    else
      contested_sort(items, CONTESTED, &adversary);
    assert_in_range(adversary.comparisons, CONTESTED, 5 * CONTESTED * bit_width(CONTESTED));
    for (uint32_t i = 0; i + 1 < CONTESTED; i++)
      assert_true(adversary.keys[items[i]] <=
                  adversary.keys[items[selecting ? CONTESTED - 1 : i + 1]]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_network_sorts_and_needs_its_last_comparator),
      cmocka_unit_test(sort_orders_words_and_items),
      cmocka_unit_test(stable_sort_keeps_ties_in_place),
      cmocka_unit_test(inplace_merge_takes_ties_from_the_left_first),
      cmocka_unit_test(nth_element_divides_at_any_place),
      cmocka_unit_test(an_adversary_cannot_force_quadratic_time)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
