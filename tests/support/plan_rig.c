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

const struct schema plan_rig_schema = {"main", "t",     ENCODING_UTF8, LENGTH_OF(columns),
                                       0,      columns, NULL};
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
  run("CREATE TABLE level0(s0_0, s0_1, s0_2, s0_3, s0_4, s0_5, s0_6, s0_7, s0_8, s0_9);"
      "INSERT INTO level0 SELECT * FROM t");
  return 0;
}

int plan_rig_tear_down(void **state) {
  (void)state;
  arena_clear(&plan_rig_arena);
  return sqlite3_close(plan_rig_db);
}

static const struct schema *find(void *schema, struct arena *arena, const char *home,
                                 const char *database, const char *name, struct status *status) {
  (void)arena, (void)home, (void)database, (void)name, (void)status;
  return schema;
}

struct plan *plan_bound(const char *text, const struct schema *schema, struct status *status) {
  struct dialect dialect = {.version = sqlite3_libversion_number()};
  struct catalog catalog = {
      .dialect = &dialect, .encoding = schema->encoding, .find = find, .context = (void *)schema};
  return bind_text(&plan_rig_arena, text, &catalog, status);
}

const struct plan *plan_try(const char *text, const struct schema *schema, struct status *status) {
  struct plan *plan = plan_bound(text, schema, status);
  return plan && optimize_plan(&plan_rig_arena, plan, status) ? plan : NULL;
}

const char *plan_after(optimizer_pass *pass, const char *text) {
  struct status status;
  struct plan *plan = plan_bound(text, &plan_rig_schema, &status);
  return plan && (pass ? optimize_with(&plan_rig_arena, plan, &pass, 1, &status)
                       : optimize_plan(&plan_rig_arena, plan, &status))
             ? plan_describe(&plan_rig_arena, plan, &status)
             : text_of("%s", status.message);
}

const char *expr_in_words(const struct expr *expr, const struct schema *schema) {
  struct status status;
  struct expr_sql sql;
  const char *names[LENGTH_OF(columns)];
  assert_true(expr_print_sql(&plan_rig_arena, expr, &sql, &status));
  for (int i = 0; i < sql.input_count; i++)
    names[i] = schema->columns[sql.inputs[i]->position].name;
  return expr_describe(&plan_rig_arena, expr, &sql, names, &status);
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

/* A plan being run, which is a chain. Its node number i makes the table level<i>, in rowid order,
 * and column j of the node with id n is s<n>_<j>. */
struct walk {
  const struct plan *plan;
  int level;
};

static const struct node *next_node(struct walk walk) {
  return walk.plan->nodes[walk.level + 1];
}

static void check_expr(struct walk walk, const struct expr *expr) {
  assert_in_range(expr->id, 0, walk.plan->expr_count - 1);
  assert_true(expr->collation != COLLATION_OTHER);
  bool constant = expr->kind != EXPR_COLUMN, below = false;
  for (int i = 0; i < expr->operand_count; i++) {
    check_expr(walk, expr->operands[i]);
    constant &= expr->operands[i]->constant;
  }
  assert_int_equal(expr->constant, constant);
  for (int i = 0; i <= walk.level; i++)
    below |=
        walk.plan->nodes[i]->id == expr->node && expr->position < walk.plan->nodes[i]->column_count;
  assert_true(below || expr->kind != EXPR_COLUMN);
}

static const char *sql_of(struct walk walk, const struct expr *expr) {
  struct status status;
  struct expr_sql sql;
  check_expr(walk, expr);
  assert_true(expr_print_sql(&plan_rig_arena, expr, &sql, &status));
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (char *at = (char *)sql.text; *at;)
    if (*at++ == '?') {
      const struct expr *column = sql.inputs[strtol(at, &at, 10) - 1];
      sqlite3_str_appendf(text, "plain(s%d_%d)", column->node, column->position);
    } else {
      sqlite3_str_appendchar(text, 1, at[-1]);
    }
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
    const struct sort_key *key = &next_node(walk)->keys[i];
    list = text_of("%s, %s", list, collated(walk, key->expr, key->collation));
    if (directed)
      list = text_of("%s %s NULLS %s", list, key->descending ? "DESC" : "ASC",
                     key->nulls_last ? "LAST" : "FIRST");
  }
  return list;
}

static const char *over(struct walk walk, const struct function *function) {
  const struct node *node = next_node(walk);
  if (node->kind == NODE_GROUP)
    return "";
  const char *frames[] = {"ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING", "",
                          "ROWS UNBOUNDED PRECEDING",
                          text_of("ROWS %lld PRECEDING", (long long)function->offset)};
  bool peers = function->frame == FRAME_PEERS || function->kind == FUNCTION_RANK ||
               function->kind == FUNCTION_DENSE_RANK;
  return text_of("OVER (PARTITION BY %s ORDER BY %s%s %s)",
                 keys_of(walk, 0, node->partition_count, false),
                 keys_of(walk, node->partition_count, node->key_count, true),
                 peers ? "" : ", rowid", frames[function->frame]);
}

static const char *call_of(struct walk walk, const struct function *function) {
  static const char *const openings[] = {
      "count(", "sum(",       "total(",      "avg(",
      "min(",   "max(",       "percentile(", [FUNCTION_ROW_NUMBER] = "row_number(",
      "rank(",  "dense_rank("};
  const char *argument =
      function->argument ? collated(walk, function->argument, function->collation) : "";
  if (function->kind < FUNCTION_SHIFT)
    return text_of("%s%s%s) %s", openings[function->kind], function->distinct ? "DISTINCT " : "",
                   argument, over(walk, function));
  const char *shift = text_of("%s(%s, %lld) %s", function->offset < 0 ? "lag" : "lead", argument,
                              llabs(function->offset), over(walk, function));
  if (function->kind == FUNCTION_SHIFT)
    return shift;
  const char *other = sql_of(walk, function->other);
  return text_of("(%s) - (%s)", function->swapped ? shift : other,
                 function->swapped ? other : shift);
}

static const char *query_of(struct walk walk) {
  const struct node *node = next_node(walk);
  const char *from = text_of("level%d", walk.level), *calls = "", *names = "";
  const char *keys = keys_of(walk, 0, node->key_count, false);
  const char *order = keys_of(walk, 0, node->key_count, true);
  for (int i = 0; i < node->function_count; i++) {
    const struct function *function = &node->functions[i];
    calls =
        text_of("%s, %s AS s%d_%d", calls, call_of(walk, function), node->id, function->position);
    names = text_of("%s, s%d_%d", names, node->id, function->position);
  }
  switch (node->kind) {
  case NODE_FILTER:
    for (int i = 0; i < node->condition_count; i++)
      from = text_of("%s %s (%s)", from, i ? "AND" : "WHERE", sql_of(walk, node->conditions[i]));
    return text_of("SELECT * FROM %s", from);
  case NODE_GROUP:
    return text_of("SELECT %s.*%s FROM (SELECT min(rowid) AS first%s FROM %s %s)"
                   " LEFT JOIN %s ON %s.rowid = first ORDER BY %s",
                   from, names, calls, from, node->key_count ? text_of("GROUP BY %s", keys) : "",
                   from, from, order);
  case NODE_DISTINCT:
    return text_of("SELECT * FROM %s WHERE rowid IN (SELECT min(rowid) FROM %s GROUP BY %s)", from,
                   from, keys);
  default:
    return text_of("SELECT *%s FROM %s ORDER BY %s, rowid LIMIT %s OFFSET %s", calls, from, order,
                   node->limit ? sql_of(walk, node->limit) : "-1",
                   node->offset ? sql_of(walk, node->offset) : "0");
  }
}

static struct answer answer_of_plan(const struct plan *plan, const char **last_query) {
  struct walk walk = {plan, 0};
  for (; next_node(walk)->kind != NODE_NUMBER; walk.level++)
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
