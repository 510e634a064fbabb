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

int main(void) {
  const struct CMUnitTest tests[] = {SQL_ON_BOTH_BACKENDS(version_1_has_its_columns_and_rows)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
