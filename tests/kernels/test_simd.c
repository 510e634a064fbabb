/* Every level of vector code that this processor runs gives the plain results. */
#include "kernels/cpu/key_block.h"
#include "kernels/cpu/word_sort.h"
#include "tests/support/rig.h"

enum { MOST = 2 * KEY_BLOCK + 77, GUARD = 0x5a5a5a5a };

static const struct simd *level_of(void **state) {
  for (int rank = 0; simd_level(rank); rank++)
    if (strcmp(simd_level(rank)->name, *state) == 0)
      return simd_level(rank);
  skip();
  abort();
}

static int compare_words(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

static void fill_words(uint64_t *words, size_t count, int shape, uint64_t *seed) {
  for (size_t i = 0; i < count; i++) {
    uint64_t random = random_next(seed);
    const uint64_t shapes[] = {random, 0 - random % 2, random >> random % 64, count - i};
    words[i] = shapes[shape % LENGTH_OF(shapes)];
  }
}

static void networks_sort_every_count_and_touch_nothing_else(void **state) {
  const struct simd *simd = level_of(state);
  uint64_t seed = 1, from[MOST], to[MOST];
  for (uint32_t count = 0; count <= simd->network_limit; count++)
    for (int round = 0; round < 200; round++) {
      fill_words(from, count, round, &seed);
      to[count] = GUARD;
      simd->sort(from, to, count);
      qsort(from, count, sizeof *from, compare_words);
      assert_int_equal(memcmp(from, to, count * sizeof *to), 0);
      assert_int_equal(to[count], GUARD);
    }
}

static void word_sort_sorts_skewed_words(void **state) {
  const struct simd *simd = level_of(state);
  static uint64_t words[WORD_SORT_LIMIT], spare[WORD_SORT_LIMIT], expected[WORD_SORT_LIMIT];
  uint64_t seed = 2;
  for (uint32_t count = WORD_SORT_LIMIT; count; count /= 3)
    for (int round = 0; round < 8; round++) {
      int settled_bits = round < 4 ? 0 : bit_width(count);
      fill_words(words, count, round, &seed);
      for (uint32_t i = 0; i < count; i++)
        expected[i] = words[i] = settled_bits ? words[i] << settled_bits | i : words[i];
      word_sort(simd, words, spare, count, settled_bits);
      qsort(expected, count, sizeof *expected, compare_words);
      assert_int_equal(memcmp(words, expected, count * sizeof *words), 0);
    }
}

static void scans_match_plain_loops(void **state) {
  const struct simd *simd = level_of(state);
  uint64_t seed = 3, words[MOST];
  uint32_t items[MOST];
  for (uint32_t count = 1; count < 300; count++) {
    fill_words(words, count, (int)count, &seed);
    struct word_range range = {words[0], words[count / 2]}, all = simd->range(words, count);
    uint32_t below = 0, plain_below = 0, plain_steps = 0;
    size_t listed = simd->within(words, count, range, 7, items, &below), plain_listed = 0;
    uint64_t low = UINT64_MAX, high = 0;
    for (uint32_t i = 0; i < count; i++) {
      low = MINIMUM(low, words[i]);
      high = MAXIMUM(high, words[i]);
      plain_below += words[i] < range.low;
      if (words[i] >= range.low && words[i] <= range.high)
        assert_int_equal(items[plain_listed++], 7 + i);
      if (i)
        plain_steps |= 1U << (1 + compare_words(words + i - 1, words + i));
    }
    assert_true(all.low == low && all.high == high);
    assert_true(listed == plain_listed && below == plain_below);
    assert_int_equal(simd->steps(words, count), plain_steps);

    simd->pack(words, count, 12, NULL, 100);
    simd->unpack(words, count, 0xfff, items);
    simd->pack(words, count, 12, items, 0);
    for (uint32_t i = 0; i < count; i++)
      assert_int_equal(words[i] & 0xffffff, (100 + i) * 0x1001);
  }
}

struct keys {
  uint64_t bits[KEY_LIMIT][MOST];
  uint8_t tags[KEY_LIMIT][MOST];
  uint32_t rows[MOST];
  struct key_layout layout;
};

/* Keys of random sets of tags, ranges and directions. */
static void fill_keys(struct keys *keys, uint64_t *seed) {
  keys->layout = (struct key_layout){0};
  for (size_t i = 0; i < MOST; i++)
    keys->rows[i] = (uint32_t)random_below(seed, MOST);
  for (int key = 0; key < KEY_LIMIT; key++) {
    uint64_t choice = random_next(seed);
    struct summary summary = summary_empty();
    for (size_t i = 0; i < MOST; i++) {
      int64_t integer = (int64_t)random_next(seed) >> (choice >> 58);
      const struct value values[] = {value_null(), value_integer(integer),
                                     value_real((double)integer / 3),
                                     value_make(TAG_CODE, (uint32_t)integer)};
      struct value value = values[choice >> (8 + 2 * random_below(seed, 1 + choice % 4)) & 3];
      output_set((struct output){keys->bits[key], keys->tags[key]}, i, value);
      summary_add(&summary, value);
    }
    struct vector vector = {keys->bits[key], choice % 4 ? keys->tags[key] : NULL,
                            choice & 4 ? keys->rows : NULL, keys->tags[key][0]};
    key_layout_add(&keys->layout, &vector, &summary, choice & 8, choice & 16);
  }
}

static void fields_are_encoded_as_one_at_a_time(void **state) {
  const struct simd *simd = level_of(state);
  static struct keys keys;
  uint64_t seed = 4, windows[MOST];
  for (int round = 0; round < 60; round++) {
    fill_keys(&keys, &seed);
    for (int index = 0; index < keys.layout.field_count; index++) {
      struct key_layout one = {1, keys.layout.fields[index].width, {keys.layout.fields[index]}};
      struct vector *vector = &one.fields[0].vector;
      vector->rows = NULL;
      int head = 1 + (int)random_below(&seed, (uint64_t)one.width);
      struct field_part parts[] = {{one.fields, 0, head, true},
                                   {one.fields, head, one.width - head, false}};
      for (int i = 0; i < 2 && parts[i].taken; i++)
        simd->append(&parts[i], vector->bits, vector->tags, MOST, windows);
      for (size_t i = 0; i < MOST; i++)
        assert_int_equal(windows[i], key_window(&one, i, 0, one.width));
    }
  }
}

static void key_blocks_hold_any_window(void **state) {
  (void)state;
  static struct keys keys;
  uint64_t seed = 5, read[MOST], gathered[MOST];
  for (int round = 0; round < 200; round++) {
    fill_keys(&keys, &seed);
    int width = (int)random_below(&seed, (uint64_t)MINIMUM(keys.layout.width, 64) + 1);
    int start = (int)random_below(&seed, (uint64_t)(keys.layout.width - width) + 1);
    size_t first = random_below(&seed, MOST);
    key_block_read(&keys.layout, first, MOST, start, width, read);
    key_block_gather(&keys.layout, keys.rows, MOST - first, start, width, gathered);
    for (size_t i = 0; i < MOST - first; i++) {
      assert_int_equal(read[i], key_window(&keys.layout, first + i, start, width));
      assert_int_equal(gathered[i], key_window(&keys.layout, keys.rows[i], start, width));
    }
  }
}

// clang-format off
#define AT_LEVEL(test, level) {#test " (" level ")", test, NULL, NULL, level}
// clang-format on
#define AT_EVERY_LEVEL(test)                                                                       \
  AT_LEVEL(test, "avx512"), AT_LEVEL(test, "avx2"), AT_LEVEL(test, "portable")

int main(void) {
  const struct CMUnitTest tests[] = {
      AT_EVERY_LEVEL(networks_sort_every_count_and_touch_nothing_else),
      AT_EVERY_LEVEL(word_sort_sorts_skewed_words), AT_EVERY_LEVEL(scans_match_plain_loops),
      AT_EVERY_LEVEL(fields_are_encoded_as_one_at_a_time),
      cmocka_unit_test(key_blocks_hold_any_window)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
