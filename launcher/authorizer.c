/* Stands between SQLite and the application's authorizer, to tell gpusort what that ignores. */
#include "launcher/session.h"

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *database, const char *inside) {
  const struct session *session = context;
  int ruling =
      session->authorizer(session->authorizer_context, action, first, second, database, inside);
  if (ruling == SQLITE_IGNORE)
    session->router.note_ignored(session->router.connection, action, first, second);
  return ruling;
}

int wrap_set_authorizer(struct library *library, sqlite3 *db, authorizer_callback *authorizer,
                        void *context) {
  struct session *session = session_find(db);
  if (!session || !authorizer)
    return library->set_authorizer(db, authorizer, context);
  session_enter(session);
  session->authorizer = authorizer;
  session->authorizer_context = context;
  int code = library->set_authorizer(db, authorize, session);
  session_leave(session);
  return code;
}
