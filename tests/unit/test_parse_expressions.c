/* An expression, once bound and printed, means to SQLite what its text does. */
#include "tests/support/plan_rig.h"

#define PICK(seed, choices) ((choices)[random_below(seed, LENGTH_OF(choices))])

static const char *const columns[] = {"id", "k", "x", "n", "s", "c", "r", "u", "end"};

static const char *const literals[] = {"NULL", "0",     "1",     "2",    "-3",   "2.5",  "1.0",
                                       "'1'",  "'1 '",  "'2.5'", "'02'", "'a'",  "'A'",  "'a '",
                                       "''",   "x'31'", "0x2",   "1e0",  "TRUE", "false"};

/* Each # is an operand. Without parentheses around them, these test precedence too. */
static const char *const forms[] = {"(#)",
                                    "(#)",
                                    "- #",
                                    "+#",
                                    "~#",
                                    "NOT #",
                                    "# + #",
                                    "# - #",
                                    "# * #",
                                    "# / #",
                                    "# % #",
                                    "# & #",
                                    "# | #",
                                    "# << #",
                                    "# >> #",
                                    "# || #",
                                    "# = #",
                                    "# == #",
                                    "# != #",
                                    "# <> #",
                                    "# < #",
                                    "# <= #",
                                    "# > #",
                                    "# >= #",
                                    "(#) = (#)",
                                    "(#) < (#)",
                                    "# IS #",
                                    "# IS NOT #",
                                    "# IS DISTINCT FROM #",
                                    "# IS NOT DISTINCT FROM #",
                                    "# ISNULL",
                                    "# NOTNULL",
                                    "# NOT NULL",
                                    "# IS TRUE",
                                    "# IS NOT FALSE",
                                    "# AND #",
                                    "# OR #",
                                    "# BETWEEN (#) AND #",
                                    "# NOT BETWEEN (#) AND #",
                                    "# IN (#)",
                                    "# IN (#, #)",
                                    "# NOT IN (#, #, #)",
                                    "# IN ('1', 2, 'A', 2.5)",
                                    "# LIKE #",
                                    "# NOT GLOB #",
                                    "(# NOT LIKE (#) ESCAPE '1')",
                                    "# COLLATE NOCASE",
                                    "# COLLATE rtrim",
                                    "# COLLATE \"BINARY\"",
                                    "CAST(# AS TEXT)",
                                    "CAST(# AS INTEGER)",
                                    "CAST(# AS REAL)",
                                    "CAST(# AS NUMERIC)",
                                    "CAST(# AS BLOB)",
                                    "CASE WHEN # THEN # END",
                                    "CASE WHEN # THEN # WHEN # THEN # ELSE # END",
                                    "CASE # WHEN # THEN # WHEN # THEN # ELSE # END",
                                    "coalesce(#, #, #)",
                                    "ifnull(#, #)",
                                    "nullif(#, #)",
                                    "iif(#, #, #)",
                                    "min(#, #)",
                                    "max(#, #, #)",
                                    "abs(# % 9)",
                                    "likely(#)",
                                    "likelihood(#, 0.5)",
                                    "upper(#)",
                                    "length(#)",
                                    "substr(#, 1, 2)",
                                    "replace(#, 'a', 'b')",
                                    "round(#)",
                                    "typeof(#)",
                                    "trim(#)"};

static const char *random_expression(uint64_t *seed, int depth) {
  if (depth == 0 || random_below(seed, 8) == 0)
    return random_below(seed, 3) ? PICK(seed, columns) : PICK(seed, literals);
  const char *form = PICK(seed, forms), *text = "";
  while (strstr(form, "DISTINCT FROM") && !stock_has_syntax_of_3_39())
    form = PICK(seed, forms);
  for (const char *hole; (hole = strchr(form, '#')); form = hole + 1)
    text = text_of("%s%.*s%s", text, (int)(hole - form), form, random_expression(seed, depth - 1));
  return text_of("%s%s", text, form);
}

static void assert_each_like_stock(const char *const *expressions, size_t count) {
  for (size_t i = 0; i < count; i++)
    assert_plan_like_stock(text_of("SELECT %s FROM t", expressions[i]));
}

static void random_expressions_mean_what_stock_makes_of_them(void **state) {
  (void)state;
  uint64_t seed = 1;
  for (int round = 0; round < 4000; round++)
    assert_plan_like_stock(text_of("SELECT %s FROM t", random_expression(&seed, 1 + round % 4)));
}

static void nested_results_keep_their_affinity_and_collation(void **state) {
  (void)state;
  uint64_t seed = 2;
  for (int round = 0; round < 1000; round++) {
    const char *inner = "id";
    for (size_t i = 1; i < LENGTH_OF(columns); i++)
      inner = text_of("%s, %s AS \"%s\"", inner, random_expression(&seed, 1), columns[i]);
    assert_plan_like_stock(
        text_of("SELECT %s FROM (SELECT %s FROM t)", random_expression(&seed, 2), inner));
  }
}

static void every_pair_of_operands_compares_as_in_stock(void **state) {
  (void)state;
  static const char *const operands[] = {"id",
                                         "k",
                                         "x",
                                         "s",
                                         "c",
                                         "r",
                                         "u",
                                         "end",
                                         "+k",
                                         "+c",
                                         "(s || '')",
                                         "(k + 0)",
                                         "1",
                                         "'1'",
                                         "'a'",
                                         "1.0",
                                         "CAST(u AS TEXT)",
                                         "CAST(c AS BLOB)",
                                         "CAST(s AS INT)",
                                         "s COLLATE NOCASE",
                                         "upper(s COLLATE RTRIM)",
                                         "coalesce(k, s)"};
  for (size_t i = 0; i < LENGTH_OF(operands); i++)
    for (size_t j = 0; j < LENGTH_OF(operands); j++) {
      const char *a = operands[i], *b = operands[j];
      assert_plan_like_stock(text_of("SELECT %s = %s, %s < %s, %s IN (%s, %s, 9), nullif(%s, %s),"
                                     " max(%s, %s), CASE %s WHEN %s THEN 1 END FROM t",
                                     a, b, a, b, a, b, b, a, b, a, b, a, b));
    }
}

/* The allow-list says what each function can return, and conversions are left out on its word. */
static void every_allowed_function_compares_as_in_stock(void **state) {
  (void)state;
  static const char *const lists[] = {"u", "id", "u, 1", "s, u", "id, '$'", "u, 'a', 2"};
  sqlite3_stmt *names;
  sqlite3_prepare_v2(plan_rig_db, "SELECT DISTINCT name FROM pragma_function_list WHERE type = 's'",
                     -1, &names, NULL);
  int compared = 0;
  while (sqlite3_step(names) == SQLITE_ROW)
    for (size_t i = 0; i < LENGTH_OF(lists); i++) {
      const char *call = text_of("\"%w\"(%s)", sqlite3_column_text(names, 0), lists[i]);
      const char *text = text_of("SELECT %s < k, %s < s FROM t", call, call);
      struct status status;
      const struct plan *plan = plan_try(text, &plan_rig_schema, &status);
      if (!plan || !plan_is_whole_table(plan)) /* as it is not with min or max of one argument */
        continue;
      struct answer stock = answer_of(plan_rig_db, text, NULL);
      if (!stock.error)
        assert_plan_like_stock(text);
      compared += !stock.error;
      answer_free(&stock);
    }
  sqlite3_finalize(names);
  assert_true(compared > 100);
}

static void literals_and_tokens_are_read_as_stock_reads_them(void **state) {
  (void)state;
  static const char *const expressions[] = {
      "9223372036854775807, 9223372036854775808, -9223372036854775808, -9223372036854775809",
      "-(9223372036854775808), - -9223372036854775808, 99999999999999999999999",
      "0xFFFFFFFFFFFFFFFF, -0x7fffffffffffffff, 0X8000000000000000, 0x00000000000000000001, -0xe",
      "-0.0, -(0.0), - -0.0, .5, 5., 1e400, 1E-2, 1.e+2, 007, 1 - -1, 1 - -1.5",
      "'it''s', '', '''', '--', '/*', 'é', x'', X'aB00'",
      "1/**/+/* * / */2 -- ,3\n, 4",
      "\"k\", [k], `k`, K, t.k, 't'.k, t.'k', main.t.k, \"MAIN\" . [T] . `K`",
      "rowid, OID, _rowid_, t.rowid, \"rowid\"",
      "CASE WHEN end THEN end ELSE end END end",
      "k IN (), k NOT IN (), NULL IN (), s IN ('A' COLLATE NOCASE), s IN ('A' COLLATE NOCASE, 'b')",
      "u IS FALSE, u IS NOT TRUE, u IS (TRUE), u IS +TRUE, u IS TRUE COLLATE NOCASE, TRUE IS u",
      "CAST(u AS VARCHAR(10)), CAST(u AS FLOATING POINT), CAST(u AS DECIMAL(+5, -2))",
      "CAST(u AS DOUBLE PRECISION), CAST(u AS 'text'), CAST(u AS BLOBTEXT), CAST(u AS STRING)",
      "json('[1,{\"a\":2}]') -> id % 2, '[\"1\",2]' ->> (id % 2) = k, json_extract('[3]', '$[0]')",
      "date(id * 9999, 'unixepoch'), strftime('%Y', id) = k, julianday('2020-01-01', id || ' day')",
      "pi(), pow(k, 2), char(), printf('%d%s', k, s), unicode(s), quote(u)",
      "CAST(id AS TEXT) = r, max(id, c, s)"};
  assert_each_like_stock(expressions, LENGTH_OF(expressions));
}

static void long_chains_print_flat_enough_for_sqlite(void **state) {
  (void)state;
  const char *expressions[] = {
      text_of("k%s", text_repeated(" + %d", 240)),
      text_of("s%s", text_repeated(" || %d", 240)),
      text_of("k = 0%s", text_repeated(" OR id = 3 * %d", 900)),
      text_of("id%s", text_repeated(" AND id != 3 * %d", 900)),
      text_of("coalesce(%sNULL)", text_repeated("nullif(id / %d > 0, 1), ", 126)),
      text_of("%sk%s", text_repeated("ifnull(", 20), text_repeated(", %d)", 20)),
      text_of("CASE%s END", text_repeated(" WHEN id * 13 < %d THEN k", 1000)),
      text_of("CASE s%s ELSE 0 END", text_repeated(" WHEN 131 - %d THEN id", 129)),
      text_of("s IN (%s0), k IN (%s0)", text_repeated("%d, ", 5000), text_repeated("'%d', ", 500)),
      "k = upper(n = lower(x = trim(k = s || '')))"};
  assert_each_like_stock(expressions, LENGTH_OF(expressions));
}

static const char *described(const char *expression) {
  const struct plan *plan = plan_of(text_of("SELECT %s FROM t", expression));
  return expr_in_words(plan->columns[0].expr, &plan_rig_schema);
}

static void sugar_is_removed_and_conversions_appear_only_where_they_matter(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"-k", "0 - k"},
      {"-9223372036854775808 + 0x10 + 1_000", "-9223372036854775808 + 16 + 1000"},
      {"k NOT BETWEEN 1 AND x", "NOT (k >= 1 AND k <= x)"},
      {"k NOT IN ()", "1"},
      {"k NOTNULL", "NOT k IS NULL"},
      {"iif(k, 1, 2, 3)", "CASE WHEN k THEN 1 WHEN 2 THEN 3 END"},
      {"ifnull(ifnull(k, x), unlikely(+n))", "coalesce(k, x, n)"},
      {"s LIKE 'a%'", "like('a%', s)"},
      {"k = x + 1.5", "k = x + 1.5"},
      {"k = 'NA'", "k = 'NA'"},
      {"k = coalesce(x, 0)", "k = coalesce(x, 0)"},
      {"k = '5'", "k = numeric('5')"},
      {"s = k", "numeric(s) = k"},
      {"s = u", "s = u"},
      {"s = 5", "s = '5'"},
      {"s = upper(u)", "s = upper(u)"},
      {"s = k + 1", "s = text(k + 1)"},
      {"s = c", "s = c"},
      {"c = s", "c COLLATE NOCASE = s"},
      {"end > 1", "end > 1"},
      {"o IS NULL OR o = s COLLATE BINARY", "o IS NULL OR o = s"}};
  for (size_t i = 0; i < LENGTH_OF(cases); i++)
    assert_string_equal(described(cases[i][0]), cases[i][1]);
}

static void equal_expressions_are_one_node(void **state) {
  (void)state;
  const struct plan *plan = plan_of("SELECT upper(s) || 1, UPPER((t.S)) || 0x1, y || 1, y || 1.0"
                                    " FROM (SELECT s, upper(s) AS y FROM t) AS t");
  assert_ptr_equal(plan->columns[0].expr, plan->columns[1].expr);
  assert_ptr_equal(plan->columns[0].expr, plan->columns[2].expr);
  assert_ptr_not_equal(plan->columns[0].expr, plan->columns[3].expr);
}

static void parameters_are_numbered_by_first_appearance(void **state) {
  (void)state;
  const struct plan *plan = plan_of("SELECT CASE WHEN u THEN s ELSE k + u END FROM t");
  struct status status;
  struct expr_sql sql;
  assert_true(expr_print_sql(&plan_rig_arena, plan->columns[0].expr, &sql, &status));
  assert_string_equal(sql.text, "CASE WHEN ?1 THEN ?2 ELSE ?3 + ?1 END");
  assert_int_equal(sql.input_count, 3);
  for (int i = 0; i < 3; i++)
    assert_int_equal(sql.inputs[i]->position, ((int[]){7, 4, 1})[i]);
}

static void the_plan_lists_each_function_that_it_calls(void **state) {
  (void)state;
  const struct plan *plan =
      plan_of("SELECT abs(k) || UPPER(s), upper(c) ->> 1, ifnull(k, 1), likely(s GLOB c)"
              " FROM (SELECT *, hex(s) AS unread FROM t)");
  const char *calls = "";
  for (int i = 0; i < plan->call_count; i++)
    calls = text_of("%s%s/%d ", calls, plan->calls[i].name, plan->calls[i].argument_count);
  assert_string_equal(calls, "hex/1 abs/1 upper/1 ->>/2 ifnull/2 glob/2 likely/1 ");
}

static void the_engines_own_conversions_print_as_sql(void **state) {
  (void)state;
  const struct expr *operand = plan_of("SELECT u FROM t")->columns[0].expr;
  static const char *const expected[] = {[CONVERT_OPERAND] = "12", [CONVERT_ADDEND] = "12.0"};
  for (enum conversion conversion = CONVERT_OPERAND; conversion <= CONVERT_ADDEND; conversion++) {
    struct expr expr = {
        .kind = EXPR_CONVERT, .conversion = conversion, .operand_count = 1, .operands = &operand};
    struct status status;
    struct expr_sql sql;
    assert_true(expr_print_sql(&plan_rig_arena, &expr, &sql, &status));
    struct answer answer = answer_of(plan_rig_db, text_of("SELECT %s", sql.text), "'12abc'");
    char *shown = answer_print(&answer, 0, 1);
    assert_string_equal(shown, expected[conversion]);
    free(shown);
    answer_free(&answer);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_expressions_mean_what_stock_makes_of_them),
      cmocka_unit_test(nested_results_keep_their_affinity_and_collation),
      cmocka_unit_test(every_pair_of_operands_compares_as_in_stock),
      cmocka_unit_test(every_allowed_function_compares_as_in_stock),
      cmocka_unit_test(literals_and_tokens_are_read_as_stock_reads_them),
      cmocka_unit_test(long_chains_print_flat_enough_for_sqlite),
      cmocka_unit_test(sugar_is_removed_and_conversions_appear_only_where_they_matter),
      cmocka_unit_test(equal_expressions_are_one_node),
      cmocka_unit_test(parameters_are_numbered_by_first_appearance),
      cmocka_unit_test(the_plan_lists_each_function_that_it_calls),
      cmocka_unit_test(the_engines_own_conversions_print_as_sql)};
  return cmocka_run_group_tests(tests, plan_rig_set_up, plan_rig_tear_down);
}
