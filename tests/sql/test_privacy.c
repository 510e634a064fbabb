/* One user of a connection cannot read in the status tables what another has searched for. */
#include "tests/support/routing.h"

static const char *status_tables(sqlite3 *db) {
  return sql_format("%s; %s", sql_rows(db, "SELECT name, plan, reason FROM gpu_stats"),
                    sql_rows(db, "SELECT \"column\" FROM gpu_cache"));
}

static void fail_with_argument(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  sqlite3_result_error(context, (const char *)sqlite3_value_text(arguments[0]), -1);
}

static void no_literal_shows_in_the_status_tables(void **state) {
  static const char *const searches[] = {
      "SELECT count(*) FROM t WHERE name LIKE '%SECRET%'",
      "SELECT sum(x = 7351), max(x * 73.51), min(x'7351' < name) FROM t LIMIT 7351",
      "SELECT count(*) FROM t WHERE upper(day) || 'it''s SECRET' > name -- SECRET",
      "SELECT count(*) /* SECRET */ FROM t WHERE day ->> 'SECRET'",
      "SELECT count(*) FROM t WHERE complain('SECRET' || k)",
      "SELECT count(*) FROM t WHERE name = \"SECRET\"",
      "SELECT sum(\"x = 'SECRET'\") FROM (SELECT x = 'SECRET' FROM t)",
      "SELECT json_array('SECRET', n) FROM (SELECT count(*) AS n FROM t WHERE name < 'SECRET')"};
  sqlite3 *db = sql_open(state, routing_create(50000));
  sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 1, NULL);
  sqlite3_create_function(db, "complain", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                          fail_with_argument, NULL, NULL);
  sql_let_files_age();
  for (int always = 0; always < 2; always++) {
    sql_run(db, sql_format("SELECT gpu_config('route', %Q)", always ? "always" : "auto"));
    for (size_t i = 0; i < 3 * COUNT_OF(searches); i++) {
      struct answer answer = answer_of(db, routed(db, searches[i / 3]), NULL);
      answer_free(&answer);
    }
  }
  const char *shown = status_tables(db);
  assert_contains(shown,
                  "'SELECT count(*) FROM t WHERE name LIKE ?', 'scan t; filter like(?, name)");
  assert_contains(shown, "; '(upper(day) || ?) COLLATE NOCASE > name'");
  assert_contains(shown, "complain(? || k)");
  if (strstr(shown, "SECRET") || strstr(shown, "7351") || strstr(shown, "73.51"))
    fail_msg("%s", shown);
}

static void a_word_in_double_quotes_shows_only_if_it_is_a_name(void **state) {
  sqlite3 *db = sql_open(state, routing_create(50000));
  sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 1, NULL);
  sql_run(db, "ALTER TABLE t ADD COLUMN secret");
  const char *string = routed(db, "SELECT count(*) FROM t WHERE \"ts\" BETWEEN \"SECRET\" AND 9");
  sql_run(db, "ALTER TABLE t DROP COLUMN secret; BEGIN; DELETE FROM t WHERE id = 1");
  sql_rows(db, string);
  sql_rows(db, routed(db, "SELECT count(*) FROM \"t\" WHERE \"ts\" BETWEEN 5 AND 9"));
  assert_rows(db, "SELECT name FROM gpu_stats",
              "'SELECT count(*) FROM t WHERE ? BETWEEN ? AND ?'; "
              "'SELECT count(*) FROM \"t\" WHERE \"ts\" BETWEEN ? AND ?'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(no_literal_shows_in_the_status_tables),
      SQL_ON_CPU(a_word_in_double_quotes_shows_only_if_it_is_a_name)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
