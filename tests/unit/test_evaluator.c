/* Expressions and conversions through the host's SQLite, against the same SQL on a table. */
#include "tests/support/source_rig.h"

#include "ext/source/evaluator.h"
#include "ext/source/function_list.h"

static struct evaluator *evaluator;

static int tear_down(void **state) {
  evaluator_close(evaluator);
  evaluator = NULL;
  return site_tear_down(state);
}

#define EVALUATOR_TEST(test) cmocka_unit_test_setup_teardown(test, site_set_up, tear_down)

static void load(struct site *site) {
  site_use(site, "t");
  assert_done(site, site_load(site, NULL, 0));
  evaluator_close(evaluator);
  evaluator = evaluator_open(site->db, &site->control.status);
}

static struct column *run(struct site *site, const char *sql, int inputs) {
  return evaluator_run(evaluator, &site->control, &(struct expr_sql){sql, inputs, NULL, true},
                       site->columns, site->report.rows, site->schema->encoding);
}

/* Takes over the column. */
static void assert_result(struct site *site, struct column *column, const char *expected) {
  assert_done(site, column);
  assert_columns(site, &column, 1, expected);
  column_release(column);
}

/* Every string of up to four characters from those that numbers are made of, and odd values. */
static void fill(struct site *site, int encoding) {
  static const char *const encodings[] = {"UTF-8", "UTF-16le", "UTF-16be"};
  site_reopen(site, NULL);
  site_run(site->db,
           "PRAGMA encoding = %Q; CREATE TABLE t(a, b); CREATE TABLE c(c);"
           "INSERT INTO c VALUES (''), ('1'), ('.'), ('e'), ('-'), (' '), ('x'), (char(0));"
           "INSERT INTO t SELECT p.c || q.c || r.c || s.c, 1 FROM c p, c q, c r, c s;"
           "INSERT INTO t(a) VALUES ('9223372036854775808'), ('-9223372036854775808'), ('1E+999'),"
           "('12abc'), ('0x10'), ('+.5'), (char(9, 49, 10)), ('-0.0'), (x'3132'), (x'31003200'),"
           "(x'003100'), (CAST('1.5' AS BLOB));" SERIES
           "INSERT INTO t SELECT any(4), any(4) FROM series",
           encodings[encoding], 1000);
  load(site);
}

static void conversions_match_stock(void **state) {
  struct site *site = *state;
  static const char *const expected[] = {
      [CONVERT_TEXT_AFFINITY] = "SELECT iif(a < '', CAST(a AS TEXT), a) FROM t",
      [CONVERT_OPERAND] = "SELECT a * 1 FROM t",
      /* sum() would turn -0.0 and Inf into something else. */
      [CONVERT_ADDEND] = "SELECT iif(a >= '', iif(typeof(sum(a)) = 'integer', sum(a), "
                         "CAST(a AS REAL)), a) FROM t GROUP BY rowid"};
  for (int encoding = 0; encoding < 3; encoding++) {
    fill(site, encoding);
    for (int i = CONVERT_TEXT_AFFINITY; i <= CONVERT_ADDEND; i++)
      assert_result(site,
                    evaluator_convert(evaluator, &site->control, site->columns[0],
                                      (enum conversion)i, site->schema->encoding),
                    expected[i]);

    /* Storing a value also makes whole REALs integers, so these need only compare equal. */
    struct column *numeric = evaluator_convert(evaluator, &site->control, site->columns[0],
                                               CONVERT_NUMERIC_AFFINITY, site->schema->encoding);
    site_run(site->db, "CREATE TABLE n(a NUMERIC); INSERT INTO n SELECT a FROM t");
    site_use(site, "n");
    assert_done(site, numeric && site_load(site, NULL, 0));
    for (uint32_t row = 0; row < numeric->count; row++) {
      struct datum ours = column_at(numeric, row), stocks = column_at(site->columns[0], row);
      assert_int_equal(datum_compare(&ours, &stocks, COLLATION_BINARY, ENCODING_UTF8), 0);
    }
    column_release(numeric);
  }
}

static void expressions_match_stock(void **state) {
  struct site *site = *state;
  for (int encoding = 0; encoding < 3; encoding++) {
    fill(site, encoding);
    assert_result(site, run(site, "?1", 1), "SELECT a FROM t");
    assert_result(site, run(site, "upper(?1)", 1), "SELECT upper(a) FROM t");
    assert_result(site, run(site, "?2 || '?1' || ?1", 2), "SELECT b || '?1' || a FROM t");
    assert_result(site, run(site, "CAST(?1 AS TEXT)", 1), "SELECT CAST(a AS TEXT) FROM t");
    assert_result(site, run(site, "hex(?1)", 1), "SELECT hex(a) FROM t");
    assert_result(site, run(site, "'caf' || char(233)", 0), "SELECT 'caf' || char(233) FROM t");
  }
}

static void echo_row(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  const struct site *site = sqlite3_user_data(context);
  struct datum datum = column_at(site->columns[0], (uint32_t)sqlite3_value_int(arguments[0]) - 1);
  sqlite_result(context, &datum, site->schema->encoding);
}

static void results_go_back_to_sql_unchanged(void **state) {
  struct site *site = *state;
  for (int encoding = 0; encoding < 3; encoding++) {
    fill(site, encoding);
    sqlite3_create_function(site->db, "echo", 1, SQLITE_UTF8, site, echo_row, NULL, NULL);
    assert_columns(site, site->columns, 1, "SELECT echo(rowid) FROM t");
  }
}

/* Counts its calls. Fails with the code that a positive integer gives, or with text as its message.
 */
static void probe(sqlite3_context *context, int count, sqlite3_value **arguments) {
  ++*(int *)sqlite3_user_data(context);
  if (count == 1)
    sqlite3_result_text(context, "same", -1, SQLITE_STATIC);
  else if (sqlite3_value_type(arguments[1]) == SQLITE_TEXT)
    sqlite3_result_error(context, (const char *)sqlite3_value_text(arguments[1]), -1);
  else
    sqlite3_result_error_code(context, sqlite3_value_int(arguments[1]));
}

static void each_distinct_value_is_evaluated_once(void **state) {
  struct site *site = *state;
  int calls = 0;
  sqlite3_create_function(site->db, "probe", -1, SQLITE_UTF8, &calls, probe, NULL, NULL);
  site_run(
      site->db,
      "CREATE TABLE t(a, pad);" SERIES "INSERT INTO t SELECT column1, zeroblob(500) FROM series "
      "CROSS JOIN (VALUES (0), (0.0), (-0.0), (NULL), (1), (1.0), ('1'), (x'31'), ('a'), ('A'))",
      300);
  load(site);
  struct column *result = run(site, "probe(?1)", 1);
  assert_int_equal(calls, 10);
  assert_int_equal(dictionary_count(result->dictionary), 1);
  assert_result(site, result, "SELECT 'same' FROM t");
}

static const char *message_at(const struct column *column, uint32_t row) {
  struct value value = column_at(column, row).value;
  const char *message;
  assert_int_equal(value.tag, TAG_ERROR);
  memcpy(&message, &value.bits, sizeof message);
  return message;
}

static void a_rows_error_is_a_value_but_the_connections_is_a_failure(void **state) {
  struct site *site = *state;
  int calls = 0;
  sqlite3_create_function(site->db, "probe", -1, SQLITE_UTF8, &calls, probe, NULL, NULL);
  site_run(site->db, "CREATE TABLE t(a);" SERIES "INSERT INTO t SELECT i FROM series", 1000);
  load(site);
  struct column *errors = run(site,
                              "iif(?1 = 1, abs(-9223372036854775808 * ?1), "
                              "iif(?1 = 2, 2, probe(0, 'bad ' || ?1)))",
                              1);
  assert_int_equal(sqlite3_errcode(site->db), SQLITE_OK);
  assert_null(message_at(errors, 0));
  assert_int_equal(column_at(errors, 1).value.tag, TAG_INTEGER);
  assert_string_equal(message_at(errors, 2), "bad 3");
  assert_string_equal(message_at(errors, 999), "an SQL function failed");

  assert_failed(site, run(site, "probe(?1, 7)", 1), STATUS_NO_MEMORY, "out of memory");
  assert_failed(site, run(site, "probe(?1, 9)", 1), STATUS_INTERRUPTED, "interrupted");
  assert_failed(site, run(site, "probe(?1, 10)", 1), STATUS_HOST, "disk I/O error");

  column_release(site->columns[1]);
  site->columns[1] = errors;
  struct column *passed_on = run(site, "coalesce(?1, ?2)", 2);
  assert_string_equal(message_at(passed_on, 2), "bad 3");
  assert_int_equal(column_at(passed_on, 1).value.bits, 2);
  column_release(passed_on);
}

static bool check(struct site *site, const char *name, int arguments) {
  struct function_list list = {.db = site->db};
  const struct call calls[] = {{"substr", 2, .on_host = true}, {name, arguments, .on_host = true}};
  bool ok = function_list_refresh(&list, true, &site->control.status) &&
            function_list_check(&list, calls, LENGTH_OF(calls), &site->control.status);
  function_list_clear(&list);
  return ok;
}

static void replaced_functions_must_be_fit_for_a_schema(void **state) {
  struct site *site = *state;
  int calls = 0;
  evaluator = evaluator_open(site->db, &site->control.status);
  site_run(site->db, "PRAGMA trusted_schema = OFF; PRAGMA case_sensitive_like = ON");
  assert_done(site, check(site, "like", 2) && check(site, "strftime", 2));
  assert_failed(site, check(site, "unheard_of", 1), STATUS_ERROR, "has no function unheard_of()");

  static const struct {
    int flags;
    const char *fault;
  } cases[] = {{SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, NULL},
               {SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY, "direct-only"},
               {0, "not deterministic"},
               {SQLITE_DETERMINISTIC, "not innocuous"}};
  for (int arguments = 3; arguments >= 2; arguments--)
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
      site_run(site->db, "PRAGMA case_sensitive_like = ON");
      sqlite3_create_function(site->db, "LIKE", arguments, SQLITE_UTF8 | cases[i].flags, &calls,
                              probe, NULL, NULL);
      if (cases[i].fault)
        assert_failed(site, check(site, "like", arguments), STATUS_ERROR, cases[i].fault);
      else
        assert_done(site, check(site, "like", arguments));
    }
  site_run(site->db, "PRAGMA trusted_schema = ON");
  assert_done(site, check(site, "like", 2));
  assert_int_equal(calls, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      EVALUATOR_TEST(conversions_match_stock),
      EVALUATOR_TEST(expressions_match_stock),
      EVALUATOR_TEST(results_go_back_to_sql_unchanged),
      EVALUATOR_TEST(each_distinct_value_is_evaluated_once),
      EVALUATOR_TEST(a_rows_error_is_a_value_but_the_connections_is_a_failure),
      EVALUATOR_TEST(replaced_functions_must_be_fit_for_a_schema)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
