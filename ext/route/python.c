/* How gpusort.connect reaches the router of a connection, through ctypes. These functions are the
 * package's own, and may change with any release.
 *
 * It posts an errand for its thread, and runs the SQL function gpu_route(), which serves that. The
 * text cannot be a parameter, nor the answer a row: the application's adapters and text_factory
 * would have a say in those, and threads that share a connection share its prepared statements. */
#include "ext/route/python.h"

#include <stdlib.h>

#include "ext/route/notices.h"
#include "ext/route/rewrite.h"
#include "ext/vtab/base_table.h"
#include "ext/vtab/eponymous.h"
#include "include/gpusort.h"

/* An errand is one of these, or else a notice. */
enum {
  ERRAND_ROUTE = -1,  /* answers with the replacement of the text */
  ERRAND_PREPARE = -2 /* a replacement is about to run, and will begin its transaction */
};

/* The answer is one of these, or else a replacement. */
static const char UNCHANGED[] = "", ASK_EACH_TIME[] = "?";

struct errand {
  struct errand *outer; /* that this thread had posted before */
  int kind;
  const char *answer;
  char *replacement; /* from sqlite3_malloc */
  char text[];
};

static _Thread_local struct errand *posted;
static _Thread_local bool run_accepted;

/* False if out of memory. */
GPUSORT_API bool gpusort_python_post(int kind, const char *text);

/* Withdraws the errand. Returns what `make` makes of its answer, which is NULL if it has not been
 * served. The library does not link to Python, so it is given Py_BuildValue. */
GPUSORT_API void *gpusort_python_collect(void *(*make)(const char *format, ...));

/* Whether a replacement has stood in for its original since ERRAND_PREPARE. Its error would not
 * tell, as another thread may replace that before Python has read it. */
GPUSORT_API bool gpusort_python_accepted(void);

bool gpusort_python_accepted(void) {
  return run_accepted;
}

void python_note_run(bool accepted) {
  run_accepted = accepted;
}

bool gpusort_python_post(int kind, const char *text) {
  run_accepted &= kind != ERRAND_PREPARE;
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
  if (errand->replacement)
    sqlite3_free(errand->replacement);
  free(errand);
  return answer;
}

void python_serve_errand(struct connection *connection, struct status *status) {
  struct errand *errand = posted;
  if (!errand || errand->answer)
    return;
  errand->answer = UNCHANGED;
  if (errand->kind == ERRAND_PREPARE) {
    eponymous_follow_main(connection);
    const struct base_table *table;
    SLIST_FOREACH (table, &connection->base_tables, link)
      source_watch_log(table->source);
  } else if (errand->kind != ERRAND_ROUTE) {
    notice_take(connection, (enum notice)errand->kind, errand->text);
  } else if (notice_is_due(errand->text)) {
    notice_take(connection, NOTICE_SQL, errand->text);
    errand->answer = ASK_EACH_TIME;
  } else if ((errand->replacement = rewrite_text(connection, errand->text, status))) {
    errand->answer = errand->replacement;
  }
}
