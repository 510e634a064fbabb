/* What gpusort keeps for one SQLite connection, and the parts that register themselves on it. */
#ifndef GPUSORT_API_CONNECTION_H
#define GPUSORT_API_CONNECTION_H

#include "ext/api/history.h"
#include "ext/source/evaluator.h"

struct connection {
  sqlite3 *db;
  int references; /* one for each function and module registered */
  struct engine engine;
  struct evaluator *evaluator;
  struct history history;
  struct table *tables;             /* those connected */
  struct table *last_planned;       /* for table_find */
  struct declaration *declarations; /* of every table that has been */
  int open_scans;
  struct one_step *offering; /* the cursor that last marked a value for an aggregate */
};

struct connection *connection_open(sqlite3 *db, struct status *status);
void connection_release(void *pointer); /* to a connection */

enum { ENCODING_FLAGS = SQLITE_UTF8 | SQLITE_UTF16LE | SQLITE_UTF16BE };

/* Registers a function whose user data is a `struct binding`. An aggregate has all four methods. */
struct sql_function {
  const char *name;
  int argument_count; /* -1 for any */
  int flags;          /* SQLITE_UTF8 is added if they name no encoding */
  int variant;        /* for methods that several functions share */
  void (*call)(sqlite3_context *context, int count, sqlite3_value **arguments);
  void (*final)(sqlite3_context *context);
  void (*value)(sqlite3_context *context);
  void (*inverse)(sqlite3_context *context, int count, sqlite3_value **arguments);
};

struct binding {
  struct connection *connection;
  const struct sql_function *function;
};

int connection_add_functions(struct connection *connection, const struct sql_function *functions,
                             size_t count);
int connection_add_module(struct connection *connection, const char *name,
                          const sqlite3_module *module);

int table_module_register(struct connection *connection);
int sums_register(struct connection *connection);
int extremes_register(struct connection *connection);
int percentiles_register(struct connection *connection);
int functions_register(struct connection *connection);
int listings_register(struct connection *connection);

/* A control that notices sqlite3_interrupt. It stays where it is until it has been ended. */
struct watched_control {
  struct control control;
  sqlite3 *db;
  sqlite3_stmt *probe;
};

void watched_control_begin(struct watched_control *watched, const struct connection *connection);
void watched_control_end(struct watched_control *watched);

/* The one place where a status becomes a SQLite error. Replaces *message, and returns the code. */
int error_to_sqlite(const struct status *status, char **message);
void error_to_result(const struct status *status, sqlite3_context *context);

#endif
