/* Who starts, and with what budget, after runs whose times are given. */
#include <math.h>

#include "ext/route/experience.h"
#include "tests/support/test.h"

static const struct evidence NONE = {.head_start_ms = QUICK_MS};

static struct experience weighed(double load_ms, double run_ms) {
  return (struct experience){.load_ms = load_ms, .run_ms = run_ms};
}

static bool kernels_follow_the_head_start(const struct experience *past) {
  return experience_patience(past, &NONE) == QUICK_MS;
}

static void sqlite_gets_four_times_the_estimate_unless_its_plan_is_slower(void **state) {
  (void)state;
  struct experience past = weighed(90, 10);
  assert_true(experience_patience(&past, &NONE) == 400);
  assert_true(experience_patience(&past, &(struct evidence){.plan_ms = 50}) == 400);
  assert_true(experience_patience(&past, &(struct evidence){.plan_ms = 100, .head_start_ms = 1}) ==
              1);
  assert_true(experience_patience(&past, &(struct evidence){.sure_ms = 100, .head_start_ms = 1}) ==
              0);
  past.run_ms = INFINITY;
  assert_true(experience_patience(&past, &(struct evidence){.sure_ms = 1e9}) == INFINITY);
}

static void repeats_pay_for_a_load(void **state) {
  (void)state;
  struct experience past = weighed(90, 10);
  int runs = 0;
  for (; !kernels_follow_the_head_start(&past) && runs < 99; runs++)
    experience_add_sqlite_run(&past, 30);
  assert_int_equal(runs, 3);
}

static void repeats_pay_for_nothing_where_sqlite_is_quicker(void **state) {
  (void)state;
  struct experience past = weighed(90, 10);
  for (int i = 0; i < 1000; i++)
    experience_add_sqlite_run(&past, 1);
  assert_true(experience_patience(&past, &NONE) == 400);
}

/* Returns how many of 1,000 runs the kernels get, if their estimate is 10 ms and SQLite needs 3. */
static int runs_in_kernels_that_take(double ms) {
  struct experience past = weighed(90, 10);
  int runs = 0;
  for (int i = 0; i < 1000; i++) {
    if (!kernels_follow_the_head_start(&past)) {
      experience_add_sqlite_run(&past, 3);
      continue;
    }
    experience_add_kernel_run(&past, ms);
    runs++;
  }
  return runs;
}

static void an_estimate_that_keeps_the_kernels_out_is_put_to_the_test(void **state) {
  (void)state;
  assert_int_equal(runs_in_kernels_that_take(0.5), 970);
  assert_int_equal(runs_in_kernels_that_take(10), 1);
}

static void the_load_is_blamed_only_while_paying_for_it_would_help(void **state) {
  (void)state;
  struct experience past = weighed(90, 40);
  char reason[REASON_BYTES];
  experience_explain_patience(&past, 30, reason);
  assert_non_null(strstr(reason, "loading its columns would take about 90.0 ms"));
  experience_explain_patience(&past, 2, reason);
  assert_non_null(strstr(reason, "not proved slower than the kernels, which need about 40.0 ms"));
  experience_add_sqlite_run(&past, 95);
  experience_explain_patience(&past, 95, reason);
  assert_non_null(strstr(reason, "not proved slower"));
}

static void loads_that_each_commit_undoes_cost_a_small_share(void **state) {
  (void)state;
  struct experience past = weighed(30, 1);
  int loads = 0;
  for (int i = 0; i < 1000; i++) {
    past.load_ms = 30;
    if (kernels_follow_the_head_start(&past)) {
      experience_add_kernel_run(&past, 1);
      loads++;
    } else {
      experience_add_sqlite_run(&past, 10);
    }
  }
  assert_in_range(loads, 15, 25);
  past.load_ms = 0;
  assert_true(kernels_follow_the_head_start(&past));
}

static void the_head_start_counts_against_the_kernels(void **state) {
  (void)state;
  struct experience past = weighed(0, 1);
  for (int i = 0; i < 2; i++) {
    experience_add_kernel_run(&past, 1);
    experience_add_sqlite_run(&past, 1.8);
  }
  assert_false(kernels_follow_the_head_start(&past));
  assert_true(experience_patience(&past, &(struct evidence){0}) == 0);
}

static void one_slow_sample_decides_nothing(void **state) {
  (void)state;
  struct experience past = weighed(0, 10);
  experience_add_sqlite_run(&past, 1);
  experience_add_sqlite_run(&past, 5000);
  assert_false(kernels_follow_the_head_start(&past));
  experience_add_sqlite_run(&past, 500);
  experience_add_kernel_run(&past, 9000);
  assert_true(kernels_follow_the_head_start(&past));
  experience_add_kernel_run(&past, 9000);
  assert_false(kernels_follow_the_head_start(&past));
}

static void failures_cost_an_ever_smaller_share(void **state) {
  (void)state;
  struct experience past = weighed(0, 10);
  int attempts = 0;
  for (int i = 0; i < 1000; i++) {
    if (kernels_follow_the_head_start(&past)) {
      experience_add_failure(&past, 130);
      attempts++;
    }
    experience_add_sqlite_run(&past, 100);
  }
  assert_in_range(attempts, 2, 7);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sqlite_gets_four_times_the_estimate_unless_its_plan_is_slower),
      cmocka_unit_test(repeats_pay_for_a_load),
      cmocka_unit_test(repeats_pay_for_nothing_where_sqlite_is_quicker),
      cmocka_unit_test(an_estimate_that_keeps_the_kernels_out_is_put_to_the_test),
      cmocka_unit_test(the_load_is_blamed_only_while_paying_for_it_would_help),
      cmocka_unit_test(loads_that_each_commit_undoes_cost_a_small_share),
      cmocka_unit_test(the_head_start_counts_against_the_kernels),
      cmocka_unit_test(one_slow_sample_decides_nothing),
      cmocka_unit_test(failures_cost_an_ever_smaller_share)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
