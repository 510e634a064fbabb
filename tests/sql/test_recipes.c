/* Each recipe in sql/ prints what it prints with an ordinary view in place of its gpusort table. */
#include <stdio.h>

#include "tests/support/oracle.h"
#include "tests/support/random_table.h"

/* Prices are multiples of 1/4, so that stock's sums are exact too. */
static const char generated_tables[] =
    "CREATE TEMP TABLE n AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 5000)"
    " SELECT i, i * 7919 % 5003 AS shuffled FROM n;"
    "CREATE TABLE StringIds(id INTEGER PRIMARY KEY, value TEXT);"
    "INSERT INTO StringIds SELECT i, 'kernel_' || i FROM n LIMIT 40;"
    "CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT draw(2) AS deviceId, draw(5) AS streamId,"
    " shuffled * 1000 AS start, shuffled * 1000 + draw(3000) AS end, 1 + draw(40) AS shortName "
    "FROM n;"
    "CREATE TABLE readings AS SELECT draw(9) AS meter, shuffled AS ts,"
    " iif(draw(50), shuffled % 1700 * 10 + draw(10), NULL) AS total FROM n;"
    "CREATE TABLE ticks AS SELECT pick('ACME', 'BOLT', 'COG') AS symbol, shuffled AS ts,"
    " 100 + draw(90) / 4.0 AS price FROM n;"
    "CREATE TABLE sales AS SELECT i AS id, pick('north', 'south', 'east', NULL) AS region,"
    " iif(draw(20), draw(900) / 4.0, NULL) AS amount FROM n";

static const char *read_recipe(const char *name) {
  char text[4096];
  FILE *file = fopen(sql_format("sql/%s.sql", name), "r");
  assert_non_null(file);
  size_t size = fread(text, 1, sizeof text, file);
  fclose(file);
  assert_in_range(size, 1, sizeof text - 1);
  return sql_format("%.*s", (int)size, text);
}

/* The rows of all its statements. Every query must return some. */
static const char *run_script(sqlite3 *db, const char *script) {
  const char *output = "";
  while (strchr(script, ';')) {
    sqlite3_stmt *statement = sql_prepare(db, script);
    const char *rows = sql_rest(statement);
    assert_true(*rows || !sqlite3_column_count(statement));
    output = sql_format("%s%s\n", output, rows);
    script += strlen(sqlite3_sql(statement));
  }
  return output;
}

static void assert_recipe(sqlite3 *db, const char *name) {
  static const char *const edits[][2] = {{"VIRTUAL TABLE", "VIEW"},
                                         {"USING gpusort(", "AS SELECT * FROM ("},
                                         {" median(", " oracle_median("},
                                         {" percentile(", " oracle_percentile("}};
  const char *recipe = read_recipe(name), *stock = recipe;
  for (size_t i = 0; i < COUNT_OF(edits); i++)
    stock = sql_text(db, sql_format("SELECT replace(%Q, %Q, %Q)", stock, edits[i][0], edits[i][1]));
  sql_run(db, "BEGIN");
  const char *expected = run_script(db, stock);
  sql_run(db, "ROLLBACK");
  assert_string_equal(run_script(db, recipe), expected);
}

static void recipes_match_stock_on_generated_data(void **state) {
  static const char *const names[] = {"nsight_busy_time", "nsight_idle_gaps", "nsight_top_kernels",
                                      "meter_jumps",      "tick_returns",     "top_per_group",
                                      "median_per_group"};
  uint64_t seed = 1;
  sqlite3 *db = sql_db(state);
  random_functions_register(db, &seed);
  oracle_register(db);
  sql_run(db, generated_tables);
  for (size_t i = 0; i < COUNT_OF(names); i++)
    assert_recipe(db, names[i]);
}

static void nsight_recipes_match_stock_on_a_real_export(void **state) {
  sqlite3 *db = sql_open(state, sql_format("file:%s?mode=ro", sql_data("nsight_kernels.sqlite")));
  assert_recipe(db, "nsight_busy_time");
  assert_recipe(db, "nsight_idle_gaps");
  assert_recipe(db, "nsight_top_kernels");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(recipes_match_stock_on_generated_data),
      SQL_ON_BOTH_BACKENDS(nsight_recipes_match_stock_on_a_real_export)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
