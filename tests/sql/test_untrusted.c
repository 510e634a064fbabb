/* A gpusort table gives a database file, or a query, no power that a view would not have. */
#include "tests/support/sql.h"

/* Opens a file whose table g is stored with this argument, which no gpusort has ever checked. */
static sqlite3 *open_forged(void **state, const char *argument) {
  static int files;
  const char *path = sql_file(sql_format("%d.db", files++));
  sqlite3 *forger = sql_open_stock(path);
  sql_run(
      forger,
      sql_format(
          "CREATE TABLE t(x, s); INSERT INTO t VALUES (2, 'b'), (1, 'a');"
          "CREATE VIEW over_g AS SELECT * FROM g; CREATE VIEW calls AS SELECT spy(x) AS x FROM t;"
          "PRAGMA writable_schema = ON; INSERT INTO sqlite_schema VALUES"
          " ('table', 'g', 'g', 0, 'CREATE VIRTUAL TABLE g USING gpusort(%q)'),"
          " ('table', 'h', 'h', 0, 'CREATE VIRTUAL TABLE h USING gpusort(g)')",
          argument));
  sql_close(forger);
  return sql_open(state, path);
}

static void spy(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  ++*(int *)sqlite3_user_data(context);
  sqlite3_result_int(context, 1);
}

static void add_spy(sqlite3 *db, const char *name, int count, int flags, int *calls) {
  assert_int_equal(
      sqlite3_create_function(db, name, count, SQLITE_UTF8 | flags, calls, spy, NULL, NULL),
      SQLITE_OK);
}

static void only_functions_on_the_allow_list_run(void **state) {
  static const char *const arguments[][2] = {
      {"SELECT spy(x) FROM t", "spy"},
      {"SELECT x FROM t WHERE \"SPY\"(1)", "SPY"},
      {"SELECT lag(x, 1, spy(1)) OVER (ORDER BY x) FROM t", "spy"},
      {"SELECT x FROM t LIMIT spy(1)", "spy"},
      {"SELECT x FROM t WHERE s REGEXP 'a'", "REGEXP"},
      {"SELECT load_extension(s) FROM t", "load_extension"},
      {"SELECT gpu_config('threads', 1) FROM t", "gpu_config"},
      {"calls", "spy"},
      {"SELECT x FROM t WHERE EXISTS (SELECT 1 FROM calls)", "spy"}};
  int calls = 0;
  for (size_t i = 0; i < COUNT_OF(arguments); i++) {
    sqlite3 *db = open_forged(state, arguments[i][0]);
    add_spy(db, "spy", 1, SQLITE_DETERMINISTIC, &calls);
    add_spy(db, "regexp", 2, SQLITE_DETERMINISTIC, &calls);
    assert_refused(db, "SELECT * FROM g", arguments[i][1]);
  }
  assert_int_equal(calls, 0);
}

static void a_direct_only_override_of_an_allowed_function_does_not_run(void **state) {
  static const struct {
    const char *argument, *function;
    int count;
  } uses[] = {{"SELECT upper(s) FROM t", "upper", 1},
              {"SELECT x FROM t WHERE s LIKE 'a%'", "like", 2},
              {"SELECT substr(s, 1, 1) FROM t", "substr", 3}};
  int calls = 0;
  for (size_t i = 0; i < 2 * COUNT_OF(uses); i++) {
    sqlite3 *db = open_forged(state, uses[i / 2].argument);
    if (i % 2)
      sql_run(db, "SELECT * FROM g; SELECT gpu_evict()");
    add_spy(db, uses[i / 2].function, uses[i / 2].count, SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY,
            &calls);
    assert_refused(db, "SELECT * FROM over_g", uses[i / 2].function);
  }
  assert_int_equal(calls, 0);
}

static void a_stored_table_reads_no_other_schema(void **state) {
  static const char *const arguments[] = {"secret", "vault.secret", "temp.scratch", "scratch",
                                          "SELECT * FROM (SELECT * FROM vault.secret)"};
  for (size_t i = 0; i < COUNT_OF(arguments); i++) {
    sqlite3 *db = open_forged(state, arguments[i]);
    sql_run(db, "ATTACH ':memory:' AS vault; CREATE TABLE vault.secret AS SELECT 1;"
                "CREATE TEMP TABLE scratch AS SELECT 1");
    assert_refused(db, "SELECT * FROM g", "gpusort");
  }
  sqlite3 *db = open_forged(state, "t");
  sql_run(db, "CREATE TEMP TABLE t AS SELECT 'private' AS x, 'private' AS s");
  assert_rows(db, "SELECT * FROM g", "2, 'b'; 1, 'a'");
}

static void an_attached_file_cannot_read_the_main_one(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, sql_format("CREATE TABLE secret AS SELECT 1; ATTACH %Q AS guest",
                         sqlite3_db_filename(open_forged(state, "main.secret"), "main")));
  assert_refused(db, "SELECT * FROM guest.g", "gpusort");
}

static void a_table_cannot_be_its_own_source(void **state) {
  static const char *const arguments[] = {
      "g", "h", "over_g", "SELECT * FROM main.g", "gpu_stats", "pragma_database_list"};
  for (size_t i = 0; i < COUNT_OF(arguments); i++)
    assert_refused(open_forged(state, arguments[i]), "SELECT * FROM g", "gpusort");
}

static void a_source_replaced_by_a_view_is_not_read(void **state) {
  sqlite3 *db = open_forged(state, "t");
  int calls = 0;
  add_spy(db, "spy", 1, 0, &calls);
  assert_rows(db, "SELECT x FROM g", "2; 1");
  sql_run(db, "DROP TABLE t; CREATE VIEW t AS SELECT spy(1) AS x, s FROM g");
  assert_refused(db, "SELECT x FROM g", "");
  assert_int_equal(calls, 0);
}

static void names_with_quotes_and_semicolons_stay_names(void **state) {
  static const char *const names[] = {"a\"; DROP TABLE kept; --", "b'); DROP TABLE kept; --",
                                      "c]`, spy(1) /*", "%s%n?1", "x HIDDEN, y"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    sqlite3 *db = sql_db(state);
    const char *name = sql_format("\"%w\"", names[i]);
    sql_run(db, sql_format("CREATE TABLE kept AS SELECT 1; ATTACH ':memory:' AS %s;"
                           "CREATE TABLE %s.%s AS SELECT 'v' AS %s",
                           name, name, name, name));
    sql_run(db, sql_format("CREATE VIRTUAL TABLE temp.%s USING gpusort(%s.%s)", name, name, name));
    sql_run(db, sql_format(
                    "CREATE VIRTUAL TABLE %s.g USING gpusort(SELECT upper(%s) || %Q AS %s FROM %s)",
                    name, name, names[i], name, name));
    assert_rows(db, sql_format("SELECT gpu_max(%s) FROM temp.%s", name, name), "'v'");
    assert_string_equal(sql_text(db, sql_format("SELECT g.%s FROM g ORDER BY 1", name)),
                        sql_format("V%s", names[i]));
    assert_rows(db, "SELECT * FROM kept", "1");
  }
}

static void tables_and_aggregates_work_in_views_of_an_untrusted_schema(void **state) {
  sqlite3 *db = open_forged(state, "SELECT upper(s), x - lag(x) OVER (ORDER BY s) AS gap FROM t");
  sql_run(db, "PRAGMA trusted_schema = OFF; CREATE VIEW gaps AS SELECT gpu_sum(gap) FROM g");
  assert_rows(db, "SELECT * FROM over_g ORDER BY 1", "'A', NULL; 'B', 1");
  assert_rows(db, "SELECT * FROM gaps", "1");
}

static void a_view_cannot_change_state(void **state) {
  sqlite3 *db = open_forged(state, "t");
  static const char *const calls[] = {"gpu_config('threads', 1)", "gpu_evict()", "gpu_preload('g')",
                                      "gpu_tune()"};
  for (size_t i = 0; i < COUNT_OF(calls); i++)
    assert_refused(
        db, sql_format("CREATE VIEW v%d AS SELECT %s; SELECT * FROM v%d", (int)i, calls[i], (int)i),
        "unsafe use");
}

static int guard_salary(void *verdict, int action, const char *table, const char *column,
                        const char *database, const char *view) {
  (void)database, (void)view;
  bool guarded = action == SQLITE_READ && strcmp(table, "t") == 0 && strcmp(column, "salary") == 0;
  return guarded ? *(int *)verdict : SQLITE_OK;
}

/* Large enough for its pages to be read directly, and with salary in the cache if `warm`. */
static sqlite3 *open_guarded(void **state, bool warm, int *verdict) {
  sqlite3 *db = sql_open(state, sql_file(warm ? "warm.db" : "cold.db"));
  sql_run(db, "CREATE TABLE t AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 30000)"
              "SELECT i AS id, i * 7 % 1000 AS salary FROM n");
  sql_mirror(db, "t");
  sql_define(db, "v", "SELECT max(salary || '') FROM t");
  if (warm)
    sql_run(db, "SELECT gpu_sum(salary) FROM gpu_t; SELECT * FROM gpu_v");
  sqlite3_set_authorizer(db, guard_salary, verdict);
  return db;
}

static const char *const salary_patterns[] = {
    "SELECT @sum(salary) FROM @t", "SELECT * FROM @t ORDER BY id DESC LIMIT 2",
    "SELECT count(*) FROM @t WHERE salary > 500", "SELECT id FROM @t ORDER BY salary LIMIT 2",
    "SELECT * FROM @v"};

static void a_column_that_the_authorizer_denies_is_not_read(void **state) {
  static int verdict = SQLITE_DENY;
  for (int warm = 0; warm < 2; warm++) {
    sqlite3 *db = open_guarded(state, warm, &verdict);
    for (size_t i = 0; i < COUNT_OF(salary_patterns); i++)
      assert_refused(db, sql_for_gpusort(salary_patterns[i]), "prohibited");
    assert_like_stock(db, "SELECT @sum(id) FROM @t");
  }
}

static void a_column_that_the_authorizer_hides_is_null(void **state) {
  static int verdict = SQLITE_IGNORE;
  for (int warm = 0; warm < 2; warm++) {
    sqlite3 *db = open_guarded(state, warm, &verdict);
    for (size_t i = 0; i < 2 * COUNT_OF(salary_patterns); i++) {
      if (i == COUNT_OF(salary_patterns))
        sqlite3_set_authorizer(db, NULL, NULL);
      assert_like_stock(db, salary_patterns[i % COUNT_OF(salary_patterns)]);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(only_functions_on_the_allow_list_run),
      SQL_ON_BOTH_BACKENDS(a_direct_only_override_of_an_allowed_function_does_not_run),
      SQL_ON_BOTH_BACKENDS(a_stored_table_reads_no_other_schema),
      SQL_ON_BOTH_BACKENDS(an_attached_file_cannot_read_the_main_one),
      SQL_ON_BOTH_BACKENDS(a_table_cannot_be_its_own_source),
      SQL_ON_BOTH_BACKENDS(a_source_replaced_by_a_view_is_not_read),
      SQL_ON_BOTH_BACKENDS(names_with_quotes_and_semicolons_stay_names),
      SQL_ON_BOTH_BACKENDS(tables_and_aggregates_work_in_views_of_an_untrusted_schema),
      SQL_ON_BOTH_BACKENDS(a_view_cannot_change_state),
      SQL_ON_BOTH_BACKENDS(a_column_that_the_authorizer_denies_is_not_read),
      SQL_ON_BOTH_BACKENDS(a_column_that_the_authorizer_hides_is_null)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
