/* The wrapper of sqlite3_exec, whose own calls may not pass through the other wrappers. */
#include <stdlib.h>
#include <string.h>

#include "ext/protocol/own_sql.h"
#include "launcher/tracked.h"

/* A lone statement that may be routed, prepared and tracked; or NULL. */
static struct tracked *prepare_lone_select(const struct session *session, const char *sql) {
  sqlite3_stmt *statement = NULL;
  const char *tail = "";
  if (session->router.skim(session->router.connection, sql))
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

static int refuse_row(void *context, int count, char **values, char **names) {
  (void)context, (void)count, (void)values, (void)names;
  return 1;
}

/* PRAGMA empty_result_callbacks has the callback given the names even of a result with no rows. */
static bool calls_back_for_no_rows(const struct session *session) {
  return INSIDE_SQLITE(session->library->exec(session->db, OWN_SQL "SELECT 1 WHERE 0", refuse_row,
                                              NULL, NULL)) == SQLITE_ABORT;
}

/* `texts` has room for the names, and then the values. With no row, there are only names. */
static int call_back(const struct tracked *tracked, bool has_row, char **texts,
                     row_callback *callback, void *context) {
  const struct library *library = tracked->session->library;
  sqlite3_stmt *row = tracked->substitute ? tracked->substitute : tracked->original;
  int count = library->column_count(tracked->original);
  for (int i = 0; i < count; i++) {
    texts[i] = (char *)library->column_name(tracked->original, i);
    texts[count + i] = has_row ? (char *)library->column_text(row, i) : NULL;
    if (!texts[i] || (has_row && !texts[count + i] && library->column_type(row, i) != SQLITE_NULL))
      return SQLITE_NOMEM;
  }
  return callback(context, count, has_row ? texts + count : NULL, texts) ? SQLITE_ABORT : SQLITE_OK;
}

static int call_for_rows(struct tracked *tracked, row_callback *callback, void *context) {
  int step = tracked_step(tracked), code = SQLITE_OK;
  size_t count = (size_t)tracked->session->library->column_count(tracked->original);
  char **texts = (char **)calloc(2 * count + 1, sizeof *texts);
  if (!texts)
    return SQLITE_NOMEM;
  if (step == SQLITE_DONE && calls_back_for_no_rows(tracked->session))
    code = call_back(tracked, false, texts, callback, context);
  while (step == SQLITE_ROW &&
         (code = call_back(tracked, true, texts, callback, context)) == SQLITE_OK)
    step = tracked_step(tracked);
  free((void *)texts);
  return code != SQLITE_OK || step == SQLITE_DONE ? code : step;
}

static int run_lone_select(struct tracked *tracked, row_callback *callback, void *context,
                           char **message) {
  const struct library *library = tracked->session->library;
  int code = call_for_rows(tracked, callback, context);
  sqlite3 *db = tracked->session->db;
  const char *words =
      code == SQLITE_ABORT || code == SQLITE_NOMEM ? library->errstr(code) : library->errmsg(db);
  if (message)
    *message = code == SQLITE_OK ? NULL : library->mprintf("%s", words);
  tracked_finalize(tracked);
  if (code == SQLITE_ABORT) /* to leave that error on the connection */
    INSIDE_SQLITE(library->exec(db, OWN_SQL "SELECT 1", refuse_row, NULL, NULL));
  return code;
}

int wrap_exec(struct library *library, sqlite3 *db, const char *sql, row_callback *callback,
              void *context, char **message) {
  this_thread.effects += this_thread.depth > 0;
  const struct session *session = sql && !this_thread.depth ? session_find(db) : NULL;
  struct tracked *tracked = session && callback ? prepare_lone_select(session, sql) : NULL;
  if (tracked)
    return run_lone_select(tracked, callback, context, message);
  if (session && session->router.is_notable(sql))
    session_notice(session, NOTICE_SQL, sql);
  double start = session && tally ? now_ms() : 0;
  int code = INSIDE_SQLITE(library->exec(db, sql, callback, context, message));
  if (start)
    session_report(session, sql, now_ms() - start,
                   "sqlite3_exec routes only a lone SELECT that has a callback");
  return code;
}
