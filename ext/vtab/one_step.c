#include "ext/vtab/one_step.h"

#include "ext/vtab/running.h"

/* The mark is this plus the number of the first call on the column. JSON's subtype is 74. */
enum { FIRST_MARK = 160 };

static bool mentions_aggregate(const char *sql) {
  static const char *const names[] = {"sum", "total", "avg",    "count",
                                      "min", "max",   "median", "percentile"};
  while (sql && (sql = strcasestr(sql, "gpu_"))) {
    sql += strlen("gpu_");
    for (size_t i = 0; i < LENGTH_OF(names); i++)
      if (sqlite3_strnicmp(sql, names[i], (int)strlen(names[i])) == 0)
        return true;
  }
  return false;
}

/* Our cursor is running, so the name leads to this table. Only a temp view can stand between them,
 * since no other view reaches into another schema. */
bool statement_names_table(const struct vtab *vtab, const struct statement *statement, bool *same,
                           struct status *status) {
  *same = sqlite3_stricmp(statement->table, vtab->name) == 0 &&
          (!statement->database || sqlite3_stricmp(statement->database, vtab->database) == 0);
  if (!*same || statement->database || sqlite3_stricmp(vtab->database, "temp") == 0 ||
      !sqlite_has_temp(vtab->connection->db))
    return true;
  sqlite3_stmt *shadows = sqlite_prepare(
      vtab->connection->db, status,
      "SELECT 1 FROM temp.sqlite_master WHERE type = 'view' AND name = %Q COLLATE NOCASE",
      vtab->name);
  bool ok = shadows;
  *same = ok && !sqlite_next(shadows, &ok, status) && ok;
  sqlite3_finalize(shadows);
  return ok || sqlite_was_refused(vtab->connection->db, status);
}

/* SQLite hands down one key for each GROUP BY term, or none. */
static bool keys_are_the_groups(const struct pushdown *pushdown,
                                const struct statement *statement) {
  bool same = pushdown->key_count == statement->group_count;
  for (int i = 0; same && i < pushdown->key_count; i++)
    same = pushdown->keys[i].column == statement->group_columns[i];
  return same;
}

static const char *reason_to_decline(const struct pushdown *pushdown,
                                     const struct statement *statement, bool same_table) {
  if (statement->declined)
    return statement->declined;
  if (!same_table)
    return "FROM does not name this table directly";
  if (statement->call_count > ONE_STEP_CALLS)
    return "more than 32 aggregates";
  for (int i = 0; i < statement->call_count; i++)
    if (!pushdown_uses(pushdown->columns_used, statement->calls[i].column))
      return "SQLite dropped an aggregate";
  if (!constraints_cover_statement(pushdown, statement))
    return "a WHERE term is left to SQLite";
  return keys_are_the_groups(pushdown, statement) ? NULL : "SQLite does the grouping";
}

/* SQLite refuses an aggregate in WHERE. The arguments are what likelihood() insists on. */
static bool check_scalars(sqlite3 *db, const struct statement *statement, const char **declined,
                          struct status *status) {
  if (statement->scalar_count == 0)
    return true;
  sqlite3_str *sql = sqlite3_str_new(NULL);
  for (int i = 0; i < statement->scalar_count; i++) {
    sqlite3_str_appendf(sql, "%s \"%w\"(", i ? " OR" : "SELECT 1 WHERE",
                        statement->scalars[i].name);
    for (int k = 0; k < statement->scalars[i].argument_count; k++)
      sqlite3_str_appendall(sql, k ? ", 0.5" : "0.5");
    sqlite3_str_appendall(sql, ")");
  }
  sqlite3_stmt *trial = sqlite_prepare_text(db, status, sql);
  if (trial) {
    sqlite3_finalize(trial);
    return true;
  }
  if (status->code != STATUS_HOST)
    return false;
  status->code = STATUS_OK;
  sqlite_clear_error(db);
  *declined = "it calls a function that might be an aggregate";
  return true;
}

bool one_step_examine(struct vtab *vtab, const struct pushdown *pushdown, struct arena *arena,
                      const struct statement **statement, const char **declined,
                      struct status *status) {
  sqlite3 *db = vtab->connection->db;
  sqlite3_stmt *running = running_statement(vtab->connection);
  const char *sql = running ? sqlite3_sql(running) : NULL;
  bool aggregates = mentions_aggregate(sql);
  *statement = NULL;
  *declined = NULL;
  for (sqlite3_stmt *other = NULL; !running && (other = sqlite3_next_stmt(db, other));)
    if (sqlite3_stmt_busy(other) && mentions_aggregate(sqlite3_sql(other)))
      *declined = "another statement is running";
  if (aggregates && vtab->prepared->plan->parameter_count)
    *declined = "the table has parameters";
  if (!sql || vtab->prepared->plan->parameter_count ||
      !(aggregates || pushdown_uses(pushdown->columns_used, PUSHDOWN_LAST_BIT) ||
        constraints_need_statement(vtab, pushdown)))
    return true;

  struct statement *examined = arena_allocate(arena, 1, sizeof *examined, status);
  bool same_table = false;
  if (!examined || !statement_examine(arena, sql, &vtab->prepared->declared, examined, status) ||
      (examined->plain && !statement_names_table(vtab, examined, &same_table, status)))
    return false;
  *statement = same_table ? examined : NULL;
  *declined = aggregates ? reason_to_decline(pushdown, examined, same_table) : NULL;
  return !aggregates || *declined || check_scalars(db, examined, declined, status);
}

static bool read_percent(const struct query *query, const char *literal, struct value *percent) {
  *percent = value_integer(50);
  if (!literal)
    return true;
  struct column *column =
      query->host->evaluate(query->context, &(struct expr_sql){.text = literal}, NULL, 1);
  if (column)
    *percent = vector_at(&column->values, 0);
  column_release(column);
  return column;
}

bool one_step_open(struct one_step *step, struct engine *engine, const struct statement *statement,
                   const struct query *rows, struct arena *arena) {
  struct status *status = &rows->control->status;
  size_t count = (size_t)statement->call_count + 1;
  struct function *functions;
  struct expr *exprs;
  const struct node *sort =
      rows->root != rows->plan->root && rows->root->kind == NODE_SORT ? rows->root : NULL;
  struct node *group;
  if (!(functions = arena_allocate(arena, count, sizeof *functions, status)) ||
      !(exprs = arena_allocate(arena, 2 * count, sizeof *exprs, status)) ||
      !(group = node_create_outer(arena, rows->plan, NODE_GROUP,
                                  sort ? sort->inputs[0] : rows->root, status)))
    return false;
  *step = (struct one_step){.statement = statement, .functions = functions, .query = *rows};

  for (int i = 0; i < (int)count; i++) {
    struct expr *result = &exprs[2 * i], *percent = result + 1;
    functions[i] = (struct function){.kind = FUNCTION_COUNT, .position = i};
    *result = (struct expr){.kind = EXPR_COLUMN, .node = group->id, .position = i};
    rows->outputs[rows->output_count + i] = result;
    if (i == statement->call_count)
      break;
    functions[i].kind = statement->calls[i].kind;
    functions[i].argument = rows->outputs[statement->calls[i].column];
    functions[i].other = percent;
    *percent = (struct expr){.kind = EXPR_VALUE, .constant = true};
    if (!read_percent(rows, statement->calls[i].percent, &percent->value))
      return false;
  }
  group->keys = sort ? sort->keys : NULL;
  group->key_count = sort ? sort->key_count : 0;
  group->functions = functions;
  group->function_count = group->column_count = (int)count;
  group->needs_a_row = true;
  step->query.root = group;
  step->query.output_count += statement->call_count;
  step->groups = result_open(engine, &step->query, false);
  return step->groups;
}

/* Sizes are counted only now, since it is rare that a group is not taken. */
bool one_step_first_row(struct one_step *step, struct engine *engine, struct report *report,
                        uint32_t *row) {
  *row = 0;
  if (step->group == 0)
    return true;
  struct query counting = step->query;
  int sizes = counting.output_count++;
  struct result *groups = result_open(engine, &counting, false);
  bool ok = groups;
  struct datum size;
  for (uint32_t group = 0; ok && group < step->group; group++)
    if ((ok = result_read(groups, sizes, group, &size)))
      *row += (uint32_t)size.value.bits;
  result_close(groups, report);
  return ok;
}

void one_step_offer(struct one_step *step, struct connection *connection, int column,
                    sqlite3_context *context) {
  for (int i = 0; i < step->statement->call_count; i++)
    if (step->statement->calls[i].column == column) {
      sqlite3_result_subtype(context, FIRST_MARK + (unsigned)i);
      connection->offering = step;
      return;
    }
}

enum offer one_step_take(struct connection *connection, enum function_kind kind, double percent,
                         sqlite3_value *argument, struct datum *result, enum encoding *encoding,
                         struct status *status) {
  struct one_step *step = connection->offering;
  unsigned marked = sqlite3_value_subtype(argument) - FIRST_MARK;
  if (!step || marked >= (unsigned)step->statement->call_count)
    return OFFER_NONE;
  const struct statement *statement = step->statement;
  int found = -1;
  for (int i = 0; i < statement->call_count; i++)
    if (statement->calls[i].column == statement->calls[marked].column &&
        statement->calls[i].kind == kind &&
        percent == (statement->calls[i].percent ? value_as_real(step->functions[i].other->value)
                                                : NO_PERCENT)) {
      step->taken |= 1U << i;
      found = i;
    }
  if (found < 0)
    return OFFER_NONE;
  *encoding = step->query.plan->encoding;
  if (result_read(step->groups, step->query.output_count - statement->call_count + found,
                  step->group, result))
    return OFFER_TAKEN;
  *status = step->query.control->status;
  return OFFER_FAILED;
}
