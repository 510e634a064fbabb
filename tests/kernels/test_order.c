/* `order` gives the stable order of any keys, whole or in part, on either backend. The oracle is
 * the definition: a permutation in which each item compares below the next. */
#include <math.h>

#include "kernels/cpu/order.h"
#include "tests/support/rig.h"

enum shape {
  RANDOM_WORDS,
  RANDOM_REALS,
  SIGNED_REALS,
  SORTED,
  SORTED_TIES,
  REVERSED,
  REVERSED_TIES,
  NEARLY_SORTED,
  ALL_EQUAL,
  NEARLY_EQUAL,
  THREE_VALUES,
  THOUSAND_VALUES,
  FEW_WIDE_VALUES,
  ZIPF,
  POWERS_OF_TWO,
  CLUSTERED_REALS,
  FAR_OUTLIER,
  CLOSE_PAIRS,
  NULLABLE_REALS,
  NULLABLE_WORDS,
  MIXED_TAGS,
  SHAPE_COUNT
};

static struct value mixed_value(uint64_t random) {
  int64_t small = (int64_t)(random >> 8 & 63) - 32;
  const struct value values[] = {value_null(),
                                 value_integer(small),
                                 value_real((double)small / 2),
                                 value_real(-0.0),
                                 value_integer(((int64_t)1 << 60) + small),
                                 value_real(0x1p60),
                                 value_real(small < 0 ? -INFINITY : INFINITY),
                                 value_make(TAG_CODE, random >> 54)};
  return values[random % LENGTH_OF(values)];
}

static struct value value_of(enum shape shape, uint32_t i, uint32_t count, uint64_t *seed) {
  uint64_t random = random_next(seed), pair = i % (count / 2 + 1);
  double unit = (double)(random >> 11) * 0x1p-53;
  switch (shape) {
  case RANDOM_WORDS:
    return value_integer((int64_t)random);
  case RANDOM_REALS:
    return value_real(unit * 1e5);
  case SIGNED_REALS:
    return value_real(unit - 0.5);
  case SORTED:
    return value_real(i * 0.1);
  case SORTED_TIES:
    return value_integer(i / 3);
  case REVERSED:
    return value_integer(count - i);
  case REVERSED_TIES:
    return value_integer((count - i) / 3);
  case NEARLY_SORTED:
    return value_integer(i == count - 2 ? 0 : i + 1);
  case ALL_EQUAL:
    return value_real(2.5);
  case NEARLY_EQUAL:
    return value_real(random % 500 ? 0.5 : unit);
  case THREE_VALUES:
    return value_make(TAG_CODE, random % 3);
  case THOUSAND_VALUES:
    return value_integer((int64_t)(random % 1000));
  case FEW_WIDE_VALUES:
    return value_integer((int64_t)(random % 16 * 0x9e3779b97f4a7c15));
  case ZIPF:
    return value_integer((int64_t)pow(1e6, unit * unit));
  case POWERS_OF_TWO:
    return value_integer((int64_t)((uint64_t)1 << random % 64));
  case CLUSTERED_REALS:
    return value_real((double)(random % 3) * 1e6 + 1 + unit * 1e-7);
  case FAR_OUTLIER:
    return value_integer(i == count / 3 ? INT64_MAX : (int64_t)(random >> 44));
  case CLOSE_PAIRS:
    return value_integer((int64_t)(random_next(&pair) ^ random % 4));
  case NULLABLE_REALS:
    return random % 3 ? value_real(unit) : value_null();
  case NULLABLE_WORDS:
    return random % 3 ? value_integer(random % 5 ? INT64_MAX : INT64_MIN) : value_null();
  default:
    return mixed_value(random);
  }
}

struct table {
  struct job *job;
  uint32_t count;
  uint64_t seed;
  int key_count;
  struct {
    struct value *values; /* of each item */
    bool descending, nulls_last;
  } keys[KEY_LIMIT];
  struct key_layout layout;
};

enum { DESCENDING = 1, NULLS_LAST = 2, THROUGH_ROWS = 4, OPTIONS = 8 };

static struct value *values_of(struct table *table, enum shape shape) {
  struct value *values = calloc(table->count + 1, sizeof *values);
  assert_non_null(values);
  for (uint32_t i = 0; i < table->count; i++)
    values[i] = value_of(shape, i, table->count, &table->seed);
  return values;
}

/* Takes over the values. */
static void add_values(struct table *table, struct value *values, unsigned options) {
  uint32_t count = table->count;
  struct vector vector = rig_vector(table->job, values, count);
  struct summary summary = rig_summary(values, count);
  if (options & THROUGH_ROWS) {
    uint32_t *rows = calloc(count + 1, sizeof *rows);
    struct value *seen = calloc(count + 1, sizeof *seen);
    assert_true(rows && seen);
    for (uint32_t i = 0; i < count; i++) {
      rows[i] = (uint32_t)random_below(&table->seed, count);
      seen[i] = values[rows[i]];
    }
    vector.rows = rig_upload(table->job, rows, count, sizeof *rows);
    free(rows);
    free(values);
    values = seen;
  }
  table->keys[table->key_count].values = values;
  table->keys[table->key_count].descending = options & DESCENDING;
  table->keys[table->key_count++].nulls_last = options & NULLS_LAST;
  key_layout_add(&table->layout, &vector, &summary, options & DESCENDING, options & NULLS_LAST);
}

static void add_key(struct table *table, enum shape shape, unsigned options) {
  add_values(table, values_of(table, shape), options);
}

static void drop_table(struct table *table) {
  for (int i = 0; i < table->key_count; i++)
    free(table->keys[i].values);
  job_rewind(table->job, 0);
}

static bool comes_before(const struct table *table, uint32_t a, uint32_t b) {
  for (int i = 0; i < table->key_count; i++) {
    struct value left = table->keys[i].values[a], right = table->keys[i].values[b];
    if ((left.tag == TAG_NULL) != (right.tag == TAG_NULL))
      return (right.tag == TAG_NULL) == table->keys[i].nulls_last;
    int comparison = value_compare(left, right);
    if (comparison)
      return (comparison > 0) == table->keys[i].descending;
  }
  return a < b;
}

/* Also checks that the kernel keeps no memory and writes nothing past its output. */
static uint32_t *run_order(const struct table *table, uint32_t first, uint32_t wanted) {
  struct job *job = table->job;
  uint32_t *items = rig_poisoned(job, wanted + 1, sizeof *items);
  size_t bytes = job->bytes;
  assert_ran(job,
             job->backend->kernels->order(job, &table->layout, table->count, first, wanted, items));
  assert_int_equal(job->bytes, bytes);
  uint32_t *order = rig_download(job, items, wanted + 1, sizeof *items);
  assert_int_equal(order[wanted], 0xa5a5a5a5);
  job_release(job, items);
  return order;
}

/* A strictly rising list of `count` items below `count` is a permutation. */
static uint32_t *checked_order(const struct table *table) {
  uint32_t *order = run_order(table, 0, table->count);
  for (uint32_t i = 0; i < table->count; i++)
    if (order[i] >= table->count || (i && !comes_before(table, order[i - 1], order[i])))
      fail_msg("place %u of %u holds item %u (%d keys, %d bits; %s)", i, table->count, order[i],
               table->key_count, table->layout.width, table->job->notes);
  return order;
}

static void check_range(const struct table *table, const uint32_t *order, uint32_t first,
                        uint32_t wanted) {
  wanted = MINIMUM(wanted, table->count - first);
  uint32_t *part = run_order(table, first, wanted);
  if (memcmp(part, order + first, wanted * sizeof *part) != 0)
    fail_msg("%u places from %u of %u are wrong (%d keys, %d bits; %s)", wanted, first,
             table->count, table->key_count, table->layout.width, table->job->notes);
  free(part);
}

static void check_whole_and_drop(struct table *table) {
  free(checked_order(table));
  drop_table(table);
}

static void check_ranges_and_drop(struct table *table) {
  uint32_t *order = checked_order(table), count = table->count;
  uint32_t anywhere = (uint32_t)random_below(&table->seed, count + 1);
  const uint32_t ranges[][2] = {{0, 1},
                                {0, 100},
                                {0, count / 8},
                                {0, count / 8 + 1},
                                {count / 2, 2},
                                {count / 3, count / 2},
                                {anywhere, 1024},
                                {anywhere, 0},
                                {count - MINIMUM(count, 10), 10}};
  for (size_t i = 0; i < LENGTH_OF(ranges); i++)
    check_range(table, order, ranges[i][0], ranges[i][1]);
  free(order);
  drop_table(table);
}

static void every_small_size_is_ordered(void **state) {
  struct job *job = rig_job(state);
  for (uint32_t count = 0; count < 300; count++) {
    struct table table = {.job = job, .count = count, .seed = count};
    add_key(&table, count % 2 ? RANDOM_WORDS : count / 2 % SHAPE_COUNT, count / 2 % OPTIONS);
    (count < 20 ? check_ranges_and_drop : check_whole_and_drop)(&table);
  }
}

static void sizes_around_powers_of_two_are_ordered(void **state) {
  struct job *job = rig_job(state);
  for (uint32_t power = 512; power <= 1 << 18; power *= 2)
    for (uint32_t count = power - 1; count <= power + 1; count++) {
      struct table table = {.job = job, .count = count, .seed = count};
      job->control->threads = power == WORD_SORT_LIMIT ? 1 : 3;
      add_key(&table, count == power ? RANDOM_REALS : RANDOM_WORDS, 0);
      check_ranges_and_drop(&table);
    }
}

static void every_distribution_is_ordered_in_both_directions(void **state) {
  struct job *job = rig_job(state);
  const uint32_t counts[] = {700, 9000, 150001};
  for (size_t size = 0; size < LENGTH_OF(counts); size++)
    for (unsigned i = 0; i < 2 * SHAPE_COUNT; i++) {
      struct table table = {.job = job, .count = counts[size], .seed = i};
      add_key(&table, i / 2, i % 2 ? DESCENDING | NULLS_LAST : 0);
      check_ranges_and_drop(&table);
    }
}

static void a_million_skewed_keys_are_ordered(void **state) {
  struct job *job = rig_job(state);
  const enum shape shapes[] = {SIGNED_REALS, ZIPF, CLUSTERED_REALS, FAR_OUTLIER};
  const int threads[] = {1, 2, 16, 256};
  for (size_t i = 0; i < LENGTH_OF(shapes); i++) {
    struct table table = {.job = job, .count = 1100000, .seed = i};
    job->control->threads = threads[i];
    add_key(&table, shapes[i], 0);
    check_ranges_and_drop(&table);
  }
}

static void later_keys_break_ties(void **state) {
  struct job *job = rig_job(state);
  const enum shape tying[] = {SORTED_TIES,     ALL_EQUAL, NEARLY_EQUAL,   THREE_VALUES,
                              FEW_WIDE_VALUES, ZIPF,      NULLABLE_WORDS, MIXED_TAGS};
  for (uint32_t round = 0; round < 90; round++) {
    uint32_t count = round % 5 ? 50 + round * round : 70000 + round * 1000;
    struct table table = {.job = job, .count = count, .seed = round};
    for (uint32_t key = 0; key < round % KEY_LIMIT; key++)
      add_key(&table, tying[random_below(&table.seed, LENGTH_OF(tying))],
              (unsigned)random_below(&table.seed, OPTIONS));
    add_key(&table, round % SHAPE_COUNT, (unsigned)random_below(&table.seed, OPTIONS));
    check_ranges_and_drop(&table);
  }
}

/* The second key hides beyond the first 64 bits. */
static void a_sorted_first_key_does_not_hide_the_second(void **state) {
  struct job *job = rig_job(state);
  const enum shape seconds[] = {SORTED, REVERSED, REVERSED_TIES, NEARLY_SORTED};
  for (unsigned i = 0; i < 2 * LENGTH_OF(seconds); i++) {
    struct table table = {.job = job, .count = 5000};
    struct value *values = values_of(&table, SORTED_TIES);
    values[0] = value_integer(INT64_MIN);
    add_values(&table, values, i % 2 ? DESCENDING : 0);
    add_key(&table, seconds[i / 2], 0);
    check_ranges_and_drop(&table);
  }
}

static void without_keys_items_stay_in_place(void **state) {
  struct table table = {.job = rig_job(state), .count = 300000};
  check_ranges_and_drop(&table);
}

static void scratch_is_at_most_20_bytes_an_item(void **state) {
  struct job *job = rig_job(state);
  const enum shape shapes[] = {RANDOM_WORDS, CLUSTERED_REALS, THREE_VALUES};
  for (size_t i = 0; i < 2 * LENGTH_OF(shapes); i++) {
    struct table table = {.job = job, .count = 300000};
    job->control->threads = i % 2 ? 16 : 1;
    add_key(&table, shapes[i / 2], 0);
    size_t held = job->peak_bytes = job->bytes;
    free(run_order(&table, 1, table.count - 1));
    assert_in_range(job->peak_bytes - held - table.count * sizeof(uint32_t), 0, 20 * table.count);
    drop_table(&table);
  }
}

static void a_sample_that_misleads_costs_only_time(void **state) {
  struct job *job = rig_job(state);
  for (unsigned options = 0; options <= DESCENDING; options++) {
    struct table table = {.job = job, .count = 100000};
    struct value *values = values_of(&table, RANDOM_REALS);
    uint32_t samples = order_narrow_samples(table.count);
    for (uint32_t i = 0; i < samples; i++)
      values[order_sample_place(table.count, samples, i)] = value_real(-1.0 - i);
    add_values(&table, values, options);
    uint32_t *order = checked_order(&table);
    check_range(&table, order, table.count / 2, 10);
    assert_null(strstr(job->notes, "selection"));
    free(order);
    drop_table(&table);
  }
}

static void the_method_is_noted(void **state) {
  struct job *job = rig_job(state);
  const struct {
    enum shape shape;
    uint32_t count, wanted;
    const char *note;
  } cases[] = {{RANDOM_REALS, 30, 30, "network sort"},
               {RANDOM_REALS, 90000, 90000, "radix sort"},
               {RANDOM_REALS, 90000, 5, "top-N selection"},
               {THREE_VALUES, 90000, 5, "top-N selection"},
               {REVERSED, 90000, 90000, "presorted"}};
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    struct table table = {.job = job, .count = cases[i].count};
    add_key(&table, cases[i].shape, 0);
    job->notes[0] = 0;
    free(run_order(&table, 0, cases[i].wanted));
    assert_non_null(strstr(job->notes, cases[i].note));
    drop_table(&table);
  }
}

static bool interrupt_after(void *polls) {
  return (*(int *)polls)-- <= 0;
}

static void an_interrupt_at_any_poll_stops_the_sort(void **state) {
  struct table table = {.job = rig_job(state), .count = 200000};
  struct control *control = table.job->control;
  add_key(&table, CLUSTERED_REALS, 0);
  uint32_t *items = rig_poisoned(table.job, table.count, sizeof *items);
  int allowed = 0, polls;
  control->interrupted = interrupt_after;
  control->host = &polls;
  for (; polls = allowed, !cpu_order(table.job, &table.layout, table.count, 0, table.count, items);
       allowed++) {
    assert_int_equal(control->status.code, STATUS_INTERRUPTED);
    assert_int_equal(control->threads, 3);
  }
  assert_true(allowed > 2);
  control->interrupted = NULL;
  check_whole_and_drop(&table);
}

static void too_little_memory_is_an_error_at_every_step(void **state) {
  struct table table = {.job = rig_job(state), .count = 70000};
  struct job *job = table.job;
  add_key(&table, CLUSTERED_REALS, 0);
  uint32_t *items = rig_poisoned(job, table.count, sizeof *items);
  size_t mark = job->block_count, held = job->backend->used;
  for (uint32_t wanted = 5000; wanted < table.count; wanted *= 10) {
    for (job->backend->limit = held; !cpu_order(job, &table.layout, table.count, 0, wanted, items);
         job->backend->limit += 4096) {
      assert_int_equal(job->control->status.code, STATUS_LIMIT);
      job_rewind(job, mark);
    }
    assert_in_range(job->backend->limit - held, 1, 20 * table.count);
  }
  job->backend->limit = SIZE_MAX;
  check_whole_and_drop(&table);
}

int main(int argument_count, char **arguments) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_BACKENDS(every_small_size_is_ordered),
      ON_BOTH_BACKENDS(sizes_around_powers_of_two_are_ordered),
      ON_BOTH_BACKENDS(every_distribution_is_ordered_in_both_directions),
      ON_BOTH_BACKENDS(a_million_skewed_keys_are_ordered),
      ON_BOTH_BACKENDS(later_keys_break_ties),
      ON_BOTH_BACKENDS(a_sorted_first_key_does_not_hide_the_second),
      ON_BOTH_BACKENDS(without_keys_items_stay_in_place),
      ON_CPU(scratch_is_at_most_20_bytes_an_item),
      ON_CPU(a_sample_that_misleads_costs_only_time),
      ON_CPU(the_method_is_noted),
      ON_CPU(an_interrupt_at_any_poll_stops_the_sort),
      ON_CPU(too_little_memory_is_an_error_at_every_step)};
  cmocka_set_test_filter(argument_count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
