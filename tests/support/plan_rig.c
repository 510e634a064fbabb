#include "tests/support/plan_rig.h"

static const struct schema_column columns[] = {{"id", AFFINITY_INTEGER, COLLATION_BINARY, "BINARY"},
                                               {"k", AFFINITY_INTEGER, COLLATION_BINARY, "BINARY"},
                                               {"x", AFFINITY_REAL, COLLATION_BINARY, "BINARY"},
                                               {"n", AFFINITY_NUMERIC, COLLATION_BINARY, "BINARY"},
                                               {"s", AFFINITY_TEXT, COLLATION_BINARY, "BINARY"},
                                               {"c", AFFINITY_TEXT, COLLATION_NOCASE, "NOCASE"},
                                               {"r", AFFINITY_TEXT, COLLATION_RTRIM, "RTRIM"},
                                               {"u", AFFINITY_BLOB, COLLATION_BINARY, "BINARY"},
                                               {"end", AFFINITY_BLOB, COLLATION_NOCASE, "NOCASE"},
                                               {"o", AFFINITY_TEXT, COLLATION_OTHER, "own"}};

const struct schema plan_rig_schema = {"main", "t", ENCODING_UTF8, LENGTH_OF(columns), 0, columns};
sqlite3 *plan_rig_db;
struct arena plan_rig_arena;

static const char *keep(char *text) {
  struct status status;
  const char *copy =
      arena_copy(&plan_rig_arena, text ? text : "", text ? strlen(text) : 0, &status);
  sqlite3_free(text);
  assert_non_null(copy);
  return copy;
}

const char *text_of(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  return keep(text);
}

const char *text_repeated(const char *pattern, int count) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (int i = 1; i <= count; i++)
    sqlite3_str_appendf(text, pattern, i);
  return keep(sqlite3_str_finish(text));
}

static void run(const char *sql) {
  if (sqlite3_exec(plan_rig_db, sql, NULL, NULL, NULL) != SQLITE_OK)
    fail_msg("%s\n  in %.600s", sqlite3_errmsg(plan_rig_db), sql);
}

/* Like a parameter, a function's result has no affinity and no collation. */
static void plain(sqlite3_context *context, int count, sqlite3_value **values) {
  sqlite3_result_value(context, values[count - 1]);
}

static int compare_lengths(void *unused, int left, const void *a, int right, const void *b) {
  (void)unused, (void)a, (void)b;
  return left - right;
}

int plan_rig_set_up(void **state) {
  (void)state;
  static const char *const values[] = {"NULL", "0",   "1",    "1",     "2",    "-3",    "1.0",
                                       "2.5",  "'1'", "'1 '", "'1.0'", "'02'", "'2.5'", "'a'",
                                       "'a'",  "'A'", "'a '", "'B'",   "''",   "'1x'",  "x'31'"};
  assert_int_equal(sqlite3_open(":memory:", &plan_rig_db), SQLITE_OK);
  sqlite3_create_function(plan_rig_db, "plain", 1, SQLITE_UTF8, NULL, plain, NULL, NULL);
  sqlite3_create_collation(plan_rig_db, "own", SQLITE_UTF8, NULL, compare_lengths);
  run("PRAGMA temp_store = MEMORY; CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, x REAL,"
      " n NUMERIC, s TEXT, c TEXT COLLATE NOCASE, r TEXT COLLATE RTRIM, u, end COLLATE NOCASE,"
      " o TEXT COLLATE own)");
  uint64_t seed = 1;
  for (int row = 0; row < 80; row++) {
    const char *list = "NULL";
    for (size_t column = 1; column < LENGTH_OF(columns); column++)
      list = text_of("%s, %s", list, values[random_below(&seed, LENGTH_OF(values))]);
    run(text_of("INSERT INTO t VALUES (%s)", list));
  }
  run("CREATE TABLE level0(s0, s1, s2, s3, s4, s5, s6, s7, s8, s9);"
      "INSERT INTO level0 SELECT * FROM t");
  return 0;
}

int plan_rig_tear_down(void **state) {
  (void)state;
  arena_clear(&plan_rig_arena);
  return sqlite3_close(plan_rig_db);
}

const struct plan *plan_try(const char *text, const struct schema *schema, struct status *status) {
  struct definition definition;
  if (!parse_definition(&plan_rig_arena, text, &definition, status))
    return NULL;
  return bind_definition(&plan_rig_arena, &definition, schema, status);
}

const struct plan *plan_of(const char *text) {
  struct status status;
  const struct plan *plan = plan_try(text, &plan_rig_schema, &status);
  if (!plan) {
    fail_msg("%s\n  in %.600s", status.message, text);
    abort();
  }
  return plan;
}

void assert_plan_refused(const char *text, const char *part) {
  struct status status;
  if (plan_try(text, &plan_rig_schema, &status))
    fail_msg("accepted: %.200s", text);
  if (status.code != STATUS_ERROR || !strstr(status.message, part))
    fail_msg("%.200s\n  failed with: %s\n  and not: %s", text, status.message, part);
}

static void check_expr(const struct plan *plan, const struct expr *expr, int level) {
  assert_in_range(expr->id, 0, plan->expr_count - 1);
  assert_true(expr->level <= level && expr->collation != COLLATION_OTHER);
  int highest = -1;
  for (int i = 0; i < expr->operand_count; i++) {
    check_expr(plan, expr->operands[i], level);
    highest = MAXIMUM(highest, expr->operands[i]->level);
  }
  if (expr->kind != EXPR_SLOT) {
    assert_int_equal(expr->level, highest);
  } else if (expr->level == 0) {
    assert_in_range(expr->slot, 0, LENGTH_OF(columns) - 1);
  } else {
    const struct step *step = &plan->steps[expr->level - 1];
    assert_in_range(expr->slot, step->functions[0].slot,
                    step->functions[step->function_count - 1].slot);
  }
}

/* A plan being run. Level i is the table level<i>, in rowid order, and slot j its column s<j>. */
struct walk {
  const struct plan *plan;
  int level;
};

static const char *sql_of(struct walk walk, const struct expr *expr) {
  struct status status;
  struct expr_sql sql;
  check_expr(walk.plan, expr, walk.level);
  assert_true(expr_print_sql(&plan_rig_arena, expr, &sql, &status));
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (char *at = (char *)sql.text; *at;)
    if (*at++ == '?')
      sqlite3_str_appendf(text, "plain(s%d)", sql.slots[strtol(at, &at, 10) - 1]);
    else
      sqlite3_str_appendchar(text, 1, at[-1]);
  return keep(sqlite3_str_finish(text));
}

static const char *collated(struct walk walk, const struct expr *expr, enum collation collation) {
  static const char *const names[] = {"BINARY", "NOCASE", "RTRIM"};
  return text_of("plain(%s) COLLATE %s", sql_of(walk, expr), names[collation]);
}

/* Never empty, since it opens with a constant. */
static const char *keys_of(struct walk walk, int first, int end, bool directed) {
  const char *list = "NULL";
  for (int i = first; i < end; i++) {
    const struct sort_key *key = &walk.plan->steps[walk.level].keys[i];
    list = text_of("%s, %s", list, collated(walk, key->expr, key->collation));
    if (directed)
      list = text_of("%s %s NULLS %s", list, key->descending ? "DESC" : "ASC",
                     key->nulls_last ? "LAST" : "FIRST");
  }
  return list;
}

static const char *over(struct walk walk, const struct function *function) {
  const struct step *step = &walk.plan->steps[walk.level];
  if (step->kind == STEP_GROUP)
    return "";
  const char *frames[] = {"ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING", "",
                          "ROWS UNBOUNDED PRECEDING",
                          text_of("ROWS %lld PRECEDING", (long long)function->offset)};
  bool peers = function->frame == FRAME_PEERS || function->kind == FUNCTION_RANK ||
               function->kind == FUNCTION_DENSE_RANK;
  return text_of("OVER (PARTITION BY %s ORDER BY %s%s %s)",
                 keys_of(walk, 0, step->partition_count, false),
                 keys_of(walk, step->partition_count, step->key_count, true),
                 peers ? "" : ", rowid", frames[function->frame]);
}

static const char *call_of(struct walk walk, const struct function *function) {
  static const char *const openings[] = {"count(",      "sum(",  "total(",          "avg(",
                                         "min(",        "max(",  "count(DISTINCT ", "percentile(",
                                         "row_number(", "rank(", "dense_rank("};
  const char *argument =
      function->argument ? collated(walk, function->argument, function->collation) : "";
  if (function->kind < FUNCTION_SHIFT)
    return text_of("%s%s) %s", openings[function->kind], argument, over(walk, function));
  const char *shift = text_of("%s(%s, %lld) %s", function->offset < 0 ? "lag" : "lead", argument,
                              llabs(function->offset), over(walk, function));
  if (function->kind == FUNCTION_SHIFT)
    return shift;
  const char *other = sql_of(walk, function->other);
  return text_of("(%s) - (%s)", function->swapped ? shift : other,
                 function->swapped ? other : shift);
}

static const char *query_of(struct walk walk) {
  const struct step *step = &walk.plan->steps[walk.level];
  const char *from = text_of("level%d", walk.level), *calls = "", *names = "";
  const char *keys = keys_of(walk, 0, step->key_count, false);
  const char *order = keys_of(walk, 0, step->key_count, true);
  for (int i = 0; i < step->function_count; i++) {
    const struct function *function = &step->functions[i];
    calls = text_of("%s, %s AS s%d", calls, call_of(walk, function), function->slot);
    names = text_of("%s, s%d", names, function->slot);
  }
  switch (step->kind) {
  case STEP_FILTER:
    return text_of("SELECT * FROM %s WHERE %s", from, sql_of(walk, step->condition));
  case STEP_GROUP:
    return text_of("SELECT %s.*%s FROM (SELECT min(rowid) AS first%s FROM %s %s)"
                   " LEFT JOIN %s ON %s.rowid = first ORDER BY %s",
                   from, names, calls, from, step->key_count ? text_of("GROUP BY %s", keys) : "",
                   from, from, order);
  case STEP_DISTINCT:
    return text_of("SELECT * FROM %s WHERE rowid IN (SELECT min(rowid) FROM %s GROUP BY %s)", from,
                   from, keys);
  case STEP_LIMIT:
    return text_of("SELECT * FROM %s LIMIT %s OFFSET %s", from, sql_of(walk, step->limit),
                   step->offset ? sql_of(walk, step->offset) : "0");
  default:
    return text_of("SELECT *%s FROM %s ORDER BY %s, rowid", calls, from, order);
  }
}

static struct answer answer_of_plan(const struct plan *plan, const char **last_query) {
  struct walk walk = {plan, 0};
  for (; walk.level < plan->step_count; walk.level++)
    run(text_of("DROP TABLE IF EXISTS level%d; CREATE TABLE level%d AS %s", walk.level + 1,
                walk.level + 1, query_of(walk)));
  const char *list = sql_of(walk, plan->columns[0].expr);
  for (int i = 1; i < plan->column_count; i++)
    list = text_of("%s, %s", list, sql_of(walk, plan->columns[i].expr));
  *last_query = text_of("SELECT %s FROM level%d", list, walk.level);
  return answer_of(plan_rig_db, *last_query, NULL);
}

void assert_plan_like_stock(const char *text) {
  const struct plan *plan = plan_of(text);
  const char *printed;
  struct answer ours = answer_of_plan(plan, &printed), stock = answer_of(plan_rig_db, text, NULL);
  if (ours.error || stock.error)
    fail_msg("%.600s\n  stock: %s\n  ours: %s", text, stock.error, ours.error);
  ptrdiff_t row = answer_difference(&ours, &stock);
  struct status status;
  if (row >= 0)
    fail_msg("%.600s\n  %.600s\n  %.600s\n  from row %td, stock: %s\n  ours: %s", text,
             plan_describe(&plan_rig_arena, plan, &status), printed, row,
             answer_print(&stock, row, 3), answer_print(&ours, row, 3));
  answer_free(&ours);
  answer_free(&stock);
}
