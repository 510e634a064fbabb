/* How the launcher reaches the router of one connection.
 *
 * The application keeps the statement that SQLite prepared, so its names, types and parameters need
 * no imitating. At each run the launcher asks for a substitute, and reads the rows from that if
 * there is one. It has these methods filled in by binding a pointer in `SELECT gpu_route(?)`, which
 * no SQL can forge. */
#ifndef GPUSORT_PROTOCOL_ROUTER_API_H
#define GPUSORT_PROTOCOL_ROUTER_API_H

#include <stdbool.h>

#include "ext/protocol/notice.h"

#define ROUTER_API_POINTER "gpusort router api 3"

struct connection;
struct sqlite3_stmt;
struct routed_statement; /* the router's record of one statement */

struct router_api {
  /* The launcher sets these two. */
  bool restricted;                        /* the connection's SQL may not steer gpusort */
  void (*closed)(struct router_api *api); /* once the connection and all its statements have gone */

  struct connection *connection;

  /* Whether running this text calls for a NOTICE_SQL. */
  bool (*is_notable)(const char *sql);

  /* The text without its literals, for the caller to free. NULL if out of memory. */
  char *(*redact)(const char *sql);

  /* Why a statement always stays in SQLite, or NULL. */
  const char *(*skim)(const struct connection *connection, const char *sql);

  /* The rest need the connection's mutex. */

  void (*notice)(struct connection *connection, enum notice notice, const char *text);

  /* NULL if out of memory. It is closed before the statement is finalized. */
  struct routed_statement *(*open)(struct connection *connection, struct sqlite3_stmt *original);
  void (*close)(struct routed_statement *routed);

  /* Begins a run. Returns the substitute, stepped once with the result in *code; or NULL if the
   * original must run, and then `passed` follows when that run ends. */
  struct sqlite3_stmt *(*begin)(struct routed_statement *routed, int *code);
  void (*passed)(struct routed_statement *routed, double first_row_ms, long long rows);

  /* It rises with each run of the kernels, through a route or a virtual table. */
  long long (*kernel_runs)(const struct connection *connection);

  /* Why the last run was SQLite's, or NULL if it was the kernels'. */
  const char *(*reason)(const struct routed_statement *routed);

  /* The SELECT that gpu_query has run since this was last called, and why SQLite ran it if it did;
   * or NULL. Both last until gpu_query is called again. */
  const char *(*take_fetched)(struct connection *connection, const char **reason);
};

#endif
