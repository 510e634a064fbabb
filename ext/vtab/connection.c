#include "ext/vtab/connection.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "ext/protocol/router_api.h"
#include "ext/vtab/vtab.h"

static size_t heap_left(void) {
  sqlite3_int64 limit = sqlite3_hard_heap_limit64(-1);
  sqlite3_int64 left = limit - sqlite3_memory_used();
  return limit > 0 ? (size_t)MAXIMUM(left, 0) : SIZE_MAX;
}

struct connection *connection_open(sqlite3 *db, struct status *status) {
  struct connection *connection = calloc(1, sizeof *connection);
  if (!connection) {
    status_no_memory(status);
    return NULL;
  }
  connection->db = connection->functions.db = db;
  connection->references = 1;
  if (engine_open(&connection->engine, heap_left, status) &&
      (connection->evaluator = evaluator_open(db, status)))
    return connection;
  connection_release(connection);
  return NULL;
}

void connection_release(void *pointer) {
  struct connection *connection = pointer;
  if (--connection->references)
    return;
  if (connection->launcher)
    connection->launcher->closed(connection->launcher);
  if (connection->watcher)
    connection->close_watcher(connection->watcher);
  vtab_forget_declarations(connection);
  hash_clear(&connection->ignored.names);
  history_clear(&connection->history);
  sqlite3_free(connection->fetched.sql);
  sqlite3_free(connection->fetched.reason);
  engine_close(&connection->engine);
  evaluator_close(connection->evaluator);
  function_list_clear(&connection->functions);
  free(connection);
}

static void release_function(void *registered) {
  connection_release(((struct registered_function *)registered)->connection);
  free(registered);
}

/* SQLite calls the destructor also when registration fails. */
static int add_function(struct connection *connection, const struct sql_function *function) {
  /* A SQLite without UTF-16 would put such a variant in the place of the one for UTF-8. */
  if ((function->flags & ENCODING_FLAGS) > SQLITE_UTF8 && !sqlite_has_utf16())
    return SQLITE_OK;
  struct registered_function *registered = malloc(sizeof *registered);
  if (!registered)
    return SQLITE_NOMEM;
  *registered = (struct registered_function){connection, function};
  connection->references++;
  int flags = function->flags | (function->flags & ENCODING_FLAGS ? 0 : SQLITE_UTF8);
  if (function->final)
    return sqlite3_create_window_function(connection->db, function->name, function->argument_count,
                                          flags, registered, function->call, function->final,
                                          function->value, function->inverse, release_function);
  return sqlite3_create_function_v2(connection->db, function->name, function->argument_count, flags,
                                    registered, function->call, NULL, NULL, release_function);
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

/* SQLite calls a progress handler after so many instructions, of which the kernels run none. So
 * about a thousand are run for it this often. */
static const double PROGRESS_MS = 2;
static const char *const POLLS[] = {OWN_SQL "SELECT 1", OWN_SQL
                                    "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM "
                                    "c WHERE i < 64) SELECT 1 FROM c WHERE i < 0"};

/* Every SQLite version stops a statement that starts while an interrupt is pending. */
static bool poll_is_stopped(struct watched_control *watched, int which) {
  sqlite3_stmt **poll = &watched->polls[which];
  int code = *poll ? SQLITE_OK : sqlite3_prepare_v2(watched->db, POLLS[which], -1, poll, NULL);
  if (*poll)
    code = sqlite3_step(*poll);
  sqlite3_reset(*poll);
  return code == SQLITE_INTERRUPT;
}

static double processor_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void spend_time(struct watched_control *watched, double now) {
  double elapsed = now - watched->progress_ms;
  watched->progress_ms = now;
  watched->loading_ms += watched->loading ? elapsed : 0;
  if (!watched->control.time_left_ms)
    return;
  double used = processor_ms(), spent = MINIMUM(elapsed, used - watched->processor_ms);
  watched->processor_ms = used;
  double *left_ms = &watched->control.time_left_ms;
  if (!watched->loading) {
    *left_ms = MAXIMUM(*left_ms - spent, NO_TIME_MS);
    return;
  }
  double foreseen = MINIMUM(spent, watched->foreseen_load_ms);
  watched->foreseen_load_ms -= foreseen;
  *left_ms += *left_ms == NO_TIME_MS ? 0 : spent - foreseen;
}

static bool is_interrupted(void *host) {
  struct watched_control *watched = host;
  double now = control_now_ms();
  if (poll_is_stopped(watched, 0))
    return true;
  if (now >= watched->progress_ms + PROGRESS_MS) {
    spend_time(watched, now);
    if (poll_is_stopped(watched, 1))
      return true;
  }
  return (watched->timed_out = watched->control.time_left_ms == NO_TIME_MS);
}

void watched_control_begin(struct watched_control *watched, const struct connection *connection) {
  *watched = (struct watched_control){.control = {.threads = connection->engine.settings.threads,
                                                  .room = SIZE_MAX,
                                                  .interrupted = is_interrupted,
                                                  .host = watched},
                                      .db = connection->db,
                                      .progress_ms = control_now_ms()};
}

void watched_control_limit(struct watched_control *watched, double ms) {
  watched->control.time_left_ms = ms == INFINITY ? 0 : ms;
  watched->progress_ms = control_now_ms();
  watched->processor_ms = ms == INFINITY ? 0 : processor_ms();
}

void watched_control_set_loading(struct watched_control *watched, bool loading) {
  spend_time(watched, control_now_ms());
  watched->loading = loading;
}

void watched_control_end(struct watched_control *watched) {
  sqlite3_finalize(watched->polls[0]);
  sqlite3_finalize(watched->polls[1]);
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
