/* An application may redefine BINARY, NOCASE or RTRIM, and gpusort then never compares under it. */
#include "tests/support/routing.h"

/* Folds the capitals of Latin-1 and of ASCII, and ignores spaces at the start. */
static int compare_loosely(void *context, int a_bytes, const void *a_text, int b_bytes,
                           const void *b_text) {
  (void)context;
  const uint8_t *a = a_text, *b = b_text, *a_end = a + a_bytes, *b_end = b + b_bytes;
  a += a < a_end && *a == ' ';
  b += b < b_end && *b == ' ';
  for (; a < a_end && b < b_end; a++, b++)
    if ((*a | 0x20) != (*b | 0x20))
      return (*a | 0x20) - (*b | 0x20);
  return (a < a_end) - (b < b_end);
}

static const char *const NAMES[] = {"BINARY", "nocase", "RTRIM"};

static sqlite3 *open_with_names(void **state, const char *collation) {
  sqlite3 *db = sql_db(state);
  sql_run(db, sql_format(
                  "CREATE TABLE t(n TEXT COLLATE %s, k INT); INSERT INTO t VALUES ('é', 1), "
                  "('É', 2), ('f', 3), (' F', 4), ('a', 5); SELECT gpu_config('route', 'always')",
                  collation));
  return db;
}

static void redefine(sqlite3 *db, const char *name) {
  assert_int_equal(sqlite3_create_collation(db, name, SQLITE_UTF8, NULL, compare_loosely),
                   SQLITE_OK);
}

static const char *const COMPARING[] = {"SELECT count(*) FROM t WHERE n = 'é'",
                                        "SELECT count(*) FROM t WHERE n IN ('f', 'É')",
                                        "SELECT sum(k) FROM t GROUP BY n",
                                        "SELECT k FROM t ORDER BY n, k DESC",
                                        "SELECT count(DISTINCT n) FROM t",
                                        "SELECT min(n) FROM t",
                                        "SELECT count(*) FROM t a JOIN t b USING (n)"};

static void a_routed_statement_leaves_it_to_sqlite(void **state) {
  for (size_t name = 0; name < COUNT_OF(NAMES); name++)
    for (size_t i = 0; i < COUNT_OF(COMPARING); i++) {
      if (strcmp(NAMES[name], "RTRIM") == 0 && strstr(COMPARING[i], "JOIN") &&
          sqlite3_libversion_number() < 3042000)
        continue; /* it is never routed */
      sqlite3 *db = open_with_names(state, NAMES[name]);
      const char *replacement = routed(db, COMPARING[i]), *before = sql_rows(db, replacement);
      assert_string_equal(last_run(db), "kernels");
      redefine(db, NAMES[name]);
      const char *after = sql_rows(db, COMPARING[i]);
      if (name) /* the sorter of SQLite has a BINARY of its own */
        assert_string_not_equal(after, before);
      assert_rows(db, replacement, after);
      assert_contains(last_run(db), "has redefined");
      assert_rows(db, routed(db, "SELECT sum(k * 2) FROM t"), "30");
      assert_string_equal(last_run(db), "kernels");
      sql_close(db);
    }
}

static void a_select_that_compares_under_it_is_refused(void **state) {
  sqlite3 *db = open_with_names(state, "NOCASE");
  sql_define(db, "v", COMPARING[0]);
  sql_define(db, "other", "SELECT count(*) FROM t WHERE n = 'é' COLLATE BINARY");
  assert_rows(db, "SELECT * FROM gpu_v", "1");
  redefine(db, "NOCASE");
  assert_refused(db, "SELECT * FROM gpu_v", "has redefined NOCASE");
  assert_like_stock(db, "SELECT * FROM @other");
}

static void the_outer_query_is_left_to_compare_under_it(void **state) {
  static const char *const patterns[] = {
      "SELECT k FROM @t WHERE n = 'é'",
      "SELECT @sum(k) FROM @t WHERE n >= 'f'",
      "SELECT k FROM @t WHERE n IN ('f', 'É')",
      "SELECT k FROM @t ORDER BY n DESC LIMIT 4",
      "SELECT @sum(k) FROM @t GROUP BY n",
      "SELECT (SELECT sum(k) FROM @t b WHERE b.n = a.n) FROM t a"};
  for (size_t name = 0; name < COUNT_OF(NAMES); name++) {
    sqlite3 *db = open_with_names(state, NAMES[name]);
    redefine(db, NAMES[name]);
    sql_mirror(db, "t");
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
      assert_like_stock(db, patterns[i]);
  }
}

/* Folds ASCII, and of the rest only the Romanian S with a comma, whose last byte is 0x98. */
static int compare_narrowly(void *context, int a_bytes, const void *a_text, int b_bytes,
                            const void *b_text) {
  (void)context;
  const uint8_t *a = a_text, *b = b_text;
  for (int i = 0; i < a_bytes && i < b_bytes; i++) {
    int in_s = i && a[i - 1] == 0xc8 && (a[i] | 1) == 0x99 && (b[i] | 1) == 0x99;
    int order = in_s ? 0 : sqlite3_strnicmp((const char *)a + i, (const char *)b + i, 1);
    if (order)
      return order;
  }
  return a_bytes - b_bytes;
}

static void a_nocase_that_folds_one_more_letter_is_noticed(void **state) {
  sqlite3 *db = open_with_names(state, "NOCASE");
  sqlite3_create_collation(db, "NOCASE", SQLITE_UTF8, NULL, compare_narrowly);
  sql_run(db, "DELETE FROM t; INSERT INTO t VALUES ('Ș', 1), ('ș', 2)");
  assert_stays(db, "SELECT count(DISTINCT n) FROM t", "has redefined");
}

/* The statement was planned before gpusort knew. */
static void an_order_that_was_taken_over_is_refused_once(void **state) {
  sqlite3 *db = open_with_names(state, "NOCASE");
  sql_mirror(db, "t");
  redefine(db, "NOCASE");
  assert_refused(db, "SELECT k FROM gpu_t ORDER BY n", "prepare the statement again");
  assert_like_stock(db, "SELECT k FROM @t ORDER BY n");
}

static void sqlites_own_pass_for_what_they_are_in_any_encoding(void **state) {
  static const char *const encodings[] = {"UTF-8", "UTF-16le", "UTF-16be"};
  for (size_t i = 0; i < COUNT_OF(encodings); i++) {
    sqlite3 *db = sql_db(state);
    sql_run(db, sql_format("PRAGMA encoding = %Q; CREATE TABLE t(n); INSERT INTO t VALUES ('a')",
                           encodings[i]));
    sql_define(db, "v", "SELECT n < 'B', n < 'B' COLLATE NOCASE, n = 'a ' COLLATE RTRIM FROM t");
    assert_rows(db, "SELECT * FROM gpu_v", "0, 1, 1");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(a_routed_statement_leaves_it_to_sqlite),
      SQL_ON_CPU(a_select_that_compares_under_it_is_refused),
      SQL_ON_CPU(a_nocase_that_folds_one_more_letter_is_noticed),
      SQL_ON_BOTH_BACKENDS(the_outer_query_is_left_to_compare_under_it),
      SQL_ON_CPU(an_order_that_was_taken_over_is_refused_once),
      SQL_ON_CPU(sqlites_own_pass_for_what_they_are_in_any_encoding)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
