#include "ext/api/connection.h"

#include <stdlib.h>

#include "ext/api/table.h"

struct connection *connection_open(sqlite3 *db, struct status *status) {
  struct connection *connection = calloc(1, sizeof *connection);
  if (!connection) {
    status_no_memory(status);
    return NULL;
  }
  connection->db = db;
  connection->references = 1;
  if (engine_open(&connection->engine, status) &&
      (connection->evaluator = evaluator_open(db, status)))
    return connection;
  connection_release(connection);
  return NULL;
}

void connection_release(void *pointer) {
  struct connection *connection = pointer;
  if (--connection->references)
    return;
  table_forget_declarations(connection);
  history_clear(&connection->history);
  engine_close(&connection->engine);
  evaluator_close(connection->evaluator);
  free(connection);
}

static void release_binding(void *binding) {
  connection_release(((struct binding *)binding)->connection);
  free(binding);
}

/* SQLite calls the destructor also when registration fails. */
static int add_function(struct connection *connection, const struct sql_function *function) {
  struct binding *binding = malloc(sizeof *binding);
  if (!binding)
    return SQLITE_NOMEM;
  *binding = (struct binding){connection, function};
  connection->references++;
  int flags = function->flags | (function->flags & ENCODING_FLAGS ? 0 : SQLITE_UTF8);
  if (function->final)
    return sqlite3_create_window_function(connection->db, function->name, function->argument_count,
                                          flags, binding, function->call, function->final,
                                          function->value, function->inverse, release_binding);
  return sqlite3_create_function_v2(connection->db, function->name, function->argument_count, flags,
                                    binding, function->call, NULL, NULL, release_binding);
}

int connection_add_functions(struct connection *connection, const struct sql_function *functions,
                             size_t count) {
  int code = SQLITE_OK;
  for (size_t i = 0; code == SQLITE_OK && i < count; i++)
    code = add_function(connection, &functions[i]);
  return code;
}

int connection_add_module(struct connection *connection, const char *name,
                          const sqlite3_module *module) {
  connection->references++;
  return sqlite3_create_module_v2(connection->db, name, module, connection, connection_release);
}

/* Every SQLite version stops a statement that starts while an interrupt is pending. */
static bool is_interrupted(void *host) {
  struct watched_control *watched = host;
  int code = watched->probe
                 ? SQLITE_OK
                 : sqlite3_prepare_v2(watched->db, "SELECT 1", -1, &watched->probe, NULL);
  if (watched->probe)
    code = sqlite3_step(watched->probe);
  sqlite3_reset(watched->probe);
  return code == SQLITE_INTERRUPT;
}

void watched_control_begin(struct watched_control *watched, const struct connection *connection) {
  watched->control.status.code = STATUS_OK;
  watched->control.threads = connection->engine.settings.threads;
  watched->control.room = SIZE_MAX;
  watched->control.interrupted = is_interrupted;
  watched->control.host = watched;
  watched->control.rows_ready = NULL;
  watched->db = connection->db;
  watched->probe = NULL;
}

void watched_control_end(struct watched_control *watched) {
  sqlite3_finalize(watched->probe);
}

int error_to_sqlite(const struct status *status, char **message) {
  sqlite3_free(*message);
  bool own_words = status->code != STATUS_INTERRUPTED && status->code != STATUS_NO_MEMORY;
  *message = sqlite3_mprintf(own_words ? "gpusort: %s" : "%s", status->message);
  switch (status->code) {
  case STATUS_NO_MEMORY:
    return SQLITE_NOMEM;
  case STATUS_INTERRUPTED:
    return SQLITE_INTERRUPT;
  case STATUS_CORRUPT:
    return SQLITE_CORRUPT;
  case STATUS_HOST:
    return status->host_code;
  default:
    return SQLITE_ERROR;
  }
}

void error_to_result(const struct status *status, sqlite3_context *context) {
  char *message = NULL;
  int code = error_to_sqlite(status, &message);
  if (!message || code == SQLITE_NOMEM) {
    sqlite3_result_error_nomem(context);
  } else {
    sqlite3_result_error(context, message, -1);
    sqlite3_result_error_code(context, code);
  }
  sqlite3_free(message);
}
