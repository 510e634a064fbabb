/* Views as sources: their text is parsed, never run, and SQLite's rules for reading them hold. */
#include "tests/support/routing.h"

static sqlite3 *open_with_view(void **state) {
  sqlite3 *db = sql_open(state, sql_file("views.db"));
  sql_run(db, "PRAGMA journal_mode = WAL; CREATE TABLE t(x INTEGER, s TEXT);"
              "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');"
              "CREATE VIEW v(n, loud) AS SELECT x, upper(s) FROM t WHERE x > 1;"
              "CREATE VIRTUAL TABLE temp.gpu_v USING gpusort(v)");
  return db;
}

static void a_view_reads_its_own_schema(void **state) {
  sqlite3 *db = open_with_view(state);
  sql_run(db, "CREATE TEMP TABLE t(x, s); INSERT INTO t VALUES (7, 'z');"
              "CREATE TEMP VIEW near AS SELECT x FROM t;"
              "ATTACH '' AS other; CREATE TABLE other.t(x); INSERT INTO other.t VALUES (8);"
              "CREATE VIEW other.far AS SELECT x FROM t;"
              "CREATE VIRTUAL TABLE temp.g USING gpusort(WITH t(x, s) AS (VALUES (9, 'y')) "
              "SELECT * FROM v, near, far, t ORDER BY 1)");
  assert_rows(db, "SELECT * FROM g", "2, 'B', 7, 8, 9, 'y'; 3, 'C', 7, 8, 9, 'y'");
}

static void a_view_that_is_replaced_is_read_anew(void **state) {
  sqlite3 *db = open_with_view(state);
  sqlite3_stmt *kept = sql_prepare(db, "SELECT * FROM gpu_v");
  assert_string_equal(sql_rest(kept), "2, 'B'; 3, 'C'");
  sqlite3 *writers[] = {db, sql_open_stock(sql_file("views.db"))};
  for (int i = 0; i < 2; i++) {
    sql_run(writers[i],
            sql_format(
                "DROP VIEW v; CREATE VIEW v(n, loud) AS SELECT x, s || %d FROM t WHERE x = 1", i));
    sqlite3_reset(kept);
    assert_string_equal(sql_rest(kept), sql_format("1, 'a%d'", i));
  }
  sql_run(db, "BEGIN; DROP VIEW v; CREATE VIEW v(n, loud) AS SELECT x, 0 FROM t WHERE x = 3");
  assert_rows(db, "SELECT * FROM gpu_v", "3, 0");
  sql_run(db, "ROLLBACK");
  assert_rows(db, "SELECT * FROM gpu_v", "1, 'a1'");
  sql_run(db, "DROP VIEW v; CREATE VIEW v AS SELECT s FROM t");
  assert_refused(db, "SELECT * FROM gpu_v", "have changed");
  sql_run(db, "DROP VIEW v");
  assert_refused(db, "SELECT * FROM gpu_v", "no such table: v");
  sql_run(db, "DROP TABLE gpu_v");
}

static void a_stored_table_over_a_view_opens_again(void **state) {
  sqlite3 *db = open_with_view(state);
  sql_run(db, "CREATE VIRTUAL TABLE g USING gpusort(SELECT sum(n) FROM v JOIN t ON x = n)");
  sql_close(db);
  db = sql_db(state);
  sql_run(db, sql_format("ATTACH %Q AS renamed", sql_file("views.db")));
  assert_rows(db, "SELECT * FROM g", "5");
}

struct rule {
  const char *table, *column;
  int answer;
};

static int apply_rule(void *context, int action, const char *table, const char *column,
                      const char *database, const char *view) {
  (void)database, (void)view;
  const struct rule *rule = context;
  return action == SQLITE_READ && strcmp(table, rule->table) == 0 &&
                 strcmp(column, rule->column) == 0
             ? rule->answer
             : SQLITE_OK;
}

/* The context is the name of a column or of a function, which it ignores inside any view. */
static int ignore_inside(void *context, int action, const char *table, const char *name,
                         const char *database, const char *view) {
  (void)action, (void)table, (void)database;
  return view && name && strcmp(name, context) == 0 ? SQLITE_IGNORE : SQLITE_OK;
}

static void what_the_authorizer_hides_only_inside_a_view_stays_hidden(void **state) {
  static const char *const statements[] = {
      "SELECT max(loud) FROM v", "SELECT max(quiet) FROM (SELECT * FROM outer_view)",
      "WITH w AS (SELECT upper(s) AS loud FROM t) SELECT max(loud) FROM w",
      "WITH w AS (SELECT max(upper(s)) AS loud FROM t) SELECT json_array(loud) FROM w"};
  static const char *const names[] = {"s", "upper", "loud"};
  sqlite3 *db = open_with_view(state);
  sql_run(db, "CREATE VIEW outer_view AS SELECT loud AS quiet FROM v;"
              "SELECT gpu_config('route', 'always')");
  for (size_t n = 0; n < COUNT_OF(names); n++) {
    sqlite3_set_authorizer(db, ignore_inside, (void *)names[n]);
    for (size_t i = 0; i < COUNT_OF(statements); i++)
      assert_same_answers(answer_of(db, routed(db, statements[i]), NULL),
                          answer_of(db, statements[i], NULL));
    if (n < 2)
      assert_refused(db, "SELECT * FROM gpu_v", "the authorizer has rules of its own for what v");
  }
  sqlite3_set_authorizer(db, ignore_inside, "unused");
  for (size_t i = 0; i < COUNT_OF(statements); i++)
    assert_runs(db, statements[i], NULL, "kernels");
  assert_rows(db, "SELECT * FROM gpu_v", "2, 'B'; 3, 'C'");
}

static void the_authorizer_decides_on_the_view_and_on_its_tables(void **state) {
  sqlite3 *db = open_with_view(state);
  struct rule rules[] = {{"v", "loud", SQLITE_OK}, {"t", "s", SQLITE_OK}};
  for (struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
    sqlite3_set_authorizer(db, apply_rule, rule);
    assert_rows(db, "SELECT * FROM gpu_v", "2, 'B'; 3, 'C'");
    rule->answer = SQLITE_DENY;
    assert_refused(db, "SELECT * FROM gpu_v", "prohibited");
    rule->answer = SQLITE_IGNORE;
    assert_like_stock(db, "SELECT * FROM @v");
    assert_rows(db, "SELECT * FROM gpu_v", "2, NULL; 3, NULL");
  }
  sqlite3_set_authorizer(db, NULL, NULL);
  assert_rows(db, "SELECT * FROM gpu_v", "2, 'B'; 3, 'C'");
}

static void views_can_be_turned_off(void **state) {
  sqlite3 *db = open_with_view(state);
  assert_like_stock(db, "SELECT * FROM @v");
  sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
  assert_refused(db, "SELECT * FROM gpu_v", "prohibited");
  assert_refused(db, "CREATE VIRTUAL TABLE temp.g USING gpusort(SELECT 1 FROM v)", "prohibited");
  sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 1, NULL);
  assert_like_stock(db, "SELECT * FROM @v");
}

static void count_call(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  ++*(int *)sqlite3_user_data(context);
}

static void an_untrusted_view_calls_nothing_of_the_applications(void **state) {
  sqlite3 *db = open_with_view(state);
  int calls = 0;
  sql_run(db, "PRAGMA trusted_schema = OFF");
  assert_like_stock(db, "SELECT * FROM @v");
  sqlite3_create_function(db, "upper", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, &calls, count_call,
                          NULL, NULL);
  assert_refused(db, "SELECT * FROM v", "unsafe use of upper");
  assert_refused(db, "SELECT * FROM gpu_v", "upper");
  assert_int_equal(calls, 0);
}

static void a_circle_of_views_is_refused(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE VIEW a AS SELECT * FROM b; CREATE VIEW b AS SELECT * FROM a");
  assert_refused(db, "CREATE VIRTUAL TABLE temp.g USING gpusort(a)", "in terms of itself");
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_view_reads_its_own_schema),
      SQL_ON_CPU(a_view_that_is_replaced_is_read_anew),
      SQL_ON_CPU(a_stored_table_over_a_view_opens_again),
      SQL_ON_CPU(what_the_authorizer_hides_only_inside_a_view_stays_hidden),
      SQL_ON_CPU(the_authorizer_decides_on_the_view_and_on_its_tables),
      SQL_ON_CPU(views_can_be_turned_off),
      SQL_ON_CPU(an_untrusted_view_calls_nothing_of_the_applications),
      SQL_ON_CPU(a_circle_of_views_is_refused)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
