/* The application's traces, of all three kinds. They are shown its own statements, wherever those
 * run, and never gpusort's. */
#ifndef GPUSORT_LAUNCHER_TRACE_H
#define GPUSORT_LAUNCHER_TRACE_H

#include "launcher/routines.h"

struct session;

/* As SQLite keeps them: the two kinds of trace share a context, and each call changes `events`. */
struct traces {
  unsigned events; /* SQLITE_TRACE_ bits, and those in trace.c; 0 if nothing is traced */
  trace_callback *trace;
  legacy_trace_callback *legacy_trace;
  profile_callback *profile;
  void *trace_context, *profile_context;
};

/* For a statement whose run the router has diverted: the calls that SQLite would have made. */
void trace_start(const struct session *session, sqlite3_stmt *original);
void trace_row(const struct session *session, sqlite3_stmt *original);
void trace_end(const struct session *session, sqlite3_stmt *original, double ms);

#endif
