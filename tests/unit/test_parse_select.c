/* A SELECT's names, clauses and windows become the nodes that give stock SQLite's rows. */
#include "tests/support/plan_rig.h"

static void assert_each_like_stock(const char *const *selects, size_t count) {
  for (size_t i = 0; i < count; i++)
    assert_plan_like_stock(selects[i]);
}

static void names_aliases_and_ordinals_resolve_as_in_stock(void **state) {
  (void)state;
  static const char *const selects[] = {
      "SELECT ALL a.*, a.k FROM main.t AS a NOT INDEXED WHERE main.a.k > 0",
      "SELECT b.* FROM (SELECT k, k, s key FROM t 'a') b WHERE b.\"k:1\" > 0 AND key > ''",
      "SELECT k AS x, x AS k FROM t WHERE k > 1 ORDER BY x",
      "SELECT k AS x, x AS k FROM t ORDER BY +x, k COLLATE NOCASE DESC",
      "SELECT k AS x FROM t ORDER BY t.x",
      "SELECT *, k AS x FROM t ORDER BY x",
      "SELECT s AS y, k AS y FROM t WHERE y = 1 ORDER BY y",
      "SELECT id, k AS rowid FROM t WHERE rowid < 20 ORDER BY rowid",
      "SELECT s COLLATE NOCASE AS y FROM t WHERE r = y OR y || '' = 'B ' OR r = +y",
      "SELECT id, s COLLATE NOCASE AS y FROM t WHERE y || '' = 'a'",
      "SELECT id, k AS \"true\" FROM t WHERE x IS true",
      "SELECT s, c FROM t ORDER BY 1 COLLATE NOCASE DESC NULLS FIRST, +2 COLLATE BINARY NULLS LAST",
      "SELECT s, k FROM t ORDER BY 1.0, '1', 1 + 0, 4294967297, (0x2), - -1",
      "SELECT id % 3 AS k, count(*) FROM t GROUP BY k, 1",
      "SELECT id % 3 AS y, count(*) AS rows FROM t GROUP BY y HAVING rows > 26 AND y < 2",
      "SELECT k window, x over, count(*) filter, k AS left FROM t GROUP BY window, over, left",
      "SELECT id FROM t LIMIT 3, 4",
      "SELECT id FROM t ORDER BY c LIMIT -1 OFFSET '7' + 60",
      "SELECT id FROM (SELECT * FROM t ORDER BY x DESC LIMIT 30) WHERE k LIMIT 5 OFFSET 2"};
  assert_each_like_stock(selects, LENGTH_OF(selects));
}

static void groups_and_distinct_rows_are_stocks(void **state) {
  (void)state;
  static const char *const selects[] = {
      "SELECT count(), count(*), count(ALL u), sum(k), total(s), avg(id), min(c), max(r) FROM t",
      "SELECT count(*), sum(x), 5 FROM t WHERE 0",
      "SELECT count(*) FROM t WHERE 0 GROUP BY 'constant'",
      "SELECT count(DISTINCT c), count(DISTINCT c || ''), count(DISTINCT s COLLATE RTRIM) FROM t",
      "SELECT max(DISTINCT +c), max(s COLLATE NOCASE) = 'b', max(c) = 'b' FROM t WHERE s < x''",
      "SELECT c, count(*) FILTER (WHERE k > 0), sum(x) FILTER (WHERE s) FROM t GROUP BY c",
      "SELECT id % 2, min(c) FILTER (WHERE c > 'Z') FROM t GROUP BY 1",
      "SELECT upper(s) || '!', count(*) FROM t GROUP BY upper(s)",
      "SELECT s, u, count(*) FROM t GROUP BY s COLLATE NOCASE, u",
      "SELECT k, count(*) FROM t GROUP BY k ORDER BY 2 DESC",
      "SELECT k, c, count(*) FROM t GROUP BY k, c ORDER BY 3 NULLS LAST, sum(id) % 2 DESC",
      "SELECT k, c, count(*) FROM t GROUP BY k, c ORDER BY 3 DESC",
      "SELECT m, count(*) FROM (SELECT count(*) AS m FROM t GROUP BY r) GROUP BY m",
      "SELECT DISTINCT c, k > 0 FROM t",
      "SELECT DISTINCT u FROM t ORDER BY x DESC LIMIT 9",
      "SELECT DISTINCT count(*) FROM t GROUP BY k"};
  assert_each_like_stock(selects, LENGTH_OF(selects));
}

static void having_needs_no_group_by(void **state) {
  (void)state;
  if (!stock_has_syntax_of_3_39())
    skip();
  assert_plan_like_stock("SELECT count(*) FROM t HAVING sum(k) > 1");
}

static void windows_are_stocks(void **state) {
  (void)state;
  static const char *const selects[] = {
      "SELECT x - lag(k) OVER w, lead(x, 2) OVER w - 1 FROM t WINDOW w AS (ORDER BY s)",
      "SELECT lead(x) OVER w - lag(x) OVER w, -lag(u) OVER w FROM t WINDOW w AS (ORDER BY s)",
      "SELECT lag(k, 2, s) OVER (PARTITION BY c), lead(u, 0, 1) OVER (PARTITION BY c) FROM t",
      "SELECT lag(k, 4294967296, 7) OVER (), lag(k, 1, NULL) OVER (ROWS 1 PRECEDING) FROM t",
      "SELECT sum(id) OVER c FROM t WINDOW a AS (ORDER BY s), b AS (a), c AS (b ROWS 2 PRECEDING)",
      "SELECT rank() OVER (a ORDER BY x) FROM t WINDOW a AS (), a AS (PARTITION BY k)",
      "SELECT count(*) FILTER (WHERE k) OVER (ORDER BY r GROUPS UNBOUNDED PRECEDING) FROM t",
      "SELECT avg(id) OVER (ROWS CURRENT ROW EXCLUDE NO OTHERS) FROM t",
      "SELECT max(c) OVER (PARTITION BY id % 3) FROM t",
      "SELECT k, rank() OVER (ORDER BY sum(id) DESC), sum(count(*)) OVER () FROM t GROUP BY k",
      "SELECT k, row_number() OVER (ORDER BY count(*) DESC) FROM t GROUP BY k HAVING k ORDER BY 1",
      "SELECT k, count(*) - lag(count(*)) OVER () FROM t GROUP BY k ORDER BY 2 DESC",
      "SELECT id AS y FROM t ORDER BY row_number() OVER (PARTITION BY k ORDER BY -y)",
      "SELECT DISTINCT dense_rank() OVER (ORDER BY c) / 2 FROM t",
      "SELECT id FROM (SELECT id, rank() OVER (PARTITION BY c ORDER BY k) rn FROM t) WHERE rn < 3",
      "SELECT lag(s) OVER w = c, lead(s) OVER w = c, lag(u) OVER w = c FROM t WINDOW w AS ()",
      "SELECT max(s) = c, row_number() OVER () FROM t GROUP BY c, +id"};
  assert_each_like_stock(selects, LENGTH_OF(selects));
}

/* Every key has ties, so the order in which the windows run shows in the values. */
static void ties_among_several_windows_fall_as_in_stock(void **state) {
  (void)state;
  static const char *const windows[] = {"", "ORDER BY k", "PARTITION BY k", "ORDER BY c DESC",
                                        "PARTITION BY id % 3 ORDER BY r"};
  static const char *const calls[] = {
      "row_number() OVER (%s)",
      "rank() OVER (%s)",
      "lag(id) OVER (%s)",
      "id - lead(id) OVER (%s)",
      "sum(id) OVER (%s)",
      "sum(id) OVER (%s ROWS UNBOUNDED PRECEDING)",
      "sum(id) OVER (%s ROWS 2 PRECEDING)",
      "count(k) OVER (%s ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"};
  uint64_t seed = 3;
  for (int round = 0; round < 200; round++) {
    const char *parts[4];
    for (size_t i = 0; i < LENGTH_OF(parts); i++) {
      const char *window = windows[random_below(&seed, LENGTH_OF(windows))];
      parts[i] = text_of(calls[random_below(&seed, LENGTH_OF(calls))], window);
    }
    assert_plan_like_stock(text_of("SELECT id, %s, %s, %s FROM t %s", parts[0], parts[1], parts[2],
                                   round % 2 ? text_of("ORDER BY (%s) / 9", parts[3]) : ""));
  }
}

static void plans_have_only_the_nodes_and_functions_that_they_need(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"SELECT * FROM t WHERE k AND (x OR s)", "filter k AND (x OR s)"},
      {"SELECT k, sum(x), SUM(t.x) + 1 FROM t WHERE x > 5 GROUP BY k HAVING sum(x) > 1 LIMIT 1, "
       "2",
       "filter x > 5; group by k: sum(x); filter sum(x) > 1; limit 2 offset 1"},
      {"SELECT median(x), gpu_percentile(x, 50), percentile(x, 2.5), min(c), gpu_min(c) FROM t",
       "aggregate: percentile(x, 50), percentile(x, 2.5), min(c COLLATE NOCASE), min(c)"},
      {"SELECT DISTINCT c FROM t ORDER BY k DESC NULLS FIRST",
       "distinct by c COLLATE NOCASE; sort by k DESC NULLS FIRST"},
      {"SELECT x - lag(n) OVER w, lead(n, 3) OVER w - (x + 1) FROM t WINDOW w AS (PARTITION BY k"
       " ORDER BY id) ORDER BY 2 * (x - lag(n) OVER w)",
       "window partition by k order by id: x - lag(n), lead(n, 3) - (x + 1);"
       " sort by 2 * (x - lag(n))"},
      {"SELECT lag(x, 1, 0) OVER (), sum(x) OVER (), avg(x) OVER (ROWS 4 PRECEDING) FROM t",
       "window: lag(x), lag(1), sum(x), avg(x) of last 5"},
      {"SELECT sum(x) OVER (ORDER BY k), count(*) OVER (ORDER BY s ROWS UNBOUNDED PRECEDING) FROM "
       "t",
       "window order by s: count(*) running; window order by k: sum(x) running with peers"},
      {"SELECT a FROM (SELECT count(DISTINCT k) AS a, sum(x) AS b FROM t)",
       "aggregate: count(DISTINCT k)"}};
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    struct status status;
    assert_string_equal(plan_describe(&plan_rig_arena, plan_of(cases[i][0]), &status),
                        text_of("scan t; %s", cases[i][1]));
  }
}

static void columns_are_named_as_a_views_are(void **state) {
  (void)state;
  static const char *const selects[] = {
      "SELECT *, K, t.X, (s), \"END\", rowid, c COLLATE BINARY, likely(U) FROM t",
      "SELECT k, k, k, k, k AS \"K:2\", 1 AS ':', 2 AS ':', 3 AS '7', 4 AS '7', 5 '', 6 '' FROM t",
      "SELECT k  +  1, +k, 'a', NULL, CAST(k AS TEXT), abs( k )\n, k /* why */ + 2 FROM t",
      "SELECT k + 1 /* trailing */ , k + 2 -- and\n FROM t",
      "SELECT true, FALSE, k AS \"true\", k \"a\"\"b\", k [c\"\"d], k `e``f`, k 'g''h' FROM t",
      "SELECT *, q.k FROM (SELECT K, k, t.X, rowid, likely(u), s COLLATE NOCASE, k * 2 FROM t) q"};
  for (size_t i = 0; i < LENGTH_OF(selects); i++) {
    const struct plan *plan = plan_of(selects[i]);
    const char *view = text_of("DROP VIEW IF EXISTS v; CREATE VIEW v AS %s", selects[i]);
    assert_int_equal(sqlite3_exec(plan_rig_db, view, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_prepare_v2(plan_rig_db, "SELECT * FROM v", -1, &statement, NULL), 0);
    assert_int_equal(plan->column_count, sqlite3_column_count(statement));
    for (int column = 0; column < plan->column_count; column++)
      assert_string_equal(plan->columns[column].declared.name,
                          sqlite3_column_name(statement, column));
    sqlite3_finalize(statement);
  }
  const struct plan *plan = plan_of("SELECT x, k, k, k, k, k, k, k FROM t");
  assert_string_equal(plan->columns[6].declared.name, "k:6");
  assert_string_equal(plan->columns[7].declared.name, "k:7");
}

static void only_columns_and_casts_declare_an_affinity(void **state) {
  (void)state;
  const struct plan *plan = plan_of("SELECT x, s COLLATE RTRIM, +c, CAST(k AS TEXT), o, max(c)"
                                    " OVER () FROM (SELECT * FROM t)");
  static const struct schema_column expected[] = {
      {NULL, AFFINITY_REAL, COLLATION_BINARY, "BINARY"},
      {NULL, AFFINITY_TEXT, COLLATION_RTRIM, "RTRIM"},
      {NULL, AFFINITY_BLOB, COLLATION_NOCASE, "NOCASE"},
      {NULL, AFFINITY_TEXT, COLLATION_BINARY, "BINARY"},
      {NULL, AFFINITY_TEXT, COLLATION_OTHER, "own"},
      {NULL, AFFINITY_BLOB, COLLATION_BINARY, "BINARY"}};
  for (size_t i = 0; i < LENGTH_OF(expected); i++) {
    const struct schema_column *declared = &plan->columns[i].declared;
    assert_int_equal(declared->affinity, expected[i].affinity);
    assert_int_equal(declared->collation, expected[i].collation);
    assert_string_equal(declared->collation_name, expected[i].collation_name);
  }
}

static const struct schema *note_name(void *noted, struct arena *arena, const char *home,
                                      const char *database, const char *name,
                                      struct status *status) {
  (void)arena, (void)home, (void)status;
  *(const char **)noted = text_of("%Q %s", database, name);
  return &plan_rig_schema;
}

static void the_catalog_is_asked_for_the_table_that_is_named(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {" 'a;''b' ", "NULL a;'b"},
      {"with", "NULL with"},
      {"select * from (select 1 from [x y].\"select\")", "'x y' select"}};
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    const char *noted = NULL;
    struct status status;
    struct catalog catalog = {
        .dialect = &(struct dialect){0}, .find = note_name, .context = &noted};
    assert_non_null(bind_text(&plan_rig_arena, cases[i][0], &catalog, &status));
    assert_string_equal(noted, cases[i][1]);
  }
}

static void a_column_named_rowid_hides_the_rowid(void **state) {
  (void)state;
  static const struct schema_column columns[] = {
      {"rowid", AFFINITY_TEXT, COLLATION_BINARY, "BINARY"},
      {"NULL", AFFINITY_TEXT, COLLATION_BINARY, "BINARY"},
      {"_rowid_", AFFINITY_INTEGER, COLLATION_BINARY, "BINARY"}};
  struct schema schema = {"main", "w", ENCODING_UTF8, 2, 2, columns, NULL};
  struct status status;
  const struct plan *plan = plan_try("w", &schema, &status);
  assert_true(plan->column_count == 2 && plan_has_table_rowid(plan) && plan->rowid->position == 2);
  plan = plan_try("SELECT rowid || oid || \"null\" || NULL FROM w", &schema, &status);
  assert_false(plan_has_table_rowid(plan));
  assert_string_equal(expr_in_words(plan->columns[0].expr, &schema),
                      "rowid || _rowid_ || \"NULL\" || NULL");
  schema.rowid = -1;
  assert_false(plan_has_table_rowid(plan_try("w", &schema, &status)));
  assert_null(plan_try("SELECT oid FROM w", &schema, &status));
  assert_string_equal(status.message, "no column \"oid\" in main.w");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(names_aliases_and_ordinals_resolve_as_in_stock),
      cmocka_unit_test(groups_and_distinct_rows_are_stocks),
      cmocka_unit_test(having_needs_no_group_by),
      cmocka_unit_test(windows_are_stocks),
      cmocka_unit_test(ties_among_several_windows_fall_as_in_stock),
      cmocka_unit_test(plans_have_only_the_nodes_and_functions_that_they_need),
      cmocka_unit_test(columns_are_named_as_a_views_are),
      cmocka_unit_test(only_columns_and_casts_declare_an_affinity),
      cmocka_unit_test(the_catalog_is_asked_for_the_table_that_is_named),
      cmocka_unit_test(a_column_named_rowid_hides_the_rowid)};
  return cmocka_run_group_tests(tests, plan_rig_set_up, plan_rig_tear_down);
}
