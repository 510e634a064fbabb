#include "launcher/session.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "ext/own_sql.h"
#include "launcher/environment.h"
#include "launcher/loader.h"

struct tally *tally;

enum { BUCKETS = 256 };
static struct session *sessions[BUCKETS];

/* A thread remembers the session that it last found, for as long as none has come or gone. */
static _Atomic uint64_t changes = 1;
static _Thread_local struct {
  uint64_t changes;
  sqlite3 *db;
  struct session *session;
} last __attribute__((tls_model("initial-exec")));

static struct session **bucket_of(const sqlite3 *db) {
  return &sessions[(uintptr_t)db / 64 % BUCKETS];
}

static struct session **link_to(sqlite3 *db) {
  struct session **link = bucket_of(db);
  while (*link && (*link)->db != db)
    link = &(*link)->next;
  return link;
}

struct session *session_find(sqlite3 *db) {
  if (last.db != db || last.changes != changes) {
    launcher_lock();
    last.changes = changes;
    last.db = db;
    last.session = *link_to(db);
    launcher_unlock();
  }
  return last.session;
}

static void link_session(struct session *session) {
  launcher_lock();
  struct session **first = bucket_of(session->db);
  session->next = *first;
  *first = session;
  changes++;
  launcher_unlock();
}

static struct session *unlink_session(sqlite3 *db) {
  launcher_lock();
  struct session **link = link_to(db), *session = *link;
  *link = session ? session->next : NULL;
  changes += session != NULL;
  launcher_unlock();
  return session;
}

void session_release(struct session *session) {
  if (session && --session->references == 0)
    free(session);
}

void session_enter(const struct session *session) {
  if (session->library->mutex_enter)
    session->library->mutex_enter(session->library->db_mutex(session->db));
  this_thread.depth++;
  this_thread.in_router++;
}

void session_leave(const struct session *session) {
  this_thread.in_router--;
  this_thread.depth--;
  if (session->library->mutex_leave)
    session->library->mutex_leave(session->library->db_mutex(session->db));
}

static void map_tally(void) {
  const char *path = getenv(VARIABLE_REPORT);
  tally = path ? tally_map(path, false) : NULL;
}

/* The program runs on without gpusort if it must, and is told so once. */
static int begin_session(struct library *library, bool wanted, int code, sqlite3 *db) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static _Atomic bool complained;
  struct session *session = wanted && code == SQLITE_OK ? malloc(sizeof *session) : NULL;
  if (session) {
    char failure[sizeof tally->failure];
    *session = (struct session){.references = 1, .db = db, .library = library};
    pthread_once(&once, map_tally);
    bool loaded = loader_load(library, db, &session->door, failure, sizeof failure);
    if (tally)
      tally_add_connection(tally, loaded ? NULL : failure);
    else if (!loaded && !atomic_exchange(&complained, true))
      fprintf(stderr, "gpusort: could not be loaded: %s\n", failure);
    link_session(session);
  }
  this_thread.depth--;
  return code;
}

static bool begin_opening(void) {
  bool wanted = is_from_application();
  this_thread.depth++;
  return wanted;
}

int sqlite3_open(const char *filename, sqlite3 **ppDb) {
  struct library *library = CALLERS_LIBRARY;
  bool wanted = begin_opening();
  int code = library->open(filename, ppDb);
  return begin_session(library, wanted, code, code ? NULL : *ppDb);
}

int sqlite3_open16(const void *filename, sqlite3 **ppDb) {
  struct library *library = CALLERS_LIBRARY;
  bool wanted = begin_opening();
  int code = library->open16(filename, ppDb);
  return begin_session(library, wanted, code, code ? NULL : *ppDb);
}

int sqlite3_open_v2(const char *filename, sqlite3 **ppDb, int flags, const char *zVfs) {
  struct library *library = CALLERS_LIBRARY;
  bool wanted = begin_opening();
  int code = library->open_v2(filename, ppDb, flags, zVfs);
  return begin_session(library, wanted, code, code ? NULL : *ppDb);
}

bool is_own_statement(const struct library *library, sqlite3_stmt *statement) {
  const char *sql = library->sql(statement);
  return sql && strncmp(sql, OWN_SQL, strlen(OWN_SQL)) == 0;
}

void session_trace(const struct session *session, unsigned event, void *subject, void *detail) {
  if (session->trace && session->trace_mask & event)
    session->trace(event, session->trace_context, subject, detail);
}

static int filter_trace(unsigned event, void *context, void *subject, void *detail) {
  const struct session *session = context;
  if (event == SQLITE_TRACE_CLOSE ||
      (!this_thread.in_router && !is_own_statement(session->library, subject)))
    session_trace(session, event, subject, detail);
  return 0;
}

int sqlite3_trace_v2(sqlite3 *db, unsigned uMask,
                     int (*xCallback)(unsigned, void *, void *, void *), void *pCtx) {
  const struct library *library = CALLERS_LIBRARY;
  struct session *session = session_find(db);
  if (!session)
    return library->trace_v2(db, uMask, xCallback, pCtx);
  session_enter(session);
  session->trace_mask = uMask;
  session->trace = xCallback;
  session->trace_context = pCtx;
  int code = library->trace_v2(db, uMask, xCallback ? filter_trace : NULL, session);
  session_leave(session);
  return code;
}

/* The session is unlinked first, since another thread may be given the connection's address at
 * once. Statements may outlive it, so the trace must no longer go through it. */
static int close_session(const struct library *library, int (*close)(sqlite3 *), sqlite3 *db) {
  struct session *session = unlink_session(db);
  if (session && session->trace)
    library->trace_v2(db, session->trace_mask, session->trace, session->trace_context);
  this_thread.depth++;
  int code = close(db);
  this_thread.depth--;
  if (code == SQLITE_OK || !session) {
    session_release(session);
    return code;
  }
  if (session->trace)
    library->trace_v2(db, session->trace_mask, filter_trace, session);
  link_session(session);
  return code;
}

int sqlite3_close(sqlite3 *db) {
  const struct library *library = CALLERS_LIBRARY;
  return close_session(library, library->close, db);
}

int sqlite3_close_v2(sqlite3 *db) {
  const struct library *library = CALLERS_LIBRARY;
  return close_session(library, library->close_v2, db);
}

/* Some programs finalize every statement that this shows them. */
sqlite3_stmt *sqlite3_next_stmt(sqlite3 *pDb, sqlite3_stmt *pStmt) {
  const struct library *library = CALLERS_LIBRARY;
  bool hides = is_from_application();
  do
    pStmt = library->next_stmt(pDb, pStmt);
  while (hides && pStmt && is_own_statement(library, pStmt));
  return pStmt;
}
