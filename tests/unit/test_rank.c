/* Ranks and comparisons of strings, against stock SQLite's ORDER BY. */
#include "ext/column/builder.h"
#include "tests/support/source_rig.h"

static const char *const collations[] = {"BINARY", "NOCASE", "RTRIM"};

/* Walks the rows of t(s), whose rowids count from 1, in stock's order. */
static void assert_ranks(struct site *site, enum collation collation) {
  const struct column *column = site->columns[0];
  enum encoding encoding = site->schema->encoding;
  struct column *ranked = column_rank(&site->control, column, collation);
  assert_done(site, ranked);
  assert_true(dictionary_is_ranked(ranked->dictionary, collation));
  assert_false(dictionary_is_ranked(ranked->dictionary, (collation + 1) % COLLATION_OTHER));
  assert_int_equal(dictionary_contents(ranked->dictionary),
                   dictionary_contents(column->dictionary));
  if (collation == COLLATION_BINARY)
    assert_columns(site, &ranked, 1, "SELECT s FROM t");

  const char *name = collations[collation];
  char *sql =
      sqlite3_mprintf("SELECT rowid - 1, s FROM t WHERE s >= '' ORDER BY s COLLATE %s", name);
  char *tie_sql = sqlite3_mprintf("SELECT count(DISTINCT s COLLATE %s) FROM t WHERE s >= ''", name);
  sqlite3_stmt *order;
  assert_int_equal(sqlite3_prepare_v2(site->db, sql, -1, &order, NULL), SQLITE_OK);
  struct datum before = {0};
  uint64_t distinct = 0;
  while (sqlite3_step(order) == SQLITE_ROW) {
    uint32_t row = (uint32_t)sqlite3_column_int(order, 0);
    struct datum datum = column_at(column, row), rank = column_at(ranked, row);
    int sign = datum_compare(&before, &datum, collation, encoding);
    distinct += sign != 0;
    if (sign > 0 || rank.value.bits != distinct - 1 ||
        datum_compare(&rank, &datum, collation, encoding))
      fail_msg("%s: row %u has rank %d, not %d", name, row, (int)rank.value.bits,
               (int)distinct - 1);
    bool found;
    if (row % 16 == 0)
      assert_true(dictionary_search(ranked->dictionary, datum.string, &found) == distinct - 1 &&
                  found);
    before = datum;
  }
  assert_int_equal(distinct, site_integer(site->db, tie_sql));
  assert_int_equal(distinct, dictionary_count(ranked->dictionary));
  sqlite3_finalize(order);
  sqlite3_free(sql);
  sqlite3_free(tie_sql);
  column_release(ranked);
}

static void fill(struct site *site, int rows, const char *expression) {
  site_run(site->db,
           "DROP TABLE IF EXISTS t; CREATE TABLE t(s);" SERIES
           "INSERT INTO t SELECT %s FROM series",
           rows, expression);
  site_use(site, "t");
  assert_done(site, site_load(site, (int[]){0}, 1));
}

static void every_collation_in_every_encoding(void **state) {
  struct site *site = *state;
  static const char *const encodings[] = {"UTF-8", "UTF-16le", "UTF-16be"};
  static const char *const expressions[] = {
      "iif(i = 1, '', any(5))", "any(3) || printf('%.*c', i % 40, 'x') || any(2) || ''",
      /* Stray surrogates in UTF-16, and broken sequences in UTF-8. */
      "coalesce(any(2), '') || CAST(iif(i % 2, x'd8d8', x'dcdc') AS TEXT) || coalesce(any(2), '')"};
  for (size_t i = 0; i < LENGTH_OF(encodings); i++) {
    site_reopen(site, NULL);
    site_run(site->db, "PRAGMA encoding = %Q", encodings[i]);
    for (int rows = 7; rows < 5000; rows *= 20)
      for (size_t j = 0; j < LENGTH_OF(expressions); j++) {
        fill(site, rows, expressions[j]);
        for (int collation = 0; collation < COLLATION_OTHER; collation++)
          assert_ranks(site, (enum collation)collation);
      }
  }
}

/* Enough that one thread gives up looking for repeats, and that runs are sorted by all threads. */
static void mostly_distinct_strings(void **state) {
  struct site *site = *state;
  site->control.threads = 1;
  fill(site, 90000, "iif(i % 9, 'some/long/path/', 'other/') || (i * 7919 % 80021)");
  assert_true(dictionary_count(site->columns[0]->dictionary) >
              (uint32_t)site_integer(site->db, "SELECT count(DISTINCT s) FROM t"));
  site->control.threads = 3;
  assert_ranks(site, COLLATION_BINARY);
  site->control.room = 90000;
  assert_failed(site, column_rank(&site->control, site->columns[0], COLLATION_BINARY), STATUS_LIMIT,
                "host_memory_limit");
}

static void few_strings_are_ranked_as_they_are_loaded(void **state) {
  struct site *site = *state;
  fill(site, 90000,
       "CASE i % 7 WHEN 0 THEN NULL WHEN 1 THEN i WHEN 2 THEN CAST(i % 3 AS BLOB) "
       "ELSE printf('%.*c', i % 11, char(iif(i % 2, 65, 97))) || i % 2 END");
  assert_true(dictionary_is_ranked(site->columns[0]->dictionary, COLLATION_BINARY));
  for (int collation = 0; collation < COLLATION_OTHER; collation++)
    assert_ranks(site, (enum collation)collation);
}

/* Worker 1 sees no repeat in its short trial. Worker 0 goes on until the strings come round. */
static void one_worker_finds_repeats_for_the_others(void **state) {
  struct site *site = *state;
  enum { PERIOD = 20000, ROWS = 20 * PERIOD };
  struct builder *builder = builder_open(&site->control, 1, 2, ROWS, ENCODING_UTF8);
  assert_done(site, builder_extend(builder, ROWS));
  for (uint32_t row = 0; row < ROWS; row++) {
    uint32_t number = row / 2 % PERIOD;
    struct datum datum = {value_make(TAG_CODE, 0), {(uint8_t *)&number, sizeof number, true}};
    assert_true(builder_put(builder, row % 2, 0, row, &datum));
  }
  struct column *column;
  assert_done(site, builder_finish(builder, ROWS, &column));
  assert_in_range(dictionary_count(column->dictionary), 2 * PERIOD, 5 * PERIOD);
  for (uint32_t row = 0; row < ROWS; row++)
    assert_memory_equal(column_at(column, row).string.bytes, &(uint32_t){row / 2 % PERIOD}, 4);
  column_release(column);
  builder_close(builder);
}

static void long_shared_prefixes(void **state) {
  struct site *site = *state;
  fill(site, 1500, "printf('%.*c', i * 7 % 1000, 'a')");
  assert_ranks(site, COLLATION_BINARY);
  fill(site, 1200, "printf('%d%.9000c%d%.99c%d', i % 2, 'A', i % 7, 'b', i % 300)");
  assert_ranks(site, COLLATION_BINARY);
  assert_ranks(site, COLLATION_NOCASE);
}

static void search_places_strings_that_are_absent(void **state) {
  struct site *site = *state;
  fill(site, 3, "char(unicode('A') + 2 * i)");
  struct column *ranked = column_rank(&site->control, site->columns[0], COLLATION_NOCASE);
  for (int i = 0; i < 7; i++) {
    uint8_t letter = (uint8_t)('b' + i);
    bool found;
    assert_int_equal(
        dictionary_search(ranked->dictionary, (struct string){&letter, 1, false}, &found), i / 2);
    assert_int_equal(found, i % 2);
  }
  column_release(ranked);
}

static void contents_tell_text_blobs_and_numbers_apart(void **state) {
  struct site *site = *state;
  static const struct {
    const char *expression;
    unsigned contents;
  } cases[] = {{"'2013-01-0' || i", STRINGS_TEXT},
               {"CAST(i AS BLOB)", STRINGS_BLOB},
               {"iif(i = 2, ' -1e+5 ', 'NA')", STRINGS_TEXT | STRINGS_MAY_BE_NUMBERS}};
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    fill(site, 3, cases[i].expression);
    assert_int_equal(dictionary_contents(site->columns[0]->dictionary), cases[i].contents);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {SITE_TEST(every_collation_in_every_encoding),
                                     SITE_TEST(mostly_distinct_strings),
                                     SITE_TEST(few_strings_are_ranked_as_they_are_loaded),
                                     SITE_TEST(one_worker_finds_repeats_for_the_others),
                                     SITE_TEST(long_shared_prefixes),
                                     SITE_TEST(search_places_strings_that_are_absent),
                                     SITE_TEST(contents_tell_text_blobs_and_numbers_apart)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
