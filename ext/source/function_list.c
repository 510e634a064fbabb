#include "ext/source/function_list.h"

#include "ext/source/bytecode.h"

/* PRAGMA function_list's result columns. */
enum { LIST_NAME = 0, LIST_BUILT_IN = 1, LIST_TYPE = 2, LIST_ARGUMENTS = 4, LIST_FLAGS = 5 };

void function_list_clear(struct function_list *list) {
  arena_clear(&list->arena);
}

static bool read_function(sqlite3_stmt *row, struct arena *arena, struct host_function *function,
                          struct status *status) {
  const char *name = sqlite_text(row, LIST_NAME, status);
  const char *type = name ? sqlite_text(row, LIST_TYPE, status) : NULL;
  char *copy = type ? arena_copy(arena, name, strlen(name), status) : NULL;
  if (!copy)
    return false;
  for (char *letter = copy; *letter; letter++)
    *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
  *function = (struct host_function){copy, sqlite3_column_int(row, LIST_ARGUMENTS),
                                     sqlite3_column_int(row, LIST_FLAGS),
                                     sqlite3_column_int(row, LIST_BUILT_IN), *type != 's'};
  return true;
}

static bool read_rows(sqlite3_stmt *rows, struct arena *arena, struct dialect *dialect,
                      struct status *status) {
  struct host_function *functions = NULL;
  bool ok = true;
  for (int capacity = 0; ok && sqlite_next(rows, &ok, status);) {
    if (dialect->function_count == capacity) {
      capacity = 2 * capacity + 256;
      if (!(functions = arena_allocate(arena, (size_t)capacity, sizeof *functions, status)))
        return false;
      for (int i = 0; i < dialect->function_count; i++)
        functions[i] = dialect->functions[i];
      dialect->functions = functions;
    }
    ok = read_function(rows, arena, &functions[dialect->function_count++], status);
  }
  return ok;
}

/* A function that is added makes the list longer. One that is replaced exactly, or removed, makes
 * SQLite prepare the pins again, and that drops what the application's functions computed. */
static bool read_list(struct function_list *list, struct status *status) {
  sqlite3_stmt *rows = sqlite_prepare(list->db, status, "PRAGMA function_list");
  list->withheld = !rows || sqlite3_column_count(rows) <= LIST_FLAGS;
  struct arena arena = {0};
  struct dialect dialect = {.version = list->dialect.version};
  bool ok = !rows ? sqlite_was_refused(list->db, status)
                  : list->withheld || read_rows(rows, &arena, &dialect, status);
  sqlite3_finalize(rows);
  if (ok && !list->withheld) {
    list->epoch +=
        list->dialect.functions && dialect.function_count != list->dialect.function_count;
    list->dialect = dialect;
    struct arena replaced = list->arena;
    list->arena = arena;
    arena = replaced;
  }
  arena_clear(&arena);
  return ok;
}

bool function_list_refresh(struct function_list *list, bool with_functions, struct status *status) {
  struct function_settings settings = {
      .longest_string = sqlite3_limit(list->db, SQLITE_LIMIT_LENGTH, -1),
      .longest_pattern = sqlite3_limit(list->db, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, -1)};
  sqlite3_db_config(list->db, CONFIG_REAL_DIGITS, 0, &settings.real_digits);
  list->epoch += memcmp(&settings, &list->settings, sizeof settings) != 0;
  list->settings = settings;
  list->dialect.version = sqlite3_libversion_number();
  return !with_functions || read_list(list, status);
}

/* While a statement runs, SQLite refuses to delete a function that exists in exactly that form, and
 * does nothing about one that does not. So asking changes nothing, and the answers list the forms.
 */
uint64_t function_list_fingerprint(sqlite3 *db, const struct call *calls, int count) {
  uint64_t forms = 0;
  int last_encoding = sqlite_has_utf16() ? SQLITE_UTF16BE : SQLITE_UTF8;
  for (const struct call *call = calls; call < calls + count; call++)
    for (int encoding = SQLITE_UTF8; encoding <= last_encoding; encoding++)
      for (int any = 0; any < 2; any++) {
        bool exists = sqlite3_create_function(db, call->name, any ? -1 : call->argument_count,
                                              encoding, NULL, NULL, NULL, NULL) != SQLITE_OK;
        forms = forms * 3 + exists;
      }
  if (forms)
    sqlite_clear_error(db);
  return forms;
}

static bool has_function(const struct dialect *dialect, const char *name) {
  for (int i = 0; i < dialect->function_count; i++)
    if (strcmp(dialect->functions[i].name, name) == 0)
      return true;
  return false;
}

/* PRAGMA case_sensitive_like registers SQLite's own like() the way an application would. Only for
 * its own does the planner look at a bound pattern, and so prepare the statement again. */
static bool like_is_sqlites(sqlite3 *db, int arguments, bool *own, struct status *status) {
  sqlite3_stmt *statement =
      sqlite_prepare(db, status, "SELECT 1 FROM sqlite_master WHERE name LIKE ?1 %s LIMIT 0",
                     arguments == 3 ? "ESCAPE '!'" : "");
  bool ok = statement;
  if (ok) {
    sqlite3_bind_int(statement, 1, 0);
    sqlite_next(statement, &ok, status);
    *own = sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_REPREPARE, 0) > 0;
  }
  sqlite3_finalize(statement);
  return ok;
}

/* Some shells register SQLite's percentile extension, whose median and percentile are ours. */
static bool is_percentile_extension(const struct dialect *dialect, const struct call *call) {
  return (strcmp(call->name, "median") == 0 || strcmp(call->name, "percentile") == 0) &&
         dialect_replaces(dialect, &(struct call){"percentile_cont", .argument_count = 2}) &&
         dialect_replaces(dialect, &(struct call){"percentile_disc", .argument_count = 2});
}

static const char *fault_of(sqlite3 *db, const struct host_function *function) {
  int trusted = 0;
  sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, -1, &trusted);
  if (function->aggregate)
    return "is an aggregate";
  if (function->flags & SQLITE_DIRECTONLY)
    return "is direct-only";
  if (!(function->flags & SQLITE_DETERMINISTIC))
    return "is not deterministic";
  return trusted || function->flags & SQLITE_INNOCUOUS
             ? NULL
             : "is not innocuous, while trusted_schema is off";
}

static bool check_replacement(const struct function_list *list, const struct call *call,
                              const struct host_function *function, struct status *status) {
  if (call->aggregate)
    return is_percentile_extension(&list->dialect, call) ||
           status_fail(status, STATUS_ERROR,
                       "the application has replaced %s(), which only the kernels can compute "
                       "here",
                       call->name);
  const char *fault = fault_of(list->db, function);
  bool own = false;
  if (fault && strcmp(call->name, "like") == 0 &&
      !like_is_sqlites(list->db, call->argument_count, &own, status))
    return false;
  return !fault || own ||
         status_fail(status, STATUS_ERROR,
                     "the application has replaced %s() by a function that %s", call->name, fault);
}

static bool check_call(const struct function_list *list, const struct call *call,
                       struct status *status) {
  const struct dialect *dialect = &list->dialect;
  if (list->withheld && !call->aggregate)
    return status_fail(status, STATUS_ERROR, "%s() cannot be checked without PRAGMA function_list",
                       call->name);
  for (int i = 0; i < dialect->function_count; i++)
    if (host_function_replaces(&dialect->functions[i], call) &&
        !check_replacement(list, call, &dialect->functions[i], status))
      return false;
  return !call->on_host || has_function(dialect, call->name) ||
         status_fail(status, STATUS_ERROR, "SQLite %s has no function %s()", sqlite3_libversion(),
                     call->name);
}

bool function_list_check(const struct function_list *list, const struct call *calls, int count,
                         struct status *status) {
  for (int i = 0; i < count; i++)
    if (!check_call(list, &calls[i], status))
      return false;
  return true;
}

/* 3.38.0 and 3.38.1 find local time in another way. */
static bool is_usual_build(void) {
  static const char *const options[] = {"CASE_SENSITIVE_LIKE", "SUBSTR_COMPATIBILITY",
                                        "OMIT_LOCALTIME", "OMIT_DATETIME_FUNCS"};
  bool usual = sqlite3_api->compileoption_used && sqlite3_libversion_number() >= 3038002;
  for (size_t i = 0; usual && i < LENGTH_OF(options); i++)
    usual = !sqlite3_compileoption_used(options[i]);
  return usual;
}

static bool is_authorized_without_arguments(sqlite3 *db, const struct call *call, bool *allowed,
                                            struct status *status) {
  static const char *const calls[] = {"Function", "PureFunc", NULL};
  sqlite3_stmt *lines = sqlite_prepare(db, status, "EXPLAIN SELECT \"%w\"()", call->name);
  *allowed = false;
  return bytecode_find((struct bytecode){lines, .status = status}, calls, allowed) ||
         sqlite_was_declined(db, status);
}

/* An ignored call becomes NULL, arguments and all. So with an aggregate as its argument, the SELECT
 * has a row only if the call is allowed. The call is never made. */
static bool is_authorized(sqlite3 *db, const struct call *call, bool *allowed,
                          struct status *status) {
  if (!call->argument_count)
    return is_authorized_without_arguments(db, call, allowed, status);
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendf(text, "SELECT CASE WHEN ?1 THEN \"%w\"(count(*)", call->name);
  for (int i = 1; i < call->argument_count; i++)
    sqlite3_str_appendall(text, ", ?1");
  sqlite3_str_appendall(text, ") END WHERE 0");
  sqlite3_stmt *statement = sqlite_prepare_text(db, status, text);
  bool ok = statement || status->code == STATUS_HOST;
  *allowed = statement && sqlite_next(statement, &ok, status);
  sqlite3_finalize(statement);
  if (ok && !statement) {
    status->code = STATUS_OK;
    sqlite_clear_error(db);
  }
  return ok;
}

/* An ignored call becomes NULL, which none of these gives for these arguments. One of gpusort's is
 * asked for over no rows, which runs no kernel, and gives a row only if the call is allowed. */
static bool aggregate_is_authorized(sqlite3 *db, const struct call *call, bool *allowed,
                                    struct status *status) {
  bool shifts = strcmp(call->name, "lag") == 0 || strcmp(call->name, "lead") == 0;
  static const char *const ones[] = {"", "1", "1, 1"};
  const char *arguments = shifts ? "1, 0" : ones[MINIMUM(call->argument_count, 2)];
  sqlite3_stmt *statement = sqlite_prepare(db, status,
                                           call->prefixed ? "SELECT 1, gpu_%s(%s) WHERE 0"
                                                          : "SELECT %s(%s) OVER () IS NOT NULL",
                                           call->name, arguments);
  bool ok = statement || status->code == STATUS_HOST;
  *allowed = statement ? sqlite_next(statement, &ok, status) && sqlite3_column_int(statement, 0)
                       : !strstr(status->message, "not authorized");
  sqlite3_finalize(statement);
  status->code = ok ? STATUS_OK : status->code;
  return ok;
}

bool function_list_allows(const struct function_list *list, const struct call *calls, int count,
                          bool *allowed, struct status *status) {
  *allowed = true;
  for (const struct call *call = calls; *allowed && call < calls + count; call++)
    if (!(call->aggregate ? aggregate_is_authorized(list->db, call, allowed, status)
                          : is_authorized(list->db, call, allowed, status)))
      return false;
  return true;
}

bool function_list_may_delegate(const struct function_list *list, const struct call *calls,
                                int count, bool *may, struct status *status) {
  *may = is_usual_build();
  for (const struct call *call = calls; *may && call < calls + count; call++)
    if (call->on_host && !call->replaced && call->argument_count &&
        !is_authorized(list->db, call, may, status))
      return false;
  return true;
}
