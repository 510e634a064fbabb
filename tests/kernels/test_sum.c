/* One sum of everything: struct exact_sum, accumulate, and group_sum of a single group. */
#include "kernels/common/sum_pass.h"
#include "tests/support/sum_oracle.h"

#include <float.h>
#include <math.h>

static const struct groups single = {.form = GROUPS_SINGLE, .count = 1};

static struct value kernel_sum(struct job *job, enum sum_function function,
                               const struct vector *vector, const struct summary *summary,
                               uint32_t count) {
  struct sum_request request = {function, vector, summary};
  struct output out = rig_output(job, 1);
  size_t blocks = job->block_count;
  assert_ran(job, job->backend->kernels->group_sum(job, &single, &request, count, out));
  assert_int_equal(job->block_count, blocks);
  struct value *values = rig_values(job, out, 1), result = values[0];
  free(values);
  return result;
}

static struct oracle_sum oracle_of(const struct value *values, size_t count) {
  struct oracle_sum oracle = {0};
  for (size_t i = 0; i < count; i++)
    oracle_change(&oracle, values[i], 1);
  return oracle;
}

static void known_sums_are_right(void **state) {
  struct job *job = rig_job(state);
  const struct value most = value_integer(INT64_MAX), least = value_integer(INT64_MIN);
  const struct value one = value_integer(1), minus_one = value_integer(-1), null = value_null();
#define R value_real
  const struct {
    struct value sum, values[3];
  } cases[] = {
      {R(1e308), {R(1e308), R(1e308), R(-1e308)}},
      {R(5e-324), {R(1e308), R(5e-324), R(-1e308)}},
      {R(1), {R(1e100), one, R(-1e100)}},
      {R(0.6), {R(0.1), R(0.2), R(0.3)}},
      {R(0x1p53), {R(0x1p53), R(1), null}},
      {R(0x1p53 + 4), {R(0x1p53), R(3), null}},
      {R(0x1p53 + 2), {R(0x1p53), R(1), R(5e-324)}},
      {R(0x1p53 + 2), {R(0x1p53), R(3), R(-5e-324)}},
      {R(INFINITY), {R(DBL_MAX), R(0x1p970), null}},
      {R(DBL_MAX), {R(DBL_MAX), R(0x1p970), R(-5e-324)}},
      {R(DBL_MIN - 5e-324), {R(DBL_MIN), R(-5e-324), null}},
      {R(0.0), {R(-0.0), R(-0.0), R(-0.0)}},
      {R(-INFINITY), {R(-INFINITY), R(DBL_MAX), R(DBL_MAX)}},
      {null, {R(INFINITY), one, R(-INFINITY)}},
      {null, {null, null, null}},
      {most, {most, one, minus_one}},
      {least, {least, minus_one, one}},
      {value_overflow(), {most, one, null}},
      {value_overflow(), {least, minus_one, null}},
      {R(-0.5), {most, least, R(0.5)}},
  };
#undef R
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    struct vector vector = rig_vector(job, cases[i].values, 3);
    struct summary summary = rig_summary(cases[i].values, 3);
    struct oracle_sum oracle = oracle_of(cases[i].values, 3);
    assert_same_value(kernel_sum(job, SUM_SUM, &vector, &summary, 3), cases[i].sum, i);
    assert_same_value(oracle_result(&oracle, SUM_SUM), cases[i].sum, i);
  }
}

static void removing_a_value_undoes_adding_it(void **state) {
  (void)state;
  enum { COUNT = 1500 };
  for (int flavour = 0; flavour < FLAVOUR_COUNT; flavour++) {
    struct value *values = flavour_values(flavour, COUNT, 1);
    struct exact_sum sum = {0};
    struct oracle_sum oracle = {0};
    for (size_t entered = 0, left = 0; left < COUNT;) {
      bool enters = entered < COUNT && entered - left <= entered % 13;
      struct value value = values[enters ? entered++ : left++];
      (enters ? exact_sum_add : exact_sum_remove)(&sum, value);
      oracle_change(&oracle, value, enters ? 1 : -1);
      for (int function = SUM_COUNT; function <= SUM_AVG; function++)
        assert_same_value(exact_sum_result(&sum, function), oracle_result(&oracle, function), left);
    }
    free(values);
  }
}

/* The vector starts `skipped` values into its arrays. */
static void check_every_function(struct job *job, enum flavour flavour, uint32_t count,
                                 uint32_t skipped, bool through_rows) {
  struct value *values = flavour_values(flavour, count + skipped, count);
  struct vector vector = sample_vector(job, values, count + skipped, through_rows);
  vector.bits += skipped;
  vector.tags = vector.tags ? vector.tags + skipped : NULL;
  struct summary summary = rig_summary(values, count + skipped);
  struct oracle_sum oracle = oracle_of(values + skipped, count);
  for (int function = SUM_COUNT; function <= SUM_AVG; function++)
    assert_same_value(kernel_sum(job, function, &vector, &summary, count),
                      oracle_result(&oracle, function), flavour);
  assert_same_value(kernel_sum(job, SUM_COUNT, NULL, NULL, count), value_integer(count), flavour);

  struct exact_sum sum = {0};
  exact_sum_add(&sum, value_integer(7));
  oracle_change(&oracle, value_integer(7), 1);
  assert_ran(job, job->backend->kernels->accumulate(job, &vector, &summary, count, &sum));
  for (int function = SUM_COUNT; function <= SUM_AVG; function++)
    assert_same_value(exact_sum_result(&sum, function), oracle_result(&oracle, function), flavour);
  free(values);
  job_rewind(job, 0);
}

static void sums_are_exact_for_any_values(void **state) {
  struct job *job = rig_job(state);
  for (int flavour = 0; flavour < FLAVOUR_COUNT; flavour++) {
    check_every_function(job, flavour, 0, 0, false);
    check_every_function(job, flavour, 1, 0, false);
    check_every_function(job, flavour, 37, 0, true);
    check_every_function(job, flavour, 4099, 1, false);
    check_every_function(job, flavour, 20001, 0, false);
    if (flavour <= FLAVOUR_INFINITIES)
      check_every_function(job, flavour, 530003, 0, flavour == FLAVOUR_SMALL_INTEGERS);
  }
}

static void count_takes_codes(void **state) {
  struct job *job = rig_job(state);
  struct value values[100];
  for (size_t i = 0; i < LENGTH_OF(values); i++)
    values[i] = i % 4 ? value_make(i % 4, i) : value_null();
  struct vector vector = rig_vector(job, values, 100);
  struct summary summary = rig_summary(values, 100);
  assert_same_value(kernel_sum(job, SUM_COUNT, &vector, &summary, 100), value_integer(75), 0);
}

enum { COPIES_OF_EACH = INT32_MAX };

/* A pass over that many copies of each of two values, which no test machine could hold. */
static bool run_on_copies(struct job *job, const struct sum_pass *pass, const void *values) {
  (void)job;
  struct partial_sum sum = {{0, 0}, 0};
  for (int i = 0; i < 2; i++) {
    struct partial_sum term = sum_term(pass, pass->kind, ((const struct value *)values)[i]);
    partial_sum_add(&sum, (struct partial_sum){wide_make(wide_number(term.total) * COPIES_OF_EACH),
                                               term.counts * COPIES_OF_EACH});
  }
  sum_write(pass, pass->kind, 0, sum);
  return true;
}

static void accumulators_hold_the_most_items_there_can_be(void **state) {
  struct job *job = rig_job(state);
  struct output out = rig_output(job, 1);
  for (int exponent = 40; exponent < 300; exponent++) {
    struct value values[] = {exponent % 2 ? value_integer(INT64_MIN) : value_real(-1),
                             value_real(ldexp(exponent % 3 ? 1 - 0x1p-53 : 0x1p-53 - 1, exponent))};
    struct summary summary = rig_summary(values, 2);
    struct sum_request request = {SUM_AVG, NULL, &summary};
    assert_ran(job,
               sum_passes_run(job, &request, 2U * COPIES_OF_EACH, out, 1, run_on_copies, values));
    struct oracle_sum oracle = {0};
    oracle_change(&oracle, values[0], COPIES_OF_EACH);
    oracle_change(&oracle, values[1], COPIES_OF_EACH);
    assert_same_value(value_make(out.tags[0], out.bits[0]), oracle_result(&oracle, SUM_AVG),
                      exponent);
  }
}

/* Steps through every combination of allowed values. False after the last. */
static bool choose_policy(struct policies *policies, int combination) {
  for (const struct policy_field *field = reduce_policy_fields; field->name; field++)
    if (field->choices) {
      *policy_value(policies, field) = field->choices[combination % field->choice_count].value;
      combination /= field->choice_count;
    }
  return combination == 0;
}

/* Quarters add up exactly in any order, so that fast sums must get the same bits too. */
static void every_policy_gives_the_same_bits(void **state) {
  enum { COUNT = 70001 };
  struct job *job = rig_job(state);
  const enum flavour flavours[] = {FLAVOUR_HUGE_INTEGERS, FLAVOUR_PRICES_AND_NULLS, FLAVOUR_MIXED};
  for (size_t i = 0; i < LENGTH_OF(flavours); i++) {
    bool fast = flavours[i] != FLAVOUR_PRICES_AND_NULLS;
    struct value *values = flavour_values(flavours[i], COUNT, 2);
    for (size_t j = 0; flavours[i] == FLAVOUR_MIXED && j < COUNT; j++)
      values[j] = value_real(value_as_real(values[j]) / 2);
    struct vector vector = rig_vector(job, values, COUNT);
    struct summary summary = rig_summary(values, COUNT);
    struct oracle_sum oracle = oracle_of(values, COUNT);
    rig_policies(state)->fast_sums = fast;
    for (int combination = 0; choose_policy(rig_policies(state), combination); combination++)
      assert_same_value(kernel_sum(job, SUM_AVG, &vector, &summary, COUNT),
                        oracle_result(&oracle, SUM_AVG), combination);
    free(values);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(removing_a_value_undoes_adding_it),
      ON_BOTH_BACKENDS(known_sums_are_right),
      ON_BOTH_BACKENDS(sums_are_exact_for_any_values),
      ON_BOTH_BACKENDS(count_takes_codes),
      ON_CPU(accumulators_hold_the_most_items_there_can_be),
      ON_GPU(every_policy_gives_the_same_bits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
