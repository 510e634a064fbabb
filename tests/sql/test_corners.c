/* Where SQLite tells a virtual table too little: rare statements, overrides, and join plans. */
#include "tests/support/sql.h"

static void a_row_values_in_compares_each_field_under_its_own_collation(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(
      db,
      "CREATE TABLE t(a TEXT, b TEXT COLLATE NOCASE, c TEXT COLLATE RTRIM);"
      "INSERT INTO t VALUES ('x', 'Y', 'z '), ('x', 'y', 'z'), ('X', 'y', 'Z'), ('p', 'Q', 'r ');"
      "CREATE TABLE o(a, b, c); INSERT INTO o VALUES ('x', 'y', 'z'), ('p', 'q', 'r')");
  sql_mirror(db, "t");
  static const char *const fields[] = {"a, b", "b, a", "b, c", "c, b", "1, b", "a, b, c"};
  for (size_t i = 0; i < COUNT_OF(fields); i++)
    assert_like_stock_in_any_order(
        db, sql_format("SELECT * FROM @t WHERE (%s) IN (SELECT %s FROM o)", fields[i], fields[i]));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_row_values_in_compares_each_field_under_its_own_collation)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
