/* Summaries, gathers, renumbering, segments and window positions, against plain loops. */
#include "tests/support/samples.h"

static const uint32_t counts[] = {0, 1, 2, 33, 512, 1025, 140001};

static void expect_summary(struct job *job, const struct value *values, uint32_t count,
                           bool indirect) {
  struct vector vector = sample_vector(job, values, count, indirect);
  struct summary actual, expected = rig_summary(values, count);
  assert_ran(job, job->backend->kernels->summarize(job, &vector, count, &actual));
  assert_int_equal(actual.tags, expected.tags);
  assert_int_equal(actual.lowest_bit, expected.lowest_bit);
  assert_int_equal(actual.highest_bit, expected.highest_bit);
  assert_memory_equal(actual.low, expected.low, sizeof actual.low);
  assert_memory_equal(actual.high, expected.high, sizeof actual.high);
  job_rewind(job, 0);
}

static void summaries_are_the_tightest(void **state) {
  struct job *job = rig_job(state);
  uint64_t seed = 1;
  for (size_t i = 0; i < sample_edge_count; i++)
    expect_summary(job, (struct value[]){sample_edge(i)}, 1, false);
  expect_summary(job, (struct value[]){value_make(TAG_CODE, 7), value_make(TAG_CODE, 3)}, 2, false);
  for (size_t i = 0; i < LENGTH_OF(counts); i++)
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
      struct value *values = sample_values(kind, counts[i], &seed);
      if (counts[i] && kind == SAMPLE_EDGES)
        values[counts[i] - 1] = value_make(TAG_ERROR, 99);
      expect_summary(job, values, counts[i], (i + (size_t)kind) % 2);
      free(values);
    }
}

static void summaries_see_the_last_of_millions(void **state) {
  struct job *job = rig_job(state);
  const uint32_t count = 2500001;
  struct value *values = sample_array(count, sizeof *values);
  for (uint32_t i = 0; i < count; i++)
    values[i] = value_real(i / 4.0);
  expect_summary(job, values, count, false);
  free(values);
}

/* Rows below `count`, with repeats, and ROW_NONE. */
static uint32_t *random_rows(uint32_t count, uint64_t *seed) {
  uint32_t *rows = sample_array(count, sizeof *rows);
  for (uint32_t i = 0; i < count; i++)
    rows[i] = random_below(seed, 9) ? (uint32_t)random_below(seed, count) : ROW_NONE;
  return rows;
}

static void expect_gather(struct job *job, struct vector vector, const struct value *expected,
                          uint32_t count) {
  struct output outs[] = {rig_output(job, count), {rig_poisoned(job, count, 8), NULL}};
  for (size_t i = 0; i < LENGTH_OF(outs); i++) {
    assert_ran(job, job->backend->kernels->gather(job, &vector, count, outs[i]));
    sample_expect_values(job, outs[i], expected, count, "gather");
  }
}

static void gather_follows_rows_and_makes_no_row_null(void **state) {
  struct job *job = rig_job(state);
  uint64_t seed = 2;
  for (size_t i = 0; i < 2 * LENGTH_OF(counts); i++) {
    uint32_t count = counts[i / 2], *rows = random_rows(count, &seed);
    struct value *values = sample_values(i % 2 ? SAMPLE_EDGES : SAMPLE_NONZERO_REALS, count, &seed);
    struct value *expected = sample_array(count, sizeof *expected);
    for (uint32_t j = 0; j < count; j++)
      expected[j] = rows[j] == ROW_NONE ? value_null() : values[rows[j]];
    struct vector vector = rig_vector(job, values, count);
    expect_gather(job, vector, values, count);
    vector.rows = rig_upload(job, rows, count, sizeof *rows);
    expect_gather(job, vector, expected, count);
    free(expected);
    free(values);
    free(rows);
    job_rewind(job, 0);
  }
}

static void no_row_reads_nothing_of_an_empty_vector(void **state) {
  struct job *job = rig_job(state);
  const uint32_t none = ROW_NONE;
  struct vector vector = {rig_poisoned(job, 0, 8), NULL, rig_upload(job, &none, 1, 4), TAG_REAL};
  expect_gather(job, vector, (struct value[]){value_null()}, 1);
}

static void gather_writes_from_any_item_of_a_block(void **state) {
  struct job *job = rig_job(state);
  const uint32_t ends[] = {1, 4, 1031, 1034, 70001}, count = 70001;
  uint64_t seed = 4;
  struct value *values = sample_values(SAMPLE_EDGES, count, &seed);
  for (int indirect = 0; indirect <= 1; indirect++) {
    struct output out = rig_output(job, count);
    /* From the last part back, so that one which wrote past its end would be seen. */
    for (size_t i = LENGTH_OF(ends); i-- > 0;) {
      uint32_t first = i ? ends[i - 1] : 0, size = ends[i] - first;
      struct vector part = sample_vector(job, values + first, size, indirect);
      assert_ran(job, job->backend->kernels->gather(
                          job, &part, size, (struct output){out.bits + first, out.tags + first}));
    }
    sample_expect_values(job, out, values, count, "gather");
  }
  free(values);
}

static void no_row_passes_through_compose_and_reads_as_null(void **state) {
  struct job *job = rig_job(state);
  const uint32_t count = 70001;
  uint64_t seed = 5;
  uint32_t *outer = random_rows(count, &seed), *inner = random_rows(count, &seed);
  uint32_t *expected = sample_array(count, 4), *composed = rig_poisoned(job, count, 4);
  struct value *numbers = sample_array(count, sizeof *numbers);
  for (uint32_t i = 0; i < count; i++) {
    expected[i] = inner[i] == ROW_NONE ? ROW_NONE : outer[inner[i]];
    numbers[i] = expected[i] == ROW_NONE ? value_null() : value_integer(expected[i]);
  }
  assert_ran(job,
             job->backend->kernels->compose(job, rig_upload(job, outer, count, 4),
                                            rig_upload(job, inner, count, 4), count, composed));
  sample_expect_items(job, composed, expected, count, "compose");

  const struct program row = {.length = 1,
                              .input_count = 1,
                              .code = {{.operation = OP_ROW, .tags = HAS_INTEGER | HAS_NULL}},
                              .inputs = {{.rows = composed}}};
  struct output out = rig_output(job, count);
  assert_ran(job, job->backend->kernels->evaluate(job, &row, count, out));
  sample_expect_values(job, out, numbers, count, "OP_ROW");
  free(numbers);
  free(expected);
  free(inner);
  free(outer);
}

static void compose_and_invert_renumber(void **state) {
  struct job *job = rig_job(state);
  uint64_t seed = 3;
  for (size_t i = 0; i < LENGTH_OF(counts); i++) {
    uint32_t count = counts[i], *outer = sample_permutation(count, &seed);
    uint32_t *inner = random_rows(count, &seed), *expected = sample_array(count, 4);
    uint32_t *permutation = rig_upload(job, outer, count, 4), *out = rig_poisoned(job, count, 4);

    for (uint32_t j = 0; j < count; j++)
      expected[j] = inner[j] == ROW_NONE ? ROW_NONE : outer[inner[j]];
    const uint32_t *rows = rig_upload(job, inner, count, 4);
    assert_ran(job, job->backend->kernels->compose(job, permutation, rows, count, out));
    sample_expect_items(job, out, expected, count, "compose");

    for (uint32_t j = 0; j < count; j++)
      expected[outer[j]] = j;
    assert_ran(job, job->backend->kernels->invert(job, permutation, count, out));
    sample_expect_items(job, out, expected, count, "invert");
    free(expected);
    free(inner);
    free(outer);
  }
}

/* Two columns in sorted runs, and the segments that the kernel finds for the first `key_count`. */
struct runs {
  uint32_t count;
  struct value *columns[2];
  struct segments found[3];
};

static bool starts_run(const struct runs *runs, int key_count, uint32_t item) {
  for (int i = 0; item && i < key_count; i++)
    if (value_compare(runs->columns[i][item - 1], runs->columns[i][item]) != 0)
      return true;
  return item == 0;
}

static int compare_pairs(const void *left, const void *right) {
  const struct value *a = left, *b = right;
  int order = value_compare(a[0], b[0]);
  return order ? order : value_compare(a[1], b[1]);
}

static struct runs split_runs(struct job *job, uint32_t count, int kind, uint64_t run_length) {
  struct runs runs = {.count = count};
  struct key_layout keys = {0};
  uint64_t seed = count + run_length;
  struct value *pairs = sample_array(count, 2 * sizeof *pairs);
  for (size_t i = 0; i < 2 * (size_t)count; i++)
    pairs[i] = i >= 2 && random_below(&seed, run_length) ? pairs[i - 2] : sample_value(kind, &seed);
  qsort(pairs, count, 2 * sizeof *pairs, compare_pairs);
  for (int key = 0; key <= 2; key++) {
    size_t mark = job->block_count;
    assert_ran(job, job->backend->kernels->split(job, &keys, count, &runs.found[key]));
    assert_int_equal(job->block_count, mark + 2);
    if (key == 2)
      break;
    struct value *column = runs.columns[key] = sample_array(count, sizeof *column);
    for (size_t i = 0; i < count; i++)
      column[i] = pairs[2 * i + (size_t)key];
    struct vector vector = sample_vector(job, column, count, key);
    struct summary summary = rig_summary(column, count);
    key_layout_add(&keys, &vector, &summary, kind % 2, key);
  }
  free(pairs);
  return runs;
}

static void free_runs(struct job *job, struct runs *runs) {
  free(runs->columns[0]);
  free(runs->columns[1]);
  job_rewind(job, 0);
}

static void expect_segments(struct job *job, const struct runs *runs, int key_count) {
  uint32_t *ids = sample_array(runs->count, 4), *starts = sample_array(runs->count + 1, 4);
  uint32_t segments = 0;
  for (uint32_t i = 0; i < runs->count; i++) {
    if (starts_run(runs, key_count, i))
      starts[segments++] = i;
    ids[i] = segments - 1;
  }
  starts[segments] = runs->count;
  assert_int_equal(runs->found[key_count].count, segments);
  sample_expect_items(job, runs->found[key_count].ids, ids, runs->count, "ids");
  sample_expect_items(job, runs->found[key_count].starts, starts, segments + 1, "starts");
  free(ids);
  free(starts);
}

static void split_starts_a_segment_where_any_key_changes(void **state) {
  struct job *job = rig_job(state);
  for (size_t i = 0; i < LENGTH_OF(counts); i++)
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
      struct runs runs = split_runs(job, counts[i], kind, (i + (size_t)kind) % 3 ? 1 : 200);
      for (int key_count = 0; key_count <= 2; key_count++)
        expect_segments(job, &runs, key_count);
      free_runs(job, &runs);
    }
}

static void expect_ranks(struct job *job, const struct runs *runs, int key_count,
                         enum rank_function function) {
  struct value *expected = sample_array(runs->count, sizeof *expected);
  int64_t row_number = 0, rank = 0;
  for (uint32_t i = 0; i < runs->count; i++) {
    if (starts_run(runs, key_count, i))
      row_number = rank = 0;
    row_number++;
    if (function == RANK_ROW_NUMBER || starts_run(runs, 2, i))
      rank = function == RANK_DENSE_RANK ? rank + 1 : row_number;
    expected[i] = value_integer(rank);
  }
  struct output out = {rig_poisoned(job, runs->count, 8), NULL};
  const struct segments *peers = function == RANK_ROW_NUMBER ? NULL : &runs->found[2];
  assert_ran(job, job->backend->kernels->rank(job, function, key_count ? &runs->found[1] : NULL,
                                              peers, runs->count, out.bits));
  sample_expect_values(job, out, expected, runs->count, "rank");
  free(expected);
}

static void expect_neighbours(struct job *job, const struct runs *runs, int key_count) {
  const int64_t offsets[] = {-1, 1, 0, -3, 600, UINT32_MAX, -(int64_t)UINT32_MAX - 1};
  const struct segments *partitions = key_count ? &runs->found[1] : NULL;
  uint32_t count = runs->count, *items = rig_poisoned(job, count, 4);
  uint32_t *first = sample_array(count, 4), *last = sample_array(count, 4);
  uint32_t *expected = sample_array(count, 4);
  for (uint32_t i = 0, back = count - 1; i < count; i++, back--) {
    first[i] = starts_run(runs, key_count, i) ? i : first[i - 1];
    last[back] = i == 0 || starts_run(runs, key_count, back + 1) ? back : last[back + 1];
  }
  assert_ran(job, job->backend->kernels->segment_ends(job, partitions, count, items));
  sample_expect_items(job, items, last, count, "segment_ends");
  for (size_t j = 0; j < LENGTH_OF(offsets); j++) {
    for (uint32_t i = 0; i < count; i++) {
      int64_t other = i + offsets[j];
      expected[i] = other >= first[i] && other <= last[i] ? (uint32_t)other : ROW_NONE;
    }
    assert_ran(job, job->backend->kernels->shift(job, partitions, offsets[j], count, items));
    sample_expect_items(job, items, expected, count, "shift");
  }
  free(expected);
  free(first);
  free(last);
}

static void ranks_shifts_and_ends_stay_within_partitions(void **state) {
  struct job *job = rig_job(state);
  for (size_t i = 0; i < 2 * LENGTH_OF(counts); i++) {
    struct runs runs = split_runs(job, counts[i / 2], SAMPLE_NONZERO_REALS, i % 2 ? 3 : 700);
    for (int key_count = 0; key_count <= 1; key_count++) {
      for (int function = RANK_ROW_NUMBER; function <= RANK_DENSE_RANK; function++)
        expect_ranks(job, &runs, key_count, function);
      expect_neighbours(job, &runs, key_count);
    }
    free_runs(job, &runs);
  }
}

static void a_kernel_is_noted_once_even_if_its_name_is_part_of_another(void **state) {
  (void)state;
  const char *const names[] = {"rank sort", "string ranks", "rank", "sort",
                               "rank sort", "rank",         "sort"};
  struct job job = {0};
  for (size_t i = 0; i < LENGTH_OF(names); i++)
    job_note(&job, names[i]);
  assert_string_equal(job.notes, "rank sort, string ranks, rank, sort");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_BACKENDS(summaries_are_the_tightest),
      ON_BOTH_BACKENDS(summaries_see_the_last_of_millions),
      ON_BOTH_BACKENDS(gather_follows_rows_and_makes_no_row_null),
      ON_BOTH_BACKENDS(no_row_reads_nothing_of_an_empty_vector),
      ON_BOTH_BACKENDS(gather_writes_from_any_item_of_a_block),
      ON_BOTH_BACKENDS(no_row_passes_through_compose_and_reads_as_null),
      ON_BOTH_BACKENDS(compose_and_invert_renumber),
      ON_BOTH_BACKENDS(split_starts_a_segment_where_any_key_changes),
      ON_BOTH_BACKENDS(ranks_shifts_and_ends_stay_within_partitions),
      cmocka_unit_test(a_kernel_is_noted_once_even_if_its_name_is_part_of_another)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
