#include "launcher/session.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "launcher/effects.h"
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

static struct session **link_to(const sqlite3 *db) {
  struct session **link = &sessions[(uintptr_t)db / 64 % BUCKETS];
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
  *link_to(session->db) = session;
  changes++;
  launcher_unlock();
}

/* SQLite has not yet freed the connection, so no other can have its address. */
static void end_session(struct router_api *router) {
  struct session *session = (struct session *)router;
  launcher_lock();
  *link_to(session->db) = session->next;
  changes++;
  launcher_unlock();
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

void session_notice(const struct session *session, enum notice notice, const char *text) {
  if (!session || session->closing)
    return;
  session_enter(session);
  session->router.notice(session->router.connection, notice, text);
  session_leave(session);
}

/* Short of memory, the run goes unreported. */
void session_report(const struct session *session, const char *sql, double ms, const char *reason) {
  char *redacted = session->router.redact(sql);
  if (redacted)
    tally_add_run(tally, redacted, ms, reason);
  free(redacted);
}

static void map_tally(void) {
  const char *path = getenv(VARIABLE_REPORT);
  tally = path ? tally_map(path, false) : NULL;
}

/* The copy of SQLite in which the application is opening a connection on this thread, or NULL. */
static _Thread_local struct library *opening __attribute__((tls_model("initial-exec")));

/* SQLite runs this as an automatic extension, before it gives the connection its lookaside memory.
 * Later, gpusort's functions would take some of that, and the program could not configure it.
 *
 * The program runs on without gpusort if it must, and is told so once. */
static int begin_session(sqlite3 *db, char **message, const sqlite3_api_routines *api) {
  (void)message;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static _Atomic bool complained;
  struct session *session = opening ? malloc(sizeof *session) : NULL;
  if (!session)
    return SQLITE_OK;
  char failure[sizeof tally->failure];
  *session = (struct session){.router = {.closed = end_session,
                                         .step_original = opening->step,
                                         .count_effects = effects_count},
                              .db = db,
                              .library = opening,
                              .holds = 1};
  pthread_once(&once, map_tally);
  bool loaded = loader_load(opening, db, api, &session->router, failure, sizeof failure);
  if (tally)
    tally_add_connection(tally, loaded ? NULL : failure);
  else if (!loaded && !atomic_exchange(&complained, true))
    fprintf(stderr, "gpusort: could not be loaded: %s\n", failure);
  if (!session->router.connection) {
    free(session);
    return SQLITE_OK;
  }
  opening->note_interrupt = session->router.note_interrupt;
  session->router.set_progress_handler(session->router.connection, 0, NULL, NULL);
  link_session(session);
  return SQLITE_OK;
}

/* The extension is registered each time, since the program may have reset them all. */
#define OPEN(name, ...)                                                                            \
  {                                                                                                \
    struct library *outer = opening;                                                               \
    opening = this_thread.depth++ ? NULL : library;                                                \
    if (this_thread.depth == 1)                                                                    \
      library->auto_extension((void (*)(void))begin_session);                                      \
    int code = library->name(__VA_ARGS__);                                                         \
    this_thread.depth--;                                                                           \
    opening = outer;                                                                               \
    return code;                                                                                   \
  }

// clang-format off
int wrap_open(struct library *library, const char *path, sqlite3 **db) OPEN(open, path, db)
int wrap_open16(struct library *library, const void *path, sqlite3 **db) OPEN(open16, path, db)
int wrap_open_v2(struct library *library, const char *path, sqlite3 **db, int flags, const char *vfs)
  OPEN(open_v2, path, db, flags, vfs)

int wrap_close(struct library *library, sqlite3 *db) {
  return INSIDE_SQLITE(library->close(db));
}
// clang-format on

int session_release(struct session *session) {
  return --session->holds ? SQLITE_OK : INSIDE_SQLITE(session->library->close_v2(session->db));
}

int wrap_close_v2(struct library *library, sqlite3 *db) {
  struct session *session = session_find(db);
  return session && !atomic_exchange(&session->closing, true)
             ? session_release(session)
             : INSIDE_SQLITE(library->close_v2(db));
}
