/* Adjacent differences, of every shape and under every policy. test_evaluate.c holds subtraction
 * itself to SQLite's answers. */
#include "kernels/common/operations.h"
#include "tests/support/samples.h"

struct shape {
  uint32_t count;
  enum sample_kind left, right;
  int64_t offset;
  uint32_t partition_length; /* on average; 0 for no partitions */
  bool same, swapped, indirect;
  bool misaligned; /* all arrays start one item past their allocation */
};

struct example {
  uint32_t count;
  struct difference_request request;
  struct segments partitions;
  struct value *expected;
  size_t skipped;
};

static struct vector operand(struct job *job, const struct shape *shape,
                             const struct value *values) {
  struct vector vector =
      sample_vector(job, values, shape->count + shape->misaligned, shape->indirect);
  if (vector.rows) {
    vector.rows += shape->misaligned;
  } else {
    vector.bits += shape->misaligned;
    vector.tags = vector.tags ? vector.tags + shape->misaligned : NULL;
  }
  return vector;
}

static void make_example(struct job *job, const struct shape *shape, struct example *example) {
  uint64_t seed = shape->count + (uint64_t)shape->offset;
  uint32_t count = shape->count, *ids = sample_array(count, 4),
           *starts = sample_array(count + 1, 4);
  for (uint32_t i = 1; i < count; i++)
    ids[i] =
        ids[i - 1] + (shape->partition_length && !random_below(&seed, shape->partition_length));
  for (uint32_t i = 0; i < count; i++)
    starts[ids[i] + 1] = i + 1;
  struct value *left = sample_values(shape->left, count + 1, &seed);
  if (shape->left == SAMPLE_EDGES)
    left[count / 2] = value_make(TAG_ERROR, 77);
  struct value *own_right = sample_values(shape->right, count + 1, &seed);
  const struct value *right = shape->same ? left : own_right;

  *example = (struct example){
      .count = count,
      .request = {operand(job, shape, left), .offset = shape->offset, .swapped = shape->swapped,
                  .partitions = shape->partition_length ? &example->partitions : NULL},
      .partitions = {count ? ids[count - 1] + 1 : 0, rig_upload(job, ids, count, 4),
                     rig_upload(job, starts, count + 1, 4)},
      .expected = sample_array(count, sizeof(struct value)),
      .skipped = shape->misaligned};
  example->request.right = shape->same ? example->request.left : operand(job, shape, right);
  for (uint32_t i = 0; i < count; i++) {
    int64_t other = i + shape->offset;
    bool paired = other >= 0 && other < count && ids[other] == ids[i];
    struct value a = left[i + shape->misaligned];
    struct value b = paired ? right[other + shape->misaligned] : value_null();
    example->expected[i] =
        operation_binary(OP_SUBTRACT, shape->swapped ? b : a, shape->swapped ? a : b);
  }
  free(left);
  free(own_right);
  free(ids);
  free(starts);
}

static void check(struct job *job, const struct example *example, bool with_tags) {
  size_t mark = job->block_count;
  struct output out = rig_output(job, example->count + example->skipped);
  out.bits += example->skipped;
  out.tags = with_tags ? out.tags + example->skipped : NULL;
  assert_ran(
      job, job->backend->kernels->adjacent_difference(job, &example->request, example->count, out));
  sample_expect_values(job, out, example->expected, example->count, "difference");
  job_rewind(job, mark);
}

static void differences_follow_offsets_partitions_and_sqlite_arithmetic(void **state) {
  struct job *job = rig_job(state);
  const uint32_t counts[] = {0, 1, 2, 127, 128, 513, 1024, 2049, 5000};
  const int64_t offsets[] = {-1, -1, 1, 1, 0, -2, 3, -600, 1024, UINT32_MAX, -(int64_t)UINT32_MAX};
  const uint32_t partition_lengths[] = {0, 0, 1, 3, 900};
  uint64_t seed = 1;
  for (int round = 0; round < 400; round++) {
    uint64_t flags = random_next(&seed);
    struct shape shape = {round % 50 ? counts[round % LENGTH_OF(counts)] : 140001,
                          .offset = offsets[round % LENGTH_OF(offsets)],
                          .same = flags & 1,
                          .swapped = flags & 2,
                          .indirect = (flags & 12) == 0,
                          .misaligned = (flags & 48) == 0};
    shape.left = random_below(&seed, SAMPLE_NUMBER_KINDS);
    shape.right = flags & 64 ? shape.left : random_below(&seed, SAMPLE_NUMBER_KINDS);
    shape.partition_length = partition_lengths[random_below(&seed, LENGTH_OF(partition_lengths))];
    struct example example;
    make_example(job, &shape, &example);
    check(job, &example, flags & 384);
    assert_string_equal(job->notes, "adjacent difference");
    free(example.expected);
    job_rewind(job, 0);
  }
}

/* Sets the policy with this number. False past the last. */
static bool choose_policy(struct policies *policies, int number) {
  for (const struct policy_field *field = difference_policy_fields; field->name; field++) {
    *policy_value(policies, field) = field->choices[number % field->choice_count].value;
    number /= field->choice_count;
  }
  return number == 0;
}

static void every_policy_gives_the_same_answer(void **state) {
  struct job *job = rig_job(state);
  const struct shape shapes[] = {
      {4500, SAMPLE_EDGE_INTEGERS, .offset = -1, .same = true},
      {4501, SAMPLE_EDGE_REALS, SAMPLE_EDGE_REALS, .offset = 2, .swapped = true},
      {4502, SAMPLE_EDGES, .offset = 1, .partition_length = 40, .same = true},
      {1100, SAMPLE_NONZERO_REALS, SAMPLE_EDGES, .offset = -1, .misaligned = true}};
  for (size_t i = 0; i < LENGTH_OF(shapes); i++) {
    struct example example;
    make_example(job, &shapes[i], &example);
    for (int number = 0; choose_policy(rig_policies(state), number); number++)
      check(job, &example, true);
    free(example.expected);
  }
}

static void default_policies_are_allowed(void **state) {
  (void)state;
  const int capabilities[] = {0, 75, 80, 90, 120};
  for (size_t i = 0; i < LENGTH_OF(capabilities); i++) {
    struct policies policies = policies_default(capabilities[i]);
    for (const struct policy_field *field = difference_policy_fields; field->name; field++) {
      int matches = 0;
      for (int j = 0; j < field->choice_count; j++)
        matches += field->choices[j].value == *policy_value(&policies, field);
      assert_int_equal(matches, 1);
    }
  }
}

int main(int argument_count, char **arguments) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_BACKENDS(differences_follow_offsets_partitions_and_sqlite_arithmetic),
      ON_GPU(every_policy_gives_the_same_answer), cmocka_unit_test(default_policies_are_allowed)};
  cmocka_set_test_filter(argument_count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
