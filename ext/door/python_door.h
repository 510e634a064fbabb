/* Watches the statements of a connection from gpusort.connect.
 *
 * Python steps them itself, and a call from it into this library takes longer than many a
 * statement. So a trace tells when each starts, gives a row and ends, and the rest passes through a
 * few words of memory that Python reads and writes. The trace and the progress handler then call
 * the application's. */
#ifndef GPUSORT_DOOR_PYTHON_DOOR_H
#define GPUSORT_DOOR_PYTHON_DOOR_H

#include "ext/route/relay.h"

/* The Python package has these numbers too. */
enum door_word {
  DOOR_ARMED,   /* the thread that will start a statement again if it is stopped; 0; or UNSETTLED */
  DOOR_EFFECTS, /* changed by each call of a function of the application's that may have some */
  DOOR_SERIAL,  /* of the run that began last */
  DOOR_OVERDUE, /* the serial of a run that has given rows and has spent its budget */
  DOOR_FORCED,  /* whether `route` is always */
  DOOR_NEWS,    /* whether a slow run has ended that could not be stopped */
  DOOR_WORDS
};

/* The statement's parameters could not be bound again. */
enum { UNSETTLED = 1 };

/* Python's callbacks, which find their connection by the key. */
typedef int door_progress(uint64_t key);
typedef void door_trace(uint64_t key, const char *sql);

struct python_door;

/* NULL if this SQLite has no traces or progress handlers, or if out of memory. The door lasts until
 * the connection has closed and python_door_release has been called. */
struct python_door *python_door_open(struct connection *connection);
void python_door_release(struct python_door *door);

/* Installs both again. Either callback may be NULL. */
void python_door_set_callbacks(struct python_door *door, uint64_t key, door_progress *progress,
                               int period, door_trace *trace);

void python_door_note_interrupt(const struct python_door *door);

/* From the authorizer, which has ignored this. */
void python_door_note_ignored(const struct python_door *door, int action, const char *first,
                              const char *second);

/* The text of the run that DOOR_NEWS tells of, from sqlite3_malloc; or NULL. */
char *python_door_take_news(struct python_door *door);

/* A thread has one run in hand, from when that is stopped until SQLite starts it again or the
 * kernels have taken over. */

/* Whether the thread's last statement was stopped. If so, it is now in hand. */
bool python_door_was_stopped(void);

/* Takes the overdue run in hand, if the kernels are to take it over. It stays on its row, to go on
 * if they fail. So they run in a replacement on another cursor, which leaves their result in hand;
 * a second one, on the run's own cursor, then claims that. */
bool python_door_take_over(struct python_door *door, struct status *status);
bool python_door_has_result(void);

/* A slow statement has no replacement, so it is not to be stopped again. */
void python_door_refuse(struct connection *connection, const char *sql);

/* It may take the connection's mutex. */
void python_door_drop_run(void);

/* For a replacement of a whole statement: weighs the run in hand, or a new one. Unless the kernels
 * have then run it, the caller leaves it to Python to start the original. */
void python_door_weigh(struct relay *relay);

#endif
