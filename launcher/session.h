/* The application's connections: loading gpusort into each, and keeping it out of their traces. */
#ifndef GPUSORT_LAUNCHER_SESSION_H
#define GPUSORT_LAUNCHER_SESSION_H

#include "ext/door.h"
#include "launcher/library.h"
#include "launcher/tally.h"

struct session {
  struct session *next;
  _Atomic int references;
  sqlite3 *db;
  const struct library *library;
  struct door door; /* with no connection if gpusort could not be loaded */
  unsigned trace_mask;
  int (*trace)(unsigned event, void *context, void *subject, void *detail);
  void *trace_context;
};

/* NULL if it is not one of the application's. */
struct session *session_find(sqlite3 *db);
void session_release(struct session *session);

/* Around each use of the door. */
void session_enter(const struct session *session);
void session_leave(const struct session *session);

/* Gives the application's trace an event, if it has asked for those. */
void session_trace(const struct session *session, unsigned event, void *subject, void *detail);

/* NULL without --report. It is set before the first session is. */
extern struct tally *tally;

bool is_own_statement(const struct library *library, sqlite3_stmt *statement);

#endif
