/* How gpusort.connect reaches the router of a connection, through ctypes. These functions are the
 * package's own, and may change with any release.
 *
 * It posts an errand for its thread, and runs the SQL function gpu_route(), which serves that. The
 * text cannot be a parameter, nor the answer a row: the application's adapters and text_factory
 * would have a say in those, and threads that share a connection share its prepared statements. */
#include "ext/door/python.h"

#include <stdlib.h>

#include "ext/door/notices.h"
#include "ext/door/python_door.h"
#include "ext/door/rewrite.h"
#include "ext/vtab/base_table.h"
#include "ext/vtab/eponymous.h"
#include "include/gpusort.h"

/* An errand is one of these, or else a notice. */
enum {
  ERRAND_ROUTE = -1,      /* answers with the replacement of the text */
  ERRAND_PREPARE = -2,    /* a replacement is about to run, and will begin its transaction */
  ERRAND_ROUTE_SLOW = -3, /* ERRAND_ROUTE for a statement that has proved slow */
  ERRAND_OPEN = -4,       /* answers with the address of a new door, or 0 */
  ERRAND_NEWS = -5,       /* answers with the door's */
  ERRAND_TAKE_OVER = -6   /* has an answer if python_door_take_over says yes */
};

/* The first is any errand's answer if it has no other. */
static const char NOTHING[] = "", UNDER_THE_COMMAND[] = "command";

struct errand {
  struct errand *outer; /* that this thread had posted before */
  int kind;
  const char *answer;
  char *made; /* the answer, if it is from sqlite3_malloc */
  char text[];
};

static _Thread_local struct errand *posted;

/* The replacement that the package is running on this thread. */
static _Thread_local struct {
  const struct connection *connection;
  bool begun, accepted;
} replacing;

/* False if out of memory. */
GPUSORT_API bool gpusort_python_post(int kind, const char *text);

/* Withdraws the errand. Returns what `make` makes of its answer, which is NULL if it has not been
 * served. The library does not link to Python, so it is given Py_BuildValue. */
GPUSORT_API void *gpusort_python_collect(void *(*make)(const char *format, ...));

/* Whether a replacement has stood in for its original since ERRAND_PREPARE. Its error would not
 * tell, as another thread may replace that before Python has read it. */
GPUSORT_API bool gpusort_python_accepted(void);

/* python_door.h has these. The last may be called from any thread. */
GPUSORT_API bool gpusort_python_was_stopped(void);
GPUSORT_API bool gpusort_python_has_result(void);
GPUSORT_API void gpusort_python_drop_run(void);
GPUSORT_API void gpusort_python_callbacks(struct python_door *door, uint64_t key,
                                          door_progress *progress, int period, door_trace *trace);
GPUSORT_API void gpusort_python_release(struct python_door *door);
GPUSORT_API void gpusort_python_ignored(const struct python_door *door, int action,
                                        const char *first, const char *second);
GPUSORT_API void gpusort_python_interrupt(const struct python_door *door);

bool gpusort_python_was_stopped(void) {
  return python_door_was_stopped();
}

bool gpusort_python_has_result(void) {
  return python_door_has_result();
}

void gpusort_python_drop_run(void) {
  python_door_drop_run();
}

void gpusort_python_callbacks(struct python_door *door, uint64_t key, door_progress *progress,
                              int period, door_trace *trace) {
  python_door_set_callbacks(door, key, progress, period, trace);
}

void gpusort_python_release(struct python_door *door) {
  python_door_release(door);
}

void gpusort_python_ignored(const struct python_door *door, int action, const char *first,
                            const char *second) {
  python_door_note_ignored(door, action, first, second);
}

void gpusort_python_interrupt(const struct python_door *door) {
  python_door_note_interrupt(door);
}

bool python_starts_original(const struct connection *connection) {
  if (replacing.connection != connection || replacing.begun)
    return false;
  replacing.begun = true;
  return connection->watcher;
}

bool gpusort_python_accepted(void) {
  replacing.connection = NULL;
  return replacing.accepted;
}

void python_note_run(const struct connection *connection, bool accepted) {
  if (replacing.connection == connection)
    replacing.accepted = accepted;
}

bool gpusort_python_post(int kind, const char *text) {
  if (kind == ERRAND_PREPARE)
    replacing.begun = replacing.accepted = false;
  size_t bytes = strlen(text) + 1;
  struct errand *errand = malloc(sizeof *errand + bytes);
  if (errand) {
    *errand = (struct errand){posted, .kind = kind};
    memcpy(errand->text, text, bytes);
    posted = errand;
  }
  return errand;
}

void *gpusort_python_collect(void *(*make)(const char *format, ...)) {
  struct errand *errand = posted;
  posted = errand->outer;
  void *answer = make("y", errand->answer);
  if (errand->made)
    sqlite3_free(errand->made);
  free(errand);
  return answer;
}

static void prepare(struct connection *connection) {
  eponymous_follow_main(connection);
  const struct base_table *table;
  SLIST_FOREACH (table, &connection->base_tables, link)
    source_watch_log(table->source);
  replacing.connection = connection;
}

static char *route_slow(struct connection *connection, const char *sql, struct status *status) {
  watcher_mute(connection, true);
  char *replacement = rewrite_text(connection, sql, true, status);
  watcher_mute(connection, false);
  if (!replacement && !status_is_final(status))
    python_door_refuse(connection, sql);
  return replacement;
}

/* The answer, from sqlite3_malloc; or NULL. */
static char *serve(struct connection *connection, struct errand *errand, struct status *status) {
  struct python_door *door = connection->watcher ? connection->watcher->door : NULL;
  switch (errand->kind) {
  case ERRAND_ROUTE:
    return rewrite_text(connection, errand->text, false, status);
  case ERRAND_ROUTE_SLOW:
    return route_slow(connection, errand->text, status);
  case ERRAND_PREPARE:
    prepare(connection);
    return NULL;
  case ERRAND_OPEN:
    return connection->launcher
               ? sqlite3_mprintf("%s", UNDER_THE_COMMAND)
               : sqlite3_mprintf("%llu", (unsigned long long)python_door_open(connection));
  case ERRAND_NEWS:
    return python_door_take_news(door);
  case ERRAND_TAKE_OVER:
    return python_door_take_over(door, status) ? sqlite3_mprintf("yes") : NULL;
  default:
    notice_take(connection, (enum notice)errand->kind, errand->text);
    return NULL;
  }
}

void python_serve_errand(struct connection *connection, struct status *status) {
  struct errand *errand = posted;
  if (!errand || errand->answer)
    return;
  errand->answer = NOTHING;
  if ((errand->made = serve(connection, errand, status)))
    errand->answer = errand->made;
}
