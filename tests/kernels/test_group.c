/* group, and what is computed for each group in each of its forms. */
#include "tests/support/sum_oracle.h"

enum { SHORT = 900, LONG = 200003, MOST_SUMS_CHECKED = 1500 };

struct keyed_item {
  int64_t key; /* -1 for NULL */
  uint32_t item;
};

/* Groups as a kernel has them, and as qsort does. */
struct grouping {
  struct groups groups;
  uint32_t count;
  struct keyed_item *sorted;
  uint32_t *starts;
};

struct key_recipe {
  uint32_t count;
  uint64_t distinct;
  int64_t spacing;
  enum groups_form form; /* that `group` should choose */
  bool skewed, presorted;
};

static int compare_keyed(const void *left, const void *right) {
  const struct keyed_item *a = left, *b = right;
  return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (int)a->item - (int)b->item;
}

static int64_t draw_key(struct key_recipe recipe, uint32_t item, uint64_t *seed) {
  if (recipe.presorted)
    return (int64_t)(item * recipe.distinct / recipe.count);
  uint64_t bound = recipe.skewed && random_below(seed, 4) ? 1 : recipe.distinct;
  return (int64_t)random_below(seed, bound) * recipe.spacing - 1;
}

/* The key is cut into two columns, each read through rows of its own. */
static void run_group(struct job *job, struct grouping *grouping) {
  uint32_t count = grouping->count;
  struct value *column = calloc(count + 1, sizeof *column);
  assert_ran(job, column);
  struct key_layout layout = {0};
  for (int part = 0; part < 2; part++) {
    for (uint32_t i = 0; i < count; i++) {
      int64_t key = grouping->sorted[i].key;
      column[i] = key < 0 && part == 0 ? value_null() : value_integer(part ? key & 3 : key >> 2);
    }
    struct vector vector = sample_vector(job, column, count, part || count % 2);
    struct summary summary = rig_summary(column, count);
    key_layout_add(&layout, &vector, &summary, false, false);
  }
  assert_ran(job, job->backend->kernels->group(job, &layout, count, &grouping->groups));
  free(column);
}

/* As the engine does for a frame that is the whole partition. */
static void use_segments(struct job *job, struct grouping *grouping) {
  bool *starts_here = calloc(grouping->count + 1, sizeof *starts_here);
  assert_ran(job, starts_here);
  for (uint32_t i = 1; i < grouping->count; i++)
    starts_here[i] = grouping->sorted[i].key != grouping->sorted[i - 1].key;
  struct segments segments = segments_from_marks(job, starts_here, grouping->count);
  grouping->groups =
      (struct groups){GROUPS_SORTED, segments.count, segments.starts, .segments = segments};
  free(starts_here);
}

static struct grouping grouping_open(struct job *job, struct key_recipe recipe) {
  uint32_t count = recipe.count, group_count = 0;
  struct grouping grouping = {{GROUPS_SINGLE, .count = 1},
                              count,
                              calloc(count + 1, sizeof *grouping.sorted),
                              calloc(count + 2, sizeof *grouping.starts)};
  assert_ran(job, grouping.sorted && grouping.starts);
  uint64_t seed = count;
  for (uint32_t i = 0; i < count; i++)
    grouping.sorted[i] = (struct keyed_item){draw_key(recipe, i, &seed), i};
  if (recipe.form != GROUPS_SINGLE)
    (recipe.presorted ? use_segments : run_group)(job, &grouping);

  qsort(grouping.sorted, count, sizeof *grouping.sorted, compare_keyed);
  for (uint32_t i = 0; i < count; i++)
    if (i == 0 || grouping.sorted[i].key != grouping.sorted[i - 1].key)
      grouping.starts[group_count++] = i;
  grouping.starts[group_count] = count;
  assert_int_equal(grouping.groups.form, recipe.form);
  if (recipe.form != GROUPS_SINGLE) {
    assert_int_equal(grouping.groups.count, group_count);
    uint32_t *firsts = rig_download(job, grouping.groups.first_items, group_count, sizeof *firsts);
    for (uint32_t group = 0; group < group_count; group++)
      assert_int_equal(firsts[group], grouping.sorted[grouping.starts[group]].item);
    free(firsts);
  }
  return grouping;
}

static void grouping_close(struct job *job, struct grouping *grouping) {
  free(grouping->sorted);
  free(grouping->starts);
  job_rewind(job, 0);
}

/* The oracle is slow, so of very many groups it checks a sample. */
static void check_sums(struct job *job, const struct grouping *grouping, const struct value *values,
                       struct sum_request request) {
  const struct groups *groups = &grouping->groups;
  struct output out = rig_output(job, groups->count);
  size_t blocks = job->block_count;
  assert_ran(job, job->backend->kernels->group_sum(job, groups, &request, grouping->count, out));
  assert_int_equal(job->block_count, blocks);
  struct value *actual = rig_values(job, out, groups->count);
  for (uint32_t group = 0; group < groups->count; group += groups->count / MOST_SUMS_CHECKED + 1) {
    struct oracle_sum oracle = {0};
    for (uint32_t i = grouping->starts[group]; i < grouping->starts[group + 1]; i++)
      oracle_change(&oracle, request.values ? values[grouping->sorted[i].item] : value_integer(1),
                    1);
    assert_same_value(actual[group], oracle_result(&oracle, request.function), group);
  }
  free(actual);
}

static void check_extremes(struct job *job, const struct grouping *grouping,
                           const struct value *values, struct sum_request column, bool greatest) {
  const struct groups *groups = &grouping->groups;
  uint32_t *items = rig_poisoned(job, groups->count, sizeof *items);
  size_t blocks = job->block_count;
  assert_ran(job, job->backend->kernels->group_extreme(job, groups, column.values, column.summary,
                                                       greatest, grouping->count, items));
  assert_int_equal(job->block_count, blocks);
  uint32_t *actual = rig_download(job, items, groups->count, sizeof *items);
  for (uint32_t group = 0; group < groups->count; group++) {
    uint32_t best = ROW_NONE;
    for (uint32_t i = grouping->starts[group]; i < grouping->starts[group + 1]; i++)
      best = oracle_better(values, best, grouping->sorted[i].item, greatest);
    assert_int_equal(actual[group], best);
  }
  free(actual);
}

/* Functions `first` to `last`, count(*), and both extremes. */
static void check_aggregates(struct job *job, const struct grouping *grouping, enum flavour flavour,
                             int first, int last) {
  struct value *values = flavour_values(flavour, grouping->count, 5);
  struct vector vector = sample_vector(job, values, grouping->count, flavour % 2);
  struct summary summary = rig_summary(values, grouping->count);
  struct sum_request request = {SUM_COUNT, &vector, &summary};
  for (int function = first; function <= last; function++) {
    request.function = function;
    check_sums(job, grouping, values, request);
  }
  check_sums(job, grouping, values, (struct sum_request){SUM_COUNT, NULL, NULL});
  check_extremes(job, grouping, values, request, false);
  check_extremes(job, grouping, values, request, true);
  free(values);
}

static const struct key_recipe short_recipes[] = {
    {0, 1, 1, .form = GROUPS_SINGLE},
    {SHORT, 1, 1, .form = GROUPS_SINGLE},
    {SHORT, 200, 1, .form = GROUPS_SLOTTED},
    {SHORT, 100, 1, .form = GROUPS_SORTED, .presorted = true},
    {SHORT, 200, 1000, .form = GROUPS_SORTED},
};

static void every_form_is_exact_for_any_values(void **state) {
  struct job *job = rig_job(state);
  for (size_t i = 0; i < LENGTH_OF(short_recipes); i++) {
    struct grouping grouping = grouping_open(job, short_recipes[i]);
    for (int flavour = 0; flavour < FLAVOUR_COUNT; flavour++)
      check_aggregates(job, &grouping, flavour, SUM_COUNT, SUM_AVG);
    grouping_close(job, &grouping);
  }
}

static void any_number_of_groups_and_any_skew(void **state) {
  struct job *job = rig_job(state);
  const struct key_recipe recipes[] = {
      {LONG, 1, 1, .form = GROUPS_SINGLE},
      {LONG, 1, 1, .form = GROUPS_SLOTTED},
      {LONG, 5, 1, .form = GROUPS_SLOTTED},
      {LONG, 1000, 1, .form = GROUPS_SLOTTED},
      {LONG, 50000, 1, .form = GROUPS_SLOTTED},
      {LONG * 3 / 2, 120000, 1, .form = GROUPS_SLOTTED},
      {LONG, 20000, 1, .form = GROUPS_SLOTTED, .skewed = true},
      {1 << 17, 2, 1, .form = GROUPS_SORTED, .presorted = true},
      {LONG, 50, 1, .form = GROUPS_SORTED, .presorted = true},
      {3, 9, 1, .form = GROUPS_SLOTTED},
      {0, 1, 1, .form = GROUPS_SORTED},
      {LONG, 1 << 24, 1, .form = GROUPS_SORTED},
      {LONG, 999, 1LL << 50, .form = GROUPS_SORTED, .skewed = true},
  };
  for (size_t i = 0; i < LENGTH_OF(recipes); i++) {
    struct grouping grouping = grouping_open(job, recipes[i]);
    check_aggregates(job, &grouping, i % (FLAVOUR_TWO_WINDOWS + 1), SUM_SUM, SUM_SUM);
    grouping_close(job, &grouping);
  }
}

static void codes_are_greater_than_numbers(void **state) {
  struct job *job = rig_job(state);
  struct value *values = flavour_values(FLAVOUR_MIXED_HUGE_INTEGERS, SHORT, 6);
  for (uint32_t i = 0; i < SHORT; i += 5)
    values[i] = i % 2 ? value_null() : value_make(TAG_CODE, i % 7);
  struct summary summary = rig_summary(values, SHORT);
  for (size_t i = 0; i < LENGTH_OF(short_recipes); i++) {
    struct grouping grouping = grouping_open(job, short_recipes[i]);
    struct vector vector = rig_vector(job, values, SHORT);
    for (int greatest = 0; greatest <= 1; greatest++)
      check_extremes(job, &grouping, values, (struct sum_request){SUM_COUNT, &vector, &summary},
                     greatest);
    grouping_close(job, &grouping);
  }
  free(values);
}

static void as_many_groups_as_items_take_little_memory_for_any_exponents(void **state) {
  enum { COUNT = 1 << 15 };
  struct job *job = rig_job(state);
  const struct key_recipe recipes[] = {{COUNT, COUNT / 2 - 9, 1, .form = GROUPS_SLOTTED},
                                       {COUNT, 1 << 30, 1, .form = GROUPS_SORTED}};
  struct value *values = flavour_values(FLAVOUR_ANY_EXPONENT, COUNT, 7);
  struct summary summary = rig_summary(values, COUNT);
  for (size_t i = 0; i < LENGTH_OF(recipes); i++) {
    struct grouping grouping = grouping_open(job, recipes[i]);
    struct vector vector = rig_vector(job, values, COUNT);
    size_t before = job->peak_bytes = job->bytes;
    check_sums(job, &grouping, values, (struct sum_request){SUM_SUM, &vector, &summary});
    size_t output_bytes = job->bytes - before;
    assert_in_range(job->peak_bytes - before - output_bytes, 1, 16 * COUNT);
    grouping_close(job, &grouping);
  }
  free(values);
}

static bool always(void *host) {
  (void)host;
  return true;
}

static void an_interrupt_stops_a_sum_of_many_passes(void **state) {
  struct job *job = rig_job(state);
  struct value *values = flavour_values(FLAVOUR_ANY_EXPONENT, SHORT, 8);
  struct summary summary = rig_summary(values, SHORT);
  struct vector vector = rig_vector(job, values, SHORT);
  struct grouping grouping =
      grouping_open(job, (struct key_recipe){SHORT, 9, 1, .form = GROUPS_SLOTTED});
  struct sum_request request = {SUM_SUM, &vector, &summary};
  struct output out = rig_output(job, grouping.groups.count);
  job->control->interrupted = always;
  assert_false(job->backend->kernels->group_sum(job, &grouping.groups, &request, SHORT, out));
  assert_int_equal(job->control->status.code, STATUS_INTERRUPTED);
  job->control->interrupted = NULL;
  check_sums(job, &grouping, values, request);
  grouping_close(job, &grouping);
  free(values);
}

/* The expected values are those of SQLite 3.53's percentile(). */
static void percentiles_skip_nulls_and_interpolate(void **state) {
  struct job *job = rig_job(state);
  const struct value null = value_null();
  const struct value values[] = {null,
                                 null,
                                 null,
                                 null,
                                 null,
                                 value_integer(7),
                                 null,
                                 value_real(0.1),
                                 value_real(0.7),
                                 value_integer(2),
                                 value_real(9.3)};
  const bool starts_here[LENGTH_OF(values)] = {[2] = true, [6] = true};
  const double cases[][2] = {
      {0, 0.1},  {10, 0.28}, {50, 1.35}, {70, 2.7299999999999973}, {99.9, 9.278100000000002},
      {100, 9.3}};
  struct vector vector = sample_vector(job, values, LENGTH_OF(values), true);
  struct segments segments = segments_from_marks(job, starts_here, LENGTH_OF(values));
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    struct output out = rig_output(job, 3);
    assert_ran(job, job->backend->kernels->percentile(job, &vector, &segments, cases[i][0], out));
    struct value *actual = rig_values(job, out, 3);
    assert_same_value(actual[0], null, i);
    assert_same_value(actual[1], value_real(7), i);
    assert_same_value(actual[2], value_real(cases[i][1]), i);
    free(actual);
  }
}

int main(int argument_count, char **arguments) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_BACKENDS(every_form_is_exact_for_any_values),
      ON_BOTH_BACKENDS(any_number_of_groups_and_any_skew),
      ON_BOTH_BACKENDS(codes_are_greater_than_numbers),
      ON_BOTH_BACKENDS(as_many_groups_as_items_take_little_memory_for_any_exponents),
      ON_BOTH_BACKENDS(an_interrupt_stops_a_sum_of_many_passes),
      ON_BOTH_BACKENDS(percentiles_skip_nulls_and_interpolate),
  };
  cmocka_set_test_filter(argument_count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
