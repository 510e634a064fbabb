/* The wrapper of sqlite3_exec, whose own calls may not pass through the other wrappers. */
#include <stdlib.h>
#include <string.h>

#include "ext/own_sql.h"
#include "launcher/tracked.h"

typedef int row_callback(void *context, int count, char **values, char **names);

/* A lone statement that may be routed, prepared and tracked; or NULL. */
static struct tracked *prepare_lone_select(const struct session *session, const char *sql) {
  sqlite3_stmt *statement = NULL;
  const char *tail = "";
  if (!session->door.connection || session->door.skim(session->door.connection, sql))
    return NULL;
  this_thread.depth++;
  session->library->prepare_v2(session->db, sql, -1, &statement, &tail);
  if (statement && !tail[strspn(tail, "; \t\r\n")])
    tracked_add(session->db, statement, true);
  struct tracked *tracked = statement ? tracked_find(statement) : NULL;
  if (!tracked)
    session->library->finalize(statement);
  this_thread.depth--;
  return tracked;
}

static int call_for_rows(struct tracked *tracked, row_callback *callback, void *context) {
  const struct library *library = tracked->session->library;
  char **texts = NULL;
  int code;
  while ((code = tracked_step(tracked)) == SQLITE_ROW) {
    sqlite3_stmt *row = tracked->substitute ? tracked->substitute : tracked->original;
    int count = library->column_count(row);
    if (!texts && !(texts = (char **)calloc(2 * (size_t)count + 1, sizeof *texts)))
      return SQLITE_NOMEM;
    for (int i = 0; i < count; i++) {
      texts[i] = (char *)library->column_name(tracked->original, i);
      texts[count + i] = (char *)library->column_text(row, i);
    }
    if (callback(context, count, texts + count, texts)) {
      code = SQLITE_ABORT;
      break;
    }
  }
  free((void *)texts);
  return code == SQLITE_DONE ? SQLITE_OK : code;
}

static int refuse_row(void *context, int count, char **values, char **names) {
  (void)context, (void)count, (void)values, (void)names;
  return 1;
}

static int run_lone_select(struct tracked *tracked, row_callback *callback, void *context,
                           char **message) {
  const struct library *library = tracked->session->library;
  int code = call_for_rows(tracked, callback, context);
  if (message)
    *message =
        code == SQLITE_OK
            ? NULL
            : library->mprintf("%s", code == SQLITE_ABORT ? "query aborted"
                                                          : library->errmsg(tracked->session->db));
  sqlite3 *db = tracked->session->db;
  tracked_finalize(tracked);
  if (code == SQLITE_ABORT) { /* to leave that error on the connection */
    this_thread.depth++;
    library->exec(db, OWN_SQL "SELECT 1", refuse_row, NULL, NULL);
    this_thread.depth--;
  }
  return code;
}

int sqlite3_exec(sqlite3 *db, const char *sql, row_callback *callback, void *context,
                 char **errmsg) {
  const struct library *library = CALLERS_LIBRARY;
  const struct session *session = sql && is_from_application() ? session_find(db) : NULL;
  struct tracked *tracked = session && callback ? prepare_lone_select(session, sql) : NULL;
  if (tracked)
    return run_lone_select(tracked, callback, context, errmsg);
  double start = session && tally ? now_ms() : 0;
  this_thread.depth++;
  int code = library->exec(db, sql, callback, context, errmsg);
  this_thread.depth--;
  if (start)
    tally_add_run(tally, sql, now_ms() - start,
                  "sqlite3_exec routes only a lone SELECT that sorts, groups or aggregates");
  return code;
}
