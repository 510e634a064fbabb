/* How the launcher reaches the router of one connection.
 *
 * The application keeps the statement that SQLite prepared, so its names, types and parameters need
 * no imitating. The router steps it, and may give a substitute to read the row from. The launcher
 * has these methods filled in by binding a pointer in `SELECT gpu_route(?)`, which no SQL can
 * forge.
 */
#ifndef GPUSORT_PROTOCOL_ROUTER_API_H
#define GPUSORT_PROTOCOL_ROUTER_API_H

#include <stdbool.h>
#include <stdint.h>

#include "ext/protocol/notice.h"

#define ROUTER_API_POINTER "gpusort router api 5"

struct connection;
struct sqlite3;
struct sqlite3_stmt;
struct routed_statement; /* the router's record of one statement */

/* How far SQLite's own trace of a run can be believed. */
enum course {
  COURSE_PLAIN,
  COURSE_DIVERTED, /* only its start can */
  COURSE_REPLACED  /* there is none */
};

struct router_api {
  /* The launcher sets these four. */
  bool restricted;                        /* the connection's SQL may not steer gpusort */
  void (*closed)(struct router_api *api); /* once the connection and all its statements have gone */
  int (*step_original)(struct sqlite3_stmt *statement); /* SQLite's own routine */
  /* It rises whenever this thread runs code of the application's that may have effects. */
  uint64_t (*count_effects)(void);

  struct connection *connection;

  /* Whether running this text calls for a NOTICE_SQL. */
  bool (*is_notable)(const char *sql);

  /* The text without its literals, for the caller to free. NULL if out of memory. */
  char *(*redact)(const char *sql);

  /* Why a statement always stays in SQLite, or NULL. */
  const char *(*skim)(const struct connection *connection, const char *sql);

  /* Before each sqlite3_interrupt. Safe in a signal handler. */
  void (*note_interrupt)(struct sqlite3 *db);

  /* NULL if out of memory. It is closed before the statement is finalized. */
  struct routed_statement *(*open)(struct connection *connection, struct sqlite3_stmt *original);

  /* Begins a run, or goes on with it. Sets *substitute once another statement has the row or the
   * error. The caller resets that along with the original. */
  int (*step)(struct routed_statement *routed, struct sqlite3_stmt **substitute);
  enum course (*course)(const struct routed_statement *routed);

  /* The application has cleared the values of a run that is half read. */
  void (*note_new_values)(struct routed_statement *routed);

  /* Ends a run. Returns why it was SQLite's, or NULL if it was the kernels'. */
  const char *(*end)(struct routed_statement *routed);
  void (*close)(struct routed_statement *routed);

  /* The rest need the connection's mutex. */

  void (*notice)(struct connection *connection, enum notice notice, const char *text);

  /* The authorizer has returned SQLITE_IGNORE for these arguments. */
  void (*note_ignored)(struct connection *connection, int action, const char *first,
                       const char *second);

  /* In place of sqlite3_progress_handler, which it calls. */
  bool (*set_progress_handler)(struct connection *connection, int period,
                               int (*handler)(void *context), void *context);

  /* It rises with each run of the kernels, through a route or a virtual table. */
  long long (*kernel_runs)(const struct connection *connection);

  /* The SELECT that gpu_query has run since this was last called, and why SQLite ran it if it did;
   * or NULL. Both last until gpu_query is called again. */
  const char *(*take_fetched)(struct connection *connection, const char **reason);
};

#endif
