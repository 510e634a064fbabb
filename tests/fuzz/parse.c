/* A libFuzzer target: any text as the module's argument, and as the running statement.
 *
 * Besides what the sanitizers find, it stops if a refusal gives no message, or if SQLite cannot
 * prepare SQL that was printed for it. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "ext/bind/bind.h"
#include "ext/bind/statement.h"
#include "ext/optimize/optimize.h"
#include "ext/plan/explain.h"
#include "ext/plan/print.h"

static const struct schema_column columns[] = {
    {"k", AFFINITY_INTEGER, COLLATION_BINARY, "BINARY"},
    {"x", AFFINITY_REAL, COLLATION_BINARY, "BINARY"},
    {"s", AFFINITY_TEXT, COLLATION_NOCASE, "NOCASE"},
    {"u", AFFINITY_BLOB, COLLATION_RTRIM, "RTRIM"},
    {"o", AFFINITY_TEXT, COLLATION_OTHER, "own"},
    {"rowid", AFFINITY_INTEGER, COLLATION_BINARY, "BINARY"}};

static const struct schema schema = {"main", "t", ENCODING_UTF8, 5, 5, columns, NULL};
static const struct schema view = {
    "main", "v", ENCODING_UTF8, .rowid = -1,
    .view = "CREATE VIEW v(k, s) AS SELECT max(k), s FROM t GROUP BY s UNION ALL VALUES (1, 'a')"};

static void require(bool holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "%s\n", what);
    abort();
  }
}

static const struct schema *find(void *context, struct arena *arena, const char *home,
                                 const char *database, const char *name, struct status *status) {
  (void)context, (void)arena, (void)home, (void)database, (void)status;
  return strcmp(name, "v") == 0 ? &view : &schema;
}

static bool authorize(void *context, const struct schema *of, struct view_column *named, int count,
                      struct status *status) {
  (void)context, (void)of, (void)status;
  for (int i = 0; i < count; i++)
    named[i].hidden = strcmp(named[i].name, "s") == 0;
  return true;
}

static const struct plan *plan_of(struct arena *arena, const char *text, struct status *status) {
  struct catalog catalog = {.dialect = &(struct dialect){.version = SQLITE_VERSION_NUMBER},
                            .find = find,
                            .authorize = authorize};
  struct plan *plan = bind_text(arena, text, &catalog, status);
  return plan && optimize_plan(arena, plan, status) ? plan : NULL;
}

/* An older SQLite lacks some functions, and has a shallow parser. */
static bool is_beyond_host(const char *message) {
  return strstr(message, "no such function") || strstr(message, "stack overflow") ||
         strstr(message, "Expression tree is too large");
}

static void check_printing(struct arena *arena, const struct expr *expr) {
  static sqlite3 *db;
  require(db || sqlite3_open(":memory:", &db) == SQLITE_OK, "cannot open a database");
  struct status status;
  struct expr_sql sql;
  require(expr_print_sql(arena, expr, &sql, &status), "cannot print");
  char *select = sqlite3_mprintf("SELECT %s", sql.text);
  sqlite3_stmt *statement;
  const char *rest;
  if (sqlite3_prepare_v2(db, select, -1, &statement, &rest) == SQLITE_OK)
    require(!*rest && sqlite3_column_count(statement) == 1, select);
  else
    require(is_beyond_host(sqlite3_errmsg(db)), select);
  sqlite3_finalize(statement);
  sqlite3_free(select);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  struct arena arena = {0};
  struct status status = {0};
  /* Not in the arena, where reading past the end would go unseen. */
  char *text = strndup(length ? (const char *)bytes : "", length);
  struct statement statement;
  require(text && statement_examine(&arena, text, &schema, &statement, &status), "cannot examine");
  require(statement.declined || (statement.plain && statement.call_count), "accepted with no call");
  const struct plan *plan = plan_of(&arena, text, &status);
  require(plan || (status.code == STATUS_ERROR && *status.message), "refused with no message");
  require(!plan || (plan_describe(&arena, plan, &status) && plan_explain(&arena, plan, &status)),
          "cannot describe the plan");
  for (int i = 0; plan && i < plan->column_count; i++)
    check_printing(&arena, plan->columns[i].expr);
  for (int i = 0; plan && i < plan->node_count; i++)
    for (int k = 0; k < plan->nodes[i]->condition_count; k++)
      check_printing(&arena, plan->nodes[i]->conditions[k]);
  free(text);
  arena_clear(&arena);
  return 0;
}
