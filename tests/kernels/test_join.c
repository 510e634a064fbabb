/* Joins against an oracle that sorts the right side and bisects it, comparing values and not keys.
 *
 * An argument picks cases by a pattern, such as 'small_*' for a run under compute-sanitizer. */
#include "kernels/common/join.h"
#include "tests/support/samples.h"

/* The first `key_count` columns make its key. */
struct side {
  uint32_t count;
  int key_count;
  struct value *columns[KEY_LIMIT];
  struct key_layout layout;
};

/* `high` has no columns in a join on equality. */
struct sides {
  struct side left, high, right;
  bool range, low_excluded, high_excluded;
};

static struct value *add_column(struct side *side) {
  return side->columns[side->key_count++] = sample_array(side->count, sizeof(struct value));
}

/* Bits 0, 1 and 2 of `indirect` give rows to the left, high and right vectors. */
static void lay_out(struct job *job, struct sides *sides, unsigned indirect) {
  struct side *each[] = {&sides->left, &sides->high, &sides->right};
  for (int key = 0; key < sides->right.key_count; key++) {
    struct summary summary = summary_empty();
    for (int i = 0; i < 3; i++)
      for (uint32_t item = 0; key < each[i]->key_count && item < each[i]->count; item++)
        summary_add(&summary, each[i]->columns[key][item]);
    for (int i = 0; i < 3; i++)
      if (key < each[i]->key_count) {
        struct vector vector =
            sample_vector(job, each[i]->columns[key], each[i]->count, indirect >> i & 1);
        key_layout_add(&each[i]->layout, &vector, &summary, false, false);
      }
  }
}

static void free_sides(struct job *job, struct sides *sides) {
  for (int key = 0; key < KEY_LIMIT; key++) {
    free(sides->left.columns[key]);
    free(sides->high.columns[key]);
    free(sides->right.columns[key]);
  }
  job_rewind(job, 0);
}

/* ---- The oracle ---- */

static int compare_items(const struct side *a, uint32_t a_item, const struct side *b,
                         uint32_t b_item) {
  int order = 0;
  for (int key = 0; key < a->key_count && order == 0; key++)
    order = value_compare(a->columns[key][a_item], b->columns[key][b_item]);
  return order;
}

static int by_key_then_item(const void *a, const void *b, void *side) {
  uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
  int order = compare_items(side, first, side, second);
  return order ? order : (first > second) - (first < second);
}

/* Left item i matches order[starts[i]] to order[ends[i] - 1]. */
struct oracle {
  uint32_t *order, *starts, *ends;
};

static uint32_t count_below(const struct side *right, const uint32_t *order,
                            const struct side *bounds, uint32_t item, bool or_equal) {
  uint32_t low = 0, high = right->count;
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    int sign = compare_items(bounds, item, right, order[middle]);
    if (sign > 0 || (sign == 0 && or_equal))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static struct oracle oracle_of(struct sides *sides) {
  struct side *left = &sides->left, *right = &sides->right;
  struct oracle oracle = {sample_array(right->count, 4), sample_array(left->count, 4),
                          sample_array(left->count, 4)};
  for (uint32_t i = 0; i < right->count; i++)
    oracle.order[i] = i;
  qsort_r(oracle.order, right->count, 4, by_key_then_item, right);
  for (uint32_t i = 0; i < left->count; i++) {
    uint32_t end = count_below(right, oracle.order, sides->range ? &sides->high : left, i,
                               !sides->high_excluded);
    oracle.starts[i] = count_below(right, oracle.order, left, i, sides->low_excluded);
    oracle.ends[i] = MAXIMUM(oracle.starts[i], end);
  }
  return oracle;
}

static uint64_t oracle_pair_count(const struct oracle *oracle, enum match_kind kind,
                                  uint32_t item) {
  uint32_t matches = oracle->ends[item] - oracle->starts[item];
  return kind == MATCH_FIRST ? 1 : kind == MATCH_PAIRS ? matches : MAXIMUM(matches, 1);
}

static uint64_t oracle_total(const struct oracle *oracle, const struct join_request *request) {
  uint64_t total = 0;
  for (uint32_t i = 0; i < request->left_count; i++)
    total += oracle_pair_count(oracle, request->kind, i);
  return total;
}

static void expect_lists(struct job *job, const struct oracle *oracle,
                         const struct join_request *request, const struct join_pairs *pairs) {
  uint32_t *lefts = sample_array(pairs->count, 4), *rights = sample_array(pairs->count, 4);
  uint64_t to_skip = request->kind == MATCH_FIRST ? 0 : request->first;
  bool one_each = pairs->count == request->left_count && pairs->count == pairs->total;
  for (uint32_t i = 0, at = 0; i < request->left_count; i++) {
    uint64_t count = oracle_pair_count(oracle, request->kind, i), j = MINIMUM(to_skip, count);
    bool none = oracle->starts[i] == oracle->ends[i];
    one_each = one_each && count == 1;
    assert_true(pairs->gaps || !none || count == 0);
    for (to_skip -= j; j < count && at < pairs->count; j++, at++) {
      lefts[at] = i;
      rights[at] = none ? ROW_NONE : oracle->order[oracle->starts[i] + j];
    }
  }
  assert_int_equal(pairs->left == NULL, one_each);
  if (pairs->left)
    sample_expect_items(job, pairs->left, lefts, pairs->count, "left");
  sample_expect_items(job, pairs->right, rights, pairs->count, "right");
  free(lefts);
  free(rights);
}

static void expect_request(struct job *job, const struct oracle *oracle,
                           const struct join_request *request) {
  size_t mark = job->block_count;
  uint64_t total = oracle_total(oracle, request);
  struct join_pairs pairs;
  memset(&pairs, 0xa5, sizeof pairs);
  assert_ran(job, job->backend->kernels->join(job, request, &pairs));
  assert_int_equal(pairs.total, total);
  assert_int_equal(job->block_count, mark + (pairs.left != NULL) + (pairs.right != NULL));
  assert_false(request->kind == MATCH_PAIRS && pairs.gaps);
  if (request->kind != MATCH_FIRST && request->all_or_none && total > request->wanted) {
    assert_true(pairs.count == 0 && !pairs.left && !pairs.right);
    return;
  }
  uint64_t in_window = MINIMUM(total - MINIMUM(request->first, total), request->wanted);
  assert_int_equal(pairs.count, request->kind == MATCH_FIRST ? total : in_window);
  expect_lists(job, oracle, request, &pairs);
  job_rewind(job, mark);
}

static struct join_request request_of(const struct sides *sides, enum match_kind kind) {
  return (struct join_request){.kind = kind,
                               .left_count = sides->left.count,
                               .right_count = sides->right.count,
                               .left = &sides->left.layout,
                               .right = &sides->right.layout,
                               .left_high = sides->range ? &sides->high.layout : NULL,
                               .low_excluded = sides->low_excluded,
                               .high_excluded = sides->high_excluded};
}

/* Every kind, whole if it is not too large, and through windows. */
static void expect_join(struct job *job, struct sides *sides) {
  enum { MOST_PAIRS = 1500000 };
  struct oracle oracle = oracle_of(sides);
  job->notes[0] = 0;
  for (int kind = MATCH_PAIRS; kind <= MATCH_FIRST; kind++) {
    struct join_request request = request_of(sides, kind);
    uint64_t total = oracle_total(&oracle, &request), most = MINIMUM(total, MOST_PAIRS);
    const struct {
      uint64_t first, wanted;
      bool all_or_none;
    } windows[] = {{1, 0, true},
                   {0, total == most ? UINT32_MAX : most, false},
                   {0, most, true},
                   {0, most - (most > 0), true},
                   {total / 3, most / 2, false},
                   {total - MINIMUM(total, 5), 100, false},
                   {total + 1, 100, false}};
    for (size_t i = 0; i < (kind == MATCH_FIRST ? 1 : LENGTH_OF(windows)); i++) {
      request.first = windows[i].first;
      request.wanted = (uint32_t)windows[i].wanted;
      request.all_or_none = windows[i].all_or_none;
      expect_request(job, &oracle, &request);
    }
  }
  free(oracle.order);
  free(oracle.starts);
  free(oracle.ends);
}

/* ---- Equality ---- */

/* Right item i has key number i % distinct. Left items draw from `drawn` key numbers. */
struct shape {
  uint32_t left_count, right_count, distinct, drawn;
  int width;
};

/* Numbers 0 and 1 are the ends of the range. Those below 2^width have different keys. */
static struct value key_numbered(uint64_t number, int width) {
  uint64_t mask = UINT64_MAX >> (64 - width), odd = 0x9e3779b97f4a7c15;
  uint64_t spread = number % 2 ? ~(number / 2 * odd << 1) : number / 2 * odd << 1;
  return value_integer((int64_t)((spread & mask) - (mask / 2 + 1)));
}

static struct sides sides_of_shape(struct shape shape, uint64_t seed) {
  struct sides sides = {.left.count = shape.left_count, .right.count = shape.right_count};
  struct value *left = add_column(&sides.left), *right = add_column(&sides.right);
  for (uint32_t i = 0; i < shape.left_count; i++)
    left[i] = key_numbered(random_below(&seed, shape.drawn), shape.width);
  for (uint32_t i = 0; i < shape.right_count; i++)
    right[i] = key_numbered(i % shape.distinct, shape.width);
  return sides;
}

static void expect_shape(struct job *job, struct shape shape, unsigned indirect) {
  struct sides sides = sides_of_shape(shape, indirect);
  lay_out(job, &sides, indirect);
  expect_join(job, &sides);
  free_sides(job, &sides);
}

static void small_joins_of_every_width_agree(void **state) {
  struct job *job = rig_job(state);
  for (int width = 1; width <= 64; width++) {
    uint32_t distinct = width % 2 ? 300 : 100, drawn = width % 3 ? 2 * distinct : distinct;
    expect_shape(job, (struct shape){1100, 300, distinct, drawn, width}, (unsigned)width / 2);
  }
}

static void small_and_empty_sides_agree(void **state) {
  struct job *job = rig_job(state);
  const uint32_t counts[] = {0, 1, 2, 33, 1024, 2049};
  for (unsigned i = 0; i < LENGTH_OF(counts); i++)
    for (unsigned j = 0; j < LENGTH_OF(counts); j++) {
      uint32_t distinct = (i + j) % 2 ? 7 : 3000;
      expect_shape(job, (struct shape){counts[i], counts[j], distinct, 40, i % 2 ? 12 : 40}, j);
    }
}

static void large_joins_agree_through_each_table(void **state) {
  struct job *job = rig_job(state);
  const int widths[] = {19, 23, 26, 40, 64};
  const struct shape shapes[] = {{140001, 70000, 70000, 70000, 0},  /* all match */
                                 {270000, 1000, 1000, 300000, 0},   /* few do */
                                 {140001, 135000, 40000, 60000, 0}, /* repeated keys */
                                 {9000, 270000, 100000, 150000, 0}};
  for (unsigned i = 0; i < LENGTH_OF(widths) * LENGTH_OF(shapes); i++) {
    struct shape shape = shapes[i % LENGTH_OF(shapes)];
    shape.width = widths[i / LENGTH_OF(shapes)];
    job->control->threads = 1 + (int)i % 5;
    expect_shape(job, shape, i / 3);
  }
}

static void a_right_side_of_millions_agrees(void **state) {
  struct job *job = rig_job(state);
  expect_shape(job, (struct shape){5000, 2200000, 20000, 40000, 16}, 0);
  expect_shape(job, (struct shape){5000, 2200000, 2200000, 4000000, 64}, 1);
}

/* Left values are copied from the right, so that keys of any width match. */
static void add_sampled_columns(struct sides *sides, int kind, int key_count, uint64_t seed) {
  struct side *each[] = {&sides->left, &sides->high};
  for (int key = 0; key < key_count; key++) {
    struct value *right = add_column(&sides->right);
    for (uint32_t i = 0; i < sides->right.count; i++)
      right[i] = i % 4 > (uint32_t)key % 4 && i % 8 < 4 ? right[i - 1] : sample_value(kind, &seed);
    for (int i = 0; i <= sides->range; i++) {
      struct value *column = add_column(each[i]);
      for (uint32_t item = 0; item < each[i]->count; item++)
        column[item] = random_below(&seed, 8) ? right[item * 7 % sides->right.count]
                                              : sample_value(kind, &seed);
    }
  }
}

static void small_keys_of_any_types_match_by_value(void **state) {
  struct job *job = rig_job(state);
  const int key_counts[] = {1, 2, KEY_LIMIT};
  for (unsigned i = 0; i < SAMPLE_KINDS * LENGTH_OF(key_counts); i++) {
    struct sides sides = {.left.count = i % 2 ? 1100 : 90, .right.count = 600};
    add_sampled_columns(&sides, (int)i / 3, key_counts[i % 3], i);
    lay_out(job, &sides, i);
    expect_join(job, &sides);
    free_sides(job, &sides);
  }
}

/* Keys of two full words are folded as join_hash(first) + second, which is 0 for all of these but
 * the two that make the words full. */
static void small_keys_with_one_hash_are_told_apart(void **state) {
  struct job *job = rig_job(state);
  struct sides sides = {.left.count = 300, .right.count = 200};
  struct side *each[] = {&sides.left, &sides.right};
  for (uint32_t i = 0; i < 2; i++) {
    struct value *firsts = add_column(each[i]), *seconds = add_column(each[i]);
    for (uint32_t item = 0; item < each[i]->count; item++) {
      uint64_t word = item % (i ? 70 : 100);
      firsts[item] = value_integer((int64_t)(word ^ SIGN_BIT));
      seconds[item] = value_integer((int64_t)((0 - join_hash(word)) ^ SIGN_BIT));
    }
    firsts[1] = seconds[1] = value_integer(i ? INT64_MAX : INT64_MIN);
  }
  lay_out(job, &sides, 0);
  expect_join(job, &sides);
  free_sides(job, &sides);
}

static void small_joins_name_their_table(void **state) {
  struct job *job = rig_job(state);
  expect_shape(job, (struct shape){500, 100, 100, 100, 8}, 0);
  assert_string_equal(job->notes, "direct join");
  expect_shape(job, (struct shape){500, 100, 100, 100, 40}, 0);
  assert_string_equal(job->notes, "hash join");
}

static void a_layout_against_itself_numbers_its_keys(void **state) {
  struct job *job = rig_job(state);
  for (int width = 12; width <= 64; width += 13) {
    const uint32_t count = 140001, distinct = 4000;
    struct sides sides = sides_of_shape((struct shape){0, count, distinct, 1, width}, 0);
    lay_out(job, &sides, 0);
    struct join_request request = request_of(&sides, MATCH_FIRST);
    request.left = request.right;
    request.left_count = count;
    struct join_pairs pairs;
    uint32_t *expected = sample_array(count, 4);
    for (uint32_t i = 0; i < count; i++)
      expected[i] = i % distinct;
    assert_ran(job, job->backend->kernels->join(job, &request, &pairs));
    sample_expect_items(job, pairs.right, expected, count, "firsts");
    free(expected);
    free_sides(job, &sides);
  }
}

static void one_key_may_hold_most_of_the_pairs(void **state) {
  struct job *job = rig_job(state);
  for (int width = 20; width <= 40; width += 20) {
    struct sides sides = sides_of_shape((struct shape){200000, 400000, 400000, 1 << 20, width}, 1);
    for (uint32_t i = 2; i < sides.right.count; i++)
      if (i % 4)
        sides.right.columns[0][i] = key_numbered(0, width);
    for (uint32_t i = 0; i < sides.left.count; i++)
      if (i % 66666 == 1 || value_compare(sides.left.columns[0][i], key_numbered(0, width)) == 0)
        sides.left.columns[0][i] = key_numbered(i % 66666 != 1, width);
    lay_out(job, &sides, 0);
    expect_join(job, &sides);
    free_sides(job, &sides);
  }
}

static void totals_pass_32_bits(void **state) {
  expect_shape(rig_job(state), (struct shape){100000, 140000, 2, 3, 8}, 0);
}

/* ---- Cross joins and ranges ---- */

static void small_keys_with_no_fields_all_match(void **state) {
  struct job *job = rig_job(state);
  const uint32_t counts[][2] = {{0, 3}, {3, 0}, {1, 1}, {2000, 1}, {1, 20000}, {1100, 37}};
  for (size_t i = 0; i < LENGTH_OF(counts); i++) {
    struct sides sides = {.left.count = counts[i][0], .right.count = counts[i][1]};
    expect_join(job, &sides);
    assert_string_equal(job->notes, "cross join");
  }
}

static void a_cross_join_counts_its_pairs_in_64_bits(void **state) {
  struct job *job = rig_job(state);
  const struct key_layout none = {0};
  const uint32_t most = UINT32_MAX, lefts[] = {2998, 2999, 2999}, rights[] = {most - 1, 0, 1};
  struct join_request request = {.left_count = 3000,
                                 .right_count = most,
                                 .left = &none,
                                 .right = &none,
                                 .first = (uint64_t)2999 * most - 1,
                                 .wanted = 3};
  struct join_pairs pairs;
  assert_ran(job, job->backend->kernels->join(job, &request, &pairs));
  assert_int_equal(pairs.total, (uint64_t)3000 * most);
  sample_expect_items(job, pairs.left, lefts, 3, "left");
  sample_expect_items(job, pairs.right, rights, 3, "right");
}

static void small_ranges_compare_the_fields_that_a_bound_has(void **state) {
  struct job *job = rig_job(state);
  const int key_counts[][3] = {{1, 1, 1}, {0, 1, 1}, {1, 0, 2}, {2, 2, 2},
                               {2, 1, 2}, {2, 3, 3}, {0, 0, 0}};
  for (unsigned i = 0; i < SAMPLE_KINDS * LENGTH_OF(key_counts); i++) {
    const int *counts = key_counts[i % LENGTH_OF(key_counts)];
    struct sides sides = {{.count = 150}, {.count = 150}, {.count = 1 + i * 37 % 200},
                          true,           i & 1,          i & 2};
    add_sampled_columns(&sides, (int)(i / LENGTH_OF(key_counts)), counts[2], i);
    sides.left.key_count = counts[0];
    sides.high.key_count = counts[1];
    lay_out(job, &sides, i / 4);
    expect_join(job, &sides);
    assert_non_null(strstr(job->notes, "range join"));
    free_sides(job, &sides);
  }
}

static void large_ranges_agree(void **state) {
  struct job *job = rig_job(state);
  uint64_t seed = 5;
  struct sides sides = sides_of_shape((struct shape){70001, 140000, 90000, 200000, 20}, 0);
  sides.range = sides.high_excluded = true;
  sides.high.count = sides.left.count;
  struct value *high = add_column(&sides.high);
  for (uint32_t i = 0; i < sides.high.count; i++)
    high[i] =
        value_integer((int64_t)(sides.left.columns[0][i].bits + random_below(&seed, 200)) - 20);
  lay_out(job, &sides, 2);
  expect_join(job, &sides);
  free_sides(job, &sides);
}

/* ---- Failures ---- */

static bool after_countdown(void *countdown) {
  return --*(long *)countdown < 0;
}

static void a_join_stops_at_any_interrupt(void **state) {
  struct job *job = rig_job(state);
  struct sides sides = sides_of_shape((struct shape){140000, 140000, 50000, 60000, 40}, 0);
  lay_out(job, &sides, 0);
  struct join_request request = request_of(&sides, MATCH_PAIRS);
  request.wanted = UINT32_MAX;
  size_t mark = job->block_count;
  long turn = 0, countdown = 0;
  *job->control =
      (struct control){.threads = 1, .interrupted = after_countdown, .host = &countdown};
  for (struct join_pairs pairs; !job->backend->kernels->join(job, &request, &pairs);) {
    assert_int_equal(job->control->status.code, STATUS_INTERRUPTED);
    job_rewind(job, mark);
    countdown = ++turn;
  }
  assert_true(turn > 3 && countdown >= 0);
  free_sides(job, &sides);
}

static void one_long_run_is_written_between_interrupt_checks(void **state) {
  struct job *job = rig_job(state);
  const struct key_layout none = {0};
  struct join_request request = {
      .left_count = 1, .right_count = 1U << 31, .left = &none, .right = &none, .wanted = 8 << 20};
  long countdown = 16;
  *job->control =
      (struct control){.threads = 1, .interrupted = after_countdown, .host = &countdown};
  struct join_pairs pairs;
  assert_false(job->backend->kernels->join(job, &request, &pairs));
  assert_int_equal(job->control->status.code, STATUS_INTERRUPTED);
}

static void small_memory_limits_fail_cleanly(void **state) {
  struct job *job = rig_job(state);
  struct sides sides = sides_of_shape((struct shape){3000, 2000, 500, 900, 30}, 0);
  lay_out(job, &sides, 0);
  struct join_request request = request_of(&sides, MATCH_PAIRS);
  request.wanted = UINT32_MAX;
  size_t mark = job->block_count;
  job->backend->limit = job->backend->used;
  for (struct join_pairs pairs; !job->backend->kernels->join(job, &request, &pairs);) {
    assert_int_equal(job->control->status.code, STATUS_LIMIT);
    job_rewind(job, mark);
    job->backend->limit += 4000;
  }
  job->backend->limit = SIZE_MAX;
  expect_join(job, &sides);
  free_sides(job, &sides);
}

/* ---- The other kernels that joins need ---- */

static void small_and_large_lists_of_pairs_give_their_least(void **state) {
  struct job *job = rig_job(state);
  const uint32_t sizes[][2] = {{0, 0},       {0, 5},      {33, 33},
                               {1025, 3000}, {140001, 3}, {140001, 50000}};
  uint64_t seed = 6;
  for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
    uint32_t pairs = sizes[i][0], count = sizes[i][1], *out = rig_poisoned(job, count, 4);
    uint32_t *lefts = sample_array(pairs, 4), *rights = sample_array(pairs, 4);
    uint32_t *expected = memset(sample_array(count, 4), 0xff, (size_t)count * 4);
    for (int round = 0; round < 3; round++) {
      bool listed = pairs > count || (round + i) % 2;
      for (uint32_t j = 0; j < pairs; j++) {
        lefts[j] = listed ? (uint32_t)random_below(&seed, count) : j;
        rights[j] = j % 5 ? (uint32_t)random_below(&seed, ROW_NONE) : ROW_NONE;
        expected[lefts[j]] = MINIMUM(expected[lefts[j]], rights[j]);
      }
      assert_ran(job, job->backend->kernels->first_of_pairs(
                          job, listed ? rig_upload(job, lefts, pairs, 4) : NULL,
                          rig_upload(job, rights, pairs, 4), pairs, round > 0, count, out));
      sample_expect_items(job, out, expected, count, "first_of_pairs");
    }
    free(expected);
    free(rights);
    free(lefts);
  }
}

static void copies_take_any_alignment(void **state) {
  struct job *job = rig_job(state);
  const size_t sizes[] = {0, 1, 13, 4096, 2500001};
  for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
    size_t bytes = sizes[i], room = bytes + 16;
    uint8_t *source = sample_array(room, 1), *expected = memset(sample_array(room, 1), 0xa5, room);
    for (size_t j = 0; j < room; j++)
      source[j] = (uint8_t)(j % 251);
    memcpy(expected + 3, source + i, bytes);
    char *from = rig_upload(job, source, room, 1), *to = rig_poisoned(job, room, 1);
    assert_ran(job, job->backend->kernels->copy(job, to + 3, from + i, bytes));
    uint8_t *actual = rig_download(job, to, room, 1);
    assert_memory_equal(actual, expected, room);
    free(actual);
    free(expected);
    free(source);
  }
}

int main(int argument_count, char **arguments) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_BACKENDS(small_joins_of_every_width_agree),
      ON_BOTH_BACKENDS(small_and_empty_sides_agree),
      ON_BOTH_BACKENDS(large_joins_agree_through_each_table),
      ON_BOTH_BACKENDS(a_right_side_of_millions_agrees),
      ON_BOTH_BACKENDS(small_keys_of_any_types_match_by_value),
      ON_BOTH_BACKENDS(small_keys_with_one_hash_are_told_apart),
      ON_BOTH_BACKENDS(small_joins_name_their_table),
      ON_BOTH_BACKENDS(a_layout_against_itself_numbers_its_keys),
      ON_BOTH_BACKENDS(one_key_may_hold_most_of_the_pairs),
      ON_BOTH_BACKENDS(totals_pass_32_bits),
      ON_BOTH_BACKENDS(small_keys_with_no_fields_all_match),
      ON_BOTH_BACKENDS(a_cross_join_counts_its_pairs_in_64_bits),
      ON_BOTH_BACKENDS(small_ranges_compare_the_fields_that_a_bound_has),
      ON_BOTH_BACKENDS(large_ranges_agree),
      ON_CPU(a_join_stops_at_any_interrupt),
      ON_CPU(one_long_run_is_written_between_interrupt_checks),
      ON_BOTH_BACKENDS(small_memory_limits_fail_cleanly),
      ON_BOTH_BACKENDS(small_and_large_lists_of_pairs_give_their_least),
      ON_BOTH_BACKENDS(copies_take_any_alignment)};
  cmocka_set_test_filter(argument_count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
