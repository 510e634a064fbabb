/* The roads that only the GPU's ordering has: its policies, its rounds, and selections that miss.
 */
#include "kernels/common/order_plan.h"
#include "tests/support/rig.h"

/* Items with integer keys, and their order according to qsort. */
struct table {
  struct job *job;
  uint32_t count;
  int key_count;
  struct value *columns[KEY_LIMIT];
  struct key_layout keys;
  uint32_t *expected;
};

typedef uint64_t key_maker(uint32_t item, int key, uint32_t count);

static int compare_items(const void *left, const void *right, void *context) {
  const struct table *table = context;
  uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
  for (int key = 0; key < table->key_count; key++)
    if (table->columns[key][a].bits != table->columns[key][b].bits)
      return (int64_t)table->columns[key][a].bits < (int64_t)table->columns[key][b].bits ? -1 : 1;
  return (a > b) - (a < b);
}

static struct table table_make(struct job *job, uint32_t count, int key_count, key_maker *make) {
  struct table table = {.job = job, .count = count, .key_count = key_count};
  for (int key = 0; key < key_count; key++) {
    struct value *column = table.columns[key] = test_calloc(count, sizeof *column);
    for (uint32_t item = 0; item < count; item++)
      column[item] = value_make(TAG_INTEGER, make(item, key, count));
    struct vector vector = rig_vector(job, column, count);
    struct summary summary = rig_summary(column, count);
    key_layout_add(&table.keys, &vector, &summary, false, false);
  }
  table.expected = test_calloc(count, sizeof *table.expected);
  for (uint32_t item = 0; item < count; item++)
    table.expected[item] = item;
  qsort_r(table.expected, count, sizeof *table.expected, compare_items, &table);
  return table;
}

static void table_free(struct table *table) {
  for (int key = 0; key < table->key_count; key++)
    test_free(table->columns[key]);
  test_free(table->expected);
  job_end(table->job);
}

/* Returns the peak of scratch memory. */
static size_t check_places(const struct table *table, uint32_t first, uint32_t wanted) {
  struct job *job = table->job;
  uint32_t *out = rig_poisoned(job, wanted + 1, sizeof *out);
  size_t bytes = job->peak_bytes = job->bytes;
  job->notes[0] = 0;
  assert_ran(job,
             job->backend->kernels->order(job, &table->keys, table->count, first, wanted, out));
  assert_int_equal(job->bytes, bytes);
  uint32_t *items = rig_download(job, out, wanted + 1, sizeof *items);
  for (uint32_t i = 0; i < wanted; i++)
    if (items[i] != table->expected[first + i])
      fail_msg("%s: place %u of %u has item %u, not %u", job->notes, first + i, table->count,
               items[i], table->expected[first + i]);
  assert_int_equal(items[wanted], 0xa5a5a5a5);
  free(items);
  job_release(job, out);
  return job->peak_bytes - bytes;
}

static uint64_t hash(uint64_t number) {
  return random_next(&number);
}

static uint64_t random_keys(uint32_t item, int key, uint32_t count) {
  return hash((uint64_t)key * count + item);
}

static uint64_t narrow_keys(uint32_t item, int key, uint32_t count) {
  return random_keys(item, key, count) % 200;
}

/* Runs of every length up to a hundred or so that share leading bits. Some are one key repeated,
 * some differ only in the lowest bit of each key, and some in one item alone. */
static uint64_t tying_keys(uint32_t item, int key, uint32_t count) {
  uint64_t groups = count / 30 + 1, group = hash(item) % groups * (hash(~item) % groups) / groups;
  uint64_t shared = hash(group * KEY_LIMIT + key);
  if (group % 3 == 0 || (group % 3 == 1 && hash(item + count) % 50))
    return shared;
  return shared ^ random_keys(item, key, count) % 2;
}

static uint64_t outlying_keys(uint32_t item, int key, uint32_t count) {
  return item == count / 2 ? INT64_MAX : random_keys(item, key, count) % 5000;
}

/* Moves to the next combination of the allowed values. False after the last. */
static bool next_policy(struct policies *policies, int *choices) {
  for (const struct policy_field *field = sort_policy_fields; field->name; field++, choices++) {
    if (!field->choices)
      continue;
    *choices = (*choices + 1) % field->choice_count;
    *policy_value(policies, field) = field->choices[*choices].value;
    if (*choices)
      return true;
  }
  return false;
}

static void every_policy_gives_the_same_order(void **state) {
  struct job *job = rig_job(state);
  struct policies *policies = rig_policies(state);
  struct table narrow = table_make(job, 15000, 1, narrow_keys);
  struct table wide = table_make(job, 13001, 1, outlying_keys);
  int choices[sizeof(struct sort_policy) / sizeof(int)] = {0};
  while (next_policy(policies, choices)) { /* comes round to the first value of each */
  }
  do {
    for (policies->pdl = 0; policies->pdl <= 1; policies->pdl++) {
      check_places(&narrow, 0, narrow.count);
      check_places(&wide, 0, wide.count);
    }
  } while (next_policy(policies, choices));
  table_free(&narrow);
  table_free(&wide);
}

static void slab_sort_takes_any_number_of_slabs(void **state) {
  const uint32_t counts[] = {2,    31,   255,  256,   257,   700,   1024,  1025,
                             2048, 2049, 5000, 16385, 33000, 65535, 245000};
  struct sort_policy *policy = &rig_policies(state)->sort;
  policy->algorithm = SORT_SLAB;
  policy->threads_per_block = 128;
  for (size_t i = 0; i < 2 * LENGTH_OF(counts); i++) {
    struct table table =
        table_make(rig_job(state), counts[i / 2], 1, i % 2 ? random_keys : narrow_keys);
    for (int form = 0; form < 3; form++) {
      policy->partition = form == 0;
      policy->fused_ends = form == 1;
      policy->streams = form == 2 ? 3 : 1;
      check_places(&table, 0, table.count);
      assert_string_equal(table.job->notes, policy->partition && table.count > 2048
                                                ? "sample partition, slab sort"
                                                : "slab sort");
    }
    table_free(&table);
  }
}

static void the_size_picks_the_sort_unless_one_is_forced(void **state) {
  struct job *job = rig_job(state);
  struct sort_policy *policy = &rig_policies(state)->sort;
  struct table small = table_make(job, 4096, 1, random_keys);
  struct table large = table_make(job, 50000, 1, random_keys);
  check_places(&small, 0, small.count);
  assert_string_equal(job->notes, "rank sort");
  for (policy->slab_max_rows = 49999; policy->slab_max_rows <= 50000; policy->slab_max_rows++) {
    check_places(&large, 0, large.count);
    assert_string_equal(job->notes, policy->slab_max_rows < 50000 ? "radix sort"
                                                                  : "sample partition, slab sort");
  }
  policy->algorithm = SORT_RADIX;
  check_places(&small, 0, small.count);
  assert_string_equal(job->notes, "radix sort");
  table_free(&small);
  table_free(&large);
}

static void the_rank_sort_fills_and_crosses_its_tiles(void **state) {
  const uint32_t counts[] = {4097, 4608, 4609, 16384, 16385, 24576};
  for (size_t i = 0; i < 2 * LENGTH_OF(counts); i++) {
    struct table table =
        table_make(rig_job(state), counts[i / 2], 1, i % 2 ? tying_keys : random_keys);
    check_places(&table, 0, table.count);
    assert_string_equal(table.job->notes, "rank sort");
    check_places(&table, 3, table.count - 5);
    table_free(&table);
  }
}

static void ties_in_leading_bits_are_mended_in_any_range(void **state) {
  struct sort_policy *policy = &rig_policies(state)->sort;
  const int key_counts[] = {1, 2, KEY_LIMIT};
  for (size_t i = 0; i < LENGTH_OF(key_counts); i++) {
    struct table table = table_make(rig_job(state), 17011, key_counts[i], tying_keys);
    for (int by_radix = 0; by_radix <= 1; by_radix++) {
      policy->algorithm = by_radix ? SORT_RADIX : SORT_AUTO;
      check_places(&table, 0, table.count);
      check_places(&table, 1234, 15000);
      check_places(&table, 10, 100);
      assert_non_null(strstr(table.job->notes, "top-N selection"));
      check_places(&table, 9000, 3);
      check_places(&table, table.count - 1, 1);
    }
    table_free(&table);
  }
}

static uint64_t least_where_sampled(uint32_t item, int key, uint32_t count, int sample_bits) {
  uint32_t stretch = (uint32_t)(((((uint64_t)item + 1) << sample_bits) - 1) / count);
  bool sampled = sample_position(stretch, sample_bits, count) == item;
  return random_keys(item, key, count) >> (sampled ? 30 : 1);
}

static uint64_t keys_against_selection(uint32_t item, int key, uint32_t count) {
  struct selection_plan plan;
  assert_true(selection_plan_make(count, 0, 1, &plan));
  return least_where_sampled(item, key, count, plan.sample_bits);
}

static uint64_t keys_against_partition(uint32_t item, int key, uint32_t count) {
  return least_where_sampled(item, key, count,
                             partition_bucket_bits(count) + PARTITION_OVERSAMPLING_BITS);
}

/* The bounds fall short of the first range and of the second, and keep too much for the third. Then
 * nearly all words fall in the last bucket. */
static void a_sample_that_misleads_costs_only_time(void **state) {
  struct table table = table_make(rig_job(state), 30000, 1, keys_against_selection);
  check_places(&table, 0, 100);
  check_places(&table, 15000, 10);
  check_places(&table, 29900, 100);
  table_free(&table);
  table = table_make(rig_job(state), 9000, 1, keys_against_partition);
  check_places(&table, 0, table.count);
  table_free(&table);
}

/* The largest partition, and surveys that lead to rounds and to sorting trailing bits first. */
static void large_sorts_keep_within_20_bytes_a_row(void **state) {
  const struct {
    uint32_t count;
    int key_count;
    key_maker *make;
  } cases[] = {{PARTITION_MAX_COUNT, 1, random_keys},
               {PARTITION_MAX_COUNT + 1, 2, tying_keys},
               {PARTITION_MAX_COUNT + 1, 1, outlying_keys}};
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    struct table table =
        table_make(rig_job(state), cases[i].count, cases[i].key_count, cases[i].make);
    assert_in_range(check_places(&table, 0, table.count), 1, 20 * table.count);
    assert_in_range(check_places(&table, table.count / 2, 2), 1, table.count);
    table_free(&table);
  }
}

static void too_little_memory_is_an_error_and_the_job_goes_on(void **state) {
  struct table table = table_make(rig_job(state), 30000, 1, random_keys);
  struct job *job = table.job;
  uint32_t *out = rig_poisoned(job, table.count, sizeof *out);
  job->backend->limit = job->backend->used + 1000;
  for (uint32_t wanted = 3; wanted <= table.count; wanted *= 10000) {
    assert_false(job->backend->kernels->order(job, &table.keys, table.count, 0, wanted, out));
    assert_int_equal(job->control->status.code, STATUS_LIMIT);
  }
  job->backend->limit = SIZE_MAX;
  check_places(&table, 0, table.count);
  table_free(&table);
}

/* A pattern picks cases by name, since compute-sanitizer's racecheck makes them slow. */
int main(int argument_count, char **arguments) {
  const struct CMUnitTest tests[] = {ON_GPU(slab_sort_takes_any_number_of_slabs),
                                     ON_GPU(the_size_picks_the_sort_unless_one_is_forced),
                                     ON_GPU(the_rank_sort_fills_and_crosses_its_tiles),
                                     ON_GPU(ties_in_leading_bits_are_mended_in_any_range),
                                     ON_GPU(a_sample_that_misleads_costs_only_time),
                                     ON_GPU(too_little_memory_is_an_error_and_the_job_goes_on),
                                     ON_GPU(large_sorts_keep_within_20_bytes_a_row),
                                     ON_GPU(every_policy_gives_the_same_order)};
  cmocka_set_test_filter(argument_count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
