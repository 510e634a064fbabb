/* The SQL functions that show and steer gpusort. Those that change state are direct-only, so that
 * no view or trigger in a database file can call them. */
#include "ext/engine/tune.h"
#include "ext/execute/preload.h"
#include "ext/functions/functions.h"
#include "ext/version.h"
#include "ext/vtab/read_set.h"

static const char *name_of(sqlite3_context *context) {
  return ((const struct registered_function *)sqlite3_user_data(context))->function->name;
}

static void return_text(sqlite3_context *context, sqlite3_str *text) {
  if (sqlite3_str_errcode(text) == SQLITE_OK)
    sqlite3_result_text(context, sqlite3_str_length(text) ? sqlite3_str_value(text) : "", -1,
                        SQLITE_TRANSIENT);
  else
    sqlite3_result_error_nomem(context);
  sqlite3_free(sqlite3_str_finish(text));
}

const char *text_argument(sqlite3_context *context, sqlite3_value *value, const char *what,
                          struct status *status) {
  const char *text = (const char *)sqlite3_value_text(value);
  if (sqlite3_value_type(value) == SQLITE_NULL)
    status_fail(status, STATUS_ERROR, "%s needs %s, not NULL", name_of(context), what);
  else if (!text)
    status_no_memory(status);
  return text;
}

/* If so, the function has failed. */
static bool is_forbidden(sqlite3_context *context) {
  struct status status;
  if (!connection_of(context)->restricted)
    return false;
  status_fail(&status, STATUS_ERROR,
              "%s is not allowed here; start the program with gpusort --allow-control",
              name_of(context));
  error_to_result(&status, context);
  return true;
}

static void version(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  (void)arguments;
  sqlite3_result_text(context, GPUSORT_VERSION, -1, SQLITE_STATIC);
}

static void append_json_text(sqlite3_str *json, const char *key, const char *text) {
  sqlite3_str_appendf(json, ",\"%s\":%s", key, text ? "\"" : "null");
  for (const char *next = text; next && *next; next++)
    if (*next == '"' || *next == '\\' || (unsigned char)*next < ' ')
      sqlite3_str_appendf(json, "\\u%04x", *next);
    else
      sqlite3_str_appendchar(json, 1, *next);
  sqlite3_str_appendall(json, text ? "\"" : "");
}

static void info(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  (void)arguments;
  const struct engine *engine = &connection_of(context)->engine;
  struct gpu_description card;
  struct status status;
  bool present = engine_describe_gpu(engine, &card, &status);

  sqlite3_str *json = sqlite3_str_new(NULL);
  sqlite3_str_appendall(json, "{\"version\":\"" GPUSORT_VERSION "\"");
  append_json_text(json, "build", gpu_compiled() ? "cuda" : "cpu");
  append_json_text(json, "sqlite", sqlite3_libversion());
  append_json_text(json, "cpu_vector_level", cpu_vector_level());
  sqlite3_str_appendf(json, ",\"threads\":%d", engine->settings.threads);
  append_json_text(json, "device", present ? card.name : NULL);
  if (present)
    sqlite3_str_appendf(json,
                        ",\"compute_capability\":\"%d.%d\",\"memory_bytes\":%lld,\"driver\":\"%d.%"
                        "d\",\"runtime\":\"%d.%d\"",
                        card.compute_capability / 10, card.compute_capability % 10,
                        (long long)card.total_bytes, card.driver_version / 1000,
                        card.driver_version % 1000 / 10, card.runtime_version / 1000,
                        card.runtime_version % 1000 / 10);
  else
    append_json_text(json, "driver", NULL);
  append_json_text(json, "no_gpu_reason", present ? NULL : status.message);
  sqlite3_str_appendall(json, "}");
  return_text(context, json);
}

static void config(sqlite3_context *context, int count, sqlite3_value **arguments) {
  struct engine *engine = &connection_of(context)->engine;
  struct status status;
  if (count == 2 && is_forbidden(context))
    return;
  const char *text = text_argument(context, arguments[0], "the name of a setting", &status);
  int setting = text ? setting_find(text, &status) : -1;
  if (setting < 0 ||
      (count == 2 && !((text = text_argument(context, arguments[1], "a value", &status)) &&
                       engine_configure(engine, setting, text, &status)))) {
    error_to_result(&status, context);
    return;
  }
  struct setting_value value = setting_get(&engine->settings, setting);
  if (value.word)
    sqlite3_result_text(context, value.word, -1, SQLITE_STATIC);
  else
    sqlite3_result_int64(context, value.number);
}

static struct vtab *table_argument(sqlite3_context *context, sqlite3_value *value,
                                   struct status *status) {
  const char *name = text_argument(context, value, "the name of a gpusort table", status);
  return name ? vtab_find(connection_of(context), name, status) : NULL;
}

/* Makes the named columns the query's outputs; with none named, it keeps them all. */
static bool choose_columns(sqlite3_context *context, const struct vtab *vtab, int count,
                           sqlite3_value **names, struct query *query) {
  struct status *status = &query->control->status;
  const struct plan *plan = query->plan;
  for (int i = 0; i < count; i++) {
    const char *name = text_argument(context, names[i], "the name of a column", status);
    if (!name)
      return false;
    int column = 0;
    while (column < plan->column_count &&
           sqlite3_stricmp(plan->columns[column].declared.name, name) != 0)
      column++;
    if (column < plan->column_count)
      query->outputs[column] = plan->columns[column].expr;
    else if (sqlite3_stricmp(name, "rowid") == 0)
      query->on_demand = NULL;
    else
      return status_fail(status, STATUS_ERROR, "no column \"%s\" in %s.%s", name, vtab->database,
                         vtab->name);
  }
  return true;
}

static int64_t rows_of(const struct query *query) {
  int64_t rows = 0;
  for (int i = 0; i < query->plan->table_count; i++)
    rows += query->snapshots[i]->rows;
  return rows;
}

static void preload(sqlite3_context *context, int count, sqlite3_value **arguments) {
  struct status status;
  if (is_forbidden(context))
    return;
  struct vtab *vtab = count ? table_argument(context, arguments[0], &status) : NULL;
  if (!vtab) {
    if (!count)
      status_fail(&status, STATUS_ERROR, "gpu_preload needs the name of a gpusort table");
    error_to_result(&status, context);
    return;
  }
  struct read_set reads;
  struct arena arena = {0};
  struct query query;
  read_set_begin(&reads, vtab);
  if (read_set_make_query(&reads, &arena, count == 1 ? UINT64_MAX : 0, 0, &query) &&
      choose_columns(context, vtab, count - 1, arguments + 1, &query) &&
      read_set_take_snapshots(&reads, &query, NULL) &&
      (read_set_is_shared(&reads) ||
       status_fail(&query.control->status, STATUS_ERROR,
                   "cannot preload %s: nothing is cached in a write transaction, under "
                   "read_uncommitted, or where an authorizer hides a column",
                   vtab->name)) &&
      preload_query(&vtab->connection->engine, &query, true, &(struct report){0}))
    sqlite3_result_int64(context, rows_of(&query));
  else
    error_to_result(&reads.watched.control.status, context);
  read_set_end(&reads);
  arena_clear(&arena);
}

static int evict_table(struct connection *connection, const struct base_table *base,
                       bool whole_file) {
  const struct cache *cache = &connection->engine.cache;
  return cached_table_evict(base->shared, cache, whole_file) +
         cached_table_evict(base->own, cache, false);
}

/* gpu_cache shows an ordinary table's name, so that is accepted too. */
static const struct base_table *find_base_table(const struct connection *connection,
                                                const char *name) {
  const struct base_table *base;
  SLIST_FOREACH (base, &connection->base_tables, link)
    if (name &&
        (sqlite3_stricmp(base->name, name) == 0 || sqlite3_stricmp(base->full_name, name) == 0))
      break;
  return base;
}

static void evict(sqlite3_context *context, int count, sqlite3_value **arguments) {
  struct connection *connection = connection_of(context);
  if (is_forbidden(context))
    return;
  if (count == 0) {
    int evicted = 0;
    const struct base_table *base;
    SLIST_FOREACH (base, &connection->base_tables, link)
      evicted += evict_table(connection, base, true);
    engine_trim(&connection->engine);
    sqlite3_result_int(context, evicted);
    return;
  }
  struct status status;
  const struct vtab *vtab = table_argument(context, arguments[0], &status);
  const struct base_table *base =
      vtab ? NULL : find_base_table(connection, (const char *)sqlite3_value_text(arguments[0]));
  int evicted = base ? evict_table(connection, base, false) : 0;
  for (int i = 0; vtab && i < vtab->prepared->plan->table_count; i++)
    evicted += evict_table(connection, vtab->prepared->tables[i].base, false);
  engine_trim(&connection->engine);
  if (vtab || base)
    sqlite3_result_int(context, evicted);
  else
    error_to_result(&status, context);
}

static void tune(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  (void)arguments;
  struct engine *engine = &connection_of(context)->engine;
  struct watched_control watched;
  if (is_forbidden(context))
    return;
  watched_control_begin(&watched, connection_of(context));
  bool has_gpu = engine_gpu(engine, &watched.control.status);
  bool ok =
      has_gpu ? engine_tune(engine, &watched.control) : engine->settings.backend != BACKEND_GPU;
  watched_control_end(&watched);
  engine_trim(engine);
  engine_rest(engine);
  if (!ok) {
    error_to_result(&watched.control.status, context);
    return;
  }
  sqlite3_str *calls = sqlite3_str_new(NULL);
  if (!has_gpu)
    sqlite3_str_appendf(calls, "-- Nothing was measured, since every policy is the GPU's: %s\n",
                        watched.control.status.message);
  for (int setting = 0; setting_name(setting); setting++) {
    struct setting_value value = setting_get(&engine->settings, setting);
    if (!strchr(setting_name(setting), '.'))
      continue;
    sqlite3_str_appendf(calls, "SELECT gpu_config(%Q, ", setting_name(setting));
    if (value.word)
      sqlite3_str_appendf(calls, "%Q);\n", value.word);
    else
      sqlite3_str_appendf(calls, "%lld);\n", (long long)value.number);
  }
  return_text(context, calls);
}

int control_functions_register(struct connection *connection) {
  static const struct sql_function functions[] = {
      {.name = "gpu_version", .flags = SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, .call = version},
      {.name = "gpu_info", .flags = SQLITE_DIRECTONLY, .call = info},
      {.name = "gpu_config", .argument_count = 1, .call = config},
      {.name = "gpu_config", .argument_count = 2, .flags = SQLITE_DIRECTONLY, .call = config},
      {.name = "gpu_preload", .argument_count = -1, .flags = SQLITE_DIRECTONLY, .call = preload},
      {.name = "gpu_evict", .flags = SQLITE_DIRECTONLY, .call = evict},
      {.name = "gpu_evict", .argument_count = 1, .flags = SQLITE_DIRECTONLY, .call = evict},
      {.name = "gpu_tune", .flags = SQLITE_DIRECTONLY, .call = tune}};
  return connection_add_functions(connection, functions, LENGTH_OF(functions));
}
