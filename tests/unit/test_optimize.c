/* What each pass of the optimizer does to a plan, and what it must leave alone. That the rows stay
 * SQLite's is for the tests in tests/sql. */
#include "tests/support/plan_rig.h"

static void assert_each_becomes(optimizer_pass *pass, const char *const (*cases)[2], size_t count) {
  for (size_t i = 0; i < count; i++)
    assert_string_equal(plan_after(pass, cases[i][0]), cases[i][1]);
}

static void a_limit_moves_into_the_sort_just_below(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"SELECT k FROM t ORDER BY x LIMIT 2, 3", "scan t; sort by x limit 3 offset 2"},
      {"SELECT k FROM (SELECT k FROM t ORDER BY x) LIMIT 3", "scan t; sort by x limit 3"},
      {"SELECT k FROM (SELECT k FROM t ORDER BY x LIMIT 5) LIMIT 3",
       "scan t; sort by x limit 5; limit 3"},
      {"SELECT k FROM (SELECT k FROM t ORDER BY x) WHERE k LIMIT 3",
       "scan t; sort by x; filter k; limit 3"}};
  assert_each_becomes(limit_sorts, cases, LENGTH_OF(cases));
}

static void columns_that_nothing_reads_are_not_computed(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"SELECT b FROM (SELECT min(k) a, sum(x) b, max(x) c FROM t) WHERE c",
       "scan t; aggregate: sum(x), max(x); filter max(x)"},
      {"SELECT k FROM (SELECT k, rank() OVER (ORDER BY k), lag(sum(x)) OVER (ORDER BY k) FROM t "
       "GROUP BY k)",
       "scan t; group by k; window order by k"}};
  assert_each_becomes(prune_columns, cases, LENGTH_OF(cases));
}

static void assert_becomes(optimizer_pass *pass, const char *select, const char *words) {
  assert_string_equal(plan_after(pass, select), words);
}

static void what_every_arm_of_an_or_tests_comes_out(void **state) {
  (void)state;
  assert_becomes(
      factor_conditions,
      "SELECT 1 FROM t a, t b WHERE a.k = b.k AND a.x > 1 OR a.k = b.k AND a.x < 0 AND b.x",
      "scan t as a; scan t as b; join; filter a.k = b.k AND (a.x > 1 OR a.x < 0) AND (a.x > 1 OR "
      "a.x < 0 AND b.x)");
  assert_becomes(factor_conditions, "SELECT 1 FROM t a, t b WHERE a.k OR b.k",
                 "scan t as a; scan t as b; join; filter a.k OR b.k");
}

static void a_correlated_where_becomes_the_joins_condition(void **state) {
  (void)state;
  assert_becomes(pull_up_conditions,
                 "SELECT EXISTS (SELECT 1 FROM t b WHERE b.k = a.k AND b.x) FROM t a",
                 "scan t as a; scan t as b; filter b.x; mark join as subquery1 on b.k = a.k");
  assert_becomes(pull_up_conditions,
                 "SELECT a.x IN (SELECT max(x) FROM t b WHERE b.k = a.k) FROM t a",
                 "scan t as a; scan t as b; filter b.k = a.k; aggregate: max(b.x); mark join as "
                 "subquery1 on a.x = max(b.x)");
}

static void only_a_whole_term_becomes_a_semi_join(void **state) {
  (void)state;
  assert_becomes(semi_joins, "SELECT 1 FROM t a WHERE x AND k NOT IN (SELECT id FROM t b)",
                 "scan t as a; scan t as b; anti join on a.k = b.id; filter a.x");
  assert_becomes(
      semi_joins, "SELECT 1 FROM t a WHERE x OR k IN (SELECT id FROM t b)",
      "scan t as a; scan t as b; mark join as subquery1 on a.k = b.id; filter a.x OR subquery1");
}

static void filters_go_down_as_far_as_is_safe(void **state) {
  (void)state;
  assert_becomes(
      push_filters, "SELECT 1 FROM t a, t b JOIN t c ON c.k = b.k WHERE a.k = b.k AND c.x",
      "scan t as a; scan t as b; scan t as c; filter c.x; join on c.k = b.k AND a.k = b.k");
  assert_becomes(
      push_filters, "SELECT 1 FROM t a LEFT JOIN t b ON a.x AND b.x WHERE b.k IS NULL AND a.k",
      "scan t as a; filter a.k; scan t as b; filter b.x; left join on a.x; filter b.k IS NULL");
  assert_becomes(push_filters, "SELECT 1 FROM t a LEFT JOIN t b USING (id) WHERE b.k > 0",
                 "scan t as a; scan t as b; filter b.k > 0; join on a.id = b.id");
  assert_becomes(push_filters, "SELECT 1 FROM (SELECT k FROM t LIMIT 5) a, t b WHERE a.k",
                 "scan t; limit 5; filter t.k; scan t as b; join");
}

static void a_list_filters_one_input_of_a_join(void **state) {
  (void)state;
  assert_becomes(
      NULL, "SELECT 1 FROM t a JOIN t b USING (id) WHERE b.k IN (SELECT k FROM t c)",
      "scan t as a; scan t as b; scan t as c; semi join on b.k = c.k; join on a.id = b.id");
}

static void a_correlated_subquery_runs_once_for_all_rows(void **state) {
  (void)state;
  assert_becomes(
      decorrelate, "SELECT (SELECT sum(x) FROM t b WHERE b.k = a.k) FROM t a",
      "scan t as a; correlate by a.k; domain; domain; scan t as b; join; filter b.k = domain.a.k; "
      "group by domain.number: sum(b.x); left join on domain.number = domain.number; project: "
      "sum(b.x), domain.number, domain.a.k; project as subquery1: sum(b.x), number, outer; "
      "first-match join on number = subquery1.number");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_limit_moves_into_the_sort_just_below),
      cmocka_unit_test(columns_that_nothing_reads_are_not_computed),
      cmocka_unit_test(what_every_arm_of_an_or_tests_comes_out),
      cmocka_unit_test(a_correlated_where_becomes_the_joins_condition),
      cmocka_unit_test(only_a_whole_term_becomes_a_semi_join),
      cmocka_unit_test(filters_go_down_as_far_as_is_safe),
      cmocka_unit_test(a_list_filters_one_input_of_a_join),
      cmocka_unit_test(a_correlated_subquery_runs_once_for_all_rows)};
  return cmocka_run_group_tests(tests, plan_rig_set_up, plan_rig_tear_down);
}
