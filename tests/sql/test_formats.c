/* A file that any release wrote opens whole. tests/sql/formats has one for each format version. */
#include "tests/support/sql.h"

static void version_1_has_its_columns_and_rows(void **state) {
  sqlite3 *db = sql_open(state, "file:tests/sql/formats/version1.db?immutable=1");
  const char *rows = "1, 1, 'a', 5; 2, 2, 'B', 2.5; 3, 3, 'A', NULL; 7, 7, 'b', 'NA'";
  assert_rows(db, "SELECT rowid, id, k, x FROM mirror", rows);
  assert_rows(db, "SELECT rowid, * FROM \"qualified mirror\"", rows);
  assert_rows(db, "SELECT rowid, k, total, \"count(*)\", \"count(*):1\" FROM totals",
              "1, 'a', 5, 2, 2; 2, 'B', 2.5, 2, 2");
  assert_rows(db, "SELECT rowid, id, \"upper(k) || '!'\", gap FROM moves",
              "1, 3, 'A!', 2; 2, 7, 'B!', 5");
  assert_rows(db, "SELECT * FROM over_totals", "5; 2.5");
}

static void version_2_has_its_joins_views_and_parameters(void **state) {
  sqlite3 *db = sql_open(state, "file:tests/sql/formats/version2.db?immutable=1");
  assert_rows(db, "SELECT rowid, * FROM by_city",
              "1, 'Oslo', 12.5, 2; 2, 'Pune', 4, 1; 3, 'Quito', NULL, 0");
  assert_rows(db, "SELECT * FROM through_view", "'Oslo', 10; 'Pune', 4");
  assert_rows(db, "SELECT * FROM above(3)", "1, 10; 3, 4");
  assert_rows(db, "SELECT * FROM between_days('2024-01-02', '2024-01-03')", "6.5");
  assert_rows(db,
              "SELECT * FROM between_days WHERE [:first] = '2024-01-01' AND [:last] = '2024-01-01'",
              "10");
  assert_rows(db, "SELECT * FROM idle", "'Quito'");
  assert_rows(db, "SELECT * FROM combined", "1, 10; 2, 12.5; 3, 6.5; 9, 0");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(version_1_has_its_columns_and_rows),
      SQL_ON_BOTH_BACKENDS(version_2_has_its_joins_views_and_parameters)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
