/* What gpusort keeps for one SQLite connection. */
#ifndef GPUSORT_VTAB_CONNECTION_H
#define GPUSORT_VTAB_CONNECTION_H

#include <sys/queue.h>

#include "ext/source/evaluator.h"
#include "ext/source/function_list.h"
#include "ext/vtab/history.h"
#include "ext/vtab/ignored.h"

/* The SELECT that gpu_query last ran, for the command's report. */
struct fetched {
  char *sql, *reason; /* from sqlite3_malloc */
  bool is_new;
};

/* The time that the scans of one step of a statement share. clock.h explains it. */
struct clock_reading {
  int64_t now;
  uint64_t step;
  int holders;
  uint64_t serial;
};

struct connection {
  sqlite3 *db;
  int references; /* one for each function and module registered */
  struct engine engine;
  struct evaluator *evaluator;
  struct function_list functions;
  uint64_t computed_epoch; /* the functions' epoch that the cached computed columns belong to */
  struct history history;
  SLIST_HEAD(, base_table) base_tables;
  struct vtab *last_planned;        /* for vtab_find */
  struct declaration *declarations; /* of every gpusort table that has been connected */
  SLIST_HEAD(, eponymous) eponymous;
  uint64_t main_image;         /* that those were registered for */
  uint64_t images_seen;        /* see sqlite_identify_image */
  struct router_api *launcher; /* the launcher's, or NULL */
  struct router *router;       /* NULL once the application has dropped its module */
  struct watcher *watcher;     /* NULL unless the router has the progress handler */
  void (*close_watcher)(struct watcher *watcher);
  uint64_t control_calls; /* of gpusort's functions that may have effects */
  uint64_t replacements_prepared, guards_passed;
  struct ignored ignored;
  int passing_depth; /* of routed statements that pass through one inside another */
  bool restricted; /* its SQL may be a visitor's, which must not steer gpusort or see others' use */
  int open_scans;
  struct scan *last_started;  /* NULL once it has ended */
  const sqlite3_stmt *caller; /* of gpu_query: it reads nothing, and only waits for another */
  struct fetched fetched;
  struct clock_reading clock;
  uint64_t plans_made;       /* by xBestIndex, for any table */
  bool declines_equalities;  /* while a statement is prepared only to be examined */
  bool dropping;             /* a gpusort table, so the columns that nobody else uses should go */
  struct one_step *offering; /* the cursor that last marked a value for an aggregate */
};

struct connection *connection_open(sqlite3 *db, struct status *status);
void connection_release(void *pointer); /* to a connection */

enum { ENCODING_FLAGS = SQLITE_UTF8 | SQLITE_UTF16LE | SQLITE_UTF16BE };

/* Registers a function whose user data is a `struct registered_function`. An aggregate has all four
 * methods. */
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

struct registered_function {
  struct connection *connection;
  const struct sql_function *function;
};

int connection_add_functions(struct connection *connection, const struct sql_function *functions,
                             size_t count);
int connection_add_module(struct connection *connection, const char *name,
                          const sqlite3_module *module);

/* A control that notices sqlite3_interrupt and the progress handler. It stays where it is until it
 * has been ended. */
struct watched_control {
  struct control control;
  sqlite3 *db;
  sqlite3_stmt *polls[2];
  double progress_ms;  /* when the progress handler last had its turn */
  double processor_ms; /* that the process had used by then */
  double loading_ms;   /* in all; none of it is taken from `time_left_ms` */
  /* What is left of the loads' estimate. A load that takes longer shows a slow machine, and the
   * excess is added to `time_left_ms`. */
  double foreseen_load_ms;
  bool loading;
  bool timed_out; /* running out of time is an interrupt too */
};

void watched_control_begin(struct watched_control *watched, const struct connection *connection);

/* It may be INFINITY. A pause of the whole process does not count. */
void watched_control_limit(struct watched_control *watched, double ms);

/* Around each load. */
void watched_control_set_loading(struct watched_control *watched, bool loading);

void watched_control_end(struct watched_control *watched);

/* The one place where a status becomes a SQLite error. Replaces *message, and returns the code. */
int error_to_sqlite(const struct status *status, char **message);
void error_to_result(const struct status *status, sqlite3_context *context);

#endif
