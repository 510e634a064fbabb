/* Replays the slab sort's launches without a GPU: whether their streams and events order every two
 * that share a slab, and whether they make a sorting network. */
#include "kernels/common/slab_schedule.h"
#include "tests/support/test.h"

enum { SLAB_LIMIT = 3000, STEP_LIMIT = 256, POLICIES = 12 };

struct replay {
  struct slab_step steps[STEP_LIMIT];
  int count;
  int failing; /* the number of the step that fails, from 1 */
};

static bool record(void *context, const struct slab_step *step) {
  struct replay *replay = context;
  assert_in_range(replay->count, 0, STEP_LIMIT - 1);
  replay->steps[replay->count++] = *step;
  return replay->count != replay->failing;
}

static struct sort_policy policy_number(int number) {
  return (struct sort_policy){.threads_per_block = 128 << number % 3,
                              .streams = number / 3 % 2 ? 3 : 1,
                              .fused_ends = number / 6};
}

static void plan(struct replay *replay, uint32_t count, struct sort_policy policy) {
  replay->count = replay->failing = 0;
  assert_true(slab_schedule(count, &policy, record, replay));
}

/* ended[s][t] is the latest step of stream t that has ended before anything more runs on stream s.
 * Step 0 is the work before the sort. */
static void check_dependencies(const struct replay *replay) {
  int ended[SLAB_STREAMS][SLAB_STREAMS] = {{0, -1, -1}, {-1, -1, -1}, {-1, -1, -1}};
  for (int number = 1; number <= replay->count; number++) {
    const struct slab_step *step = &replay->steps[number - 1];
    int *known = ended[step->stream];
    for (int other = 0; other < SLAB_STREAMS; other++)
      for (int stream = 0; stream < SLAB_STREAMS && step->awaited >> other & 1; stream++)
        known[stream] = MAXIMUM(known[stream], ended[other][stream]);
    assert_true(known[SLAB_STREAM_FULL] >= 0);
    for (int earlier = 1; earlier < number; earlier++) {
      const struct slab_step *before = &replay->steps[earlier - 1];
      bool must_precede =
          number == replay->count || (before->first < step->end && step->first < before->end);
      if (must_precede && known[before->stream] < earlier)
        fail_msg("step %d of %d may overtake step %d", number, replay->count, earlier);
    }
    known[step->stream] = number;
  }
  assert_int_equal(replay->steps[replay->count - 1].stream, SLAB_STREAM_FULL);
}

static void steps_that_share_a_slab_are_ordered(void **state) {
  (void)state;
  struct replay replay;
  for (int policy = 0; policy < POLICIES; policy++) {
    for (uint32_t slabs = 1; slabs <= SLAB_LIMIT; slabs++)
      for (uint32_t missing = 0; missing < 2; missing++) {
        plan(&replay, slabs * SLAB_WORDS - missing, policy_number(policy));
        check_dependencies(&replay);
      }
    plan(&replay, UINT32_MAX - 1, policy_number(policy));
    check_dependencies(&replay);
  }
}

/* A slab stands for all its words. */
struct slab {
  uint32_t value;
  bool whole, transposed;
};

static void run_level(struct slab *slabs, const struct slab_step *step, uint32_t span, bool flip) {
  for (uint32_t low = step->first; low < step->end; low++) {
    uint32_t high = low ^ (flip ? span - 1 : span / 2);
    if (low < high && high < step->end && slabs[high].value < slabs[low].value) {
      uint32_t value = slabs[low].value;
      slabs[low].value = slabs[high].value;
      slabs[high].value = value;
    }
  }
}

static void run_step(struct slab *slabs, const struct slab_step *step, uint32_t block) {
  bool in_block = step->stage == SLAB_BLOCK_SORT || step->stage == SLAB_BLOCK_CLEAN;
  assert_true(step->first < step->end && step->first % step->span == 0);
  assert_true(!in_block || step->span <= block);
  for (uint32_t i = step->first; i < step->end; i++) {
    slabs[i].whole |= step->stage == SLAB_PAD || (step->stage == SLAB_BLOCK_SORT && step->pads);
    if (!slabs[i].whole || slabs[i].transposed)
      fail_msg("slab %u is used before its padding or after its transpose", i);
    slabs[i].transposed = step->stage == SLAB_TRANSPOSE || (in_block && step->transposes);
  }
  if (in_block) {
    for (uint32_t span = step->stage == SLAB_BLOCK_SORT ? 2 : step->span; span <= step->span;
         span *= 2)
      for (uint32_t part = span; part > 1; part /= 2)
        run_level(slabs, step, part, step->stage == SLAB_BLOCK_SORT && part == span);
  } else if (step->stage == SLAB_FLIP_MERGE || step->stage == SLAB_HALF_MERGE) {
    assert_in_range(step->levels, 1, SLAB_MERGE_LEVELS);
    for (int level = 0; level < step->levels; level++)
      run_level(slabs, step, step->span >> level, step->stage == SLAB_FLIP_MERGE && level == 0);
  }
}

static void check_sorts(uint32_t count, struct sort_policy policy, uint64_t *seed) {
  static struct slab slabs[SLAB_LIMIT];
  struct replay replay;
  uint32_t slab_count = (uint32_t)divide_up(count, SLAB_WORDS);
  for (uint32_t i = 0; i < slab_count; i++) {
    uint32_t other = (uint32_t)random_below(seed, i + 1);
    slabs[i] = (struct slab){slabs[other].value, i < count / SLAB_WORDS, false};
    slabs[other].value = i;
  }
  plan(&replay, count, policy);
  for (int i = 0; i < replay.count; i++)
    run_step(slabs, &replay.steps[i], (uint32_t)policy.threads_per_block * SLAB_ROWS / SLAB_WORDS);
  for (uint32_t i = 0; i < slab_count; i++)
    if (slabs[i].value != i || !slabs[i].transposed)
      fail_msg("slab %u of %u is not finished", i, slab_count);
}

/* Every policy at the small counts, and one at each of the others. */
static void steps_pad_sort_and_transpose(void **state) {
  (void)state;
  uint64_t seed = 1;
  for (uint32_t slabs = 1; slabs <= SLAB_LIMIT; slabs++)
    for (int turn = 0; turn < (slabs <= 140 ? 2 * POLICIES : 1); turn++) {
      int choice = slabs <= 140 ? turn : (int)random_below(&seed, 2 * POLICIES);
      check_sorts(slabs * SLAB_WORDS - choice % 2, policy_number(choice / 2), &seed);
    }
}

static uint64_t slabs_visited(uint32_t slabs, struct sort_policy policy) {
  struct replay replay;
  uint64_t visited = 0;
  plan(&replay, slabs * SLAB_WORDS, policy);
  for (int i = 0; i < replay.count; i++)
    visited += replay.steps[i].end - replay.steps[i].first;
  return visited;
}

static void work_follows_the_count_and_not_a_power_of_two(void **state) {
  (void)state;
  for (int number = 0; number < POLICIES; number++) {
    struct sort_policy policy = policy_number(number);
    assert_true(slabs_visited(1025, policy) < slabs_visited(2048, policy) * 0.51);
  }
}

static void three_streams_are_all_used(void **state) {
  (void)state;
  struct replay replay;
  for (int streams = 1; streams <= 3; streams += 2) {
    plan(&replay, 15000, (struct sort_policy){.threads_per_block = 256, .streams = streams});
    unsigned used = 0;
    for (int i = 0; i < replay.count; i++)
      used |= 1U << replay.steps[i].stream;
    assert_int_equal(used, (1U << streams) - 1);
  }
}

static void nothing_follows_a_failed_step(void **state) {
  (void)state;
  struct replay whole, cut;
  struct sort_policy policy = {.threads_per_block = 128, .streams = 3};
  plan(&whole, 250000, policy);
  for (cut.failing = 1; cut.failing <= whole.count; cut.failing++) {
    cut.count = 0;
    assert_false(slab_schedule(250000, &policy, record, &cut));
    assert_int_equal(cut.count, cut.failing);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(steps_that_share_a_slab_are_ordered),
      cmocka_unit_test(steps_pad_sort_and_transpose),
      cmocka_unit_test(work_follows_the_count_and_not_a_power_of_two),
      cmocka_unit_test(three_streams_are_all_used),
      cmocka_unit_test(nothing_follows_a_failed_step)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
