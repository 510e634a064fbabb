/* What is outside the subset, or simply wrong, fails with a message that says why. */
#include "tests/support/plan_rig.h"

static void assert_each_refused(const char *pattern, const char *const (*cases)[2], size_t count,
                                const char *advice) {
  for (size_t i = 0; i < count; i++) {
    const char *text = text_of(pattern, cases[i][0]);
    assert_plan_refused(text, cases[i][1]);
    assert_plan_refused(text, advice);
  }
}

static void other_collations_are_refused(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"SELECT k FROM t ORDER BY o", "the collation \"own\""},
      {"SELECT count(*) FROM t GROUP BY s COLLATE german", "the collation \"german\""},
      {"SELECT DISTINCT * FROM t", "the collation \"own\""}};
  assert_each_refused("%s", cases, LENGTH_OF(cases), "name it with COLLATE");
}

static void other_expressions_are_refused(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"random()", "random is not supported, since its value changes"},
      {"load_extension('a')", "the function load_extension()"},
      {"\"a(); --\"(1)", "the function a(); --()"},
      {"gpu_upper(s)", "the function gpu_upper()"},
      {"s REGEXP 'a'", "the function REGEXP()"},
      {"json_array(s)", "the function json_array()"},
      {"o = s", "the collation \"own\""},
      {"o IN ('a', 'b')", "the collation \"own\""},
      {"nullif(o, s)", "the collation \"own\""},
      {"min(o)", "the collation \"own\""},
      {"rank() OVER (PARTITION BY o)", "the collation \"own\""}};
  assert_each_refused("SELECT %s FROM t", cases, LENGTH_OF(cases), "is not supported");
}

static void near_misses_are_accepted(void **state) {
  (void)state;
  plan_of(
      "SELECT o, upper(o), s = o, o LIKE 'a', date(s, 'subsec'), date(iif(s = 'now', c, s)),"
      " strftime('now', s), gpu_max(o) OVER () FROM t WHERE o NOTNULL ORDER BY o COLLATE NOCASE");
  assert_plan_like_stock("SELECT k FROM (t) WHERE k");
  assert_plan_like_stock("SELECT a.k FROM ((SELECT k FROM (main.t b) WHERE b.k)) a");
}

static void mistakes_are_named(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"", "expected a table's name or a SELECT"},
      {"t, t", "near \",\": expected only a table's name"},
      {"DELETE FROM t", "near \"DELETE\""},
      {"SELECT k FROM t; DROP TABLE t", "near \";\": expected the end of the SELECT"},
      {"SELECT *", "* needs a table in FROM"},
      {"SELECT k FROM t a, t b", "ambiguous column name \"k\""},
      {"SELECT 1 FROM t a JOIN t b USING (z)", "column \"z\", which is not in both tables"},
      {"SELECT 1 FROM t a LEFT JOIN t b ON c.k, t c", "reads a table to its right"},
      {"SELECT a.k AS m FROM t a JOIN (t b JOIN t c ON m)", "the alias \"m\" is not supported"},
      {"SELECT (SELECT a.k AS x FROM (SELECT 1 AS k) a LEFT JOIN (SELECT 2) ON x) FROM t",
       "the alias \"x\" is not supported"},
      {"SELECT (SELECT t.k AS z FROM t b GROUP BY b.k HAVING sum(z)) FROM t",
       "sum() of an outer query's columns alone"},
      {"SELECT (SELECT 1 AS z FROM t b GROUP BY b.k HAVING sum(z + t.k)) FROM t",
       "sum() of an outer query's columns alone"},
      {"SELECT k FROM t UNION SELECT k, x FROM t", "have 1 and 2 columns"},
      {"SELECT (SELECT k, x FROM t)", "row value"},
      {"SELECT (k, x) = (1, 2, 3) FROM t", "row value"},
      {"WITH a(p, q) AS (SELECT 1) SELECT * FROM a", "a has 1 values for 2 columns"},
      {"SELECT count(DISTINCT x) OVER () FROM t", "DISTINCT cannot be used in count() with OVER"},
      {"SELECT group_concat(DISTINCT s, k) FROM t", "must have exactly one argument"},
      {"SELECT sum(x ORDER BY k) OVER () FROM t", "ORDER BY cannot be used in sum() with OVER"},
      {"SELECT abs(x ORDER BY k) FROM t", "is not an aggregate, and takes no ORDER BY"},
      {"SELECT k FROM t INDEXED BY i", "INDEXED BY"},
      {"SELECT k + FROM t", "near \"FROM\": expected an expression"},
      {"SELECT k NOT 1 FROM t", "expected IN, BETWEEN"},
      {"SELECT (k", "at the end: expected \")\""},
      {"SELECT order FROM t", "near \"order\""},
      {"SELECT 'a FROM t", "unrecognized token \"'a FROM t\""},
      {"SELECT x'1' FROM t", "unrecognized token \"x'1'\""},
      {"SELECT 1e FROM t", "unrecognized token \"1e\""},
      {"SELECT k ! 1 FROM t", "unrecognized token \"!\""},
      {"SELECT 0x10000000000000000 FROM t", "does not fit in 64 bits"},
      {"SELECT -0x8000000000000000 FROM t", "does not fit in 64 bits"},
      {"SELECT prcie FROM t", "no column \"prcie\" in main.t"},
      {"SELECT k FROM t WHERE s = \"text\"", "no column \"text\" in main.t"},
      {"SELECT \"true\" FROM t", "no column \"true\""},
      {"SELECT t.k FROM t AS a", "no column \"t.k\""},
      {"SELECT temp.t.k FROM t", "no column \"temp.t.k\""},
      {"SELECT k AS y, y FROM t", "no column \"y\""},
      {"SELECT rowid FROM (SELECT * FROM t)", "no column \"rowid\" in the nested SELECT"},
      {"SELECT a.* FROM t", "no table \"a\" in FROM"},
      {"SELECT k FROM t ORDER BY 2", "ORDER BY 2 is out of range"},
      {"SELECT k FROM t GROUP BY -1", "GROUP BY -1 is out of range"},
      {"SELECT k FROM t LIMIT k", "must be constants"},
      {"SELECT k FROM t LIMIT 1 OFFSET count(*)", "must be constants"},
      {"SELECT 1 AS y FROM t LIMIT y", "no column \"y\""},
      {"SELECT k FROM t HAVING k", "HAVING needs GROUP BY"},
      {"SELECT k FROM t ORDER BY sum(x)", "an aggregate in ORDER BY needs GROUP BY"},
      {"SELECT sum(x) AS y FROM t WHERE y", "an aggregate cannot be used in WHERE"},
      {"SELECT sum(x) FROM t GROUP BY 1", "an aggregate cannot be used in GROUP BY"},
      {"SELECT sum(sum(x)) FROM t", "an aggregate cannot be used in an aggregate"},
      {"SELECT sum(x) FILTER (WHERE count(*)) FROM t", "an aggregate cannot be used in FILTER"},
      {"SELECT rank() OVER () AS y FROM t WHERE y", "a window function cannot be used in WHERE"},
      {"SELECT sum(x) FROM t HAVING rank() OVER ()", "a window function cannot be used in HAVING"},
      {"SELECT lag(rank() OVER ()) OVER () FROM t", "cannot be used in a window function"},
      {"SELECT rank() OVER (ORDER BY rank() OVER ()) FROM t", "cannot be used in a window;"},
      {"SELECT rank() FROM t", "rank() needs an OVER clause"},
      {"SELECT abs(x) OVER () FROM t", "takes no OVER"},
      {"SELECT lag(x) FILTER (WHERE k) OVER () FROM t", "takes no FILTER"},
      {"SELECT substr(s) FROM t", "wrong number of arguments to substr(): 1"},
      {"SELECT percentile(x, k) FROM t", "a constant from 0 to 100"},
      {"SELECT percentile(x, 101) FROM t", "a constant from 0 to 100"},
      {"SELECT rank() OVER w FROM t", "no window \"w\""},
      {"SELECT rank() OVER w FROM t WINDOW w AS (w)", "no window \"w\""},
      {"SELECT rank() OVER (w PARTITION BY k) FROM t WINDOW w AS ()", "override the PARTITION BY"},
      {"SELECT rank() OVER (w ORDER BY k) FROM t WINDOW w AS (ORDER BY x)", "the ORDER BY of"},
      {"SELECT rank() OVER (w) FROM t WINDOW w AS (ROWS 1 PRECEDING)", "override the frame"}};
  assert_each_refused("%s", cases, LENGTH_OF(cases), "");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(other_collations_are_refused),
                                     cmocka_unit_test(other_expressions_are_refused),
                                     cmocka_unit_test(near_misses_are_accepted),
                                     cmocka_unit_test(mistakes_are_named)};
  return cmocka_run_group_tests(tests, plan_rig_set_up, plan_rig_tear_down);
}
