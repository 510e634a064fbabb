/* The SQL functions that show and steer gpusort. Those that change state are direct-only, so that
 * no view or trigger in a database file can call them. */
#include "ext/api/reading.h"
#include "ext/engine/tune.h"
#include "ext/version.h"

static struct connection *connection_of(sqlite3_context *context) {
  return ((const struct binding *)sqlite3_user_data(context))->connection;
}

static void return_text(sqlite3_context *context, sqlite3_str *text) {
  if (sqlite3_str_errcode(text) == SQLITE_OK)
    sqlite3_result_text(context, sqlite3_str_length(text) ? sqlite3_str_value(text) : "", -1,
                        SQLITE_TRANSIENT);
  else
    sqlite3_result_error_nomem(context);
  sqlite3_free(sqlite3_str_finish(text));
}

/* NULL on failure. */
static const char *read_text(sqlite3_context *context, sqlite3_value *value, const char *what,
                             struct status *status) {
  const char *text = (const char *)sqlite3_value_text(value);
  if (sqlite3_value_type(value) == SQLITE_NULL)
    status_fail(status, STATUS_ERROR, "%s needs %s, not NULL",
                ((const struct binding *)sqlite3_user_data(context))->function->name, what);
  else if (!text)
    status_no_memory(status);
  return text;
}

static void version(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  (void)arguments;
  sqlite3_result_text(context, GPUSORT_VERSION, -1, SQLITE_STATIC);
}

static void append_json_text(sqlite3_str *json, const char *key, const char *text) {
  sqlite3_str_appendf(json, ",\"%s\":%s", key, text ? "\"" : "null");
  for (const char *next = text; next && *next; next++)
    sqlite3_str_appendf(
        json, *next == '"' || *next == '\\' || (unsigned char)*next < ' ' ? "\\u%04x" : "%c",
        *next);
  sqlite3_str_appendall(json, text ? "\"" : "");
}

static void info(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  (void)arguments;
  const struct settings *settings = &connection_of(context)->engine.settings;
  struct gpu_description card;
  struct status status;
  bool present = gpu_describe(settings->device, &card, &status);

  sqlite3_str *json = sqlite3_str_new(NULL);
  sqlite3_str_appendall(json, "{\"version\":\"" GPUSORT_VERSION "\"");
  append_json_text(json, "build", gpu_compiled() ? "cuda" : "cpu");
  append_json_text(json, "sqlite", sqlite3_libversion());
  append_json_text(json, "cpu_vector_level", cpu_vector_level());
  sqlite3_str_appendf(json, ",\"threads\":%d", settings->threads);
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
  const char *text = read_text(context, arguments[0], "the name of a setting", &status);
  int setting = text ? setting_find(text, &status) : -1;
  if (setting < 0 ||
      (count == 2 && !((text = read_text(context, arguments[1], "a value", &status)) &&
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

static struct table *table_argument(sqlite3_context *context, sqlite3_value *value,
                                    struct status *status) {
  const char *name = read_text(context, value, "the name of a gpusort table", status);
  return name ? table_find(connection_of(context), name, status) : NULL;
}

/* Makes the named columns the query's outputs; with none named, it keeps them all. */
static bool choose_columns(sqlite3_context *context, const struct table *table, int count,
                           sqlite3_value **names, struct query *query) {
  struct status *status = &query->control->status;
  const struct expr **outputs = (const struct expr **)query->outputs;
  for (int i = 0; i < count; i++) {
    const char *name = read_text(context, names[i], "the name of a column", status);
    if (!name)
      return false;
    int column = 0;
    while (column < table->plan->column_count &&
           sqlite3_stricmp(table->plan->columns[column].declared.name, name) != 0)
      column++;
    if (column < table->plan->column_count)
      outputs[column] = table->plan->columns[column].expr;
    else if (sqlite3_stricmp(name, "rowid") == 0)
      query->rare_output = -1;
    else
      return status_fail(status, STATUS_ERROR, "no column \"%s\" in %s.%s", name, table->database,
                         table->name);
  }
  return true;
}

static void preload(sqlite3_context *context, int count, sqlite3_value **arguments) {
  struct status status;
  struct table *table = count ? table_argument(context, arguments[0], &status) : NULL;
  if (!table) {
    if (!count)
      status_fail(&status, STATUS_ERROR, "gpu_preload needs the name of a gpusort table");
    error_to_result(&status, context);
    return;
  }
  struct table_reading reading;
  struct arena arena = {0};
  struct query query;
  reading_begin(&reading, table);
  if (reading_make_query(&reading, &arena, count == 1 ? UINT64_MAX : 0, 0, &query) &&
      choose_columns(context, table, count - 1, arguments + 1, &query) &&
      reading_take_snapshot(&reading, &query, NULL) &&
      (query.snapshot->shared ||
       status_fail(&query.control->status, STATUS_ERROR,
                   "cannot preload %s: nothing is cached in a write transaction, under "
                   "read_uncommitted, or where an authorizer hides a column",
                   table->name)) &&
      result_preload(&table->connection->engine, &query, true))
    sqlite3_result_int64(context, query.snapshot->rows);
  else
    error_to_result(&reading.watched.control.status, context);
  reading_end(&reading);
  arena_clear(&arena);
}

/* gpu_cache shows the source's name, so that is accepted too. */
static const struct table *table_over(const struct connection *connection, const char *name) {
  for (const struct table *table = connection->tables; name && table; table = table->next)
    if (table->plan &&
        (sqlite3_stricmp(table->plan->schema->table, name) == 0 ||
         (table->origin->snapshot && sqlite3_stricmp(table->origin->snapshot->source, name) == 0)))
      return table;
  return NULL;
}

static void evict(sqlite3_context *context, int count, sqlite3_value **arguments) {
  struct connection *connection = connection_of(context);
  struct status status;
  const struct table *table = count ? table_argument(context, arguments[0], &status) : NULL;
  if (count && !table &&
      !(table = table_over(connection, (const char *)sqlite3_value_text(arguments[0]))))
    error_to_result(&status, context);
  else if (table && !table->origin->snapshot)
    sqlite3_result_int(context, 0);
  else
    sqlite3_result_int(context,
                       cache_evict(&connection->engine, table ? table->origin->snapshot : NULL));
}

static void tune(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  (void)arguments;
  struct engine *engine = &connection_of(context)->engine;
  struct watched_control watched;
  watched_control_begin(&watched, connection_of(context));
  bool has_gpu = engine_gpu(engine, &watched.control.status);
  bool ok =
      has_gpu ? engine_tune(engine, &watched.control) : engine->settings.backend != BACKEND_GPU;
  watched_control_end(&watched);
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

int functions_register(struct connection *connection) {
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
