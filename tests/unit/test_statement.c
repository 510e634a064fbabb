/* What statement_examine proves of a statement, and what it declines to. */
#include "ext/bind/statement.h"
#include "tests/support/plan_rig.h"

/* A virtual table's rowid is never one of its columns. */
static struct schema declared(void) {
  struct schema schema = plan_rig_schema;
  schema.rowid = --schema.column_count;
  return schema;
}

static struct statement examined(const char *sql) {
  struct statement statement;
  struct status status = {0};
  struct schema schema = declared();
  assert_true(statement_examine(&plan_rig_arena, sql, &schema, &statement, &status));
  assert_int_equal(status.code, STATUS_OK);
  return statement;
}

static const char *name_of(int column) {
  return column == declared().rowid ? "rowid" : plan_rig_schema.columns[column].name;
}

static const char *tests_of(struct statement statement) {
  static const char *const operations[] = {"=", "!=", "<", "<=", ">", ">=", "is", "is-not"};
  const char *text = "";
  for (int i = 0; i < statement.test_count; i++) {
    const struct constraint *test = &statement.tests[i];
    const char *null_test = test->operation == OP_IS ? "null" : "notnull";
    text = text_of("%s%s%s %s", text, i ? ", " : "", name_of(test->column),
                   test->against == AGAINST_VALUE  ? operations[test->operation - OP_EQUAL]
                   : test->against == AGAINST_LIST ? "in"
                                                   : null_test);
  }
  return text;
}

static const char *calls_of(struct statement statement) {
  static const char *const kinds[] = {"count", "sum", "total", "avg", "min", "max", "percentile"};
  const char *text = "";
  for (int i = 0; i < statement.call_count; i++) {
    const struct statement_call *call = &statement.calls[i];
    text = text_of("%s%s%s(%s) ", text, kinds[call->kind], call->percent ? call->percent : "",
                   name_of(call->column));
  }
  text = text_of("%sby", text);
  for (int i = 0; i < statement.group_count; i++)
    text = text_of("%s %s", text, name_of(statement.group_columns[i]));
  return text;
}

static void where_terms_are_listed_with_the_column_on_the_left(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"k = ? AND x BETWEEN -1 AND +2.5", "k =, x >=, x <="},
      {"(1 < k AND ?2 >= g.x) AND (:a <> s AND @b IS \"end\")", "k >, x <=, s !=, end is"},
      {"'a' > s AND x'00' <= u AND k < $c AND k IS NOT 1", "s <, u >=, k <, k is-not"},
      {"k ISNULL AND x IS NULL AND s NOT NULL AND u IS DISTINCT FROM NULL",
       "k null, x null, s notnull, u notnull"},
      {"s IN ('a', ?, NULL) AND k IN (1) AND _rowid_ > 5 AND k = TRUE", "s in, k =, rowid >, k ="}};
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    struct statement statement = examined(text_of("SELECT * FROM g WHERE %s", cases[i][0]));
    assert_true(statement.plain);
    assert_string_equal(tests_of(statement), cases[i][1]);
  }
}

static void the_table_is_named(void **state) {
  (void)state;
  struct statement statement = examined("/* a */ select 1 from temp.[a b] as c; -- d");
  assert_true(statement.plain);
  assert_string_equal(statement.database, "temp");
  assert_string_equal(statement.table, "a b");
  assert_null(examined("SELECT 1 FROM g").database);
}

static void any_other_where_term_is_not_plain(void **state) {
  (void)state;
  static const char *const terms[] = {"x = 50 OR k = 5",
                                      "x > k",
                                      "x",
                                      "1 = 1",
                                      "NOT x = 1",
                                      "x + 1 = 2",
                                      "+x = 2",
                                      "x = 1 + 1",
                                      "s = CAST(5 AS INT)",
                                      "s = -CAST(5 AS INT)",
                                      "s = 'a' COLLATE NOCASE",
                                      "s COLLATE NOCASE = 'a'",
                                      "k NOT IN (1, 2)",
                                      "k NOT BETWEEN 1 AND 2",
                                      "k IN ()",
                                      "k IN (1, x)",
                                      "k BETWEEN 1 AND x",
                                      "1 BETWEEN k AND 2",
                                      "k IN (SELECT 1)",
                                      "k IN g",
                                      "s LIKE 'a%'",
                                      "k IS TRUE",
                                      "k IS NOT FALSE",
                                      "(k, x) > (1, 5)",
                                      "s = \"text\"",
                                      "alias = 1",
                                      "k = alias",
                                      "k = false",
                                      "oid = 1",
                                      "k = abs(1)",
                                      "k = $a(b)"};
  for (size_t i = 0; i < LENGTH_OF(terms); i++) {
    struct statement statement = examined(text_of("SELECT gpu_sum(x), k AS alias, k AS false, k AS "
                                                  "oid FROM g WHERE k = 1 AND (%s) GROUP BY k",
                                                  terms[i]));
    if (statement.plain || !statement.declined)
      fail_msg("plain: %s", terms[i]);
  }
}

static void any_other_statement_is_not_plain(void **state) {
  (void)state;
  static const char *const statements[] = {
      "",
      "SELECT gpu_sum(x) FROM g, h",
      "SELECT gpu_sum(x) FROM g JOIN g",
      "SELECT gpu_sum(x) FROM g(1)",
      "SELECT gpu_sum(x) FROM (SELECT * FROM g)",
      "SELECT gpu_sum(x), (SELECT 1 FROM g) FROM g",
      "SELECT gpu_sum(x) FROM g LIMIT (SELECT 1 FROM g)",
      "SELECT gpu_sum(x) FROM g UNION ALL SELECT x FROM g",
      "SELECT gpu_sum(x) FROM g; SELECT 1",
      "WITH g AS (SELECT * FROM h) SELECT gpu_sum(x) FROM g",
      "INSERT INTO h SELECT gpu_sum(x) FROM g",
      "UPDATE h SET a = 1",
      "CREATE VIEW v AS SELECT gpu_sum(x) FROM g",
      "SELECT gpu_sum(x) FROM g GROUP BY k HAVING typeof(k) = 'integer'",
      "SELECT gpu_sum(x) FROM g GROUP BY s HAVING gpu_sum(x) > 0 AND s = CAST(5 AS INT)",
      "SELECT gpu_sum(x) FROM g GROUP BY s HAVING (0 AND count(*)) OR s = CAST(5 AS INT)",
      "SELECT gpu_sum(x) AS k FROM g GROUP BY k HAVING k + 0"};
  for (size_t i = 0; i < LENGTH_OF(statements); i++) {
    struct statement statement = examined(statements[i]);
    if (statement.plain || !statement.declined)
      fail_msg("plain: %s", statements[i]);
  }
}

static void gpu_aggregates_of_columns_take_one_step(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"SELECT gpu_sum(x) FROM g", "sum(x) by"},
      {"SELECT round(GPU_AVG(g.x), 2), gpu_avg((X)) / ?, max(gpu_min(s), gpu_max(s)) FROM g;",
       "avg(x) min(s) max(s) by"},
      {"SELECT k, gpu_sum(x) FROM g WHERE k = ? AND x BETWEEN 1 AND 2 GROUP BY k"
       " HAVING gpu_sum(x) > 5 ORDER BY 2 DESC LIMIT 3",
       "sum(x) by k"},
      {"SELECT s AS a, k, gpu_count(id) AS x, gpu_total(n) AS b FROM g GROUP BY a, 2"
       " HAVING b > 1 AND k > 0 ORDER BY x, upper(s) COLLATE NOCASE, gpu_max(u)",
       "count(id) total(n) max(u) by s k"},
      {"SELECT gpu_median(x), gpu_percentile(x, 50), gpu_percentile(x, 050),"
       " gpu_percentile(x, 99.5) FROM g",
       "percentile(x) percentile50(x) percentile99.5(x) by"},
      {"CREATE TEMP TABLE IF NOT EXISTS a AS SELECT gpu_sum(x) FROM g", "sum(x) by"}};
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    struct statement statement = examined(cases[i][0]);
    if (!statement.plain || statement.declined)
      fail_msg("%s: %s", cases[i][0], statement.declined);
    assert_string_equal(calls_of(statement), cases[i][1]);
  }
}

static void whatever_could_notice_skipped_rows_is_plain_but_declined(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"SELECT x, own(s), random() FROM g ORDER BY x", "neither a GROUP BY key"},
      {"SELECT k FROM g GROUP BY k", "no gpu_ aggregate"},
      {"SELECT gpu_sum(x), sum(x) FROM g", "not a gpu_ function"},
      {"SELECT gpu_sum(x) FROM g GROUP BY k HAVING count(*) > 1", "not a gpu_ function"},
      {"SELECT gpu_sum(x) FROM g GROUP BY k ORDER BY max(x)", "not a gpu_ function"},
      {"SELECT gpu_sum(x), own(1) FROM g", "might be an aggregate"},
      {"SELECT gpu_sum(x), upper(1, 2) FROM g", "might be an aggregate"},
      {"SELECT gpu_sum(x), gpu_count(rowid) FROM g", "not a declared column"},
      {"SELECT gpu_sum(x + 1) FROM g", "not a declared column"},
      {"SELECT gpu_max(s COLLATE NOCASE) FROM g", "not a declared column"},
      {"SELECT gpu_count(*) FROM g", "not a declared column"},
      {"SELECT k AS a FROM g GROUP BY k ORDER BY gpu_sum(a)", "not a declared column"},
      {"SELECT gpu_sum(DISTINCT x) FROM g", "DISTINCT or FILTER"},
      {"SELECT gpu_sum(x) FILTER (WHERE k) FROM g", "DISTINCT or FILTER"},
      {"SELECT gpu_percentile(x, ?) FROM g", "not a numeric literal"},
      {"SELECT gpu_sum(x) OVER () FROM g", "a window"},
      {"SELECT gpu_sum(x) FROM g ORDER BY ntile(2) OVER (GROUPS 1 PRECEDING)", "a window"},
      {"SELECT DISTINCT gpu_sum(x) FROM g GROUP BY k", "DISTINCT"},
      {"SELECT *, gpu_sum(x) FROM g", "selects *"},
      {"SELECT s, gpu_sum(x) FROM g GROUP BY k", "neither a GROUP BY key"},
      {"SELECT rowid, gpu_sum(x) FROM g", "neither a GROUP BY key"},
      {"SELECT gpu_sum(x) AS x FROM g GROUP BY k HAVING x > 1", "neither a GROUP BY key"},
      {"SELECT gpu_sum(x) AS x FROM g GROUP BY k ORDER BY -x", "neither a GROUP BY key"},
      {"SELECT gpu_sum(x), \"text\" FROM g", "neither a column nor an alias"},
      {"SELECT gpu_sum(x) FROM g GROUP BY k % 2", "a GROUP BY term"},
      {"SELECT gpu_sum(x) FROM g GROUP BY s COLLATE NOCASE", "a GROUP BY term"},
      {"SELECT gpu_sum(x) FROM g GROUP BY rowid", "a GROUP BY term"},
      {"SELECT gpu_sum(x), gpu_min(x) AND 0 FROM g", "may drop"},
      {"SELECT gpu_sum(x), gpu_min(x) IN () FROM g", "may drop"},
      {"SELECT gpu_sum(x) FROM g ORDER BY gpu_min(x)", "may drop"}};
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    struct statement statement = examined(cases[i][0]);
    if (!statement.plain || !statement.declined || !strstr(statement.declined, cases[i][1]))
      fail_msg("%s: %s", cases[i][0], statement.declined ? statement.declined : "accepted");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(where_terms_are_listed_with_the_column_on_the_left),
      cmocka_unit_test(the_table_is_named),
      cmocka_unit_test(any_other_where_term_is_not_plain),
      cmocka_unit_test(any_other_statement_is_not_plain),
      cmocka_unit_test(gpu_aggregates_of_columns_take_one_step),
      cmocka_unit_test(whatever_could_notice_skipped_rows_is_plain_but_declined)};
  return cmocka_run_group_tests(tests, plan_rig_set_up, plan_rig_tear_down);
}
