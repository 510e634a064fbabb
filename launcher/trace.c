#include "launcher/trace.h"

#include "ext/protocol/own_sql.h"
#include "launcher/tracked.h"

enum { MODERN_EVENTS = 0x0f, LEGACY_TRACE = 0x40, LEGACY_PROFILE = 0x80 };

static void give_event(const struct traces *traces, unsigned event, void *subject, void *detail) {
  if (traces->events & event)
    traces->trace(event, traces->trace_context, subject, detail);
}

void trace_start(const struct session *session, sqlite3_stmt *original) {
  const struct library *library = session->library;
  const struct traces *traces = &session->traces;
  char *expanded = traces->events & LEGACY_TRACE ? library->expanded_sql(original) : NULL;
  if (expanded)
    traces->legacy_trace(traces->trace_context, expanded);
  library->free(expanded);
  give_event(traces, SQLITE_TRACE_STMT, original, (void *)library->sql(original));
}

void trace_row(const struct session *session, sqlite3_stmt *original) {
  give_event(&session->traces, SQLITE_TRACE_ROW, original, NULL);
}

void trace_end(const struct session *session, sqlite3_stmt *original, double ms) {
  const struct traces *traces = &session->traces;
  sqlite3_int64 nanoseconds = (sqlite3_int64)(ms * 1e6);
  if (traces->events & (SQLITE_TRACE_PROFILE | LEGACY_PROFILE) && traces->profile)
    traces->profile(traces->profile_context, session->library->sql(original),
                    (sqlite3_uint64)nanoseconds);
  give_event(traces, SQLITE_TRACE_PROFILE, original, &nanoseconds);
}

/* The legacy trace shows a statement that runs inside another as a comment, and has its values in
 * the text. Any other event has the statement's very own. */
static bool is_hidden(const char *sql, bool legacy) {
  const struct tracked *stepping = this_thread.stepping;
  bool nested = sql && strncmp(sql, "-- ", 3) == 0;
  if (this_thread.in_router || (sql && is_own_sql(sql + (nested ? 3 : 0))))
    return true;
  return stepping && tracked_is_diverted(stepping) &&
         (legacy ? !nested : sql == stepping->session->library->sql(stepping->original));
}

static int filter_trace(unsigned event, void *context, void *subject, void *detail) {
  const struct session *session = context;
  if (event == SQLITE_TRACE_CLOSE || !is_hidden(session->library->sql(subject), false))
    give_event(&session->traces, event, subject, detail);
  return 0;
}

static void filter_legacy_trace(void *context, const char *sql) {
  const struct traces *traces = &((const struct session *)context)->traces;
  if (!is_hidden(sql, true))
    traces->legacy_trace(traces->trace_context, sql);
}

static void filter_profile(void *context, const char *sql, sqlite3_uint64 nanoseconds) {
  const struct traces *traces = &((const struct session *)context)->traces;
  if (!is_hidden(sql, false))
    traces->profile(traces->profile_context, sql, nanoseconds);
}

int wrap_trace_v2(struct library *library, sqlite3 *db, unsigned events, trace_callback *callback,
                  void *context) {
  struct session *session = session_find(db);
  if (!session)
    return library->trace_v2(db, events, callback, context);
  session_enter(session);
  session->traces.events = callback ? events & MODERN_EVENTS : 0;
  session->traces.trace = callback;
  session->traces.trace_context = context;
  int code = library->trace_v2(db, session->traces.events, filter_trace, session);
  session_leave(session);
  return code;
}

void *wrap_trace(struct library *library, sqlite3 *db, legacy_trace_callback *callback,
                 void *context) {
  struct session *session = session_find(db);
  if (!session)
    return library->trace(db, callback, context);
  session_enter(session);
  void *before = session->traces.trace_context;
  session->traces.events = callback ? LEGACY_TRACE : 0;
  session->traces.legacy_trace = callback;
  session->traces.trace_context = context;
  library->trace(db, callback ? filter_legacy_trace : NULL, session);
  session_leave(session);
  return before;
}

void *wrap_profile(struct library *library, sqlite3 *db, profile_callback *callback,
                   void *context) {
  struct session *session = session_find(db);
  if (!session)
    return library->profile(db, callback, context);
  session_enter(session);
  void *before = session->traces.profile_context;
  session->traces.events =
      (session->traces.events & MODERN_EVENTS) | (callback ? LEGACY_PROFILE : 0);
  session->traces.profile = callback;
  session->traces.profile_context = context;
  library->profile(db, callback ? filter_profile : NULL, session);
  session_leave(session);
  return before;
}
