#include "tests/support/interfaces.h"

#include "tests/support/routing.h"

enum outcome outcome_in_table(sqlite3 *db, const char *select, const char *refusal) {
  sql_run(db, sql_format("DROP TABLE IF EXISTS temp.compared;"
                         "CREATE VIRTUAL TABLE temp.compared USING gpusort(%s)",
                         select));
  struct answer ours = answer_of(db, "SELECT * FROM compared", NULL);
  if (!refusal || !ours.error || !strstr(ours.error, refusal))
    return sql_answer_agrees(db, ours, select, true) ? OUTCOME_KERNELS : OUTCOME_WRONG;
  answer_free(&ours);
  return OUTCOME_DECLINED;
}

enum outcome outcome_routed(sqlite3 *db, const char *select) {
  static const char LAST_RUN[] =
      "SELECT coalesce(max(id), 0) FROM gpu_stats WHERE backend != 'sqlite'";
  sql_run(db, "SELECT gpu_config('route', 'always')");
  int64_t before = sql_integer(db, LAST_RUN);
  if (!sql_answers_agree(db, routed(db, select), select, false))
    return OUTCOME_WRONG;
  return sql_integer(db, LAST_RUN) > before ? OUTCOME_KERNELS : OUTCOME_DECLINED;
}

static void expect(enum outcome outcome, bool holds, const char *interface, const char *select) {
  static const char *const words[] = {"was wrong", "ran in the kernels", "was declined"};
  if (!holds)
    fail_msg("%s, it %s: %s", interface, words[outcome], select);
}

void assert_table_matches(sqlite3 *db, const char *select) {
  enum outcome table = outcome_in_table(db, select, NULL), route = outcome_routed(db, select);
  expect(table, table == OUTCOME_KERNELS, "In gpusort(...)", select);
  expect(route, route != OUTCOME_WRONG, "Routed", select);
}

void assert_kernels_match(sqlite3 *db, const char *select) {
  enum outcome table = outcome_in_table(db, select, NULL), route = outcome_routed(db, select);
  expect(table, table == OUTCOME_KERNELS, "In gpusort(...)", select);
  expect(route, route == OUTCOME_KERNELS, "Routed", select);
}

void assert_declined(sqlite3 *db, const char *select, const char *refusal) {
  enum outcome table = outcome_in_table(db, select, refusal), route = outcome_routed(db, select);
  expect(table, table == OUTCOME_DECLINED, "In gpusort(...)", select);
  expect(route, route == OUTCOME_DECLINED, "Routed", select);
}
