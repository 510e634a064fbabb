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

static int by_last_byte(void *unused, int left_bytes, const void *left, int right_bytes,
                        const void *right) {
  (void)unused;
  return ((const char *)left)[left_bytes - 1] - ((const char *)right)[right_bytes - 1];
}

static void a_number_meets_text_under_the_applications_collation(void **state) {
  sqlite3 *db = sql_db(state);
  sqlite3_create_collation(db, "last", SQLITE_UTF8, NULL, by_last_byte);
  sql_run(db, "CREATE TABLE t(s TEXT COLLATE last); INSERT INTO t VALUES ('no 5'), ('5'), ('6')");
  sql_mirror(db, "t");
  assert_rows(db, "SELECT count(*) FROM gpu_t WHERE s = 2 + 3", "2");
  assert_rows(db, "SELECT count(*) FROM gpu_t WHERE s IS 2 + 3", "2");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_row_values_in_compares_each_field_under_its_own_collation),
      SQL_ON_BOTH_BACKENDS(a_number_meets_text_under_the_applications_collation)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
