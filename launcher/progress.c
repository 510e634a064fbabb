/* The wrappers of the two ways in which the application stops a statement. */
#include "launcher/session.h"

void wrap_progress_handler(struct library *library, sqlite3 *db, int period,
                           progress_callback *handler, void *context) {
  const struct session *session = this_thread.in_router ? NULL : session_find(db);
  if (!session) {
    library->progress_handler(db, period, handler, context);
    return;
  }
  session_enter(session);
  if (!session->router.set_progress_handler(session->router.connection, period, handler, context))
    library->progress_handler(db, period, handler, context);
  session_leave(session);
}

/* The shell calls this from a signal handler, so it takes no lock. */
void wrap_interrupt(struct library *library, sqlite3 *db) {
  void (*note)(sqlite3 *) = library->note_interrupt;
  if (note)
    note(db);
  library->interrupt(db);
}
