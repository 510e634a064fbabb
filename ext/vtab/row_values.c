#include "ext/vtab/row_values.h"

#include "ext/source/bytecode.h"
#include "ext/vtab/running.h"
#include "ext/vtab/sql_traits.h"

/* SQLite adds to this count whenever sqlite3_step returns. */
static int steps_of(sqlite3_stmt *statement) {
  return sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 0);
}

static struct restart *restart_of(struct vtab *vtab, const sqlite3_stmt *statement) {
  for (int i = 0; i < RESTARTS_REMEMBERED; i++)
    if (vtab->row_values.restarts[i].statement == statement)
      return &vtab->row_values.restarts[i];
  return NULL;
}

/* A statement that is being prepared again, as after a change of the schema, is at rest now. */
void row_values_begin_plan(struct vtab *vtab, struct pushdown *pushdown) {
  pushdown->columns_declined = vtab->row_values.declined;
  if (!vtab->row_values.restart_count)
    return;
  for (sqlite3_stmt *statement = NULL;
       (statement = sqlite3_next_stmt(vtab->connection->db, statement));) {
    struct restart *restart = restart_of(vtab, statement);
    if (restart && !sqlite3_stmt_busy(statement))
      restart->steps = steps_of(statement);
  }
}

/* After a plan that uses an IN, SQLite always asks for one without it. */
bool row_values_allow(struct vtab *vtab, const struct sqlite3_index_constraint *constraint) {
  if (constraint->op != SQLITE_INDEX_CONSTRAINT_EQ || constraint->iColumn < 0)
    return true;
  vtab->row_values.once_unusable |= constraint->usable ? 0 : pushdown_bit(constraint->iColumn);
  return !vtab->connection->declines_equalities &&
         !(vtab->row_values.declined & pushdown_bit(constraint->iColumn));
}

static bool may_be_field(const struct vtab *vtab, const struct constraint *test) {
  return test->operation == OP_EQUAL && test->against == AGAINST_VALUE && !test->literal &&
         !vtab_is_rowid(vtab, test->column) &&
         vtab->row_values.once_unusable & pushdown_bit(test->column);
}

/* A column of numeric affinity converts as the IN would. With no value, whether any could. */
static bool may_differ(const struct vtab *vtab, const struct constraint *test, bool may_collate,
                       sqlite3_value *value) {
  int type = value ? sqlite3_value_type(value) : 0;
  return (may_collate && (!value || type == SQLITE_TEXT)) ||
         (vtab_column(vtab, test->column)->affinity < AFFINITY_NUMERIC &&
          (!value || type == SQLITE_INTEGER || type == SQLITE_FLOAT));
}

/* Straight after the loop's VFilter, SQLite loads each field's value into its argument's register
 * again, and tests it with an Ne. Returns false if the program cannot be read, or has no such loop.
 */
static bool find_fields(sqlite3_stmt *statement, const char *plan_text,
                        const struct pushdown *pushdown, uint32_t *fields) {
  sqlite3 *db = sqlite3_db_handle(statement);
  struct status ignored;
  struct bytecode code = bytecode_open(db, sqlite3_sql(statement), &ignored);
  enum { ELSEWHERE, BEFORE_LOAD, BEFORE_TEST } place = ELSEWHERE;
  int first_register = 0;
  bool found = false;
  while (bytecode_next(&code)) {
    if (bytecode_is(&code, "VFilter") && strcmp(code.p4, plan_text) == 0) {
      first_register = code.p3 + 2 + pushdown_parameter_count(pushdown);
      place = BEFORE_LOAD;
      found = true;
    } else if (place == BEFORE_LOAD) {
      bool by_rowid = bytecode_is(&code, "Rowid");
      int test = (by_rowid ? code.p2 : code.p3) - first_register;
      bool loads =
          (by_rowid || bytecode_is(&code, "Column")) && test >= 0 && test < pushdown->test_count;
      *fields |= loads ? (uint32_t)1 << test : 0;
      place = loads ? BEFORE_TEST : ELSEWHERE;
    } else if (place == BEFORE_TEST && bytecode_is(&code, "Ne")) {
      place = BEFORE_LOAD;
    }
  }
  bool read = bytecode_close(&code);
  sqlite_clear_error(db);
  return found && read;
}

/* SQLite would run it again from the start, so it must have returned no row, and any change that it
 * has made must be undone by its failure. */
static bool can_start_again(struct vtab *vtab, sqlite3_stmt *statement) {
  const struct restart *restart = restart_of(vtab, statement);
  return steps_of(statement) == (restart ? restart->steps : 0) &&
         (sqlite3_stmt_readonly(statement) ||
          running_is_undone_by_failure(vtab->connection, statement));
}

/* Returns the statement, if its program has shown the fields. */
static sqlite3_stmt *examine(struct vtab *vtab, const char *plan_text,
                             const struct pushdown *pushdown, struct row_fields *fields) {
  struct sql_traits traits = running_sql_traits(vtab->connection);
  sqlite3_stmt *statement = running_scanner(vtab);
  *fields = (struct row_fields){true, .may_collate = traits.has_collate};
  vtab->row_values.declined = pushdown->columns_declined;
  bool known = !traits.has_row_before_in ||
               (statement && find_fields(statement, plan_text, pushdown, &fields->tests));
  vtab->row_values.declined = 0;
  if (known)
    return statement;
  fields->tests = UINT32_MAX;
  return NULL;
}

static bool prepare_again(struct vtab *vtab, const sqlite3_stmt *statement, uint64_t columns,
                          struct status *status) {
  struct row_value_history *history = &vtab->row_values;
  history->declined = columns;
  if (!restart_of(vtab, statement))
    history->restarts[history->restart_count++ % RESTARTS_REMEMBERED] =
        (struct restart){statement, 0};
  status->host_code = SQLITE_SCHEMA;
  return status_fail(status, STATUS_HOST, "%s", sqlite3_errstr(SQLITE_SCHEMA));
}

bool row_values_check(struct vtab *vtab, const char *plan_text, const struct pushdown *pushdown,
                      sqlite3_value **arguments, struct row_fields *fields, struct status *status) {
  sqlite3_stmt *statement = NULL;
  uint64_t doubtful = 0;
  const struct constraint *differing = NULL;
  for (int i = 0; (!fields->known || fields->tests) && i < pushdown->test_count; i++) {
    const struct constraint *test = &pushdown->tests[i];
    if (!may_be_field(vtab, test))
      continue;
    if (!fields->known &&
        (may_differ(vtab, test, false, NULL) || may_differ(vtab, test, true, arguments[i])))
      statement = examine(vtab, plan_text, pushdown, fields);
    if (!(fields->tests >> i & 1) || !may_differ(vtab, test, fields->may_collate, NULL))
      continue;
    doubtful |= pushdown_bit(test->column);
    differing = may_differ(vtab, test, fields->may_collate, arguments[i]) ? test : differing;
  }
  if (doubtful && statement && can_start_again(vtab, statement))
    return prepare_again(vtab, statement, pushdown->columns_declined | doubtful, status);
  return !differing ||
         status_fail(
             status, STATUS_ERROR,
             "SQLite would compare \"%.100s\" in a row value before IN without the subquery's "
             "affinity or collation; put the COLLATE on the left, or write (+a, +b) for (a, b)",
             vtab_column(vtab, differing->column)->name);
}
