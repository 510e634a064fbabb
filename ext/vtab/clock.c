#include "ext/vtab/clock.h"

#include "ext/column/hash.h"
#include "ext/parse/token.h"
#include "ext/source/bytecode.h"
#include "ext/vtab/running.h"

/* SQLite adds to a statement's count of instructions when a step ends. */
static uint64_t identify_step(const struct connection *connection) {
  uint64_t step = 0;
  for (sqlite3_stmt *statement = NULL; (statement = running_next(connection, statement));)
    if (!is_own_sql(sqlite3_sql(statement)))
      step = hash_mix(step + (uintptr_t)statement) +
             (unsigned)sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 0);
  return step;
}

/* A reading lasts only while some scan holds it, since a later statement may look the same. */
int64_t clock_read(struct read_set *set) {
  struct connection *connection = set->vtab->connection;
  struct clock_reading *shared = &connection->clock;
  if (set->now)
    return set->now;
  if (set->vtab->routed)
    return set->now = sqlite_now(connection->db);
  uint64_t step = identify_step(connection);
  if (!shared->holders || shared->step != step)
    *shared = (struct clock_reading){sqlite_now(connection->db), step, 0, shared->serial + 1};
  shared->holders++;
  set->clock_serial = shared->serial;
  return set->now = shared->now;
}

void clock_release(struct read_set *set) {
  struct clock_reading *shared = &set->vtab->connection->clock;
  shared->holders -= set->clock_serial && set->clock_serial == shared->serial;
}

/* What a statement's program shows. */
struct clock_signs {
  bool calls_dates, says_now;
  bool scans_in_trigger; /* whose cursors close at each firing, and the reading goes with them */
};

static bool calls_date_function(const char *operand) {
  static const char *const names[] = {"date(",      "time(",     "datetime(", "julianday(",
                                      "unixepoch(", "strftime(", "timediff(", "current_"};
  for (size_t i = 0; i < LENGTH_OF(names); i++)
    if (strncmp(operand, names[i], strlen(names[i])) == 0)
      return true;
  return false;
}

static bool is_word_for_now(const char *text) {
  return names_equal(text, "now") || names_equal(text, "subsec") || names_equal(text, "subsecond");
}

/* False if the program cannot be had. A call with no arguments has no register for the first. */
static bool read_signs(sqlite3 *db, const char *sql, struct clock_signs *signs) {
  struct status ignored;
  struct bytecode code = bytecode_open(db, sql, &ignored);
  while (bytecode_next(&code)) {
    bool calls = strncmp(code.opcode, "Function", 8) == 0 && calls_date_function(code.p4);
    signs->calls_dates |= calls;
    signs->says_now |= calls ? code.p2 == 0 : is_word_for_now(code.p4);
    signs->scans_in_trigger |= code.program > 1 && bytecode_is(&code, "VOpen");
  }
  bool ok = bytecode_close(&code);
  sqlite_clear_error(db);
  return ok;
}

bool clock_may_be_read_by(sqlite3 *db, const char *sql) {
  struct clock_signs signs = {0};
  return !read_signs(db, sql, &signs) || signs.calls_dates;
}

/* A program does not show that strftime has only its format. */
static bool formats_now(const char *sql) {
  for (struct token token = token_read(sql); token.kind != TOKEN_END; token = token_after(token))
    if (token_is(token, "STRFTIME") && token_is(token_after(token_after(token_after(token))), ")"))
      return true;
  return false;
}

/* While one statement runs inside another, SQLite expands each to a comment. Any of its parameters
 * may then be 'now'. */
static bool statement_asks_time(sqlite3_stmt *statement) {
  char *expanded = sqlite3_expanded_sql(statement);
  bool has_values = expanded && token_read(expanded).kind != TOKEN_END;
  const char *sql = has_values ? expanded : sqlite3_sql(statement);
  struct clock_signs signs = {.says_now = !has_values && sqlite3_bind_parameter_count(statement)};
  bool asks =
      sql && read_signs(sqlite3_db_handle(statement), sql, &signs) &&
      (signs.scans_in_trigger || (signs.calls_dates && (signs.says_now || formats_now(sql))));
  sqlite3_free(expanded);
  return asks;
}

static bool parameter_says_now(const struct query *query, int number) {
  struct datum value = column_at(query->parameters, (uint32_t)number);
  char word[sizeof "subsecond"] = "", *end = word;
  size_t width = query->plan->encoding == ENCODING_UTF8 ? 1 : 2;
  if (value.value.tag != TAG_CODE || value.string.length >= sizeof word * width)
    return false;
  for (size_t i = query->plan->encoding == ENCODING_UTF16BE; i < value.string.length; i += width)
    *end++ = (char)value.string.bytes[i];
  return is_word_for_now(word);
}

static bool query_asks_time(const struct query *query) {
  const struct plan *plan = query->plan;
  for (int i = 0; i < plan->variable_count; i++) {
    const struct expr *variable = plan->variables[i];
    if (variable->kind == EXPR_CLOCK &&
        (!variable->position ||
         (query->parameters && parameter_says_now(query, variable->position - 1))))
      return true;
  }
  return false;
}

bool clock_check(struct read_set *set, const struct query *query) {
  if (set->vtab->routed || !query_asks_time(query))
    return true;
  sqlite3_stmt *only = running_sure_scanner(set->vtab);
  for (sqlite3_stmt *statement = NULL;
       (statement = running_next_scanner(set->vtab, only, statement));)
    if (statement_asks_time(statement))
      return status_fail(
          &query->control->status, STATUS_ERROR,
          "%s reads the clock, and cannot share 'now' with a trigger or with a query "
          "that reads it too; give its SELECT the time as a parameter",
          set->vtab->name);
  return true;
}
