/* The application's connections that have gpusort loaded. */
#ifndef GPUSORT_LAUNCHER_SESSION_H
#define GPUSORT_LAUNCHER_SESSION_H

#include "ext/protocol/router_api.h"
#include "launcher/library.h"
#include "launcher/tally.h"
#include "launcher/trace.h"

/* It lasts as long as the connection does, which is until its last statement is finalized. */
struct session {
  struct router_api router; /* first, so that it leads to its session */
  struct session *next;
  sqlite3 *db;
  const struct library *library;
  _Atomic bool closing; /* by sqlite3_close_v2, after which nothing can be prepared */
  _Atomic int holds; /* on passing that call on: the application's, and one for each routed run */
  struct traces traces;
  authorizer_callback *authorizer;
  void *authorizer_context;
};

/* NULL if it is not one of those. */
struct session *session_find(sqlite3 *db);

/* A routed run may have statements yet to prepare, so sqlite3_close_v2 waits for the last hold. */
int session_release(struct session *session);

/* Around each call of the router. */
void session_enter(const struct session *session);
void session_leave(const struct session *session);

/* The session may be NULL. */
void session_notice(const struct session *session, enum notice notice, const char *text);

/* NULL without --report. It is set before the first session is. */
extern struct tally *tally;

/* Adds a run to the report. `reason` is NULL for one in the kernels. */
void session_report(const struct session *session, const char *sql, double ms, const char *reason);

#endif
