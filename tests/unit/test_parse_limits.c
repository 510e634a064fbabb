/* The limits on a SELECT hold exactly, within a small stack; and any allocation may fail. */
#include <pthread.h>

#include "ext/bind/statement.h"
#include "tests/support/plan_rig.h"

static long allocations_left = -1; /* before the one that fails; negative for none */

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
__typeof__(arena_allocate) __real_arena_allocate, __wrap_arena_allocate;

void *__wrap_arena_allocate(struct arena *arena, size_t count, size_t item_bytes,
                            struct status *status) {
  if (allocations_left-- != 0)
    return __real_arena_allocate(arena, count, item_bytes, status);
  status_no_memory(status);
  return NULL;
}
// NOLINTEND(bugprone-reserved-identifier)

/* A SELECT that grows with a count: start, so many openings, middle, as many closings, end. */
struct growth {
  const char *start, *opening, *middle, *closing, *end;
  int most;
  const char *message;
};

static const struct growth growths[] = {
    {"SELECT k FROM t", " ", "", "", "", 250000 - 15, "more than 250000 bytes of text"},
    {"", "SELECT * FROM (", "SELECT k FROM t", ")", "", 31, "more than 32 nested SELECTs"},
    {"SELECT ", "(", "k", ")", " FROM t", 249, "more than 250 levels"},
    {"SELECT ", "NOT ", "k", "", " FROM t", 249, "more than 250 levels"},
    {"SELECT ", "hex(", "k", ")", " FROM t", 249, "more than 250 levels"},
    {"SELECT ", "CASE WHEN k THEN ", "k", " END", " FROM t", 249, "more than 250 levels"},
    {"SELECT ", "k IN (", "k", ")", " FROM t", 249, "more than 250 levels"},
    {"SELECT k", " + 1", "", "", " FROM t", 249, "more than 250 levels"},
    {"SELECT k", " COLLATE NOCASE", "", "", " FROM t", 249, "more than 250 levels"},
    {"SELECT k", " + 1", " FROM (SELECT k", " + 1", " AS k FROM t)", 124, "more than 250 levels"},
    {"SELECT max(k", ", k", "", "", ") FROM t", 126, "more than 127 arguments"},
    {"SELECT k", ", k", "", "", " FROM t", 1999, "more than 2000 result columns"},
    {"SELECT k FROM t ORDER BY k", ", k", "", "", "", 63, "more than 64 keys"},
    {"SELECT k", ", rank() OVER (ORDER BY k + %d)", "", "", " FROM t", 200, "more than 200 steps"},
    {"SELECT 1 FROM t", ", t", "", "", "", 63, "more than 64 tables in a join"},
    {"SELECT 1 FROM t", " LEFT JOIN t t%d ON 1", "", "", "", 63, "more than 64 tables in a join"},
    {"SELECT ", "(SELECT ", "k", " FROM t)", " FROM t", 31, "more than 32 nested"},
    {"SELECT k FROM t", " WHERE k IN (SELECT k FROM t", "", ")", "", 31, "more than 32 nested"},
    {"SELECT k FROM t a", " WHERE EXISTS (SELECT 1 FROM t b", " WHERE a.k = b.k", ")", "", 31,
     "more than 32 nested"},
    {"SELECT 1 FROM ", "(t JOIN ", "t", ")", "", 31, "more than 32 nested"},
    {"SELECT k FROM t", " UNION ALL SELECT 1", "", "", "", 1999, "more than 2000 SELECTs"},
    {"SELECT k FROM t WINDOW w AS ()", ", w%d AS (w)", "", "", "", 99, "more than 100 named"},
    {"SELECT 0", " OR sum(k + %d)", "", "", " FROM t", 2000, "more than 2000 aggregates"},
    {"", "SELECT k + k AS k FROM (", "SELECT k FROM t", ")", "", 17, "more than 500000 terms"}};

static const char *grown(const struct growth *growth, int count) {
  return text_of("%s%s%s%s%s", growth->start, text_repeated(growth->opening, count), growth->middle,
                 text_repeated(growth->closing, count), growth->end);
}

/* Everything that the parser and the printers do with a text. */
static bool exercise(const char *text, struct status *status) {
  struct arena *arena = &plan_rig_arena;
  struct statement statement;
  if (!statement_examine(arena, text, &plan_rig_schema, &statement, status))
    return false;
  const struct plan *plan = plan_try(text, &plan_rig_schema, status);
  struct expr_sql sql;
  return plan && plan_describe(arena, plan, status) && plan_explain(arena, plan, status) &&
         expr_print_sql(arena, plan->columns[0].expr, &sql, status) &&
         (sql.input_count != 1 ||
          expr_describe(arena, plan->columns[0].expr, &sql, (const char *[]){"k"}, status));
}

struct attempt {
  const char *text;
  bool accepted;
  struct status status;
};

static void *attempt_text(void *argument) {
  struct attempt *attempt = argument;
  attempt->accepted = exercise(attempt->text, &attempt->status);
  return NULL;
}

/* With no message, it must be accepted. */
static void assert_on_small_stack(const char *text, const char *message) {
  struct attempt attempt = {.text = text};
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  pthread_attr_setstacksize(&attributes, 112 * 1024);
#endif
  assert_int_equal(pthread_create(&thread, &attributes, attempt_text, &attempt), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
  if (message ? attempt.accepted || !strstr(attempt.status.message, message) : !attempt.accepted)
    fail_msg("%.100s: %s", text, attempt.accepted ? "accepted" : attempt.status.message);
}

static void each_limit_is_reached_and_not_passed(void **state) {
  (void)state;
  for (const struct growth *growth = growths; growth < growths + LENGTH_OF(growths); growth++) {
    assert_on_small_stack(grown(growth, growth->most), NULL);
    assert_on_small_stack(grown(growth, growth->most + 1), growth->message);
    assert_on_small_stack(grown(growth, growth->most + 7000), "more than");
  }
}

static void short_texts_cannot_ask_for_endless_work(void **state) {
  (void)state;
  assert_on_small_stack("SELECT rank() OVER w FROM t WINDOW w AS (ORDER BY rank() OVER w)",
                        "cannot be used in a window");
  assert_on_small_stack(text_of("SELECT %s1%s FROM t",
                                text_repeated("rank() OVER (ORDER BY ", 9000),
                                text_repeated(")", 9000)),
                        "more than 32 windows inside windows");
  assert_on_small_stack(text_of("SELECT %s1%s FROM t", text_repeated("sum(k) FILTER (WHERE ", 249),
                                text_repeated(")", 249)),
                        "cannot be used in FILTER");
  assert_on_small_stack(
      text_of("SELECT * FROM %st%s", text_repeated("(", 9000), text_repeated(")", 9000)),
      "more than 32 nested");
  assert_on_small_stack(text_of("SELECT k%s FROM t", text_repeated(" BETWEEN 1 AND 2", 100)),
                        "more than 500000 terms");
  assert_on_small_stack(text_of("SELECT k IN (%sk) FROM (SELECT '%s' AS k FROM t)",
                                text_repeated("k, ", 9000), text_repeated("a", 100000)),
                        "more than 500000 terms");
  assert_on_small_stack(text_of("SELECT 0%s FROM t WINDOW w AS (ORDER BY k IN (%s0))",
                                text_repeated(" OR rank() OVER w", 5000),
                                text_repeated("1, ", 40000)),
                        "comparisons to make");
}

static void any_allocation_may_fail(void **state) {
  (void)state;
  static const char *const texts[] = {
      "SELECT k, gpu_percentile(x, 5) FROM t WHERE s IN ('a', 1) GROUP BY k HAVING gpu_sum(x) > 1",
      "SELECT DISTINCT CASE y WHEN -1.5 THEN CAST(y AS TEXT) ELSE k = upper(\"s\") END, *"
      " FROM (SELECT k, s, k, k - lag(sum(x), 2, 0) OVER w AS y FROM main.t WHERE c LIKE 'a'"
      " GROUP BY 1, s WINDOW w AS (PARTITION BY s ORDER BY k)) ORDER BY 2 LIMIT 5"};
  for (size_t i = 0; i < LENGTH_OF(texts); i++)
    for (long failing = 0;; failing++) {
      struct status status = {0};
      allocations_left = failing;
      bool done = exercise(texts[i], &status), reached = allocations_left < 0;
      allocations_left = -1;
      assert_int_equal(done, !reached);
      assert_int_equal(status.code, done ? STATUS_OK : STATUS_NO_MEMORY);
      if (done) {
        assert_true(failing > 100);
        break;
      }
    }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_limit_is_reached_and_not_passed),
                                     cmocka_unit_test(short_texts_cannot_ask_for_endless_work),
                                     cmocka_unit_test(any_allocation_may_fail)};
  return cmocka_run_group_tests(tests, plan_rig_set_up, plan_rig_tear_down);
}
