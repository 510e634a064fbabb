#include "ext/door/routed_table.h"

#include <stdio.h>
#include <stdlib.h>

#include "ext/column/hash.h"
#include "ext/door/python.h"
#include "ext/door/python_door.h"
#include "ext/door/rulings.h"
#include "ext/route/router.h"
#include "ext/route/skim.h"
#include "ext/vtab/eponymous.h"

/* A ticket is the signature in hex, a letter, and the SELECT. */
enum { SIGNATURE_DIGITS = 16, PART_LETTER = 'p', WHOLE_LETTER = 'w', GUARD_LETTER = 'g' };

enum { MOST_PASSING_DEPTH = 16 };

enum { MOST_SHAPES = 1024 };

struct shape {
  struct connection *connection;
  int count;
  char name[ROUTED_NAME_BYTES], declaration[];
};

struct routed_table {
  sqlite3_vtab base;
  const struct shape *shape;
  bool access_checked; /* since a statement on it was last prepared */
};

struct routed_cursor {
  sqlite3_vtab_cursor base;
  struct route *route;
  bool at_end;
  bool refused;           /* by gpusort, with an error that the original would not give */
  sqlite3_stmt *original; /* NULL unless the relay has begun */
  sqlite3_value *copies[MOST_VALUES]; /* of the arguments, which do not outlast xFilter */
  int copy_count;
  struct relay relay;
};

static void append_ticket(sqlite3_str *text, uint64_t signature, char letter, const char *select) {
  sqlite3_str_appendf(text, "'%016llx%c%q'", (unsigned long long)signature, letter, select);
}

/* The ticket's letter, which the SELECT follows; or NULL if it is none. */
static const char *read_ticket(const struct values *arguments, uint64_t *signature) {
  const char *ticket =
      arguments->count ? (const char *)sqlite3_value_text(*arguments->items) : NULL;
  char *letter = NULL;
  *signature = ticket ? strtoull(ticket, &letter, 16) : 0;
  return ticket && letter == ticket + SIGNATURE_DIGITS && *letter ? letter : NULL;
}

/* A guard's arguments after its ticket and its stamp. */
static struct values enclosing_of(const char *letter, const struct values *arguments) {
  return *letter == GUARD_LETTER && arguments->count > 2
             ? (struct values){arguments->count - 2, arguments->items + 2, .hash = 1}
             : NO_VALUES;
}

void routed_table_append_ticket(sqlite3_str *text, const struct route *route, uint64_t signature) {
  append_ticket(text, signature, route->is_part ? PART_LETTER : WHOLE_LETTER, route->sql);
}

int64_t routed_table_schema_stamp(const struct connection *connection) {
  uint64_t stamp = connection->main_image;
  for (int temp = 0; temp <= sqlite_has_temp(connection->db); temp++) {
    char version[PRAGMA_WORD_BYTES];
    sqlite_pragma(connection->db, temp ? "temp" : "main", "schema_version", version,
                  &(struct status){0});
    stamp = hash_mix(stamp) + strtoull(version, NULL, 10);
  }
  return (int64_t)(stamp & INT64_MAX);
}

void routed_table_append_guard(sqlite3_str *text, const char *name, const struct route *part,
                               uint64_t signature, int64_t stamp, const char *enclosing) {
  sqlite3_str_appendf(text, "EXISTS (SELECT 1 FROM %s(", name);
  append_ticket(text, signature, GUARD_LETTER, part->sql);
  sqlite3_str_appendf(text, ", %lld%s))", (long long)stamp, enclosing ? enclosing : "");
}

/* A column that the authorizer has replaced by NULL is named by its whole text. */
bool routed_table_check_access(sqlite3 *db, const char *name, int count, struct status *status) {
  sqlite3_str *columns = sqlite3_str_new(NULL);
  for (int i = 0; i < count; i++)
    sqlite3_str_appendf(columns, "%sr.c%d", i ? ", " : "", i + 1);
  sqlite3_stmt *statement =
      sqlite_prepare_any(db, status, "SELECT %z FROM %s AS r", sqlite3_str_finish(columns), name);
  bool ok = statement;
  for (int i = 0; ok && i < count; i++) {
    const char *column = sqlite3_column_name(statement, i);
    ok = (column && *column == 'c') ||
         status_fail(status, STATUS_ERROR, "the authorizer hides %s, or short_column_names is off",
                     name);
  }
  sqlite3_finalize(statement);
  return ok;
}

static int connect(sqlite3 *db, void *registered, int count, const char *const *arguments,
                   sqlite3_vtab **out, char **message) {
  (void)count, (void)arguments, (void)message;
  const struct shape *shape = ((const struct eponymous *)registered)->context;
  int code = sqlite3_declare_vtab(db, shape->declaration);
  if (code == SQLITE_OK)
    code = sqlite3_vtab_config(db, SQLITE_VTAB_DIRECTONLY);
  struct routed_table *table = code == SQLITE_OK ? calloc(1, sizeof *table) : NULL;
  if (!table)
    return code == SQLITE_OK ? SQLITE_NOMEM : code;
  table->shape = shape;
  *out = &table->base;
  return SQLITE_OK;
}

static int disconnect(sqlite3_vtab *base) {
  sqlite3_free(base->zErrMsg);
  free(base);
  return SQLITE_OK;
}

/* The arguments are equalities on the hidden columns, from the first on. Only a plan whose ticket
 * is a literal SELECT gets a record of the rulings, without which it does not run. */
static int best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
  struct routed_table *table = (struct routed_table *)base;
  struct connection *connection = table->shape->connection;
  sqlite3_value *items[MOST_VALUES + 1];
  struct values literals = {.items = items};
  table->access_checked = false;
  connection->replacements_prepared++;
  for (int i = 0, taken = 0; i < info->nConstraint; i++) {
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
    if (constraint->iColumn != table->shape->count + taken || !constraint->usable ||
        constraint->op != SQLITE_INDEX_CONSTRAINT_EQ)
      continue;
    if (literals.count == taken && sqlite3_vtab_rhs_value(info, i, &items[taken]) == SQLITE_OK)
      literals.count++;
    info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){++taken, true};
  }
  uint64_t signature;
  const char *letter = read_ticket(&literals, &signature);
  if (!letter || skim_statement(letter + 1, ROUTE_ALWAYS))
    return SQLITE_OK;
  struct status status = {0};
  struct values enclosing = enclosing_of(letter, &literals);
  info->idxStr = rulings_record(connection, letter + 1, &enclosing, &status);
  info->needToFreeIdxStr = true;
  return info->idxStr ? SQLITE_OK : error_to_sqlite(&status, &base->zErrMsg);
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
  (void)base;
  struct routed_cursor *cursor = calloc(1, sizeof *cursor);
  if (!cursor)
    return SQLITE_NOMEM;
  *out = &cursor->base;
  return SQLITE_OK;
}

static void finish(struct routed_cursor *cursor) {
  struct route *route = cursor->route;
  if (cursor->original) {
    relay_end(&cursor->relay, (char[REASON_BYTES]){0});
    sqlite3_reset(cursor->original);
    sqlite3_clear_bindings(cursor->original);
    if (!route->idle_original && router_is_anchored(route->connection))
      route->idle_original = cursor->original;
    else
      sqlite3_finalize(cursor->original);
  }
  while (cursor->copy_count)
    sqlite3_value_free(cursor->copies[--cursor->copy_count]);
  route_release(route);
  cursor->route = NULL;
  cursor->original = NULL;
  cursor->at_end = cursor->refused = false;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
  finish((struct routed_cursor *)base);
  free(base);
  return SQLITE_OK;
}

/* SQLite's own errors keep their words, as if the application had run the original. */
static int fail(struct routed_cursor *cursor, int code, const char *message) {
  sqlite3_vtab *table = cursor->base.pVtab;
  sqlite3_free(table->zErrMsg);
  table->zErrMsg = sqlite3_mprintf("%s", message);
  return code;
}

static int fail_as_sqlite(struct routed_cursor *cursor, const struct status *status) {
  if ((cursor->refused = status->code == STATUS_ERROR))
    return error_to_sqlite(status, &cursor->base.pVtab->zErrMsg);
  char *ours = NULL;
  int code = error_to_sqlite(status, &ours);
  sqlite3_free(ours);
  return fail(cursor, code, status->message);
}

static int expire(struct routed_cursor *cursor) {
  cursor->refused = true;
  return fail(cursor, SQLITE_SCHEMA,
              "gpusort: the schema or the authorizer has changed; call gpu_route again");
}

static int step(struct routed_cursor *cursor) {
  struct connection *connection = cursor->route->connection;
  connection->passing_depth++;
  int code = relay_step(&cursor->relay);
  connection->passing_depth--;
  cursor->at_end = code != SQLITE_ROW;
  return code == SQLITE_ROW || code == SQLITE_DONE ? SQLITE_OK
         : code == RELAY_FAILED                    ? fail_as_sqlite(cursor, &cursor->relay.status)
                                : fail(cursor, sqlite3_extended_errcode(connection->db),
                                       sqlite3_errmsg(connection->db));
}

static int refuse_ticket(struct routed_cursor *cursor) {
  cursor->refused = true;
  return fail(cursor, SQLITE_ERROR, "gpusort: that is not a statement from gpu_route");
}

/* Anyone may write a ticket, so it is checked to hold a SELECT. Even preparing a PRAGMA has
 * effects. A new function can change what a text means without expiring any statement, so a kept
 * original is never older than a replacement. */
static int prepare_original(struct routed_cursor *cursor, const struct values *values) {
  struct route *route = cursor->route;
  struct status status;
  if (route->connection->passing_depth > MOST_PASSING_DEPTH ||
      (!route->idle_original && skim_statement(route->sql, ROUTE_ALWAYS)))
    return refuse_ticket(cursor);
  sqlite3_stmt *original = route->idle_original;
  route->idle_original = NULL;
  if (route->original_prepared_after != route->connection->replacements_prepared) {
    route->original_prepared_after = route->connection->replacements_prepared;
    sqlite3_finalize(original);
    original = NULL;
  }
  if (!original &&
      !(original = sqlite_prepare_any(route->connection->db, &status, "%s", route->sql)))
    return fail_as_sqlite(cursor, &status);
  int code = !sqlite3_stmt_readonly(original)          ? refuse_ticket(cursor)
             : !values_bind(values, original, &status) ? fail_as_sqlite(cursor, &status)
                                                       : SQLITE_OK;
  if (code == SQLITE_OK)
    cursor->original = original;
  else
    sqlite3_finalize(original);
  return code;
}

static int start(struct routed_cursor *cursor, const struct shape *shape, struct values values,
                 uint64_t signature) {
  struct route *route = cursor->route;
  struct relay *relay = &cursor->relay;
  for (; cursor->copy_count < values.count; cursor->copy_count++)
    if (!(cursor->copies[cursor->copy_count] = sqlite3_value_dup(values.items[cursor->copy_count])))
      return SQLITE_NOMEM;
  values.items = cursor->copies;
  int code = prepare_original(cursor, &values);
  if (code != SQLITE_OK)
    return code;
  relay_begin(relay, route->connection, cursor->original, route, &values,
              route->is_part ? USED_AS_PART : USED_BY_ROWS);
  if (!route->is_part && python_starts_original(route->connection)) {
    python_door_weigh(relay);
    if (!relay->run && !status_is_final(&relay->status)) {
      cursor->at_end = cursor->refused = true;
      return SQLITE_OK;
    }
  }
  code = step(cursor);
  return code == SQLITE_OK && (signature_of(cursor->original) != signature ||
                               sqlite3_column_count(cursor->original) != shape->count)
             ? expire(cursor)
             : code;
}

static int guard(struct routed_cursor *cursor, const struct values *values,
                 const struct values *enclosing) {
  struct connection *connection = cursor->route->connection;
  struct status status = {0};
  cursor->at_end = true;
  if (!values->count ||
      sqlite3_value_int64(values->items[0]) != routed_table_schema_stamp(connection) ||
      !rulings_check_enclosing(connection->db, cursor->route->sql, enclosing, &status) ||
      ignored_has_any(&connection->ignored))
    return status_is_final(&status) ? fail_as_sqlite(cursor, &status) : expire(cursor);
  return SQLITE_OK;
}

static int use_ticket(struct routed_cursor *cursor, const char *rulings,
                      const struct values *arguments) {
  struct routed_table *table = (struct routed_table *)cursor->base.pVtab;
  const struct shape *shape = table->shape;
  struct connection *connection = shape->connection;
  struct status status;
  uint64_t signature;
  const char *letter = read_ticket(arguments, &signature);
  if (!letter || !rulings)
    return refuse_ticket(cursor);
  if (!table->access_checked &&
      !routed_table_check_access(connection->db, shape->name, shape->count, &status))
    return status_is_final(&status) ? fail_as_sqlite(cursor, &status) : expire(cursor);
  table->access_checked = true;
  if (!(cursor->route =
            router_find(connection, letter + 1, strlen(letter + 1), *letter != WHOLE_LETTER)))
    return SQLITE_NOMEM;
  bool is_guard = *letter == GUARD_LETTER;
  struct values values = values_of(arguments->count - 1, arguments->items + 1),
                enclosing = enclosing_of(letter, arguments);
  int code = signature == cursor->route->expired_signature ? expire(cursor)
             : is_guard                                    ? guard(cursor, &values, &enclosing)
                                                           : SQLITE_OK;
  if (code == SQLITE_OK && !rulings_check(connection, cursor->route->sql, rulings, &status))
    return fail_as_sqlite(cursor, &status);
  if (code == SQLITE_OK && is_guard)
    connection->guards_passed++;
  else if (code == SQLITE_OK)
    code = start(cursor, shape, values, signature);
  if (code == SQLITE_SCHEMA)
    cursor->route->expired_signature = signature;
  return code;
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *text, int count,
                  sqlite3_value **arguments) {
  (void)number;
  struct routed_cursor *cursor = (struct routed_cursor *)base;
  finish(cursor);
  int code = use_ticket(cursor, text, &(struct values){count, arguments, .hash = 1});
  python_note_run(((struct routed_table *)base->pVtab)->shape->connection, !cursor->refused);
  return code;
}

static int next(sqlite3_vtab_cursor *base) {
  return step((struct routed_cursor *)base);
}

static int at_end(sqlite3_vtab_cursor *base) {
  return ((const struct routed_cursor *)base)->at_end;
}

static int column(sqlite3_vtab_cursor *base, sqlite3_context *context, int index) {
  const struct routed_cursor *cursor = (const struct routed_cursor *)base;
  struct run *run = cursor->relay.run;
  struct datum datum;
  if (!run)
    sqlite3_result_value(context, sqlite3_column_value(cursor->original, index));
  else if (index < run->query.output_count &&
           result_read(run->result, index, (uint32_t)(cursor->relay.watch.rows - 1), &datum))
    sqlite_result(context, &datum, run->query.plan->encoding);
  return SQLITE_OK;
}

static int rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *out) {
  *out = ((const struct routed_cursor *)base)->relay.watch.rows;
  return SQLITE_OK;
}

/* Unless that has been done. */
static bool register_shape(const struct shape *model, const char *columns, struct status *status) {
  static const sqlite3_module module = {.xConnect = connect,
                                        .xBestIndex = best_index,
                                        .xDisconnect = disconnect,
                                        .xOpen = open_cursor,
                                        .xClose = close_cursor,
                                        .xFilter = filter,
                                        .xNext = next,
                                        .xEof = at_end,
                                        .xColumn = column,
                                        .xRowid = rowid};
  int others;
  if (eponymous_exists(model->connection, model->name, &module, &others))
    return true;
  if (others == MOST_SHAPES)
    return status_fail(
        status, STATUS_ERROR,
        "this connection has routed statements with %d different lists of column types",
        MOST_SHAPES);
  struct shape *shape = malloc(sizeof *shape + strlen(columns) + sizeof OWN_TABLE ")" +
                               (MOST_VALUES + 1) * sizeof ", a99 BLOB HIDDEN");
  if (!shape)
    return status_no_memory(status);
  *shape = *model;
  char *end = shape->declaration + sprintf(shape->declaration, OWN_TABLE "%s", columns);
  for (int i = 0; i <= MOST_VALUES; i++)
    end += sprintf(end, ", a%d BLOB HIDDEN%s", i, i == MOST_VALUES ? ")" : "");
  int code = eponymous_register(model->connection, model->name, &module, shape, free);
  return code == SQLITE_OK || sqlite_fail(status, model->connection->db, code);
}

bool routed_table_create(struct connection *connection, const char *columns, int count,
                         char name[ROUTED_NAME_BYTES], struct status *status) {
  struct shape model = {connection, .count = count};
  uint64_t hash = 0;
  for (const char *at = columns; *at; at++)
    hash = hash_mix(hash + (uint8_t)*at);
  snprintf(model.name, sizeof model.name, ROUTED_TABLE "_%016llx", (unsigned long long)hash);
  memcpy(name, model.name, sizeof model.name);
  return router_may_keep_statements(connection, status) &&
         register_shape(&model, columns, status) &&
         routed_table_check_access(connection->db, name, count, status);
}
